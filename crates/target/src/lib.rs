//! AMD GPU processors, their names and their hardware facts.
//!
//! This crate knows what the *hardware* has. What a *compiler* accepts is measured into
//! `wavegate-table`. A new GPU is one new row in `rows.rs`.

mod describe;
mod family;
mod processor;
mod rows;
mod target;
mod wave;

pub use describe::describe;
pub use family::{Family, Generation};
pub use processor::Processor;
pub use target::{Target, TargetError};
pub use wave::Wave;
