//! Where each element of a tile lies in LDS.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use crate::{Error, power_of_two, powers_up_to};

/// The most elements of a tile, and the largest parameter of a layout.
const MAX_ELEMENTS: u64 = 1 << 30;
const MAX_RANK: usize = 16;

/// An allocation: its shape, and which dimensions are neighbours in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    shape: Vec<u64>,
    order: Vec<usize>,
    element_bytes: u64,
}

impl Tile {
    /// `order` lists the dimensions from the fastest; without it the last is the fastest.
    pub fn new(
        shape: Vec<u64>,
        order: Option<Vec<usize>>,
        element_bytes: u64,
    ) -> Result<Self, Error> {
        if !(1..=MAX_RANK).contains(&shape.len()) {
            return Err(Error(format!(
                "a tile has 1 to {MAX_RANK} dimensions, not {}",
                shape.len()
            )));
        }
        shape
            .iter()
            .try_for_each(|&extent| power_of_two("each extent of a tile", extent))?;
        power_of_two("an element's size in bytes", element_bytes)?;
        if shape.iter().map(|extent| extent.ilog2()).sum::<u32>() > MAX_ELEMENTS.ilog2() {
            return Err(Error(format!("a tile has at most {MAX_ELEMENTS} elements")));
        }
        let order = order.unwrap_or_else(|| (0..shape.len()).rev().collect());
        if !order.iter().copied().sorted().eq(0..shape.len()) {
            let last = shape.len() - 1;
            let given = order.iter().join(",");
            return Err(Error(format!(
                "the order must name each dimension from 0 to {last} once, not {given}"
            )));
        }
        Ok(Self {
            shape,
            order,
            element_bytes,
        })
    }

    /// The allocation of shape `whole` of which this tile is a subview. The swizzle is the allocation's, so
    /// that is what is judged. Further leading dimensions of `whole` count buffers, which are laid out alike.
    pub fn allocation(&self, whole: &[u64]) -> Result<Self, Error> {
        let own = whole
            .len()
            .checked_sub(self.shape.len())
            .map(|buffers| &whole[buffers..]);
        match own.filter(|own| {
            own.iter()
                .zip(&self.shape)
                .all(|(outer, inner)| outer >= inner)
        }) {
            Some(own) => Self::new(own.to_vec(), Some(self.order.clone()), self.element_bytes),
            None => Err(Error(format!(
                "a {self} view does not fit in a {} allocation",
                whole.iter().join("x")
            ))),
        }
    }

    /// The extents.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// The dimensions, from the fastest.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// The size of one element.
    pub fn element_bytes(&self) -> u64 {
        self.element_bytes
    }

    /// The extent of the fastest dimension.
    pub fn columns(&self) -> u64 {
        self.shape[self.order[0]]
    }

    /// The extent of the second fastest dimension, or 1.
    pub fn rows(&self) -> u64 {
        self.order
            .get(1)
            .map_or(1, |&dimension| self.shape[dimension])
    }

    /// How many elements there are.
    pub fn elements(&self) -> u64 {
        self.shape.iter().product()
    }

    /// The index, in each dimension, of the element at offset `plain` of the plain layout.
    pub fn coordinates(&self, mut plain: u64) -> Vec<u64> {
        let mut index = vec![0; self.shape.len()];
        for &dimension in &self.order {
            index[dimension] = plain % self.shape[dimension];
            plain /= self.shape[dimension];
        }
        index
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shape.iter().join("x"))
    }
}

/// Runs of `vec` elements change places within their row, by the row's phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Swizzle {
    /// How many elements stay together.
    pub vec: u64,
    /// How many rows share a phase.
    pub per_phase: u64,
    /// How many phases there are.
    pub max_phase: u64,
    /// Whether each block of `per_phase * max_phase` rows also changes the phase by its number.
    pub rotating: bool,
}

impl Swizzle {
    /// The plain layout.
    pub const NONE: Self = Self::new(1, 1, 1);

    /// A swizzle that does not rotate.
    pub const fn new(vec: u64, per_phase: u64, max_phase: u64) -> Self {
        Self {
            vec,
            per_phase,
            max_phase,
            rotating: false,
        }
    }
}

/// After every `interval` elements, `padding` are left empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[expect(missing_docs, reason = "the type's description names both")]
pub struct Padding {
    pub interval: u64,
    pub padding: u64,
}

/// How a layout differs from the plain one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Arrangement {
    /// By a map that is linear over xor.
    Swizzled(Swizzle),
    /// By gaps.
    Padded(Vec<Padding>),
}

impl fmt::Display for Arrangement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Swizzled(Swizzle {
                vec,
                per_phase,
                max_phase,
                rotating,
            }) => {
                let rotating = if *rotating { ", rotating" } else { "" };
                write!(
                    f,
                    "vec {vec}, perPhase {per_phase}, maxPhase {max_phase}{rotating}"
                )
            }
            Self::Padded(pairs) => {
                let pairs = pairs
                    .iter()
                    .map(|pair| format!("{} after every {}", pair.padding, pair.interval));
                write!(f, "padding of {}", pairs.format(" and "))
            }
        }
    }
}

/// A tile with its arrangement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub(crate) tile: Tile,
    pub(crate) arrangement: Arrangement,
}

impl Layout {
    /// Refuses parameters that are no powers of two or do not suit the tile.
    pub fn new(tile: Tile, arrangement: Arrangement) -> Result<Self, Error> {
        let parameters = match &arrangement {
            Arrangement::Swizzled(swizzle) => {
                vec![
                    ("vec", swizzle.vec),
                    ("perPhase", swizzle.per_phase),
                    ("maxPhase", swizzle.max_phase),
                ]
            }
            Arrangement::Padded(pairs) if pairs.len() > MAX_RANK => {
                return Err(Error(format!("a layout has at most {MAX_RANK} paddings")));
            }
            Arrangement::Padded(pairs) => pairs
                .iter()
                .flat_map(|pair| [("an interval", pair.interval), ("a padding", pair.padding)])
                .collect(),
        };
        for (what, value) in parameters {
            power_of_two(what, value)?;
            if value > MAX_ELEMENTS {
                return Err(Error(format!(
                    "{what} is at most {MAX_ELEMENTS}, not {value}"
                )));
            }
        }
        let layout = Self { tile, arrangement };
        match (layout.swizzle().vec, layout.tile.columns()) {
            (vec, row) if vec > row => Err(Error(format!(
                "vec {vec} is wider than the row of {row} elements"
            ))),
            _ => Ok(layout),
        }
    }

    /// The tile.
    pub fn tile(&self) -> &Tile {
        &self.tile
    }

    /// The arrangement.
    pub fn arrangement(&self) -> &Arrangement {
        &self.arrangement
    }

    /// The swizzle; a padded layout has none.
    pub fn swizzle(&self) -> Swizzle {
        match self.arrangement {
            Arrangement::Swizzled(swizzle) => swizzle,
            Arrangement::Padded(_) => Swizzle::NONE,
        }
    }

    /// The gaps; a swizzled layout has none.
    pub fn paddings(&self) -> &[Padding] {
        match &self.arrangement {
            Arrangement::Swizzled(_) => &[],
            Arrangement::Padded(pairs) => pairs,
        }
    }

    pub(crate) fn swizzled(tile: &Tile, swizzle: Swizzle) -> Self {
        Self {
            tile: tile.clone(),
            arrangement: Arrangement::Swizzled(swizzle),
        }
    }

    /// Where the element at offset `plain` of the plain layout lies.
    pub fn offset(&self, plain: u64) -> u64 {
        let Swizzle {
            vec,
            per_phase,
            max_phase,
            rotating,
        } = self.swizzle();
        let columns = self.tile.columns();
        let step = plain / columns % self.tile.rows() / per_phase;
        let phase = (step ^ if rotating { step / max_phase } else { 0 }) % max_phase;
        let gaps = self
            .paddings()
            .iter()
            .map(|pair| plain / pair.interval * pair.padding);
        gaps.fold(plain ^ (vec * phase % columns), u64::saturating_add)
    }

    /// The plain offsets 1, 2, 4 and so on. A swizzle is settled by what it does to these.
    pub fn basis(&self) -> impl Iterator<Item = u64> + use<> {
        powers_up_to(self.tile.elements() / 2)
    }

    /// The length of the aligned runs of a row that stay together and in order.
    pub fn run(&self) -> u64 {
        let moves = self.basis().any(|plain| self.offset(plain) != plain);
        let unbroken = match &self.arrangement {
            Arrangement::Swizzled(swizzle) => moves.then_some(swizzle.vec),
            Arrangement::Padded(pairs) => pairs.iter().map(|pair| pair.interval).min(),
        };
        unbroken.unwrap_or(u64::MAX).min(self.tile.columns())
    }

    /// The LDS that the tile takes, with its gaps.
    pub fn bytes(&self) -> u64 {
        let elements = self.tile.elements();
        self.offset(elements - 1)
            .saturating_add(1)
            .max(elements)
            .saturating_mul(self.tile.element_bytes)
    }
}
