//! Casts between numbers.

use wavegate_ir::{CastOp, Operand, TypeId, sign_extend};

use super::lanewise::{self, any, singles, words};
use super::{hazards, modes, unknown_form};
use crate::bits::signed;
use crate::decode::Decoder;
use crate::float::{Direction, Format, single};
use crate::register::Reg;
use crate::report::Ran;

/// An integer type of at most 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Int {
    pub width: u32,
    pub is_signed: bool,
}

impl Int {
    pub const fn new(width: u32, is_signed: bool) -> Self {
        Self { width, is_signed }
    }

    /// The least and the largest value.
    pub fn range(self) -> (i128, i128) {
        let count = 1_i128 << self.width;
        let least = if self.is_signed { -count / 2 } else { 0 };
        (least, least + count - 1)
    }

    /// The number in the low bits of `bits`.
    pub fn number(self, bits: u64) -> i128 {
        if self.is_signed {
            signed(bits, self.width).into()
        } else {
            i128::from(bits) & self.range().1
        }
    }

    /// The bits of the value that is nearest to `number`.
    pub fn saturate(self, number: i128) -> u64 {
        let (least, most) = self.range();
        number.clamp(least, most) as u64 & crate::bits::low_bits(self.width)
    }
}

pub(crate) fn convert(d: &mut Decoder, op: CastOp, value: &Operand, ty: TypeId) -> Ran<Vec<Reg>> {
    let from = d.widths(d.module.types.scalar(value.ty))?;
    let to = d.widths(d.module.types.scalar(ty))?;
    let is_signed = matches!(op, CastOp::SExt | CastOp::FpToSi | CastOp::SiToFp);
    let mut results = Vec::new();
    for element in d.registers(value)?.chunks(from.len()) {
        match (op, element, &to[..]) {
            (CastOp::SExt, &[source], &[width]) => {
                results.push(sign_extended(d, source, from[0], width))
            }
            (CastOp::SExt, &[source], &[_, high]) => {
                let low = sign_extended(d, source, from[0], 64);
                results.push(low);
                results.push(any(d, high, [low], |[low]| (low as i64 >> 63) as u64));
            }
            (CastOp::SExt, &[low, source], &[_, high]) => {
                results.extend([low, sign_extended(d, source, from[1], high)]);
            }
            (CastOp::FpTrunc | CastOp::FpExt, &[source], _) => {
                let formats = (d.format(value.ty)?, d.format(ty)?);
                results.push(between_floats(d, formats.0, formats.1, source));
            }
            (CastOp::FpToUi | CastOp::FpToSi, &[source], &[width]) => {
                let format = d.format(value.ty)?;
                results.push(checked_float_to_int(
                    d,
                    format,
                    Int::new(width, is_signed),
                    source,
                ));
            }
            (CastOp::FpToUi | CastOp::FpToSi, &[source], &[_, high]) => {
                let format = d.format(value.ty)?;
                for (shift, width) in [(0, 64), (64, high)] {
                    results.push(any(d, width, [source], move |[bits]| {
                        let number = format.decode(bits);
                        let whole = if is_signed {
                            number as i128 as u128
                        } else {
                            number as u128
                        };
                        (whole >> shift) as u64
                    }));
                }
            }
            (CastOp::UiToFp | CastOp::SiToFp, &[source], _) => {
                let format = d.format(ty)?;
                results.push(int_to_float(
                    d,
                    Int::new(from[0], is_signed),
                    format,
                    source,
                ));
            }
            (CastOp::UiToFp | CastOp::SiToFp, &[low, high], _) => {
                let format = d.format(ty)?;
                let width = 64 + from[1];
                results.push(any(d, format.bits(), [low, high], move |[low, high]| {
                    let bits = u128::from(high) << 64 | u128::from(low);
                    let number = sign_extend(bits, width);
                    if is_signed && number < 0 {
                        encode_whole(format, number.unsigned_abs()) | format.sign_bit()
                    } else {
                        encode_whole(format, bits)
                    }
                }));
            }
            _ => return unknown_form(),
        }
    }
    Ok(results)
}

pub(super) fn sign_extended(d: &mut Decoder, value: Reg, from: u32, to: u32) -> Reg {
    if from == to {
        value
    } else if from > 32 {
        any(d, to, [value], move |[value]| signed(value, from) as u64)
    } else {
        let unused = (32 - from) % 32;
        d.map(to, [value], move |[value]| {
            i64::from((value as i32) << unused >> unused) as u64
        })
    }
}

/// A float of at most 32 bits as an `f32`, whatever the modes are.
pub(super) fn widened(d: &mut Decoder, from: Format, value: Reg) -> Reg {
    match from {
        Format::Half => words(d, 32, [value], |[bits]| single::from_half(bits).to_bits()),
        Format::BFloat => words(d, 32, [value], |[bits]| single::from_bfloat(bits).to_bits()),
        Format::Small(small) => {
            let values = small.values();
            words(d, 32, [value], move |[code]| {
                values[code as u8 as usize].to_bits()
            })
        }
        Format::Single | Format::Double => value,
    }
}

/// The `f32` or `f64` in which an instruction computes with `value`.
pub(super) fn operand(d: &mut Decoder, format: Format, value: Reg) -> Reg {
    let value = modes::input(d, format, value);
    widened(d, format, value)
}

/// The result in `format` of an instruction that has computed `value` in `f32`, or for an `f64` in that.
pub(super) fn rounded(d: &mut Decoder, format: Format, value: Reg) -> Reg {
    let value = match format {
        Format::Half => {
            let value = saturated(d, format, value);
            words(d, 16, [value], |[bits]| {
                single::to_half(f32::from_bits(bits))
            })
        }
        Format::BFloat => words(d, 16, [value], |[bits]| {
            single::to_bfloat(f32::from_bits(bits))
        }),
        Format::Small(_) => {
            let value = saturated(d, format, value);
            any(d, format.bits(), [value], move |[bits]| {
                format.encode(Format::Single.decode(bits))
            })
        }
        Format::Single | Format::Double => value,
    };
    modes::result(d, format, value)
}

/// The `f32` `value`, brought into the range of `format` if it is finite and `FP16_OVFL` is set.
pub(super) fn saturated(d: &mut Decoder, format: Format, value: Reg) -> Reg {
    let Some(saturates) = modes::saturates(d) else {
        return value;
    };
    let largest = format.largest() as f32;
    singles(d, [value, saturates], move |[value, saturates]| {
        let clamped = value.min(largest).max(-largest);
        let is_clamped = (saturates.to_bits() != 0) & value.is_finite();
        if is_clamped { clamped } else { value }
    })
}

pub(super) fn between_floats(d: &mut Decoder, from: Format, to: Format, value: Reg) -> Reg {
    let value = operand(d, from, value);
    let value = match (from, to) {
        (Format::Double, Format::Double) => value,
        (Format::Double, Format::Single) => d.map(32, [value], |[bits]| {
            (f64::from_bits(bits) as f32).to_bits().into()
        }),
        (Format::Double, _) => any(d, 32, [value], |[bits]| {
            single::round_to_odd(f64::from_bits(bits)).to_bits().into()
        }),
        (_, Format::Double) => d.map(64, [value], |[bits]| {
            f64::from(f32::from_bits(bits as u32)).to_bits()
        }),
        _ => value,
    };
    rounded(d, to, value)
}

/// `value` in the narrower format `to`, rounded in one direction.
pub(super) fn directed(
    d: &mut Decoder,
    from: Format,
    to: Format,
    direction: Direction,
    value: Reg,
) -> Reg {
    any(d, to.bits(), [value], move |[bits]| {
        to.encode_directed(from.decode(bits), direction)
    })
}

/// `v_cvt_i32_f32` and its like, and `llvm.fptosi.sat`: what is out of range saturates, and NaN is 0.
pub(super) fn saturating_float_to_int(d: &mut Decoder, from: Format, to: Int, value: Reg) -> Reg {
    saturate_and_truncate(d, from, to, to.width, value)
}

fn saturate_and_truncate(d: &mut Decoder, from: Format, to: Int, width: u32, value: Reg) -> Reg {
    if from == Format::Double || to.width > 32 || width > 32 {
        let (least, most) = to.range();
        return any(d, width, [value], move |[bits]| {
            (from.decode(bits) as i128).clamp(least, most) as u64
        });
    }
    let value = widened(d, from, value);
    let least = to.range().0 as f64;
    let most = to.range().1 as f64;
    words(d, width, [value], move |[bits]| {
        let number = f32::from_bits(bits);
        let clamped = f64::from(number.trunc()).max(least).min(most);
        if number.is_nan() {
            0
        } else {
            single::whole_to_bits(clamped)
        }
    })
}

/// `fptosi` and `fptoui`. Out of range they give poison, whose value here is what the instructions that
/// `llc` 22 selects give.
fn checked_float_to_int(d: &mut Decoder, from: Format, to: Int, value: Reg) -> Reg {
    let is_half = from == Format::Half;
    let result = match to.width {
        1 => {
            let set = from.encode(if to.is_signed { -1.0 } else { 1.0 });
            any(d, 1, [value], move |[bits]| (bits == set).into())
        }
        33.. if !is_half => {
            let is_signed = to.is_signed || to.width < 64;
            any(d, to.width, [value], move |[bits]| {
                expanded_to_64_bits(from, bits, is_signed)
            })
        }
        width => {
            // An unsigned type for which there is no instruction is promoted to a signed one.
            let is_signed = to.is_signed || !matches!(width, 16 | 32 | 64);
            let converted = Int::new(if is_half && width <= 16 { 16 } else { 32 }, is_signed);
            saturate_and_truncate(d, from, converted, width, value)
        }
    };
    let least = to.range().0 as f64;
    let beyond = (to.range().1 + 1) as f64;
    let is_outside = if from == Format::Double {
        any(d, 1, [value], move |[bits]| {
            (!(least..beyond).contains(&f64::from_bits(bits).trunc())).into()
        })
    } else {
        let value = widened(d, from, value);
        words(d, 1, [value], move |[bits]| {
            let whole = f32::from_bits(bits).trunc();
            (!((whole >= least as f32) & (whole < beyond as f32))).into()
        })
    };
    d.undefine_if(result, is_outside, &hazards::CAST_OUT_OF_RANGE)
}

/// What `AMDGPUTargetLowering::LowerFP_TO_INT64` computes: each half is converted by itself.
fn expanded_to_64_bits(from: Format, bits: u64, is_signed: bool) -> u64 {
    let whole = from.decode(bits).trunc();
    let negates = is_signed && from != Format::Double;
    let source = if negates { whole.abs() } else { whole };
    let dword = 2_f64.powi(32);
    let high = (source / dword).floor();
    let mut low = high.mul_add(-dword, source);
    if from != Format::Double {
        low = f64::from(low as f32);
    }
    let high = if is_signed && !negates {
        high as i32 as u32
    } else {
        high as u32
    };
    let joined = u64::from(high) << 32 | u64::from(low as u32);
    if negates && whole.is_sign_negative() {
        joined.wrapping_neg()
    } else {
        joined
    }
}

pub(super) fn int_to_float(d: &mut Decoder, from: Int, to: Format, value: Reg) -> Reg {
    // An integer that `f32` rounds is too large for `f16`, but not for `bf16`.
    let rounds_once = to != Format::BFloat || from.width <= 24;
    if from.width > 32 || to == Format::Double || !rounds_once {
        return any(d, to.bits(), [value], move |[bits]| {
            let number = from.number(bits);
            encode_whole(to, number.unsigned_abs()) | (u64::from(number < 0) * to.sign_bit())
        });
    }
    let unused = (32 - from.width) % 32;
    let converted = if from.is_signed {
        words(d, 32, [value], move |[bits]| {
            (((bits as i32) << unused >> unused) as f32).to_bits()
        })
    } else {
        words(d, 32, [value], |[bits]| (bits as f32).to_bits())
    };
    rounded(d, to, converted)
}

/// The float that is nearest to `number`.
fn encode_whole(format: Format, number: u128) -> u64 {
    if format == Format::Double {
        return (number as f64).to_bits();
    }
    // Rounding to odd first keeps the second rounding right.
    let dropped = (128 - number.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
    let kept = number >> dropped;
    let odd = kept | u128::from(kept << dropped != number);
    format.encode((odd << dropped) as f64)
}

/// Each element of `value` as a saturating integer of type `ty`.
pub(super) fn saturating(
    d: &mut Decoder,
    value: Operand,
    ty: TypeId,
    is_signed: bool,
) -> Ran<Vec<Reg>> {
    let from = d.format(value.ty)?;
    let to = Int::new(d.width(ty)?, is_signed);
    lanewise::each(d, &[value], |d, inputs| {
        Ok(saturating_float_to_int(d, from, to, inputs[0]))
    })
}
