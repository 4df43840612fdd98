//! The stacks of a wave's lanes, interleaved by dwords as scratch memory is.

use super::span::{Data, Span};
use crate::bits::{bits, first_bit, lanes_where};
use crate::register::{Row, Undefined, blend};
use crate::report::Origin;

/// One dword of each lane's stack.
#[derive(Clone)]
struct Word {
    values: Row,
    undefined: Row,
    /// Where the undefined bits come from; `None` if nothing has written them.
    origin: Option<Origin>,
}

const UNWRITTEN: Word = Word {
    values: [0; 64],
    undefined: [u32::MAX; 64],
    origin: None,
};

#[derive(Default)]
pub(crate) struct Stack {
    /// The end of the last `alloca`.
    pub top: u32,
    words: Vec<Word>,
}

/// The index of the first word of `span`, if all its lanes touch the same whole words.
fn shared_word(span: &Span) -> Option<usize> {
    let offset = span.offsets[first_bit(span.mask)];
    let is_whole = (offset | span.bytes).is_multiple_of(4);
    (is_whole && span.lanes_within(offset, offset) == span.mask).then_some(offset as usize / 4)
}

impl Stack {
    /// Adds unwritten bytes up to `end`.
    pub fn grow(&mut self, end: u32) {
        self.words.truncate(self.top.div_ceil(4) as usize);
        self.words.resize(end.div_ceil(4) as usize, UNWRITTEN);
        self.top = end;
    }

    /// `unwritten` is the origin of bytes that nothing has written.
    pub fn load(&self, span: &Span, unwritten: Origin, data: &mut Data) {
        if let Some(first) = shared_word(span) {
            for (row, word) in span.rows().zip(&self.words[first..]) {
                blend(&mut data.rows[row], span.mask, &word.values);
                for lane in bits(lanes_where(|lane| word.undefined[lane] != 0) & span.mask) {
                    data.undefine(
                        row,
                        lane,
                        word.undefined[lane],
                        word.origin.unwrap_or(unwritten),
                    );
                }
            }
            return;
        }
        for lane in bits(span.mask) {
            for index in 0..span.bytes {
                let address = span.offsets[lane] + index;
                let word = &self.words[address as usize / 4];
                let byte = |dword: u32| (dword >> (address % 4 * 8)) as u8;
                let row = &mut data.rows[span.first_row + index as usize / 4];
                row[lane] |= u32::from(byte(word.values[lane])) << (index % 4 * 8);
                let undefined = byte(word.undefined[lane]);
                if undefined != 0 {
                    data.undefine_byte(
                        span,
                        lane,
                        index,
                        (undefined, word.origin.unwrap_or(unwritten)),
                    );
                }
            }
        }
    }

    pub fn store(&mut self, span: &Span, data: &Data) {
        if let Some(first) = shared_word(span) {
            for (row, word) in span.rows().zip(&mut self.words[first..]) {
                let undefined: Option<&Undefined> = data.undefined[row].as_deref();
                blend(&mut word.values, span.mask, &data.rows[row]);
                blend(
                    &mut word.undefined,
                    span.mask,
                    undefined.map_or(&[0; 64], |own| &own.bits),
                );
                word.origin = undefined.map(|own| own.origin).or(word.origin);
            }
            return;
        }
        for lane in bits(span.mask) {
            for index in 0..span.bytes {
                let address = span.offsets[lane] + index;
                let word = &mut self.words[address as usize / 4];
                let shift = address % 4 * 8;
                let put = |dword: &mut u32, byte: u8| {
                    *dword = *dword & !(0xFF << shift) | u32::from(byte) << shift
                };
                let undefined = data.undefined_byte(span, lane, index);
                put(&mut word.values[lane], data.byte(span, lane, index));
                put(&mut word.undefined[lane], undefined.map_or(0, |own| own.0));
                word.origin = undefined.map(|own| own.1).or(word.origin);
            }
        }
    }
}
