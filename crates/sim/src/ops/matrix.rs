//! MFMA and WMMA, in the lane layouts of `wavegate-gpu`. Each sum is exact in `f64`, and rounded once.

use wavegate_gpu::{MatrixElement, MatrixKind, MatrixOp};
use wavegate_ir::Operand;

use super::{Decoded, Op, microscale};
use crate::decode::Decoder;
use crate::float::Format;
use crate::program::{Reg, low_bits, signed};
use crate::report::{Ran, not_simulated};
use crate::wave::Wave;

#[derive(Clone, Copy)]
enum Element {
    Float(Format),
    Int { width: u32, is_signed: bool },
}

impl Element {
    fn of(element: MatrixElement, fnuz: bool, is_signed: bool) -> Self {
        let format = Format::named(&format!("{element:?}").to_lowercase(), fnuz);
        format.map_or(
            Self::Int {
                width: element.bits(),
                is_signed,
            },
            Self::Float,
        )
    }

    fn bits(self) -> u32 {
        match self {
            Self::Float(format) => format.bits(),
            Self::Int { width, .. } => width,
        }
    }

    #[inline]
    fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Float(format) => format.decode(bits),
            Self::Int { width, is_signed } => {
                if is_signed {
                    signed(bits, width) as f64
                } else {
                    bits as f64
                }
            }
        }
    }

    #[inline]
    fn encode(self, value: f64) -> u64 {
        match self {
            Self::Float(format) => format.encode(value),
            Self::Int { width, .. } => value as i64 as u64 & low_bits(width),
        }
    }
}

/// A matrix's registers, and for each register and lane the element's place in a dense array.
struct Matrix {
    registers: Vec<Reg>,
    places: Vec<Vec<usize>>,
    element: Element,
}

impl Matrix {
    fn gather(&self, wave: &Wave, size: usize) -> Vec<f64> {
        let mut dense = vec![0.0; size];
        for (&register, places) in self.registers.iter().zip(&self.places) {
            // Where two lanes hold one element, the lower one counts.
            places
                .iter()
                .zip(wave.get(register))
                .rev()
                .for_each(|(&place, &bits)| dense[place] = self.element.decode(bits));
        }
        dense
    }
}

pub(super) fn decode(d: &mut Decoder, op: &Op) -> Decoded {
    let Some(layout) = d
        .launch
        .processor
        .matrix_op(op.callee)
        .filter(|layout| layout.wave() == d.launch.wave)
    else {
        return Ok(None);
    };
    let is_mixed = op.callee.contains("f8f6f4");
    let ([a, b, c], elements) = if is_mixed {
        mixed_operands(d, op, layout)
    } else {
        operands(d, op, layout)
    }?;
    let scales = if is_mixed {
        microscale::scales(d, op, layout)?
    } else {
        Default::default()
    };
    let position = |lane, index, element: Element| match is_mixed {
        true => layout.mixed_operand_position(lane, index, element.bits()),
        false => layout.operand_position(lane, index),
    };
    let half = layout
        .spreads_results()
        .then(|| op.literal(d, 3))
        .transpose()?
        .map(|half| half as usize);
    let [m, n, k] = [layout.m, layout.n, layout.k].map(|size| size as usize);
    let mut matrix =
        |operand: &Operand, element: Element, length: u32, place: &dyn Fn(u32, u32) -> usize| {
            let mut registers = d.split(operand, element.bits())?;
            if let Some(half) = half.filter(|_| registers.len() == 2 * length as usize) {
                registers = registers.into_iter().skip(half).step_by(2).collect();
            } else if is_mixed {
                // Narrow elements may come in a vector that has room for wider ones.
                registers.truncate(length as usize);
            }
            let places = (0..length)
                .map(|index| {
                    (0..layout.wave().lanes())
                        .map(|lane| place(lane, index))
                        .collect()
                })
                .collect();
            if registers.len() == length as usize {
                Ok(Matrix {
                    registers,
                    places,
                    element,
                })
            } else {
                Err(op.unknown_form())
            }
        };
    let at = |lane, (row, column): (u32, u32), rows: usize, columns: usize| {
        (layout.block(lane) as usize * rows + row as usize) * columns + column as usize
    };
    let a = matrix(a, elements[0], layout.operand_len(), &|lane, index| {
        at(lane, position(lane, index, elements[0]), m, k)
    })?;
    let b = matrix(b, elements[1], layout.operand_len(), &|lane, index| {
        let (column, depth) = position(lane, index, elements[1]);
        at(lane, (depth, column), k, n)
    })?;
    let c = matrix(c, elements[2], layout.result_len(), &|lane, index| {
        at(lane, layout.result_position(lane, index), m, n)
    })?;
    let mut reads = [&a.registers[..], &b.registers, &c.registers].concat();
    for register in scales.iter().flat_map(microscale::Scales::registers) {
        if !reads.contains(&register) {
            reads.push(register);
        }
    }
    let written: Vec<Reg> = c.registers.iter().map(|_| d.register()).collect();
    let mut results = written.clone();
    if let Some(half) = half {
        // The other halves are kept, which only the tied form promises.
        results = d.registers(op.arg(2)?)?;
        results
            .iter_mut()
            .skip(half)
            .step_by(2)
            .zip(&written)
            .for_each(|(result, &new)| *result = new);
    }
    let blocks = layout.blocks() as usize;
    let inputs = reads.clone();
    d.effect(&reads, move |wave, group| {
        if wave.exec != low_bits(wave.size as u32) {
            return not_simulated("a matrix instruction in a wave with inactive lanes");
        }
        let mut left = a.gather(wave, blocks * m * k);
        let mut right = b.gather(wave, blocks * k * n);
        let mut sums = c.gather(wave, blocks * m * n);
        scales[0].apply(wave, k, |row, depth, factor| {
            left[row * k + depth] *= factor
        });
        scales[1].apply(wave, k, |column, depth, factor| {
            right[depth * n + column] *= factor
        });
        for (row, (sums, left)) in sums.chunks_mut(n).zip(left.chunks(k)).enumerate() {
            for (factor, right) in left.iter().zip(right[row / m * k * n..].chunks(n)) {
                sums.iter_mut()
                    .zip(right)
                    .for_each(|(sum, other)| *sum += factor * other);
            }
        }
        let taint = inputs
            .iter()
            .filter(|_| group.has_taint)
            .map(|&input| *wave.shadow(input))
            .find(|shadow| shadow.tainted != 0);
        for (&register, places) in written.iter().zip(&c.places) {
            wave.set(
                register,
                &std::array::from_fn(|lane| {
                    places
                        .get(lane)
                        .map_or(0, |&place| c.element.encode(sums[place]))
                }),
            );
            wave.taint(
                register,
                taint.map_or(0, |_| u64::MAX),
                taint.and_then(|shadow| shadow.origin),
            );
        }
        Ok(())
    });
    Ok(Some(results))
}

/// A, B and C with their element types. A modifier that changes the result is not simulated.
fn operands<'a>(
    d: &Decoder,
    op: &Op<'a>,
    layout: &MatrixOp,
) -> Ran<([&'a Operand; 3], [Element; 3])> {
    let is_data = |&at: &usize| match layout.kind() {
        MatrixKind::Mfma => at < 3,
        MatrixKind::Wmma => d
            .module
            .layout(op.args[at].ty)
            .is_some_and(|own| own.bits >= 32),
    };
    let (data, others): (Vec<usize>, Vec<usize>) = (0..op.args.len()).partition(is_data);
    let [a, b, c] = data[..] else {
        return Err(op.unknown_form());
    };
    let mut modifiers = others
        .iter()
        .map(|&at| op.literal(d, at))
        .collect::<Ran<Vec<_>>>()?;
    let mut signs = [true; 2];
    let mut take = |at: usize| modifiers.get_mut(at).map_or(0, std::mem::take);
    if op.callee.contains(".iu8") {
        signs = [take(0) != 0, take(1) != 0];
    } else if layout.spreads_results() {
        take(0);
    }
    if modifiers.iter().any(|&modifier| modifier != 0) {
        return Err(op.unknown_form());
    }
    let element = |kind, is_signed| Element::of(kind, d.launch.processor.has_fnuz_fp8(), is_signed);
    Ok((
        [&op.args[a], &op.args[b], &op.args[c]],
        [
            element(layout.a, signs[0]),
            element(layout.b, signs[1]),
            element(layout.accumulator, true),
        ],
    ))
}

/// As [`operands`], for the instructions that take their formats as immediates.
fn mixed_operands<'a>(
    d: &Decoder,
    op: &Op<'a>,
    layout: &MatrixOp,
) -> Ran<([&'a Operand; 3], [Element; 3])> {
    let (data, formats) = match layout.kind() {
        MatrixKind::Mfma => ([0, 1, 2], [3, 4]),
        MatrixKind::Wmma if op.args.len() > 5 && op.literal(d, 4)? == 0 => ([1, 3, 5], [0, 2]),
        MatrixKind::Wmma => return Err(op.unknown_form()),
    };
    let [a, b] = microscale::formats(d, op, formats)?;
    Ok((
        data.map(|at| &op.args[at]),
        [a, b, Format::Single].map(Element::Float),
    ))
}
