//! The processors and wave sizes for which each function is checked.

use rustc_hash::FxHashMap;
use wavegate_amdgpu::analysis::{FunctionTarget, own_processors};
use wavegate_gpu::{Processor, Subtarget};
use wavegate_ir::{Function, GlobalId, Module, SecondaryMap};
use wavegate_table::{Answer, Construct};

use crate::{CheckRequest, Compilers};

/// The subtargets of all functions that have the same target attributes.
pub(crate) struct Group<'m> {
    /// Tells it from the module's other groups.
    pub index: usize,
    /// What the attributes say.
    pub target: FunctionTarget<'m>,
    /// Where the functions were asked to run.
    pub requested: Vec<Subtarget>,
    /// Where LLVM generates code for them. It leaves out a function with a feature that the processor lacks.
    pub compiled: Vec<Subtarget>,
}

/// The group of each defined function.
pub(crate) struct Subtargets<'m> {
    pub groups: Vec<Group<'m>>,
    indices: SecondaryMap<GlobalId, usize>,
    /// One subtarget of each processor for which any code or data is generated.
    pub of_module: Vec<Subtarget>,
}

impl<'m> Subtargets<'m> {
    pub fn new(module: &'m Module, request: &CheckRequest) -> Self {
        let fallback = match request.processors {
            [] => own_processors(module).first().copied(),
            _ => None,
        };
        let mut groups = Vec::new();
        let mut indices = SecondaryMap::new();
        let mut known = FxHashMap::default();
        for function in module.functions().filter(|it| it.is_definition()) {
            let target = FunctionTarget::of(module, function);
            indices[function.id] = *known.entry(target).or_insert_with(|| {
                groups.push(Group::new(groups.len(), target, fallback, request));
                groups.len() - 1
            });
        }
        let of_module = module_subtargets(&groups, request.processors);
        Self {
            groups,
            indices,
            of_module,
        }
    }

    pub fn of(&self, function: &Function) -> &Group<'m> {
        &self.groups[self.indices[function.id]]
    }
}

impl<'m> Group<'m> {
    fn new(
        index: usize,
        target: FunctionTarget<'m>,
        fallback: Option<Processor>,
        request: &CheckRequest,
    ) -> Self {
        let own = target.processor.or(fallback);
        let processors = match request.processors {
            [] => own.as_slice(),
            given => given,
        };
        let subtarget = |&processor: &Processor| target.subtarget(processor, request.wave);
        let requested: Vec<Subtarget> = processors.iter().map(subtarget).collect();
        let mut compiled = requested.clone();
        compiled.retain(|&subtarget| !is_left_out(request.compilers, target, subtarget));
        Self {
            index,
            target,
            requested,
            compiled,
        }
    }
}

/// A module that defines no function has no group, and is compiled for the `requested` processors.
fn module_subtargets(groups: &[Group], requested: &[Processor]) -> Vec<Subtarget> {
    let mut all: Vec<Subtarget> = if groups.is_empty() {
        let processors = requested.iter().copied();
        processors.map(Subtarget::default_of).collect()
    } else {
        let compiled = groups.iter().flat_map(|group| &group.compiled);
        compiled.copied().collect()
    };
    all.sort_unstable();
    all.dedup_by_key(|subtarget| subtarget.processor);
    all
}

/// The features that `target` turns on for `processor`, other than its wave size.
pub(crate) fn added_features(
    target: FunctionTarget<'_>,
    processor: Processor,
) -> impl Iterator<Item = &str> {
    let features = target.features(processor);
    features.filter(|name| name.starts_with('+') && !name.starts_with("+wavefrontsize"))
}

/// For each compiler that knows `processor`, whether its table says that a kernel with `feature` fails.
pub(crate) fn feature_failures(
    compilers: &Compilers,
    feature: &str,
    processor: Processor,
) -> impl Iterator<Item = bool> {
    let construct = Construct::Feature(feature.to_owned());
    let subtarget = Subtarget::default_of(processor);
    compilers.knowing(processor).map(move |compiler| {
        let answer = compiler.recorded().construct(&construct, subtarget);
        matches!(answer, Answer::Illegal(..))
    })
}

fn is_left_out(compilers: &Compilers, target: FunctionTarget, subtarget: Subtarget) -> bool {
    let Subtarget { processor, wave } = subtarget;
    let always_fails = |feature| feature_failures(compilers, feature, processor).all(|fails| fails);
    !processor.waves().contains(&wave) || added_features(target, processor).any(always_fails)
}
