//! What a rule is given, and how it reports.

use std::cell::RefCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use wavegate_amdgpu::analysis::{FunctionInfo, ModuleInfo};
use wavegate_diagnostic::{Code, Diagnostic, Severity};
use wavegate_gpu::Subtarget;
use wavegate_ir::{GlobalId, InstId, Module, TypeId};
use wavegate_table::{Answer, Construct, Legality, LlvmVersion, Os, types};

use crate::compilers::Verdict;
use crate::subtargets::{Group, Subtargets};
use crate::{CheckRequest, Compilers, Locator, words};

/// One module, the compilers that it is checked against, and what has been found so far.
pub(crate) struct Context<'a> {
    pub module: &'a Module,
    pub info: &'a ModuleInfo<'a>,
    pub subtargets: &'a Subtargets<'a>,
    pub compilers: &'a Compilers<'a>,
    pub locator: Locator<'a>,
    pub os: Os,
    found: RefCell<Vec<Diagnostic>>,
    gravest: RefCell<FxHashMap<(usize, InstId, Subtarget), Severity>>,
}

/// The system of the module's triple. Without a triple, it is compiled for HSA.
pub fn operating_system(module: &Module) -> Os {
    match &module.triple {
        Some(triple) if !triple.value.is_empty() => Os::of_triple(&triple.value),
        _ => Os::Hsa,
    }
}

/// An instruction of a function.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub function: &'a FunctionInfo<'a>,
    pub id: InstId,
}

impl Site<'_> {
    pub fn is_live(self) -> bool {
        self.function.is_live && self.function.is_inst_live(self.id)
    }
}

/// A diagnostic that has no place yet.
#[derive(Clone)]
pub(crate) struct Finding {
    pub diagnostic: Diagnostic,
    /// Whether it holds in dead code too, since LLVM refuses it on reading.
    pub is_refused_on_reading: bool,
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        Self {
            diagnostic,
            is_refused_on_reading: false,
        }
    }
}

/// How a rule words the failure of a construct.
#[derive(Clone, Copy)]
pub(crate) struct Wording<'a> {
    pub code: &'a Code,
    /// The construct, worded to follow "cannot compile".
    pub what: &'a str,
    pub help: &'a str,
}

/// The findings for each question, so that it is judged once however many instructions raise it.
pub(crate) struct Answers<Question>(FxHashMap<(Question, usize), Vec<(Subtarget, Finding)>>);

impl<Question: Eq + Hash> Answers<Question> {
    pub fn new() -> Self {
        Self(FxHashMap::default())
    }

    /// Reports at `site` what `judge` finds for `question`, on each subtarget of its function.
    pub fn report(
        &mut self,
        cx: &Context,
        site: Site,
        question: Question,
        judge: impl Fn(&Question, Subtarget) -> Option<Finding>,
    ) {
        let group = cx.group(site.function);
        let entry = self.0.entry((question, group.index));
        let findings = entry.or_insert_with_key(|(question, _)| {
            let judged = |&subtarget: &Subtarget| Some((subtarget, judge(question, subtarget)?));
            group.compiled.iter().filter_map(judged).collect()
        });
        for (subtarget, finding) in findings {
            if finding.is_refused_on_reading || site.is_live() {
                cx.report(site, *subtarget, finding.diagnostic.clone());
            }
        }
    }
}

impl<'a> Context<'a> {
    pub fn new(
        info: &'a ModuleInfo<'a>,
        subtargets: &'a Subtargets<'a>,
        request: &CheckRequest<'a>,
    ) -> Self {
        Self {
            module: info.module,
            info,
            subtargets,
            compilers: request.compilers,
            locator: Locator::new(info.module, request.name),
            os: operating_system(info.module),
            found: RefCell::default(),
            gravest: RefCell::default(),
        }
    }

    pub fn finish(self) -> Vec<Diagnostic> {
        self.found.into_inner()
    }

    pub fn group(&self, function: &FunctionInfo) -> &'a Group<'a> {
        self.subtargets.of(function.function)
    }

    /// The subtargets for which LLVM generates code for `function`.
    pub fn compiled_for(&self, function: &FunctionInfo) -> &'a [Subtarget] {
        &self.group(function).compiled
    }

    /// The kernels that the module defines.
    pub fn kernels(&self) -> impl Iterator<Item = &'a FunctionInfo<'a>> {
        let functions = self.info.functions.iter();
        functions.filter(|function| function.function.is_kernel())
    }

    /// Adds a diagnostic that has its place in the text. Unless it names compilers, it concerns all.
    pub fn push(&self, subtarget: Subtarget, mut diagnostic: Diagnostic) {
        if diagnostic.llvm.is_empty() {
            diagnostic.llvm = words::versions(self.compilers.knowing(subtarget.processor));
        }
        let diagnostic = diagnostic.with_target(subtarget.processor.name());
        self.found.borrow_mut().push(diagnostic);
    }

    pub fn report(&self, site: Site, subtarget: Subtarget, diagnostic: Diagnostic) {
        let Site { function, id } = site;
        let mut gravest = self.gravest.borrow_mut();
        let entry = gravest.entry((function.index, id, subtarget));
        let severity = entry.or_insert(diagnostic.severity);
        *severity = diagnostic.severity.max(*severity);
        let placed = self.locator.at_inst(diagnostic, function.function, id);
        self.push(subtarget, placed);
    }

    pub fn report_global(&self, id: GlobalId, subtarget: Subtarget, diagnostic: Diagnostic) {
        self.push(subtarget, self.locator.at_global(diagnostic, id));
    }

    /// Reports `construct` at `site`, wherever it is known to fail.
    pub fn refuse(&self, site: Site, construct: &Construct, wording: Wording) {
        for &subtarget in self.compiled_for(site.function) {
            if let Some(finding) = self.refusal(construct, subtarget, wording) {
                self.report(site, subtarget, finding.diagnostic);
            }
        }
    }

    /// The same at the definition of `function`. Returns whether it fails anywhere.
    pub fn refuse_global(
        &self,
        function: &FunctionInfo,
        construct: &Construct,
        wording: Wording,
    ) -> bool {
        let mut fails = false;
        for &subtarget in self.compiled_for(function) {
            if let Some(finding) = self.refusal(construct, subtarget, wording) {
                self.report_global(function.function.id, subtarget, finding.diagnostic);
                fails = true;
            }
        }
        fails
    }

    /// Whether something at least as grave as `severity` has been reported at `site`.
    pub fn has_reported(&self, site: Site, subtarget: Subtarget, severity: Severity) -> bool {
        let key = (site.function.index, site.id, subtarget);
        self.gravest.borrow().get(&key) >= Some(&severity)
    }

    /// The spelling of `ty` in a table.
    pub fn short_type(&self, ty: TypeId) -> String {
        types::shorten(&self.module.type_name(ty))
    }

    pub fn verdict(&self, construct: &Construct, subtarget: Subtarget) -> Option<Verdict<'a>> {
        let ask = |compiler: &dyn Legality| Some(compiler.construct(construct, subtarget));
        self.compilers.judge(subtarget.processor, ask)
    }

    /// The finding for `construct`, if it is known to fail on `subtarget`.
    pub fn refusal(
        &self,
        construct: &Construct,
        subtarget: Subtarget,
        wording: Wording,
    ) -> Option<Finding> {
        let Wording { code, what, help } = wording;
        let message = format!("{} cannot compile {what}", subtarget.processor);
        let ask = |compiler: &dyn Legality, subtarget| compiler.construct(construct, subtarget);
        let mut finding = self.refusal_by(ask, subtarget, code, &message)?;
        finding.diagnostic.help = Some(help.to_owned());
        Some(finding)
    }

    /// The finding with `message`, if `ask` shows a compiler to fail on `subtarget`.
    pub fn refusal_by(
        &self,
        ask: impl Fn(&dyn Legality, Subtarget) -> Answer,
        subtarget: Subtarget,
        code: &Code,
        message: &str,
    ) -> Option<Finding> {
        let ask_here = |compiler: &dyn Legality| Some(ask(compiler, subtarget));
        let verdict = self.compilers.judge(subtarget.processor, ask_here)?;
        verdict.reason.ok()?;
        let mut diagnostic = code.finding(verdict.severity, words::refusal(&verdict, message));
        diagnostic.notes = words::behaviour(&verdict, subtarget, ask);
        diagnostic.llvm = verdict.versions();
        Some(Finding {
            diagnostic,
            is_refused_on_reading: verdict.is_refused_on_reading(),
        })
    }

    /// `diagnostic` for the compilers that `is_affected` accepts: dropped if there are none, and a note
    /// if the real compiler may be another.
    pub fn only_on(
        &self,
        subtarget: Subtarget,
        is_affected: impl Fn(LlvmVersion) -> bool,
        mut diagnostic: Diagnostic,
    ) -> Option<Diagnostic> {
        let candidates = || self.compilers.knowing(subtarget.processor);
        let affected = candidates().filter(|compiler| is_affected(compiler.compiler().version));
        diagnostic.llvm = words::versions(affected);
        if diagnostic.llvm.is_empty() {
            return None;
        }
        if !self.compilers.is_certain() && diagnostic.llvm.len() < candidates().count() {
            diagnostic.severity = Severity::Note;
        }
        Some(diagnostic)
    }
}
