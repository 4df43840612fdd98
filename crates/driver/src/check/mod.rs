//! Checks one input, for each of its targets.

mod kernels;

use itertools::Itertools;
use wavegate_check::own_processors;
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::Target;
use wavegate_kernel::Route;

pub use kernels::{KernelRow, Status};

pub use crate::checker::Checker;
use crate::load::{Content, HipSource, Ir, KernelText};
use crate::{Artifact, Error, Result};

/// A module with more text is freed on another thread.
const LARGE_MODULE_BYTES: usize = 1 << 20;

/// What was found in one input.
#[derive(Debug, Default)]
pub struct Report {
    /// The findings.
    pub diagnostics: Vec<Diagnostic>,
    /// Each kernel, and how it fares on each processor.
    pub kernels: Vec<KernelRow>,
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

    /// Adds the result for further targets of the same input.
    fn absorb(&mut self, other: Self) {
        self.diagnostics.extend(other.diagnostics);
        self.failures.extend(other.failures);
        kernels::join(&mut self.kernels, other.kernels);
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

/// Checks `artifact` for every target of the checker's options, else for its own.
pub fn check(checker: &Checker, artifact: Artifact) -> Report {
    let checked = match artifact.0 {
        Content::Ir(ir) => check_module(checker, *ir),
        Content::Hip(source) => check_hip(checker, &source),
        Content::KernelText(text) => check_kernel_text(checker, &text),
    };
    checked.unwrap_or_else(Report::from)
}

fn check_module(checker: &Checker, ir: Ir) -> Result<Report> {
    let diagnostics = checker.diagnostics(&ir)?;
    let mut processors = checker.processors(&ir)?;
    if processors.is_empty() {
        processors = own_processors(&ir.module);
    }
    let kernels = kernels::of_module(&ir.module, &processors, &diagnostics);
    // Freeing a large module takes a tenth of the time, and a thread can do it while the report is printed.
    if ir.module.source().len() > LARGE_MODULE_BYTES {
        std::thread::spawn(move || drop(ir));
    }
    Ok(Report {
        diagnostics,
        kernels,
        ..Report::default()
    })
}

fn check_hip(checker: &Checker, source: &HipSource) -> Result<Report> {
    let mut report = Report::default();
    for target in source.targets(checker.options)? {
        let compiled = source.compile(checker.host, target, checker.options);
        let checked = compiled.and_then(|ir| check_module(checker, ir));
        report.absorb(checked.unwrap_or_else(Report::from));
    }
    Ok(report)
}

/// Verifies kernel text, and checks what it lowers to for each target.
fn check_kernel_text(checker: &Checker, text: &KernelText) -> Result<Report> {
    let mut report = Report::default();
    let faults: Vec<_> = text
        .kernels
        .iter()
        .flat_map(wavegate_kernel::verify)
        .collect();
    let stops = |fault: &Diagnostic| fault.is_error() || wavegate_kernel::stops_lowering(fault);
    if faults.iter().any(stops) {
        report.diagnostics = text.quoted(faults);
    } else {
        let targets = checker.options.parsed_targets()?;
        if targets.is_empty() {
            return Err(Error::no_target(&text.name));
        }
        for target in targets {
            report.absorb(check_lowerings(checker, text, target)?);
        }
        report.diagnostics = report.diagnostics.into_iter().unique().collect();
    }
    report.diagnostics.retain(|each| !checker.is_allowed(each));
    checker.take_error()?;
    Ok(report)
}

fn check_lowerings(checker: &Checker, text: &KernelText, target: Target) -> Result<Report> {
    let mut diagnostics = Vec::new();
    for compilers in checker.lowerings(target) {
        match text.lower(&compilers, target, checker.options, Route::Looped) {
            Ok(lowering) => diagnostics.extend(checker.diagnostics(&lowering.into_ir()?)?),
            Err(Error::Refused(faults)) => diagnostics.extend(faults),
            Err(error) => return Err(error),
        }
    }
    Ok(Report {
        kernels: kernels::of_kernel_text(text, target.processor, &diagnostics),
        diagnostics,
        ..Report::default()
    })
}
