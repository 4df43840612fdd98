//! A workgroup's LDS, which remembers for each byte who touched it and when.
//!
//! Time is counted in barriers. An access is ordered before another wave's if that wave has since passed a
//! barrier that the first signalled afterwards.

use crate::copies::Copy;
use crate::report::{Access, HazardKind};
use crate::wave::Wave;

#[derive(Clone, Copy)]
struct Touch {
    access: Access,
    /// How many barriers its wave had signalled.
    epoch: u32,
    is_atomic: bool,
}

#[derive(Clone, Copy, Default)]
struct Byte {
    value: u8,
    is_defined: bool,
    /// The copy that is still writing it, or 0.
    copy: u32,
    write: Option<Touch>,
    /// The last read, and the last by another wave than that one's.
    reads: [Option<Touch>; 2],
}

/// How a byte is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Writer {
    Store,
    Atomic,
    Copy(u32),
}

/// An earlier access that a new one conflicts with.
pub(crate) type Conflict = (HazardKind, &'static str, Access);

#[derive(Default)]
pub(crate) struct Lds(Vec<Byte>);

fn races(earlier: Option<Touch>, wave: &Wave, is_atomic: bool) -> Option<Access> {
    earlier
        .filter(|touch| {
            touch.access.wave != wave.index
                && touch.epoch >= wave.passed
                && !(touch.is_atomic && is_atomic)
        })
        .map(|touch| touch.access)
}

impl Byte {
    fn in_flight(&self) -> Option<Conflict> {
        self.write
            .filter(|_| self.copy != 0)
            .map(|touch| (HazardKind::CopyInFlight, "copy", touch.access))
    }
}

impl Lds {
    pub fn reset(&mut self, size: u32) {
        self.0.clear();
        self.0.resize(size as usize, Byte::default());
    }

    pub fn size(&self) -> u64 {
        self.0.len() as u64
    }

    /// The value of `length` bytes within the allocation, whether all were written, and any conflict.
    #[inline]
    pub fn read(
        &mut self,
        wave: &Wave,
        lane: usize,
        at: usize,
        length: usize,
        is_atomic: bool,
    ) -> (u64, bool, Option<Conflict>) {
        let touch = Some(Touch {
            access: wave.access(lane),
            epoch: wave.signalled,
            is_atomic,
        });
        let mut value = 0;
        let mut is_defined = true;
        let mut conflict = None;
        for (index, byte) in self.0[at..at + length].iter_mut().enumerate() {
            value |= u64::from(byte.value) << (8 * index);
            is_defined &= byte.is_defined;
            if byte.copy != 0 || races(byte.write, wave, is_atomic).is_some() {
                conflict = byte.in_flight().or(byte
                    .write
                    .map(|earlier| (HazardKind::Race, "write", earlier.access)));
            }
            if byte.reads[0].is_some_and(|last| last.access.wave != wave.index) {
                byte.reads[1] = byte.reads[0];
            }
            byte.reads[0] = touch;
        }
        (value, is_defined, conflict)
    }

    /// Writes `length` bytes within the allocation. Waves that store the same value do not conflict.
    #[inline]
    pub fn write(
        &mut self,
        wave: &Wave,
        lane: usize,
        at: usize,
        length: usize,
        (value, is_defined): (u64, bool),
        writer: Writer,
    ) -> Option<Conflict> {
        let is_atomic = writer == Writer::Atomic;
        let mut conflict = None;
        for (byte, value) in self.0[at..at + length].iter_mut().zip(value.to_le_bytes()) {
            let is_repeat = byte.is_defined && byte.value == value && byte.copy == 0;
            // The copies of one wave land in order.
            let follows_own = matches!(writer, Writer::Copy(_))
                && byte
                    .write
                    .is_some_and(|earlier| earlier.access.wave == wave.index);
            let race = |what, earlier| {
                races(earlier, wave, is_atomic).map(|access| (HazardKind::Race, what, access))
            };
            let read = || byte.reads.iter().find_map(|&earlier| race("read", earlier));
            let is_same_copy =
                matches!(writer, Writer::Copy(_)) && byte.copy != 0 && byte.value == value;
            let written = if is_repeat || is_same_copy {
                None
            } else {
                byte.in_flight()
                    .filter(|_| !follows_own)
                    .or(race("write", byte.write))
            };
            conflict = conflict
                .or(written)
                .or_else(|| read().filter(|_| !is_repeat || writer != Writer::Store));
            // A repeated store changes nothing that a reader could see, so the first one stands for it.
            if !is_repeat || writer != Writer::Store || races(byte.write, wave, false).is_some() {
                byte.write = Some(Touch {
                    access: wave.access(lane),
                    epoch: wave.signalled,
                    is_atomic,
                });
            }
            (byte.value, byte.is_defined, byte.copy) = (
                value,
                is_defined,
                if let Writer::Copy(id) = writer { id } else { 0 },
            );
        }
        conflict
    }

    /// From now on `copy` counts as a write made at `epoch`.
    pub fn land(&mut self, copy: &Copy, epoch: u32) {
        for range in &copy.bytes {
            for byte in self.0[range.start as usize..range.end as usize]
                .iter_mut()
                .filter(|byte| byte.copy == copy.id)
            {
                byte.copy = 0;
                byte.write = byte.write.map(|touch| Touch { epoch, ..touch });
            }
        }
    }
}
