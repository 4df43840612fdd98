//! Turns loads, stores, fences and `alloca` into steps.

use smallvec::SmallVec;
use wavegate_ir::{Flags, Inst, Op, Operand, TypeId, align_up, space};

use super::locate::{Place, locate};
use super::{Access, Address, Buffer, Data, Plain, Pointer, Scope, Semantics, Span, transfer};
use crate::bits::{bits, first_bit};
use crate::code::Role;
use crate::counters::Counter;
use crate::decode::Decoder;
use crate::group::Group;
use crate::observers::bounds::STACK_OVERFLOW;
use crate::observers::{Touch, address, progress, waits};
use crate::register::{Loaded, Reg};
use crate::report::{Halt, Ran, not_simulated};
use crate::wave::Wave;

/// The sizes that one instruction moves, from the largest.
const SIZES: [u32; 6] = [16, 12, 8, 4, 2, 1];

/// The offset and the size of each instruction that an access of `bytes` bytes becomes.
fn pieces(bytes: u32) -> impl Iterator<Item = (u32, u32)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let size = SIZES.into_iter().find(|&size| size <= bytes - offset)?;
        offset += size;
        Some((offset - size, size))
    })
}

/// The width of each register that the pieces of `bytes` bytes move.
fn piece_widths(bytes: u32) -> Vec<u32> {
    let widths =
        |(_, size): (u32, u32)| std::iter::repeat_n(8 * size.min(4), size.div_ceil(4) as usize);
    pieces(bytes).flat_map(widths).collect()
}

impl Decoder<'_> {
    pub(crate) fn memory(&mut self, inst: &Inst) -> Ran<Vec<Reg>> {
        let module = self.module;
        let semantics = |atomic: Option<&wavegate_ir::Atomic>| Semantics {
            bypasses_cache: inst.flags.contains(Flags::VOLATILE),
            ..atomic.map_or(Semantics::PLAIN, |atomic| {
                Semantics::of_atomic(module, atomic)
            })
        };
        match &inst.op {
            Op::Alloca {
                allocated,
                count,
                align,
            } => {
                let count = match count {
                    Some(count) => self.scalar(count)?,
                    None => self.constant(1),
                };
                Ok(vec![self.alloca(*allocated, count, align.unwrap_or(16))])
            }
            Op::Load { ptr, atomic, .. } => {
                let semantics = Semantics {
                    // From LLVM 22 on, type-based alias analysis says so of any access that has a type.
                    is_apart_from_copies: self.target.is_recent_llvm
                        && module.attachment(&inst.attachments, "tbaa").is_some(),
                    is_guess: atomic.is_none() && self.is_updated_atomically(ptr),
                    ..semantics(atomic.as_ref())
                };
                let pointer = self.pointer(ptr)?;
                self.load(pointer, inst.ty, semantics)
            }
            Op::Store {
                value, ptr, atomic, ..
            } => {
                let pointer = self.pointer(ptr)?;
                self.store(pointer, value, semantics(atomic.as_ref()))?;
                Ok(Vec::new())
            }
            Op::AtomicRmw {
                op,
                ptr,
                value,
                atomic,
                ..
            } => {
                let pointer = self.pointer(ptr)?;
                self.read_modify_write(*op, pointer, value, semantics(Some(atomic)))
            }
            Op::CmpXchg {
                ptr,
                expected,
                new,
                atomic,
                ..
            } => {
                let pointer = self.pointer(ptr)?;
                let old = self.exchange(pointer, expected, new, semantics(Some(atomic)))?;
                let expected = self.scalar(expected)?;
                Ok(vec![
                    old,
                    self.map(1, [old, expected], |[old, expected]| {
                        (old == expected).into()
                    }),
                ])
            }
            Op::Fence(atomic) => {
                self.fence(semantics(Some(atomic)));
                Ok(Vec::new())
            }
            other => not_simulated(format!("`{}`", other.opcode())),
        }
    }

    pub fn pointer(&mut self, operand: &Operand) -> Ran<Pointer> {
        let registers = self.registers(operand)?;
        match (self.module.types.address_space(operand.ty), &registers[..]) {
            (
                Some(
                    space @ (space::FLAT
                    | space::GLOBAL
                    | space::LDS
                    | space::CONSTANT
                    | space::PRIVATE),
                ),
                &[address],
            ) => {
                let exact = self.exact(address).filter(|_| address.is_wide());
                // A flat pointer's aperture shows only in its whole address.
                let is_foldable =
                    space != space::FLAT && address.is_wide() == (space::pointer_bits(space) == 64);
                let displaced = self
                    .displacement(address)
                    .filter(|_| is_foldable && exact.is_none());
                let (address, offset) = displaced.unwrap_or((address, 0));
                Ok(Pointer::Plain(Plain {
                    space,
                    address,
                    offset,
                    only_if: None,
                    exact,
                }))
            }
            (Some(space::BUFFER_POINTER), &[offset, low, high]) => {
                Buffer::at(self, [low, high], offset).map(Pointer::Buffer)
            }
            _ => not_simulated(format!(
                "an access through `{}`",
                self.module.type_name(operand.ty)
            )),
        }
    }

    /// A fence with the scope and the ordering of `semantics`.
    pub fn fence(&mut self, semantics: Semantics) {
        self.effect(&[], &[], move |wave, group| {
            before(wave, group, &semantics);
            if semantics.scope != Some(Scope::Wave) {
                waits::wait(wave, group, Counter::Lds, 0);
            }
            after(wave, group, &semantics);
            Ok(())
        });
    }

    /// `value` as the result of an instruction that passes through LDS without touching it, such as `ds_bpermute`.
    pub fn count_lds_result(&mut self, value: Reg, is_assembly: bool) -> Reg {
        let result = self.register(32);
        let semantics = Semantics {
            is_assembly,
            ..Semantics::PLAIN
        };
        self.compute(&[value], &[result], move |wave, group| {
            let to = wave.registers.slot(result.low);
            wave.registers.copy(
                to,
                wave.lanes_of(to),
                wave.exec,
                wave.registers.slot(value.low),
            );
            let number = wave.counters.count_lds(wave.order.time);
            await_results(wave, group, (Counter::Lds, number), &semantics, &[result]);
            Ok(())
        });
        result
    }

    pub(crate) fn alloca(&mut self, ty: TypeId, count: Reg, align: u64) -> Reg {
        let result = self.register(32);
        let size = self.module.size_of(ty);
        let limit = self.target.processor.stack_bytes(self.target.wave);
        self.effect(&[count], &[result], move |wave, group| {
            let start = align_up(wave.stack.top.into(), align.max(4));
            let most = bits(wave.exec)
                .map(|lane| wave.lane(count, lane))
                .max()
                .unwrap_or(0);
            let end = size.saturating_mul(most).saturating_add(start);
            if end > limit.into() {
                return Err(Halt::Hazard(
                    &STACK_OVERFLOW,
                    format!("the stack grows beyond its {limit} bytes"),
                ));
            }
            wave.stack.grow(end as u32);
            wave.set_uniform(result, start);
            group.spend((end - start) / 4)
        });
        result
    }

    fn stored_bytes(&self, ty: TypeId) -> Ran<u32> {
        self.widths(ty)?;
        Ok(self.module.layout(ty).map_or(0, |layout| layout.stored()) as u32)
    }

    pub fn load(&mut self, pointer: Pointer, ty: TypeId, semantics: Semantics) -> Ran<Vec<Reg>> {
        let bytes = self.stored_bytes(ty)?;
        let pieces = self.load_pieces(pointer, bytes, semantics);
        if self.widths(ty)?.iter().any(|&width| width > 32) {
            self.may_be_addresses(&pieces);
        }
        self.unpack_from_memory(&pieces, &piece_widths(bytes), ty)
    }

    /// Loads `bytes` bytes into registers of 32 bits.
    pub fn load_dwords(&mut self, pointer: Pointer, bytes: u32, semantics: Semantics) -> Vec<Reg> {
        let pieces = self.load_pieces(pointer, bytes, semantics);
        if bytes >= 8 {
            self.may_be_addresses(&pieces);
        }
        self.repack(
            &pieces,
            &piece_widths(bytes),
            &vec![32; bytes.div_ceil(4) as usize],
        )
    }

    fn load_pieces(&mut self, pointer: Pointer, bytes: u32, semantics: Semantics) -> Vec<Reg> {
        let (reads, rows) = pointer.registers();
        let mut all = Vec::new();
        for (offset, bytes) in pieces(bytes) {
            let results: SmallVec<[Reg; 4]> = (0..bytes.div_ceil(4))
                .map(|_| self.register(8 * bytes.min(4)))
                .collect();
            all.extend(&results);
            let access = Access {
                pointer,
                offset,
                bytes,
                semantics,
            };
            let writes = results.clone();
            self.push_run(
                Role::Load { pointer: rows },
                &reads,
                &writes,
                move |wave, group| load(wave, group, &access, &results),
            );
            self.note_polling(&semantics);
        }
        all
    }

    pub fn store(&mut self, pointer: Pointer, value: &Operand, semantics: Semantics) -> Ran {
        let bytes = self.stored_bytes(value.ty)?;
        let pieces = self.pack_for_memory(value, &piece_widths(bytes))?;
        self.store_pieces(pointer, bytes, &pieces, semantics);
        Ok(())
    }

    /// Stores the first `bytes` bytes of registers of 32 bits.
    pub fn store_dwords(
        &mut self,
        pointer: Pointer,
        bytes: u32,
        dwords: &[Reg],
        semantics: Semantics,
    ) {
        let pieces = self.repack(dwords, &vec![32; dwords.len()], &piece_widths(bytes));
        self.store_pieces(pointer, bytes, &pieces, semantics);
    }

    fn store_pieces(
        &mut self,
        pointer: Pointer,
        bytes: u32,
        registers: &[Reg],
        semantics: Semantics,
    ) {
        let (address, rows) = pointer.registers();
        let mut registers = registers.iter().copied();
        for (offset, bytes) in pieces(bytes) {
            let values: SmallVec<[Reg; 4]> = registers
                .by_ref()
                .take(bytes.div_ceil(4) as usize)
                .collect();
            let access = Access {
                pointer,
                offset,
                bytes,
                semantics,
            };
            let reads = [&address[..], &values].concat();
            self.push_run(
                Role::Store { pointer: rows },
                &reads,
                &[],
                move |wave, group| store(wave, group, &access, &values),
            );
        }
    }
}

/// The release half of an access or a fence, with the waits that LLVM adds for it.
#[inline(always)]
pub(super) fn before(wave: &mut Wave, group: &mut Group, semantics: &Semantics) {
    let Some(scope) = semantics
        .scope
        .filter(|&scope| semantics.releases && scope != Scope::Wave)
    else {
        return;
    };
    if group.launch.target.is_recent_llvm {
        waits::wait_for_tracked(wave, group, |_| true);
    }
    waits::wait(wave, group, Counter::Lds, 0);
    group.release(wave, scope);
}

/// The acquire half.
#[inline(always)]
pub(super) fn after(wave: &mut Wave, group: &mut Group, semantics: &Semantics) {
    if let Some(scope) = semantics.scope.filter(|_| semantics.acquires) {
        group.acquire(wave, scope);
    }
}

/// The address of each lane of a span that other waves can see.
pub(super) fn shared_addresses<'s>(
    place: Place<'s>,
    span: &'s Span,
) -> impl Iterator<Item = Address> + 's {
    bits(span.mask).filter_map(move |lane| match place {
        Place::Global(..) => Some(Address::Global(span.address(lane))),
        Place::Lds => Some(Address::Lds(span.offsets[lane])),
        Place::BeyondLds | Place::Stack => None,
    })
}

/// Which memories one instruction has touched.
#[derive(Default)]
pub(super) struct Touched {
    pub global: bool,
    lds: bool,
}

impl Touched {
    /// Notes a span, and makes the wait that LLVM puts before it.
    #[inline(always)]
    pub fn note(
        &mut self,
        wave: &mut Wave,
        group: &mut Group,
        place: Place,
        span: &Span,
        semantics: &Semantics,
    ) {
        self.global |= matches!(place, Place::Global(..));
        self.lds |= matches!(place, Place::Lds);
        let is_seen = !semantics.is_apart_from_copies && !semantics.is_assembly;
        if wave.is_watched && matches!(place, Place::Lds) && is_seen {
            waits::wait_if_aliased(wave, group, span.offsets[first_bit(span.mask)]);
        }
    }

    /// Counts the instruction, and says where if it is one that the counters see.
    #[inline(always)]
    pub fn count(
        &self,
        wave: &mut Wave,
        group: &Group,
        access: &Access,
        returns: bool,
    ) -> Option<(Counter, u64)> {
        let semantics = &access.semantics;
        if self.lds {
            let number = wave.counters.count_lds(wave.order.time);
            wave.order.tick();
            return Some((Counter::Lds, number));
        }
        if semantics.is_scalar {
            return Some((Counter::Scalar, wave.counters.count(Counter::Scalar)));
        }
        let is_vector = match access.pointer {
            Pointer::Buffer(_) => true,
            // A load of the same address in all lanes may be a scalar load.
            Pointer::Plain(plain) => {
                self.global && (semantics.is_assembly || !wave.is_uniform(plain.address))
            }
        };
        let is_counted = returns || group.launch.stores_count_in_vmcnt;
        (is_vector && is_counted).then(|| (Counter::Memory, wave.counters.count(Counter::Memory)))
    }
}

/// Notes when the results of the instruction that was counted as `counted` arrive.
#[inline(always)]
pub(super) fn await_results(
    wave: &mut Wave,
    group: &mut Group,
    counted: (Counter, u64),
    semantics: &Semantics,
    results: &[Reg],
) {
    let (counter, number) = counted;
    if semantics.is_assembly {
        wave.counters.note_assembly(counter, number);
        wave.is_watched = true;
    } else if counter == Counter::Lds {
        // Only a barrier can tell whether the wait for the first use has come yet.
        if wave.step.spans_barrier {
            wave.counters.across_barrier = number;
        } else {
            waits::retire(wave, group, counter, number);
        }
        return;
    }
    if wave.is_watched {
        let assembly = semantics.is_assembly.then_some(wave.step.site);
        for row in results.iter().flat_map(|result| result.rows()) {
            wave.registers.mark_loaded(
                wave.registers.slot(row),
                Loaded {
                    counter,
                    number,
                    assembly,
                },
            );
        }
    }
}

vectorised! {
    fn load(wave: &mut Wave, group: &mut Group, access: &Access, results: &[Reg]) -> Ran {
        let semantics = &access.semantics;
        let touch = Touch::of(semantics, false, wave);
        let is_poll = touch.is_atomic() && !semantics.is_guess && wave.step.is_used;
        let mut data = Data::new();
        let mut touched = Touched::default();
        let mut first_address = 0;
        let negative = locate(wave, group, access, false, &mut |wave, group, place, span| {
            touched.note(wave, group, place, span, semantics);
            if is_poll {
                first_address = span.address(first_bit(span.mask));
                if group.passes_signals() {
                    group.receive(wave, semantics, shared_addresses(place, span));
                }
            }
            transfer::load(wave, group, place, span, touch, &mut data)
        })?;
        if negative != 0 {
            address::undefine_negative(wave, negative, results.len(), &mut data);
        }
        for (row, &result) in results.iter().enumerate() {
            wave.set_row(result, &data.rows[row]);
            if let Some(undefined) = &data.undefined[row] {
                wave.undefine_bits(result, undefined);
            } else {
                wave.note_if_uniform(result);
            }
        }
        if let Some(counted) = touched.count(wave, group, access, true) {
            await_results(wave, group, counted, semantics, results);
        }
        after(wave, group, semantics);
        if is_poll {
            progress::poll(wave, (first_address, &data.rows[..results.len()]), touched.global);
            group.spend(progress::POLL_STEPS)?;
        }
        Ok(())
    }
}

vectorised! {
    fn store(wave: &mut Wave, group: &mut Group, access: &Access, values: &[Reg]) -> Ran {
        let semantics = &access.semantics;
        let touch = Touch::of(semantics, true, wave);
        let mut data = Data::new();
        for (row, &value) in values.iter().enumerate() {
            data.rows[row] = *wave.row(value);
            data.undefined[row] = wave.undefined_bits(value).map(|undefined| Box::new(*undefined));
        }
        before(wave, group, semantics);
        let is_signal = !touch.is_plain() && access.bytes <= 8 && group.passes_signals();
        let mut touched = Touched::default();
        let negative = locate(wave, group, access, true, &mut |wave, group, place, span| {
            touched.note(wave, group, place, span, semantics);
            transfer::store(wave, group, place, span, touch, &data)?;
            if is_signal {
                group.send(wave, semantics, shared_addresses(place, span));
            }
            Ok(())
        })?;
        if negative != 0 {
            address::report_negative_store(wave, group, negative);
        }
        touched.count(wave, group, access, false);
        Ok(())
    }
}
