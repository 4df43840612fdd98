//! Offload bundles, plain and compressed, as clang's ClangOffloadBundler page describes them.

use std::io::{self, BufRead, BufReader, Read};

use super::stream::{read_array, read_part, read_part_into, read_u16, read_u32, read_u64, skip};
use super::{Collector, Region, Source, offload};
use crate::TargetId;
use crate::error::{Error, Result};
use crate::limits::{BUNDLE_ENTRIES, ID_BYTES, at_most};

pub(super) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(super) const COMPRESSED_MAGIC: &[u8] = b"CCOB";

const PLAIN: &str = "an offload bundle";
const COMPRESSED: &str = "a compressed offload bundle";

/// Whether the reader knows where the next bundle starts.
enum Next {
    Follows,
    Unknown,
}

struct Entry {
    offset: u64,
    size: u64,
    id: String,
}

impl Collector<'_> {
    /// Reads bundles and offload records that follow each other, with zeros between them. It walks by
    /// their sizes, since compressed data can hold a magic by chance.
    pub(super) fn add_fatbin(&mut self, source: &mut dyn Source, fatbin: Region) -> Result<()> {
        let mut stream = BufReader::new(self.budget.meter(fatbin.open(source)?));
        while skip_zeros(&mut stream)? {
            let magic = read_array::<4>(&mut stream);
            let magic = magic.map_err(|error| Error::from(error).within(PLAIN))?;
            let next = if magic == COMPRESSED_MAGIC {
                let next = self.add_compressed(&mut stream);
                next.map_err(|error| error.within(COMPRESSED))?
            } else if magic == offload::MAGIC {
                self.add_offload_record(&mut stream)?;
                Next::Follows
            } else {
                let added = self.add_plain(&mut magic.chain(&mut stream));
                added.map_err(|error| error.within(PLAIN))?;
                Next::Follows
            };
            if let Next::Unknown = next {
                break;
            }
        }
        Ok(())
    }

    /// Reads a bundle up to the end of its last entry.
    fn add_plain(&mut self, stream: &mut dyn Read) -> Result<()> {
        if read_array::<{ MAGIC.len() }>(stream)? != MAGIC {
            return Err(Error::damaged(PLAIN, "it does not start with its magic"));
        }
        let count = read_u64(stream)?;
        at_most(BUNDLE_ENTRIES, "the number of a bundle's entries", count)?;
        let mut position = MAGIC.len() as u64 + 8;
        let mut entries = Vec::new();
        for _ in 0..count {
            let offset = read_u64(stream)?;
            let size = read_u64(stream)?;
            let id_bytes = at_most(ID_BYTES, "the length of a target id", read_u64(stream)?)?;
            let id = String::from_utf8_lossy(&read_part(stream, id_bytes)?).into_owned();
            position += 3 * 8 + id_bytes;
            if size > 0 {
                entries.push(Entry { offset, size, id });
            }
        }

        entries.sort_by_key(|entry| entry.offset);
        let mut image = Vec::new();
        for entry in entries {
            let Some(gap) = entry.offset.checked_sub(position) else {
                return Err(Error::damaged(PLAIN, "its entries overlap"));
            };
            skip(stream, gap)?;
            read_part_into(stream, entry.size, &mut image)?;
            self.add_image(&image, TargetId::after_triple(&entry.id))?;
            position = entry.offset + entry.size;
        }
        Ok(())
    }

    /// Reads a compressed bundle, from after its magic.
    fn add_compressed(&mut self, stream: &mut dyn BufRead) -> Result<Next> {
        const ZLIB: u16 = 0;
        const ZSTD: u16 = 1;
        /// The start of the plain bundle's MD5, with which every version of the header ends.
        const HASH_BYTES: u64 = 8;
        let version = read_u16(stream)?;
        let method = read_u16(stream)?;
        let (total, plain_size, header_bytes) = match version {
            // Version 1 states no total size, and ends where its compressed stream does.
            1 => (None, read_u32(stream)?.into(), 20),
            2 => (Some(read_u32(stream)?.into()), read_u32(stream)?.into(), 24),
            3 => (Some(read_u64(stream)?), read_u64(stream)?, 32),
            _ => {
                self.cannot_open(format!("{COMPRESSED} of version {version}"));
                return Ok(Next::Unknown);
            }
        };
        skip(stream, HASH_BYTES)?;
        let Some(packed_size) = total.unwrap_or(u64::MAX).checked_sub(header_bytes) else {
            return Err(Error::damaged(COMPRESSED, "it is shorter than its header"));
        };

        let mut packed = stream.take(packed_size);
        let unpacked: Box<dyn Read> = match method {
            ZLIB => Box::new(flate2::bufread::ZlibDecoder::new(&mut packed)),
            ZSTD => Box::new(zstd_frame(&mut packed)?),
            _ => {
                self.cannot_open(format!("{COMPRESSED} of compression method {method}"));
                return Ok(Next::Unknown);
            }
        };
        self.add_unpacked(unpacked, plain_size)?;
        if total.is_some() {
            let rest = packed.limit();
            skip(&mut packed, rest)?;
        }
        Ok(Next::Follows)
    }

    fn add_unpacked(&mut self, unpacked: impl Read, stated_size: u64) -> Result<()> {
        // One byte more than stated is enough to show that the size is wrong.
        let mut stream = self
            .budget
            .meter(unpacked)
            .take(stated_size.saturating_add(1));
        self.add_plain(&mut stream)?;
        io::copy(&mut stream, &mut io::sink())?;
        if stream.limit() != 1 {
            let cause = format!("it does not unpack to the stated {stated_size} bytes");
            return Err(Error::damaged(COMPRESSED, cause));
        }
        Ok(())
    }
}

/// The contents of the zstd frame at the start of `packed`.
pub(super) fn zstd_frame(packed: impl BufRead) -> io::Result<impl Read> {
    Ok(zstd::Decoder::with_buffer(packed)?.single_frame())
}

/// Skips padding, and says whether anything follows.
fn skip_zeros(stream: &mut impl BufRead) -> Result<bool> {
    loop {
        let bytes = stream.fill_buf();
        let bytes = bytes.map_err(|error| Error::from(error).within(PLAIN))?;
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        if zeros == 0 {
            return Ok(!bytes.is_empty());
        }
        stream.consume(zeros);
    }
}
