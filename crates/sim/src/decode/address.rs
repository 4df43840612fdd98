//! `getelementptr`, and parameters that are passed as a pointer to a copy.

use wavegate_ir::{Operand, Param, TypeId, space};

use super::{Decoder, shape};
use crate::bits::signed;
use crate::memory::Pointer;
use crate::register::Reg;
use crate::report::{Ran, not_simulated};

impl Decoder<'_> {
    pub(super) fn element_pointer(
        &mut self,
        source: TypeId,
        base: &Operand,
        indices: &[Operand],
    ) -> Ran<Vec<Reg>> {
        let Some((mut fixed, terms)) = shape::offsets(self.module, source, indices) else {
            return not_simulated("this `getelementptr`");
        };
        let widths = self.widths(self.module.types.scalar(base.ty))?;
        let width = widths[0];
        let mut pointers = self.registers(base)?;
        let descriptor = if widths.len() > 1 {
            pointers.split_off(1)
        } else {
            Vec::new()
        };
        for (index, scale) in terms {
            let index_width = self.width(index.ty)?;
            if let Some(value) = self.module.int(index.value) {
                fixed = fixed
                    .wrapping_add((signed(value as u64, index_width) as u64).wrapping_mul(scale));
                continue;
            }
            let indices = self.registers(&index)?;
            let moved = (0..indices.len().max(pointers.len())).map(|each| {
                let pointer = pointers[each % pointers.len()];
                let index = indices[each % indices.len()];
                let moved = self.add_index(width, pointer, index, index_width, scale);
                if width == 64 {
                    self.add_exact_index(moved, pointer, (index, index_width), scale);
                }
                moved
            });
            pointers = moved.collect();
        }
        let moved: Vec<Reg> = pointers
            .into_iter()
            .map(|pointer| self.displace(width, pointer, fixed))
            .collect();
        Ok([moved, descriptor].concat())
    }

    pub(super) fn add_index(
        &mut self,
        width: u32,
        pointer: Reg,
        index: Reg,
        index_width: u32,
        scale: u64,
    ) -> Reg {
        let shift = scale.trailing_zeros();
        let inputs = [pointer, index];
        match (width, index_width, scale.is_power_of_two()) {
            (32, 32.., _) => self.map(32, [pointer, index.low()], move |[at, index]| {
                (at as u32)
                    .wrapping_add((index as u32).wrapping_mul(scale as u32))
                    .into()
            }),
            (64, 32, true) => self.map(64, inputs, move |[at, index]| {
                at.wrapping_add((index as i32 as u64).wrapping_shl(shift))
            }),
            (64, 64, true) => self.map(64, inputs, move |[at, index]| {
                at.wrapping_add(index.wrapping_shl(shift))
            }),
            _ => self.map(width, inputs, move |[at, index]| {
                at.wrapping_add((signed(index, index_width) as u64).wrapping_mul(scale))
            }),
        }
    }

    /// `pointer` plus a constant. An access through it adds the constant itself, so the sum is often not needed.
    fn displace(&mut self, width: u32, pointer: Reg, bytes: u64) -> Reg {
        if bytes == 0 {
            return pointer;
        }
        let constant = self.constant(bytes);
        let moved = self.add_index(width, pointer, constant, 64, 1);
        if self.constant_value(moved).is_none() {
            let (base, earlier) = self.displacement(pointer).unwrap_or((pointer, 0));
            self.displacements
                .insert(moved, (base, earlier.wrapping_add(bytes as i64)));
        }
        if width == 64 {
            self.add_exact_index(moved, pointer, (constant, 64), 1);
        }
        moved
    }

    /// The pointer and the constant of which `pointer` is the sum.
    pub(crate) fn displacement(&self, pointer: Reg) -> Option<(Reg, i64)> {
        self.displacements.get(&pointer).copied()
    }

    /// A `byval` parameter points to a copy of the caller's value.
    pub(super) fn copy_if_by_value(&mut self, param: &Param, registers: Vec<Reg>) -> Vec<Reg> {
        let is_by_value = self.module.attribute(param.attributes, "byval").is_some();
        let (Some(ty), &[original]) = (param.pointee.filter(|_| is_by_value), &registers[..])
        else {
            return registers;
        };
        let one = self.constant(1);
        let copy = self.alloca(ty, one, 16);
        let length = self.constant(self.module.size_of(ty));
        let [to, from] = [copy, original].map(|address| Pointer::plain(space::PRIVATE, address));
        self.copy_bytes(to, from, length);
        vec![copy]
    }
}
