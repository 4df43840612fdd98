//! Adds the waits that the compiler would have added for the original copies.
//!
//! From each copy the code is followed to a wait for all copies, or to the first thing that needs one: an
//! access that may touch its LDS, a release fence, a call or a return. In a function with no wait of its own,
//! a barrier needs one too.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use wavegate_amdgpu::asm::Kind;
use wavegate_amdgpu::intrinsic::Intrinsic;
use wavegate_ir::{GlobalId, Op, Operand, Ordering, space};

use super::copy::{Rewritten, Route};
use super::waits::{loads_left_by, wait_for_all};
use crate::Site;
use crate::rewriter::Rewriter;

pub(super) fn add_waits<'a>(r: &mut Rewriter<'a>, copies: &[Rewritten<'a>]) {
    let port = r.port;
    let is_untracked_now = |copy: &&Rewritten| {
        copy.was_tracked && matches!(copy.route, Route::Assembly | Route::Async)
    };
    let mut has_own_waits = FxHashMap::default();
    let mut needed = BTreeMap::new();
    let mut seen = FxHashSet::default();
    for copy in copies.iter().filter(is_untracked_now) {
        let function = copy.site.function;
        let has_own_waits = *has_own_waits
            .entry(function.function.id)
            .or_insert_with(|| {
                let mut sites = function.live_insts().map(|(id, _)| Site { function, id });
                sites.any(|site| loads_left_by(&port, site).is_some())
            });
        let mut open = copy.site.successors();
        while let Some(site) = open.pop() {
            let is_waited = loads_left_by(&port, site)
                .is_some_and(|left| left == 0 || copy.route == Route::Async);
            if is_waited
                || needed.contains_key(&site.key())
                || !seen.insert((copy.variable, site.key()))
            {
                continue;
            }
            if site.is_live() && needs_wait(r, site, copy.variable, has_own_waits) {
                needed.insert(site.key(), (site, copy.route));
            } else {
                open.extend(site.successors());
            }
        }
    }
    for (site, route) in needed.into_values() {
        r.start_at(site);
        wait_for_all(r, route);
        r.insert(
            site,
            "a wait for the copies now comes before this, since the compiler adds none",
        );
    }
}

fn needs_wait<'a>(
    r: &mut Rewriter<'a>,
    site: Site<'a>,
    variable: Option<GlobalId>,
    has_own_waits: bool,
) -> bool {
    let inst = site.inst();
    match (&inst.op, site.intrinsic()) {
        (Op::Load { .. } | Op::Store { .. }, _) => {
            // With its own waits, the kernel does not rely on one that newer LLVMs leave out.
            let is_typed = r.module.attachment(&inst.attachments, "tbaa").is_some();
            !(has_own_waits && is_typed) && may_touch(r, site, variable)
        }
        (Op::AtomicRmw { .. } | Op::CmpXchg { .. }, _) => may_touch(r, site, variable),
        (Op::Fence(atomic), _) => atomic.ordering != Ordering::Acquire,
        (Op::Ret(_), _) => !site.function.function.is_kernel(),
        (_, Some(Intrinsic::Control(control))) => control.is_barrier() && !has_own_waits,
        (_, Some(Intrinsic::Copy(_) | Intrinsic::Hint(_))) => false,
        (_, Some(other)) => other.properties(r.module).lds.any() && may_touch(r, site, variable),
        (Op::Call(_), None) => site.assembly().is_none_or(|assembly| {
            let is_barrier = assembly
                .statements
                .iter()
                .any(|it| it.kind == Kind::Barrier);
            is_barrier && !has_own_waits || may_touch(r, site, variable)
        }),
        _ => false,
    }
}

/// Whether an operand of `site` may point into `variable`.
fn may_touch<'a>(r: &mut Rewriter<'a>, site: Site<'a>, variable: Option<GlobalId>) -> bool {
    let mut touches = false;
    site.inst().op.for_each_operand(|operand: &Operand| {
        let space = r.module.types.address_space(operand.ty);
        if matches!(space, Some(space::LDS | space::FLAT)) {
            let other = r.proof.value(site, operand).and_then(|it| it.variable);
            touches |= other.zip(variable).is_none_or(|(other, own)| other == own);
        }
    });
    touches
}
