//! Ops in which a lane reads other lanes.

use wavegate_amdgpu::ballot;
use wavegate_amdgpu::intrinsic::{Dpp, LaneCall, LaneOp, WaveReduction};
use wavegate_gpu::Wave as WaveSize;
use wavegate_ir::{Operand, TypeId};

use super::cast::Int;
use super::lanewise::{Shared, any, words};
use super::{arithmetic, exactly, hazards, unknown_form};
use crate::bits::{bits, lanes_where, low_bits};
use crate::decode::{Decoder, Pick};
use crate::float::Format;
use crate::register::{Reg, Row};
use crate::report::{Ran, not_simulated};
use crate::wave::Wave;

pub(super) fn decode(d: &mut Decoder, call: LaneCall, ty: TypeId) -> Ran<Vec<Reg>> {
    match call {
        LaneCall::ReadFirstLane { value } => {
            each_part(d, [value], |d, [value]| Ok(read_first_lane(d, value)))
        }
        LaneCall::ReadLane { value, lane } => {
            let lane = d.scalar(&lane)?;
            each_part(d, [value], |d, [value]| Ok(read_lane(d, value, lane)))
        }
        LaneCall::WriteLane { value, lane, old } => {
            let lane = d.scalar(&lane)?;
            each_part(d, [value, old], |d, [value, old]| {
                Ok(write_lane(d, value, lane, old))
            })
        }
        LaneCall::Ballot { condition } => {
            let flag = d.scalar(&condition)?;
            checked_ballot(d, flag, ty)
        }
        LaneCall::ICmp {
            predicate,
            lhs,
            rhs,
        } => {
            let [flag] = exactly(&arithmetic::compare_ints(d, predicate, &lhs, &rhs)?)?;
            checked_ballot(d, flag, ty)
        }
        LaneCall::FCmp {
            predicate,
            lhs,
            rhs,
        } => {
            let [flag] = exactly(&arithmetic::compare_floats(d, predicate, &lhs, &rhs)?)?;
            checked_ballot(d, flag, ty)
        }
        LaneCall::InverseBallot { mask } => {
            let mask = d.scalar(&mask)?;
            Ok(vec![own_bit(d, mask)])
        }
        LaneCall::Mbcnt {
            is_high,
            mask,
            base,
        } => {
            let inputs = [d.scalar(&mask)?, d.scalar(&base)?];
            Ok(vec![count_bits_below(d, is_high, inputs)])
        }
        LaneCall::Reduce { op, value } => Ok(vec![reduce(d, op, &value)?]),
        LaneCall::Bpermute {
            address,
            value,
            fetch_inactive,
        } => {
            let address = d.scalar(&address)?;
            each_part(d, [value], |d, [value]| {
                Ok(backward_permute(d, address, value, fetch_inactive))
            })
        }
        LaneCall::Permute { address, value } => {
            let address = d.scalar(&address)?;
            each_part(d, [value], |d, [value]| {
                Ok(forward_permute(d, address, value))
            })
        }
        LaneCall::Swizzle { value, pattern } => {
            each_part(d, [value], |d, [value]| swizzle(d, value, pattern))
        }
        LaneCall::Shuffle { value, lane } => {
            let index = d.scalar(&lane)?;
            let span = d.target.wave.lanes() as usize;
            each_part(d, [value], |d, [value]| {
                Ok(d.shuffle(&[value], &[index], move |wave, lane| {
                    let named = |lane| wave.row(index)[lane] as i32;
                    permuted(wave, lane, named, span, wave.exec)
                }))
            })
        }
        LaneCall::Dpp { old, value, dpp } => {
            each_part(d, [value, old.unwrap_or(value)], |d, [value, old]| {
                move_by_dpp(d, value, old, dpp, false)
            })
        }
        LaneCall::Dpp8 { value, selectors } => each_part(d, [value], |d, [value]| {
            Ok(move_by_dpp8(d, value, selectors))
        }),
        LaneCall::Permlane16 {
            crosses_rows,
            old,
            value,
            selectors,
            fetch_inactive,
            bound_control,
        } => {
            let selectors = [d.scalar(&selectors[0])?, d.scalar(&selectors[1])?];
            let selector = row_selector(d, selectors);
            let permute = RowPermute {
                crosses_rows,
                fetch_inactive,
                bound_control,
            };
            each_part(d, [value, old], |d, inputs| {
                Ok(permute.apply(d, inputs, selector))
            })
        }
        LaneCall::Permlane16Var {
            crosses_rows,
            old,
            value,
            selector,
            fetch_inactive,
            bound_control,
        } => {
            let selector = d.scalar(&selector)?;
            let permute = RowPermute {
                crosses_rows,
                fetch_inactive,
                bound_control,
            };
            each_part(d, [value, old], |d, inputs| {
                Ok(permute.apply(d, inputs, selector))
            })
        }
        LaneCall::Permlane64 { value } => {
            each_part(d, [value], |d, [value]| Ok(other_half(d, value)))
        }
        LaneCall::PermlaneSwap {
            lanes,
            first,
            second,
            ..
        } => {
            let inputs = [d.scalar(&first)?, d.scalar(&second)?];
            Ok(swap_runs(d, lanes, inputs).to_vec())
        }
        LaneCall::PermlaneGroup {
            op,
            value,
            lane,
            width,
        } => {
            let controls = [d.scalar(&lane)?, d.scalar(&width)?];
            each_part(d, [value], |d, [value]| {
                Ok(permute_in_groups(d, op, value, controls))
            })
        }
        LaneCall::WholeWave(_) => unknown_form(),
    }
}

/// Applies `op` to each register of `operands`, which have one type.
fn each_part<const N: usize>(
    d: &mut Decoder,
    operands: [Operand; N],
    mut op: impl FnMut(&mut Decoder, [Reg; N]) -> Ran<Reg>,
) -> Ran<Vec<Reg>> {
    let mut all = Vec::new();
    for operand in &operands {
        all.push(d.registers(operand)?);
    }
    let count = all.iter().map(Vec::len).min().unwrap_or(0);
    (0..count)
        .map(|part| op(d, std::array::from_fn(|it| all[it][part])))
        .collect()
}

/// Lane `from` of the first input, or a marked zero if that lane is inactive.
fn if_active(exec: u64, from: usize) -> Pick {
    if exec >> from & 1 == 1 {
        Pick::Lane(0, from)
    } else {
        Pick::Undefined(&hazards::INACTIVE_LANE)
    }
}

/// The value that the first active lane has.
pub(super) fn read_first_lane(d: &mut Decoder, value: Reg) -> Reg {
    if d.constant_value(value).is_some() {
        return value;
    }
    d.read_lane(value, &[], |wave| wave.exec.trailing_zeros() as usize % 64)
}

pub(super) fn read_lane(d: &mut Decoder, value: Reg, lane: Reg) -> Reg {
    let result = d.read_lane(value, &[lane], move |wave| {
        wave.first(lane) as usize % wave.size
    });
    let is_inactive = d.by_wave(1, &[lane], move |wave, _| {
        !wave.exec >> (wave.first(lane) as usize % wave.size) & 1
    });
    let result = d.undefine_if(result, is_inactive, &hazards::INACTIVE_LANE);
    if d.target.wave == WaveSize::W64 {
        return result;
    }
    let is_absent = d.by_wave(1, &[lane], move |wave, _| {
        is_absent(wave, wave.first(lane) as usize).into()
    });
    d.undefine_if(result, is_absent, &hazards::ABSENT_LANE)
}

/// Whether `index` names one of lanes 32 to 63 of a wave32. In every second wave the thread ids have that
/// bit, and kernels use them as lane numbers.
fn is_absent(wave: &Wave, index: usize) -> bool {
    wave.size == 32 && index & 32 != 0 && wave.index.is_multiple_of(2)
}

pub(super) fn write_lane(d: &mut Decoder, value: Reg, lane: Reg, old: Reg) -> Reg {
    let value = read_first_lane(d, value);
    let lane = read_first_lane(d, lane);
    let size = u64::from(d.target.wave.lanes());
    let own = d.lane_id();
    let is_written = any(d, 1, [own, lane], move |[own, lane]| {
        (own == lane % size).into()
    });
    d.select(is_written, value, old)
}

/// One bit for each active lane whose `flag` is set.
pub(super) fn ballot(d: &mut Decoder, flag: Reg) -> Reg {
    d.by_wave(d.target.wave.lanes(), &[flag], move |wave, _| {
        wave.ballot(flag)
    })
}

/// A ballot of type `ty`, marked where it loses votes.
fn checked_ballot(d: &mut Decoder, flag: Reg, ty: TypeId) -> Ran<Vec<Reg>> {
    let votes = ballot(d, flag);
    let result = any(d, d.width(ty)?, [votes], |[votes]| votes);
    if d.target.wave == WaveSize::W32
        || !ballot::loses_upper_half(d.module, d.function, d.inst_id())
    {
        return Ok(vec![result]);
    }
    let is_cut = any(d, 1, [votes], |[votes]| (votes >> 32 != 0).into());
    Ok(vec![d.undefine_if(result, is_cut, &hazards::CUT_BALLOT)])
}

/// Each lane's own bit of the wave's `mask`.
pub(super) fn own_bit(d: &mut Decoder, mask: Reg) -> Reg {
    let mask = read_first_lane(d, mask);
    let lane = d.lane_id();
    d.map(1, [mask, lane], |[mask, lane]| mask >> (lane % 64))
}

/// `v_mbcnt_lo` and `v_mbcnt_hi`
pub(super) fn count_bits_below(d: &mut Decoder, is_high: bool, [mask, base]: [Reg; 2]) -> Reg {
    let first = if is_high { 32 } else { 0 };
    let lane = d.lane_id();
    words(d, 32, [mask, base, lane], move |[mask, base, lane]| {
        let below = (1_u64 << lane.saturating_sub(first).min(32)) - 1;
        base.wrapping_add((mask & below as u32).count_ones())
    })
}

/// Folds `value` over the active lanes, from the first.
pub(super) fn reduce(d: &mut Decoder, op: WaveReduction, value: &Operand) -> Ran<Reg> {
    use WaveReduction::{Add, And, FAdd, FMax, FMin, FSub, Max, Min, Or, Sub, UMax, UMin, Xor};
    let width = d.width(value.ty)?;
    let signed = Int::new(width, true);
    let format = match op {
        FAdd | FSub | FMin | FMax => d.format(value.ty)?,
        _ => Format::Double,
    };
    let step = move |a: u64, b: u64| match op {
        Add | Sub => a.wrapping_add(b),
        Min => signed.number(a).min(signed.number(b)) as u64,
        Max => signed.number(a).max(signed.number(b)) as u64,
        UMin => a.min(b),
        UMax => a.max(b),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        FAdd | FSub => format.encode(format.decode(a) + format.decode(b)),
        FMin => format.encode(format.decode(a).min(format.decode(b))),
        FMax => format.encode(format.decode(a).max(format.decode(b))),
    };
    let value = d.scalar(value)?;
    Ok(d.by_wave(width, &[value], move |wave, _| {
        let values = bits(wave.exec).map(|lane| wave.lane(value, lane));
        let total = values.reduce(step).unwrap_or(0);
        // A difference takes every lane's value from zero.
        low_bits(width)
            & match op {
                Sub => total.wrapping_neg(),
                FSub => format.encode(0.0 - format.decode(total)),
                _ => total,
            }
    }))
}

/// `ds_bpermute_b32`
pub(super) fn backward_permute(
    d: &mut Decoder,
    address: Reg,
    value: Reg,
    fetch_inactive: bool,
) -> Reg {
    let span = d.target.processor.permute_lanes(d.target.wave) as usize;
    // A lane that names the other half of a value whose halves were exchanged gets what it means.
    let own_half = if d.exchanged_halves.contains(&value) {
        32
    } else {
        0
    };
    let quickly = move |wave: &Wave| plain_sources(wave, address, span);
    d.permute(value, address, quickly, move |wave, lane| {
        let named =
            |lane: usize| wave.row(address)[lane] as i32 >> 2 & !own_half | lane as i32 & own_half;
        let readable = if fetch_inactive { u64::MAX } else { wave.exec };
        permuted(wave, lane, named, span, readable)
    })
}

/// The lane that each reads by `address`, if all are active and none names a lane beyond its `span`.
#[inline(always)]
fn plain_sources(wave: &Wave, address: Reg, span: usize) -> Option<Row> {
    let addresses = wave.row(address);
    let sources: Row = std::array::from_fn(|lane| addresses[lane] >> 2 & 63);
    let beyond = !(span as u32 - 1);
    let strays = lanes_where(|lane| (sources[lane] ^ lane as u32) & beyond != 0);
    let is_whole = wave.exec == low_bits(wave.size as u32);
    if wave.size == 32 && wave.index % 2 == 1 {
        return is_whole.then(|| sources.map(|source| source % 32));
    }
    (is_whole && strays & wave.exec == 0).then_some(sources)
}

/// What `lane` reads in a permute that reaches `span` lanes, where `named` gives each lane's source.
#[inline]
fn permuted(
    wave: &Wave,
    lane: usize,
    named: impl Fn(usize) -> i32,
    span: usize,
    readable: u64,
) -> Pick {
    let index = named(lane) as usize;
    let from = lane & !(span - 1) | index & (span - 1);
    if span == 64 || (index ^ from) & 32 == 0 || readable >> from & 1 == 0 {
        return if_active(readable, from);
    }
    if wave.size > span {
        return Pick::Suspect(0, from, &hazards::OTHER_HALF);
    }
    // A rotation by less than the wave wraps round on purpose.
    let distance = |lane: usize| named(lane).wrapping_sub(lane as i32);
    let is_rotation = || {
        distance(lane).unsigned_abs() < 32
            && bits(wave.exec).all(|it| distance(it) == distance(lane))
    };
    if is_absent(wave, index) && !is_rotation() {
        Pick::Suspect(0, from, &hazards::ABSENT_LANE)
    } else {
        Pick::Lane(0, from)
    }
}

/// `ds_permute_b32`. Of several lanes that send to one, the last wins, and a lane to which none sends gets 0.
pub(super) fn forward_permute(d: &mut Decoder, address: Reg, value: Reg) -> Reg {
    let span = d.target.processor.permute_lanes(d.target.wave) as usize;
    d.shuffle(&[value], &[address], move |wave, lane| {
        let target = |from: usize| from / span * span + wave.row(address)[from] as usize / 4 % span;
        let senders = bits(wave.exec).filter(|&from| target(from) == lane);
        senders
            .last()
            .map_or(Pick::Zero, |from| Pick::Lane(0, from))
    })
}

/// A shuffle of `value` in which each lane reads lane `source`, if that is active.
fn fixed(d: &mut Decoder, value: Reg, source: impl Fn(usize) -> usize + Shared) -> Reg {
    d.shuffle_fixed(&[value], move |exec, lane| if_active(exec, source(lane)))
}

/// `ds_swizzle_b32`, by the pseudocode of the CDNA4 ISA manual.
pub(super) fn swizzle(d: &mut Decoder, value: Reg, pattern: u16) -> Ran<Reg> {
    let pattern = usize::from(pattern);
    let mask = pattern & 31;
    Ok(match pattern {
        ..0x8000 => fixed(d, value, move |lane| {
            lane & 32 | ((lane & mask | pattern >> 5) ^ pattern >> 10) & 31
        }),
        0x8000..0xC000 => fixed(d, value, move |lane| {
            lane & !3 | pattern >> (lane % 4 * 2) & 3
        }),
        0xC000..0xE000 => {
            let amount = pattern >> 5 & 31;
            let amount = if pattern >> 10 & 1 == 1 {
                32 - amount
            } else {
                amount
            };
            fixed(d, value, move |lane| {
                lane & (32 | mask) | (lane + amount) & 31 & !mask
            })
        }
        _ => return unknown_form(),
    })
}

/// A DPP move of `value` over `old`.
pub(super) fn move_by_dpp(
    d: &mut Decoder,
    value: Reg,
    old: Reg,
    dpp: Dpp,
    fetch_inactive: bool,
) -> Ran<Reg> {
    let Some(control) = dpp.decoded() else {
        return not_simulated(format!("the DPP control {:#x}", dpp.control));
    };
    let lanes = d.target.wave.lanes();
    Ok(d.shuffle_fixed(&[value, old], move |exec, lane| {
        let readable = if fetch_inactive { u64::MAX } else { exec };
        match control.source(lane as u32, lanes).map(|from| from as usize) {
            _ if !dpp.writes(lane as u32) => Pick::Lane(1, lane),
            Some(from) if dpp.bound_control || readable >> from & 1 == 1 => {
                if_active(readable, from)
            }
            None if dpp.bound_control => Pick::Zero,
            _ => Pick::Lane(1, lane),
        }
    }))
}

pub(super) fn move_by_dpp8(d: &mut Decoder, value: Reg, selectors: u32) -> Reg {
    fixed(d, value, move |lane| {
        lane & !7 | selectors as usize >> (lane % 8 * 3) & 7
    })
}

/// `v_permlane16_b32` and its like.
#[derive(Clone, Copy)]
pub(super) struct RowPermute {
    pub crosses_rows: bool,
    pub fetch_inactive: bool,
    pub bound_control: bool,
}

impl RowPermute {
    /// `inputs` are the value and the old one. Each lane's `selector` is a place in a row.
    pub fn apply(self, d: &mut Decoder, inputs: [Reg; 2], selector: Reg) -> Reg {
        let across = if self.crosses_rows { 16 } else { 0 };
        d.shuffle(&inputs, &[selector], move |wave, lane| {
            let from = (lane & !15 ^ across) | wave.row(selector)[lane] as usize & 15;
            if self.fetch_inactive {
                even_if_inactive(wave.exec, 0, from)
            } else if self.bound_control || wave.exec >> from & 1 == 1 {
                if_active(wave.exec, from)
            } else {
                Pick::Lane(1, lane)
            }
        })
    }
}

/// Each lane's four bits of two scalar selectors.
pub(super) fn row_selector(d: &mut Decoder, selectors: [Reg; 2]) -> Reg {
    let [low, high] = selectors.map(|selector| read_first_lane(d, selector));
    let lane = d.lane_id();
    words(d, 4, [low, high, lane], |[low, high, lane]| {
        (if lane & 8 == 0 { low } else { high }) >> (lane % 8 * 4)
    })
}

/// Lane `from` of `input`, which the instruction reads even if it is inactive.
fn even_if_inactive(exec: u64, input: usize, from: usize) -> Pick {
    if exec >> from & 1 == 1 {
        Pick::Lane(input, from)
    } else {
        Pick::Suspect(input, from, &hazards::INACTIVE_LANE)
    }
}

/// `v_permlane64_b32`, which does nothing in wave32.
pub(super) fn other_half(d: &mut Decoder, value: Reg) -> Reg {
    match d.target.wave {
        WaveSize::W32 => value,
        WaveSize::W64 => {
            let exchanged =
                d.shuffle_fixed(&[value], |exec, lane| even_if_inactive(exec, 0, lane ^ 32));
            d.exchanged_halves.insert(exchanged);
            exchanged
        }
    }
}

/// The odd runs of `lanes` lanes of the first input change places with the even runs of the second.
pub(super) fn swap_runs(d: &mut Decoder, lanes: u32, inputs: [Reg; 2]) -> [Reg; 2] {
    let odd = lanes as usize;
    [0, odd].map(|own| {
        d.shuffle_fixed(&inputs, move |exec, lane| {
            even_if_inactive(exec, usize::from(lane & odd != 0), lane & !odd | own)
        })
    })
}

/// gfx1250's `v_permlane_bcast`, `_up`, `_down` and `_xor`. A lane whose source lies outside its group keeps
/// its own value.
pub(super) fn permute_in_groups(
    d: &mut Decoder,
    op: LaneOp,
    value: Reg,
    controls: [Reg; 2],
) -> Reg {
    d.shuffle(&[value], &controls, move |wave, lane| {
        let [amount, width] = controls.map(|control| wave.first(control) as usize);
        let width = width.clamp(1, wave.size);
        let place = lane % width;
        let source = match op {
            LaneOp::PermlaneUp => place.wrapping_sub(amount),
            LaneOp::PermlaneDown => place + amount,
            LaneOp::PermlaneXor => place ^ amount,
            _ => amount % width,
        };
        let from = if source < width {
            lane - place + source
        } else {
            lane
        };
        even_if_inactive(wave.exec, 0, from % 64)
    })
}
