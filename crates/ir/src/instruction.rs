//! Instructions. Constant expressions use the same [`Op`].

use std::ops::BitOr;

use cranelift_entity::entity_impl;

use crate::types::keywords;
use crate::{Attachment, Attributes, BlockId, GlobalId, MetadataId, Operand, Span, TypeId, Value};

/// An instruction of one function. Ids rise in the order of the text.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstId(u32);
entity_impl!(InstId, "inst");

/// An instruction.
#[derive(Clone, Debug)]
pub struct Inst {
    /// What it does, and its operands.
    pub op: Op,
    /// The type of its result; `void` if it has none.
    pub ty: TypeId,
    /// `nsw`, `volatile`, fast-math flags and the like.
    pub flags: Flags,
    /// The block that holds it.
    pub block: BlockId,
    /// All its text, from the result's name to the last attachment.
    pub span: Span,
    /// The result's name with its `%`; empty if none is written.
    pub name: Span,
    /// The `!dbg` location.
    pub location: Option<MetadataId>,
    /// Every attachment other than `!dbg`.
    pub attachments: Box<[Attachment]>,
}

impl Inst {
    /// The call, if this is one.
    pub fn as_call(&self) -> Option<&Call> {
        match &self.op {
            Op::Call(call) => Some(call),
            _ => None,
        }
    }
}

/// An operation with its operands.
#[derive(Clone, Debug, PartialEq)]
#[allow(
    missing_docs,
    reason = "variants and fields are named as in LLVM's language reference"
)]
pub enum Op {
    Binary {
        op: BinaryOp,
        lhs: Operand,
        rhs: Operand,
    },
    FNeg(Operand),
    Freeze(Operand),
    /// The type cast to is the instruction's, or for a constant expression the operand's that uses it.
    Cast {
        op: CastOp,
        value: Operand,
    },
    ICmp {
        predicate: IntPredicate,
        lhs: Operand,
        rhs: Operand,
    },
    FCmp {
        predicate: FloatPredicate,
        lhs: Operand,
        rhs: Operand,
    },
    Select {
        condition: Operand,
        if_true: Operand,
        if_false: Operand,
    },
    Phi(Box<[(Operand, BlockId)]>),
    ExtractElement {
        vector: Operand,
        index: Operand,
    },
    InsertElement {
        vector: Operand,
        element: Operand,
        index: Operand,
    },
    ShuffleVector {
        lhs: Operand,
        rhs: Operand,
        mask: Operand,
    },
    ExtractValue {
        aggregate: Operand,
        indices: Box<[u32]>,
    },
    InsertValue {
        aggregate: Operand,
        element: Operand,
        indices: Box<[u32]>,
    },
    GetElementPtr {
        source: TypeId,
        base: Operand,
        indices: Box<[Operand]>,
    },
    Alloca {
        allocated: TypeId,
        count: Option<Operand>,
        align: Option<u64>,
    },
    Load {
        ptr: Operand,
        align: Option<u64>,
        atomic: Option<Atomic>,
    },
    Store {
        value: Operand,
        ptr: Operand,
        align: Option<u64>,
        atomic: Option<Atomic>,
    },
    AtomicRmw {
        op: RmwOp,
        ptr: Operand,
        value: Operand,
        align: Option<u64>,
        atomic: Atomic,
    },
    CmpXchg {
        ptr: Operand,
        expected: Operand,
        new: Operand,
        align: Option<u64>,
        atomic: Atomic,
        failure: Ordering,
    },
    Fence(Atomic),
    Call(Box<Call>),
    Ret(Option<Operand>),
    Br(BlockId),
    CondBr {
        condition: Operand,
        if_true: BlockId,
        if_false: BlockId,
    },
    Switch {
        value: Operand,
        default: BlockId,
        cases: Box<[(Operand, BlockId)]>,
    },
    Unreachable,
    /// What no GPU kernel uses: `va_arg`, `indirectbr`, `invoke`, `callbr` and exception handling.
    Other {
        opcode: &'static str,
        operands: Box<[Operand]>,
        successors: Box<[BlockId]>,
        terminator: bool,
    },
}

/// The body of both operand visitors, which differ only in mutability.
macro_rules! visit_operands {
    ($op:expr, $visit:ident, $iter:ident $(, $mutable:tt)?) => {
        match $op {
            Op::FNeg(a) | Op::Freeze(a) | Op::Cast { value: a, .. } | Op::ExtractValue { aggregate: a, .. }
            | Op::Load { ptr: a, .. } | Op::CondBr { condition: a, .. } => $visit(a),
            Op::Binary { lhs: a, rhs: b, .. } | Op::ICmp { lhs: a, rhs: b, .. } | Op::FCmp { lhs: a, rhs: b, .. }
            | Op::ExtractElement { vector: a, index: b } | Op::InsertValue { aggregate: a, element: b, .. }
            | Op::Store { value: a, ptr: b, .. } | Op::AtomicRmw { ptr: a, value: b, .. } => {
                [a, b].into_iter().for_each($visit)
            }
            Op::Select { condition: a, if_true: b, if_false: c }
            | Op::InsertElement { vector: a, element: b, index: c }
            | Op::ShuffleVector { lhs: a, rhs: b, mask: c }
            | Op::CmpXchg { ptr: a, expected: b, new: c, .. } => [a, b, c].into_iter().for_each($visit),
            Op::Phi(incoming) => incoming.$iter().for_each(|(value, _)| $visit(value)),
            Op::GetElementPtr { base, indices, .. } => std::iter::once(base).chain(indices).for_each($visit),
            Op::Alloca { count: a, .. } | Op::Ret(a) => a.$iter().for_each($visit),
            Op::Call(call) => {
                if let Callee::Value(callee) = &$($mutable)? call.callee {
                    $visit(callee);
                }
                call.args.$iter().chain(call.bundled.$iter()).for_each($visit);
            }
            Op::Switch { value, cases, .. } => {
                $visit(value);
                cases.$iter().for_each(|(case, _)| $visit(case));
            }
            Op::Other { operands, .. } => operands.$iter().for_each($visit),
            Op::Fence(_) | Op::Br(_) | Op::Unreachable => {}
        }
    };
}

impl Op {
    /// Calls `visit` on every operand, in the order of the text. A call's callee is one.
    pub fn for_each_operand<'a>(&'a self, mut visit: impl FnMut(&'a Operand)) {
        visit_operands!(self, visit, iter)
    }

    pub(crate) fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        visit_operands!(self, visit, iter_mut, mut)
    }

    /// The blocks that a terminator may go to, once for each edge.
    pub fn successors(&self) -> Vec<BlockId> {
        match self {
            Op::Br(target) => vec![*target],
            Op::CondBr {
                if_true, if_false, ..
            } => vec![*if_true, *if_false],
            Op::Switch { default, cases, .. } => std::iter::once(*default)
                .chain(cases.iter().map(|case| case.1))
                .collect(),
            Op::Other { successors, .. } => successors.to_vec(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn for_each_block_mut(&mut self, mut visit: impl FnMut(&mut BlockId)) {
        match self {
            Op::Br(target) => visit(target),
            Op::CondBr {
                if_true, if_false, ..
            } => [if_true, if_false].into_iter().for_each(visit),
            Op::Switch { default, cases, .. } => {
                visit(default);
                cases.iter_mut().for_each(|(_, block)| visit(block));
            }
            Op::Phi(incoming) => incoming.iter_mut().for_each(|(_, block)| visit(block)),
            Op::Other { successors, .. } => successors.iter_mut().for_each(visit),
            _ => {}
        }
    }

    /// A `select` or an operation on vector elements, from its operands in the order of the text.
    pub(crate) fn of_operands(opcode: &str, operands: &[Operand]) -> Option<Self> {
        Some(match (opcode, operands) {
            ("select", &[condition, if_true, if_false]) => Op::Select {
                condition,
                if_true,
                if_false,
            },
            ("extractelement", &[vector, index]) => Op::ExtractElement { vector, index },
            ("insertelement", &[vector, element, index]) => Op::InsertElement {
                vector,
                element,
                index,
            },
            ("shufflevector", &[lhs, rhs, mask]) => Op::ShuffleVector { lhs, rhs, mask },
            _ => return None,
        })
    }

    /// Whether it only computes a value from its operands.
    pub fn is_arithmetic(&self) -> bool {
        let touches_memory = matches!(
            self,
            Op::Alloca { .. }
                | Op::Load { .. }
                | Op::Store { .. }
                | Op::AtomicRmw { .. }
                | Op::CmpXchg { .. }
                | Op::Fence(_)
        );
        !touches_memory
            && !self.is_terminator()
            && !matches!(self, Op::Phi(_) | Op::Call(_) | Op::Other { .. })
    }

    /// Whether it ends a block.
    pub fn is_terminator(&self) -> bool {
        match self {
            Op::Ret(_) | Op::Br(_) | Op::CondBr { .. } | Op::Switch { .. } | Op::Unreachable => {
                true
            }
            Op::Other { terminator, .. } => *terminator,
            _ => false,
        }
    }

    /// The opcode as LLVM spells it.
    pub fn opcode(&self) -> &'static str {
        match self {
            Op::Binary { op, .. } => op.keyword(),
            Op::Cast { op, .. } => op.keyword(),
            Op::FNeg(_) => "fneg",
            Op::Freeze(_) => "freeze",
            Op::ICmp { .. } => "icmp",
            Op::FCmp { .. } => "fcmp",
            Op::Select { .. } => "select",
            Op::Phi(_) => "phi",
            Op::ExtractElement { .. } => "extractelement",
            Op::InsertElement { .. } => "insertelement",
            Op::ShuffleVector { .. } => "shufflevector",
            Op::ExtractValue { .. } => "extractvalue",
            Op::InsertValue { .. } => "insertvalue",
            Op::GetElementPtr { .. } => "getelementptr",
            Op::Alloca { .. } => "alloca",
            Op::Load { .. } => "load",
            Op::Store { .. } => "store",
            Op::AtomicRmw { .. } => "atomicrmw",
            Op::CmpXchg { .. } => "cmpxchg",
            Op::Fence(_) => "fence",
            Op::Call(_) => "call",
            Op::Ret(_) => "ret",
            Op::Br(_) | Op::CondBr { .. } => "br",
            Op::Switch { .. } => "switch",
            Op::Unreachable => "unreachable",
            Op::Other { opcode, .. } => opcode,
        }
    }
}

/// A `call`. Its result type is the instruction's.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// What is called.
    pub callee: Callee,
    /// The arguments.
    pub args: Box<[Operand]>,
    /// For each argument, its attributes and all its text: `i32 noundef %x`.
    pub arg_syntax: Box<[(Attributes, Span)]>,
    /// The operands of all operand bundles.
    pub bundled: Box<[Operand]>,
    /// The function type at this call, written or implied.
    pub function_type: TypeId,
    /// The calling convention and the result's attributes.
    pub result_attributes: Attributes,
    /// The function attributes written at the call.
    pub attributes: Attributes,
}

impl Call {
    /// The global that is called by name.
    pub fn direct_callee(&self) -> Option<GlobalId> {
        match self.callee {
            Callee::Value(Operand {
                value: Value::Global(id),
                ..
            }) => Some(id),
            _ => None,
        }
    }

    /// The inline assembly that is called.
    pub fn asm(&self) -> Option<&InlineAsm> {
        match &self.callee {
            Callee::Asm(asm) => Some(asm),
            Callee::Value(_) => None,
        }
    }
}

/// What a call calls.
#[derive(Clone, Debug, PartialEq)]
pub enum Callee {
    /// A function, by name or through a pointer.
    Value(Operand),
    /// Inline assembly.
    Asm(Box<InlineAsm>),
}

/// `asm sideeffect "template", "constraints"`
#[derive(Clone, Debug, PartialEq)]
pub struct InlineAsm {
    /// The assembly text, with escapes decoded.
    pub template: String,
    /// The constraints, with escapes decoded.
    pub constraints: String,
    /// Whether it is marked `sideeffect`.
    pub side_effects: bool,
}

/// The ordering and scope of an atomic operation or fence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Atomic {
    /// The memory ordering.
    pub ordering: Ordering,
    /// The name in `syncscope("...")`, without quotes; empty for the system scope.
    pub scope: Span,
}

keywords! {
    /// A memory ordering.
    Ordering {
        Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire", Release = "release",
        AcqRel = "acq_rel", SeqCst = "seq_cst",
    }
}

keywords! {
    /// An operation on two values of one type.
    BinaryOp {
        Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
        Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",
    }
}

impl BinaryOp {
    /// Whether it works on floats and not on integers.
    pub fn is_float(self) -> bool {
        matches!(
            self,
            Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FRem
        )
    }
}

keywords! {
    /// A conversion.
    CastOp {
        Trunc = "trunc", ZExt = "zext", SExt = "sext", FpTrunc = "fptrunc", FpExt = "fpext",
        FpToUi = "fptoui", FpToSi = "fptosi", UiToFp = "uitofp", SiToFp = "sitofp",
        PtrToInt = "ptrtoint", PtrToAddr = "ptrtoaddr", IntToPtr = "inttoptr",
        BitCast = "bitcast", AddrSpaceCast = "addrspacecast",
    }
}

keywords! {
    /// The condition of an `icmp`.
    IntPredicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

keywords! {
    /// The condition of an `fcmp`, in LLVM's order: bits 0 to 3 of the discriminant say whether it
    /// holds for equal, greater, less and unordered operands.
    FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
}

keywords! {
    /// The operation of an `atomicrmw`.
    RmwOp {
        Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
        Max = "max", Min = "min", UMax = "umax", UMin = "umin",
        FAdd = "fadd", FSub = "fsub", FMax = "fmax", FMin = "fmin", FMaximum = "fmaximum", FMinimum = "fminimum",
        FMaximumNum = "fmaximumnum", FMinimumNum = "fminimumnum",
        UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap", USubCond = "usub_cond", USubSat = "usub_sat",
    }
}

impl RmwOp {
    /// Whether it works on floats only.
    pub fn is_float(self) -> bool {
        self.keyword().starts_with('f')
    }
}

/// A set of the keywords that modify an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u32);

macro_rules! flags {
    ($($name:ident = $word:literal $bits:expr),* $(,)?) => {
        impl Flags {
            $(#[doc = concat!("`", $word, "`")] pub const $name: Self = Self($bits);)*

            pub(crate) fn from_keyword(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$name),)* _ => None }
            }
        }

        /// Each flag that is set, after a space.
        impl std::fmt::Display for Flags {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $(if self.contains(Self::$name) {
                    f.write_str(concat!(" ", $word))?;
                })*
                Ok(())
            }
        }
    };
}

flags! {
    NNAN = "nnan" 1, NINF = "ninf" 1 << 1, NSZ = "nsz" 1 << 2, ARCP = "arcp" 1 << 3, CONTRACT = "contract" 1 << 4,
    AFN = "afn" 1 << 5, REASSOC = "reassoc" 1 << 6, FAST = "fast" 0x7f,
    NUW = "nuw" 1 << 7, NSW = "nsw" 1 << 8, EXACT = "exact" 1 << 9, DISJOINT = "disjoint" 1 << 10,
    NNEG = "nneg" 1 << 11, SAMESIGN = "samesign" 1 << 12, INBOUNDS = "inbounds" 1 << 13, NUSW = "nusw" 1 << 14,
    VOLATILE = "volatile" 1 << 15, WEAK = "weak" 1 << 16, ATOMIC = "atomic" 1 << 17,
    INALLOCA = "inalloca" 1 << 18, SWIFTERROR = "swifterror" 1 << 19, ELEMENTWISE = "elementwise" 1 << 20,
}

impl Flags {
    /// Whether every flag of `other` is set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
