//! Gives a diagnostic its place in the IR and in the author's source.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use wavegate_diagnostic::{Diagnostic, Location};
use wavegate_ir::{Function, GlobalId, Inst, InstId, Module, SourceLocation, Span};

/// How many calls are followed out of a library function that was not inlined.
const MAX_CALLERS: usize = 16;
/// A longer line of IR is not quoted.
const MAX_QUOTED_BYTES: u32 = 2000;

/// Places diagnostics in one module.
pub struct Locator<'m> {
    module: &'m Module,
    name: &'m str,
    /// One call of each function.
    callers: OnceCell<FxHashMap<GlobalId, (&'m Function, &'m Inst)>>,
}

impl<'m> Locator<'m> {
    /// For `module`, which diagnostics cite as `name`.
    pub fn new(module: &'m Module, name: &'m str) -> Self {
        Self {
            module,
            name,
            callers: OnceCell::new(),
        }
    }

    /// The place at which `span` starts.
    pub fn place(&self, span: Span) -> Location {
        let module = self.module;
        let position = self.module.position(span);
        let line = module
            .lines()
            .line(module.source(), position.line)
            .filter(|line| line.end - line.start <= MAX_QUOTED_BYTES);
        Location {
            text: line.map(|line| module.text(line).to_owned()),
            ..Location::new(self.name, position.line, position.column)
        }
    }

    /// Places `diagnostic` at an instruction.
    ///
    /// The author's line is the innermost frame in the file of the kernel's own code. Frames inside that
    /// one are a library's, inlined or called.
    pub fn at_inst(&self, diagnostic: Diagnostic, function: &Function, id: InstId) -> Diagnostic {
        let inst = &function.insts[id];
        let mut frames = self.module.frames(inst);
        let mut inside = function;
        for _ in 0..MAX_CALLERS {
            let Some(&(caller, call)) = self
                .callers()
                .get(&inside.id)
                .filter(|_| !inside.is_kernel())
            else {
                break;
            };
            frames.extend(self.module.frames(call));
            inside = caller;
        }
        let own = frames.iter().position(|frame| {
            frames
                .last()
                .is_some_and(|outermost| frame.file == outermost.file)
        });
        let mut frames = frames.into_iter().map(location);
        Diagnostic {
            inlined_from: frames.by_ref().take(own.unwrap_or(0)).collect(),
            source: frames.next(),
            ..diagnostic
                .at(self.place(inst.span))
                .in_function(self.module.name(function.id))
        }
    }

    /// Places `diagnostic` at the definition of a function or variable.
    pub fn at_global(&self, diagnostic: Diagnostic, id: GlobalId) -> Diagnostic {
        let global = &self.module.globals[id];
        Diagnostic {
            source: self.module.definition_site(id).map(location),
            function: diagnostic
                .function
                .clone()
                .or_else(|| self.module.function(id).map(|_| global.name.to_string())),
            ..diagnostic.at(self.place(if global.span.is_empty() {
                global.name_span
            } else {
                global.span
            }))
        }
    }

    fn callers(&self) -> &FxHashMap<GlobalId, (&'m Function, &'m Inst)> {
        self.callers.get_or_init(|| {
            let mut callers = FxHashMap::default();
            for function in self.module.definitions() {
                for (_, inst, call) in function.calls() {
                    if let Some(callee) =
                        call.direct_callee().filter(|callee| *callee != function.id)
                    {
                        callers.entry(callee).or_insert((function, inst));
                    }
                }
            }
            callers
        })
    }
}

fn location(frame: SourceLocation) -> Location {
    Location {
        directory: Some(frame.directory),
        ..Location::new(frame.file, frame.line, frame.column)
    }
}
