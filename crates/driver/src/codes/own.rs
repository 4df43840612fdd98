//! The codes that the driver raises itself, when a job fails or the targets of a binary or a source differ.

use wavegate_diagnostic::{Code, Example};

pub(super) const CODES: &[&Code] = &[
    &BAD_INPUT,
    &COMPILE_FAILED,
    &MISSING_KERNEL,
    &NO_CODE_FOR_TARGET,
    &STUB_KERNEL,
    &UNREAD_CONTAINER,
];

pub(crate) const BAD_INPUT: Code = Code {
    name: "bad-input",
    summary: "the job could not be done",
    explanation: "\
        The input is not well-formed text of its kind, is for another architecture or names no target, or a file or\n\
        tool is missing. The exit code is 2.",
    example: Example::llvm(
        "check --target gfx942",
        "
-  store i32 %id ptr addrspace(1) %p
+  store i32 %id, ptr addrspace(1) %p
",
    ),
};

pub(crate) const COMPILE_FAILED: Code = Code {
    name: "compile-failed",
    summary: "the real compiler failed in a way that no rule foresaw",
    explanation: "\
        It aborted, hung or reported an error, or its object lacks a kernel, calls nothing, or does not decode.\n\
        `wavegate repro` repeats the compilation at -O0 and -O2.",
    example: Example::llvm(
        "compile --target gfx942 --toolchain rust -o /dev/null",
        r#"
   call void asm sideeffect "again: s_nop 0", ""()
-  call void asm sideeffect "again: s_nop 0", ""()
+  call void asm sideeffect "once_more: s_nop 0", ""()
"#,
    ),
};

pub(crate) const NO_CODE_FOR_TARGET: Code = Code {
    name: "no-code-for-target",
    summary: "a binary holds GPU code, and none that the target can load",
    explanation: "\
A GPU loads only code for its own processor, or for its generic family: code for gfx1100 does not
load on gfx1101. Code that names `xnack` or `sramecc` also needs the GPU in that mode. Otherwise
HIP reports \"invalid device function\" or \"no kernel image is available\" at the first launch.
This is a warning where a part of the binary cannot be judged, and a note where the answer turns on
a mode that --target leaves open.",
    example: Example::command("inspect libgfx942-only.so --target gfx1100")
        .mended_by("inspect libcomplete.so --target gfx1100"),
};

pub(crate) const MISSING_KERNEL: Code = Code {
    name: "missing-kernel",
    summary: "a binary has a kernel for other targets, and not for this one",
    explanation: "\
The binary loads, and a launch of this kernel fails. Usually one source file was built for fewer
targets than the rest, or the kernel stands under an `#if` on the target. That does no harm if the
host code never launches it there, which `inspect` cannot tell.",
    example: Example::command("inspect libpartial.so --target gfx1100")
        .mended_by("inspect libcomplete.so --target gfx1100"),
};

pub(crate) const STUB_KERNEL: Code = Code {
    name: "stub-kernel",
    summary: "a kernel only traps, or is empty on this target and real on another",
    explanation: "\
Libraries often compile a kernel's body away on the targets that it was not written for. A launch
there traps, or returns with nothing done.",
    example: Example::command("inspect libstubbed.so --target gfx1100")
        .mended_by("inspect libcomplete.so --target gfx1100"),
};

pub(crate) const UNREAD_CONTAINER: Code = Code {
    name: "unread-container",
    summary: "a binary has GPU code in a place that wavegate cannot open",
    explanation: "\
The code is in a kpack archive that is not installed, or in a container of a newer format. The list
of targets and kernels may then be short, so nothing that it lacks counts as an error.",
    example: Example::command("inspect libnewer-format.so").mended_by("inspect libcomplete.so"),
};
