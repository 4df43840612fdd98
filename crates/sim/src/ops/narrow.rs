//! Conversions to and from 4- and 8-bit floats and packed halves.

use super::{Decoded, Op};
use crate::decode::Decoder;
use crate::float::Format;
use crate::program::Reg;

/// Handles `cvt[.scalef32][.pk].TO.FROM`. A scale counts by its exponent alone.
pub(super) fn decode(d: &mut Decoder, op: &Op) -> Decoded {
    let Some(name) = op.callee.strip_prefix("llvm.amdgcn.cvt.") else {
        return Ok(None);
    };
    if name == "pkrtz" {
        let half = |[a]: [u64; 1]| Format::Half.encode_truncating(Format::Single.decode(a));
        return Ok(Some(
            [d.each([op.arg(0)?], half)?, d.each([op.arg(1)?], half)?].concat(),
        ));
    }
    let is_scaled = name.starts_with("scalef32.");
    let fnuz = d.launch.processor.has_fnuz_fp8();
    let name = name.trim_start_matches("scalef32.");
    if let Some((to, from)) = name
        .trim_start_matches("scale.")
        .strip_prefix("pk8.")
        .and_then(|pair| formats(pair, fnuz))
    {
        return eight(d, op, to, from);
    }
    let count = if name.starts_with("pk.") { 2 } else { 1 };

    let (Some((to, from)), [operands @ .., _]) =
        (formats(name.trim_start_matches("pk."), fnuz), op.args)
    else {
        return Ok(None);
    };
    let (operands, scale) = match operands.split_last().filter(|_| is_scaled) {
        Some((scale, others)) => (others, d.scalar(scale)?),
        None => (operands, d.constant(1_f32.to_bits().into())),
    };
    let first = count * op.literal(d, op.args.len() - 1)? as usize;
    match (from.bits(), to.bits(), operands) {
        (width @ ..=8, 16.., [packed]) if d.widths(op.ty)?.len() == count => {
            let bytes = d.split(packed, width)?;
            let chosen = bytes
                .get(first..first + count)
                .ok_or_else(|| op.unknown_form())?;
            Ok(Some(
                chosen
                    .iter()
                    .map(|&byte| {
                        d.map([byte, scale], move |[byte, scale]| {
                            to.encode(from.decode(byte) * power(scale))
                        })
                    })
                    .collect(),
            ))
        }
        // The old value comes first with a scale, and last without.
        (16.., width @ ..=8, [old, values @ ..]) if count == 2 && operands.len() > 1 => {
            let (old, values) = if is_scaled {
                (old, values)
            } else {
                (
                    &operands[operands.len() - 1],
                    &operands[..operands.len() - 1],
                )
            };
            let (mut bytes, values) = (
                d.split(old, width)?,
                values
                    .iter()
                    .map(|value| d.registers(value))
                    .collect::<Result<Vec<_>, _>>()?
                    .concat(),
            );
            for (byte, value) in bytes.iter_mut().skip(first).zip(values) {
                *byte = narrowed(d, value, scale, to, from);
            }
            d.join(&bytes, width, op.ty).map(Some)
        }
        _ => Ok(None),
    }
}

fn formats(pair: &str, fnuz: bool) -> Option<(Format, Format)> {
    let (to, from) = pair.split_once('.')?;
    Some((Format::named(to, fnuz)?, Format::named(from, fnuz)?))
}

fn power(scale: u64) -> f64 {
    2_f64.powi((scale >> 23 & 0xFF) as i32 - 127)
}

fn narrowed(d: &mut Decoder, value: Reg, scale: Reg, to: Format, from: Format) -> Reg {
    let saturates = d.by_lane(&[], |wave, _, _| wave.saturates.into());
    let largest = to.largest();
    d.map(
        [value, scale, saturates],
        move |[value, scale, saturates]| {
            let value = from.decode(value) / power(scale);
            to.encode(if saturates != 0 && value.is_finite() {
                value.clamp(-largest, largest)
            } else {
                value
            })
        },
    )
}

/// Eight values at once. Widening picks a scale among lanes and bytes, and is simulated where that is 1.
fn eight(d: &mut Decoder, op: &Op, to: Format, from: Format) -> Decoded {
    if to.bits() <= 8 {
        let scale = d.scalar(op.arg(1)?)?;
        let bytes: Vec<Reg> = d
            .registers(op.arg(0)?)?
            .into_iter()
            .map(|value| narrowed(d, value, scale, to, from))
            .collect();
        return d.join(&bytes, to.bits(), op.ty).map(Some);
    }
    if !matches!(
        (op.literal(d, 1)?, op.literal(d, 2)?),
        (0x7F7F_7F7F, _) | (0x7F, 0)
    ) {
        return Err(op.unknown_form());
    }
    Ok(Some(
        d.split(op.arg(0)?, from.bits())?
            .into_iter()
            .map(|byte| d.map([byte], move |[byte]| to.encode(from.decode(byte))))
            .collect(),
    ))
}
