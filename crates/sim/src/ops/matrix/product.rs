//! The arithmetic of a matrix instruction. Each sum is made in `f64`, and rounded once.
//!
//! Every matrix is square in m and n, and in every layout a *run* of `size` neighbouring lanes holds, in one
//! register, one whole line of a matrix: all rows of A or all columns of B at one k, or one row of C.

use std::cell::RefCell;

use wavegate_gpu::MatrixOp;

use crate::bits::low_bits;
use crate::float::{Format, single};
use crate::ops::hazards;
use crate::register::Reg;
use crate::report::Origin;
use crate::report::{Ran, not_simulated};
use crate::wave::Wave;

/// How C and D hold their sums.
#[derive(Clone, Copy)]
pub(super) enum Accumulator {
    Float(Format),
    Int { saturates: bool },
}

/// A or B.
pub(super) struct Factor {
    /// Each element of a lane, as an `f32` or an `f64`.
    values: Vec<Reg>,
    runs: Vec<Run>,
    pub sparse: Option<Sparse>,
    pub scales: Option<Scales>,
}

/// A run of lanes of one element of a [`Factor`].
struct Run {
    element: usize,
    first_lane: usize,
    /// Its block times k, plus its place along k.
    line: usize,
}

/// Two bits for each element, which move it that many lines on.
pub(super) struct Sparse {
    pub indices: Reg,
}

/// For each block of lines that shares its scales: their `f64` register, and the first lane of their run.
pub(super) struct Scales {
    pub blocks: Vec<(Reg, usize)>,
}

pub(super) struct Product {
    size: usize,
    k: usize,
    lanes: usize,
    lines: usize,
    repeats_operands: bool,
    factors: [Factor; 2],
    accumulator: Accumulator,
    c: Vec<Reg>,
    d: Vec<Reg>,
    /// For each element of C and then each run, its block and its row.
    rows: Vec<(usize, usize)>,
}

thread_local! {
    /// A and B, line after line.
    static DENSE: RefCell<[Vec<f64>; 2]> = RefCell::default();
}

impl Factor {
    /// `depth` gives the place along k of a lane's element.
    pub fn new(
        layout: &MatrixOp,
        values: Vec<Reg>,
        lanes: u32,
        depth: impl Fn(u32, u32) -> u32,
    ) -> Self {
        let lanes = if layout.repeats_operands() {
            layout.m
        } else {
            lanes
        };
        let mut runs = Vec::new();
        for element in 0..values.len() {
            for lane in (0..lanes).step_by(layout.m as usize) {
                runs.push(Run {
                    element,
                    first_lane: lane as usize,
                    line: (layout.block(lane) * layout.k + depth(lane, element as u32)) as usize,
                });
            }
        }
        Self {
            values,
            runs,
            sparse: None,
            scales: None,
        }
    }

    fn reads(&self) -> impl Iterator<Item = Reg> {
        let indices = self.sparse.iter().map(|sparse| sparse.indices);
        let scales = self
            .scales
            .iter()
            .flat_map(|scales| &scales.blocks)
            .map(|block| block.0);
        self.values.iter().copied().chain(indices).chain(scales)
    }

    #[inline(always)]
    fn gather<const SIZE: usize>(&self, wave: &Wave, dense: &mut [[f64; SIZE]]) {
        if let Some(Sparse { indices }) = self.sparse {
            dense.fill([0.0; SIZE]);
            for run in &self.runs {
                for (row, lane) in (run.first_lane..run.first_lane + SIZE).enumerate() {
                    let index = wave.row(indices)[lane] >> (2 * run.element) & 3;
                    let value = f32::from_bits(wave.row(self.values[run.element])[lane]);
                    dense[run.line + index as usize][row] += f64::from(value);
                }
            }
            return;
        }
        for run in &self.runs {
            let register = self.values[run.element];
            let line = &mut dense[run.line];
            if register.is_wide() {
                *line = std::array::from_fn(|it| {
                    f64::from_bits(wave.lane(register, run.first_lane + it))
                });
            } else {
                let lanes = &wave.row(register)[run.first_lane..][..SIZE];
                for (value, &bits) in line.iter_mut().zip(lanes) {
                    *value = f32::from_bits(bits).into();
                }
            }
        }
        let Some(Scales { blocks }) = &self.scales else {
            return;
        };
        let length = dense.len() / blocks.len();
        for (lines, &(register, first)) in dense.chunks_mut(length).zip(blocks) {
            let factors: [f64; SIZE] =
                std::array::from_fn(|it| f64::from_bits(wave.lane(register, first + it)));
            for line in lines {
                line.iter_mut()
                    .zip(&factors)
                    .for_each(|(value, factor)| *value *= factor);
            }
        }
    }
}

impl Product {
    pub fn new(
        layout: &MatrixOp,
        factors: [Factor; 2],
        accumulator: Accumulator,
        c: Vec<Reg>,
        d: Vec<Reg>,
    ) -> Self {
        let mut rows = Vec::new();
        for index in 0..layout.result_len() {
            for lane in (0..layout.wave().lanes()).step_by(layout.n as usize) {
                let block = layout.result_block(lane, index);
                rows.push((
                    block as usize,
                    layout.result_position(lane, index).0 as usize,
                ));
            }
        }
        Self {
            size: layout.m as usize,
            k: layout.k as usize,
            lanes: layout.wave().lanes() as usize,
            lines: (layout.blocks() * layout.k) as usize,
            repeats_operands: layout.repeats_operands(),
            factors,
            accumulator,
            c,
            d,
            rows,
        }
    }

    pub fn reads(&self) -> Vec<Reg> {
        self.factors
            .iter()
            .flat_map(Factor::reads)
            .chain(self.c.iter().copied())
            .collect()
    }

    pub fn run(&self, wave: &mut Wave) -> Ran {
        if wave.exec != low_bits(self.lanes as u32) {
            return not_simulated("a matrix instruction in a wave with inactive lanes");
        }
        DENSE.with_borrow_mut(|dense| multiply(self, wave, dense));
        self.mark_undefined(wave);
        if self.repeats_operands && !self.copies_agree(wave) {
            let origin = wave.origin(&hazards::UNEQUAL_HALVES);
            for &result in &self.d {
                wave.undefine(result, wave.exec, origin);
            }
        }
        Ok(())
    }

    /// Computes `HEIGHT` elements of D at a time, for `WIDTH` lanes, so that the sums stay in registers.
    #[inline(always)]
    fn multiply<const SIZE: usize, const WIDTH: usize, const HEIGHT: usize>(
        &self,
        wave: &mut Wave,
        dense: &mut [Vec<f64>; 2],
    ) {
        for (factor, dense) in self.factors.iter().zip(dense.iter_mut()) {
            if dense.len() < self.lines * SIZE {
                dense.resize(self.lines * SIZE, 0.0);
            }
            factor.gather::<SIZE>(wave, &mut dense.as_chunks_mut().0[..self.lines]);
        }
        let a = dense[0].as_chunks::<SIZE>().0;
        let b = dense[1].as_chunks::<SIZE>().0;
        let runs = self.lanes / SIZE;
        let mut sums = [[0.0; 64]; HEIGHT];
        for first in (0..self.c.len()).step_by(HEIGHT) {
            for (sums, &register) in sums.iter_mut().zip(&self.c[first..]) {
                self.accumulator.read(wave, register, sums);
            }
            for piece in 0..self.lanes / WIDTH {
                let run = piece * WIDTH / SIZE;
                let start = self.rows[first * runs + run].0 * self.k;
                let mut rows = [0; HEIGHT];
                let mut tile = [[0.0; WIDTH]; HEIGHT];
                for index in 0..HEIGHT {
                    rows[index] = self.rows[(first + index) * runs + run].1 % SIZE;
                    tile[index] = sums[index].as_chunks().0[piece];
                }
                for (a, b) in a[start..][..self.k].iter().zip(&b[start..]) {
                    let b = &b.as_chunks::<WIDTH>().0[piece % (SIZE / WIDTH)];
                    for index in 0..HEIGHT {
                        for column in 0..WIDTH {
                            tile[index][column] =
                                a[rows[index]].mul_add(b[column], tile[index][column]);
                        }
                    }
                }
                for index in 0..HEIGHT {
                    sums[index].as_chunks_mut().0[piece] = tile[index];
                }
            }
            for (sums, &register) in sums.iter().zip(&self.d[first..]) {
                self.accumulator.write(wave, register, sums);
            }
        }
    }

    fn copies_agree(&self, wave: &Wave) -> bool {
        let mut values = self.factors.iter().flat_map(|factor| &factor.values);
        values.all(|&value| {
            let (first, others) = wave.row(value)[..self.lanes].split_at(self.size);
            wave.undefined(value).is_some() || others.chunks(self.size).all(|run| run == first)
        })
    }

    /// An undefined element of A spoils its row, one of B its column, and one of C only itself.
    fn mark_undefined(&self, wave: &mut Wave) {
        let [rows, columns] = self
            .factors
            .each_ref()
            .map(|factor| self.undefined_lines(wave, factor));
        let runs = self.lanes / self.size;
        for (index, (&c, &d)) in self.c.iter().zip(&self.d).enumerate() {
            let mut found = wave.undefined(c);
            if rows.is_some() || columns.is_some() {
                for (run, &(block, row)) in self.rows[index * runs..][..runs].iter().enumerate() {
                    let whole = low_bits(self.size as u32);
                    let by_row = rows.map(|(mask, origin)| {
                        ((mask >> (block * self.size + row) & 1) * whole, origin)
                    });
                    let by_column =
                        columns.map(|(mask, origin)| (mask >> (block * self.size) & whole, origin));
                    for (lanes, origin) in
                        by_row.into_iter().chain(by_column).filter(|it| it.0 != 0)
                    {
                        found.get_or_insert((0, origin)).0 |= lanes << (run * self.size);
                    }
                }
            }
            if let Some((lanes, origin)) = found {
                wave.undefine(d, lanes, origin);
            }
        }
    }

    /// One bit for each row of A, or column of B, of each block, that has an undefined element.
    fn undefined_lines(&self, wave: &Wave, factor: &Factor) -> Option<(u64, Origin)> {
        factor
            .reads()
            .find_map(|register| wave.undefined(register))?;
        let values = factor.runs.iter().map(|run| {
            (
                factor.values[run.element],
                run.first_lane,
                run.line / self.k,
            )
        });
        let indices = factor.sparse.iter().flat_map(|sparse| {
            factor
                .runs
                .iter()
                .map(|run| (sparse.indices, run.first_lane, 0))
        });
        let scales = factor
            .scales
            .iter()
            .flat_map(|it| &it.blocks)
            .map(|&(register, lane)| (register, lane, 0));
        let mut found = None;
        for (register, first_lane, block) in values.chain(indices).chain(scales) {
            if let Some((lanes, origin)) = wave.undefined(register) {
                let lines = lanes >> first_lane & low_bits(self.size as u32);
                if lines != 0 {
                    found.get_or_insert((0, origin)).0 |= lines << (block * self.size);
                }
            }
        }
        found
    }
}

vectorised! {
    fn multiply(product: &Product, wave: &mut Wave, dense: &mut [Vec<f64>; 2]) {
        match product.size {
            32 => product.multiply::<32, 16, 4>(wave, dense),
            16 if product.c.len().is_multiple_of(4) => product.multiply::<16, 16, 4>(wave, dense),
            16 => product.multiply::<16, 16, 2>(wave, dense),
            _ => product.multiply::<4, 4, 1>(wave, dense),
        }
    }
}

impl Accumulator {
    #[inline(always)]
    fn read(self, wave: &Wave, register: Reg, sums: &mut [f64; 64]) {
        let lanes = sums.iter_mut().zip(wave.row(register));
        match self {
            Self::Float(Format::Single) => {
                lanes.for_each(|(sum, &bits)| *sum = f32::from_bits(bits).into())
            }
            Self::Int { .. } => lanes.for_each(|(sum, &bits)| *sum = (bits as i32).into()),
            Self::Float(format) => {
                *sums = std::array::from_fn(|lane| format.decode(wave.lane(register, lane)))
            }
        }
    }

    #[inline(always)]
    fn write(self, wave: &mut Wave, register: Reg, sums: &[f64; 64]) {
        let mut row = [0; 64];
        let lanes = row.iter_mut().zip(sums);
        match self {
            Self::Float(Format::Single) => {
                lanes.for_each(|(bits, &sum)| *bits = (sum as f32).to_bits())
            }
            Self::Int { saturates: false } => {
                lanes.for_each(|(bits, &sum)| *bits = single::whole_to_bits(sum))
            }
            Self::Int { saturates: true } => {
                lanes.for_each(|(bits, &sum)| *bits = sum as i32 as u32)
            }
            Self::Float(format) => {
                return wave.set_lanes(register, &sums.map(|sum| format.encode(sum)));
            }
        }
        wave.set_row(register, &row);
    }
}
