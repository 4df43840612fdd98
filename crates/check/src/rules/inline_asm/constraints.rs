//! What the register allocator refuses, whatever the template says.

use wavegate_amdgpu::analysis::FunctionInfo;
use wavegate_amdgpu::asm::{Assembly, Binding, Constraint, RegisterFile, Term};
use wavegate_ir::{TypeId, Value};
use wavegate_table::types::spell;
use wavegate_table::{AsmProbe, Construct, ModuleProbe, Operand};

use super::AsmCall;
use crate::context::Finding;
use crate::rules::asm_lane_value;

fn names(constraint: &Constraint, wanted: RegisterFile) -> bool {
    matches!(constraint.register(), Some(Term::Registers { file, .. }) if file == wanted)
}

/// Whether an operand of `assembly` in a named SGPR is what other assembly left in a named VGPR.
pub(super) fn feeds_sgpr_from_vgpr(function: &FunctionInfo, assembly: &Assembly) -> bool {
    let in_sgprs = assembly
        .bindings
        .iter()
        .filter(|it| names(&it.constraint, RegisterFile::Sgpr));
    in_sgprs.filter_map(|it| it.argument).any(|argument| {
        let Value::Inst(id) = argument.value else {
            return false;
        };
        let result = function
            .assembly(id)
            .and_then(|source| source.bindings.first());
        result.is_some_and(|it| names(&it.constraint, RegisterFile::Vgpr))
    })
}

impl AsmCall<'_, '_> {
    pub(super) fn constraint_faults(&self) -> Vec<Finding> {
        let bindings = self.assembly.bindings.iter().enumerate();
        let mut found = Vec::new();
        for (number, binding) in bindings {
            found.extend(self.binding_fault(number, binding));
            found.extend(self.placement_fault(number, binding));
        }
        if self.caller.is_entry {
            found.extend(
                self.assembly
                    .constraints
                    .iter()
                    .find_map(|it| self.unaddressable(it)),
            );
        }
        found
    }

    /// An operand that cannot be brought to where its constraint wants it.
    fn placement_fault(&self, number: usize, binding: &Binding) -> Option<Finding> {
        let constraint = binding.constraint;
        let names_sgpr = names(&constraint, RegisterFile::Sgpr) && binding.argument.is_some();
        let is_divergent =
            self.argument(number) == Some(Operand::Divergent) && binding.ty != TypeId::I1;
        let dwords = self.cx.module.size_of(binding.ty) / 4;
        // From gfx90a on, LLVM doubles the budget, since AGPRs share the file.
        let is_over_budget = self
            .caller
            .vgpr_budget
            .is_some_and(|budget| dwords > 2 * budget);
        let (construct, what, help) = match constraint.code {
            "m" if constraint.indirect => (
                Construct::Asm(AsmProbe::MemoryOperand),
                "an assembly operand in memory".to_owned(),
                "pass the address under `v` or `s`",
            ),
            code if names_sgpr && is_divergent => (
                Construct::Asm(AsmProbe::DivergentToScalarRegister),
                format!("a value that differs by lane as the assembly operand `{code}`"),
                asm_lane_value::HELP,
            ),
            code if names_sgpr && self.feeds_sgpr_from_vgpr => (
                Construct::Asm(AsmProbe::VgprToScalarRegister),
                format!("a value in a VGPR as the assembly operand `{code}`"),
                asm_lane_value::HELP,
            ),
            "v" if is_over_budget => (
                Construct::Module(ModuleProbe::RegisterBudget),
                format!(
                    "an assembly operand of {dwords} VGPRs, more than `amdgpu-num-vgpr` leaves"
                ),
                "raise the attribute, or split the operand",
            ),
            _ => return None,
        };
        self.refusal(construct, &what, help)
    }

    /// An entry point may use no more SGPRs than an instruction can name.
    fn unaddressable(&self, constraint: &Constraint) -> Option<Finding> {
        let Term::Registers {
            file: RegisterFile::Sgpr,
            first,
            count,
        } = constraint.register()?
        else {
            return None;
        };
        let last = format!("s{}", first + count - 1);
        let what = format!("assembly that uses `{last}`, which it cannot address");
        self.refusal(Construct::AsmClobber(last), &what, "name a lower register")
    }

    fn binding_fault(&self, number: usize, binding: &Binding) -> Option<Finding> {
        let constraint = binding.constraint;
        if constraint.indirect {
            return None;
        }
        let is_address = |value| matches!(value, Value::Global(_) | Value::Const(_));
        let is_constant = self.argument(number).is_some_and(|it| it.is_constant())
            || binding.argument.is_some_and(|it| is_address(it.value));
        let own_type = self.cx.short_type(binding.ty);
        let is_class = matches!(constraint.code, "v" | "s" | "a" | "r");
        // A register by name is measured as its class, and any other letter on one type.
        let (code, ty) = match (constraint.code, constraint.register()) {
            // A narrow constant is encoded in the instruction, and never meets a register.
            ("v" | "s" | "r", _) if is_constant => return None,
            (code, _) if is_class => (code, own_type.as_str()),
            // An undefined value is never copied to its register.
            (_, Some(_)) if self.argument(number) == Some(Operand::Undefined) => return None,
            (
                _,
                Some(Term::Registers {
                    file: RegisterFile::Agpr,
                    ..
                }),
            ) => ("a", "i32"),
            _ if constraint.names_foreign_register() => ("f", "i32"),
            _ if is_constant && constraint.takes_immediate() => return None,
            (code, _) if code.len() == 1 && code.starts_with(char::is_alphabetic) => (code, "i32"),
            _ => return None,
        };
        let construct = Construct::AsmOperand {
            code: code.into(),
            ty: ty.into(),
            output: binding.argument.is_none(),
        };
        let what = format!(
            "an assembly operand of type {} under the constraint `{}`",
            spell(&own_type),
            constraint.code
        );
        let help = if is_class {
            "a register holds 16 bits or whole dwords; extend or pack the value, and use `a` only where there are matrix registers"
        } else {
            "AMD GPUs have `v` for vector and `s` for scalar registers; `i` and `n` need a constant"
        };
        self.refusal(construct, &what, help)
    }
}
