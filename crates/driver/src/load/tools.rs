//! Finds and runs the programs that translate an input.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;

use wavegate_toolchain::Toolchain;
use wavegate_toolchain::locate::{numbered_on_path, on_path};

use crate::{Error, Host, Options, Result};

/// Every installed `program` (`clang`, `llvm-dis`), best first: that of `--toolchain`, that of
/// `--llvm`, ROCm's, the numbered ones from the newest down, and the plain one.
pub(super) fn find(host: &Host, program: &str, options: &Options) -> Result<Vec<PathBuf>> {
    let named = named_toolchain(host, options)?;
    let numbered = numbered_on_path(program);
    let asked = numbered
        .iter()
        .filter(|(major, _)| options.llvm.contains(&major.to_string()))
        .map(|(_, file)| file.clone());
    let in_rocm = host.finder().rocm().and_then(|rocm| rocm.program(program));
    let preferred = named
        .and_then(|toolchain| toolchain.program(program))
        .into_iter()
        .chain(asked)
        .chain(in_rocm);
    Ok(preferred
        .chain(numbered.iter().map(|(_, file)| file.clone()))
        .chain(on_path(program))
        .collect())
}

/// The toolchain that the user named, if any.
pub(super) fn named_toolchain(host: &Host, options: &Options) -> Result<Option<Toolchain>> {
    match &options.toolchain {
        Some(given) => Ok(Some(host.finder().select(given)?)),
        None => Ok(None),
    }
}

/// The error for a missing `program`, which is `needed_for` something.
pub(super) fn missing(program: &str, needed_for: &str) -> Error {
    Error::Tool(format!(
        "{needed_for} needs `{program}`, which is not on PATH; install it, or name its folder with --toolchain"
    ))
}

/// What a program printed.
pub(super) struct Printed {
    /// Its standard output, if it succeeded.
    pub output: Option<String>,
    /// Its exit status, unless a signal ended it.
    pub status: Option<i32>,
    /// Its standard error, or how it ended if it failed in silence.
    pub errors: String,
}

/// Runs `command` with `input` on its standard input.
pub(super) fn run(command: &mut Command, input: &[u8]) -> Result<Printed> {
    let program = command.get_program().to_string_lossy().into_owned();
    let unusable = |error| Error::Tool(format!("cannot run {program}: {error}"));
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let piped = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = piped.spawn().map_err(unusable)?;
    let stdin = child.stdin.take();
    let ended = thread::scope(|scope| {
        // A program that stops reading says why on its standard error.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output()
    });
    let ended = ended.map_err(unusable)?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(Printed {
        output: ended.status.success().then(|| text(&ended.stdout)),
        status: ended.status.code(),
        errors: if ended.stderr.is_empty() {
            ended.status.to_string()
        } else {
            text(&ended.stderr)
        },
    })
}
