//! Checks HIP source, which is another module on each target.

use itertools::Itertools;
use rayon::prelude::*;
use wavegate_diagnostic::{Diagnostic, Location};
use wavegate_gpu::{Processor, Target};

use super::kernels::{self, Status};
use super::report::Report;
use super::stubs::{self, Idle};
use crate::checker::Checker;
use crate::load::{HipSource, Ir, Sketch, Translation};
use crate::{Error, Result, codes};

/// The result for one target.
#[derive(Default)]
struct Part {
    report: Report,
    idle: Vec<Idle>,
    /// Whether there was a module, so that its kernels are known.
    has_module: bool,
}

pub(super) fn check(checker: &Checker, source: &HipSource) -> Result<Report> {
    let targets = source.targets(checker.options)?;
    let check = |target: &Target| check_target(checker, source, *target);
    // The threads are the caller's: rayon's global ones would not survive a fork of the process.
    let results: Vec<Result<Part>> = if rayon::current_thread_index().is_some() {
        targets.par_iter().map(check).collect()
    } else {
        targets.iter().map(check).collect()
    };
    let is_well_formed = results.iter().flatten().any(|part| part.has_module);

    let mut report = Report::default();
    let mut idle = Vec::new();
    let mut refused = Vec::new();
    for (target, result) in targets.iter().zip(results) {
        let processor = target.processor;
        let part = match result {
            Ok(part) => part,
            Err(Error::Input(error)) if is_well_formed => refusal(source, processor, *error),
            Err(failure) => {
                add_failure(&mut report, failure);
                continue;
            }
        };
        if !part.has_module {
            refused.push(processor);
        }
        idle.extend(part.idle);
        report.absorb(part.report);
    }
    let stubs = stubs::warn(idle, &mut report.kernels);
    report.diagnostics.extend(stubs);
    for row in &mut report.kernels {
        let cells = refused.iter().map(|&processor| (processor, Status::Fails));
        row.cells.extend(cells);
    }
    report.diagnostics.retain(|each| !checker.is_allowed(each));
    source.name_files(&mut report.diagnostics);
    Ok(report)
}

fn check_target(checker: &Checker, source: &HipSource, target: Target) -> Result<Part> {
    checker.host.stop_if_interrupted()?;
    let processors = vec![target.processor];
    let with_module = |ir: &Ir, diagnostics: Vec<Diagnostic>, idle| Part {
        report: Report {
            kernels: kernels::of_module(&ir.module, &processors, &diagnostics),
            processors: processors.clone(),
            diagnostics,
            ..Report::default()
        },
        idle,
        has_module: true,
    };
    match source.translate(checker.host, target, checker.options)? {
        Translation::Module(ir) => {
            let found = diagnostics(checker, source, &ir)?;
            let idle = stubs::idle_kernels(&ir, target.processor);
            Ok(with_module(&ir, found, idle))
        }
        Translation::Refused {
            mut faults,
            sketch: Some(sketch),
        } => {
            faults.extend(other_findings(checker, source, &sketch)?);
            Ok(with_module(&sketch.ir, faults, Vec::new()))
        }
        Translation::Refused { faults, .. } => Ok(without_module(target.processor, faults)),
    }
}

fn diagnostics(checker: &Checker, source: &HipSource, ir: &Ir) -> Result<Vec<Diagnostic>> {
    let mut found = checker.diagnostics(ir)?;
    if source.is_relocatable(checker.options) {
        found.retain(|each| each.code != codes::UNDEFINED_FUNCTION);
    }
    Ok(found)
}

/// The findings beside clang's. Where a stand-in took a builtin's place, only errors still hold.
fn other_findings(
    checker: &Checker,
    source: &HipSource,
    sketch: &Sketch,
) -> Result<Vec<Diagnostic>> {
    let altered = sketch.altered_functions();
    let is_altered = |each: &Diagnostic| {
        each.function
            .as_deref()
            .is_some_and(|own| altered.contains(own))
    };
    let mut found = diagnostics(checker, source, &sketch.ir)?;
    found.retain(|each| each.is_error() || !is_altered(each));
    Ok(found)
}

fn without_module(processor: Processor, diagnostics: Vec<Diagnostic>) -> Part {
    let report = Report {
        diagnostics,
        processors: vec![processor],
        ..Report::default()
    };
    Part {
        report,
        ..Part::default()
    }
}

/// What is ill-formed on one target only, as under an `#if`, is that target failing.
fn refusal(source: &HipSource, processor: Processor, error: Diagnostic) -> Part {
    let error = Diagnostic {
        code: codes::COMPILE_FAILED,
        source: error.ir.clone().filter(|place| place.line > 0),
        ..error.at(Location::new(&source.name, 0, 0))
    };
    without_module(processor, vec![error.with_target(processor.name())])
}

/// What stops every target at one place is said once.
fn add_failure(report: &mut Report, failure: Error) {
    let key = |error: &Error| match error {
        Error::Input(diagnostic) => format!("{:?}", diagnostic.place()),
        other => other.to_string(),
    };
    if !report.failures.iter().map(key).contains(&key(&failure)) {
        report.failures.push(failure);
    }
}
