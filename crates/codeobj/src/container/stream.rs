//! Reads little-endian numbers and sized parts from a stream.

use std::io::{self, ErrorKind, Read};

use crate::error::Result;
use crate::limits::{PART_BYTES, at_most};

pub(super) fn read_array<const N: usize>(stream: &mut dyn Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn read_u16(stream: &mut dyn Read) -> io::Result<u16> {
    read_array(stream).map(u16::from_le_bytes)
}

pub(super) fn read_u32(stream: &mut dyn Read) -> io::Result<u32> {
    read_array(stream).map(u32::from_le_bytes)
}

pub(super) fn read_u64(stream: &mut dyn Read) -> io::Result<u64> {
    read_array(stream).map(u64::from_le_bytes)
}

/// The next `size` bytes. Memory grows with the bytes that are really there, not with `size`.
pub(super) fn read_part(stream: &mut dyn Read, size: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_part_into(stream, size, &mut bytes)?;
    Ok(bytes)
}

/// Like [`read_part`], in memory that is used again.
pub(super) fn read_part_into(stream: &mut dyn Read, size: u64, bytes: &mut Vec<u8>) -> Result<()> {
    at_most(PART_BYTES, "the size of a part in bytes", size)?;
    bytes.clear();
    let count = stream.take(size).read_to_end(bytes)?;
    Ok(expect_whole(count as u64, size)?)
}

pub(super) fn skip(stream: &mut dyn Read, size: u64) -> io::Result<()> {
    let count = io::copy(&mut stream.take(size), &mut io::sink())?;
    expect_whole(count, size)
}

fn expect_whole(count: u64, size: u64) -> io::Result<()> {
    if count < size {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(())
}
