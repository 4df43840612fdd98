//! The replacements: for an op that the target lacks, the body of a function that does the same.
//!
//! Which call gets which, and what must be proved first, is decided in `passes::operations`.

pub(crate) mod arithmetic;
pub(crate) mod atomic;
mod code;
pub(crate) mod convert;
mod lanes;
pub(crate) mod matrix;
mod minifloat;
pub(crate) mod shuffle;
pub(crate) mod transpose;

pub(crate) use code::{Code, Obstacle, dwords_type, word};
pub(crate) use lanes::{HALF, LANES, lane_number};
