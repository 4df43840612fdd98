//! One defined function with its analyses.

use std::cell::OnceCell;
use std::ops::Deref;

use rustc_hash::FxHashMap;
use wavegate_ir::analysis::Facts;
use wavegate_ir::{GlobalId, Inst, InstId, SecondaryMap, Value};

use super::LdsCopy;
use super::divergence::{self, Uniformity};
use crate::asm::Assembly;
use crate::intrinsic::{Intrinsic, IntrinsicId};

/// One defined function. It dereferences to the [`Facts`] that hold on any target.
#[derive(Debug)]
pub struct FunctionInfo<'m> {
    facts: Facts<'m>,
    /// Its position in [`ModuleInfo::functions`](super::ModuleInfo::functions).
    pub index: usize,
    /// Whether LLVM keeps it.
    pub is_live: bool,
    /// The globals that its live instructions name, sorted.
    pub uses: Vec<GlobalId>,
    /// The intrinsics and library functions among `uses`.
    intrinsic_ids: Vec<IntrinsicId>,
    has_assembly: bool,
    pub(super) copies: OnceCell<Vec<LdsCopy>>,
    assemblies: OnceCell<FxHashMap<InstId, Assembly<'m>>>,
    uniformities: OnceCell<SecondaryMap<InstId, Uniformity>>,
}

impl<'m> Deref for FunctionInfo<'m> {
    type Target = Facts<'m>;

    fn deref(&self) -> &Facts<'m> {
        &self.facts
    }
}

impl<'m> FunctionInfo<'m> {
    pub(super) fn new(
        facts: Facts<'m>,
        index: usize,
        ids: &SecondaryMap<GlobalId, Option<IntrinsicId>>,
    ) -> Self {
        let mut uses = Vec::new();
        let mut has_assembly = false;
        for (id, inst) in &facts.function.insts {
            has_assembly |= inst.as_call().is_some_and(|call| call.asm().is_some());
            if facts.is_inst_live(id) {
                inst.op
                    .for_each_operand(|operand| facts.module.globals_in(operand, &mut uses));
            }
        }
        uses.sort_unstable();
        uses.dedup();
        Self {
            facts,
            index,
            is_live: false,
            intrinsic_ids: uses.iter().filter_map(|&global| ids[global]).collect(),
            uses,
            has_assembly,
            copies: OnceCell::new(),
            assemblies: OnceCell::new(),
            uniformities: OnceCell::new(),
        }
    }

    /// Whether a live instruction calls an intrinsic that `is_wanted` accepts. It looks at no
    /// instruction, so it is the quick way to pass over a function.
    pub fn calls_any(&self, is_wanted: impl Fn(IntrinsicId) -> bool) -> bool {
        self.intrinsic_ids.iter().copied().any(is_wanted)
    }

    /// Whether it asks the device libraries for the wave size, so that linking may delete some of its code.
    pub fn reads_wave_size_variable(&self) -> bool {
        let mut names = self.uses.iter().map(|&id| self.module.name(id));
        names.any(|name| name.starts_with("__oclc_wavefrontsize"))
    }

    /// Whether it holds inline assembly, live or not.
    pub fn has_assembly(&self) -> bool {
        self.has_assembly
    }

    /// The intrinsic that `inst` calls.
    pub fn intrinsic(&self, inst: &'m Inst) -> Option<Intrinsic<'m>> {
        Intrinsic::of(self.module, inst.as_call()?)
    }

    /// The live calls of intrinsics, in the order of the text.
    pub fn live_intrinsics(&self) -> impl Iterator<Item = (InstId, Intrinsic<'m>)> {
        self.live_insts()
            .filter_map(|(id, inst)| Some((id, self.intrinsic(inst)?)))
    }

    /// The inline assembly that `id` calls.
    pub fn assembly(&self, id: InstId) -> Option<&Assembly<'m>> {
        if !self.has_assembly {
            return None;
        }
        let parse_all = || {
            let calls = self.function.calls();
            calls
                .filter_map(|(id, _, call)| Some((id, Assembly::of(self.module, call)?)))
                .collect()
        };
        self.assemblies.get_or_init(parse_all).get(&id)
    }

    /// How `value` varies among the lanes of a wave, as LLVM sees it.
    pub fn uniformity(&self, value: Value) -> Uniformity {
        match value {
            Value::Inst(id) => self.uniformities.get_or_init(|| divergence::analyse(self))[id],
            Value::Param(index) => divergence::of_parameter(self, index),
            Value::Global(_) | Value::Const(_) | Value::Metadata(_) => Uniformity::Uniform,
        }
    }
}
