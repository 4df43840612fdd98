//! The kinds of step that an op can add.

use wavegate_ir::Operand;

use super::{Decoder, rows_of};
use crate::bits::low_bits;
use crate::code::{Action, Facts, Role, Step};
use crate::group::Group;
use crate::lanewise::{self, Function, MAX_INPUTS, Map};
use crate::memory::Semantics;
use crate::register::{Reg, RowId};
use crate::report::{Kind, Ran};
use crate::wave::Wave;

impl Decoder<'_> {
    pub(super) fn push_rows(
        &mut self,
        action: Action,
        role: Role,
        reads: Vec<RowId>,
        writes: Vec<RowId>,
    ) {
        let facts = Facts {
            site: self.site(),
            ..Facts::default()
        };
        self.steps.push(Step {
            action,
            facts,
            role,
            reads: reads.into(),
            writes: writes.into(),
        });
    }

    pub(crate) fn push_run(
        &mut self,
        role: Role,
        reads: &[Reg],
        writes: &[Reg],
        run: impl Fn(&mut Wave, &mut Group) -> Ran + Send + Sync + 'static,
    ) {
        self.push_rows(
            Action::Run(Box::new(run)),
            role,
            rows_of(reads),
            rows_of(writes),
        );
    }

    /// Notes that the last step may read another wave's signal.
    pub(crate) fn note_polling(&mut self, semantics: &Semantics) {
        if let Some(step) = self.steps.last() {
            if semantics.scope.is_some() {
                self.sources.atomic.extend(&step.writes);
            } else if semantics.bypasses_cache {
                self.sources.bypassing.extend(&step.writes);
            }
        }
    }

    /// Adds a step that is dropped if none of `writes` is used. It must set them all.
    pub fn compute(
        &mut self,
        reads: &[Reg],
        writes: &[Reg],
        run: impl Fn(&mut Wave, &mut Group) -> Ran + Send + Sync + 'static,
    ) {
        self.push_run(Role::Pure, reads, writes, run);
    }

    /// Adds a step that is never dropped.
    pub fn effect(
        &mut self,
        reads: &[Reg],
        writes: &[Reg],
        run: impl Fn(&mut Wave, &mut Group) -> Ran + Send + Sync + 'static,
    ) {
        self.push_run(Role::Effect, reads, writes, run);
    }

    /// A new register of `width` bits, in which each lane has `function` of its own `inputs`.
    ///
    /// `function` must be pure and must never panic: it also sees inactive lanes, and junk.
    pub fn map<const N: usize>(
        &mut self,
        width: u32,
        inputs: [Reg; N],
        function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Reg {
        self.push_map(
            Role::Pure,
            width,
            &inputs,
            lanewise::function(width, function),
        )
    }

    pub(super) fn push_map(
        &mut self,
        role: Role,
        width: u32,
        inputs: &[Reg],
        function: Box<dyn Function>,
    ) -> Reg {
        let mut constants = [0; MAX_INPUTS];
        let mut known = inputs.iter().map(|&input| self.constant_value(input));
        if constants
            .iter_mut()
            .zip(&mut known)
            .all(|(slot, value)| value.map(|value| *slot = value).is_some())
        {
            return self.constant(function.one(&constants));
        }
        let result = self.register(width);
        let map = Map::new(function, inputs, result);
        self.push_rows(Action::Map(map), role, rows_of(inputs), rows_of(&[result]));
        result
    }

    /// Runs `decode`, whose pure steps only move bits and so are no use of a load that is in flight.
    pub fn moving<T>(&mut self, decode: impl FnOnce(&mut Self) -> T) -> T {
        let first = self.steps.len();
        let result = decode(self);
        for step in self.steps[first..]
            .iter_mut()
            .filter(|step| step.role == Role::Pure)
        {
            step.role = Role::Move;
        }
        result
    }

    /// How many steps the current block has so far.
    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// Lets a wave whose `flag` holds `value` skip the steps from `first` on, which write no register. A wait
    /// at a barrier passes by itself if its signal is skipped.
    pub fn skip_steps_if(&mut self, first: usize, flag: Reg, value: u64) {
        for mut step in self.steps.split_off(first) {
            if let Action::Run(run) = step.action {
                step.action = Action::Run(Box::new(move |wave, group| {
                    match wave.first(flag) == value {
                        true => Ok(()),
                        false => run(wave, group),
                    }
                }));
                step.reads = step.reads.iter().copied().chain(flag.rows()).collect();
            }
            self.steps.push(step);
        }
    }

    /// [`Decoder::map`] on each element of `operands`. A scalar operand goes with every element.
    pub fn each<const N: usize>(
        &mut self,
        width: u32,
        operands: [&Operand; N],
        function: impl Fn([u64; N]) -> u64 + Send + Sync + Clone + 'static,
    ) -> Ran<Vec<Reg>> {
        let elements = self.elements(operands)?;
        Ok(elements
            .into_iter()
            .map(|inputs| self.map(width, inputs, function.clone()))
            .collect())
    }

    fn elements<const N: usize>(&mut self, operands: [&Operand; N]) -> Ran<Vec<[Reg; N]>> {
        let mut all = Vec::new();
        for operand in operands {
            self.width(operand.ty)?;
            all.push(self.registers(operand)?);
        }
        let count = all.iter().map(Vec::len).max().unwrap_or(0);
        let element =
            |element: usize| std::array::from_fn(|input| all[input][element % all[input].len()]);
        Ok((0..count).map(element).collect())
    }

    pub fn select(&mut self, condition: Reg, yes: Reg, no: Reg) -> Reg {
        if let Some(value) = self.constant_value(condition) {
            return if value != 0 { yes } else { no };
        }
        let [low, high] = [Reg::low, Reg::high].map(|half| {
            let [yes, no] = [half(yes), half(no)];
            if yes == no {
                return yes;
            }
            let width = self.rows[yes.low as usize]
                .width
                .max(self.rows[no.low as usize].width);
            self.map(width, [condition, yes, no], |[condition, yes, no]| {
                let chosen = u32::from(condition != 0).wrapping_neg();
                (yes as u32 & chosen | no as u32 & !chosen).into()
            })
        });
        Reg::pair(low, high)
    }

    /// A new register, in which each lane has `function` of the wave's state and its own number.
    pub fn by_lane(
        &mut self,
        width: u32,
        reads: &[Reg],
        function: impl Fn(&Wave, &Group, usize) -> u64 + Send + Sync + 'static,
    ) -> Reg {
        let result = self.register(width);
        let inputs = reads.to_vec();
        self.compute(reads, &[result], move |wave, group| {
            let mut values = [0; 64];
            for (lane, value) in values[..wave.size].iter_mut().enumerate() {
                *value = function(wave, group, lane) & low_bits(width);
            }
            wave.set_lanes(result, &values);
            for &input in &inputs {
                if let Some((lanes, origin)) = wave.undefined(input) {
                    wave.undefine(result, lanes, origin);
                }
            }
            Ok(())
        });
        result
    }

    /// A new register that holds one value for the whole wave.
    pub fn by_wave(
        &mut self,
        width: u32,
        reads: &[Reg],
        function: impl Fn(&Wave, &Group) -> u64 + Send + Sync + 'static,
    ) -> Reg {
        let result = self.register(width);
        let inputs = reads.to_vec();
        self.compute(reads, &[result], move |wave, group| {
            wave.set_uniform(result, function(wave, group) & low_bits(width));
            for &input in &inputs {
                if let Some((_, origin)) = wave
                    .undefined(input)
                    .filter(|(lanes, _)| lanes & wave.exec != 0)
                {
                    wave.undefine(result, wave.exec, origin);
                }
            }
            Ok(())
        });
        result
    }

    /// The bits of the MODE register that the kernel has set so far.
    pub fn mode(&mut self) -> Reg {
        self.by_wave(32, &[], |wave, _| wave.mode.into())
    }

    /// `value`, made undefined in the lanes where `condition` is not zero.
    pub fn undefine_if(&mut self, value: Reg, condition: Reg, kind: &'static Kind) -> Reg {
        if self.constant_value(condition) == Some(0) {
            return value;
        }
        // A constant's own width says nothing of its type's.
        let known = self
            .constant_value(value)
            .is_none()
            .then(|| self.width_of(value));
        let width = known.unwrap_or(if value.is_wide() { 64 } else { 32 });
        let result = self.register(width);
        self.compute(&[value, condition], &[result], move |wave, _| {
            for (to, from) in result.rows().zip([value.low, value.high]) {
                let to = wave.registers.slot(to);
                wave.registers
                    .copy(to, wave.lanes_of(to), wave.exec, wave.registers.slot(from));
            }
            let lanes = wave.ballot(condition);
            if lanes != 0 {
                wave.undefine_low_bits(result, width, lanes, wave.origin(kind));
            }
            Ok(())
        });
        result
    }

    /// How many low bits of `register` can be other than zero.
    pub(super) fn width_of(&self, register: Reg) -> u32 {
        match register.is_wide() {
            true => 32 + self.rows[register.high as usize].width,
            false => self.rows[register.low as usize].width,
        }
    }
}
