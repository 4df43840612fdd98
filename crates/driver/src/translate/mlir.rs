//! MLIR in the LLVM and ROCDL dialects.
//!
//! MLIR's syntax changes between versions, so FlyDSL's own MLIR is asked first, then `mlir-translate`.

use std::ops::Range;
use std::path::Path;
use std::process::Command;

use wavegate_diagnostic::{Diagnostic, Location};
use wavegate_gpu::{Target, Wave};

use super::hip::parse_place;
use super::tools::{self, Printed};
use crate::{Error, Host, Input, Options, Result};

/// What `flydsl.py` prints where FlyDSL is not installed.
const NO_FLYDSL: &str = "no FlyDSL";

const GET_FLYDSL: &str = "FlyDSL's dumps need its own MLIR: put a `python3` that has `flydsl` on PATH, or name it in WAVEGATE_PYTHON";

/// Whether the input is MLIR, by its name or by how its first statement starts.
pub(crate) fn is_mlir(path: &Path, text: &str) -> bool {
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
            STARTS
                .iter()
                .any(|start| text.trim_start().starts_with(start))
                && text.contains("llvm.func")
        }
    }
}

/// The device code of `mlir` as LLVM IR, with the targets and wave size of its `#rocdl.target`s.
pub(crate) fn translate(host: &Host, mlir: &Input, options: &Options) -> Result<Input> {
    let whole_file = || Location::new(&mlir.name, 0, 0);
    let code = without_strings_and_comments(&mlir.text);
    if code.matches("gpu.module ").count() > 1 {
        return Err(Error::input(
            whole_file(),
            "there are several `gpu.module`s; put each in a file of its own",
        ));
    }
    if !mlir.text.contains("llvm.func") {
        return Err(Error::input(
            whole_file(),
            "there is no `llvm.func`: this is not MLIR in the LLVM dialect",
        ));
    }
    let mut input = Input::translated(
        &mlir.name,
        name_the_file(run_translator(host, mlir, &code, options)?, &mlir.name),
    );
    for attribute in mlir
        .text
        .split("#rocdl.target<")
        .skip(1)
        .filter_map(|rest| rest.split('>').next())
    {
        let chip = attribute
            .split_once("chip")
            .and_then(|(_, rest)| rest.split('"').nth(1));
        match chip.map(str::parse::<Target>) {
            Some(Ok(target)) if !input.targets.contains(&target) => input.targets.push(target),
            Some(Err(unknown)) if options.targets.is_empty() => {
                return Err(Error::input(whole_file(), unknown.to_string()));
            }
            _ => {}
        }
        input.wave = input
            .wave
            .or(attribute.contains("+wavefrontsize64").then_some(Wave::W64));
    }
    Ok(input)
}

fn run_translator(host: &Host, mlir: &Input, code: &str, options: &Options) -> Result<String> {
    let mut failure = None;
    if let Some(python) = host
        .python
        .clone()
        .or_else(wavegate_toolchain::locate::default_python)
    {
        // Nothing may be imported from the current folder.
        let script = concat!(
            "import sys; sys.path[:] = filter(None, sys.path)\n",
            include_str!("flydsl.py")
        );
        match tools::run(
            Command::new(python).args(["-c", script]),
            mlir.text.as_bytes(),
        )? {
            Printed {
                output: Some(text), ..
            } => return Ok(text),
            Printed { errors, .. } if errors.trim_end().ends_with(NO_FLYDSL) => {}
            Printed { errors, .. } => failure = Some(unreadable(mlir, "FlyDSL", &errors)),
        }
    }
    if let Some(translator) = tools::find(host, "mlir-translate", options)?.first() {
        let device = with_locations(host, device_module(&mlir.text, code), options)?;
        let printed = tools::run(
            Command::new(translator).arg("--mlir-to-llvmir"),
            device.as_bytes(),
        )?;
        let tool = translator.display().to_string();
        match printed.output {
            Some(text) => return Ok(text),
            None => failure.get_or_insert_with(|| {
                unreadable(mlir, &tool, &printed.errors).with_help(GET_FLYDSL)
            }),
        };
    }
    Err(failure.map_or_else(
        || {
            Error::Tool(format!(
                "reading the MLIR {} needs `mlir-translate` or FlyDSL. {GET_FLYDSL}",
                mlir.name
            ))
        },
        |failure| Error::Input(Box::new(failure)),
    ))
}

/// Gives each function a debug scope, without which translation drops all locations.
fn with_locations(host: &Host, text: String, options: &Options) -> Result<String> {
    let Some(opt) = tools::find(host, "mlir-opt", options)?.into_iter().next() else {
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
    let mut in_string = false;
    let mut escaped = false;
    let mut in_comment = false;
    let blank = |(at, byte): (usize, u8)| {
        let was_in_string = in_string;
        in_comment = byte != b'\n'
            && (in_comment || (!in_string && text.as_bytes()[at..].starts_with(b"//")));
        in_string ^= byte == b'"' && !escaped && !in_comment;
        escaped = in_string && !escaped && byte == b'\\';
        if was_in_string || in_string || in_comment || !byte.is_ascii() {
            ' '
        } else {
            char::from(byte)
        }
    };
    text.bytes().enumerate().map(blank).collect()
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
