//! A call that a GPU cannot make.

use wavegate_amdgpu::analysis::FunctionInfo;
use wavegate_amdgpu::intrinsic::PRINTF;
use wavegate_diagnostic::{Code, Example};
use wavegate_gpu::Subtarget;
use wavegate_ir::{Call, Callee, Constant, GlobalKind, MAX_NESTING, Op, Type, Value};
use wavegate_table::{CallKind, Construct};

use super::Rule;
use crate::context::{Answers, Context, Finding, Site, Wording};

pub(super) const RULE: Rule = Rule {
    codes: &[&INVALID_CALL],
    check,
};

pub(crate) const INVALID_CALL: Code = Code {
    name: "invalid-call",
    summary: "a call that a GPU cannot make",
    explanation: "\
        Only the host can start a kernel, and `printf` needs its format at compile time. A call of a null pointer\n\
        compiles, and is a warning.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-define amdgpu_kernel void @inner() { ret void }
+define void @inner() { ret void }
-  call amdgpu_kernel void @inner()
+  call void @inner()
",
    ),
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fault {
    Measured(CallKind),
    NullCallee,
}

fn check(cx: &Context) {
    let mut answers = Answers::new();
    for function in &cx.info.functions {
        for (id, _, call) in function.function.calls() {
            if let Some(fault) = fault(function, call) {
                answers.report(cx, Site { function, id }, fault, |_, subtarget| {
                    judge(cx, fault, subtarget)
                });
            }
        }
    }
}

fn fault(function: &FunctionInfo, call: &Call) -> Option<Fault> {
    let module = function.module;
    if let Callee::Value(pointer) = &call.callee
        && let Some(Constant::Zero | Constant::Undef | Constant::Poison) =
            module.constant(pointer.value)
    {
        return Some(Fault::NullCallee);
    }
    let callee = module.callee(call)?;
    let (kind, applies) = if callee.is_kernel() {
        let convention = module.attribute(call.result_attributes, "amdgpu_kernel");
        (CallKind::Kernel, convention.is_some())
    } else if callee.is_definition() {
        let ty = &module.types[call.function_type];
        let is_variadic = matches!(ty, Type::Function { variadic: true, .. });
        (CallKind::Variadic, is_variadic)
    } else if module.name(callee.id) == PRINTF {
        let is_constant = is_constant_string(function, call.args.first()?.value);
        (CallKind::RunTimeFormat, !is_constant)
    } else {
        return None;
    };
    applies.then_some(Fault::Measured(kind))
}

fn is_constant_string(function: &FunctionInfo, mut pointer: Value) -> bool {
    let module = function.module;
    for _ in 0..MAX_NESTING {
        let op = match (pointer, module.constant(pointer)) {
            (Value::Global(id), _) => {
                return matches!(&module.globals[id].kind, GlobalKind::Variable(it) if it.constant);
            }
            (Value::Inst(id), _) => &function.function.insts[id].op,
            (_, Some(Constant::Expr(op))) => op,
            (_, constant) => return constant.is_some(),
        };
        let (Op::Cast { value: inner, .. } | Op::GetElementPtr { base: inner, .. }) = op else {
            break;
        };
        pointer = inner.value;
    }
    false
}

fn judge(cx: &Context, fault: Fault, subtarget: Subtarget) -> Option<Finding> {
    let Fault::Measured(kind) = fault else {
        let warning = INVALID_CALL.warning("this calls a null or undefined pointer");
        return Some(warning.into());
    };
    let (what, help) = match kind {
        CallKind::Kernel => (
            "a call of a kernel",
            "move the shared code into a device function, and call that",
        ),
        CallKind::Variadic => (
            "a call of a function that takes `...`",
            "pass the arguments in a struct",
        ),
        CallKind::RunTimeFormat => (
            "`printf` with a format that is not a constant",
            "give each format a call of its own",
        ),
    };
    let code = &INVALID_CALL;
    let wording = Wording { code, what, help };
    cx.refusal(&Construct::Call(kind), subtarget, wording)
}

#[cfg(test)]
mod tests {
    use crate::testing::{kernel, module_draws};

    #[test]
    fn printf_needs_a_constant_format() {
        let top = r#"@format = addrspace(4) constant [2 x i8] c"a\00"
                     declare i32 @printf(ptr addrspace(4), ...)"#;
        let prints = |format| {
            let body = format!(
                "%loaded = load ptr addrspace(4), ptr addrspace(1) %p
                 call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) {format})"
            );
            kernel(top, &body)
        };
        module_draws("gfx942", &prints("@format"), &[]);
        module_draws("gfx942", &prints("%loaded"), &["invalid-call"]);
    }
}
