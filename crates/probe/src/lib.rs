//! Questions real compilers what they accept.
//!
//! A question becomes a fragment of a kernel, and a prober compiles fragments in a worker and remembers
//! the outcomes. [`measure`] asks every question that a table answers; [`Live`] asks only those of one module.

mod constructs;
mod error;
mod fragment;
mod intrinsics;
mod journal;
mod live;
mod measure;
mod parallel;
mod prober;

pub use error::Error;
pub use journal::Journal;
pub use live::Live;
pub use measure::{Measured, Plan, Progress, measure, merge};
pub use parallel::{Shard, in_parallel};
