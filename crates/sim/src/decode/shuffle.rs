//! Steps in which a lane reads other lanes.

use super::Decoder;
use crate::bits::{bits, low_bits};
use crate::register::{Reg, Row, Undefined, blend};
use crate::report::Kind;
use crate::wave::Wave;

/// Where one lane of a shuffle's result comes from.
#[derive(Clone, Copy)]
pub(crate) enum Pick {
    /// This input, and this lane of it.
    Lane(usize, usize),
    Zero,
    /// Zero, marked as undefined.
    Undefined(&'static Kind),
    /// As `Lane`, marked as undefined.
    Suspect(usize, usize, &'static Kind),
}

/// A byte can number the lanes of this many rows.
const FEW_INPUTS: usize = 4;

/// The picks of a wave with all its lanes, if each is a lane or zero: an input and a lane for each lane.
/// Zero is the input after the last.
struct Table {
    inputs: [u8; 64],
    lanes: [u8; 64],
    /// The input that all lanes read, if they read the same.
    only_input: Option<usize>,
    /// The same picks as a few rotations, or none. DPP shifts and butterflies take two.
    rotations: Vec<Rotation>,
}

/// Each lane of `mask` takes `input` from the lane that is `distance` above it, modulo 64.
struct Rotation {
    input: usize,
    distance: usize,
    mask: u64,
}

/// More rotations than this cost more than a lookup for each lane.
const FEW_ROTATIONS: usize = 3;

impl Rotation {
    #[inline(always)]
    fn apply(&self, source: &Row, values: &mut Row) {
        if self.distance == 0 {
            return blend(values, self.mask, source);
        }
        let twice = [*source; 2];
        if let Some(rotated) = twice.as_flattened()[self.distance..].first_chunk() {
            blend(values, self.mask, rotated);
        }
    }
}

impl Table {
    fn new(size: usize, zero: usize, pick: impl Fn(usize) -> Pick) -> Option<Self> {
        let mut table = Self {
            inputs: [0; 64],
            lanes: [0; 64],
            only_input: None,
            rotations: Vec::new(),
        };
        for lane in 0..size {
            let (input, from) = match pick(lane) {
                Pick::Lane(input, from) => (input, from),
                Pick::Zero => (zero, 0),
                Pick::Undefined(_) | Pick::Suspect(..) => return None,
            };
            table.inputs[lane] = u8::try_from(input).ok()?;
            table.lanes[lane] = from as u8;
            table.add_to_rotations(lane, input, if input == zero { lane } else { from });
        }
        if table.rotations.len() > FEW_ROTATIONS {
            table.rotations.clear();
        }
        let first = table.inputs[0];
        table.only_input = table.inputs[..size]
            .iter()
            .all(|&input| input == first)
            .then_some(first.into());
        Some(table)
    }

    fn add_to_rotations(&mut self, lane: usize, input: usize, from: usize) {
        let distance = from.wrapping_sub(lane) % 64;
        let mut rotations = self.rotations.iter_mut();
        match rotations.find(|it| (it.input, it.distance) == (input, distance)) {
            Some(same) => same.mask |= 1 << lane,
            None => self.rotations.push(Rotation {
                input,
                distance,
                mask: 1 << lane,
            }),
        }
    }

    /// `inputs` ends with the zero register.
    #[inline(always)]
    fn apply(&self, wave: &mut Wave, inputs: &[Reg], result: Reg) {
        for (half, row) in [Reg::low, Reg::high].into_iter().zip(result.rows()) {
            let mut values = [0; 64];
            let lanes = values[..wave.size].iter_mut().zip(self.lanes);
            match self.only_input {
                _ if !self.rotations.is_empty() => {
                    for rotation in &self.rotations {
                        rotation.apply(wave.row(half(inputs[rotation.input])), &mut values);
                    }
                }
                Some(input) => {
                    let source = wave.row(half(inputs[input]));
                    lanes.for_each(|(value, from)| *value = source[usize::from(from) % 64]);
                }
                None if inputs.len() <= FEW_INPUTS => {
                    // With the rows side by side, one byte names a value, and needs no check.
                    let mut rows = [[0; 64]; FEW_INPUTS];
                    for (row, &input) in rows.iter_mut().zip(inputs) {
                        *row = *wave.row(half(input));
                    }
                    let all = rows.as_flattened();
                    for ((value, from), input) in lanes.zip(self.inputs) {
                        *value = all[usize::from(input << 6 | from)];
                    }
                }
                None => {
                    let rows: smallvec::SmallVec<[&Row; 20]> =
                        inputs.iter().map(|&input| wave.row(half(input))).collect();
                    for ((value, from), input) in lanes.zip(self.inputs) {
                        *value = rows[usize::from(input)][usize::from(from) % 64];
                    }
                }
            }
            wave.set_row(Reg::narrow(row), &values);
        }
    }
}

vectorised! {
    fn apply_table(table: &Table, wave: &mut Wave, inputs: &[Reg], result: Reg) {
        table.apply(wave, inputs, result);
    }
}

#[inline(always)]
fn shuffle(
    wave: &mut Wave,
    inputs: &[Reg],
    result: Reg,
    width: u32,
    pick: impl Fn(&Wave, usize) -> Pick,
) {
    let mut picks = [Pick::Zero; 64];
    for lane in bits(wave.exec) {
        picks[lane] = pick(wave, lane);
    }
    apply_picks(wave, inputs, result, width, &picks);
}

fn apply_picks(wave: &mut Wave, inputs: &[Reg], result: Reg, width: u32, picks: &[Pick; 64]) {
    let mut marked = None;
    for (half, row) in [Reg::low, Reg::high].into_iter().zip(result.rows()) {
        let mut values = [0; 64];
        let mut undefined: Option<Undefined> = None;
        for lane in bits(wave.exec) {
            if let Pick::Undefined(kind) | Pick::Suspect(_, _, kind) = picks[lane] {
                marked.get_or_insert((0, kind)).0 |= 1 << lane;
            }
            let (Pick::Lane(input, from) | Pick::Suspect(input, from, _)) = picks[lane] else {
                continue;
            };
            let source = half(inputs[input]);
            values[lane] = wave.row(source)[from % 64];
            if let Some(own) = wave
                .undefined_bits(source)
                .filter(|own| own.bits[from % 64] != 0)
            {
                undefined
                    .get_or_insert(Undefined {
                        bits: [0; 64],
                        origin: own.origin,
                    })
                    .bits[lane] = own.bits[from % 64];
            }
        }
        wave.set_row(Reg::narrow(row), &values);
        if let Some(undefined) = &undefined {
            wave.undefine_bits(Reg::narrow(row), undefined);
        }
    }
    if let Some((lanes, kind)) = marked {
        wave.undefine_low_bits(result, width, lanes, wave.origin(kind));
    }
}

/// A lane that an undefined value picks is undefined.
fn undefine_by_controls(wave: &mut Wave, controls: &[Reg], result: Reg, width: u32) {
    for &control in controls {
        if let Some((lanes, origin)) = wave.undefined(control) {
            wave.undefine_low_bits(result, width, lanes, origin);
        }
    }
}

impl Decoder<'_> {
    /// The result of a shuffle of `inputs`, and its width.
    fn shuffled(&mut self, inputs: &[Reg]) -> (Reg, u32) {
        self.traits.shuffles = true;
        let width = inputs
            .iter()
            .map(|&input| self.width_of(input))
            .max()
            .unwrap_or(0)
            .max(1);
        (self.register(width), width)
    }

    /// A new register, in which each lane has the value that `pick` names among `inputs`. `pick` may read `controls`.
    pub fn shuffle(
        &mut self,
        inputs: &[Reg],
        controls: &[Reg],
        pick: impl Fn(&Wave, usize) -> Pick + Send + Sync + 'static,
    ) -> Reg {
        let (result, width) = self.shuffled(inputs);
        let reads = [inputs, controls].concat();
        let (inputs, controls) = (inputs.to_vec(), controls.to_vec());
        self.compute(&reads, &[result], move |wave, _| {
            shuffle(wave, &inputs, result, width, &pick);
            undefine_by_controls(wave, &controls, result, width);
            Ok(())
        });
        result
    }

    /// As [`Decoder::shuffle`] of one narrow `input`. Where `quickly` gives a source for every lane, `pick`
    /// would give the same.
    pub fn permute(
        &mut self,
        input: Reg,
        control: Reg,
        quickly: impl Fn(&Wave) -> Option<Row> + Send + Sync + 'static,
        pick: impl Fn(&Wave, usize) -> Pick + Send + Sync + 'static,
    ) -> Reg {
        let (result, width) = self.shuffled(&[input]);
        self.compute(&[input, control], &[result], move |wave, _| {
            let is_plain = !input.is_wide() && wave.undefined(input).is_none();
            match quickly(wave).filter(|_| is_plain) {
                Some(sources) => {
                    let values = wave.row(input);
                    wave.set_row(result, &sources.map(|source| values[source as usize % 64]));
                }
                None => shuffle(wave, &[input], result, width, &pick),
            }
            undefine_by_controls(wave, &[control], result, width);
            Ok(())
        });
        result
    }

    /// As [`Decoder::shuffle`], where `pick` depends only on the active lanes.
    pub fn shuffle_fixed(
        &mut self,
        inputs: &[Reg],
        pick: impl Fn(u64, usize) -> Pick + Send + Sync + 'static,
    ) -> Reg {
        let (result, width) = self.shuffled(inputs);
        let size = self.target.wave.lanes();
        let all = low_bits(size);
        let table = Table::new(size as usize, inputs.len(), |lane| pick(all, lane));
        let inputs = [inputs, &[Reg::ZERO]].concat();
        self.compute(&inputs.clone(), &[result], move |wave, _| {
            match &table {
                Some(table)
                    if wave.exec == all
                        && inputs.iter().all(|&input| wave.undefined(input).is_none()) =>
                {
                    apply_table(table, wave, &inputs, result);
                }
                _ => shuffle(wave, &inputs, result, width, |wave, lane| {
                    pick(wave.exec, lane)
                }),
            }
            Ok(())
        });
        result
    }

    /// A new register, in which all lanes have the value of `input` in the lane that `pick` names.
    pub fn read_lane(
        &mut self,
        input: Reg,
        controls: &[Reg],
        pick: impl Fn(&Wave) -> usize + Send + Sync + 'static,
    ) -> Reg {
        let (result, width) = self.shuffled(&[input]);
        let reads = [&[input], controls].concat();
        let controls = controls.to_vec();
        self.compute(&reads, &[result], move |wave, _| {
            let from = pick(wave) % 64;
            if wave.undefined(input).is_some() {
                shuffle(wave, &[input], result, width, |_, _| Pick::Lane(0, from));
            } else {
                wave.set_uniform(result, wave.lane(input, from));
            }
            undefine_by_controls(wave, &controls, result, width);
            Ok(())
        });
        result
    }
}
