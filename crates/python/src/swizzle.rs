//! The swizzle planner. Requests and reports cross as JSON.

use pyo3::prelude::*;
use wavegate_diagnostic::Location;
use wavegate_driver::Error;
use wavegate_driver::swizzle::{SwizzleRequest, plan, vet};

use crate::job::{Wanted, diagnostics, run};

fn read(request: &str) -> Result<SwizzleRequest, Error> {
    serde_json::from_str(request).map_err(|error| Error::Usage(format!("bad argument: {error}")))
}

/// The report, the picture and the warnings.
#[pyfunction]
pub(crate) fn swizzle(
    py: Python,
    request: String,
    wanted: Wanted,
) -> PyResult<(String, String, Py<PyAny>)> {
    let report = run(py, move |host| {
        plan(host, &read(&request)?, &wanted.options())
    })?;
    let warnings = diagnostics(py, &report.diagnostics)?;
    Ok((
        wavegate_diagnostic::versioned_json(&report),
        report.svg,
        warnings,
    ))
}

/// Raises if the direct copy at `place` breaks the chunk rule.
#[pyfunction]
pub(crate) fn vet_copy(
    py: Python,
    request: String,
    wanted: Wanted,
    place: (String, u32, u32),
) -> PyResult<()> {
    run(py, move |host| {
        vet(
            host,
            &read(&request)?,
            &wanted.options(),
            Location::new(place.0, place.1, place.2),
        )
    })
}
