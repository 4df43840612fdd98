//! Floats of 4, 6 and 8 bits, widened and narrowed in software.
//!
//! The formats are those of the OCP's 8-bit floating point and microscaling specifications, and
//! gfx942's FNUZ, whose bias is one greater.

use wavegate_amdgpu::intrinsic::{IntegerOp, IntrinsicId, NumberFormat};
use wavegate_gpu::Fp8Format;
use wavegate_ir::build::{Ty, Val};
use wavegate_ir::{BinaryOp, CastOp, IntPredicate};

use super::code::{Code, word};

const HALF_MANTISSA: u32 = 10;
const HALF_BIAS: u32 = 15;
const FLOAT_MANTISSA: u32 = 23;
const FLOAT_BIAS: u32 = 127;
const FLOAT_INFINITY: u32 = 0xFF << FLOAT_MANTISSA;

/// Which codes are no numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    None,
    /// The code of negative zero is NaN.
    Fnuz,
    /// The greatest magnitude is NaN.
    Nan,
    /// The greatest exponent holds infinity and NaN.
    Ieee,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Minifloat {
    pub bits: u32,
    mantissa: u32,
    bias: u32,
    specials: Specials,
}

/// `value` in both halves of a dword.
const fn both(value: u32) -> u32 {
    value << 16 | value
}

impl Minifloat {
    /// The format that `format` names where 8-bit floats are of the kind `fp8`.
    pub fn of(format: NumberFormat, fp8: Fp8Format) -> Option<Self> {
        let (mantissa, bias, specials) = match (format, fp8) {
            (NumberFormat::Fp8, Fp8Format::Ocp) => (3, 7, Specials::Nan),
            (NumberFormat::Bf8, Fp8Format::Ocp) => (2, 15, Specials::Ieee),
            (NumberFormat::Fp8, Fp8Format::Fnuz) => (3, 8, Specials::Fnuz),
            (NumberFormat::Bf8, Fp8Format::Fnuz) => (2, 16, Specials::Fnuz),
            (NumberFormat::Fp6, _) => (3, 1, Specials::None),
            (NumberFormat::Bf6, _) => (2, 3, Specials::None),
            (NumberFormat::Fp4, _) => (1, 1, Specials::None),
            _ => return None,
        };
        Some(Self {
            bits: format.bits(),
            mantissa,
            bias,
            specials,
        })
    }

    fn sign(self) -> u32 {
        1 << (self.bits - 1)
    }

    /// Whether none of its values is subnormal as a `half`.
    pub fn is_normal_in_half(self) -> bool {
        self.bias + self.mantissa <= HALF_BIAS
    }

    /// The magnitude of the greatest number.
    fn greatest(self) -> u32 {
        match self.specials {
            Specials::None | Specials::Fnuz => self.sign() - 1,
            Specials::Nan => self.sign() - 2,
            Specials::Ieee => self.sign() - 1 - (1 << self.mantissa),
        }
    }

    /// Elements `index` and `index + 1` of `dwords` as two `half`s in a dword. Every value is exact.
    pub fn widen_pair(self, code: &mut Code, dwords: &[Val], index: u32) -> Val {
        let mut codes = [word(0)];
        for half in 0..2 {
            let element = code.field(dwords, index + half, self.bits);
            code.add_field(&mut codes, half, 16, &element);
        }
        self.widen(code, &codes[0])
    }

    /// Element `index` of `dwords` as a `float`.
    pub fn widen_one(self, code: &mut Code, dwords: &[Val], index: u32) -> Val {
        let element = code.field(dwords, index, self.bits);
        let halves = self.widen(code, &element);
        let half = code.joined(&[halves], Ty::F16);
        code.convert(CastOp::FpExt, &half, Ty::F32)
    }

    /// The fields are put where a `half` has them, which leaves only the bias to mend.
    fn widen(self, code: &mut Code, codes: &Val) -> Val {
        if self.specials == Specials::Ieee {
            return code.op_with(BinaryOp::Shl, codes, 16 - self.bits);
        }
        let magnitudes = code.op_with(BinaryOp::And, codes, both(self.sign() - 1));
        let signs = code.op_with(BinaryOp::And, codes, both(self.sign()));
        let placed = code.op_with(BinaryOp::Shl, &magnitudes, HALF_MANTISSA - self.mantissa);
        let rebiased = if self.bias > HALF_BIAS {
            // Halved in integers, since the greatest exponent would be read as infinity. The two
            // least exponents count in equal steps, so there the bits are halved.
            let pairs = Ty::vector(2, Ty::I16);
            let placed = code.bitcast(&placed, pairs.clone());
            let lowered = code.op(
                BinaryOp::Sub,
                &placed,
                &Val::int(pairs.clone(), 1 << HALF_MANTISSA),
            );
            let halved = code.op(BinaryOp::LShr, &placed, &Val::int(pairs, 1));
            code.overloaded(IntrinsicId::Integer(IntegerOp::SMax), &[&lowered, &halved])
        } else {
            let pairs = Ty::vector(2, Ty::F16);
            let placed = code.bitcast(&placed, pairs.clone());
            let factor = f64::from(1 << (HALF_BIAS - self.bias));
            code.op(BinaryOp::FMul, &placed, &Val::float(pairs, factor))
        };
        let rebiased = code.bitcast(&rebiased, Ty::I32);
        let placed_signs = code.binary_int(BinaryOp::Shl, &signs, 16 - self.bits);
        let halves = code.op(BinaryOp::Or, &rebiased, &placed_signs);

        // Bit 7 of each half is made to say whether it is NaN, and is then spread over the exponent.
        let is_nan = match self.specials {
            Specials::Nan => {
                let carried = code.op_with(BinaryOp::Add, &magnitudes, both(1));
                code.op_with(BinaryOp::And, &carried, both(0x80))
            }
            Specials::Fnuz => {
                let is_zero = code.op(BinaryOp::Sub, &word(both(0x80)), &magnitudes);
                code.op(BinaryOp::And, &is_zero, &signs)
            }
            Specials::None | Specials::Ieee => return halves,
        };
        const QUIET_NAN: u32 = 0x7E00;
        let nans = code.op_with(BinaryOp::Mul, &is_nan, QUIET_NAN / 0x80);
        code.op(BinaryOp::Or, &halves, &nans)
    }

    /// The code nearest to a `float`, and the even one on a tie.
    ///
    /// What is too large becomes infinity or NaN, unless the format has neither or `saturates` holds.
    pub fn narrow(self, code: &mut Code, value: &Val, saturates: Option<&Val>) -> Val {
        let bits = code.bitcast(value, Ty::I32);
        let magnitude = code.op_with(BinaryOp::And, &bits, u32::MAX >> 1);
        let dropped = FLOAT_MANTISSA - self.mantissa;

        // A normal number: add just under half a step, and one more if that would leave an odd code.
        let rebias = (FLOAT_BIAS - self.bias) << FLOAT_MANTISSA;
        let kept = code.binary_int(BinaryOp::LShr, &magnitude, dropped);
        let is_odd = code.op_with(BinaryOp::And, &kept, 1);
        let raised = code.binary(BinaryOp::Add, &magnitude, &is_odd);
        let raised = code.op_with(
            BinaryOp::Add,
            &raised,
            ((1_u32 << (dropped - 1)) - 1).wrapping_sub(rebias),
        );
        let normal = code.op_with(BinaryOp::LShr, &raised, dropped);

        // A subnormal one: add the power of two whose last place is the format's step, and let that round.
        let least_normal = rebias + (1 << FLOAT_MANTISSA);
        let power = least_normal + (dropped << FLOAT_MANTISSA);
        let positive = code.bitcast(&magnitude, Ty::F32);
        let sum = code.op(
            BinaryOp::FAdd,
            &positive,
            &Val::float(Ty::F32, f32::from_bits(power).into()),
        );
        let sum = code.bitcast(&sum, Ty::I32);
        let subnormal = code.op_with(BinaryOp::Sub, &sum, power);
        let is_subnormal = code.test(IntPredicate::Ult, &magnitude, least_normal);
        let rounded = code.choose(&is_subnormal, &subnormal, &normal);

        // In each format that has one, the code for an overflow follows that of the greatest number.
        let mut limit = word(self.greatest() + u32::from(self.specials != Specials::None));
        if let Some(saturates) = saturates {
            limit = code.choose(saturates, &word(self.greatest()), &limit);
        }
        let mut result =
            code.overloaded(IntrinsicId::Integer(IntegerOp::UMin), &[&rounded, &limit]);
        if self.specials == Specials::Ieee {
            let is_nan = code.test(IntPredicate::Ugt, &magnitude, FLOAT_INFINITY);
            result = code.choose(&is_nan, &word(self.sign() - 1), &result);
        }
        let sign = code.op_with(BinaryOp::LShr, &bits, 32 - self.bits);
        let sign = code.binary_int(BinaryOp::And, &sign, self.sign());
        let signed = code.op(BinaryOp::Or, &result, &sign);
        if self.specials != Specials::Fnuz {
            return signed;
        }
        let is_zero = code.test(IntPredicate::Eq, &result, 0);
        code.choose(&is_zero, &word(0), &signed)
    }
}

/// Whether a `float` is neither infinite nor NaN.
pub(super) fn is_finite(code: &mut Code, value: &Val) -> Val {
    let bits = code.bitcast(value, Ty::I32);
    let exponent = code.binary(BinaryOp::And, &bits, &word(FLOAT_INFINITY));
    code.test(IntPredicate::Ne, &exponent, FLOAT_INFINITY)
}

/// The two 16-bit floats of a dword, as `float`s.
pub(super) fn floats_of_pair(code: &mut Code, dword: &Val, format: NumberFormat) -> [Val; 2] {
    if format == NumberFormat::Bf16 {
        let low = code.op_with(BinaryOp::Shl, dword, 16);
        let high = code.op_with(BinaryOp::And, dword, 0xFFFF_0000);
        return [low, high].map(|bits| code.bitcast(&bits, Ty::F32));
    }
    let pair = code.bitcast(dword, Ty::vector(2, Ty::F16));
    [0, 1].map(|index| {
        let half = code.extract_element(&pair, &word(index));
        code.convert(CastOp::FpExt, &half, Ty::F32)
    })
}

/// The first `count` elements of `dwords` as `float`s. `format` has at most 32 bits.
pub(super) fn floats(
    code: &mut Code,
    dwords: &[Val],
    format: NumberFormat,
    count: u32,
) -> Vec<Val> {
    if format == NumberFormat::F32 {
        return dwords
            .iter()
            .map(|dword| code.bitcast(dword, Ty::F32))
            .collect();
    }
    let mut floats = Vec::new();
    for index in (0..count).step_by(2) {
        floats.extend(match Minifloat::of(format, code.port.fp8) {
            Some(narrow) => {
                let pair = narrow.widen_pair(code, dwords, index);
                floats_of_pair(code, &pair, NumberFormat::F16)
            }
            None => floats_of_pair(code, &dwords[index as usize / 2], format),
        });
    }
    floats.truncate(count as usize);
    floats
}
