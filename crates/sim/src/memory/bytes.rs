//! Runs of bytes of any length: `memcpy`, `memset`, and what tensor copies move.

use super::copy::write_span;
use super::decode::Touched;
use super::locate::{locate, locate_span};
use super::{Access, Address, Data, Pointer, Semantics, Span, transfer};
use crate::bits::{bits, lanes_where, low_bits};
use crate::code::Role;
use crate::counters::Copy;
use crate::decode::Decoder;
use crate::group::Group;
use crate::observers::Touch;
use crate::observers::undefined::UNWRITTEN_STACK;
use crate::register::Reg;
use crate::report::{Halt, Ran};
use crate::wave::Wave;

/// The most bytes that a lane copies at once, since all are read before any is written.
const MAX_COPIED_BYTES: u64 = 1 << 20;

/// A part of each lane's run: its offset, its size, and the lanes that have it.
type Piece = (u32, u32, u64);

/// Splits runs of `length` bytes into dwords, and their tails into bytes.
fn pieces(wave: &Wave, length: Reg) -> impl Iterator<Item = Piece> + use<> {
    let exec = wave.exec;
    let lengths: [u64; 64] =
        std::array::from_fn(|lane| wave.lane(length, lane).min(u32::MAX.into()));
    let longest = bits(exec).map(|lane| lengths[lane]).max().unwrap_or(0);
    (0..longest).step_by(4).flat_map(move |offset| {
        let reaching = move |end: u64| exec & lanes_where(|lane| lengths[lane] >= end);
        let whole = reaching(offset + 4);
        let tail = (offset..offset + 3).filter(move |_| whole != exec);
        let bytes = tail.map(move |at| (at as u32, 1, reaching(at + 1) & !whole));
        std::iter::once((offset as u32, 4, whole))
            .chain(bytes)
            .filter(|piece| piece.2 != 0)
    })
}

fn load_piece(
    wave: &mut Wave,
    group: &mut Group,
    pointer: Pointer,
    (offset, bytes, lanes): Piece,
) -> Ran<Data> {
    let access = Access {
        pointer,
        offset,
        bytes,
        semantics: Semantics::PLAIN,
    };
    let mut data = Data::new();
    wave.exec = lanes;
    locate(
        wave,
        group,
        &access,
        false,
        &mut |wave, group, place, span| {
            Touched::default().note(wave, group, place, span, &access.semantics);
            transfer::load(wave, group, place, span, Touch::READ, &mut data)
        },
    )?;
    group.spend(1)?;
    Ok(data)
}

fn store_piece(
    wave: &mut Wave,
    group: &mut Group,
    pointer: Pointer,
    (offset, bytes, lanes): Piece,
    data: &mut Data,
) -> Ran {
    let access = Access {
        pointer,
        offset,
        bytes,
        semantics: Semantics::PLAIN,
    };
    wave.exec = lanes;
    locate(
        wave,
        group,
        &access,
        true,
        &mut |wave, group, place, span| {
            let mut touched = Touched::default();
            touched.note(wave, group, place, span, &access.semantics);
            if touched.global {
                // A struct is copied with its padding.
                data.undefined[0]
                    .take_if(|undefined| std::ptr::eq(undefined.origin.kind, &UNWRITTEN_STACK));
            }
            transfer::store(wave, group, place, span, Touch::WRITE, data)
        },
    )?;
    group.spend(1)
}

impl Decoder<'_> {
    /// `memmove`, of which `memcpy` is a case.
    pub fn copy_bytes(&mut self, to: Pointer, from: Pointer, length: Reg) {
        let reads = [to.registers().0, from.registers().0, vec![length]].concat();
        self.traits().follows_pointers = true;
        self.push_run(Role::Effect, &reads, &[], move |wave, group| {
            let exec = wave.exec;
            if bits(exec).any(|lane| wave.lane(length, lane) > MAX_COPIED_BYTES) {
                let what = format!("a `memcpy` of more than {MAX_COPIED_BYTES} bytes in one lane");
                return Err(Halt::NotSimulated(what));
            }
            let mut moved = Vec::new();
            for piece in pieces(wave, length) {
                let Data {
                    rows,
                    undefined: [undefined, ..],
                } = load_piece(wave, group, from, piece)?;
                moved.push((piece, rows[0], undefined));
            }
            let mut data = Data::new();
            for (piece, row, undefined) in moved {
                data.rows[0] = row;
                data.undefined[0] = undefined;
                store_piece(wave, group, to, piece, &mut data)?;
            }
            wave.exec = exec;
            Ok(())
        });
    }

    /// `memset`.
    pub fn fill_bytes(&mut self, to: Pointer, byte: Reg, length: Reg) {
        let dword = self.map(32, [byte], |[byte]| (byte & 0xFF) * 0x0101_0101);
        let (address, rows) = to.registers();
        let reads = [address, vec![dword, length]].concat();
        self.push_run(
            Role::Store { pointer: rows },
            &reads,
            &[],
            move |wave, group| {
                let exec = wave.exec;
                let mut data = Data::new();
                data.rows[0] = *wave.row(dword);
                data.undefined[0] = wave
                    .undefined_bits(dword)
                    .map(|undefined| Box::new(*undefined));
                for piece in pieces(wave, length) {
                    store_piece(wave, group, to, piece, &mut data)?;
                }
                wave.exec = exec;
                Ok(())
            },
        );
    }
}

/// Spreads a run of `length` bytes over the lanes of spans, and visits each with its offset in the run.
fn for_each_span(start: Address, length: usize, mut visit: impl FnMut(&Span, usize) -> Ran) -> Ran {
    let mut done = 0;
    while done < length {
        let bytes = if length - done >= 4 { 4 } else { 1 };
        let lanes = ((length - done) / bytes).min(64);
        let (base, first) = match start.plus(done as u64) {
            Address::Global(address) => (address, 0),
            Address::Lds(address) | Address::Stack(address) => (0, address),
        };
        let offsets = std::array::from_fn(|lane| first.wrapping_add((lane * bytes) as u32));
        let mask = low_bits(lanes as u32);
        visit(
            &Span {
                base,
                offsets: &offsets,
                mask,
                bytes: bytes as u32,
                first_row: 0,
            },
            done,
        )?;
        done += lanes * bytes;
    }
    Ok(())
}

fn data_of(span: &Span, bytes: &[u8]) -> Data {
    let mut data = Data::new();
    for (lane, own) in bits(span.mask).zip(bytes.chunks(span.bytes as usize)) {
        data.rows[0][lane] = own
            .iter()
            .rev()
            .fold(0, |dword, &byte| dword << 8 | u32::from(byte));
    }
    data
}

/// Accesses of global memory or LDS by a wave as a whole.
impl Group<'_> {
    fn read_span(&mut self, wave: &mut Wave, from: Address, span: &Span) -> Ran<Data> {
        let mut data = Data::new();
        locate_span(
            wave,
            self,
            from,
            span,
            false,
            &mut |wave, group, place, span| {
                transfer::load(wave, group, place, span, Touch::READ, &mut data)
            },
        )?;
        Ok(data)
    }

    fn write_span(&mut self, wave: &mut Wave, to: Address, span: &Span, data: &Data) -> Ran {
        locate_span(
            wave,
            self,
            to,
            span,
            true,
            &mut |wave, group, place, span| {
                transfer::store(wave, group, place, span, Touch::WRITE, data)
            },
        )
    }

    /// The byte that the first active lane finds at `from`.
    pub fn read_byte(&mut self, wave: &mut Wave, from: Address) -> Ran<u8> {
        let lane = crate::bits::first_bit(wave.exec);
        let mut byte = 0;
        for_each_span(from, 1, |span, _| {
            let offsets = [span.offsets[0]; 64];
            byte = self
                .read_span(
                    wave,
                    from,
                    &Span {
                        offsets: &offsets,
                        mask: 1 << lane,
                        ..*span
                    },
                )?
                .rows[0][lane] as u8;
            Ok(())
        })?;
        Ok(byte)
    }

    pub fn read(&mut self, wave: &mut Wave, from: Address, into: &mut [u8]) -> Ran {
        for_each_span(from, into.len(), |span, done| {
            let data = self.read_span(wave, from, span)?;
            for (lane, own) in bits(span.mask).zip(into[done..].chunks_mut(span.bytes as usize)) {
                own.copy_from_slice(&data.rows[0][lane].to_le_bytes()[..own.len()]);
            }
            Ok(())
        })
    }

    /// Writes LDS as a part of `copy`.
    pub fn write_copy(&mut self, wave: &mut Wave, copy: &mut Copy, to: u32, bytes: &[u8]) -> Ran {
        for_each_span(Address::Lds(to), bytes.len(), |span, done| {
            write_span(wave, self, copy, span, &data_of(span, &bytes[done..]))
        })
    }

    /// Copies bytes together with their undefined bits.
    pub fn move_bytes(
        &mut self,
        wave: &mut Wave,
        to: Address,
        from: Address,
        length: usize,
    ) -> Ran {
        for_each_span(from, length, |source, done| {
            let data = self.read_span(wave, from, source)?;
            let length = (source.mask.count_ones() * source.bytes) as usize;
            for_each_span(to.plus(done as u64), length, |target, _| {
                self.write_span(wave, to, target, &data)
            })
        })
    }
}
