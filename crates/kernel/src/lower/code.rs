//! The few structured instructions to which every op is lowered, and which both writers print.

use wavegate_amdgpu::intrinsic::LaneOp;
use wavegate_ir::{BinaryOp, CastOp, FloatPredicate, InlineAsm, IntPredicate, Ordering};

use crate::ir::{Kernel, Op, Param};
use crate::types::{Scalar, Type};

/// The address spaces that lowerings name.
pub(crate) const LDS: u32 = 3;
pub(crate) const DESCRIPTOR: u32 = 8;

/// A type as it is held: small floats are integers here, and pointers have no pointee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    Scalar(Scalar),
    Vector(Scalar, u32),
    Pointer(u32),
    /// The scope operand of an intrinsic.
    Scope,
}

impl Ty {
    pub const I1: Self = Self::Scalar(Scalar::I1);
    pub const I8: Self = Self::Scalar(Scalar::I8);
    pub const I32: Self = Self::Scalar(Scalar::I32);
    pub const I64: Self = Self::Scalar(Scalar::I64);
    pub const F32: Self = Self::Scalar(Scalar::F32);

    /// How `ty` is held, or `None` for elements of 2 to 7 bits.
    pub fn of(ty: &Type) -> Option<Self> {
        let held = |element: Scalar| match element.bits() {
            _ if element.is_float() => Some(element),
            bits => Scalar::ALL
                .iter()
                .copied()
                .find(|each| each.is_integer() && each.bits() == bits),
        };
        match ty {
            Type::Scalar(element) => held(*element).map(Self::Scalar),
            Type::Vector(element, count) => Some(Self::Vector(held(*element)?, *count as u32)),
            Type::Smem(..) => Some(Self::Pointer(LDS)),
            _ => ty.address_space().map(Self::Pointer),
        }
    }

    /// The integers that an access of `bytes` moves.
    pub fn words(bytes: u32) -> Self {
        match bytes {
            1 => Self::I8,
            2 => Self::Scalar(Scalar::I16),
            4 => Self::I32,
            _ => Self::Vector(Scalar::I32, bytes / 4),
        }
    }

    /// The element. A pointer counts as an `i64`.
    pub fn element(self) -> Scalar {
        match self {
            Self::Scalar(element) | Self::Vector(element, _) => element,
            Self::Pointer(_) | Self::Scope => Scalar::I64,
        }
    }

    pub fn count(self) -> u32 {
        if let Self::Vector(_, count) = self {
            count
        } else {
            1
        }
    }

    pub fn element_bytes(self) -> u32 {
        self.element().bits().div_ceil(8)
    }

    pub fn bytes(self) -> u32 {
        self.element_bytes() * self.count()
    }
}

/// A value with its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Val {
    pub ty: Ty,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    /// An index into [`Function::names`].
    Local(usize),
    /// The same, for an LDS array.
    Array(usize),
    /// Sign-extended, but for `i1`, which is 0 or 1.
    Int(i64),
    /// Exact in its type.
    Float(f64),
    /// A vector or a pointer of zeros.
    Zero,
    /// See [`Val::AGENT_SCOPE`].
    AgentScope,
}

impl Val {
    /// The operand by which an intrinsic is told to act for the whole device.
    pub const AGENT_SCOPE: Self = Self {
        ty: Ty::Scope,
        form: Form::AgentScope,
    };

    pub fn int(ty: Ty, value: i64) -> Self {
        let unused = 64 - ty.element().bits();
        Self {
            ty,
            form: Form::Int(if ty == Ty::I1 {
                value & 1
            } else {
                value << unused >> unused
            }),
        }
    }

    pub fn i32(value: impl Into<i64>) -> Self {
        Self::int(Ty::I32, value.into())
    }

    pub fn float(ty: Ty, value: f64) -> Self {
        let rounded = match ty.element() {
            Scalar::F16 => half::f16::from_f64(value).to_f64(),
            Scalar::Bf16 => half::bf16::from_f64(value).to_f64(),
            Scalar::F32 => f64::from(value as f32),
            _ => value,
        };
        Self {
            ty,
            form: Form::Float(rounded),
        }
    }

    pub fn zero(ty: Ty) -> Self {
        match ty {
            Ty::Scalar(element) if element.is_float() => Self::float(ty, 0.0),
            Ty::Scalar(_) => Self::int(ty, 0),
            _ => Self {
                ty,
                form: Form::Zero,
            },
        }
    }

    pub fn literal(self) -> Option<i64> {
        if let Form::Int(value) = self.form {
            Some(value)
        } else {
            None
        }
    }
}

/// How memory is touched.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub pointer: Val,
    pub align: u32,
    pub is_nontemporal: bool,
    /// Only the stand-in for an unknown op sets this, and that is never written as HIP.
    pub is_volatile: bool,
}

impl Access {
    pub fn plain(pointer: Val, align: u32) -> Self {
        Self {
            pointer,
            align,
            is_nontemporal: false,
            is_volatile: false,
        }
    }
}

/// The threads with which an atomic or a fence synchronises.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scope {
    Wavefront,
    Workgroup,
    Agent,
    System,
}

impl Scope {
    /// Its name in `syncscope`, and in clang's fence. The system's is empty.
    pub fn name(self) -> &'static str {
        match self {
            Self::Wavefront => "wavefront",
            Self::Workgroup => "workgroup",
            Self::Agent => "agent",
            Self::System => "",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Atomic {
    pub pointer: Val,
    pub value: Val,
    pub ordering: Ordering,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Predicate {
    Int(IntPredicate),
    Float(FloatPredicate),
}

impl From<IntPredicate> for Predicate {
    fn from(predicate: IntPredicate) -> Self {
        Self::Int(predicate)
    }
}

/// Comparisons, conditions and every cast but `bitcast` are scalar.
#[derive(Debug)]
pub(crate) enum Inst<'a> {
    Binary(BinaryOp, Val, Val),
    Negate(Val),
    Compare(Predicate, Val, Val),
    Select(Val, Val, Val),
    Cast(CastOp, Val),
    Extract(Val, u32),
    Pack(Vec<Val>),
    Offset {
        pointer: Val,
        bytes: Val,
        /// Whether the sum is promised to stay in its object.
        is_in_bounds: bool,
    },
    Load(Access),
    Store(Access, Val),
    AtomicAdd(Atomic),
    Fence(Ordering, Scope),
    Call {
        intrinsic: String,
        /// The types of its overload, each after a dot.
        suffix: String,
        arguments: Vec<Val>,
    },
    /// The statement has a result for each output.
    Asm(InlineAsm, Vec<Val>),
    Return,
    If(Val, Block<'a>, Option<Block<'a>>),
    /// The statement's results are the carried values, both inside the loop and after it.
    Loop(Loop<'a>),
}

/// Whether `intrinsic` gives a struct of two `i32`. The lowering holds that as a vector.
pub(super) fn returns_pair(intrinsic: &str) -> bool {
    intrinsic == LaneOp::Permlane32Swap.name()
}

#[derive(Debug)]
pub(crate) struct Loop<'a> {
    /// The lower bound, the upper bound and the step.
    pub bounds: [Val; 3],
    pub index: Val,
    pub initial: Vec<Val>,
    pub body: Block<'a>,
    pub asks_to_unroll: bool,
}

/// A variable in LDS.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Array<'a> {
    pub address: Val,
    pub bytes: u64,
    pub origin: &'a Op,
}

#[derive(Debug)]
pub(crate) struct Statement<'a> {
    pub inst: Inst<'a>,
    pub results: Vec<Val>,
    pub origin: &'a Op,
}

#[derive(Debug, Default)]
pub(crate) struct Block<'a> {
    pub statements: Vec<Statement<'a>>,
    pub yields: Vec<Val>,
}

/// One lowered kernel.
pub(crate) struct Function<'a> {
    pub kernel: &'a Kernel,
    pub params: Vec<(Val, &'a Param)>,
    pub arrays: Vec<Array<'a>>,
    pub body: Block<'a>,
    /// Lower-case identifiers that end in their index.
    pub names: Vec<String>,
    /// The fewest threads that a launch may have.
    pub least_threads: u32,
}
