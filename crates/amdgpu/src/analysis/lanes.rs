//! Works out a value for each thread of a workgroup, where it follows from the thread's id.
//!
//! Threads are taken to lie along x, so that `workitem.id.x` counts through the lanes of each wave.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavegate_gpu::Wave;
use wavegate_ir::analysis::{compare_ints, fold_binary};
use wavegate_ir::{
    BinaryOp, BlockId, CastOp, Constant, Flags, GlobalId, IntPredicate, Op, Operand, Type, TypeId,
    Value, sign_extend, truncate,
};

use super::{FunctionInfo, Uniformity, most_threads};
use crate::intrinsic::{Axis, Intrinsic, LaneCall, OcklFunction};

/// How many threads are looked at, at most.
const MAX_THREADS: u32 = 256;
/// How deep an expression, or a nest of branches, is followed.
const MAX_DEPTH: usize = 100;

/// A value in each thread: a variable's address, plus a number, plus perhaps something uniform.
#[derive(Clone, Debug)]
pub struct Lanes {
    /// The variable that it points into.
    pub variable: Option<GlobalId>,
    /// Whether an unknown value, the same in all lanes of a wave, is added.
    pub is_shifted: bool,
    numbers: Numbers,
}

/// A number for each thread, sign-extended.
#[derive(Clone, Debug)]
enum Numbers {
    /// `first + step * thread`, which most addresses are, and which costs nothing to compute with.
    Affine {
        first: i64,
        step: i64,
    },
    Table(Rc<[i64]>),
}

impl Lanes {
    fn of(numbers: Numbers) -> Self {
        Self {
            variable: None,
            is_shifted: false,
            numbers,
        }
    }

    fn constant(first: i64) -> Self {
        Self::of(Numbers::Affine { first, step: 0 })
    }

    /// The known number of `thread`, which is below [`Evaluator::threads`].
    pub fn at(&self, thread: usize) -> i64 {
        match &self.numbers {
            Numbers::Affine { first, step } => first + step * thread as i64,
            Numbers::Table(table) => table[thread],
        }
    }

    /// The one distance between neighbouring lanes, if the first 32 have one.
    pub fn stride(&self) -> Option<i64> {
        match &self.numbers {
            Numbers::Affine { step, .. } => Some(*step),
            Numbers::Table(table) => {
                let pairs = table.windows(2).take(31);
                let mut steps = pairs.map(|pair| pair[1].wrapping_sub(pair[0]));
                let first = steps.next().unwrap_or(0);
                steps.all(|step| step == first).then_some(first)
            }
        }
    }

    /// Whether the known number is all of the value.
    pub fn is_exact(&self) -> bool {
        self.variable.is_none() && !self.is_shifted
    }

    fn is_constant(&self) -> bool {
        self.is_exact()
            && match &self.numbers {
                Numbers::Affine { step, .. } => *step == 0,
                Numbers::Table(table) => table.iter().all(|number| *number == table[0]),
            }
    }
}

/// Evaluates the values of one function.
pub struct Evaluator<'a, 'm> {
    pub(super) info: &'a FunctionInfo<'m>,
    pub(super) wave_lanes: usize,
    threads: usize,
    done: FxHashMap<Value, Option<Lanes>>,
}

impl<'a, 'm> Evaluator<'a, 'm> {
    /// For a function that runs in waves of size `wave`.
    pub fn new(info: &'a FunctionInfo<'m>, wave: Wave) -> Self {
        Self {
            info,
            wave_lanes: wave.lanes() as usize,
            threads: most_threads(info).clamp(1, MAX_THREADS) as usize,
            done: FxHashMap::default(),
        }
    }

    /// How many threads it looks at.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// `operand` in each thread, if that can be known.
    pub fn lanes(&mut self, operand: &Operand) -> Option<Lanes> {
        self.value(operand, 0)
    }

    /// Whether the `i1` `condition` may be `wanted` in a thread that `is_asked` accepts.
    pub fn may_be(
        &mut self,
        condition: &Operand,
        wanted: bool,
        is_asked: &dyn Fn(usize) -> bool,
    ) -> bool {
        let mut open = vec![*condition];
        for _ in 0..MAX_DEPTH {
            let Some(part) = open.pop() else { break };
            if let Some(lanes) = self.lanes(&part).filter(Lanes::is_exact) {
                let mut asked = (0..self.threads).filter(|&thread| is_asked(thread));
                if !asked.any(|thread| (lanes.at(thread) != 0) == wanted) {
                    return false;
                }
            } else {
                open.extend(self.necessary_parts(part.value, wanted).iter().flatten());
            }
        }
        true
    }

    /// The two conditions that must both be `wanted` for `condition` to be so.
    fn necessary_parts(&self, condition: Value, wanted: bool) -> Option<[Operand; 2]> {
        let info = self.info;
        match (
            &info.function.definition(info.origin(condition))?.op,
            wanted,
        ) {
            (&Op::Binary { op, lhs, rhs }, _) => {
                let joining = if wanted { BinaryOp::And } else { BinaryOp::Or };
                (op == joining).then_some([lhs, rhs])
            }
            (
                &Op::Select {
                    condition,
                    if_true: other,
                    if_false: constant,
                },
                true,
            )
            | (
                &Op::Select {
                    condition,
                    if_true: constant,
                    if_false: other,
                },
                false,
            ) => (info.int(constant.value)? == u128::from(!wanted)).then_some([condition, other]),
            _ => None,
        }
    }

    /// Whether the branches above `block` may let in a thread that `is_asked` accepts.
    pub fn may_enter(&mut self, block: BlockId, is_asked: &dyn Fn(usize) -> bool) -> bool {
        let info = self.info;
        let above = std::iter::successors(Some(block), |&it| info.dominators().immediate(it));
        above.take(MAX_DEPTH).all(|entered| {
            let &[from] = info.cfg.predecessors(entered) else {
                return true;
            };
            match &info.function.terminator(from).op {
                Op::CondBr {
                    condition, if_true, ..
                } => self.may_be(condition, *if_true == entered, is_asked),
                _ => true,
            }
        })
    }

    fn table(&self, number: impl Fn(usize) -> i64) -> Numbers {
        Numbers::Table((0..self.threads).map(number).collect())
    }

    fn value(&mut self, operand: &Operand, depth: usize) -> Option<Lanes> {
        let info = self.info;
        let value = info.origin(operand.value);
        if let Some(int) = info.int(value) {
            let bits = info.module.types.int_bits(operand.ty)?;
            return Some(Lanes::constant(sign_extend(int, bits) as i64));
        }
        if let Some(done) = self.done.get(&value) {
            return done.clone();
        }
        let mut lanes = self.compute(value, operand.ty, depth + 1);
        if lanes.is_none() && info.uniformity(value) == Uniformity::Uniform {
            lanes = Some(Lanes {
                is_shifted: true,
                ..Lanes::constant(0)
            });
        }
        self.done.insert(value, lanes.clone());
        lanes
    }

    fn compute(&mut self, value: Value, ty: TypeId, depth: usize) -> Option<Lanes> {
        let info = self.info;
        if depth > MAX_DEPTH || info.module.types.vector_len(ty).is_some() {
            return None;
        }
        match (value, info.module.constant(value)) {
            (Value::Global(id), _) => Some(Lanes {
                variable: Some(id),
                ..Lanes::constant(0)
            }),
            (Value::Inst(id), _) => {
                let inst = &info.function.insts[id];
                match info.intrinsic(inst) {
                    Some(intrinsic) => self.intrinsic(intrinsic, depth),
                    None => self.operation(&inst.op, inst.flags, ty, depth),
                }
            }
            (_, Some(Constant::Expr(op))) => self.operation(op, Flags::default(), ty, depth),
            _ => None,
        }
    }

    fn operation(&mut self, op: &Op, flags: Flags, ty: TypeId, depth: usize) -> Option<Lanes> {
        let types = &self.info.module.types;
        match op {
            Op::Cast { op, value } => self.cast(*op, value, ty, depth),
            Op::Binary { op, lhs, rhs } => {
                let bits = types.int_bits(lhs.ty)?.min(64);
                let lhs = self.value(lhs, depth)?;
                let rhs = self.value(rhs, depth)?;
                let is_sum = *op == BinaryOp::Or && flags.contains(Flags::DISJOINT);
                self.combine(if is_sum { BinaryOp::Add } else { *op }, &lhs, &rhs, bits)
            }
            Op::ICmp {
                predicate,
                lhs,
                rhs,
            } => self.compare(*predicate, lhs, rhs, depth),
            Op::Select {
                condition,
                if_true,
                if_false,
            } => {
                let condition = self.exact(condition, depth)?;
                let if_true = self.exact(if_true, depth)?;
                let if_false = self.exact(if_false, depth)?;
                Some(Lanes::of(self.table(|thread| match condition.at(thread) {
                    0 => if_false.at(thread),
                    _ => if_true.at(thread),
                })))
            }
            Op::GetElementPtr {
                source,
                base,
                indices,
            } => self.element_pointer(*source, base, indices, depth),
            _ => None,
        }
    }

    fn exact(&mut self, operand: &Operand, depth: usize) -> Option<Lanes> {
        self.value(operand, depth).filter(Lanes::is_exact)
    }

    /// Only narrow integers lose bits here: an index or an address is taken to fit in 32.
    fn cast(&mut self, op: CastOp, value: &Operand, to: TypeId, depth: usize) -> Option<Lanes> {
        let types = &self.info.module.types;
        if op == CastOp::BitCast || types.float_kind(value.ty).is_some() {
            return None;
        }
        let lanes = self.value(value, depth)?;
        let number = |thread| lanes.at(thread) as u128;
        let numbers = match (op, types.int_bits(value.ty), types.int_bits(to)) {
            _ if !lanes.is_exact() => return Some(lanes),
            (CastOp::ZExt, Some(bits @ ..32), _) => {
                self.table(|thread| truncate(number(thread), bits) as i64)
            }
            (CastOp::Trunc, _, Some(bits @ ..32)) => {
                self.table(|thread| sign_extend(number(thread), bits) as i64)
            }
            _ => return Some(lanes),
        };
        Some(Lanes::of(numbers))
    }

    fn compare(
        &mut self,
        predicate: IntPredicate,
        lhs: &Operand,
        rhs: &Operand,
        depth: usize,
    ) -> Option<Lanes> {
        let bits = self.info.module.types.int_bits(lhs.ty)?.min(64);
        let lhs = self.exact(lhs, depth)?;
        let rhs = self.exact(rhs, depth)?;
        Some(Lanes::of(self.table(|thread| {
            let [lhs, rhs] = [&lhs, &rhs].map(|it| truncate(it.at(thread) as u128, bits));
            -i64::from(compare_ints(predicate, lhs, rhs, bits))
        })))
    }

    fn element_pointer(
        &mut self,
        source: TypeId,
        base: &Operand,
        indices: &[Operand],
        depth: usize,
    ) -> Option<Lanes> {
        let module = self.info.module;
        let mut sum = self.value(base, depth)?;
        let mut ty = source;
        for (position, index) in indices.iter().enumerate() {
            let step = if position > 0 && matches!(module.types[ty], Type::Struct { .. }) {
                let field = self.info.int(index.value)? as u64;
                let offset = module.offset_of(ty, field)?;
                ty = module.types.member(ty, field)?;
                Lanes::constant(offset as i64)
            } else {
                if position > 0 {
                    ty = module.types.member(ty, 0)?;
                }
                let index = self.value(index, depth)?;
                let size = Lanes::constant(module.size_of(ty) as i64);
                self.combine(BinaryOp::Mul, &index, &size, 64)?
            };
            sum = self.combine(BinaryOp::Add, &sum, &step, 64)?;
        }
        Some(sum)
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, depth: usize) -> Option<Lanes> {
        let wave_lanes = self.wave_lanes;
        let thread_id = Lanes::of(Numbers::Affine { first: 0, step: 1 });
        match intrinsic {
            Intrinsic::WorkitemId(Axis::X) => Some(thread_id),
            Intrinsic::Ockl {
                function: OcklFunction::LocalId,
                args: [axis],
            } if self.info.int(axis.value) == Some(0) => Some(thread_id),
            Intrinsic::Ockl {
                function: OcklFunction::Lane,
                ..
            } => Some(Lanes::of(self.table(|it| (it % wave_lanes) as i64))),
            Intrinsic::Lanes(LaneCall::Mbcnt {
                is_high,
                mask,
                base,
            }) if self.info.int(mask.value) == Some(u32::MAX.into()) => {
                let base = self.value(&base, depth)?;
                let lanes_below = self.table(|thread| {
                    let lane = (thread % wave_lanes) as i64;
                    if is_high {
                        (lane - 32).max(0)
                    } else {
                        lane.min(32)
                    }
                });
                self.combine(BinaryOp::Add, &base, &Lanes::of(lanes_below), 32)
            }
            Intrinsic::Lanes(LaneCall::ReadFirstLane { value }) => {
                let all = self.value(&value, depth)?;
                // The wave's lanes are a power of two.
                let numbers = self.table(|thread| all.at(thread & !(wave_lanes - 1)));
                Some(Lanes { numbers, ..all })
            }
            _ => None,
        }
    }

    /// Only sums, and products with a constant, keep an unknown part apart from the known one.
    fn combine(&self, op: BinaryOp, lhs: &Lanes, rhs: &Lanes, bits: u32) -> Option<Lanes> {
        let variable = lhs.variable.or(rhs.variable);
        let is_linear = || match op {
            BinaryOp::Add => lhs.variable.is_none() || rhs.variable.is_none(),
            BinaryOp::Sub => rhs.variable.is_none(),
            BinaryOp::Shl => variable.is_none() && rhs.is_constant(),
            BinaryOp::Mul => variable.is_none() && (lhs.is_constant() || rhs.is_constant()),
            _ => false,
        };
        if !(lhs.is_exact() && rhs.is_exact() || is_linear()) {
            return None;
        }
        let numbers = match affine(op, &lhs.numbers, &rhs.numbers, bits) {
            Some(numbers) => numbers,
            None => self.thread_by_thread(op, lhs, rhs, bits)?,
        };
        Some(Lanes {
            variable,
            is_shifted: lhs.is_shifted || rhs.is_shifted,
            numbers,
        })
    }

    fn thread_by_thread(
        &self,
        op: BinaryOp,
        lhs: &Lanes,
        rhs: &Lanes,
        bits: u32,
    ) -> Option<Numbers> {
        let unused = 64 - bits;
        let wrap = |number: i64| number << unused >> unused;
        Some(match op {
            BinaryOp::Add => self.table(|it| wrap(lhs.at(it).wrapping_add(rhs.at(it)))),
            BinaryOp::Mul => self.table(|it| wrap(lhs.at(it).wrapping_mul(rhs.at(it)))),
            BinaryOp::And => self.table(|it| lhs.at(it) & rhs.at(it)),
            BinaryOp::Xor => self.table(|it| lhs.at(it) ^ rhs.at(it)),
            _ => {
                let fold = |thread| {
                    let [lhs, rhs] = [lhs, rhs].map(|it| truncate(it.at(thread) as u128, bits));
                    Some(wrap(fold_binary(op, lhs, rhs, bits)? as i64))
                };
                Numbers::Table((0..self.threads).map(fold).collect::<Option<_>>()?)
            }
        })
    }
}

/// `lhs op rhs`, if that is affine too and wraps in no thread.
fn affine(op: BinaryOp, lhs: &Numbers, rhs: &Numbers, bits: u32) -> Option<Numbers> {
    let wide = |numbers: &Numbers| match *numbers {
        Numbers::Affine { first, step } => Some((i128::from(first), i128::from(step))),
        Numbers::Table(_) => None,
    };
    let (first, step) = match (op, wide(lhs)?, wide(rhs)?) {
        (BinaryOp::Add, lhs, rhs) => (lhs.0 + rhs.0, lhs.1 + rhs.1),
        (BinaryOp::Sub, lhs, rhs) => (lhs.0 - rhs.0, lhs.1 - rhs.1),
        (BinaryOp::Mul, (first, step), (factor, 0))
        | (BinaryOp::Mul, (factor, 0), (first, step)) => (first * factor, step * factor),
        (BinaryOp::Shl, (first, step), (shift, 0)) if (0..bits.into()).contains(&shift) => {
            (first << shift, step << shift)
        }
        _ => return None,
    };
    let span = step.checked_mul(MAX_THREADS.into())?;
    let range = -(1 << (bits - 1))..1 << (bits - 1);
    let fits = range.contains(&first) && range.contains(&span) && range.contains(&(first + span));
    fits.then_some(Numbers::Affine {
        first: first as i64,
        step: step as i64,
    })
}
