//! A matrix product on the target's own instruction.
//!
//! Each run of the source's accumulator registers is the C and D of the target's instruction. That
//! fixes which row of A and which column of B must stand at each of its rows and columns. Where the
//! lanes disagree about that, as the two halves of a 32-column tile do, each party gets an instruction
//! of its own and keeps only its own lanes of the result. Any order of k will do that A and B share.

use wavegate_gpu::{MatrixElement, MatrixKind, MatrixOp, Wave};
use wavegate_ir::build::{Ty, Val};

use super::factor::{Element, Factor, Line, lines_of_result};
use crate::port::Port;
use crate::replace::code::{Code, Obstacle, dwords_type, word};
use crate::replace::lanes::{LANES, Wanted};

/// An operand of more dwords belongs to an `f8f6f4` instruction, which is never a replacement.
const MAX_MFMA_DWORDS: u32 = 4;

/// One use of the target's instruction, for all of k.
struct Tile {
    /// The first of the source's accumulator registers.
    first_register: usize,
    /// The lanes whose results it computes.
    lanes: u64,
    /// What stands at each row of its A, and at each column of its B.
    lines: [Vec<Option<Line>>; 2],
}

pub(super) struct Tiling {
    pub op: &'static MatrixOp,
    tiles: Vec<Tile>,
}

impl Tiling {
    /// The tiling with the least work, if the target has an instruction for these elements.
    pub fn best(port: &Port, source: &MatrixOp, [a, b]: [Element; 2]) -> Option<Self> {
        let suits = |op: &&MatrixOp| {
            let is_plain =
                !op.is_sparse() && op.blocks() == 1 && dwords_of_group(op) <= MAX_MFMA_DWORDS;
            let is_no_larger = op.m <= source.m * source.blocks()
                && source.result_len().is_multiple_of(op.result_len());
            let has_types =
                op.accumulator == source.accumulator && a.fits(port, op.a) && b.fits(port, op.b);
            is_plain && is_no_larger && has_types && op.a.bits() <= 32 && port.has(op.intrinsic)
        };
        let candidates = port.to.matrix_ops_in(Wave::W64).filter(suits);
        candidates
            .filter_map(|op| Self::new(source, op))
            .min_by_key(|tiling| {
                let op = tiling.op;
                let instructions = tiling.tiles.len() as u32 * source.k.div_ceil(op.k);
                let work = instructions * op.m * op.n * op.k;
                (op.a.bits(), work, instructions, op.a != MatrixElement::F16)
            })
    }

    /// `None` if one lane needs two lines in the same place, as where its run of registers spans blocks.
    fn new(source: &MatrixOp, op: &'static MatrixOp) -> Option<Self> {
        let mut tiles = Vec::new();
        for first in (0..source.result_len()).step_by(op.result_len() as usize) {
            let needs = |lane: u32| {
                (0..op.result_len()).flat_map(move |index| {
                    let (row, column) = op.result_position(lane, index);
                    let [of_a, of_b] = lines_of_result(source, lane, first + index);
                    [(0, row as usize, of_a), (1, column as usize, of_b)]
                })
            };
            let mut parties: Vec<Tile> = Vec::new();
            for lane in 0..LANES {
                let agrees = |tile: &Tile| {
                    needs(lane)
                        .all(|(side, at, line)| tile.lines[side][at].is_none_or(|own| own == line))
                };
                let party = parties.iter().position(agrees).unwrap_or(parties.len());
                if party == parties.len() {
                    parties.push(Tile {
                        first_register: first as usize,
                        lanes: 0,
                        lines: [op.m, op.n].map(|count| vec![None; count as usize]),
                    });
                }
                parties[party].lanes |= 1 << lane;
                for (side, at, line) in needs(lane) {
                    if *parties[party].lines[side][at].get_or_insert(line) != line {
                        return None;
                    }
                }
            }
            share_rows(&mut parties);
            tiles.append(&mut parties);
        }
        Some(Self { op, tiles })
    }

    /// Adds to `sums` the products over the words of `groups`. Each group's words stay in its part
    /// of the wave, so where the instructions have as many groups, no word changes its lane for k.
    pub fn accumulate(
        &self,
        code: &mut Code,
        factors: [&Factor; 2],
        groups: &[Vec<u32>],
        sums: &[Val],
    ) -> Result<Vec<Val>, Obstacle> {
        let op = self.op;
        let dwords = dwords_of_group(op) as usize;
        let ratio = ((LANES / op.m) as usize).div_ceil(groups.len());
        let word_at = |step: usize, group: usize, dword: usize| {
            let index = (step * ratio + group % ratio) * dwords + dword;
            groups[group / ratio].get(index).copied()
        };
        let mut results = sums.to_vec();
        let mut gathered = Vec::new();
        for tile in &self.tiles {
            let registers = tile.first_register..tile.first_register + op.result_len() as usize;
            let mut sum = code.vector_or_scalar(&sums[registers.clone()]);
            for step in 0..groups[0].len().div_ceil(ratio * dwords) {
                let mut operands = Vec::new();
                for (side, lines) in tile.lines.iter().enumerate() {
                    let key = (side, step, lines);
                    if let Some((_, known)) = gathered.iter().find(|(own, _)| *own == key) {
                        operands.push(Val::clone(known));
                        continue;
                    }
                    let word = |group, dword| word_at(step, group, dword);
                    let operand = self.operand(code, factors[side], lines, word)?;
                    gathered.push((key, operand.clone()));
                    operands.push(operand);
                }
                sum = self.call(code, &operands[0], &operands[1], &sum);
            }
            let is_first = tile.lanes & 1 == 1;
            for (result, new) in results[registers].iter_mut().zip(code.unpack(&sum)) {
                *result = if is_first {
                    new
                } else {
                    code.blend(tile.lanes, &new, result)
                };
            }
        }
        Ok(results)
    }

    /// A or B for the target's instruction. Where `word_at` has no word, both get zeros.
    fn operand(
        &self,
        code: &mut Code,
        factor: &Factor,
        lines: &[Option<Line>],
        word_at: impl Fn(usize, usize) -> Option<u32>,
    ) -> Result<Val, Obstacle> {
        let op = self.op;
        let per_group = dwords_of_group(op);
        let mut dwords = Vec::new();
        for dword in 0..op.operand_len() * op.a.bits() / 32 {
            let wanted = |lane: u32| {
                let group = if op.repeats_operands() {
                    dword / per_group
                } else {
                    lane / op.m
                };
                let word = word_at(group as usize, (dword % per_group) as usize);
                match (lines[op.operand_position(lane, 0).0 as usize], word) {
                    (_, None) => Wanted::Zero,
                    (Some(line), Some(word)) => factor.holder(line, word),
                    // The copies of an operand must agree even where its results are not used.
                    (None, _) if op.repeats_operands() => Wanted::Zero,
                    (None, _) => Wanted::Anything,
                }
            };
            dwords.push(code.gather(&factor.registers, wanted)?);
        }
        Ok(code.joined(&dwords, operand_type(op, factor.element)))
    }

    fn call(&self, code: &mut Code, a: &Val, b: &Val, c: &Val) -> Val {
        let name = self.op.intrinsic;
        let result = c.ty().clone();
        let overload = [c.ty(), a.ty()];
        code.cost += 1;
        match (self.op.kind(), self.op.accumulator) {
            (MatrixKind::Mfma, _) => {
                code.call(result, name, &[a, b, c, &word(0), &word(0), &word(0)])
            }
            (MatrixKind::Wmma, MatrixElement::I32) => {
                let signed = Val::bool(true);
                let clamp = Val::bool(false);
                code.call_overload(
                    result,
                    name,
                    &overload,
                    &[&signed, a, &signed, b, c, &clamp],
                )
            }
            (MatrixKind::Wmma, _) => code.call_overload(result, name, &overload, &[a, b, c]),
        }
    }
}

/// How many dwords of k each group of `m` lanes supplies, as if no group repeated another.
fn dwords_of_group(op: &MatrixOp) -> u32 {
    op.m * op.k * op.a.bits() / 32 / LANES
}

/// Lets all parties use one A, if no two need different rows in the same place.
fn share_rows(parties: &mut [Tile]) {
    let mut shared = parties[0].lines[0].clone();
    for party in parties.iter() {
        for (shared, own) in shared.iter_mut().zip(&party.lines[0]) {
            if own.is_some_and(|own| *shared.get_or_insert(own) != own) {
                return;
            }
        }
    }
    for party in parties {
        party.lines[0].clone_from(&shared);
    }
}

/// The type that the intrinsic gives to A or B, as in LLVM's IntrinsicsAMDGPU.td.
pub(crate) fn operand_type(op: &MatrixOp, element: MatrixElement) -> Ty {
    let len = op.operand_len();
    let dwords = len * element.bits() / 32;
    let is_mfma = op.kind() == MatrixKind::Mfma;
    match element {
        MatrixElement::F16 => Ty::vector(len, Ty::F16),
        MatrixElement::Bf16 if is_mfma && len == 8 => Ty::vector(len, Ty::BF16),
        MatrixElement::Bf16 => Ty::vector(len, Ty::I16),
        MatrixElement::F32 | MatrixElement::Xf32 if len == 1 => Ty::F32,
        MatrixElement::F32 | MatrixElement::Xf32 => Ty::vector(len, Ty::F32),
        MatrixElement::F64 => Ty::F64,
        _ if is_mfma && dwords == 2 => Ty::I64,
        _ => dwords_type(dwords),
    }
}
