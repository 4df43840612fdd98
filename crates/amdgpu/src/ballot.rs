//! Whether the upper 32 bits of a ballot are used.

use rustc_hash::FxHashMap;
use wavegate_ir::{BinaryOp, CastOp, Function, Inst, InstId, Module, Op, Operand, Value};

use crate::intrinsic::{Intrinsic, LaneCall};

/// The bits of a ballot that stand for lanes 32 to 63.
const UPPER_HALF: u64 = !0 << 32;

/// How far [`possible_bits`] follows an expression.
const MAX_DEPTH: u32 = 4;

/// Whether nothing depends on the votes of lanes 32 to 63 in the ballot `call`, neither through it
/// nor through another ballot of the same condition.
pub fn loses_upper_half(module: &Module, function: &Function, call: InstId) -> bool {
    let voted = |inst: &Inst| match Intrinsic::of(module, inst.as_call()?)? {
        Intrinsic::Lanes(LaneCall::Ballot { condition }) => Some([condition.value; 2]),
        Intrinsic::Lanes(LaneCall::ICmp { lhs, rhs, .. } | LaneCall::FCmp { lhs, rhs, .. }) => {
            Some([lhs.value, rhs.value])
        }
        _ => None,
    };
    let own = &function.insts[call];
    let Some(condition) = voted(own) else {
        return false;
    };
    let callee = |inst: &Inst| inst.as_call().map(|call| call.args.len());
    // For each value, the bits that the upper votes may change.
    let mut carried = FxHashMap::default();
    for (id, inst) in function.insts.iter() {
        if callee(inst) == callee(own) && voted(inst) == Some(condition) {
            carried.insert(Value::Inst(id), UPPER_HALF & all_bits(module, inst));
        }
    }
    // A value that is defined further down in the text needs a second round. More count as a use.
    for _ in 0..3 {
        let mut has_changed = false;
        for (id, inst) in function.insts.iter() {
            let Some(bits) = carried_into(module, function, inst, &carried) else {
                return false;
            };
            if bits != 0 {
                has_changed |= carried.insert(Value::Inst(id), bits) != Some(bits);
            }
        }
        if !has_changed {
            return true;
        }
    }
    false
}

fn all_bits(module: &Module, inst: &Inst) -> u64 {
    let bits = module.layout(inst.ty).map_or(64, |layout| layout.bits);
    if bits >= 64 { !0 } else { (1 << bits) - 1 }
}

/// The bits of `inst` that the upper votes may change, or `None` if it makes any other use of them.
fn carried_into(
    module: &Module,
    function: &Function,
    inst: &Inst,
    carried: &FxHashMap<Value, u64>,
) -> Option<u64> {
    let of = |operand: &Operand| carried.get(&operand.value).copied().unwrap_or(0);
    let mut any = 0;
    inst.op.for_each_operand(|operand| any |= of(operand));
    if any == 0 {
        return Some(0);
    }
    let is_scalar = module.types.vector_len(inst.ty).is_none();
    let constant = |operand: &Operand| u32::try_from(module.int(operand.value)?).ok();
    let possible = |operand| possible_bits(module, function, operand, MAX_DEPTH);
    let bits = match &inst.op {
        Op::Cast {
            op: CastOp::BitCast,
            ..
        }
        | Op::Freeze(_)
        | Op::Phi(_) => any,
        Op::ExtractElement { index, .. } => {
            any.checked_shr(constant(index)?.checked_mul(module.types.int_bits(inst.ty)?)?)?
        }
        _ if !is_scalar => return None,
        Op::Cast {
            op: CastOp::Trunc | CastOp::ZExt,
            ..
        } => any,
        Op::Select { condition, .. } if of(condition) == 0 => any,
        Op::Binary { op, lhs, rhs } => match op {
            BinaryOp::And => of(lhs) & possible(rhs) | of(rhs) & possible(lhs),
            BinaryOp::Or | BinaryOp::Xor => any,
            BinaryOp::Shl => any.checked_shl(constant(rhs)?)?,
            BinaryOp::LShr => any.checked_shr(constant(rhs)?)?,
            _ => return None,
        },
        _ => return None,
    };
    Some(bits & all_bits(module, inst))
}

/// The bits of an integer that may be set.
fn possible_bits(module: &Module, function: &Function, operand: &Operand, depth: u32) -> u64 {
    if let Some(value) = module.int(operand.value) {
        return value as u64;
    }
    let Some(inst) = function.definition(operand.value).filter(|_| depth > 0) else {
        return !0;
    };
    let inner = |operand| possible_bits(module, function, operand, depth - 1);
    match &inst.op {
        Op::Binary {
            op: BinaryOp::And,
            lhs,
            rhs,
        } => inner(lhs) & inner(rhs),
        Op::Binary {
            op: BinaryOp::Or | BinaryOp::Xor,
            lhs,
            rhs,
        } => inner(lhs) | inner(rhs),
        Op::Cast {
            op: CastOp::ZExt,
            value,
        } => match module.types.int_bits(value.ty) {
            Some(bits @ ..64) => (1 << bits) - 1,
            _ => !0,
        },
        _ => !0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loses(uses: &str) -> bool {
        let text = format!(
            "define void @f(i1 %c, i64 %x, ptr %p) {{\n%b = call i64 @llvm.amdgcn.ballot.i64(i1 %c)\n{uses}\nret void\n}}"
        );
        let module = wavegate_ir::parse(&text).unwrap();
        let function = module.definitions().next().unwrap();
        loses_upper_half(&module, function, InstId::from_u32(0))
    }

    #[test]
    fn a_truncation_or_a_mask_loses_the_upper_half() {
        assert!(loses("%l = trunc i64 %b to i32\nstore i32 %l, ptr %p"));
        assert!(loses(
            "%m = and i64 %x, 4294967295\n%l = and i64 %m, %b\nstore i64 %l, ptr %p"
        ));
        assert!(loses(
            "%v = bitcast i64 %b to <2 x i32>\n%l = extractelement <2 x i32> %v, i32 0\nstore i32 %l, ptr %p"
        ));
    }

    #[test]
    fn any_use_of_the_upper_half_keeps_it() {
        assert!(!loses(
            "%s = lshr i64 %b, %x\n%l = trunc i64 %s to i32\nstore i32 %l, ptr %p"
        ));
        let again = "%a = call i64 @llvm.amdgcn.ballot.i64(i1 %c)\n%h = lshr i64 %a, 32\nstore i64 %h, ptr %p";
        assert!(!loses(&format!(
            "%l = trunc i64 %b to i32\nstore i32 %l, ptr %p\n{again}"
        )));
    }
}
