//! Moves bits between registers of different widths.
//!
//! Each row remembers which bits of other rows it is made of. So halves that were loaded as dwords and are
//! then stored, or given to a matrix instruction, are never taken apart at all.

use smallvec::SmallVec;
use wavegate_ir::{Operand, TypeId};

use super::{Decoder, shape};
use crate::bits::low_bits;
use crate::code::Role;
use crate::lanewise;
use crate::register::{Reg, RowId, ZERO_ROW};
use crate::report::Ran;

/// `length` bits from bit `from` of `row`, which lie at bit `to` of another row.
#[derive(Clone, Copy)]
pub(super) struct Field {
    row: RowId,
    from: u32,
    length: u32,
    to: u32,
}

type Fields = SmallVec<[Field; 2]>;

/// What a row is known to be made of.
pub(super) enum Makeup {
    Whole,
    Constant(u32),
    /// These bits of other rows, and zeros elsewhere.
    Fields(Box<[Field]>),
}

/// A row that holds the bits of a long value from `start` on.
#[derive(Clone, Copy)]
struct Placed {
    row: RowId,
    start: u64,
    length: u32,
}

/// The first bit and the width of registers that follow each other.
fn packed(widths: &[u32]) -> impl Iterator<Item = (u64, u32)> {
    widths.iter().scan(0, |end, &width| {
        *end += u64::from(width);
        Some((*end - u64::from(width), width))
    })
}

fn placed(registers: &[Reg], places: impl Iterator<Item = (u64, u32)>) -> Vec<Placed> {
    let mut all = Vec::new();
    for (register, (start, width)) in registers.iter().zip(places) {
        all.push(Placed {
            row: register.low,
            start,
            length: width.min(32),
        });
        if width > 32 {
            all.push(Placed {
                row: register.high,
                start: start + 32,
                length: width - 32,
            });
        }
    }
    all
}

impl Field {
    /// Its part that lies in the `length` bits from bit `start` of its target, moved to bit `to`.
    fn cut(self, start: u32, length: u32, to: u32) -> Option<Self> {
        let first = self.to.max(start);
        let end = (self.to + self.length).min(start + length);
        (first < end).then(|| Self {
            row: self.row,
            from: self.from + first - self.to,
            length: end - first,
            to: to + first - start,
        })
    }
}

impl Decoder<'_> {
    /// The bits of `registers`, which have the widths `from`, in registers of the widths `to`. Bits beyond
    /// the source are zero.
    pub fn repack(&mut self, registers: &[Reg], from: &[u32], to: &[u32]) -> Vec<Reg> {
        if from == to {
            return registers.to_vec();
        }
        self.take_bits(&placed(registers, packed(from)), packed(to))
    }

    /// The bits of `operand` in registers of `width` bits.
    pub fn split(&mut self, operand: &Operand, width: u32) -> Ran<Vec<Reg>> {
        let registers = self.registers(operand)?;
        let widths = self.widths(operand.ty)?;
        let count = widths.iter().sum::<u32>().div_ceil(width);
        Ok(self.repack(&registers, &widths, &vec![width; count as usize]))
    }

    /// The value of type `ty` whose bits are in `registers` of `width` bits.
    pub fn join(&mut self, registers: &[Reg], width: u32, ty: TypeId) -> Ran<Vec<Reg>> {
        Ok(self.repack(registers, &vec![width; registers.len()], &self.widths(ty)?))
    }

    /// The value of type `ty` whose bytes in memory, padding included, are in `registers` of these `widths`.
    pub(crate) fn unpack_from_memory(
        &mut self,
        registers: &[Reg],
        widths: &[u32],
        ty: TypeId,
    ) -> Ran<Vec<Reg>> {
        self.widths(ty)?;
        let places = shape::places(self.module, ty).unwrap_or_default();
        Ok(self.take_bits(&placed(registers, packed(widths)), places.into_iter()))
    }

    /// The reverse. Padding is zero.
    pub(crate) fn pack_for_memory(&mut self, value: &Operand, widths: &[u32]) -> Ran<Vec<Reg>> {
        let registers = self.registers(value)?;
        let places = shape::places(self.module, value.ty).unwrap_or_default();
        Ok(self.take_bits(&placed(&registers, places.into_iter()), packed(widths)))
    }

    fn take_bits(
        &mut self,
        sources: &[Placed],
        places: impl Iterator<Item = (u64, u32)>,
    ) -> Vec<Reg> {
        let register = |(start, width): (u64, u32)| {
            let low = self.take_row(sources, start, width.min(32));
            let high = self.take_row(sources, start + 32, width.saturating_sub(32));
            Reg { low, high }
        };
        places.map(register).collect()
    }

    fn take_row(&mut self, sources: &[Placed], start: u64, length: u32) -> RowId {
        let end = start + u64::from(length);
        let first =
            sources.partition_point(|source| source.start + u64::from(source.length) <= start);
        let mut direct = Fields::new();
        for source in sources[first..]
            .iter()
            .take_while(|source| source.start < end && length > 0)
        {
            let from = start.saturating_sub(source.start) as u32;
            let to = source.start.saturating_sub(start) as u32;
            let own = source.length.min(self.rows[source.row as usize].width);
            let length = own.saturating_sub(from).min(length - to);
            direct.extend((length > 0).then_some(Field {
                row: source.row,
                from,
                length,
                to,
            }));
        }
        if let Some(row) = self.as_whole_row(&direct) {
            return row;
        }
        let fields = self.resolve(&direct);
        self.as_whole_row(&fields)
            .unwrap_or_else(|| self.combine(&fields))
    }

    fn as_whole_row(&self, fields: &[Field]) -> Option<RowId> {
        match *fields {
            [] => Some(ZERO_ROW),
            [
                Field {
                    row,
                    from: 0,
                    length,
                    to: 0,
                },
            ] if length >= self.rows[row as usize].width => Some(row),
            _ => None,
        }
    }

    /// The same bits, taken from the rows that they first came from, in as few fields as can be.
    fn resolve(&self, fields: &[Field]) -> Fields {
        let mut resolved = Fields::new();
        let mut add = |field: Field| match resolved.last_mut() {
            Some(last)
                if last.row == field.row
                    && last.from + last.length == field.from
                    && last.to + last.length == field.to =>
            {
                last.length += field.length;
            }
            _ => resolved.push(field),
        };
        for &field in fields {
            match &self.rows[field.row as usize].makeup {
                Makeup::Fields(parts) => parts
                    .iter()
                    .filter_map(|part| part.cut(field.from, field.length, field.to))
                    .for_each(&mut add),
                _ => add(field),
            }
        }
        resolved
    }

    /// A new row of these fields, which rise.
    fn combine(&mut self, fields: &[Field]) -> RowId {
        let nothing = Field {
            row: ZERO_ROW,
            from: 0,
            length: 0,
            to: 0,
        };
        let mut lower = fields[0];
        let uppers = if fields.len() == 1 {
            &[nothing]
        } else {
            &fields[1..]
        };
        for &upper in uppers {
            let width = (lower.to + lower.length).max(upper.to + upper.length);
            let [one, other] =
                [lower, upper].map(|field| (field.from, low_bits(field.length) as u32, field.to));
            let function = lanewise::function(width, move |[a, b]| {
                let place = |value: u64, (from, mask, to): (u32, u32, u32)| {
                    ((value as u32).wrapping_shr(from) & mask).wrapping_shl(to)
                };
                (place(a, one) | place(b, other)).into()
            });
            let inputs = [lower.row, upper.row].map(Reg::narrow);
            let row = self.push_map(Role::Move, width, &inputs, function).low;
            lower = Field {
                row,
                from: 0,
                length: width,
                to: 0,
            };
        }
        let info = &mut self.rows[lower.row as usize];
        if matches!(info.makeup, Makeup::Whole) {
            info.makeup = Makeup::Fields(fields.into());
        }
        lower.row
    }
}
