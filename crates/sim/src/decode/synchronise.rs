//! Barriers, waits, and the device library's functions in which a workgroup or the grid meets.

use wavegate_amdgpu::intrinsic::{Intrinsic, OcklFunction};
use wavegate_ir::Call;

use super::Decoder;
use crate::bits::bits;
use crate::code::{Action, Role};
use crate::counters::Counter;
use crate::memory::{Address, Scope, Semantics};
use crate::observers::{progress, waits};
use crate::register::Reg;
use crate::report::Ran;

/// The word through which a grid-wide barrier passes on what its waves know. No allocation holds it.
const GRID_WORD: Address = Address::Global(0);

const fn fence(scope: Scope) -> Semantics {
    Semantics {
        scope: Some(scope),
        acquires: true,
        releases: true,
        ..Semantics::PLAIN
    }
}

impl Decoder<'_> {
    pub fn signal_barrier(&mut self) {
        let drains = self.target.processor.drains_before_barrier();
        self.push_run(Role::Signal, &[], &[], move |wave, group| {
            if drains {
                waits::wait_for_tracked(wave, group, |_| true);
                waits::wait(wave, group, Counter::Lds, 0);
            }
            group.signal_barrier(wave);
            waits::retire(wave, group, Counter::Lds, wave.counters.across_barrier);
            Ok(())
        });
    }

    pub fn wait_at_barrier(&mut self) {
        self.push_rows(Action::Wait, Role::Effect, Vec::new(), Vec::new());
    }

    /// Waits until at most `open` operations of `counter` are in flight.
    pub fn wait(&mut self, counter: Counter, open: u64) {
        self.effect(&[], &[], move |wave, group| {
            waits::wait(wave, group, counter, open);
            if counter == Counter::Memory && open == 0 {
                group.release(wave, Scope::Workgroup);
            }
            Ok(())
        });
    }

    /// Closes a group of copies.
    pub fn mark_copies(&mut self) {
        self.effect(&[], &[], |wave, _| {
            wave.counters.mark();
            Ok(())
        });
    }

    /// Waits until at most `open` groups of copies are in flight.
    pub fn wait_for_marks(&mut self, open: u64) {
        self.effect(&[], &[], move |wave, group| {
            for (counter, number) in wave.counters.close_marks(open as usize) {
                waits::retire(wave, group, counter, number);
            }
            Ok(())
        });
    }

    /// `__syncthreads()`.
    fn fenced_barrier(&mut self) {
        self.fence(fence(Scope::Workgroup));
        self.signal_barrier();
        self.wait_at_barrier();
    }

    /// Decodes `call` if it is one of those functions.
    pub(super) fn collective(&mut self, call: &Call) -> Ran<Option<Vec<Reg>>> {
        let Some(Intrinsic::Ockl { function, args }) = Intrinsic::of(self.module, call) else {
            return Ok(None);
        };
        let (combine, value): (fn(u32, u32) -> u32, _) = match (function, args) {
            (OcklFunction::GridSync, []) => {
                self.grid_barrier();
                return Ok(Some(Vec::new()));
            }
            (OcklFunction::GridIsValid, []) => return Ok(Some(vec![self.constant(1)])),
            (OcklFunction::WorkgroupAdd, [value]) => (u32::wrapping_add, value),
            (OcklFunction::WorkgroupAnd, [value]) => (|a, b| a & b, value),
            (OcklFunction::WorkgroupOr, [value]) => (|a, b| a | b, value),
            _ => return Ok(None),
        };
        let value = self.scalar(value)?;
        Ok(Some(vec![self.reduce_over_group(value, combine)]))
    }

    fn reduce_over_group(&mut self, value: Reg, combine: fn(u32, u32) -> u32) -> Reg {
        self.effect(&[value], &[], move |wave, group| {
            let barrier = wave.order.signalled + 1;
            let slot = &mut group.shared.reductions[barrier as usize % 2];
            let earlier = slot.filter(|(own, _)| *own == barrier).map(|(_, sum)| sum);
            let values = bits(wave.exec).map(|lane| wave.row(value)[lane]);
            *slot = values
                .chain(earlier)
                .reduce(combine)
                .map(|sum| (barrier, sum));
            Ok(())
        });
        self.fenced_barrier();
        self.by_wave(32, &[], |wave, group| {
            group.shared.reductions[wave.order.signalled as usize % 2]
                .map_or(0, |(_, sum)| sum.into())
        })
    }

    /// The first wave of a workgroup to get here counts it as arrived, and all wait until every workgroup has.
    fn grid_barrier(&mut self) {
        self.traits.receives_signals = true;
        self.fenced_barrier();
        self.fence(fence(Scope::Device));
        self.effect(&[], &[], |wave, group| {
            group.worker.need_order()?;
            wave.order.grid_barriers += 1;
            if group.passes_signals() {
                group.send(wave, &Semantics::RELAXED, std::iter::once(GRID_WORD));
            }
            if group.shared.grid_barriers < wave.order.grid_barriers {
                group.shared.grid_barriers += 1;
                group.worker.grid_arrivals += 1;
                group.worker.changes += 1;
            }
            Ok(())
        });
        let has_everyone_arrived =
            |wave: &mut crate::wave::Wave, group: &mut crate::group::Group| {
                let arrivals = group.worker.grid_arrivals;
                progress::poll(wave, arrivals, true);
                if arrivals < wave.order.grid_barriers * group.launch.groups {
                    return false;
                }
                if group.passes_signals() {
                    group.receive(wave, &Semantics::RELAXED, std::iter::once(GRID_WORD));
                }
                true
            };
        self.push_rows(
            Action::Until(has_everyone_arrived),
            Role::Effect,
            Vec::new(),
            Vec::new(),
        );
        self.fence(fence(Scope::Device));
    }
}
