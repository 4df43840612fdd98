//! Steps in which each lane computes a pure function of its own inputs. Most steps are of this kind.

use crate::bits::{bits, first_bit, low_bits};
use crate::register::{Lanes, Reg, Row, Slot, Undefined, flag};
use crate::wave::Wave;

pub(crate) const MAX_INPUTS: usize = 8;
/// With this few active lanes, it is cheaper to compute them one by one.
const SPARSE_LANES: u32 = 2;
/// What is tried in the place of undefined bits. A bit of the result that none of them changes is defined.
const PROBES: [u32; 4] = [0, u32::MAX, 0x5555_5555, 0xAAAA_AAAA];

/// A function of one lane's inputs, compiled for single values and for whole rows.
pub(crate) trait Function: Send + Sync {
    fn one(&self, inputs: &[u64; MAX_INPUTS]) -> u64;
    /// For inputs and a result of at most 32 bits. `halves` is 1 for wave32 and 2 for wave64.
    fn narrow(&self, inputs: &[&Row], result: &mut Row, halves: usize);
    fn wide(&self, inputs: &[[&Row; 2]], result: &mut [Row; 2], halves: usize);
}

struct Closure<F, const N: usize> {
    function: F,
    mask: u64,
}

/// `function`, cut to `width` bits.
pub(crate) fn function<const N: usize>(
    width: u32,
    function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
) -> Box<dyn Function> {
    const { assert!(N <= MAX_INPUTS) };
    Box::new(Closure {
        function,
        mask: low_bits(width),
    })
}

impl<F: Fn([u64; N]) -> u64 + Send + Sync, const N: usize> Function for Closure<F, N> {
    fn one(&self, inputs: &[u64; MAX_INPUTS]) -> u64 {
        (self.function)(std::array::from_fn(|input| inputs[input])) & self.mask
    }

    fn narrow(&self, inputs: &[&Row], result: &mut Row, halves: usize) {
        let inputs = std::array::from_fn(|input| inputs[input]);
        narrow_rows(&self.function, self.mask as u32, inputs, result, halves);
    }

    fn wide(&self, inputs: &[[&Row; 2]], result: &mut [Row; 2], halves: usize) {
        let inputs = std::array::from_fn(|input| inputs[input]);
        wide_rows(&self.function, self.mask, inputs, result, halves);
    }
}

vectorised! {
    fn narrow_rows<F: Fn([u64; N]) -> u64, const N: usize>(
        function: &F,
        mask: u32,
        inputs: [&Row; N],
        result: &mut Row,
        halves: usize,
    ) {
        for half in 0..halves.min(2) {
            for lane in 32 * half..32 * half + 32 {
                let mut values = [0; N];
                for input in 0..N {
                    values[input] = u64::from(inputs[input][lane]);
                }
                result[lane] = function(values) as u32 & mask;
            }
        }
    }
}

vectorised! {
    fn wide_rows<F: Fn([u64; N]) -> u64, const N: usize>(
        function: &F,
        mask: u64,
        inputs: [[&Row; 2]; N],
        result: &mut [Row; 2],
        halves: usize,
    ) {
        for half in 0..halves.min(2) {
            for lane in 32 * half..32 * half + 32 {
                let mut values = [0; N];
                for input in 0..N {
                    let [low, high] = inputs[input];
                    values[input] = u64::from(low[lane]) | u64::from(high[lane]) << 32;
                }
                let value = function(values) & mask;
                result[0][lane] = value as u32;
                result[1][lane] = (value >> 32) as u32;
            }
        }
    }
}

/// One such step.
pub(crate) struct Map {
    function: Box<dyn Function>,
    inputs: Box<[Reg]>,
    result: Reg,
    /// The slots of a step with at most three inputs and nothing wide, once they are allocated.
    narrow: Option<([u32; 3], Slot)>,
}

impl Map {
    pub fn new(function: Box<dyn Function>, inputs: &[Reg], result: Reg) -> Self {
        Self {
            function,
            inputs: inputs.into(),
            result,
            narrow: None,
        }
    }

    pub fn place(&mut self, slots: &[Slot]) {
        if self.inputs.len() > 3 || self.is_wide() {
            return;
        }
        let inputs = std::array::from_fn(|input| {
            let register = self.inputs.get(input).unwrap_or(&Reg::ZERO);
            slots[register.low as usize].index
        });
        self.narrow = Some((inputs, slots[self.result.low as usize]));
    }

    fn is_wide(&self) -> bool {
        self.result.is_wide() || self.inputs.iter().any(|input| input.is_wide())
    }

    #[inline(always)]
    pub fn run(&self, wave: &mut Wave) {
        let Some((inputs, result)) = self.narrow else {
            return self.run_any(wave);
        };
        let [a, b, c] = [inputs[0] as usize, inputs[1] as usize, inputs[2] as usize];
        let is_whole = matches!(wave.lanes_of(result), Lanes::All);
        let registers = &mut wave.registers;
        let flags = [registers.flags[a], registers.flags[b], registers.flags[c]];
        if (flags[0] | flags[1] | flags[2]) & flag::UNDEFINED != 0 || !is_whole {
            return self.run_any(wave);
        }
        if flags[0] & flags[1] & flags[2] & flag::UNIFORM != 0 {
            let first = |slot: usize| u64::from(registers.rows[slot].0[0]);
            let value = self
                .function
                .one(&[first(a), first(b), first(c), 0, 0, 0, 0, 0]);
            return registers.set_uniform(result, Lanes::All, value as u32);
        }
        // A result never shares its slot with an input.
        let at = result.index as usize;
        let (before, rest) = registers.rows.split_at_mut(at);
        let (own, after) = rest.split_at_mut(1);
        let row = |slot: usize| {
            let (part, index) = if slot < at {
                (&*before, slot)
            } else {
                (&*after, slot - at - 1)
            };
            &part[index].0
        };
        self.function
            .narrow(&[row(a), row(b), row(c)], &mut own[0].0, wave.size / 32);
        registers.flags[at] = 0;
    }

    fn run_any(&self, wave: &mut Wave) {
        run_any(self, wave);
    }

    #[inline(always)]
    fn of_lane(&self, wave: &Wave, lane: usize) -> u64 {
        let mut values = [0; MAX_INPUTS];
        for (value, &input) in values.iter_mut().zip(&self.inputs) {
            *value = wave.lane(input, lane);
        }
        self.function.one(&values)
    }

    #[inline(always)]
    fn of_rows(&self, inputs: &[[&Row; 2]; MAX_INPUTS], result: &mut [Row; 2], halves: usize) {
        if self.is_wide() {
            self.function.wide(inputs, result, halves);
        } else {
            self.function
                .narrow(&inputs.map(|[low, _]| low), &mut result[0], halves);
        }
    }

    /// The bits of each row of `result` that change with the undefined bits of the inputs.
    #[cold]
    fn probe(&self, wave: &Wave, result: &[Row; 2]) -> Option<[Undefined; 2]> {
        let (_, origin) = self.inputs.iter().find_map(|&input| {
            wave.undefined(input)
                .filter(|(lanes, _)| lanes & wave.exec != 0)
        })?;
        let mut changed = [Undefined {
            bits: [0; 64],
            origin,
        }; 2];
        for probe in PROBES {
            let replaced = |register: Reg| {
                let mut row = *wave.row(register);
                if let Some(undefined) = wave.undefined_bits(register) {
                    for (value, bits) in row.iter_mut().zip(undefined.bits) {
                        *value = *value & !bits | probe & bits;
                    }
                }
                row
            };
            let both = |input: &Reg| [replaced(input.low()), replaced(input.high())];
            let rows: Vec<[Row; 2]> = self.inputs.iter().map(both).collect();
            let inputs = std::array::from_fn(|input| rows[input.min(rows.len() - 1)].each_ref());
            let mut other = [[0; 64]; 2];
            self.of_rows(&inputs, &mut other, wave.size / 32);
            for part in 0..2 {
                for lane in 0..64 {
                    changed[part].bits[lane] |= other[part][lane] ^ result[part][lane];
                }
            }
        }
        Some(changed)
    }
}

vectorised! {
    fn run_any(map: &Map, wave: &mut Wave) {
        let mut all = flag::UNIFORM;
        let mut any = 0;
        for &input in &map.inputs {
            let [low, high] = [wave.flags(input.low()), wave.flags(input.high())];
            all &= low & high;
            any |= low | high;
        }
        let is_defined = any & flag::UNDEFINED == 0;
        if all != 0 && is_defined {
            let value = map.of_lane(wave, first_bit(wave.exec));
            return wave.set_uniform(map.result, value);
        }
        let mut result = [[0; 64]; 2];
        if wave.exec.count_ones() <= SPARSE_LANES {
            for lane in bits(wave.exec) {
                let value = map.of_lane(wave, lane);
                result[0][lane] = value as u32;
                result[1][lane] = (value >> 32) as u32;
            }
        } else {
            let mut inputs = [[wave.row(Reg::ZERO); 2]; MAX_INPUTS];
            for (rows, input) in inputs.iter_mut().zip(&map.inputs) {
                *rows = [wave.row(input.low()), wave.row(input.high())];
            }
            map.of_rows(&inputs, &mut result, wave.size / 32);
        }
        let undefined = if is_defined { None } else { map.probe(wave, &result) };
        for (part, row) in map.result.rows().enumerate() {
            wave.set_row(Reg::narrow(row), &result[part]);
            if let Some(undefined) = &undefined {
                wave.undefine_bits(Reg::narrow(row), &undefined[part]);
            }
        }
    }
}
