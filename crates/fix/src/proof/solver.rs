//! Finds what is known of the values that are asked for, and of all that those depend on.
//!
//! Every value starts as unreached and can only lose knowledge, so the search ends. A branch that is
//! found to be divergent makes the values of its function be looked at again.

use rustc_hash::{FxHashMap, FxHashSet};
use wavegate_amdgpu::analysis::{FunctionInfo, ModuleInfo};
use wavegate_gpu::Wave;
use wavegate_ir::{BlockId, GlobalId, InstId, Module, Op, Operand, Type, TypeId};

use super::affine::{Affine, Threads};
use super::graph::Graph;
use super::regions::Regions;
use super::workgroup::Workgroups;
use crate::Site;

/// Why a value has no [`Affine`] form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unknown {
    /// Nothing that is known to run has given it a value yet.
    Unreached,
    /// It may differ among lanes in any way.
    Divergent,
}

pub(super) type Known = Result<Affine, Unknown>;

/// Something of one function that has a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    /// An instruction's result, or for a branch its condition.
    Inst(InstId),
    Param(u32),
    /// What the function returns.
    Result,
}

type Key = (GlobalId, Node);

pub(super) struct Solver<'a> {
    pub info: &'a ModuleInfo<'a>,
    pub graph: Graph<'a>,
    pub workgroups: Workgroups,
    pub threads: Threads,
    pub regions: FxHashMap<GlobalId, Regions<'a>>,
    values: FxHashMap<Key, Known>,
    readers: FxHashMap<Key, FxHashSet<Key>>,
    /// What is being computed, and so reads whatever [`Self::read`] is asked for.
    current: Option<Key>,
    open: Vec<Key>,
    /// The functions that have gained a divergent branch.
    changed: FxHashSet<GlobalId>,
}

impl<'a> Solver<'a> {
    /// Finds the divergent branches of a module that runs in waves of size `wave`.
    pub fn new(info: &'a ModuleInfo<'a>, wave: Wave) -> Self {
        let workgroups = Workgroups::of(info);
        let threads = Threads {
            count: workgroups.most_threads.next_multiple_of(wave.lanes()) as usize,
            lanes: wave.lanes() as usize,
        };
        let regions =
            |function: &'a FunctionInfo<'a>| (function.function.id, Regions::new(function));
        let mut solver = Self {
            info,
            graph: Graph::of(info),
            workgroups,
            threads,
            regions: info.functions.iter().map(regions).collect(),
            values: FxHashMap::default(),
            readers: FxHashMap::default(),
            current: None,
            open: Vec::new(),
            changed: FxHashSet::default(),
        };
        for site in Site::all(info) {
            if matches!(site.inst().op, Op::CondBr { .. } | Op::Switch { .. }) {
                solver.demand((site.function.function.id, Node::Inst(site.id)));
            }
        }
        solver.run();
        solver
    }

    /// What is known of `operand` where `block` uses it.
    pub fn solve(
        &mut self,
        function: &'a FunctionInfo<'a>,
        block: BlockId,
        operand: &Operand,
    ) -> Option<Affine> {
        loop {
            let known = self.operand(function, block, operand);
            if self.open.is_empty() {
                return known.ok();
            }
            self.run();
        }
    }

    /// What is known of `node` so far. Its reader is computed again when that changes.
    pub fn read(&mut self, function: GlobalId, node: Node) -> Known {
        let key = (function, node);
        self.demand(key);
        self.readers.entry(key).or_default().extend(self.current);
        self.values[&key].clone()
    }

    fn demand(&mut self, key: Key) {
        if let std::collections::hash_map::Entry::Vacant(entry) = self.values.entry(key) {
            entry.insert(Err(Unknown::Unreached));
            self.open.push(key);
        }
    }

    fn run(&mut self) {
        while !self.open.is_empty() {
            while let Some(key) = self.open.pop() {
                self.update(key);
            }
            let changed = std::mem::take(&mut self.changed);
            let keys = self.values.keys();
            if !changed.is_empty() {
                self.open
                    .extend(keys.filter(|(function, _)| changed.contains(function)));
            }
        }
    }

    fn update(&mut self, key: Key) {
        let (id, node) = key;
        let old = self.values[&key].clone();
        let Some(function) = self.info.function(id) else {
            return;
        };
        if old == Err(Unknown::Divergent) {
            return;
        }
        self.current = Some(key);
        let (found, ty) = match node {
            Node::Inst(id) => (
                self.instruction(Site { function, id }),
                function.function.insts[id].ty,
            ),
            Node::Param(index) => (
                self.parameter(function, index),
                function.function.params[index as usize].ty,
            ),
            Node::Result => (self.result(function), function.function.result),
        };
        self.current = None;
        let new = self.join([old.clone(), found], ty);
        if new == old {
            return;
        }
        if let (Node::Inst(inst), Err(Unknown::Divergent)) = (node, &new) {
            let inst = &function.function.insts[inst];
            if let Some(regions) = self.regions.get_mut(&id)
                && inst.op.is_terminator()
            {
                regions.add(inst.block);
                self.changed.insert(id);
                // What this function passes to others may now come from different rounds of a loop.
                self.changed.extend(&function.uses);
            }
        }
        self.values.insert(key, new);
        self.open
            .extend(self.readers.get(&key).into_iter().flatten());
    }

    /// A value that is one of `choices`, by a choice that all lanes share.
    pub fn join(&self, choices: impl IntoIterator<Item = Known>, ty: TypeId) -> Known {
        let bits = scalar_bits(self.info.module, ty).unwrap_or(64);
        let mut joined = Err(Unknown::Unreached);
        for choice in choices {
            joined = match (joined, choice) {
                (Err(Unknown::Unreached), other) | (other, Err(Unknown::Unreached)) => other,
                (Ok(a), Ok(b)) => self.threads.join(&a, &b, bits).ok_or(Unknown::Divergent),
                _ => Err(Unknown::Divergent),
            };
        }
        joined
    }

    fn parameter(&mut self, function: &'a FunctionInfo<'a>, index: u32) -> Known {
        let id = function.function.id;
        if function.function.is_kernel() {
            return Ok(Affine::uniform());
        }
        if !self.graph.knows_all_calls(id) {
            return Err(Unknown::Divergent);
        }
        let ty = function.function.params[index as usize].ty;
        let mut arguments = Vec::new();
        for site in self.graph.calls(id).to_vec() {
            let call = site.inst().as_call();
            let argument = call.and_then(|call| call.args.get(index as usize));
            let argument = argument
                .filter(|it| it.ty == ty)
                .ok_or(Unknown::Divergent)?;
            arguments.push(self.operand(site.function, site.inst().block, argument));
        }
        self.join(arguments, ty)
    }

    fn result(&mut self, function: &'a FunctionInfo<'a>) -> Known {
        let mut results = Vec::new();
        for &block in &function.order {
            if let Op::Ret(Some(value)) = &function.function.terminator(block).op {
                if self.regions[&function.function.id].is_inside(block) {
                    return Err(Unknown::Divergent);
                }
                results.push(self.operand(function, block, value));
            }
        }
        self.join(results, function.function.result)
    }
}

/// The width of a type whose values are followed as numbers.
pub(super) fn scalar_bits(module: &Module, ty: TypeId) -> Option<u32> {
    let bits = match module.types[ty] {
        Type::Int(bits) => bits,
        Type::Ptr(space) => wavegate_ir::space::pointer_bits(space),
        _ => return None,
    };
    (bits <= 64).then_some(bits)
}
