//! Waits, barriers, scheduling hints and the trap.

use wavegate_gpu::{DirectCopy, Waitcnt};

use crate::decl::{Decl, op};
use crate::lower::{Inst, Lowering, Val};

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
const COMPILER_ONLY: &str = "wavefront";
/// The largest count of a wait that has an instruction of its own.
const MAX_SPLIT_COUNT: u32 = 63;

pub(super) fn all() -> Vec<Decl> {
    let barrier_op = |name, wait: Waitcnt, doc| {
        op(name, "", "", doc)
            .attrs("fence?: compiler|workgroup")
            .effect(move |lowering, site| {
                let is_fenced = site.text("fence") == "workgroup"
                    || site.text("fence").is_empty() && wait == ALL_MEMORY;
                barrier(
                    lowering,
                    wait,
                    if is_fenced {
                        "workgroup"
                    } else {
                        COMPILER_ONLY
                    },
                );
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
            "tile.sync",
            ALL_MEMORY,
            "Waits for loads, copies and LDS, then for the workgroup. It does not wait for gfx1250's async copies.",
        ),
        barrier_op(
            "tile.sync_lds_only",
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
            "Waits until no more than these counts are in flight; -1 does not wait.",
        )
        .attrs("vmcnt: -1..4294967295 = -1, lgkmcnt: -1..4294967295 = -1, expcnt: -1..4294967295 = -1")
        .effect(|lowering, site| {
            let [vmcnt, expcnt, lgkmcnt] =
                ["vmcnt", "expcnt", "lgkmcnt"].map(|name| site.int(name).try_into().ok());
            wait(lowering, Waitcnt { vmcnt, expcnt, lgkmcnt });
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
        hint("tile.trap", "", "llvm.trap", "Stops the kernel with an error."),
    ]
}

pub(super) fn barrier(lowering: &Lowering, before: Waitcnt, scope: &'static str) {
    lowering.push(Inst::Fence("release", scope), Vec::new());
    wait(lowering, before);
    lowering.effect("llvm.amdgcn.s.barrier", &[]);
    lowering.push(Inst::Fence("acquire", scope), Vec::new());
}

fn wait(lowering: &Lowering, wait: Waitcnt) {
    match lowering
        .processor()
        .wait_encoding()
        .filter(|_| !lowering.processor().has_split_waits())
    {
        _ if wait == NOTHING => {}
        Some(encoding) => {
            lowering.effect("llvm.amdgcn.s.waitcnt", &[Val::i32(encoding.encode(wait))])
        }
        // Scalar loads return out of order, so only a count of zero says anything of them. A kernel exports nothing.
        None => {
            for (counter, count) in [
                ("loadcnt", wait.vmcnt),
                ("dscnt", wait.lgkmcnt),
                ("kmcnt", wait.lgkmcnt.filter(|&count| count == 0)),
            ] {
                count
                    .into_iter()
                    .for_each(|count| wait_on(lowering, counter, count));
            }
        }
    }
}

fn wait_on(lowering: &Lowering, counter: &str, count: u32) {
    lowering.effect(
        &format!("llvm.amdgcn.s.wait.{counter}"),
        &[Val::i32(count.min(MAX_SPLIT_COUNT))],
    );
}

pub(super) fn wait_for_async_copies(lowering: &Lowering, count: u32) {
    if lowering.processor().direct_copy() == Some(DirectCopy::LaneAddress)
        && lowering.signature("llvm.amdgcn.s.wait.asynccnt").is_some()
    {
        wait_on(lowering, "asynccnt", count);
    }
}
