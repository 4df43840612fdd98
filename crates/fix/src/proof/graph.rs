//! Who calls each function, and what is stored in each stack slot.

use rustc_hash::{FxHashMap, FxHashSet};
use wavegate_amdgpu::analysis::{FunctionInfo, ModuleInfo};
use wavegate_amdgpu::intrinsic::Intrinsic;
use wavegate_ir::{CastOp, GlobalId, InstId, Op, Value};

use crate::Site;

/// The edges along which values travel other than as operands.
#[derive(Default)]
pub(super) struct Graph<'a> {
    calls: FxHashMap<GlobalId, Vec<Site<'a>>>,
    address_taken: FxHashSet<GlobalId>,
    stores: FxHashMap<(GlobalId, InstId), Vec<Site<'a>>>,
    escaped: FxHashSet<(GlobalId, InstId)>,
}

impl<'a> Graph<'a> {
    pub fn of(info: &'a ModuleInfo<'a>) -> Self {
        let mut graph = Self::default();
        let mut named = Vec::new();
        for (_, variable) in info.module.variables() {
            if let Some(initializer) = &variable.initializer {
                info.module.globals_in(initializer, &mut named);
            }
        }
        for site in Site::all(info) {
            let callee = site
                .inst()
                .as_call()
                .and_then(|call| info.module.callee(call));
            if let Some(callee) = callee {
                graph.calls.entry(callee.id).or_default().push(site);
            }
            let mut is_callee = callee.is_some();
            site.inst().op.for_each_operand(|operand| {
                if !std::mem::take(&mut is_callee) {
                    info.module.globals_in(operand, &mut named);
                }
            });
            graph.add_slot_uses(site);
        }
        graph.address_taken.extend(named);
        graph
    }

    fn add_slot_uses(&mut self, site: Site<'a>) {
        let function = site.function;
        let op = &site.inst().op;
        let is_harmless = matches!(op, Op::Load { .. })
            || matches!(site.intrinsic(), Some(Intrinsic::Hint(_)))
            || slot(function, Value::Inst(site.id)).is_some();
        if is_harmless {
            return;
        }
        op.for_each_operand(|operand| {
            let Some(slot) = slot(function, operand.value) else {
                return;
            };
            let key = (function.function.id, slot);
            match op {
                Op::Store { ptr, .. } if ptr.span == operand.span => {
                    self.stores.entry(key).or_default().push(site);
                }
                _ => {
                    self.escaped.insert(key);
                }
            }
        });
    }

    /// The calls of `function` in this module.
    pub fn calls(&self, function: GlobalId) -> &[Site<'a>] {
        self.calls.get(&function).map_or(&[], Vec::as_slice)
    }

    /// Whether `function` is called only as [`Self::calls`] says.
    pub fn knows_all_calls(&self, function: GlobalId) -> bool {
        !self.calls(function).is_empty() && !self.address_taken.contains(&function)
    }

    /// The stores to the stack slot that `pointer` is, if nothing else can write it.
    pub fn stores(&self, function: &FunctionInfo, pointer: Value) -> Option<&[Site<'a>]> {
        let key = (function.function.id, slot(function, pointer)?);
        if self.escaped.contains(&key) {
            return None;
        }
        self.stores.get(&key).map(Vec::as_slice)
    }
}

/// The `alloca` that `pointer` is, directly or through one cast, as in unoptimised code.
pub(super) fn slot(function: &FunctionInfo, mut pointer: Value) -> Option<InstId> {
    if let Op::Cast {
        op: CastOp::AddrSpaceCast,
        value,
    } = function.function.definition(pointer)?.op
    {
        pointer = value.value;
    }
    let Value::Inst(id) = pointer else {
        return None;
    };
    matches!(function.function.insts[id].op, Op::Alloca { .. }).then_some(id)
}
