//! What LLVM keeps of a module.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;
use wavegate_gpu::Wave;
use wavegate_ir::analysis::{CallSemantics, Facts};
use wavegate_ir::{
    Attributes, Call, EntityRef, Function, GlobalId, GlobalKind, Module, SecondaryMap, Value,
    Verified,
};

use super::FunctionInfo;
use crate::intrinsic::{ControlOp, IntrinsicId, Query, is_intrinsic};

const WAVEFRONT_SIZE: IntrinsicId = IntrinsicId::Query(Query::WavefrontSize);

/// What the analyses must be told about the compilation.
#[derive(Clone, Copy)]
pub struct Assumptions<'a> {
    /// The wave size of a function, where that is known.
    pub wave: &'a dyn Fn(&Function) -> Option<Wave>,
    /// Whether LLVM deletes an unused call of the intrinsic of this name. With `None`, the attributes
    /// of its declaration decide.
    pub is_pure: &'a dyn Fn(&str) -> Option<bool>,
}

/// A verified module with its analyses.
#[derive(Debug)]
pub struct ModuleInfo<'m> {
    /// The module.
    pub module: &'m Module,
    /// Its defined functions, in the order of the text.
    pub functions: Vec<FunctionInfo<'m>>,
    indices: SecondaryMap<GlobalId, Option<usize>>,
    live: FxHashSet<GlobalId>,
}

impl<'m> ModuleInfo<'m> {
    /// Analyses `verified`.
    pub fn new(verified: Verified<'m>, assumptions: Assumptions) -> Self {
        let module = verified.module();
        let mut ids = SecondaryMap::new();
        for declared in module.functions().filter(|it| !it.is_definition()) {
            ids[declared.id] = IntrinsicId::of_name(module.name(declared.id));
        }

        let purities = vec![OnceCell::new(); module.globals.len()];
        let is_removable = |call: &Call| match (call.asm(), call.direct_callee()) {
            (Some(asm), _) => !asm.side_effects && only_reads(module, call.attributes),
            (_, Some(callee)) => {
                *purities[callee.index()].get_or_init(|| is_pure(module, callee, assumptions))
            }
            (None, None) => false,
        };
        let mut functions = Vec::new();
        let mut indices = SecondaryMap::new();
        for function in module.definitions() {
            let fold = |call: &Call| match ids[call.direct_callee()?]? {
                WAVEFRONT_SIZE => Some((assumptions.wave)(function)?.lanes().into()),
                IntrinsicId::Control(ControlOp::IsConstant) => {
                    Some(matches!(call.args.first()?.value, Value::Const(_)).into())
                }
                _ => None,
            };
            let calls = CallSemantics {
                is_removable: &is_removable,
                fold: &fold,
                is_lifetime_marker,
            };
            let facts = Facts::new(verified, function, calls);
            indices[function.id] = Some(functions.len());
            functions.push(FunctionInfo::new(facts, functions.len(), &ids));
        }

        let mut info = Self {
            module,
            functions,
            indices,
            live: FxHashSet::default(),
        };
        let is_root = |id: &GlobalId| {
            let is_kernel = module.function(*id).is_some_and(Function::is_kernel);
            is_kernel || !module.globals[*id].linkage.is_discardable()
        };
        info.live = info.reached_from(module.globals.keys().filter(is_root));
        for function in &mut info.functions {
            function.is_live = info.live.contains(&function.function.id);
        }
        info
    }

    /// The function `id`, if it is defined.
    pub fn function(&self, id: GlobalId) -> Option<&FunctionInfo<'m>> {
        self.indices[id].map(|index| &self.functions[index])
    }

    /// The functions that LLVM keeps.
    pub fn live_functions(&self) -> impl Iterator<Item = &FunctionInfo<'m>> {
        self.functions.iter().filter(|function| function.is_live)
    }

    /// Whether LLVM keeps the global `id`.
    pub fn is_live(&self, id: GlobalId) -> bool {
        self.live.contains(&id)
    }

    /// `roots`, and every global that they lead to.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = GlobalId>) -> FxHashSet<GlobalId> {
        let mut reached = FxHashSet::default();
        let mut open: Vec<GlobalId> = roots.into_iter().collect();
        while let Some(id) = open.pop() {
            if !reached.insert(id) {
                continue;
            }
            match &self.module.globals[id].kind {
                GlobalKind::Variable(variable) => {
                    if let Some(initializer) = &variable.initializer {
                        self.module.globals_in(initializer, &mut open);
                    }
                }
                GlobalKind::Alias(target) => self.module.globals_in(target, &mut open),
                GlobalKind::Function(_) | GlobalKind::Undefined => {
                    if let Some(function) = self.function(id) {
                        open.extend(&function.uses);
                    }
                }
            }
        }
        reached
    }
}

/// Whether `module` asks for the wave size. Only then does its live code turn on that size.
pub fn asks_wave_size(module: &Module) -> bool {
    module.find_global(&WAVEFRONT_SIZE.name()).is_some()
}

fn is_lifetime_marker(module: &Module, call: &Call) -> bool {
    matches!(IntrinsicId::of(module, call), Some(IntrinsicId::Hint(hint)) if hint.is_lifetime())
}

fn is_pure(module: &Module, callee: GlobalId, assumptions: Assumptions) -> bool {
    let name = module.name(callee);
    if is_intrinsic(name)
        && let Some(is_pure) = (assumptions.is_pure)(name)
    {
        return is_pure;
    }
    let Some(function) = module.function(callee) else {
        return false;
    };
    let returns = module.attribute(function.attributes, "willreturn");
    returns.is_some() && only_reads(module, function.attributes)
}

fn only_reads(module: &Module, attributes: Attributes) -> bool {
    module
        .attributes(attributes)
        .any(|attribute| match attribute.name {
            "readnone" | "readonly" => true,
            "memory" => !attribute.value.contains("write"),
            _ => false,
        })
}
