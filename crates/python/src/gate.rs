//! A callable that raises with no Python frame of its own, so that a traceback ends at its caller's line.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

/// Calls `decide`, and raises the exception that it returns; if there is none, calls `then`.
#[pyclass(subclass, frozen, module = "wavegate._native")]
pub(crate) struct Gate {
    decide: Py<PyAny>,
    then: Option<Py<PyAny>>,
}

#[pymethods]
impl Gate {
    #[new]
    fn new(decide: Py<PyAny>, then: Option<Py<PyAny>>) -> Self {
        Self { decide, then }
    }

    #[pyo3(signature = (*arguments, **keywords))]
    fn __call__(
        &self,
        py: Python,
        arguments: &Bound<PyTuple>,
        keywords: Option<&Bound<PyDict>>,
    ) -> PyResult<Py<PyAny>> {
        let refusal = self.decide.call(py, arguments, keywords)?;
        match &self.then {
            _ if !refusal.is_none(py) => Err(PyErr::from_value(refusal.into_bound(py))),
            Some(then) => then.call(py, arguments, keywords),
            None => Ok(refusal),
        }
    }
}
