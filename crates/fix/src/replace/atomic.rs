//! Atomics that the target lacks.

use wavegate_amdgpu::intrinsic::{BufferCall, BufferOp, IntegerOp, IntrinsicId, MathOp};
use wavegate_ir::build::{Synchronization, Ty, Val};
use wavegate_ir::{BinaryOp, IntPredicate, Operand, Ordering, RmwOp};

use super::code::{Code, Obstacle, word};

/// An atomic intrinsic on a pointer as `atomicrmw`, which LLVM expands where it must. This is what
/// LLVM's AutoUpgrade.cpp makes of those that it has dropped.
pub(crate) fn on_pointer(code: &mut Code, op: RmwOp, pointer: Operand, value: Operand) -> Val {
    let pointer = code.argument(pointer);
    let value = code.argument(value);
    let value = code.bitcast(&value, operand_type(op, value.ty()));
    let align = value.ty().bits().unwrap_or(32) / 8;
    let synchronization = Synchronization::new(Ordering::SeqCst, "agent");
    code.cost += 1;
    let old = code.atomic_rmw(op, &pointer, &value, synchronization, align);
    code.returned(&old)
}

/// Older intrinsics hold bf16 in `i16`s.
fn operand_type(op: RmwOp, ty: &Ty) -> Ty {
    if op.is_float() && *ty.scalar() == Ty::I16 {
        ty.with_scalar(Ty::BF16)
    } else {
        ty.clone()
    }
}

/// A buffer atomic as a loop of compare-and-swap, with the cache policy `policy`.
///
/// The first guess is zero, since a load would race with other waves' swaps. Out of range the swap gives
/// zero too, so the loop ends at once.
pub(crate) fn on_buffer(
    code: &mut Code,
    call: BufferCall,
    op: RmwOp,
    policy: u32,
) -> Result<Val, Obstacle> {
    let bits = code.result.bits().filter(|bits| matches!(bits, 32 | 64));
    let (Some(bits), Some(data)) = (bits, call.data) else {
        return Err("no compare-and-swap has its width".into());
    };
    let data = code.argument(data);
    let data = code.bitcast(&data, operand_type(op, data.ty()));
    let address = call.address;
    let operands = [
        Some(address.descriptor),
        address.index,
        Some(address.voffset),
        Some(address.soffset),
    ];
    let place: Vec<Val> = operands
        .into_iter()
        .flatten()
        .map(|it| code.argument(it))
        .collect();
    let name = |op| IntrinsicId::Buffer(address.form, op).name();
    let int = Ty::Int(bits);
    let [entry, attempt, done] = [(); 3].map(|()| code.fresh_label());
    code.br(&entry);

    code.start_block(&entry);
    let guess = Val::int(int.clone(), 0);
    code.br(&attempt);

    code.start_block(&attempt);
    let found = code.fresh_value(int.clone());
    let expected = code.phi(int.clone(), &[(&guess, &entry), (&found, &attempt)]);
    let old = code.bitcast(&expected, data.ty().clone());
    let new = updated(code, op, &old, &data)?;
    let new = code.bitcast(&new, int.clone());
    let policy = word(policy);
    let arguments: Vec<&Val> = [&new, &expected]
        .into_iter()
        .chain(&place)
        .chain([&policy])
        .collect();
    code.assign(&found)
        .call_overload(int.clone(), &name(BufferOp::CmpSwap), &[&int], &arguments);
    let is_done = code.icmp(IntPredicate::Eq, &found, &expected);
    code.cond_br(&is_done, &done, &attempt);
    // Two rounds of the swap, its wait, the comparison and the branch.
    code.cost += 8;

    code.start_block(&done);
    Ok(code.returned(&found))
}

fn updated(code: &mut Code, op: RmwOp, old: &Val, data: &Val) -> Result<Val, Obstacle> {
    Ok(match op {
        RmwOp::FAdd => code.op(BinaryOp::FAdd, old, data),
        RmwOp::FMin => code.overloaded(IntrinsicId::Math(MathOp::MinNum), &[old, data]),
        RmwOp::FMax => code.overloaded(IntrinsicId::Math(MathOp::MaxNum), &[old, data]),
        RmwOp::USubSat => code.overloaded(IntrinsicId::Integer(IntegerOp::USubSat), &[old, data]),
        RmwOp::USubCond => {
            let difference = code.op(BinaryOp::Sub, old, data);
            let is_enough = code.icmp(IntPredicate::Uge, old, data);
            code.choose(&is_enough, &difference, old)
        }
        _ => return Err("wavegate has no replacement for it".into()),
    })
}
