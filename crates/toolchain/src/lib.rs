//! Runs a compiler in a worker that may die, and judges what it produced.
//!
//! A [`Worker`] is the caller's end: it starts a fresh program that runs [`serve`], sends it jobs,
//! and starts another when that one dies. LLVM is only ever loaded in that program.

mod backend;
mod error;
mod job;
mod judge;
mod protocol;
mod server;
mod worker;

pub use backend::{Engine, Identity, Intrinsic};
pub use error::Error;
pub use job::{Compiled, Failure, Job, Verdict};
pub use server::serve;
pub use worker::{Launcher, Limits, Worker};
