//! Operations in which a lane reads other lanes.

use wavegate_ir::{FloatPredicate, IntPredicate};

use super::{Decoded, Op};
use crate::decode::Decoder;
use crate::program::{Reg, bits, low_bits};
use crate::report::{Ran, not_simulated};
use crate::wave::Wave;

/// A lane of one of a shuffle's inputs; `None` is zero.
pub(super) type Pick = Option<(usize, usize)>;

/// A new register, in which each lane has the value that `pick` names among `inputs`.
pub(super) fn shuffle(
    d: &mut Decoder,
    inputs: Vec<Reg>,
    controls: &[Reg],
    pick: impl Fn(&Wave, usize) -> Pick + Send + Sync + 'static,
) -> Reg {
    let result = d.register();
    d.effect(&[&inputs, controls].concat(), move |wave, _| {
        let mut values = [0; 64];
        let mut tainted = 0;
        let mut origin = None;
        for lane in bits(wave.exec) {
            let Some((input, from)) = pick(wave, lane) else {
                continue;
            };
            values[lane] = wave.get(inputs[input])[from];
            let shadow = wave.shadow(inputs[input]);
            tainted |= (shadow.tainted >> from & 1) << lane;
            origin = origin.or(shadow.origin);
        }
        wave.set(result, &values);
        wave.taint(result, tainted, origin);
        Ok(())
    });
    result
}

/// Shuffles each register of the operands at `positions` alike.
fn each(
    d: &mut Decoder,
    op: &Op,
    positions: &[usize],
    controls: &[Reg],
    pick: impl Fn(&Wave, usize) -> Pick + Send + Sync + Clone + 'static,
) -> Ran<Vec<Reg>> {
    let operands = positions
        .iter()
        .map(|&at| d.registers(op.arg(at)?))
        .collect::<Ran<Vec<_>>>()?;
    let parts = 0..operands.iter().map(Vec::len).min().unwrap_or(0);
    Ok(parts
        .map(|part| {
            shuffle(
                d,
                operands.iter().map(|operand| operand[part]).collect(),
                controls,
                pick.clone(),
            )
        })
        .collect())
}

/// Lane `from` of input `input`, if it is active.
fn active(wave: &Wave, input: usize, from: usize) -> Pick {
    (wave.exec >> from & 1 == 1).then_some((input, from))
}

/// Folds 32-bit values over the active lanes, from the first.
fn reduction(d: &mut Decoder, op: &Op) -> Ran<Vec<Reg>> {
    let step: fn(u32, u32) -> u32 =
        match (op.name.trim_start_matches("wave.reduce."), d.width(op.ty)?) {
            ("add", 32) => u32::wrapping_add,
            ("max", 32) => |a, b| (a as i32).max(b as i32) as u32,
            ("min", 32) => |a, b| (a as i32).min(b as i32) as u32,
            ("umax", 32) => u32::max,
            ("umin", 32) => u32::min,
            ("and", 32) => |a, b| a & b,
            ("or", 32) => |a, b| a | b,
            ("xor", 32) => |a, b| a ^ b,
            ("fadd", 32) => |a, b| (f32::from_bits(a) + f32::from_bits(b)).to_bits(),
            ("fmax", 32) => |a, b| f32::from_bits(a).max(f32::from_bits(b)).to_bits(),
            ("fmin", 32) => |a, b| f32::from_bits(a).min(f32::from_bits(b)).to_bits(),
            _ => return Err(op.unknown_form()),
        };
    let value = d.scalar(op.arg(0)?)?;
    Ok(vec![d.by_lane(&[value], move |wave, _, _| {
        bits(wave.exec)
            .map(|lane| wave.get(value)[lane] as u32)
            .reduce(step)
            .unwrap_or(0)
            .into()
    })])
}

/// What each lane gives to a ballot: a flag, or a comparison whose predicate has LLVM's number.
fn vote(d: &mut Decoder, op: &Op) -> Ran<Reg> {
    const FIRST_INT_PREDICATE: usize = 32;
    let [lhs, rhs, _] = op.args else {
        return d.scalar(op.arg(0)?);
    };
    let number = op.literal(d, 2)? as usize;
    let for_ints = number
        .checked_sub(FIRST_INT_PREDICATE)
        .and_then(|index| IntPredicate::ALL.get(index));
    let flags = match (op.name, for_ints, FloatPredicate::ALL.get(number)) {
        ("icmp", Some(&predicate), _) => d.compare_ints(predicate, lhs, rhs)?,
        ("fcmp", _, Some(&predicate)) => d.compare_floats(predicate, lhs, rhs)?,
        _ => Vec::new(),
    };
    if let [flag] = flags[..] {
        Ok(flag)
    } else {
        Err(op.unknown_form())
    }
}

pub(super) fn decode(d: &mut Decoder, op: &Op) -> Decoded {
    Ok(Some(match op.name {
        "readfirstlane" => each(d, op, &[0], &[], |wave, _| {
            Some((0, wave.exec.trailing_zeros() as usize))
        })?,
        "readlane" => {
            let from = d.scalar(op.arg(1)?)?;
            each(d, op, &[0], &[from], move |wave, _| {
                Some((0, wave.first(from) as usize % wave.size))
            })?
        }
        "writelane" => {
            let to = d.scalar(op.arg(1)?)?;
            each(d, op, &[0, 2], &[to], move |wave, lane| {
                Some((
                    usize::from(lane != wave.first(to) as usize % wave.size),
                    lane,
                ))
            })?
        }
        "ballot" | "icmp" | "fcmp" => {
            let flag = vote(d, op)?;
            let mask = low_bits(d.width(op.ty)?);
            vec![d.by_lane(&[flag], move |wave, _, _| {
                bits(wave.exec)
                    .map(|lane| wave.get(flag)[lane] << lane)
                    .sum::<u64>()
                    & mask
            })]
        }
        name if name.starts_with("wave.reduce.") => reduction(d, op)?,
        "inverse.ballot" => d.scalar(op.arg(0)?).map(|mask| {
            vec![d.by_lane(&[mask], move |wave, _, lane| wave.first(mask) >> lane & 1)]
        })?,
        "mbcnt.lo" | "mbcnt.hi" => {
            let mask = d.scalar(op.arg(0)?)?;
            let base = d.scalar(op.arg(1)?)?;
            let shift = if op.name == "mbcnt.hi" { 32 } else { 0 };
            let count = move |wave: &Wave, lane: usize| {
                (wave.get(mask)[lane] << shift & low_bits(lane as u32)).count_ones()
            };
            vec![d.by_lane(&[mask, base], move |wave, _, lane| {
                count(wave, lane)
                    .wrapping_add(wave.get(base)[lane] as u32)
                    .into()
            })]
        }
        "ds.bpermute" | "ds.permute" => {
            // In wave64 on gfx10 and gfx11, each half is a wave of its own.
            let address = d.scalar(op.arg(0)?)?;
            let span = d.launch.processor.permute_lanes(d.launch.wave) as usize;
            let named = move |wave: &Wave, lane: usize| {
                lane / span * span + wave.get(address)[lane] as usize / 4 % span
            };
            match op.name {
                "ds.bpermute" => each(d, op, &[1], &[address], move |wave, lane| {
                    active(wave, 0, named(wave, lane))
                })?,
                _ => each(d, op, &[1], &[address], move |wave, lane| {
                    Some((
                        0,
                        bits(wave.exec)
                            .filter(|&from| named(wave, from) == lane)
                            .last()?,
                    ))
                })?,
            }
        }
        "ds.swizzle" => match op.literal(d, 1)? as usize {
            masks @ ..0x8000 => each(d, op, &[0], &[], move |wave, lane| {
                active(
                    wave,
                    0,
                    lane & 32 | ((lane & masks | masks >> 5) ^ masks >> 10) & 31,
                )
            })?,
            quad @ ..0x8100 => each(d, op, &[0], &[], move |wave, lane| {
                active(wave, 0, lane & !3 | quad >> (lane % 4 * 2) & 3)
            })?,
            _ => return Err(op.unknown_form()),
        },
        "update.dpp" | "mov.dpp" => dpp(d, op)?,
        "mov.dpp8" => op.literal(d, 1).and_then(|picks| {
            each(d, op, &[0], &[], move |wave, lane| {
                active(wave, 0, lane & !7 | picks as usize >> (lane % 8 * 3) & 7)
            })
        })?,
        "permlane16" | "permlanex16" => {
            let low = d.scalar(op.arg(2)?)?;
            let high = d.scalar(op.arg(3)?)?;
            let across = if op.name == "permlane16" { 0 } else { 16 };
            let reads_inactive = op.literal(d, 4)? != 0;
            let zero_if_invalid = op.literal(d, 5)? != 0;
            each(d, op, &[0, 1], &[low, high], move |wave, lane| {
                let from = (lane & !15 ^ across)
                    | ((wave.first(high) << 32 | wave.first(low)) >> (lane % 16 * 4) & 15) as usize;
                active(wave, 1, from)
                    .or(reads_inactive.then_some((1, from)))
                    .or((!zero_if_invalid).then_some((0, lane)))
            })?
        }
        "wave.shuffle" => {
            let from = d.scalar(op.arg(1)?)?;
            each(d, op, &[0], &[from], move |wave, lane| {
                active(wave, 0, wave.get(from)[lane] as usize % wave.size)
            })?
        }
        "permlane64" => each(d, op, &[0], &[], |wave, lane| {
            Some((0, (lane ^ 32) % wave.size))
        })?,
        // The odd rows, or the upper half, of the first operand change places with the even ones of the second.
        "permlane16.swap" | "permlane32.swap" => {
            let rows = if op.name == "permlane16.swap" { 16 } else { 32 };
            let mut result = |own| {
                each(d, op, &[0, 1], &[], move |_, lane| {
                    Some((usize::from(lane & rows != 0), lane & !rows | own))
                })
            };
            [result(0)?, result(rows)?].concat()
        }
        _ => return Ok(None),
    }))
}

fn dpp(d: &mut Decoder, op: &Op) -> Ran<Vec<Reg>> {
    let source = usize::from(op.name == "update.dpp");
    let [control, rows, banks, zero_if_invalid] =
        [1, 2, 3, 4].map(|after| op.literal(d, source + after).map(|value| value as usize));
    let control = control?;
    let rows = rows?;
    let banks = banks?;
    let zero_if_invalid = zero_if_invalid? != 0;
    if dpp_source(control, 63, 64).is_none() {
        return not_simulated(format!("the DPP control {control:#x}"));
    }
    each(d, op, &[0, source], &[], move |wave, lane| {
        match rows >> (lane / 16) & banks >> (lane % 16 / 4) & 1 {
            0 => Some((0, lane)),
            _ => dpp_source(control, lane, wave.size)
                .flatten()
                .and_then(|from| active(wave, 1, from))
                .or((!zero_if_invalid).then_some((0, lane))),
        }
    })
}

/// The lane that `lane` reads, which may be none; or `None` if there is no such control.
fn dpp_source(control: usize, lane: usize, size: usize) -> Option<Option<usize>> {
    let row = lane & !15;
    let place = lane % 16;
    let n = control % 16;
    Some(match control {
        ..=0xFF => Some(lane & !3 | control >> (lane % 4 * 2) & 3),
        0x101..=0x10F => (place + n < 16).then_some(lane + n),
        0x111..=0x11F => place.checked_sub(n).map(|place| row + place),
        0x121..=0x12F => Some(row + (place + 16 - n) % 16),
        0x130 => (lane + 1 < size).then_some(lane + 1),
        0x134 => Some((lane + 1) % size),
        0x138 => lane.checked_sub(1),
        0x13C => Some((lane + size - 1) % size),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15F => Some(row + n),
        0x160..=0x16F => Some(lane ^ n),
        _ => return None,
    })
}
