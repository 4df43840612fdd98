//! Steps that compute each lane's value from that lane's operands.
//!
//! [`words`] and [`singles`] compile a vector loop for each closure, and are for the ops that kernels
//! spend their time in. [`any`] shares one loop among all other ops.

use std::sync::Arc;

use wavegate_ir::Operand;

use super::unknown_form;
use crate::decode::Decoder;
use crate::register::Reg;
use crate::report::Ran;

/// What a step may keep.
pub(super) trait Shared: Clone + Send + Sync + 'static {}

impl<T: Clone + Send + Sync + 'static> Shared for T {}

/// A function of values of at most 32 bits. It must not branch.
pub(super) fn words<const N: usize>(
    d: &mut Decoder,
    width: u32,
    inputs: [Reg; N],
    function: impl Fn([u32; N]) -> u32 + Shared,
) -> Reg {
    d.map(
        width,
        inputs,
        #[inline(always)]
        move |values| {
            let mut words = [0; N];
            for index in 0..N {
                words[index] = values[index] as u32;
            }
            function(words).into()
        },
    )
}

/// A function of `f32`s. It must not branch.
pub(super) fn singles<const N: usize>(
    d: &mut Decoder,
    inputs: [Reg; N],
    function: impl Fn([f32; N]) -> f32 + Shared,
) -> Reg {
    d.map(
        32,
        inputs,
        #[inline(always)]
        move |values| {
            let mut singles = [0.0; N];
            for index in 0..N {
                singles[index] = f32::from_bits(values[index] as u32);
            }
            function(singles).to_bits().into()
        },
    )
}

/// Any function, called once for each lane.
pub(super) fn any<const N: usize>(
    d: &mut Decoder,
    width: u32,
    inputs: [Reg; N],
    function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
) -> Reg {
    shared_loop(d, width, inputs, Arc::new(function))
}

fn shared_loop<const N: usize>(
    d: &mut Decoder,
    width: u32,
    inputs: [Reg; N],
    function: Arc<dyn Fn([u64; N]) -> u64 + Send + Sync>,
) -> Reg {
    d.map(width, inputs, move |values| function(values))
}

/// `width` bits of `value`, from bit `low`.
pub(super) fn field(d: &mut Decoder, value: Reg, low: u32, width: u32) -> Reg {
    d.map(width, [value], move |[value]| value >> (low % 64))
}

/// For each element, its register in every one of `operands`. A scalar stands for all elements.
pub(super) fn elements(d: &mut Decoder, operands: &[Operand]) -> Ran<Vec<Vec<Reg>>> {
    let mut columns = Vec::new();
    for operand in operands {
        d.width(operand.ty)?;
        columns.push(d.registers(operand)?);
    }
    let count = columns.iter().map(Vec::len).max().unwrap_or(0);
    if columns.iter().any(|it| it.len() != count && it.len() != 1) {
        return unknown_form();
    }
    let element = |index| columns.iter().map(|it| it[index % it.len()]).collect();
    Ok((0..count).map(element).collect())
}

/// Applies `op` to each element of `operands`.
pub(super) fn each(
    d: &mut Decoder,
    operands: &[Operand],
    mut op: impl FnMut(&mut Decoder, &[Reg]) -> Ran<Reg>,
) -> Ran<Vec<Reg>> {
    let elements = elements(d, operands)?;
    elements.iter().map(|inputs| op(d, inputs)).collect()
}
