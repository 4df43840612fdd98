//! A divergent value that inline assembly binds to a scalar register.

use wavegate_amdgpu::analysis::{FunctionInfo, Uniformity};
use wavegate_amdgpu::asm::Assembly;
use wavegate_diagnostic::{Code, Example, Severity};
use wavegate_ir::TypeId;

use super::Rule;
use super::inline_asm::is_emitted;
use crate::context::{Context, Site};

pub(super) const RULE: Rule = Rule {
    codes: &[&ASM_LANE_VALUE],
    check,
};

pub(crate) const ASM_LANE_VALUE: Code = Code {
    name: "asm-lane-value",
    summary: "a per-lane value is bound to a scalar register",
    explanation: "\
        A scalar register holds one value for the wave. From LLVM 23 on, all lanes silently get the first lane's.",
    example: Example::llvm(
        "check --target gfx942 --llvm 23",
        r#"
-  %r = call i32 asm "v_not_b32 $0, $1", "=v,s"(i32 %id)
+  %r = call i32 asm "v_not_b32 $0, $1", "=v,v"(i32 %id)
   store i32 %r, ptr addrspace(1) %p
"#,
    ),
};

pub(super) const HELP: &str =
    "use `v`; if the value is the same in all lanes, pass it through `llvm.amdgcn.readfirstlane`";

/// It is a warning, since a value that only looks divergent, such as a wave's number, is sound where
/// the compiler takes one lane's.
fn check(cx: &Context) {
    for function in cx.info.live_functions().filter(|it| it.has_assembly()) {
        for (id, _) in function.live_insts() {
            let site = Site { function, id };
            let assembly = function.assembly(id).filter(|it| is_emitted(site, it));
            let Some(number) = assembly.and_then(|it| divergent_scalar(function, it)) else {
                continue;
            };
            let warning = ASM_LANE_VALUE.warning(format!(
                "`${number}` is computed for each lane, and `s` holds one value for the whole wave"
            ));
            for &subtarget in cx.compiled_for(function) {
                if !cx.has_reported(site, subtarget, Severity::Warning) {
                    cx.report(site, subtarget, warning.clone().with_help(HELP));
                }
            }
        }
    }
}

/// The first operand in a scalar register that gets a divergent value, also by a tie as in `"+s"`. An
/// `i1` is a lane mask there.
fn divergent_scalar(function: &FunctionInfo, assembly: &Assembly) -> Option<usize> {
    (0..assembly.bindings.len()).find(|&number| {
        assembly.is_scalar(number)
            && assembly.argument(number).is_some_and(|argument| {
                argument.ty != TypeId::I1
                    && function.uniformity(argument.value) == Uniformity::Divergent
            })
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::draws;

    fn pinning(value: &str) -> String {
        format!(
            r#"%wave = lshr i32 %id, 6
               %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %wave)
               %r = call i32 asm sideeffect "", "=s,0"(i32 {value})"#
        )
    }

    #[test]
    fn a_tied_operand_is_as_scalar_as_its_output() {
        draws("gfx942", &pinning("%wave"), &["asm-lane-value"]);
        draws("gfx942", &pinning("%wave").replace("=s", "=v"), &[]);
    }

    #[test]
    fn a_uniform_value_may_be_pinned() {
        draws("gfx942", &pinning("%first"), &[]);
        draws("gfx942", &pinning("%n"), &[]);
    }
}
