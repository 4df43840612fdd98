//! The processor, wave size and features that a module gives to each of its functions.

use wavegate_gpu::{Processor, Wave};
use wavegate_ir::{Function, Module};
use wavegate_table::Subtarget;

/// What a function's own text says of its target.
#[derive(Clone, Copy, Debug)]
pub struct FunctionTarget<'m> {
    /// The processor of its `target-cpu`, else of the triple.
    pub processor: Option<Processor>,
    features: &'m str,
}

impl<'m> FunctionTarget<'m> {
    /// The setting of `function`.
    pub fn of(module: &'m Module, function: &Function) -> Self {
        let mut cpu = None;
        let mut features = "";
        for attribute in module.attributes(function.attributes) {
            match attribute.name {
                "target-cpu" => cpu = Processor::from_name(attribute.value),
                "target-features" => features = attribute.value,
                _ => {}
            }
        }
        Self {
            processor: cpu.or_else(|| Processor::from_triple(&module.triple.as_ref()?.value)),
            features,
        }
    }

    /// The features that hold on `processor`: none if the function was written for another.
    pub fn features(self, processor: Processor) -> impl Iterator<Item = &'m str> {
        let own = if self.processor.is_none_or(|own| own == processor) {
            self.features
        } else {
            ""
        };
        own.split(',').filter(|feature| !feature.is_empty())
    }

    /// Where the function runs on `processor`. The wave size may be one that the processor lacks.
    pub fn place(self, processor: Processor, wave: Option<Wave>) -> Subtarget {
        let asked =
            |feature: &str| Wave::from_lanes(feature.strip_prefix("+wavefrontsize")?.parse().ok()?);
        let wave = wave.or_else(|| self.features(processor).filter_map(asked).last());
        Subtarget {
            processor,
            wave: wave.unwrap_or(processor.default_wave()),
        }
    }
}

/// The processors that `module` names itself, those of its kernels first.
pub fn own_processors(module: &Module) -> Vec<Processor> {
    let of_functions = module
        .kernels()
        .chain(module.definitions())
        .filter_map(|function| FunctionTarget::of(module, function).processor);
    let mut found = Vec::new();
    for processor in of_functions.chain(
        module
            .triple
            .iter()
            .filter_map(|triple| Processor::from_triple(&triple.value)),
    ) {
        if !found.contains(&processor) {
            found.push(processor);
        }
    }
    found
}

/// The architecture that `module` is for, if that is not an AMD GPU.
pub fn foreign_architecture(module: &Module) -> Option<&str> {
    let named = module
        .triple
        .as_ref()
        .and_then(|triple| triple.value.split('-').next());
    match named.filter(|name| !name.is_empty() && *name != "unknown") {
        Some(name) => (!name.starts_with("amdgcn") && !name.starts_with("amdgpu")).then_some(name),
        None => module
            .functions()
            .any(|function| function.calling_convention.as_deref() == Some("ptx_kernel"))
            .then_some("nvptx"),
    }
}
