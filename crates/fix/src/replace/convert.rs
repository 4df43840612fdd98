//! Conversions to and from floats of 4, 6 and 8 bits.

use wavegate_amdgpu::intrinsic::{ControlOp, ConversionCall, IntrinsicId, NumberFormat, Scaling};
use wavegate_ir::build::{Ty, Val};
use wavegate_ir::{BinaryOp, CastOp, IntPredicate};

use super::code::{Code, Obstacle, word};
use super::minifloat::{Minifloat, floats, floats_of_pair, is_finite};

/// `hwreg(HW_REG_MODE, 23, 1)`: FP16_OVFL, with which an overflow saturates. It is clear at launch.
pub(crate) const OVERFLOW_MODE: u32 = 1 | 23 << 6;

/// `reads_mode` says whether the kernel may have set [`OVERFLOW_MODE`].
pub(crate) fn convert(
    code: &mut Code,
    call: ConversionCall,
    reads_mode: bool,
) -> Result<Val, Obstacle> {
    let op = call.op;
    if op.is_stochastic || op.scaling == Scaling::Packed {
        return Err("wavegate has no replacement that gives the same bits".into());
    }
    let fp8 = code.port.fp8;
    // Only the exponent of a scale counts.
    let exponent = call.scale.map(|scale| {
        let scale = code.argument(scale);
        let bits = code.bitcast(&scale, Ty::I32);
        let shifted = code.binary_int(BinaryOp::LShr, &bits, 23);
        let biased = code.op_with(BinaryOp::And, &shifted, 0xFF);
        code.op_with(BinaryOp::Sub, &biased, 127)
    });
    match (Minifloat::of(op.from, fp8), Minifloat::of(op.to, fp8)) {
        (Some(from), None) => Ok(widen(code, call, from, exponent.as_ref())),
        (None, Some(to)) => Ok(narrow(code, call, to, exponent.as_ref(), reads_mode)),
        _ => Err("wavegate has no replacement for it".into()),
    }
}

fn widen(code: &mut Code, call: ConversionCall, from: Minifloat, exponent: Option<&Val>) -> Val {
    let count = call.op.count;
    let source = code.argument(call.sources[0]);
    let dwords = code.dwords(&source);
    // The hardware reads only as many bits of the selector as it needs.
    let runs = dwords.len() as u32 * 32 / (count * from.bits);
    let first = call.source_select % runs * count;
    let mut values = Vec::new();
    if count == 1 {
        values.push(from.widen_one(code, &dwords, first));
    }
    for pair in 0..count / 2 {
        let halves = from.widen_pair(code, &dwords, first + 2 * pair);
        values.extend(floats_of_pair(code, &halves, NumberFormat::F16));
    }
    let element = code.result.scalar().clone();
    for value in &mut values {
        if let Some(exponent) = exponent {
            *value = code.ldexp(value, exponent);
        }
        *value = code.convert(CastOp::FpTrunc, value, element.clone());
    }
    match call.old {
        Some(old) => {
            let old = code.argument(old);
            code.insert_element(&old, &values[0], &word(call.result_select))
        }
        None => code.vector_or_scalar(&values),
    }
}

fn narrow(
    code: &mut Code,
    call: ConversionCall,
    to: Minifloat,
    exponent: Option<&Val>,
    reads_mode: bool,
) -> Val {
    let op = call.op;
    let per_source = op.count / call.sources.len() as u32;
    let mut values = Vec::new();
    for &source in call.sources {
        let source = code.argument(source);
        let dwords = code.dwords(&source);
        values.extend(floats(code, &dwords, op.from, per_source));
    }
    if op.is_interleaved {
        let place = |index: u32| (index % 2 * per_source + index / 2) as usize;
        values = (0..op.count)
            .map(|index| values[place(index)].clone())
            .collect();
    }
    let negated = exponent.map(|exponent| code.binary(BinaryOp::Sub, &word(0), exponent));
    let is_saturating = (reads_mode && to.bits == 8).then(|| {
        let get = IntrinsicId::Control(ControlOp::GetReg);
        let mode = code.intrinsic(get, Ty::I32, &[&word(OVERFLOW_MODE)]);
        code.test(IntPredicate::Ne, &mode, 0)
    });

    let run_bits = op.count * to.bits;
    let mut dwords = vec![word(0); run_bits.div_ceil(32) as usize];
    let mut first = 0;
    if let Some(old) = call.old {
        let run = call.result_select % (32 / run_bits);
        first = run * op.count;
        let old = code.argument(old);
        let old = code.bitcast(&old, Ty::I32);
        let written = ((1 << run_bits) - 1) << (run * run_bits);
        dwords[0] = code.op_with(BinaryOp::And, &old, !written);
    }
    for (index, value) in (first..).zip(&values) {
        let saturates = is_saturating.as_ref().map(|mode| {
            let is_finite = is_finite(code, value);
            code.op(BinaryOp::And, mode, &is_finite)
        });
        let scaled = negated
            .as_ref()
            .map_or(value.clone(), |by| code.ldexp(value, by));
        let narrowed = to.narrow(code, &scaled, saturates.as_ref());
        code.add_field(&mut dwords, index, to.bits, &narrowed);
    }
    code.joined(&dwords, code.result.clone())
}
