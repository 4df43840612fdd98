//! Inline assembly that writes an output which may share its register with an input still to be read.

use wavegate_amdgpu::asm::Assembly;
use wavegate_diagnostic::{Code, Example, Severity};

use super::Rule;
use super::inline_asm::is_emitted;
use crate::context::{Context, Site};

pub(super) const RULE: Rule = Rule {
    codes: &[&ASM_EARLY_CLOBBER],
    check,
};

pub(crate) const ASM_EARLY_CLOBBER: Code = Code {
    name: "asm-early-clobber",
    summary: "inline assembly writes an output before it has read an input",
    explanation: "\
        Unless an output is marked `&`, LLVM may give it the register of an input.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        r#"
-  %r = call i32 asm "v_not_b32 $0, $1\0Av_xor_b32 $0, $0, $1", "=v,v"(i32 %id)
+  %r = call i32 asm "v_not_b32 $0, $1\0Av_xor_b32 $0, $0, $1", "=&v,v"(i32 %id)
   store i32 %r, ptr addrspace(1) %p
"#,
    ),
};

fn check(cx: &Context) {
    for function in cx.info.live_functions().filter(|it| it.has_assembly()) {
        for (id, _) in function.live_insts() {
            let site = Site { function, id };
            let assembly = function.assembly(id).filter(|it| is_emitted(site, it));
            let Some((output, input)) = assembly.and_then(overwritten_input) else {
                continue;
            };
            let warning = ASM_EARLY_CLOBBER.warning(format!(
                "`${output}` is written before `${input}` is read, and they may be the same register"
            ));
            let warning = warning.with_help("mark the output `=&v`");
            for &subtarget in cx.compiled_for(function) {
                if !cx.has_reported(site, subtarget, Severity::Warning) {
                    cx.report(site, subtarget, warning.clone());
                }
            }
        }
    }
}

/// The first VGPR output without `&` that is written, and the first VGPR input that is read after that.
fn overwritten_input(assembly: &Assembly) -> Option<(usize, usize)> {
    let vgpr = |number: usize| {
        let binding = assembly.bindings.get(number)?;
        (binding.constraint.code == "v" && !binding.constraint.indirect).then_some(binding)
    };
    let may_share = |&number: &usize| {
        let is_late = vgpr(number).is_some_and(|it| !it.constraint.early_clobber);
        is_late && assembly.argument(number).is_none()
    };
    let is_input = |&number: &usize| vgpr(number).is_some_and(|it| it.argument.is_some());

    let statements = &assembly.statements;
    let (index, output) = statements.iter().enumerate().find_map(|(index, it)| {
        let output = it.operands.first()?.bound().filter(may_share)?;
        it.is_vector_alu().then_some((index, output))
    })?;
    let later = statements[index + 1..].iter();
    let operands = later
        .skip_while(|it| it.is_second_of_pair)
        .flat_map(|it| &it.operands);
    let input = operands.filter_map(|it| it.bound()).find(is_input)?;
    Some((output, input))
}

#[cfg(test)]
mod tests {
    use crate::testing::draws;

    #[test]
    fn a_tied_output_has_a_register_of_its_own() {
        let with = |operands| {
            format!(
                r#"%r = call i32 asm sideeffect "v_not_b32 $0, $1\0Av_xor_b32 $0, $0, $1", {operands}"#
            )
        };
        draws(
            "gfx942",
            &with(r#""=v,v"(i32 %id)"#),
            &["asm-early-clobber"],
        );
        draws("gfx942", &with(r#""=v,v,0"(i32 %id, i32 %n)"#), &[]);
    }
}
