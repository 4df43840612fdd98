//! Keeps what clang made of a source, for as long as nothing that it read has changed.
//!
//! An entry is named by the command, and holds the list of the headers and a hash of their contents. Only
//! contents count, never times, so a fresh checkout finds its entries. A failure to use the cache is no
//! error: clang then simply runs.

use std::collections::BTreeSet;
use std::env;
use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::{Duration, SystemTime};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::clang::Outcome;
use crate::host::cache_folder;
use crate::write_file;

/// The version of an entry's layout. It is part of the entry's name.
const FORMAT: u32 = 1;
/// An entry that was not used for this long is deleted.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// The variables from which clang takes flags and folders.
const ENVIRONMENT: [&str; 7] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "CCC_OVERRIDE_OPTIONS",
    "HIP_PATH",
    "HIP_DEVICE_LIB_PATH",
    "ROCM_PATH",
];
/// How many of the last parts of a header's path an `#include` is taken to spell, at most.
const SPELT_PARTS: usize = 3;

/// The entry of one command.
pub(super) struct Cache {
    file: PathBuf,
    /// The folder in which the command runs.
    directory: PathBuf,
    source: PathBuf,
    /// The folders in which a new header could hide one that was read.
    searched: Vec<PathBuf>,
    opened: SystemTime,
}

/// The first line of an entry. What clang printed follows it.
#[derive(Serialize, Deserialize)]
struct Head {
    headers: BTreeSet<PathBuf>,
    fingerprint: u64,
    succeeded: bool,
}

impl Cache {
    /// The entry of `program` with `command`, unless there is no folder for it.
    pub fn open(
        program: &Path,
        command: impl Hash,
        directory: PathBuf,
        source: PathBuf,
        searched: Vec<PathBuf>,
    ) -> Option<Self> {
        let compiler = program.metadata().ok()?;
        let mut key = Xxh3::new();
        (FORMAT, program, compiler.len(), compiler.modified().ok()).hash(&mut key);
        (command, &directory, ENVIRONMENT.map(env::var_os)).hash(&mut key);
        let name = format!("{:032x}.gz", key.digest128());
        Some(Self {
            file: cache_folder()?.join("hip").join(name),
            directory,
            source,
            searched,
            opened: SystemTime::now(),
        })
    }

    /// The outcome of the last run, if it still holds.
    pub fn load(&self) -> Option<Outcome> {
        let file = File::open(&self.file).ok()?;
        let mut reader = BufReader::new(GzDecoder::new(&file));
        let mut line = String::new();
        reader.read_line(&mut line).ok()?;
        let head: Head = serde_json::from_str(&line).ok()?;
        if self.fingerprint(&head.headers).ok()? != head.fingerprint {
            return None;
        }
        let mut text = String::new();
        reader.read_to_string(&mut text).ok()?;
        let _ = file.set_modified(SystemTime::now());
        Some(if head.succeeded {
            Outcome::Ir(text)
        } else {
            Outcome::Errors(text)
        })
    }

    /// Keeps the `outcome` of a run that read `headers`.
    pub fn store(&self, headers: &[PathBuf], outcome: &Outcome) {
        let _ = self.try_to_store(headers.iter().cloned().collect(), outcome);
    }

    fn try_to_store(&self, headers: BTreeSet<PathBuf>, outcome: &Outcome) -> io::Result<()> {
        let fingerprint = self.fingerprint(&headers)?;
        for file in self.inputs(&headers) {
            // Of a file that was saved while clang ran, it may have read either state.
            if file.metadata()?.modified()? >= self.opened {
                return Ok(());
            }
        }
        let (succeeded, text) = match outcome {
            Outcome::Ir(text) => (true, text),
            Outcome::Errors(text) => (false, text),
        };
        let head = Head {
            headers,
            fingerprint,
            succeeded,
        };
        let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
        writeln!(packed, "{}", serde_json::to_string(&head)?)?;
        packed.write_all(text.as_bytes())?;

        let folder = self.file.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        static PRUNED: Once = Once::new();
        PRUNED.call_once(|| prune(folder));
        write_file(&self.file, &packed.finish()?).map_err(io::Error::other)
    }

    fn inputs(&self, headers: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let headers = headers.iter().map(|header| self.directory.join(header));
        headers.chain([self.source.clone()]).collect()
    }

    /// A hash of the source and of `headers`, and of which other files could be found under their names.
    fn fingerprint(&self, headers: &BTreeSet<PathBuf>) -> io::Result<u64> {
        let mut hash = Xxh3::new();
        for file in self.inputs(headers) {
            fs::read(file)?.hash(&mut hash);
        }
        let spellings: BTreeSet<PathBuf> =
            headers.iter().flat_map(|each| spellings(each)).collect();
        for folder in &self.searched {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let names: BTreeSet<_> = entries.map(|entry| entry.file_name()).collect();
            for spelling in &spellings {
                let is_near = spelling
                    .iter()
                    .next()
                    .is_some_and(|top| names.contains(top));
                (is_near && folder.join(spelling).is_file()).hash(&mut hash);
            }
        }
        Ok(hash.finish())
    }
}

/// The ways in which an `#include` may have named `header`.
fn spellings(header: &Path) -> Vec<PathBuf> {
    let parts: Vec<_> = header.iter().collect();
    let starts = (0..parts.len()).rev().take(SPELT_PARTS);
    starts
        .map(|start| parts[start..].iter().collect())
        .collect()
}

fn prune(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let used = entry.metadata().and_then(|file| file.modified());
        if used.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LIFETIME)) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
