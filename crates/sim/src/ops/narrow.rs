//! Conversions to and from floats of 4, 6, 8 and 16 bits, with their scales and stochastic rounding.

use wavegate_amdgpu::intrinsic::{ConversionCall, ConversionOp, Scaling};
use wavegate_ir::TypeId;

use super::lanewise::{self, any, singles, words};
use super::{cast, hazards, integer, unknown_form};
use crate::decode::{Decoder, Pick};
use crate::float::{Format, single};
use crate::register::Reg;
use crate::report::Ran;

/// One conversion's operands.
pub(super) struct Conversion {
    pub op: ConversionOp,
    /// For each source operand, its elements.
    pub sources: Vec<Vec<Reg>>,
    pub source_select: u32,
    /// The scale operand, and the immediate of [`Scaling::Packed`].
    pub scale: Option<(Reg, u32)>,
    pub seed: Option<Reg>,
}

pub(super) fn decode(d: &mut Decoder, call: ConversionCall, ty: TypeId) -> Ran<Vec<Reg>> {
    let op = call.op;
    let mut conversion = Conversion {
        op,
        sources: Vec::new(),
        source_select: call.source_select,
        scale: None,
        seed: call.seed.map(|seed| d.scalar(&seed)).transpose()?,
    };
    for source in call.sources {
        conversion.sources.push(d.split(source, op.from.bits())?);
    }
    if let Some(scale) = call.scale {
        conversion.scale = Some((d.scalar(&scale)?, call.scale_select));
    }
    let mut results = conversion.apply(d)?;
    if let Some(old) = call.old {
        let old = d.split(&old, op.to.bits())?;
        results = inserted(old, &results, call.result_select)?;
    }
    d.join(&results, op.to.bits(), ty)
}

/// `old`, with `results` in the place of its run number `select` of as many elements.
pub(super) fn inserted(mut old: Vec<Reg>, results: &[Reg], select: u32) -> Ran<Vec<Reg>> {
    match old.chunks_exact_mut(results.len()).nth(select as usize) {
        Some(run) => run.copy_from_slice(results),
        None => return unknown_form(),
    }
    Ok(old)
}

impl Conversion {
    /// The converted elements.
    pub fn apply(&self, d: &mut Decoder) -> Ran<Vec<Reg>> {
        let is_fnuz = d.target.processor.has_fnuz_fp8();
        let from = Format::named(self.op.from, is_fnuz);
        let to = Format::named(self.op.to, is_fnuz);
        let exponent = match self.scale {
            None => None,
            Some((scale, select)) if self.op.scaling == Scaling::Packed => {
                Some(packed_scale(d, from, scale, select)?)
            }
            Some((scale, _)) => Some(lanewise::field(d, scale, Format::Single.fraction_bits(), 8)),
        };
        let mut seed = self.seed;
        let mut results = Vec::new();
        for element in self.elements()? {
            if exponent.is_none() && seed.is_none() && !matches!(to, Format::Small(_)) {
                results.push(cast::between_floats(d, from, to, element));
                continue;
            }
            let mut value = cast::widened(d, from, element);
            if let Some(exponent) = exponent {
                value = scaled(d, value, exponent, self.op.is_narrowing());
            }
            results.push(rounded(d, to, value, seed));
            seed = seed.map(|seed| words(d, 32, [seed], |[seed]| integer::next_random(seed)));
        }
        Ok(results)
    }

    fn elements(&self) -> Ran<Vec<Reg>> {
        let count = self.op.count as usize;
        let all = match &self.sources[..] {
            [even, odd] if self.op.is_interleaved => even
                .iter()
                .zip(odd)
                .flat_map(|(&even, &odd)| [even, odd])
                .collect(),
            sources => sources.concat(),
        };
        match all.chunks_exact(count).nth(self.source_select as usize) {
            Some(elements) => Ok(elements.to_vec()),
            None => unknown_form(),
        }
    }
}

/// The value of a scale in the format E8M0.
#[inline(always)]
pub(super) fn scale_factor(exponent: u8) -> f64 {
    let power = f64::from_bits((u64::from(exponent) + 1023 - 127) << 52);
    if exponent == 0xFF { f64::NAN } else { power }
}

/// The `f32` `value` times a scale, or divided by it. It rounds to a narrower format as the exact value does.
fn scaled(d: &mut Decoder, value: Reg, exponent: Reg, divides: bool) -> Reg {
    singles(
        d,
        [value, exponent],
        #[inline(always)]
        move |[value, exponent]| {
            let factor = scale_factor(exponent.to_bits() as u8);
            let quotient = single::round_to_odd(f64::from(value) / factor);
            if divides {
                quotient
            } else {
                (f64::from(value) * factor) as f32
            }
        },
    )
}

/// The `f32` `value` in the format `to`.
fn rounded(d: &mut Decoder, to: Format, value: Reg, seed: Option<Reg>) -> Reg {
    let result = match seed {
        None => cast::rounded(d, to, value),
        Some(seed) => {
            let value = if to == Format::BFloat {
                value
            } else {
                cast::saturated(d, to, value)
            };
            any(d, to.bits(), [value, seed], move |[value, seed]| {
                to.encode_stochastic(Format::Single.decode(value), seed as u32)
            })
        }
    };
    let Format::Small(small) = to else {
        return result;
    };
    let Some(ocp) = small.ocp_twin().map(Format::Small) else {
        return result;
    };
    let is_lost = any(d, 1, [value, result], move |[value, result]| {
        let value = Format::Single.decode(value);
        let is_lost = to.decode(result).is_nan() && value.is_finite();
        (is_lost && !ocp.decode(ocp.encode(value)).is_nan()).into()
    });
    d.undefine_if(result, is_lost, &hazards::FNUZ_OVERFLOW)
}

/// Each lane's scale in gfx1250's `v_cvt_scale_pk8` and `_pk16`, which comes from lanes 0 to 15.
///
/// These are the selections that Triton uses and describes (`ScaledUpcastToLLVM.cpp`). On the others, Triton
/// and MLIR disagree.
fn packed_scale(d: &mut Decoder, from: Format, scale: Reg, select: u32) -> Ran<Reg> {
    let bytes = [0, 8].map(|low| lanewise::field(d, scale, low, 8));
    let repeats_one_byte = |value: u64| value == value % 256 * 0x0101_0101;
    let upper_byte = match (from.bits(), select) {
        _ if d.constant_value(scale).is_some_and(repeats_one_byte) => return Ok(bytes[0]),
        (8, 0) => 0,
        (8, 8) | (_, 0) => 1,
        _ => return unknown_form(),
    };
    Ok(d.shuffle_fixed(&bytes, move |_, lane| {
        Pick::Lane(if lane < 16 { 0 } else { upper_byte }, lane % 16)
    }))
}
