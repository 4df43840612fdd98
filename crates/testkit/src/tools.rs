//! The compilers and the Python environment that `scripts/test` installs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// `$WAVEGATE_TEST_TOOLS`, by default `~/.cache/wavegate-test`.
pub fn tools_dir() -> PathBuf {
    env::var_os("WAVEGATE_TEST_TOOLS").map_or_else(
        || {
            env::home_dir()
                .expect("HOME is set")
                .join(".cache/wavegate-test")
        },
        PathBuf::from,
    )
}

/// A program on `PATH`, such as `llc-22` or `chromium`.
pub fn program(name: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    required(
        name,
        env::split_paths(&path)
            .map(|folder| folder.join(name))
            .find(|file| file.is_file()),
    )
}

/// The Python that has Triton, FlyDSL, NumPy and jsonschema.
pub fn python() -> PathBuf {
    installed("venv/bin/python")
}

/// Triton's `backends/amd` folder, with its code generator, headers and device libraries.
pub fn triton_amd_dir() -> PathBuf {
    let versions = entries(&installed("venv/lib"));
    let mut folders = versions
        .into_iter()
        .map(|python| python.join("site-packages/triton/backends/amd"));
    required("Triton", folders.find(|folder| folder.is_dir()))
}

/// clang 23, whose package has no `llc`.
pub fn clang_23() -> PathBuf {
    installed("llvm-23/bin/clang-23")
}

/// The shared library of an LLVM from 19 to 23.
pub fn libllvm(major: u32) -> PathBuf {
    let debian = PathBuf::from(format!("/usr/lib/{}-linux-gnu", env::consts::ARCH));
    let folder = match major {
        19 | 22 => debian,
        _ => installed(&format!("llvm-{major}/lib")),
    };
    let prefix = format!("libLLVM.so.{major}");
    let is_it = |file: &PathBuf| {
        file.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(&prefix))
    };
    required(&prefix, entries(&folder).into_iter().find(is_it))
}

/// The folder into which `rocm-llvm-python` of a ROCm release, such as `7.2`, is installed.
pub fn rocm_packages(release: &str) -> PathBuf {
    installed(&format!("rocm-{release}"))
}

/// The sysroot of the Rust compiler, which holds a libLLVM and `rust-lld`.
pub fn rust_sysroot() -> PathBuf {
    let output = Command::new("rustc")
        .args(["--print", "sysroot"])
        .output()
        .expect("rustc runs");
    PathBuf::from(String::from_utf8_lossy(&output.stdout).trim())
}

/// The `wavegate` program that `cargo test` has built, for tests that cargo does not tell.
pub fn built_program() -> PathBuf {
    let target = env::var_os("CARGO_TARGET_DIR")
        .map_or_else(|| crate::repository().join("target"), PathBuf::from);
    required(
        "the built program",
        ["debug", "release"]
            .map(|kind| target.join(kind).join("wavegate"))
            .into_iter()
            .find(|file| file.is_file()),
    )
}

fn installed(relative: &str) -> PathBuf {
    let path = tools_dir().join(relative);
    required(&path.display().to_string(), path.exists().then_some(path))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect()
}

fn required(what: &str, found: Option<PathBuf>) -> PathBuf {
    found.unwrap_or_else(|| panic!("this test needs {what}; scripts/test installs it"))
}
