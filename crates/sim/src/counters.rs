//! A wave's wait counters, and the direct copies that it has in flight.
//!
//! Operations of one counter retire in order, so a wait covers all up to some number.

use std::collections::VecDeque;
use std::ops::Range;

/// A wait counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counter {
    /// `vmcnt` or `loadcnt`, which ordinary loads share with direct copies.
    Memory,
    /// `asynccnt`.
    Async,
    /// `tensorcnt`.
    Tensor,
    /// `lgkmcnt` or `dscnt`.
    Lds,
    /// `kmcnt`, or the share of scalar loads in `lgkmcnt`.
    Scalar,
}

const COUNTERS: usize = 5;
/// The counters that `asyncmark` groups.
const MARKED: [Counter; 3] = [Counter::Memory, Counter::Async, Counter::Tensor];
/// `lgkmcnt` and `dscnt` have at most six bits, so no more LDS accesses are ever in flight.
const MAX_LDS_ACCESSES: usize = 64;

/// A copy to LDS.
pub(crate) struct Copy {
    /// What marks its bytes in LDS until it lands.
    pub id: u32,
    pub counter: Counter,
    /// Whether LLVM tracks it, and adds waits.
    pub is_tracked: bool,
    pub bytes: Vec<Range<u32>>,
}

impl Copy {
    pub fn cover(&mut self, bytes: Range<u32>) {
        match self.bytes.last_mut() {
            Some(last) if last.end == bytes.start => last.end = bytes.end,
            _ => self.bytes.push(bytes),
        }
    }
}

#[derive(Default)]
pub(crate) struct Counters {
    issued: [u64; COUNTERS],
    retired: [u64; COUNTERS],
    /// For each counter, its copies with their numbers.
    copies: [VecDeque<(u64, Copy)>; COUNTERS],
    marks: VecDeque<[u64; COUNTERS]>,
    /// When each LDS access in flight was made, by its wave's clock.
    lds_times: VecDeque<u32>,
    /// For each counter, the number of its last load in inline assembly.
    assembly: [u64; COUNTERS],
    /// The last LDS load whose result is first used after the coming barrier.
    pub across_barrier: u64,
}

impl Counters {
    /// Whether it matters which results the next steps use.
    pub fn needs_watching(&self) -> bool {
        let is_open =
            |counter: Counter| self.assembly[counter as usize] > self.retired[counter as usize];
        self.has_copies(Counter::Memory)
            || [Counter::Memory, Counter::Lds, Counter::Scalar]
                .into_iter()
                .any(is_open)
    }

    pub fn has_copies(&self, counter: Counter) -> bool {
        !self.copies[counter as usize].is_empty()
    }

    /// Counts one instruction, and returns its number.
    pub fn count(&mut self, counter: Counter) -> u64 {
        self.issued[counter as usize] += 1;
        self.issued[counter as usize]
    }

    /// Counts an LDS access made at `time`, and returns its number.
    pub fn count_lds(&mut self, time: u32) -> u64 {
        if self.lds_times.len() == MAX_LDS_ACCESSES {
            self.lds_times.pop_front();
        }
        self.lds_times.push_back(time);
        self.count(Counter::Lds)
    }

    pub fn note_assembly(&mut self, counter: Counter, number: u64) {
        self.assembly[counter as usize] = number;
    }

    pub fn issue(&mut self, copy: Copy) {
        let number = self.count(copy.counter);
        self.copies[copy.counter as usize].push_back((number, copy));
    }

    pub fn is_retired(&self, counter: Counter, number: u64) -> bool {
        number <= self.retired[counter as usize]
    }

    /// When the oldest LDS access in flight was made.
    pub fn oldest_lds_time(&self) -> Option<u32> {
        self.lds_times.front().copied()
    }

    /// The number of the last operation that a wait covers which leaves `open` in flight.
    pub fn covered_by(&self, counter: Counter, open: u64) -> u64 {
        self.issued[counter as usize].saturating_sub(open)
    }

    /// Retires all operations up to `number`, and gives each copy among them to `land`.
    pub fn retire(&mut self, counter: Counter, number: u64, mut land: impl FnMut(&Copy)) {
        let index = counter as usize;
        self.retired[index] = self.retired[index].max(number);
        if counter == Counter::Lds {
            let open = (self.issued[index] - self.retired[index]) as usize;
            let done = self.lds_times.len().saturating_sub(open);
            self.lds_times.drain(..done);
        }
        let queue = &mut self.copies[index];
        let covered = queue.partition_point(|(own, _)| *own <= number);
        queue.drain(..covered).for_each(|(_, copy)| land(&copy));
    }

    /// The number of the newest copy that LLVM tracks and that `concerns` accepts.
    pub fn newest_tracked(&self, concerns: impl Fn(&Copy) -> bool) -> Option<u64> {
        self.copies[Counter::Memory as usize]
            .iter()
            .rfind(|(_, copy)| copy.is_tracked && concerns(copy))
            .map(|(number, _)| *number)
    }

    /// Closes a group of copies.
    pub fn mark(&mut self) {
        self.marks.push_back(self.issued);
    }

    /// Forgets all groups but the newest `open`, and says for each counter where the others ended.
    pub fn close_marks(&mut self, open: usize) -> [(Counter, u64); 3] {
        let count = self.marks.len().saturating_sub(open);
        let closed = self.marks.drain(..count).next_back().unwrap_or_default();
        MARKED.map(|counter| (counter, closed[counter as usize]))
    }
}
