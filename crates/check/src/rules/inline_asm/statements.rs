//! What the assembler refuses.

use wavegate_amdgpu::asm::Statement;
use wavegate_ir::TypeId;
use wavegate_table::{Answer, AsmProbe, Construct, Gap, Legality, Operand, Outcome};

use super::{AsmCall, INLINE_ASM};
use crate::context::Finding;
use crate::rules::asm_lane_value;

impl AsmCall<'_, '_> {
    pub(super) fn statement_faults(&self) -> Vec<Finding> {
        let mut found = Vec::from_iter(self.missing_operand());
        // With macros or conditions, a first word need not be an instruction.
        if self.assembly.has_macros() || self.caller.module_has_macros {
            return found;
        }
        let checks = [
            Self::unknown_mnemonic,
            Self::wrong_width,
            Self::divergent_scalar,
            Self::missing_register,
            Self::missing_modifier,
            Self::wrong_lane_mask,
            Self::vector_in_scalar,
            Self::crowded_constant_bus,
        ];
        for check in checks {
            let statements = self.assembly.statements.iter();
            let mut instructions = statements.filter(|it| it.is_instruction());
            found.extend(instructions.find_map(|statement| check(self, statement)));
        }
        found
    }

    fn missing_operand(&self) -> Option<Finding> {
        // LLVM counts the clobbers too before it complains.
        let limit = self.assembly.constraints.len();
        let number = self.assembly.named.iter().find(|&&it| it >= limit)?;
        let count = self.assembly.bindings.len();
        self.refusal(
            Construct::Asm(AsmProbe::MissingOperand),
            &format!("assembly that names `${number}` and has {count} operands"),
            "operands count from `$0`, outputs first",
        )
    }

    fn unknown_mnemonic(&self, statement: &Statement) -> Option<Finding> {
        // Some halves of a VOPD pair exist only in second place, where no probe tries them.
        if statement.is_export() || statement.is_second_of_pair {
            return None;
        }
        let construct = Construct::Mnemonic(statement.name.clone());
        let ask =
            |compiler: &dyn Legality, subtarget| match compiler.construct(&construct, subtarget) {
                Answer::Unknown(Gap::Op | Gap::Overload) if lists_mnemonics(compiler) => {
                    Answer::of_construct(Outcome::Error)
                }
                answer => answer,
            };
        let processor = self.subtarget.processor;
        let message = format!("{processor} has no instruction `{}`", statement.mnemonic);
        let cx = self.cx;
        cx.refusal_by(ask, self.subtarget, &INLINE_ASM, &message)
    }

    fn wrong_width(&self, statement: &Statement) -> Option<Finding> {
        let wanted = statement.sole_width()?;
        let mut operands = statement.operands.iter().enumerate();
        operands.find_map(|(position, operand)| {
            let number = operand.bound().filter(|_| operand.high_half.is_none())?;
            let binding = self.assembly.bindings.get(number)?;
            let bits = self.cx.module.layout(binding.ty)?.bits;
            let probe = match (binding.constraint.code, bits, wanted) {
                ("v", 16, 32) => AsmProbe::HalfAsWord,
                ("v", 64.., 32) => AsmProbe::DoubleAsWord,
                ("v", 32, 64) if position == 0 => AsmProbe::WordAsDouble,
                _ => return None,
            };
            let mnemonic = &statement.mnemonic;
            self.refusal(
                Construct::Asm(probe),
                &format!(
                    "the {bits}-bit operand `${number}` in `{mnemonic}`, which takes {wanted} bits"
                ),
                "bind a value of the instruction's width, and convert outside",
            )
        })
    }

    /// Where this is no error, `asm-lane-value` speaks.
    fn divergent_scalar(&self, statement: &Statement) -> Option<Finding> {
        if !statement.is_scalar() {
            return None;
        }
        let mut numbers = statement.operands.iter().filter_map(|it| it.bound());
        let number = numbers.find(|&number| {
            self.argument(number) == Some(Operand::Divergent) && {
                let binding = &self.assembly.bindings[number];
                binding.constraint.code == "s" && binding.ty != TypeId::I1
            }
        })?;
        let finding = self.refusal(
            Construct::Asm(AsmProbe::DivergentScalar),
            &format!("a value that differs by lane as the scalar operand `${number}`"),
            asm_lane_value::HELP,
        )?;
        finding.diagnostic.is_error().then_some(finding)
    }
}

/// Whether `compiler` has a table of mnemonics, which then lists all that its assembler has.
fn lists_mnemonics(compiler: &dyn Legality) -> bool {
    let vector_family = Construct::Mnemonic("v_".into()).family();
    compiler.op(&vector_family).is_some()
}
