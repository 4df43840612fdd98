//! Calls of functions that cannot be called.

use wavegate_diagnostic::Diagnostic;
use wavegate_ir::analysis::Facts;
use wavegate_ir::{Call, Callee, Constant, GlobalKind, Linkage, Op, Type, Value};
use wavegate_table::{CallKind, Construct};

use crate::codes;
use crate::context::{Context, Questions, Site};

/// What the names of the device libraries' functions start with. They are linked in later.
pub const DEVICE_LIBRARIES: [&str; 3] = ["__ocml_", "__ockl_", "__oclc_"];

#[derive(Clone, PartialEq, Eq, Hash)]
enum Fault<'m> {
    Measured(CallKind),
    Undefined(&'m str),
    Null,
}

pub(super) fn check(cx: &Context) {
    let mut questions = Questions::new();
    for body in &cx.subject.bodies {
        for (id, _, call) in body.facts.function.calls() {
            fault(&body.facts, call)
                .into_iter()
                .for_each(|fault| questions.add(fault, Site { body, id }));
        }
    }
    for (fault, sites) in questions.groups() {
        for &place in cx.subject.places(sites[0].body) {
            let found = match fault {
                Fault::Measured(kind) => {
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
                    cx.judge_known(
                        &Construct::Call(kind),
                        place,
                        codes::INVALID_CALL,
                        what,
                        help,
                    )
                }
                Fault::Undefined(name) => {
                    let error = Diagnostic::error(codes::UNDEFINED_FUNCTION, format!("`{name}` is called, and nothing defines it"))
                        .with_note("LLVM emits a call to a function that does not exist, and the code object cannot be loaded")
                        .with_help(format!("define it; if a later link does, pass `--allow {}`", codes::UNDEFINED_FUNCTION));
                    Some((error, false))
                }
                Fault::Null => Some((
                    Diagnostic::warning(
                        codes::INVALID_CALL,
                        "this calls a null or undefined pointer",
                    ),
                    false,
                )),
            };
            found
                .iter()
                .for_each(|found| cx.report_all(&sites, place, found));
        }
    }
}

fn fault<'m>(facts: &Facts<'m>, call: &Call) -> Option<Fault<'m>> {
    let module = facts.module;
    let Callee::Value(pointer) = &call.callee else {
        return None;
    };
    if matches!(
        module.constant(pointer.value),
        Some(Constant::Zero | Constant::Undef | Constant::Poison)
    ) {
        return Some(Fault::Null);
    }
    let callee = module.callee(call)?;
    match module.name(callee.id) {
        name if name.starts_with("llvm.")
            || DEVICE_LIBRARIES
                .iter()
                .any(|prefix| name.starts_with(prefix)) =>
        {
            None
        }
        _ if callee.is_kernel() => module
            .attribute(call.result_attributes, "amdgpu_kernel")
            .map(|_| Fault::Measured(CallKind::Kernel)),
        _ if callee.is_definition() => matches!(
            module.types[call.function_type],
            Type::Function { variadic: true, .. }
        )
        .then_some(Fault::Measured(CallKind::Variadic)),
        "printf" => (!is_constant_string(facts, call.args.first()?.value))
            .then_some(Fault::Measured(CallKind::RunTimeFormat)),
        name => (module.globals[callee.id].linkage != Linkage::ExternWeak)
            .then_some(Fault::Undefined(name)),
    }
}

fn is_constant_string(facts: &Facts, mut pointer: Value) -> bool {
    for _ in 0..wavegate_ir::MAX_NESTING {
        let op = match (pointer, facts.module.constant(pointer)) {
            (Value::Global(id), _) => {
                return matches!(&facts.module.globals[id].kind, GlobalKind::Variable(variable) if variable.constant);
            }
            (Value::Inst(id), _) => &facts.function.insts[id].op,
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
