//! The native half of the Python package. It converts arguments and results, and holds no rule.

mod gate;
mod hosts;
mod inspect;
mod job;
mod kernel;
mod simulate;
mod swizzle;

use std::ffi::OsString;
use std::time::Duration;

use job::{Source, Wanted, diagnostics, run};
use pyo3::prelude::*;
use wavegate_driver::check::Checker;
use wavegate_driver::compile::{Emit, Settings};
use wavegate_driver::project::{self, Selection};
use wavegate_driver::query::{self, Question};
use wavegate_driver::{Error, hosted};

#[pyfunction]
fn check(py: Python, source: Source, wanted: Wanted) -> PyResult<Py<PyAny>> {
    let found = run(py, move |host| {
        let options = wanted.options();
        let checker = Checker::new(host, &options, &[])?;
        let Source::Path(path) = source else {
            let artifact = source.load(host, &options)?;
            return wavegate_driver::check::check(&checker, artifact).into_diagnostics();
        };
        let selection = Selection {
            paths: vec![path],
            ..Selection::default()
        };
        project::check(&checker, &selection, None, &|_| {})?.into_diagnostics()
    })?;
    diagnostics(py, &found)
}

/// The code, a JSON report and the warnings.
#[pyfunction]
fn compile(
    py: Python,
    source: Source,
    wanted: Wanted,
    settings: (u8, String, bool, Option<f64>),
) -> PyResult<(Vec<u8>, String, Py<PyAny>)> {
    let (level, emit, check, timeout) = settings;
    let compiled = run(py, move |host| {
        let emit = match emit.as_str() {
            "hsaco" => Emit::Hsaco,
            "obj" => Emit::Object,
            "asm" => Emit::Assembly,
            other => {
                return Err(Error::Usage(format!(
                    "`emit` is hsaco, obj or asm, not `{other}`"
                )));
            }
        };
        let time = timeout
            .map(Duration::try_from_secs_f64)
            .transpose()
            .map_err(|error| Error::Usage(format!("bad timeout: {error}")))?;
        let options = wanted.options();
        let artifact = source.load(host, &options)?;
        let settings = Settings {
            level,
            emit,
            check,
            time,
        };
        wavegate_driver::compile::compile(host, artifact, &options, settings)
    })?;
    let report = serde_json::json!({
        "target": compiled.target.to_string(),
        "toolchain": compiled.toolchain,
        "llvm": compiled.llvm,
        "kernels": compiled.kernels,
    });
    Ok((
        compiled.bytes,
        report.to_string(),
        diagnostics(py, &compiled.diagnostics)?,
    ))
}

/// The rewritten IR, and the changes.
#[pyfunction]
fn fix(
    py: Python,
    source: Source,
    wanted: Wanted,
    from: Option<String>,
    copy: String,
    fp8: String,
) -> PyResult<(String, Py<PyAny>)> {
    use wavegate_driver::fix::{self, Copies, Fp8};
    let fixed = run(py, move |host| {
        let copies = match copy.as_str() {
            "auto" => Copies::Auto,
            "asm" => Copies::Assembly,
            "registers" => Copies::Registers,
            other => {
                return Err(Error::Usage(format!(
                    "`copy` is auto, asm or registers, not `{other}`"
                )));
            }
        };
        let fp8 = match fp8.as_str() {
            "keep" => Fp8::Keep,
            "native" => Fp8::Native,
            other => {
                return Err(Error::Usage(format!(
                    "`fp8` is keep or native, not `{other}`"
                )));
            }
        };
        let options = wanted.options();
        let request = fix::FixOptions { from, copies, fp8 };
        fix::fix(host, source.load(host, &options)?, &options, &request)
    })?;
    Ok((fixed.text().to_owned(), diagnostics(py, &fixed.changes)?))
}

/// The diagnostic that refuses an op, if there is one, placed at `caller`: a file, a line and its text.
#[pyfunction]
fn refusal(
    py: Python,
    question: (String, Option<u32>, Vec<String>),
    wanted: Wanted,
    caller: Option<(String, u32, Option<String>)>,
) -> PyResult<Py<PyAny>> {
    let (op, size, types) = question;
    let mut found = run(py, move |host| {
        query::refusal(host, &Question { op, size, types }, &wanted.options())
    })?;
    if let (Some(diagnostic), Some((file, line, text))) = (&mut found, caller) {
        diagnostic.source = Some(wavegate_diagnostic::Location {
            text,
            ..wavegate_diagnostic::Location::new(file, line, 0)
        });
    }
    diagnostics(py, found.as_slice())
}

/// The intrinsic that an op's spelling names.
#[pyfunction]
fn resolve(py: Python, op: String) -> PyResult<&'static str> {
    run(py, move |_| query::resolve(&op))
}

/// Raises unless a host's own code generation gave a sound result.
#[pyfunction]
fn judge(
    py: Python,
    source: Source,
    wanted: Wanted,
    ending: (String, Option<Vec<u8>>, Option<i32>, String),
) -> PyResult<()> {
    let (name, object, died, printed) = ending;
    run(py, move |host| {
        let options = wanted.options();
        let ending = hosted::Ending {
            host: &name,
            object: object.as_deref(),
            died,
            printed: &printed,
        };
        hosted::judge(host, source.load(host, &options)?, &options, &ending)
    })
}

#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> PyResult<u8> {
    let host = job::host(py)?;
    Ok(py.detach(|| wavegate_cli::main(arguments, &host)))
}

#[pyfunction]
fn serve(py: Python) -> PyResult<()> {
    Ok(py.detach(wavegate_toolchain::serve)?)
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("TRUNK_BUILD", hosted::trunk_build())?;
    hosts::add_to(module)?;
    module.add_class::<gate::Gate>()?;
    module.add_class::<kernel::Builder>()?;
    module.add_function(wrap_pyfunction!(kernel::lower_kernel, module)?)?;
    module.add_function(wrap_pyfunction!(check, module)?)?;
    module.add_function(wrap_pyfunction!(compile, module)?)?;
    module.add_function(wrap_pyfunction!(fix, module)?)?;
    module.add_function(wrap_pyfunction!(inspect::inspect, module)?)?;
    module.add_function(wrap_pyfunction!(refusal, module)?)?;
    module.add_function(wrap_pyfunction!(resolve, module)?)?;
    module.add_function(wrap_pyfunction!(judge, module)?)?;
    module.add_class::<simulate::Program>()?;
    module.add_function(wrap_pyfunction!(simulate::mark_unwritten, module)?)?;
    module.add_function(wrap_pyfunction!(swizzle::swizzle, module)?)?;
    module.add_function(wrap_pyfunction!(swizzle::vet_copy, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(serve, module)?)
}
