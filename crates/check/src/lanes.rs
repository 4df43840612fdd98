//! Works out an address for each thread of a workgroup, where it follows from the thread's id.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavegate_gpu::Wave;
use wavegate_ir::analysis::{Facts, Uniformity, fold_binary};
use wavegate_ir::{
    BinaryOp, CastOp, Constant, Flags, GlobalId, Module, Op, Operand, Type, Value, sign_extend,
};

/// How many threads are looked at, at most.
const MAX_THREADS: u32 = 256;
/// How deep an expression is followed.
const MAX_DEPTH: usize = 100;

/// A value in each thread along x: a variable's address, plus a number, plus perhaps something uniform.
#[derive(Clone, Debug)]
pub struct Lanes {
    /// The variable that it points into.
    pub variable: Option<GlobalId>,
    /// The known part, for each thread.
    pub values: Rc<[i64]>,
    /// Whether an unknown value, the same in all lanes of a wave, is added.
    pub is_shifted: bool,
}

impl Lanes {
    /// The one distance between neighbouring lanes, if the first 32 have one.
    pub fn stride(&self) -> Option<i64> {
        let mut steps = self
            .values
            .windows(2)
            .take(31)
            .map(|pair| pair[1].wrapping_sub(pair[0]));
        steps
            .next()
            .filter(|&first| steps.all(|step| step == first))
    }
}

/// The most threads that a workgroup of the function is declared to have.
pub fn most_threads(facts: &Facts) -> u32 {
    let sizes = facts
        .module
        .attribute(facts.function.attributes, "amdgpu-flat-work-group-size");
    sizes
        .and_then(|sizes| sizes.value.rsplit(',').next()?.trim().parse().ok())
        .unwrap_or(wavegate_gpu::MAX_WORKGROUP_LANES)
}

/// Evaluates the values of one function.
pub struct Evaluator<'a> {
    facts: &'a Facts<'a>,
    module: &'a Module,
    wave: usize,
    threads: usize,
    done: FxHashMap<Value, Option<Lanes>>,
}

impl<'a> Evaluator<'a> {
    /// For a function that runs in waves of size `wave`.
    pub fn new(facts: &'a Facts<'a>, wave: Wave) -> Self {
        let threads = most_threads(facts).clamp(1, MAX_THREADS) as usize;
        Self {
            facts,
            module: facts.module,
            wave: wave.lanes() as usize,
            threads,
            done: FxHashMap::default(),
        }
    }

    /// `operand` in each thread, if that can be known.
    pub fn lanes(&mut self, operand: &Operand) -> Option<Lanes> {
        self.value(operand, 0)
    }

    /// As [`Evaluator::lanes`], but an instruction that is only known to be uniform gives nothing.
    pub fn exactly(&mut self, operand: &Operand) -> Option<Lanes> {
        let inst = self.facts.function.definition(operand.value)?;
        self.operation(&inst.op, inst.flags, 0)
    }

    fn each(&self, value: impl Fn(usize) -> i64) -> Lanes {
        Lanes {
            variable: None,
            values: (0..self.threads).map(value).collect(),
            is_shifted: false,
        }
    }

    fn value(&mut self, operand: &Operand, depth: usize) -> Option<Lanes> {
        let value = self.facts.origin(operand.value);
        if let Some(int) = self.facts.int(value) {
            let int = sign_extend(int, self.module.types.int_bits(operand.ty)?) as i64;
            return Some(self.each(|_| int));
        } else if let Some(done) = self.done.get(&value) {
            return done.clone();
        }
        let computed = match (value, self.module.constant(value)) {
            _ if depth > MAX_DEPTH || self.module.types.vector_len(operand.ty).is_some() => None,
            (Value::Global(id), _) => Some(Lanes {
                variable: Some(id),
                ..self.each(|_| 0)
            }),
            (Value::Inst(id), _) => self.operation(
                &self.facts.function.insts[id].op,
                self.facts.function.insts[id].flags,
                depth + 1,
            ),
            (_, Some(Constant::Expr(op))) => self.operation(op, Flags::default(), depth + 1),
            _ => None,
        };
        let is_uniform = || self.facts.uniformity(value) == Uniformity::Uniform;
        let lanes = computed.or_else(|| {
            is_uniform().then(|| Lanes {
                is_shifted: true,
                ..self.each(|_| 0)
            })
        });
        self.done.insert(value, lanes.clone());
        lanes
    }

    fn operation(&mut self, op: &Op, flags: Flags, depth: usize) -> Option<Lanes> {
        match op {
            Op::Cast { op, value }
                if !matches!(op, CastOp::BitCast)
                    && self.module.types.float_kind(value.ty).is_none() =>
            {
                self.value(value, depth)
            }
            Op::Binary { op, lhs, rhs } => {
                let a = self.value(lhs, depth)?;
                let b = self.value(rhs, depth)?;
                let op = if *op == BinaryOp::Or && flags.contains(Flags::DISJOINT) {
                    BinaryOp::Add
                } else {
                    *op
                };
                self.combine(op, &a, &b, self.module.types.int_bits(lhs.ty)?.min(64))
            }
            Op::GetElementPtr {
                source,
                base,
                indices,
            } => {
                let mut sum = self.value(base, depth)?;
                let mut ty = *source;
                for (position, index) in indices.iter().enumerate() {
                    let step =
                        if position > 0 && matches!(self.module.types[ty], Type::Struct { .. }) {
                            let field = self.facts.int(index.value)? as u64;
                            let offset = self.module.offset_of(ty, field)? as i64;
                            ty = self.module.types.member(ty, field)?;
                            self.each(|_| offset)
                        } else {
                            ty = if position == 0 {
                                ty
                            } else {
                                self.module.types.member(ty, 0)?
                            };
                            let index = self.value(index, depth)?;
                            let size = self.module.size_of(ty) as i64;
                            self.combine(BinaryOp::Mul, &index, &self.each(|_| size), 64)?
                        };
                    sum = self.combine(BinaryOp::Add, &sum, &step, 64)?;
                }
                Some(sum)
            }
            Op::Call(call) => match self
                .module
                .callee_name(call)?
                .strip_prefix("llvm.amdgcn.")?
            {
                "workitem.id.x" => Some(self.each(|thread| thread as i64)),
                "mbcnt.lo" | "mbcnt.hi"
                    if self.facts.int(call.args.first()?.value) == Some(u32::MAX.into()) =>
                {
                    let below = self.value(call.args.get(1)?, depth)?;
                    let wave = self.wave;
                    let is_low = self.module.callee_name(call)?.ends_with("lo");
                    let count = self.each(|thread| if is_low { (thread % wave).min(32) } else { (thread % wave).saturating_sub(32) } as i64);
                    self.combine(BinaryOp::Add, &below, &count, 32)
                }
                name if name.starts_with("readfirstlane") => {
                    let all = self.value(call.args.first()?, depth)?;
                    Some(Lanes {
                        values: self
                            .each(|thread| all.values[thread / self.wave * self.wave])
                            .values,
                        ..all
                    })
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Only sums, and products with a constant, keep an unknown part apart from the known one.
    fn combine(&self, op: BinaryOp, a: &Lanes, b: &Lanes, bits: u32) -> Option<Lanes> {
        let is_plain = |lanes: &Lanes| lanes.variable.is_none() && !lanes.is_shifted;
        let is_constant = |lanes: &Lanes| {
            is_plain(lanes) && lanes.values.iter().all(|value| *value == lanes.values[0])
        };
        let is_linear = match op {
            BinaryOp::Add => a.variable.is_none() || b.variable.is_none(),
            BinaryOp::Sub => b.variable.is_none(),
            BinaryOp::Shl => a.variable.is_none() && is_constant(b),
            BinaryOp::Mul => {
                a.variable.or(b.variable).is_none() && (is_constant(a) || is_constant(b))
            }
            _ => false,
        };
        if !(is_linear || is_plain(a) && is_plain(b)) {
            return None;
        }
        let unsigned = |value: i64| wavegate_ir::truncate(value as u128, bits);
        let values = a.values.iter().zip(&*b.values).map(|(&a, &b)| {
            Some(sign_extend(fold_binary(op, unsigned(a), unsigned(b), bits)?, bits) as i64)
        });
        Some(Lanes {
            variable: a.variable.or(b.variable),
            values: values.collect::<Option<_>>()?,
            is_shifted: a.is_shifted || b.is_shifted,
        })
    }
}
