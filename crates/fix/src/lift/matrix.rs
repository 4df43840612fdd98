//! Dense MFMA instructions.

use wavegate_amdgpu::asm::Statement;
use wavegate_amdgpu::intrinsic::NumberFormat;
use wavegate_gpu::{MatrixElement, Processor, Wave};
use wavegate_ir::build::{Ty, Val};

use super::lifter::Lifter;
use crate::replace::matrix::operand_type;
use crate::replace::{dwords_type, word};

impl Lifter<'_, '_> {
    pub(super) fn mfma(&mut self, statement: &Statement) -> Option<()> {
        let name = statement.name.as_str();
        let on = |processor| statement.matrix_op(processor, Wave::W64);
        let op = on(self.code.port.from).or_else(|| Processor::all().find_map(on))?;
        let is_known =
            |name: &str| matches!(name, "cbsz" | "abid" | "blgp" | "op_sel" | "op_sel_hi");
        let [to, a, b, c, scales @ ..] = &statement.operands[..] else {
            return None;
        };
        if !statement.modifiers.iter().all(|it| is_known(&it.name)) {
            return None;
        }
        let element = match op.accumulator {
            MatrixElement::I32 => Ty::I32,
            MatrixElement::F64 => Ty::F64,
            _ => Ty::F32,
        };
        let result = if op.result_len() == 1 {
            element
        } else {
            Ty::vector(op.result_len(), element)
        };
        let c = self.read(c, result.clone())?;
        let modifier = |name| Some(statement.int_or(name, 0)? as u32);
        let (cbsz, abid, blgp) = (modifier("cbsz")?, modifier("abid")?, modifier("blgp")?);
        if !name.ends_with("f8f6f4") {
            let a = self.read(a, operand_type(op, op.a))?;
            let b = self.read(b, operand_type(op, op.b))?;
            let d = self.code.call(
                result,
                op.intrinsic,
                &[&a, &b, &c, &word(cbsz), &word(abid), &word(blgp)],
            );
            return self.write(to, d);
        }

        // Here `cbsz` and `blgp` are the formats, and the two `op_sel`s pick the byte of each scale.
        let type_of = |code| {
            Some(dwords_type(
                op.operand_len() * NumberFormat::of_matrix_code(code)?.bits() / 32,
            ))
        };
        let a = self.read(a, type_of(cbsz)?)?;
        let b = self.read(b, type_of(blgp)?)?;
        let mut arguments = vec![a.clone(), b.clone(), c, word(cbsz), word(blgp)];
        let low = statement.flags_or("op_sel", 0)?;
        let high = statement.flags_or("op_sel_hi", 0)?;
        for side in 0..2 {
            arguments.push(word(low >> side & 1 | (high >> side & 1) << 1));
            arguments.push(match scales.get(side) {
                // Two constant zeros would stand for no scales at all.
                Some(scale) => {
                    let scale = self.read(scale, Ty::I32)?;
                    self.code.freeze(&scale)
                }
                None => Val::i32(0),
            });
        }
        let d = self.code.call_overload(
            result,
            op.intrinsic,
            &[a.ty(), b.ty()],
            &Vec::from_iter(&arguments),
        );
        self.write(to, d)
    }
}
