//! A dense MFMA on another target, generated from the lane layouts of `wavegate-gpu`.
//!
//! The accumulators stay in their lanes. A and B are brought to where the target's instruction reads
//! them (`tiles`), or to each lane that needs them if there is no such instruction (`plain`).

mod factor;
mod plain;
mod tiles;

use wavegate_amdgpu::intrinsic::{MatrixCall, MatrixScale};
use wavegate_gpu::{MatrixElement, MatrixOp, MfmaBroadcast};
use wavegate_ir::build::{Ty, Val};
use wavegate_ir::{BinaryOp, IntPredicate};

use super::code::{Code, Obstacle, word};
use super::lanes::per_lane;
use crate::port::Port;
use factor::{Element, Factor, Side};
use tiles::Tiling;
pub(crate) use tiles::operand_type;

/// How many elements along k share a scale, which is a power of two in the format E8M0.
const SCALE_BLOCK: u32 = 32;
pub(crate) const SCALE_BIAS: u32 = 127;
const SCALE_NAN: u32 = 0xFF;

/// How one MFMA is to be computed.
pub(crate) struct Plan {
    source: &'static MatrixOp,
    /// The elements of A and B, as the call has them.
    elements: [Element; 2],
    tiling: Option<Tiling>,
}

impl Plan {
    pub fn new(port: &Port, source: &'static MatrixOp, call: &MatrixCall) -> Self {
        let elements = match call.formats {
            Some(formats) => formats.map(Element::Narrow),
            None => [source.a, source.b].map(Element::of),
        };
        Self {
            source,
            elements,
            tiling: Tiling::best(port, source, elements),
        }
    }

    /// The target's instruction that does the work, if one does.
    pub fn instruction(&self) -> Option<&'static MatrixOp> {
        self.tiling.as_ref().map(|tiling| tiling.op)
    }

    pub fn write(&self, code: &mut Code, call: &MatrixCall) -> Result<Val, Obstacle> {
        let source = self.source;
        let broadcast = MfmaBroadcast {
            cbsz: call.cbsz,
            abid: call.abid,
            blgp: call.blgp,
        };
        if source.accumulator == MatrixElement::F64 && broadcast != MfmaBroadcast::default() {
            return Err(
                "on f64, its `cbsz`, `abid` and `blgp` mean different things on different GPUs"
                    .into(),
            );
        }
        let [a_held, b_held] = match &self.tiling {
            Some(tiling) => [tiling.op.a, tiling.op.b],
            None => self.elements.map(Element::for_arithmetic),
        };
        let a = Factor::new(
            code,
            source,
            call,
            Side::A(broadcast),
            self.elements[0],
            a_held,
        )?;
        let b = Factor::new(
            code,
            source,
            call,
            Side::B(broadcast),
            self.elements[1],
            b_held,
        )?;
        let accumulate = |code: &mut Code, groups: &[Vec<u32>], sums: &[Val]| match &self.tiling {
            Some(tiling) => tiling.accumulate(code, [&a, &b], groups, sums),
            None => plain::accumulate(code, source, [&a, &b], &groups.concat(), sums),
        };

        let c = code.argument(call.c);
        let mut sums = code.unpack(&c);
        let Some(scales) = call.scales else {
            let sums = accumulate(code, &b.words_by_group, &sums)?;
            return Ok(code.vector_or_scalar(&sums));
        };
        // A scale folded into its operand could overflow where the product of both does not. So each
        // block is summed by itself, and then scaled.
        let scales = scales.map(|scale| biased_exponent(code, scale));
        let zeros = vec![Val::float(Ty::F32, 0.0); sums.len()];
        let words = SCALE_BLOCK * b_held.bits() / 32;
        for block in 0..source.k / SCALE_BLOCK {
            let group: Vec<u32> = (block * words..(block + 1) * words).collect();
            let partial = accumulate(code, &[group], &zeros)?;
            for ((index, sum), partial) in (0..).zip(&mut sums).zip(&partial) {
                let scaled = self.scaled(code, partial, &scales, block, index)?;
                *sum = code.op(BinaryOp::FAdd, sum, &scaled);
            }
        }
        Ok(code.vector_or_scalar(&sums))
    }

    /// The sum over `block` for element `index` of D, times its row's scale and its column's.
    fn scaled(
        &self,
        code: &mut Code,
        sum: &Val,
        [a, b]: &[Val; 2],
        block: u32,
        index: u32,
    ) -> Result<Val, Obstacle> {
        let position = |lane| self.source.result_position(lane, index);
        let first_holder = block * self.source.m;
        let of_row = code.shuffled(a, &per_lane(|lane| Some(first_holder + position(lane).0)))?;
        let of_column =
            code.shuffled(b, &per_lane(|lane| Some(first_holder + position(lane).1)))?;
        let both = code.binary(BinaryOp::Add, &of_row, &of_column);
        let exponent = code.op_with(BinaryOp::Sub, &both, 2 * SCALE_BIAS);
        let scaled = code.ldexp(sum, &exponent);
        let is_nan = code.test(IntPredicate::Sge, &exponent, 2 * SCALE_NAN);
        Ok(code.choose(&is_nan, &Val::float(Ty::F32, f64::NAN), &scaled))
    }
}

/// A lane's scale. NaN becomes a number so great that it still shows in the sum of two.
fn biased_exponent(code: &mut Code, scale: MatrixScale) -> Val {
    let bytes = code.argument(scale.value);
    let byte = code.field(&[bytes], scale.select % 4, 8);
    let is_nan = code.test(IntPredicate::Eq, &byte, SCALE_NAN);
    code.choose(&is_nan, &word(4 * SCALE_NAN), &byte)
}
