//! Casts, and the operations that take vectors and aggregates apart.

use wavegate_ir::{CastOp, Op, Operand, TypeId, space};

use super::Decoder;
use super::image::cast_pointer;
use crate::float::Format;
use crate::program::{Reg, low_bits, signed};
use crate::report::{Ran, not_simulated};

impl Decoder<'_> {
    /// The bits of `registers`, which have the widths `from`, in registers of the widths `to`. Bits beyond
    /// the source are zero.
    pub fn repack(&mut self, registers: &[Reg], from: &[u32], to: &[u32]) -> Vec<Reg> {
        let mut sources = registers.iter().zip(from).peekable();
        let mut used = 0;
        let mut packed = Vec::new();
        for &width in to {
            let mut result = None;
            let mut filled = 0;
            while let Some(&(&source, &own)) = sources.peek().filter(|_| filled < width) {
                let taken = (own - used).min(width - filled);
                let down = used;
                let up = filled;
                let mask = low_bits(taken);
                result = Some(match result {
                    None if taken == own => source,
                    None => self.map([source], move |[value]| value >> down & mask),
                    Some(lower) => self.map([lower, source], move |[lower, value]| {
                        lower | (value >> down & mask) << up
                    }),
                });
                (filled, used) = (filled + taken, (used + taken) % own);
                sources.next_if(|_| used == 0);
            }
            packed.push(result.unwrap_or_else(|| self.constant(0)));
        }
        packed
    }

    /// The bits of `operand` in registers of `width` bits.
    pub fn split(&mut self, operand: &Operand, width: u32) -> Ran<Vec<Reg>> {
        let registers = self.registers(operand)?;
        let widths = self.widths(operand.ty)?;
        Ok(self.repack(
            &registers,
            &widths,
            &vec![width; widths.iter().sum::<u32>().div_ceil(width) as usize],
        ))
    }

    /// The value of type `ty` whose bits are in `registers` of `width` bits.
    pub fn join(&mut self, registers: &[Reg], width: u32, ty: TypeId) -> Ran<Vec<Reg>> {
        Ok(self.repack(registers, &vec![width; registers.len()], &self.widths(ty)?))
    }

    pub fn cast(&mut self, op: CastOp, value: &Operand, ty: TypeId) -> Ran<Vec<Reg>> {
        let types = &self.module.types;
        match op {
            CastOp::BitCast => Ok((
                self.registers(value)?,
                self.widths(value.ty)?,
                self.widths(ty)?,
            ))
            .map(|(own, from, to)| self.repack(&own, &from, &to)),
            CastOp::Trunc
            | CastOp::ZExt
            | CastOp::PtrToInt
            | CastOp::PtrToAddr
            | CastOp::IntToPtr => {
                let from = self.widths(types.scalar(value.ty))?;
                let to = self.widths(types.scalar(ty))?;
                Ok(self
                    .registers(value)?
                    .chunks(from.len())
                    .flat_map(|element| self.repack(element, &from, &to))
                    .collect())
            }
            CastOp::SExt => {
                let from = self.width(value.ty)?;
                let to = self.widths(types.scalar(ty))?;
                let parts = self
                    .registers(value)?
                    .into_iter()
                    .flat_map(|source| (0..).zip(to.clone()).map(move |part| (source, part)));
                Ok(parts
                    .map(|(source, (part, width)): (_, (u32, _))| {
                        self.map([source], move |[a]| {
                            (signed(a, from) >> (63 * part)) as u64 & low_bits(width)
                        })
                    })
                    .collect())
            }
            CastOp::FpTrunc | CastOp::FpExt => {
                let from = self.format(value.ty)?;
                let to = self.format(ty)?;
                self.each([value], move |[a]| to.encode(from.decode(a)))
            }
            CastOp::FpToUi | CastOp::FpToSi => self.float_to_int(value, ty, op == CastOp::FpToSi),
            CastOp::UiToFp | CastOp::SiToFp => {
                let width = self.width(value.ty)?;
                let format = self.format(ty)?;
                self.each([value], move |[a]| {
                    let number = if op == CastOp::SiToFp {
                        i128::from(signed(a, width))
                    } else {
                        a.into()
                    };
                    if format == Format::Single {
                        (number as f32).to_bits().into()
                    } else {
                        format.encode(number as f64)
                    }
                })
            }
            CastOp::AddrSpaceCast => {
                match (
                    types.address_space(value.ty).unwrap_or(0),
                    types.address_space(ty).unwrap_or(0),
                ) {
                    (space::BUFFER_DESCRIPTOR, space::BUFFER_POINTER) => {
                        Ok([vec![self.constant(0)], self.registers(value)?].concat())
                    }
                    (from @ ..=space::PRIVATE, to @ ..=space::PRIVATE) => {
                        self.each([value], move |[a]| cast_pointer(a, from, to))
                    }
                    (from, to) => {
                        not_simulated(format!("a cast from address space {from} to {to}"))
                    }
                }
            }
        }
    }

    /// Saturates, as the hardware does.
    pub fn float_to_int(&mut self, value: &Operand, ty: TypeId, is_signed: bool) -> Ran<Vec<Reg>> {
        let format = self.format(value.ty)?;
        let width = self.width(ty)?;
        let (least, most) = if is_signed {
            (-1_i128 << (width - 1), (1 << (width - 1)) - 1)
        } else {
            (0, (1 << width) - 1)
        };
        self.each([value], move |[a]| {
            (format.decode(a) as i128).clamp(least, most) as u64 & low_bits(width)
        })
    }

    pub(super) fn rearrange(&mut self, op: &Op, ty: TypeId) -> Ran<Vec<Reg>> {
        let parts = self.widths(self.module.types.scalar(ty))?.len();
        match op {
            Op::ExtractElement { vector, index } => {
                let mut chosen = vec![self.constant(0); parts];
                for (position, element) in self.registers(vector)?.chunks(parts).enumerate() {
                    self.replace_if(index, position, &mut chosen, element)?;
                }
                Ok(chosen)
            }
            Op::InsertElement {
                vector,
                element,
                index,
            } => {
                let mut all = self.registers(vector)?;
                let element = self.registers(element)?;
                all.chunks_mut(parts)
                    .enumerate()
                    .try_for_each(|(position, old)| {
                        self.replace_if(index, position, old, &element)
                    })?;
                Ok(all)
            }
            Op::ShuffleVector { lhs, rhs, mask } => {
                let all = [self.registers(lhs)?, self.registers(rhs)?].concat();
                let indices = self.image.constant(self.module, mask).unwrap_or_default();
                Ok(indices
                    .into_iter()
                    .filter_map(|index| all.chunks(parts).nth(index as usize))
                    .flatten()
                    .copied()
                    .collect())
            }
            Op::ExtractValue { aggregate, indices } => {
                Ok(self.registers(aggregate)?[self.member(aggregate.ty, indices)?].to_vec())
            }
            Op::InsertValue {
                aggregate,
                element,
                indices,
            } => {
                let mut all = self.registers(aggregate)?;
                all.splice(
                    self.member(aggregate.ty, indices)?,
                    self.registers(element)?,
                );
                Ok(all)
            }
            other => not_simulated(format!("`{}`", other.opcode())),
        }
    }

    /// Puts `new` in the place of `old` in the lanes where `index` is `position`.
    fn replace_if(
        &mut self,
        index: &Operand,
        position: usize,
        old: &mut [Reg],
        new: &[Reg],
    ) -> Ran {
        match self.module.int(index.value) {
            Some(index) if index == position as u128 => old.copy_from_slice(new),
            Some(_) => {}
            None => {
                let is_it =
                    self.each([index], move |[index]| (index == position as u64).into())?[0];
                old.iter_mut()
                    .zip(new)
                    .for_each(|(old, &new)| *old = self.select(is_it, new, *old));
            }
        }
        Ok(())
    }

    /// Which registers of an aggregate hold the member at `indices`.
    fn member(&self, mut ty: TypeId, indices: &[u32]) -> Ran<std::ops::Range<usize>> {
        let types = &self.module.types;
        let mut start = 0;
        for &index in indices {
            for earlier in (0..index.into()).filter_map(|earlier| types.member(ty, earlier)) {
                start += self.widths(earlier)?.len();
            }
            ty = types.member(ty, index.into()).unwrap_or(TypeId::VOID);
        }
        Ok(start..start + self.widths(ty)?.len())
    }
}
