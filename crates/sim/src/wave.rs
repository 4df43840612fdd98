//! The state of one wave that steps see.

use crate::bits::{first_bit, lanes_where, low_bits};
use crate::code::{Code, Facts};
use crate::counters::{Copy, Counters};
use crate::memory::stack::Stack;
use crate::observers::order::Order;
use crate::observers::progress::Polls;
use crate::register::{Lanes, Reg, Registers, Row, Slot, Undefined, flag};
use crate::report::{Kind, Origin, SiteId};

pub(crate) struct Wave {
    /// Its number in its workgroup.
    pub index: u8,
    pub size: usize,
    /// The active lanes.
    pub exec: u64,
    /// The lanes that exist and have not returned from the kernel.
    pub live: u64,
    /// The lanes that inline assembly has taken out of EXEC. They stay in `exec` between steps.
    pub switched_off: u64,
    pub m0: u32,
    /// The bits of the MODE register that the kernel has set.
    pub mode: u32,
    /// The step that is running.
    pub step: Facts,
    /// The calls that led to it, outermost first.
    pub calls: Vec<SiteId>,
    pub registers: Registers,
    pub stack: Stack,
    pub counters: Counters,
    /// [`Counters::needs_watching`], as last asked.
    pub is_watched: bool,
    pub order: Order,
    pub polls: Polls,
}

impl Wave {
    pub fn new(code: &Code, size: usize) -> Self {
        Self {
            index: 0,
            size,
            exec: 0,
            live: 0,
            switched_off: 0,
            m0: 0,
            mode: 0,
            step: Facts::default(),
            calls: Vec::new(),
            registers: Registers::new(code.slots.clone(), code.slot_count),
            stack: Stack::default(),
            counters: Counters::default(),
            is_watched: false,
            order: Order::new(0),
            polls: Polls::default(),
        }
    }

    /// The low dword of `register`.
    #[inline(always)]
    pub fn row(&self, register: Reg) -> &Row {
        self.registers.row(self.registers.slot(register.low))
    }

    #[inline(always)]
    pub fn flags(&self, register: Reg) -> u8 {
        self.registers.flags(self.registers.slot(register.low))
    }

    #[inline(always)]
    pub fn lane(&self, register: Reg, lane: usize) -> u64 {
        u64::from(self.row(register)[lane]) | u64::from(self.row(register.high())[lane]) << 32
    }

    /// The value in the first active lane, which is what a scalar operand gets.
    #[inline]
    pub fn first(&self, register: Reg) -> u64 {
        self.lane(register, first_bit(self.exec))
    }

    /// The active lanes whose value is not zero.
    #[inline]
    pub fn ballot(&self, register: Reg) -> u64 {
        self.exec & !self.lanes_equal(register, self.exec, 0)
    }

    /// The lanes of `mask` whose value is `value`.
    #[inline(always)]
    pub fn lanes_equal(&self, register: Reg, mask: u64, value: u64) -> u64 {
        let registers = &self.registers;
        let low = registers.lanes_equal(registers.slot(register.low), mask, value as u32);
        registers.lanes_equal(registers.slot(register.high), low, (value >> 32) as u32)
    }

    /// Whether all active lanes hold the same value.
    #[inline]
    pub fn is_uniform(&self, register: Reg) -> bool {
        self.lanes_equal(register, self.exec, self.first(register)) == self.exec
    }

    /// The lanes that a write to `slot` changes. It is cheaper to write all, where none is harmed.
    #[inline(always)]
    pub fn lanes_of(&self, slot: Slot) -> Lanes {
        if slot.is_local || self.exec == self.live {
            Lanes::All
        } else {
            Lanes::Only(self.exec)
        }
    }

    /// Sets the low dword of the active lanes.
    #[inline(always)]
    pub fn set_row(&mut self, register: Reg, values: &Row) {
        let slot = self.registers.slot(register.low);
        self.registers.set(slot, self.lanes_of(slot), values);
    }

    #[inline]
    pub fn set_lanes(&mut self, register: Reg, values: &[u64; 64]) {
        self.set_row(register, &values.map(|value| value as u32));
        if register.is_wide() {
            self.set_row(register.high(), &values.map(|value| (value >> 32) as u32));
        }
    }

    #[inline(always)]
    pub fn set_uniform(&mut self, register: Reg, value: u64) {
        let low = self.registers.slot(register.low);
        self.registers
            .set_uniform(low, self.lanes_of(low), value as u32);
        if register.is_wide() {
            let high = self.registers.slot(register.high);
            self.registers
                .set_uniform(high, self.lanes_of(high), (value >> 32) as u32);
        }
    }

    /// Flags a row that was just written if its lanes agree, so that later steps compute it once.
    #[inline(always)]
    pub fn note_if_uniform(&mut self, register: Reg) {
        let slot = self.registers.slot(register.low);
        let row = self.registers.row(slot);
        let first = row[first_bit(self.exec)];
        let is_likely = first == row[self.exec.max(1).ilog2() as usize];
        if is_likely && self.registers.lanes_equal(slot, self.exec, first) == self.exec {
            self.registers.set_uniform(slot, self.lanes_of(slot), first);
        }
    }

    /// The undefined bits of the low dword.
    #[inline(always)]
    pub fn undefined_bits(&self, register: Reg) -> Option<&Undefined> {
        self.registers.undefined(self.registers.slot(register.low))
    }

    /// The lanes, active or not, that have an undefined bit.
    #[inline(always)]
    pub fn undefined(&self, register: Reg) -> Option<(u64, Origin)> {
        if (self.flags(register) | self.flags(register.high())) & flag::UNDEFINED == 0 {
            return None;
        }
        self.undefined_lanes(register)
    }

    fn undefined_lanes(&self, register: Reg) -> Option<(u64, Origin)> {
        register
            .rows()
            .filter_map(|row| self.undefined_bits(Reg::narrow(row)))
            .map(|undefined| (undefined.lanes(), undefined.origin))
            .filter(|(lanes, _)| *lanes != 0)
            .reduce(|low, high| (low.0 | high.0, low.1))
    }

    /// Makes the active ones of `lanes` undefined.
    pub fn undefine(&mut self, register: Reg, lanes: u64, origin: Origin) {
        self.undefine_low_bits(register, 64, lanes, origin);
    }

    /// Makes the low `width` bits of the active ones of `lanes` undefined.
    pub fn undefine_low_bits(&mut self, register: Reg, width: u32, lanes: u64, origin: Origin) {
        if lanes & self.exec == 0 {
            return;
        }
        for (row, shift) in register.rows().zip([0, 32]) {
            let undefined = Undefined::of_lanes(lanes, (low_bits(width) >> shift) as u32, origin);
            self.undefine_bits(Reg::narrow(row), &undefined);
        }
    }

    /// Makes these bits of the active lanes' low dwords undefined.
    pub fn undefine_bits(&mut self, register: Reg, undefined: &Undefined) {
        let slot = self.registers.slot(register.low);
        self.registers.undefine(slot, self.exec, undefined);
    }

    /// The running step, as the origin of an undefined value.
    pub fn origin(&self, kind: &'static Kind) -> Origin {
        Origin {
            kind,
            site: self.step.site,
        }
    }

    /// Sets a copy on its way.
    pub fn issue(&mut self, copy: Copy) {
        self.counters.issue(copy);
        self.is_watched = self.counters.needs_watching();
    }

    /// Whether two slots differ in an active lane.
    pub fn differs(&self, one: Slot, other: Slot) -> bool {
        let one = self.registers.row(one);
        let other = self.registers.row(other);
        lanes_where(|lane| one[lane] != other[lane]) & self.exec != 0
    }
}
