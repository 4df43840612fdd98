//! The chunk rule.
//!
//! Without per-lane LDS addresses, one direct copy fills one aligned chunk of consecutive elements. Lanes
//! that exchange source pointers can only rearrange that chunk, and no copy can leave a gap inside it.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use crate::{Arrangement, Error, Layout, power_of_two};

/// An element that a layout puts where the copy of its chunk does not write it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Witness {
    /// Its index in each dimension.
    pub element: Vec<u64>,
    /// Its offset in the plain layout.
    pub plain_offset: u64,
    /// Its offset in the layout.
    pub offset: u64,
    /// The first plain offset of the chunk that it leaves.
    pub chunk_start: u64,
    /// The elements in a chunk.
    pub chunk_size: u64,
    #[serde(skip)]
    is_gap: bool,
}

/// An element that breaks the rule for chunks of `chunk` elements, or `None` if the layout keeps it.
pub fn witness(layout: &Layout, chunk: u64) -> Result<Option<Witness>, Error> {
    power_of_two("a chunk's size", chunk)?;
    Ok(first_witness(layout, chunk))
}

/// As [`witness`], for a `chunk` that is known to be a power of two.
pub(crate) fn first_witness(layout: &Layout, chunk: u64) -> Option<Witness> {
    let is_gap = matches!(layout.arrangement, Arrangement::Padded(_));
    let breaks = |&plain: &u64| match is_gap {
        // A gap between chunks moves a whole chunk, which the copy's one address can follow.
        true => plain < chunk && layout.offset(plain) != plain,
        false => plain ^ layout.offset(plain) >= chunk,
    };
    layout.basis().find(breaks).map(|plain| Witness {
        element: layout.tile.coordinates(plain),
        plain_offset: plain,
        offset: layout.offset(plain),
        chunk_start: plain / chunk * chunk,
        chunk_size: chunk,
        is_gap,
    })
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "element ({}) moves from offset {} to {}, {} the chunk {} to {} that one copy fills",
            self.element.iter().join(", "),
            self.plain_offset,
            self.offset,
            if self.is_gap {
                "which puts a gap in"
            } else {
                "out of"
            },
            self.chunk_start,
            self.chunk_start + self.chunk_size - 1,
        )
    }
}
