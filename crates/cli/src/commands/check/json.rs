//! The report for programs.

use std::collections::BTreeMap;

use serde::Serialize;
use wavegate_diagnostic::{Diagnostic, demangle};
use wavegate_driver::check::{Excerpt, KernelRow};
use wavegate_driver::project::{FileReport, ProjectReport, Skipped};

#[derive(Serialize)]
pub(super) struct Report<'a> {
    diagnostics: &'a [Diagnostic],
    files: Vec<File<'a>>,
    skipped: &'a [Skipped],
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a str,
    /// Whether all of it could be checked.
    checked: bool,
    targets: Vec<&'static str>,
    kernels: Vec<Kernel<'a>>,
    /// The parts of a dump that were checked.
    modules: &'a [Excerpt],
}

#[derive(Serialize)]
struct Kernel<'a> {
    name: &'a str,
    demangled: String,
    /// `ok`, `stub` or `fails`, for each processor that has the kernel.
    targets: BTreeMap<&'static str, &'static str>,
}

impl<'a> Report<'a> {
    pub fn new(diagnostics: &'a [Diagnostic], report: &'a ProjectReport) -> Self {
        Self {
            diagnostics,
            files: report.files.iter().map(File::new).collect(),
            skipped: &report.skipped,
        }
    }
}

impl<'a> File<'a> {
    fn new(file: &'a FileReport) -> Self {
        let report = &file.report;
        Self {
            path: &file.name,
            checked: report.failures.is_empty(),
            targets: report.processors.iter().map(|each| each.name()).collect(),
            kernels: report.kernels.iter().map(Kernel::new).collect(),
            modules: &report.excerpts,
        }
    }
}

impl<'a> Kernel<'a> {
    fn new(row: &'a KernelRow) -> Self {
        let cells = row.cells.iter().filter_map(|&(processor, _)| {
            Some((processor.name(), row.status(processor)?.as_str()))
        });
        Self {
            name: &row.name,
            demangled: demangle(&row.name),
            targets: cells.collect(),
        }
    }
}
