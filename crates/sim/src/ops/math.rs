//! Functions of floats. Each is computed in `f64` and rounded, also where the hardware only approximates.

use std::cmp::{max_by, min_by};
use std::f64::consts::{LN_2, LOG10_2, TAU};

use wavegate_amdgpu::intrinsic::MathOp;
use wavegate_ir::{BinaryOp, CastOp, Operand, TypeId};

use super::cast::{self, Int};
use super::lanewise::{self, any, singles};
use super::{arithmetic, exactly, modes, unknown_form};
use crate::bits::signed;
use crate::decode::Decoder;
use crate::float::{Direction, Format, single};
use crate::register::Reg;
use crate::report::Ran;

pub(super) fn decode(d: &mut Decoder, op: MathOp, args: &[Operand], ty: TypeId) -> Ran<Vec<Reg>> {
    let Some(&first) = args.first() else {
        return unknown_form();
    };
    if op == MathOp::CvtOffF32I4 {
        let value = d.scalar(&first)?;
        return Ok(vec![sixteenths(d, value)]);
    }
    let format = d.format(first.ty)?;
    let result_width = d.widths(ty)?.last().copied().unwrap_or(32);
    let all =
        |d: &mut Decoder, op| lanewise::each(d, args, |d, inputs| apply(d, op, format, inputs));
    let exponents = |d: &mut Decoder| {
        lanewise::each(d, args, |d, it| {
            Ok(exponent_of(d, format, result_width, it[0]))
        })
    };
    match op {
        MathOp::SinCos => Ok([all(d, MathOp::Sin)?, all(d, MathOp::Cos)?].concat()),
        MathOp::Modf => Ok([all(d, op)?, all(d, MathOp::Trunc)?].concat()),
        MathOp::Frexp => Ok([all(d, MathOp::FrexpMant)?, exponents(d)?].concat()),
        MathOp::FrexpExp => exponents(d),
        MathOp::FpTruncRound => {
            let [_, mode] = exactly(args)?;
            let direction = match d.module.text(mode.span).split('"').nth(1) {
                Some("round.towardzero") => Direction::TowardZero,
                Some("round.upward") => Direction::Upward,
                Some("round.downward") => Direction::Downward,
                Some("round.tonearest") => return cast::convert(d, CastOp::FpTrunc, &first, ty),
                _ => return unknown_form(),
            };
            let to = d.format(ty)?;
            lanewise::each(d, &[first], |d, it| {
                Ok(cast::directed(d, format, to, direction, it[0]))
            })
        }
        MathOp::FpToSiSat | MathOp::FpToUiSat => {
            cast::saturating(d, first, ty, op == MathOp::FpToSiSat)
        }
        MathOp::Lround | MathOp::Llround | MathOp::Lrint | MathOp::Llrint => {
            let is_round = matches!(op, MathOp::Lround | MathOp::Llround);
            let wholes = all(
                d,
                if is_round {
                    MathOp::Round
                } else {
                    MathOp::Rint
                },
            )?;
            let to = Int::new(result_width, true);
            let convert = |whole| cast::saturating_float_to_int(d, format, to, whole);
            Ok(wholes.into_iter().map(convert).collect())
        }
        MathOp::Ldexp | MathOp::Powi => {
            let [_, power] = exactly(args)?;
            let width = d.width(power.ty)?;
            lanewise::each(d, args, |d, it| {
                let power = match width {
                    ..=32 => cast::sign_extended(d, it[1], width, 32),
                    _ => any(d, 32, [it[1]], move |[it]| {
                        Int::new(32, true).saturate(signed(it, width).into())
                    }),
                };
                apply(d, op, format, &[it[0], power])
            })
        }
        MathOp::CvtPkRtz | MathOp::CvtPkNormI16 | MathOp::CvtPkNormU16 => {
            let convert = |arg| {
                let value = d.scalar(arg)?;
                apply(d, op, format, &[value])
            };
            args.iter().map(convert).collect()
        }
        _ => all(d, op),
    }
}

/// `op` of one element. An integer operand has 32 bits. The ops that pack two results convert one here.
pub(super) fn apply(d: &mut Decoder, op: MathOp, format: Format, inputs: &[Reg]) -> Ran<Reg> {
    // These instructions have no `f32` denormals, whatever the mode (CDNA4 ISA, `V_EXP_F32` and others).
    let flushes = format == Format::Single
        && matches!(
            op,
            MathOp::NativeExp2
                | MathOp::NativeLog2
                | MathOp::NativeSqrt
                | MathOp::Rcp
                | MathOp::Rsq
                | MathOp::FmadFtz
        );
    let mut inputs = inputs.to_vec();
    // 2 to the power of a denormal is 1 either way.
    if flushes && op != MathOp::NativeExp2 {
        for input in &mut inputs {
            *input = modes::flush(d, format, *input);
        }
    }
    let result = match vectorised(d, op, format, &inputs) {
        Some(result) => result,
        None => by_lane(d, op, format, &inputs)?,
    };
    Ok(if flushes {
        modes::flush(d, format, result)
    } else {
        result
    })
}

/// The ops that kernels spend their time in, for formats of at most 32 bits.
fn vectorised(d: &mut Decoder, op: MathOp, format: Format, inputs: &[Reg]) -> Option<Reg> {
    /// Computes in `f32`, and rounds to `format`.
    fn through_single<const N: usize>(
        d: &mut Decoder,
        format: Format,
        inputs: [Reg; N],
        function: impl Fn([f32; N]) -> f32 + lanewise::Shared,
    ) -> Reg {
        let inputs = inputs.map(|input| cast::operand(d, format, input));
        let result = singles(d, inputs, function);
        cast::rounded(d, format, result)
    }
    if format == Format::Double {
        return None;
    }
    let logarithm = |d: &mut Decoder, a, factor| {
        through_single(
            d,
            format,
            [a],
            #[inline(always)]
            move |[a]| single::scaled_log2(a, factor),
        )
    };
    Some(match (op, inputs) {
        (MathOp::Exp2 | MathOp::NativeExp2, &[a]) => through_single(
            d,
            format,
            [a],
            #[inline(always)]
            |[a]| single::exp2(a),
        ),
        (MathOp::Exp, &[a]) => through_single(
            d,
            format,
            [a],
            #[inline(always)]
            |[a]| single::exp(a),
        ),
        (MathOp::Log2 | MathOp::NativeLog2, &[a]) => logarithm(d, a, 1.0),
        (MathOp::Log, &[a]) => logarithm(d, a, LN_2),
        (MathOp::Log10, &[a]) => logarithm(d, a, LOG10_2),
        (MathOp::Sqrt | MathOp::NativeSqrt, &[a]) => through_single(d, format, [a], |[a]| a.sqrt()),
        (MathOp::Rcp, &[a]) => through_single(d, format, [a], |[a]| a.recip()),
        (MathOp::Rsq, &[a]) => {
            through_single(d, format, [a], |[a]| f64::from(a).sqrt().recip() as f32)
        }
        (MathOp::Floor, &[a]) => through_single(d, format, [a], |[a]| a.floor()),
        (MathOp::Ceil, &[a]) => through_single(d, format, [a], |[a]| a.ceil()),
        (MathOp::Trunc, &[a]) => through_single(d, format, [a], |[a]| a.trunc()),
        (MathOp::Rint | MathOp::NearbyInt | MathOp::RoundEven, &[a]) => {
            through_single(d, format, [a], |[a]| a.round_ties_even())
        }
        (MathOp::MinNum | MathOp::MinimumNum, &[a, b]) => {
            through_single(d, format, [a, b], |[a, b]| single::min(a, b))
        }
        (MathOp::MaxNum | MathOp::MaximumNum, &[a, b]) => {
            through_single(d, format, [a, b], |[a, b]| single::max(a, b))
        }
        (MathOp::Minimum, &[a, b]) => through_single(d, format, [a, b], |[a, b]| {
            if a.is_nan() | b.is_nan() {
                f32::NAN
            } else {
                single::min(a, b)
            }
        }),
        (MathOp::Maximum, &[a, b]) => through_single(d, format, [a, b], |[a, b]| {
            if a.is_nan() | b.is_nan() {
                f32::NAN
            } else {
                single::max(a, b)
            }
        }),
        // With a NaN among them, it is the least of the others.
        (MathOp::Fmed3, &[a, b, c]) => through_single(
            d,
            format,
            [a, b, c],
            #[inline(always)]
            |[a, b, c]| {
                let median = single::max(single::min(a, b), single::min(single::max(a, b), c));
                let has_nan = a.is_nan() | b.is_nan() | c.is_nan();
                if has_nan { a.min(b).min(c) } else { median }
            },
        ),
        (MathOp::Fma | MathOp::FmulAdd, &[a, b, c]) if format == Format::Single => {
            through_single(d, format, [a, b, c], |[a, b, c]| a.mul_add(b, c))
        }
        (MathOp::Fma | MathOp::FmulAdd, &[a, b, c]) => through_single(
            d,
            format,
            [a, b, c],
            #[inline(always)]
            |[a, b, c]| single::round_to_odd(f64::from(a).mul_add(b.into(), c.into())),
        ),
        (MathOp::Ldexp, &[a, power]) if format != Format::BFloat => {
            let a = cast::operand(d, format, a);
            let scaled = singles(d, [a, power], |[a, power]| {
                let biased = (power.to_bits() as i32).clamp(-400, 400) + 1023;
                (f64::from(a) * f64::from_bits((biased as u64) << 52)) as f32
            });
            cast::rounded(d, format, scaled)
        }
        _ => return None,
    })
}

fn by_lane(d: &mut Decoder, op: MathOp, format: Format, inputs: &[Reg]) -> Ran<Reg> {
    let width = format.bits();
    Ok(match (op, inputs) {
        (MathOp::Fabs, &[a]) => arithmetic::absolute(d, format, a),
        (MathOp::CopySign, &[a, b]) => {
            let magnitude = arithmetic::absolute(d, format, a);
            let sign = arithmetic::with_constant(d, BinaryOp::And, width, b, format.sign_bit());
            arithmetic::int_binary(d, BinaryOp::Or, width, magnitude, sign)
        }
        (MathOp::Canonicalize, &[a]) => {
            let a = modes::input(d, format, a);
            modes::result(d, format, a)
        }
        (MathOp::IsFpClass | MathOp::Class, &[a, classes]) => {
            any(d, 1, [a, classes], move |[a, classes]| {
                (class(format, a) & classes != 0).into()
            })
        }
        (MathOp::Fract, &[a]) => {
            let below_one = format.decode(format.encode(1.0) - 1);
            exactly_rounded(d, format, [a], move |[a]| match a - a.floor() {
                fraction if fraction > below_one => below_one,
                fraction => fraction,
            })
        }
        (MathOp::RsqClamp, &[a]) => {
            let largest = format.largest();
            exactly_rounded(d, format, [a], move |[a]| {
                a.sqrt().recip().clamp(-largest, largest)
            })
        }
        (MathOp::Ldexp | MathOp::Powi, &[a, power]) => {
            let a = modes::input(d, format, a);
            let result = any(d, width, [a, power], move |[a, power]| {
                format.encode(match op {
                    MathOp::Ldexp => libm::ldexp(format.decode(a), power as i32),
                    _ => libm::pow(format.decode(a), (power as i32).into()),
                })
            });
            modes::result(d, format, result)
        }
        (MathOp::FmadFtz, &[a, b, c]) => {
            let product = arithmetic::float_binary(d, BinaryOp::FMul, format, a, b);
            let product = modes::flush(d, format, product);
            arithmetic::float_binary(d, BinaryOp::FAdd, format, product, c)
        }
        (MathOp::Fma | MathOp::FmulAdd, &[a, b, c]) => {
            exactly_rounded(d, format, [a, b, c], |[a, b, c]| a.mul_add(b, c))
        }
        (MathOp::FmaLegacy, &[a, b, c]) => exactly_rounded(d, format, [a, b, c], |[a, b, c]| {
            if a == 0.0 || b == 0.0 {
                0.0 + c
            } else {
                a.mul_add(b, c)
            }
        }),
        (MathOp::CvtPkRtz, &[a]) => {
            cast::directed(d, format, Format::Half, Direction::TowardZero, a)
        }
        (MathOp::CvtPkNormI16, &[a]) => any(d, 16, [a], move |[a]| {
            (format.decode(a).clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i64 as u64
        }),
        (MathOp::CvtPkNormU16, &[a]) => any(d, 16, [a], move |[a]| {
            (format.decode(a).clamp(0.0, 1.0) * 65535.0).round_ties_even() as u64
        }),
        (MathOp::CvtPkU8F32, &[a, byte, old]) => {
            any(d, 32, [a, byte, old], move |[a, byte, old]| {
                let shift = byte % 4 * 8;
                old & !(0xFF << shift)
                    | u64::from(format.decode(a).round_ties_even() as u8) << shift
            })
        }
        (_, &[a]) => {
            let function = unary(op).map_or_else(unknown_form, Ok)?;
            exactly_rounded(d, format, [a], move |[a]| function(a))
        }
        (_, &[a, b]) => {
            let function = binary(op).map_or_else(unknown_form, Ok)?;
            exactly_rounded(d, format, [a, b], move |[a, b]| function(a, b))
        }
        _ => return unknown_form(),
    })
}

/// Computes in `f64`, and rounds to `format`.
pub(super) fn exactly_rounded<const N: usize>(
    d: &mut Decoder,
    format: Format,
    inputs: [Reg; N],
    function: impl Fn([f64; N]) -> f64 + Send + Sync + 'static,
) -> Reg {
    let inputs = inputs.map(|input| modes::input(d, format, input));
    let result = any(d, format.bits().max(32), inputs, move |inputs| {
        let exact = function(inputs.map(|bits| format.decode(bits)));
        match format {
            Format::Single | Format::Double => format.encode(exact),
            _ => single::round_to_odd(exact).to_bits().into(),
        }
    });
    cast::rounded(d, format, result)
}

fn unary(op: MathOp) -> Option<fn(f64) -> f64> {
    Some(match op {
        MathOp::Sin => libm::sin,
        MathOp::Cos => libm::cos,
        MathOp::SinTurns => |turns| libm::sin(turns.fract() * TAU),
        MathOp::CosTurns => |turns| libm::cos(turns.fract() * TAU),
        MathOp::Tan => libm::tan,
        MathOp::Asin => libm::asin,
        MathOp::Acos => libm::acos,
        MathOp::Atan => libm::atan,
        MathOp::Sinh => libm::sinh,
        MathOp::Cosh => libm::cosh,
        MathOp::Tanh | MathOp::NativeTanh => libm::tanh,
        MathOp::Exp => libm::exp,
        MathOp::Exp2 | MathOp::NativeExp2 => libm::exp2,
        MathOp::Exp10 => libm::exp10,
        MathOp::Log => libm::log,
        MathOp::Log2 | MathOp::NativeLog2 => libm::log2,
        MathOp::Log10 => libm::log10,
        MathOp::Sqrt | MathOp::NativeSqrt => f64::sqrt,
        MathOp::Rsq => |a| a.sqrt().recip(),
        MathOp::Rcp => f64::recip,
        MathOp::Floor => f64::floor,
        MathOp::Ceil => f64::ceil,
        MathOp::Trunc => f64::trunc,
        MathOp::Round => f64::round,
        MathOp::Rint | MathOp::NearbyInt | MathOp::RoundEven => f64::round_ties_even,
        MathOp::FrexpMant => |a| libm::frexp(a).0,
        MathOp::Modf => |a| libm::modf(a).0,
        _ => return None,
    })
}

fn binary(op: MathOp) -> Option<fn(f64, f64) -> f64> {
    Some(match op {
        MathOp::MinNum | MathOp::MinimumNum => |a, b| {
            if a == b {
                min_by(a, b, f64::total_cmp)
            } else {
                a.min(b)
            }
        },
        MathOp::MaxNum | MathOp::MaximumNum => |a, b| {
            if a == b {
                max_by(a, b, f64::total_cmp)
            } else {
                a.max(b)
            }
        },
        MathOp::Minimum => |a, b| {
            if a.is_nan() || b.is_nan() {
                f64::NAN
            } else {
                min_by(a, b, f64::total_cmp)
            }
        },
        MathOp::Maximum => |a, b| {
            if a.is_nan() || b.is_nan() {
                f64::NAN
            } else {
                max_by(a, b, f64::total_cmp)
            }
        },
        MathOp::Pow => libm::pow,
        MathOp::Atan2 => libm::atan2,
        MathOp::FdivFast => |a, b| a / b,
        MathOp::FmulLegacy => |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b },
        _ => return None,
    })
}

/// The exponent that `frexp` gives, in `width` bits.
pub(super) fn exponent_of(d: &mut Decoder, format: Format, width: u32, value: Reg) -> Reg {
    let value = modes::input(d, format, value);
    any(d, width, [value], move |[bits]| {
        libm::frexp(format.decode(bits)).1 as u64
    })
}

/// `v_cvt_off_f32_i4`: a signed number of four bits, divided by 16.
pub(super) fn sixteenths(d: &mut Decoder, value: Reg) -> Reg {
    any(d, 32, [value], |[bits]| {
        Format::Single.encode(signed(bits, 4) as f64 / 16.0)
    })
}

/// `value` within 0 and 1, as the `clamp` modifier leaves it. NaN becomes 0.
pub(super) fn clamped(d: &mut Decoder, format: Format, value: Reg) -> Reg {
    any(d, format.bits(), [value], move |[bits]| {
        match format.decode(bits) {
            number if number > 0.0 => format.encode(number.min(1.0)),
            _ => 0,
        }
    })
}

/// The bit of `llvm.is.fpclass` that a value has.
fn class(format: Format, bits: u64) -> u64 {
    let magnitude = bits & (format.sign_bit() - 1);
    let least_normal = 1 << format.fraction_bits();
    let infinity = format.exponent_mask();
    if magnitude > infinity {
        let is_quiet = bits & least_normal >> 1 != 0;
        return 1 << u32::from(is_quiet);
    }
    let thresholds = [1, least_normal, infinity].into_iter();
    let rank = thresholds.filter(|&least| magnitude >= least).count();
    if bits == magnitude {
        1 << (6 + rank)
    } else {
        1 << (5 - rank)
    }
}
