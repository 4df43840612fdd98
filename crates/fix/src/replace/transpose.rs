//! gfx950's transposing LDS reads, as one read for each element.

use wavegate_amdgpu::intrinsic::{IntegerOp, IntrinsicId, TransposeLoad};
use wavegate_ir::build::{Ty, Val};
use wavegate_ir::{BinaryOp, CastOp, Operand};

use super::code::{Code, Obstacle, word};
use super::lanes::{LANES, per_lane};
use crate::proof::{Affine, Threads};

/// Which bits of LDS become each element of a lane's result.
///
/// As the CDNA4 ISA manual describes `DS_READ_B64_TR_*` and `DS_READ_B96_TR_B6`: each lane names 64 or 96
/// bits, and each row of 16 lanes transposes the elements that it named.
#[derive(Clone, Copy)]
pub(crate) struct Transposition {
    element_bits: u32,
}

impl Transposition {
    pub fn of(load: TransposeLoad) -> Option<Self> {
        use TransposeLoad::{DsReadTr4, DsReadTr6, DsReadTr8, DsReadTr16};
        matches!(load, DsReadTr4 | DsReadTr6 | DsReadTr8 | DsReadTr16).then(|| Self {
            element_bits: load.element_bits(),
        })
    }

    fn elements(self) -> u32 {
        let named_bits = if self.straddles_bytes() { 96 } else { 64 };
        named_bits / self.element_bits
    }

    fn straddles_bytes(self) -> bool {
        !self.element_bits.is_power_of_two()
    }

    /// The lane whose address holds `element` of `lane`.
    fn source(self, lane: u32, element: u32) -> u32 {
        lane / 16 * 16 + (element * 16 + lane % 16) / self.elements()
    }

    /// How many bits past that address it lies.
    fn bit_offset(self, lane: u32) -> u32 {
        lane % self.elements() * self.element_bits
    }

    /// For each element and then each lane, how far its source's address is from the lane's own, if
    /// that is the same in every wave.
    pub fn distances(self, threads: Threads, address: &Affine) -> Option<Vec<u32>> {
        let mut distances = Vec::new();
        for element in 0..self.elements() {
            for lane in 0..LANES {
                let in_wave = |first: usize| {
                    let source = address.offset(first + self.source(lane, element) as usize);
                    source.wrapping_sub(address.offset(first + lane as usize)) as u32
                };
                let mut waves = (0..threads.count).step_by(threads.lanes);
                if waves.any(|first| in_wave(first) != in_wave(0)) {
                    return None;
                }
                distances.push(in_wave(0));
            }
        }
        Some(distances)
    }
}

/// With `distances` no address is fetched from another lane, and LLVM folds their differences into the reads.
pub(crate) fn read(
    code: &mut Code,
    transposition: Transposition,
    pointer: Operand,
    distances: Option<&[u32]>,
) -> Result<Val, Obstacle> {
    let pointer = code.argument(pointer);
    let bits = transposition.element_bits;
    // A half is read with its neighbour, since LLVM makes one `ds_read2_b32` of two dwords.
    let unit_bytes = if bits == 16 { 4 } else { 1 };
    let byte_offset = |lane| transposition.bit_offset(lane) / 8 / unit_bytes * unit_bytes;
    let address = code.cast(CastOp::PtrToInt, &pointer, Ty::I32);
    let unit = Ty::Int(8 * unit_bytes);
    let mut loaded = Vec::new();
    for element in 0..transposition.elements() {
        let at = match distances {
            Some(distances) => {
                let distances = &distances[(element * LANES) as usize..];
                let beyond_first = per_lane(|lane| {
                    let distance = distances[lane as usize].wrapping_sub(distances[0]);
                    Some(distance.wrapping_add(byte_offset(lane)))
                });
                let beyond_first = code.constant_per_lane(&beyond_first);
                let at = code.offset(&pointer, &beyond_first);
                code.offset(&at, &word(distances[0]))
            }
            None => {
                let sources = per_lane(|lane| Some(transposition.source(lane, element)));
                let fetched = code.shuffled(&address, &sources)?;
                let offset = code.constant_per_lane(&per_lane(|lane| Some(byte_offset(lane))));
                let at = code.op(BinaryOp::Add, &fetched, &offset);
                code.cast(CastOp::IntToPtr, &at, pointer.ty().clone())
            }
        };
        code.cost += 1;
        let first = code.load(unit.clone(), &at, unit_bytes);
        loaded.push(match transposition.straddles_bytes() {
            true => with_last_byte(code, transposition, &at, &first),
            false => first,
        });
    }
    if bits == 16 {
        return Ok(own_halves(code, &loaded));
    }
    if bits == 8 {
        // One instruction packs two elements.
        code.cost += transposition.elements() - 2;
        let vector = code.pack(unit, &loaded);
        return Ok(code.returned(&vector));
    }
    let shift = code.constant_per_lane(&per_lane(|lane| Some(transposition.bit_offset(lane) % 8)));
    let mut dwords = vec![word(0); (transposition.elements() * bits / 32) as usize];
    for (element, byte) in (0..).zip(&loaded) {
        let byte = code.cast(CastOp::ZExt, byte, Ty::I32);
        let shifted = code.binary(BinaryOp::LShr, &byte, &shift);
        let field = code.op_with(BinaryOp::And, &shifted, (1 << bits) - 1);
        code.add_field(&mut dwords, element, bits, &field);
    }
    Ok(code.joined(&dwords, code.result.clone()))
}

/// The low halves of `dwords` in an even lane, and the high halves in an odd one.
fn own_halves(code: &mut Code, dwords: &[Val]) -> Val {
    // `v_perm_b32` numbers the bytes of its second operand 0 to 3, and those of its first 4 to 7.
    const SELECTORS: [u32; 2] = [0x0504_0100, 0x0706_0302];
    let selector = code.constant_per_lane(&per_lane(|lane| Some(SELECTORS[lane as usize % 2])));
    let mut pairs = Vec::new();
    for [first, second] in dwords.as_chunks().0 {
        let permute = IntrinsicId::Integer(IntegerOp::Perm);
        pairs.push(code.intrinsic(permute, Ty::I32, &[second, first, &selector]));
    }
    code.joined(&pairs, code.result.clone())
}

/// `first`, which was loaded from `at`, below the byte in which each lane's element ends.
fn with_last_byte(code: &mut Code, transposition: Transposition, at: &Val, first: &Val) -> Val {
    let last_bit = |lane| transposition.bit_offset(lane) % 8 + transposition.element_bits - 1;
    let distance = code.constant_per_lane(&per_lane(|lane| Some(last_bit(lane) / 8)));
    let at = code.offset(at, &distance);
    let last = code.load(Ty::I8, &at, 1);
    code.cost += 2;
    let both = code.pack(Ty::I8, &[first.clone(), last]);
    code.bitcast(&both, Ty::I16)
}
