//! Which bits of an integer of at most 64 are used, as LLVM's `DemandedBits` finds them.

use rustc_hash::FxHashMap;
use wavegate_ir::{BinaryOp, CastOp, InstId, Op, Operand, Value};

use super::FunctionInfo;

/// How many instructions deep a value is followed.
const MAX_DEPTH: usize = 12;
/// How deep an operand is followed to find its zeros.
const MAX_MASK_DEPTH: usize = 4;
const ALL: u64 = u64::MAX;

/// Finds used bits in one function. Where it cannot tell, a bit counts as used.
pub struct UsedBits<'a, 'm> {
    info: &'a FunctionInfo<'m>,
    known: FxHashMap<InstId, u64>,
}

impl<'a, 'm> UsedBits<'a, 'm> {
    /// For the values of `info`.
    pub fn new(info: &'a FunctionInfo<'m>) -> Self {
        Self {
            info,
            known: FxHashMap::default(),
        }
    }

    /// The bits of the result of `id` that can change what the function does.
    pub fn of(&mut self, id: InstId) -> u64 {
        self.of_result(id, 0)
    }

    fn of_result(&mut self, id: InstId, depth: usize) -> u64 {
        if let Some(&used) = self.known.get(&id) {
            return used;
        }
        if depth > MAX_DEPTH {
            return ALL;
        }
        // This is what a loop finds when it comes back here.
        self.known.insert(id, ALL);
        let info = self.info;
        let mut used = 0;
        for &user in info.users(id) {
            if info.is_inst_live(user) {
                used |= self.by_user(Value::Inst(id), user, depth + 1);
            }
        }
        self.known.insert(id, used);
        used
    }

    fn by_user(&mut self, value: Value, user: InstId, depth: usize) -> u64 {
        let info = self.info;
        let inst = &info.function.insts[user];
        let types = &info.module.types;
        match &inst.op {
            Op::Cast {
                op: CastOp::BitCast,
                ..
            } => self.by_elements(user).unwrap_or(ALL),
            _ if types.vector_len(inst.ty).is_some() => ALL,
            Op::Cast {
                op: CastOp::Trunc, ..
            } => low_bits(types.int_bits(inst.ty)),
            Op::Binary { op, lhs, rhs } => {
                let other = if lhs.value == value { rhs } else { lhs };
                let shift = info.int(rhs.value).filter(|&shift| shift < 64);
                match (op, shift) {
                    (BinaryOp::And, _) => self.of_result(user, depth) & self.may_be_set(other, 0),
                    (BinaryOp::Or | BinaryOp::Xor, _) => self.of_result(user, depth),
                    (BinaryOp::Shl, Some(shift)) => self.of_result(user, depth) >> shift,
                    (BinaryOp::LShr, Some(shift)) => self.of_result(user, depth) << shift,
                    _ => ALL,
                }
            }
            Op::Freeze(_) | Op::Phi(_) | Op::Select { .. } => self.of_result(user, depth),
            _ => ALL,
        }
    }

    /// The bits of the vector `id` that are extracted, if nothing else uses it.
    fn by_elements(&self, id: InstId) -> Option<u64> {
        let info = self.info;
        let width = info.module.types.int_bits(info.function.insts[id].ty)?;
        let mut used = 0;
        for &user in info.users(id).iter().filter(|&&it| info.is_inst_live(it)) {
            let Op::ExtractElement { index, .. } = &info.function.insts[user].op else {
                return None;
            };
            let index = u32::try_from(info.int(index.value)?).ok()?;
            used |= low_bits(Some(width)).checked_shl(index.checked_mul(width)?)?;
        }
        Some(used)
    }

    /// The bits of `operand` that are not known to be zero.
    fn may_be_set(&self, operand: &Operand, depth: usize) -> u64 {
        let info = self.info;
        if let Some(int) = info.int(operand.value) {
            return int as u64;
        }
        let definition = info.function.definition(operand.value);
        let inner = |operand| self.may_be_set(operand, depth + 1);
        match definition.map(|inst| &inst.op) {
            _ if depth > MAX_MASK_DEPTH => ALL,
            Some(Op::Cast {
                op: CastOp::ZExt,
                value,
            }) => low_bits(info.module.types.int_bits(value.ty)),
            Some(Op::Binary { op, lhs, rhs }) => match op {
                BinaryOp::And => inner(lhs) & inner(rhs),
                BinaryOp::Or | BinaryOp::Xor => inner(lhs) | inner(rhs),
                _ => ALL,
            },
            _ => ALL,
        }
    }
}

fn low_bits(width: Option<u32>) -> u64 {
    match width {
        Some(width @ ..64) => (1 << width) - 1,
        _ => ALL,
    }
}
