//! Conversions between floats. The bits of `op_sel` are those of LLVM's VOP3Instructions.td.

use wavegate_amdgpu::asm::Statement;
use wavegate_amdgpu::intrinsic::{ConversionOp, IntrinsicId, NumberFormat, Scaling};
use wavegate_ir::CastOp;
use wavegate_ir::build::{Ty, Val};

use super::lifter::Lifter;
use crate::replace::word;

fn float_type(format: NumberFormat) -> Option<Ty> {
    match format {
        NumberFormat::F32 => Some(Ty::F32),
        NumberFormat::F16 => Some(Ty::F16),
        NumberFormat::Bf16 => Some(Ty::BF16),
        _ => None,
    }
}

impl Lifter<'_, '_> {
    pub(super) fn conversion(&mut self, statement: &Statement, op: ConversionOp) -> Option<()> {
        let is_known = |name: &str| matches!(name, "op_sel" | "src0_sel");
        if op.is_stochastic
            || op.count > 2
            || op.scaling == Scaling::Packed
            || !statement.modifiers.iter().all(|it| is_known(&it.name))
        {
            return None;
        }
        let result = match (float_type(op.from), float_type(op.to)) {
            (Some(from), Some(to)) => self.cast(statement, op, from, to),
            (None, Some(to)) => self.widen(statement, op, to),
            (Some(from), None) => self.narrow(statement, op, from),
            (None, None) => None,
        };
        self.write(statement.operands.first()?, result?)
    }

    fn cast(&mut self, statement: &Statement, op: ConversionOp, from: Ty, to: Ty) -> Option<Val> {
        let sources = statement.operands.get(1..)?;
        if !statement.modifiers.is_empty()
            || op.scaling != Scaling::None
            || sources.len() != op.count as usize
        {
            return None;
        }
        let cast = if op.is_narrowing() {
            CastOp::FpTrunc
        } else {
            CastOp::FpExt
        };
        let mut results = Vec::new();
        for source in sources {
            let value = self.source(source, from.clone())?;
            results.push(self.code.convert(cast, &value, to.clone()));
        }
        Some(self.code.vector_or_scalar(&results))
    }

    fn widen(&mut self, statement: &Statement, op: ConversionOp, to: Ty) -> Option<Val> {
        let mut arguments = vec![self.read(statement.operands.get(1)?, Ty::I32)?];
        let select = if op.scaling == Scaling::F32 {
            arguments.push(self.source(statement.operands.get(2)?, Ty::F32)?);
            statement.flags_or("op_sel", 0)?
        } else if statement.has("op_sel") {
            return None;
        } else {
            // `BYTE_2` or `WORD_1`.
            let part = statement
                .modifier("src0_sel")
                .map_or("0", |it| it.value.as_str());
            part.rsplit('_').next()?.parse().ok()?
        };
        let is_half_word = op.count * op.from.bits() == 16;
        if select >= if is_half_word { 2 } else { 4 } || op.count == 1 && to != Ty::F32 {
            return None;
        }
        arguments.push(if is_half_word {
            Val::bool(select == 1)
        } else {
            word(select)
        });
        let result = if op.count == 2 { Ty::vector(2, to) } else { to };
        Some(self.code.intrinsic(
            IntrinsicId::Convert(op),
            result,
            &Vec::from_iter(&arguments),
        ))
    }

    fn narrow(&mut self, statement: &Statement, op: ConversionOp, from: Ty) -> Option<Val> {
        let (to, sources) = statement.operands.split_first()?;
        let op_sel = statement.flags_or("op_sel", 0)?;
        let is_scaled = op.scaling == Scaling::F32;
        let mut types = if from == Ty::F32 {
            vec![Ty::F32; 2]
        } else {
            vec![Ty::vector(2, from)]
        };
        types.extend(is_scaled.then_some(Ty::F32));
        if op.count != 2
            || sources.len() != types.len()
            || op_sel & 3 != 0
            || statement.has("src0_sel")
        {
            return None;
        }
        let sources = sources
            .iter()
            .zip(types)
            .map(|(source, ty)| self.source(source, ty));
        let mut arguments = sources.collect::<Option<Vec<Val>>>()?;
        let result = if is_scaled && op.to.bits() == 8 {
            Ty::vector(2, Ty::I16)
        } else {
            Ty::I32
        };
        let old = self.read_destination(to, result.clone());
        arguments.insert(if is_scaled { 0 } else { arguments.len() }, old);
        arguments.push(if op.to.bits() == 8 {
            Val::bool(op_sel != 0)
        } else {
            word(op_sel >> 2)
        });
        Some(self.code.intrinsic(
            IntrinsicId::Convert(op),
            result,
            &Vec::from_iter(&arguments),
        ))
    }
}
