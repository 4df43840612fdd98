//! What LLVM keeps of a function: which values are constants, which blocks run, and which results matter.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::adjacency::Adjacency;
use super::constants::Known;
use super::{Cfg, Dominators};
use crate::{
    BlockId, Call, EntityRef, Function, Inst, InstId, Module, Op, Operand, SecondaryMap, Value,
    Verified,
};

/// What the analyses must be told about calls, since this crate knows no callee by name.
#[derive(Clone, Copy)]
pub struct CallSemantics<'a> {
    /// Whether LLVM deletes the call when its result is not used.
    pub is_removable: &'a dyn Fn(&Call) -> bool,
    /// The integer that LLVM replaces the call by.
    pub fold: &'a dyn Fn(&Call) -> Option<u128>,
    /// Whether the call only marks the lifetime of a stack slot.
    pub is_lifetime_marker: fn(&Module, &Call) -> bool,
}

/// The facts of one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct InstFacts {
    pub known: Known,
    pub is_live: bool,
    pub is_used: bool,
}

/// The facts of one function.
#[derive(Debug)]
pub struct Facts<'m> {
    /// The module, which is verified.
    pub module: &'m Module,
    /// The function.
    pub function: &'m Function,
    /// Its control flow, as written.
    pub cfg: Cfg,
    /// The blocks that can run, each before its successors but for loops.
    pub order: Vec<BlockId>,
    pub(super) can_run: SecondaryMap<BlockId, bool>,
    pub(super) insts: Vec<InstFacts>,
    pub(super) is_lifetime_marker: fn(&Module, &Call) -> bool,
    pub(super) slots: OnceCell<FxHashMap<InstId, Option<Operand>>>,
    users: OnceCell<Adjacency<InstId>>,
    dominators: OnceCell<Dominators>,
}

impl<'m> Facts<'m> {
    /// Analyses `function`, which `module` defines.
    pub fn new(module: Verified<'m>, function: &'m Function, calls: CallSemantics) -> Self {
        let mut facts = Self {
            module: module.module(),
            function,
            cfg: Cfg::new(function),
            order: Vec::new(),
            can_run: SecondaryMap::with_capacity(function.blocks.len()),
            insts: vec![InstFacts::default(); function.insts.len()],
            is_lifetime_marker: calls.is_lifetime_marker,
            slots: OnceCell::new(),
            users: OnceCell::new(),
            dominators: OnceCell::new(),
        };
        facts.propagate_constants(calls);
        facts.mark_live(calls);
        facts
    }

    /// The instructions that LLVM keeps, in the order of the text.
    pub fn live_insts(&self) -> impl Iterator<Item = (InstId, &'m Inst)> {
        let insts = self.function.insts.iter();
        insts.filter(|(id, _)| self.is_inst_live(*id))
    }

    /// Whether LLVM keeps `id`, if it keeps the function.
    pub fn is_inst_live(&self, id: InstId) -> bool {
        self.insts[id.index()].is_live
    }

    /// Whether a live instruction uses the result of `id`.
    pub fn is_used(&self, id: InstId) -> bool {
        self.insts[id.index()].is_used
    }

    /// The instructions, live or not, that use the result of `id`, once for each use.
    pub fn users(&self, id: InstId) -> &[InstId] {
        let users = self.users.get_or_init(|| {
            let mut uses = Vec::with_capacity(self.insts.len() * 2);
            for (user, inst) in &self.function.insts {
                inst.op.for_each_operand(|operand| {
                    if let Value::Inst(definition) = operand.value {
                        uses.push((definition, user));
                    }
                });
            }
            Adjacency::new(self.insts.len(), uses.iter().copied())
        });
        users.of(id)
    }

    /// The dominators of the control flow as written.
    pub fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(&self.cfg))
    }

    /// The blocks that can follow `block`.
    pub fn successors(&self, block: BlockId) -> Vec<BlockId> {
        let terminator = &self.function.terminator(block).op;
        match self.sole_successor(terminator) {
            Some(successor) => vec![successor],
            None => terminator.successors(),
        }
    }

    /// Where a branch on a constant goes.
    fn sole_successor(&self, terminator: &Op) -> Option<BlockId> {
        match terminator {
            Op::CondBr {
                condition,
                if_true,
                if_false,
            } => match self.int(condition.value)? {
                0 => Some(*if_false),
                _ => Some(*if_true),
            },
            Op::Switch {
                value,
                default,
                cases,
            } => {
                let value = self.int(value.value)?;
                let mut cases = cases.iter();
                let taken = cases.find(|(case, _)| self.int(case.value) == Some(value));
                Some(taken.map_or(*default, |(_, block)| *block))
            }
            _ => None,
        }
    }
}
