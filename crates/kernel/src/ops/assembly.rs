//! Inline assembly, and the ops that change the execution mask through it.

use wavegate_amdgpu::asm::{Constraint, Role};
use wavegate_check::codes;
use wavegate_diagnostic::Diagnostic;
use wavegate_diagnostic::words::count;
use wavegate_gpu::Wave;
use wavegate_ir::InlineAsm;
use wavegate_table::LlvmVersion;

use crate::decl::{Decl, View, op};
use crate::fault::{KernelResult, ensure};
use crate::lower::{Lowering, Site};

pub(super) fn all() -> Vec<Decl> {
    // Each of these instructions also writes SCC.
    let on_exec = |name, operand, result, template: &'static str, doc| {
        op(name, operand, result, doc).values(move |lowering, site| {
            if lowering.goal.place.wave != Wave::W64 {
                lowering.lacks("64-bit execution mask in wave32");
            }
            let constraints = if site.results.is_empty() {
                "s,~{scc}"
            } else {
                "=s,s,~{scc}"
            };
            lowering.asm(template, constraints, &site.results, &site.operands)
        })
    };
    vec![
        op(
            "tile.inline_asm",
            "inputs*: data|ptr|smem|rsrc",
            "*",
            "LLVM's inline assembly. `$n` counts the outputs first.",
        )
        .attrs("template: text, constraints: text, sideeffect: bool = true, convergent?: bool")
        .attrs("required_arch?: text, required_llvm_flavor?: text, minimum_llvm_flavor?: text")
        .keeps_operands()
        .rule(check)
        .values(|lowering, site| {
            check_requirements(lowering, site);
            lowering.inline_asm(inline_asm(site), &site.results, &site.operands)
        }),
        on_exec(
            "tile.exec_and_saveexec",
            "mask: i64",
            "i64",
            "s_and_saveexec_b64 $0, $1",
            "Gives the execution mask, then narrows it to the lanes of `mask`.",
        ),
        on_exec(
            "tile.exec_xor",
            "saved: i64",
            "i64",
            "s_xor_b64 $0, exec, $1",
            "The execution mask xor `saved`: the lanes that were switched off.",
        ),
        on_exec(
            "tile.exec_or_saveexec",
            "mask: i64",
            "i64",
            "s_or_saveexec_b64 $0, $1",
            "Gives the execution mask, then adds the lanes of `mask`.",
        ),
        on_exec(
            "tile.exec_or",
            "saved: i64",
            "",
            "s_or_b64 exec, exec, $0",
            "Adds the lanes of `saved` to the execution mask.",
        ),
    ]
}

fn inline_asm(view: &View) -> InlineAsm {
    InlineAsm {
        template: view.text("template").to_owned(),
        constraints: view.text("constraints").to_owned(),
        side_effects: view.flag("sideeffect"),
    }
}

fn check(view: &View) -> KernelResult {
    let asm = inline_asm(view);
    let constraints = Constraint::list(&asm);
    ensure!(
        constraints
            .iter()
            .all(|constraint| !constraint.indirect && !constraint.code.is_empty()),
        "a constraint of `{}` is empty or indirect",
        asm.constraints
    );
    let place = |constraint: &Constraint| match constraint.role {
        Role::Output => 0,
        Role::Input => 1,
        Role::Clobber => 2,
    };
    ensure!(
        constraints.iter().map(place).is_sorted(),
        "`{}` must list the outputs, then the inputs, then the clobbers",
        asm.constraints
    );
    let with_role = |role| {
        constraints
            .iter()
            .filter(|constraint| constraint.role == role)
            .count()
    };
    let outputs = with_role(Role::Output);
    let inputs = with_role(Role::Input);
    ensure!(
        (outputs, inputs) == (view.op.results.len(), view.op.operands.len()),
        "the constraints name {} and {}, and the op has {} and {}",
        count(outputs, "output"),
        count(inputs, "input"),
        view.op.results.len(),
        view.op.operands.len()
    );
    for &result in &view.op.results {
        let ty = view.kernel.type_of(result);
        ensure!(
            ty.element().is_some() || ty.address_space().is_some(),
            "an output cannot be {ty}"
        );
    }
    Ok(())
}

/// Refuses assembly whose author tied it to another processor or another LLVM.
fn check_requirements(lowering: &Lowering, site: &Site) {
    let refuse = |required: &str, found: String| {
        let message = format!("its author requires {required}, and this is {found}");
        lowering.fail(Diagnostic::error(codes::UNSUPPORTED_OP, message));
    };
    let arch = site.text("required_arch");
    if !arch.is_empty() && arch != lowering.processor().name() {
        refuse(arch, lowering.processor().to_string());
    }
    let version = lowering.goal.compiler.compiler().version;
    let flavor = |name| {
        site.text(name)
            .strip_prefix("llvm")?
            .parse::<LlvmVersion>()
            .ok()
    };
    if let Some(required) =
        flavor("required_llvm_flavor").filter(|&required| required != version.upstream())
    {
        refuse(&format!("LLVM {required}"), format!("LLVM {version}"));
    }
    if let Some(least) = flavor("minimum_llvm_flavor").filter(|&least| least > version.upstream()) {
        refuse(&format!("LLVM {least} or later"), format!("LLVM {version}"));
    }
}
