//! The second step of a job that generates code: one module, one target, and a real compiler for them.

mod choose;
mod device_libraries;
mod failure;
mod unit;

pub(crate) use choose::choose;
pub(crate) use device_libraries::link_device_libraries;
pub(crate) use failure::{Refusal, repro_command};
pub(crate) use unit::{BackendFailure, Unit};
