//! Dot products of the elements that two dwords pack. A sum of floats is exact, and rounded once.

use wavegate_amdgpu::intrinsic::{DotCall, DotOp};
use wavegate_ir::Operand;

use super::cast::Int;
use super::lanewise::any;
use super::{exactly, math};
use crate::decode::Decoder;
use crate::float::Format;
use crate::register::Reg;
use crate::report::Ran;

/// A dot product with its modifiers.
#[derive(Clone, Copy)]
pub(super) struct Dot {
    pub op: DotOp,
    pub signed: [bool; 2],
    pub clamp: bool,
}

pub(super) fn decode(d: &mut Decoder, call: DotCall) -> Ran<Vec<Reg>> {
    let DotCall {
        op, signed, clamp, ..
    } = call;
    let inputs = operands(d, &[call.a, call.b, call.sum])?;
    Ok(vec![Dot { op, signed, clamp }.apply(d, inputs)])
}

/// A, B and the sum as one register each.
pub(super) fn operands(d: &mut Decoder, operands: &[Operand]) -> Ran<[Reg; 3]> {
    let mut dwords = Vec::new();
    for operand in operands {
        dwords.extend(d.split(operand, 32)?);
    }
    exactly(&dwords)
}

impl Dot {
    pub fn apply(self, d: &mut Decoder, inputs: [Reg; 3]) -> Reg {
        let width = 32 / self.op.count();
        let shifts = (0..32).step_by(width as usize);
        let Some(formats) = self.op.formats() else {
            let [left, right] = self.signed.map(|is_signed| Int::new(width, is_signed));
            let total = Int::new(32, !self.op.is_unsigned());
            return any(d, 32, inputs, move |[a, b, sum]| {
                let product = |shift| left.number(a >> shift) * right.number(b >> shift);
                let exact = total.number(sum) + shifts.clone().map(product).sum::<i128>();
                if self.clamp {
                    total.saturate(exact)
                } else {
                    exact as u64
                }
            });
        };
        let is_fnuz = d.target.processor.has_fnuz_fp8();
        let [left, right, total] = formats.map(|format| Format::named(format, is_fnuz));
        let result = any(d, total.bits(), inputs, move |[a, b, sum]| {
            let product = |shift| left.decode(a >> shift) * right.decode(b >> shift);
            total.encode(shifts.clone().map(product).sum::<f64>() + total.decode(sum))
        });
        if self.clamp {
            math::clamped(d, total, result)
        } else {
            result
        }
    }
}
