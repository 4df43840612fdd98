//! Proofs about the lanes of a wave: which are active, and how a value differs among them.
//!
//! `check`'s analyses say what LLVM takes to be so, or what is likely. These hold on every run, and
//! give no answer otherwise. They assume that lanes reconverge at a branch's post-dominator, that a
//! module's kernels make all the calls of its other functions, and what [`workgroup`] says of shapes.

mod affine;
mod graph;
mod regions;
mod sharing;
mod solver;
mod transfer;
mod workgroup;

use rustc_hash::FxHashMap;
use wavegate_amdgpu::analysis::{FunctionInfo, ModuleInfo};
use wavegate_gpu::Wave;
use wavegate_ir::{
    BinaryOp, BlockId, GlobalId, GlobalKind, IntPredicate, Op, Operand, SecondaryMap,
};

pub(crate) use affine::{Affine, Threads};
pub(crate) use sharing::{Sharing, shared_between_halves};
use solver::Solver;

use crate::Site;

/// How many `and`s of a branch's condition are looked through.
const MAX_CONJUNCTIONS: u32 = 4;

/// Which of the lanes that a wave started with run an instruction. Later variants promise less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Active {
    #[default]
    All,
    /// Some, of which lane 0 is one.
    WithFirstLane,
    Any,
}

/// The proofs about one module at one wave size. No work is done before the first question.
pub(crate) struct Proof<'a> {
    pub info: &'a ModuleInfo<'a>,
    pub wave: Wave,
    solver: Option<Solver<'a>>,
    in_blocks: FxHashMap<GlobalId, SecondaryMap<BlockId, Active>>,
    at_entry: FxHashMap<GlobalId, Active>,
}

impl<'a> Proof<'a> {
    pub fn new(info: &'a ModuleInfo<'a>, wave: Wave) -> Self {
        Self {
            info,
            wave,
            solver: None,
            in_blocks: FxHashMap::default(),
            at_entry: FxHashMap::default(),
        }
    }

    fn solver(&mut self) -> &mut Solver<'a> {
        self.solver
            .get_or_insert_with(|| Solver::new(self.info, self.wave))
    }

    pub fn threads(&mut self) -> Threads {
        self.solver().threads
    }

    /// What is known of an operand of the instruction at `site`.
    pub fn value(&mut self, site: Site<'a>, operand: &Operand) -> Option<Affine> {
        self.solver()
            .solve(site.function, site.inst().block, operand)
    }

    /// Whether an operand of the instruction at `site` is the same in all active lanes.
    pub fn is_uniform(&mut self, site: Site<'a>, operand: &Operand) -> bool {
        self.value(site, operand)
            .is_some_and(|value| self.threads().is_uniform(&value))
    }

    /// The `step` for which each lane's `pointer` is the first active lane's plus `step * lane`.
    pub fn step_from_first_lane(&mut self, site: Site<'a>, pointer: &Operand) -> Option<i32> {
        let address = self.value(site, pointer)?;
        let step = self.threads().step(&address)?;
        (step == 0 || self.active(site) <= Active::WithFirstLane).then_some(step)
    }

    /// What `pointer` is known to be a multiple of: in every lane, or with `first_only` in lane 0.
    pub fn alignment(&mut self, site: Site<'a>, pointer: &Operand, first_only: bool) -> u32 {
        const MOST: u64 = 16;
        let Some(address) = self.value(site, pointer) else {
            return 1;
        };
        let module = site.function.module;
        let of_variable = address
            .variable
            .map_or(0, |id| match &module.globals[id].kind {
                GlobalKind::Variable(variable) => variable.align.unwrap_or(1),
                _ => 1,
            });
        let threads = self.threads();
        let counted = (0..threads.count).step_by(if first_only { threads.lanes } else { 1 });
        let bits = counted.fold(MOST | of_variable, |bits, thread| {
            bits | address.offset(thread)
        });
        1 << bits.trailing_zeros().min(address.known_bits)
    }

    /// Whether the lanes that do not run `site` can only be on their way out of the kernel.
    pub fn others_have_ended(&mut self, site: Site<'a>) -> bool {
        let function = site.function;
        let regions = &self.solver().regions[&function.function.id];
        let block = site.inst().block;
        let has_no_call = |block: BlockId| {
            let mut insts = function.function.blocks[block].insts();
            insts.all(|id| function.function.insts[id].as_call().is_none())
                && function.successors(block).is_empty()
        };
        function.function.is_kernel()
            && regions.branches.iter().all(|&branch| {
                let leads_here =
                    |&start: &BlockId| regions.reached(branch, vec![start]).contains(&block);
                let (here, away): (Vec<_>, Vec<_>) = function
                    .successors(branch)
                    .into_iter()
                    .partition(leads_here);
                here.is_empty() || here.len() == 1 && away.into_iter().all(has_no_call)
            })
    }

    /// Whether every lane of the wave runs `site`, in a workgroup that is made of whole waves.
    pub fn has_every_lane(&mut self, site: Site<'a>) -> bool {
        let lanes = self.wave.lanes();
        let workgroups = &self.solver().workgroups;
        workgroups.has_whole_waves(site.function.function.id, lanes)
            && self.active(site) == Active::All
    }

    pub fn active(&mut self, site: Site<'a>) -> Active {
        if self.at_entry.is_empty() {
            self.find_active_lanes();
        }
        self.active_so_far(site)
    }

    fn active_so_far(&self, site: Site) -> Active {
        let id = site.function.function.id;
        self.at_entry[&id].max(self.in_blocks[&id][site.inst().block])
    }

    fn find_active_lanes(&mut self) {
        let info = self.info;
        for function in &info.functions {
            let id = function.function.id;
            let is_known = function.function.is_kernel() || self.solver().graph.knows_all_calls(id);
            self.at_entry
                .insert(id, if is_known { Active::All } else { Active::Any });
            let in_blocks = self.active_in_blocks(function);
            self.in_blocks.insert(id, in_blocks);
        }
        let mut open: Vec<GlobalId> = self.at_entry.keys().copied().collect();
        while let Some(id) = open.pop() {
            let calls = self.solver().graph.calls(id).to_vec();
            let at_calls = calls.into_iter().map(|call| self.active_so_far(call)).max();
            if let (Some(active), Some(function)) = (at_calls, info.function(id))
                && active > self.at_entry[&id]
            {
                self.at_entry.insert(id, active);
                open.extend(&function.uses);
            }
        }
    }

    fn active_in_blocks(
        &mut self,
        function: &'a FunctionInfo<'a>,
    ) -> SecondaryMap<BlockId, Active> {
        let id = function.function.id;
        let mut in_blocks = SecondaryMap::<BlockId, Active>::new();
        for branch in self.solver().regions[&id].branches.clone() {
            let site = Site {
                function,
                id: function.function.blocks[branch].last,
            };
            for successor in function.successors(branch) {
                let keeps_first_lane = match &site.inst().op {
                    Op::CondBr {
                        condition, if_true, ..
                    } => self.first_lane_agrees(site, condition, successor == *if_true, 0),
                    _ => false,
                };
                let active = if keeps_first_lane {
                    Active::WithFirstLane
                } else {
                    Active::Any
                };
                for block in self.solver().regions[&id].reached(branch, vec![successor]) {
                    in_blocks[block] = in_blocks[block].max(active);
                }
            }
        }
        in_blocks
    }

    /// Whether `condition` is `outcome` in lane 0 whenever it is so in any lane.
    fn first_lane_agrees(
        &mut self,
        site: Site<'a>,
        condition: &Operand,
        outcome: bool,
        depth: u32,
    ) -> bool {
        let threads = self.threads();
        if let Some(value) = self.value(site, condition) {
            let holds = |thread| value.offset(thread) == u64::from(outcome);
            let agrees = |thread| !holds(thread) || holds(threads.first_of_wave(thread));
            return threads.is_uniform(&value)
                || value.is_exact() && (0..threads.count).all(agrees);
        }
        match site
            .function
            .function
            .definition(condition.value)
            .map(|inst| &inst.op)
        {
            Some(Op::Binary {
                op: BinaryOp::And | BinaryOp::Or,
                lhs,
                rhs,
            }) if depth < MAX_CONJUNCTIONS => {
                self.first_lane_agrees(site, lhs, outcome, depth + 1)
                    && self.first_lane_agrees(site, rhs, outcome, depth + 1)
            }
            Some(Op::ICmp {
                predicate,
                lhs,
                rhs,
            }) => {
                use IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
                let (lesser, greater) = match (predicate, outcome) {
                    (Ult | Ule | Slt | Sle, true) | (Ugt | Uge | Sgt | Sge, false) => (lhs, rhs),
                    (Ugt | Uge | Sgt | Sge, true) | (Ult | Ule | Slt | Sle, false) => (rhs, lhs),
                    (Eq | Ne, _) => return false,
                };
                let bits = solver::scalar_bits(site.function.module, lesser.ty);
                let lesser = self.value(site, lesser).zip(bits);
                lesser.is_some_and(|(value, bits)| threads.is_least_in_first_lane(&value, bits))
                    && self.is_uniform(site, greater)
            }
            _ => false,
        }
    }
}
