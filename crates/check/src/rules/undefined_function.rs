//! A call of a function that nothing defines.

use wavegate_amdgpu::analysis::is_shader;
use wavegate_amdgpu::intrinsic::{PRINTF, is_device_library, is_intrinsic, is_linked_runtime};
use wavegate_diagnostic::{Code, Diagnostic, Example};
use wavegate_ir::{Function, Linkage, Module};

use super::Rule;
use crate::context::{Context, Site};

pub(super) const RULE: Rule = Rule {
    codes: &[&UNDEFINED_FUNCTION],
    check,
};

pub(crate) const UNDEFINED_FUNCTION: Code = Code {
    name: "undefined-function",
    summary: "a function is called and not defined",
    explanation: "\
        A GPU has no C library. The device libraries' `__ocml_` and `__ockl_` functions are linked later, and draw no\n\
        error; nor does a module for OpenMP, or one with no entry point. Where you link other modules too, as with\n\
        `-fgpu-rdc`, allow this code.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-declare float @sinf(float)
+declare float @__ocml_sin_f32(float)
-  %r = call float @sinf(float 1.0)
+  %r = call float @__ocml_sin_f32(float 1.0)
   store float %r, ptr addrspace(1) %p
",
    ),
};

fn check(cx: &Context) {
    let module = cx.module;
    if !module.functions().any(|it| is_undefined(module, it)) || is_yet_to_be_linked(module) {
        return;
    }
    for function in cx.info.live_functions() {
        for (id, inst) in function.live_insts() {
            let callee = inst.as_call().and_then(|call| module.callee(call));
            let Some(callee) = callee.filter(|callee| is_undefined(module, callee)) else {
                continue;
            };
            for &subtarget in cx.compiled_for(function) {
                let error = error(module.name(callee.id));
                cx.report(Site { function, id }, subtarget, error);
            }
        }
    }
}

/// Whether `module` cannot be meant to run as it is.
fn is_yet_to_be_linked(module: &Module) -> bool {
    let has_entry_point = module
        .definitions()
        .any(|it| it.is_kernel() || is_shader(it));
    !has_entry_point || module.module_flag("openmp-device").is_some()
}

fn is_undefined(module: &Module, function: &Function) -> bool {
    let name = module.name(function.id);
    let is_supplied =
        is_intrinsic(name) || is_device_library(name) || is_linked_runtime(name) || name == PRINTF;
    let may_be_absent = module.globals[function.id].linkage == Linkage::ExternWeak;
    !(function.is_definition() || function.is_kernel() || is_supplied || may_be_absent)
}

fn error(name: &str) -> Diagnostic {
    let code = UNDEFINED_FUNCTION.name;
    UNDEFINED_FUNCTION
        .error(format!("`{name}` is called, and nothing defines it"))
        .with_note(
            "LLVM emits a call to a function that does not exist, and the code object cannot be loaded",
        )
        .with_help(format!(
            "define it; if a later link does, pass `--allow {code}`"
        ))
}

#[cfg(test)]
mod tests {
    use crate::testing::{kernel, module_draws};

    fn calling(linkage: &str, name: &str) -> String {
        let declaration = format!("declare {linkage} void @{name}()");
        kernel(&declaration, &format!("call void @{name}()"))
    }

    #[test]
    fn a_weak_function_may_be_absent() {
        module_draws("gfx942", &calling("", "hook"), &["undefined-function"]);
        module_draws("gfx942", &calling("extern_weak", "hook"), &[]);
    }
}
