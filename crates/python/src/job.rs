//! Runs a driver job off the interpreter's thread, and turns its arguments and errors to and from Python's.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{process, thread};

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use wavegate_diagnostic::Diagnostic;
use wavegate_driver::{Artifact, Error, Host, Options};

/// How often a waiting call lets Python look at its signals.
const TICK: Duration = Duration::from_millis(20);
const STACK_BYTES: usize = 16 << 20;

/// A name with text, or a file.
#[derive(FromPyObject)]
pub(crate) enum Source {
    Text(String, String),
    Path(PathBuf),
}

impl Source {
    pub fn load(self, host: &Host, options: &Options) -> Result<Artifact, Error> {
        match self {
            Self::Text(name, text) => Artifact::from_text(name, text),
            Self::Path(path) => Artifact::load(host, &path, options),
        }
    }
}

/// The attributes of Python's `Wanted`.
#[derive(FromPyObject)]
pub(crate) struct Wanted {
    targets: Vec<String>,
    wave: Option<u32>,
    llvm: Vec<String>,
    toolchain: Option<String>,
    clang_args: Vec<String>,
    allow: Vec<String>,
}

impl Wanted {
    pub fn options(self) -> Options {
        let Self {
            targets,
            wave,
            llvm,
            toolchain,
            clang_args,
            allow,
        } = self;
        Options {
            targets,
            wave,
            llvm,
            toolchain,
            clang_args,
            allow,
        }
    }
}

/// The host of this process. A forked child gets its own, and leaves its parent's workers alone.
pub(crate) fn host(py: Python) -> PyResult<Host> {
    static SHARED: Mutex<Option<(u32, &'static Host)>> = Mutex::new(None);
    let executable = py.import("sys")?.getattr("executable")?.extract()?;
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    shared.take_if(|(owner, _)| *owner != process::id());
    let start = || {
        (
            process::id(),
            &*Box::leak(Box::new(Host::in_python(
                executable,
                vec!["-m".into(), "wavegate._worker".into()],
            ))),
        )
    };
    Ok(shared.get_or_insert_with(start).1.for_one_job())
}

/// Runs `job` without the interpreter lock. Ctrl-C raises at once, and stops the job's compiler.
pub(crate) fn run<T: Send + 'static>(
    py: Python,
    job: impl FnOnce(&Host) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let host = host(py)?;
    let interrupt = host.interrupt.clone();
    let (sender, mut receiver) = mpsc::channel();
    thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || drop(sender.send(job(&host))))?;
    loop {
        let waiting = &mut receiver;
        match py.detach(move || waiting.recv_timeout(TICK)) {
            Ok(result) => return result.map_err(|error| exception(py, error)),
            Err(RecvTimeoutError::Timeout) => py
                .check_signals()
                .inspect_err(|_| interrupt.store(true, Ordering::Relaxed))?,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err(
                    "this is a bug in wavegate; please report it with the input",
                ));
            }
        }
    }
}

/// A list of `wavegate.Diagnostic`.
pub(crate) fn diagnostics(py: Python, found: &[Diagnostic]) -> PyResult<Py<PyAny>> {
    let pairs: Vec<_> = found
        .iter()
        .map(|diagnostic| (diagnostic, diagnostic.to_string()))
        .collect();
    let text = serde_json::to_string(&pairs)
        .map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    Ok(py
        .import("wavegate._diagnostic")?
        .call_method1("from_json", (text,))?
        .unbind())
}

pub(crate) fn exception(py: Python, error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Usage(_) | Error::Input(_) => PyValueError::new_err(message),
        Error::Io { source, .. } => std::io::Error::new(source.kind(), message).into(),
        Error::Tool(_) => PyRuntimeError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Refused(found) => {
            let illegal = || {
                py.import("wavegate._diagnostic")?
                    .call_method1("IllegalKernel", (diagnostics(py, &found)?,))
            };
            illegal().map_or_else(|failure| failure, PyErr::from_value)
        }
    }
}
