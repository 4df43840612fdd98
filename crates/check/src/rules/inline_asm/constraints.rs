//! What the register allocator refuses, whatever the template says.

use wavegate_amdgpu::asm::{Binding, RegisterFile, Term};
use wavegate_ir::Value;
use wavegate_table::Construct;
use wavegate_table::types::spell;

use super::AsmCall;
use crate::context::Finding;

impl AsmCall<'_, '_> {
    pub(super) fn constraint_faults(&self) -> Vec<Finding> {
        let bindings = self.assembly.bindings.iter().enumerate();
        bindings
            .filter_map(|(number, binding)| self.binding_fault(number, binding))
            .collect()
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
            (_, Some(Term::Registers { file, .. })) if file == RegisterFile::Agpr => ("a", "i32"),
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
