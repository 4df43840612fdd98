//! The simulator's programs and launches. Python's `_simulate` has already turned arrays into addresses.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt, PyList, PyTuple};
use wavegate_driver::run::{
    self, Allocation, Argument, Control, DEFAULT_LIMIT, Launch, LoadRequest, Symbol,
};

use crate::job::{self, Source, Wanted, diagnostics};

/// The fields of Python's `Allocation`: an address, a size, a name, whether it is writable, and whether it
/// may be unwritten.
type Memory = (u64, u64, String, bool, bool);

/// How to run.
#[derive(FromPyObject)]
struct Settings(
    /// Whether to look for hazards.
    bool,
    /// The limit of steps.
    Option<u64>,
    /// The limit of time, in seconds.
    Option<f64>,
    /// The number of threads.
    Option<usize>,
    /// The only workgroups that run.
    Option<Vec<[u32; 3]>>,
);

fn allocation<'a>(
    (address, size, name, is_writable, may_be_unwritten): Memory,
) -> PyResult<Allocation<'a>> {
    if address
        .checked_add(size)
        .is_none_or(|end| end > isize::MAX as u64)
        || address == 0 && size != 0
    {
        return Err(PyValueError::new_err(format!(
            "{name} is not in this process's memory"
        )));
    }
    // SAFETY: the private Python caller takes these from objects that own the bytes, and keeps those alive
    // until the call returns. No allocation outlives the call, and no Rust reference to the bytes exists.
    let mut allocation = unsafe { Allocation::from_raw(name, address, size, is_writable) };
    allocation.may_be_unwritten = may_be_unwritten;
    Ok(allocation)
}

/// `None`, a number, bytes, a list of members, or an `Address`, which is a tuple.
fn argument(value: &Bound<PyAny>) -> PyResult<Argument> {
    if let Ok(address) = value.cast::<PyTuple>() {
        Ok(Argument::Address(address.get_item(0)?.extract()?))
    } else if value.is_instance_of::<PyInt>() {
        // An unsigned 128-bit value has the same bits as a negative one.
        let bits = value
            .extract()
            .or_else(|_| value.extract::<u128>().map(|bits| bits as i128));
        Ok(Argument::Int(
            bits.map_err(|_| PyValueError::new_err("an integer argument has over 128 bits"))?,
            None,
        ))
    } else if value.is_instance_of::<PyFloat>() {
        Ok(Argument::Float(value.extract()?, None))
    } else if value.is_none() {
        Ok(Argument::Address(0))
    } else if let Ok(members) = value.cast::<PyList>() {
        members
            .iter()
            .map(|member| argument(&member))
            .collect::<PyResult<_>>()
            .map(Argument::Members)
    } else {
        Ok(Argument::Bytes(
            value.cast::<PyBytes>()?.as_bytes().to_vec(),
        ))
    }
}

/// A kernel that is read, checked and decoded.
#[pyclass(frozen)]
pub(crate) struct Program(run::Program);

#[pymethods]
impl Program {
    #[new]
    fn new(
        py: Python,
        source: Source,
        wanted: Wanted,
        kernel: Option<String>,
        checks: bool,
    ) -> PyResult<Self> {
        job::run(py, move |host| {
            let options = wanted.options();
            let artifact = source.load(host, &options)?;
            run::Program::load(host, artifact, &options, &LoadRequest { kernel, checks }).map(Self)
        })
    }

    /// The name, the type and the size of each, and whether it is a pointer.
    fn parameters(&self) -> Vec<(&str, &str, u64, bool)> {
        let parameters = self.0.parameters().iter();
        parameters
            .map(|each| {
                (
                    each.name.as_str(),
                    each.type_name.as_str(),
                    each.size,
                    each.is_pointer,
                )
            })
            .collect()
    }

    fn follows_pointers(&self) -> bool {
        self.0.follows_pointers()
    }

    /// The hazards, what was printed, and whether time ran out. `show` is told of the progress.
    fn launch(
        &self,
        arguments: Vec<Bound<PyAny>>,
        memory: Vec<Memory>,
        variables: Vec<Memory>,
        shape: ([u32; 3], [u32; 3], u32),
        settings: Settings,
        show: Bound<PyAny>,
    ) -> PyResult<(Py<PyAny>, String, bool)> {
        let py = show.py();
        let show = show.unbind();
        let (grid, block, lds) = shape;
        let Settings(finds_hazards, limit, seconds, threads, workgroups) = settings;
        let raised = OnceLock::new();
        let watcher = |done: u64, total: u64| {
            let told = Python::attach(|py| {
                py.check_signals()
                    .and_then(|()| show.call1(py, (done, total)))
            });
            told.map_err(|error| raised.set(error)).is_ok()
        };
        let symbol = |memory: Memory| {
            Ok(Symbol {
                name: memory.2.clone(),
                contents: allocation(memory)?,
            })
        };
        let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok());
        let launch = Launch {
            grid,
            block,
            lds,
            arguments: arguments.iter().map(argument).collect::<PyResult<_>>()?,
            memory: memory
                .into_iter()
                .map(allocation)
                .collect::<PyResult<_>>()?,
            symbols: variables.into_iter().map(symbol).collect::<PyResult<_>>()?,
            workgroups,
            finds_hazards,
            limit: limit.unwrap_or(DEFAULT_LIMIT),
            threads: self.0.threads(threads),
            control: Control {
                deadline: time.and_then(|time| Instant::now().checked_add(time)),
                watcher: Some(&watcher),
            },
        };
        let ran = py.detach(|| self.0.run(&launch));
        if let Some(error) = raised.get() {
            return Err(error.clone_ref(py));
        }
        let ran = ran.map_err(|error| exception(py, error))?;
        let found = match &ran.diagnostics[..] {
            [] => PyList::empty(py).into_any().unbind(),
            found => diagnostics(py, found)?,
        };
        Ok((found, ran.printed, ran.is_cut_short))
    }
}

fn exception(py: Python, error: wavegate_driver::Error) -> PyErr {
    if !run::is_not_simulated(&error) {
        return job::exception(py, error);
    }
    let made = py
        .import("wavegate._decoded")
        .and_then(|module| module.call_method1("NotSimulated", (error.to_string(),)));
    made.map_or_else(|failure| failure, PyErr::from_value)
}

/// Fills memory with the pattern by which a launch knows that nothing has written it.
#[pyfunction]
pub(crate) fn mark_unwritten(address: u64, size: u64) -> PyResult<()> {
    allocation((address, size, "this storage".into(), true, true))
        .map(|memory| memory.mark_unwritten())
}
