//! Wave sizes.

use std::fmt;

/// How many lanes run in lockstep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Wave {
    /// 32 lanes.
    W32,
    /// 64 lanes.
    W64,
}

impl Wave {
    /// The number of lanes.
    pub const fn lanes(self) -> u32 {
        match self {
            Wave::W32 => 32,
            Wave::W64 => 64,
        }
    }

    /// The wave with this many lanes, if there is one.
    pub const fn from_lanes(lanes: u32) -> Option<Wave> {
        match lanes {
            32 => Some(Wave::W32),
            64 => Some(Wave::W64),
            _ => None,
        }
    }
}

/// Prints `wave32` or `wave64`.
impl fmt::Display for Wave {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "wave{}", self.lanes())
    }
}
