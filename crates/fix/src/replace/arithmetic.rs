//! Dot products, and the integer instructions that only newer GPUs have.

use wavegate_amdgpu::intrinsic::{DotCall, IntegerOp, IntrinsicId, MathOp};
use wavegate_ir::build::{Ty, Val};
use wavegate_ir::{BinaryOp, CastOp, Operand};

use super::code::{Code, word};
use super::minifloat::floats;

pub(crate) fn dot(code: &mut Code, call: DotCall) -> Val {
    let count = call.op.count();
    let [a, b] = [call.a, call.b].map(|factors| {
        let factors = code.argument(factors);
        code.dwords(&factors)
    });
    let start = code.argument(call.sum);
    let Some([a_format, b_format, _]) = call.op.formats() else {
        let a = integers(code, &a[0], count, call.signed[0]);
        let b = integers(code, &b[0], count, call.signed[1]);
        return integer_dot(code, call, &a, &b, &start);
    };
    let a = floats(code, &a, a_format, count);
    let b = floats(code, &b, b_format, count);
    let start = code.dwords(&start);
    let mut sum = floats(
        code,
        &start,
        call.op.formats().map_or(a_format, |[.., sum]| sum),
        1,
    )
    .remove(0);
    for (a, b) in a.iter().zip(&b) {
        sum = code.fma(a, b, &sum);
    }
    if call.clamp {
        for (op, bound) in [(MathOp::MaxNum, 0.0), (MathOp::MinNum, 1.0)] {
            sum = code.overloaded(IntrinsicId::Math(op), &[&sum, &Val::float(Ty::F32, bound)]);
        }
    }
    // Older LLVMs give a bf16 result the type `i16`.
    let result = code.result.clone();
    let float = if result == Ty::I16 {
        Ty::BF16
    } else {
        result.clone()
    };
    let sum = code.convert(CastOp::FpTrunc, &sum, float);
    code.bitcast(&sum, result)
}

/// The `count` integers that fill a dword, as `i32`s.
pub(super) fn integers(code: &mut Code, dword: &Val, count: u32, is_signed: bool) -> Vec<Val> {
    let width = 32 / count;
    let down = if is_signed {
        BinaryOp::AShr
    } else {
        BinaryOp::LShr
    };
    let element = |index| {
        let at_top = code.binary_int(BinaryOp::Shl, dword, 32 - width * (index + 1));
        code.op_with(down, &at_top, 32 - width)
    };
    (0..count).map(element).collect()
}

fn integer_dot(code: &mut Code, call: DotCall, a: &[Val], b: &[Val], start: &Val) -> Val {
    let is_unsigned = call.op.is_unsigned();
    let extension = if is_unsigned {
        CastOp::ZExt
    } else {
        CastOp::SExt
    };
    let ty = if call.clamp { Ty::I64 } else { Ty::I32 };
    let mut sum = code.convert(extension, start, ty.clone());
    for (a, b) in a.iter().zip(b) {
        let product = code.op(BinaryOp::Mul, a, b);
        let product = code.convert(extension, &product, ty.clone());
        sum = code.op(BinaryOp::Add, &sum, &product);
    }
    if call.clamp {
        let range = if is_unsigned {
            [0, u32::MAX.into()]
        } else {
            [i32::MIN.into(), i32::MAX.into()]
        };
        sum = clamped(code, &sum, range);
    }
    code.convert(CastOp::Trunc, &sum, Ty::I32)
}

fn clamped(code: &mut Code, value: &Val, [least, most]: [i64; 2]) -> Val {
    let bound = |bound| Val::int(value.ty().clone(), bound);
    let raised = code.overloaded(
        IntrinsicId::Integer(IntegerOp::SMax),
        &[value, &bound(least)],
    );
    code.overloaded(
        IntrinsicId::Integer(IntegerOp::SMin),
        &[&raised, &bound(most)],
    )
}

/// `v_bitop3`: bit `4a + 2b + c` of `table` is the result for the bits a, b and c.
pub(crate) fn bitop3(code: &mut Code, operands: [Operand; 3], table: u32) -> Val {
    let operands = operands.map(|operand| code.argument(operand));
    truth_table(code, &operands, table)
}

fn truth_table(code: &mut Code, operands: &[Val], table: u32) -> Val {
    let Some((first, rest)) = operands.split_first() else {
        return Val::int(code.result.clone(), -i64::from(table & 1));
    };
    let if_clear = truth_table(code, rest, table);
    let if_set = truth_table(code, rest, table >> (1 << rest.len()));
    if if_clear == if_set {
        return if_set;
    }
    // These three are one `v_bfi`.
    let differing = code.binary(BinaryOp::Xor, &if_clear, &if_set);
    let flipped = code.binary(BinaryOp::And, first, &differing);
    code.op(BinaryOp::Xor, &if_clear, &flipped)
}

/// `v_ashr_pk_i8_i32` or `v_ashr_pk_u8_i32`: two values are shifted, and saturated to a byte each.
pub(crate) fn shift_and_pack(
    code: &mut Code,
    [low, high, shift]: [Operand; 3],
    is_signed: bool,
) -> Val {
    let shift = code.argument(shift);
    let shift = code.binary_int(BinaryOp::And, &shift, 31);
    let range = if is_signed { [-128, 127] } else { [0, 255] };
    let mut packed = [word(0)];
    for (index, value) in (0..).zip([low, high]) {
        let value = code.argument(value);
        let shifted = code.op(BinaryOp::AShr, &value, &shift);
        let saturated = clamped(code, &shifted, range);
        let byte = code.op_with(BinaryOp::And, &saturated, 0xFF);
        code.add_field(&mut packed, index, 8, &byte);
    }
    code.joined(&packed, code.result.clone())
}

/// `v_prng_b32`: a step of the shift register that the CDNA4 ISA manual gives.
pub(crate) fn prng(code: &mut Code, state: Operand) -> Val {
    const FEEDBACK: u32 = 197;
    let state = code.argument(state);
    let shifted = code.op_with(BinaryOp::Shl, &state, 1);
    let top = code.op_with(BinaryOp::AShr, &state, 31);
    let feedback = code.op_with(BinaryOp::And, &top, FEEDBACK);
    code.op(BinaryOp::Xor, &shifted, &feedback)
}
