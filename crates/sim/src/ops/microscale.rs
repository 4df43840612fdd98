//! The operands that the `f8f6f4` matrix instructions add: a format for A and for B, and their scales.

use wavegate_gpu::{MatrixKind, MatrixOp};

use super::Op;
use crate::decode::Decoder;
use crate::float::Format;
use crate::program::Reg;
use crate::report::Ran;
use crate::wave::Wave;

/// How many elements along k share a scale.
const BLOCK: usize = 32;

/// The scales of A or B: powers of two, of one byte each.
#[derive(Default)]
pub(super) struct Scales {
    /// The register and the lane of each, by row of A or column of B, and then by block.
    sources: Vec<(Reg, usize)>,
}

impl Scales {
    /// Calls `scale` with the row or column, the k and the factor of each element.
    pub fn apply(&self, wave: &Wave, k: usize, mut scale: impl FnMut(usize, usize, f64)) {
        for (index, &(register, lane)) in self.sources.iter().enumerate() {
            let factor = factor(wave.get(register)[lane]);
            (index * BLOCK..(index + 1) * BLOCK).for_each(|at| scale(at / k, at % k, factor));
        }
    }

    pub fn registers(&self) -> impl Iterator<Item = Reg> {
        self.sources.iter().map(|&(register, _)| register)
    }
}

/// The value of a scale in the format E8M0.
fn factor(byte: u64) -> f64 {
    if byte == 0xFF {
        f64::NAN
    } else {
        2_f64.powi(byte as i32 - 127)
    }
}

/// The formats of A and B, from the immediates `at`. Those of six bits are not simulated.
pub(super) fn formats(d: &Decoder, op: &Op, at: [usize; 2]) -> Ran<[Format; 2]> {
    let format = |at| {
        let names = ["fp8", "bf8", "fp6", "bf6", "fp4"];
        let name = names.get(op.literal(d, at)? as usize);
        name.and_then(|name| Format::named(name, false))
            .ok_or_else(|| op.unknown_form())
    };
    Ok([format(at[0])?, format(at[1])?])
}

/// The scales of A and B.
pub(super) fn scales(d: &mut Decoder, op: &Op, layout: &MatrixOp) -> Ran<[Scales; 2]> {
    let rows = layout.m as usize;
    let blocks = layout.k as usize / BLOCK;
    let is_mfma = layout.kind() == MatrixKind::Mfma;
    // LLVM turns an MFMA whose scales are both the constant 0 into the instruction with none.
    let is_plain = is_mfma
        && [6, 8]
            .iter()
            .all(|&at| op.literal(d, at).is_ok_and(|scale| scale == 0));
    if is_plain || !op.callee.contains(".scale.") {
        return Ok(Default::default());
    }
    let mut scales = |choice_at: usize, value_at: usize| {
        let choice = op.literal(d, choice_at)? as usize;
        let bytes = d.split(op.arg(value_at)?, 8)?;
        if choice >= if is_mfma { 4 } else { 2 }
            || bytes.len() != 4
            || !is_mfma && op.literal(d, choice_at + 1)? != 0
        {
            return Err(op.unknown_form());
        }
        // In MFMA the lane says which block, and the choice which byte. In WMMA it is the other way round.
        let source = |index: usize| {
            let row = index / blocks;
            let block = index % blocks;
            let (byte, group) = if is_mfma {
                (choice, block)
            } else {
                (block, choice)
            };
            (bytes[byte], group * rows + row)
        };
        Ok(Scales {
            sources: (0..rows * blocks).map(source).collect(),
        })
    };
    Ok(if is_mfma {
        [scales(5, 6)?, scales(7, 8)?]
    } else {
        [scales(6, 8)?, scales(9, 11)?]
    })
}
