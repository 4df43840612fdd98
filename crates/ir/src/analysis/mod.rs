//! What can be known of a verified function without running it.

mod cfg;
mod facts;
mod fold;
mod uniformity;

pub use cfg::{Cfg, Dominators};
pub use facts::Facts;
pub use fold::{compare_ints, fold_binary};
pub use uniformity::Uniformity;
