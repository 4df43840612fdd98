//! MLIR in the LLVM and ROCDL dialects.
//!
//! MLIR's syntax changes between versions, so FlyDSL's own MLIR is asked first, then `mlir-translate`.

use std::ops::Range;
use std::path::Path;
use std::process::Command;

use wavegate_diagnostic::{Diagnostic, Location};
use wavegate_gpu::{Target, Wave};
use wavegate_toolchain::locate::default_python;

use super::ir::{Ir, Provenance};
use super::tools::{self, Printed, parse_place};
use crate::{Error, Host, Input, Options, Result};

/// The status with which `flydsl.py` exits where FlyDSL is not installed.
const NO_FLYDSL: i32 = 3;

const GET_FLYDSL: &str = "FlyDSL's dumps need its own MLIR: put a `python3` that has `flydsl` on PATH, or name it in WAVEGATE_PYTHON";

/// Whether the input is MLIR, by its name or by how its first statement starts.
pub(super) fn is_mlir(path: &Path, text: &str) -> bool {
    const STARTS: [&str; 8] = [
        "//",
        "#",
        "module {",
        "module @",
        "module attributes",
        "\"builtin.module\"",
        "gpu.module",
        "llvm.func",
    ];
    match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("mlir") => true,
        Some(extension) if extension.eq_ignore_ascii_case("ll") => false,
        _ => {
            let starts_as_mlir = STARTS
                .iter()
                .any(|start| text.trim_start().starts_with(start));
            // A log of Triton's passes holds MLIR first, and then the LLVM IR that was made of it.
            starts_as_mlir && text.contains("llvm.func") && !text.contains("\n; ModuleID = ")
        }
    }
}

/// The device code of `mlir` as LLVM IR, with the targets and wave size of its `#rocdl.target`s.
pub(super) fn read(host: &Host, mlir: &Input, options: &Options) -> Result<Ir> {
    let code = without_strings_and_comments(&mlir.text);
    if code.matches("gpu.module ").count() > 1 {
        let message = "there are several `gpu.module`s; put each in a file of its own";
        return Err(Error::in_file(&mlir.name, message));
    }
    if !mlir.text.contains("llvm.func") {
        let message = "there is no `llvm.func`: this is not MLIR in the LLVM dialect";
        return Err(Error::in_file(&mlir.name, message));
    }
    let text = name_the_file(run_translator(host, mlir, &code, options)?, &mlir.name);
    let mut ir = Ir::parse_as(Input::from_text(&mlir.name, text), Provenance::Translated)?;
    for attribute in rocdl_targets(&mlir.text) {
        match chip_of(attribute).map(str::parse::<Target>) {
            Some(Ok(target)) if !ir.targets.contains(&target) => ir.targets.push(target),
            Some(Err(unknown)) if options.targets.is_empty() => {
                return Err(Error::in_file(&mlir.name, unknown.to_string()));
            }
            _ => {}
        }
        if attribute.contains("+wavefrontsize64") {
            ir.wave = Some(Wave::W64);
        }
    }
    Ok(ir)
}

/// What stands between the brackets of each `#rocdl.target<...>`.
fn rocdl_targets(text: &str) -> impl Iterator<Item = &str> {
    let after_each = text.split("#rocdl.target<").skip(1);
    after_each.filter_map(|rest| rest.split('>').next())
}

fn chip_of(attribute: &str) -> Option<&str> {
    let (_, rest) = attribute.split_once("chip")?;
    rest.split('"').nth(1)
}

fn run_translator(host: &Host, mlir: &Input, code: &str, options: &Options) -> Result<String> {
    let mut failure = None;
    if let Some(printed) = with_flydsl(host, mlir)? {
        match printed.output {
            Some(text) => return Ok(text),
            None => failure = Some(unreadable(mlir, "FlyDSL", &printed.errors)),
        }
    }
    if let Some(translator) = tools::find(host, "mlir-translate", options)? {
        let device = with_locations(host, device_module(&mlir.text, code), options)?;
        let mut command = Command::new(&translator);
        let printed = tools::run(command.arg("--mlir-to-llvmir"), device.as_bytes())?;
        if let Some(text) = printed.output {
            return Ok(text);
        }
        if failure.is_none() {
            let tool = translator.display().to_string();
            failure = Some(unreadable(mlir, &tool, &printed.errors).with_help(GET_FLYDSL));
        }
    }
    Err(match failure {
        Some(failure) => Error::Input(Box::new(failure)),
        None => Error::Tool(format!(
            "reading the MLIR {} needs `mlir-translate` or FlyDSL. {GET_FLYDSL}",
            mlir.name
        )),
    })
}

/// What FlyDSL's MLIR makes of the input, if FlyDSL is installed.
fn with_flydsl(host: &Host, mlir: &Input) -> Result<Option<Printed>> {
    // Nothing may be imported from the current folder.
    const SCRIPT: &str = concat!(
        "import sys; sys.path[:] = filter(None, sys.path)\n",
        include_str!("flydsl.py")
    );
    let Some(python) = host.python.clone().or_else(default_python) else {
        return Ok(None);
    };
    let mut command = Command::new(python);
    let printed = tools::run(command.args(["-c", SCRIPT]), mlir.text.as_bytes())?;
    if printed.status == Some(NO_FLYDSL) {
        return Ok(None);
    }
    Ok(Some(printed))
}

/// Gives each function a debug scope, without which translation drops all locations.
fn with_locations(host: &Host, text: String, options: &Options) -> Result<String> {
    let Some(opt) = tools::find(host, "mlir-opt", options)? else {
        return Ok(text);
    };
    let flags = [
        "--ensure-debug-info-scope-on-llvm-func",
        "--mlir-print-debuginfo",
    ];
    Ok(tools::run(Command::new(opt).args(flags), text.as_bytes())?
        .output
        .unwrap_or(text))
}

/// Both translators read standard input, and so call the file `-` or `<stdin>` in its own locations.
fn name_the_file(ir: String, name: &str) -> String {
    let named = format!("!DIFile(filename: \"{}\"", wavegate_ir::escape(name));
    ir.replace("!DIFile(filename: \"<stdin>\"", &named)
        .replace("!DIFile(filename: \"-\"", &named)
}

fn unreadable(mlir: &Input, tool: &str, errors: &str) -> Diagnostic {
    let line = errors
        .lines()
        .find(|line| line.contains("error: "))
        .or(errors.lines().last())
        .unwrap_or_default();
    // The tool prints `<stdin>:1:2: error: why`, and Python `error: "-":1:2: why`.
    let line = line.replacen("error: ", "", 1);
    let own = line
        .split_once(": ")
        .and_then(|(place, why)| Some((parse_place(place)?, why)));
    let (place, why) =
        match own.filter(|(place, _)| ["<stdin>", "\"-\""].contains(&place.file.as_str())) {
            Some((place, why)) => (mlir.location(place.line, place.column), why),
            None => (Location::new(&mlir.name, 0, 0), line.as_str()),
        };
    Diagnostic::error(
        crate::codes::BAD_INPUT,
        format!("{tool} cannot translate this MLIR: {why}"),
    )
    .at(place)
}

/// `text` with the host code around its `gpu.module` blanked out, which `mlir-translate` would translate in
/// its place. Every line keeps its number.
fn device_module(text: &str, code: &str) -> String {
    let bodies = bodies(code, 0..code.len());
    let Some(start) = code.find("gpu.module ") else {
        return text.to_owned();
    };
    let outer = bodies
        .iter()
        .find(|outer| outer.contains(&start))
        .cloned()
        .unwrap_or(start..code.len());
    let is_body = |body: &Range<usize>| code[body.clone()].contains("llvm.func");
    let Some(body) = self::bodies(code, start..outer.end)
        .into_iter()
        .find(is_body)
    else {
        return text.to_owned();
    };
    let lines = |range: Range<usize>| "\n".repeat(text[range].matches('\n').count());
    if outer.start == start {
        return format!(
            "{}module {{{}{}",
            &text[..start],
            lines(start..body.start),
            &text[body.start..]
        );
    }
    let before = lines(outer.start..body.start);
    let after = lines(body.end..outer.end);
    [
        &text[..outer.start],
        &before,
        &text[body],
        &after,
        &text[outer.end..],
    ]
    .concat()
}

/// What lies inside each outermost pair of braces of `code[within]`.
fn bodies(code: &str, within: Range<usize>) -> Vec<Range<usize>> {
    let mut open = Vec::new();
    let mut found = Vec::new();
    for (at, brace) in code[within.clone()].match_indices(['{', '}']) {
        if brace == "{" {
            open.push(within.start + at + 1);
        } else if let Some(start) = open.pop().filter(|_| open.is_empty()) {
            found.push(start..within.start + at);
        }
    }
    found
}

/// `text` with a space for each byte of a string or comment.
fn without_strings_and_comments(text: &str) -> String {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Code,
        Comment,
        String,
        Escape,
    }
    let bytes = text.as_bytes();
    let mut state = State::Code;
    let mut code = String::with_capacity(text.len());
    for (at, &byte) in bytes.iter().enumerate() {
        let before = state;
        state = match (before, byte) {
            (State::Code, b'"') => State::String,
            (State::Code, _) if bytes[at..].starts_with(b"//") => State::Comment,
            (State::Comment, b'\n') | (State::String, b'"') => State::Code,
            (State::String, b'\\') => State::Escape,
            (State::Escape, _) => State::String,
            (same, _) => same,
        };
        let is_code = state == State::Code && before != State::String && byte.is_ascii();
        code.push(if is_code { char::from(byte) } else { ' ' });
    }
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn host_code_is_cut_and_lines_keep_their_numbers() {
        let text = "module attributes {a} {\n gpu.module @k attributes {b = \"}\"} {\n llvm.func @f() {} // }\n }\n host\n}\n#loc";
        let device = device_module(text, &without_strings_and_comments(text));
        assert_eq!(
            device,
            "module attributes {a} {\n\n llvm.func @f() {} // }\n \n\n}\n#loc"
        );
    }
}
