//! Settles the wave size: the target's own if the result is proved to be the same, and else the original's.

use wavegate_amdgpu::asm::Kind;
use wavegate_amdgpu::intrinsic::{Control, CopyCall, Hint, Intrinsic, LaneCall, Query};
use wavegate_gpu::{DirectCopy, Wave};
use wavegate_ir::{Op, Operand};

use super::permute;
use crate::proof::{Active, Proof, Sharing, shared_between_halves};
use crate::rewriter::Rewriter;
use crate::{Port, Site};

/// Through how many instructions a value is followed, to where the wave size no longer shows in it.
const MAX_USER_DEPTH: u32 = 3;

/// Something that may give another result in another wave size.
struct Dependence<'a> {
    site: Site<'a>,
    reason: String,
    /// Whether it is only not ruled out. Where the original size cannot be kept, that is a warning.
    is_doubt: bool,
}

pub(super) struct Choice<'a> {
    pub wave: Wave,
    is_kept: bool,
    dependences: Vec<Dependence<'a>>,
}

/// `proof` is at the wave size of [`Port::copy_wave`].
pub(super) fn choose<'a>(proof: &mut Proof<'a>, port: &Port) -> Choice<'a> {
    let preferred = port.running;
    let mut dependences = Vec::new();
    if port.copy_wave() != preferred {
        dependences.extend(unproved_slots(proof, port));
    }
    let mut original = port.copy_wave();
    let mut can_keep = port.request.wave.is_none();
    if port.is_ported && port.original != preferred {
        original = port.original;
        dependences.extend(dependent_ops(proof));
        if original == Wave::W64 && dependences.iter().all(|it| it.is_doubt) {
            dependences.extend(cooperation(proof));
        }
    } else if !dependences.is_empty() {
        // Only the copies are of the other size, so it will do only if nothing else would notice.
        can_keep &= dependent_ops(proof).is_empty();
    }
    let is_kept = !dependences.is_empty() && can_keep && port.to.waves().contains(&original);
    Choice {
        wave: if is_kept { original } else { preferred },
        is_kept,
        dependences,
    }
}

impl<'a> Choice<'a> {
    pub fn report(mut self, r: &mut Rewriter<'a>) {
        let to = r.port.to;
        let wave = self.wave;
        self.dependences
            .sort_by_key(|it| (it.is_doubt, it.site.inst().span));
        for Dependence {
            site,
            reason,
            is_doubt,
        } in self.dependences
        {
            if self.is_kept {
                r.note(
                    site,
                    format!("the kernel stays in {wave}, because {reason}"),
                );
                return;
            } else if is_doubt {
                r.warn(
                    site,
                    format!("{reason}; if so, the result is wrong in {wave}"),
                );
            } else if !r.is_settled(site) {
                let other = if wave == Wave::W64 {
                    Wave::W32
                } else {
                    Wave::W64
                };
                r.refuse(
                    site,
                    format!(
                        "{reason}: it was written for {other}, and {to} would run it in {wave}"
                    ),
                );
            }
        }
    }
}

fn certain(site: Site, reason: String) -> Dependence {
    Dependence {
        site,
        reason,
        is_doubt: false,
    }
}

/// The copies whose lanes cannot find their slots without the first lane of the original wave.
fn unproved_slots<'a>(proof: &mut Proof<'a>, port: &Port) -> Vec<Dependence<'a>> {
    let is_kept_as_it_is = |copy: &CopyCall| {
        !port.is_ported
            && port.to.direct_copy() == Some(copy.kind)
            && port.request.copies == crate::Copies::Auto
    };
    let mut found = Vec::new();
    for site in Site::all(proof.info) {
        if let Some(Intrinsic::Copy(copy)) = site.intrinsic()
            && copy.kind == DirectCopy::WaveAddress
            && !is_kept_as_it_is(&copy)
            && proof.step_from_first_lane(site, &copy.lds).is_none()
        {
            let reason = "this copy writes after the pointer of its wave's first active lane, which the other lanes cannot work out";
            found.push(certain(site, reason.into()));
        }
    }
    found
}

/// The calls, other than copies, whose results would change with the wave size.
fn dependent_ops<'a>(proof: &mut Proof<'a>) -> Vec<Dependence<'a>> {
    let info = proof.info;
    let mut other = Proof::new(
        info,
        if proof.wave == Wave::W64 {
            Wave::W32
        } else {
            Wave::W64
        },
    );
    let (wide, narrow) = if proof.wave == Wave::W64 {
        (proof, &mut other)
    } else {
        (&mut other, proof)
    };
    let mut found = Vec::new();
    for site in Site::calls(info).filter(|site| site.function.is_live) {
        let intrinsic = site.intrinsic();
        let depends = match intrinsic {
            // It has been folded, and so is never live.
            Some(Intrinsic::Query(Query::WavefrontSize)) => {
                !site.function.users(site.id).is_empty()
            }
            _ if !site.is_live() => false,
            Some(Intrinsic::Copy(_)) => false,
            Some(Intrinsic::Lanes(LaneCall::ReadFirstLane { value })) => {
                !wide.is_uniform(site, &value) && !is_hidden(wide, narrow, site, 0)
            }
            Some(Intrinsic::Lanes(LaneCall::Bpermute { address, .. })) => {
                !permute::stays_in_half(wide, site, address)
            }
            Some(other) => other.properties(site.function.module).turns_on_wave_size,
            None => site.assembly().is_some_and(|assembly| {
                let mut statements = assembly.statements.iter();
                statements.any(|it| it.properties().turns_on_wave_size)
                    || has_lane_mask_or_divergent_scalar(wide, site)
            }),
        };
        if depends {
            let what = match intrinsic {
                Some(_) => format!("`{}`", site.callee()),
                None => "this assembly".to_owned(),
            };
            found.push(certain(site, format!("{what} depends on the wave size")));
        }
    }
    found
}

/// Whether assembly takes a scalar operand from the first lane, or as a mask of all lanes.
fn has_lane_mask_or_divergent_scalar<'a>(proof: &mut Proof<'a>, site: Site<'a>) -> bool {
    let Some(assembly) = site.assembly() else {
        return false;
    };
    let is_scalar = |&(number, _): &(usize, _)| assembly.is_scalar(number);
    let bindings = assembly.bindings.iter().enumerate().filter(is_scalar);
    let mut arguments = bindings.filter_map(|(_, binding)| binding.argument);
    arguments.any(|argument| !proof.is_uniform(site, &argument))
}

/// Whether all that uses the result of `site` gives the same in both sizes, as a wave64's number does.
fn is_hidden<'a>(wide: &mut Proof<'a>, narrow: &mut Proof<'a>, site: Site<'a>, depth: u32) -> bool {
    let result: Operand = site.result();
    let threads = narrow.threads().count;
    if let (Some(a), Some(b)) = (wide.value(site, &result), narrow.value(site, &result))
        && a.has_no_unknown()
        && b.has_no_unknown()
        && a.variable == b.variable
        && (0..threads).all(|thread| a.offset(thread) == b.offset(thread))
    {
        return true;
    }
    let users = site
        .function
        .users(site.id)
        .iter()
        .map(|&id| Site { id, ..site });
    depth < MAX_USER_DEPTH
        && users
            .filter(|user| user.is_live())
            .all(|user| user.inst().op.is_arithmetic() && is_hidden(wide, narrow, user, depth + 1))
}

/// What relies on the halves of a wave64 running in step.
fn cooperation<'a>(proof: &mut Proof<'a>) -> Vec<Dependence<'a>> {
    let doubt = |site, reason: &str| Dependence {
        site,
        reason: reason.into(),
        is_doubt: true,
    };
    let mut found = Vec::new();
    match shared_between_halves(proof) {
        Some((site, Sharing::Likely)) => {
            found.push(certain(
                site,
                "the halves of a wave meet in LDS here with no barrier between".into(),
            ));
        }
        Some((site, Sharing::Possible)) => {
            found.push(doubt(
                site,
                "the halves of a wave may meet in LDS here with no barrier between",
            ));
        }
        None => {}
    }
    for site in Site::all(proof.info) {
        let is_barrier = match site.intrinsic() {
            Some(Intrinsic::Control(control)) => {
                matches!(control, Control::Barrier | Control::BarrierSignal { .. })
            }
            _ => site
                .assembly()
                .is_some_and(|it| it.statements.iter().any(|it| it.kind == Kind::Barrier)),
        };
        let orders_wave = match &site.inst().op {
            Op::Fence(atomic) => site
                .function
                .module
                .text(atomic.scope)
                .starts_with("wavefront"),
            _ => matches!(site.intrinsic(), Some(Intrinsic::Hint(Hint::WaveBarrier))),
        };
        if is_barrier && proof.active(site) != Active::All && !proof.others_have_ended(site) {
            found.push(doubt(
                site,
                "only one half of a wave may reach this barrier",
            ));
        } else if orders_wave {
            found.push(doubt(
                site,
                "this may order the memory accesses of both halves of a wave",
            ));
        }
    }
    found
}
