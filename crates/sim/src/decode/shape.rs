//! How a value of each type lies in registers and in memory.
//!
//! Vectors and aggregates take a register for each scalar. A scalar of over 64 bits takes several, the
//! lowest bits first; so a buffer pointer is its offset's 32 bits, then its descriptor.

use wavegate_ir::{Module, Operand, Type, TypeId, space};

/// The most registers of one value.
const MAX_PARTS: u64 = 1 << 22;

/// The width of each register of `ty`.
pub(crate) fn widths(module: &Module, ty: TypeId) -> Option<Vec<u32>> {
    Some(match module.types[ty] {
        Type::Void => Vec::new(),
        Type::Ptr(space::BUFFER_POINTER) => vec![32, 64, 64],
        Type::Int(_) | Type::Float(_) | Type::Ptr(_) => match module.layout(ty)?.bits as u32 {
            bits @ ..=64 => vec![bits],
            bits @ ..=128 => vec![64, bits - 64],
            _ => return None,
        },
        _ => members(module, ty)?
            .map(|(_, member)| widths(module, member))
            .collect::<Option<Vec<_>>>()?
            .concat(),
    })
}

/// The first bit in memory and the width of each register of `ty`. A vector's elements have no padding.
pub(crate) fn places(module: &Module, ty: TypeId) -> Option<Vec<(u64, u32)>> {
    let mut found = Vec::new();
    if matches!(module.types[ty], Type::Struct { .. } | Type::Array { .. }) {
        for (index, member) in members(module, ty)? {
            let start = 8 * module.offset_of(ty, index)?;
            found.extend(
                places(module, member)?
                    .into_iter()
                    .map(|(bit, width)| (start + bit, width)),
            );
        }
        return Some(found);
    }
    let mut end = 0;
    for width in widths(module, ty)? {
        found.push((end, width));
        end += u64::from(width);
    }
    Some(found)
}

/// Puts the low `width` bits of `value` at bit `start` of `bytes`, where there are zeros.
pub(crate) fn put_bits(bytes: &mut [u8], (start, width): (u64, u32), value: u64) {
    let shifted = u128::from(value & crate::bits::low_bits(width)) << (start % 8);
    for (byte, own) in bytes[start as usize / 8..]
        .iter_mut()
        .zip(shifted.to_le_bytes())
    {
        *byte |= own;
    }
}

fn members(module: &Module, ty: TypeId) -> Option<impl Iterator<Item = (u64, TypeId)>> {
    let count = module
        .types
        .member_count(ty)
        .filter(|&count| count.max(module.size_of(ty)) <= MAX_PARTS)?;
    Some((0..count).filter_map(move |index| Some((index, module.types.member(ty, index)?))))
}

/// The bytes that the indices of a `getelementptr` add: those of its fields, and each other index with its scale.
pub(crate) fn offsets(
    module: &Module,
    mut ty: TypeId,
    indices: &[Operand],
) -> Option<(u64, Vec<(Operand, u64)>)> {
    let mut fixed = 0_u64;
    let mut terms = Vec::new();
    for (position, index) in indices.iter().enumerate() {
        if position > 0 && matches!(module.types[ty], Type::Struct { .. }) {
            let field = module.int(index.value)? as u64;
            fixed = fixed.wrapping_add(module.offset_of(ty, field)?);
            ty = module.types.member(ty, field)?;
        } else {
            ty = if position == 0 {
                ty
            } else {
                module.types.member(ty, 0)?
            };
            terms.push((*index, module.size_of(ty)));
        }
    }
    Some((fixed, terms))
}
