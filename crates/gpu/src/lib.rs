//! AMD GPU processors, their names and their hardware facts.
//!
//! This crate knows what the *hardware* has. What a *compiler* accepts is measured into
//! `wavegate-table`. A new GPU is one new row in `rows.rs`.

mod banks;
mod buffer;
mod copy;
mod describe;
mod family;
mod features;
mod matrix;
mod matrix_rows;
mod processor;
mod rows;
mod target;
mod wait;
mod wave;

pub use banks::BANK_BYTES;
pub use buffer::{DescriptorFormat, RangeCheck};
pub use copy::DirectCopy;
pub use describe::describe;
pub use family::{Family, Generation};
pub use matrix::{MatrixElement, MatrixKind, MatrixOp};
pub use processor::{MAX_WORKGROUP_LANES, Processor};
pub use target::{Target, TargetError};
pub use wait::{WaitEncoding, Waitcnt};
pub use wave::Wave;
