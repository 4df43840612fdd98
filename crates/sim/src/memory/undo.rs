//! What an attempt on several threads has overwritten, so that it can be put back.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::device::Device;
use super::host::Window;

const CHUNK_BYTES: u64 = 4096;
const SHARDS: usize = 32;

/// A region's index, and the number of a chunk of the address space.
type Chunk = (usize, u64);

/// The first contents of each chunk that was written; `None` if they were all zero.
type Originals = FxHashMap<Chunk, Option<Box<[u8]>>>;

#[derive(Default)]
pub(crate) struct Undo([Mutex<Originals>; SHARDS]);

/// The parts of a chunk that may be written, each with its place in the chunk.
fn parts<'a>(
    device: &'a Device,
    (index, number): Chunk,
) -> impl Iterator<Item = (Window<'a>, u64, Range<usize>)> {
    let first = number * CHUNK_BYTES;
    device.regions[index]
        .writable_parts()
        .iter()
        .filter_map(move |window| {
            let start = window.range().start.max(first);
            let end = window.range().end.min(first + CHUNK_BYTES);
            (start < end).then(|| {
                (
                    *window,
                    start,
                    (start - first) as usize..(end - first) as usize,
                )
            })
        })
}

impl Undo {
    fn keep(&self, device: &Device, chunk: Chunk) {
        let mut shard = self.0[chunk.1 as usize % SHARDS]
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        shard.entry(chunk).or_insert_with(|| {
            let mut bytes = [0; CHUNK_BYTES as usize];
            for (window, address, place) in parts(device, chunk) {
                window.read(address, &mut bytes[place]);
            }
            (bytes != [0; CHUNK_BYTES as usize]).then(|| bytes.into())
        });
    }

    pub fn restore(&self, device: &Device) {
        for shard in &self.0 {
            for (&chunk, bytes) in shard.lock().unwrap_or_else(PoisonError::into_inner).iter() {
                let bytes = bytes.as_deref().unwrap_or(&[0; CHUNK_BYTES as usize]);
                for (window, address, place) in parts(device, chunk) {
                    window.write(address, &bytes[place]);
                }
            }
        }
    }
}

/// The chunks that one thread has lately found kept, by the low bits of their numbers.
#[derive(Default)]
pub(crate) struct Keeper([Option<Chunk>; 32]);

impl Keeper {
    #[inline]
    pub fn keep(&mut self, undo: &Undo, device: &Device, index: usize, addresses: Range<u64>) {
        for number in addresses.start / CHUNK_BYTES..addresses.end.div_ceil(CHUNK_BYTES) {
            let way = &mut self.0[number as usize % 32];
            if way.replace((index, number)) != Some((index, number)) {
                undo.keep(device, (index, number));
            }
        }
    }
}
