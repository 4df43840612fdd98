//! Transposing reads, masked accesses, `memcpy` and `memset`.

use wavegate_ir::Operand;

use super::cross_lane::shuffle;
use super::{Decoded, Op};
use crate::decode::{Decoder, Pointer};
use crate::lds::Writer;
use crate::program::{Reg, bits};
use crate::report::Ran;

/// Each lane reads at its own address, and then element `j` of lane `i` comes from this lane and element.
type Transposition = fn(usize, usize) -> (usize, usize);

pub(super) fn decode(d: &mut Decoder, op: &Op) -> Decoded {
    let (width, source): (u32, Transposition) = match op.name {
        "ds.read.tr16.b64" => (16, |i, j| (i & !15 | (4 * j + i % 16 / 4), i % 4)),
        "ds.read.tr8.b64" => (8, |i, j| (i & !15 | (2 * j + i % 16 / 8), i % 8)),
        "ds.read.tr4.b64" => (4, |i, j| (i & !15 | j, i % 16)),
        "ds.load.tr4.b64" => (4, |i, j| (j / 8 * 16 + i / 16 * 8 + j % 8, i % 16)),
        "ds.load.tr16.b128" => (16, |i, j| (i & !7 | j, i % 8)),
        "ds.load.tr8.b64" => (8, |i, j| {
            (i & !15 | (j / 4 * 8 + i % 16 / 8 * 4 + j % 4), i % 8)
        }),
        "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" => {
            return bytes(d, op).map(|()| Some(Vec::new()));
        }
        "masked.load" | "masked.store" => return masked(d, op).map(Some),
        _ => return Ok(None),
    };
    let pointer = d.pointer(op.arg(0)?)?;
    let widths = d.widths(op.ty)?;
    let loaded = d.load(pointer, op.ty, false, true)?;
    let count = (widths.iter().sum::<u32>() / width) as usize;
    if count != if op.name.ends_with("b128") { 128 } else { 64 } / width as usize {
        return Err(op.unknown_form());
    }
    let elements = d.repack(&loaded, &widths, &vec![width; count]);
    let element = |j| {
        shuffle(d, elements.clone(), &[], move |_, i| {
            Some(source(i, j)).map(|(lane, element)| (element, lane))
        })
    };
    let transposed: Vec<Reg> = (0..count).map(element).collect();
    d.join(&transposed, width, op.ty).map(Some)
}

fn bytes(d: &mut Decoder, op: &Op) -> Ran {
    let to = d.pointer(op.arg(0)?)?;
    let length = d.scalar(op.arg(2)?)?;
    let (from, filler) = if op.name.starts_with("memset") {
        (None, d.scalar(op.arg(1)?)?)
    } else {
        (Some(d.pointer(op.arg(1)?)?), length)
    };
    d.effect(&[length, filler], move |wave, group| {
        for lane in bits(wave.exec) {
            let count = wave.get(length)[lane];
            let mut moved = Vec::new();
            group.spend(
                usize::try_from(count / 16)
                    .unwrap_or(usize::MAX)
                    .min(1 << 40),
                0,
            )?;
            for offset in 0..count {
                moved.push(match &from {
                    Some(from) => group.load(
                        wave,
                        lane,
                        from.address(wave, lane, offset, 1, 1)?,
                        1,
                        false,
                    ),
                    None => (wave.get(filler)[lane], false),
                });
            }
            for (offset, (value, is_tainted)) in (0..).zip(moved) {
                let address = to.address(wave, lane, offset, 1, 1)?;
                let origin = is_tainted.then(|| wave.access(lane));
                group.store(wave, lane, address, 1, (value, origin), Writer::Store);
            }
        }
        Ok(())
    });
    Ok(())
}

/// The alignment is an operand before LLVM 22, so the mask is counted from the end.
fn masked(d: &mut Decoder, op: &Op) -> Ran<Vec<Reg>> {
    let (is_load, pointer, mask, data): (_, _, _, &Operand) = match (op.name, op.args) {
        ("masked.load", [pointer, .., mask, other]) => (true, pointer, mask, other),
        (_, [value, pointer, .., mask]) => (false, pointer, mask, value),
        _ => return Err(op.unknown_form()),
    };
    let (pointer, length): (Pointer, _) =
        (d.pointer(pointer)?, d.width(data.ty)?.div_ceil(8) as usize);
    let mut results = Vec::new();
    for ((index, flag), given) in (0..).zip(d.registers(mask)?).zip(d.registers(data)?) {
        let result = d.register();
        d.effect(&[flag, given], move |wave, group| {
            let mut values = *wave.get(given);
            let mut tainted = 0;
            for lane in bits(wave.exec) {
                let address =
                    pointer.address(wave, lane, index * length as u64, length, length as u64)?;
                match wave.get(flag)[lane] {
                    0 => {}
                    _ if is_load => {
                        let (value, is_tainted) = group.load(wave, lane, address, length, false);
                        (values[lane], tainted) = (value, tainted | u64::from(is_tainted) << lane);
                    }
                    _ => group.store(
                        wave,
                        lane,
                        address,
                        length,
                        (values[lane], None),
                        Writer::Store,
                    ),
                }
            }
            wave.set(result, &values);
            wave.taint(result, tainted, Some(wave.site));
            Ok(())
        });
        results.extend(is_load.then_some(result));
    }
    Ok(results)
}
