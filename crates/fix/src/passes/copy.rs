//! Chooses the route of each direct copy.

use wavegate_amdgpu::intrinsic::{CopyCall, CopyForm, CopySource, Intrinsic, IntrinsicId};
use wavegate_gpu::DirectCopy;
use wavegate_ir::{GlobalId, Op, space};

use super::routes;
use crate::replace::Obstacle;
use crate::rewriter::Rewriter;
use crate::{Copies, Site};

/// How a copy is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// The intrinsic that the compiler tracks, with each wave's own base.
    Builtin,
    Assembly,
    /// gfx125x's copies.
    Async,
    Registers,
}

/// A copy that was rewritten.
pub(super) struct Rewritten<'a> {
    pub site: Site<'a>,
    pub route: Route,
    /// Whether the compiler would have added waits for the original.
    pub was_tracked: bool,
    /// The LDS variable that it writes, where that is known.
    pub variable: Option<GlobalId>,
}

pub(super) fn rewrite<'a>(r: &mut Rewriter<'a>) -> Vec<Rewritten<'a>> {
    let mut routed = Vec::new();
    for site in r.open_calls() {
        if let Some(Intrinsic::Copy(copy)) = site.intrinsic()
            && !can_stay(r, site, &copy)
        {
            match choose(r, site, &copy) {
                Ok(route) => routed.push((site, copy, route)),
                Err(obstacle) => r.refuse(site, obstacle),
            }
        }
    }
    let mut done = Vec::new();
    for (index, &(site, copy, route)) in routed.iter().enumerate() {
        r.start_at(site);
        routes::write(r, site, &copy, route);
        let next = routed
            .get(index + 1)
            .filter(|next| next.2 == Route::Registers);
        if route == Route::Registers && !next.is_some_and(|next| leads_straight_to(site, next.0)) {
            routes::complete_stores(r);
        }
        let change = describe(r, &copy, route);
        r.replace(site, change);
        done.push(Rewritten {
            site,
            route,
            was_tracked: !copy.is_async,
            variable: r.proof.value(site, &copy.lds).and_then(|lds| lds.variable),
        });
    }
    done
}

fn can_stay(r: &Rewriter, site: Site, copy: &CopyCall) -> bool {
    let port = &r.port;
    let has_other_slots =
        copy.kind == DirectCopy::WaveAddress && port.is_ported && port.copy_wave() != port.running;
    port.request.copies == Copies::Auto && !r.is_illegal(site) && !has_other_slots
}

/// Whether `next` follows `site` in its block, with nothing between that could see its bytes.
fn leads_straight_to(site: Site, next: Site) -> bool {
    let is_unconcerned = |between: Site| match (between.intrinsic(), &between.inst().op) {
        (Some(Intrinsic::Control(control)), _) => {
            matches!(control, wavegate_amdgpu::intrinsic::Control::AsyncMark)
        }
        (Some(other), _) => !other.properties(site.function.module).lds.any(),
        (None, op) => op.is_arithmetic() || matches!(op, Op::Phi(_)),
    };
    let mut between = (site.id.as_u32() + 1..next.id.as_u32()).map(wavegate_ir::InstId::from_u32);
    site.key().0 == next.key().0 && between.all(|id| is_unconcerned(Site { id, ..site }))
}

fn describe(r: &Rewriter, copy: &CopyCall, route: Route) -> String {
    let how = match route {
        Route::Builtin => "the direct copy that this compiler has; it is still asynchronous",
        Route::Assembly => "the instruction in inline assembly; it is still asynchronous",
        Route::Async => {
            "this target's async copy, which counts in `asynccnt`; it is still asynchronous"
        }
        Route::Registers => "a load into registers and a store to LDS; it is now synchronous",
    };
    let mut change = format!("this copy of {} bytes a lane became {how}", copy.size);
    if r.port.assumes_slots() && copy.kind == DirectCopy::WaveAddress {
        let from = r.port.from;
        change += &format!(
            ". {from} has no such copy, so its slots are assumed to be those of wave64; --from overrides that"
        );
    }
    change
}

fn choose<'a>(r: &mut Rewriter<'a>, site: Site<'a>, copy: &CopyCall) -> Result<Route, Obstacle> {
    let port = r.port;
    let to = port.to;
    let size = copy.size;
    let has_slots = copy.kind == DirectCopy::WaveAddress;
    if has_slots && DirectCopy::lane_stride(size).is_none() {
        return Err(format!(
            "no GPU copies {size} bytes a lane, so this copy has no meaning to keep"
        ));
    }
    if let CopyForm::Cluster { .. } = copy.form {
        return Err(format!(
            "this copy serves a cluster of workgroups, and {to} has none such"
        ));
    }
    let (is_global, is_encodable) = match copy.source {
        CopySource::Pointer(pointer) => {
            let space = r.module.types.address_space(pointer.ty);
            let is_global = matches!(space, Some(space::FLAT | space::GLOBAL));
            (is_global, is_global)
        }
        CopySource::Buffer(address) => {
            let scalars = [address.descriptor, address.soffset];
            (
                false,
                scalars
                    .iter()
                    .all(|scalar| r.proof.is_uniform(site, scalar)),
            )
        }
    };
    // One instruction has one base, so a wave cannot hold two of the original's.
    let has_instruction = has_slots
        && to.direct_copy() == Some(DirectCopy::WaveAddress)
        && to.direct_copy_sizes().contains(&size)
        && port.copy_wave() >= port.running
        && is_encodable;
    let has = |form| port.has(&IntrinsicId::Copy(form).name());
    let has_builtin = || has(routes::tracked_form(copy)) && (copy.is_async || !r.is_illegal(site));
    let has_async =
        || has_slots && is_global && size >= 4 && has(CopyForm::LaneAddress { size: 4 });
    let moves_idle_address = routes::has_idle_lanes(site, copy) && port.copy_wave() != port.running;
    Ok(match port.request.copies {
        Copies::Registers => Route::Registers,
        Copies::Assembly if has_instruction && !moves_idle_address => Route::Assembly,
        Copies::Assembly => {
            return Err(format!(
                "{to} has no instruction for this copy of {size} bytes a lane; leave out `--copy asm`"
            ));
        }
        Copies::Auto if moves_idle_address => Route::Registers,
        Copies::Auto if has_instruction && has_builtin() => Route::Builtin,
        Copies::Auto if has_instruction => Route::Assembly,
        Copies::Auto if has_async() => Route::Async,
        Copies::Auto => Route::Registers,
    })
}
