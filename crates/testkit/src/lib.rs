//! Finds the tools and inputs that tests need. A missing tool fails the test: nothing skips.

mod cases;
mod tools;

use std::path::{Path, PathBuf};

pub use cases::{Case, case_path, cases};
pub use tools::{
    built_program, clang_23, libllvm, program, python, rocm_packages, rust_sysroot, tools_dir,
    triton_amd_dir,
};

/// The root of the repository.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("this crate is in crates/")
        .to_owned()
}
