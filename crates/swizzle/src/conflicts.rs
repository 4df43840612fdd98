//! A model of the bank conflicts of a matrix operand's reads.
//!
//! A read is served one lane group at a time, and a group takes as many passes as its busiest bank has
//! distinct dwords. The model covers the first fragment of the tile: under a swizzle all others cost the same.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;
use wavegate_gpu::{BANK_BYTES, MatrixOp, Processor};

use crate::{Error, Layout, Tile, power_of_two};

/// The widest LDS read, and the width of a transposing one.
const WIDEST_READ: u64 = 16;
const TRANSPOSING_READ: u64 = 8;
/// The lanes among which a transposing read exchanges elements.
const TRANSPOSING_LANES: u64 = 16;
const MAX_K_WIDTH: u64 = 128;

/// Which factor of a product a tile holds. A is M by K, and B is K by N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's description names both")]
pub enum Operand {
    A,
    B,
}

/// What one wave pays to read one fragment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Cost {
    /// The passes beyond one for each lane group.
    pub conflicts: u64,
    /// All passes over the banks.
    pub passes: u64,
    /// The bytes a lane of each read.
    pub read_bytes: u64,
    /// Whether the reads transpose. Their lane groups are taken to be those of other 8-byte reads.
    pub transposing: bool,
}

/// The way in which a matrix instruction's operand is read from a tile.
#[derive(Clone, Copy, Debug)]
pub struct Reader {
    pub(crate) processor: Processor,
    pub(crate) op: &'static MatrixOp,
    pub(crate) k_width: u64,
    pub(crate) is_k_contiguous: bool,
}

impl Reader {
    /// Each lane holds `k_width` consecutive elements along K, by default those of one instruction.
    pub fn new(
        processor: Processor,
        op: &'static MatrixOp,
        operand: Operand,
        k_width: Option<u64>,
        tile: &Tile,
    ) -> Result<Self, Error> {
        let k_width = k_width.unwrap_or(op.operand_len().into());
        power_of_two("kWidth", k_width)?;
        if k_width > MAX_K_WIDTH {
            return Err(Error(format!(
                "kWidth is at most {MAX_K_WIDTH}, not {k_width}"
            )));
        }
        let rank = tile.shape().len();
        if rank < 2
            || tile.order()[..2]
                .iter()
                .any(|&dimension| dimension + 2 < rank)
        {
            return Err(Error(
                "an operand is the last two dimensions of a tile, and they must be its fastest"
                    .into(),
            ));
        }
        let k = if operand == Operand::A {
            rank - 1
        } else {
            rank - 2
        };
        if k_width > tile.shape()[k] {
            return Err(Error(format!(
                "a lane holds {k_width} elements along K, and the {tile} tile has {}",
                tile.shape()[k]
            )));
        }
        Ok(Self {
            processor,
            op,
            k_width,
            is_k_contiguous: tile.order()[0] == k,
        })
    }

    /// Whether an operand whose K is not contiguous is read with transposing reads.
    pub(crate) fn transposes(&self, tile: &Tile) -> bool {
        !self.is_k_contiguous
            && self
                .processor
                .transposes_mfma_operands(tile.element_bytes())
    }

    /// The elements of one read, where a layout keeps `run` together.
    pub(crate) fn read_elements(&self, tile: &Tile, run: u64) -> u64 {
        let transposed = TRANSPOSING_READ / tile.element_bytes();
        match self.is_k_contiguous {
            true => self
                .k_width
                .min(WIDEST_READ / tile.element_bytes())
                .min(run)
                .max(1),
            false
                if self.transposes(tile)
                    && transposed <= run.min(self.k_width)
                    && self.op.blocks() == 1 =>
            {
                transposed
            }
            false => 1,
        }
    }

    /// The cost under `layout`, or `None` where the lane groups are not known.
    pub fn cost(&self, layout: &Layout) -> Option<Cost> {
        let tile = &layout.tile;
        let banks = u64::from(self.processor.lds_banks()?);
        let dword = u64::from(BANK_BYTES);
        let width = self.read_elements(tile, layout.run());
        let read_bytes = width * tile.element_bytes();
        let transposing = !self.is_k_contiguous && width > 1;
        let groups = self
            .processor
            .lds_read_groups(self.op.wave(), read_bytes.max(dword) as u32)?;
        let address = |lane: u32, step: u64| {
            let (across, k) = self.first_element(lane, transposing.then_some(width));
            let (row, column) = if self.is_k_contiguous {
                (across, k + step)
            } else {
                (k + step, across)
            };
            layout.offset(row % tile.rows() * tile.columns() + column % tile.columns())
                * tile.element_bytes()
        };
        let passes = |(step, group): (u64, &u64)| {
            let starts = (0..u64::BITS)
                .filter(|lane| group >> lane & 1 == 1)
                .map(|lane| address(lane, step));
            let dwords: BTreeSet<u64> = starts
                .flat_map(|start| start / dword..(start + read_bytes).div_ceil(dword))
                .collect();
            dwords
                .iter()
                .map(|dword| dword % banks)
                .counts()
                .into_values()
                .max()
                .unwrap_or(0) as u64
        };
        let served = (0..self.k_width)
            .step_by(width as usize)
            .cartesian_product(&groups)
            .map(passes)
            .collect_vec();
        let passes: u64 = served.iter().sum();
        Some(Cost {
            conflicts: passes - served.len() as u64,
            passes,
            read_bytes,
            transposing,
        })
    }

    /// Where a lane's first read starts: along M or N, and along K.
    fn first_element(&self, lane: u32, transposed: Option<u64>) -> (u64, u64) {
        let position = |lane: u32| {
            let (across, k) = self.op.operand_position(lane, 0);
            (
                u64::from(across + self.op.block(lane) * self.op.m),
                u64::from(k / self.op.operand_len()) * self.k_width,
            )
        };
        let Some(width) = transposed else {
            return position(lane);
        };
        // The lanes of one exchange together read `width` rows of K.
        let place = u64::from(lane) % TRANSPOSING_LANES;
        let in_a_row = TRANSPOSING_LANES / width;
        let (across, k) = position(lane - place as u32);
        (across + place % in_a_row * width, k + place / in_a_row)
    }
}
