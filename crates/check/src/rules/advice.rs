//! What an op is for, and what to use where it does not compile.

use wavegate_gpu::{DirectCopy, MatrixKind};
use wavegate_table::Subtarget;

/// A part of an op's name, and the advice for it. The first that matches counts.
const ADVICE: [(&str, &str); 17] = [
    ("amdgcn.if", INTERNAL),
    ("amdgcn.else", INTERNAL),
    ("amdgcn.loop", INTERNAL),
    ("amdgcn.end.cf", INTERNAL),
    (
        ".dpp",
        "`llvm.amdgcn.ds.swizzle` or `llvm.amdgcn.ds.bpermute` moves the same lanes on every target",
    ),
    (
        "permlane",
        "`llvm.amdgcn.ds.bpermute` moves the same lanes on every target",
    ),
    (
        "ballot",
        "`llvm.amdgcn.ballot.i64` works in both wave sizes",
    ),
    (
        "s.waitcnt",
        "wait on each counter by itself, as with `llvm.amdgcn.s.wait.loadcnt` and `s.wait.dscnt`",
    ),
    (
        "amdgcn.s.wait.",
        "use `llvm.amdgcn.s.waitcnt` in this target's encoding",
    ),
    ("wbinvl1", "use `fence syncscope(\"agent\") acquire`"),
    ("fma.legacy", "use `llvm.amdgcn.fmul.legacy` and an `fadd`"),
    ("dot", "extend the elements, then multiply and add them"),
    ("fp8", "convert in software"),
    ("bf8", "convert in software"),
    ("amdgcn.image.", "read the data with buffer or global loads"),
    (
        ".atomic.",
        "use `atomicrmw`, which becomes a loop where it must",
    ),
    ("ds.ordered", "use `atomicrmw` on global memory"),
];
const INTERNAL: &str =
    "this intrinsic belongs to LLVM's own lowering of branches; write a plain `br`";
const MATH: [&str; 17] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2",
    "exp10", "log", "log2", "log10", "pow",
];

fn is_copy(name: &str) -> bool {
    name.contains("load.") && name.contains(".lds") && !name.contains("tensor")
}

/// A clause that says what the op does, where its name may not.
pub(super) fn meaning(name: &str) -> &'static str {
    if is_copy(name) {
        ", which loads from global memory straight into LDS"
    } else {
        ""
    }
}

pub(super) fn instead(name: &str, place: Subtarget) -> Option<&'static str> {
    let processor = place.processor;
    Some(
        match name
            .trim_start_matches("llvm.")
            .trim_start_matches("amdgcn.")
        {
            _ if is_copy(name) => match processor.direct_copy() {
                Some(DirectCopy::LaneAddress) => {
                    "use `llvm.amdgcn.global.load.async.to.lds.b32` and its kin"
                }
                Some(DirectCopy::WaveAddress) => {
                    "use `llvm.amdgcn.global.load.lds`, or load into registers and store to LDS"
                }
                None => "load into registers and store to LDS",
            },
            op if op.contains("mfma") || op.contains("wmma") => {
                match processor.matrix_ops().next().map(|op| op.kind()) {
                    Some(MatrixKind::Mfma) => {
                        "this target has MFMA instructions; `wavegate which mfma --target` lists them"
                    }
                    Some(MatrixKind::Wmma) => {
                        "this target has WMMA instructions; `wavegate which wmma --target` lists them"
                    }
                    None => "multiply with `llvm.fma`",
                }
            }
            op if MATH.contains(&op) => {
                "call the device library's function, such as `__ocml_sin_f64`, or compute in `float`"
            }
            _ => ADVICE.iter().find(|(part, _)| name.contains(part))?.1,
        },
    )
}
