//! Finds compilers, runs one in a worker that may die, and judges what it produced.
//!
//! A [`Worker`] is the caller's end: it starts a fresh program that runs [`serve`], sends it jobs,
//! and starts another when that one dies. LLVM is only ever loaded in that program.

mod backend;
mod discover;
mod error;
mod job;
mod judge;
mod link;
pub mod locate;
mod protocol;
mod rocm;
mod server;
mod worker;

pub use backend::{Engine, Identity, Intrinsic};
pub use discover::{Finder, Toolchain};
pub use error::Error;
pub use job::{Compiled, Failure, Job, Verdict};
pub use judge::judge_hosted;
pub use link::link;
pub use server::serve;
pub use worker::{Launcher, Limits, Worker};
