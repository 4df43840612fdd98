//! The types and values of new IR. Unlike a [`TypeId`] or an [`Operand`], they belong to no module.

use std::fmt;
use std::sync::Arc;

use crate::{FloatKind, Module, Operand, Type, TypeId, quote_name};

/// A type. It prints in LLVM's spelling.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// `void`
    Void,
    /// An integer of this many bits.
    Int(u32),
    /// A floating-point number.
    Float(FloatKind),
    /// A pointer into this address space.
    Ptr(u32),
    /// A vector of this length.
    Vector(u32, Arc<Ty>),
    /// An array of this length.
    Array(u64, Arc<Ty>),
    /// A literal struct that is not packed.
    Struct(Arc<[Ty]>),
    /// Any other type of an existing module, by its spelling.
    Other(Arc<str>),
}

#[expect(missing_docs, reason = "each constant is the name of its type")]
impl Ty {
    pub const I1: Self = Self::Int(1);
    pub const I8: Self = Self::Int(8);
    pub const I16: Self = Self::Int(16);
    pub const I32: Self = Self::Int(32);
    pub const I64: Self = Self::Int(64);
    pub const F16: Self = Self::Float(FloatKind::Half);
    pub const BF16: Self = Self::Float(FloatKind::BFloat);
    pub const F32: Self = Self::Float(FloatKind::Float);
    pub const F64: Self = Self::Float(FloatKind::Double);
}

impl Ty {
    /// `<len x element>`
    pub fn vector(len: u32, element: Ty) -> Self {
        Self::Vector(len, Arc::new(element))
    }

    /// `[len x element]`
    pub fn array(len: u64, element: Ty) -> Self {
        Self::Array(len, Arc::new(element))
    }

    /// `metadata`, the type of an intrinsic's operand that is a node or a string.
    pub fn metadata() -> Self {
        Self::Other("metadata".into())
    }

    /// `{ fields }`
    pub fn structure(fields: impl IntoIterator<Item = Ty>) -> Self {
        Self::Struct(fields.into_iter().collect())
    }

    /// The type that `id` is in `module`.
    pub fn of(module: &Module, id: TypeId) -> Self {
        match &module.types[id] {
            Type::Void => Self::Void,
            Type::Int(bits) => Self::Int(*bits),
            Type::Float(kind) => Self::Float(*kind),
            Type::Ptr(space) => Self::Ptr(*space),
            Type::Vector {
                len,
                element,
                scalable: false,
            } => Self::vector(*len, Self::of(module, *element)),
            Type::Array { len, element } => Self::array(*len, Self::of(module, *element)),
            Type::Struct {
                name: None,
                fields,
                packed: false,
            } => Self::structure(fields.iter().map(|&field| Self::of(module, field))),
            _ => Self::Other(module.type_name(id).into()),
        }
    }

    /// A vector's element type; any other type itself.
    pub fn scalar(&self) -> &Ty {
        match self {
            Self::Vector(_, element) => element,
            _ => self,
        }
    }

    /// A vector's length.
    pub fn vector_len(&self) -> Option<u32> {
        match self {
            Self::Vector(len, _) => Some(*len),
            _ => None,
        }
    }

    /// `element`, or a vector of it if this is a vector.
    pub fn with_scalar(&self, element: Ty) -> Ty {
        match self.vector_len() {
            Some(len) => Self::vector(len, element),
            None => element,
        }
    }

    /// The width of an integer, a float, a pointer or a vector of them.
    pub fn bits(&self) -> Option<u32> {
        match self {
            Self::Int(bits) => Some(*bits),
            Self::Float(kind) => Some(kind.bits()),
            Self::Ptr(space) => Some(crate::space::pointer_bits(*space)),
            Self::Vector(len, element) => len.checked_mul(element.bits()?),
            _ => None,
        }
    }

    /// The type as it appears in an overloaded intrinsic's name: `v4f32`, `p3`.
    pub fn mangled(&self) -> String {
        match self {
            Self::Void => "isVoid".into(),
            Self::Int(bits) => format!("i{bits}"),
            Self::Float(kind) => kind.mangled(),
            Self::Ptr(space) => format!("p{space}"),
            Self::Vector(len, element) => format!("v{len}{}", element.mangled()),
            Self::Array(len, element) => format!("a{len}{}", element.mangled()),
            Self::Struct(fields) => {
                let fields: String = fields.iter().map(Self::mangled).collect();
                format!("sl_{fields}s")
            }
            Self::Other(spelling) => format!("s_{}s", spelling.trim_start_matches('%')),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float(kind) => f.write_str(kind.keyword()),
            Self::Ptr(0) => f.write_str("ptr"),
            Self::Ptr(space) => write!(f, "ptr addrspace({space})"),
            Self::Vector(len, element) => write!(f, "<{len} x {element}>"),
            Self::Array(len, element) => write!(f, "[{len} x {element}]"),
            Self::Struct(fields) => write!(f, "{{ {} }}", comma_separated(fields.iter())),
            Self::Other(spelling) => f.write_str(spelling),
        }
    }
}

/// A value with its type. It prints as an operand: `i32 %x`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Val {
    ty: Ty,
    text: Arc<str>,
}

impl Val {
    pub(super) fn new(ty: Ty, text: impl Into<Arc<str>>) -> Self {
        Self {
            ty,
            text: text.into(),
        }
    }

    /// An operand of `module`.
    pub fn of(module: &Module, operand: &Operand) -> Self {
        Self::new(Ty::of(module, operand.ty), module.text(operand.span))
    }

    /// The parameter or result called `name`, which may be defined later.
    pub fn local(ty: Ty, name: &str) -> Self {
        Self::new(ty, format!("%{}", quote_name(name)))
    }

    /// The address of the global called `name`.
    pub fn global(space: u32, name: &str) -> Self {
        Self::new(Ty::Ptr(space), format!("@{}", quote_name(name)))
    }

    /// An integer, or a vector with it in every element.
    pub fn int(ty: Ty, value: i64) -> Self {
        let scalar = ty.scalar().clone();
        let text = if scalar == Ty::I1 {
            (value & 1 != 0).to_string()
        } else {
            value.to_string()
        };
        Self::new(scalar, text).repeated_for(&ty)
    }

    /// An `i32`.
    pub fn i32(value: impl Into<i64>) -> Self {
        Self::int(Ty::I32, value.into())
    }

    /// An `i1`.
    pub fn bool(value: bool) -> Self {
        Self::int(Ty::I1, value.into())
    }

    /// A float rounded to its type, or a vector with it in every element.
    pub fn float(ty: Ty, value: f64) -> Self {
        let scalar = ty.scalar().clone();
        let text = match scalar {
            Ty::Float(FloatKind::Half) => {
                format!("0xH{:04X}", half::f16::from_f64(value).to_bits())
            }
            Ty::Float(FloatKind::BFloat) => {
                format!("0xR{:04X}", half::bf16::from_f64(value).to_bits())
            }
            // LLVM spells a `float` as the `double` of the same value.
            Ty::Float(FloatKind::Float) => format!("0x{:016X}", f64::from(value as f32).to_bits()),
            _ => format!("0x{:016X}", value.to_bits()),
        };
        Self::new(scalar, text).repeated_for(&ty)
    }

    /// A constant vector of `elements`, which are constants of the type `element`.
    pub fn vector(element: Ty, elements: &[Val]) -> Self {
        let ty = Ty::vector(elements.len() as u32, element);
        Self::new(ty, format!("<{}>", comma_separated(elements)))
    }

    /// The pointer into `space` with this address.
    pub fn address(space: u32, address: u32) -> Self {
        let ty = Ty::Ptr(space);
        let text = format!("inttoptr (i32 {address} to {ty})");
        Self::new(ty, text)
    }

    /// `metadata !{!"text"}`, by which an intrinsic takes a scope or a register.
    pub fn metadata_tuple(text: &str) -> Self {
        Self::new(Ty::metadata(), format!("!{{!\"{}\"}}", crate::escape(text)))
    }

    /// `zeroinitializer`
    pub fn zero(ty: Ty) -> Self {
        Self::new(ty, "zeroinitializer")
    }

    /// `poison`
    pub fn poison(ty: Ty) -> Self {
        Self::new(ty, "poison")
    }

    /// `undef`
    pub fn undef(ty: Ty) -> Self {
        Self::new(ty, "undef")
    }

    /// Its type.
    pub fn ty(&self) -> &Ty {
        &self.ty
    }

    /// Its text without the type: `%x`, `7`.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether it is a constant or a global's address.
    pub fn is_constant(&self) -> bool {
        !self.text.starts_with('%')
    }

    fn repeated_for(self, ty: &Ty) -> Self {
        match ty.vector_len() {
            Some(len) => Self::vector(self.ty.clone(), &vec![self; len as usize]),
            None => self,
        }
    }
}

impl fmt::Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

pub(super) fn comma_separated<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}
