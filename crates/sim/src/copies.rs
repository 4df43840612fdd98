//! The direct copies that a wave has in flight, and the counters that wait for them.
//!
//! Operations of one counter retire in order, so a wait covers all up to some number.

use std::collections::VecDeque;
use std::ops::Range;

use crate::lds::Lds;

/// A wait counter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Counter {
    /// `vmcnt`, which ordinary loads share.
    Memory,
    /// `asynccnt`.
    Async,
}

pub(crate) struct Copy {
    /// What marks its bytes in LDS until it lands.
    pub id: u32,
    pub counter: Counter,
    /// Whether LLVM tracks it, and adds waits.
    pub is_tracked: bool,
    pub bytes: Vec<Range<u32>>,
}

#[derive(Default)]
pub(crate) struct Copies {
    issued: [u64; 2],
    /// For each counter, its copies with their numbers.
    in_flight: [VecDeque<(u64, Copy)>; 2],
    marks: VecDeque<[u64; 2]>,
}

impl Copies {
    pub fn any_in_flight(&self) -> bool {
        !self.in_flight[Counter::Memory as usize].is_empty()
    }

    /// Counts ordinary memory instructions, and returns the number of the last.
    pub fn count(&mut self, instructions: u64) -> u64 {
        self.issued[Counter::Memory as usize] += instructions;
        self.issued[Counter::Memory as usize]
    }

    pub fn issue(&mut self, copy: Copy) {
        let counter = copy.counter as usize;
        self.issued[counter] += 1;
        self.in_flight[counter].push_back((self.issued[counter], copy));
    }

    fn land_through(&mut self, counter: Counter, number: u64, epoch: u32, lds: &mut Lds) {
        let queue = &mut self.in_flight[counter as usize];
        let covered = queue.partition_point(|(own, _)| *own <= number);
        queue
            .drain(..covered)
            .for_each(|(_, copy)| lds.land(&copy, epoch));
    }

    /// Waits until at most `open` operations of `counter` are in flight.
    pub fn wait(&mut self, counter: Counter, open: u64, epoch: u32, lds: &mut Lds) {
        self.land_through(
            counter,
            self.issued[counter as usize].saturating_sub(open),
            epoch,
            lds,
        );
    }

    /// The wait for the result of load `number`.
    pub fn land_loads_through(&mut self, number: u64, epoch: u32, lds: &mut Lds) {
        self.land_through(Counter::Memory, number, epoch, lds);
    }

    /// A function waits for all memory operations when it starts and when it returns.
    pub fn land_at_call(&mut self, epoch: u32, lds: &mut Lds) {
        self.wait(Counter::Memory, 0, epoch, lds);
    }

    /// The wait that LLVM adds for its own copies that `concerns` accepts.
    pub fn land_tracked(&mut self, concerns: impl Fn(&Copy) -> bool, epoch: u32, lds: &mut Lds) {
        let newest = self.in_flight[Counter::Memory as usize]
            .iter()
            .rfind(|(_, copy)| copy.is_tracked && concerns(copy));
        self.land_loads_through(newest.map_or(0, |entry| entry.0), epoch, lds);
    }

    /// Closes a group of copies.
    pub fn mark(&mut self) {
        self.marks.push_back(self.issued);
    }

    /// Waits until at most `open` groups are in flight.
    pub fn wait_for_marks(&mut self, open: usize, epoch: u32, lds: &mut Lds) {
        let closed = self
            .marks
            .drain(..self.marks.len().saturating_sub(open))
            .next_back()
            .unwrap_or_default();
        for counter in [Counter::Memory, Counter::Async] {
            self.land_through(counter, closed[counter as usize], epoch, lds);
        }
    }
}
