//! The types of values, spelled as in the text form.
//!
//! A spelling that this version does not know is kept as [`Type::Other`], so that reading and
//! writing never lose anything; the verifier is what refuses it.

use std::fmt;

/// The longest vector. It is far beyond what registers hold, and keeps every size within `u32`.
pub const MAX_VECTOR: u64 = 1024;

macro_rules! scalars {
    ($($variant:ident $name:literal $bits:literal,)*) => {
        /// The type of one element.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Scalar {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Scalar {
            /// Every scalar type.
            pub const ALL: &[Scalar] = &[$(Self::$variant,)*];

            /// The name in the text form.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The width in bits.
            pub fn bits(self) -> u32 {
                match self { $(Self::$variant => $bits,)* }
            }
        }
    };
}

scalars! {
    I1 "i1" 1, I4 "i4" 4, U4 "u4" 4, I8 "i8" 8, U8 "u8" 8, I16 "i16" 16, I32 "i32" 32, I64 "i64" 64,
    F16 "f16" 16, Bf16 "bf16" 16, F32 "f32" 32, Tf32 "tf32" 32, F64 "f64" 64,
    Fp8 "fp8e4m3" 8, Bf8 "bf8e5m2" 8, Fp4 "fp4e2m1" 4, Fp6 "fp6e2m3" 6, Bf6 "fp6e3m2" 6,
    E8m0 "e8m0" 8, E5m3 "e5m3" 8,
}

impl Scalar {
    /// The scalar with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = if name == "e4m3" {
            Self::Fp8.name()
        } else {
            name
        };
        Self::ALL
            .iter()
            .copied()
            .find(|scalar| scalar.name() == name)
    }

    /// The size in memory, if it is a whole number of bytes.
    pub fn bytes(self) -> Option<u32> {
        self.bits().is_multiple_of(8).then(|| self.bits() / 8)
    }

    /// Whether integer arithmetic takes it.
    pub fn is_integer(self) -> bool {
        matches!(
            self,
            Self::I1 | Self::I8 | Self::U8 | Self::I16 | Self::I32 | Self::I64
        )
    }

    /// Whether floating-point arithmetic takes it. The small formats are only stored and converted.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The type of a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// One element.
    Scalar(Scalar),
    /// `vec<f16x4>`.
    Vector(Scalar, u64),
    /// `ptr<f32,global>`: what it points to, and the name of its address space.
    Pointer(Box<Type>, String),
    /// `smem<f16, [64x32]>`: an array in LDS.
    Smem(Scalar, Vec<u64>),
    /// A spelling that this version does not know.
    Other(String),
}

impl Type {
    /// What a buffer descriptor is spelled as. Only its definition tells it from four integers.
    pub const DESCRIPTOR: Type = Type::Vector(Scalar::I32, 4);

    /// Reads a type; never fails, see [`Type::Other`].
    pub fn parse(text: &str) -> Self {
        Self::parse_pointer(text).unwrap_or_else(|| Self::parse_pointee(text))
    }

    fn parse_pointer(text: &str) -> Option<Self> {
        let (pointee, space) = inside(text, "ptr")?.rsplit_once(',')?;
        Some(Self::Pointer(
            Box::new(Self::parse_pointee(pointee.trim())),
            space.trim().to_owned(),
        ))
    }

    fn parse_pointee(text: &str) -> Self {
        let scalar = Scalar::from_name(text).map(Self::Scalar);
        let known = scalar
            .or_else(|| Self::parse_vector(text))
            .or_else(|| Self::parse_smem(text));
        known.unwrap_or_else(|| Self::Other(text.to_owned()))
    }

    fn parse_vector(text: &str) -> Option<Self> {
        let (element, count) = inside(text, "vec")?.rsplit_once('x')?;
        Some(Self::Vector(
            Scalar::from_name(element)?,
            count.parse().ok()?,
        ))
    }

    fn parse_smem(text: &str) -> Option<Self> {
        let (element, shape) = inside(text, "smem")?.split_once(',')?;
        let shape = shape.trim().strip_prefix('[')?.strip_suffix(']')?;
        let extents = shape
            .split_terminator('x')
            .map(|extent| extent.parse().ok());
        Some(Self::Smem(
            Scalar::from_name(element)?,
            extents.collect::<Option<_>>()?,
        ))
    }

    /// The element of a scalar or a vector.
    pub fn element(&self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) | Self::Vector(scalar, _) => Some(*scalar),
            _ => None,
        }
    }

    /// The length of a vector; 1 for anything else.
    pub fn count(&self) -> u64 {
        if let Self::Vector(_, count) = self {
            *count
        } else {
            1
        }
    }

    /// The width of a scalar or a vector. It is wide enough for any count that can be written.
    pub fn bits(&self) -> u128 {
        u128::from(self.element().map_or(0, Scalar::bits)) * u128::from(self.count())
    }

    /// The extents of an LDS array; none for anything else.
    pub fn shape(&self) -> &[u64] {
        if let Self::Smem(_, shape) = self {
            shape
        } else {
            &[]
        }
    }

    /// A scalar or a vector like this one, of another element.
    pub fn with_element(&self, element: Scalar) -> Self {
        match self {
            Self::Vector(_, count) => Self::Vector(element, *count),
            _ => Self::Scalar(element),
        }
    }

    /// What a pointer points to, or what an LDS array holds.
    pub fn pointee(&self) -> Option<Type> {
        match self {
            Self::Pointer(pointee, _) => Some((**pointee).clone()),
            Self::Smem(element, _) => Some(Self::Scalar(*element)),
            _ => None,
        }
    }

    /// LLVM's number for the address space of a pointer.
    pub fn address_space(&self) -> Option<u32> {
        let Self::Pointer(_, space) = self else {
            return None;
        };
        match space.as_str() {
            "shared" | "private" | "local" => Some(0),
            "global" => Some(1),
            "lds" => Some(3),
            "constant" => Some(4),
            _ => None,
        }
    }
}

/// The text between `name<` and the closing `>`.
fn inside<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.strip_prefix(name)?
        .strip_prefix('<')?
        .strip_suffix('>')
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => write!(f, "{scalar}"),
            Self::Vector(element, count) => write!(f, "vec<{element}x{count}>"),
            Self::Pointer(pointee, space) => write!(f, "ptr<{pointee},{space}>"),
            Self::Smem(element, shape) => {
                let extents: Vec<String> = shape.iter().map(u64::to_string).collect();
                write!(f, "smem<{element}, [{}]>", extents.join("x"))
            }
            Self::Other(text) => f.write_str(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_survives() {
        for text in [
            "bf16",
            "vec<fp8e4m3x16>",
            "ptr<vec<f16x2>,global>",
            "smem<f16, [64x32]>",
            "smem<i8, []>",
            "vec<f128x2>",
        ] {
            assert_eq!(Type::parse(text).to_string(), text);
        }
        assert_eq!(Type::parse("e4m3"), Scalar::Fp8.into());
    }
}
