//! LLVM's binary operators and comparisons.

use wavegate_amdgpu::intrinsic::{IntegerOp, MathOp, VectorReduction};
use wavegate_ir::analysis::{self, fold_binary};
use wavegate_ir::{BinaryOp, FloatPredicate, IntPredicate, Operand};

use super::lanewise::{self, any, singles, words};
use super::{cast, hazards, integer, math};
use crate::decode::Decoder;
use crate::float::{Format, single};
use crate::register::Reg;
use crate::report::Ran;

pub(crate) fn binary(d: &mut Decoder, op: BinaryOp, lhs: &Operand, rhs: &Operand) -> Ran<Vec<Reg>> {
    let operands = [*lhs, *rhs];
    if op.is_float() {
        let format = d.format(lhs.ty)?;
        return lanewise::each(d, &operands, |d, it| {
            Ok(float_binary(d, op, format, it[0], it[1]))
        });
    }
    let width = d.module.types.int_bits(lhs.ty).unwrap_or(64);
    if width <= 64 {
        return lanewise::each(d, &operands, |d, it| {
            let result = int_binary(d, op, width, it[0], it[1]);
            Ok(poisoned(d, op, width, result, it[1]))
        });
    }
    let mut results = Vec::new();
    for inputs in wide_pairs(d, lhs, rhs)? {
        for (shift, own) in [(0, 64), (64, width - 64)] {
            let half = any(d, own, inputs, move |halves| {
                let [a, b] = joined(halves);
                (fold_binary(op, a, b, width).unwrap_or(0) >> shift) as u64
            });
            let right = any(d, 64, [inputs[2], inputs[3]], |[low, high]| {
                if high == 0 { low } else { u64::MAX }
            });
            results.push(poisoned(d, op, width, half, right));
        }
    }
    Ok(results)
}

/// `result`, marked in the lanes where the right operand leaves it undefined.
fn poisoned(d: &mut Decoder, op: BinaryOp, width: u32, result: Reg, right: Reg) -> Reg {
    let (defined, kind) = match op {
        BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => {
            (0..=u64::from(width - 1), &hazards::WIDE_SHIFT)
        }
        BinaryOp::UDiv | BinaryOp::URem | BinaryOp::SDiv | BinaryOp::SRem => {
            (1..=u64::MAX, &hazards::DIVISION_BY_ZERO)
        }
        _ => return result,
    };
    if d.constant_value(right)
        .is_some_and(|it| defined.contains(&it))
    {
        return result;
    }
    let (least, most) = defined.into_inner();
    let is_undefined = d.map(1, [right], move |[right]| {
        ((right < least) | (right > most)).into()
    });
    d.undefine_if(result, is_undefined, kind)
}

/// A shift takes its amount modulo the width of the instruction, and a division by zero gives zero.
pub(super) fn int_binary(d: &mut Decoder, op: BinaryOp, width: u32, a: Reg, b: Reg) -> Reg {
    let inputs = [a, b];
    let is_narrow = width <= 32;
    let amount_mask = width.next_power_of_two().max(16) - 1;
    let unused = width.wrapping_neg() % if is_narrow { 32 } else { 64 };
    let signed = move |value: u32| (value as i32) << (unused % 32) >> (unused % 32);
    match op {
        BinaryOp::Add => d.map(width, inputs, |[a, b]| a.wrapping_add(b)),
        BinaryOp::Sub => d.map(width, inputs, |[a, b]| a.wrapping_sub(b)),
        BinaryOp::Mul => d.map(width, inputs, |[a, b]| a.wrapping_mul(b)),
        BinaryOp::And => d.map(width, inputs, |[a, b]| a & b),
        BinaryOp::Or => d.map(width, inputs, |[a, b]| a | b),
        BinaryOp::Xor => d.map(width, inputs, |[a, b]| a ^ b),
        BinaryOp::Shl if is_narrow => words(d, width, inputs, move |[a, b]| {
            a.wrapping_shl(b & amount_mask)
        }),
        BinaryOp::LShr if is_narrow => words(d, width, inputs, move |[a, b]| {
            a.wrapping_shr(b & amount_mask)
        }),
        BinaryOp::AShr if is_narrow => words(d, width, inputs, move |[a, b]| {
            signed(a).wrapping_shr(b & amount_mask) as u32
        }),
        BinaryOp::Shl => d.map(width, inputs, |[a, b]| a << (b % 64)),
        BinaryOp::LShr => d.map(width, inputs, |[a, b]| a >> (b % 64)),
        BinaryOp::AShr => d.map(width, inputs, move |[a, b]| {
            ((a as i64) << (unused % 64) >> (unused % 64) >> (b % 64)) as u64
        }),
        BinaryOp::UDiv if is_narrow => {
            words(d, width, inputs, |[a, b]| quotient(a.into(), b.into()))
        }
        BinaryOp::SDiv if is_narrow => words(d, width, inputs, move |[a, b]| {
            quotient(signed(a).into(), signed(b).into())
        }),
        BinaryOp::URem | BinaryOp::SRem if is_narrow => {
            let division = if op == BinaryOp::URem {
                BinaryOp::UDiv
            } else {
                BinaryOp::SDiv
            };
            let quotient = int_binary(d, division, width, a, b);
            words(d, width, [a, b, quotient], |[a, b, quotient]| {
                if b == 0 {
                    0
                } else {
                    a.wrapping_sub(quotient.wrapping_mul(b))
                }
            })
        }
        _ => any(d, width, inputs, move |[a, b]| {
            fold_binary(op, a.into(), b.into(), width).unwrap_or(0) as u64
        }),
    }
}

/// The quotient of two 32-bit integers. `f64` is exact enough for it, and has a vector instruction.
#[inline(always)]
fn quotient(dividend: f64, divisor: f64) -> u32 {
    let whole = single::whole_to_bits((dividend / divisor).trunc());
    if divisor == 0.0 { 0 } else { whole }
}

/// `f32` has more than twice the digits of the 16-bit formats, so rounding twice changes nothing.
pub(super) fn float_binary(d: &mut Decoder, op: BinaryOp, format: Format, a: Reg, b: Reg) -> Reg {
    let inputs = [a, b].map(|value| cast::operand(d, format, value));
    let result = match (format, op) {
        (Format::Double, BinaryOp::FAdd) => doubles(d, inputs, |a, b| a + b),
        (Format::Double, BinaryOp::FSub) => doubles(d, inputs, |a, b| a - b),
        (Format::Double, BinaryOp::FMul) => doubles(d, inputs, |a, b| a * b),
        (Format::Double, BinaryOp::FDiv) => doubles(d, inputs, |a, b| a / b),
        (_, BinaryOp::FAdd) => singles(d, inputs, |[a, b]| a + b),
        (_, BinaryOp::FSub) => singles(d, inputs, |[a, b]| a - b),
        (_, BinaryOp::FMul) => singles(d, inputs, |[a, b]| a * b),
        (_, BinaryOp::FDiv) => singles(d, inputs, |[a, b]| a / b),
        _ => return math::exactly_rounded(d, format, [a, b], |[a, b]| a % b),
    };
    cast::rounded(d, format, result)
}

fn doubles(
    d: &mut Decoder,
    inputs: [Reg; 2],
    op: impl Fn(f64, f64) -> f64 + lanewise::Shared,
) -> Reg {
    d.map(64, inputs, move |[a, b]| {
        op(f64::from_bits(a), f64::from_bits(b)).to_bits()
    })
}

/// The low and the high half of each element of two integers of more than 64 bits.
pub(super) fn wide_pairs(d: &mut Decoder, lhs: &Operand, rhs: &Operand) -> Ran<Vec<[Reg; 4]>> {
    let left = d.registers(lhs)?;
    let right = d.registers(rhs)?;
    let pairs = left.chunks_exact(2).zip(right.chunks_exact(2));
    Ok(pairs.map(|(a, b)| [a[0], a[1], b[0], b[1]]).collect())
}

/// The integers of an item of [`wide_pairs`].
pub(super) fn joined([a_low, a_high, b_low, b_high]: [u64; 4]) -> [u128; 2] {
    let join = |low: u64, high: u64| u128::from(high) << 64 | u128::from(low);
    [join(a_low, a_high), join(b_low, b_high)]
}

pub(crate) fn negate(d: &mut Decoder, value: &Operand) -> Ran<Vec<Reg>> {
    let format = d.format(value.ty)?;
    lanewise::each(d, &[*value], |d, it| Ok(negated(d, format, it[0])))
}

pub(super) fn negated(d: &mut Decoder, format: Format, value: Reg) -> Reg {
    with_constant(d, BinaryOp::Xor, format.bits(), value, format.sign_bit())
}

pub(super) fn absolute(d: &mut Decoder, format: Format, value: Reg) -> Reg {
    with_constant(
        d,
        BinaryOp::And,
        format.bits(),
        value,
        format.sign_bit() - 1,
    )
}

pub(super) fn with_constant(
    d: &mut Decoder,
    op: BinaryOp,
    width: u32,
    left: Reg,
    right: u64,
) -> Reg {
    let right = d.constant(right);
    int_binary(d, op, width, left, right)
}

pub(crate) fn compare_ints(
    d: &mut Decoder,
    predicate: IntPredicate,
    lhs: &Operand,
    rhs: &Operand,
) -> Ran<Vec<Reg>> {
    match d.widths(d.module.types.scalar(lhs.ty))?[..] {
        [64, high] => {
            let compare = move |halves| {
                let [a, b] = joined(halves);
                analysis::compare_ints(predicate, a, b, 64 + high).into()
            };
            let pairs = wide_pairs(d, lhs, rhs)?.into_iter();
            Ok(pairs.map(|inputs| any(d, 1, inputs, compare)).collect())
        }
        _ => {
            let width = d.width(lhs.ty)?;
            lanewise::each(d, &[*lhs, *rhs], |d, it| {
                Ok(int_comparison(d, predicate, width, it[0], it[1]))
            })
        }
    }
}

pub(super) fn int_comparison(
    d: &mut Decoder,
    predicate: IntPredicate,
    width: u32,
    a: Reg,
    b: Reg,
) -> Reg {
    use IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule};
    let inputs = if matches!(predicate, Ugt | Sgt | Ule | Sle) {
        [b, a]
    } else {
        [a, b]
    };
    let is_inverted = matches!(predicate, Ne | Uge | Sge | Ule | Sle);
    // With their sign bits flipped, signed numbers are in the order of unsigned ones.
    let flipped = u64::from(matches!(predicate, Slt | Sle | Sgt | Sge)) << (width - 1);
    match predicate {
        Eq | Ne => d.map(1, inputs, move |[a, b]| ((a == b) != is_inverted).into()),
        _ if width <= 32 => words(d, 1, inputs, move |[a, b]| {
            ((a ^ (flipped as u32) < b ^ flipped as u32) != is_inverted).into()
        }),
        _ => d.map(1, inputs, move |[a, b]| {
            ((a ^ flipped < b ^ flipped) != is_inverted).into()
        }),
    }
}

pub(crate) fn compare_floats(
    d: &mut Decoder,
    predicate: FloatPredicate,
    lhs: &Operand,
    rhs: &Operand,
) -> Ran<Vec<Reg>> {
    let format = d.format(lhs.ty)?;
    lanewise::each(d, &[*lhs, *rhs], |d, it| {
        Ok(float_comparison(d, predicate, format, it[0], it[1]))
    })
}

pub(super) fn float_comparison(
    d: &mut Decoder,
    predicate: FloatPredicate,
    format: Format,
    a: Reg,
    b: Reg,
) -> Reg {
    /// A predicate's number has one bit for each outcome for which it holds (LLVM's `InstrTypes.h`).
    #[inline(always)]
    fn holds<T: PartialOrd>(predicate: u32, a: T, b: T) -> u32 {
        let ordered = u32::from(a == b) | u32::from(a > b) << 1 | u32::from(a < b) << 2;
        let outcome = if ordered == 0 { 8 } else { ordered };
        (predicate & outcome != 0).into()
    }
    let predicate = predicate as u32;
    let inputs = [a, b].map(|value| cast::operand(d, format, value));
    if format == Format::Double {
        any(d, 1, inputs, move |[a, b]| {
            holds(predicate, f64::from_bits(a), f64::from_bits(b)).into()
        })
    } else {
        words(d, 1, inputs, move |[a, b]| {
            holds(predicate, f32::from_bits(a), f32::from_bits(b))
        })
    }
}

/// `llvm.vector.reduce`, in the order of the elements.
pub(super) fn reduce_vector(
    d: &mut Decoder,
    op: VectorReduction,
    start: Option<Operand>,
    vector: &Operand,
) -> Ran<Vec<Reg>> {
    let width = d.width(vector.ty)?;
    let format = d.format(vector.ty);
    let mut elements = start.map_or(Ok(Vec::new()), |start| d.registers(&start))?;
    elements.extend(d.registers(vector)?);
    let mut sum = elements[0];
    for &next in &elements[1..] {
        let pair = [sum, next];
        sum = match op {
            VectorReduction::Add => int_binary(d, BinaryOp::Add, width, sum, next),
            VectorReduction::Mul => int_binary(d, BinaryOp::Mul, width, sum, next),
            VectorReduction::And => int_binary(d, BinaryOp::And, width, sum, next),
            VectorReduction::Or => int_binary(d, BinaryOp::Or, width, sum, next),
            VectorReduction::Xor => int_binary(d, BinaryOp::Xor, width, sum, next),
            VectorReduction::SMin => integer::apply(d, IntegerOp::SMin, width, &pair)?,
            VectorReduction::SMax => integer::apply(d, IntegerOp::SMax, width, &pair)?,
            VectorReduction::UMin => integer::apply(d, IntegerOp::UMin, width, &pair)?,
            VectorReduction::UMax => integer::apply(d, IntegerOp::UMax, width, &pair)?,
            VectorReduction::FAdd => float_binary(d, BinaryOp::FAdd, format.clone()?, sum, next),
            VectorReduction::FMul => float_binary(d, BinaryOp::FMul, format.clone()?, sum, next),
            VectorReduction::FMin => math::apply(d, MathOp::MinNum, format.clone()?, &pair)?,
            VectorReduction::FMax => math::apply(d, MathOp::MaxNum, format.clone()?, &pair)?,
            VectorReduction::FMinimum => math::apply(d, MathOp::Minimum, format.clone()?, &pair)?,
            VectorReduction::FMaximum => math::apply(d, MathOp::Maximum, format.clone()?, &pair)?,
        };
    }
    Ok(vec![sum])
}
