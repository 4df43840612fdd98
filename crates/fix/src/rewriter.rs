//! What every pass is given: the editor, the builder of new text, and the record of what it did.

use rustc_hash::{FxHashMap, FxHashSet};
use wavegate_amdgpu::analysis::ModuleInfo;
use wavegate_check::Locator;
use wavegate_diagnostic::{Diagnostic, Severity};
use wavegate_ir::build::{Builder, Header, Ty, Val};
use wavegate_ir::{Callee, Editor, GlobalId, InstId, Module, Operand, Overlap};

use crate::codes::{CANNOT_FIX, FIXED};
use crate::proof::Proof;
use crate::replace::{Code, Obstacle};
use crate::{Fixed, Port, Refusal, Site};

/// A function that stands in for an intrinsic.
#[derive(Clone)]
struct Replacement {
    name: String,
    cost: u32,
}

pub(crate) struct Rewriter<'a> {
    pub module: &'a Module,
    pub info: &'a ModuleInfo<'a>,
    pub port: Port<'a>,
    /// The proofs at the wave size of [`Port::copy_wave`].
    pub proof: Proof<'a>,
    pub editor: Editor<'a>,
    pub builder: Builder<'a>,
    /// Whether new code reads the thread's ids and the dispatch packet.
    pub uses_thread_ids: bool,
    locator: Locator<'a>,
    /// What `check` refuses, by line of IR. A line whose instruction is dealt with has no entry.
    errors: FxHashMap<u32, Vec<Diagnostic>>,
    changes: Vec<Diagnostic>,
    obstacles: Vec<Diagnostic>,
    settled: FxHashSet<(GlobalId, InstId)>,
    replacements: FxHashMap<String, Result<Replacement, Obstacle>>,
}

impl<'a> Rewriter<'a> {
    pub fn new(info: &'a ModuleInfo<'a>, port: Port<'a>, proof: Proof<'a>) -> Self {
        let module = info.module;
        let mut errors = FxHashMap::<_, Vec<_>>::default();
        for error in port.errors(module) {
            errors.entry(line_of(&error)).or_default().push(error);
        }
        Self {
            module,
            info,
            port,
            proof,
            editor: Editor::new(module),
            builder: Builder::for_module(module, "fix"),
            uses_thread_ids: false,
            locator: Locator::new(module, port.request.name),
            errors,
            changes: Vec::new(),
            obstacles: Vec::new(),
            settled: FxHashSet::default(),
            replacements: FxHashMap::default(),
        }
    }

    pub fn line(&self, site: Site) -> u32 {
        self.module.position(site.inst().span).line
    }

    /// Whether `check` refuses `site` on the target.
    pub fn is_illegal(&self, site: Site) -> bool {
        self.errors.contains_key(&self.line(site))
    }

    /// Whether `site` has been replaced or refused.
    pub fn is_settled(&self, site: Site) -> bool {
        self.settled.contains(&site.key())
    }

    /// The calls that are not yet settled, and that LLVM keeps or refuses.
    pub fn open_calls(&self) -> Vec<Site<'a>> {
        let is_open =
            |&site: &Site| (site.is_live() || self.is_illegal(site)) && !self.is_settled(site);
        Site::calls(self.info).filter(is_open).collect()
    }

    pub fn val(&self, operand: Operand) -> Val {
        Val::of(self.module, &operand)
    }

    /// Starts the instructions that are to go before `site`, or in its place.
    pub fn start_at(&mut self, site: Site) {
        self.builder.set_location_of(site.inst());
    }

    /// Puts the new instructions in the place of `site`, and gives their number.
    pub fn replace(&mut self, site: Site, change: impl Into<String>) -> usize {
        let instructions = self.builder.take_instructions();
        self.editor.replace_inst(site.inst(), &instructions);
        self.settle(site);
        self.note(site, change);
        instructions.len()
    }

    /// Puts the new instructions before `site`.
    pub fn insert(&mut self, site: Site, change: impl Into<String>) {
        let instructions = self.builder.take_instructions();
        self.editor.insert_before(site.inst(), &instructions);
        self.note(site, change);
    }

    /// Writes another number in the place of `operand`.
    pub fn set_operand(&mut self, site: Site, operand: Operand, value: u32, change: String) {
        self.editor
            .replace(operand.span, (value as i32).to_string());
        self.note(site, change);
    }

    /// The header of a new function, which is inlined and has the target of the others.
    pub fn header(&mut self, stem: &str, result: Ty, params: &[Val]) -> Header {
        let name = format!("{}.{stem}", self.builder.fresh_name());
        let mut header = Header::inlined(&name, result, params);
        header.attributes.extend([
            "nounwind".to_owned(),
            format!("\"target-cpu\"=\"{}\"", self.port.to),
            format!(
                "\"target-features\"=\"+wavefrontsize{}\"",
                self.port.running.lanes()
            ),
        ]);
        header
    }

    /// Makes `site` call a function with the intrinsic's signature, whose body `write` writes, or refuses it.
    ///
    /// Calls share a function if their literal operands agree, and so does `variant`: all else that `write` knows.
    pub fn replace_call(
        &mut self,
        site: Site,
        port: Port,
        how: &str,
        variant: impl std::fmt::Debug,
        write: impl FnOnce(&mut Code) -> Result<Val, Obstacle>,
    ) {
        let Some(call) = site.inst().as_call() else {
            return;
        };
        let name = site.callee();
        let literals: Vec<_> = call
            .args
            .iter()
            .map(|it| self.module.int(it.value))
            .collect();
        let key = format!("{name} {literals:?} {how} {variant:?}");
        if !self.replacements.contains_key(&key) {
            let defined = self.define_replacement(site, &call.args, port, write);
            self.replacements.insert(key.clone(), defined);
        }
        match (self.replacements[&key].clone(), &call.callee) {
            (Ok(Replacement { name: new, cost }), Callee::Value(callee)) => {
                self.editor
                    .replace(callee.span, Val::global(0, &new).text());
                self.settle(site);
                let plural = if cost > 1 { "s" } else { "" };
                let cost = cost.max(1);
                self.note(
                    site,
                    format!("`{name}` became {how}, in about {cost} instruction{plural}"),
                );
            }
            (Err(obstacle), _) => self.refuse_op(site, &obstacle),
            (_, Callee::Asm(_)) => {}
        }
    }

    fn define_replacement(
        &mut self,
        site: Site,
        arguments: &[Operand],
        port: Port,
        write: impl FnOnce(&mut Code) -> Result<Val, Obstacle>,
    ) -> Result<Replacement, Obstacle> {
        let result = Ty::of(self.module, site.inst().ty);
        let parameter = |(index, argument): (usize, &Operand)| {
            Val::local(Ty::of(self.module, argument.ty), &format!("p{index}"))
        };
        let parameters: Vec<Val> = arguments.iter().enumerate().map(parameter).collect();
        let stem = site.callee().splitn(3, '.').last().unwrap_or_default();
        let header = self.header(stem, result.clone(), &parameters);
        let mut cost = Ok(0);
        self.builder.define(&header, |builder| {
            let entry = builder.fresh_label();
            builder.start_block(&entry);
            let mut code = Code::new(builder, &port, arguments, &parameters, result);
            cost = write(&mut code).map(|value| {
                code.ret(Some(&value));
                code.cost
            });
        });
        let name = header.name;
        cost.map(|cost| Replacement { name, cost })
    }

    fn settle(&mut self, site: Site) {
        self.settled.insert(site.key());
        self.errors.remove(&self.line(site));
    }

    fn placed(&self, diagnostic: Diagnostic, site: Site) -> Diagnostic {
        let diagnostic = diagnostic.with_target(self.port.to.name());
        self.locator
            .at_inst(diagnostic, site.function.function, site.id)
    }

    pub fn note(&mut self, site: Site, change: impl Into<String>) {
        let note = Diagnostic::new(Severity::Note, FIXED.name, change);
        self.changes.push(self.placed(note, site));
    }

    /// Tells of something that the result relies on, and that could not be proved.
    pub fn warn(&mut self, site: Site, doubt: String) {
        let warning = Diagnostic::warning(FIXED.name, doubt);
        self.changes.push(self.placed(warning, site));
    }

    /// Tells of a change to the whole module, at its first function.
    pub fn note_module(&mut self, change: String) {
        let note =
            Diagnostic::new(Severity::Note, FIXED.name, change).with_target(self.port.to.name());
        let first = self.module.definitions().next();
        self.changes
            .extend(first.map(|first| self.locator.at_global(note, first.id)));
    }

    pub fn refuse(&mut self, site: Site, reason: impl Into<String>) {
        self.settle(site);
        let error = Diagnostic::error(CANNOT_FIX.name, reason);
        self.obstacles.push(self.placed(error, site));
    }

    /// Refuses the call of an intrinsic.
    pub fn refuse_op(&mut self, site: Site, obstacle: &str) {
        let to = self.port.to;
        self.refuse(
            site,
            format!("`{}` cannot be ported to {to}: {obstacle}", site.callee()),
        );
    }

    pub fn finish(mut self) -> Result<Fixed, Refusal> {
        let mut left: Vec<Diagnostic> = self.errors.into_values().flatten().collect();
        left.sort_by_key(line_of);
        if !self.obstacles.is_empty() {
            self.obstacles.sort_by_key(line_of);
            return Err(Refusal {
                obstacles: self.obstacles,
                left,
            });
        }
        self.editor.append_written(&self.builder.finish());
        let text = self.editor.finish_without_overlap();
        Ok(Fixed {
            text: text.map_err(|overlap: Overlap| own_fault(overlap))?,
            changes: self.changes,
            left,
        })
    }
}

/// The error for a rewrite that went wrong by no fault of the kernel.
pub(crate) fn own_fault(fault: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(CANNOT_FIX.name, format!("the rewrite failed: {fault}"))
        .with_help("this is a bug in wavegate; please report it with the kernel")
}

fn line_of(diagnostic: &Diagnostic) -> u32 {
    diagnostic.ir.as_ref().map_or(0, |place| place.line)
}
