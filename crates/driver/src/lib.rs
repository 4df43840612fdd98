//! The jobs that the command, the Rust API and Python share, one file each.
//!
//! Everything that touches files or processes on behalf of a job happens here, so that the three
//! front ends only parse arguments and print.

mod error;
mod host;
mod input;
pub mod measure;
mod options;
mod output;
pub mod toolchains;

pub use error::{Error, Result};
pub use host::Host;
pub use input::{Input, MAX_INPUT_BYTES};
pub use options::Options;
pub use output::write_file;
