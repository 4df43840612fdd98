//! Which compilers a module is checked against, and how their answers become one severity.

use wavegate_diagnostic::Severity;
use wavegate_gpu::Processor;
use wavegate_ir::Producer;
use wavegate_table::{Answer, Cause, Gap, Legality, LlvmVersion, Outcome, built_in};

/// Some compilers: either those that will be used, or those among which the real one is thought to be.
#[derive(Clone)]
pub struct Compilers<'a> {
    list: Vec<&'a dyn Legality>,
    certain: bool,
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
            certain: true,
        }
    }

    /// The built-in tables that may describe the compiler of a module by `producer`.
    pub fn guessed(producer: Option<Producer>) -> Self {
        let tables = built_in();
        let position = |column| {
            tables
                .iter()
                .position(|table| table.compiler().version >= column)
        };
        let is_measured = |major| {
            tables
                .iter()
                .any(|table| table.compiler().version == LlvmVersion::Release(major))
        };
        let (range, certain) = match producer {
            Some(Producer::Triton) => (position(LlvmVersion::Trunk).map(|at| at..at + 1), true),
            Some(Producer::Release(major)) if is_measured(major) => (
                position(LlvmVersion::Release(major)).map(|at| at..at + 1),
                true,
            ),
            Some(Producer::Release(major) | Producer::Snapshot(major)) => (
                position(LlvmVersion::Release(major))
                    .map(|at| at.max(1) - 1..(at.max(1) + 1).min(tables.len())),
                false,
            ),
            None => (None, false),
        };
        let certain = certain && range.is_some();
        Self {
            list: tables[range.unwrap_or(0..tables.len())]
                .iter()
                .map(|table| table as &dyn Legality)
                .collect(),
            certain,
        }
    }

    /// All of them, from the oldest to the newest.
    pub fn all(&self) -> &[&'a dyn Legality] {
        &self.list
    }

    /// Whether each will really be used.
    pub fn is_certain(&self) -> bool {
        self.certain
    }

    /// Those that may compile for `processor`.
    pub fn knowing(&self, processor: Processor) -> impl Iterator<Item = &'a dyn Legality> {
        self.list
            .iter()
            .copied()
            .filter(move |compiler| compiler.knows(processor) != Some(false))
    }

    /// Asks each compiler that knows `processor`. One that gives no answer does not count.
    pub(crate) fn judge(
        &self,
        processor: Processor,
        ask: impl Fn(&dyn Legality) -> Option<Answer>,
    ) -> Option<Verdict<'a>> {
        let mut passes = false;
        let mut failing = Vec::new();
        let mut unsure = Vec::new();
        for compiler in self.knowing(processor) {
            match ask(compiler) {
                Some(Answer::Legal) => passes = true,
                Some(Answer::Illegal(cause, outcome)) => failing.push((compiler, (cause, outcome))),
                Some(Answer::Unknown(gap)) => unsure.push((compiler, gap)),
                None => {}
            }
        }
        // Newer compilers lack old names, but the reason that helps is that of one which has the name.
        let has_name = |(_, (cause, _)): &&(_, (Cause, _))| {
            !matches!(cause, Cause::NoSuchOp | Cause::Signature)
        };
        if let Some(&(_, reason)) = failing.iter().rfind(has_name).or(failing.last()) {
            let severity = match () {
                () if self.certain || (!passes && unsure.is_empty()) => Severity::Error,
                () if passes => Severity::Note,
                () => Severity::Warning,
            };
            return Some(Verdict {
                severity,
                reason: Ok(reason),
                concerned: failing.into_iter().map(|entry| entry.0).collect(),
            });
        }
        let gap = unsure.last().filter(|_| self.certain || !passes)?.1;
        Some(Verdict {
            severity: Severity::Warning,
            reason: Err(gap),
            concerned: unsure.into_iter().map(|entry| entry.0).collect(),
        })
    }

    /// The columns of those that know `processor` and that `keep` accepts.
    pub(crate) fn columns(
        &self,
        processor: Processor,
        keep: impl Fn(LlvmVersion) -> bool,
    ) -> Vec<String> {
        let columns = self
            .knowing(processor)
            .map(|compiler| compiler.compiler().version);
        columns
            .filter(|&column| keep(column))
            .map(|column| column.to_string())
            .collect()
    }
}

impl Verdict<'_> {
    pub fn columns(&self) -> Vec<String> {
        self.concerned
            .iter()
            .map(|compiler| compiler.compiler().version.to_string())
            .collect()
    }

    /// Whether LLVM refuses it before it deletes any dead code.
    pub fn is_refused_on_reading(&self) -> bool {
        matches!(self.reason, Ok((_, Outcome::Rejected)))
    }

    pub fn is_crash(&self) -> bool {
        matches!(self.reason, Ok((_, Outcome::Crash)))
    }
}
