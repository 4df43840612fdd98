//! Turns bitcode, HIP and MLIR into LLVM IR text, with the user's own tools.

pub(crate) mod bitcode;
pub(crate) mod hip;
pub(crate) mod mlir;
mod tools;
