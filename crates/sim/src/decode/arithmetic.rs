//! Arithmetic and comparisons. Where LLVM leaves a result undefined, it is zero.

use wavegate_ir::analysis::{compare_ints, fold_binary};
use wavegate_ir::{BinaryOp, FloatPredicate, IntPredicate, Operand};

use super::Decoder;
use crate::float::Format;
use crate::program::{Reg, low_bits, signed};
use crate::report::Ran;

fn int_binary(op: BinaryOp, a: u64, b: u64, width: u32) -> u64 {
    fold_binary(op, a.into(), b.into(), width).unwrap_or(0) as u64
}

/// A narrower format's result is the `f64` one, rounded.
fn float_binary(op: BinaryOp, a: f64, b: f64) -> f64 {
    match op {
        BinaryOp::FAdd => a + b,
        BinaryOp::FSub => a - b,
        BinaryOp::FMul => a * b,
        BinaryOp::FDiv => a / b,
        _ => a % b,
    }
}

fn joined(low: u64, high: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

impl Decoder<'_> {
    pub(super) fn binary(&mut self, op: BinaryOp, lhs: &Operand, rhs: &Operand) -> Ran<Vec<Reg>> {
        // Each common operation gets a loop of its own, which the compiler can vectorise.
        macro_rules! single {
            ($op:tt) => { self.each([lhs, rhs], |[a, b]| (f32::from_bits(a as u32) $op f32::from_bits(b as u32)).to_bits().into()) };
        }
        if op.is_float() {
            return match (self.format(lhs.ty)?, op) {
                (Format::Single, BinaryOp::FAdd) => single!(+),
                (Format::Single, BinaryOp::FSub) => single!(-),
                (Format::Single, BinaryOp::FMul) => single!(*),
                (format, _) => self.each([lhs, rhs], move |[a, b]| {
                    format.encode(float_binary(op, format.decode(a), format.decode(b)))
                }),
            };
        }
        let width = self.module.types.int_bits(lhs.ty).unwrap_or(64);
        if width > 64 {
            let halves = |inputs| [0, 64].map(|shift| (inputs, shift));
            let wide = move |[a, b, c, d]: [u64; 4], shift| {
                (fold_binary(op, joined(a, b), joined(c, d), width).unwrap_or(0) >> shift) as u64
            };
            return Ok(self
                .wide_pairs(lhs, rhs)?
                .into_iter()
                .flat_map(halves)
                .map(|(inputs, shift)| self.map(inputs, move |all| wide(all, shift)))
                .collect());
        }
        let mask = low_bits(width);
        match op {
            BinaryOp::Add => self.each([lhs, rhs], move |[a, b]| a.wrapping_add(b) & mask),
            BinaryOp::Sub => self.each([lhs, rhs], move |[a, b]| a.wrapping_sub(b) & mask),
            BinaryOp::Mul => self.each([lhs, rhs], move |[a, b]| a.wrapping_mul(b) & mask),
            BinaryOp::And => self.each([lhs, rhs], |[a, b]| a & b),
            BinaryOp::Or => self.each([lhs, rhs], |[a, b]| a | b),
            BinaryOp::Xor => self.each([lhs, rhs], |[a, b]| a ^ b),
            BinaryOp::Shl => {
                self.each(
                    [lhs, rhs],
                    move |[a, b]| if b < width.into() { a << b & mask } else { 0 },
                )
            }
            BinaryOp::LShr => self.each(
                [lhs, rhs],
                move |[a, b]| if b < width.into() { a >> b } else { 0 },
            ),
            _ => self.each([lhs, rhs], move |[a, b]| int_binary(op, a, b, width)),
        }
    }

    /// Both halves of each element of two wide operands.
    fn wide_pairs(&mut self, lhs: &Operand, rhs: &Operand) -> Ran<Vec<[Reg; 4]>> {
        let a = self.registers(lhs)?;
        let b = self.registers(rhs)?;
        Ok(a.chunks_exact(2)
            .zip(b.chunks_exact(2))
            .map(|(a, b)| [a[0], a[1], b[0], b[1]])
            .collect())
    }

    pub(super) fn negate(&mut self, value: &Operand) -> Ran<Vec<Reg>> {
        let sign = 1 << (self.format(value.ty)?.bits() - 1);
        self.each([value], move |[a]| a ^ sign)
    }

    pub fn compare_ints(
        &mut self,
        predicate: IntPredicate,
        lhs: &Operand,
        rhs: &Operand,
    ) -> Ran<Vec<Reg>> {
        if let [64, high] = self.widths(self.module.types.scalar(lhs.ty))?[..] {
            let wide = move |[a, b, c, d]: [u64; 4]| {
                compare_ints(predicate, joined(a, b), joined(c, d), 64 + high).into()
            };
            return Ok(self
                .wide_pairs(lhs, rhs)?
                .into_iter()
                .map(|inputs| self.map(inputs, wide))
                .collect());
        }
        let width = self.width(lhs.ty)?;
        match predicate {
            IntPredicate::Eq => self.each([lhs, rhs], |[a, b]| (a == b).into()),
            IntPredicate::Ult => self.each([lhs, rhs], |[a, b]| (a < b).into()),
            IntPredicate::Slt => self.each([lhs, rhs], move |[a, b]| {
                (signed(a, width) < signed(b, width)).into()
            }),
            _ => self.each([lhs, rhs], move |[a, b]| {
                compare_ints(predicate, a.into(), b.into(), width).into()
            }),
        }
    }

    pub fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        lhs: &Operand,
        rhs: &Operand,
    ) -> Ran<Vec<Reg>> {
        let format = self.format(lhs.ty)?;
        self.each([lhs, rhs], move |[a, b]| {
            let bit = format
                .decode(a)
                .partial_cmp(&format.decode(b))
                .map_or(3, |order| [2, 0, 1][(order as i8 + 1) as usize]);
            predicate as u64 >> bit & 1
        })
    }

    /// Only the chosen value passes its taint on.
    pub fn select(&mut self, condition: Reg, yes: Reg, no: Reg) -> Reg {
        let result = self.register();
        self.effect(&[condition, yes, no], move |wave, group| {
            wave.map(result, [condition, yes, no], |[condition, yes, no]| {
                if condition != 0 { yes } else { no }
            });
            if group.has_taint {
                let chosen = wave
                    .get(condition)
                    .iter()
                    .enumerate()
                    .fold(0, |mask, (lane, &value)| {
                        mask | u64::from(value != 0) << lane
                    });
                let [condition, yes, no] =
                    [condition, yes, no].map(|register| *wave.shadow(register));
                wave.taint(
                    result,
                    condition.tainted | yes.tainted & chosen | no.tainted & !chosen,
                    yes.origin.or(no.origin).or(condition.origin),
                );
            }
            Ok(())
        });
        result
    }
}
