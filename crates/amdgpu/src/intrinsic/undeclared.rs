//! What is known, by their names alone, of intrinsics that have no [`Intrinsic`](super::Intrinsic).

use super::{ControlOp, IntrinsicId};

/// A family of intrinsics whose operands are not declared here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undeclared {
    /// Loads, stores, samples and atomics on images.
    Image,
    /// The ordered counters of GDS.
    OrderedCount,
    /// Another atomic.
    Atomic,
}

impl Undeclared {
    /// The family of the intrinsic `name`.
    pub fn of_name(name: &str) -> Option<Self> {
        let op = name.strip_prefix("llvm.amdgcn.")?;
        if op.starts_with("image.") {
            Some(Self::Image)
        } else if op.starts_with("ds.ordered.") {
            Some(Self::OrderedCount)
        } else {
            op.contains("atomic.").then_some(Self::Atomic)
        }
    }
}

/// What follows `llvm.` in the generic intrinsics that LLVM removes before it selects instructions.
const REMOVED_EARLY: [&str; 20] = [
    "allow.",
    "annotation",
    "dbg.",
    "expect",
    "experimental.convergence.",
    "experimental.noalias.",
    "fake.use",
    "invariant.",
    "launder.",
    "lifetime.",
    "objectsize",
    "pseudoprobe",
    "ptr.annotation",
    "ssa.copy",
    "strip.",
    "threadlocal.",
    "va_copy",
    "va_end",
    "va_start",
    "var.annotation",
];

/// Whether the intrinsic `name` never reaches instruction selection, and so compiles on any target.
pub fn is_never_selected(name: &str) -> bool {
    let op = name.strip_prefix("llvm.").unwrap_or_default();
    REMOVED_EARLY.iter().any(|start| op.starts_with(start))
        || matches!(
            IntrinsicId::of_name(name),
            Some(IntrinsicId::Control(
                ControlOp::Assume | ControlOp::IsConstant
            ))
        )
}

/// The C function whose calls LLVM's `AMDGPUPrintfRuntimeBinding` replaces.
pub const PRINTF: &str = "printf";
