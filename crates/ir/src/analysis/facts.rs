//! What LLVM keeps of a function: which values are constants, which blocks run, and which results matter.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::uniformity::{self, Uniformity};
use super::{Cfg, compare_ints, fold_binary};
use crate::{
    BinaryOp, BlockId, Call, CastOp, Constant, Flags, Function, GlobalKind, Inst, InstId, Module,
    Op, Operand, SecondaryMap, Value, sign_extend, truncate,
};

/// How many copies a value is followed through.
const MAX_COPIES: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Known {
    #[default]
    RunTime,
    Constant,
    Int(u128),
}

/// The facts of one verified function.
#[derive(Debug)]
pub struct Facts<'m> {
    /// The module.
    pub module: &'m Module,
    /// The function.
    pub function: &'m Function,
    /// Its control flow, as written.
    pub cfg: Cfg,
    /// The blocks that can run, each before its successors but for loops.
    pub order: Vec<BlockId>,
    runs: SecondaryMap<BlockId, bool>,
    known: SecondaryMap<InstId, Known>,
    kept: SecondaryMap<InstId, bool>,
    used: SecondaryMap<InstId, bool>,
    slots: OnceCell<FxHashMap<InstId, Option<Operand>>>,
    uniformity: OnceCell<SecondaryMap<InstId, Uniformity>>,
}

impl<'m> Facts<'m> {
    /// Analyses `function`. `is_pure` says which calls LLVM deletes when their result is not used, and
    /// `folded` gives the result of those that it replaces by a constant.
    pub fn new(
        module: &'m Module,
        function: &'m Function,
        is_pure: &dyn Fn(&Call) -> bool,
        folded: &dyn Fn(&Call) -> Option<u128>,
    ) -> Self {
        let mut facts = Self {
            module,
            function,
            cfg: Cfg::new(function),
            order: Vec::new(),
            runs: SecondaryMap::new(),
            known: SecondaryMap::with_capacity(function.insts.len()),
            kept: SecondaryMap::with_capacity(function.insts.len()),
            used: SecondaryMap::with_capacity(function.insts.len()),
            slots: OnceCell::new(),
            uniformity: OnceCell::new(),
        };
        facts.propagate(folded);
        facts.mark(is_pure);
        facts
    }

    /// The instructions that LLVM keeps, in the order of the text.
    pub fn kept(&self) -> impl Iterator<Item = (InstId, &'m Inst)> {
        self.function.insts.iter().filter(|(id, _)| self.kept[*id])
    }

    /// Whether LLVM keeps `id`.
    pub fn is_kept(&self, id: InstId) -> bool {
        self.kept[id]
    }

    /// Whether something that LLVM keeps uses the result of `id`.
    pub fn is_used(&self, id: InstId) -> bool {
        self.used[id]
    }

    /// The integer that `value` folds to, zero-extended.
    pub fn int(&self, value: Value) -> Option<u128> {
        if let Known::Int(int) = self.known(value) {
            Some(int)
        } else {
            None
        }
    }

    /// Whether `value` folds to a constant.
    pub fn is_constant(&self, value: Value) -> bool {
        self.known(value) != Known::RunTime
    }

    /// The blocks that can follow `block`.
    pub fn successors(&self, block: BlockId) -> Vec<BlockId> {
        match &self.function.terminator(block).op {
            Op::CondBr {
                condition,
                if_true,
                if_false,
            } if self.int(condition.value).is_some() => {
                vec![if self.int(condition.value) == Some(0) {
                    *if_false
                } else {
                    *if_true
                }]
            }
            Op::Switch {
                value,
                default,
                cases,
            } if self.int(value.value).is_some() => {
                vec![
                    cases
                        .iter()
                        .find(|(case, _)| self.int(case.value) == self.int(value.value))
                        .map_or(*default, |case| case.1),
                ]
            }
            other => other.successors(),
        }
    }

    /// How `value` varies among the lanes of a wave.
    pub fn uniformity(&self, value: Value) -> Uniformity {
        uniformity::of_value(
            self,
            self.uniformity.get_or_init(|| uniformity::analyse(self)),
            value,
        )
    }

    /// What `value` is a copy of: through `freeze`, a `phi` of one value, and a stack slot that is written
    /// once, which is where unoptimised code keeps its variables.
    pub fn origin(&self, mut value: Value) -> Value {
        for _ in 0..MAX_COPIES {
            let copied = match self
                .function
                .definition(value)
                .map(|inst| (&inst.op, inst.ty))
            {
                Some((Op::Freeze(inner), _)) => Some(*inner),
                Some((Op::Phi(incoming), _)) => {
                    let mut others = incoming
                        .iter()
                        .map(|(operand, _)| *operand)
                        .filter(|operand| operand.value != value);
                    others
                        .next()
                        .filter(|first| others.all(|other| other.value == first.value))
                }
                Some((Op::Load { ptr, .. }, ty)) => {
                    let stored = self.slot(ptr.value).and_then(|slot| {
                        *self.slots.get_or_init(|| self.find_slots()).get(&slot)?
                    });
                    stored.filter(|stored| stored.ty == ty)
                }
                _ => None,
            };
            match copied {
                Some(operand) => value = operand.value,
                None => break,
            }
        }
        value
    }

    /// The `alloca` that `pointer` is, directly or through one cast.
    fn slot(&self, pointer: Value) -> Option<InstId> {
        let pointer = match self.function.definition(pointer)?.op {
            Op::Cast {
                op: CastOp::AddrSpaceCast,
                value,
            } => value.value,
            _ => pointer,
        };
        let Value::Inst(id) = pointer else {
            return None;
        };
        matches!(self.function.insts[id].op, Op::Alloca { .. }).then_some(id)
    }

    /// For each `alloca` that is written, its value if that is the only store and its address goes nowhere.
    fn find_slots(&self) -> FxHashMap<InstId, Option<Operand>> {
        let mut slots = FxHashMap::default();
        for (id, inst) in &self.function.insts {
            let is_marker = inst
                .as_call()
                .and_then(|call| self.module.callee_name(call))
                .is_some_and(|name| name.starts_with("llvm.lifetime."));
            inst.op
                .for_each_operand(|operand| match (self.slot(operand.value), &inst.op) {
                    (None, _) | (_, Op::Load { .. }) => {}
                    _ if is_marker || self.slot(Value::Inst(id)).is_some() => {}
                    (Some(slot), Op::Store { value, ptr, .. }) if std::ptr::eq(ptr, operand) => {
                        slots
                            .entry(slot)
                            .and_modify(|stored| *stored = None)
                            .or_insert(Some(*value));
                    }
                    (Some(slot), _) => drop(slots.insert(slot, None)),
                });
        }
        slots
    }

    fn known(&self, value: Value) -> Known {
        match value {
            Value::Inst(id) => self.known[id],
            Value::Const(id) => match self.module.constants[id] {
                Constant::Int(int) => Known::Int(int),
                Constant::Expr(_) => Known::RunTime,
                _ => Known::Constant,
            },
            Value::Param(_) | Value::Global(_) | Value::Metadata(_) => Known::RunTime,
        }
    }

    /// Folds constants and branches in one pass, in which a definition comes before its uses.
    fn propagate(&mut self, folded: &dyn Fn(&Call) -> Option<u128>) {
        let order = self.cfg.reverse_postorder();
        for block in &order {
            for id in self.function.blocks[*block].insts() {
                self.known[id] = self.fold(&self.function.insts[id], folded);
            }
        }
        let mut open = vec![BlockId::ENTRY];
        while let Some(block) = open.pop() {
            if !std::mem::replace(&mut self.runs[block], true) {
                open.extend(self.successors(block));
            }
        }
        self.order = order
            .into_iter()
            .filter(|block| self.runs[*block])
            .collect();
    }

    fn fold(&self, inst: &Inst, folded: &dyn Fn(&Call) -> Option<u128>) -> Known {
        let int = |operand: &Operand| self.int(operand.value);
        let bits = |operand: &Operand| {
            self.module
                .types
                .int_bits(operand.ty)
                .filter(|&bits| bits <= 128)
        };
        let exact = || match &inst.op {
            Op::Binary {
                op: BinaryOp::And | BinaryOp::Mul,
                lhs,
                rhs,
            } if int(lhs) == Some(0) || int(rhs) == Some(0) => Some(0),
            Op::Binary {
                op: BinaryOp::Or,
                lhs,
                rhs,
            } if bits(lhs) == Some(1) && (int(lhs) == Some(1) || int(rhs) == Some(1)) => Some(1),
            Op::Binary { op, lhs, rhs } => fold_binary(*op, int(lhs)?, int(rhs)?, bits(lhs)?),
            Op::ICmp {
                predicate,
                lhs,
                rhs,
            } => Some(compare_ints(*predicate, int(lhs)?, int(rhs)?, bits(lhs)?).into()),
            Op::Cast {
                op: CastOp::Trunc | CastOp::ZExt,
                value,
            } => Some(truncate(int(value)?, self.module.types.int_bits(inst.ty)?)),
            Op::Cast {
                op: CastOp::SExt,
                value,
            } => Some(truncate(
                sign_extend(int(value)?, bits(value)?) as u128,
                self.module.types.int_bits(inst.ty)?,
            )),
            Op::Select {
                condition,
                if_true,
                if_false,
            } => int(if int(condition)? == 0 {
                if_false
            } else {
                if_true
            }),
            Op::Freeze(value) => int(value),
            Op::Phi(incoming) => int(&incoming.first()?.0)
                .filter(|&first| incoming.iter().all(|(value, _)| int(value) == Some(first))),
            Op::Load { ptr, .. } if !inst.flags.contains(Flags::VOLATILE) => self
                .constant_variable(ptr.value)
                .filter(|value| value.ty == inst.ty)
                .and_then(|value| int(&value)),
            Op::Call(call) => folded(call),
            _ => None,
        };
        if let Some(value) = exact() {
            return Known::Int(value);
        }
        let mut all_constant = inst.op.is_arithmetic();
        inst.op
            .for_each_operand(|operand| all_constant &= self.is_constant(operand.value));
        if all_constant {
            Known::Constant
        } else {
            Known::RunTime
        }
    }

    /// The contents of the `constant` variable that `pointer` is.
    fn constant_variable(&self, mut pointer: Value) -> Option<Operand> {
        if let Some(Constant::Expr(op)) = self.module.constant(pointer)
            && let Op::Cast { value, .. } = **op
        {
            pointer = value.value;
        }
        let Value::Global(id) = pointer else {
            return None;
        };
        let GlobalKind::Variable(variable) = &self.module.globals[id].kind else {
            return None;
        };
        variable.initializer.filter(|_| variable.constant)
    }

    /// Keeps what has an effect, and what that uses.
    fn mark(&mut self, is_pure: &dyn Fn(&Call) -> bool) {
        let has_effect = |inst: &Inst| match &inst.op {
            Op::Call(call) => !is_pure(call),
            Op::Load { atomic, .. } => atomic.is_some() || inst.flags.contains(Flags::VOLATILE),
            Op::Phi(_) | Op::Alloca { .. } => false,
            other => !other.is_arithmetic(),
        };
        let roots = self
            .function
            .insts
            .iter()
            .filter(|(_, inst)| self.runs[inst.block] && has_effect(inst));
        let mut open: Vec<InstId> = roots.map(|(id, _)| id).collect();
        open.iter().for_each(|&id| self.kept[id] = true);
        while let Some(id) = open.pop() {
            let mut visit = |facts: &mut Self, operand: &Operand| {
                let Value::Inst(definition) = operand.value else {
                    return;
                };
                facts.used[definition] = true;
                if facts.known[definition] == Known::RunTime
                    && !std::mem::replace(&mut facts.kept[definition], true)
                {
                    open.push(definition);
                }
            };
            match &self.function.insts[id].op {
                Op::Phi(incoming) => {
                    for (value, from) in incoming {
                        if self.runs[*from] {
                            visit(self, value);
                        }
                    }
                }
                Op::Select {
                    condition,
                    if_true,
                    if_false,
                } if self.int(condition.value).is_some() => {
                    let chosen = if self.int(condition.value) == Some(0) {
                        if_false
                    } else {
                        if_true
                    };
                    visit(self, chosen);
                }
                other => other.for_each_operand(|operand| visit(self, operand)),
            }
        }
    }
}
