//! Integer arithmetic as LLVM defines it.

use crate::{BinaryOp, IntPredicate, sign_extend, truncate};

/// `a op b` on `bits`-wide integers, or `None` where LLVM leaves the result undefined.
pub fn fold_binary(op: BinaryOp, a: u128, b: u128, bits: u32) -> Option<u128> {
    let signed_a = sign_extend(a, bits);
    let signed_b = sign_extend(b, bits);
    let shift = || u32::try_from(b).ok().filter(|&shift| shift < bits.min(128));
    let value = match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::UDiv => a.checked_div(b)?,
        BinaryOp::URem => a.checked_rem(b)?,
        BinaryOp::SDiv => signed_a.checked_div(signed_b)? as u128,
        BinaryOp::SRem => signed_a.checked_rem(signed_b)? as u128,
        BinaryOp::Shl => a << shift()?,
        BinaryOp::LShr => a >> shift()?,
        BinaryOp::AShr => (signed_a >> shift()?) as u128,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv | BinaryOp::FRem => {
            return None;
        }
    };
    Some(truncate(value, bits))
}

/// `icmp` on `bits`-wide integers.
#[inline]
pub fn compare_ints(predicate: IntPredicate, a: u128, b: u128, bits: u32) -> bool {
    let signed = || sign_extend(a, bits).cmp(&sign_extend(b, bits));
    match predicate {
        IntPredicate::Eq => a == b,
        IntPredicate::Ne => a != b,
        IntPredicate::Ugt => a > b,
        IntPredicate::Uge => a >= b,
        IntPredicate::Ult => a < b,
        IntPredicate::Ule => a <= b,
        IntPredicate::Sgt => signed().is_gt(),
        IntPredicate::Sge => signed().is_ge(),
        IntPredicate::Slt => signed().is_lt(),
        IntPredicate::Sle => signed().is_le(),
    }
}
