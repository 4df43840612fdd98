//! The outcomes of past probes, in a file that only grows.
//!
//! A record is a key, an outcome and a check on both, written in one append. Processes can therefore share
//! a file, and a reader skips whatever does not check: a torn or damaged record costs one probe.

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use wavegate_table::Outcome;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};

const RECORD_BYTES: usize = 13;

/// Remembers outcomes by the hash of the compiler, the subtarget and the probe's text.
#[derive(Debug, Default)]
pub struct Journal {
    outcomes: Mutex<FxHashMap<u64, Outcome>>,
    file: Option<File>,
}

impl Journal {
    /// Reads the journal at `path` and appends to it from now on. The default journal has no file.
    pub fn open(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let mut open = || {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            let mut file = OpenOptions::new()
                .read(true)
                .append(true)
                .create(true)
                .open(path)?;
            file.read_to_end(&mut bytes).map(|_| file)
        };
        let file = open().map_err(|source| Error::File {
            path: path.into(),
            source,
        })?;
        let mut outcomes = FxHashMap::default();
        let mut rest = bytes.as_slice();
        while let Some(candidate) = rest.first_chunk() {
            let read = decode(candidate);
            outcomes.extend(read);
            rest = &rest[if read.is_some() { RECORD_BYTES } else { 1 }..];
        }
        Ok(Self {
            outcomes: Mutex::new(outcomes),
            file: Some(file),
        })
    }

    pub(crate) fn get(&self, key: u64) -> Option<Outcome> {
        self.outcomes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&key)
            .copied()
    }

    /// Only a lasting outcome reaches the file.
    pub(crate) fn record(&self, key: u64, outcome: Outcome, is_lasting: bool) {
        self.outcomes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(key, outcome);
        if let Some(mut file) = self.file.as_ref().filter(|_| is_lasting) {
            // A record that is lost only means that its probe runs again.
            let _ = file.write_all(&encode(key, outcome));
        }
    }
}

fn encode(key: u64, outcome: Outcome) -> [u8; RECORD_BYTES] {
    let mut record = [0; RECORD_BYTES];
    record[..8].copy_from_slice(&key.to_le_bytes());
    record[8] = outcome.symbol();
    let check = xxh3_64(&record[..9]) as u32;
    record[9..].copy_from_slice(&check.to_le_bytes());
    record
}

fn decode(record: &[u8; RECORD_BYTES]) -> Option<(u64, Outcome)> {
    let key = u64::from_le_bytes(*record.first_chunk()?);
    let outcome = Outcome::from_symbol(record[8])?;
    (encode(key, outcome) == *record).then_some((key, outcome))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_costs_only_the_records_that_it_touches() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let mut flipped = encode(2, Outcome::Crash);
        flipped[8] = Outcome::Ok.symbol();
        let parts: [&[u8]; 4] = [
            &encode(1, Outcome::Ok),
            &flipped,
            b"torn",
            &encode(3, Outcome::Error),
        ];
        fs::write(&path, parts.concat()).unwrap();
        Journal::open(&path).unwrap().record(4, Outcome::Hang, true);

        let journal = Journal::open(&path).unwrap();
        let expected = [
            Some(Outcome::Ok),
            None,
            Some(Outcome::Error),
            Some(Outcome::Hang),
        ];
        assert_eq!([1, 2, 3, 4].map(|key| journal.get(key)), expected);
    }
}
