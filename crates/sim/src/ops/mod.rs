//! What arithmetic, intrinsics, library functions and inline assembly compute.
//!
//! Each file has the semantics of one family as functions of registers, which the intrinsics and the
//! assembly of the same instructions share.

mod arithmetic;
mod assembly;
mod cast;
mod control;
mod cross_lane;
mod dot;
mod hazards;
mod integer;
mod lanewise;
mod library;
mod math;
mod matrix;
mod memory;
mod modes;
mod narrow;
mod tensor;
mod transpose;

use wavegate_amdgpu::asm::Assembly;
use wavegate_amdgpu::intrinsic::Intrinsic;
use wavegate_ir::{Call, TypeId};

pub(crate) use arithmetic::{binary, compare_floats, compare_ints, negate};
pub(crate) use cast::convert;
pub(crate) use hazards::CODES;
pub(crate) use modes::Modes;

use crate::decode::Decoder;
use crate::register::Reg;
use crate::report::{Halt, Ran, not_simulated};

/// The result of a call of assembly, or of a function that the module does not define.
pub(crate) fn call(d: &mut Decoder, call: &Call, ty: TypeId) -> Ran<Vec<Reg>> {
    let module = d.module;
    if let Some(assembly) = Assembly::of(module, call) {
        return assembly::decode(d, &assembly);
    }
    let name = module.callee_name(call).unwrap_or_default();
    let decoded = match Intrinsic::of(module, call) {
        None | Some(Intrinsic::Unknown { .. }) => return not_simulated(format!("`{name}`")),
        Some(intrinsic) => decode(d, intrinsic, ty),
    };
    match decoded {
        Ok(registers) if registers.len() == d.widths(ty)?.len() => Ok(registers),
        Err(halt) if !is_unknown_form(&halt) => Err(halt),
        _ => not_simulated(format!("this form of `{name}`")),
    }
}

fn decode(d: &mut Decoder, intrinsic: Intrinsic, ty: TypeId) -> Ran<Vec<Reg>> {
    match intrinsic {
        Intrinsic::WorkitemId(axis) => Ok(vec![d.workitem_id(axis as usize)]),
        Intrinsic::WorkgroupId(axis) => Ok(vec![control::workgroup_id(d, axis)]),
        Intrinsic::Query(query) => Ok(vec![control::query(d, query)?]),
        Intrinsic::Control(call) => control::decode(d, call),
        Intrinsic::Hint(_) => Ok(Vec::new()),
        Intrinsic::Lanes(call) => cross_lane::decode(d, call, ty),
        Intrinsic::Buffer(call) => memory::buffer(d, call, ty),
        Intrinsic::Copy(call) => memory::copy(d, call).map(|()| Vec::new()),
        Intrinsic::Memory(call) => memory::decode(d, call, ty),
        Intrinsic::Matrix(call) => matrix::decode(d, call, ty),
        Intrinsic::Convert(call) => narrow::decode(d, call, ty),
        Intrinsic::Dot(call) => dot::decode(d, call),
        Intrinsic::Math { op, args } => math::decode(d, op, args, ty),
        Intrinsic::Integer { op, args } => integer::decode(d, op, args, ty),
        Intrinsic::VectorReduce { op, start, vector } => {
            arithmetic::reduce_vector(d, op, start, &vector)
        }
        Intrinsic::Ocml { function, args } => library::ocml(d, function, args, ty),
        Intrinsic::Ockl { function, args } => library::ockl(d, function, args, ty),
        Intrinsic::Unknown { .. } => unknown_form(),
    }
}

/// An op is not simulated with these operands. The caller that knows its name says which op.
fn unknown_form<T>() -> Ran<T> {
    not_simulated("")
}

fn is_unknown_form(halt: &Halt) -> bool {
    matches!(halt, Halt::NotSimulated(what) if what.is_empty())
}

/// The `N` items that an op must have.
fn exactly<T: Copy, const N: usize>(items: &[T]) -> Ran<[T; N]> {
    items.try_into().or_else(|_| unknown_form())
}
