//! The rules. `wavegate explain` describes the codes that they report.

mod advice;
pub(crate) mod calls;
mod copy_address;
mod copy_wait;
mod descriptor;
mod inline_asm;
mod instruction;
pub(crate) mod intrinsic;
mod kernel;
mod memory;
pub(crate) mod verifier;
pub(crate) mod wait_encoding;

use crate::context::Context;

/// The rules for a module that the verifier accepts.
pub(crate) const ALL: [fn(&Context); 10] = [
    kernel::check,
    intrinsic::check,
    instruction::check,
    memory::check,
    calls::check,
    inline_asm::check,
    descriptor::check,
    wait_encoding::check,
    copy_address::check,
    copy_wait::check,
];
