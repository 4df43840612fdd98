//! The jobs that the command, the Rust API and Python share, one file each.
//!
//! Everything that touches files or processes on behalf of a job happens here, so that the three
//! front ends only parse arguments and print.

pub mod arguments;
pub mod check;
mod choose;
pub mod codes;
pub mod compile;
mod demangle;
mod error;
mod failure;
pub mod fix;
pub mod fuzz;
mod host;
pub mod hosted;
mod input;
pub mod inspect;
pub mod lower;
pub mod measure;
mod options;
mod output;
pub mod query;
pub mod reduce;
pub mod run;
mod source;
pub mod swizzle;
pub mod toolchains;
mod translate;
pub mod which;

pub use error::{Error, Result};
pub use host::Host;
pub use input::{Input, MAX_INPUT_BYTES};
pub use options::Options;
pub use output::{keep_apart, write_file};
