//! The two groupings that hardware facts hang on: a generation shares encodings, and a family
//! shares a compute unit.

use std::fmt;

use crate::Wave;

/// Processors that encode instructions, waits and buffer descriptors alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    /// GCN5 and CDNA1 to CDNA4.
    Gfx9,
    /// RDNA1 and RDNA2.
    Gfx10,
    /// RDNA3 and its successors numbered gfx11.
    Gfx11,
    /// RDNA4: gfx120x only.
    Gfx12,
    /// CDNA5: gfx125x, whose descriptors and copies differ from gfx120x.
    Gfx1250,
    /// gfx13, of which little is published.
    Gfx13,
}

impl Generation {
    /// The name used in messages.
    pub const fn name(self) -> &'static str {
        match self {
            Generation::Gfx9 => "gfx9",
            Generation::Gfx10 => "gfx10",
            Generation::Gfx11 => "gfx11",
            Generation::Gfx12 => "gfx120x",
            Generation::Gfx1250 => "gfx125x",
            Generation::Gfx13 => "gfx13",
        }
    }
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Processors with the same compute unit: matrix instructions, LDS and direct copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "each variant is the family's name")]
pub enum Family {
    Gcn5,
    Cdna1,
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna1,
    Rdna2,
    Rdna3,
    Rdna3_5,
    Gfx117,
    Rdna4,
    Cdna5,
    Gfx13,
}

impl Family {
    /// AMD's name for the family, or its number where there is no name yet.
    pub const fn name(self) -> &'static str {
        match self {
            Family::Gcn5 => "GCN5",
            Family::Cdna1 => "CDNA1",
            Family::Cdna2 => "CDNA2",
            Family::Cdna3 => "CDNA3",
            Family::Cdna4 => "CDNA4",
            Family::Rdna1 => "RDNA1",
            Family::Rdna2 => "RDNA2",
            Family::Rdna3 => "RDNA3",
            Family::Rdna3_5 => "RDNA3.5",
            Family::Gfx117 => "gfx117x",
            Family::Rdna4 => "RDNA4",
            Family::Cdna5 => "CDNA5",
            Family::Gfx13 => "gfx13",
        }
    }

    /// The generation that the family belongs to.
    pub const fn generation(self) -> Generation {
        use Family::*;
        match self {
            Gcn5 | Cdna1 | Cdna2 | Cdna3 | Cdna4 => Generation::Gfx9,
            Rdna1 | Rdna2 => Generation::Gfx10,
            Rdna3 | Rdna3_5 | Gfx117 => Generation::Gfx11,
            Rdna4 => Generation::Gfx12,
            Cdna5 => Generation::Gfx1250,
            Gfx13 => Generation::Gfx13,
        }
    }

    pub(crate) const fn waves(self) -> &'static [Wave] {
        match self.generation() {
            Generation::Gfx9 => &[Wave::W64],
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 => &[Wave::W32, Wave::W64],
            Generation::Gfx1250 | Generation::Gfx13 => &[Wave::W32],
        }
    }

    pub(crate) const fn lds_bytes(self) -> u32 {
        match self {
            Family::Cdna4 => 160 << 10,
            Family::Cdna5 => 320 << 10,
            _ => 64 << 10,
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
