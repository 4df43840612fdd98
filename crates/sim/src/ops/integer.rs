//! Integer intrinsics.

use super::{Decoded, Op};
use crate::decode::Decoder;
use crate::program::{Reg, low_bits, signed};
use crate::report::Ran;

fn binary(name: &str) -> Option<fn(u64, u64, u32) -> u64> {
    Some(match name {
        "smax" => |a, b, w| signed(a, w).max(signed(b, w)) as u64,
        "smin" => |a, b, w| signed(a, w).min(signed(b, w)) as u64,
        "umax" => |a, b, _| a.max(b),
        "umin" => |a, b, _| a.min(b),
        "add" => |a, b, _| a.wrapping_add(b),
        "mul" => |a, b, _| a.wrapping_mul(b),
        "and" | "ptrmask" => |a, b, _| a & b,
        "or" => |a, b, _| a | b,
        "xor" => |a, b, _| a ^ b,
        "mul.u24" => |a, b, _| (a & 0xFF_FFFF) * (b & 0xFF_FFFF),
        "mul.i24" => |a, b, _| (signed(a, 24) * signed(b, 24)) as u64,
        "mulhi.u24" => |a, b, _| ((a & 0xFF_FFFF) * (b & 0xFF_FFFF)) >> 32,
        "mulhi.i24" => |a, b, _| ((signed(a, 24) * signed(b, 24)) >> 32) as u64,
        "scmp" => |a, b, w| signed(a, w).cmp(&signed(b, w)) as u64,
        "ucmp" => |a, b, _| a.cmp(&b) as u64,
        _ => return None,
    })
}

pub(super) fn decode(d: &mut Decoder, op: &Op) -> Decoded {
    let Some(first) = op.args.first().filter(|_| op.callee.starts_with("llvm.")) else {
        return Ok(None);
    };
    let (Ok(width), result) = (d.width(first.ty), d.widths(op.ty)?) else {
        return Ok(None);
    };
    let mask = low_bits(result.first().copied().unwrap_or(0));
    if let Some(function) = op.name.strip_prefix("vector.reduce.").and_then(binary) {
        return Ok(d
            .registers(first)?
            .into_iter()
            .reduce(|sum, next| d.map([sum, next], move |[a, b]| function(a, b, width) & mask))
            .map(|sum| vec![sum]));
    } else if let Some(function) = binary(op.name) {
        return d
            .each([first, op.arg(1)?], move |[a, b]| {
                function(a, b, width) & mask
            })
            .map(Some);
    }
    let three = || Ok([first, op.arg(1)?, op.arg(2)?]);
    let joined = move |high: u64, low: u64| u128::from(high) << width | u128::from(low);
    Ok(Some(match op.name {
        "abs" => d.each([first], move |[a]| signed(a, width).unsigned_abs() & mask)?,
        "ctpop" => d.each([first], |[a]| a.count_ones().into())?,
        "ctlz" => d.each([first], move |[a]| {
            (a.leading_zeros() - (64 - width)).into()
        })?,
        "cttz" => d.each([first], move |[a]| a.trailing_zeros().min(width).into())?,
        "bswap" => d.each([first], move |[a]| a.swap_bytes() >> (64 - width))?,
        "bitreverse" => d.each([first], move |[a]| a.reverse_bits() >> (64 - width))?,
        "fshl" => d.each(three()?, move |[a, b, n]| {
            (joined(a, b) << (n % u64::from(width)) >> width) as u64 & mask
        })?,
        "fshr" => d.each(three()?, move |[a, b, n]| {
            (joined(a, b) >> (n % u64::from(width))) as u64 & mask
        })?,
        "alignbyte" => d.each(three()?, move |[a, b, n]| {
            (joined(a, b) >> (n % 4 * 8)) as u64 & mask
        })?,
        "ubfe" | "sbfe" => {
            let is_signed = op.name == "sbfe";
            d.each(three()?, move |[a, from, count]| {
                match (from as u32 % width, count as u32 % width) {
                    (_, 0) => 0,
                    (from, count) if is_signed => {
                        signed((signed(a, width) >> from) as u64, count) as u64 & mask
                    }
                    (from, count) => a >> from & low_bits(count),
                }
            })?
        }
        "perm" => d.each(three()?, |[a, b, picks]| {
            (0..4)
                .map(|byte| permuted(a << 32 | b, picks >> (8 * byte) & 0xFF) << (8 * byte))
                .sum()
        })?,
        "sdot2" | "udot2" | "sdot4" | "udot4" | "sudot4" | "sdot8" | "udot8" | "sudot8" => {
            dot(d, op)?
        }
        "bitop3" => {
            let table = op.literal(d, 3)?;
            d.each(three()?, move |[a, b, c]| {
                let row = |bit: u32| (a >> bit & 1) << 2 | (b >> bit & 1) << 1 | c >> bit & 1;
                (0..width).map(|bit| (table >> row(bit) & 1) << bit).sum()
            })?
        }
        name => {
            let Some((operation, kind @ ("sat" | "with.overflow"))) = name.split_once('.') else {
                return Ok(None);
            };
            let is_signed = operation.starts_with('s');
            let function: fn(i128, i128) -> i128 = match operation.get(1..) {
                Some("add") => |a, b| a + b,
                Some("sub") => |a, b| a - b,
                Some("mul") => i128::saturating_mul,
                _ => return Ok(None),
            };
            let number = move |value: u64| {
                if is_signed {
                    signed(value, width).into()
                } else {
                    i128::from(value)
                }
            };
            let (least, most) = if is_signed {
                (-1_i128 << (width - 1), (1 << (width - 1)) - 1)
            } else {
                (0, (1 << width) - 1)
            };
            let operands = [first, op.arg(1)?];
            let exact = move |[a, b]: [u64; 2]| function(number(a), number(b));
            let is_product = operation.ends_with("mul");
            match kind {
                "sat" => d.each(operands, move |all| exact(all).clamp(least, most) as u64 & mask)?,
                _ => [
                    d.each(operands, move |[a, b]| if is_product { a.wrapping_mul(b) } else { exact([a, b]) as u64 } & mask)?,
                    d.each(operands, move |all| (!(least..=most).contains(&exact(all))).into())?,
                ]
                .concat(),
            }
        }
    }))
}

/// A sum of products of the 2, 4 or 8 integers in each of two words, which may saturate.
fn dot(d: &mut Decoder, op: &Op) -> Ran<Vec<Reg>> {
    let (at, signs) = match op.name.starts_with("su") {
        true => (
            [1, 3, 4, 5],
            [op.literal(d, 0)? != 0, op.literal(d, 2)? != 0],
        ),
        false => ([0, 1, 2, 3], [op.name.starts_with('s'); 2]),
    };
    let width = 32
        / op.name
            .chars()
            .last()
            .and_then(|count| count.to_digit(10))
            .unwrap_or(1);
    let is_clamped = op.literal(d, at[3])? != 0;
    let is_signed = op.name.starts_with('s');
    let number = |value: u64, width: u32, is_signed: bool| {
        if is_signed {
            signed(value, width)
        } else {
            (value & low_bits(width)) as i64
        }
    };
    let (least, most) = if is_signed {
        (i32::MIN.into(), i32::MAX.into())
    } else {
        (0, u32::MAX.into())
    };
    let words = [
        d.split(op.arg(at[0])?, 32)?,
        d.split(op.arg(at[1])?, 32)?,
        d.registers(op.arg(at[2])?)?,
    ];
    let words: [Reg; 3] = words.concat().try_into().map_err(|_| op.unknown_form())?;
    Ok(vec![d.map(words, move |[a, b, sum]| {
        let product =
            |shift| number(a >> shift, width, signs[0]) * number(b >> shift, width, signs[1]);
        let exact =
            (0..32).step_by(width as usize).map(product).sum::<i64>() + number(sum, 32, is_signed);
        (if is_clamped {
            exact.clamp(least, most)
        } else {
            exact
        }) as u64
            & low_bits(32)
    })])
}

/// One byte of `v_perm_b32`: a byte of the pair, the sign of one of its halves, or a constant.
fn permuted(pair: u64, pick: u64) -> u64 {
    match pick {
        ..8 => pair >> (8 * pick) & 0xFF,
        8..12 => 0xFF * (pair >> (16 * (pick - 8) + 15) & 1),
        12 => 0,
        _ => 0xFF,
    }
}
