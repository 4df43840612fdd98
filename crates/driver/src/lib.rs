//! The jobs that the command, the Rust API and Python share.
//!
//! Everything that touches files or processes on behalf of a job happens here, so that the three
//! front ends only parse arguments and print. A job on a kernel runs one way, and each of these
//! layers imports only those before it:
//!
//! 1. `load` tells what an input is, and reads it into an [`Artifact`].
//! 2. `checker` holds the compilers that a job answers for, and `backend` chooses a real one.
//! 3. The job itself is a public module.

mod backend;
pub mod check;
mod checker;
pub mod codes;
pub mod compile;
mod error;
pub mod fix;
pub mod fuzz;
pub mod header;
mod host;
pub mod host_gpu;
pub mod hosted;
mod input;
pub mod inspect;
mod load;
pub mod lower;
pub mod measure;
mod options;
mod output;
pub mod project;
pub mod query;
pub mod reduce;
pub mod repro;
pub mod run;
mod source;
pub mod swizzle;
pub mod toolchains;
pub mod which;

pub use error::{Error, Result};
pub use host::Host;
pub use input::{Input, MAX_INPUT_BYTES, is_standard_stream};
pub use load::Artifact;
pub use options::Options;
pub use output::{keep_apart, write_file};
pub use source::quote_sources;
