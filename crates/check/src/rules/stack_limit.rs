//! A kernel whose stack does not fit in a lane's scratch memory.

use wavegate_amdgpu::analysis::FunctionInfo;
use wavegate_amdgpu::intrinsic::IntrinsicId;
use wavegate_diagnostic::{Code, Example};
use wavegate_gpu::Subtarget;
use wavegate_ir::{BlockId, InstId, Op};

use super::Rule;
use crate::context::{Context, Site};

pub(super) const RULE: Rule = Rule {
    codes: &[&STACK_LIMIT],
    check,
};

pub(crate) const STACK_LIMIT: Code = Code {
    name: "stack-limit",
    summary: "a kernel's stack is larger than a lane can have",
    explanation: "\
        The limit is the most scratch memory of a wave, divided among its lanes. The frames of callees count.",
    example: Example::llvm(
        "check --target gfx90a --llvm 22",
        "
-  %array = alloca [40000 x i32], addrspace(5)
+  %array = alloca [4000 x i32], addrspace(5)
   %at = getelementptr i32, ptr addrspace(5) %array, i32 %id
   store volatile i32 %id, ptr addrspace(5) %at
",
    ),
};

/// How deep a chain of calls is followed to add up its frames.
const MAX_CALL_DEPTH: usize = 200;

/// The least stack that a function needs.
#[derive(Clone, Copy, Default)]
struct Stack<'a> {
    bytes: u64,
    /// Its largest `alloca`, and the size of that.
    largest: Option<Site<'a>>,
    largest_bytes: u64,
}

impl Stack<'_> {
    fn plus(self, other: Self) -> Self {
        let with_largest = std::cmp::max_by_key(self, other, |stack| stack.largest_bytes);
        Self {
            bytes: self.bytes.saturating_add(other.bytes),
            ..with_largest
        }
    }
}

fn check(cx: &Context) {
    let mut known = vec![None; cx.info.functions.len()];
    for kernel in cx.kernels() {
        let Stack { bytes, largest, .. } = with_callees(cx, kernel, &mut known, 0);
        let Some(site) = largest else {
            continue;
        };
        for &subtarget in cx.compiled_for(kernel) {
            let Subtarget { processor, wave } = subtarget;
            let limit = processor.stack_bytes(wave);
            if bytes > limit.into() {
                let error = STACK_LIMIT.error(format!(
                    "this needs a stack of {bytes} bytes a lane, and {processor} has {limit} in {wave}"
                ));
                let help = "keep the large array in global memory";
                cx.report(site, subtarget, error.with_help(help));
            }
        }
    }
}

/// The stack of `function` with its deepest chain of calls. `known` holds it by the function's index.
fn with_callees<'a>(
    cx: &Context<'a>,
    function: &'a FunctionInfo<'a>,
    known: &mut [Option<Stack<'a>>],
    depth: usize,
) -> Stack<'a> {
    if let Some(stack) = known[function.index] {
        return stack;
    }
    // A recursive call adds nothing.
    known[function.index] = Some(Stack::default());
    let mut stack = frame(function);
    if depth < MAX_CALL_DEPTH {
        let callees = function.uses.iter().filter_map(|&id| cx.info.function(id));
        let stacks = callees.map(|callee| with_callees(cx, callee, known, depth + 1));
        stack = stack.plus(stacks.max_by_key(|it| it.bytes).unwrap_or_default());
    }
    known[function.index] = Some(stack);
    stack
}

fn frame<'a>(function: &'a FunctionInfo<'a>) -> Stack<'a> {
    let entry = &function.function.blocks[BlockId::ENTRY];
    let slots = entry.insts().filter_map(|id| slot(function, id));
    // Variables with marked lifetimes may share their memory.
    if function.calls_any(|id| matches!(id, IntrinsicId::Hint(hint) if hint.is_lifetime())) {
        slots.max_by_key(|slot| slot.bytes).unwrap_or_default()
    } else {
        slots.fold(Stack::default(), Stack::plus)
    }
}

fn slot<'a>(function: &'a FunctionInfo<'a>, id: InstId) -> Option<Stack<'a>> {
    let Op::Alloca {
        allocated, count, ..
    } = function.function.insts[id].op
    else {
        return None;
    };
    let count = match count {
        Some(count) => u64::try_from(function.int(count.value)?).ok()?,
        None => 1,
    };
    let bytes = function.module.size_of(allocated).saturating_mul(count);
    function.is_inst_live(id).then_some(Stack {
        bytes,
        largest: Some(Site { function, id }),
        largest_bytes: bytes,
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::{kernel, module_draws};

    #[test]
    fn the_frames_of_callees_count() {
        let frame = "%a = alloca [20000 x i32], addrspace(5)
                     store volatile i32 0, ptr addrspace(5) %a";
        let top = format!("define void @f() {{ {frame} ret void }}");
        module_draws("gfx90a", &kernel(&top, frame), &[]);
        let with_call = kernel(&top, &format!("{frame}\ncall void @f()"));
        module_draws("gfx90a", &with_call, &["stack-limit"]);
    }
}
