//! Atomic read-modify-write operations. The lanes of a wave make theirs one after another.

use wavegate_ir::{Operand, RmwOp};

use super::decode::{Touched, after, await_results, before, shared_addresses};
use super::locate::{Place, locate};
use super::{Access, Data, Pointer, Semantics, Span, transfer};
use crate::bits::{bits, first_bit, low_bits, signed};
use crate::code::Role;
use crate::decode::Decoder;
use crate::float::Format;
use crate::group::Group;
use crate::observers::{Touch, address, progress};
use crate::print::hostcall;
use crate::register::Reg;
use crate::report::{Ran, not_simulated};
use crate::wave::Wave;

type Function = Box<dyn Fn(u64, [u64; 2]) -> u64 + Send + Sync>;

struct Update {
    access: Access,
    inputs: [Reg; 2],
    result: Reg,
    function: Function,
    /// Whether it can be a signal to another wave. A sum of floats is none.
    is_signal: bool,
}

impl Decoder<'_> {
    /// Replaces `bytes` bytes by `function` of them and of `inputs`. Returns the old value.
    pub fn update(
        &mut self,
        pointer: Pointer,
        bytes: u32,
        inputs: [Reg; 2],
        semantics: Semantics,
        function: impl Fn(u64, [u64; 2]) -> u64 + Send + Sync + 'static,
    ) -> Ran<Reg> {
        let access = Access {
            pointer,
            offset: 0,
            bytes,
            semantics,
        };
        self.push_update(access, inputs, Box::new(function), true)
    }

    fn push_update(
        &mut self,
        access: Access,
        inputs: [Reg; 2],
        function: Function,
        is_signal: bool,
    ) -> Ran<Reg> {
        if !matches!(access.bytes, 1 | 2 | 4 | 8) {
            return not_simulated(format!("an atomic operation on {} bytes", access.bytes));
        }
        let result = self.register(8 * access.bytes);
        if result.is_wide() {
            self.may_be_addresses(&[result]);
        }
        let (address, rows) = access.pointer.registers();
        let reads = [&address[..], &inputs].concat();
        let update = Update {
            access,
            inputs,
            result,
            function,
            is_signal,
        };
        self.push_run(
            Role::Store { pointer: rows },
            &reads,
            &[result],
            move |wave, group| update.run(wave, group),
        );
        self.note_polling(&access.semantics);
        Ok(result)
    }

    /// `cmpxchg`. Returns the old value.
    pub fn exchange(
        &mut self,
        pointer: Pointer,
        expected: &Operand,
        new: &Operand,
        semantics: Semantics,
    ) -> Ran<Reg> {
        let inputs = [self.scalar(expected)?, self.scalar(new)?];
        let bytes = self.module.size_of(new.ty) as u32;
        self.traits().exchanges = true;
        self.update(pointer, bytes, inputs, semantics, |old, [expected, new]| {
            if old == expected { new } else { old }
        })
    }

    pub fn read_modify_write(
        &mut self,
        op: RmwOp,
        pointer: Pointer,
        value: &Operand,
        semantics: Semantics,
    ) -> Ran<Vec<Reg>> {
        let width = self.width(value.ty)?;
        let bytes = self.module.size_of(value.ty) as u32;
        let format = if op.is_float() {
            self.format(value.ty)?
        } else {
            Format::Double
        };
        let packed = self.split(value, 64)?[0];
        let old = self.update_elements(
            op,
            (width, format),
            Access {
                pointer,
                offset: 0,
                bytes,
                semantics,
            },
            packed,
        )?;
        self.join(&[old], 64, value.ty)
    }

    /// `op` on `bytes` bytes, which are one integer or floats of `format`. Returns the old value.
    pub fn update_by(
        &mut self,
        op: RmwOp,
        format: Option<Format>,
        pointer: Pointer,
        bytes: u32,
        value: Reg,
        semantics: Semantics,
    ) -> Ran<Reg> {
        let element = format.map_or((8 * bytes, Format::Double), |format| {
            (format.bits(), format)
        });
        self.update_elements(
            op,
            element,
            Access {
                pointer,
                offset: 0,
                bytes,
                semantics,
            },
            value,
        )
    }

    fn update_elements(
        &mut self,
        op: RmwOp,
        (width, format): (u32, Format),
        access: Access,
        packed: Reg,
    ) -> Ran<Reg> {
        let bytes = access.bytes;
        let mask = low_bits(width);
        let function = move |old: u64, [given, _]: [u64; 2]| {
            let element = |shift: u32| {
                (combine(
                    op,
                    old >> shift & mask,
                    given >> shift & mask,
                    width,
                    format,
                ) & mask)
                    << shift
            };
            (0..bytes * 8).step_by(width as usize).map(element).sum()
        };
        self.push_update(access, [packed; 2], Box::new(function), !op.is_float())
    }
}

fn value(data: &Data, lane: usize) -> u64 {
    u64::from(data.rows[0][lane]) | u64::from(data.rows[1][lane]) << 32
}

fn set_value(data: &mut Data, lane: usize, value: u64) {
    data.rows[0][lane] = value as u32;
    data.rows[1][lane] = (value >> 32) as u32;
}

impl Update {
    fn run(&self, wave: &mut Wave, group: &mut Group) -> Ran {
        let semantics = &self.access.semantics;
        let mut old = Data::new();
        let mut touched = Touched::default();
        let mut first_address = 0;
        before(wave, group, semantics);
        let negative = locate(
            wave,
            group,
            &self.access,
            true,
            &mut |wave, group, place, span| {
                touched.note(wave, group, place, span, semantics);
                first_address = span.address(first_bit(span.mask));
                self.update_span(wave, group, place, span, &mut old)
            },
        )?;
        if negative != 0 {
            address::report_negative_store(wave, group, negative);
        }
        for (row, id) in self.result.rows().enumerate() {
            wave.set_row(Reg::narrow(id), &old.rows[row]);
            if let Some(undefined) = &old.undefined[row] {
                wave.undefine_bits(Reg::narrow(id), undefined);
            }
        }
        let is_used = wave.step.is_used;
        let counted = touched.count(wave, group, &self.access, is_used);
        if let Some(counted) = counted.filter(|_| is_used) {
            await_results(wave, group, counted, semantics, &[self.result]);
        }
        if is_used {
            progress::poll(wave, (first_address, &old.rows[..2]), touched.global);
        }
        group.spend(progress::POLL_STEPS)
    }

    fn update_span(
        &self,
        wave: &mut Wave,
        group: &mut Group,
        place: Place,
        span: &Span,
        old: &mut Data,
    ) -> Ran {
        let semantics = &self.access.semantics;
        let hostcall = match place {
            Place::Global(index, window) if group.launch.memory.regions[index].is_hostcall => {
                Some(window)
            }
            _ => None,
        };
        let is_signal = self.is_signal && hostcall.is_none() && group.passes_signals();
        if is_signal && wave.step.is_used {
            group.receive(wave, semantics, shared_addresses(place, span));
        }
        after(wave, group, semantics);
        transfer::load(
            wave,
            group,
            place,
            span,
            Touch::of(semantics, false, wave),
            old,
        )?;
        let (new, changed) = self.apply(wave, span, old);
        // What leaves memory as it was is only a read, unless it gives a value to undefined bytes.
        let mask = if old.is_defined() && new.is_defined() {
            changed
        } else {
            span.mask
        };
        if mask != 0 {
            transfer::store(
                wave,
                group,
                place,
                &Span { mask, ..*span },
                Touch::of(semantics, true, wave),
                &new,
            )?;
        }
        if is_signal {
            group.send(wave, semantics, shared_addresses(place, span));
        }
        hostcall.map_or(Ok(()), |window| hostcall::serve(group, window))
    }

    /// The value that each lane leaves, and the lanes that change one. A lane that follows another at the
    /// same address finds what that one left.
    fn apply(&self, wave: &Wave, span: &Span, old: &mut Data) -> (Data, u64) {
        let mut new = Data::new();
        let mut changed = 0;
        let mask = low_bits(8 * span.bytes);
        let undefined_input = self.inputs.iter().find_map(|&input| wave.undefined(input));
        let undefined_old = old.undefined_lanes(span);
        let mut highest = None;
        for lane in bits(span.mask) {
            let offset = span.offsets[lane];
            let earlier = span.mask & low_bits(lane as u32);
            let same = if Some(offset) > highest {
                0
            } else {
                span.lanes_within(offset, offset) & earlier
            };
            highest = highest.max(Some(offset));
            if same != 0 {
                set_value(old, lane, value(&new, same.ilog2() as usize));
            }
            let inputs = self.inputs.map(|input| wave.lane(input, lane));
            let found = value(old, lane);
            let left = (self.function)(found, inputs) & mask;
            set_value(&mut new, lane, left);
            changed |= u64::from(left != found) << lane;
            let needs_old = |_: &_| (self.function)(!found & mask, inputs) & mask != left;
            let causes = [undefined_input, undefined_old.filter(needs_old)];
            if let Some((_, origin)) = causes
                .into_iter()
                .flatten()
                .find(|(lanes, _)| lanes >> lane & 1 == 1)
            {
                span.rows()
                    .for_each(|row| new.undefine(row, lane, u32::MAX, origin));
            }
        }
        (new, changed)
    }
}

fn combine(op: RmwOp, old: u64, given: u64, width: u32, format: Format) -> u64 {
    let floats = |function: fn(f64, f64) -> f64| {
        format.encode(function(format.decode(old), format.decode(given)))
    };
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
        RmwOp::UIncWrap if old >= given => 0,
        RmwOp::UIncWrap => old + 1,
        RmwOp::UDecWrap if old == 0 || old > given => given,
        RmwOp::UDecWrap => old - 1,
        RmwOp::USubCond => old.checked_sub(given).unwrap_or(old),
        RmwOp::USubSat => old.saturating_sub(given),
        RmwOp::FAdd => floats(|a, b| a + b),
        RmwOp::FSub => floats(|a, b| a - b),
        RmwOp::FMax | RmwOp::FMaximumNum => floats(f64::max),
        RmwOp::FMin | RmwOp::FMinimumNum => floats(f64::min),
        RmwOp::FMaximum => floats(|a, b| {
            if a.is_nan() || b.is_nan() {
                f64::NAN
            } else {
                a.max(b)
            }
        }),
        RmwOp::FMinimum => floats(|a, b| {
            if a.is_nan() || b.is_nan() {
                f64::NAN
            } else {
                a.min(b)
            }
        }),
    }
}
