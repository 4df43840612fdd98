//! Loads, stores, atomics and direct copies.

use wavegate_amdgpu::asm::{Action, AluType, MemoryInstruction, Segment};
use wavegate_amdgpu::intrinsic::{BufferForm, BufferOp, CopyForm, IntrinsicId};
use wavegate_gpu::{CacheScope, DirectCopy};
use wavegate_ir::build::{Synchronization, Ty, Val};
use wavegate_ir::{BinaryOp, CastOp, Flags, Ordering, RmwOp, space};

use super::lifter::Lifter;
use crate::replace::{dwords_type, word};

const LDS: Ty = Ty::Ptr(space::LDS);
/// The bit of an atomic's policy that asks for the old value. LLVM sets it by itself.
const RETURNS: u32 = 1;

/// Where an access goes, without the instruction's constant offset.
enum Place {
    Pointer(Val),
    /// The descriptor, perhaps an index, and both offsets.
    Buffer(BufferForm, Vec<Val>),
}

impl Lifter<'_, '_> {
    pub(super) fn memory(&mut self, memory: &MemoryInstruction) -> Option<()> {
        if memory.high_half.is_some() {
            return None;
        }
        self.has_effect = true;
        let place = self.place(memory)?;
        let ty = if memory.size < 4 {
            Ty::Int(memory.size * 8)
        } else {
            dwords_type(memory.size / 4)
        };
        match memory.action {
            Action::Load => {
                let mut dwords = Vec::new();
                for &offset in &memory.offsets {
                    let mut value = self.load(memory, &place, offset, ty.clone());
                    if memory.size < 4 {
                        let extension = if memory.is_signed {
                            CastOp::SExt
                        } else {
                            CastOp::ZExt
                        };
                        value = self.code.cast(extension, &value, Ty::I32);
                    }
                    dwords.extend(self.code.unpack(&value));
                }
                let value = self.code.vector_or_scalar(&dwords);
                self.write(memory.result.as_ref()?, value)
            }
            Action::Store if memory.data.len() == memory.offsets.len() => {
                for (data, &offset) in memory.data.iter().zip(&memory.offsets) {
                    let value = self.read(data, ty.clone())?;
                    self.store(memory, &place, offset, &value);
                }
                Some(())
            }
            Action::TransposeLoad(load) => {
                let Place::Pointer(pointer) = self.moved_place(&place, memory.offsets[0]) else {
                    return None;
                };
                let ty = if load.element_bits() == 16 {
                    Ty::vector(memory.size / 2, Ty::I16)
                } else {
                    ty
                };
                let value = self
                    .code
                    .call_overload(ty.clone(), load.name(), &[&ty], &[&pointer]);
                self.write(memory.result.as_ref()?, value)
            }
            Action::Atomic(op, element) => self.atomic(memory, &place, op, element),
            Action::CopyToLds(DirectCopy::WaveAddress) => self.copy(memory, place),
            _ => None,
        }
    }

    fn place(&mut self, memory: &MemoryInstruction) -> Option<Place> {
        let address = memory.address.as_ref();
        let pointer = match (memory.segment, &memory.base) {
            (Segment::Lds, _) => self.read(address?, LDS)?,
            (Segment::Flat, None) => self.read(address?, Ty::Ptr(space::FLAT))?,
            (Segment::Global, None) => self.read(address?, Ty::Ptr(space::GLOBAL))?,
            (Segment::Global, Some(base)) => {
                let base = self.read(base, Ty::Ptr(space::GLOBAL))?;
                let offset = self.read(address?, Ty::I32)?;
                let offset = self.code.cast(CastOp::ZExt, &offset, Ty::I64);
                self.code.offset(&base, &offset)
            }
            (Segment::Buffer, Some(descriptor)) => {
                let form = BufferForm {
                    is_struct: memory.has_index,
                    is_pointer: matches!(self.held(descriptor)?.ty(), Ty::Ptr(_)),
                };
                let ty = if form.is_pointer {
                    Ty::Ptr(space::BUFFER_DESCRIPTOR)
                } else {
                    dwords_type(4)
                };
                let mut operands = vec![self.read(descriptor, ty)?];
                let count = u32::from(memory.has_index) + u32::from(memory.has_offset);
                if count > 0 {
                    let lane_part = self.read(address?, dwords_type(count))?;
                    operands.extend(self.code.unpack(&lane_part));
                }
                operands.extend((!memory.has_offset).then(|| word(0)));
                operands.push(match &memory.soffset {
                    Some(soffset) => self.read(soffset, Ty::I32)?,
                    None => word(0),
                });
                return Some(Place::Buffer(form, operands));
            }
            _ => return None,
        };
        Some(Place::Pointer(pointer))
    }

    fn moved_place(&mut self, place: &Place, offset: i32) -> Place {
        match place {
            Place::Pointer(pointer) if offset == 0 => Place::Pointer(pointer.clone()),
            Place::Pointer(pointer) => Place::Pointer(self.code.offset(pointer, &Val::i32(offset))),
            Place::Buffer(form, operands) => {
                let mut operands = operands.clone();
                let voffset = operands.len() - 2;
                operands[voffset] =
                    self.code
                        .op_with(BinaryOp::Add, &operands[voffset], offset as u32);
                Place::Buffer(*form, operands)
            }
        }
    }

    /// LLVM takes a volatile access past every cache.
    fn flags(&self, memory: &MemoryInstruction) -> Flags {
        let policy = self.code.port.from.cache_encoding().decode(memory.policy);
        if policy.scope > CacheScope::Wave {
            Flags::VOLATILE
        } else {
            Flags::default()
        }
    }

    fn load(&mut self, memory: &MemoryInstruction, place: &Place, offset: i32, ty: Ty) -> Val {
        let flags = self.flags(memory);
        match self.moved_place(place, offset) {
            Place::Pointer(pointer) => self.code.load_with(flags, ty, &pointer, memory.size.min(4)),
            Place::Buffer(form, operands) => {
                self.buffer_call(form, BufferOp::Load, ty, None, &operands, memory.policy)
            }
        }
    }

    fn store(&mut self, memory: &MemoryInstruction, place: &Place, offset: i32, value: &Val) {
        let flags = self.flags(memory);
        match self.moved_place(place, offset) {
            Place::Pointer(pointer) => {
                self.code
                    .store_with(flags, value, &pointer, memory.size.min(4))
            }
            Place::Buffer(form, operands) => {
                self.buffer_call(
                    form,
                    BufferOp::Store,
                    Ty::Void,
                    Some(value),
                    &operands,
                    memory.policy,
                );
            }
        }
    }

    fn buffer_call(
        &mut self,
        form: BufferForm,
        op: BufferOp,
        result: Ty,
        data: Option<&Val>,
        operands: &[Val],
        policy: u32,
    ) -> Val {
        let overload = data.map_or(&result, Val::ty).clone();
        let policy = word(policy);
        let arguments: Vec<&Val> = data.into_iter().chain(operands).chain([&policy]).collect();
        self.code.call_overload(
            result,
            &IntrinsicId::Buffer(form, op).name(),
            &[&overload],
            &arguments,
        )
    }

    fn atomic(
        &mut self,
        memory: &MemoryInstruction,
        place: &Place,
        op: RmwOp,
        element: AluType,
    ) -> Option<()> {
        let ty = match element {
            AluType::F16 => Ty::vector(2, Ty::F16),
            AluType::Bf16 => Ty::vector(2, Ty::BF16),
            AluType::F32 => Ty::F32,
            AluType::F64 => Ty::F64,
            _ => Ty::Int(memory.size * 8),
        };
        let ([data], &[offset]) = (&memory.data[..], &memory.offsets[..]) else {
            return None;
        };
        let value = self.read(data, ty.clone())?;
        let old = match self.moved_place(place, offset) {
            Place::Pointer(pointer) => {
                let policy = self
                    .code
                    .port
                    .from
                    .cache_encoding()
                    .decode_atomic(memory.policy);
                let scope = if policy.scope == CacheScope::System {
                    ""
                } else {
                    "agent"
                };
                let synchronization = Synchronization::new(Ordering::Monotonic, scope);
                self.code
                    .atomic_rmw(op, &pointer, &value, synchronization, memory.size)
            }
            Place::Buffer(form, operands) => self.buffer_call(
                form,
                BufferOp::Atomic(op),
                ty,
                Some(&value),
                &operands,
                memory.policy & !RETURNS,
            ),
        };
        match &memory.result {
            Some(result) => self.write(result, old),
            None => Some(()),
        }
    }

    fn copy(&mut self, memory: &MemoryInstruction, place: Place) -> Option<()> {
        let m0 = self.m0.clone()?;
        let lds = self.reinterpreted(&m0, LDS)?;
        let (form, mut arguments) = match place {
            Place::Pointer(pointer) => (CopyForm::Global { is_async: false }, vec![pointer]),
            Place::Buffer(form, operands) => (
                CopyForm::Buffer {
                    form,
                    is_async: false,
                },
                operands,
            ),
        };
        arguments.splice(1..1, [lds, word(memory.size)]);
        arguments.extend([Val::i32(memory.offsets[0]), word(memory.policy)]);
        self.effect(IntrinsicId::Copy(form), &Vec::from_iter(&arguments));
        Some(())
    }
}
