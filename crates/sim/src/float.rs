//! Floating-point formats, to and from `f64`, which holds every value of each.

use half::{bf16, f16};
use wavegate_ir::FloatKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Half,
    BFloat,
    Single,
    Double,
    /// Eight bits, of which `mantissa` follow the exponent. `fnuz` is gfx942's kind, with no negative zero.
    Small {
        mantissa: u32,
        fnuz: bool,
    },
    /// Four bits, with no infinity and no NaN.
    Tiny,
}

/// The magnitudes of [`Format::Tiny`].
const TINY: [f64; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];

impl Format {
    pub fn of(kind: FloatKind) -> Option<Self> {
        match kind {
            FloatKind::Half => Some(Self::Half),
            FloatKind::BFloat => Some(Self::BFloat),
            FloatKind::Float => Some(Self::Single),
            FloatKind::Double => Some(Self::Double),
            _ => None,
        }
    }

    /// The format that an intrinsic's name spells as `word`.
    pub fn named(word: &str, fnuz: bool) -> Option<Self> {
        match word {
            "f16" => Some(Self::Half),
            "bf16" => Some(Self::BFloat),
            "f32" => Some(Self::Single),
            "f64" => Some(Self::Double),
            "fp8" => Some(Self::Small { mantissa: 3, fnuz }),
            "bf8" => Some(Self::Small { mantissa: 2, fnuz }),
            "fp4" => Some(Self::Tiny),
            _ => None,
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Tiny => 4,
            Self::Small { .. } => 8,
            Self::Half | Self::BFloat => 16,
            Self::Single => 32,
            Self::Double => 64,
        }
    }

    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
            Self::Half => f16::from_bits(bits as u16).to_f64(),
            Self::BFloat => bf16::from_bits(bits as u16).to_f64(),
            Self::Small { mantissa, fnuz } => decode_small(bits as u8, mantissa, fnuz),
            Self::Tiny => TINY[bits as usize & 7] * if bits & 8 == 0 { 1.0 } else { -1.0 },
        }
    }

    /// Rounds to the nearest value, and to the even one on a tie.
    #[inline]
    pub fn encode(self, value: f64) -> u64 {
        match self {
            Self::Single => (value as f32).to_bits().into(),
            Self::Double => value.to_bits(),
            Self::Half => f16::from_f32(round_to_odd(value)).to_bits().into(),
            Self::BFloat => bf16::from_f32(round_to_odd(value)).to_bits().into(),
            Self::Small { mantissa, fnuz } => encode_small(value, mantissa, fnuz).into(),
            Self::Tiny => encode_tiny(value),
        }
    }

    /// The largest number of a format of at most 8 bits.
    pub fn largest(self) -> f64 {
        (0..0x80)
            .map(|bits| self.decode(bits))
            .filter(|value| value.is_finite())
            .fold(0.0, f64::max)
    }

    /// Rounds towards zero.
    pub fn encode_truncating(self, value: f64) -> u64 {
        let nearest = self.encode(value);
        nearest - u64::from(self.decode(nearest).abs() > value.abs())
    }
}

/// An `f32` that rounds to any narrower format as `value` does.
fn round_to_odd(value: f64) -> f32 {
    let near = value as f32;
    if f64::from(near) == value || value.is_nan() {
        return near;
    }
    f32::from_bits((near.to_bits() - u32::from(f64::from(near).abs() > value.abs())) | 1)
}

fn bias(mantissa: u32, fnuz: bool) -> i32 {
    (1 << (6 - mantissa)) - 1 + i32::from(fnuz)
}

fn decode_small(bits: u8, mantissa: u32, fnuz: bool) -> f64 {
    let exponent = i32::from((bits & 0x7F) >> mantissa);
    let fraction = bits & ((1 << mantissa) - 1);
    let magnitude = match (fnuz, mantissa, bits & 0x7F) {
        (true, _, 0) if bits != 0 => f64::NAN,
        (false, 3, 0x7F) | (false, 2, 0x7D..) => f64::NAN,
        (false, 2, 0x7C) => f64::INFINITY,
        _ => {
            f64::from(fraction | u8::from(exponent > 0) << mantissa)
                * 2_f64.powi(exponent.max(1) - bias(mantissa, fnuz) - mantissa as i32)
        }
    };
    if bits & 0x80 == 0 {
        magnitude
    } else {
        -magnitude
    }
}

/// What is too large becomes infinity where the format has one, and else NaN.
fn encode_small(value: f64, mantissa: u32, fnuz: bool) -> u8 {
    let sign = u8::from(value.is_sign_negative()) << 7;
    let least = 1 - bias(mantissa, fnuz);
    let exponent = (((value.to_bits() >> 52) & 0x7FF) as i32 - 1023).clamp(least, 100);
    let steps = (value.abs() * 2_f64.powi(mantissa as i32 - exponent))
        .round_ties_even()
        .min(1e3) as i32;
    let code = ((exponent - least) << mantissa) + steps;
    match (fnuz, mantissa) {
        (true, _) if code > 0x7F => 0x80,
        (true, _) if code == 0 => 0,
        (false, 2) if code >= 0x7C && !value.is_nan() => sign | 0x7C,
        _ => sign | code.min(0x7F) as u8,
    }
}

/// What is too large becomes the largest number.
fn encode_tiny(value: f64) -> u64 {
    let stays = |code: &usize| {
        let middle = f64::midpoint(TINY[*code], TINY[code + 1]);
        value.abs() < middle || value.abs() == middle && code.is_multiple_of(2)
    };
    (0..7).find(stays).unwrap_or(7) as u64 | u64::from(value.is_sign_negative()) << 3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn four_bits_round_ties_to_even_and_saturate() {
        let rounded = [0.25, 0.75, -1.3, 2.5, 3.5, 5.0, 5.1, -99.0]
            .map(|value| Format::Tiny.decode(Format::Tiny.encode(value)));
        assert_eq!(rounded, [0.0, 1.0, -1.5, 2.0, 4.0, 4.0, 6.0, -6.0]);
    }

    #[test]
    fn every_small_float_survives_a_round_trip_and_the_largest_are_the_published_ones() {
        for (word, fnuz, largest) in [
            ("fp8", false, 448.0),
            ("bf8", false, 57344.0),
            ("fp8", true, 240.0),
            ("bf8", true, 57344.0),
        ] {
            let format = Format::named(word, fnuz).unwrap();
            let numbers = || (0..256).filter(|&bits| !format.decode(bits).is_nan());
            assert!(numbers().all(|bits| format.encode(format.decode(bits)) == bits));
            assert_eq!(format.largest(), largest);
            assert!(format.decode(format.encode(f64::NAN)).is_nan());
        }
    }
}
