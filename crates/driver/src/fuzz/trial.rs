//! One generated kernel, and what the compiler and `check` make of it.

use itertools::Itertools;
use wavegate_diagnostic::Diagnostic;
use wavegate_fuzz::Cause;
use wavegate_table::Subtarget;
use wavegate_toolchain::{Failure, Job, Worker};

use super::Campaign;
use crate::load::Ir;
use crate::{Input, Result, codes};

/// The levels at which each kernel is compiled. A failure at the first that fails stands for the kernel.
const LEVELS: [u8; 2] = [2, 0];

/// What `check` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Prediction {
    Legal,
    Illegal,
    Unknown,
}

impl Prediction {
    pub fn of(found: &[Diagnostic]) -> Self {
        match (
            found.iter().any(Diagnostic::is_error),
            found.iter().any(|each| each.code == codes::UNMEASURED),
        ) {
            (true, _) => Self::Illegal,
            (false, true) => Self::Unknown,
            (false, false) => Self::Legal,
        }
    }
}

pub(super) struct Trial {
    pub number: u64,
    pub place: Subtarget,
    /// The module, reduced if `check` and the compiler disagree on it.
    pub text: String,
    /// The ops that are to blame if it fails.
    pub op: String,
    pub prediction: Prediction,
    /// The level at which it fails, and how.
    pub failed: Option<(u8, Failure)>,
}

impl Trial {
    pub fn failure(&self) -> Option<&Failure> {
        self.failed.as_ref().map(|(_, failure)| failure)
    }

    pub fn key(&self) -> Option<(String, Cause)> {
        self.failure()
            .map(|failure| (self.op.clone(), Cause::of(failure)))
    }
}

pub(super) fn job(text: &str, place: Subtarget, level: u8) -> Job {
    let kernels = text.contains("@k(").then(|| "k".to_owned());
    Job {
        level,
        ..Job::new(text.to_owned(), place, kernels.into_iter().collect())
    }
}

/// Some broken instructions are encoded as garbage, and only crash the printer of `assembly`.
fn first_failure(
    worker: &mut Worker,
    text: &str,
    place: Subtarget,
    assembly: bool,
) -> Result<Option<(u8, Failure)>> {
    for level in LEVELS {
        if let Err(failure) = worker.compile(&Job {
            assembly,
            ..job(text, place, level)
        })? {
            return Ok(Some((level, failure)));
        }
    }
    Ok(None)
}

impl Campaign<'_> {
    pub(super) fn trial(&self, worker: &mut Worker, number: u64) -> Result<Trial> {
        let place = self.places[(number % self.places.len() as u64) as usize];
        let turn = number / self.places.len() as u64;
        let is_legal = |text: &str| {
            self.predict(text, place)
                .is_ok_and(|prediction| prediction == Prediction::Legal)
        };
        let is_banned = |op: &str| self.suppressions.has_op(op, place.processor);
        let kernel = self.generator.kernel(
            turn,
            number,
            !self.request.suppresses,
            &is_banned,
            &is_legal,
        );
        let prediction = self.predict(&kernel.text, place)?;
        let mut failed = first_failure(worker, &kernel.text, place, false)?;
        // An earlier crash may have damaged the worker.
        if failed.is_some() != (prediction == Prediction::Illegal) {
            worker.restart();
            failed = first_failure(worker, &kernel.text, place, true)?;
        }
        let mut trial = Trial {
            number,
            place,
            op: kernel.ops.last().cloned().unwrap_or_default(),
            text: kernel.text,
            prediction,
            failed,
        };
        match (&trial.failed, prediction) {
            // Any piece may be to blame for what was not foreseen, and only those that are needed are left.
            (Some(_), Prediction::Legal | Prediction::Unknown) => {
                trial.text = self.reduced(worker, &trial)?;
                let words: Vec<&str> = trial.text.split([' ', '@', '(', '\n']).collect();
                let is_left = |op: &&String| {
                    words.iter().any(|word| {
                        word.strip_prefix(op.as_str())
                            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
                    })
                };
                let (calls, others): (Vec<_>, Vec<_>) = kernel
                    .ops
                    .iter()
                    .filter(is_left)
                    .sorted()
                    .dedup()
                    .partition(|op| op.starts_with("llvm."));
                trial.op = if calls.is_empty() { others } else { calls }
                    .into_iter()
                    .join(" + ");
            }
            (None, Prediction::Illegal) if self.request.keeps_disagreements => {
                let still = |text: &str| {
                    Ok::<_, crate::Error>(
                        self.predict(text, place)? == Prediction::Illegal
                            && first_failure(worker, text, place, true)?.is_none(),
                    )
                };
                trial.text = wavegate_fuzz::reduce(
                    Ir::parse(Input::from_text("-", trial.text))?.module,
                    still,
                )?;
            }
            _ => {}
        }
        Ok(trial)
    }

    /// The smallest module with the failure of `trial`. What `check` did not refuse stays what it does not refuse.
    pub(super) fn reduced(&self, worker: &mut Worker, trial: &Trial) -> Result<String> {
        let Some((level, failure)) = &trial.failed else {
            return Ok(trial.text.clone());
        };
        let cause = Cause::of(failure);
        let still_fails = |text: &str| {
            let is_alike = (self.predict(text, trial.place)? == Prediction::Illegal)
                == (trial.prediction == Prediction::Illegal);
            Ok(is_alike
                && worker
                    .compile(&Job {
                        assembly: true,
                        ..job(text, trial.place, *level)
                    })?
                    .is_err_and(|failure| Cause::of(&failure) == cause))
        };
        wavegate_fuzz::reduce(
            Ir::parse(Input::from_text("-", &trial.text))?.module,
            still_fails,
        )
    }
}
