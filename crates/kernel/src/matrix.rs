//! Matrix instructions under rocKE's names, and their lane layouts as ops for the builder.

use wavegate_check::codes;
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::{Family, MatrixElement, MatrixKind, MatrixOp};

use crate::attr::Attrs;
use crate::builder::{Argument, Builder};
use crate::fault::{KernelResult, invalid};
use crate::ir::Value;
use crate::types::{Scalar, Type};

/// A matrix instruction. The builder only chooses among the plain ones; [`crate::matrix_id`] names the rest.
#[derive(Clone, Copy, Debug)]
pub struct Matrix(pub &'static MatrixOp);

fn scalar(element: MatrixElement) -> Scalar {
    match element {
        MatrixElement::Fp8 => Scalar::Fp8,
        MatrixElement::Bf8 => Scalar::Bf8,
        MatrixElement::I4 | MatrixElement::I8 => Scalar::I8,
        MatrixElement::F16 => Scalar::F16,
        MatrixElement::Bf16 => Scalar::Bf16,
        MatrixElement::Xf32 | MatrixElement::F32 => Scalar::F32,
        MatrixElement::I32 => Scalar::I32,
        MatrixElement::F64 => Scalar::F64,
    }
}

/// What the ids of `op` start with: its generation, its accumulator and its shape.
pub(crate) fn stem(op: &MatrixOp) -> String {
    let family = match op.kind() {
        MatrixKind::Mfma => "mfma",
        MatrixKind::Wmma if op.repeats_operands() => "wmma",
        MatrixKind::Wmma if op.families().contains(&Family::Rdna4) => "wmma_gfx12",
        MatrixKind::Wmma => "wmma_gfx1250",
    };
    format!(
        "{family}_{}_{}x{}x{}",
        scalar(op.accumulator),
        op.m,
        op.n,
        op.k
    )
}

impl Matrix {
    /// Those whose further operands are all zero: no scales, and no flags for signs or halves.
    fn of(op: &'static MatrixOp) -> Option<Self> {
        let is_plain = if op.kind() == MatrixKind::Mfma {
            op.scale_block().is_none()
        } else {
            op.a.bits() == 16
        };
        (is_plain && op.a == op.b && op.accumulator.bits() > 16).then_some(Self(op))
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        MatrixOp::all().filter_map(Self::of)
    }

    /// Its `op_id`.
    pub fn id(self) -> String {
        let Self(op) = self;
        let element = if op.a.bits() == 8 && op.a != MatrixElement::I8 {
            &scalar(op.a).name()[..3]
        } else {
            scalar(op.a).name()
        };
        format!("{}_{element}", stem(op))
    }

    /// What a lane holds of A, and of B.
    pub fn operand_type(self) -> Type {
        match self.0.operand_len() {
            1 => scalar(self.0.a).into(),
            length => Type::Vector(scalar(self.0.a), length.into()),
        }
    }

    /// What a lane holds of C and of the result.
    pub fn result_type(self) -> Type {
        Type::Vector(scalar(self.0.accumulator), self.0.result_len().into())
    }
}

impl Builder {
    /// The target's wave size.
    pub fn wave(&self) -> KernelResult<u32> {
        let target = self
            .target
            .as_ref()
            .ok_or_else(|| self.here(invalid("the builder has no target")))?;
        Ok(target.0.wave.lanes())
    }

    /// The target's instruction for elements `element` and results of `size` by `size`, with the longest sums.
    pub fn matrix(&self, element: &Type, size: u32) -> KernelResult<Matrix> {
        let (subtarget, _) = self
            .target
            .as_ref()
            .ok_or_else(|| self.here(invalid("the builder has no target")))?;
        let suits = |Matrix(op): &Matrix| {
            op.m == size && op.wave() == subtarget.wave && Type::from(scalar(op.a)) == *element
        };
        subtarget
            .processor
            .matrix_ops()
            .filter_map(Matrix::of)
            .filter(suits)
            .max_by_key(|matrix| matrix.0.k)
            .ok_or_else(|| {
                let message = format!(
                    "no {size}x{size} matrix instruction for {element} is known for {} in {}",
                    subtarget.processor, subtarget.wave
                );
                self.here(Box::new(
                    Diagnostic::error(codes::UNSUPPORTED_OP, message)
                        .with_target(subtarget.processor.name()),
                ))
            })
    }

    /// Where a lane's operand starts: its row of A or column of B, and its first place along K.
    pub fn operand_position(
        &mut self,
        Matrix(op): Matrix,
        lane: Value,
    ) -> KernelResult<[Value; 2]> {
        self.position(op, lane, |lane| op.operand_position(lane, 0))
    }

    /// The row and the column of element `index` of a lane's result.
    pub fn result_position(
        &mut self,
        Matrix(op): Matrix,
        lane: Value,
        index: u32,
    ) -> KernelResult<[Value; 2]> {
        if index >= op.result_len() {
            return Err(self.here(invalid(format!(
                "a lane has {} results, so none has index {index}",
                op.result_len()
            ))));
        }
        self.position(op, lane, |lane| op.result_position(lane, index))
    }

    fn position(
        &mut self,
        op: &MatrixOp,
        lane: Value,
        at: impl Fn(u32) -> (u32, u32),
    ) -> KernelResult<[Value; 2]> {
        let bits = op.wave().lanes().ilog2();
        Ok([
            self.coordinate(lane, bits, |lane| at(lane).0)?,
            self.coordinate(lane, bits, |lane| at(lane).1)?,
        ])
    }

    /// Every layout makes a coordinate from one field of the lane's number, scaled, plus a constant.
    fn coordinate(
        &mut self,
        lane: Value,
        bits: u32,
        at: impl Fn(u32) -> u32,
    ) -> KernelResult<Value> {
        let field: u32 = (0..bits)
            .map(|bit| 1 << bit)
            .filter(|&lane| at(lane) != at(0))
            .sum();
        let shift = field.trailing_zeros() % u32::BITS;
        let steps = [
            ("arith.and", field),
            ("arith.lshr", shift),
            ("arith.mul", at(1 << shift) - at(0)),
            ("arith.add", at(0)),
        ];
        steps.into_iter().try_fold(lane, |value, (name, number)| {
            Ok(self.op(
                name,
                &[value.into(), Argument::Int(number.into())],
                Attrs::new(),
                None,
            )?[0])
        })
    }
}
