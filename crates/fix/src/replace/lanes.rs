//! Moves dwords between the lanes of a wave64, by the cheapest means that the target has.
//!
//! What follows from the lane's number alone is not counted as a cost, since LLVM hoists it out of loops.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use wavegate_amdgpu::intrinsic::{IntrinsicId, LaneOp};
use wavegate_gpu::Wave;
use wavegate_ir::build::{Builder, Ty, Val};
use wavegate_ir::{BinaryOp, CastOp, IntPredicate};

use super::code::{Code, Obstacle, word};

pub(crate) const LANES: u32 = 64;
/// The bits of a lane's number.
const LANE_BITS: u32 = 6;
/// The bit of a lane's number that tells the halves of the wave apart, and that for the rows of a half.
pub(crate) const HALF: u32 = 32;
const ROW: u32 = 16;
/// Up to so many lanes of the other half are read one by one, with `readlane`.
const FEW_SOURCES: usize = 2;

/// A number for each lane, or `None` where any will do.
pub(super) type PerLane = [Option<u32>; LANES as usize];

pub(super) fn per_lane(number: impl Fn(u32) -> Option<u32>) -> PerLane {
    std::array::from_fn(|lane| number(lane as u32))
}

/// One bit for each lane.
pub(super) fn lane_mask(holds: impl Fn(u32) -> bool) -> u64 {
    (0..LANES).map(|lane| u64::from(holds(lane)) << lane).sum()
}

/// The lanes that have a number, with it.
fn given(numbers: &PerLane) -> impl Iterator<Item = (u32, u32)> + Clone {
    (0..LANES).filter_map(|lane| Some((lane, numbers[lane as usize]?)))
}

/// What a lane is to receive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wanted {
    Anything,
    Zero,
    Dword { lane: u32, register: usize },
}

/// What has been computed so far. All of it must dominate the code that follows.
#[derive(Default)]
pub(super) struct Memo {
    lane: Option<Val>,
    masks: FxHashMap<u64, Val>,
    numbers: FxHashMap<PerLane, Val>,
    moves: FxHashMap<(Val, PerLane), Val>,
}

/// The lane's number in a wave of size `wave`.
pub(crate) fn lane_number(builder: &mut Builder, wave: Wave) -> Val {
    let all = Val::i32(-1);
    let low = builder.call(Ty::I32, LaneOp::MbcntLo.name(), &[&all, &Val::i32(0)]);
    match wave {
        Wave::W32 => low,
        Wave::W64 => builder.call(Ty::I32, LaneOp::MbcntHi.name(), &[&all, &low]),
    }
}

impl Code<'_, '_> {
    pub(super) fn lane(&mut self) -> Val {
        let lane = match self.memo.lane.clone() {
            Some(lane) => lane,
            None => lane_number(self, Wave::W64),
        };
        self.memo.lane.insert(lane).clone()
    }

    /// An `i1` that holds in the lanes of `mask`.
    pub(super) fn in_lanes(&mut self, mask: u64) -> Val {
        if let Some(known) = self.memo.masks.get(&mask) {
            return known.clone();
        }
        let lane = self.lane();
        // The bits of the lane's number on which all lanes of the mask agree.
        let first = mask.trailing_zeros();
        let members = (0..LANES).filter(|lane| mask >> lane & 1 == 1);
        let agreed = members.fold(LANES - 1, |agreed, lane| agreed & !(lane ^ first));
        let test = if mask == lane_mask(|lane| lane & agreed == first & agreed) {
            let bits = self.binary_int(BinaryOp::And, &lane, agreed);
            self.icmp(IntPredicate::Eq, &bits, &word(first & agreed))
        } else {
            self.bit_of(&Val::int(Ty::I64, mask as i64), &lane)
        };
        self.memo.masks.insert(mask, test.clone());
        test
    }

    /// Bit `lane` of an `i64`.
    pub(super) fn bit_of(&mut self, mask: &Val, lane: &Val) -> Val {
        let shift = self.cast(CastOp::ZExt, lane, Ty::I64);
        let shifted = self.binary(BinaryOp::LShr, mask, &shift);
        self.cast(CastOp::Trunc, &shifted, Ty::I1)
    }

    /// `if_true` in the lanes of `mask`, and `if_false` in the others.
    pub(super) fn blend(&mut self, mask: u64, if_true: &Val, if_false: &Val) -> Val {
        match mask {
            0 => if_false.clone(),
            u64::MAX => if_true.clone(),
            _ => {
                let condition = self.in_lanes(mask);
                self.choose(&condition, if_true, if_false)
            }
        }
    }

    /// An `i32` that has each lane's number.
    pub(super) fn constant_per_lane(&mut self, numbers: &PerLane) -> Val {
        if let Some(known) = self.memo.numbers.get(numbers) {
            return known.clone();
        }
        let lane = self.lane();
        let mut fixed = 0;
        // For each distance, the bits of the result that are a bit of the lane's number, moved so far.
        let mut moved = std::collections::BTreeMap::<i32, u32>::new();
        let mut parts = Vec::new();
        for bit in 0..32 {
            let bits = given(numbers).map(|(lane, number)| (lane, number >> bit & 1));
            let follows = |own: &u32| bits.clone().all(|(lane, set)| lane >> own & 1 == set);
            if bits.clone().all(|(_, set)| set == 0) {
                continue;
            } else if bits.clone().all(|(_, set)| set == 1) {
                fixed |= 1 << bit;
            } else if let Some(own) = (0..LANE_BITS).find(follows) {
                *moved.entry(bit - own as i32).or_default() |= 1 << bit;
            } else {
                let is_set = self.in_lanes(bits.map(|(lane, set)| u64::from(set) << lane).sum());
                parts.push(self.select(&is_set, &word(1 << bit), &word(0)));
            }
        }
        for (distance, bits) in moved {
            let shift = if distance < 0 {
                BinaryOp::LShr
            } else {
                BinaryOp::Shl
            };
            let shifted = self.binary_int(shift, &lane, distance.abs());
            parts.push(self.binary(BinaryOp::And, &shifted, &word(bits)));
        }
        let value = parts.iter().fold(word(fixed), |sum, part| {
            self.binary(BinaryOp::Or, part, &sum)
        });
        self.memo.numbers.insert(*numbers, value.clone());
        value
    }

    /// Gives each lane what it wants of `registers`. Every lane must be active.
    pub(super) fn gather(
        &mut self,
        registers: &[Val],
        wanted: impl Fn(u32) -> Wanted,
    ) -> Result<Val, Obstacle> {
        let wanted: Vec<Wanted> = (0..LANES).map(wanted).collect();
        let mut result = None;
        for (index, value) in registers.iter().enumerate() {
            let sources = per_lane(|own| match wanted[own as usize] {
                Wanted::Dword { lane, register } if register == index => Some(lane),
                _ => None,
            });
            let takers = lane_mask(|lane| sources[lane as usize].is_some());
            if takers != 0 {
                let moved = self.shuffled(value, &sources)?;
                result = Some(match result {
                    Some(earlier) => self.blend(takers, &moved, &earlier),
                    None => moved,
                });
            }
        }
        let zeros = lane_mask(|lane| wanted[lane as usize] == Wanted::Zero);
        Ok(result.map_or(word(0), |result| self.blend(zeros, &word(0), &result)))
    }

    /// Gives each lane the `value` of its source.
    ///
    /// Where each lane reads within its half of the wave, or the halves read few lanes of each other,
    /// only a lane and its source need be active. Otherwise all must be.
    pub(super) fn shuffled(&mut self, value: &Val, sources: &PerLane) -> Result<Val, Obstacle> {
        let key = (value.clone(), *sources);
        if let Some(known) = self.memo.moves.get(&key) {
            return Ok(known.clone());
        }
        let is_far = |&(lane, source): &(u32, u32)| (lane ^ source) & HALF != 0;
        let far: BTreeSet<u32> = given(sources)
            .filter(is_far)
            .map(|(_, source)| source)
            .collect();
        let near =
            per_lane(|lane| sources[lane as usize].filter(|&source| !is_far(&(lane, source))));
        let has_wide_permute = self.port.to.permute_lanes(Wave::W64) == LANES;
        let has_permlane64 = self.port.has(LaneOp::Permlane64.name());
        let is_exchange = given(sources).all(|(lane, source)| source == lane ^ HALF);
        let moved = if far.is_empty() {
            self.shuffled_within_halves(value, sources)
        } else if far.len() <= FEW_SOURCES && (!has_wide_permute || given(&near).next().is_none()) {
            let mut moved = self.shuffled_within_halves(value, &near);
            for source in far {
                let read = self.read_lane(value, &word(source));
                let takers =
                    lane_mask(|lane| sources[lane as usize].is_none_or(|own| own == source));
                moved = self.blend(takers, &read, &moved);
            }
            moved
        } else if is_exchange && has_permlane64 {
            self.overloaded(IntrinsicId::Lanes(LaneOp::Permlane64), &[value])
        } else if has_wide_permute {
            self.permuted(value, sources)
        } else if has_permlane64 {
            self.shuffled_through_other_half(value, sources)?
        } else {
            let to = self.port.to;
            return Err(format!(
                "{to} has no instruction that moves values between the halves of a wave64"
            ));
        };
        self.memo.moves.insert(key, moved.clone());
        Ok(moved)
    }

    fn shuffled_within_halves(&mut self, value: &Val, sources: &PerLane) -> Val {
        if given(sources).all(|(lane, source)| lane == source) {
            return value.clone();
        }
        for (op, row) in [(LaneOp::Permlane16, 0), (LaneOp::PermlaneX16, ROW)] {
            if let Some(selectors) = row_selectors(sources, row)
                && self.port.has(op.name())
            {
                let old = Val::poison(Ty::I32);
                let low = word(selectors as u32);
                let high = word((selectors >> 32) as u32);
                let off = Val::bool(false);
                return self.overloaded(
                    IntrinsicId::Lanes(op),
                    &[&old, value, &low, &high, &off, &off],
                );
            }
        }
        self.permuted(value, sources)
    }

    /// On gfx11 `ds_bpermute` stays within a half, so a far value is first brought to the lane opposite its own.
    fn shuffled_through_other_half(
        &mut self,
        value: &Val,
        sources: &PerLane,
    ) -> Result<Val, Obstacle> {
        let opposite = self.shuffled(value, &per_lane(|lane| Some(lane ^ HALF)))?;
        let relays = per_lane(|lane| Some((lane & HALF) | (sources[lane as usize]? % HALF)));
        let is_far = |lane: u32| sources[lane as usize] != relays[lane as usize];
        let relays_of = |far: bool| {
            let chosen = given(&relays).filter(|&(lane, _)| is_far(lane) == far);
            chosen.fold(0_u64, |mask, (_, relay)| mask | 1 << relay)
        };
        if relays_of(true) & relays_of(false) == 0 {
            // Where a whole half relays far values, every lane of it may, and then moves share the select.
            let whole_halves =
                lane_mask(|lane| relays_of(true) >> (lane & HALF) & 0xFFFF_FFFF != 0);
            let far_relays = whole_halves & !relays_of(false);
            let key = (
                value.clone(),
                per_lane(|lane| Some(lane ^ (HALF * (far_relays >> lane & 1) as u32))),
            );
            let offered = match self.memo.moves.get(&key) {
                Some(known) => known.clone(),
                None => self.blend(far_relays, &opposite, value),
            };
            self.memo.moves.insert(key, offered.clone());
            return self.shuffled(&offered, &relays);
        }
        let near = self.shuffled(value, &relays)?;
        let far = self.shuffled(&opposite, &relays)?;
        Ok(self.blend(lane_mask(is_far), &far, &near))
    }

    fn permuted(&mut self, value: &Val, sources: &PerLane) -> Val {
        let address = self.constant_per_lane(&sources.map(|source| Some(source? * 4)));
        self.bpermute(&address, value)
    }

    pub(super) fn bpermute(&mut self, address: &Val, value: &Val) -> Val {
        self.intrinsic(
            IntrinsicId::Lanes(LaneOp::Bpermute),
            Ty::I32,
            &[address, value],
        )
    }

    pub(super) fn read_lane(&mut self, value: &Val, lane: &Val) -> Val {
        self.overloaded(IntrinsicId::Lanes(LaneOp::ReadLane), &[value, lane])
    }

    /// EXEC, as an `i64`.
    pub(super) fn active_lanes(&mut self) -> Val {
        self.call_overload(
            Ty::I64,
            LaneOp::Ballot.name(),
            &[&Ty::I64],
            &[&Val::bool(true)],
        )
    }
}

/// The four bits for each place in a row, if every row reads alike from the row at its own number xor `row`.
fn row_selectors(sources: &PerLane, row: u32) -> Option<u64> {
    let mut selectors = [None; ROW as usize];
    for (lane, source) in given(sources) {
        let selector = *selectors[(lane % ROW) as usize].get_or_insert(source % ROW);
        if source != (lane ^ row) / ROW * ROW + selector {
            return None;
        }
    }
    let fields = selectors.iter().enumerate();
    Some(
        fields
            .map(|(at, selector)| u64::from(selector.unwrap_or(0)) << (4 * at))
            .sum(),
    )
}
