//! `ds_bpermute` and `ds_permute`, which reach all of a wave64 on some targets and half of it on others.

use wavegate_amdgpu::intrinsic::LaneOp;
use wavegate_ir::Operand;

use crate::Site;
use crate::proof::Proof;
use crate::replace::{HALF, LANES, shuffle};
use crate::rewriter::Rewriter;

/// The bits of an address that name a lane, and those below them.
const ADDRESS_BITS: u32 = 8;

/// The lane that each thread names. `proof` is at wave64.
fn named_lanes<'a>(proof: &mut Proof<'a>, site: Site<'a>, address: Operand) -> Option<Vec<u32>> {
    let address = proof.value(site, &address)?;
    let is_known = address.variable.is_none() && address.known_bits >= ADDRESS_BITS;
    let lane = |thread| (address.offset(thread) / 4) as u32 % LANES;
    is_known.then(|| (0..proof.threads().count).map(lane).collect())
}

/// Whether every lane names one of its own half. `proof` is at wave64.
pub(super) fn stays_in_half<'a>(proof: &mut Proof<'a>, site: Site<'a>, address: Operand) -> bool {
    let is_near = |(thread, lane): (u32, u32)| (thread ^ lane) & HALF == 0;
    named_lanes(proof, site, address).is_some_and(|lanes| (0..).zip(lanes).all(is_near))
}

/// Replaces a permute of a wave64 whose reach differs on the target.
pub(super) fn replace<'a>(
    r: &mut Rewriter<'a>,
    site: Site<'a>,
    op: LaneOp,
    address: Operand,
    value: Operand,
) {
    let port = r.port;
    if stays_in_half(&mut r.proof, site, address) {
        return;
    }
    if port.to.permute_lanes(port.running) == LANES {
        return r.replace_call(
            site,
            port,
            "a permute within each half of the wave",
            (),
            |code| Ok(shuffle::permute_within_halves(code, op, address, value)),
        );
    }
    if op == LaneOp::Permute || !port.has(LaneOp::Permlane64.name()) {
        return r.replace_call(site, port, "a loop over all 64 lanes", (), |code| {
            Ok(shuffle::permute_lane_by_lane(code, op, address, value))
        });
    }
    if !r.proof.has_every_lane(site) {
        let how =
            "a permute of each half of the wave, or a loop over the lanes if some are inactive";
        return r.replace_call(site, port, how, (), |code| {
            Ok(shuffle::guarded_bpermute(code, address, value))
        });
    }
    let is_shared_by_all_waves = |lanes: &Vec<u32>| {
        let mut waves = lanes.chunks(LANES as usize);
        waves.all(|wave| *wave == lanes[..LANES as usize])
    };
    match named_lanes(&mut r.proof, site, address).filter(is_shared_by_all_waves) {
        Some(sources) => r.replace_call(
            site,
            port,
            "a move across the halves of the wave",
            &sources,
            |code| shuffle::fixed_permute(code, value, &sources),
        ),
        None => r.replace_call(
            site,
            port,
            "a permute of each half of the wave",
            (),
            |code| Ok(shuffle::wide_bpermute(code, address, value)),
        ),
    }
}
