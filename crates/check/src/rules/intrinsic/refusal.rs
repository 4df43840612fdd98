//! The code and the words for each cause for which a call of an intrinsic fails.

use wavegate_diagnostic::words::or_list;
use wavegate_diagnostic::{Code, Diagnostic, Example};
use wavegate_gpu::Subtarget;
use wavegate_table::{Cause, Op, Operand, Usage, types};

use super::advice::Advice;
use crate::compilers::Verdict;
use crate::rules::features::WAVE_SIZE;
use crate::words;

/// How many working values or overloads the help lists.
const MAX_LISTED: usize = 12;

pub(super) const CODES: &[&Code] = &[
    &OPERAND_KIND,
    &RESULT_USE,
    &RUNTIME_IMMEDIATE,
    &UNKNOWN_INTRINSIC,
    &UNSUPPORTED_IMMEDIATE,
    &UNSUPPORTED_OP,
    &UNSUPPORTED_OVERLOAD,
    &WRONG_SIGNATURE,
];

pub(crate) const OPERAND_KIND: Code = Code {
    name: "operand-kind",
    summary: "an op compiles only with uniform operands, or only with per-lane ones",
    explanation: "\
        LLVM drops an exchange of a value that all lanes share, so that compiles even where the instruction is missing.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-  %r = call i32 @llvm.amdgcn.permlane64.i32(i32 %id)
+  %group = call i32 @llvm.amdgcn.workgroup.id.x()
+  %r = call i32 @llvm.amdgcn.permlane64.i32(i32 %group)
   store i32 %r, ptr addrspace(1) %p
",
    ),
};

pub(crate) const RESULT_USE: Code = Code {
    name: "result-use",
    summary: "an op compiles only if its result is not used",
    explanation: "\
        gfx908 has buffer atomics on floats that return nothing.",
    example: Example::llvm(
        "check --target gfx908 --llvm 22",
        "
   %d = load ptr addrspace(8), ptr addrspace(1) %p
   %old = call float @llvm.amdgcn.raw.ptr.buffer.atomic.fadd.f32(float 1.0, ptr addrspace(8) %d, i32 %id, i32 0, i32 0)
-  store float %old, ptr addrspace(1) %p
",
    ),
};

pub(crate) const RUNTIME_IMMEDIATE: Code = Code {
    name: "runtime-immediate",
    summary: "an operand that must be a literal is a run-time value",
    explanation: "\
        The value becomes bits of the instruction. LLVM's verifier refuses it even where it would fold.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-  call void @llvm.amdgcn.s.sleep(i32 %id)
+  call void @llvm.amdgcn.s.sleep(i32 1)
",
    ),
};

pub(crate) const UNKNOWN_INTRINSIC: Code = Code {
    name: "unknown-intrinsic",
    summary: "this LLVM has no intrinsic of that name",
    explanation: "\
        LLVM takes it for an ordinary function, and emits a call to a symbol that does not exist.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-declare void @llvm.amdgcn.s.barier()
-  call void @llvm.amdgcn.s.barier()
+  call void @llvm.amdgcn.s.barrier()
",
    ),
};

pub(crate) const UNSUPPORTED_IMMEDIATE: Code = Code {
    name: "unsupported-immediate",
    summary: "the op exists here, but not with this value",
    explanation: "\
        The sizes of direct copies and the DPP controls are the usual cases. `wavegate which` lists the sizes.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
 @tile = internal addrspace(3) global [1024 x i32] poison
-  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) @tile, i32 16, i32 0, i32 0)
+  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
",
    ),
};

pub(crate) const UNSUPPORTED_OP: Code = Code {
    name: "unsupported-op",
    summary: "the target, with this LLVM, has no such operation",
    explanation: "\
        The module passes LLVM's verifier. Instruction selection then aborts, or emits another target's instruction.",
    example: Example::llvm(
        "check --target gfx1151 --llvm 22",
        "
 @tile = internal addrspace(3) global [1024 x i32] poison
   call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
",
    ).mended_by("check --target gfx942 --llvm 22"),
};

pub(crate) const UNSUPPORTED_OVERLOAD: Code = Code {
    name: "unsupported-overload",
    summary: "the op exists here, but not for these types",
    explanation: "\
        An overloaded intrinsic accepts any type in the verifier, and only some in instruction selection.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
   %x = load double, ptr addrspace(1) %p
-  %r = call double @llvm.sin.f64(double %x)
+  %r = call double @llvm.sqrt.f64(double %x)
   store double %r, ptr addrspace(1) %p
",
    ),
};

pub(crate) const WRONG_SIGNATURE: Code = Code {
    name: "wrong-signature",
    summary: "the call's types fit no signature of the intrinsic",
    explanation: "\
        Signatures change between releases: `make.buffer.rsrc` takes its size as `i64` from LLVM 22 on.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-  call void @llvm.amdgcn.s.sleep(i64 1)
+  call void @llvm.amdgcn.s.sleep(i32 1)
",
    ),
};

/// A call that is not known to compile.
pub(super) struct FailingCall<'a> {
    /// The table's entry for its callee.
    pub op: Option<&'a Op>,
    pub usage: &'a Usage,
    pub subtarget: Subtarget,
}

impl FailingCall<'_> {
    pub fn diagnostic(&self, verdict: &Verdict, cause: Cause) -> Diagnostic {
        let message = words::refusal(verdict, &self.message(cause));
        Diagnostic {
            help: self.help(cause),
            ..code(cause).finding(verdict.severity, message)
        }
    }

    /// `size 16`, or `322 (0x142) as operand 3`.
    pub fn immediate(&self, position: usize) -> String {
        let value = self.usage.literal(position).unwrap_or_default();
        if self.op.and_then(Op::size_operand) == Some(position) {
            format!("size {value}")
        } else if value > 9 {
            format!("{value} ({value:#x}) as operand {}", position + 1)
        } else {
            format!("{value} as operand {}", position + 1)
        }
    }

    /// The callee's name without the types of its overload.
    fn name(&self) -> &str {
        self.op.map_or(&self.usage.callee, |op| &op.name)
    }

    fn message(&self, cause: Cause) -> String {
        let name = self.name();
        let callee = &self.usage.callee;
        let Subtarget { processor, wave } = self.subtarget;
        let circumstance = match cause {
            Cause::NoSuchOp | Cause::UnknownProcessor => {
                return format!("there is no intrinsic `{callee}`");
            }
            Cause::Signature => return format!("`{name}` cannot be called as `{}`", self.types()),
            Cause::RunTimeImmediate(position) => {
                let number = position + 1;
                return format!(
                    "operand {number} of `{name}` must be a literal, and is a run-time value"
                );
            }
            Cause::Wave => return format!("{processor} cannot compile `{callee}` in {wave}"),
            Cause::Absent => Advice::on(name).meaning().to_owned(),
            Cause::Overload => format!(" on {}", spell_overload(&self.overload())),
            Cause::Immediate(position) => format!(" with {}", self.immediate(position)),
            Cause::ResultUsed => " when its result is used".to_owned(),
            Cause::ResultUnused => " when its result is not used".to_owned(),
            Cause::DivergentOperand(position) => {
                format!(" when operand {} differs by lane", position + 1)
            }
            Cause::RunTimeOperands => " on run-time values".to_owned(),
            Cause::UniformOperands => " when no operand differs by lane".to_owned(),
        };
        format!("{processor} cannot compile `{name}`{circumstance}")
    }

    fn help(&self, cause: Cause) -> Option<String> {
        let advice = Advice::on(self.name());
        let instead = advice.instead(self.subtarget.processor);
        let fixed = match cause {
            Cause::Signature => {
                let signature = &self.op?.forms.first()?.signature;
                return Some(format!("its signature is `{signature}`"));
            }
            Cause::Overload if instead.is_none() || self.op?.is_target_specific() => {
                return self.choices(self.working_overloads()?);
            }
            Cause::Immediate(position) if !advice.has_dpp_control() => {
                let mut values = self.op?.working_values(position, self.subtarget);
                // Such a value fails only together with these kinds of operand.
                let given = &self.usage.arguments[position].operand;
                if values
                    .iter()
                    .any(|&value| *given == Operand::Literal(value))
                {
                    return None;
                }
                values.retain(|value| *value >= 0);
                return self.choices(values);
            }
            Cause::RunTimeImmediate(_) => {
                "write a literal here; to choose at run time, branch between calls"
            }
            Cause::Wave => "use the overload for this wave size, or change the wave size",
            Cause::ResultUsed => {
                "leave the result unused, or use `atomicrmw`, which becomes a loop where it must"
            }
            Cause::DivergentOperand(_) => {
                "pass it through `llvm.amdgcn.readfirstlane` if it is the same in all lanes"
            }
            _ => instead?,
        };
        Some(fixed.to_owned())
    }

    /// The call's own types, written as a signature.
    fn types(&self) -> String {
        let arguments = self.usage.arguments.iter();
        let types: Vec<&str> = arguments.map(|argument| argument.ty.as_str()).collect();
        format!("{} ({})", self.usage.result, types.join(", "))
    }

    /// The types with which the call fills in its callee's signature.
    fn overload(&self) -> Vec<String> {
        let mut forms = self.op.iter().flat_map(|op| &op.forms);
        let bound = forms.find_map(|form| form.signature.bind(self.usage));
        bound.unwrap_or_default()
    }

    fn working_overloads(&self) -> Option<Vec<String>> {
        let cases = self.op?.working_overloads(self.subtarget);
        let overloads = cases.iter().filter_map(|case| case.types.as_deref());
        let mut spelt: Vec<String> = overloads.map(spell_overload).collect();
        spelt.dedup();
        Some(spelt)
    }

    fn choices(&self, working: Vec<impl std::fmt::Display>) -> Option<String> {
        if working.is_empty() {
            return None;
        }
        let mut help = format!("here it takes {}", or_list(working.iter().take(MAX_LISTED)));
        if working.len() > MAX_LISTED {
            help += &format!(", among others (`wavegate which {}`)", self.name());
        }
        Some(help)
    }
}

fn code(cause: Cause) -> &'static Code {
    match cause {
        Cause::NoSuchOp | Cause::UnknownProcessor => &UNKNOWN_INTRINSIC,
        Cause::Signature => &WRONG_SIGNATURE,
        Cause::RunTimeImmediate(_) => &RUNTIME_IMMEDIATE,
        Cause::Absent | Cause::RunTimeOperands => &UNSUPPORTED_OP,
        Cause::Overload => &UNSUPPORTED_OVERLOAD,
        Cause::Wave => &WAVE_SIZE,
        Cause::Immediate(_) => &UNSUPPORTED_IMMEDIATE,
        Cause::ResultUsed | Cause::ResultUnused => &RESULT_USE,
        Cause::DivergentOperand(_) | Cause::UniformOperands => &OPERAND_KIND,
    }
}

fn spell_overload(overload: &[String]) -> String {
    let spelt: Vec<String> = overload.iter().map(|ty| types::spell(ty)).collect();
    spelt.join(" with ")
}
