//! Translates the kernel's own waits, marks and barriers.

use std::collections::BTreeSet;

use wavegate_amdgpu::analysis::FunctionInfo as Facts;
use wavegate_amdgpu::analysis::foreign_wait;
use wavegate_gpu::{WaitEncoding, Waitcnt};
use wavegate_ir::Call;

use crate::rewriter::Rewriter;

/// A counter in which copies are in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Counter {
    Memory,
    Async,
}

/// What `call` waits for, if it is `s_waitcnt` as an intrinsic or by itself in assembly.
pub(crate) fn meaning(r: &Rewriter, call: &Call) -> Option<Waitcnt> {
    let decode = |bits: u16| {
        let own = if r.is_ported { r.from } else { r.request.to }
            .wait_encoding()
            .unwrap_or(WaitEncoding::Gfx9);
        foreign_wait(bits, own).unwrap_or(own).decode(bits)
    };
    let Some(asm) = call.asm() else {
        let operand = call
            .args
            .first()
            .filter(|_| r.module.callee_name(call) == Some("llvm.amdgcn.s.waitcnt"))?;
        return Some(decode(r.module.int(operand.value)? as u16));
    };
    let mut statements = asm.statements();
    let only = statements.next().filter(|first| {
        first.mnemonic == "s_waitcnt" && statements.next().is_none() && !asm.template.contains('$')
    })?;
    let count = |name: &str| {
        only.words.iter().find_map(|word| {
            word.strip_prefix(name)?
                .trim_matches(['(', ')'])
                .parse()
                .ok()
        })
    };
    let named = Waitcnt {
        vmcnt: count("vmcnt"),
        expcnt: count("expcnt"),
        lgkmcnt: count("lgkmcnt"),
    };
    Some(only.words.first()?.parse().map_or(named, decode))
}

/// Adds the lines that wait for all copies of `counter`.
pub(crate) fn wait_for_all(r: &mut Rewriter, counter: Counter) {
    match (counter, r.request.to.wait_encoding()) {
        // As an intrinsic, LLVM could move the read that needs the copy ahead of it.
        (Counter::Memory, Some(_)) => {
            r.line("call void asm sideeffect \"s_waitcnt vmcnt(0)\", \"~{memory}\"()")
        }
        _ => drop(r.call("void", "amdgcn.s.wait.asynccnt", &["i16 0"])),
    }
}

/// `rerouted` holds the counters of the copies that were rewritten.
pub(crate) fn translate(r: &mut Rewriter, facts: &Facts, rerouted: &BTreeSet<Counter>) {
    for (id, inst, call) in facts.function.calls() {
        let op = r
            .module
            .callee_name(call)
            .and_then(|name| name.strip_prefix("llvm.amdgcn."))
            .unwrap_or_default();
        let is_refused = r.is_refused(inst);
        let operand = call
            .args
            .first()
            .and_then(|operand| r.module.int(operand.value))
            .map(|value| value as u32);
        let change = match op {
            _ if meaning(r, call).is_some() => {
                let wait = meaning(r, call).unwrap_or_default();
                let is_right = !is_refused
                    && operand.is_none_or(|bits| {
                        r.request
                            .to
                            .wait_encoding()
                            .is_some_and(|own| own.decode(bits as u16) == wait)
                    });
                let counts_copies = wait.vmcnt.is_some()
                    && (rerouted.contains(&Counter::Async)
                        || r.is_ported
                            && wait.vmcnt != Some(0)
                            && r.from.generation() != r.request.to.generation());
                if is_right && !counts_copies {
                    continue;
                }
                // Other instructions count here, so only a wait for all is sure to cover the same ones.
                write(
                    r,
                    Waitcnt {
                        vmcnt: wait
                            .vmcnt
                            .map(|count| if counts_copies { 0 } else { count }),
                        ..wait
                    },
                    rerouted,
                );
                format!("the wait `{wait}` is now in this target's form")
            }
            "s.wait.loadcnt" | "s.wait.dscnt" | "s.wait.kmcnt" if is_refused => {
                let (vmcnt, lgkmcnt) = if op == "s.wait.loadcnt" {
                    (Some(0), None)
                } else {
                    (None, Some(0))
                };
                write(
                    r,
                    Waitcnt {
                        vmcnt,
                        expcnt: None,
                        lgkmcnt,
                    },
                    rerouted,
                );
                "this wait is now in this target's form".into()
            }
            "s.wait.storecnt" if is_refused => {
                r.line("fence syncscope(\"agent\") release");
                "this wait for stores became a fence".into()
            }
            "wait.asyncmark" | "s.wait.asynccnt"
                if is_refused || op == "wait.asyncmark" && !rerouted.is_empty() =>
            {
                rerouted
                    .iter()
                    .for_each(|&counter| wait_for_all(r, counter));
                if rerouted.is_empty() {
                    "this wait is gone with its copies"
                } else {
                    "this wait now covers all copies"
                }
                .into()
            }
            "asyncmark" if is_refused => "this mark is gone".into(),
            "s.barrier.signal" if is_refused && operand == Some(u32::MAX) => {
                "this signal is now part of the barrier that waits for it".into()
            }
            "s.barrier.wait" if is_refused && operand == Some(u16::MAX.into()) => {
                r.call("void", "amdgcn.s.barrier", &[]);
                "this wait became a whole barrier".into()
            }
            _ => continue,
        };
        r.replace(facts, id, change);
    }
}

fn write(r: &mut Rewriter, wait: Waitcnt, rerouted: &BTreeSet<Counter>) {
    let to = r.request.to;
    if let Some(encoding) = to.wait_encoding().filter(|_| !to.has_split_waits()) {
        r.call(
            "void",
            "amdgcn.s.waitcnt",
            &[&format!("i32 {}", encoding.encode(wait))],
        );
        return;
    }
    // gfx9 counts stores with loads, and LDS shares its counter with scalar loads everywhere before gfx12.
    let stores = wait
        .vmcnt
        .filter(|&count| count == 0 && r.from.stores_count_in_vmcnt());
    let asynchronous = wait.vmcnt.filter(|_| rerouted.contains(&Counter::Async));
    let counts = [
        ("load", wait.vmcnt),
        ("store", stores),
        ("async", asynchronous),
        ("ds", wait.lgkmcnt),
        ("km", wait.lgkmcnt.filter(|&count| count == 0)),
    ];
    for (counter, count) in counts
        .into_iter()
        .filter_map(|(counter, count)| Some((counter, count?)))
    {
        r.call(
            "void",
            &format!("amdgcn.s.wait.{counter}cnt"),
            &[&format!("i16 {count}")],
        );
    }
}
