//! Seeks in a compressed member of a wheel without unpacking all of it into memory.
//!
//! An ELF file lists its sections at its end, so a reader goes there first and then comes back.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

/// How much is unpacked at a time.
const BLOCK_BYTES: u64 = 256 << 10;
/// How many of the latest blocks are kept. A seek to before them unpacks from the start again.
const KEPT_BLOCKS: usize = 32;

pub(super) struct Rewind<Stream, Open> {
    open: Open,
    stream: Option<Stream>,
    size: u64,
    position: u64,
    /// The number of the first block in `blocks`.
    first_block: u64,
    blocks: VecDeque<Vec<u8>>,
}

impl<Stream: Read, Open: FnMut() -> io::Result<Stream>> Rewind<Stream, Open> {
    /// `open` gives the `size` bytes from their start, each time that it is called.
    pub(super) fn new(size: u64, open: Open) -> Self {
        Self {
            open,
            stream: None,
            size,
            position: 0,
            first_block: 0,
            blocks: VecDeque::new(),
        }
    }

    fn block(&mut self, number: u64) -> io::Result<&[u8]> {
        if number < self.first_block {
            self.stream = None;
            self.first_block = 0;
            self.blocks.clear();
        }
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none => none.insert((self.open)()?),
        };
        while number >= self.first_block + self.blocks.len() as u64 {
            let mut block = Vec::new();
            if self.blocks.len() == KEPT_BLOCKS {
                block = self.blocks.pop_front().unwrap_or_default();
                block.clear();
                self.first_block += 1;
            }
            if stream.take(BLOCK_BYTES).read_to_end(&mut block)? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            self.blocks.push_back(block);
        }
        Ok(&self.blocks[(number - self.first_block) as usize])
    }
}

impl<Stream: Read, Open: FnMut() -> io::Result<Stream>> Read for Rewind<Stream, Open> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.size {
            return Ok(0);
        }
        let offset = (self.position % BLOCK_BYTES) as usize;
        let block = self.block(self.position / BLOCK_BYTES)?;
        let count = block.get(offset..).unwrap_or_default().read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl<Stream, Open> Seek for Rewind<Stream, Open> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.size.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_seek_to_before_the_kept_blocks_starts_again() {
        let size = BLOCK_BYTES * (KEPT_BLOCKS as u64 + 3) + 5;
        let bytes: Vec<u8> = (0..size).map(|index| (index % 251) as u8).collect();
        let mut opened = 0;
        let mut member = Rewind::new(size, || {
            opened += 1;
            Ok(&bytes[..])
        });
        for position in [size - 8, 5 * BLOCK_BYTES - 4, 3, BLOCK_BYTES - 1] {
            let mut read = [0; 8];
            member.seek(SeekFrom::Start(position)).unwrap();
            member.read_exact(&mut read).unwrap();
            assert_eq!(read, bytes[position as usize..][..8]);
        }
        assert_eq!(opened, 2);
    }
}
