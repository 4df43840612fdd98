//! A compilation database, as CMake, Meson, Bazel's extractors and Bear write it.
//!
//! Source: "JSON Compilation Database Format Specification" in clang's manual.

use std::path::{self, Path, PathBuf};

use serde::Deserialize;
use wavegate_diagnostic::Location;
use wavegate_toolchain::locate::on_path;

use crate::load::{BuildCommand, flags, has_extension};
use crate::source::normalised;
use crate::{Error, Input, Result};

/// What a build folder calls its database.
const FILE_NAME: &str = "compile_commands.json";
/// The programs that stand before the compiler in a command.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "buildcache"];
/// The extensions that `hipcc` compiles as HIP unless `-x` says otherwise.
const HIPCC_EXTENSIONS: [&str; 5] = ["hip", "cu", "cpp", "cc", "cxx"];

/// One entry, as it is written.
#[derive(Debug, Deserialize)]
struct Written {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// How a project compiles one file.
#[derive(Debug)]
pub(super) struct Entry {
    /// The source, as an absolute path with no `..` in it.
    pub file: PathBuf,
    /// Its command, or `None` if it makes no code for an AMD GPU.
    pub command: Result<Option<BuildCommand>>,
}

/// Whether `path` names a database, and not a kernel.
pub(super) fn is_database(path: &Path) -> bool {
    has_extension(path, &["json"]) && !path.is_dir()
}

/// Reads the database `path`, or that of the build folder `path`.
pub(super) fn read(path: &Path) -> Result<Vec<Entry>> {
    let file = if path.is_dir() {
        path.join(FILE_NAME)
    } else {
        path.to_owned()
    };
    if path.is_dir() && !file.exists() {
        return Err(Error::Usage(format!(
            "{} holds no {FILE_NAME}; CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
            path.display()
        )));
    }
    let input = Input::read(&file)?;
    let written: Vec<Written> = serde_json::from_str(&input.text).map_err(|error| {
        let place = Location::new(&input.name, error.line() as u32, error.column() as u32);
        Error::input(place, format!("this is no compilation database: {error}"))
    })?;
    let absolute = path::absolute(&file).map_err(|error| Error::read(&file, error))?;
    let folder = absolute.parent().unwrap_or(Path::new("/"));
    let entries = written.into_iter();
    Ok(entries
        .map(|each| each.resolve(folder, &input.name))
        .collect())
}

impl Written {
    /// A relative `directory` starts from `folder`, which holds the database `name`.
    fn resolve(self, folder: &Path, name: &str) -> Entry {
        let directory = normalised(&folder.join(&self.directory));
        let file = normalised(&directory.join(&self.file));
        let command = self
            .words(name)
            .and_then(|words| device_command(&words, directory, &file));
        Entry { file, command }
    }

    fn words(self, database: &str) -> Result<Vec<String>> {
        let fault = |what: &str| {
            let message = format!("the entry for {} {what}", self.file.display());
            Error::in_file(database, message)
        };
        let words = match (self.arguments, &self.command) {
            (Some(arguments), _) => arguments,
            (None, Some(command)) => {
                shlex::split(command).ok_or_else(|| fault("has a quotation that is not closed"))?
            }
            (None, None) => Vec::new(),
        };
        if words.is_empty() {
            return Err(fault("has neither `arguments` nor a `command`"));
        }
        Ok(words)
    }
}

fn device_command(
    words: &[String],
    directory: PathBuf,
    file: &Path,
) -> Result<Option<BuildCommand>> {
    let start = words
        .iter()
        .position(|word| !LAUNCHERS.contains(&program_name(word)));
    let Some((compiler, arguments)) = words[start.unwrap_or(0)..].split_first() else {
        return Ok(None);
    };
    let arguments = match flags::expand_response_files(arguments, &directory) {
        Ok(expanded) => expanded,
        // Builds write some response files only as they run, such as the module maps of host code.
        Err(Error::Io { .. }) if !is_hip(compiler, arguments, file) && !is_clang(compiler) => {
            return Ok(None);
        }
        Err(error) => return Err(error),
    };
    if !is_hip(compiler, &arguments, file) {
        return Ok(None);
    }
    let mut flags = flags::for_device_code(&arguments);
    flags.retain(|word| word.starts_with('-') || !is_same_file(&directory, word, file));
    Ok(Some(BuildCommand {
        compiler: installed(compiler, &directory),
        directory,
        flags,
    }))
}

fn is_same_file(directory: &Path, word: &str, file: &Path) -> bool {
    let path = directory.join(word);
    path.extension() == file.extension() && normalised(&path) == file
}

fn program_name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.strip_suffix(".bin").unwrap_or(name)
}

fn is_clang(compiler: &str) -> bool {
    program_name(compiler).contains("clang")
}

/// Whether the command makes device code for an AMD GPU, from HIP.
fn is_hip(compiler: &str, flags: &[String], file: &Path) -> bool {
    let has = |name: &str| flags.iter().any(|flag| flag == name);
    let targets = flags::offload_architectures(flags);
    let is_for_nvidia = targets.iter().any(|target| target.starts_with("sm_"));
    if has("--cuda-host-only") || has("--offload-host-only") || is_for_nvidia {
        return false;
    }
    match (flags::language(flags), program_name(compiler)) {
        (_, "nvcc") => false,
        (Some(language), _) => language == "hip",
        (None, "hipcc") => has_extension(file, &HIPCC_EXTENSIONS),
        (None, _) if has_extension(file, &["cu"]) => !targets.is_empty(),
        (None, _) => has_extension(file, &["hip"]),
    }
}

fn installed(compiler: &str, directory: &Path) -> Option<PathBuf> {
    if compiler.contains('/') {
        Some(directory.join(compiler)).filter(|path| path.is_file())
    } else {
        on_path(compiler)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_commands_that_make_amd_device_code_are_hip() {
        for (command, is_expected) in [
            ("clang++ -x hip -c a.cpp", true),
            ("clang++ -xhip -c a.cpp", true),
            ("clang++ -c a.hip", true),
            ("/opt/rocm/bin/hipcc -c a.cpp", true),
            ("clang++ --offload-arch=gfx942 -c a.cu", true),
            ("hipcc -x c++ -c a.cpp", false),
            ("hipcc -c a.c", false),
            ("g++ -D__HIP_PLATFORM_AMD__ -c a.cpp", false),
            ("clang++ -fopenmp --offload-arch=gfx942 -c a.cpp", false),
            ("clang++ -x hip --offload-host-only -c a.hip", false),
            ("clang++ --offload-arch=sm_80 -c a.cu", false),
            ("nvcc -x cu -c a.hip", false),
        ] {
            let words: Vec<String> = command.split(' ').map(str::to_owned).collect();
            let file = Path::new(words.last().unwrap());
            assert_eq!(
                is_hip(&words[0], &words[1..], file),
                is_expected,
                "{command}"
            );
        }
    }
}
