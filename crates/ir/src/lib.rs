//! LLVM IR text, as LLVM 18 to trunk write it, as a typed module with spans.
//!
//! [`parse`] turns text into a [`Module`], or a [`SyntaxError`] when the text is not well-formed.
//! [`Module::verified`] lists the [`Fault`]s that LLVM would refuse in well-formed text. Only a [`Verified`]
//! module is sure to be well-typed and in SSA form. Nothing here knows what is legal on a GPU.

mod attribute;
mod debug;
mod edit;
mod instruction;
mod layout;
mod metadata;
mod module;
mod parse;
mod span;
mod types;
mod value;
mod verify;

pub mod analysis;
pub mod build;

pub use attribute::{Attribute, AttributeGroup, Attributes};
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use debug::{Producer, SourceLocation};
pub use edit::{Editor, Overlap, escape, quote_name};
pub use instruction::{
    Atomic, BinaryOp, Call, Callee, CastOp, Flags, FloatPredicate, InlineAsm, Inst, InstId,
    IntPredicate, Op, Ordering, RmwOp,
};
pub use layout::{DataLayout, Layout, align_up, space};
pub use metadata::{Attachment, Metadata, MetadataField, MetadataId, MetadataNode};
pub use module::{
    Block, BlockId, Function, Global, GlobalId, GlobalKind, Linkage, Module, Param, StringField,
    Variable,
};
pub use parse::{MAX_BYTES, MAX_NESTING, SyntaxError, parse};
pub use span::{LineColumn, LineIndex, Span};
pub use types::{FloatKind, Type, TypeId, Types};
pub use value::{ConstId, Constant, Operand, Value, sign_extend, truncate};
pub use verify::{Fault, FaultKind, Verified, verify};
