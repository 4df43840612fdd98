//! A direct copy that nothing waits for before the read or the barrier that needs it.
//!
//! From each copy, the code is followed until anything that might wait. A read on the way counts if it
//! provably meets the copied bytes, or meets their array in a function that never waits.

use rustc_hash::FxHashSet;
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::DirectCopy;
use wavegate_ir::analysis::Facts;
use wavegate_ir::{Inst, InstId, Op, Operand, Ordering, space};
use wavegate_table::{LlvmVersion, Subtarget};

use crate::context::{Context, Site};
use crate::copies::{CopyCall, m0_argument, size_in_assembly};
use crate::lanes::{Evaluator, Lanes, most_threads};
use crate::{FunctionInfo, codes};

/// How many instructions are followed from one copy, and from all copies of a function.
const REACH: usize = 4000;
const BUDGET: usize = 400_000;

struct Copy {
    lds: Operand,
    size: u32,
    offset: i64,
    kind: DirectCopy,
    /// Whether the compiler adds no wait for it.
    is_manual: bool,
}

/// What lies between a copy and a later instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Passed {
    barrier: Option<InstId>,
    fence: bool,
}

pub(super) fn check(cx: &Context) {
    for body in cx.subject.kept() {
        let copies: Vec<_> = body
            .facts
            .kept()
            .filter_map(|(id, inst)| Some((id, copy(&body.facts, inst)?)))
            .collect();
        for &place in cx
            .subject
            .places(body)
            .iter()
            .filter(|_| !copies.is_empty())
        {
            let never_waits = !body
                .facts
                .kept()
                .any(|(_, inst)| is_wait(&body.facts, inst, place));
            let mut search = Search {
                cx,
                body,
                place,
                never_waits,
                evaluator: Evaluator::new(&body.facts, place.wave),
                budget: BUDGET,
            };
            let mut reported = FxHashSet::default();
            for (id, copy) in copies
                .iter()
                .filter(|(_, copy)| Some(copy.kind) == place.processor.direct_copy())
            {
                if let Some((at, warning)) = search
                    .unawaited(*id, copy)
                    .filter(|(at, _)| reported.insert(*at))
                {
                    let line = cx.module.position(body.facts.function.insts[*id].span).line;
                    cx.report(
                        Site { body, id: at },
                        place,
                        warning.with_note(format!("the copy is at line {line} of the IR")),
                    );
                }
            }
        }
    }
}

fn copy(facts: &Facts, inst: &Inst) -> Option<Copy> {
    let call = inst.as_call()?;
    if let Some(asm) = call.asm() {
        let size = asm
            .statements()
            .find_map(|statement| size_in_assembly(&statement))
            .filter(|_| !asm.template.contains("waitcnt"))?;
        return Some(Copy {
            lds: *call.args.get(m0_argument(asm)?)?,
            size,
            offset: 0,
            kind: DirectCopy::WaveAddress,
            is_manual: true,
        });
    }
    let CopyCall {
        kind,
        is_async,
        lds,
        size,
        offset,
        ..
    } = CopyCall::of(facts.module, call)?;
    Some(Copy {
        lds,
        size,
        offset: offset.into(),
        kind,
        is_manual: is_async,
    })
}

/// Whether `inst` is, or may hold, a wait for copies.
fn is_wait(facts: &Facts, inst: &Inst, place: Subtarget) -> bool {
    let Some(call) = inst.as_call() else {
        return false;
    };
    match (call.asm(), facts.module.callee_name(call)) {
        (Some(asm), _) => asm.statements().any(|each| {
            each.mnemonic.starts_with("s_wait")
                && !each.words.iter().all(|word| word.starts_with("lgkmcnt"))
        }),
        (_, Some("llvm.amdgcn.s.waitcnt")) => {
            let bits = call
                .args
                .first()
                .and_then(|operand| facts.int(operand.value))
                .unwrap_or(0) as u16;
            place
                .processor
                .wait_encoding()
                .is_none_or(|encoding| encoding.decode(bits).vmcnt.is_some())
        }
        (_, Some(name)) if name.starts_with("llvm.") => {
            name.contains("wait.async") || name.contains("async.barrier")
        }
        _ => true,
    }
}

struct Search<'a, 'm> {
    cx: &'a Context<'m>,
    body: &'a FunctionInfo<'a>,
    place: Subtarget,
    never_waits: bool,
    evaluator: Evaluator<'a>,
    budget: usize,
}

impl Search<'_, '_> {
    fn unawaited(&mut self, start: InstId, copy: &Copy) -> Option<(InstId, Diagnostic)> {
        let facts = &self.body.facts;
        let module = self.cx.module;
        let written = self
            .evaluator
            .lanes(&copy.lds)
            .filter(|lanes| lanes.variable.is_some())?;
        let mut open = vec![(InstId::from_u32(start.as_u32() + 1), Passed::default())];
        let mut seen = FxHashSet::default();
        for _ in 0..REACH.min(self.budget) {
            self.budget -= 1;
            let (id, mut passed) = open.pop()?;
            let inst = &facts.function.insts[id];
            let callee = inst
                .as_call()
                .and_then(|call| module.callee_name(call))
                .unwrap_or_default();
            match &inst.op {
                _ if !facts.is_kept(id) => {}
                _ if is_wait(facts, inst, self.place) => continue,
                Op::Load { ptr, .. } => {
                    match self
                        .evaluator
                        .lanes(ptr)
                        .filter(|read| read.variable == written.variable)
                    {
                        Some(read) => match self.judge(copy, &written, (id, &read), passed) {
                            // Before a read that it can see, the compiler waits for its own copies.
                            None if !copy.is_manual => continue,
                            None => {}
                            found => return found,
                        },
                        // Loads retire in order, so the wait for a later one covers the copy.
                        None if copy.kind == DirectCopy::WaveAddress
                            && module.types.address_space(ptr.ty) == Some(space::GLOBAL) =>
                        {
                            continue;
                        }
                        None => {}
                    }
                }
                Op::Fence(atomic) if passed.barrier.is_none() => {
                    passed.fence |= atomic.ordering != Ordering::Acquire
                }
                _ if callee.contains("buffer.load") && !callee.contains(".lds") => continue,
                _ if callee.starts_with("llvm.amdgcn.s.barrier") => {
                    passed.barrier = passed.barrier.or(Some(id))
                }
                _ => {}
            }
            if inst.op.is_terminator() {
                let starts = facts
                    .successors(inst.block)
                    .into_iter()
                    .map(|block| (facts.function.blocks[block].first, passed));
                open.extend(starts.filter(|next| seen.insert(*next)));
            } else {
                open.push((InstId::from_u32(id.as_u32() + 1), passed));
            }
        }
        None
    }

    fn judge(
        &self,
        copy: &Copy,
        written: &Lanes,
        (id, read): (InstId, &Lanes),
        passed: Passed,
    ) -> Option<(InstId, Diagnostic)> {
        let facts = &self.body.facts;
        let place = self.place;
        let inst = &facts.function.insts[id];
        let (meets, across_waves) = match written.is_shifted || read.is_shifted {
            true => (
                self.never_waits,
                self.never_waits && most_threads(facts) > place.wave.lanes(),
            ),
            false => self.overlap(copy, written, read, facts.module.size_of(inst.ty) as i64),
        };
        let help = match copy.kind {
            DirectCopy::WaveAddress => {
                "wait with `s_waitcnt vmcnt(0)`, or `llvm.amdgcn.wait.asyncmark` for an async copy, before this"
            }
            DirectCopy::LaneAddress => "wait with `llvm.amdgcn.s.wait.asynccnt` before this",
        };
        let warning =
            |message: &str| Diagnostic::warning(codes::COPY_NOT_AWAITED, message).with_help(help);
        let at_barrier =
            warning("this barrier lets other waves read LDS before a direct copy has landed");
        match passed.barrier {
            Some(barrier) if copy.is_manual && meets => Some((barrier, at_barrier)),
            Some(barrier) if across_waves && !place.processor.drains_before_barrier() => Some((
                barrier,
                self.cx.only_on(
                    place,
                    |column| !passed.fence || column < LlvmVersion::COPY_WAITS_CHANGED,
                    at_barrier,
                )?,
            )),
            None if copy.is_manual && meets => Some((
                id,
                warning("this reads LDS before a direct copy has landed"),
            )),
            None if meets
                && !passed.fence
                && facts.module.attachment(&inst.attachments, "tbaa").is_some() =>
            {
                let hidden = warning(
                    "LLVM adds no wait between a direct copy and this read of its bytes, because the read has `!tbaa`",
                );
                Some((
                    id,
                    self.cx.only_on(
                        place,
                        |column| column >= LlvmVersion::COPY_WAITS_CHANGED,
                        hidden,
                    )?,
                ))
            }
            _ => None,
        }
    }

    /// Whether some thread reads a copied byte, and whether one reads another wave's.
    fn overlap(&self, copy: &Copy, written: &Lanes, read: &Lanes, bytes: i64) -> (bool, bool) {
        let lanes = self.place.wave.lanes() as usize;
        let stride = i64::from(DirectCopy::lane_stride(copy.size).unwrap_or(copy.size));
        let ranges: Vec<_> = (written.values.chunks(lanes))
            .map(|wave| match copy.kind {
                DirectCopy::WaveAddress => {
                    (wave[0], wave[0].saturating_add(stride * wave.len() as i64))
                }
                DirectCopy::LaneAddress => (
                    wave.iter().copied().min().unwrap_or(0),
                    wave.iter()
                        .copied()
                        .max()
                        .unwrap_or(0)
                        .saturating_add(copy.size.into()),
                ),
            })
            .collect();
        let mut found = (false, false);
        for (thread, at) in read
            .values
            .iter()
            .map(|at| at.saturating_sub(copy.offset))
            .enumerate()
        {
            let covers = |&(start, end): &(i64, i64)| at < end && at.saturating_add(bytes) > start;
            let is_met = ranges.iter().any(covers);
            found = (
                found.0 || is_met,
                found.1 || is_met && !covers(&ranges[thread / lanes]),
            );
        }
        found
    }
}
