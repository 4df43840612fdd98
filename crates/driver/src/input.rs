//! Reads a file, or standard input, as text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use wavegate_diagnostic::Location;

use crate::{Error, Options, Result};

/// The largest input that is read.
pub const MAX_INPUT_BYTES: u64 = 1 << 30;

/// The text of an input, and the name under which diagnostics cite it.
#[derive(Clone, Debug)]
pub struct Input {
    /// The path as given; `-` is standard input.
    pub name: String,
    /// The text, without a byte-order mark.
    pub text: String,
}

impl Input {
    /// Text that the caller already holds.
    pub fn from_text(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Self { name: name.into(), text }
    }

    /// Reads `path`, or standard input for `-`, as it is.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_bytes(path, read_bytes(path)?)
    }

    /// Reads a kernel as LLVM IR text. Every command that takes a kernel starts here.
    pub fn load(path: &Path, _options: &Options) -> Result<Self> {
        Self::read(path)
    }

    fn from_bytes(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let name = path.display().to_string();
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self::from_text(name, text)),
            Err(error) => {
                let offset = error.utf8_error().valid_up_to();
                let message = format!("this is a binary file, or text that is not UTF-8 (at byte {offset})");
                Err(Error::input(Location::new(name, 0, 0), message))
            }
        }
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        if path == Path::new("-") {
            return read_within_limit(io::stdin().lock(), 0);
        }
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        read_within_limit(file, size)
    };
    read().map_err(|error| Error::read(path, error))
}

fn read_within_limit(reader: impl Read, expected_size: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is over the limit of {} MiB", MAX_INPUT_BYTES >> 20));
    if expected_size > MAX_INPUT_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected_size as usize + 1);
    reader.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(too_large());
    }
    Ok(bytes)
}
