//! Whether the halves of a wave64 meet in LDS with no barrier between.
//!
//! A wave's accesses stay in order, so one wave64 needs no barrier there, and two wave32 would race.

use rustc_hash::{FxHashMap, FxHashSet};
use wavegate_amdgpu::asm::Kind;
use wavegate_amdgpu::intrinsic::{Control, Intrinsic, MemoryCall};
use wavegate_gpu::DirectCopy;
use wavegate_ir::{BlockId, Op, Operand, space};

use super::{Affine, Proof, Threads, graph};
use crate::Site;

/// How many instructions are visited in all, and what comparing two accesses counts for among them.
const BUDGET: usize = 4_000_000;
const COMPARISON: usize = 1000;

/// How two accesses that are not proved to stay apart may meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sharing {
    /// Nothing suggests it. A double buffer looks so.
    Possible,
    /// The bytes are the same, or something is written and then read.
    Likely,
}

struct Access {
    /// Where each thread's bytes start, and how many they are.
    bytes: Option<(Affine, u64)>,
    reads: bool,
    writes: bool,
    is_atomic: bool,
    is_copy: bool,
    /// Whether it is known to be in LDS. A flat pointer may lead elsewhere.
    is_lds: bool,
}

/// The access that is most likely to meet an earlier one of the other half of its wave, if any may.
pub(crate) fn shared_between_halves<'a>(proof: &mut Proof<'a>) -> Option<(Site<'a>, Sharing)> {
    let info = proof.info;
    let is_lds = |(id, _)| info.module.globals[id].address_space == space::LDS;
    let has_lds = info.module.variables().any(is_lds);
    let mut sites = Vec::new();
    let mut accesses = FxHashMap::default();
    for site in Site::all(info) {
        if let Some(access) = access(proof, site, has_lds) {
            sites.push(site);
            accesses.insert(site.key(), access);
        }
    }
    if sites.is_empty() || proof.solver().workgroups.most_threads <= 32 {
        return None;
    }
    let threads = proof.threads();
    let mut possible = None;
    let mut budget = BUDGET;
    for start in sites {
        let first = &accesses[&start.key()];
        let mut open: Vec<_> = following(proof, start)
            .into_iter()
            .map(|it| (it, !first.is_copy))
            .collect();
        let mut seen = FxHashSet::default();
        while let Some((site, has_landed)) = open.pop() {
            let intrinsic = site.intrinsic();
            let is_barrier = matches!(intrinsic, Some(Intrinsic::Control(it)) if it.is_barrier())
                || site
                    .assembly()
                    .is_some_and(|it| it.statements.iter().any(|it| it.kind == Kind::Barrier));
            if is_barrier || !seen.insert((site.key(), has_landed)) {
                continue;
            }
            let second = accesses.get(&site.key());
            let Some(left) = budget.checked_sub(second.map_or(1, |_| COMPARISON)) else {
                return possible.or(Some((start, Sharing::Possible)));
            };
            budget = left;
            match second.and_then(|second| sharing(threads, first, second, has_landed)) {
                Some(Sharing::Likely) => return Some((site, Sharing::Likely)),
                Some(Sharing::Possible) => possible = possible.or(Some((site, Sharing::Possible))),
                None => {}
            }
            let is_wait = matches!(
                intrinsic,
                Some(Intrinsic::Control(
                    Control::Waitcnt { .. } | Control::WaitAsyncMark { .. }
                ))
            );
            open.extend(
                following(proof, site)
                    .into_iter()
                    .map(|it| (it, has_landed || is_wait)),
            );
        }
    }
    possible
}

/// What may run next: a call leads into its function, and a return to behind every call.
fn following<'a>(proof: &mut Proof<'a>, site: Site<'a>) -> Vec<Site<'a>> {
    let function = site.function;
    let inst = site.inst();
    let callee = inst.as_call().and_then(|call| function.module.callee(call));
    if let Some(callee) = callee.and_then(|callee| proof.info.function(callee.id)) {
        return vec![Site::start_of(callee, BlockId::ENTRY)];
    }
    if let Op::Ret(_) = inst.op {
        let calls = proof.solver().graph.calls(function.function.id);
        return calls.iter().copied().flat_map(Site::successors).collect();
    }
    site.successors()
}

fn access<'a>(proof: &mut Proof<'a>, site: Site<'a>, has_lds: bool) -> Option<Access> {
    let module = site.function.module;
    let inst = site.inst();
    let size_of = |value: &Operand| Some(module.size_of(value.ty));
    let (pointer, size, reads, writes) = match (&inst.op, site.intrinsic()) {
        (Op::Load { ptr, .. }, _) => (*ptr, Some(module.size_of(inst.ty)), true, false),
        (Op::Store { ptr, value, .. }, _) => (*ptr, size_of(value), false, true),
        (
            Op::AtomicRmw { ptr, value, .. }
            | Op::CmpXchg {
                ptr, new: value, ..
            },
            _,
        ) => (*ptr, size_of(value), true, true),
        (_, Some(Intrinsic::Copy(copy))) if copy.kind == DirectCopy::WaveAddress => {
            let stride = DirectCopy::lane_stride(copy.size)?;
            let threads = proof.threads();
            let slots = proof
                .step_from_first_lane(site, &copy.lds)
                .and_then(|step| {
                    let distance =
                        |lane: usize| (i64::from(stride) - i64::from(step)) * lane as i64;
                    let offsets = threads.each(|thread| {
                        (distance(thread % threads.lanes) + i64::from(copy.offset)) as u32 as u64
                    });
                    threads.binary(
                        wavegate_ir::BinaryOp::Add,
                        &proof.value(site, &copy.lds)?,
                        &offsets,
                        32,
                    )
                });
            return Some(Access {
                bytes: slots.map(|slots| (slots, DirectCopy::written_bytes(copy.size).into())),
                reads: false,
                writes: true,
                is_atomic: false,
                is_copy: true,
                is_lds: true,
            });
        }
        (_, Some(Intrinsic::Memory(MemoryCall::Memset { to, length, .. }))) => (
            to,
            site.function.int(length.value).map(|length| length as u64),
            false,
            true,
        ),
        (_, other) => {
            let properties = match other {
                Some(intrinsic) => intrinsic.properties(module),
                None => site.assembly()?.properties(),
            };
            let is_lds = !properties.private.any();
            return (properties.lds.any() && (is_lds || has_lds)).then_some(Access {
                bytes: None,
                reads: properties.lds.reads,
                writes: properties.lds.writes,
                is_atomic: false,
                is_copy: false,
                is_lds,
            });
        }
    };
    let is_local = match module.types.address_space(pointer.ty)? {
        space::LDS => true,
        space::FLAT if has_lds && graph::slot(site.function, pointer.value).is_none() => false,
        _ => return None,
    };
    let address = proof.value(site, &pointer);
    let variable = address.as_ref().and_then(|address| address.variable);
    if variable.is_some_and(|id| module.globals[id].address_space != space::LDS) {
        return None;
    }
    Some(Access {
        bytes: address.zip(size),
        reads,
        writes,
        is_atomic: reads && writes,
        is_copy: false,
        is_lds: is_local || variable.is_some(),
    })
}

fn sharing(threads: Threads, first: &Access, second: &Access, has_landed: bool) -> Option<Sharing> {
    if !(first.writes || second.writes) || first.is_atomic && second.is_atomic {
        return None;
    }
    if let (Some(a), Some(b)) = (&first.bytes, &second.bytes)
        && a.0.variable.is_some()
        && b.0.variable.is_some()
    {
        if a.0.variable != b.0.variable || !halves_overlap(threads, a, b) {
            return None;
        }
        // Stores of all lanes to one place, as when each clears a whole array, agree in any order.
        let is_broadcast = !first.reads && !second.reads && threads.is_uniform(&a.0);
        if a.0.has_no_unknown() && b.0.has_no_unknown() && !is_broadcast {
            return Some(Sharing::Likely);
        }
    }
    let is_passed_on = first.writes && has_landed && second.reads;
    Some(if is_passed_on && first.is_lds && second.is_lds {
        Sharing::Likely
    } else {
        Sharing::Possible
    })
}

/// Whether a lane's bytes of `a` may be those of `b` in a lane of the other half. Addresses are
/// compared in their known bits alone.
fn halves_overlap(
    threads: Threads,
    (a, a_size): &(Affine, u64),
    (b, b_size): &(Affine, u64),
) -> bool {
    let mask = (1 << a.known_bits.min(b.known_bits).min(32)) - 1;
    (0..threads.count).any(|thread| {
        let other_half = thread & !31 ^ 32;
        (other_half..other_half + 32).any(|other| {
            let distance = b.offset(other).wrapping_sub(a.offset(thread));
            distance & mask < *a_size || distance.wrapping_neg() & mask < *b_size
        })
    })
}
