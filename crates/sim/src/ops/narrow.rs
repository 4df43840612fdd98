//! Conversions to and from 8-bit floats and packed halves.

use super::{Decoded, Op};
use crate::decode::Decoder;
use crate::float::Format;

/// Handles `cvt[.scalef32][.pk].TO.FROM`. A scale counts by its exponent alone.
pub(super) fn decode(d: &mut Decoder, op: &Op) -> Decoded {
    let Some(name) = op.callee.strip_prefix("llvm.amdgcn.cvt.") else { return Ok(None) };
    if name == "pkrtz" {
        let half = |[a]: [u64; 1]| Format::Half.encode_truncating(Format::Single.decode(a));
        return Ok(Some([d.each([op.arg(0)?], half)?, d.each([op.arg(1)?], half)?].concat()));
    }
    let (is_scaled, fnuz) = (name.starts_with("scalef32."), d.launch.processor.has_fnuz_fp8());
    let name = name.trim_start_matches("scalef32.");
    let count = if name.starts_with("pk.") { 2 } else { 1 };
    let formats = name
        .trim_start_matches("pk.")
        .split_once('.')
        .and_then(|(to, from)| Some((Format::named(to, fnuz)?, Format::named(from, fnuz)?)));
    let (Some((to, from)), [operands @ .., _]) = (formats, op.args) else { return Ok(None) };
    let (operands, scale) = match operands.split_last().filter(|_| is_scaled) {
        Some((scale, others)) => (others, d.scalar(scale)?),
        None => (operands, d.constant(1_f32.to_bits().into())),
    };
    let power = |scale: u64| 2_f64.powi((scale >> 23 & 0xFF) as i32 - 127);
    let first = count * op.literal(d, op.args.len() - 1)? as usize;
    match (from.bits(), to.bits(), operands) {
        (8, 16.., [packed]) if d.widths(op.ty)?.len() == count => {
            let bytes = d.split(packed, 8)?;
            let chosen = bytes.get(first..first + count).ok_or_else(|| op.unknown_form())?;
            Ok(Some(
                chosen
                    .iter()
                    .map(|&byte| {
                        d.map([byte, scale], move |[byte, scale]| to.encode(from.decode(byte) * power(scale)))
                    })
                    .collect(),
            ))
        }
        // The old value comes first with a scale, and last without.
        (16.., 8, [old, values @ ..]) if count == 2 && operands.len() > 1 => {
            let (old, values) = if is_scaled {
                (old, values)
            } else {
                (&operands[operands.len() - 1], &operands[..operands.len() - 1])
            };
            let (mut bytes, values) = (
                d.split(old, 8)?,
                values.iter().map(|value| d.registers(value)).collect::<Result<Vec<_>, _>>()?.concat(),
            );
            for (byte, value) in bytes.iter_mut().skip(first).zip(values) {
                *byte =
                    d.map([value, scale], move |[value, scale]| to.encode(from.decode(value) / power(scale)));
            }
            d.join(&bytes, 8, op.ty).map(Some)
        }
        _ => Ok(None),
    }
}
