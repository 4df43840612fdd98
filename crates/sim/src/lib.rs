//! Runs LLVM IR for AMD GPUs wave by wave, and reports the hazards that a GPU would hide.
//!
//! A module is decoded once into closures over whole registers, each of which holds one scalar for every
//! lane. `decode` handles the language, `ops` the intrinsics, `wave` control flow and `group` one workgroup.
//! This crate shares no code with the rules or the rewrites, so that it can test them.

mod copies;
mod decode;
mod float;
mod global;
mod group;
mod launch;
mod lds;
mod memory;
mod ops;
mod program;
mod report;
mod wave;

pub use launch::{Argument, DEFAULT_LIMIT, Launch, Outcome, run};
pub use report::{Access, Hazard, HazardKind, Site, Stop};
