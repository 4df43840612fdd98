//! Waits, barriers, scheduling hints and the trap.

use wavegate_amdgpu::intrinsic::{ControlOp, Counter, IntrinsicId};
use wavegate_gpu::{DirectCopy, Waitcnt};
use wavegate_ir::{CastOp, Ordering};

use super::tile;
use crate::decl::{Decl, op};
use crate::ir::Op;
use crate::lower::code::Scope;
use crate::lower::{Inst, Lowering, Ty, Val};

const SYNC: &str = "tile.sync";
const SYNC_LDS_ONLY: &str = "tile.sync_lds_only";

pub(super) const ALL_MEMORY: Waitcnt = Waitcnt {
    vmcnt: Some(0),
    expcnt: None,
    lgkmcnt: Some(0),
};
const LDS_ONLY: Waitcnt = Waitcnt {
    vmcnt: None,
    ..ALL_MEMORY
};
const NOTHING: Waitcnt = Waitcnt {
    lgkmcnt: None,
    ..LDS_ONLY
};
/// A fence of this scope holds the compiler back, and makes no instruction.
const COMPILER_ONLY: Scope = Scope::Wavefront;
/// The largest count of a wait that has an instruction of its own.
const MAX_SPLIT_COUNT: u32 = 63;

pub(super) fn all() -> Vec<Decl> {
    let barrier_op = |name, wait: Waitcnt, doc| {
        op(name, "", "", doc)
            .attrs("fence?: compiler|workgroup")
            .effect(move |lowering, site| {
                let is_fenced = site.text("fence") == "workgroup"
                    || site.text("fence").is_empty() && wait == ALL_MEMORY;
                let scope = if is_fenced {
                    Scope::Workgroup
                } else {
                    COMPILER_ONLY
                };
                barrier(lowering, wait, scope);
            })
    };
    let hint = |name, attrs, intrinsic, doc| {
        op(name, "", "", doc)
            .attrs(attrs)
            .requires(intrinsic)
            .effect(|lowering, site| {
                lowering.own_effect(
                    &site
                        .decl
                        .attrs
                        .iter()
                        .map(|attr| site.immediate(attr.name))
                        .collect::<Vec<_>>(),
                )
            })
    };
    vec![
        barrier_op(
            SYNC,
            ALL_MEMORY,
            "Waits for loads, copies and LDS, then for the workgroup. It does not wait for gfx1250's async copies.",
        ),
        barrier_op(
            SYNC_LDS_ONLY,
            LDS_ONLY,
            "Waits for LDS, then for the workgroup. Copies stay in flight.",
        ),
        barrier_op("tile.s_barrier_bare", NOTHING, "Waits for the workgroup alone."),
        op(
            "tile.sync_half_block",
            "selector: scalar bits",
            "",
            "A bare barrier in the waves whose selector is not zero.",
        )
        .effect(|lowering, site| lowering.when(lowering.truth(site[0]), || barrier(lowering, NOTHING, COMPILER_ONLY))),
        op(
            "tile.s_waitcnt",
            "",
            "",
            "Waits until no more than these counts are in flight; -1 does not wait. `vmcnt` covers stores on every target.",
        )
        .attrs("vmcnt: -1..4294967295 = -1, lgkmcnt: -1..4294967295 = -1, expcnt: -1..4294967295 = -1")
        .effect(|lowering, site| {
            let [vmcnt, expcnt, lgkmcnt] =
                ["vmcnt", "expcnt", "lgkmcnt"].map(|name| site.int(name).try_into().ok());
            wait(lowering, Waitcnt { vmcnt, expcnt, lgkmcnt });
            if let Some(count) = vmcnt {
                wait_for_stores(lowering, count);
            }
        }),
        op(
            "tile.s_wait_asynccnt",
            "",
            "",
            "Waits until at most `n` of gfx1250's async copies are in flight. Elsewhere it does nothing.",
        )
        .attrs("n: 0..65535")
        .effect(|lowering, site| wait_for_async_copies(lowering, site.int("n") as u32)),
        hint("tile.asyncmark", "", "llvm.amdgcn.asyncmark", "Closes a group of async copies."),
        hint(
            "tile.wait_asyncmark",
            "n: 0..65535",
            "llvm.amdgcn.wait.asyncmark",
            "Waits until at most `n` groups are in flight.",
        ),
        hint(
            "tile.sched_barrier",
            "mask: 0..4294967295",
            "llvm.amdgcn.sched.barrier",
            "Lets only the kinds in `mask` be scheduled across it.",
        ),
        hint(
            "tile.sched_group_barrier",
            "mask: 0..4294967295, count: 0..65535, group: 0..65535",
            "llvm.amdgcn.sched.group.barrier",
            "Schedules `count` instructions of the kinds in `mask` together.",
        ),
        hint("tile.s_setprio", "level: 0..3", "llvm.amdgcn.s.setprio", "Sets the wave's priority."),
        hint("tile.iglp_opt", "level: 0..3", "llvm.amdgcn.iglp.opt", "Chooses a scheduling strategy."),
        hint("tile.s_wait_event", "imm: 0..65535", "llvm.amdgcn.s.wait.event", "Waits for the events in a mask."),
        op("tile.s_prefetch_inst", "ptr: ptr, length: i32", "", "A hint to fetch code. It changes no value.")
            .requires("llvm.amdgcn.s.prefetch.inst")
            .effect(|lowering, site| lowering.own_effect(&site.operands)),
        op("tile.s_alloc_vgpr", "", "i32", "Asks for `count` VGPRs at run time. Gives 1 if the wave got them, else 0.")
            .attrs("count: 1..2147483647")
            .requires("llvm.amdgcn.s.alloc.vgpr")
            .value(|lowering, site| {
                let is_granted = lowering.own(Ty::I1, &[site.immediate("count")]);
                lowering.cast(CastOp::ZExt, is_granted, Ty::I32)
            }),
        hint("tile.trap", "", "llvm.trap", "Stops the kernel with an error."),
    ]
}

/// What `op` waits for before it waits for the workgroup, if it is a barrier that waits for LDS.
pub(crate) fn barrier_wait(op: &Op) -> Option<Waitcnt> {
    match op.name.as_str() {
        SYNC | tile::SYNC => Some(ALL_MEMORY),
        SYNC_LDS_ONLY => Some(LDS_ONLY),
        _ => None,
    }
}

pub(super) fn barrier(lowering: &Lowering, before: Waitcnt, scope: Scope) {
    lowering.push(Inst::Fence(Ordering::Release, scope), Vec::new());
    wait(lowering, before);
    lowering.effect(ControlOp::Barrier.name(), &[]);
    lowering.push(Inst::Fence(Ordering::Acquire, scope), Vec::new());
}

/// Waits until the wave has no load, copy or LDS access in flight.
pub(crate) fn wait_for_everything(lowering: &Lowering) {
    wait(lowering, ALL_MEMORY);
    wait_for_async_copies(lowering, 0);
}

fn wait(lowering: &Lowering, wait: Waitcnt) {
    let processor = lowering.processor();
    if wait == NOTHING {
        return;
    }
    if let Some(encoding) = processor
        .wait_encoding()
        .filter(|_| !processor.has_split_waits())
    {
        return lowering.effect(
            ControlOp::Waitcnt.name(),
            &[Val::i32(encoding.encode(wait))],
        );
    }
    // Scalar loads return out of order, so only a count of zero says anything of them. A kernel exports nothing.
    for (counter, count) in [
        (Counter::Load, wait.vmcnt),
        (Counter::Ds, wait.lgkmcnt),
        (Counter::Km, wait.lgkmcnt.filter(|&count| count == 0)),
    ] {
        if let Some(count) = count {
            wait_on(lowering, counter, count);
        }
    }
}

/// Waits for stores, where they have a counter of their own.
fn wait_for_stores(lowering: &Lowering, count: u32) {
    let processor = lowering.processor();
    if processor.has_split_waits() {
        wait_on(lowering, Counter::Store, count);
    } else if !processor.stores_count_in_vmcnt() {
        // LLVM has no intrinsic for gfx10's and gfx11's instruction.
        let template = format!("s_waitcnt_vscnt null, {}", count.min(MAX_SPLIT_COUNT));
        lowering.asm(&template, "~{memory}", &[], &[]);
    }
}

fn wait_on(lowering: &Lowering, counter: Counter, count: u32) {
    let count = Val::i32(count.min(MAX_SPLIT_COUNT));
    lowering.effect(&IntrinsicId::Wait(counter).name(), &[count]);
}

pub(super) fn wait_for_async_copies(lowering: &Lowering, count: u32) {
    let has_counter = lowering.processor().direct_copy() == Some(DirectCopy::LaneAddress);
    if has_counter
        && lowering
            .signature(&IntrinsicId::Wait(Counter::Async).name())
            .is_some()
    {
        wait_on(lowering, Counter::Async, count);
    }
}
