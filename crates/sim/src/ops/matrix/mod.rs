//! MFMA and WMMA, dense and sparse, in the lane layouts of `wavegate-gpu`.
//!
//! This file turns the operands and modifiers into a [`Product`], which does the arithmetic.

mod product;

use wavegate_amdgpu::intrinsic::{MatrixCall, NumberFormat};
use wavegate_gpu::{Family, MatrixElement, MatrixKind, MatrixOp, MfmaBroadcast};
use wavegate_ir::{BinaryOp, Operand, TypeId};

use super::cast::{self, Int};
use super::lanewise::{self, any};
use super::{arithmetic, unknown_form};
use crate::decode::{Decoder, Pick};
use crate::float::{Format, Small};
use crate::register::Reg;
use crate::report::Ran;
use product::{Accumulator, Factor, Product, Scales, Sparse};

/// The bits of an operand, in registers of one width.
#[derive(Clone)]
pub(super) struct Packed {
    pub registers: Vec<Reg>,
    pub width: u32,
}

/// The scales of A or B.
pub(super) struct Scale {
    pub bytes: Packed,
    /// For MFMA, which byte counts. For WMMA, which half of the wave.
    pub select: u32,
    /// 0 is E8M0, and 2 is E4M3.
    pub format: u32,
}

/// One matrix instruction. The modifiers are those of [`MatrixCall`].
pub(super) struct Instruction {
    pub layout: &'static MatrixOp,
    /// A, B and C.
    pub operands: [Packed; 3],
    pub signed: [bool; 2],
    pub clamp: bool,
    pub negate: [bool; 3],
    pub absolute_c: bool,
    pub high_half: bool,
    pub broadcast: MfmaBroadcast,
    pub formats: Option<[NumberFormat; 2]>,
    pub scales: Option<[Scale; 2]>,
    /// The indices of a sparse A, and which of the sets in them counts.
    pub indices: Option<(Reg, u32)>,
}

pub(super) fn decode(d: &mut Decoder, call: MatrixCall, ty: TypeId) -> Ran<Vec<Reg>> {
    let Some(layout) = d.target.processor.matrix_op_in(d.target.wave, call.name) else {
        return unknown_form();
    };
    let mut instruction = Instruction {
        layout,
        operands: [
            packed(d, &call.a)?,
            packed(d, &call.b)?,
            packed(d, &call.c)?,
        ],
        signed: call.signed,
        clamp: call.clamp,
        negate: call.negate,
        absolute_c: call.absolute_c,
        high_half: call.high_half,
        broadcast: MfmaBroadcast {
            cbsz: call.cbsz,
            abid: call.abid,
            blgp: call.blgp,
        },
        formats: call.formats,
        scales: None,
        indices: None,
    };
    if let Some([a, b]) = call.scales {
        let mut scale = |it: wavegate_amdgpu::intrinsic::MatrixScale| {
            packed(d, &it.value).map(|bytes| Scale {
                bytes,
                select: it.select,
                format: it.format,
            })
        };
        instruction.scales = Some([scale(a)?, scale(b)?]);
    }
    if let Some(sparsity) = call.sparsity {
        instruction.indices = Some((d.split(&sparsity.indices, 32)?[0], 0));
    }
    let result = instruction.apply(d)?;
    d.join(&result.registers, result.width, ty)
}

fn packed(d: &mut Decoder, operand: &Operand) -> Ran<Packed> {
    Ok(Packed {
        registers: d.registers(operand)?,
        width: d.width(operand.ty)?,
    })
}

impl Packed {
    /// Its first `count` elements of `width` bits. Narrow ones may come in a vector with room for wider ones.
    fn elements(&self, d: &mut Decoder, width: u32, count: u32) -> Ran<Vec<Reg>> {
        if self.registers.len() as u32 * self.width < width * count {
            return unknown_form();
        }
        let own = vec![self.width; self.registers.len()];
        Ok(d.repack(&self.registers, &own, &vec![width; count as usize]))
    }
}

impl Instruction {
    /// D.
    pub fn apply(mut self, d: &mut Decoder) -> Ran<Packed> {
        let layout = self.layout;
        self.reinterpret_broadcast(d);
        let accumulator = match float_format(d, layout.accumulator) {
            Some(format) => Accumulator::Float(format),
            None => Accumulator::Int {
                saturates: self.clamp,
            },
        };
        let width = layout.accumulator.bits();
        // On gfx11 a 16-bit result has a register to itself. Only the tied form promises the other half.
        let spread = if layout.spreads_results() { 2 } else { 1 };
        let first = usize::from(self.high_half && spread == 2);
        let mut registers = self.operands[2].elements(d, width, layout.result_len() * spread)?;
        let mut c: Vec<Reg> = registers
            .iter()
            .copied()
            .skip(first)
            .step_by(spread as usize)
            .collect();
        if let Accumulator::Float(format) = accumulator {
            for element in &mut c {
                if self.absolute_c {
                    *element = arithmetic::absolute(d, format, *element);
                }
                if self.negate[2] {
                    *element = arithmetic::negated(d, format, *element);
                }
            }
        }
        let results: Vec<Reg> = c.iter().map(|_| d.register(width)).collect();
        let places = registers.iter_mut().skip(first).step_by(spread as usize);
        places
            .zip(&results)
            .for_each(|(place, &result)| *place = result);

        let factors = [self.factor(d, 0)?, self.factor(d, 1)?];
        let product = Product::new(layout, factors, accumulator, c, results.clone());
        d.compute(&product.reads(), &results, move |wave, _| product.run(wave));
        Ok(Packed { registers, width })
    }

    /// Where `cbsz`, `abid` and `blgp` mean something else than a broadcast (CDNA4 ISA, 7.1 and 7.5).
    fn reinterpret_broadcast(&mut self, d: &Decoder) {
        let MfmaBroadcast { cbsz, abid, blgp } = self.broadcast;
        if let (Some((_, set)), MatrixKind::Mfma) = (&mut self.indices, self.layout.kind()) {
            *set = if cbsz == 0 { abid } else { 0 };
        } else if self.layout.a == MatrixElement::F64 {
            if d.target.processor.family() != Family::Cdna2 {
                self.negate = [0, 1, 2].map(|bit| self.negate[bit] || blgp >> bit & 1 == 1);
            }
        } else {
            return;
        }
        self.broadcast = MfmaBroadcast::default();
    }

    /// A, or with `side` 1, B.
    fn factor(&self, d: &mut Decoder, side: usize) -> Ran<Factor> {
        let layout = self.layout;
        let element = [layout.a, layout.b][side];
        let format = match self.formats {
            Some(formats) => Some(Format::named(formats[side], false)),
            None => float_format(d, element),
        };
        let bits = format.map_or(element.bits(), Format::bits);
        let indices = self.indices.filter(|_| side == 0);
        let (lanes, count) = match indices {
            Some(_) => (layout.sparse_lanes(), layout.sparse_len()),
            None => (layout.operand_lanes(), layout.operand_len()),
        };
        let mut values = Vec::new();
        for register in self.operands[side].elements(d, bits, count)? {
            let mut value = match format {
                // The mantissa of `xf32` is cut to ten bits.
                _ if element == MatrixElement::Xf32 => {
                    arithmetic::with_constant(d, BinaryOp::And, 32, register, 0xFFFF_E000)
                }
                Some(format) => cast::widened(d, format, register),
                None => cast::int_to_float(
                    d,
                    Int::new(bits, self.signed[side]),
                    Format::Single,
                    register,
                ),
            };
            if self.negate[side] {
                let wide = if bits == 64 {
                    Format::Double
                } else {
                    Format::Single
                };
                value = arithmetic::negated(d, wide, value);
            }
            values.push(self.broadcast_of(d, side, value)?);
        }
        let position = |lane, index| match (indices, self.formats) {
            (Some(_), _) => layout.sparse_position(lane, index, 0),
            (_, Some(_)) => layout.mixed_operand_position(lane, index, bits),
            _ => layout.operand_position(lane, index),
        };
        let mut factor = Factor::new(layout, values, lanes, |lane, index| position(lane, index).1);
        factor.sparse = indices.map(|(indices, set)| Sparse {
            indices: lanewise::field(d, indices, set.wrapping_mul(2 * count) % 32, 32),
        });
        if let Some(scales) = &self.scales {
            factor.scales = Some(self.scales_of(d, &scales[side])?);
        }
        Ok(factor)
    }

    fn broadcast_of(&self, d: &mut Decoder, side: usize, value: Reg) -> Ran<Reg> {
        let broadcast = self.broadcast;
        if [broadcast.cbsz, broadcast.blgp][side] == 0 {
            return Ok(value);
        }
        let source = |lane| match side {
            0 => broadcast.a_lane(self.layout, lane),
            _ => broadcast.b_lane(lane),
        };
        let Some(sources) = (0..64).map(source).collect::<Option<Vec<u32>>>() else {
            return unknown_form();
        };
        Ok(d.shuffle_fixed(&[value], move |_, lane| {
            Pick::Lane(0, sources[lane] as usize)
        }))
    }

    fn scales_of(&self, d: &mut Decoder, scale: &Scale) -> Ran<Scales> {
        let rows = self.layout.m as usize;
        let count = scale.bytes.registers.len() as u32 * scale.bytes.width / 8;
        let mut factors = Vec::new();
        for byte in scale.bytes.elements(d, 8, count)? {
            factors.push(match scale.format {
                0 => any(d, 64, [byte], |[byte]| {
                    super::narrow::scale_factor(byte as u8).to_bits()
                }),
                2 => any(d, 64, [byte], |[byte]| {
                    Format::Small(Small::E4M3).decode(byte).to_bits()
                }),
                _ => return unknown_form(),
            });
        }
        // In MFMA the lane says which block, and the selection which byte. In WMMA it is the other way round.
        let select = scale.select as usize;
        let blocks = match (self.layout.kind(), factors.get(select)) {
            (MatrixKind::Mfma, Some(&byte)) => {
                (0..64).step_by(rows).map(|lane| (byte, lane)).collect()
            }
            (MatrixKind::Wmma, _) if select < 2 => {
                factors.iter().map(|&byte| (byte, select * rows)).collect()
            }
            _ => return unknown_form(),
        };
        Ok(Scales { blocks })
    }
}

fn float_format(d: &Decoder, element: MatrixElement) -> Option<Format> {
    let format = match element {
        MatrixElement::I4 | MatrixElement::I8 | MatrixElement::I32 => return None,
        MatrixElement::Fp8 => NumberFormat::Fp8,
        MatrixElement::Bf8 => NumberFormat::Bf8,
        MatrixElement::F16 => NumberFormat::F16,
        MatrixElement::Bf16 => NumberFormat::Bf16,
        MatrixElement::Xf32 | MatrixElement::F32 => NumberFormat::F32,
        MatrixElement::F64 => NumberFormat::F64,
    };
    Some(Format::named(format, d.target.processor.has_fnuz_fp8()))
}
