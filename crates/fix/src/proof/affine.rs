//! What is known of an integer or a pointer in every thread of a workgroup.

use std::rc::Rc;

use wavegate_ir::analysis::{compare_ints, fold_binary};
use wavegate_ir::{BinaryOp, GlobalId, IntPredicate, sign_extend};

/// The `known_bits` of a value that has no unknown part.
const EXACT: u32 = 64;

/// A variable's address, plus a known number for each thread, plus an unknown multiple of
/// `2^known_bits` that is the same in all active lanes of a wave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Affine {
    pub variable: Option<GlobalId>,
    /// One number for each thread, or a single one for all.
    offsets: Rc<[u64]>,
    pub known_bits: u32,
}

fn low_mask(bits: u32) -> u64 {
    u64::MAX.checked_shr(64 - bits).unwrap_or(0)
}

impl Affine {
    /// Any value that is the same in all lanes.
    pub fn uniform() -> Self {
        Self {
            known_bits: 0,
            ..Self::constant(0)
        }
    }

    pub fn constant(value: u64) -> Self {
        Self {
            variable: None,
            offsets: Rc::new([value]),
            known_bits: EXACT,
        }
    }

    pub fn address_of(variable: GlobalId) -> Self {
        Self {
            variable: Some(variable),
            ..Self::constant(0)
        }
    }

    /// The known number of `thread`.
    pub fn offset(&self, thread: usize) -> u64 {
        self.offsets[thread % self.offsets.len()]
    }

    /// Whether the offsets are all that is added to the variable's address.
    pub fn has_no_unknown(&self) -> bool {
        self.known_bits == EXACT
    }

    /// Whether the offsets are the whole value.
    pub fn is_exact(&self) -> bool {
        self.has_no_unknown() && self.variable.is_none()
    }

    /// Its value, if that is one number in every thread.
    pub fn as_constant(&self) -> Option<u64> {
        (self.is_exact() && self.offsets.len() == 1).then(|| self.offsets[0])
    }

    /// Whether the unknown part lies wholly above the offsets, so that no carry joins them.
    fn is_split(&self) -> bool {
        let mask = low_mask(self.known_bits);
        self.variable.is_none() && self.offsets.iter().all(|&offset| offset <= mask)
    }

    fn trailing_zeros(&self) -> u32 {
        if self.variable.is_some() {
            return 0;
        }
        let of_offsets = self.offsets.iter().map(|offset| offset.trailing_zeros());
        of_offsets.fold(self.known_bits, u32::min)
    }
}

/// The arithmetic of [`Affine`] values. `None` is a value of which nothing is known.
#[derive(Clone, Copy)]
pub(crate) struct Threads {
    /// How many threads are followed: a whole number of waves.
    pub count: usize,
    /// The lanes of a wave.
    pub lanes: usize,
}

impl Threads {
    /// The first thread of the wave of `thread`.
    pub fn first_of_wave(self, thread: usize) -> usize {
        thread - thread % self.lanes
    }

    /// The exact value that `value` gives for each thread.
    pub fn each(self, value: impl Fn(usize) -> u64) -> Affine {
        self.normalized(None, (0..self.count).map(value).collect(), EXACT, 64)
    }

    pub fn is_uniform(self, value: &Affine) -> bool {
        let mut waves = value.offsets.chunks(self.lanes);
        waves.all(|wave| wave.iter().all(|&offset| offset == wave[0]))
    }

    /// Whether no lane has a smaller value than the first of its wave, read as signed or unsigned.
    pub fn is_least_in_first_lane(self, value: &Affine, bits: u32) -> bool {
        let is_positive = |offset: u64| offset >> (bits - 1) == 0;
        let rises = |wave: &[u64]| wave.iter().all(|&at| at >= wave[0] && is_positive(at));
        value.is_split() && value.offsets.chunks(self.lanes).all(rises)
    }

    /// The one distance between neighbouring lanes of a 32-bit address.
    pub fn step(self, address: &Affine) -> Option<i32> {
        let step_to = |thread| {
            let before = address.offset(thread - 1);
            address.offset(thread).wrapping_sub(before) as i32
        };
        let mut later_lanes = (0..self.count).filter(|thread| thread % self.lanes != 0);
        let step = step_to(1);
        later_lanes
            .all(|thread| step_to(thread) == step)
            .then_some(step)
    }

    /// Gives equal values equal forms: each wave's unknown part takes all that it can of the offsets.
    fn normalized(
        self,
        variable: Option<GlobalId>,
        mut offsets: Vec<u64>,
        known_bits: u32,
        bits: u32,
    ) -> Affine {
        let known_bits = if known_bits >= bits {
            EXACT
        } else {
            known_bits
        };
        for wave in offsets.chunks_mut(self.lanes) {
            let absorbed = wave[0] & !low_mask(known_bits);
            for offset in wave {
                *offset = offset.wrapping_sub(absorbed) & low_mask(bits);
            }
        }
        if offsets.iter().all(|&offset| offset == offsets[0]) {
            offsets.truncate(1);
        }
        Affine {
            variable,
            offsets: offsets.into(),
            known_bits,
        }
    }

    /// A value that is `a` or `b`, by a choice that all lanes of a wave share.
    pub fn join(self, a: &Affine, b: &Affine, bits: u32) -> Option<Affine> {
        if a == b {
            return Some(a.clone());
        }
        let difference = pairs(a, b).map(|(a, b)| a.wrapping_sub(b)).collect();
        let known_bits = a.known_bits.min(b.known_bits);
        let difference = self.normalized(None, difference, known_bits, bits);
        if !self.is_uniform(&difference) {
            return None;
        }
        let offsets = a.offsets.to_vec();
        Some(if a.variable == b.variable {
            self.normalized(a.variable, offsets, difference.trailing_zeros(), bits)
        } else {
            self.normalized(None, offsets, 0, bits)
        })
    }

    pub fn binary(self, op: BinaryOp, a: &Affine, b: &Affine, bits: u32) -> Option<Affine> {
        let computed = if a.is_exact() && b.is_exact() {
            let fold = |(a, b): (u64, u64)| Some(fold_binary(op, a.into(), b.into(), bits)? as u64);
            let offsets: Option<Vec<u64>> = pairs(a, b).map(fold).collect();
            offsets.map(|offsets| self.normalized(None, offsets, EXACT, bits))
        } else {
            self.inexact_binary(op, a, b, bits)
        };
        computed.or_else(|| self.uniform_if_all_are(&[a, b]))
    }

    /// The result of any op that each lane computes from `operands` alone.
    pub fn uniform_if_all_are(self, operands: &[&Affine]) -> Option<Affine> {
        let is_uniform = operands.iter().all(|operand| self.is_uniform(operand));
        is_uniform.then(Affine::uniform)
    }

    fn inexact_binary(self, op: BinaryOp, a: &Affine, b: &Affine, bits: u32) -> Option<Affine> {
        let shift = b.as_constant().filter(|&shift| shift < bits.into());
        let power = b.as_constant().filter(|value| value.is_power_of_two());
        match op {
            BinaryOp::Add | BinaryOp::Sub => Some(self.sum(op, a, b, bits)),
            BinaryOp::Shl => Some(self.scaled(a, 1 << shift?, bits)),
            BinaryOp::Mul => self.product(a, b, bits),
            BinaryOp::LShr | BinaryOp::AShr => self.shifted_right(a, shift? as u32, bits),
            BinaryOp::UDiv => self.shifted_right(a, power?.trailing_zeros(), bits),
            BinaryOp::URem => self.bitwise(BinaryOp::And, a, &Affine::constant(power? - 1), bits),
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => self.bitwise(op, a, b, bits),
            _ => None,
        }
    }

    fn sum(self, op: BinaryOp, a: &Affine, b: &Affine, bits: u32) -> Affine {
        let is_add = op == BinaryOp::Add;
        let offsets = pairs(a, b)
            .map(|(a, b)| a.wrapping_add(if is_add { b } else { b.wrapping_neg() }))
            .collect();
        if b.variable.is_some() && (a.variable.is_some() || !is_add) {
            return self.normalized(None, offsets, 0, bits);
        }
        let known_bits = a.known_bits.min(b.known_bits);
        self.normalized(a.variable.or(b.variable), offsets, known_bits, bits)
    }

    fn scaled(self, a: &Affine, factor: u64, bits: u32) -> Affine {
        let offsets = a.offsets.iter().map(|at| at.wrapping_mul(factor)).collect();
        let known_bits = if a.variable.is_some() {
            0
        } else {
            a.known_bits
        };
        self.normalized(None, offsets, known_bits + factor.trailing_zeros(), bits)
    }

    fn product(self, a: &Affine, b: &Affine, bits: u32) -> Option<Affine> {
        match (a.as_constant(), b.as_constant()) {
            (_, Some(factor)) => Some(self.scaled(a, factor, bits)),
            (Some(factor), _) => Some(self.scaled(b, factor, bits)),
            _ => {
                self.uniform_if_all_are(&[a, b])?;
                let zeros = a.trailing_zeros() + b.trailing_zeros();
                Some(self.normalized(None, vec![0], zeros, bits))
            }
        }
    }

    fn shifted_right(self, a: &Affine, shift: u32, bits: u32) -> Option<Affine> {
        let offsets = a.offsets.iter().map(|offset| offset >> shift).collect();
        let known_bits = a.known_bits.saturating_sub(shift);
        a.is_split()
            .then(|| self.normalized(None, offsets, known_bits, bits))
    }

    fn bitwise(self, op: BinaryOp, a: &Affine, b: &Affine, bits: u32) -> Option<Affine> {
        if a.variable.or(b.variable).is_some() {
            return None;
        }
        let shared_bits = a.known_bits.min(b.known_bits);
        let mut known_bits = shared_bits;
        if let (BinaryOp::And, Some(mask)) = (op, a.as_constant().or(b.as_constant())) {
            known_bits += (mask >> shared_bits).trailing_zeros();
        }
        let is_uniform_above = |value: &Affine| {
            let offsets = value.offsets.to_vec();
            self.normalized(None, offsets, shared_bits, bits).is_split()
        };
        if known_bits < bits && !(is_uniform_above(a) && is_uniform_above(b)) {
            return None;
        }
        let low_bits = |(a, b): (u64, u64)| {
            Some(fold_binary(op, a.into(), b.into(), bits)? as u64 & low_mask(shared_bits))
        };
        let offsets = pairs(a, b).map(low_bits).collect::<Option<_>>()?;
        Some(self.normalized(None, offsets, known_bits, bits))
    }

    pub fn compare(
        self,
        predicate: IntPredicate,
        a: &Affine,
        b: &Affine,
        bits: u32,
    ) -> Option<Affine> {
        if !(a.is_exact() && b.is_exact()) {
            return self.uniform_if_all_are(&[a, b]);
        }
        let holds = |(a, b): (u64, u64)| compare_ints(predicate, a.into(), b.into(), bits).into();
        Some(self.normalized(None, pairs(a, b).map(holds).collect(), EXACT, 1))
    }

    pub fn select(self, condition: &Affine, a: &Affine, b: &Affine, bits: u32) -> Option<Affine> {
        if condition.is_exact() && a.is_exact() && b.is_exact() {
            let chosen = |thread| if condition.offset(thread) == 1 { a } else { b };
            return Some(self.each(|thread| chosen(thread).offset(thread)));
        }
        self.uniform_if_all_are(&[condition])?;
        self.join(a, b, bits)
    }

    /// `value` truncated or extended from `from` bits to `to`.
    pub fn resized(self, value: &Affine, from: u32, to: u32, is_signed: bool) -> Option<Affine> {
        if to <= from || value.is_split() && !(is_signed && value.is_exact()) {
            let offsets = value.offsets.to_vec();
            return Some(self.normalized(value.variable, offsets, value.known_bits, to));
        }
        if value.is_exact() {
            return Some(self.widened_address(value, from, to));
        }
        self.uniform_if_all_are(&[value])
    }

    /// A pointer in a wider address space. No object wraps around the end of its own space.
    pub fn widened_address(self, value: &Affine, from: u32, to: u32) -> Affine {
        let extend = |&offset: &u64| sign_extend(offset.into(), from) as u64;
        let offsets = value.offsets.iter().map(extend).collect();
        self.normalized(value.variable, offsets, value.known_bits, to)
    }
}

/// The offsets of `a` and `b`, thread by thread.
fn pairs(a: &Affine, b: &Affine) -> impl Iterator<Item = (u64, u64)> {
    let count = a.offsets.len().max(b.offsets.len());
    (0..count).map(|thread| (a.offset(thread), b.offset(thread)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const THREADS: Threads = Threads {
        count: 128,
        lanes: 64,
    };

    fn with(op: BinaryOp, a: &Affine, constant: u64) -> Option<Affine> {
        THREADS.binary(op, a, &Affine::constant(constant), 32)
    }

    /// The thread's id plus an unknown multiple of `multiple`.
    fn global_id(multiple: u64) -> Affine {
        let start = with(BinaryOp::Mul, &Affine::uniform(), multiple).unwrap();
        let id = THREADS.each(|thread| thread as u64);
        THREADS.binary(BinaryOp::Add, &start, &id, 32).unwrap()
    }

    #[test]
    fn a_waves_number_is_uniform_only_if_the_wave_starts_at_a_multiple_of_its_size() {
        let number = with(BinaryOp::LShr, &global_id(256), 6).unwrap();
        assert!(THREADS.is_uniform(&number));
        assert_eq!(with(BinaryOp::LShr, &global_id(32), 6), None);
    }

    #[test]
    fn a_mask_removes_the_unknown_part_only_above_its_alignment() {
        let lane = with(BinaryOp::And, &global_id(64), 63).unwrap();
        assert_eq!(lane, THREADS.each(|thread| thread as u64 % 64));
        assert_eq!(with(BinaryOp::And, &global_id(32), 63), None);
    }

    #[test]
    fn a_strided_counter_keeps_its_step() {
        let start = THREADS.each(|thread| thread as u64);
        let next = with(BinaryOp::Add, &start, 128).unwrap();
        let counter = THREADS.join(&start, &next, 32).unwrap();
        assert_eq!(counter.known_bits, 7);
        assert_eq!(THREADS.step(&counter), Some(1));
        let doubled = with(BinaryOp::Shl, &start, 1).unwrap();
        assert_eq!(THREADS.join(&start, &doubled, 32), None);
    }
}
