//! AMD GPU code objects, and the files that hold them.
//!
//! [`read`] takes a file and gives the [`Binary`]s in it: for each, its targets and their kernels.
//! The files come from strangers. Nothing is run or written, containers are read as streams with one
//! code object in memory at a time, and [`limits`] bounds every size and count.
//!
//! This crate knows no IR and no compiler.

mod binary;
mod body;
mod code_object;
mod container;
mod error;
pub mod limits;
mod machine;
mod metadata;
mod target_id;

pub use binary::{Binary, Kernel, TargetCode, Unread};
pub use body::Body;
pub use container::{Found, read, read_file};
pub use error::Error;
pub use metadata::{Resources, resources};
pub use target_id::TargetId;
