//! What a rule is given, and how it reports.

use std::cell::RefCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use wavegate_diagnostic::{Diagnostic, Severity};
use wavegate_ir::{GlobalId, InstId, Module, TypeId};
use wavegate_table::{Construct, Subtarget, types};

use crate::compilers::Verdict;
use crate::{CheckRequest, Compilers, FunctionInfo, Locator, ModuleInfo, codes, words};

pub(crate) struct Context<'a> {
    pub module: &'a Module,
    pub subject: &'a ModuleInfo<'a>,
    pub compilers: &'a Compilers<'a>,
    pub locator: Locator<'a>,
    found: RefCell<Vec<Diagnostic>>,
}

/// An instruction of a body.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub body: &'a FunctionInfo<'a>,
    pub id: InstId,
}

impl Site<'_> {
    pub fn is_kept(self) -> bool {
        self.body.is_kept && self.body.facts.is_kept(self.id)
    }
}

/// Sites grouped by the question that they raise, so that each is answered once however often it is asked.
pub(crate) struct Questions<'a, K> {
    indices: FxHashMap<(K, usize), usize>,
    groups: Vec<(K, Vec<Site<'a>>)>,
}

impl<'a, K: Clone + Eq + Hash> Questions<'a, K> {
    pub fn new() -> Self {
        Self {
            indices: FxHashMap::default(),
            groups: Vec::new(),
        }
    }

    pub fn add(&mut self, key: K, site: Site<'a>) {
        let index = *self
            .indices
            .entry((key, site.body.place_set))
            .or_insert_with_key(|(key, _)| {
                self.groups.push((key.clone(), Vec::new()));
                self.groups.len() - 1
            });
        self.groups[index].1.push(site);
    }

    /// Each question with its sites, which all run at the same places.
    pub fn groups(self) -> impl Iterator<Item = (K, Vec<Site<'a>>)> {
        self.groups.into_iter()
    }
}

impl<'a> Context<'a> {
    pub fn new(subject: &'a ModuleInfo<'a>, request: &CheckRequest<'a>) -> Self {
        let locator = Locator::new(subject.module, request.name);
        Self {
            module: subject.module,
            subject,
            compilers: request.compilers,
            locator,
            found: RefCell::default(),
        }
    }

    pub fn finish(self) -> Vec<Diagnostic> {
        self.found.into_inner()
    }

    /// Adds a diagnostic that has its place in the text. Unless it names compilers, it concerns all.
    pub fn push(&self, place: Subtarget, mut diagnostic: Diagnostic) {
        if diagnostic.llvm.is_empty() {
            diagnostic.llvm = self.compilers.columns(place.processor, |_| true);
        }
        self.found
            .borrow_mut()
            .push(diagnostic.with_target(place.processor.name()));
    }

    pub fn report(&self, site: Site, place: Subtarget, diagnostic: Diagnostic) {
        self.push(
            place,
            self.locator
                .at_inst(diagnostic, site.body.facts.function, site.id),
        );
    }

    pub fn report_global(&self, id: GlobalId, place: Subtarget, diagnostic: Diagnostic) {
        self.push(place, self.locator.at_global(diagnostic, id));
    }

    /// Reports at each site that LLVM keeps, and at the others too if it refuses them on reading.
    pub fn report_all(
        &self,
        sites: &[Site],
        place: Subtarget,
        (diagnostic, on_reading): &(Diagnostic, bool),
    ) {
        for &site in sites.iter().filter(|site| *on_reading || site.is_kept()) {
            self.report(site, place, diagnostic.clone());
        }
    }

    /// The short spelling of `ty`.
    pub fn short(&self, ty: TypeId) -> String {
        types::shorten(&self.module.type_name(ty))
    }

    pub fn verdict(&self, construct: &Construct, place: Subtarget) -> Option<Verdict<'a>> {
        self.compilers.judge(place.processor, |compiler| {
            Some(compiler.construct(construct, place))
        })
    }

    /// The diagnostic for `construct`, which `what` names, if it is not legal at `place`; and whether it is
    /// refused on reading.
    pub fn judge(
        &self,
        construct: &Construct,
        place: Subtarget,
        code: &'static str,
        what: impl Fn() -> String,
    ) -> Option<(Diagnostic, bool)> {
        let verdict = self.verdict(construct, place)?;
        let mut diagnostic = match verdict.reason {
            Err(_) => words::unmeasured(&what(), place),
            Ok(_) => Diagnostic::new(
                verdict.severity,
                code,
                words::refusal(
                    &verdict,
                    &format!("{} cannot compile {}", place.processor, what()),
                ),
            ),
        };
        diagnostic
            .notes
            .extend(words::behaviour(&verdict, place, |compiler, place| {
                compiler.construct(construct, place)
            }));
        diagnostic.llvm = verdict.columns();
        Some((diagnostic, verdict.is_refused_on_reading()))
    }

    /// As [`Context::judge`], with advice, and with nothing said where there is no measurement.
    pub fn judge_known(
        &self,
        construct: &Construct,
        place: Subtarget,
        code: &'static str,
        what: &str,
        help: &str,
    ) -> Option<(Diagnostic, bool)> {
        let (diagnostic, on_reading) = self.judge(construct, place, code, || what.to_owned())?;
        (diagnostic.code != codes::UNMEASURED).then(|| (diagnostic.with_help(help), on_reading))
    }

    /// `diagnostic` for the compilers that `affected` accepts: dropped if there are none, and a note if the
    /// real compiler may be another.
    pub fn only_on(
        &self,
        place: Subtarget,
        affected: impl Fn(wavegate_table::LlvmVersion) -> bool,
        mut diagnostic: Diagnostic,
    ) -> Option<Diagnostic> {
        diagnostic.llvm = self.compilers.columns(place.processor, affected);
        if !self.compilers.is_certain()
            && diagnostic.llvm.len() < self.compilers.knowing(place.processor).count()
        {
            diagnostic.severity = Severity::Note;
        }
        (!diagnostic.llvm.is_empty()).then_some(diagnostic)
    }
}
