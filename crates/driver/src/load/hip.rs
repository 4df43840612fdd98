//! HIP source, through clang's front end and optimiser. Its back end never runs.

use std::path::{Path, PathBuf};
use std::process::Command;

use wavegate_diagnostic::{Diagnostic, Location};
use wavegate_gpu::Target;

use super::ir::{Ir, Provenance};
use super::tools::{self, Printed};
use crate::{Error, Host, Input, Options, Result, codes, source};

/// The device code as IR text with line tables, optimised as `hipcc` does. The user's flags follow, and win.
const FLAGS: &str = "--cuda-device-only -S -emit-llvm -O3 -gline-tables-only -w \
    -fno-crash-diagnostics -fno-color-diagnostics -fno-caret-diagnostics";

/// The flags with which a build system names its targets.
const ARCH_FLAGS: [&str; 3] = ["--offload-arch=", "--amdgpu-target=", "--cuda-gpu-arch="];

/// Words of clang's errors that mean a well-formed kernel asks what the target cannot do, and their codes.
const FAULTS: [(&str, &str); 7] = [
    ("needs target feature", codes::UNSUPPORTED_OP),
    ("invalid size value", codes::UNSUPPORTED_IMMEDIATE),
    ("is outside the valid range", codes::UNSUPPORTED_IMMEDIATE),
    ("must be a constant integer", codes::RUNTIME_IMMEDIATE),
    ("in asm", codes::INLINE_ASM),
    ("invalid target ID", codes::UNKNOWN_PROCESSOR),
    ("unsupported HIP gpu architecture", codes::UNKNOWN_PROCESSOR),
];

/// A HIP source file.
#[derive(Debug)]
pub(crate) struct HipSource {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl HipSource {
    /// The file `path`, whose contents are `bytes`.
    pub fn new(path: &Path, bytes: Vec<u8>) -> Self {
        Self {
            path: path.to_owned(),
            bytes,
        }
    }

    /// The targets to compile for, of which there is at least one.
    pub fn targets(&self, options: &Options) -> Result<Vec<Target>> {
        targets(&self.path, options)
    }

    /// The device code for `target`.
    pub fn compile(&self, host: &Host, target: Target, options: &Options) -> Result<Ir> {
        let text = compile(host, &self.path, &self.bytes, target, options)?;
        let input = Input::from_text(self.path.display().to_string(), text);
        Ok(Ir {
            targets: vec![target],
            ..Ir::parse_as(input, Provenance::Compiled)?
        })
    }
}

/// Whether `path` is HIP source, by its name or by `-x hip` among the clang arguments.
pub(super) fn is_hip(path: &Path, options: &Options) -> bool {
    let named = |extensions: &[&str]| {
        path.extension().is_some_and(|found| {
            extensions
                .iter()
                .any(|known| found.eq_ignore_ascii_case(known))
        })
    };
    let asked = options.clang_args.concat().contains("-xhip");
    named(&["hip", "cu", "cpp", "cc", "cxx"]) || (asked && !named(&["ll", "bc", "mlir"]))
}

/// The targets to compile for: those of `--target`, else those of `--offload-arch`.
fn targets(path: &Path, options: &Options) -> Result<Vec<Target>> {
    let given = options.parsed_targets()?;
    let from_flags: Vec<&str> = options
        .clang_args
        .iter()
        .filter_map(|flag| arch_of(flag))
        .collect();
    match (given.is_empty(), from_flags.is_empty()) {
        (false, _) => Ok(given),
        (true, false) => Ok(Target::parse_list(&from_flags.join(","))?),
        (true, true) => Err(Error::no_target(&path.display().to_string())),
    }
}

/// The IR of the file `path`, whose contents are `bytes`, for `target`.
fn compile(
    host: &Host,
    path: &Path,
    bytes: &[u8],
    target: Target,
    options: &Options,
) -> Result<String> {
    let name = path.display().to_string();
    let clang = tools::find(host, "clang", options)?.into_iter().next();
    let clang =
        clang.ok_or_else(|| tools::missing("clang", &format!("reading the HIP source {name}")))?;
    let mut command = Command::new(&clang);
    command
        .args(FLAGS.split_whitespace())
        .arg(format!("--offload-arch={target}"));
    let names_rocm =
        |flag: &String| flag.starts_with("--rocm-path") || flag.starts_with("--hip-path");
    if !has_hip_headers() && !options.clang_args.iter().any(names_rocm) {
        command.args(["-nogpuinc", "-nogpulib"]);
    }
    command.args(options.wave.map(|lanes| {
        if lanes == 64 {
            "-mwavefrontsize64"
        } else {
            "-mno-wavefrontsize64"
        }
    }));
    command.args(
        options
            .clang_args
            .iter()
            .filter(|flag| arch_of(flag).is_none()),
    );
    command.args(["-o", "-", "-x", "hip"]);
    // A name that starts as a flag or a response file does must not be read as one.
    command.arg(if name != "-" && name.starts_with(['-', '@']) {
        Path::new(".").join(path)
    } else {
        path.into()
    });

    let Printed { output, errors, .. } = tools::run(&mut command, bytes)?;
    output.ok_or_else(|| refusal(&name, &clang, target, &errors))
}

fn has_hip_headers() -> bool {
    wavegate_toolchain::locate::rocm_folder().is_some_and(|rocm| rocm.join("include/hip").is_dir())
}

fn arch_of(flag: &str) -> Option<&str> {
    ARCH_FLAGS
        .iter()
        .find_map(|prefix| flag.strip_prefix(prefix))
}

/// Why clang refused: faults of the kernel if all its errors are such, else its first other error.
fn refusal(name: &str, clang: &Path, target: Target, errors: &str) -> Error {
    let whole_file = Location::new(name, 0, 0);
    let mut faults = Vec::new();
    for (place, message) in errors.lines().filter_map(|line| line.split_once("error: ")) {
        let place = parse_place(place).map(|place| source::quoted(place, name));
        let Some(&(_, code)) = FAULTS.iter().find(|(words, _)| message.contains(words)) else {
            let message = format!(
                "{} cannot compile this for {target}: {message}",
                clang.display()
            );
            return Error::input(place.unwrap_or(whole_file), message);
        };
        let processor = target.processor.name();
        let mut fault = Diagnostic::error(
            code,
            format!("clang refuses this for {processor}: {message}"),
        );
        fault.source = place;
        faults.push(fault.with_target(processor).at(whole_file.clone()));
    }
    if faults.is_empty() {
        return Error::Tool(format!(
            "{} failed on {name}: {}",
            clang.display(),
            errors.trim_end()
        ));
    }
    Error::Refused(faults)
}

/// Reads the `file:line:column: ` that starts a line of clang's or MLIR's errors.
pub(super) fn parse_place(text: &str) -> Option<Location> {
    let mut parts = text
        .trim_end_matches("fatal ")
        .trim_end_matches([':', ' '])
        .rsplitn(3, ':');
    let column = parts.next()?.parse().ok()?;
    let line = parts.next()?.parse().ok()?;
    Some(Location::new(parts.next()?, line, column))
}
