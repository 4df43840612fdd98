//! A kernel that compiles and cannot be launched: its workgroup has too many threads or too much LDS.

use wavegate_amdgpu::analysis::declared_threads;
use wavegate_diagnostic::{Code, Diagnostic, Example};
use wavegate_gpu::{MAX_WORKGROUP_LANES, Processor};
use wavegate_ir::{Function, Module};

use super::{Rule, lds_limit};
use crate::context::Context;
use crate::{Compilers, Locator, analyse};

pub(super) const RULE: Rule = Rule {
    codes: &[&LAUNCH_LIMIT],
    check,
};

pub(crate) const LAUNCH_LIMIT: Code = Code {
    name: "launch-limit",
    summary: "a workgroup has more threads or more LDS than a launch can give it",
    explanation: "\
        The kernel compiles, and the runtime refuses to launch it. `check` sees the workgroup size that a kernel\n\
        declares. The guard also sees the size and the dynamic LDS of a Triton or FlyDSL launch.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        r#"
-define amdgpu_kernel void @k() "amdgpu-flat-work-group-size"="1,2048" { ret void }
+define amdgpu_kernel void @k() "amdgpu-flat-work-group-size"="1,1024" { ret void }
"#,
    ),
};

/// What a host knows of a launch before it happens.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The kernel's name.
    pub kernel: &'a str,
    /// The processor.
    pub processor: Processor,
    /// The threads of a workgroup, if that is a constant.
    pub threads: Option<u64>,
    /// The bytes of dynamic LDS, if that is a constant.
    pub lds_bytes: Option<u64>,
    /// The module that defines the kernel. It gives the kernel's static LDS, its launch bounds and its line.
    pub module: Option<&'a Module>,
    /// The name under which diagnostics cite the module.
    pub name: &'a str,
}

fn check(cx: &Context) {
    for kernel in cx.kernels() {
        let Some(threads) = declared_threads(cx.module, kernel.function) else {
            continue;
        };
        let name = cx.module.name(kernel.function.id);
        for &subtarget in cx.compiled_for(kernel) {
            if let Some(warning) = too_many_threads(name, threads.into(), subtarget.processor) {
                cx.report_global(kernel.function.id, subtarget, warning);
            }
        }
    }
}

/// The warnings for a launch that the runtime will refuse. For a kernel that declares the same number
/// of threads, [`check`](crate::check) gives the same message.
pub fn check_launch(launch: &Launch) -> Vec<Diagnostic> {
    let definition = launch.module.and_then(|module| {
        let function = module.function(module.find_global(launch.kernel)?)?;
        Some((module, function))
    });
    let warnings = [
        launch.thread_fault(definition),
        launch.lds_fault(definition),
    ];
    let place = |warning: Diagnostic| {
        let warning = warning.with_target(launch.processor.name());
        match definition {
            Some((module, kernel)) => {
                Locator::new(module, launch.name).at_global(warning, kernel.id)
            }
            None => warning.in_function(launch.kernel),
        }
    };
    warnings.into_iter().flatten().map(place).collect()
}

impl Launch<'_> {
    fn thread_fault(&self, definition: Option<(&Module, &Function)>) -> Option<Diagnostic> {
        let name = self.kernel;
        let threads = self.threads?;
        if let Some(warning) = too_many_threads(name, threads, self.processor) {
            return Some(warning);
        }
        let (module, kernel) = definition?;
        let bound = declared_threads(module, kernel).filter(|&bound| threads > bound.into())?;
        let warning = LAUNCH_LIMIT.warning(format!(
            "`{name}` is launched with {threads} threads a workgroup, and is compiled for at most {bound}"
        ));
        Some(warning.with_help("declare the workgroup size that the launch has"))
    }

    fn lds_fault(&self, definition: Option<(&Module, &Function)>) -> Option<Diagnostic> {
        let Self {
            kernel, processor, ..
        } = *self;
        let dynamic = self.lds_bytes.filter(|&bytes| bytes > 0)?;
        let fixed = definition.map_or(0, |(module, kernel)| static_lds(module, kernel, processor));
        let total = dynamic.saturating_add(fixed);
        let limit = processor.lds_bytes();
        if total <= limit.into() {
            return None;
        }
        let mut warning = LAUNCH_LIMIT.warning(format!(
            "`{kernel}` is launched with {total} bytes of LDS, and {processor} has {limit}"
        ));
        if fixed > 0 {
            warning = warning.with_note(format!("{fixed} are static, and {dynamic} dynamic"));
        }
        Some(warning.with_help("use smaller tiles or fewer stages"))
    }
}

fn too_many_threads(kernel: &str, threads: u64, processor: Processor) -> Option<Diagnostic> {
    if threads <= MAX_WORKGROUP_LANES.into() {
        return None;
    }
    let warning = LAUNCH_LIMIT.warning(format!(
        "`{kernel}` has {threads} threads a workgroup, and {processor} allows {MAX_WORKGROUP_LANES}"
    ));
    Some(warning.with_help("use fewer waves: in Triton, a lower `num_warps`"))
}

fn static_lds(module: &Module, kernel: &Function, processor: Processor) -> u64 {
    let Ok(verified) = module.verified() else {
        return 0;
    };
    let target = crate::FunctionTarget::of(module, kernel);
    let wave = target.subtarget(processor, None).wave;
    let info = analyse(verified, &Compilers::guessed(module.producer()), |_| {
        Some(wave)
    });
    lds_limit::total_bytes(module, info.reached_from([kernel.id]).into_iter())
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = r#"
        @tile = internal addrspace(3) global [4096 x i32] poison
        define amdgpu_kernel void @k() "amdgpu-flat-work-group-size"="1,256" {
          store volatile i32 0, ptr addrspace(3) @tile
          ret void
        }"#;

    fn messages(target: &str, threads: u64, lds_bytes: u64) -> Vec<String> {
        let launch = Launch {
            kernel: "k",
            processor: Processor::from_name(target).unwrap(),
            threads: Some(threads),
            lds_bytes: Some(lds_bytes),
            module: Some(&wavegate_ir::parse(MODULE.to_owned()).unwrap()),
            name: "test.ll",
        };
        let warnings = check_launch(&launch).into_iter();
        warnings.map(|warning| warning.message).collect()
    }

    #[test]
    fn dynamic_lds_adds_to_static_lds() {
        assert!(messages("gfx942", 256, 49152).is_empty());
        assert!(messages("gfx950", 256, 49153).is_empty());
        assert_eq!(
            messages("gfx942", 256, 49153),
            ["`k` is launched with 65537 bytes of LDS, and gfx942 has 65536"]
        );
    }

    #[test]
    fn threads_are_bounded_by_the_processor_and_by_the_kernel() {
        assert_eq!(
            messages("gfx942", 2048, 0),
            ["`k` has 2048 threads a workgroup, and gfx942 allows 1024"]
        );
        assert_eq!(
            messages("gfx942", 512, 0),
            ["`k` is launched with 512 threads a workgroup, and is compiled for at most 256"]
        );
    }
}
