//! Matrix instructions, D = A x B + C, and which lane holds which element.
//!
//! A is indexed (row, k) and B (k, column). The numbering of k is a convention: any order that A
//! and B share gives the same sum.

use crate::matrix_rows::MATRIX_OPS;
use crate::{Family, Processor, Wave};

/// The two kinds of matrix instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixKind {
    /// CDNA1 to CDNA4.
    Mfma,
    /// gfx11 and later.
    Wmma,
}

/// The element type of a matrix operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant is the type's name")]
pub enum MatrixElement {
    Fp8,
    Bf8,
    I8,
    F16,
    Bf16,
    F32,
    I32,
    F64,
}

impl MatrixElement {
    /// The width of one element.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Fp8 | Self::Bf8 | Self::I8 => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::F32 | Self::I32 => 32,
            Self::F64 => 64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LaneLayout {
    /// Lanes split k among them; results come in runs of four rows.
    Mfma,
    /// As `Mfma`, with results in runs of one row.
    MfmaDouble,
    /// Each run of `m` lanes computes a product of its own.
    MfmaBlocks,
    /// Both halves of the wave hold all of k; results alternate between the halves.
    WmmaRepeated,
    /// The halves of the wave split both k and the rows of the result.
    Wmma,
}

/// A matrix instruction with its lane layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixOp {
    /// The intrinsic's name, without the suffixes of an overload.
    pub intrinsic: &'static str,
    /// Rows of A and D.
    pub m: u32,
    /// Columns of B and D.
    pub n: u32,
    /// The length of each sum.
    pub k: u32,
    /// The elements of A.
    pub a: MatrixElement,
    /// The elements of B.
    pub b: MatrixElement,
    /// The elements of C and D.
    pub accumulator: MatrixElement,
    pub(crate) layout: LaneLayout,
    pub(crate) families: &'static [Family],
}

impl MatrixOp {
    /// Every instruction whose layout is known. One intrinsic may have a row for each generation.
    pub fn all() -> impl Iterator<Item = &'static MatrixOp> {
        MATRIX_OPS.iter()
    }

    /// MFMA or WMMA.
    pub fn kind(&self) -> MatrixKind {
        match self.layout {
            LaneLayout::Mfma | LaneLayout::MfmaDouble | LaneLayout::MfmaBlocks => MatrixKind::Mfma,
            LaneLayout::WmmaRepeated | LaneLayout::Wmma => MatrixKind::Wmma,
        }
    }

    /// The wave size that the layout describes.
    pub fn wave(&self) -> Wave {
        match self.kind() {
            MatrixKind::Mfma => Wave::W64,
            MatrixKind::Wmma => Wave::W32,
        }
    }

    /// How many separate products one instruction computes.
    pub fn blocks(&self) -> u32 {
        self.block(self.wave().lanes() - 1) + 1
    }

    /// The product that a lane takes part in.
    pub fn block(&self, lane: u32) -> u32 {
        match self.layout {
            LaneLayout::MfmaBlocks => lane / self.m,
            _ => 0,
        }
    }

    /// Whether lanes 16 to 31 must hold the same A and B as lanes 0 to 15, as on gfx11.
    pub fn repeats_operands(&self) -> bool {
        self.layout == LaneLayout::WmmaRepeated
    }

    /// Whether each element of C and D has a register to itself, and an operand says which half of it, as on gfx11.
    pub fn spreads_results(&self) -> bool {
        self.repeats_operands() && self.accumulator.bits() == 16
    }

    /// How many elements of A, and of B, each lane holds. They are consecutive in k.
    pub fn operand_len(&self) -> u32 {
        match self.layout {
            LaneLayout::MfmaBlocks | LaneLayout::WmmaRepeated => self.k,
            _ => self.m * self.k / self.wave().lanes(),
        }
    }

    /// How many elements of C, and of D, each lane holds.
    pub fn result_len(&self) -> u32 {
        self.blocks() * self.m * self.n / self.wave().lanes()
    }

    /// Element `index` of a lane's operand: (row, k) for A, and (column, k) for B.
    pub fn operand_position(&self, lane: u32, index: u32) -> (u32, u32) {
        let first_k = lane / self.m * self.operand_len() % self.k;
        (lane % self.m, first_k + index)
    }

    /// As [`Self::operand_position`] for the `f8f6f4` instructions, whose elements have `bits` bits.
    ///
    /// Scales and mixed formats make the true order of k matter: the lanes take turns with 16 bytes each.
    pub fn mixed_operand_position(&self, lane: u32, index: u32, bits: u32) -> (u32, u32) {
        (lane % self.m, self.dealt(lane, index, self.m, 128 / bits))
    }

    /// The place of a lane's element `index`, where groups of `width` lanes take turns with `run` elements each.
    fn dealt(&self, lane: u32, index: u32, width: u32, run: u32) -> u32 {
        let group = lane / width;
        let groups = self.wave().lanes() / width;
        (index / run * groups + group) * run + index % run
    }

    /// Element `index` of a lane's C or D, as (row, column).
    pub fn result_position(&self, lane: u32, index: u32) -> (u32, u32) {
        let in_runs_of = |run| self.dealt(lane, index, self.n, run);
        let row = match self.layout {
            LaneLayout::MfmaBlocks => index,
            LaneLayout::MfmaDouble | LaneLayout::WmmaRepeated => in_runs_of(1),
            LaneLayout::Mfma => in_runs_of(4),
            LaneLayout::Wmma => in_runs_of(8),
        };
        (row, lane % self.n)
    }
}

impl Processor {
    /// The processor's matrix instructions whose layout is known.
    pub fn matrix_ops(self) -> impl Iterator<Item = &'static MatrixOp> {
        MatrixOp::all().filter(move |op| op.families.contains(&self.family()))
    }

    /// The instruction behind a full intrinsic name, with or without overload suffixes.
    pub fn matrix_op(self, intrinsic: &str) -> Option<&'static MatrixOp> {
        self.matrix_ops().find(|op| {
            let suffix = intrinsic.strip_prefix(op.intrinsic);
            suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(".v"))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn lanes_hold_every_element() {
        for op in MatrixOp::all() {
            let distinct = |len: u32, at: fn(&MatrixOp, u32, u32) -> (u32, u32), columns: u32| {
                let cells: BTreeSet<_> = (0..op.wave().lanes())
                    .flat_map(|lane| (0..len).map(move |i| (op.block(lane), at(op, lane, i))))
                    .filter(|&(_, (row, column))| row < op.m && column < columns)
                    .collect();
                assert_eq!(cells.len() as u32, op.blocks() * op.m * columns, "{op:?}");
            };
            distinct(op.operand_len(), MatrixOp::operand_position, op.k);
            distinct(op.result_len(), MatrixOp::result_position, op.n);
        }
    }

    #[test]
    fn layouts_follow_the_published_formulas() {
        let op = |target, name| {
            Processor::from_name(target)
                .unwrap()
                .matrix_op(name)
                .unwrap()
        };
        let mfma = op("gfx942", "llvm.amdgcn.mfma.f32.32x32x8f16");
        assert_eq!(mfma.operand_position(33, 2), (1, 6));
        assert_eq!(mfma.result_position(33, 6), (14, 1));
        let rdna3 = op("gfx1100", "llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v16f16");
        assert_eq!(rdna3.operand_position(17, 9), (1, 9));
        assert_eq!(rdna3.result_position(17, 3), (7, 1));
        let rdna4 = op("gfx1201", "llvm.amdgcn.wmma.f32.16x16x16.f16");
        assert_eq!(rdna4.operand_position(17, 2), (1, 10));
        assert_eq!(rdna4.result_position(17, 3), (11, 1));
    }
}
