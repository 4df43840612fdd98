//! Calls that are judged by more than their own types: by their caller and triple, or by a register's name.

use wavegate_ir::{Call, Metadata, Module, TypeId, Value};
use wavegate_table::{
    Answer, Cause, Construct, Gap, Legality, Operand, Os, Outcome, Subtarget, Usage,
};

use crate::context::Context;

/// The construct that answers for `call` in a function of this `convention`, if a table has one.
pub(super) fn construct(
    cx: &Context,
    call: &Call,
    result: TypeId,
    convention: &str,
) -> Option<Construct> {
    let name = cx.module.callee_name(call)?;
    let tables = || {
        cx.compilers
            .all()
            .iter()
            .map(|compiler| compiler.recorded())
    };
    let op = tables().find_map(|table| table.resolve(name));
    let intrinsic = op.map_or(name.to_owned(), |op| op.name.clone());
    if let Some(name) = register_name(cx.module, call) {
        let ty = cx.short_type(call.args.get(1).map_or(result, |written| written.ty));
        let write = intrinsic == "llvm.write_register";
        return intrinsic
            .ends_with("_register")
            .then_some(Construct::NamedRegister { name, ty, write });
    }
    let construct = Construct::CallFrom {
        intrinsic,
        convention: convention.into(),
        os: cx.os,
    };
    let family = construct.family();
    tables()
        .any(|table| table.op(&family).is_some())
        .then_some(construct)
}

/// The string in the node that is the first argument of `call`.
fn register_name(module: &Module, call: &Call) -> Option<String> {
    let Value::Metadata(node) = call.args.first()?.value else {
        return None;
    };
    match module.field(node?, "")? {
        Metadata::String(span) => Some(module.string(span).into_owned()),
        _ => None,
    }
}

/// What `compiler` says of `usage` in the `setting` that [`construct`] gave.
pub(super) fn answer(
    compiler: &dyn Legality,
    usage: &Usage,
    setting: Option<&Construct>,
    subtarget: Subtarget,
) -> Answer {
    let own = compiler.call(usage, subtarget);
    let is_malformed = matches!(
        own,
        Answer::Illegal(Cause::Signature | Cause::RunTimeImmediate(_), _)
    );
    let Some(setting) = setting.filter(|_| !is_malformed) else {
        return own;
    };
    let is_deleted = || {
        let is_pure = compiler.resolve(&usage.callee).is_some_and(|op| op.pure);
        is_pure && !usage.result_used
    };
    match compiler.construct(setting, subtarget) {
        Answer::Unknown(_) => own,
        Answer::Illegal(_, outcome) if outcome != Outcome::Rejected && is_deleted() => {
            Answer::Legal
        }
        // Every named register is scalar, and only uniform values were tried.
        Answer::Legal if writes_divergent_value(setting, usage) => Answer::Unknown(Gap::Operands),
        answer => answer,
    }
}

fn writes_divergent_value(setting: &Construct, usage: &Usage) -> bool {
    let mut operands = usage.arguments.iter().map(|argument| argument.operand);
    matches!(setting, Construct::NamedRegister { write: true, .. })
        && operands.any(|operand| operand == Operand::Divergent)
}

/// Why a call that `setting` answers for may work elsewhere.
pub(super) fn note(setting: &Construct) -> Option<String> {
    match setting {
        Construct::NamedRegister { name, ty, .. } => {
            Some(format!("it names the register `{name}`, as {ty}"))
        }
        Construct::CallFrom { convention, os, .. }
            if *os != Os::Hsa || convention != "amdgpu_kernel" =>
        {
            Some(format!(
                "its caller has the convention `{convention}`, under `{}`",
                os.triple()
            ))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{draws, kernel, module_draws};

    #[test]
    fn the_dispatch_packet_needs_a_triple_that_has_one() {
        let body = "%d = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
                    store ptr addrspace(4) %d, ptr addrspace(1) %p";
        draws("gfx942", body, &[]);
        let top = r#"target triple = "amdgcn--""#;
        module_draws("gfx942", &kernel(top, body), &["unsupported-op"]);
    }

    #[test]
    fn a_per_lane_value_in_a_named_register_is_not_called_legal() {
        let writing = |value| {
            format!(r#"call void @llvm.write_register.i32(metadata !{{!"exec_lo"}}, i32 {value})"#)
        };
        draws("gfx942", &writing("%n"), &[]);
        draws("gfx942", &writing("%id"), &["unmeasured"]);
    }

    #[test]
    fn a_register_is_read_at_its_own_width() {
        let reading = |ty| {
            format!(
                r#"%r = call {ty} @llvm.read_register.{ty}(metadata !{{!"exec"}})
                   store {ty} %r, ptr addrspace(1) %p"#
            )
        };
        draws("gfx942", &reading("i64"), &[]);
        draws("gfx942", &reading("i32"), &["unsupported-op"]);
    }
}
