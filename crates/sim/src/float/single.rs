//! Conversions and functions of `f32` with no branch and no call, so that a loop over lanes becomes
//! vector instructions.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Adding this to a small `f64` rounds it to an integer, and leaves that in the low bits.
const INTEGER_SHIFTER: f64 = (3_u64 << 51) as f64;

/// The difference between the exponent biases of `f32` and `f16`, in the place of `f32`'s exponent.
const HALF_REBIAS: u32 = (127 - 15) << 23;

/// The least normal `f16`.
const LEAST_NORMAL_HALF: f32 = 1.0 / 16384.0;

/// The value of the `f16` in the low bits.
#[inline(always)]
pub fn from_half(bits: u32) -> f32 {
    let magnitude = bits & 0x7FFF;
    let rebiased = (magnitude << 13) + HALF_REBIAS;
    let denormal = f32::from_bits(rebiased + (1 << 23)) - LEAST_NORMAL_HALF;
    let special = if magnitude >= 0x7C00 { HALF_REBIAS } else { 0 };
    let unsigned = if magnitude < 0x400 {
        denormal.to_bits()
    } else {
        rebiased + special
    };
    f32::from_bits(unsigned | (bits & 0x8000) << 16)
}

/// The nearest `f16`.
#[inline(always)]
pub fn to_half(value: f32) -> u32 {
    let magnitude = value.abs();
    let bits = magnitude.to_bits();
    // The last place of 0.5 is that of a denormal `f16`, so the addition rounds.
    let denormal = (magnitude + 0.5).to_bits().wrapping_sub(0.5_f32.to_bits());
    let normal = (bits.wrapping_sub(HALF_REBIAS)).wrapping_add(0xFFF + (bits >> 13 & 1)) >> 13;
    let number = if magnitude < LEAST_NORMAL_HALF {
        denormal
    } else {
        normal.min(0x7C00)
    };
    let nan = 0x7E00 | bits >> 13 & 0x3FF;
    (if value.is_nan() { nan } else { number }) | value.to_bits() >> 16 & 0x8000
}

/// The value of the `bf16` in the low bits.
#[inline(always)]
pub fn from_bfloat(bits: u32) -> f32 {
    f32::from_bits(bits << 16)
}

/// The nearest `bf16`.
#[inline(always)]
pub fn to_bfloat(value: f32) -> u32 {
    let bits = value.to_bits();
    let number = bits.wrapping_add(0x7FFF + (bits >> 16 & 1));
    (if value.is_nan() {
        bits | 1 << 22
    } else {
        number
    }) >> 16
}

/// An `f32` that rounds to any narrower format as `value` does.
#[inline(always)]
pub fn round_to_odd(value: f64) -> f32 {
    let near = value as f32;
    let back = f64::from(near).abs();
    let is_above = back > value.abs();
    let is_inexact = is_above | (back < value.abs());
    f32::from_bits((near.to_bits() - u32::from(is_above)) | u32::from(is_inexact))
}

/// The low 32 bits of `value`, which is a whole number below 2^51.
#[inline(always)]
pub fn whole_to_bits(value: f64) -> u32 {
    (value + INTEGER_SHIFTER).to_bits() as u32
}

/// 2 to the power `exponent`, to 12 digits, in the range of `f32`.
#[inline(always)]
fn exp2_of_wide(exponent: f64) -> f32 {
    let exponent = exponent.clamp(-160.0, 160.0);
    let shifted = exponent + INTEGER_SHIFTER;
    let x = (exponent - (shifted - INTEGER_SHIFTER)) * LN_2;
    // Taylor's series of e^x.
    let mut sum = 1.0 / 3_628_800.0_f64;
    for factorial in [
        362_880.0, 40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0,
    ] {
        sum = sum.mul_add(x, 1.0 / factorial);
    }
    let scale = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    (sum * scale) as f32
}

#[inline(always)]
pub fn exp2(value: f32) -> f32 {
    exp2_of_wide(value.into())
}

#[inline(always)]
pub fn exp(value: f32) -> f32 {
    exp2_of_wide(f64::from(value) * LOG2_E)
}

/// The binary logarithm of `value`, to 13 digits, times `factor`.
#[inline(always)]
pub fn scaled_log2(value: f32, factor: f64) -> f32 {
    // `value` is a power of two times a mantissa between the square roots of 1/2 and of 2.
    let bits = f64::from(value).to_bits();
    let biased = bits.wrapping_add(1_f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let mantissa = f64::from_bits(bits.wrapping_sub(biased.wrapping_sub(1023) << 52));
    let exponent = f64::from(biased as i32 - 1023);
    // ln(m) is 2 artanh((m - 1) / (m + 1)).
    let x = (mantissa - 1.0) / (mantissa + 1.0);
    let mut sum = 1.0 / 15.0_f64;
    for odd in [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        sum = sum.mul_add(x * x, 1.0 / odd);
    }
    let number = ((x * sum).mul_add(2.0 * LOG2_E, exponent) * factor) as f32;
    let positive = if value < f32::INFINITY { number } else { value };
    let not_negative = if value == 0.0 {
        f32::NEG_INFINITY
    } else {
        positive
    };
    if value < 0.0 { f32::NAN } else { not_negative }
}

/// The smaller number. NaN does not count, and -0 is below +0.
#[inline(always)]
pub fn min(a: f32, b: f32) -> f32 {
    let either_sign = f32::from_bits(a.to_bits() | b.to_bits());
    if a == b { either_sign } else { a.min(b) }
}

/// The larger number, likewise.
#[inline(always)]
pub fn max(a: f32, b: f32) -> f32 {
    let both_signs = f32::from_bits(a.to_bits() & b.to_bits());
    if a == b { both_signs } else { a.max(b) }
}

#[cfg(test)]
mod tests {
    use half::{bf16, f16};

    use super::*;

    fn samples() -> impl Iterator<Item = f32> {
        let spread = (0..u32::MAX).step_by(40_009).map(f32::from_bits);
        let ties = (0..1 << 20).step_by(7).map(|top| f32::from_bits(top << 12));
        spread.chain(ties).chain([f32::INFINITY, f32::NEG_INFINITY])
    }

    #[test]
    fn sixteen_bit_conversions_agree_with_the_half_crate() {
        for bits in (0..=u16::MAX).filter(|&bits| !f16::from_bits(bits).is_nan()) {
            let expected = f16::from_bits(bits).to_f32();
            assert_eq!(from_half(bits.into()).to_bits(), expected.to_bits());
        }
        for value in samples() {
            assert_eq!(to_half(value), u32::from(f16::from_f32(value).to_bits()));
            assert_eq!(to_bfloat(value), u32::from(bf16::from_f32(value).to_bits()));
        }
    }

    #[test]
    fn exponentials_and_logarithms_are_rounded_correctly_but_for_rare_last_places() {
        let mut misrounded = 0;
        for value in samples() {
            let wide = f64::from(value);
            for (found, expected) in [
                (exp2(value), libm::exp2(wide)),
                (exp(value), libm::exp(wide)),
                (scaled_log2(value, 1.0), libm::log2(wide)),
                (scaled_log2(value, LN_2), libm::log(wide)),
            ] {
                assert_eq!(found.is_nan(), expected.is_nan(), "{value}");
                let distance = found.to_bits().abs_diff((expected as f32).to_bits());
                assert!(found.is_nan() || distance <= 1, "{value}");
                misrounded += u32::from(!found.is_nan() && distance != 0);
            }
        }
        assert!(misrounded < 20, "{misrounded}");
    }
}
