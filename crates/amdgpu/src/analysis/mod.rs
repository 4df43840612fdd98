//! What can be known of a verified module on an AMD GPU without running it.
//!
//! [`ModuleInfo`] is the start: it holds a [`FunctionInfo`] for each definition, with what LLVM keeps of
//! it and which of its values are divergent. The other analyses are asked about one function.

mod bits;
mod copies;
mod descriptors;
mod divergence;
mod function;
mod lanes;
mod module;
mod target;
mod vmem;
mod waits;

pub use bits::UsedBits;
pub use copies::{LdsCopy, Overlap};
pub use descriptors::{Word3, descriptor_words};
pub use divergence::Uniformity;
pub use function::FunctionInfo;
pub use lanes::{Evaluator, Lanes};
pub use module::{Assumptions, ModuleInfo, asks_wave_size};
pub use target::{
    FunctionTarget, convention, declared_threads, foreign_architecture, is_shader, most_threads,
    own_processors,
};
pub use vmem::{Fate, VmemOp, VmemOps};
pub use waits::{CopyWait, foreign_wait};
