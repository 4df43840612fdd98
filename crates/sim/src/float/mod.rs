//! Floating-point formats, to and from `f64`, which holds every value of each.

pub(crate) mod single;
mod small;

use wavegate_amdgpu::intrinsic::NumberFormat;
use wavegate_ir::FloatKind;

pub(crate) use small::Small;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Half,
    BFloat,
    Single,
    Double,
    /// Eight bits or fewer.
    Small(Small),
}

/// Where a result that is not exact goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    TowardZero,
    Upward,
    Downward,
}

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

    /// What `format` means on a target whose 8-bit floats are FNUZ, or else OCP.
    pub fn named(format: NumberFormat, is_fnuz: bool) -> Self {
        match format {
            NumberFormat::F64 => Self::Double,
            NumberFormat::F32 => Self::Single,
            NumberFormat::F16 => Self::Half,
            NumberFormat::Bf16 => Self::BFloat,
            NumberFormat::Fp8 if is_fnuz => Self::Small(Small::E4M3Fnuz),
            NumberFormat::Bf8 if is_fnuz => Self::Small(Small::E5M2Fnuz),
            NumberFormat::Fp8 => Self::Small(Small::E4M3),
            NumberFormat::Bf8 => Self::Small(Small::E5M2),
            NumberFormat::Fp6 => Self::Small(Small::E2M3),
            NumberFormat::Bf6 => Self::Small(Small::E3M2),
            NumberFormat::Fp4 => Self::Small(Small::E2M1),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Small(small) => small.bits(),
            Self::Half | Self::BFloat => 16,
            Self::Single => 32,
            Self::Double => 64,
        }
    }

    /// How many bits follow the exponent.
    pub fn fraction_bits(self) -> u32 {
        match self {
            Self::Small(small) => small.fraction_bits(),
            Self::BFloat => 7,
            Self::Half => 10,
            Self::Single => 23,
            Self::Double => 52,
        }
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The bits of the exponent. In a format of 16 bits or more, they alone are infinity.
    pub fn exponent_mask(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits())
    }

    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
            Self::Half => single::from_half(bits as u32).into(),
            Self::BFloat => single::from_bfloat(bits as u32).into(),
            Self::Small(small) => small.values()[bits as u8 as usize].into(),
        }
    }

    /// Rounds to the nearest value, and to the even one on a tie.
    #[inline]
    pub fn encode(self, value: f64) -> u64 {
        match self {
            Self::Single => (value as f32).to_bits().into(),
            Self::Double => value.to_bits(),
            Self::Half => single::to_half(single::round_to_odd(value)).into(),
            Self::BFloat => single::to_bfloat(single::round_to_odd(value)).into(),
            Self::Small(small) => small.encode(value, f64::round_ties_even).into(),
        }
    }

    /// Rounds in one direction, to a format of 16 bits or more.
    pub fn encode_directed(self, value: f64, direction: Direction) -> u64 {
        let nearest = self.encode(value);
        let truncated = nearest - u64::from(self.decode(nearest).abs() > value.abs());
        let grows = match direction {
            Direction::TowardZero => false,
            Direction::Upward => self.decode(truncated) < value,
            Direction::Downward => self.decode(truncated) > value,
        };
        truncated + u64::from(grows)
    }

    /// Adds the top bits of `seed` to those that are cut off, and rounds towards zero
    /// (CDNA3 ISA, `V_CVT_SR_FP8_F32`).
    pub fn encode_stochastic(self, value: f64, seed: u32) -> u64 {
        let random = f64::from(seed) / 2_f64.powi(32);
        if let Self::Small(small) = self {
            return small.encode(value, |steps| (steps + random).floor()).into();
        }
        let below = self.encode_directed(value, Direction::TowardZero);
        if !value.is_finite() {
            return below;
        }
        let low = self.decode(below).abs();
        let step = match self.decode(below + 1).abs() {
            high if high.is_finite() => high - low,
            _ => low - self.decode(below - 1).abs(),
        };
        below + u64::from((value.abs() - low) / step + random >= 1.0)
    }

    /// The largest finite number.
    pub fn largest(self) -> f64 {
        match self {
            Self::Small(small) => self.decode(small.largest_code().into()),
            _ => self.decode(self.exponent_mask() - 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn four_bits_round_ties_to_even_and_saturate() {
        let fp4 = Format::Small(Small::E2M1);
        let values = [0.25, 0.75, -1.3, 2.5, 3.5, 5.0, 5.1, -99.0];
        let rounded = values.map(|value| fp4.decode(fp4.encode(value)));
        assert_eq!(rounded, [0.0, 1.0, -1.5, 2.0, 4.0, 4.0, 6.0, -6.0]);
    }

    #[test]
    fn every_small_float_survives_a_round_trip_and_the_largest_are_the_published_ones() {
        let largest = [448.0, 57344.0, 240.0, 57344.0, 7.5, 28.0, 6.0];
        for (small, largest) in Small::ALL.into_iter().zip(largest) {
            let format = Format::Small(small);
            let codes = 0..1 << format.bits();
            let mut numbers = codes.filter(|&bits| !format.decode(bits).is_nan());
            assert!(numbers.all(|bits| format.encode(format.decode(bits)) == bits));
            assert_eq!(format.largest(), largest);
            let keeps_nan = format.decode(format.encode(f64::NAN)).is_nan();
            assert_eq!(keeps_nan, format.bits() == 8);
        }
    }

    #[test]
    fn stochastic_rounding_goes_up_as_often_as_the_remainder_says() {
        for format in [Format::Half, Format::BFloat, Format::Small(Small::E4M3)] {
            let step = 0.5_f64.powi(format.fraction_bits() as i32);
            let rounded = |seed: u32| format.encode_stochastic(-1.0 - step / 4.0, seed << 28);
            let sum: f64 = (0..16).map(|seed| format.decode(rounded(seed))).sum();
            assert_eq!(sum / 16.0, -1.0 - step / 4.0);
        }
    }
}
