//! A small structured IR for kernel generators, whose text is rocKE's `ckdsl.ir v1`.
//!
//! Each op is declared once, in `ops/`. The builder, the verifier, the lowerings, the Python methods and the
//! op reference all read that declaration.

mod attr;
mod builder;
mod carried;
mod codes;
mod decl;
mod fault;
mod ir;
mod lower;
mod matrix;
mod matrix_id;
mod ops;
mod pattern;
pub mod reference;
mod text;
mod types;
mod verify;

pub use attr::{Attr, Attrs};
pub use builder::{Argument, Builder};
pub use codes::CODES;
pub use fault::KernelResult;
pub use ir::{Kernel, Value};
pub use lower::{Goal, Lowered, Route, lower, usual_tables};
pub use matrix::Matrix;
pub use text::{ReadError, is_kernel_text, read};
pub use types::Type;
pub use verify::{stops_lowering, verify};
