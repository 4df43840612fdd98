//! What every rewrite is given: the editor, fresh names, and the record of changes.

use std::collections::BTreeSet;

use wavegate_amdgpu::analysis::FunctionInfo as Facts;
use wavegate_check::{FunctionTarget, Locator, codes, own_processors};
use wavegate_diagnostic::{Diagnostic, Severity};
use wavegate_gpu::Processor;
use wavegate_ir::{Editor, Inst, InstId, Module, Operand, Span};
use wavegate_table::Subtarget;

use crate::wave::Waves;
use crate::{FixRequest, Fixed, retarget};

/// Promises that a function does not use these, which the computation of a lane's slot breaks.
const BROKEN_PROMISES: [&str; 2] = ["amdgpu-no-workitem-id-", "amdgpu-no-dispatch-ptr"];

pub(crate) struct Rewriter<'a> {
    pub module: &'a Module,
    pub request: &'a FixRequest<'a>,
    pub waves: Waves,
    /// The processor that the module was written for.
    pub from: Processor,
    /// Whether the module names another processor than the one that it is to run on, or none and `from` does.
    pub is_ported: bool,
    pub editor: Editor<'a>,
    pub uses_thread_ids: bool,
    locator: Locator<'a>,
    errors: Vec<Diagnostic>,
    changes: Vec<Diagnostic>,
    refusals: Vec<Diagnostic>,
    declarations: BTreeSet<String>,
    prefix: String,
    names: usize,
    lines: Vec<String>,
}

impl<'a> Rewriter<'a> {
    pub fn new(
        module: &'a Module,
        request: &'a FixRequest<'a>,
        waves: Waves,
        errors: Vec<Diagnostic>,
    ) -> Self {
        let (from, is_ported) = origin(module, request);
        let is_free = |prefix: &String| !module.source().contains(prefix.as_str());
        Self {
            module,
            request,
            waves,
            from,
            is_ported,
            editor: Editor::new(module),
            uses_thread_ids: false,
            locator: Locator::new(module, request.name),
            errors,
            changes: Vec::new(),
            refusals: Vec::new(),
            declarations: BTreeSet::new(),
            prefix: (0..)
                .map(|number| format!("fix{number}."))
                .find(is_free)
                .unwrap_or_default(),
            names: 0,
            lines: Vec::new(),
        }
    }

    pub fn place(&self) -> Subtarget {
        Subtarget {
            processor: self.request.to,
            wave: self.waves.running,
        }
    }

    /// Whether every compiler has the intrinsic `llvm.amdgcn.<op>` here.
    pub fn has(&self, op: &str) -> bool {
        let name = format!("llvm.amdgcn.{op}");
        self.request
            .compilers
            .knowing(self.request.to)
            .all(|compiler| {
                compiler
                    .op(&name)
                    .is_some_and(|op| op.works_at(self.place()) == Some(true))
            })
    }

    fn errors_at(&self, inst: &Inst) -> std::ops::Range<usize> {
        let line = self.module.position(inst.span).line;
        let own = |error: &Diagnostic| error.ir.as_ref().map_or(0, |place| place.line);
        self.errors.partition_point(|error| own(error) < line)
            ..self.errors.partition_point(|error| own(error) <= line)
    }

    /// Whether `check` refuses `inst`.
    pub fn is_refused(&self, inst: &Inst) -> bool {
        !self.errors_at(inst).is_empty()
    }

    /// The operand's text with its type.
    pub fn typed(&self, operand: &Operand) -> String {
        format!(
            "{} {}",
            self.module.type_name(operand.ty),
            self.module.text(operand.span)
        )
    }

    /// A name that the module does not use, without a sigil.
    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("{}{}", self.prefix, self.names)
    }

    /// Adds an instruction to the new lines.
    pub fn line(&mut self, instruction: impl Into<String>) {
        self.lines.push(instruction.into());
    }

    /// Adds an instruction, and returns its result with the type `ty` before it.
    pub fn value(&mut self, ty: &str, instruction: impl AsRef<str>) -> String {
        let name = self.name();
        self.line(format!("%{name} = {}", instruction.as_ref()));
        format!("{ty} %{name}")
    }

    /// Adds a call of the intrinsic `llvm.<name>`, which is declared if need be. Arguments have their types.
    pub fn call(&mut self, result: &str, name: &str, arguments: &[&str]) -> String {
        if self.module.find_global(&format!("llvm.{name}")).is_none() {
            let types: Vec<&str> = arguments.iter().map(|argument| type_of(argument)).collect();
            self.declarations.insert(format!(
                "declare {result} @llvm.{name}({})",
                types.join(", ")
            ));
        }
        let call = format!("call {result} @llvm.{name}({})", arguments.join(", "));
        if result == "void" {
            self.line(call);
            return String::new();
        }
        self.value(result, call)
    }

    pub fn take_lines(&mut self) -> Vec<String> {
        std::mem::take(&mut self.lines)
    }

    pub fn define(&mut self, function: String) {
        self.declarations.insert(function);
    }

    /// The new lines, each with the debug location of `inst`.
    fn joined(&mut self, inst: &Inst) -> String {
        let text = self.module.text(inst.span);
        let location = text
            .rsplit_once("!dbg ")
            .filter(|_| inst.location.is_some())
            .and_then(|(_, rest)| rest.split(',').next());
        let suffix = location
            .filter(|node| !node.contains('('))
            .map(|node| format!(", !dbg {node}"))
            .unwrap_or_default();
        self.take_lines()
            .into_iter()
            .map(|line| line + &suffix)
            .collect::<Vec<_>>()
            .join("\n  ")
    }

    /// Puts the new lines in the place of an instruction with no result.
    pub fn replace(&mut self, facts: &Facts, id: InstId, change: String) {
        let inst = &facts.function.insts[id];
        let text = self.joined(inst);
        let before = &self.module.source()[..inst.span.start as usize];
        let line_start = before
            .trim_end_matches([' ', '\t'])
            .strip_suffix('\n')
            .map(|rest| rest.trim_end_matches('\r').len() as u32);
        let is_alone = self.module.source()[inst.span.end as usize..].starts_with(['\r', '\n']);
        self.editor.replace(
            Span::new(
                line_start
                    .filter(|_| text.is_empty() && is_alone)
                    .unwrap_or(inst.span.start),
                inst.span.end,
            ),
            text,
        );
        self.errors.drain(self.errors_at(inst));
        self.note(facts, id, change);
    }

    /// Puts the new lines before an instruction.
    pub fn insert(&mut self, facts: &Facts, id: InstId, change: String) {
        let inst = &facts.function.insts[id];
        let text = self.joined(inst);
        self.editor.insert(inst.span.start, text + "\n  ");
        self.note(facts, id, change);
    }

    pub fn note(&mut self, facts: &Facts, id: InstId, change: String) {
        let note = Diagnostic::new(Severity::Note, codes::FIXED, change)
            .with_target(self.request.to.name());
        self.changes
            .push(self.locator.at_inst(note, facts.function, id));
    }

    pub fn refuse(&mut self, facts: &Facts, id: InstId, reason: String) {
        let error =
            Diagnostic::error(codes::CANNOT_FIX, reason).with_target(self.request.to.name());
        self.refusals
            .push(self.locator.at_inst(error, facts.function, id));
    }

    pub fn finish(mut self) -> Result<Fixed, Vec<Diagnostic>> {
        if !self.refusals.is_empty() {
            return Err(self.refusals);
        }
        let module = self.module;
        let to = self.request.to;
        let differs = |function| {
            FunctionTarget::of(module, function).place(to, None).wave != self.waves.running
        };
        let wave = module
            .definitions()
            .any(differs)
            .then_some(self.waves.running);
        if self.is_ported || wave.is_some() {
            retarget(&mut self.editor, module, to, wave);
            for function in module.definitions() {
                let lacks = |name| module.attribute(function.attributes, name).is_none();
                let cpu = lacks("target-cpu").then(|| format!(" \"target-cpu\"=\"{to}\""));
                let size = wave
                    .filter(|_| lacks("target-features"))
                    .map(|wave| format!(" \"target-features\"=\"+wavefrontsize{}\"", wave.lanes()));
                self.editor.insert(
                    module.attributes_end(function),
                    cpu.into_iter().chain(size).collect::<String>(),
                );
            }
            if let Some(first) = module.definitions().next() {
                let note = Diagnostic::new(
                    Severity::Note,
                    codes::FIXED,
                    format!("the target is now {to}, in {}", self.waves.running),
                );
                self.changes.push(
                    self.locator
                        .at_global(note.with_target(to.name()), first.id),
                );
            }
        }
        let promises = module
            .definitions()
            .filter(|_| self.uses_thread_ids)
            .flat_map(|function| module.attributes(function.attributes));
        for promise in promises.filter(|attribute| {
            BROKEN_PROMISES
                .iter()
                .any(|start| attribute.name.starts_with(start))
        }) {
            self.editor
                .replace(Span::new(promise.span.start - 1, promise.span.end), "");
        }
        self.declarations
            .iter()
            .for_each(|declaration| self.editor.append(declaration));
        self.changes
            .sort_by_key(|change| change.ir.as_ref().map(|place| place.line));
        Ok(Fixed {
            text: self.editor.finish(),
            changes: self.changes,
            left: self.errors,
        })
    }
}

/// The processor that `module` was written for, and whether it has yet to be ported from there.
pub(crate) fn origin(module: &Module, request: &FixRequest) -> (Processor, bool) {
    let own = own_processors(module).first().copied();
    let from = request.from.or(own).unwrap_or(request.to);
    (from, own.unwrap_or(from) != request.to)
}

/// The type in `ptr addrspace(3) %x`, `<4 x i32> %y` or `i32 7`.
pub(crate) fn type_of(typed: &str) -> &str {
    let end = match typed {
        _ if typed.starts_with('<') => typed.find('>').map(|at| at + 1),
        _ if typed.starts_with("ptr addrspace") => typed.find(')').map(|at| at + 1),
        _ => typed.find(' '),
    };
    &typed[..end.unwrap_or(typed.len())]
}

/// The value alone.
pub(crate) fn value_of(typed: &str) -> &str {
    typed[type_of(typed).len()..].trim_start()
}
