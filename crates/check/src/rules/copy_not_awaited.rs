//! A direct copy that nothing waits for before the read or the barrier that needs it.
//!
//! From each copy, the code is followed until anything that might wait. A read on the way counts if it
//! provably meets the copied bytes, or meets their array in a function that never waits.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;
use wavegate_amdgpu::analysis::{Evaluator, FunctionInfo, Lanes, LdsCopy, Overlap, most_threads};
use wavegate_amdgpu::intrinsic::{Intrinsic, MemoryCall};
use wavegate_diagnostic::{Code, Diagnostic, Example};
use wavegate_gpu::{DirectCopy, Subtarget};
use wavegate_ir::analysis::Paths;
use wavegate_ir::{InstId, Op, Ordering, space};
use wavegate_table::LlvmVersion;

use super::Rule;
use crate::context::{Context, Site};

pub(super) const RULE: Rule = Rule {
    codes: &[&COPY_NOT_AWAITED],
    check,
};

pub(crate) const COPY_NOT_AWAITED: Code = Code {
    name: "copy-not-awaited",
    summary: "LDS is read before a direct copy has landed",
    explanation: "\
        The wave that issues a copy must wait for it before it reads the bytes, and before the barrier after which\n\
        other waves do. LLVM adds no wait for async copies or inline assembly, none before a bare barrier, none at a\n\
        fence before release 22, and from 22 on none before a read that has `!tbaa`.",
    example: Example::llvm(
        "check --target gfx1250 --llvm 22",
        "
 @tile = internal addrspace(3) global [1024 x i32] poison
   %to = getelementptr i32, ptr addrspace(3) @tile, i32 %id
   call void @llvm.amdgcn.global.load.async.to.lds.b32(ptr addrspace(1) %p, ptr addrspace(3) %to, i32 0, i32 0)
+  call void @llvm.amdgcn.s.wait.asynccnt(i16 0)
   %r = load i32, ptr addrspace(3) %to
   store i32 %r, ptr addrspace(1) %p
",
    ),
};

/// How many instructions are followed from one copy.
const MAX_STEPS_PER_COPY: usize = 4000;
/// How many are followed from all copies of a function.
const MAX_STEPS: usize = 400_000;

/// What lies between a copy and a later instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Passed {
    /// The first barrier.
    barrier: Option<InstId>,
    /// Whether a fence before that barrier releases.
    release_fence: bool,
}

fn check(cx: &Context) {
    for function in cx.info.live_functions() {
        let copies = function.copies();
        if copies.is_empty() {
            continue;
        }
        for &subtarget in cx.compiled_for(function) {
            let mut search = Search {
                cx,
                function,
                subtarget,
                evaluator: Evaluator::new(function, subtarget.wave),
                ever_waits: OnceCell::new(),
                steps_left: MAX_STEPS,
            };
            let mut reported = FxHashSet::default();
            for copy in copies {
                if Some(copy.kind) == subtarget.processor.direct_copy()
                    && let Some((id, warning)) = search.follow(copy)
                    && reported.insert(id)
                {
                    let span = function.function.insts[copy.inst].span;
                    let line = cx.module.position(span).line;
                    let note = format!("the copy is at line {line} of the IR");
                    cx.report(Site { function, id }, subtarget, warning.with_note(note));
                }
            }
        }
    }
}

struct Search<'a, 'm> {
    cx: &'a Context<'m>,
    function: &'a FunctionInfo<'m>,
    subtarget: Subtarget,
    evaluator: Evaluator<'a, 'm>,
    ever_waits: OnceCell<bool>,
    steps_left: usize,
}

impl Search<'_, '_> {
    /// The first instruction that needs `copy` before a wait, with its warning.
    fn follow(&mut self, copy: &LdsCopy) -> Option<(InstId, Diagnostic)> {
        let function = self.function;
        let variable = self.evaluator.lanes(&copy.lds)?.variable?;
        let mut paths = Paths::after(function, copy.inst, Passed::default());
        for _ in 0..MAX_STEPS_PER_COPY.min(self.steps_left) {
            self.steps_left -= 1;
            let (id, mut passed) = paths.next()?;
            let inst = &function.function.insts[id];
            match &inst.op {
                _ if !function.is_inst_live(id) => {}
                Op::Load { ptr, .. } => {
                    let read = self.evaluator.lanes(ptr);
                    if let Some(read) = read.filter(|it| it.variable == Some(variable)) {
                        let bytes = function.module.size_of(inst.ty);
                        let overlap = self.overlap(copy, &read, bytes);
                        if let Some(found) = self.judge(copy, id, overlap, passed) {
                            return Some(found);
                        }
                        // Before a read that it can see, the compiler waits for its own copies.
                        if !copy.is_untracked {
                            continue;
                        }
                    } else if copy.kind == DirectCopy::WaveAddress
                        && function.module.types.address_space(ptr.ty) == Some(space::GLOBAL)
                    {
                        // Loads retire in order, so the wait for a later one covers the copy.
                        continue;
                    }
                }
                Op::Fence(atomic) if passed.barrier.is_none() => {
                    passed.release_fence |= atomic.ordering != Ordering::Acquire;
                }
                Op::Call(_) if self.is_wait(id) => continue,
                Op::Call(_) => match function.intrinsic(inst) {
                    Some(Intrinsic::Buffer(call)) if call.op.is_load() => continue,
                    Some(Intrinsic::Memory(MemoryCall::ScalarBufferLoad { .. })) => continue,
                    _ if function.is_barrier(id) => {
                        passed.barrier.get_or_insert(id);
                    }
                    _ => {}
                },
                _ => {}
            }
            paths.extend_past(id, passed);
        }
        None
    }

    fn is_wait(&self, id: InstId) -> bool {
        let processor = self.subtarget.processor;
        self.function.copy_wait(id, processor).is_some()
    }

    /// The warning for the load `read`, and the instruction that it belongs at.
    fn judge(
        &self,
        copy: &LdsCopy,
        read: InstId,
        overlap: Overlap,
        passed: Passed,
    ) -> Option<(InstId, Diagnostic)> {
        if overlap == Overlap::None {
            return None;
        }
        let help = match copy.kind {
            DirectCopy::WaveAddress => {
                "wait with `s_waitcnt vmcnt(0)`, or `llvm.amdgcn.wait.asyncmark` for an async copy, before this"
            }
            DirectCopy::LaneAddress => "wait with `llvm.amdgcn.s.wait.asynccnt` before this",
        };
        let warning = |message: &str| COPY_NOT_AWAITED.warning(message).with_help(help);
        let is_recent = |version| version >= LlvmVersion::COPY_WAITS_CHANGED;

        if let Some(barrier) = passed.barrier {
            let warning =
                warning("this barrier lets other waves read LDS before a direct copy has landed");
            if copy.is_untracked {
                return Some((barrier, warning));
            }
            if overlap != Overlap::AcrossWaves || self.subtarget.processor.drains_before_barrier() {
                return None;
            }
            let omits_wait = |version| !(passed.release_fence && is_recent(version));
            return Some((
                barrier,
                self.cx.only_on(self.subtarget, omits_wait, warning)?,
            ));
        }
        if copy.is_untracked {
            return Some((
                read,
                warning("this reads LDS before a direct copy has landed"),
            ));
        }
        let attachments = &self.function.function.insts[read].attachments;
        if passed.release_fence || self.cx.module.attachment(attachments, "tbaa").is_none() {
            return None;
        }
        let warning = warning(
            "LLVM adds no wait between a direct copy and this read of its bytes, because the read has `!tbaa`",
        );
        Some((read, self.cx.only_on(self.subtarget, is_recent, warning)?))
    }

    /// How a read of `bytes` a lane meets `copy`. Where the addresses are not known, it is taken to
    /// only in a function that never waits.
    fn overlap(&mut self, copy: &LdsCopy, read: &Lanes, bytes: u64) -> Overlap {
        if let Some(overlap) = self.evaluator.overlap(copy, read, bytes) {
            return overlap;
        }
        let find_wait = || self.function.live_insts().any(|(id, _)| self.is_wait(id));
        if *self.ever_waits.get_or_init(find_wait) {
            Overlap::None
        } else if most_threads(self.function) > self.subtarget.wave.lanes() {
            Overlap::AcrossWaves
        } else {
            Overlap::WithinWaves
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{TILE, kernel, module_draws};

    const BARRIER: &str = r#"fence syncscope("workgroup") release
                             call void @llvm.amdgcn.s.barrier()"#;

    /// A copy in assembly, then `between`, then a read that starts at dword `first`.
    fn copy_then_read(between: &str, first: u32) -> String {
        let body = format!(
            r#"%to = ptrtoint ptr addrspace(3) @tile to i32
               call void asm sideeffect "global_load_lds_dword $0, off", "v,{{m0}}"(ptr addrspace(1) %p, i32 %to)
               {between}
               %i = add i32 %id, {first}
               %at = getelementptr i32, ptr addrspace(3) @tile, i32 %i
               %v = load i32, ptr addrspace(3) %at
               store i32 %v, ptr addrspace(1) %p"#
        );
        kernel(TILE, &body)
    }

    #[test]
    fn a_copy_in_assembly_needs_its_own_wait() {
        let lgkmcnt = "call void @llvm.amdgcn.s.waitcnt(i32 49279)";
        for between in ["", BARRIER, lgkmcnt] {
            module_draws("gfx942", &copy_then_read(between, 0), &["copy-not-awaited"]);
        }
        let vmcnt = r#"call void asm sideeffect "s_waitcnt vmcnt(0)", ""()"#;
        module_draws("gfx942", &copy_then_read(vmcnt, 0), &[]);
    }

    #[test]
    fn another_buffer_needs_no_wait() {
        module_draws("gfx942", &copy_then_read(BARRIER, 2048), &[]);
    }
}
