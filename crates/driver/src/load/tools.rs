//! Finds and runs the programs that translate an input.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;

use wavegate_diagnostic::Location;
use wavegate_toolchain::Toolchain;
use wavegate_toolchain::locate::{numbered_on_path, on_path};

use crate::{Error, Host, Options, Result};

/// The best `program`, such as `clang` or `mlir-opt`.
pub(super) fn find(host: &Host, program: &str, options: &Options) -> Result<Option<PathBuf>> {
    Ok(asked_for(host, program, options)?.or_else(|| installed(host, program)))
}

/// The `program` of `--toolchain`, else that of `--llvm`.
pub(super) fn asked_for(host: &Host, program: &str, options: &Options) -> Result<Option<PathBuf>> {
    let named = named_toolchain(host, options)?;
    if let Some(own) = named.and_then(|toolchain| toolchain.program(program)) {
        return Ok(Some(own));
    }
    if options.llvm.is_empty() {
        return Ok(None);
    }
    let mut numbered = numbered_on_path(program).into_iter();
    let asked = numbered.find(|(major, _)| options.llvm.contains(&major.to_string()));
    Ok(asked.map(|(_, file)| file))
}

/// ROCm's `program`, else the newest numbered one, else the plain one.
pub(super) fn installed(host: &Host, program: &str) -> Option<PathBuf> {
    let rocm = host.finder().rocm();
    rocm.and_then(|rocm| rocm.program(program))
        .or_else(|| Some(numbered_on_path(program).into_iter().next()?.1))
        .or_else(|| on_path(program))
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

/// Reads the `file:line:column: ` that starts a line of clang's or MLIR's errors.
pub(super) fn parse_place(text: &str) -> Option<Location> {
    let place = text.trim_end_matches("fatal ").trim_end_matches([':', ' ']);
    let mut parts = place.rsplitn(3, ':');
    let column = parts.next()?.parse().ok()?;
    let line = parts.next()?.parse().ok()?;
    Some(Location::new(parts.next()?, line, column))
}
