//! `wavegate.inspect`.

use std::path::PathBuf;

use pyo3::prelude::*;
use wavegate_driver::inspect::InspectOptions;

use crate::job::{diagnostics, run};

/// The binaries as JSON, and the diagnostics.
#[pyfunction]
pub(crate) fn inspect(
    py: Python,
    path: PathBuf,
    targets: Vec<String>,
    kernels: bool,
    allow: Vec<String>,
) -> PyResult<(String, Py<PyAny>)> {
    let options = InspectOptions {
        targets,
        kernels,
        allow,
    };
    let inspection = run(py, move |_| {
        wavegate_driver::inspect::inspect(&[path], &options)?.unless_all_failed()
    })?;
    let binaries = serde_json::json!(inspection.binaries).to_string();
    Ok((binaries, diagnostics(py, &inspection.diagnostics)?))
}
