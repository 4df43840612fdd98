//! The most that is read from one file.

use std::cell::Cell;
use std::io::{self, Read};

use crate::error::{Error, Result};

/// The size of one code object, or of one table of a container.
pub const PART_BYTES: u64 = 1 << 30;
/// The entries of one bundle.
pub const BUNDLE_ENTRIES: u64 = 4096;
/// The length of a target id.
pub const ID_BYTES: u64 = 1024;
/// The target ids of one binary.
pub const TARGETS: u64 = 1024;
/// The bytes that any file may unpack to, however small it is.
pub const UNPACKED_BYTES: u64 = 256 << 20;
/// The further bytes that a file may unpack to for each of its own.
pub const UNPACKED_RATIO: u64 = 1024;

/// Refuses a `value` over `limit`.
pub(crate) fn at_most(limit: u64, what: &'static str, value: u64) -> Result<u64> {
    if value > limit {
        return Err(Error::OverLimit { what, limit });
    }
    Ok(value)
}

/// The bytes that may still be unpacked from one file. It keeps the work linear in the file's size,
/// however the file's parts are compressed or overlap.
pub(crate) struct Budget {
    limit: Cell<u64>,
    spent: Cell<u64>,
}

impl Budget {
    pub(crate) fn for_file(bytes: u64) -> Self {
        let budget = Self {
            limit: Cell::new(UNPACKED_BYTES),
            spent: Cell::new(0),
        };
        budget.allow_file(bytes);
        budget
    }

    /// Adds the share of one more file.
    pub(crate) fn allow_file(&self, bytes: u64) {
        let share = bytes.saturating_mul(UNPACKED_RATIO);
        self.limit.set(self.limit.get().saturating_add(share));
    }

    pub(crate) fn spend(&self, bytes: u64) -> Result<()> {
        self.spent.set(self.spent.get().saturating_add(bytes));
        at_most(
            self.limit.get(),
            "the unpacked size in bytes",
            self.spent.get(),
        )?;
        Ok(())
    }

    /// `reader`, with every byte that it gives charged here.
    pub(crate) fn meter<R: Read>(&self, reader: R) -> Metered<'_, R> {
        Metered {
            reader,
            budget: self,
        }
    }
}

pub(crate) struct Metered<'a, R> {
    reader: R,
    budget: &'a Budget,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.budget.spend(count as u64).map_err(io::Error::other)?;
        Ok(count)
    }
}
