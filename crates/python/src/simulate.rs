//! The simulator's arguments and results.

use pyo3::prelude::*;
use wavegate_driver::run::{Argument, DEFAULT_LIMIT, RunRequest};

use crate::job::{self, Source, Wanted, diagnostics};

/// An array's index in a tuple, or a number.
#[derive(FromPyObject)]
enum Value {
    Array((usize,)),
    Int(i128),
    Float(f64),
}

/// The attributes of Python's `_Launch`.
#[derive(FromPyObject)]
pub(crate) struct Launch {
    kernel: Option<String>,
    grid: [u32; 3],
    block: [u32; 3],
    lds: u32,
    arguments: Vec<Option<Value>>,
    arrays: Vec<pyo3::pybacked::PyBackedBytes>,
    max_steps: Option<u64>,
}

/// The arrays' last contents, and the hazards.
#[pyfunction]
pub(crate) fn run(
    py: Python,
    source: Source,
    wanted: Wanted,
    launch: Launch,
) -> PyResult<(Vec<Vec<u8>>, Py<PyAny>)> {
    let argument = |value| match value {
        Some(Value::Array((index,))) => Argument::Array(index),
        Some(Value::Int(value)) => Argument::Int(value, None),
        Some(Value::Float(value)) => Argument::Float(value, None),
        None => Argument::Null,
    };
    let Launch {
        kernel,
        grid,
        block,
        lds,
        arguments,
        arrays,
        max_steps,
    } = launch;
    let arguments = arguments.into_iter().map(argument).collect();
    let arrays = arrays.iter().map(|bytes| bytes.to_vec()).collect();
    let request = RunRequest {
        kernel,
        grid,
        block,
        lds,
        arguments,
        arrays,
        limit: max_steps.unwrap_or(DEFAULT_LIMIT),
        jobs: None,
    };
    let ran = job::run(py, move |host| {
        let options = wanted.options();
        wavegate_driver::run::run(host, source.load(host, &options)?, &options, &request)
    })?;
    Ok((ran.arrays, diagnostics(py, &ran.diagnostics)?))
}
