//! A `vmcnt(N)` that covers a copy or a load only if LLVM leaves the ordinary loads after it as they are.
//!
//! From each direct copy and each load in assembly, the later operations are counted twice: as they are
//! written, and as LLVM emits them. A wait that covers by the first count alone is reported once the data
//! is needed.

use rustc_hash::FxHashSet;
use wavegate_amdgpu::analysis::{
    CopyWait, Evaluator, Fate, FunctionInfo, LdsCopy, Overlap, VmemOps,
};
use wavegate_amdgpu::asm::Action;
use wavegate_amdgpu::intrinsic::Counter;
use wavegate_diagnostic::{Code, Diagnostic, Example};
use wavegate_gpu::{DirectCopy, Subtarget};
use wavegate_ir::analysis::Paths;
use wavegate_ir::{InstId, Op, Ordering, Value, space};

use super::Rule;
use crate::context::{Context, Site};

pub(super) const RULE: Rule = Rule {
    codes: &[&WAIT_COUNT],
    check,
};

pub(crate) const WAIT_COUNT: Code = Code {
    name: "wait-count",
    summary: "a vmcnt(N) counts on ordinary loads that LLVM merges or moves",
    explanation: "\
        `vmcnt(N)` lets the last N operations stay in flight. LLVM merges neighbouring loads, makes uniform ones scalar,\n\
        moves loads ahead of a direct copy or into the block that uses them, and never adjusts the count.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
 @tile = internal addrspace(3) global [1024 x i32] poison
   %own = getelementptr i32, ptr addrspace(1) %p, i32 %id
   %to = getelementptr i32, ptr addrspace(3) @tile, i32 %id
   call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %own, ptr addrspace(3) %to, i32 4, i32 0, i32 0)
+  call void @llvm.amdgcn.sched.barrier(i32 0)
   %next = load i32, ptr addrspace(1) %own
   call void @llvm.amdgcn.s.waitcnt(i32 3953)
   call void @llvm.amdgcn.s.barrier()
   %copied = load i32, ptr addrspace(3) @tile
   %sum = add i32 %copied, %next
   store i32 %sum, ptr addrspace(1) %own
",
    ),
};

/// How many instructions are followed from one operation.
const MAX_STEPS_EACH: usize = 4000;
/// How many are followed from all operations of a function.
const MAX_STEPS: usize = 400_000;
/// No `vmcnt` is as large as this.
const MAX_COUNT: u32 = 64;

/// An operation whose completion the kernel waits for itself.
#[derive(Clone, Copy)]
enum Awaited<'a> {
    Copy(&'a LdsCopy),
    AsmLoad(InstId),
}

/// What lies between an awaited operation and a later instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Passed {
    written: u32,
    emitted: u32,
    /// The fate of the first load that is written and not emitted there.
    loss: Option<Fate>,
    /// The first wait that covers the operation only as it is written.
    short_wait: Option<ShortWait>,
    /// Whether a barrier has followed that wait.
    barrier: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ShortWait {
    id: InstId,
    count: u32,
    written: u32,
    emitted: u32,
    loss: Fate,
}

/// A short wait after which the data is used.
struct Suspect {
    wait: ShortWait,
    awaited: InstId,
    /// Whether the use is known to be of this very operation's data.
    is_proven: bool,
}

fn check(cx: &Context) {
    for function in cx.info.live_functions() {
        let awaited = awaited_operations(function);
        if awaited.is_empty() {
            continue;
        }
        for &subtarget in cx.compiled_for(function) {
            let wait = |(id, _)| function.copy_wait(id, subtarget.processor);
            let mut waits = function.live_insts().filter_map(wait);
            if !waits.any(|wait| matches!(wait, CopyWait::Vmcnt(1..))) {
                continue;
            }
            for suspect in Search::new(function, subtarget).faults(&awaited) {
                let span = function.function.insts[suspect.awaited].span;
                let warning = warning(suspect.wait, cx.module.position(span).line);
                let id = suspect.wait.id;
                cx.report(Site { function, id }, subtarget, warning);
            }
        }
    }
}

fn awaited_operations<'a>(function: &'a FunctionInfo) -> Vec<Awaited<'a>> {
    let copies = function.copies().iter();
    let counted = copies.filter(|copy| copy.kind == DirectCopy::WaveAddress);
    let mut awaited: Vec<Awaited> = counted.map(Awaited::Copy).collect();
    if !function.has_assembly() {
        return awaited;
    }
    for (id, _) in function.live_insts() {
        let last = function
            .assembly(id)
            .and_then(|it| it.statements.last()?.memory());
        if last.is_some_and(|it| it.action == Action::Load && it.counter() == Counter::Load) {
            awaited.push(Awaited::AsmLoad(id));
        }
    }
    awaited
}

fn warning(wait: ShortWait, awaited_line: u32) -> Diagnostic {
    let ShortWait { count, emitted, .. } = wait;
    let (fate, help) = match wait.loss {
        Fate::Merged => ("merges neighbouring loads", "count them as one"),
        Fate::Scalar => ("makes a uniform load scalar", "do not count that load"),
        Fate::Deleted => ("deletes an unused load", "do not count that load"),
        Fate::Sunk => (
            "moves a load into the block that uses it",
            "make that load volatile",
        ),
        Fate::Movable | Fate::Fixed => (
            "may move loads ahead of the copy",
            "put `llvm.amdgcn.sched.barrier(0)` after the copy, and count neighbouring loads as one",
        ),
    };
    WAIT_COUNT
        .warning(format!(
            "this `vmcnt({count})` counts on ordinary loads, and LLVM {fate}"
        ))
        .with_note(format!(
            "it covers the operation at line {awaited_line} of the IR only if {count} others follow that, and only {emitted} are sure to"
        ))
        .with_help(format!("wait with `vmcnt({emitted})`, or {help}"))
}

struct Search<'a, 'm> {
    function: &'a FunctionInfo<'m>,
    subtarget: Subtarget,
    ops: VmemOps,
    evaluator: Evaluator<'a, 'm>,
    /// The waits whose count is exactly right for some operation, as LLVM emits the others.
    explained: FxHashSet<InstId>,
    suspects: Vec<Suspect>,
    steps_left: usize,
}

impl<'a, 'm> Search<'a, 'm> {
    fn new(function: &'a FunctionInfo<'m>, subtarget: Subtarget) -> Self {
        Self {
            function,
            subtarget,
            ops: VmemOps::new(function, subtarget.processor),
            evaluator: Evaluator::new(function, subtarget.wave),
            explained: FxHashSet::default(),
            suspects: Vec::new(),
            steps_left: MAX_STEPS,
        }
    }

    /// One suspect for each faulty wait.
    ///
    /// An author who knows what LLVM emits, or who counts no ordinary load, covers more as it is written
    /// than is needed. So where the addresses do not prove the need, a wait is faulty only if its count
    /// fits the code as it is written and nothing as it is emitted.
    fn faults(mut self, awaited: &[Awaited]) -> Vec<Suspect> {
        for &operation in awaited {
            self.follow(operation);
        }
        let is_complete = self.steps_left > 0;
        let mut reported = FxHashSet::default();
        self.suspects.retain(|suspect| {
            let wait = suspect.wait;
            let is_counted = wait.written == wait.count || awaited.len() == 1;
            let is_likely = is_complete && is_counted && !self.explained.contains(&wait.id);
            (suspect.is_proven || is_likely) && reported.insert(wait.id)
        });
        self.suspects
    }

    fn follow(&mut self, awaited: Awaited) {
        let start = awaited.id();
        let mut paths = Paths::after(self.function, start, Passed::default());
        for _ in 0..MAX_STEPS_EACH.min(self.steps_left) {
            self.steps_left -= 1;
            let Some((id, mut passed)) = paths.next() else {
                return;
            };
            if self.is_covered(awaited, id, &mut passed) {
                continue;
            }
            if let Some(wait) = passed.short_wait
                && let Some(is_proven) = self.needs(awaited, id, passed.barrier)
            {
                self.suspects.push(Suspect {
                    wait,
                    awaited: start,
                    is_proven,
                });
                continue;
            }
            if !self.is_awaited_by_llvm(awaited, id) {
                self.count(start, id, &mut passed);
                paths.extend_past(id, passed);
            }
        }
    }

    /// Whether `id` is a wait that surely covers `awaited`. Other waits and barriers go into `passed`.
    fn is_covered(&mut self, awaited: Awaited, id: InstId, passed: &mut Passed) -> bool {
        let function = self.function;
        match function.copy_wait(id, self.subtarget.processor) {
            Some(CopyWait::Other) => return true,
            Some(CopyWait::Vmcnt(count)) if passed.emitted >= count => {
                if passed.emitted == count {
                    self.explained.insert(id);
                }
                return true;
            }
            Some(CopyWait::Vmcnt(count)) if passed.written >= count => {
                let short_wait = passed.loss.map(|loss| ShortWait {
                    id,
                    count,
                    written: passed.written,
                    emitted: passed.emitted,
                    loss,
                });
                passed.short_wait = passed.short_wait.or(short_wait);
            }
            _ => {}
        }
        if function.is_barrier(id) {
            passed.barrier = passed.short_wait.is_some();
            return awaited.is_tracked() && self.subtarget.processor.drains_before_barrier();
        }
        false
    }

    /// Whether LLVM itself waits for `awaited` at `id`: at a release, or before it reads LDS.
    fn is_awaited_by_llvm(&self, awaited: Awaited, id: InstId) -> bool {
        let types = &self.function.module.types;
        awaited.is_tracked()
            && match &self.function.function.insts[id].op {
                Op::Fence(atomic) => atomic.ordering != Ordering::Acquire,
                Op::Load { ptr, .. } => types.address_space(ptr.ty) == Some(space::LDS),
                _ => false,
            }
    }

    fn count(&self, start: InstId, id: InstId, passed: &mut Passed) {
        let Some(op) = self.ops.get(id) else {
            return;
        };
        let stays = match op.fate {
            Fate::Fixed => true,
            Fate::Movable => !self.ops.may_overtake(id, start),
            Fate::Merged | Fate::Scalar | Fate::Sunk | Fate::Deleted => false,
        };
        passed.written = MAX_COUNT.min(passed.written + op.count);
        if stays {
            passed.emitted = MAX_COUNT.min(passed.emitted + op.count);
        } else {
            passed.loss.get_or_insert(op.fate);
        }
    }

    /// If `id` may need the data of `awaited`: whether that is proven.
    fn needs(&mut self, awaited: Awaited, id: InstId, is_after_barrier: bool) -> Option<bool> {
        let function = self.function;
        let inst = &function.function.insts[id];
        let copy = match awaited {
            Awaited::Copy(copy) => copy,
            Awaited::AsmLoad(load) => {
                let mut is_user = false;
                inst.op
                    .for_each_operand(|it| is_user |= it.value == Value::Inst(load));
                return (is_user && !matches!(inst.op, Op::Phi(_))).then_some(true);
            }
        };
        // Before a wave reads LDS, LLVM waits for that wave's own copies if it tracks them.
        let least = match (copy.is_untracked, is_after_barrier) {
            (true, _) => Overlap::WithinWaves,
            (false, true) => Overlap::AcrossWaves,
            (false, false) => return None,
        };
        let Op::Load { ptr, .. } = &inst.op else {
            let properties = function
                .intrinsic(inst)
                .map(|it| it.properties(function.module));
            return properties?.lds.reads.then_some(false);
        };
        if function.module.types.address_space(ptr.ty) != Some(space::LDS) {
            return None;
        }
        let bytes = function.module.size_of(inst.ty);
        let read = self.evaluator.lanes(ptr);
        match read.and_then(|read| self.evaluator.overlap(copy, &read, bytes)) {
            Some(overlap) => (overlap >= least).then_some(true),
            None => Some(false),
        }
    }
}

impl Awaited<'_> {
    fn id(self) -> InstId {
        match self {
            Self::Copy(copy) => copy.inst,
            Self::AsmLoad(id) => id,
        }
    }

    /// Whether LLVM knows that it is in flight.
    fn is_tracked(self) -> bool {
        matches!(self, Self::Copy(copy) if !copy.is_untracked)
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{TILE, draws, findings, kernel};

    const PIN: &str = "call void @llvm.amdgcn.sched.barrier(i32 0)";

    /// What is said of a copy, `between`, two loads `distance` bytes apart, and `vmcnt(count)`.
    fn message(between: &str, distance: u32, count: u32) -> Option<String> {
        let bits = 0xF70 + count;
        let body = format!(
            "%own = getelementptr i64, ptr addrspace(1) %p, i32 %id
             %to = getelementptr i32, ptr addrspace(3) @tile, i32 %id
             call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %own, ptr addrspace(3) %to, i32 4, i32 0, i32 0)
             {between}
             %next = getelementptr i8, ptr addrspace(1) %own, i32 {distance}
             %a = load i32, ptr addrspace(1) %own
             %b = load i32, ptr addrspace(1) %next
             call void @llvm.amdgcn.s.waitcnt(i32 {bits})
             call void @llvm.amdgcn.s.barrier()
             %c = load i32, ptr addrspace(3) @tile
             %ab = add i32 %a, %b
             %abc = add i32 %ab, %c
             store i32 %abc, ptr addrspace(1) %own"
        );
        Some(findings("gfx942", &kernel(TILE, &body)).pop()?.message)
    }

    #[test]
    fn loads_stay_after_a_copy_only_behind_a_scheduling_barrier() {
        assert!(message("", 1024, 2).unwrap().ends_with("ahead of the copy"));
        assert_eq!(message(PIN, 1024, 2), None);
        assert_eq!(message("", 1024, 0), None);
    }

    #[test]
    fn neighbouring_loads_count_as_one() {
        assert!(
            message(PIN, 4, 2)
                .unwrap()
                .ends_with("merges neighbouring loads")
        );
        assert_eq!(message(PIN, 4, 1), None);
    }

    #[test]
    fn a_load_in_assembly_is_not_covered_by_counting_an_unused_one() {
        let with = |kind| {
            format!(
                r#"%own = getelementptr i32, ptr addrspace(1) %p, i32 %id
                   %v = call i32 asm sideeffect "global_load_dword $0, $1, off", "=v,v"(ptr addrspace(1) %own)
                   %unused = load {kind} i32, ptr addrspace(1) %own
                   call void asm sideeffect "s_waitcnt vmcnt(1)", ""()
                   store i32 %v, ptr addrspace(1) %p"#
            )
        };
        draws("gfx942", &with(""), &["wait-count"]);
        draws("gfx942", &with("volatile"), &[]);
    }
}
