//! Layouts of a tile in LDS, which of them a direct copy can write, and what they cost to read.
//!
//! This is arithmetic alone: the widths that a compiler accepts are handed in. Sizes are powers of two,
//! and offsets count elements.

mod chunk;
mod conflicts;
mod layout;
mod picture;
mod plan;
mod search;

pub use chunk::{Witness, witness};
pub use conflicts::{Cost, Operand, Reader};
pub use layout::{Arrangement, Layout, Padding, Swizzle, Tile};
pub use picture::svg;
pub use plan::{Addressing, Copier, Plan, Refusal, Source};
pub use search::{Choice, Search, search};

/// What is wrong with a request.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

fn power_of_two(what: &str, value: u64) -> Result<(), Error> {
    match value.is_power_of_two() {
        true => Ok(()),
        false => Err(Error(format!("{what} must be a power of two, not {value}"))),
    }
}

/// 1, 2, 4 and so on, up to and including `limit`.
fn powers_up_to(limit: u64) -> impl Iterator<Item = u64> + Clone {
    (0..u64::BITS)
        .map(|bit| 1 << bit)
        .take_while(move |&power| power <= limit)
}
