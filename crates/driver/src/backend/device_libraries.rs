//! ROCm's device libraries, and the `oclc` variables that steer them.

use wavegate_amdgpu::intrinsic::is_device_library;
use wavegate_check::{FunctionTarget, Locator};
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::Wave;
use wavegate_ir::{Editor, Function, GlobalKind, Module};
use wavegate_toolchain::{Job, Toolchain};

use super::unit::{CODE_OBJECT_VERSION, Unit};
use crate::{Error, Result, codes};

/// The versions of the code object, times 100, that a module with no flag gets.
const DEFAULT_ABI_VERSION: u32 = 500;
const GENERIC_ABI_VERSION: u32 = 600;

/// One constant that the device libraries read.
struct ControlVariable {
    name: &'static str,
    ty: &'static str,
    value: u32,
}

/// The job of `unit` at `level`, with the device libraries if the module calls them, and with the control
/// variables that they or the module read.
pub(crate) fn link_device_libraries(unit: &Unit, toolchain: &Toolchain, level: u8) -> Result<Job> {
    let mut libraries = Vec::new();
    if let Some(function) = first_library_callee(&unit.ir.module) {
        let found = unit.host.finder().device_libraries(toolchain);
        libraries = match found {
            Some(files) if toolchain.engine.links_bitcode() => files,
            _ => return Err(cannot_link(unit, toolchain, function)),
        };
    }
    let mut editor = unit.retargeted();
    for variable in control_variables(unit) {
        define(
            &mut editor,
            &unit.ir.module,
            &variable,
            !libraries.is_empty(),
        );
    }
    Ok(Job {
        libraries,
        ..unit.job_of(editor, level)
    })
}

fn first_library_callee(module: &Module) -> Option<&Function> {
    module
        .definitions()
        .flat_map(|function| function.calls())
        .filter_map(|(.., call)| module.callee(call))
        .find(|callee| !callee.is_definition() && is_device_library(module.name(callee.id)))
}

fn cannot_link(unit: &Unit, toolchain: &Toolchain, function: &Function) -> Error {
    let module = &unit.ir.module;
    let message = format!(
        "`{}` is in the device libraries, which {} cannot link here",
        module.name(function.id),
        toolchain.name
    );
    let help = "use a libLLVM or clang, and install ROCm or Triton or set HIP_DEVICE_LIB_PATH \
                to the folder of ocml.bc";
    let error = Diagnostic::error(codes::UNDEFINED_FUNCTION, message)
        .with_help(help)
        .with_target(unit.target.processor.name());
    let locator = Locator::new(module, &unit.ir.name);
    Error::Refused(vec![locator.at_global(error, function.id)])
}

/// Every variable of `oclc/inc/oclc.h` in ROCm's device libraries, with the value that clang gives it for HIP.
fn control_variables(unit: &Unit) -> [ControlVariable; 8] {
    let processor = unit.target.processor;
    let abi_version = match unit.ir.module.module_flag(CODE_OBJECT_VERSION) {
        Some(version) => version as u32,
        None if processor.is_generic() => GENERIC_ABI_VERSION,
        None => DEFAULT_ABI_VERSION,
    };
    let wave = wave_of(unit);
    let number = |name, value| ControlVariable {
        name,
        ty: "i32",
        value,
    };
    let switch = |name, is_on: bool| ControlVariable {
        name,
        ty: "i8",
        value: is_on.into(),
    };
    [
        number("__oclc_ISA_version", processor.isa_version()),
        number("__oclc_ABI_version", abi_version),
        number("__oclc_wavefrontsize_log2", wave.lanes().ilog2()),
        switch("__oclc_wavefrontsize64", wave == Wave::W64),
        switch("__oclc_correctly_rounded_sqrt32", true),
        switch("__oclc_daz_opt", false),
        switch("__oclc_finite_only_opt", false),
        switch("__oclc_unsafe_math_opt", false),
    ]
}

/// The wave size of the module's first kernel, else of its first function.
fn wave_of(unit: &Unit) -> Wave {
    let module = &unit.ir.module;
    let processor = unit.target.processor;
    match module.kernels().chain(module.definitions()).next() {
        Some(function) => {
            let target = FunctionTarget::of(module, function);
            target.subtarget(processor, unit.wave).wave
        }
        None => unit.wave.unwrap_or(processor.default_wave()),
    }
}

/// Defines `variable` in the place of the module's declaration, or at the end if only the libraries read it.
fn define(editor: &mut Editor, module: &Module, variable: &ControlVariable, has_libraries: bool) {
    let ControlVariable { name, ty, value } = variable;
    let definition = |address_space: u32| {
        format!(
            "@{name} = linkonce_odr hidden local_unnamed_addr addrspace({address_space}) \
             constant {ty} {value}"
        )
    };
    let Some(id) = module.find_global(name) else {
        if has_libraries {
            editor.append(&definition(4));
        }
        return;
    };
    let global = &module.globals[id];
    if matches!(&global.kind, GlobalKind::Variable(own) if own.initializer.is_none()) {
        editor.replace(global.span, definition(global.address_space));
    }
}
