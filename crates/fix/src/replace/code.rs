//! The body of one replacement, while it is written.

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use wavegate_amdgpu::intrinsic::{IntrinsicId, MathOp};
use wavegate_ir::build::{Builder, Ty, Val};
use wavegate_ir::{BinaryOp, CastOp, IntPredicate, Operand};

use super::lanes::Memo;
use crate::port::Port;

/// Why something cannot be ported, in words for the user.
pub(crate) type Obstacle = String;

/// A builder that counts what the code costs. What is written through the [`Builder`] itself, such
/// as a `bitcast` or an `extractelement`, is taken to be free.
pub(crate) struct Code<'c, 'm> {
    builder: &'c mut Builder<'m>,
    pub port: &'c Port<'c>,
    /// The parameter that stands for each argument of the call, by where that starts in the text.
    parameters: FxHashMap<u32, Val>,
    /// The type of the result.
    pub result: Ty,
    /// About how many instructions a call runs.
    pub cost: u32,
    pub(super) memo: Memo,
}

impl<'m> Deref for Code<'_, 'm> {
    type Target = Builder<'m>;

    fn deref(&self) -> &Builder<'m> {
        self.builder
    }
}

impl DerefMut for Code<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.builder
    }
}

impl<'c, 'm> Code<'c, 'm> {
    pub fn new(
        builder: &'c mut Builder<'m>,
        port: &'c Port<'c>,
        arguments: &[Operand],
        parameters: &[Val],
        result: Ty,
    ) -> Self {
        let starts = arguments.iter().map(|argument| argument.span.start);
        Self {
            builder,
            port,
            parameters: starts.zip(parameters.iter().cloned()).collect(),
            result,
            cost: 0,
            memo: Memo::default(),
        }
    }

    /// The parameter for an argument of the replaced call.
    pub fn argument(&self, argument: Operand) -> Val {
        self.parameters[&argument.span.start].clone()
    }

    pub fn op(&mut self, op: BinaryOp, lhs: &Val, rhs: &Val) -> Val {
        self.cost += 1;
        self.binary(op, lhs, rhs)
    }

    /// An op on an `i32` and a constant, unless that changes nothing.
    pub fn op_with(&mut self, op: BinaryOp, lhs: &Val, rhs: u32) -> Val {
        use BinaryOp::{Add, LShr, Or, Shl, Sub};
        if rhs == 0 && matches!(op, Add | Sub | Shl | LShr | Or) {
            return lhs.clone();
        }
        self.op(op, lhs, &word(rhs))
    }

    /// Compares an `i32` with a constant.
    pub fn test(&mut self, predicate: IntPredicate, lhs: &Val, rhs: u32) -> Val {
        self.cost += 1;
        self.icmp(predicate, lhs, &word(rhs))
    }

    pub fn choose(&mut self, condition: &Val, if_true: &Val, if_false: &Val) -> Val {
        if if_true == if_false {
            return if_true.clone();
        }
        self.cost += 1;
        self.select(condition, if_true, if_false)
    }

    /// A conversion, unless `value` has the type already.
    pub fn convert(&mut self, op: CastOp, value: &Val, to: Ty) -> Val {
        if *value.ty() == to {
            return value.clone();
        }
        self.cost += 1;
        self.cast(op, value, to)
    }

    /// Calls an intrinsic that is not overloaded.
    pub fn intrinsic(&mut self, id: IntrinsicId, result: Ty, arguments: &[&Val]) -> Val {
        self.cost += 1;
        self.call(result, &id.name(), arguments)
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument, which is its result's.
    pub fn overloaded(&mut self, id: IntrinsicId, arguments: &[&Val]) -> Val {
        let ty = arguments[0].ty();
        self.cost += 1;
        self.call_overload(ty.clone(), &id.name(), &[ty], arguments)
    }

    pub fn fma(&mut self, a: &Val, b: &Val, sum: &Val) -> Val {
        self.overloaded(IntrinsicId::Math(MathOp::Fma), &[a, b, sum])
    }

    /// A `float` times two to the power of an `i32`.
    pub fn ldexp(&mut self, value: &Val, exponent: &Val) -> Val {
        self.cost += 1;
        self.call_overload(
            Ty::F32,
            MathOp::Ldexp.name(),
            &[&Ty::F32, &Ty::I32],
            &[value, exponent],
        )
    }

    /// The bits of `value` as `i32`s, the lowest first. The last is filled with zeros.
    pub fn dwords(&mut self, value: &Val) -> Vec<Val> {
        let bits = value.ty().bits().unwrap_or(32);
        let mut value = value.clone();
        if let Ty::Ptr(_) = value.ty() {
            value = self.cast(CastOp::PtrToInt, &value, Ty::Int(bits));
        }
        if !bits.is_multiple_of(32) {
            value = self.bitcast(&value, Ty::Int(bits));
            value = self.cast(CastOp::ZExt, &value, Ty::Int(bits.next_multiple_of(32)));
        }
        let dwords = self.bitcast(&value, dwords_type(bits.div_ceil(32)));
        self.unpack(&dwords)
    }

    /// The reverse of [`Self::dwords`].
    pub fn joined(&mut self, dwords: &[Val], ty: Ty) -> Val {
        let bits = ty.bits().unwrap_or(32);
        let mut value = self.vector_or_scalar(dwords);
        if !bits.is_multiple_of(32) {
            value = self.bitcast(&value, Ty::Int(bits.next_multiple_of(32)));
            value = self.cast(CastOp::Trunc, &value, Ty::Int(bits));
        }
        if let Ty::Ptr(_) = ty {
            value = self.bitcast(&value, Ty::Int(bits));
            return self.cast(CastOp::IntToPtr, &value, ty);
        }
        self.bitcast(&value, ty)
    }

    /// The bits of `value` in the type of the result.
    pub fn returned(&mut self, value: &Val) -> Val {
        self.builder.bitcast(value, self.result.clone())
    }

    /// A vector of `elements`, or the only one.
    pub fn vector_or_scalar(&mut self, elements: &[Val]) -> Val {
        match elements {
            [only] => only.clone(),
            _ => self.pack(elements[0].ty().clone(), elements),
        }
    }

    /// Field `index` of `dwords`, which are packed with fields of `width` bits, below 32.
    pub fn field(&mut self, dwords: &[Val], index: u32, width: u32) -> Val {
        let first = (index * width / 32) as usize;
        let shift = index * width % 32;
        let mut field = self.binary_int(BinaryOp::LShr, &dwords[first], shift);
        if shift + width > 32 {
            let rest = self.op_with(BinaryOp::Shl, &dwords[first + 1], 32 - shift);
            field = self.binary(BinaryOp::Or, &field, &rest);
        }
        self.op_with(BinaryOp::And, &field, (1 << width) - 1)
    }

    /// Writes `value`, which has `width` bits, to field `index` of `dwords`, where there are zeros.
    pub fn add_field(&mut self, dwords: &mut [Val], index: u32, width: u32, value: &Val) {
        let first = (index * width / 32) as usize;
        let shift = index * width % 32;
        let mut parts = vec![self.op_with(BinaryOp::Shl, value, shift)];
        if shift + width > 32 {
            parts.push(self.op_with(BinaryOp::LShr, value, 32 - shift));
        }
        for (dword, part) in dwords[first..].iter_mut().zip(parts) {
            // The shift and the `or` are one instruction.
            *dword = if *dword == word(0) {
                part
            } else {
                self.binary(BinaryOp::Or, dword, &part)
            };
        }
    }
}

/// The `i32` with these bits.
pub(crate) fn word(bits: u32) -> Val {
    Val::i32(bits as i32)
}

/// `i32`, or a vector of `count` of them.
pub(crate) fn dwords_type(count: u32) -> Ty {
    if count == 1 {
        Ty::I32
    } else {
        Ty::vector(count, Ty::I32)
    }
}
