//! An `s_waitcnt` constant in another generation's encoding.

use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::WaitEncoding;

use crate::codes;
use crate::context::{Context, Site};

pub(super) fn check(cx: &Context) {
    let Some(wait) = cx.module.find_global("llvm.amdgcn.s.waitcnt") else {
        return;
    };
    for body in cx.subject.kept().filter(|body| body.uses.contains(&wait)) {
        for (id, inst) in body.facts.kept() {
            let operand = inst
                .as_call()
                .filter(|call| call.direct_callee() == Some(wait))
                .and_then(|call| call.args.first());
            let Some(bits) = operand
                .and_then(|operand| cx.module.int(operand.value))
                .map(|value| value as u16)
            else {
                continue;
            };
            for &place in cx.subject.places(body) {
                let Some((own, other)) = place
                    .processor
                    .wait_encoding()
                    .and_then(|own| Some((own, foreign_wait(bits, own)?)))
                else {
                    continue;
                };
                let here = own.decode(bits);
                let meant = other.decode(bits);
                let message = format!(
                    "on {} the wait {bits:#06x} means `{here}`; it is {}'s way to write `{meant}`",
                    place.processor,
                    other.generation()
                );
                let help = format!("write {:#06x} ({0})", own.encode(meant));
                cx.report(
                    Site { body, id },
                    place,
                    Diagnostic::warning(codes::WAIT_ENCODING, message).with_help(help),
                );
            }
        }
    }
}

/// The encoding in which `bits` is a wait that people write, if in `own` it is none.
pub fn foreign_wait(bits: u16, own: WaitEncoding) -> Option<WaitEncoding> {
    let best = WaitEncoding::ALL
        .into_iter()
        .min_by_key(|&encoding| oddness(bits, encoding))?;
    (oddness(bits, own) >= 2 && oddness(bits, best) <= 1).then_some(best)
}

/// Kernels wait for zero or for one counter's value, never on exports alone, and keep few LDS accesses open.
fn oddness(bits: u16, encoding: WaitEncoding) -> u32 {
    let wait = encoding.decode(bits);
    let unused = encoding.unused_bits();
    let is_partial = |count: Option<u32>| u32::from(count.is_some_and(|count| count > 0));
    let on_exports = wait.expcnt.is_some()
        && [wait.vmcnt, wait.expcnt, wait.lgkmcnt]
            .into_iter()
            .any(|count| count != Some(0));
    is_partial(wait.vmcnt)
        + is_partial(wait.lgkmcnt)
        + u32::from(wait.lgkmcnt.is_some_and(|count| count > 15))
        + 2 * u32::from(on_exports)
        + u32::from(bits & unused != 0 && bits & unused != unused)
}

#[cfg(test)]
mod tests {
    use wavegate_gpu::Waitcnt;

    use super::*;

    #[test]
    fn no_wait_that_a_kernel_needs_is_foreign_in_its_own_encoding() {
        for own in WaitEncoding::ALL {
            for vmcnt in (0..48).map(Some).chain([None]) {
                for lgkmcnt in [Some(0), None] {
                    assert_eq!(
                        foreign_wait(
                            own.encode(Waitcnt {
                                vmcnt,
                                expcnt: None,
                                lgkmcnt
                            }),
                            own
                        ),
                        None
                    );
                }
            }
        }
    }

    #[test]
    fn the_usual_constants_are_told_apart() {
        for bits in [0x0F70, 0xC07F, 0x0070] {
            assert_eq!(
                foreign_wait(bits, WaitEncoding::Gfx11),
                Some(WaitEncoding::Gfx9),
                "{bits:#x}"
            );
        }
        for bits in [0x03F7, 0xFC07, 0x0007] {
            assert_eq!(
                foreign_wait(bits, WaitEncoding::Gfx9),
                Some(WaitEncoding::Gfx11),
                "{bits:#x}"
            );
        }
    }
}
