//! AMD's patched LLVM: where Python packages keep it, and which ROCm release a compiler belongs to.
//!
//! The compiler itself only tells the upstream version that it branched from, so the release is read from
//! the installation around it.

use std::fs;
use std::path::Path;

use crate::locate::{entries, file_name};

/// Where `rocm-llvm-python` keeps its libLLVM, below the folder of Python's packages.
pub(crate) const PYTHON_LIBRARY: &str = "rocm/llvm/librocmllvm.so";
/// The folders of ROCm's own wheels that hold an installation.
pub(crate) const SDK_FOLDERS: [&str; 2] = ["_rocm_sdk_core", "_rocm_sdk_devel"];

/// The ROCm release that ships the compiler in `file`, such as `7.2.2`.
pub(crate) fn release_of(file: &Path) -> Option<String> {
    let file = fs::canonicalize(file).ok()?;
    // The deepest compiler of an installation is `lib/llvm/bin/clang`.
    let version = file.ancestors().skip(1).take(4).find_map(|folder| {
        let distribution = match file_name(folder) {
            "rocm" if file.ends_with(PYTHON_LIBRARY) => "rocm_llvm_python",
            name if SDK_FOLDERS.contains(&name) => &name[1..],
            _ => return fs::read_to_string(folder.join(".info/version")).ok(),
        };
        installed_version(folder.parent()?, distribution)
    })?;
    let numbers: Vec<&str> = version
        .split(|c: char| !c.is_ascii_digit())
        .take(3)
        .collect();
    let is_release = numbers.len() == 3 && !numbers.contains(&"");
    is_release.then(|| numbers.join("."))
}

/// The version of `distribution`, from the name of its `.dist-info` folder in `packages`.
fn installed_version(packages: &Path, distribution: &str) -> Option<String> {
    entries(packages).find_map(|entry| {
        let rest = file_name(&entry).strip_prefix(distribution)?;
        Some(
            rest.strip_prefix('-')?
                .strip_suffix(".dist-info")?
                .to_owned(),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_release_is_read_from_a_package_or_an_installation() {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text).unwrap();
            path
        };
        write("site/rocm_llvm_python-7.2.2.562.46.dist-info/METADATA", "");
        write("site/rocm_sdk_core-7.10.0a20251101.dist-info/METADATA", "");
        write("opt/rocm/.info/version", "6.4.4-129\n");
        for (compiler, release) in [
            ("site/rocm/llvm/librocmllvm.so", Some("7.2.2")),
            ("site/_rocm_sdk_core/lib/llvm/bin/clang", Some("7.10.0")),
            ("opt/rocm/lib/llvm/bin/clang", Some("6.4.4")),
            ("site/triton/lib/libLLVM.so", None),
        ] {
            assert_eq!(release_of(&write(compiler, "")).as_deref(), release);
        }
    }
}
