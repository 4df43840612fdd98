//! Inline assembly that the assembler or the register allocator refuses.

mod constraints;
mod statements;

use wavegate_amdgpu::asm::{Assembly, Mismatch};
use wavegate_diagnostic::{Code, Example};
use wavegate_gpu::Subtarget;
use wavegate_table::{Construct, Operand};

use super::Rule;
use crate::context::{Answers, Context, Finding, Site, Wording};
use crate::usage::{self, Operands};

pub(super) const RULE: Rule = Rule {
    codes: &[&INLINE_ASM],
    check,
};

pub(crate) const INLINE_ASM: Code = Code {
    name: "inline-asm",
    summary: "inline assembly that the target's assembler or register allocator refuses",
    explanation: "\
        Checked: the number of operands, constraint letters and the types that they can hold, the width of operands of\n\
        plain vector instructions, and each mnemonic. Other operands and modifiers are left to `wavegate compile`.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        r#"
-  %r = call float asm "sin.approx.f32 $0, $1;", "=f,f"(float 1.0)
+  %r = call float asm "v_sin_f32 $0, $1", "=v,v"(float 1.0)
   store float %r, ptr addrspace(1) %p
"#,
    ),
};

/// One call of inline assembly on one subtarget.
struct AsmCall<'a, 'm> {
    cx: &'a Context<'m>,
    assembly: &'a Assembly<'m>,
    /// What is known of each argument.
    arguments: &'a [Operand],
    subtarget: Subtarget,
}

fn check(cx: &Context) {
    let mut answers = Answers::new();
    for function in cx.info.functions.iter().filter(|it| it.has_assembly()) {
        for (id, _, call) in function.function.calls() {
            let Some(assembly) = function.assembly(id) else {
                continue;
            };
            let arguments = call.args.iter().map(|it| usage::operand(function, it));
            let arguments: Operands = arguments.collect();
            let site = Site { function, id };
            let is_emitted = is_emitted(site, assembly);
            let text = (&assembly.source.template, &assembly.source.constraints);
            let question = (text, call.function_type, arguments.clone(), is_emitted);
            answers.report(cx, site, question, |_, subtarget| {
                let call = AsmCall {
                    cx,
                    assembly,
                    arguments: &arguments,
                    subtarget,
                };
                call.judge(is_emitted)
            });
        }
    }
}

/// Whether the text of `assembly` reaches the assembler. Without an effect or a use, its operands get
/// their registers, and then it is deleted.
pub(super) fn is_emitted(site: Site, assembly: &Assembly) -> bool {
    assembly.has_effect() || site.function.is_used(site.id)
}

impl AsmCall<'_, '_> {
    /// One fault brings others with it, so this is the first of the gravest.
    fn judge(&self, is_emitted: bool) -> Option<Finding> {
        if let Some(mismatch) = self.assembly.mismatch {
            return Some(mismatch_error(mismatch));
        }
        let mut found = self.constraint_faults();
        if is_emitted {
            found.extend(self.statement_faults());
        }
        let last_first = found.into_iter().rev();
        last_first.max_by_key(|finding| finding.diagnostic.severity)
    }

    /// What is known of the argument of binding `number`; `None` for a result.
    fn argument(&self, number: usize) -> Option<Operand> {
        let bindings = &self.assembly.bindings;
        bindings.get(number)?.argument?;
        let earlier = bindings[..number].iter().filter(|it| it.argument.is_some());
        self.arguments.get(earlier.count()).copied()
    }

    fn refusal(&self, construct: Construct, what: &str, help: &str) -> Option<Finding> {
        let code = &INLINE_ASM;
        let wording = Wording { code, what, help };
        self.cx.refusal(&construct, self.subtarget, wording)
    }
}

fn mismatch_error(mismatch: Mismatch) -> Finding {
    let Mismatch {
        outputs,
        inputs,
        results,
        arguments,
    } = mismatch;
    let error = INLINE_ASM.error(format!(
        "the constraints name {outputs} outputs and {inputs} inputs, and the call has {results} and {arguments}"
    ));
    Finding {
        diagnostic: error.with_note("LLVM refuses this on reading"),
        is_refused_on_reading: true,
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::draws;

    #[test]
    fn assembly_is_judged_by_counts_widths_and_names() {
        for legal in [
            r#"i32 asm sideeffect "v_mov_b32_e32 $0, $1 ; a comment", "=v,v"(i32 %id)"#,
            r#"i32 asm sideeffect "top${:uid}:\0AV_MOV_B32 $0, $1", "=v,i"(i32 4)"#,
            r#"i64 asm sideeffect "v_lshlrev_b64 $0, $1, 1", "=v,v"(i32 %id)"#,
        ] {
            draws("gfx942", &format!("%r = call {legal}"), &[]);
        }
        for illegal in [
            r#"i32 asm sideeffect "v_mov_b32 $0, $1", "=v"(i32 %id)"#,
            r#"i32 asm sideeffect "v_mov_b32 $0, $3", "=v,v"(i32 %id)"#,
            r#"i64 asm sideeffect "v_mov_b32 $0, $1", "=v,v"(i32 %id)"#,
            r#"i32 asm sideeffect "v_mov_b32 $0, $1", "=v,i"(i32 %id)"#,
            r#"i32 asm sideeffect "mov $0, $1", "={eax},r"(i32 %n)"#,
            r#"i32 asm sideeffect "v_frobnicate_b32 $0", "=v"()"#,
        ] {
            draws("gfx942", &format!("%r = call {illegal}"), &["inline-asm"]);
        }
    }

    #[test]
    fn assembly_without_an_effect_is_judged_by_its_constraints_alone() {
        let with = |it| format!(r#"%r = call i32 asm "v_frobnicate_b32 $0", "{it}"()"#);
        draws("gfx942", &with("=v"), &[]);
        draws("gfx942", &with("=v,~{memory}"), &["inline-asm"]);
        draws("gfx942", &with("=l"), &["inline-asm"]);
    }
}
