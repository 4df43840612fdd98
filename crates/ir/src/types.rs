//! LLVM's types, interned so that equal types have equal ids.

use std::fmt;
use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{escape, quote_name};

/// A type of one module. Two ids are equal exactly when the types are.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

impl TypeId {
    /// `void`, in every module.
    pub const VOID: Self = Self(0);
    /// `i1`, in every module.
    pub const I1: Self = Self(1);
    /// `i8`, in every module.
    pub const I8: Self = Self(2);
    /// `i32`, in every module.
    pub const I32: Self = Self(3);
    /// `i64`, in every module.
    pub const I64: Self = Self(4);
    /// `float`, in every module.
    pub const F32: Self = Self(5);
    /// `ptr`, in every module.
    pub const PTR: Self = Self(6);
}

/// Declares an enum whose variants are spelt by one keyword each.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`")] $variant),*
        }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The keyword in LLVM IR.
            pub fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $word),* }
            }

            /// The variant that `word` spells.
            pub fn from_keyword(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)* _ => None }
            }
        }
    };
}
pub(crate) use keywords;

keywords! {
    /// A floating-point format.
    FloatKind {
        Half = "half", BFloat = "bfloat", Float = "float", Double = "double",
        X86Fp80 = "x86_fp80", Fp128 = "fp128", PpcFp128 = "ppc_fp128",
    }
}

impl FloatKind {
    /// The width in bits.
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }

    /// The format as it appears in an overloaded intrinsic's name.
    pub(crate) fn mangled(self) -> String {
        match self {
            Self::BFloat => "bf16".into(),
            Self::PpcFp128 => "ppcf128".into(),
            _ => format!("f{}", self.bits()),
        }
    }
}

/// What a [`TypeId`] stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(
    missing_docs,
    reason = "the fields are named as in LLVM's language reference"
)]
pub enum Type {
    Void,
    /// An integer of this many bits.
    Int(u32),
    Float(FloatKind),
    /// A pointer into this address space.
    Ptr(u32),
    Vector {
        len: u32,
        element: TypeId,
        scalable: bool,
    },
    Array {
        len: u64,
        element: TypeId,
    },
    /// A literal struct, or with `name` an identified one.
    Struct {
        name: Option<Box<str>>,
        fields: Box<[TypeId]>,
        packed: bool,
    },
    /// An identified struct without a body.
    Opaque(Box<str>),
    Function {
        result: TypeId,
        params: Box<[TypeId]>,
        variadic: bool,
    },
    /// `target("name", types..., integers...)`
    Target {
        name: Box<str>,
        types: Box<[TypeId]>,
        integers: Box<[u32]>,
    },
    Label,
    Metadata,
    Token,
}

/// The types of one module. Index it with a [`TypeId`].
#[derive(Clone, Debug)]
pub struct Types {
    types: PrimaryMap<TypeId, Type>,
    ids: FxHashMap<Type, TypeId>,
}

impl Default for Types {
    fn default() -> Self {
        let mut types = Self {
            types: PrimaryMap::new(),
            ids: FxHashMap::default(),
        };
        let [i1, i8, i32, i64] = [1, 8, 32, 64].map(Type::Int);
        for ty in [
            Type::Void,
            i1,
            i8,
            i32,
            i64,
            Type::Float(FloatKind::Float),
            Type::Ptr(0),
        ] {
            types.intern(ty);
        }
        types
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id]
    }
}

impl Types {
    /// The id of `ty`, which is added if it is new.
    pub fn intern(&mut self, ty: Type) -> TypeId {
        if let Some(&id) = self.ids.get(&ty) {
            return id;
        }
        let id = self.types.push(ty.clone());
        self.ids.insert(ty, id);
        id
    }

    /// Gives an identified struct its body.
    pub(crate) fn define(&mut self, id: TypeId, ty: Type) {
        self.types[id] = ty;
    }

    /// Every type's id.
    pub fn ids(&self) -> impl Iterator<Item = TypeId> + use<> {
        self.types.keys()
    }

    /// A vector's element type; any other type itself.
    pub fn scalar(&self, id: TypeId) -> TypeId {
        match self[id] {
            Type::Vector { element, .. } => element,
            _ => id,
        }
    }

    /// A vector's length.
    pub fn vector_len(&self, id: TypeId) -> Option<u32> {
        match self[id] {
            Type::Vector { len, .. } => Some(len),
            _ => None,
        }
    }

    /// The width of an integer, or of the elements of a vector of integers.
    pub fn int_bits(&self, id: TypeId) -> Option<u32> {
        match self[self.scalar(id)] {
            Type::Int(bits) => Some(bits),
            _ => None,
        }
    }

    /// The format of a float, or of the elements of a vector of floats.
    pub fn float_kind(&self, id: TypeId) -> Option<FloatKind> {
        match self[self.scalar(id)] {
            Type::Float(kind) => Some(kind),
            _ => None,
        }
    }

    /// The address space of a pointer, or of the elements of a vector of pointers.
    pub fn address_space(&self, id: TypeId) -> Option<u32> {
        match self[self.scalar(id)] {
            Type::Ptr(space) => Some(space),
            _ => None,
        }
    }

    /// The number of members of a struct, array or vector.
    pub fn member_count(&self, id: TypeId) -> Option<u64> {
        match &self[id] {
            Type::Struct { fields, .. } => Some(fields.len() as u64),
            Type::Array { len, .. } => Some(*len),
            Type::Vector { len, .. } => Some(u64::from(*len)),
            _ => None,
        }
    }

    /// The type of member `index` of a struct, or of any element of an array or vector.
    pub fn member(&self, id: TypeId, index: u64) -> Option<TypeId> {
        match &self[id] {
            Type::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            Type::Array { element, .. } | Type::Vector { element, .. } => Some(*element),
            _ => None,
        }
    }

    /// The type that the indices of an `extractvalue` or `insertvalue` reach.
    pub fn nested_member(&self, id: TypeId, indices: &[u32]) -> Option<TypeId> {
        indices.iter().try_fold(id, |ty, &index| {
            let inside =
                self.vector_len(ty).is_none() && u64::from(index) < self.member_count(ty)?;
            self.member(ty, index.into()).filter(|_| inside)
        })
    }

    /// The type in LLVM's spelling: `<4 x float>`, `ptr addrspace(3)`.
    pub fn display(&self, id: TypeId) -> impl fmt::Display + '_ {
        Spelling { types: self, id }
    }

    /// The type as it appears in an overloaded intrinsic's name: `v4f32`, `p3`.
    pub fn mangled(&self, id: TypeId) -> String {
        let all = |ids: &[TypeId]| ids.iter().map(|&id| self.mangled(id)).collect::<String>();
        match &self[id] {
            Type::Void => "isVoid".into(),
            Type::Int(bits) => format!("i{bits}"),
            Type::Float(kind) => kind.mangled(),
            Type::Ptr(space) => format!("p{space}"),
            Type::Vector {
                len,
                element,
                scalable,
            } => {
                format!(
                    "{}v{len}{}",
                    if *scalable { "nx" } else { "" },
                    self.mangled(*element)
                )
            }
            Type::Array { len, element } => format!("a{len}{}", self.mangled(*element)),
            Type::Struct {
                name: Some(name), ..
            }
            | Type::Opaque(name) => format!("s_{name}s"),
            Type::Struct { fields, .. } => format!("sl_{}s", all(fields)),
            Type::Function {
                result,
                params,
                variadic,
            } => {
                format!(
                    "f_{}{}{}f",
                    self.mangled(*result),
                    all(params),
                    if *variadic { "vararg" } else { "" }
                )
            }
            Type::Target {
                name,
                types,
                integers,
            } => {
                let parts = types
                    .iter()
                    .map(|&ty| self.mangled(ty))
                    .chain(integers.iter().map(u32::to_string));
                format!(
                    "t{name}{}t",
                    parts.map(|part| format!("_{part}")).collect::<String>()
                )
            }
            Type::Metadata => "Metadata".into(),
            Type::Label | Type::Token => self.display(id).to_string(),
        }
    }
}

struct Spelling<'a> {
    types: &'a Types,
    id: TypeId,
}

impl fmt::Display for Spelling<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |id: &TypeId| self.types.display(*id).to_string();
        let list = |ids: &[TypeId]| ids.iter().map(show).collect::<Vec<_>>();
        match &self.types[self.id] {
            Type::Void => f.write_str("void"),
            Type::Int(bits) => write!(f, "i{bits}"),
            Type::Float(kind) => f.write_str(kind.keyword()),
            Type::Ptr(0) => f.write_str("ptr"),
            Type::Ptr(space) => write!(f, "ptr addrspace({space})"),
            Type::Vector {
                len,
                element,
                scalable,
            } => {
                write!(
                    f,
                    "<{}{len} x {}>",
                    if *scalable { "vscale x " } else { "" },
                    show(element)
                )
            }
            Type::Array { len, element } => write!(f, "[{len} x {}]", show(element)),
            Type::Struct {
                name: Some(name), ..
            }
            | Type::Opaque(name) => write!(f, "%{}", quote_name(name)),
            Type::Struct { fields, packed, .. } => {
                let body = if fields.is_empty() {
                    String::new()
                } else {
                    format!(" {} ", list(fields).join(", "))
                };
                if *packed {
                    write!(f, "<{{{body}}}>")
                } else {
                    write!(f, "{{{body}}}")
                }
            }
            Type::Function {
                result,
                params,
                variadic,
            } => {
                let mut params = list(params);
                params.extend(variadic.then(|| "...".into()));
                write!(f, "{} ({})", show(result), params.join(", "))
            }
            Type::Target {
                name,
                types,
                integers,
            } => {
                let mut parts = vec![format!("\"{}\"", escape(name))];
                parts.extend(
                    list(types)
                        .into_iter()
                        .chain(integers.iter().map(u32::to_string)),
                );
                write!(f, "target({})", parts.join(", "))
            }
            Type::Label => f.write_str("label"),
            Type::Metadata => f.write_str("metadata"),
            Type::Token => f.write_str("token"),
        }
    }
}
