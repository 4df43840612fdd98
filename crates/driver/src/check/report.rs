//! What was found in one input.

use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::Processor;

use super::kernels::{self, KernelRow};
use crate::load::Excerpt;
use crate::{Error, Result};

/// What was found in one input.
#[derive(Debug, Default)]
pub struct Report {
    /// The findings.
    pub diagnostics: Vec<Diagnostic>,
    /// The processors that it was judged for.
    pub processors: Vec<Processor>,
    /// Each kernel, and how it fares on each processor.
    pub kernels: Vec<KernelRow>,
    /// The parts that were checked, if the input is a dump.
    pub excerpts: Vec<Excerpt>,
    /// Why the input, or its form for some target, could not be checked.
    pub failures: Vec<Error>,
}

impl Report {
    /// The findings, if everything could be checked.
    pub fn into_diagnostics(self) -> Result<Vec<Diagnostic>> {
        match self.failures.into_iter().next() {
            Some(failure) => Err(failure),
            None => Ok(self.diagnostics),
        }
    }

    /// Whether it was read whole, and has no kernel and no error.
    pub fn lacks_kernels(&self) -> bool {
        let has_error = self.diagnostics.iter().any(Diagnostic::is_error);
        self.kernels.is_empty() && self.failures.is_empty() && !has_error
    }

    /// Adds the result for further targets or modules of the same input.
    pub(super) fn absorb(&mut self, other: Self) {
        self.diagnostics.extend(other.diagnostics);
        for processor in other.processors {
            if !self.processors.contains(&processor) {
                self.processors.push(processor);
            }
        }
        kernels::join(&mut self.kernels, other.kernels);
        self.excerpts.extend(other.excerpts);
        self.failures.extend(other.failures);
    }
}

impl From<Error> for Report {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(diagnostics) => Self {
                diagnostics,
                ..Self::default()
            },
            failure => Self {
                failures: vec![failure],
                ..Self::default()
            },
        }
    }
}
