//! Permlane swaps, DPP moves and permutes over all 64 lanes.

use wavegate_amdgpu::intrinsic::{Dpp, IntrinsicId, LaneOp};
use wavegate_ir::build::{Label, Ty, Val};
use wavegate_ir::{BinaryOp, IntPredicate, Operand};

use super::code::{Code, Obstacle, word};
use super::lanes::{HALF, LANES, PerLane, lane_mask, per_lane};

/// `permlane16.swap` or `permlane32.swap`: each lane sends the value that it loses.
pub(crate) fn swap(
    code: &mut Code,
    run: u32,
    first: Operand,
    second: Operand,
) -> Result<Val, Obstacle> {
    let first = code.argument(first);
    let second = code.argument(second);
    let odd_runs = lane_mask(|lane| lane & run != 0);
    let sent = code.blend(odd_runs, &first, &second);
    let received = code.shuffled(&sent, &per_lane(|lane| Some(lane ^ run)))?;
    let first = code.blend(odd_runs, &received, &first);
    let second = code.blend(odd_runs, &second, &received);
    let pair = Val::poison(code.result.clone());
    let pair = code.insert_value(&pair, &first, 0);
    Ok(code.insert_value(&pair, &second, 1))
}

/// A DPP move whose control the target lacks. Without `has_every_lane`, an inactive source is invalid.
pub(crate) fn dpp(
    code: &mut Code,
    dpp: Dpp,
    old: Option<Operand>,
    value: Operand,
    has_every_lane: bool,
) -> Result<Val, Obstacle> {
    let unknown = || format!("no GPU has the DPP control {:#x}", dpp.control);
    let control = dpp.decoded().ok_or_else(unknown)?;
    let old = code.argument(old.unwrap_or(value));
    let old = code.dwords(&old);
    let value = code.argument(value);
    let sources = per_lane(|lane| control.source(lane, LANES).filter(|_| dpp.writes(lane)));
    let mut is_valid = code.in_lanes(lane_mask(|lane| sources[lane as usize].is_some()));
    if !has_every_lane {
        let active = code.active_lanes();
        let source = code.constant_per_lane(&sources);
        let is_active = code.bit_of(&active, &source);
        is_valid = code.op(BinaryOp::And, &is_valid, &is_active);
    }
    let zeroed = lane_mask(|lane| dpp.bound_control && dpp.writes(lane));
    let mut results = Vec::new();
    for (dword, old) in code.dwords(&value).iter().zip(&old) {
        let moved = code.shuffled(dword, &sources)?;
        let otherwise = code.blend(zeroed, &word(0), old);
        results.push(code.choose(&is_valid, &moved, &otherwise));
    }
    Ok(code.joined(&results, code.result.clone()))
}

/// A permute whose pattern is known, in a wave with every lane.
pub(crate) fn fixed_permute(
    code: &mut Code,
    value: Operand,
    sources: &[u32],
) -> Result<Val, Obstacle> {
    let sources: PerLane = per_lane(|lane| Some(sources[lane as usize]));
    let value = code.argument(value);
    code.shuffled(&value, &sources)
}

/// `ds_bpermute` or `ds_permute` that must stay within each half, on a target where it reaches all lanes.
pub(crate) fn permute_within_halves(
    code: &mut Code,
    op: LaneOp,
    address: Operand,
    value: Operand,
) -> Val {
    let address = code.argument(address);
    let value = code.argument(value);
    let in_half = code.op_with(BinaryOp::And, &address, (HALF - 1) * 4);
    let half = code.constant_per_lane(&per_lane(|lane| Some((lane & HALF) * 4)));
    let address = code.op(BinaryOp::Or, &in_half, &half);
    code.intrinsic(IntrinsicId::Lanes(op), Ty::I32, &[&address, &value])
}

/// `ds_bpermute` over 64 lanes, from two that stay within each half. Every lane must be active.
pub(crate) fn wide_bpermute(code: &mut Code, address: Operand, value: Operand) -> Val {
    let address = code.argument(address);
    let value = code.argument(value);
    let opposite = code.overloaded(IntrinsicId::Lanes(LaneOp::Permlane64), &[&value]);
    let near = code.bpermute(&address, &value);
    let far = code.bpermute(&address, &opposite);
    let lane = code.lane();
    let own_address = code.binary_int(BinaryOp::Shl, &lane, 2);
    let difference = code.op(BinaryOp::Xor, &address, &own_address);
    let half = code.op_with(BinaryOp::And, &difference, HALF * 4);
    let is_near = code.test(IntPredicate::Eq, &half, 0);
    code.choose(&is_near, &near, &far)
}

/// As [`wide_bpermute`] if every lane turns out to be active, and else as [`permute_lane_by_lane`].
pub(crate) fn guarded_bpermute(code: &mut Code, address: Operand, value: Operand) -> Val {
    let [whole, partial, done] = [(); 3].map(|()| code.fresh_label());
    code.lane();
    let active = code.active_lanes();
    let is_whole = code.icmp(IntPredicate::Eq, &active, &Val::int(Ty::I64, -1));
    code.cond_br(&is_whole, &whole, &partial);
    code.start_block(&partial);
    let (slow, slow_end) = lane_loop(code, LaneOp::Bpermute, address, value, &partial);
    code.br(&done);
    code.start_block(&whole);
    // The cost is that of the usual case, with its test.
    code.cost = 2;
    let fast = wide_bpermute(code, address, value);
    code.br(&done);
    code.start_block(&done);
    code.phi(Ty::I32, &[(&slow, &slow_end), (&fast, &whole)])
}

/// `ds_bpermute` or `ds_permute` over 64 lanes, as a loop that reads each lane in turn.
pub(crate) fn permute_lane_by_lane(
    code: &mut Code,
    op: LaneOp,
    address: Operand,
    value: Operand,
) -> Val {
    let entry = code.fresh_label();
    code.br(&entry);
    code.start_block(&entry);
    lane_loop(code, op, address, value, &entry).0
}

/// Goes on from the block `entry`, and gives the result with the block in which it ends.
fn lane_loop(
    code: &mut Code,
    op: LaneOp,
    address: Operand,
    value: Operand,
    entry: &Label,
) -> (Val, Label) {
    let address = code.argument(address);
    let value = code.argument(value);
    let lane = code.lane();
    let active = code.active_lanes();
    let named = code.binary_int(BinaryOp::LShr, &address, 2);
    let named = code.binary_int(BinaryOp::And, &named, LANES - 1);
    let [round, end] = [(); 2].map(|()| code.fresh_label());
    let [next_source, result] = [(); 2].map(|()| code.fresh_value(Ty::I32));
    code.br(&round);

    code.start_block(&round);
    let source = code.phi(Ty::I32, &[(&word(0), entry), (&next_source, &round)]);
    let so_far = code.phi(Ty::I32, &[(&word(0), entry), (&result, &round)]);
    let offered = code.read_lane(&value, &source);
    let is_taken = if op == LaneOp::Permute {
        // Of several lanes that send to one, the highest wins.
        let destination = code.read_lane(&named, &source);
        code.icmp(IntPredicate::Eq, &destination, &lane)
    } else {
        code.icmp(IntPredicate::Eq, &named, &source)
    };
    let is_active = code.bit_of(&active, &source);
    let is_taken = code.op(BinaryOp::And, &is_taken, &is_active);
    code.assign(&result).select(&is_taken, &offered, &so_far);
    code.assign(&next_source)
        .binary_int(BinaryOp::Add, &source, 1);
    let has_more = code.test(IntPredicate::Ult, &next_source, LANES);
    code.cond_br(&has_more, &round, &end);
    // The comparison, the bit test, the select, the count and the branch were not counted.
    code.cost = (code.cost + 5) * LANES;

    code.start_block(&end);
    (result, end)
}
