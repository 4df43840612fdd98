//! Which compilers a module is checked against, and how their answers become one severity.

use wavegate_diagnostic::Severity;
use wavegate_gpu::Processor;
use wavegate_ir::Producer;
use wavegate_table::{
    Answer, Cause, Gap, Legality, LlvmVersion, Outcome, Table, built_in, built_in_version,
};

use crate::words;

/// Some compilers: either those that will be used, or those among which the real one is thought to be.
#[derive(Clone)]
pub struct Compilers<'a> {
    list: Vec<&'a dyn Legality>,
    is_certain: bool,
}

/// What the compilers say of one thing that is not simply legal.
pub(crate) struct Verdict<'a> {
    pub severity: Severity,
    /// The newest failing compiler's reason and way of failing; `Err` if none is known to fail.
    pub reason: Result<(Cause, Outcome), Gap>,
    /// Those that fail, or else those that do not know.
    pub concerned: Vec<&'a dyn Legality>,
}

impl<'a> Compilers<'a> {
    /// Compilers that will all be used, so that the failure of any is an error.
    pub fn exactly(list: Vec<&'a dyn Legality>) -> Self {
        Self {
            list,
            is_certain: true,
        }
    }

    /// The built-in tables that may describe the compiler of a module by `producer`.
    pub fn guessed(producer: Option<Producer>) -> Self {
        let own_version = match producer {
            Some(Producer::Triton) => Some(LlvmVersion::Trunk),
            Some(Producer::Release(major)) => Some(LlvmVersion::Release(major)),
            Some(Producer::Rocm {
                release: (major, minor),
                ..
            }) => Some(LlvmVersion::Rocm(major, minor)),
            Some(Producer::Snapshot(_)) | None => None,
        };
        if let Some(table) = own_version.and_then(built_in_version) {
            return Self::exactly(vec![table]);
        }
        let tables = match producer {
            Some(
                Producer::Release(major)
                | Producer::Snapshot(major)
                | Producer::Rocm { llvm: major, .. },
            ) => neighbours(major),
            Some(Producer::Triton) | None => built_in(),
        };
        Self {
            list: tables.iter().map(|table| table as &dyn Legality).collect(),
            is_certain: false,
        }
    }

    /// All of them, from the oldest to the newest.
    pub fn all(&self) -> &[&'a dyn Legality] {
        &self.list
    }

    /// Whether each will really be used.
    pub fn is_certain(&self) -> bool {
        self.is_certain
    }

    /// Those that may compile for `processor`.
    pub fn knowing(&self, processor: Processor) -> impl Iterator<Item = &'a dyn Legality> {
        let all = self.list.iter().copied();
        all.filter(move |compiler| compiler.knows(processor) != Some(false))
    }

    /// Whether the newest compiler that has the intrinsic `name` deletes an unused call of it.
    pub(crate) fn is_pure(&self, name: &str) -> Option<bool> {
        let op = self.list.iter().rev().find_map(|it| it.resolve(name))?;
        (!op.forms.is_empty()).then_some(op.pure)
    }

    /// Asks each compiler that knows `processor`. One that gives no answer does not count.
    pub(crate) fn judge(
        &self,
        processor: Processor,
        ask: impl Fn(&dyn Legality) -> Option<Answer>,
    ) -> Option<Verdict<'a>> {
        let mut some_accept = false;
        let mut failing = Vec::new();
        let mut failures = Vec::new();
        let mut unsure = Vec::new();
        let mut newest_gap = None;
        for compiler in self.knowing(processor) {
            match ask(compiler) {
                Some(Answer::Legal) => some_accept = true,
                Some(Answer::Illegal(cause, outcome)) => {
                    failing.push(compiler);
                    failures.push((cause, outcome));
                }
                Some(Answer::Unknown(gap)) => {
                    unsure.push(compiler);
                    newest_gap = Some(gap);
                }
                None => {}
            }
        }

        // Newer compilers lack old names, but the reason that helps is that of one which has the name.
        let has_name = |cause| !matches!(cause, Cause::NoSuchOp | Cause::Signature);
        let named = failures.iter().rfind(|(cause, _)| has_name(*cause));
        if let Some(&reason) = named.or(failures.last()) {
            let severity = if self.is_certain || (!some_accept && unsure.is_empty()) {
                Severity::Error
            } else if some_accept {
                Severity::Note
            } else {
                Severity::Warning
            };
            return Some(Verdict {
                severity,
                reason: Ok(reason),
                concerned: failing,
            });
        }
        if some_accept && !self.is_certain {
            return None;
        }
        Some(Verdict {
            severity: Severity::Warning,
            reason: Err(newest_gap?),
            concerned: unsure,
        })
    }
}

/// The two tables between which a compiler on the way to release `major` lies.
fn neighbours(major: u32) -> &'static [Table] {
    let tables = built_in();
    let release = LlvmVersion::Release(major);
    let older = tables.partition_point(|table| table.compiler().version < release);
    let first = older.saturating_sub(1);
    &tables[first..tables.len().min(first + 2)]
}

impl Verdict<'_> {
    pub fn versions(&self) -> Vec<String> {
        words::versions(self.concerned.iter().copied())
    }

    /// Whether LLVM refuses it before it deletes any dead code.
    pub fn is_refused_on_reading(&self) -> bool {
        matches!(self.reason, Ok((_, Outcome::Rejected)))
    }

    pub fn is_crash(&self) -> bool {
        matches!(self.reason, Ok((_, Outcome::Crash)))
    }
}
