//! Functions of integers. Those of AMD's instructions follow the pseudocode of the CDNA4 ISA manual.

use wavegate_amdgpu::intrinsic::IntegerOp;
use wavegate_ir::{BinaryOp, Operand, TypeId, sign_extend};

use super::cast::Int;
use super::lanewise::{self, any, words};
use super::{arithmetic, exactly, unknown_form};
use crate::bits::{low_bits, signed};
use crate::decode::Decoder;
use crate::register::Reg;
use crate::report::Ran;

pub(super) fn decode(
    d: &mut Decoder,
    op: IntegerOp,
    args: &[Operand],
    ty: TypeId,
) -> Ran<Vec<Reg>> {
    let Some(first) = args.first() else {
        return unknown_form();
    };
    let parts = d.widths(d.module.types.scalar(first.ty))?;
    if op == IntegerOp::VectorReverse {
        return Ok(d
            .registers(first)?
            .rchunks(parts.len())
            .flatten()
            .copied()
            .collect());
    }
    let width = match parts[..] {
        [width] => width,
        [low, high] => return wide(d, op, args, low + high),
        _ => return unknown_form(),
    };
    if let Some((binary, is_signed)) = overflowing(op) {
        let ty = Int::new(width, is_signed);
        let results = lanewise::each(d, args, |d, it| {
            let [a, b] = exactly(it)?;
            Ok(arithmetic::int_binary(d, binary, width, a, b))
        })?;
        let flags = lanewise::each(d, args, |d, it| Ok(overflows(d, binary, ty, exactly(it)?)))?;
        return Ok([results, flags].concat());
    }
    match op {
        IntegerOp::CvtPkI16 | IntegerOp::CvtPkU16 => {
            let convert = |arg| {
                let value = d.scalar(arg)?;
                apply(d, op, width, &[value])
            };
            args.iter().map(convert).collect()
        }
        // These have a result of another width than their operands.
        IntegerOp::SCmp | IntegerOp::UCmp => {
            let operands = Int::new(width, op == IntegerOp::SCmp);
            let result = d.width(ty)?;
            lanewise::each(d, args, |d, it| {
                let order =
                    move |[a, b]: [u64; 2]| operands.number(a).cmp(&operands.number(b)) as u64;
                Ok(any(d, result, exactly(it)?, order))
            })
        }
        _ => {
            let width = d.width(ty)?;
            lanewise::each(d, args, |d, inputs| apply(d, op, width, inputs))
        }
    }
}

fn overflowing(op: IntegerOp) -> Option<(BinaryOp, bool)> {
    Some(match op {
        IntegerOp::SAddOverflow => (BinaryOp::Add, true),
        IntegerOp::UAddOverflow => (BinaryOp::Add, false),
        IntegerOp::SSubOverflow => (BinaryOp::Sub, true),
        IntegerOp::USubOverflow => (BinaryOp::Sub, false),
        IntegerOp::SMulOverflow => (BinaryOp::Mul, true),
        IntegerOp::UMulOverflow => (BinaryOp::Mul, false),
        _ => return None,
    })
}

/// The result of `op` with no bound but that of `i128`.
fn unbounded(op: BinaryOp, ty: Int, [a, b]: [u64; 2]) -> i128 {
    match op {
        BinaryOp::Add => ty.number(a) + ty.number(b),
        BinaryOp::Sub => ty.number(a) - ty.number(b),
        BinaryOp::Shl => ty.number(a) << (b % 64),
        _ => ty.number(a).saturating_mul(ty.number(b)),
    }
}

/// Whether the result of `op` does not fit `ty`.
pub(super) fn overflows(d: &mut Decoder, op: BinaryOp, ty: Int, inputs: [Reg; 2]) -> Reg {
    let (least, most) = ty.range();
    any(d, 1, inputs, move |inputs| {
        (!(least..=most).contains(&unbounded(op, ty, inputs))).into()
    })
}

/// The value of `ty` that is nearest to the result of `op`.
pub(super) fn saturating(d: &mut Decoder, op: BinaryOp, ty: Int, inputs: [Reg; 2]) -> Reg {
    any(d, ty.width, inputs, move |inputs| {
        ty.saturate(unbounded(op, ty, inputs))
    })
}

/// The upper half of a product.
pub(super) fn multiply_high(d: &mut Decoder, ty: Int, inputs: [Reg; 2]) -> Reg {
    any(d, ty.width, inputs, move |[a, b]| {
        (ty.number(a).wrapping_mul(ty.number(b)) >> ty.width) as u64
    })
}

/// The next state of `v_prng_b32`.
pub(super) fn next_random(state: u32) -> u32 {
    state << 1 ^ if state >> 31 == 1 { 197 } else { 0 }
}

/// `op` of one element, whose result has `width` bits. The ops that pack two results convert one here.
pub(super) fn apply(d: &mut Decoder, op: IntegerOp, width: u32, inputs: &[Reg]) -> Ran<Reg> {
    let signed_type = Int::new(width, true);
    let unsigned_type = Int::new(width, false);
    Ok(match (op, inputs) {
        (IntegerOp::SMin | IntegerOp::SMax | IntegerOp::UMin | IntegerOp::UMax, &[a, b]) => {
            // Flipping the sign bit orders signed numbers, and flipping every bit reverses the order.
            let sign = u64::from(matches!(op, IntegerOp::SMin | IntegerOp::SMax)) << (width - 1);
            let is_max = matches!(op, IntegerOp::SMax | IntegerOp::UMax);
            let flip = if is_max { !sign } else { sign };
            if width > 32 {
                any(d, width, [a, b], move |[a, b]| {
                    (a ^ flip).min(b ^ flip) ^ flip
                })
            } else {
                let flip = flip as u32;
                words(d, width, [a, b], move |[a, b]| {
                    (a ^ flip).min(b ^ flip) ^ flip
                })
            }
        }
        (IntegerOp::Abs, &[a, ..]) => {
            any(d, width, [a], move |[a]| signed(a, width).unsigned_abs())
        }
        (IntegerOp::Ctpop, &[a]) => any(d, width, [a], |[a]| a.count_ones().into()),
        (IntegerOp::Ctlz, &[a, ..]) => any(d, width, [a], move |[a]| {
            a.leading_zeros().saturating_sub(64 - width).into()
        }),
        (IntegerOp::Cttz, &[a, ..]) => any(d, width, [a], move |[a]| {
            a.trailing_zeros().min(width).into()
        }),
        (IntegerOp::Sffbh, &[a]) => any(d, width, [a], move |[a]| match signed(a, width) {
            0 | -1 => u64::MAX,
            a => ((a ^ a >> 63).leading_zeros() - (64 - width)).into(),
        }),
        (IntegerOp::Bswap, &[a]) => any(d, width, [a], move |[a]| a.swap_bytes() >> (64 - width)),
        (IntegerOp::BitReverse, &[a]) => {
            any(d, width, [a], move |[a]| a.reverse_bits() >> (64 - width))
        }
        (IntegerOp::WholeQuads | IntegerOp::QuadMask, &[a]) => any(d, width, [a], move |[a]| {
            let quads = (0..16).filter(|quad| a >> (4 * quad) & 0xF != 0);
            quads
                .map(|quad| {
                    if op == IntegerOp::QuadMask {
                        1 << quad
                    } else {
                        0xF << (4 * quad)
                    }
                })
                .sum()
        }),
        (IntegerOp::BitReplicate, &[a]) => any(d, width, [a], |[a]| {
            (0..32).map(|bit| ((a >> bit & 1) * 3) << (2 * bit)).sum()
        }),
        (IntegerOp::Prng, &[a]) => any(d, width, [a], |[a]| next_random(a as u32).into()),
        (IntegerOp::CvtPkI16 | IntegerOp::CvtPkU16, &[a]) => {
            let is_signed = op == IntegerOp::CvtPkI16;
            any(d, 16, [a], move |[a]| {
                Int::new(16, is_signed).saturate(Int::new(32, is_signed).number(a))
            })
        }
        (IntegerOp::SAddSat, &[a, b]) => saturating(d, BinaryOp::Add, signed_type, [a, b]),
        (IntegerOp::UAddSat, &[a, b]) => saturating(d, BinaryOp::Add, unsigned_type, [a, b]),
        (IntegerOp::SSubSat, &[a, b]) => saturating(d, BinaryOp::Sub, signed_type, [a, b]),
        (IntegerOp::USubSat, &[a, b]) => saturating(d, BinaryOp::Sub, unsigned_type, [a, b]),
        (IntegerOp::SShlSat, &[a, b]) => saturating(d, BinaryOp::Shl, signed_type, [a, b]),
        (IntegerOp::UShlSat, &[a, b]) => saturating(d, BinaryOp::Shl, unsigned_type, [a, b]),
        (
            IntegerOp::MulI24 | IntegerOp::MulU24 | IntegerOp::MulHiI24 | IntegerOp::MulHiU24,
            &[a, b],
        ) => {
            let factors = Int::new(24, matches!(op, IntegerOp::MulI24 | IntegerOp::MulHiI24));
            let shift = if matches!(op, IntegerOp::MulI24 | IntegerOp::MulU24) {
                0
            } else {
                32
            };
            any(d, width, [a, b], move |[a, b]| {
                ((factors.number(a) * factors.number(b)) >> shift) as u64
            })
        }
        (IntegerOp::BitOp3, &[a, b, c, table]) => {
            words(d, width, [a, b, c, table], |[a, b, c, table]| {
                let is_set = |bits: u32, bit: u32| (bits >> bit & 1).wrapping_neg();
                let mut result = 0;
                for row in 0..8 {
                    let differs =
                        (a ^ is_set(row, 2)) | (b ^ is_set(row, 1)) | (c ^ is_set(row, 0));
                    result |= !differs & is_set(table, row);
                }
                result
            })
        }
        (IntegerOp::Perm, &[a, b, c]) => words(
            d,
            width,
            [a, b, c],
            #[inline(always)]
            |[a, b, selectors]| {
                let byte = |shift: u32| permuted(a, b, selectors >> shift & 0xFF) << shift;
                byte(0) | byte(8) | byte(16) | byte(24)
            },
        ),
        (_, &[a, b, c]) => {
            let function = ternary(op).map_or_else(unknown_form, Ok)?;
            any(d, width, [a, b, c], move |[a, b, c]| {
                function(a, b, c, width)
            })
        }
        _ => return unknown_form(),
    })
}

/// A function of three operands and their width.
type Ternary = fn(u64, u64, u64, u32) -> u64;

fn ternary(op: IntegerOp) -> Option<Ternary> {
    fn joined(high: u64, low: u64, width: u32) -> u128 {
        u128::from(high) << width | u128::from(low)
    }
    Some(match op {
        IntegerOp::Fshl => {
            |a, b, by, width| (joined(a, b, width) << (by % u64::from(width)) >> width) as u64
        }
        IntegerOp::Fshr | IntegerOp::AlignBit => {
            |a, b, by, width| (joined(a, b, width) >> (by % u64::from(width))) as u64
        }
        IntegerOp::AlignByte => |a, b, by, width| (joined(a, b, width) >> (by % 4 * 8)) as u64,
        IntegerOp::Ubfe => {
            |a, low, count, width| a >> (low as u32 % width) & ((1 << (count as u32 % width)) - 1)
        }
        IntegerOp::Sbfe => |a, low, count, width| match count as u32 % width {
            0 => 0,
            count => signed((signed(a, width) >> (low as u32 % width)) as u64, count) as u64,
        },
        IntegerOp::Lerp => |a, b, round, _| {
            let mean =
                |shift: u32| ((a >> shift & 0xFF) + (b >> shift & 0xFF) + (round >> shift & 1)) / 2;
            (0..4).map(|byte| mean(8 * byte) << (8 * byte)).sum()
        },
        IntegerOp::SadU8 => |a, b, sum, _| sum.wrapping_add(differences(a, b, 8, false)),
        IntegerOp::SadHiU8 => |a, b, sum, _| sum.wrapping_add(differences(a, b, 8, false) << 16),
        IntegerOp::SadU16 => |a, b, sum, _| sum.wrapping_add(differences(a, b, 16, false)),
        IntegerOp::MsadU8 => |a, b, sum, _| sum.wrapping_add(differences(a, b, 8, true)),
        IntegerOp::AshrPkI8 => |a, b, by, _| shifted_bytes(a, b, by, true),
        IntegerOp::AshrPkU8 => |a, b, by, _| shifted_bytes(a, b, by, false),
        _ => return None,
    })
}

/// The sum of the distances between the elements of two dwords. `is_masked` leaves out those where `b` has 0.
fn differences(a: u64, b: u64, width: u32, is_masked: bool) -> u64 {
    let element = |value: u64, index: u32| value >> (index * width) & low_bits(width);
    let counted = (0..32 / width).filter(|&index| !is_masked || element(b, index) != 0);
    counted
        .map(|index| element(a, index).abs_diff(element(b, index)))
        .sum()
}

fn shifted_bytes(low: u64, high: u64, by: u64, is_signed: bool) -> u64 {
    let byte = |value| Int::new(8, is_signed).saturate((signed(value, 32) >> (by % 32)).into());
    byte(high) << 8 | byte(low)
}

/// One byte of `v_perm_b32`: a byte of the pair, the sign of one of its halves, or a constant.
#[inline(always)]
fn permuted(high: u32, low: u32, selector: u32) -> u32 {
    let byte = (if selector & 4 == 0 { low } else { high }) >> (selector % 4 * 8);
    let half = (if selector & 2 == 0 { low } else { high }) >> (selector % 2 * 16);
    let is_ones = if selector < 12 {
        half >> 15 & 1 == 1
    } else {
        selector > 12
    };
    if selector < 8 {
        byte & 0xFF
    } else {
        u32::from(is_ones) * 0xFF
    }
}

/// The intrinsics that kernels apply to integers of more than 64 bits.
fn wide(d: &mut Decoder, op: IntegerOp, args: &[Operand], width: u32) -> Ran<Vec<Reg>> {
    let function: fn(u128, u128, u32) -> u128 = match op {
        IntegerOp::UMin => |a, b, _| a.min(b),
        IntegerOp::UMax => |a, b, _| a.max(b),
        IntegerOp::SMin => |a, b, width| sign_extend(a, width).min(sign_extend(b, width)) as u128,
        IntegerOp::SMax => |a, b, width| sign_extend(a, width).max(sign_extend(b, width)) as u128,
        IntegerOp::Abs => |a, _, width| sign_extend(a, width).unsigned_abs(),
        IntegerOp::Ctpop => |a, _, _| a.count_ones().into(),
        IntegerOp::Ctlz => |a, _, width| a.leading_zeros().saturating_sub(128 - width).into(),
        IntegerOp::Cttz => |a, _, width| a.trailing_zeros().min(width).into(),
        IntegerOp::Bswap => |a, _, width| a.swap_bytes() >> (128 - width),
        IntegerOp::BitReverse => |a, _, width| a.reverse_bits() >> (128 - width),
        IntegerOp::UAddSat => |a, b, width| a.saturating_add(b).min(u128::MAX >> (128 - width)),
        IntegerOp::USubSat => |a, b, _| a.saturating_sub(b),
        _ => return unknown_form(),
    };
    let second = args.get(1).filter(|it| it.ty == args[0].ty);
    let mut results = Vec::new();
    for inputs in arithmetic::wide_pairs(d, &args[0], second.unwrap_or(&args[0]))? {
        for (shift, own) in [(0, 64), (64, width - 64)] {
            results.push(any(d, own, inputs, move |halves| {
                let [a, b] = arithmetic::joined(halves);
                (function(a, b, width) >> shift) as u64
            }));
        }
    }
    Ok(results)
}
