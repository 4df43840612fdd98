//! Checks one input, for each of its targets.

mod hip;
mod kernels;
mod report;
mod stubs;

use itertools::Itertools;
use wavegate_check::own_processors;
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::Target;
use wavegate_kernel::Route;

pub use kernels::{KernelRow, Status};
pub use report::Report;

pub use crate::checker::Checker;
pub use crate::load::Excerpt;
use crate::load::{Content, Dump, Ir, KernelText};
use crate::{Artifact, Error, Result};

/// A module with more text is freed on another thread.
const LARGE_MODULE_BYTES: usize = 1 << 20;

/// Checks `artifact` for every target of the checker's options, else for its own.
pub fn check(checker: &Checker, artifact: Artifact) -> Report {
    let checked = match artifact.0 {
        Content::Ir(ir) => check_module(checker, *ir),
        Content::Dump(dump) => check_dump(checker, &dump),
        Content::Hip(source) => hip::check(checker, &source),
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
        processors,
        kernels,
        ..Report::default()
    })
}

fn check_dump(checker: &Checker, dump: &Dump) -> Result<Report> {
    let asked = checker.options.parsed_targets()?;
    let mut report = Report::default();
    for module in &dump.modules {
        let Some(parsed) = dump.parse(module, &asked) else {
            continue;
        };
        match parsed.and_then(|ir| check_module(checker, ir)) {
            Ok(checked) => {
                report.absorb(checked);
                report.excerpts.push(module.excerpt.clone());
            }
            Err(error) => report.absorb(error.into()),
        }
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
    let targets = checker.options.parsed_targets()?;
    let has_unknown_op = faults.iter().any(wavegate_kernel::stops_lowering);
    if faults.iter().any(Diagnostic::is_error) || has_unknown_op && targets.is_empty() {
        report.diagnostics = text.quoted(faults);
    } else {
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
        match text.lower(&compilers, target, checker.options, Route::ForChecking) {
            Ok(lowering) => diagnostics.extend(checker.diagnostics(&lowering.into_ir()?)?),
            Err(Error::Refused(faults)) => diagnostics.extend(faults),
            Err(error) => return Err(error),
        }
    }
    Ok(Report {
        kernels: kernels::of_kernel_text(text, target.processor, &diagnostics),
        processors: vec![target.processor],
        diagnostics,
        ..Report::default()
    })
}
