//! Translates the kernel's own waits, marks and barriers.

use rustc_hash::FxHashSet;
use wavegate_amdgpu::analysis::foreign_wait;
use wavegate_amdgpu::asm::{Kind, Wait};
use wavegate_amdgpu::intrinsic::{Control, ControlOp, Counter, Intrinsic, IntrinsicId};
use wavegate_gpu::Waitcnt;
use wavegate_ir::build::{Synchronization, Ty, Val};
use wavegate_ir::{GlobalId, InlineAsm, InstId, Op, Operand, Ordering, space};

use super::copy::{Rewritten, Route};
use crate::rewriter::Rewriter;
use crate::{Port, Site};

const ALL_LOADS: Waitcnt = Waitcnt {
    vmcnt: Some(0),
    expcnt: None,
    lgkmcnt: None,
};
const ALL_LDS: Waitcnt = Waitcnt {
    vmcnt: None,
    expcnt: None,
    lgkmcnt: Some(0),
};

/// What the rewritten copies mean for the kernel's own waits.
struct Translation {
    /// The routes by which copies are now in flight.
    routes: Vec<Route>,
    /// Whether a counter now counts other instructions, so that only a wait for all covers the same ones.
    has_other_counts: bool,
    /// The instructions that may follow a store to global memory.
    after_stores: FxHashSet<(GlobalId, InstId)>,
}

fn decode(port: &Port, bits: u16) -> Waitcnt {
    let own = port.wait_encoding();
    let meant = if port.is_ported {
        None
    } else {
        foreign_wait(bits, own)
    };
    meant.unwrap_or(own).decode(bits)
}

/// How many loads and copies may be in flight after `site`, if it waits for them.
pub(super) fn loads_left_by(port: &Port, site: Site) -> Option<u32> {
    if let Some(Intrinsic::Control(Control::Waitcnt { bits, .. })) = site.intrinsic() {
        return decode(port, bits).vmcnt;
    }
    // A wait that follows other work comes too late for that work.
    match site.assembly()?.statements.first()?.kind {
        Kind::Wait(Wait::Named(wait)) => wait.vmcnt,
        Kind::Wait(Wait::Encoded(bits)) => decode(port, bits).vmcnt,
        _ => None,
    }
}

/// Writes a wait for all copies that took `route`.
pub(super) fn wait_for_all(r: &mut Rewriter, route: Route) {
    match route {
        Route::Async => wait_for(r, Counter::Async, 0),
        // As an intrinsic, LLVM could move the read that needs the copy ahead of it.
        _ => wait_in_assembly(r, "s_waitcnt vmcnt(0)"),
    }
}

fn wait_in_assembly(r: &mut Rewriter, instruction: &str) {
    let asm = InlineAsm {
        template: instruction.into(),
        constraints: "~{memory}".into(),
        side_effects: true,
    };
    r.builder.asm(Ty::Void, &asm, &[]);
}

fn wait_for(r: &mut Rewriter, counter: Counter, count: u32) {
    let count = Val::int(Ty::I16, count.into());
    r.builder
        .call(Ty::Void, &IntrinsicId::Wait(counter).name(), &[&count]);
}

pub(super) fn translate<'a>(r: &mut Rewriter<'a>, copies: &[Rewritten<'a>]) {
    let took = |route| copies.iter().any(|copy| copy.route == route);
    let is_direct = took(Route::Builtin) || took(Route::Assembly);
    let routes = [
        (is_direct, Route::Assembly),
        (took(Route::Async), Route::Async),
    ];
    let open = r.open_calls();
    let is_counted_by_hand = |site: &Site| {
        matches!(site.intrinsic(), Some(Intrinsic::Copy(_)))
            || site
                .assembly()
                .is_some_and(|it| it.properties().global.reads)
    };
    let is_mixed = took(Route::Registers) && (is_direct || open.iter().any(is_counted_by_hand));
    let loses_store_count = r.port.is_ported
        && r.port.from.stores_count_in_vmcnt()
        && !r.port.to.stores_count_in_vmcnt();
    let translation = Translation {
        routes: routes
            .into_iter()
            .filter_map(|(is_taken, route)| is_taken.then_some(route))
            .collect(),
        has_other_counts: r.port.changes_generation() || took(Route::Async) || is_mixed,
        after_stores: if loses_store_count {
            after_global_stores(r)
        } else {
            FxHashSet::default()
        },
    };
    for site in open {
        if let Some(Intrinsic::Control(control)) = site.intrinsic() {
            r.start_at(site);
            if let Some(change) = translation.write(r, site, control) {
                r.replace(site, change);
            }
        }
    }
}

impl Translation {
    /// Writes what is to stand for `control`, and describes it. `None` leaves the call.
    fn write(&self, r: &mut Rewriter, site: Site, control: Control) -> Option<String> {
        let port = r.port;
        let is_illegal = r.is_illegal(site);
        let change = match control {
            Control::Waitcnt { bits, .. } => return self.waitcnt(r, site, bits),
            Control::Wait { counter, count }
                if !is_illegal && count > 0 && self.has_other_counts =>
            {
                wait_for(r, counter, 0);
                "this wait now covers all that its counter counts"
            }
            Control::WaitAsyncMark { .. } if is_illegal || !self.routes.is_empty() => {
                self.wait_for_copies(r)
            }
            Control::Barrier
                if port.is_ported
                    && port.from.drains_before_barrier()
                    && !port.to.drains_before_barrier() =>
            {
                self.wait(
                    r,
                    site,
                    Waitcnt {
                        lgkmcnt: Some(0),
                        ..ALL_LOADS
                    },
                );
                r.insert(
                    site,
                    "a wait now comes before this barrier, since the compiler no longer adds one",
                );
                return None;
            }
            Control::Cache(op) if is_illegal || port.changes_generation() => {
                let is_write_back = matches!(
                    op,
                    ControlOp::WriteBackScalarCache | ControlOp::WriteBackScalarCacheVolatile
                );
                let ordering = if is_write_back {
                    Ordering::Release
                } else {
                    Ordering::Acquire
                };
                r.builder.fence(Synchronization::new(ordering, "agent"));
                "this cache operation became a fence"
            }
            _ if !is_illegal => return None,
            Control::Wait { counter, .. } => match counter {
                Counter::Async => self.wait_for_copies(r),
                Counter::Store => {
                    r.builder
                        .fence(Synchronization::new(Ordering::Release, "agent"));
                    "this wait for stores became a fence"
                }
                Counter::Tensor | Counter::Exp => return None,
                Counter::Ds | Counter::Km => {
                    self.wait(r, site, ALL_LDS);
                    "this wait is now in this target's form"
                }
                Counter::Load | Counter::Sample | Counter::Bvh => {
                    self.wait(r, site, ALL_LOADS);
                    "this wait is now in this target's form"
                }
            },
            Control::AsyncMark => "this mark is gone",
            Control::BarrierSignal {
                barrier: Control::WORKGROUP_BARRIER,
            } => "this signal is now part of the barrier that waits for it",
            Control::BarrierWait {
                barrier: Control::WORKGROUP_BARRIER,
            } => {
                r.builder.call(Ty::Void, ControlOp::Barrier.name(), &[]);
                "this wait became a whole barrier"
            }
            _ => return None,
        };
        Some(change.into())
    }

    fn wait_for_copies(&self, r: &mut Rewriter) -> &'static str {
        for &route in &self.routes {
            wait_for_all(r, route);
        }
        if self.routes.is_empty() {
            "this wait is gone with its copies"
        } else {
            "this wait now covers all copies"
        }
    }

    fn waitcnt(&self, r: &mut Rewriter, site: Site, bits: u16) -> Option<String> {
        let port = r.port;
        let written = decode(&port, bits);
        let mut wait = written;
        if self.has_other_counts {
            wait.vmcnt = wait.vmcnt.map(|_| 0);
        }
        if port.changes_generation() {
            wait.lgkmcnt = wait.lgkmcnt.map(|_| 0);
        }
        let has_same_bits = port
            .to
            .wait_encoding()
            .is_some_and(|own| own.decode(bits) == wait);
        let has_same_counters = !(port.changes_generation() && port.to.has_split_waits());
        let needs_more = wait.vmcnt.is_some()
            && (self.routes.contains(&Route::Async) || self.after_stores.contains(&site.key()));
        if has_same_bits && has_same_counters && !needs_more && !r.is_illegal(site) {
            return None;
        }
        self.wait(r, site, wait);
        Some(format!("the wait `{written}` is now in this target's form"))
    }

    fn wait(&self, r: &mut Rewriter, site: Site, wait: Waitcnt) {
        let to = r.port.to;
        if let Some(encoding) = to.wait_encoding().filter(|_| !to.has_split_waits()) {
            let bits = Val::i32(encoding.encode(wait));
            r.builder
                .call(Ty::Void, ControlOp::Waitcnt.name(), &[&bits]);
            if wait.vmcnt.is_some() && self.after_stores.contains(&site.key()) {
                wait_in_assembly(r, "s_waitcnt_vscnt null, 0");
            }
            return;
        }
        // gfx9 counts stores with loads, and LDS shares its counter with scalar loads everywhere before gfx12.
        let is_zero = |count: &u32| *count == 0;
        let counts = [
            (Counter::Load, wait.vmcnt),
            (
                Counter::Store,
                wait.vmcnt
                    .filter(|count| is_zero(count) && r.port.from.stores_count_in_vmcnt()),
            ),
            (
                Counter::Async,
                wait.vmcnt.filter(|_| self.routes.contains(&Route::Async)),
            ),
            (Counter::Ds, wait.lgkmcnt),
            (Counter::Km, wait.lgkmcnt.filter(is_zero)),
        ];
        for (counter, count) in counts {
            if let Some(count) = count {
                wait_for(r, counter, count);
            }
        }
    }
}

/// Every instruction that may run after one that may write global memory. A call is taken to write.
fn after_global_stores(r: &Rewriter) -> FxHashSet<(GlobalId, InstId)> {
    let module = r.module;
    let is_global = |pointer: &Operand| {
        let space = module.types.address_space(pointer.ty);
        !matches!(space, Some(space::LDS | space::PRIVATE))
    };
    let stores = |site: &Site| match (&site.inst().op, site.intrinsic()) {
        _ if !site.function.function.is_kernel() => true,
        (Op::Store { ptr, .. } | Op::AtomicRmw { ptr, .. } | Op::CmpXchg { ptr, .. }, _) => {
            is_global(ptr)
        }
        (_, Some(intrinsic)) => intrinsic.properties(module).global.writes,
        (Op::Call(_), None) => site
            .assembly()
            .is_none_or(|it| it.properties().global.writes),
        _ => false,
    };
    let mut open: Vec<Site> = Site::all(r.info).filter(stores).collect();
    let mut reached = FxHashSet::default();
    while let Some(site) = open.pop() {
        if reached.insert(site.key()) {
            open.extend(site.successors());
        }
    }
    reached
}
