//! What can be known of a verified function without running it, on any target.

mod adjacency;
mod cfg;
mod constants;
mod dominators;
mod facts;
mod fold;
mod liveness;
mod origin;
mod paths;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use facts::{CallSemantics, Facts};
pub use fold::{compare_ints, fold_binary};
pub use paths::Paths;
