//! Finds files: programs on `PATH`, the parts of an LLVM installation, and Python's packages.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// The folders of an installation that hold programs, and those that hold libraries.
const PROGRAM_FOLDERS: [&str; 4] = ["llvm/bin", "lib/llvm/bin", "bin", "."];
const LIBRARY_FOLDERS: [&str; 5] = ["llvm/lib", "lib/llvm/lib", "lib", "lib64", "."];

/// The program `name` on `PATH`.
pub fn on_path(name: &str) -> Option<PathBuf> {
    search_path()
        .iter()
        .find_map(|folder| in_folder(name, folder))
}

/// Each `program-N` on `PATH` with its `N`, from the newest down.
pub fn numbered_on_path(program: &str) -> Vec<(u32, PathBuf)> {
    numbered(program, &search_path())
}

/// The folder in which ROCm is installed: `ROCM_PATH`, else `/opt/rocm`.
pub fn rocm_folder() -> Option<PathBuf> {
    let root = env::var_os("ROCM_PATH").map_or_else(|| "/opt/rocm".into(), PathBuf::from);
    root.is_dir().then_some(root)
}

/// Where the installation of ROCm at `root` may keep the bitcode of its device libraries: as AMD's packages,
/// its wheels, conda and Debian do, and in the folder of a clang, as Fedora and newer Debians do.
pub fn device_library_folders(root: &Path) -> Vec<PathBuf> {
    let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
    let mut parents = Vec::from(["", "lib/llvm", "lib", &multiarch].map(|below| root.join(below)));
    let is_llvm = |folder: &PathBuf| file_name(folder).starts_with("llvm");
    for prefix in entries(&root.join("lib"))
        .filter(is_llvm)
        .chain([root.to_owned()])
    {
        parents.extend(entries(&prefix.join("lib/clang")));
    }
    let folders = parents.iter().map(|parent| parent.join("amdgcn/bitcode"));
    folders.collect()
}

/// The Python whose packages are searched: `WAVEGATE_PYTHON`, else `python3` on `PATH`.
pub fn default_python() -> Option<PathBuf> {
    env::var_os("WAVEGATE_PYTHON")
        .map(PathBuf::from)
        .or_else(|| on_path("python3"))
}

/// `program`, or its newest `program-N`, in the installation at `root`.
pub(crate) fn program_in(program: &str, root: &Path) -> Option<PathBuf> {
    PROGRAM_FOLDERS
        .iter()
        .map(|below| below_root(root, below))
        .find_map(|folder| {
            in_folder(program, &folder)
                .or_else(|| Some(numbered(program, &[folder]).into_iter().next()?.1))
        })
}

/// The newest libLLVM in the installation at `root`. A linker script of that name is smaller, and loses.
pub(crate) fn library_in(root: &Path) -> Option<PathBuf> {
    let newest = |folder: PathBuf, major: Option<u32>| {
        let wanted =
            |file: &PathBuf| is_library(file) && (major.is_none() || first_number(file) == major);
        let real = entries(&folder)
            .filter(wanted)
            .filter_map(|file| fs::canonicalize(file).ok());
        real.max_by_key(|file| {
            (
                first_number(file),
                fs::metadata(file).map_or(0, |file| file.len()),
            )
        })
    };
    // Debian keeps the library of `/usr/lib/llvm-N` with the system's.
    let debian = || {
        let major = file_name(root).strip_prefix("llvm-")?.parse().ok()?;
        newest(
            root.with_file_name(format!("{}-linux-gnu", env::consts::ARCH)),
            Some(major),
        )
    };
    LIBRARY_FOLDERS
        .iter()
        .find_map(|below| newest(below_root(root, below), None))
        .or_else(debian)
}

/// Whether `file` is named as LLVM's shared library is.
pub(crate) fn is_library(file: &Path) -> bool {
    let rest = file_name(file).strip_prefix("libLLVM");
    rest.is_some_and(|rest| {
        rest.starts_with(['.', '-']) && (rest.contains(".so") || rest.ends_with(".dylib"))
    })
}

pub(crate) fn file_name(file: &Path) -> &str {
    file.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

pub(crate) fn in_folder(name: &str, folder: &Path) -> Option<PathBuf> {
    Some(folder.join(name)).filter(|file| file.is_file())
}

/// The lines that `program` prints, or none if it cannot run.
pub(crate) fn paths_printed_by(program: &Path, arguments: &[&str]) -> Vec<PathBuf> {
    let output = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .output();
    let printed = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&printed)
        .lines()
        .filter(|line| !line.is_empty())
        .map(PathBuf::from)
        .collect()
}

fn below_root(root: &Path, below: &str) -> PathBuf {
    if below == "." {
        root.to_owned()
    } else {
        root.join(below)
    }
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn numbered(program: &str, folders: &[PathBuf]) -> Vec<(u32, PathBuf)> {
    let with_number = |file: PathBuf| {
        let major = file_name(&file)
            .strip_prefix(program)?
            .strip_prefix('-')?
            .parse()
            .ok()?;
        Some((major, file))
    };
    let mut found: Vec<_> = folders
        .iter()
        .flat_map(|folder| entries(folder))
        .filter_map(with_number)
        .collect();
    found.sort_by_key(|&(major, _)| Reverse(major));
    found.dedup_by_key(|(major, _)| *major);
    found
}

fn first_number(file: &Path) -> Option<u32> {
    file_name(file)
        .split(|c: char| !c.is_ascii_digit())
        .find_map(|digits| digits.parse().ok())
}
