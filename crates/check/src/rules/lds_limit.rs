//! A kernel whose LDS variables do not fit in a workgroup's LDS.

use rustc_hash::FxHashSet;
use wavegate_amdgpu::analysis::FunctionInfo;
use wavegate_diagnostic::{Code, Diagnostic, Example, Location};
use wavegate_ir::{GlobalId, GlobalKind, Inst, Module, space};

use super::Rule;
use crate::context::Context;

pub(super) const RULE: Rule = Rule {
    codes: &[&LDS_LIMIT],
    check,
};

pub(crate) const LDS_LIMIT: Code = Code {
    name: "lds-limit",
    summary: "a kernel needs more LDS than a workgroup can have",
    explanation: "\
        Every LDS variable that the kernel or its callees use counts. Dynamic LDS is set at launch, and is not seen here.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
 @tile = internal addrspace(3) global [24576 x i32] poison
   store volatile i32 %id, ptr addrspace(3) @tile
",
    )
    .mended_by("check --target gfx950 --llvm 22"),
};

fn check(cx: &Context) {
    let module = cx.module;
    let module_bytes = total_bytes(module, module.globals.keys());
    for kernel in cx.kernels() {
        for &subtarget in cx.compiled_for(kernel) {
            let processor = subtarget.processor;
            let limit = u64::from(processor.lds_bytes());
            if module_bytes <= limit {
                continue;
            }
            let reached = cx.info.reached_from([kernel.function.id]);
            let total = total_bytes(module, reached.iter().copied());
            let largest = reached.iter().max_by_key(|&&id| (bytes(module, id), id));
            if total > limit
                && let Some(&largest) = largest
            {
                let name = module.name(kernel.function.id);
                let message =
                    format!("`{name}` needs {total} bytes of LDS, and {processor} has {limit}");
                let error = LDS_LIMIT
                    .error(message)
                    .with_label(format!("{} bytes", bytes(module, largest)))
                    .with_help("use smaller tiles or fewer stages")
                    .in_function(name);
                let mut error = cx.locator.at_global(error, largest);
                // Generators give a variable no line of its own, so its first use stands for it.
                if error.source.is_none() {
                    error.source = first_use(cx, kernel, &reached, largest, &error);
                }
                cx.push(subtarget, error);
            }
        }
    }
}

/// The size of the LDS variables among `globals`. Padding is left out, so it is never more than LLVM's.
pub(super) fn total_bytes(module: &Module, globals: impl Iterator<Item = GlobalId>) -> u64 {
    let sizes = globals.map(|id| bytes(module, id));
    sizes.fold(0, u64::saturating_add)
}

fn bytes(module: &Module, id: GlobalId) -> u64 {
    let global = &module.globals[id];
    match &global.kind {
        GlobalKind::Variable(variable) if global.address_space == space::LDS => {
            module.size_of(variable.ty)
        }
        _ => 0,
    }
}

/// The first source line that names `variable`, in `kernel` or else in a function that it reaches.
fn first_use(
    cx: &Context,
    kernel: &FunctionInfo,
    reached: &FxHashSet<GlobalId>,
    variable: GlobalId,
    error: &Diagnostic,
) -> Option<Location> {
    let names_it = |inst: &Inst| {
        let mut named = Vec::new();
        inst.op
            .for_each_operand(|operand| cx.module.globals_in(operand, &mut named));
        named.contains(&variable)
    };
    let mut callees: Vec<_> = reached
        .iter()
        .filter_map(|&id| cx.info.function(id))
        .collect();
    callees.sort_by_key(|callee| callee.index);
    let source_in = |user: &FunctionInfo| {
        let mut insts = user.live_insts();
        let (id, _) = insts.find(|(_, inst)| inst.location.is_some() && names_it(inst))?;
        cx.locator.at_inst(error.clone(), user.function, id).source
    };
    source_in(kernel).or_else(|| callees.into_iter().find_map(source_in))
}

#[cfg(test)]
mod tests {
    use crate::testing::{kernel, module_draws};

    #[test]
    fn lds_is_counted_through_calls_and_for_each_kernel() {
        let top = "@a = internal addrspace(3) global [10000 x i32] poison
                   @b = internal addrspace(3) global [10000 x i32] poison
                   define void @f() { store volatile i32 0, ptr addrspace(3) @b ret void }";
        let store = "store volatile i32 0, ptr addrspace(3) @a";
        module_draws("gfx942", &kernel(top, store), &[]);
        let with_call = kernel(top, &format!("{store}\ncall void @f()"));
        module_draws("gfx942", &with_call, &["lds-limit"]);
    }
}
