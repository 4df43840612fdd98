//! What the guard, the simulated GPU and the pytest plugin need besides the jobs.

use std::path::PathBuf;

use pyo3::prelude::*;
use wavegate_diagnostic::{Diagnostic, Location, Severity};
use wavegate_driver::host_gpu::{self, KnownLaunch};
use wavegate_driver::{Options, codes};

use crate::job::{Source, Wanted, diagnostics, exception, run};

pub(crate) fn add_to(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(gpu, module)?)?;
    module.add_function(wrap_pyfunction!(targets, module)?)?;
    module.add_function(wrap_pyfunction!(check_codes, module)?)?;
    module.add_function(wrap_pyfunction!(check_launch, module)?)?;
    module.add_function(wrap_pyfunction!(sarif, module)?)?;
    module.add_function(wrap_pyfunction!(write_whole, module)?)
}

/// The properties of a target, as a dictionary.
#[pyfunction]
fn gpu<'py>(py: Python<'py>, target: &str) -> PyResult<Bound<'py, PyAny>> {
    let properties = host_gpu::properties(target).map_err(|error| exception(py, error))?;
    let text = serde_json::json!(properties).to_string();
    py.import("json")?.call_method1("loads", (text,))
}

/// The target ids that a list of targets or products means.
#[pyfunction]
fn targets(py: Python, list: String) -> PyResult<Vec<String>> {
    let options = Options {
        targets: vec![list],
        ..Options::default()
    };
    let parsed = options.parsed_targets();
    let targets = parsed.map_err(|error| exception(py, error))?;
    Ok(targets.iter().map(ToString::to_string).collect())
}

/// Raises for a code that does not exist.
#[pyfunction]
fn check_codes(py: Python, allow: Vec<String>) -> PyResult<()> {
    let options = Options {
        allow,
        ..Options::default()
    };
    options.validate().map_err(|error| exception(py, error))
}

/// The warnings for a launch: a kernel's name, the threads of a workgroup and the dynamic LDS.
#[pyfunction]
fn check_launch(
    py: Python,
    source: Source,
    wanted: Wanted,
    launch: (String, Option<u64>, Option<u64>),
) -> PyResult<Py<PyAny>> {
    let (kernel, threads, lds_bytes) = launch;
    let launch = KnownLaunch {
        kernel,
        threads,
        lds_bytes,
    };
    let found = run(py, move |host| {
        let options = wanted.options();
        host_gpu::check_launch(host, source.load(host, &options)?, &options, &launch)
    })?;
    diagnostics(py, &found)
}

/// The attributes of Python's `Location`.
#[derive(FromPyObject)]
struct Place {
    file: String,
    line: u32,
    column: u32,
}

impl From<Place> for Location {
    fn from(place: Place) -> Self {
        Self::new(place.file, place.line, place.column)
    }
}

/// The attributes of Python's `Diagnostic`.
#[derive(FromPyObject)]
struct Finding {
    code: String,
    severity: String,
    message: String,
    help: Option<String>,
    notes: Vec<String>,
    target: Option<String>,
    llvm: Vec<String>,
    function: Option<String>,
    ir: Option<Place>,
    source: Option<Place>,
    inlined_from: Vec<Place>,
}

impl From<Finding> for Diagnostic {
    fn from(finding: Finding) -> Self {
        let severity = match finding.severity.as_str() {
            "error" => Severity::Error,
            "warning" => Severity::Warning,
            _ => Severity::Note,
        };
        let code =
            codes::find(&finding.code).map_or_else(|| &*finding.code.leak(), |page| page.code);
        Self {
            help: finding.help,
            notes: finding.notes,
            target: finding.target,
            llvm: finding.llvm,
            function: finding.function,
            ir: finding.ir.map(Location::from),
            source: finding.source.map(Location::from),
            inlined_from: finding.inlined_from.into_iter().map(Into::into).collect(),
            ..Self::new(severity, code, finding.message)
        }
    }
}

#[pyfunction]
fn sarif(findings: Vec<Finding>) -> String {
    let mut all: Vec<Diagnostic> = findings.into_iter().map(Into::into).collect();
    wavegate_driver::quote_sources(&mut all, "");
    wavegate_diagnostic::sarif(&all, |code| Some(codes::find(code)?.summary))
}

/// Writes a file whole or not at all.
#[pyfunction]
fn write_whole(py: Python, path: PathBuf, text: &str) -> PyResult<()> {
    wavegate_driver::write_file(&path, text.as_bytes()).map_err(|error| exception(py, error))
}
