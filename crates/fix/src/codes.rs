//! The codes of a port's changes and obstacles.

use wavegate_diagnostic::{Code, Example};

/// The codes that this crate declares.
pub const CODES: &[&Code] = &[&CANNOT_FIX, &FIXED];

pub(crate) const CANNOT_FIX: Code = Code {
    name: "cannot-fix",
    summary: "`wavegate fix` cannot keep the meaning of this on the target",
    explanation: "\
        An op has no replacement there, needs every lane where that is not proved, or depends on a wave size that\n\
        the target cannot run. Every obstacle is named, and nothing is written.",
    example: Example::llvm(
        "fix --target gfx942 --llvm 22 -o /dev/null",
        "
-  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) null, i32 8, i32 0, i32 0)
+  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) null, i32 4, i32 0, i32 0)
",
    ),
};

pub(crate) const FIXED: Code = Code {
    name: "fixed",
    summary: "`wavegate fix` changed this",
    explanation: "\
        Each change is a note at its place in the original. It says what the replacement costs.",
    example: Example::llvm(
        "fix --target gfx942 --llvm 22 -o /dev/null",
        "
-  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) null, i32 16, i32 0, i32 0)
+  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) null, i32 4, i32 0, i32 0)
",
    ),
};
