//! Matrix instructions, D = A x B + C, and which lane holds which element.
//!
//! A is indexed (row, k) and B (k, column). The numbering of k is a convention: any order that A
//! and B share gives the same sum.
//!
//! The layouts are those of AMD's Matrix Instruction Calculator 1.3.2. It lacks gfx950 and gfx1250,
//! which follow rocKE and AMD's emulator rocjitsu (`mma_exec.h`).

use std::sync::LazyLock;

use crate::matrix_rows::{COMMON_OPS, OTHER_OPS};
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
    I4,
    Fp8,
    Bf8,
    I8,
    F16,
    Bf16,
    /// An `f32` of which only the top ten bits of the mantissa count.
    Xf32,
    F32,
    I32,
    F64,
}

impl MatrixElement {
    /// The width of one element.
    pub const fn bits(self) -> u32 {
        match self {
            Self::I4 => 4,
            Self::Fp8 | Self::Bf8 | Self::I8 => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::Xf32 | Self::F32 | Self::I32 => 32,
            Self::F64 => 64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LaneLayout {
    /// Lanes split the blocks, and then k; results come in runs of four rows, or one of `f64`.
    Mfma,
    /// gfx11: every row of 16 lanes holds all of k; results alternate between those rows.
    WmmaRepeated,
    /// gfx12 and later: the rows of 16 lanes split both k and the rows of the result.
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
    /// The length of each sum, with the zeros of a sparse A.
    pub k: u32,
    /// The elements of A.
    pub a: MatrixElement,
    /// The elements of B.
    pub b: MatrixElement,
    /// The elements of C and D.
    pub accumulator: MatrixElement,
    pub(crate) layout: LaneLayout,
    pub(crate) wave: Wave,
    pub(crate) blocks: u32,
    pub(crate) is_sparse: bool,
    pub(crate) families: &'static [Family],
}

/// Every row, and each of RDNA's again for wave64.
static EVERY_OP: LazyLock<Vec<MatrixOp>> = LazyLock::new(|| {
    let mut ops = Vec::new();
    for op in COMMON_OPS.iter().chain(OTHER_OPS) {
        let waves = op.families[0].generation().facts().waves;
        ops.extend(waves.iter().map(|&wave| MatrixOp { wave, ..*op }));
    }
    ops
});

impl MatrixOp {
    /// The dense instructions that kernels are tiled with, at their default wave size. One intrinsic
    /// may have a row for each generation.
    pub fn all() -> impl Iterator<Item = &'static MatrixOp> {
        COMMON_OPS.iter()
    }

    /// Every instruction whose layout is known, the sparse and multi-block ones too, at each wave size.
    pub fn every() -> impl Iterator<Item = &'static MatrixOp> {
        EVERY_OP.iter()
    }

    /// MFMA or WMMA, dense or sparse.
    pub fn kind(&self) -> MatrixKind {
        match self.layout {
            LaneLayout::Mfma => MatrixKind::Mfma,
            LaneLayout::WmmaRepeated | LaneLayout::Wmma => MatrixKind::Wmma,
        }
    }

    /// The wave size that the layout describes.
    pub fn wave(&self) -> Wave {
        self.wave
    }

    /// How many separate products one instruction computes.
    pub fn blocks(&self) -> u32 {
        self.blocks
    }

    /// The product whose A and B a lane holds.
    pub fn block(&self, lane: u32) -> u32 {
        lane / self.m % self.blocks
    }

    /// Whether A stores two of every four elements along k, and an index operand says which.
    pub fn is_sparse(&self) -> bool {
        self.is_sparse
    }

    /// How many elements along k share a scale, if the intrinsic takes scales.
    pub fn scale_block(&self) -> Option<u32> {
        match self.intrinsic.split('.').nth(3) {
            Some("scale") => Some(32),
            Some("scale16") => Some(16),
            _ => None,
        }
    }

    /// The families that have it.
    pub fn families(&self) -> &'static [Family] {
        self.families
    }

    /// Whether its wave size is the default one of its processors.
    pub fn is_at_default_wave(&self) -> bool {
        self.wave == self.families[0].generation().facts().waves[0]
    }

    /// Whether immediates choose the formats of A and B: the `f8f6f4` instructions.
    pub fn has_mixed_formats(&self) -> bool {
        self.intrinsic.ends_with(".f8f6f4")
    }

    /// Whether every row of 16 lanes must hold the same A and B as lanes 0 to 15, as on gfx11.
    pub fn repeats_operands(&self) -> bool {
        self.layout == LaneLayout::WmmaRepeated
    }

    /// Whether each element of C and D has a register to itself, and an operand says which half of it, as on gfx11.
    pub fn spreads_results(&self) -> bool {
        self.repeats_operands() && self.accumulator.bits() == 16
    }

    /// How many lanes hold B, and a dense A. The rest are not read.
    pub fn operand_lanes(&self) -> u32 {
        self.lanes_holding(self.k)
    }

    /// How many elements of B, and of a dense A, each of those lanes holds.
    pub fn operand_len(&self) -> u32 {
        if self.repeats_operands() {
            return self.k;
        }
        self.blocks * self.m * self.k / self.operand_lanes()
    }

    /// Element `index` of a lane's operand: (row, k) for a dense A, and (column, k) for B.
    pub fn operand_position(&self, lane: u32, index: u32) -> (u32, u32) {
        let k = if self.repeats_operands() {
            index
        } else if self.is_sparse && self.kind() == MatrixKind::Mfma {
            // The groups of lanes take turns with 16 bytes of B each.
            self.dealt(lane, index, 128 / self.b.bits())
        } else {
            self.k_group(lane, self.operand_lanes()) * self.operand_len() + index
        };
        (lane % self.m, k)
    }

    /// As [`Self::operand_position`] for the `f8f6f4` instructions, whose elements have `bits` bits.
    ///
    /// Scales and mixed formats make the true order of k matter: the groups of lanes take turns with
    /// 16 elements of 8 bits, or 32 narrower ones.
    pub fn mixed_operand_position(&self, lane: u32, index: u32, bits: u32) -> (u32, u32) {
        let run = if bits == 8 { 16 } else { 32 };
        (lane % self.m, self.dealt(lane, index, run))
    }

    /// How many lanes hold a sparse A and its indices.
    pub fn sparse_lanes(&self) -> u32 {
        self.lanes_holding(self.k / 2)
    }

    /// How many elements of a sparse A each of those lanes stores. Element `i` has the 2-bit index
    /// at bit `2 * i` of the lane's index set, and the index operand holds as many sets as fit.
    pub fn sparse_len(&self) -> u32 {
        self.m * self.k / 2 / self.sparse_lanes()
    }

    /// Stored element `index` of a lane's sparse A, as (row, k), where its 2-bit index is `selector`.
    pub fn sparse_position(&self, lane: u32, index: u32, selector: u32) -> (u32, u32) {
        let stored = self.k_group(lane, self.sparse_lanes()) * self.sparse_len() + index;
        (lane % self.m, stored / 2 * 4 + selector)
    }

    /// How many elements of C, and of D, each lane holds.
    pub fn result_len(&self) -> u32 {
        self.blocks * self.m * self.n / self.wave.lanes()
    }

    /// The product that element `index` of a lane's C or D belongs to.
    pub fn result_block(&self, lane: u32, index: u32) -> u32 {
        if self.blocks_share_registers() {
            return self.block(lane);
        }
        index / (self.result_len() / self.blocks)
    }

    /// Element `index` of a lane's C or D, as (row, column) of its product.
    pub fn result_position(&self, lane: u32, index: u32) -> (u32, u32) {
        let row = match self.layout {
            LaneLayout::Mfma => {
                let run = if self.accumulator.bits() == 64 { 1 } else { 4 };
                if self.blocks_share_registers() {
                    lane / (self.n * self.blocks) * run + index
                } else {
                    self.dealt(lane, index % (self.result_len() / self.blocks), run)
                }
            }
            LaneLayout::WmmaRepeated => self.dealt(lane, index, 1),
            LaneLayout::Wmma => self.wmma_group(lane) * self.result_len() + index,
        };
        (row, lane % self.n)
    }

    /// Whether one product is too small to fill a register of every lane.
    fn blocks_share_registers(&self) -> bool {
        self.m * self.n < self.wave.lanes()
    }

    /// A lane holds at least a dword, so an operand of `k` narrow elements leaves half a wave64 idle.
    fn lanes_holding(&self, k: u32) -> u32 {
        if self.repeats_operands() {
            return self.wave.lanes();
        }
        let dwords = self.blocks * self.m * k * self.a.bits() / 32;
        dwords.min(self.wave.lanes())
    }

    /// Which share of k a lane has, of an operand that `lanes` lanes hold.
    fn k_group(&self, lane: u32, lanes: u32) -> u32 {
        let is_narrow_wmma = self.layout == LaneLayout::Wmma && self.a.bits() <= 8;
        if is_narrow_wmma && lanes == self.wave.lanes() {
            return self.wmma_group(lane);
        }
        lane / (self.m * self.blocks)
    }

    /// The order of gfx12's rows of 16 lanes. In wave64, lane `l + 32` has the second half of what
    /// lane `l` has in wave32.
    fn wmma_group(&self, lane: u32) -> u32 {
        let halves = self.wave.lanes() / 32;
        lane % 32 / 16 * halves + lane / 32
    }

    /// The place of a lane's element `index`, where groups of `m` lanes take turns with `run` elements each.
    fn dealt(&self, lane: u32, index: u32, run: u32) -> u32 {
        let group = lane / self.m;
        let groups = self.wave.lanes() / self.m;
        (index / run * groups + group) * run + index % run
    }
}

/// The operands `cbsz`, `abid` and `blgp` of a dense MFMA, which make lanes read A and B from other
/// lanes. The `f64` ones of CDNA3, the sparse and the `f8f6f4` ones give these fields other meanings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MfmaBroadcast {
    /// Runs of `2^cbsz` blocks share one A.
    pub cbsz: u32,
    /// Which block of each run supplies it.
    pub abid: u32,
    /// The pattern in which B's lanes are read.
    pub blgp: u32,
}

impl MfmaBroadcast {
    /// The lane whose A stands in for that of `lane`, or `None` if `op` has too few blocks for that.
    pub fn a_lane(self, op: &MatrixOp, lane: u32) -> Option<u32> {
        if self.cbsz == 0 {
            return Some(lane);
        }
        let run = 1u32.checked_shl(self.cbsz)?;
        if run > op.blocks || self.abid >= run {
            return None;
        }
        let first_of_run = lane - op.block(lane) % run * op.m;
        Some(first_of_run + self.abid * op.m)
    }

    /// The lane whose B stands in for that of `lane`, or `None` if there is no such pattern.
    pub fn b_lane(self, lane: u32) -> Option<u32> {
        match self.blgp {
            0 => Some(lane),
            1 | 2 => Some(lane % 32 + 32 * (self.blgp - 1)),
            3 => Some((lane + 16) % 64),
            4..=7 => Some(lane % 16 + 16 * (self.blgp - 4)),
            _ => None,
        }
    }
}

impl Processor {
    /// The processor's share of [`MatrixOp::all`].
    pub fn matrix_ops(self) -> impl Iterator<Item = &'static MatrixOp> {
        MatrixOp::all().filter(move |op| op.families.contains(&self.family()))
    }

    /// The processor's share of [`MatrixOp::every`], at one wave size.
    pub fn matrix_ops_in(self, wave: Wave) -> impl Iterator<Item = &'static MatrixOp> {
        MatrixOp::every().filter(move |op| op.wave == wave && op.families.contains(&self.family()))
    }

    /// The instruction behind a full intrinsic name, at the default wave size.
    pub fn matrix_op(self, intrinsic: &str) -> Option<&'static MatrixOp> {
        self.matrix_op_in(self.default_wave(), intrinsic)
    }

    /// The instruction behind a full intrinsic name, with or without overload suffixes.
    pub fn matrix_op_in(self, wave: Wave, intrinsic: &str) -> Option<&'static MatrixOp> {
        self.matrix_ops_in(wave).find(|op| {
            let suffix = intrinsic.strip_prefix(op.intrinsic);
            suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(".v"))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Checks that `lanes` lanes of `len` elements fill every product's `op.m` by `columns` cells.
    fn assert_fills(
        op: &MatrixOp,
        [lanes, len, columns]: [u32; 3],
        cell: impl Fn(u32, u32) -> (u32, (u32, u32)),
    ) {
        let mut cells = BTreeSet::new();
        for lane in 0..lanes {
            for index in 0..len {
                let (block, (row, column)) = cell(lane, index);
                assert!(
                    block < op.blocks() && row < op.m && column < columns,
                    "{op:?}"
                );
                cells.insert((block, row, column));
            }
        }
        assert_eq!(cells.len() as u32, op.blocks() * op.m * columns, "{op:?}");
    }

    #[test]
    fn lanes_hold_every_element() {
        for op in MatrixOp::every() {
            assert_fills(
                op,
                [op.operand_lanes(), op.operand_len(), op.k],
                |lane, index| (op.block(lane), op.operand_position(lane, index)),
            );
            assert_fills(
                op,
                [op.wave().lanes(), op.result_len(), op.n],
                |lane, index| {
                    (
                        op.result_block(lane, index),
                        op.result_position(lane, index),
                    )
                },
            );
        }
    }

    #[test]
    fn a_sparse_operand_can_reach_every_element() {
        for op in MatrixOp::every().filter(|op| op.is_sparse()) {
            assert_fills(
                op,
                [op.sparse_lanes(), op.sparse_len() * 4, op.k],
                |lane, choice| (0, op.sparse_position(lane, choice / 4, choice % 4)),
            );
        }
    }

    #[test]
    fn wave64_and_multi_block_layouts_follow_the_published_formulas() {
        let op = |target, name| {
            Processor::from_name(target)
                .unwrap()
                .matrix_op_in(Wave::W64, name)
                .unwrap()
        };
        let rdna3 = op("gfx1100", "llvm.amdgcn.wmma.f32.16x16x16.f16");
        assert_eq!(rdna3.result_position(33, 3), (14, 1));
        let rdna4 = op("gfx1201", "llvm.amdgcn.wmma.i32.16x16x16.iu8");
        assert_eq!(rdna4.operand_position(33, 2), (1, 6));
        assert_eq!(rdna4.result_position(17, 3), (11, 1));
        let blocks = op("gfx942", "llvm.amdgcn.mfma.f32.16x16x4f16");
        assert_eq!(blocks.block(33), 2);
        assert_eq!(blocks.result_block(33, 5), 1);
        assert_eq!(blocks.result_position(33, 5), (9, 1));
        let broadcast = MfmaBroadcast {
            cbsz: 1,
            abid: 1,
            blgp: 6,
        };
        assert_eq!(broadcast.a_lane(blocks, 33), Some(49));
        assert_eq!(broadcast.b_lane(1), Some(33));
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
