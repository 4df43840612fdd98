//! The sizes and alignments of types.

use cranelift_entity::SecondaryMap;

use crate::{MAX_NESTING, Module, Type, TypeId, Types};

/// The address spaces of AMD GPUs.
pub mod space {
    #![expect(
        missing_docs,
        reason = "each constant is the name of its address space"
    )]
    pub const FLAT: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const REGION: u32 = 2;
    pub const LDS: u32 = 3;
    pub const CONSTANT: u32 = 4;
    pub const PRIVATE: u32 = 5;
    pub const CONSTANT_32: u32 = 6;
    pub const BUFFER_POINTER: u32 = 7;
    pub const BUFFER_DESCRIPTOR: u32 = 8;
    pub const STRIDED_BUFFER_POINTER: u32 = 9;

    /// The width of a pointer into `space`.
    pub fn pointer_bits(space: u32) -> u32 {
        match space {
            REGION | LDS | PRIVATE | CONSTANT_32 => 32,
            BUFFER_POINTER => 160,
            BUFFER_DESCRIPTOR => 128,
            STRIDED_BUFFER_POINTER => 192,
            _ => 64,
        }
    }
}

/// What is read of a module's data layout. Sizes are always those of AMD GPUs, as a compiler replaces the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataLayout {
    /// The address space that `addrspace("A")` means.
    pub alloca_space: u32,
}

impl Default for DataLayout {
    fn default() -> Self {
        Self {
            alloca_space: space::PRIVATE,
        }
    }
}

impl DataLayout {
    pub(crate) fn parse(text: &str) -> Self {
        Self {
            alloca_space: text
                .split('-')
                .find_map(|part| part.strip_prefix('A')?.parse().ok())
                .unwrap_or(0),
        }
    }
}

/// The memory that a value of one type takes. Sizes saturate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The bits of the value itself.
    pub bits: u64,
    /// The distance between elements of an array of it, in bytes.
    pub size: u64,
    /// Its alignment, in bytes.
    pub align: u64,
}

impl Layout {
    /// The bytes that a store writes.
    pub fn stored(self) -> u64 {
        self.bits.div_ceil(8)
    }

    fn of_bits(bits: u64, most_align: u64) -> Self {
        let align = bits
            .div_ceil(8)
            .checked_next_power_of_two()
            .unwrap_or(1)
            .min(most_align);
        Self {
            bits,
            size: align_up(bits.div_ceil(8), align),
            align,
        }
    }

    fn of_bytes(size: u64, align: u64) -> Self {
        Self {
            bits: size.saturating_mul(8),
            size,
            align,
        }
    }
}

/// `offset`, rounded up to a multiple of `align`.
pub fn align_up(offset: u64, align: u64) -> u64 {
    offset
        .checked_next_multiple_of(align.max(1))
        .unwrap_or(u64::MAX)
}

impl Module {
    /// The layout of `ty`, if it has a size.
    pub fn layout(&self, ty: TypeId) -> Option<Layout> {
        self.layouts[ty]
    }

    /// The distance between elements of an array of `ty`; 0 if it has no size.
    pub fn size_of(&self, ty: TypeId) -> u64 {
        self.layout(ty).map_or(0, |layout| layout.size)
    }

    /// Where member `index` of a struct, array or vector starts, in bytes.
    pub fn offset_of(&self, ty: TypeId, index: u64) -> Option<u64> {
        let Type::Struct { fields, packed, .. } = &self.types[ty] else {
            return Some(
                self.size_of(self.types.member(ty, index)?)
                    .wrapping_mul(index),
            );
        };
        let layouts = fields
            .get(..=usize::try_from(index).ok()?)?
            .iter()
            .map(|&field| self.layout(field));
        Some(place_fields(layouts, *packed)?.0)
    }
}

/// The offset of the last field, and the layout of the struct.
fn place_fields(
    fields: impl Iterator<Item = Option<Layout>>,
    packed: bool,
) -> Option<(u64, Layout)> {
    let mut start = 0;
    let mut end = 0;
    let mut align = 1;
    for field in fields {
        let size = field?.size;
        let own = if packed { 1 } else { field?.align };
        start = align_up(end, own);
        (end, align) = (start.saturating_add(size), align.max(own));
    }
    Some((start, Layout::of_bytes(align_up(end, align), align)))
}

pub(crate) fn of_all(types: &Types) -> Result<SecondaryMap<TypeId, Option<Layout>>, String> {
    let mut layouts = SecondaryMap::new();
    let mut heights = SecondaryMap::new();
    for ty in types.ids() {
        visit(types, ty, &mut layouts, &mut heights, 0).ok_or_else(|| {
            format!(
                "the type `{}` contains itself, or nests deeper than the limit of {MAX_NESTING} levels",
                types.display(ty)
            )
        })?;
    }
    Ok(layouts)
}

/// Lays out `ty` and its members, and returns how deeply it nests.
fn visit(
    types: &Types,
    ty: TypeId,
    layouts: &mut SecondaryMap<TypeId, Option<Layout>>,
    heights: &mut SecondaryMap<TypeId, usize>,
    depth: usize,
) -> Option<usize> {
    if heights[ty] + depth > MAX_NESTING + 1 {
        return None;
    } else if heights[ty] > 0 {
        return Some(heights[ty]);
    }
    let members = match &types[ty] {
        Type::Struct { fields, .. } => &**fields,
        Type::Array { element, .. } | Type::Vector { element, .. } => std::slice::from_ref(element),
        _ => &[],
    };
    let below = members.iter().try_fold(0, |most, &member| {
        Some(visit(types, member, layouts, heights, depth + 1)?.max(most))
    })?;
    layouts[ty] = match types[ty] {
        Type::Int(bits) => Some(Layout::of_bits(bits.into(), 8)),
        Type::Float(kind) => Some(Layout::of_bits(kind.bits().into(), 16)),
        Type::Ptr(space) => Some(Layout::of_bits(space::pointer_bits(space).into(), 32)),
        Type::Vector { len, element, .. } => {
            layouts[element].map(|each| Layout::of_bits(each.bits * u64::from(len), u64::MAX))
        }
        Type::Array { len, element } => {
            layouts[element].map(|each| Layout::of_bytes(each.size.saturating_mul(len), each.align))
        }
        Type::Struct { packed, .. } => {
            place_fields(members.iter().map(|&field| layouts[field]), packed).map(|placed| placed.1)
        }
        Type::Target { .. } => Some(Layout::of_bytes(16, 4)),
        _ => None,
    };
    heights[ty] = below + 1;
    Some(below + 1)
}
