//! Casts, and the operations that take vectors and aggregates apart.

use wavegate_ir::{CastOp, Op, Operand, TypeId, space};

use super::Decoder;
use super::image::cast_pointer;
use crate::ops;
use crate::register::Reg;
use crate::report::{Ran, not_simulated};

impl Decoder<'_> {
    pub fn cast(&mut self, op: CastOp, value: &Operand, ty: TypeId) -> Ran<Vec<Reg>> {
        let types = &self.module.types;
        match op {
            CastOp::BitCast => {
                let registers = self.registers(value)?;
                Ok(self.repack(&registers, &self.widths(value.ty)?, &self.widths(ty)?))
            }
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
            CastOp::AddrSpaceCast => {
                match (
                    types.address_space(value.ty).unwrap_or(0),
                    types.address_space(ty).unwrap_or(0),
                ) {
                    (space::BUFFER_DESCRIPTOR, space::BUFFER_POINTER) => {
                        Ok([vec![self.constant(0)], self.registers(value)?].concat())
                    }
                    (
                        space::FLAT | space::GLOBAL | space::CONSTANT,
                        space::FLAT | space::GLOBAL | space::CONSTANT,
                    ) => self.registers(value),
                    (from @ ..=space::PRIVATE, to @ ..=space::PRIVATE) => {
                        self.each(space::pointer_bits(to), [value], move |[a]| {
                            cast_pointer(a, from, to)
                        })
                    }
                    (from, to) => {
                        not_simulated(format!("a cast from address space {from} to {to}"))
                    }
                }
            }
            _ => ops::convert(self, op, value, ty),
        }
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
                    self.each(1, [index], move |[index]| (index == position as u64).into())?[0];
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
