//! The processor, wave size, features and workgroup size that a module gives to its functions.

use wavegate_gpu::{MAX_WORKGROUP_LANES, Processor, Subtarget, Wave};
use wavegate_ir::{Function, Module};

/// What a function's own text says of its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionTarget<'m> {
    /// The processor of its `target-cpu`, else of the triple.
    pub processor: Option<Processor>,
    features: &'m str,
}

impl<'m> FunctionTarget<'m> {
    /// The target of `function`.
    pub fn of(module: &'m Module, function: &Function) -> Self {
        let mut cpu = None;
        let mut features = "";
        for attribute in module.attributes(function.attributes) {
            match attribute.name {
                "target-cpu" => cpu = Some(attribute.value),
                "target-features" => features = attribute.value,
                _ => {}
            }
        }
        let named = cpu.and_then(Processor::from_name);
        Self {
            processor: named.or_else(|| processor_of_triple(module)),
            features,
        }
    }

    /// The features that hold on `processor`: none if the function was written for another.
    pub fn features(self, processor: Processor) -> impl Iterator<Item = &'m str> {
        let is_own = self.processor.is_none_or(|own| own == processor);
        let list = if is_own { self.features } else { "" };
        list.split(',').filter(|feature| !feature.is_empty())
    }

    /// How the function runs on `processor`, in `wave` if that is given. The wave size may be one
    /// that the processor lacks.
    pub fn subtarget(self, processor: Processor, wave: Option<Wave>) -> Subtarget {
        let own = || self.features(processor).filter_map(wave_of_feature).last();
        Subtarget {
            processor,
            wave: wave.or_else(own).unwrap_or(processor.default_wave()),
        }
    }
}

fn wave_of_feature(feature: &str) -> Option<Wave> {
    let lanes = feature.strip_prefix("+wavefrontsize")?;
    Wave::from_lanes(lanes.parse().ok()?)
}

fn processor_of_triple(module: &Module) -> Option<Processor> {
    Processor::from_triple(&module.triple.as_ref()?.value)
}

/// The processors that `module` names itself, those of its kernels first.
pub fn own_processors(module: &Module) -> Vec<Processor> {
    let functions = module.kernels().chain(module.definitions());
    let named = functions.filter_map(|function| FunctionTarget::of(module, function).processor);
    let mut found = Vec::new();
    for processor in named.chain(processor_of_triple(module)) {
        if !found.contains(&processor) {
            found.push(processor);
        }
    }
    found
}

/// The architecture that `module` is for, if that is not an AMD GPU.
pub fn foreign_architecture(module: &Module) -> Option<&str> {
    let triple = module.triple.as_ref().map_or("", |triple| &triple.value);
    match triple.split('-').next().unwrap_or_default() {
        "" | "unknown" => {
            let is_ptx = |it: &Function| it.calling_convention.as_deref() == Some("ptx_kernel");
            module.functions().any(is_ptx).then_some("nvptx")
        }
        name if name.starts_with("amdgcn") || name.starts_with("amdgpu") => None,
        name => Some(name),
    }
}

/// The calling convention of `function`, as LLVM spells it.
pub fn convention(function: &Function) -> &str {
    function.calling_convention.as_deref().unwrap_or("ccc")
}

/// Whether `function` is the entry point of a graphics pipeline's stage, as LLVM's `isShader` says.
pub fn is_shader(function: &Function) -> bool {
    matches!(
        convention(function).strip_prefix("amdgpu_"),
        Some("vs" | "ls" | "hs" | "es" | "gs" | "ps" | "cs" | "cs_chain" | "cs_chain_preserve")
    )
}

/// The most threads that a workgroup of `function` is declared to have.
pub fn declared_threads(module: &Module, function: &Function) -> Option<u32> {
    let sizes = module.attribute(function.attributes, "amdgpu-flat-work-group-size")?;
    let (_, most) = sizes.value.split_once(',')?;
    most.trim().parse().ok()
}

/// The most threads that a workgroup of `info`'s function can have.
pub fn most_threads(info: &super::FunctionInfo) -> u32 {
    declared_threads(info.module, info.function).unwrap_or(MAX_WORKGROUP_LANES)
}
