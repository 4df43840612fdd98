//! Addresses, loads, stores, atomics and fences.

use std::sync::Arc;

use wavegate_ir::{Inst, Op, Operand, Ordering, RmwOp, TypeId, align_up, space};

use super::{Decoder, shape};
use crate::float::Format;
use crate::group::Group;
use crate::lds::Writer;
use crate::memory::Address;
use crate::ops::buffer::Buffer;
use crate::program::{Reg, bits, low_bits, signed};
use crate::report::{Access, Halt, HazardKind, Ran, not_simulated};
use crate::wave::Wave;

/// Where each lane's access starts.
#[derive(Clone, Copy)]
pub(crate) enum Pointer {
    Plain { space: u32, address: Reg },
    Buffer(Buffer),
}

/// One register's bytes within an access.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub register: Reg,
    pub offset: u64,
    pub length: usize,
}

impl Pointer {
    /// The address of the `length` bytes at `offset` in `lane`'s access of `whole` bytes.
    #[inline]
    pub fn address(
        &self,
        wave: &Wave,
        lane: usize,
        offset: u64,
        length: usize,
        whole: u64,
    ) -> Ran<Address> {
        match self {
            Self::Plain { space, address } => Ok(Address::of(
                *space,
                wave.get(*address)[lane].wrapping_add(offset),
            )),
            Self::Buffer(buffer) => buffer.address(wave, lane, offset, length as u64, whole),
        }
    }

    pub fn registers(&self) -> Vec<Reg> {
        match self {
            Self::Plain { address, .. } => vec![*address],
            Self::Buffer(buffer) => buffer.registers(),
        }
    }

    /// Whether the access counts in `vmcnt`. One at the same address in all lanes may be a scalar load.
    fn is_vector_memory(&self, wave: &Wave) -> bool {
        let Self::Plain { space, address } = *self else {
            return true;
        };
        let first = wave.first(address);
        matches!(Address::of(space, first), Address::Global(_))
            && bits(wave.exec).any(|lane| wave.get(address)[lane] != first)
    }
}

/// The wait that LLVM puts before an access of an LDS variable that one of its own copies may be writing.
fn wait_if_aliased(wave: &mut Wave, group: &mut Group, pointer: &Pointer, starts: &[u32]) {
    let Pointer::Plain { space, address } = *pointer else {
        return;
    };
    if let (true, Address::Lds(at)) = (
        wave.copies.any_in_flight(),
        Address::of(space, wave.first(address)),
    ) {
        let variable = |at: u32| starts.partition_point(|&start| start <= at);
        wave.copies.land_tracked(
            |copy| {
                copy.bytes
                    .iter()
                    .any(|range| variable(range.start) == variable(at))
            },
            wave.signalled,
            &mut group.lds,
        );
    }
}

/// The read of uninitialised LDS that `lane`'s value in one of `registers` comes from.
fn origin(wave: &mut Wave, registers: &[Reg], lane: usize) -> Option<Access> {
    let site = registers.iter().find_map(|&register| {
        Some(*wave.shadow(register))
            .filter(|shadow| shadow.tainted >> lane & 1 == 1)?
            .origin
    })?;
    Some(Access {
        site,
        ..wave.access(lane)
    })
}

impl Decoder<'_> {
    pub(super) fn memory(&mut self, inst: &Inst) -> Ran<Vec<Reg>> {
        // From LLVM 22 on, type-based alias analysis takes such an access to be apart from every copy.
        let is_seen = !(self.launch.is_recent_llvm
            && self.module.attachment(&inst.attachments, "tbaa").is_some());
        match &inst.op {
            Op::GetElementPtr {
                source,
                base,
                indices,
            } => self.element_pointer(*source, base, indices),
            Op::Alloca {
                allocated,
                count,
                align,
            } => self.alloca(*allocated, count.as_ref(), align.unwrap_or(16)),
            Op::Load { ptr, atomic, .. } => self
                .pointer(ptr)
                .and_then(|pointer| self.load(pointer, inst.ty, atomic.is_some(), is_seen)),
            Op::Store {
                value, ptr, atomic, ..
            } => {
                let pointer = self.pointer(ptr)?;
                self.store(
                    pointer,
                    value,
                    if atomic.is_some() {
                        Writer::Atomic
                    } else {
                        Writer::Store
                    },
                )
                .map(|()| Vec::new())
            }
            Op::AtomicRmw { op, ptr, value, .. } => self
                .pointer(ptr)
                .and_then(|pointer| self.read_modify_write(*op, pointer, value)),
            Op::CmpXchg {
                ptr, expected, new, ..
            } => {
                let pointer = self.pointer(ptr)?;
                let old = self.exchange(pointer, expected, new)?;
                let expected = self.scalar(expected)?;
                Ok(vec![
                    old,
                    self.map([old, expected], |[old, expected]| (old == expected).into()),
                ])
            }
            Op::Fence(atomic) => {
                let is_local = ["wavefront", "singlethread"]
                    .iter()
                    .any(|scope| self.module.text(atomic.scope).starts_with(scope));
                if self.launch.is_recent_llvm && !is_local && atomic.ordering != Ordering::Acquire {
                    self.on_copies(|copies, epoch, lds| copies.land_tracked(|_| true, epoch, lds));
                }
                Ok(Vec::new())
            }
            other => not_simulated(format!("`{}`", other.opcode())),
        }
    }

    pub fn pointer(&mut self, operand: &Operand) -> Ran<Pointer> {
        match (
            self.module.types.address_space(operand.ty),
            &self.registers(operand)?[..],
        ) {
            (
                Some(
                    space @ (space::FLAT
                    | space::GLOBAL
                    | space::LDS
                    | space::CONSTANT
                    | space::PRIVATE),
                ),
                &[address],
            ) => Ok(Pointer::Plain { space, address }),
            (Some(space::BUFFER_POINTER), &[offset, low, high]) => {
                Buffer::at(self, [low, high], offset).map(Pointer::Buffer)
            }
            _ => not_simulated(format!(
                "an access through `{}`",
                self.module.type_name(operand.ty)
            )),
        }
    }

    fn element_pointer(
        &mut self,
        source: TypeId,
        base: &Operand,
        indices: &[Operand],
    ) -> Ran<Vec<Reg>> {
        let Some((mut fixed, terms)) = shape::offsets(self.module, source, indices) else {
            return not_simulated("this `getelementptr`");
        };
        let widths = self.widths(self.module.types.scalar(base.ty))?;
        let mask = low_bits(widths[0]);
        let mut pointers = self.registers(base)?;
        let rest = if widths.len() > 1 {
            pointers.split_off(1)
        } else {
            Vec::new()
        };
        for (index, scale) in terms {
            let width = self.width(index.ty)?;
            if let Some(value) = self.module.int(index.value) {
                fixed =
                    fixed.wrapping_add((signed(value as u64, width) as u64).wrapping_mul(scale));
                continue;
            }
            let indices = self.registers(&index)?;
            let add = move |[at, index]: [u64; 2]| {
                at.wrapping_add((signed(index, width) as u64).wrapping_mul(scale)) & mask
            };
            pointers = (0..indices.len().max(pointers.len()))
                .map(|each| {
                    self.map(
                        [
                            pointers[each % pointers.len()],
                            indices[each % indices.len()],
                        ],
                        add,
                    )
                })
                .collect();
        }
        let moved = pointers.into_iter().map(|pointer| {
            if fixed == 0 {
                pointer
            } else {
                self.map([pointer], move |[at]| at.wrapping_add(fixed) & mask)
            }
        });
        Ok(moved.chain(rest).collect())
    }

    fn alloca(&mut self, ty: TypeId, count: Option<&Operand>, align: u64) -> Ran<Vec<Reg>> {
        let count = if let Some(count) = count {
            self.scalar(count)?
        } else {
            self.constant(1)
        };
        let result = self.register();
        let size = self.module.size_of(ty);
        let limit = self.launch.processor.stack_bytes(self.launch.wave);
        self.effect(&[count], move |wave, _| {
            let start = align_up(wave.stack_top.into(), align);
            let most = bits(wave.exec)
                .map(|lane| wave.get(count)[lane])
                .max()
                .unwrap_or(0);
            let end = u32::try_from(size.saturating_mul(most).saturating_add(start))
                .ok()
                .filter(|&end| end <= limit);
            wave.stack_top = end.ok_or_else(|| {
                Halt::Hazard(
                    HazardKind::OutOfBounds,
                    format!("the stack grows beyond its {limit} bytes"),
                )
            })?;
            wave.stacks.iter_mut().for_each(|stack| {
                stack.resize(stack.len().max(wave.stack_top as usize), (0, false))
            });
            wave.set(result, &[start; 64]);
            Ok(())
        });
        Ok(vec![result])
    }

    /// The width of the pieces in which a value of type `ty` is moved, if not those of its own registers.
    fn piece_bits(&self, pointer: &Pointer, ty: TypeId) -> Option<(u32, usize)> {
        let bytes = self.module.layout(ty)?.stored();
        let width = match pointer {
            Pointer::Buffer(_) if bytes % 4 == 0 => 32,
            _ if shape::cells(self.module, ty).is_none() => 8,
            _ => return None,
        };
        Some((width, (bytes * 8 / u64::from(width)) as usize))
    }

    fn cells(&self, registers: &[Reg], ty: TypeId, pieces: Option<(u32, usize)>) -> Vec<Cell> {
        let even = |(width, count): (u32, usize)| {
            (0..count as u64)
                .map(|index| (index * u64::from(width / 8), width as usize / 8))
                .collect()
        };
        let places: Vec<_> = pieces
            .map(even)
            .or_else(|| shape::cells(self.module, ty))
            .unwrap_or_default();
        registers
            .iter()
            .zip(places)
            .map(|(&register, (offset, length))| Cell {
                register,
                offset,
                length,
            })
            .collect()
    }

    /// `is_seen` says whether LLVM takes the load to touch what its copies write.
    pub fn load(
        &mut self,
        pointer: Pointer,
        ty: TypeId,
        is_atomic: bool,
        is_seen: bool,
    ) -> Ran<Vec<Reg>> {
        let pieces = self.piece_bits(&pointer, ty);
        let registers = if let Some((_, count)) = pieces {
            (0..count).map(|_| self.register()).collect()
        } else {
            self.fresh(ty)?
        };
        let cells = self.cells(&registers, ty, pieces);
        let whole = self.module.layout(ty).map_or(0, |layout| layout.stored());
        let (starts, is_buffer): (Arc<[u32]>, _) = (
            self.image.lds_starts.as_slice().into(),
            matches!(pointer, Pointer::Buffer(_)),
        );
        self.effect(&pointer.registers(), move |wave, group| {
            if is_seen {
                wait_if_aliased(wave, group, &pointer, &starts);
            }
            let number = if pointer.is_vector_memory(wave) {
                wave.copies
                    .count(if is_buffer { 1 } else { whole.div_ceil(16) })
            } else {
                0
            };
            for cell in &cells {
                let mut values = [0; 64];
                let mut tainted = 0;
                for lane in bits(wave.exec) {
                    let (value, is_tainted) = group.load(
                        wave,
                        lane,
                        pointer.address(wave, lane, cell.offset, cell.length, whole)?,
                        cell.length,
                        is_atomic,
                    );
                    values[lane] = value;
                    tainted |= u64::from(is_tainted) << lane;
                }
                wave.set(cell.register, &values);
                wave.taint(cell.register, tainted, Some(wave.site));
                wave.shadow(cell.register).load = number;
            }
            Ok(())
        });
        match (pieces, self.widths(ty)?) {
            (Some((width, _)), _) => self.join(&registers, width, ty),
            (None, widths) => {
                let cut = |(register, width): (Reg, u32)| {
                    if width % 8 == 0 {
                        register
                    } else {
                        self.map([register], move |[value]| value & low_bits(width))
                    }
                };
                Ok(registers.into_iter().zip(widths).map(cut).collect())
            }
        }
    }

    pub fn store(&mut self, pointer: Pointer, value: &Operand, writer: Writer) -> Ran {
        let pieces = self.piece_bits(&pointer, value.ty);
        let registers = if let Some((width, _)) = pieces {
            self.split(value, width)?
        } else {
            self.registers(value)?
        };
        let cells = self.cells(&registers, value.ty, pieces);
        let whole = self
            .module
            .layout(value.ty)
            .map_or(0, |layout| layout.stored());
        let (starts, counts): (Arc<[u32]>, _) = (
            self.image.lds_starts.as_slice().into(),
            self.launch.processor.stores_count_in_vmcnt(),
        );
        self.effect(
            &[pointer.registers(), registers].concat(),
            move |wave, group| {
                wait_if_aliased(wave, group, &pointer, &starts);
                if counts && pointer.is_vector_memory(wave) {
                    wave.copies.count(whole.div_ceil(16));
                }
                for (lane, cell) in
                    bits(wave.exec).flat_map(|lane| cells.iter().map(move |cell| (lane, cell)))
                {
                    let from = if group.has_taint {
                        origin(wave, &[cell.register], lane)
                    } else {
                        None
                    };
                    let address = pointer.address(wave, lane, cell.offset, cell.length, whole)?;
                    let value = wave.get(cell.register)[lane];
                    group.store(wave, lane, address, cell.length, (value, from), writer);
                }
                Ok(())
            },
        );
        Ok(())
    }

    /// Replaces `bytes` bytes by `function` of them and of `inputs`, one lane after another. Returns the old value.
    fn update(
        &mut self,
        pointer: Pointer,
        bytes: usize,
        inputs: [Reg; 2],
        function: impl Fn(u64, [u64; 2]) -> u64 + Send + Sync + 'static,
    ) -> Ran<Reg> {
        if bytes > 8 {
            return not_simulated("an atomic operation on more than 64 bits");
        }
        let (result, starts): (_, Arc<[u32]>) =
            (self.register(), self.image.lds_starts.as_slice().into());
        self.effect(
            &[pointer.registers(), inputs.to_vec()].concat(),
            move |wave, group| {
                wait_if_aliased(wave, group, &pointer, &starts);
                let mut values = [0; 64];
                let mut tainted = 0;
                for lane in bits(wave.exec) {
                    let address = pointer.address(wave, lane, 0, bytes, bytes as u64)?;
                    let (old, is_tainted) = group.load(wave, lane, address, bytes, true);
                    let from =
                        origin(wave, &inputs, lane).or(is_tainted.then(|| wave.access(lane)));
                    let new = function(old, inputs.map(|input| wave.get(input)[lane]));
                    group.store(wave, lane, address, bytes, (new, from), Writer::Atomic);
                    values[lane] = old;
                    tainted |= u64::from(is_tainted) << lane;
                }
                wave.set(result, &values);
                wave.taint(result, tainted, Some(wave.site));
                Ok(())
            },
        );
        Ok(result)
    }

    pub fn exchange(&mut self, pointer: Pointer, expected: &Operand, new: &Operand) -> Ran<Reg> {
        let inputs = [self.scalar(expected)?, self.scalar(new)?];
        let bytes = self.module.size_of(new.ty) as usize;
        self.update(pointer, bytes, inputs, |old, [expected, new]| {
            if old == expected { new } else { old }
        })
    }

    pub fn read_modify_write(
        &mut self,
        op: RmwOp,
        pointer: Pointer,
        value: &Operand,
    ) -> Ran<Vec<Reg>> {
        let width = self.width(value.ty)?;
        let bytes = self.module.size_of(value.ty) as usize;
        let format = if op.is_float() {
            self.format(value.ty)?
        } else {
            Format::Double
        };
        let packed = self.split(value, 64)?[0];
        let old = self.update(pointer, bytes, [packed; 2], move |old, [given, _]| {
            let element = |shift: u32| {
                (combine(
                    op,
                    old >> shift & low_bits(width),
                    given >> shift & low_bits(width),
                    width,
                    format,
                ) & low_bits(width))
                    << shift
            };
            (0..bytes as u32 * 8)
                .step_by(width as usize)
                .map(element)
                .sum()
        })?;
        self.join(&[old], 64, value.ty)
    }
}

fn combine(op: RmwOp, old: u64, given: u64, width: u32, format: Format) -> u64 {
    let a = format.decode(old);
    let b = format.decode(given);
    match op {
        RmwOp::Xchg => given,
        RmwOp::Add => old.wrapping_add(given),
        RmwOp::Sub => old.wrapping_sub(given),
        RmwOp::And => old & given,
        RmwOp::Nand => !(old & given),
        RmwOp::Or => old | given,
        RmwOp::Xor => old ^ given,
        RmwOp::Max => signed(old, width).max(signed(given, width)) as u64,
        RmwOp::Min => signed(old, width).min(signed(given, width)) as u64,
        RmwOp::UMax => old.max(given),
        RmwOp::UMin => old.min(given),
        RmwOp::UIncWrap => {
            if old >= given {
                0
            } else {
                old + 1
            }
        }
        RmwOp::UDecWrap => {
            if old == 0 || old > given {
                given
            } else {
                old - 1
            }
        }
        RmwOp::USubCond => old.checked_sub(given).unwrap_or(old),
        RmwOp::USubSat => old.saturating_sub(given),
        RmwOp::FAdd => format.encode(a + b),
        RmwOp::FSub => format.encode(a - b),
        RmwOp::FMaximum | RmwOp::FMinimum if a.is_nan() || b.is_nan() => format.encode(f64::NAN),
        RmwOp::FMax | RmwOp::FMaximum | RmwOp::FMaximumNum => format.encode(a.max(b)),
        RmwOp::FMin | RmwOp::FMinimum | RmwOp::FMinimumNum => format.encode(a.min(b)),
    }
}
