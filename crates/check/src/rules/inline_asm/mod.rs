//! Inline assembly that the assembler or the register allocator refuses.

mod constraints;
mod operands;
mod statements;

use wavegate_amdgpu::analysis::{FunctionInfo, is_shader};
use wavegate_amdgpu::asm::{Assembly, Kind, Mismatch};
use wavegate_diagnostic::{Code, Example};
use wavegate_gpu::Subtarget;
use wavegate_ir::{Call, TypeId};
use wavegate_table::{Answer, Construct, Operand};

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
        plain vector instructions and of lane masks, each mnemonic, and the registers and modifiers that differ by\n\
        generation. With `--toolchain`, the real assembler is asked about the whole call.",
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
    /// Whether an operand in a named SGPR is the result of assembly in a VGPR.
    feeds_sgpr_from_vgpr: bool,
    caller: Caller,
    subtarget: Subtarget,
}

/// What around a call of assembly decides whether it compiles.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Caller {
    is_entry: bool,
    /// The value of `amdgpu-num-vgpr`, where no other attribute may override it.
    vgpr_budget: Option<u64>,
    /// Whether any assembly of the module may define macros or symbols that other assembly uses.
    module_has_macros: bool,
}

impl Caller {
    fn of(cx: &Context, info: &FunctionInfo, module_has_macros: bool) -> Self {
        let function = info.function;
        let attribute = |name| cx.module.attribute(function.attributes, name);
        let budget = attribute("amdgpu-num-vgpr").and_then(|it| it.value.parse().ok());
        Self {
            is_entry: function.is_kernel() || is_shader(function),
            vgpr_budget: budget
                .filter(|&budget| budget > 0 && attribute("amdgpu-waves-per-eu").is_none()),
            module_has_macros,
        }
    }
}

fn check(cx: &Context) {
    let mut answers = Answers::new();
    let functions = || cx.info.functions.iter().filter(|it| it.has_assembly());
    let defines_macro = |info: &FunctionInfo| {
        let mut calls = info.function.calls().filter_map(|(.., call)| call.asm());
        calls.any(|asm| asm.template.contains(".macro"))
    };
    let module_has_macros = !cx.module.module_asm.is_empty() || functions().any(defines_macro);
    for function in functions() {
        let caller = Caller::of(cx, function, module_has_macros);
        for (id, inst, call) in function.function.calls() {
            let Some(assembly) = function.assembly(id) else {
                continue;
            };
            let arguments = call.args.iter().map(|it| usage::operand(function, it));
            let arguments: Operands = arguments.collect();
            let site = Site { function, id };
            let is_emitted = is_emitted(site, assembly);
            let feeds_sgpr_from_vgpr = constraints::feeds_sgpr_from_vgpr(function, assembly);
            let text = (&assembly.source.template, &assembly.source.constraints);
            let question = (
                text,
                call.function_type,
                arguments.clone(),
                is_emitted,
                caller,
                feeds_sgpr_from_vgpr,
            );
            answers.report(cx, site, question, |_, subtarget| {
                let asm = AsmCall {
                    cx,
                    assembly,
                    arguments: &arguments,
                    feeds_sgpr_from_vgpr,
                    caller,
                    subtarget,
                };
                asm.judge(call, inst.ty, is_emitted)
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
    fn judge(&self, call: &Call, result: TypeId, is_emitted: bool) -> Option<Finding> {
        if let Some(mismatch) = self.assembly.mismatch {
            return Some(mismatch_error(mismatch));
        }
        let mut found = self.constraint_faults();
        let whole = self.whole(call, result).filter(|_| is_emitted);
        if is_emitted && !whole.as_ref().is_some_and(|whole| self.assembles(whole)) {
            found.extend(self.statement_faults());
            let help = "`wavegate compile` shows the assembler's own words";
            found.extend(whole.and_then(|whole| self.refusal(whole, "this assembly", help)));
        }
        let last_first = found.into_iter().rev();
        last_first.max_by_key(|finding| finding.diagnostic.severity)
    }

    /// The call as a live compiler is asked about it, unless it may need the rest of the module.
    fn whole(&self, call: &Call, result: TypeId) -> Option<Construct> {
        let module = self.cx.module;
        let branches = self
            .assembly
            .statements
            .iter()
            .any(|it| it.kind == Kind::Branch);
        (!branches && !self.caller.module_has_macros).then(|| Construct::Assembly {
            template: self.assembly.source.template.to_string(),
            constraints: self.assembly.source.constraints.to_string(),
            result: usage::spelt_out(module, result),
            arguments: usage::arguments(module, call, self.arguments),
        })
    }

    /// Whether every compiler has taken `whole`.
    fn assembles(&self, whole: &Construct) -> bool {
        let mut compilers = self.cx.compilers.knowing(self.subtarget.processor);
        compilers.all(|compiler| compiler.construct(whole, self.subtarget) == Answer::Legal)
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
