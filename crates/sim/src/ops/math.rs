//! Floating-point functions. Each is computed in `f64` and rounded, also where the hardware only approximates.

use std::f64::consts::TAU;

use super::{Decoded, Op};
use crate::decode::Decoder;
use crate::float::Format;
use crate::program::{low_bits, signed};

fn unary(op: &Op) -> Option<fn(f64) -> f64> {
    let is_instruction = op.callee.contains("amdgcn");
    Some(match op.name {
        // The instructions count angles in turns, and their logarithm is binary.
        "sin" if is_instruction => |x| libm::sin(x * TAU),
        "cos" if is_instruction => |x| libm::cos(x * TAU),
        "log" if is_instruction => libm::log2,
        "sin" => libm::sin,
        "cos" => libm::cos,
        "tan" => libm::tan,
        "asin" => libm::asin,
        "acos" => libm::acos,
        "atan" => libm::atan,
        "sinh" => libm::sinh,
        "cosh" => libm::cosh,
        "tanh" => libm::tanh,
        "erf" => libm::erf,
        "exp" => libm::exp,
        "exp2" => libm::exp2,
        "exp10" => libm::exp10,
        "expm1" => libm::expm1,
        "log" => libm::log,
        "log2" => libm::log2,
        "log10" => libm::log10,
        "log1p" => libm::log1p,
        "sqrt" => f64::sqrt,
        "rsq" | "rsqrt" => |x| x.sqrt().recip(),
        "rcp" => f64::recip,
        "fabs" => f64::abs,
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "trunc" => f64::trunc,
        "round" => f64::round,
        "rint" | "nearbyint" | "roundeven" => f64::round_ties_even,
        "fract" => |x| x - x.floor(),
        "frexp.mant" => |x| libm::frexp(x).0,
        _ => return None,
    })
}

fn binary(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name {
        "minnum" | "minimumnum" | "fmin" => f64::min,
        "maxnum" | "maximumnum" | "fmax" => f64::max,
        "minimum" => |a, b| {
            if a.is_nan() || b.is_nan() {
                f64::NAN
            } else {
                std::cmp::min_by(a, b, f64::total_cmp)
            }
        },
        "maximum" => |a, b| {
            if a.is_nan() || b.is_nan() {
                f64::NAN
            } else {
                std::cmp::max_by(a, b, f64::total_cmp)
            }
        },
        "copysign" => f64::copysign,
        "pow" => libm::pow,
        "atan2" => libm::atan2,
        "fmod" => libm::fmod,
        "fdiv.fast" => |a, b| a / b,
        "fmul.legacy" => |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b },
        _ => return None,
    })
}

/// The bit of `llvm.is.fpclass` that a value has.
fn class(format: Format, bits: u64) -> u64 {
    let value = format.decode(bits);
    let least_normal = format.decode(1 << fraction_bits(format));
    let rank = [0.0, format.decode(1), least_normal, f64::INFINITY]
        .iter()
        .rposition(|&least| value.abs() >= least);
    match rank {
        None => 1 << (bits >> (fraction_bits(format) - 1) & 1),
        Some(rank) if value.is_sign_negative() => 1 << (5 - rank),
        Some(rank) => 1 << (6 + rank),
    }
}

fn fraction_bits(format: Format) -> u32 {
    match format {
        Format::Small { mantissa, .. } => mantissa,
        Format::BFloat => 7,
        Format::Half => 10,
        Format::Single => 23,
        Format::Double => 52,
        Format::Tiny => 1,
    }
}

pub(super) fn decode(d: &mut Decoder, op: &Op) -> Decoded {
    let Some(first) = op
        .args
        .first()
        .filter(|first| d.module.types.float_kind(first.ty).is_some())
    else {
        return Ok(None);
    };
    let f = d.format(first.ty)?;
    if let Some(function) = unary(op) {
        return d
            .each([first], move |[a]| f.encode(function(f.decode(a))))
            .map(Some);
    } else if let Some(function) = binary(op.name) {
        return d
            .each([first, op.arg(1)?], move |[a, b]| {
                f.encode(function(f.decode(a), f.decode(b)))
            })
            .map(Some);
    }
    let three = || Ok([first, op.arg(1)?, op.arg(2)?]);
    Ok(Some(match op.name {
        "fma" | "fmuladd" if f == Format::Single => d.each(three()?, |all| {
            let [a, b, c] = all.map(|bits| f32::from_bits(bits as u32));
            a.mul_add(b, c).to_bits().into()
        })?,
        "fma" | "fmuladd" => d.each(three()?, move |[a, b, c]| {
            f.encode(f.decode(a).mul_add(f.decode(b), f.decode(c)))
        })?,
        "fmed3" => d.each(three()?, move |all| {
            let [a, b, c] = all.map(|bits| f.decode(bits));
            f.encode(if a.is_nan() || b.is_nan() || c.is_nan() {
                a.min(b).min(c)
            } else {
                a.min(b).max(a.max(b).min(c))
            })
        })?,
        "ldexp" | "powi" => {
            let width = d.width(op.arg(1)?.ty)?;
            let is_power = op.name == "powi";
            let function = move |a, n: i64| {
                if is_power {
                    libm::pow(a, n as f64)
                } else {
                    libm::ldexp(a, n.clamp(-9999, 9999) as i32)
                }
            };
            d.each([first, op.arg(1)?], move |[a, n]| {
                f.encode(function(f.decode(a), signed(n, width)))
            })?
        }
        "frexp" | "frexp.exp" => {
            let mask = low_bits(d.widths(op.ty)?.last().copied().unwrap_or(32));
            let fraction = if op.name == "frexp" {
                d.each([first], move |[a]| f.encode(libm::frexp(f.decode(a)).0))?
            } else {
                Vec::new()
            };
            [
                fraction,
                d.each([first], move |[a]| libm::frexp(f.decode(a)).1 as u64 & mask)?,
            ]
            .concat()
        }
        "lround" | "llround" | "lrint" | "llrint" => {
            let round = if op.name.ends_with("round") {
                f64::round
            } else {
                f64::round_ties_even
            };
            let mask = low_bits(d.width(op.ty)?);
            d.each([first], move |[a]| round(f.decode(a)) as i64 as u64 & mask)?
        }
        "sincos" if op.args.len() == 1 => {
            let mut of = |function: fn(f64) -> f64| {
                d.each([first], move |[a]| f.encode(function(f.decode(a))))
            };
            [of(libm::sin)?, of(libm::cos)?].concat()
        }
        "is.fpclass" | "class" => d.each([first, op.arg(1)?], move |[a, wanted]| {
            (class(f, a) & wanted != 0).into()
        })?,
        "fptosi.sat" | "fptoui.sat" => d.float_to_int(first, op.ty, op.name == "fptosi.sat")?,
        "fdot2" => {
            let (&[a, b], &[c, e], sum) = (
                &d.registers(first)?[..],
                &d.registers(op.arg(1)?)?[..],
                d.scalar(op.arg(2)?)?,
            ) else {
                return Err(op.unknown_form());
            };
            let to = d.format(op.ty)?;
            let is_clamped = op.literal(d, 3).is_ok_and(|flag| flag != 0);
            let dot = move |[a, b, c, e, sum]: [u64; 5]| {
                f.decode(a) * f.decode(c) + f.decode(b) * f.decode(e) + to.decode(sum)
            };
            vec![d.map([a, b, c, e, sum], move |all| {
                to.encode(if is_clamped {
                    dot(all).clamp(0.0, 1.0)
                } else {
                    dot(all)
                })
            })]
        }
        name => {
            let function = match name.strip_prefix("vector.reduce.") {
                Some("fadd") => Some((|a, b| a + b) as fn(f64, f64) -> f64),
                Some("fmul") => Some((|a, b| a * b) as fn(f64, f64) -> f64),
                Some(other) => binary(other).or_else(|| binary(other.strip_prefix('f')?)),
                None => None,
            };
            let Some(function) = function else {
                return Ok(None);
            };
            let all = op
                .args
                .iter()
                .map(|argument| d.registers(argument))
                .collect::<Result<Vec<_>, _>>()?
                .concat();
            Vec::from_iter(all.into_iter().reduce(|sum, next| {
                d.map([sum, next], move |[a, b]| {
                    f.encode(function(f.decode(a), f.decode(b)))
                })
            }))
        }
    }))
}
