//! Floats of 8, 6 and 4 bits: those of the OCP's FP8 and Microscaling specifications, and CDNA3's.

use std::sync::LazyLock;

/// A format, by the bits of its exponent and of its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Small {
    /// One NaN of each sign, and no infinity.
    E4M3,
    /// Infinities and NaNs as in IEEE 754.
    E5M2,
    /// The code of negative zero is the only NaN, and the bias is one more.
    E4M3Fnuz,
    E5M2Fnuz,
    /// These three have no NaN and no infinity.
    E2M3,
    E3M2,
    E2M1,
}

static VALUES: LazyLock<[[f32; 256]; Small::ALL.len()]> =
    LazyLock::new(|| Small::ALL.map(|small| std::array::from_fn(|code| small.value(code as u32))));

impl Small {
    pub const ALL: [Self; 7] = [
        Self::E4M3,
        Self::E5M2,
        Self::E4M3Fnuz,
        Self::E5M2Fnuz,
        Self::E2M3,
        Self::E3M2,
        Self::E2M1,
    ];

    pub fn bits(self) -> u32 {
        match self {
            Self::E2M1 => 4,
            Self::E2M3 | Self::E3M2 => 6,
            _ => 8,
        }
    }

    pub fn fraction_bits(self) -> u32 {
        match self {
            Self::E4M3 | Self::E4M3Fnuz | Self::E2M3 => 3,
            Self::E5M2 | Self::E5M2Fnuz | Self::E3M2 => 2,
            Self::E2M1 => 1,
        }
    }

    /// The OCP format that a FNUZ one stands in for.
    pub fn ocp_twin(self) -> Option<Self> {
        match self {
            Self::E4M3Fnuz => Some(Self::E4M3),
            Self::E5M2Fnuz => Some(Self::E5M2),
            _ => None,
        }
    }

    /// The value of each code. Bits beyond the format's do not count.
    pub fn values(self) -> &'static [f32; 256] {
        &VALUES[self as usize]
    }

    /// The code of the largest finite number.
    pub fn largest_code(self) -> u32 {
        match self {
            Self::E4M3 => 0x7E,
            Self::E5M2 => 0x7B,
            _ => self.sign_bit() - 1,
        }
    }

    /// The code of `value`, where `round` makes a whole number of a count of last places.
    ///
    /// What is too large becomes infinity, or without one NaN, or without that the largest number.
    pub fn encode(self, value: f64, round: impl Fn(f64) -> f64) -> u32 {
        let fraction_bits = self.fraction_bits() as i32;
        let least = 1 - self.bias();
        let exponent = ((value.to_bits() >> 52 & 0x7FF) as i32 - 1023).clamp(least, 100);
        let last_places = value.abs() * power_of_two(fraction_bits - exponent);
        let code =
            ((exponent - least) << fraction_bits) as u32 + round(last_places).min(1e3) as u32;
        let sign = u32::from(value.is_sign_negative()) * self.sign_bit();
        let is_fnuz = self.ocp_twin().is_some();
        match self {
            _ if is_fnuz && code == 0 => 0,
            _ if code <= self.largest_code() => sign | code,
            _ if is_fnuz => self.sign_bit(),
            Self::E5M2 if !value.is_nan() => sign | 0x7C,
            _ => sign | (self.sign_bit() - 1),
        }
    }

    fn sign_bit(self) -> u32 {
        1 << (self.bits() - 1)
    }

    fn bias(self) -> i32 {
        let exponent_bits = self.bits() - 1 - self.fraction_bits();
        (1 << (exponent_bits - 1)) - 1 + i32::from(self.ocp_twin().is_some())
    }

    fn value(self, code: u32) -> f32 {
        let is_negative = code & self.sign_bit() != 0;
        let unsigned = code % self.sign_bit();
        let fraction_bits = self.fraction_bits();
        let exponent = (unsigned >> fraction_bits) as i32;
        let magnitude = if self == Self::E5M2 && unsigned == 0x7C {
            f64::INFINITY
        } else if unsigned > self.largest_code() || self.ocp_twin().is_some() && code == 0x80 {
            f64::NAN
        } else {
            let hidden_bit = u32::from(exponent > 0) << fraction_bits;
            let significand = hidden_bit | (unsigned % (1 << fraction_bits));
            let last_place = exponent.max(1) - self.bias() - fraction_bits as i32;
            f64::from(significand) * power_of_two(last_place)
        };
        (if is_negative { -magnitude } else { magnitude }) as f32
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
