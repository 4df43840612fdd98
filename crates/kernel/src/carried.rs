//! The rule that a buffer descriptor cannot be carried by a loop or a branch.
//!
//! A descriptor lives in scalar registers, and this IR knows it only by its definition. The rule is for this
//! IR alone: a `phi` of descriptors in LLVM IR is valid.

use wavegate_diagnostic::Diagnostic;

use crate::codes::CARRIED_DESCRIPTOR;
use crate::fault::KernelResult;
use crate::ir::{Kernel, Role, Value};

/// Where values are carried.
#[derive(Clone, Copy)]
pub(crate) enum Position<'a> {
    /// Into a loop.
    Initial,
    /// Out of the region with this label.
    Yielded(&'a str),
}

/// Refuses the first descriptor among `values`.
pub(crate) fn refuse_descriptors(
    kernel: &Kernel,
    values: &[Value],
    position: Position,
) -> KernelResult {
    let Some(index) = values
        .iter()
        .position(|&value| *kernel.role_of(value) == Role::Descriptor)
    else {
        return Ok(());
    };
    let (place, owner, inside) = match position {
        Position::Initial => (format!("initial value {index} of the loop"), "loop", "body"),
        Position::Yielded("body") => (format!("yielded value {index} of the loop"), "loop", "body"),
        Position::Yielded(label) => (
            format!("result {index} of the `{label}` branch"),
            "branch",
            "branch",
        ),
    };
    let message = format!(
        "{place} is a buffer descriptor, which cannot be carried; \
         build it before the {owner} and advance the offset, or rebuild it in the {inside}"
    );
    Err(Box::new(Diagnostic::error(
        CARRIED_DESCRIPTOR.name,
        message,
    )))
}
