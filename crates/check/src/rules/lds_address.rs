//! LDS variables whose addresses LLVM cannot assign.

use wavegate_diagnostic::{Code, Example};
use wavegate_ir::{GlobalId, space};
use wavegate_table::{Construct, ModuleProbe};

use super::Rule;
use crate::context::{Context, Wording};

pub(super) const RULE: Rule = Rule {
    codes: &[&LDS_ADDRESS],
    check,
};

pub(crate) const LDS_ADDRESS: Code = Code {
    name: "lds-address",
    summary: "LLVM cannot give an LDS variable the address that the module asks for",
    explanation: "\
        An LDS variable has an address only within a kernel, so no initialiser can hold it. And either all of a\n\
        module's LDS variables have `!absolute_symbol`, or none.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
 @tile = addrspace(3) global i32 poison
-@table = addrspace(1) global ptr addrspacecast (ptr addrspace(3) @tile to ptr)
+@table = addrspace(1) global ptr null
   store volatile i32 %id, ptr addrspace(3) @tile
",
    ),
};

fn check(cx: &Context) {
    let module = cx.module;
    let is_lds = |id: &GlobalId| module.globals[*id].address_space == space::LDS;
    let mut named = Vec::new();
    for (id, variable) in module.variables() {
        let is_emitted = cx.info.is_live(id) && !module.name(id).starts_with("llvm.");
        let Some(initializer) = variable.initializer.filter(|_| is_emitted) else {
            continue;
        };
        named.clear();
        module.globals_in(&initializer, &mut named);
        if named.iter().any(is_lds) {
            let probe = match module.text(initializer.span).contains("addrspacecast") {
                true => ModuleProbe::LdsAddressInInitialiser,
                false => ModuleProbe::LdsOffsetInInitialiser,
            };
            let what = "an initialiser that holds the address of an LDS variable";
            report(
                cx,
                id,
                probe,
                what,
                "store the address from within the kernel",
            );
        }
    }
    check_absolute_addresses(cx);
    check_unnamed_kernels(cx);
}

/// LLVM names a kernel's LDS after the kernel.
fn check_unnamed_kernels(cx: &Context) {
    let module = cx.module;
    for kernel in cx.kernels() {
        let id = kernel.function.id;
        let spelling = module.text(module.globals[id].name_span);
        let is_numbered = spelling.trim_start_matches('@').parse::<u32>().is_ok();
        let is_static_lds = |used: &GlobalId| {
            let mut variables = module.variables();
            module.globals[*used].address_space == space::LDS
                && variables.any(|(id, it)| id == *used && module.size_of(it.ty) != 0)
        };
        if is_numbered && kernel.uses.iter().any(is_static_lds) {
            let what = "a kernel that uses LDS and has no name";
            report(cx, id, ModuleProbe::UnnamedKernelLds, what, "name it");
        }
    }
}

/// LLVM's `getTransitiveUsesOfLDS` looks at the variables that kernels reach, but not at dynamic LDS.
fn check_absolute_addresses(cx: &Context) {
    let module = cx.module;
    let is_absolute = |id: GlobalId| {
        module
            .attachment(&module.globals[id].attachments, "absolute_symbol")
            .is_some()
    };
    if !module.variables().any(|(id, _)| is_absolute(id)) {
        return;
    }
    let reached = cx
        .info
        .reached_from(cx.kernels().map(|kernel| kernel.function.id));
    let used = module.variables().filter(|(id, variable)| {
        module.globals[*id].address_space == space::LDS
            && reached.contains(id)
            && module.size_of(variable.ty) != 0
    });
    let (absolute, others): (Vec<GlobalId>, Vec<GlobalId>) =
        used.map(|(id, _)| id).partition(|&id| is_absolute(id));
    if let (Some(&id), false) = (absolute.first(), others.is_empty()) {
        let what = "LDS variables with and without `!absolute_symbol` in one module";
        report(
            cx,
            id,
            ModuleProbe::MixedAbsoluteLds,
            what,
            "leave all their addresses to LLVM",
        );
    }
}

fn report(cx: &Context, id: GlobalId, probe: ModuleProbe, what: &str, help: &str) {
    let code = &LDS_ADDRESS;
    for &subtarget in &cx.subtargets.of_module {
        if let Some(finding) = cx.refusal(
            &Construct::Module(probe),
            subtarget,
            Wording { code, what, help },
        ) {
            cx.report_global(id, subtarget, finding.diagnostic);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{TILE, kernel, module_draws};

    #[test]
    fn a_module_of_variables_alone_is_judged() {
        let table =
            "@table = addrspace(1) global ptr addrspacecast (ptr addrspace(3) @tile to ptr)";
        module_draws("gfx942", &format!("{TILE}\n{table}"), &["lds-address"]);
        module_draws("gfx942", TILE, &[]);
    }

    #[test]
    fn an_absolute_address_is_refused_only_beside_a_free_one() {
        let fixed = "@fixed = addrspace(3) global i32 poison, !absolute_symbol !{i32 64, i32 65}";
        let top = format!("{TILE}\n{fixed}");
        let one = "store volatile i32 1, ptr addrspace(3) @fixed";
        module_draws("gfx942", &kernel(&top, one), &[]);
        let both = format!("{one}\nstore volatile i32 1, ptr addrspace(3) @tile");
        module_draws("gfx942", &kernel(&top, &both), &["lds-address"]);
    }
}
