//! Compiles fragments in a worker, several to a kernel where they are expected to pass.

use std::sync::Arc;

use itertools::Itertools;
use wavegate_table::{Outcome, Subtarget};
use wavegate_toolchain::{Failure, Verdict, Worker};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::Journal;
use crate::error::Result;
use crate::fragment::{self, Fragment, Statement};

/// How many fragments share a kernel. Setting up code generation costs as much as about fifteen calls.
const BATCH: usize = 24;
/// How many statements share a kernel, so that all the assembler's errors fit in what a worker keeps.
const STATEMENT_BATCH: usize = 150;
/// The assembler's words for a name that the target lacks. Any other complaint is about the missing operands.
const LACKS_MNEMONIC: [&str; 3] = [
    "invalid instruction",
    "not supported on this GPU",
    "requires wavesize",
];

/// A fragment with the hash of its text.
#[derive(Debug, Clone)]
pub(crate) struct Probe {
    pub fragment: Fragment,
    pub hash: u64,
}

impl From<Fragment> for Probe {
    fn from(fragment: Fragment) -> Self {
        Self {
            hash: xxh3_64(fragment.identity().as_bytes()),
            fragment,
        }
    }
}

/// One worker, and the journal that it shares with others.
#[derive(Debug)]
pub(crate) struct Prober {
    pub worker: Worker,
    journal: Arc<Journal>,
    /// Tells this compiler's records from another's.
    salt: u64,
}

impl Prober {
    pub fn new(worker: Worker, journal: Arc<Journal>, compiler: &str) -> Self {
        Self {
            worker,
            journal,
            salt: xxh3_64(compiler.as_bytes()),
        }
    }

    /// The outcome of one probe. A death without a message counts only in a fresh process.
    pub fn confirmed(&mut self, probe: &Probe, subtarget: Subtarget) -> Result<Outcome> {
        if probe.fragment.statement.is_some() {
            return Ok(self.outcomes(&[(probe, false)], subtarget)?[0]);
        }
        let key = !self.key(probe, subtarget);
        if let Some(outcome) = self.journal.get(key) {
            return Ok(outcome);
        }
        let mut failure = self.compile(&[&probe.fragment], subtarget)?.err();
        if failure.as_ref().is_some_and(Failure::is_unexplained) {
            self.worker.restart();
            failure = self.compile(&[&probe.fragment], subtarget)?.err();
        }
        Ok(self.record(key, failure))
    }

    /// A compiler that was killed says nothing lasting about the probe.
    fn record(&self, key: u64, failure: Option<Failure>) -> Outcome {
        let outcome = failure
            .as_ref()
            .map_or(Outcome::Ok, |failure| failure.outcome);
        self.journal.record(
            key,
            outcome,
            failure.is_none_or(|failure| !failure.was_killed()),
        );
        outcome
    }

    /// The outcome of each probe. Those marked as expected to pass are compiled together.
    pub fn outcomes(
        &mut self,
        probes: &[(&Probe, bool)],
        subtarget: Subtarget,
    ) -> Result<Vec<Outcome>> {
        let mut hopeful = Vec::new();
        let mut statements = Vec::new();
        for &(probe, expected_to_pass) in probes {
            match self.journal.get(self.key(probe, subtarget)) {
                Some(_) => {}
                None if probe.fragment.statement.is_some() => statements.push(probe),
                None if expected_to_pass && !probe.fragment.alone => hopeful.push(probe),
                None => self.settle(&[probe], subtarget)?,
            }
        }
        let by_frame = hopeful
            .into_iter()
            .into_group_map_by(|probe| &probe.fragment.frame);
        for batch in by_frame.values().flat_map(|probes| probes.chunks(BATCH)) {
            self.settle(batch, subtarget)?;
        }
        for batch in statements.chunks(STATEMENT_BATCH) {
            self.assemble(batch, subtarget)?;
        }
        let recorded = |(probe, _): &(&Probe, bool)| self.journal.get(self.key(probe, subtarget));
        Ok(probes
            .iter()
            .map(|probe| recorded(probe).expect("every probe was just settled"))
            .collect())
    }

    fn key(&self, probe: &Probe, subtarget: Subtarget) -> u64 {
        xxh3_64_with_seed(subtarget.to_string().as_bytes(), self.salt ^ probe.hash)
    }

    fn compile(&mut self, fragments: &[&Fragment], subtarget: Subtarget) -> Result<Verdict> {
        Ok(self.worker.compile(&fragment::job(fragments, subtarget))?)
    }

    /// Records an outcome for each probe. A failure is only ever recorded for a probe that ran by itself.
    fn settle(&mut self, probes: &[&Probe], subtarget: Subtarget) -> Result<()> {
        let fragments: Vec<_> = probes.iter().map(|probe| &probe.fragment).collect();
        let failure = self.compile(&fragments, subtarget)?.err();
        if failure.is_none() || probes.len() == 1 {
            for probe in probes {
                self.record(self.key(probe, subtarget), failure.clone());
            }
            return Ok(());
        }
        probes
            .chunks(probes.len().div_ceil(5))
            .try_for_each(|part| self.settle(part, subtarget))
    }

    /// The assembler goes on after an error and quotes the line, so one job judges many statements.
    fn assemble(&mut self, probes: &[&Probe], subtarget: Subtarget) -> Result<()> {
        let statements = probes
            .iter()
            .filter_map(|probe| probe.fragment.statement.as_ref())
            .collect_vec();
        let template = statements
            .iter()
            .map(|statement| statement.text())
            .join("\\0A");
        let mut listing = Fragment::default();
        listing.line(format!("call void asm sideeffect \"{template}\", \"\"()"));
        let complaints = match self.compile(&[&listing], subtarget)? {
            Err(failure) if failure.outcome == Outcome::Error => {
                failure.message + "\n" + &failure.printed
            }
            Err(_) if probes.len() > 1 => {
                return probes
                    .chunks(probes.len().div_ceil(5))
                    .try_for_each(|part| self.assemble(part, subtarget));
            }
            // An assembler that dies of the missing operands knows the name.
            _ => String::new(),
        };
        let lines: Vec<&str> = complaints.lines().map(str::trim).collect();
        for (probe, statement) in probes.iter().zip(statements) {
            let mut own_complaints = lines
                .windows(2)
                .filter(|pair| pair[1] == statement.text())
                .map(|pair| pair[0]);
            let is_refused = own_complaints.any(|complaint| match statement {
                Statement::Mnemonic(_) => {
                    LACKS_MNEMONIC.iter().any(|words| complaint.contains(words))
                }
                Statement::Whole(_) => !complaint.contains("warning"),
            });
            let outcome = if is_refused {
                Outcome::Error
            } else {
                Outcome::Ok
            };
            self.journal
                .record(self.key(probe, subtarget), outcome, true);
        }
        Ok(())
    }
}
