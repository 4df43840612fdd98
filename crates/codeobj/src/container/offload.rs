//! The records of clang's new offload driver: `OffloadBinary` in LLVM's `Object/OffloadBinary.h`.

use std::io::Read;

use super::Collector;
use super::stream::{read_part, read_u32, read_u64, skip};
use crate::TargetId;
use crate::error::{Error, Result};
use crate::limits::{BUNDLE_ENTRIES, ID_BYTES, at_most};

pub(super) const MAGIC: &[u8] = &[0x10, 0xff, 0x10, 0xad];

const PART: &str = "an offload record";
/// The magic, the version and the size.
const START_BYTES: u64 = 16;
/// The strings of an entry that are looked at. clang writes two or three.
const MAX_STRINGS: u64 = 64;

/// A record after its first [`START_BYTES`], from which its offsets count.
struct Record {
    rest: Vec<u8>,
    version: u32,
}

impl Collector<'_> {
    /// Reads a record, from after its magic.
    pub(super) fn add_offload_record(&mut self, stream: &mut dyn Read) -> Result<()> {
        self.add_entries(stream).map_err(|error| error.within(PART))
    }

    fn add_entries(&mut self, stream: &mut dyn Read) -> Result<()> {
        let version = read_u32(stream)?;
        let Some(size) = read_u64(stream)?.checked_sub(START_BYTES) else {
            return Err(Error::damaged(PART, "it is shorter than its header"));
        };
        if !matches!(version, 1 | 2) {
            self.cannot_open(format!("{PART} of version {version}"));
            return Ok(skip(stream, size)?);
        }
        let rest = read_part(stream, size)?;
        let record = Record { rest, version };

        let mut header = record.at(START_BYTES)?;
        let mut entries = record.at(read_u64(&mut header)?)?;
        // Version 1 has one entry, and gives its size where version 2 gives the count.
        let count = match version {
            1 => 1,
            _ => read_u64(&mut header)?,
        };
        for _ in 0..at_most(BUNDLE_ENTRIES, "the number of a record's entries", count)? {
            // The kinds of image and of offloading, and the flags.
            skip(&mut entries, 8)?;
            let strings = record.at(read_u64(&mut entries)?)?;
            let string_count = read_u64(&mut entries)?;
            let image = record.at(read_u64(&mut entries)?)?;
            let image_size = usize::try_from(read_u64(&mut entries)?).unwrap_or(usize::MAX);
            let Some(image) = image.get(..image_size) else {
                return Err(Error::damaged(PART, "an image runs past its end"));
            };
            let target = record.target(strings, string_count)?;
            self.add_image(image, target)?;
        }
        Ok(())
    }
}

impl Record {
    fn at(&self, offset: u64) -> Result<&[u8]> {
        let index = offset.checked_sub(START_BYTES);
        let index = index.and_then(|index| usize::try_from(index).ok());
        let bytes = index.and_then(|index| self.rest.get(index..));
        bytes.ok_or_else(|| Error::damaged(PART, "an offset points outside it"))
    }

    fn string_at(&self, offset: u64) -> Result<String> {
        let bytes = self.at(offset)?.iter().copied().take(ID_BYTES as usize);
        let text: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// The AMD target that an entry's `arch` string names.
    fn target(&self, mut strings: &[u8], count: u64) -> Result<Option<TargetId>> {
        for _ in 0..count.min(MAX_STRINGS) {
            let key = read_u64(&mut strings)?;
            let value = read_u64(&mut strings)?;
            if self.version >= 2 {
                // The value's size.
                skip(&mut strings, 8)?;
            }
            if self.string_at(key)? == "arch" {
                let arch = self.string_at(value)?;
                return Ok(TargetId::after_triple(&format!("-{arch}")));
            }
        }
        Ok(None)
    }
}
