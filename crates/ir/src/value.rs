//! Values, their uses as operands, and constants.

use cranelift_entity::entity_impl;

use crate::{GlobalId, InstId, MetadataId, Op, Span, TypeId};

/// What an operand refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// The enclosing function's parameter with this index.
    Param(u32),
    /// The result of an instruction of the enclosing function.
    Inst(InstId),
    /// The address of a function, variable or alias.
    Global(GlobalId),
    /// A constant. Equal integers and floats of one type have equal ids.
    Const(ConstId),
    /// A `metadata` argument: its node, or `None` for a string or a wrapped value.
    Metadata(Option<MetadataId>),
}

/// One use of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// The value used.
    pub value: Value,
    /// The type that the text gives it here.
    pub ty: TypeId,
    /// The value's own text, without its type and attributes: `%x`, `16`, `splat (i32 1)`.
    pub span: Span,
}

/// A constant of one module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConstId(u32);
entity_impl!(ConstId, "const");

/// A constant. Its type is that of the [`Operand`] that uses it.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    /// An integer, truncated to its type and zero-extended. A scalar `zeroinitializer` is `Int(0)`.
    Int(u128),
    /// A `half`, `bfloat`, `float` or `double`, as the bits of its own format.
    Float(u64),
    /// `null`, `none`, or the `zeroinitializer` of a pointer, vector or aggregate.
    Zero,
    /// `undef`
    Undef,
    /// `poison`
    Poison,
    /// The members of a vector, array or struct.
    Aggregate(Box<[Operand]>),
    /// A vector with this value in every element.
    Splat(Operand),
    /// `c"..."`
    Bytes(Box<[u8]>),
    /// A constant expression: an operation whose operands are all constants or globals.
    Expr(Box<Op>),
    /// A constant whose value is not kept: one of over 128 bits, a wide float, a `blockaddress`.
    Other,
}

/// The low `bits` bits of `value`.
pub fn truncate(value: u128, bits: u32) -> u128 {
    if bits >= 128 {
        value
    } else {
        value & ((1 << bits) - 1)
    }
}

/// The low `bits` bits of `value`, read as a signed number.
pub fn sign_extend(value: u128, bits: u32) -> i128 {
    let unused = 128 - bits.clamp(1, 128);
    (value << unused) as i128 >> unused
}
