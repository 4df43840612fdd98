//! What a call *is* on an AMD GPU: the one place that knows intrinsics and assembly by name.
//!
//! Nothing here knows what a compiler accepts, and nothing here words a diagnostic.

#[macro_use]
mod named;

pub mod analysis;
pub mod asm;
pub mod ballot;
pub mod intrinsic;
