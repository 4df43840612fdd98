//! Buffer accesses, direct copies, and the other intrinsics on memory.

use wavegate_amdgpu::intrinsic::{
    BufferAddress, BufferCall, BufferOp, CopyCall, CopySource, MemoryCall,
};
use wavegate_gpu::{CacheScope, DescriptorFormat, DirectCopy};
use wavegate_ir::{BinaryOp, CastOp, Operand, TypeId, space};

use super::lanewise::{self, any};
use super::{arithmetic, exactly, tensor, transpose, unknown_form};
use crate::bits::low_bits;
use crate::decode::Decoder;
use crate::float::Format;
use crate::memory::{Address, Buffer, Destination, Pointer, Semantics};
use crate::register::Reg;
use crate::report::{Ran, not_simulated};

const UNCACHED: Semantics = Semantics {
    bypasses_cache: true,
    ..Semantics::PLAIN
};

/// What the bits of a cache policy make of an access.
pub(super) fn semantics(d: &Decoder, policy: u32) -> Ran<Semantics> {
    let policy = d.target.processor.cache_encoding().decode(policy);
    if policy.swizzled && !d.target.processor.has_split_waits() {
        return not_simulated("a swizzled buffer access");
    }
    Ok(Semantics {
        bypasses_cache: policy.volatile || policy.scope >= CacheScope::Device,
        ..Semantics::PLAIN
    })
}

fn policy(d: &Decoder, operand: Operand) -> Ran<Semantics> {
    semantics(d, d.module.int(operand.value).unwrap_or(0) as u32)
}

fn buffer_pointer(d: &mut Decoder, address: BufferAddress) -> Ran<Pointer> {
    let mut offsets = Vec::from_iter(address.index);
    offsets.extend([address.voffset, address.soffset]);
    Buffer::of(d, &address.descriptor, &offsets).map(Pointer::Buffer)
}

pub(super) fn buffer(d: &mut Decoder, call: BufferCall, ty: TypeId) -> Ran<Vec<Reg>> {
    let semantics = policy(d, call.policy)?;
    let pointer = buffer_pointer(d, call.address)?;
    match (call.op, call.data, call.expected) {
        (BufferOp::Load, ..) => d.load(pointer, ty, semantics),
        (BufferOp::AtomicLoad, ..) => d.load(pointer, ty, Semantics::RELAXED),
        (BufferOp::Store, Some(data), _) => d.store(pointer, &data, semantics).map(|()| Vec::new()),
        (BufferOp::Atomic(op), Some(data), _) => {
            d.read_modify_write(op, pointer, &data, Semantics::RELAXED)
        }
        (BufferOp::CmpSwap, Some(data), Some(expected)) => Ok(vec![d.exchange(
            pointer,
            &expected,
            &data,
            Semantics::RELAXED,
        )?]),
        _ => unknown_form(),
    }
}

pub(super) fn copy(d: &mut Decoder, call: CopyCall) -> Ran {
    let source = match call.source {
        CopySource::Pointer(pointer) => d.pointer(&pointer)?,
        CopySource::Buffer(address) => buffer_pointer(d, address)?,
    };
    let lds = d.scalar(&call.lds)?;
    let destination = match call.kind {
        DirectCopy::WaveAddress => Destination::Wave(lds),
        DirectCopy::LaneAddress => Destination::Lane(lds),
    };
    d.copy_to_lds(source, destination, call.size, call.offset, !call.is_async)
}

pub(super) fn decode(d: &mut Decoder, call: MemoryCall, ty: TypeId) -> Ran<Vec<Reg>> {
    match call {
        MemoryCall::MakeBufferRsrc {
            base,
            stride,
            num_records,
            flags,
        } => make_descriptor(d, [base, stride, num_records, flags], ty),
        MemoryCall::ScalarBufferLoad {
            descriptor, offset, ..
        } => {
            let descriptor = exactly(&d.split(&descriptor, 64)?)?;
            let offset = d.scalar(&offset)?;
            let pointer = scalar_buffer(d, descriptor, offset)?;
            d.load(
                pointer,
                ty,
                Semantics {
                    is_scalar: true,
                    ..Semantics::PLAIN
                },
            )
        }
        MemoryCall::VisibleLoad { pointer } => {
            let pointer = d.pointer(&pointer)?;
            d.load(pointer, ty, UNCACHED)
        }
        MemoryCall::AvailableStore { pointer, value } => {
            let pointer = d.pointer(&pointer)?;
            d.store(pointer, &value, UNCACHED).map(|()| Vec::new())
        }
        MemoryCall::TransposeLoad { load, pointer } => {
            let pointer = d.pointer(&pointer)?;
            let elements = transpose::load(d, load, pointer, Semantics::PLAIN)?;
            if d.widths(ty)?.iter().sum::<u32>() != elements.len() as u32 * load.element_bits() {
                return unknown_form();
            }
            d.join(&elements, load.element_bits(), ty)
        }
        MemoryCall::Atomic { op, pointer, value } => {
            let pointer = d.pointer(&pointer)?;
            if !op.is_float() || d.format(value.ty).is_ok() {
                return d.read_modify_write(op, pointer, &value, Semantics::RELAXED);
            }
            let [pair] = exactly(&d.split(&value, 32)?)?;
            let old = add_pair(d, pointer, Format::BFloat, pair, Semantics::RELAXED)?;
            d.join(&[old], 32, ty)
        }
        MemoryCall::StoreFromLds {
            global,
            lds,
            size,
            offset,
            ..
        } => {
            let global = d.pointer(&global)?;
            let lds = d.scalar(&lds)?;
            store_from_lds(d, global, lds, size, offset);
            Ok(Vec::new())
        }
        MemoryCall::TensorCopy { to_lds, groups, .. } => {
            tensor::copy(d, groups, to_lds).map(|()| Vec::new())
        }
        MemoryCall::LdsBarrierArrive { pointer, count } => {
            let pointer = d.pointer(&pointer)?;
            let count = count.map(|count| d.scalar(&count)).transpose()?;
            tensor::arrive(d, pointer, count)
        }
        MemoryCall::IsShared { pointer } => lanewise::each(d, &[pointer], |d, it| {
            Ok(any(d, 1, [it[0]], |[at]| {
                matches!(Address::of(space::FLAT, at), Address::Lds(_)).into()
            }))
        }),
        MemoryCall::IsPrivate { pointer } => lanewise::each(d, &[pointer], |d, it| {
            Ok(any(d, 1, [it[0]], |[at]| {
                matches!(Address::of(space::FLAT, at), Address::Stack(_)).into()
            }))
        }),
        MemoryCall::NonNullCast { pointer } => d.cast(CastOp::AddrSpaceCast, &pointer, ty),
        MemoryCall::PtrMask { pointer, mask } => {
            let width = d.width(ty)?;
            // The bits above a narrower mask stay.
            let kept = !low_bits(d.width(mask.ty)?);
            lanewise::each(d, &[pointer, mask], |d, it| {
                let mask = arithmetic::with_constant(d, BinaryOp::Or, width, it[1], kept);
                Ok(arithmetic::int_binary(d, BinaryOp::And, width, it[0], mask))
            })
        }
        MemoryCall::Memcpy { to, from, length } => {
            let to = d.pointer(&to)?;
            let from = d.pointer(&from)?;
            let length = d.scalar(&length)?;
            d.copy_bytes(to, from, length);
            Ok(Vec::new())
        }
        MemoryCall::Memset { to, byte, length } => {
            let to = d.pointer(&to)?;
            let byte = d.scalar(&byte)?;
            let length = d.scalar(&length)?;
            d.fill_bytes(to, byte, length);
            Ok(Vec::new())
        }
        MemoryCall::MaskedLoad {
            pointer,
            mask,
            other,
        } => {
            let width = d.width(ty)?;
            let mut results = Vec::new();
            for (pointer, flag, other) in masked_elements(d, pointer, mask, other)? {
                let dwords = d.load_dwords(pointer, width.div_ceil(8), Semantics::PLAIN);
                let [loaded] = exactly(&d.repack(&dwords, &vec![32; dwords.len()], &[width]))?;
                results.push(d.select(flag, loaded, other));
            }
            Ok(results)
        }
        MemoryCall::MaskedStore {
            value,
            pointer,
            mask,
        } => {
            let width = d.width(value.ty)?;
            for (pointer, _, element) in masked_elements(d, pointer, mask, value)? {
                let dwords = d.repack(&[element], &[width], &vec![32; width.div_ceil(32) as usize]);
                d.store_dwords(pointer, width.div_ceil(8), &dwords, Semantics::PLAIN);
            }
            Ok(Vec::new())
        }
    }
}

/// For each element of `data`: its pointer under its flag, that flag, and its register.
fn masked_elements(
    d: &mut Decoder,
    pointer: Operand,
    mask: Operand,
    data: Operand,
) -> Ran<Vec<(Pointer, Reg, Reg)>> {
    let types = &d.module.types;
    let bytes = i64::from(d.width(data.ty)?.div_ceil(8));
    let pointers: Vec<Pointer> = match types.address_space(pointer.ty) {
        Some(space) if types.vector_len(pointer.ty).is_some() => {
            d.width(pointer.ty)?;
            let addresses = d.registers(&pointer)?.into_iter();
            addresses
                .map(|address| Pointer::plain(space, address))
                .collect()
        }
        _ => {
            let first = d.pointer(&pointer)?;
            let count = types.vector_len(data.ty).unwrap_or(1);
            (0..count)
                .map(|index| first.offset(i64::from(index) * bytes))
                .collect()
        }
    };
    let elements = lanewise::elements(d, &[mask, data])?;
    let masked = |(pointer, it): (Pointer, Vec<Reg>)| (pointer.only_if(it[0]), it[0], it[1]);
    Ok(pointers.into_iter().zip(elements).map(masked).collect())
}

/// An atomic addition of two 16-bit floats. It gives the old pair.
pub(super) fn add_pair(
    d: &mut Decoder,
    pointer: Pointer,
    format: Format,
    pair: Reg,
    semantics: Semantics,
) -> Ran<Reg> {
    d.update(pointer, 4, [pair; 2], semantics, move |old, [pair, _]| {
        let sum = |shift: u32| {
            format.encode(format.decode(old >> shift) + format.decode(pair >> shift)) << shift
        };
        sum(0) | sum(16)
    })
}

/// gfx1250's asynchronous store of `size` bytes a lane from LDS. `offset` moves both addresses.
pub(super) fn store_from_lds(d: &mut Decoder, global: Pointer, lds: Reg, size: u32, offset: i32) {
    let lds = Pointer::plain(space::LDS, lds).offset(offset.into());
    let dwords = d.load_dwords(lds, size, Semantics::PLAIN);
    d.store_dwords(
        global.offset(offset.into()),
        size,
        &dwords,
        Semantics::PLAIN,
    );
}

/// Where a scalar buffer load reads. Of its descriptor only the base, the stride and the size count
/// (CDNA4 ISA, 8.2.1).
pub(super) fn scalar_buffer(d: &mut Decoder, descriptor: [Reg; 2], offset: Reg) -> Ran<Pointer> {
    let format = descriptor_format(d)?;
    let raw = [0, 64].map(|shift| {
        any(d, 64, descriptor, move |[low, high]| {
            let whole = u128::from(high) << 64 | u128::from(low);
            let field = |(low, width): (u32, u32)| (whole >> low) as u64 & low_bits(width);
            let bytes = field(format.num_records_field())
                .saturating_mul(field(format.stride_field()).max(1));
            let bytes = bytes.min(low_bits(format.num_records_field().1));
            (build_descriptor(format, [low, 0, bytes, format.raw_word3().into()]) >> shift) as u64
        })
    });
    Buffer::at(d, raw, offset).map(Pointer::Buffer)
}

fn descriptor_format(d: &Decoder) -> Ran<DescriptorFormat> {
    let processor = d.target.processor;
    let unknown = || not_simulated(format!("a buffer descriptor on {processor}"));
    processor.descriptor_format().map_or_else(unknown, Ok)
}

fn build_descriptor(format: DescriptorFormat, [base, stride, records, flags]: [u64; 4]) -> u128 {
    let field = |value: u64, (low, width): (u32, u32)| u128::from(value & low_bits(width)) << low;
    field(base, (0, format.base_bits()))
        | field(stride, format.stride_field())
        | field(records, format.num_records_field())
        | field(format.word3_from_flags(flags as u32).into(), (96, 32))
}

fn make_descriptor(d: &mut Decoder, operands: [Operand; 4], ty: TypeId) -> Ran<Vec<Reg>> {
    let format = descriptor_format(d)?;
    let inputs = operands
        .iter()
        .map(|it| d.scalar(it))
        .collect::<Ran<Vec<_>>>()?;
    let inputs = exactly(&inputs)?;
    let mut registers = Vec::new();
    if d.module.types.address_space(ty) == Some(space::BUFFER_POINTER) {
        registers.push(d.constant(0));
    }
    for shift in [0, 64] {
        registers.push(any(d, 64, inputs, move |fields| {
            (build_descriptor(format, fields) >> shift) as u64
        }));
    }
    Ok(registers)
}
