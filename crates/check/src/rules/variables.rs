//! A module variable in an address space that cannot have it, or cannot have its initial value.

use rustc_hash::{FxHashMap, FxHashSet};
use wavegate_diagnostic::{Code, Example};
use wavegate_gpu::Subtarget;
use wavegate_ir::{Constant, GlobalId, Module, Variable, space};
use wavegate_table::{Construct, Contents};

use super::Rule;
use super::instruction::ADDRESS_SPACE;
use crate::context::{Context, Finding, Wording};

pub(super) const RULE: Rule = Rule {
    codes: &[&LDS_INITIALISER],
    check,
};

pub(crate) const LDS_INITIALISER: Code = Code {
    name: "lds-initialiser",
    summary: "an LDS variable has an initial value",
    explanation: "\
        Nothing fills LDS before a kernel starts, not even with zeros.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-@sum = internal addrspace(3) global i32 0
+@sum = internal addrspace(3) global i32 poison
   store volatile i32 %id, ptr addrspace(3) @sum
",
    ),
};

fn check(cx: &Context) {
    let functions = cx.info.live_functions();
    let used: FxHashSet<GlobalId> = functions.flat_map(|it| &it.uses).copied().collect();
    let mut answers = FxHashMap::default();
    for (id, variable) in cx.module.variables() {
        let space = cx.module.globals[id].address_space;
        let contents = contents(cx.module, variable);
        let is_emitted = is_filled_lds(space, contents) && cx.info.is_live(id);
        if !is_emitted && !used.contains(&id) {
            continue;
        }
        for &subtarget in &cx.subtargets.of_module {
            let answer = answers.entry((space, contents, subtarget));
            if let Some(found) = answer.or_insert_with(|| judge(cx, space, contents, subtarget)) {
                cx.report_global(id, subtarget, found.diagnostic.clone());
            }
        }
    }
}

fn contents(module: &Module, variable: &Variable) -> Contents {
    match variable.initializer.map(|it| module.constant(it.value)) {
        None | Some(Some(Constant::Undef | Constant::Poison)) => Contents::Undefined,
        Some(_) => Contents::Initialised,
    }
}

fn is_filled_lds(space: u32, contents: Contents) -> bool {
    matches!(space, space::LDS | space::REGION) && contents == Contents::Initialised
}

fn judge(cx: &Context, space: u32, contents: Contents, subtarget: Subtarget) -> Option<Finding> {
    let wording = if is_filled_lds(space, contents) {
        Wording {
            code: &LDS_INITIALISER,
            what: "an LDS variable with an initial value",
            help: "declare it `poison`, and fill it in the kernel",
        }
    } else {
        Wording {
            code: &ADDRESS_SPACE,
            what: &format!("a module variable in address space {space}"),
            help: "use address space 1, 3 or 4",
        }
    };
    cx.refusal(&Construct::Variable { space, contents }, subtarget, wording)
}

#[cfg(test)]
mod tests {
    use crate::testing::{kernel, module_draws};

    #[test]
    fn an_unused_lds_variable_counts_only_if_llvm_keeps_it() {
        let with = |linkage| kernel(&format!("@v = {linkage} addrspace(3) global i32 1"), "");
        module_draws("gfx942", &with(""), &["lds-initialiser"]);
        module_draws("gfx942", &with("internal"), &[]);
    }
}
