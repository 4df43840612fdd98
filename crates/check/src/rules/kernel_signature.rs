//! A kernel that the host cannot call.

use wavegate_diagnostic::{Code, Example};
use wavegate_gpu::Subtarget;
use wavegate_ir::{Function, Module, Param, Type, TypeId, space};
use wavegate_table::{Construct, KernelTrait};

use super::Rule;
use crate::context::{Context, Wording};

pub(super) const RULE: Rule = Rule {
    codes: &[&KERNEL_SIGNATURE],
    check,
};

pub(crate) const KERNEL_SIGNATURE: Code = Code {
    name: "kernel-signature",
    summary: "a kernel's signature is one that the host cannot call",
    explanation: "\
        A kernel returns nothing, and takes fixed parameters that are neither `byval` nor `sret`.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-define amdgpu_kernel i32 @k() { ret i32 0 }
+define amdgpu_kernel void @k() { ret void }
",
    ),
};

fn check(cx: &Context) {
    for kernel in cx.kernels() {
        for &unusual in KernelTrait::ALL {
            if !has(cx.module, kernel.function, unusual) {
                continue;
            }
            for &subtarget in &cx.group(kernel).requested {
                let usual = Subtarget::default_of(subtarget.processor);
                if let Some(found) = cx.refusal(&Construct::Kernel(unusual), usual, word(unusual)) {
                    cx.report_global(kernel.function.id, subtarget, found.diagnostic);
                }
            }
        }
    }
}

fn has(module: &Module, kernel: &Function, unusual: KernelTrait) -> bool {
    let is_marked = |param: &Param, name| module.attribute(param.attributes, name).is_some();
    let is_private = |param: &Param| module.types.address_space(param.ty) == Some(space::PRIVATE);
    let mut params = kernel.params.iter();
    match unusual {
        KernelTrait::Result => kernel.result != TypeId::VOID,
        KernelTrait::Variadic => {
            matches!(module.types[kernel.ty], Type::Function { variadic, .. } if variadic)
        }
        KernelTrait::ByValue => params.any(|it| is_marked(it, "byval")),
        KernelTrait::StructReturn => params.any(|it| is_marked(it, "sret")),
        KernelTrait::PrivateByReference => {
            params.any(|it| is_private(it) && is_marked(it, "byref"))
        }
    }
}

fn word(unusual: KernelTrait) -> Wording<'static> {
    let (what, help) = match unusual {
        KernelTrait::Result => (
            "a kernel that returns a value",
            "store the result through a pointer",
        ),
        KernelTrait::Variadic => ("a kernel that takes `...`", "name every parameter"),
        KernelTrait::ByValue => (
            "a kernel that has a `byval` parameter",
            "use `byref` in address space 4",
        ),
        KernelTrait::StructReturn => (
            "a kernel that has an `sret` parameter",
            "pass a plain pointer",
        ),
        KernelTrait::PrivateByReference => (
            "a kernel that has a `byref` parameter in private memory",
            "use address space 4",
        ),
    };
    Wording {
        code: &KERNEL_SIGNATURE,
        what,
        help,
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::module_draws;

    #[test]
    fn a_struct_is_passed_by_reference_in_constant_memory() {
        let with = |param| format!("define amdgpu_kernel void @k({param} %s) {{ ret void }}");
        module_draws("gfx942", &with("ptr addrspace(4) byref(i32)"), &[]);
        let by_value = with("ptr addrspace(5) byval(i32)");
        module_draws("gfx942", &by_value, &["kernel-signature"]);
    }
}
