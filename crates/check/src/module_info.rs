//! What LLVM keeps of a module, and where each function is to run.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};
use wavegate_ir::analysis::Facts;
use wavegate_ir::{Attributes, Call, Function, GlobalId, GlobalKind, Module, SecondaryMap, Value};
use wavegate_table::{Answer, Construct, Subtarget};

use crate::{CheckRequest, FunctionTarget, own_processors};

pub(crate) const WAVE_SIZE: &str = "llvm.amdgcn.wavefrontsize";

/// One defined function.
pub struct FunctionInfo<'m> {
    /// What is known of it.
    pub facts: Facts<'m>,
    /// Whether LLVM keeps it.
    pub is_kept: bool,
    /// The globals that its kept instructions name.
    pub uses: Vec<GlobalId>,
    /// Where it was asked to run.
    pub(crate) asked: Vec<Subtarget>,
    /// Indexes [`ModuleInfo::place_sets`]: where code is generated for it. Many functions share a set.
    pub(crate) place_set: usize,
}

/// A verified module with its analyses.
pub struct ModuleInfo<'m> {
    /// The module.
    pub module: &'m Module,
    /// Its defined functions, in the order of the text.
    pub bodies: Vec<FunctionInfo<'m>>,
    pub(crate) place_sets: Vec<Vec<Subtarget>>,
    indices: SecondaryMap<GlobalId, Option<usize>>,
    kept: FxHashSet<GlobalId>,
}

impl<'m> ModuleInfo<'m> {
    /// Analyses `module`, which must have no fault.
    pub fn new(module: &'m Module, request: &CheckRequest) -> Self {
        let mut subject = Self {
            module,
            bodies: Vec::new(),
            place_sets: Vec::new(),
            indices: SecondaryMap::new(),
            kept: FxHashSet::default(),
        };
        let fallback = if request.processors.is_empty() {
            own_processors(module).first().copied()
        } else {
            None
        };
        let purity = RefCell::new(FxHashMap::default());
        let is_pure = |call: &Call| match (call.asm(), call.direct_callee()) {
            (Some(asm), _) => !asm.side_effects && has_no_effect(module, call.attributes),
            (_, Some(id)) => *purity
                .borrow_mut()
                .entry(id)
                .or_insert_with(|| is_pure_function(module, request, id)),
            _ => false,
        };
        let mut generated = FxHashMap::default();
        for function in module.definitions() {
            let setting = FunctionTarget::of(module, function);
            let own = setting
                .processor
                .or(fallback)
                .filter(|_| request.processors.is_empty());
            let asked: Vec<Subtarget> = request
                .processors
                .iter()
                .copied()
                .chain(own)
                .map(|each| setting.place(each, request.wave))
                .collect();
            let folded = |call: &Call| match module.callee_name(call)? {
                WAVE_SIZE => Some(asked.first()?.wave.lanes().into()),
                name if name.starts_with("llvm.is.constant.") => {
                    Some(matches!(call.args.first()?.value, Value::Const(_)).into())
                }
                _ => None,
            };
            let facts = Facts::new(module, function, &is_pure, &folded);
            let attributes = (
                asked.clone(),
                module
                    .attribute(function.attributes, "target-features")
                    .map(|found| found.value),
                is_compute(function),
            );
            let place_set = *generated.entry(attributes).or_insert_with(|| {
                let places = asked
                    .iter()
                    .copied()
                    .filter(|&place| is_compute(function) && !is_left_out(request, setting, place));
                subject.place_sets.push(places.collect());
                subject.place_sets.len() - 1
            });
            let mut uses = Vec::new();
            facts.kept().for_each(|(_, inst)| {
                inst.op
                    .for_each_operand(|operand| module.globals_in(operand, &mut uses))
            });
            uses.sort_unstable();
            uses.dedup();
            subject.indices[function.id] = Some(subject.bodies.len());
            subject.bodies.push(FunctionInfo {
                facts,
                is_kept: false,
                uses,
                asked,
                place_set,
            });
        }
        let is_root = |id: &GlobalId| {
            !module.globals[*id].linkage.is_discardable()
                || module.function(*id).is_some_and(Function::is_kernel)
        };
        subject.kept = subject.reached_from(module.globals.keys().filter(is_root));
        for body in &mut subject.bodies {
            body.is_kept = subject.kept.contains(&body.facts.function.id);
        }
        subject
    }

    /// The body of the function `id`.
    pub fn body(&self, id: GlobalId) -> Option<&FunctionInfo<'m>> {
        self.indices[id].map(|index| &self.bodies[index])
    }

    /// The functions that LLVM keeps.
    pub fn kept(&self) -> impl Iterator<Item = &FunctionInfo<'m>> {
        self.bodies.iter().filter(|body| body.is_kept)
    }

    /// Whether LLVM keeps the global `id`.
    pub fn keeps(&self, id: GlobalId) -> bool {
        self.kept.contains(&id)
    }

    /// The places for which code is generated for `body`.
    pub fn places(&self, body: &FunctionInfo) -> &[Subtarget] {
        &self.place_sets[body.place_set]
    }

    /// `roots`, and every global that they lead to.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = GlobalId>) -> FxHashSet<GlobalId> {
        let (mut reached, mut open): (FxHashSet<_>, Vec<_>) =
            (FxHashSet::default(), roots.into_iter().collect());
        while let Some(id) = open.pop() {
            match &self.module.globals[id].kind {
                _ if !reached.insert(id) => {}
                GlobalKind::Variable(variable) => variable
                    .initializer
                    .iter()
                    .for_each(|first| self.module.globals_in(first, &mut open)),
                GlobalKind::Alias(target) => self.module.globals_in(target, &mut open),
                _ => open.extend(self.body(id).iter().flat_map(|body| &body.uses)),
            }
        }
        reached
    }
}

/// Whether `function` is no graphics shader. Those select instructions differently, and are not measured.
pub(crate) fn is_compute(function: &Function) -> bool {
    function.is_kernel()
        || function
            .calling_convention
            .as_deref()
            .is_none_or(|convention| !convention.starts_with("amdgpu_"))
}

/// The features of `setting` that may make LLVM leave a function out at `place`.
pub(crate) fn demands(
    setting: FunctionTarget,
    place: Subtarget,
) -> impl Iterator<Item = Construct> {
    let others = setting
        .features(place.processor)
        .filter(|feature| feature.starts_with('+') && !feature.starts_with("+wavefrontsize"));
    let wave = (!place.processor.waves().contains(&place.wave))
        .then(|| format!("+wavefrontsize{}", place.wave.lanes()));
    wave.into_iter()
        .chain(others.map(str::to_owned))
        .map(Construct::Feature)
}

fn is_left_out(request: &CheckRequest, setting: FunctionTarget, place: Subtarget) -> bool {
    let usual = Subtarget::default_of(place.processor);
    let fails = |demand: Construct| {
        request.compilers.knowing(place.processor).all(|compiler| {
            matches!(
                compiler.recorded().construct(&demand, usual),
                Answer::Illegal(..)
            )
        })
    };
    !place.processor.waves().contains(&place.wave) || demands(setting, place).any(fails)
}

fn is_pure_function(module: &Module, request: &CheckRequest, id: GlobalId) -> bool {
    let name = module.name(id);
    let measured = request
        .compilers
        .all()
        .iter()
        .rev()
        .filter(|_| name.starts_with("llvm."))
        .find_map(|compiler| compiler.resolve(name));
    match measured.filter(|op| !op.forms.is_empty()) {
        Some(op) => op.pure,
        None => module.function(id).is_some_and(|function| {
            module
                .attribute(function.attributes, "willreturn")
                .is_some()
                && has_no_effect(module, function.attributes)
        }),
    }
}

fn has_no_effect(module: &Module, attributes: Attributes) -> bool {
    module.attributes(attributes).any(|found| {
        matches!(found.name, "readnone" | "readonly")
            || found.name == "memory" && !found.value.contains("write")
    })
}
