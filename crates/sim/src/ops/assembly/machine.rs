//! The hardware registers that one call of assembly names, as the decoder's registers that hold their values.

use rustc_hash::FxHashMap;
use wavegate_amdgpu::asm::{Assembly, RegisterFile, Special, Term};
use wavegate_ir::{BinaryOp, TypeId};

use super::known;
use crate::code::Role;
use crate::decode::Decoder;
use crate::float::Format;
use crate::ops::{arithmetic, cross_lane, exactly, unknown_form};
use crate::register::Reg;
use crate::report::{Ran, not_simulated};
use crate::switched_off;

/// One dword of hardware register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Slot {
    /// Of the registers that LLVM chooses for a binding.
    Bound(usize, u32),
    Numbered(RegisterFile, u32),
    Vcc(u32),
    Exec(u32),
    M0,
    Scc,
    Null,
}

pub(super) struct Machine<'a, 'm> {
    pub d: &'a mut Decoder<'m>,
    assembly: &'a Assembly<'a>,
    slots: FxHashMap<Slot, Reg>,
    /// The values of bindings that no statement has taken apart into dwords.
    whole: FxHashMap<usize, (Vec<Reg>, TypeId)>,
    /// What the current instruction writes. It reads all its sources first.
    writes: Vec<(Slot, Reg)>,
    /// The halves of EXEC at the start.
    first_exec: [Reg; 2],
}

impl<'a, 'm> Machine<'a, 'm> {
    pub fn new(d: &'a mut Decoder<'m>, assembly: &'a Assembly<'a>) -> Ran<Self> {
        let first_exec = [0, 32].map(|low| {
            d.by_wave(32, &[], move |wave, _| {
                (wave.exec & !wave.switched_off) >> low & 0xFFFF_FFFF
            })
        });
        let mut machine = Self {
            d,
            assembly,
            slots: [0, 1]
                .map(|half| (Slot::Exec(half), first_exec[half as usize]))
                .into_iter()
                .collect(),
            whole: FxHashMap::default(),
            writes: Vec::new(),
            first_exec,
        };
        for (number, binding) in assembly.bindings.iter().enumerate() {
            let Some(argument) = binding.argument else {
                continue;
            };
            let home = assembly.home(number);
            let mut value = machine.d.registers(&argument)?;
            if machine.is_lane_mask(number) {
                let mask = cross_lane::ballot(machine.d, value[0]);
                machine.write_mask(Term::Bound(home), mask)?;
                continue;
            }
            if assembly.is_scalar(number) {
                // LLVM moves a divergent value into an SGPR with `v_readfirstlane`.
                for part in &mut value {
                    *part = cross_lane::read_first_lane(machine.d, *part);
                }
            }
            machine.whole.insert(home, (value, argument.ty));
            if known(assembly.bindings.get(home))?
                .constraint
                .register()
                .is_some()
            {
                machine.take_apart(home)?;
            }
        }
        machine.commit();
        if let Some(&m0) = machine.slots.get(&Slot::M0) {
            machine.set_m0(m0);
        }
        Ok(machine)
    }

    /// The call's result.
    pub fn results(mut self) -> Ran<Vec<Reg>> {
        if let Some(exec) = self.narrowed_exec() {
            self.d
                .push_run(Role::SetExec, &[exec], &[], move |wave, _| {
                    switched_off::set_exec(wave, wave.first(exec))
                });
        }
        let mut results = Vec::new();
        for number in 0..self.assembly.result_count() {
            let ty = self.assembly.bindings[number].ty;
            if self.is_lane_mask(number) {
                results.push(self.own_bit(Term::Bound(number))?);
            } else if let Some((value, _)) = self.whole.get(&number).filter(|it| it.1 == ty) {
                results.extend(value);
            } else {
                let dwords = self.old_dwords(Term::Bound(number))?;
                results.extend(self.d.join(&dwords, 32, ty)?);
            }
        }
        Ok(results)
    }

    /// Lets the writes of the last instruction take effect.
    pub fn commit(&mut self) {
        for (slot, value) in std::mem::take(&mut self.writes) {
            if slot == Slot::M0 {
                self.set_m0(value);
            }
            self.slots.insert(slot, value);
        }
    }

    fn set_m0(&mut self, value: Reg) {
        self.d.effect(&[value], &[], move |wave, _| {
            wave.m0 = wave.first(value) as u32;
            Ok(())
        });
    }

    /// An `i1` in an SGPR is a mask with one bit for each lane.
    fn is_lane_mask(&self, number: usize) -> bool {
        let ty = self.assembly.bindings[number].ty;
        let types = &self.d.module.types;
        self.assembly.is_scalar(number)
            && types.int_bits(ty) == Some(1)
            && types.vector_len(ty).is_none()
    }

    fn lanes(&self) -> u32 {
        self.d.target.wave.lanes()
    }

    fn slots_of(&self, term: Term) -> Ran<Vec<Slot>> {
        Ok(match term {
            Term::Bound(number) => {
                let home = self.assembly.home(number);
                let binding = known(self.assembly.bindings.get(home))?;
                let bits = match self.is_lane_mask(home) {
                    true => self.lanes(),
                    false => self.d.widths(binding.ty)?.iter().sum(),
                };
                let dwords = 0..bits.div_ceil(32);
                match binding.constraint.register() {
                    Some(Term::Registers { file, first, .. }) => dwords
                        .map(|index| Slot::Numbered(file, first + index))
                        .collect(),
                    Some(special) => self.slots_of(special)?,
                    None => dwords.map(|index| Slot::Bound(home, index)).collect(),
                }
            }
            Term::Registers { file, first, count } => (first..first + count)
                .map(|number| Slot::Numbered(file, number))
                .collect(),
            Term::Special(Special::Vcc) => vec![Slot::Vcc(0), Slot::Vcc(1)],
            Term::Special(Special::VccLo) => vec![Slot::Vcc(0)],
            Term::Special(Special::VccHi) => vec![Slot::Vcc(1)],
            Term::Special(Special::Exec) => vec![Slot::Exec(0), Slot::Exec(1)],
            Term::Special(Special::ExecLo) => vec![Slot::Exec(0)],
            Term::Special(Special::ExecHi) => vec![Slot::Exec(1)],
            Term::Special(Special::M0) => vec![Slot::M0],
            Term::Special(Special::Scc) => vec![Slot::Scc],
            Term::Special(Special::Null) => vec![Slot::Null; 2],
            Term::Int(_) | Term::Float(_) | Term::Off | Term::Other => return unknown_form(),
        })
    }

    /// Moves the value of a binding into its slots, if it is not there yet.
    fn take_apart(&mut self, home: usize) -> Ran {
        let Some((value, ty)) = self.whole.remove(&home) else {
            return Ok(());
        };
        let slots = self.slots_of(Term::Bound(home))?;
        let widths = self.d.widths(ty)?;
        let dwords = self.d.repack(&value, &widths, &vec![32; slots.len()]);
        self.slots.extend(slots.into_iter().zip(dwords));
        Ok(())
    }

    /// The dwords of `term`, each if something has written it.
    fn contents(&mut self, term: Term) -> Ran<Vec<Option<Reg>>> {
        if let Term::Bound(number) = term {
            self.take_apart(self.assembly.home(number))?;
        }
        let slots = self.slots_of(term)?.into_iter();
        let content = |slot| match slot {
            Slot::Null => Some(self.d.constant(0)),
            Slot::M0 => Some(self.d.by_wave(32, &[], |wave, _| wave.m0.into())),
            _ => self.slots.get(&slot).copied(),
        };
        Ok(slots.map(content).collect())
    }

    /// All dwords of a register operand.
    pub fn dwords(&mut self, term: Term) -> Ran<Vec<Reg>> {
        if matches!(term, Term::Bound(_)) {
            return self.old_dwords(term);
        }
        let dwords: Option<Vec<Reg>> = self.contents(term)?.into_iter().collect();
        dwords.map_or_else(
            || not_simulated("assembly that reads a register which none of its operands names"),
            Ok,
        )
    }

    /// The same for an operand that is partly overwritten, and so may hold nothing yet.
    pub fn old_dwords(&mut self, term: Term) -> Ran<Vec<Reg>> {
        let zero = self.d.constant(0);
        Ok(self
            .contents(term)?
            .into_iter()
            .map(|it| it.unwrap_or(zero))
            .collect())
    }

    /// An operand of 32 bits.
    pub fn dword(&mut self, term: Term) -> Ran<Reg> {
        self.value(term, 32, Format::Single)
    }

    /// An operand of 32 or 64 bits, where a float literal has `format`.
    pub fn value(&mut self, term: Term, width: u32, format: Format) -> Ran<Reg> {
        let bits = match term {
            // A literal has 32 bits, which are the upper ones of an `f64`. Small ones are inline constants.
            Term::Int(value @ (65..=0xFFFF_FFFF)) if format == Format::Double => {
                (value as u64) << 32
            }
            Term::Int(value) => value as u64,
            Term::Float(value) if width == 64 && format != Format::Single => value.to_bits(),
            Term::Float(value) => format.encode(value),
            _ => {
                let dwords = self.dwords(term)?;
                return Ok(self.d.repack(&dwords, &vec![32; dwords.len()], &[width])[0]);
            }
        };
        Ok(self.d.constant(bits & crate::bits::low_bits(width)))
    }

    /// The type of `term`, if it is a binding of `bytes` bytes that a load may overwrite in every lane.
    pub fn whole_type(&self, term: Term, bytes: u32) -> Option<TypeId> {
        let Term::Bound(number) = term else {
            return None;
        };
        let binding = self.assembly.bindings.get(self.assembly.home(number))?;
        let bits: u32 = self.d.widths(binding.ty).ok()?.iter().sum();
        let is_plain = binding.constraint.register().is_none() && !self.is_exec_changed();
        (is_plain && bits == 8 * bytes).then_some(binding.ty)
    }

    /// Gives a binding a value of its [`Self::whole_type`]. No step touches that value until one must.
    pub fn write_whole(&mut self, term: Term, value: Vec<Reg>, ty: TypeId) {
        if let Term::Bound(number) = term {
            self.whole.insert(self.assembly.home(number), (value, ty));
        }
    }

    /// Writes the first dwords of `term` in every lane, as the scalar unit does.
    pub fn write(&mut self, term: Term, dwords: &[Reg]) -> Ran {
        self.contents(term)?;
        let slots = self.slots_of(term)?;
        self.writes
            .extend(slots.into_iter().zip(dwords.iter().copied()));
        Ok(())
    }

    pub fn write_value(&mut self, term: Term, value: Reg, width: u32) -> Ran {
        let dwords = self.dwords_of(value, width);
        self.write(term, &dwords)
    }

    pub fn write_mask(&mut self, term: Term, mask: Reg) -> Ran {
        self.write_value(term, mask, self.lanes())
    }

    /// Writes the first dwords of `term` in the lanes that EXEC names.
    pub fn write_lanes(&mut self, term: Term, dwords: &[Reg]) -> Ran {
        let Some(is_active) = self.active_flag() else {
            return self.write(term, dwords);
        };
        let old = self.old_dwords(term)?;
        // The GPU merges by EXEC with no instruction, so this is no use of a load that is in flight.
        let merged: Vec<Reg> = self.d.moving(|d| {
            let pairs = dwords.iter().zip(old);
            pairs
                .map(|(&new, old)| d.select(is_active, new, old))
                .collect()
        });
        self.write(term, &merged)
    }

    /// Writes a mask of the active lanes whose `flag` is set.
    pub fn write_flags(&mut self, term: Term, mut flag: Reg) -> Ran {
        if let Some(is_active) = self.active_flag() {
            flag = arithmetic::int_binary(self.d, BinaryOp::And, 1, flag, is_active);
        }
        let mask = cross_lane::ballot(self.d, flag);
        self.write_mask(term, mask)
    }

    /// Each lane's own bit of the mask in `term`.
    pub fn own_bit(&mut self, term: Term) -> Ran<Reg> {
        let term = match term {
            Term::Special(Special::Vcc) if self.lanes() == 32 => Term::Special(Special::VccLo),
            _ => term,
        };
        let mask = self.value(term, self.lanes(), Format::Single)?;
        Ok(cross_lane::own_bit(self.d, mask))
    }

    pub fn dwords_of(&mut self, value: Reg, width: u32) -> Vec<Reg> {
        self.d
            .repack(&[value], &[width], &vec![32; width.div_ceil(32) as usize])
    }

    /// A pair of dwords as one value.
    pub fn joined(&mut self, dwords: &[Reg]) -> Ran<Reg> {
        let pair: [Reg; 2] = exactly(dwords)?;
        Ok(self.d.repack(&pair, &[32; 2], &[64])[0])
    }

    fn exec(&self) -> [Reg; 2] {
        [0, 1].map(|half| self.slots[&Slot::Exec(half)])
    }

    pub fn is_exec_changed(&self) -> bool {
        self.exec() != self.first_exec
    }

    fn narrowed_exec(&mut self) -> Option<Reg> {
        let halves = self.exec();
        self.is_exec_changed()
            .then(|| self.d.repack(&halves, &[32; 2], &[self.lanes()])[0])
    }

    /// Which lanes are active, if a statement has changed EXEC. The assembly may only switch lanes off.
    pub fn active_flag(&mut self) -> Option<Reg> {
        let exec = self.narrowed_exec()?;
        self.d.effect(&[exec], &[], move |wave, _| {
            match wave.first(exec) & !wave.exec {
                0 => Ok(()),
                _ => switched_off::switches_on(),
            }
        });
        Some(cross_lane::own_bit(self.d, exec))
    }
}
