//! What ALU instructions compute from their sources, on the vector and the scalar unit alike.
//!
//! The definitions are the pseudocode of the CDNA4 and RDNA4 ISA manuals.

use wavegate_amdgpu::asm::{Alu, AluOp, AluType, Condition};
use wavegate_amdgpu::intrinsic::{IntegerOp, MathOp};
use wavegate_ir::{BinaryOp, FloatPredicate, IntPredicate};

use super::known;
use crate::bits::low_bits;
use crate::decode::Decoder;
use crate::float::Format;
use crate::ops::arithmetic::{self, float_binary, int_binary, with_constant};
use crate::ops::cast::{self, Int};
use crate::ops::lanewise::{any, field};
use crate::ops::{integer, math, unknown_form};
use crate::register::Reg;
use crate::report::Ran;

pub(super) fn format_of(ty: AluType) -> Option<Format> {
    match ty {
        AluType::F16 => Some(Format::Half),
        AluType::Bf16 => Some(Format::BFloat),
        AluType::F32 => Some(Format::Single),
        AluType::F64 => Some(Format::Double),
        _ => None,
    }
}

fn int_of(ty: AluType) -> Int {
    Int::new(ty.bits(), ty.is_signed())
}

/// How much of its register an operand takes. Elements of 4, 8 and 24 bits come in a whole dword.
pub(super) fn width_of(ty: AluType) -> u32 {
    match ty.bits() {
        width @ (16 | 64) => width,
        _ => 32,
    }
}

/// The type of the result.
pub(super) fn result_type(alu: &Alu) -> AluType {
    match alu.op {
        AluOp::CvtPk | AluOp::CvtPkRtz | AluOp::CvtPkNorm | AluOp::Sad => AluType::B32,
        _ => alu.result_type(),
    }
}

/// The type of source number `index`.
pub(super) fn source_type(alu: &Alu, index: usize) -> AluType {
    let own = alu.source_type();
    match (alu.op, index) {
        (AluOp::Mad, 2) => alu.result_type(),
        (AluOp::LshlRev | AluOp::LshrRev | AluOp::AshrRev, 0) if own.bits() == 64 => AluType::B32,
        (
            AluOp::Lshl
            | AluOp::Lshr
            | AluOp::Ashr
            | AluOp::LshlAdd
            | AluOp::Bfe
            | AluOp::BitCmp0
            | AluOp::BitCmp1,
            1,
        ) => AluType::B32,
        (AluOp::Ldexp, 1) if own == AluType::F16 => AluType::I16,
        (AluOp::Ldexp, 1) | (AluOp::Sad | AluOp::Bfm | AluOp::BitSet0 | AluOp::BitSet1, _) => {
            AluType::B32
        }
        (_, 1) if alu.condition == Some(Condition::Class) => AluType::B32,
        _ => own,
    }
}

/// The result of an instruction with one. `saturates` is the `clamp` modifier of integers.
pub(super) fn compute(d: &mut Decoder, alu: &Alu, sources: &[Reg], saturates: bool) -> Ran<Reg> {
    if let Some(result) = convert(d, alu, sources)? {
        return Ok(result);
    }
    match format_of(alu.result_type()) {
        Some(format) => of_floats(d, alu.op, format, sources),
        None => of_integers(d, alu, sources, saturates),
    }
}

/// The instructions whose result is of another kind than their sources.
fn convert(d: &mut Decoder, alu: &Alu, sources: &[Reg]) -> Ran<Option<Reg>> {
    let to = alu.result_type();
    let from = alu.source_type();
    let bytes = [
        AluOp::CvtByte0,
        AluOp::CvtByte1,
        AluOp::CvtByte2,
        AluOp::CvtByte3,
    ];
    if let (Some(byte), &[a]) = (bytes.iter().position(|&op| op == alu.op), sources) {
        let byte = field(d, a, 8 * byte as u32, 8);
        return Ok(Some(cast::int_to_float(
            d,
            Int::new(8, false),
            Format::Single,
            byte,
        )));
    }
    let pair = |d: &mut Decoder, halves: [Reg; 2]| d.repack(&halves, &[16; 2], &[32])[0];
    Ok(Some(
        match (alu.op, format_of(to), format_of(from), sources) {
            (AluOp::Cvt, Some(to), Some(from), &[a]) => cast::between_floats(d, from, to, a),
            (AluOp::Cvt, Some(to), None, &[a]) => cast::int_to_float(d, int_of(from), to, a),
            (AluOp::Cvt, None, Some(from), &[a]) => {
                cast::saturating_float_to_int(d, from, int_of(to), a)
            }
            (AluOp::Cvt | AluOp::Sext, None, None, &[a]) => {
                let from = int_of(from);
                any(d, to.bits(), [a], move |[a]| from.number(a) as u64)
            }
            (AluOp::CvtOff, .., &[a]) => math::sixteenths(d, a),
            (AluOp::FrexpExp, _, Some(from), &[a]) => math::exponent_of(d, from, to.bits(), a),
            (AluOp::Pack, .., &[low, high]) => pair(d, [low, high]),
            (AluOp::CvtPk, None, Some(from), [_, _, _]) => {
                math::apply(d, MathOp::CvtPkU8F32, from, sources)?
            }
            (AluOp::CvtPkRtz | AluOp::CvtPkNorm, _, Some(from), &[low, high]) => {
                let op = match to {
                    AluType::I16 => MathOp::CvtPkNormI16,
                    AluType::U16 => MathOp::CvtPkNormU16,
                    _ => MathOp::CvtPkRtz,
                };
                let halves = [
                    math::apply(d, op, from, &[low])?,
                    math::apply(d, op, from, &[high])?,
                ];
                pair(d, halves)
            }
            (AluOp::CvtPk, None, None, &[low, high]) => {
                let op = if to.is_signed() {
                    IntegerOp::CvtPkI16
                } else {
                    IntegerOp::CvtPkU16
                };
                let halves = [
                    integer::apply(d, op, 32, &[low])?,
                    integer::apply(d, op, 32, &[high])?,
                ];
                pair(d, halves)
            }
            _ => return Ok(None),
        },
    ))
}

/// The two ops of an instruction that applies one to the result of the other.
fn nested(op: AluOp) -> Option<[AluOp; 2]> {
    Some(match op {
        AluOp::Min3 => [AluOp::Min; 2],
        AluOp::Max3 => [AluOp::Max; 2],
        AluOp::Minimum3 => [AluOp::Minimum; 2],
        AluOp::Maximum3 => [AluOp::Maximum; 2],
        AluOp::MinMax => [AluOp::Min, AluOp::Max],
        AluOp::MaxMin => [AluOp::Max, AluOp::Min],
        AluOp::Add3 => [AluOp::Add; 2],
        AluOp::AddLshl => [AluOp::Add, AluOp::Lshl],
        AluOp::LshlAdd => [AluOp::Lshl, AluOp::Add],
        AluOp::LshlOr => [AluOp::Lshl, AluOp::Or],
        AluOp::Xad => [AluOp::Xor, AluOp::Add],
        AluOp::AndOr => [AluOp::And, AluOp::Or],
        AluOp::Or3 => [AluOp::Or; 2],
        AluOp::Xor3 => [AluOp::Xor; 2],
        _ => return None,
    })
}

fn of_floats(d: &mut Decoder, op: AluOp, format: Format, sources: &[Reg]) -> Ran<Reg> {
    if let (Some([first, second]), &[a, b, c]) = (nested(op), sources) {
        let inner = of_floats(d, first, format, &[a, b])?;
        return of_floats(d, second, format, &[inner, c]);
    }
    let function = match (op, sources) {
        (AluOp::Add, &[a, b]) => return Ok(float_binary(d, BinaryOp::FAdd, format, a, b)),
        (AluOp::Sub, &[a, b]) | (AluOp::SubRev, &[b, a]) => {
            return Ok(float_binary(d, BinaryOp::FSub, format, a, b));
        }
        (AluOp::Mul, &[a, b]) => return Ok(float_binary(d, BinaryOp::FMul, format, a, b)),
        (AluOp::Ldexp, &[a, power]) if format == Format::Half => {
            let power = cast::sign_extended(d, power, 16, 32);
            return math::apply(d, MathOp::Ldexp, format, &[a, power]);
        }
        (AluOp::Ldexp, _) => MathOp::Ldexp,
        (AluOp::MulLegacy, _) => MathOp::FmulLegacy,
        (AluOp::Mad | AluOp::Mac, _) => MathOp::FmadFtz,
        (AluOp::Fma | AluOp::Fmac | AluOp::FmaMk | AluOp::FmaAk, _) => MathOp::Fma,
        (AluOp::Min, _) => MathOp::MinNum,
        (AluOp::Max, _) => MathOp::MaxNum,
        (AluOp::Minimum, _) => MathOp::Minimum,
        (AluOp::Maximum, _) => MathOp::Maximum,
        (AluOp::Med3, _) => MathOp::Fmed3,
        (AluOp::Exp, _) => MathOp::NativeExp2,
        (AluOp::Log, _) => MathOp::NativeLog2,
        (AluOp::Rcp, _) => MathOp::Rcp,
        (AluOp::Rsq, _) => MathOp::Rsq,
        (AluOp::Sqrt, _) => MathOp::NativeSqrt,
        (AluOp::Sin, _) => MathOp::SinTurns,
        (AluOp::Cos, _) => MathOp::CosTurns,
        (AluOp::Tanh, _) => MathOp::NativeTanh,
        (AluOp::Fract, _) => MathOp::Fract,
        (AluOp::Trunc, _) => MathOp::Trunc,
        (AluOp::Ceil, _) => MathOp::Ceil,
        (AluOp::Floor, _) => MathOp::Floor,
        (AluOp::RoundEven, _) => MathOp::RoundEven,
        (AluOp::FrexpMant, _) => MathOp::FrexpMant,
        _ => return unknown_form(),
    };
    math::apply(d, function, format, sources)
}

fn of_integers(d: &mut Decoder, alu: &Alu, sources: &[Reg], saturates: bool) -> Ran<Reg> {
    let width = width_of(result_type(alu));
    let result = Int::new(width, alu.result_type().is_signed());
    let source = int_of(alu.source_type());
    let step = |d: &mut Decoder, op, sources: &[Reg]| {
        of_integers(d, &Alu { op, ..alu.clone() }, sources, saturates)
    };
    if let (Some([first, second]), &[a, b, c]) = (nested(alu.op), sources) {
        let inner = step(d, first, &[a, b])?;
        return step(d, second, &[inner, c]);
    }
    let inverted =
        |d: &mut Decoder, value| with_constant(d, BinaryOp::Xor, width, value, low_bits(width));
    let (op, a, b) = match (alu.op, sources) {
        (AluOp::Add | AluOp::AddCarryOut, &[a, b]) => (BinaryOp::Add, a, b),
        (AluOp::Sub | AluOp::SubCarryOut, &[a, b])
        | (AluOp::SubRev | AluOp::SubRevCarryOut, &[b, a]) => (BinaryOp::Sub, a, b),
        (AluOp::Mul | AluOp::MulLo, &[a, b]) if source.width == width => (BinaryOp::Mul, a, b),
        (AluOp::And, &[a, b]) => (BinaryOp::And, a, b),
        (AluOp::Or, &[a, b]) => (BinaryOp::Or, a, b),
        (AluOp::Xor, &[a, b]) => (BinaryOp::Xor, a, b),
        (AluOp::AndNot, &[a, b]) => (BinaryOp::And, a, inverted(d, b)),
        (AluOp::OrNot, &[a, b]) => (BinaryOp::Or, a, inverted(d, b)),
        (AluOp::Xnor, &[a, b]) => (BinaryOp::Xor, a, inverted(d, b)),
        (AluOp::Nand, &[a, b]) => (BinaryOp::Or, inverted(d, a), inverted(d, b)),
        (AluOp::Nor, &[a, b]) => (BinaryOp::And, inverted(d, a), inverted(d, b)),
        (AluOp::Lshl, &[a, b]) | (AluOp::LshlRev, &[b, a]) => (BinaryOp::Shl, a, b),
        (AluOp::Lshr, &[a, b]) | (AluOp::LshrRev, &[b, a]) => (BinaryOp::LShr, a, b),
        (AluOp::Ashr, &[a, b]) | (AluOp::AshrRev, &[b, a]) => (BinaryOp::AShr, a, b),
        (AluOp::Mov, &[a]) => return Ok(a),
        (AluOp::Not, &[a]) => return Ok(inverted(d, a)),
        (AluOp::Med3, &[a, b, c]) => {
            let lower = step(d, AluOp::Min, &[a, b])?;
            let upper = step(d, AluOp::MaxMin, &[a, b, c])?;
            return step(d, AluOp::Max, &[lower, upper]);
        }
        (AluOp::Mul | AluOp::Mad, &[a, b, ref addend @ ..]) => {
            let addend = addend.first().copied().unwrap_or_else(|| d.constant(0));
            return Ok(any(d, width, [a, b, addend], move |[a, b, addend]| {
                let exact = source
                    .number(a)
                    .wrapping_mul(source.number(b))
                    .wrapping_add(result.number(addend));
                if saturates {
                    result.saturate(exact)
                } else {
                    exact as u64
                }
            }));
        }
        _ => return of_bits(d, alu, width, sources),
    };
    Ok(
        if saturates && matches!(op, BinaryOp::Add | BinaryOp::Sub) {
            integer::saturating(d, op, result, [a, b])
        } else {
            int_binary(d, op, width, a, b)
        },
    )
}

/// The instructions that LLVM has intrinsics for, and their relatives.
fn of_bits(d: &mut Decoder, alu: &Alu, width: u32, sources: &[Reg]) -> Ran<Reg> {
    let source = int_of(alu.source_type());
    let by_sign = |signed, unsigned| if source.is_signed { signed } else { unsigned };
    let function = match (alu.op, sources) {
        (AluOp::MulHi, &[a, b]) if source.width == 32 => {
            return Ok(integer::multiply_high(d, source, [a, b]));
        }
        (AluOp::Bfi, &[mask, a, b]) => {
            return Ok(any(d, width, [mask, a, b], |[mask, a, b]| {
                mask & a | !mask & b
            }));
        }
        (AluOp::Bfm, &[count, low]) => {
            let bits = u64::from(width);
            return Ok(any(d, width, [count, low], move |[count, low]| {
                ((1 << (count % bits)) - 1) << (low % bits)
            }));
        }
        (AluOp::Bcnt | AluOp::Bcnt1, &[a, ref addend @ ..]) => {
            let addend = addend.first().copied().unwrap_or_else(|| d.constant(0));
            return Ok(any(d, width, [a, addend], |[a, addend]| {
                addend.wrapping_add(a.count_ones().into())
            }));
        }
        // These give -1 where no bit is set.
        (AluOp::Ffbh | AluOp::Ffbl, &[a]) if !source.is_signed => {
            let is_from_top = alu.op == AluOp::Ffbh;
            return Ok(any(d, width, [a], move |[a]| match a {
                0 => u64::MAX,
                _ if is_from_top => a.leading_zeros().saturating_sub(64 - source.width).into(),
                _ => a.trailing_zeros().into(),
            }));
        }
        // The scalar form has the first bit and the count in the halves of one operand.
        (AluOp::Bfe, &[a, place]) => {
            return Ok(any(d, width, [a, place], move |[a, place]| {
                let shifted = (source.number(a) >> (place as u32 % width)) as u64;
                match (place as u32 >> 16 & 0x7F).min(width) {
                    0 => 0,
                    count => Int::new(count, source.is_signed).number(shifted) as u64,
                }
            }));
        }
        (AluOp::Min, _) => by_sign(IntegerOp::SMin, IntegerOp::UMin),
        (AluOp::Max, _) => by_sign(IntegerOp::SMax, IntegerOp::UMax),
        (AluOp::MulHi, _) => by_sign(IntegerOp::MulHiI24, IntegerOp::MulHiU24),
        (AluOp::Bfe, _) => by_sign(IntegerOp::Sbfe, IntegerOp::Ubfe),
        (AluOp::Abs, _) => IntegerOp::Abs,
        (AluOp::Ffbh, _) => IntegerOp::Sffbh,
        (AluOp::BfRev, _) => IntegerOp::BitReverse,
        (AluOp::BitOp3, _) => IntegerOp::BitOp3,
        (AluOp::AlignBit, _) => IntegerOp::AlignBit,
        (AluOp::AlignByte, _) => IntegerOp::AlignByte,
        (AluOp::Perm, _) => IntegerOp::Perm,
        (AluOp::Lerp, _) => IntegerOp::Lerp,
        (AluOp::Sad, _) if source.width == 8 => IntegerOp::SadU8,
        (AluOp::Sad, _) if source.width == 16 => IntegerOp::SadU16,
        (AluOp::SadHi, _) => IntegerOp::SadHiU8,
        (AluOp::Msad, _) => IntegerOp::MsadU8,
        (AluOp::Prng, _) => IntegerOp::Prng,
        _ => return unknown_form(),
    };
    integer::apply(d, function, width, sources)
}

/// A sum or a difference with a carry in: its low 32 bits, and its carry out.
pub(super) fn with_carry(d: &mut Decoder, subtracts: bool, inputs: [Reg; 3]) -> [Reg; 2] {
    let whole = any(d, 33, inputs, move |[a, b, carry]| {
        if subtracts {
            a.wrapping_sub(b).wrapping_sub(carry)
        } else {
            a.wrapping_add(b).wrapping_add(carry)
        }
    });
    [field(d, whole, 0, 32), field(d, whole, 32, 1)]
}

/// The flag of a comparison.
pub(super) fn compare(d: &mut Decoder, alu: &Alu, [a, b]: [Reg; 2]) -> Ran<Reg> {
    let ty = alu.source_type();
    let condition = known(alu.condition)?;
    if let Some(format) = format_of(ty) {
        // `Condition` begins with the sixteen of floats, in the order of their opcodes, whose bits stand for
        // less, equal, greater and unordered.
        let opcode = condition as usize;
        let predicate = opcode & 8 | (opcode & 1) << 2 | opcode >> 1 & 3;
        return match condition {
            Condition::Class => math::apply(d, MathOp::Class, format, &[a, b]),
            Condition::Ne => unknown_form(),
            _ => Ok(arithmetic::float_comparison(
                d,
                FloatPredicate::ALL[predicate],
                format,
                a,
                b,
            )),
        };
    }
    let by_sign = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
    let predicate = match condition {
        Condition::Eq => IntPredicate::Eq,
        Condition::Ne | Condition::Lg => IntPredicate::Ne,
        Condition::Lt => by_sign(IntPredicate::Slt, IntPredicate::Ult),
        Condition::Le => by_sign(IntPredicate::Sle, IntPredicate::Ule),
        Condition::Gt => by_sign(IntPredicate::Sgt, IntPredicate::Ugt),
        Condition::Ge => by_sign(IntPredicate::Sge, IntPredicate::Uge),
        _ => return unknown_form(),
    };
    Ok(arithmetic::int_comparison(d, predicate, ty.bits(), a, b))
}
