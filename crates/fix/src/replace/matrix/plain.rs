//! A matrix product in plain arithmetic: each lane fetches the rows and the column of its own results.

use wavegate_amdgpu::intrinsic::NumberFormat;
use wavegate_gpu::{MatrixElement, MatrixOp};
use wavegate_ir::BinaryOp;
use wavegate_ir::build::{Ty, Val};

use super::factor::{Factor, lines_of_result};
use crate::replace::arithmetic::integers;
use crate::replace::code::{Code, Obstacle};
use crate::replace::minifloat::floats_of_pair;

/// Adds to `sums` the products over `words`.
pub(super) fn accumulate(
    code: &mut Code,
    source: &MatrixOp,
    [a, b]: [&Factor; 2],
    words: &[u32],
    sums: &[Val],
) -> Result<Vec<Val>, Obstacle> {
    let mut results = Vec::new();
    let mut column: Option<(u32, Vec<Val>)> = None;
    for (index, sum) in (0..).zip(sums) {
        let fetch = |code: &mut Code, factor: &Factor, side: usize| {
            let mut dwords = Vec::new();
            for &word in words {
                let holder = |lane| factor.holder(lines_of_result(source, lane, index)[side], word);
                dwords.push(code.gather(&factor.registers, holder)?);
            }
            Ok::<_, Obstacle>(elements(code, &dwords, factor.element))
        };
        // All results of one block in a lane lie in the same column.
        let block = source.result_block(0, index);
        let of_column = match column.take() {
            Some((own, elements)) if own == block => elements,
            _ => fetch(code, b, 1)?,
        };
        let mut sum = sum.clone();
        for (left, right) in fetch(code, a, 0)?.iter().zip(&of_column) {
            sum = if source.accumulator == MatrixElement::I32 {
                let product = code.binary(BinaryOp::Mul, left, right);
                code.op(BinaryOp::Add, &product, &sum)
            } else {
                code.fma(left, right, &sum)
            };
        }
        results.push(sum);
        column = Some((block, of_column));
    }
    Ok(results)
}

/// The elements in `dwords`, in the type of the accumulator.
fn elements(code: &mut Code, dwords: &[Val], element: MatrixElement) -> Vec<Val> {
    let per_element = element.bits().div_ceil(32) as usize;
    let unpack = |dwords: &[Val]| match element {
        MatrixElement::F16 => floats_of_pair(code, &dwords[0], NumberFormat::F16).to_vec(),
        MatrixElement::Bf16 => floats_of_pair(code, &dwords[0], NumberFormat::Bf16).to_vec(),
        MatrixElement::F32 => vec![code.joined(dwords, Ty::F32)],
        MatrixElement::F64 => vec![code.joined(dwords, Ty::F64)],
        _ => integers(code, &dwords[0], 32 / element.bits(), true),
    };
    dwords.chunks(per_element).flat_map(unpack).collect()
}
