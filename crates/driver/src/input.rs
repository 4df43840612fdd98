//! Reads a file, or standard input, within the limit of size.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use wavegate_diagnostic::Location;

use crate::{Error, Result};

/// The largest input that is read.
pub const MAX_INPUT_BYTES: u64 = wavegate_ir::MAX_BYTES as u64;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A text of any kind, and the name under which diagnostics cite it.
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
        if text.starts_with(BYTE_ORDER_MARK) {
            text.remove(0);
        }
        Self {
            name: name.into(),
            text,
        }
    }

    /// Reads `path`, or standard input for `-`, as it is.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_bytes(path, read_bytes(path)?)
    }

    /// The contents `bytes` of the file `path`.
    pub(crate) fn from_bytes(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let name = path.display().to_string();
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self::from_text(name, text)),
            Err(error) => {
                let offset = error.utf8_error().valid_up_to();
                let message =
                    format!("this is a binary file, or text that is not UTF-8 (at byte {offset})");
                Err(Error::in_file(&name, message))
            }
        }
    }

    /// A place in the text, with its line to quote.
    pub fn location(&self, line: u32, column: u32) -> Location {
        let index = (line as usize).checked_sub(1);
        let text = index.and_then(|index| self.text.lines().nth(index));
        Location {
            text: text.map(str::to_owned),
            ..Location::new(&self.name, line, column)
        }
    }
}

/// Whether `path` stands for a standard stream.
pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        if is_standard_stream(path) {
            return read_within_limit(io::stdin().lock(), 0);
        }
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        read_within_limit(file, size)
    };
    read().map_err(|error| Error::read(path, error))
}

fn read_within_limit(reader: impl Read, expected_size: u64) -> io::Result<Vec<u8>> {
    let too_large = || {
        io::Error::other(format!(
            "it is over the limit of {} MiB",
            MAX_INPUT_BYTES >> 20
        ))
    };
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
