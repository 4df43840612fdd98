//! AMD GPU processors, their names and their hardware facts.
//!
//! This crate knows what the *hardware* has. What a *compiler* accepts is measured into
//! `wavegate-table`. A new GPU is one new row in `rows.rs`; a new family or generation is one struct
//! more, in `family.rs` or `generation.rs`.

mod banks;
mod buffer;
mod cache;
mod copy;
mod describe;
mod device;
mod family;
mod features;
mod generation;
mod matrix;
mod matrix_rows;
mod processor;
mod rows;
mod subtarget;
mod target;
mod wait;
mod wave;

pub use banks::BANK_BYTES;
pub use buffer::{DescriptorFormat, IndexCheck, RangeCheck};
pub use cache::{CacheEncoding, CachePolicy, CacheScope};
pub use copy::DirectCopy;
pub use describe::describe;
pub use device::Device;
pub use family::{Family, Fp8Format};
pub use generation::Generation;
pub use matrix::{MatrixElement, MatrixKind, MatrixOp, MfmaBroadcast};
pub use processor::{MAX_WORKGROUP_LANES, Processor};
pub use subtarget::Subtarget;
pub use target::{Target, TargetError};
pub use wait::{WaitEncoding, Waitcnt};
pub use wave::Wave;
