//! Checks small modules for the rules' tests.

use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::{Processor, Wave};
use wavegate_table::{LlvmVersion, built_in_version};

use crate::{CheckRequest, Compilers, check};

/// An LDS array of 4096 dwords.
pub const TILE: &str = "@tile = internal addrspace(3) global [4096 x i32] poison";

/// A module of `top` and a kernel with `body`, which has the global pointer `%p`, the uniform `i32` `%n`
/// and the thread's index `%id`.
pub fn kernel(top: &str, body: &str) -> String {
    format!(
        "{top}
         define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           {body}
           ret void
         }}"
    )
}

/// The findings of LLVM 22 on the module `text`, for a target such as `gfx942` or `gfx1100/64`.
pub fn findings(target: &str, text: &str) -> Vec<Diagnostic> {
    let (processor, lanes) = target.split_once('/').unwrap_or((target, ""));
    let table = built_in_version(LlvmVersion::Release(22)).unwrap();
    let request = CheckRequest {
        name: "test.ll",
        processors: &[Processor::from_name(processor).unwrap()],
        wave: lanes.parse().ok().and_then(Wave::from_lanes),
        compilers: &Compilers::exactly(vec![table]),
    };
    check(&wavegate_ir::parse(text.to_owned()).unwrap(), &request)
}

/// Asserts the codes that the module `text` draws.
#[track_caller]
pub fn module_draws(target: &str, text: &str, expected: &[&str]) {
    let found = findings(target, text);
    let codes: Vec<&str> = found.iter().map(|diagnostic| diagnostic.code).collect();
    assert_eq!(codes, expected, "{text}\n{found:#?}");
}

/// Asserts the codes that a [`kernel`] with `body` draws.
#[track_caller]
pub fn draws(target: &str, body: &str, expected: &[&str]) {
    module_draws(target, &kernel("", body), expected);
}
