//! What the guard and the simulated GPU ask of a target: its properties, and whether it can take a launch.

use serde::Serialize;
use wavegate_check::Launch;
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::{MAX_WORKGROUP_LANES, Target};

use crate::checker::Checker;
use crate::{Artifact, Host, Options, Result};

/// A GPU as HIP describes it. A processor with no published product has the figures of a similar one.
#[derive(Clone, Debug, Serialize)]
pub struct Properties {
    /// The product's name.
    pub name: String,
    /// LLVM's name of the processor.
    pub processor: &'static str,
    /// The processor with its settings, as `gcnArchName` has it.
    pub target_id: String,
    /// The first number of the ISA version.
    pub major: u32,
    /// The second.
    pub minor: u32,
    /// The lanes of a wave, by default.
    pub wave: u32,
    /// Compute units, or WGPs.
    pub multiprocessors: u32,
    /// Device memory.
    pub memory_bytes: u64,
    /// The L2 cache.
    pub l2_bytes: u32,
    /// The most LDS of one workgroup.
    pub lds_bytes: u32,
    /// VGPRs, counted for each lane.
    pub registers_per_multiprocessor: u32,
    /// The most threads of one workgroup.
    pub max_threads_per_block: u32,
    /// The most threads that are resident at once.
    pub max_threads_per_multiprocessor: u32,
}

/// The properties of the GPU that `target` names.
pub fn properties(target: &str) -> Result<Properties> {
    let target: Target = target.parse()?;
    let processor = target.processor;
    let device = processor.nearest_device();
    let name = match processor.device() {
        Some(own) => own.name.to_owned(),
        None => format!("AMD {processor}"),
    };
    // A real GPU has each setting on or off. These are the defaults of Instinct cards.
    let target_id = Target {
        sramecc: target.sramecc.or(processor.has_sramecc().then_some(true)),
        xnack: target.xnack.or(processor.has_xnack().then_some(false)),
        processor,
    };
    Ok(Properties {
        name,
        processor: processor.name(),
        target_id: target_id.to_string(),
        major: processor.isa_version() / 1000,
        minor: processor.isa_version() / 100 % 10,
        wave: processor.default_wave().lanes(),
        multiprocessors: device.multiprocessors(),
        memory_bytes: device.memory_bytes,
        l2_bytes: device.l2_bytes,
        lds_bytes: processor.lds_bytes(),
        registers_per_multiprocessor: device.vgpr_file_bytes / 4,
        max_threads_per_block: MAX_WORKGROUP_LANES,
        max_threads_per_multiprocessor: device.threads_per_multiprocessor(),
    })
}

/// What a host knows of a launch as it compiles the kernel.
#[derive(Clone, Debug)]
pub struct KnownLaunch {
    /// The kernel's name.
    pub kernel: String,
    /// The threads of a workgroup.
    pub threads: Option<u64>,
    /// The bytes of dynamic LDS.
    pub lds_bytes: Option<u64>,
}

/// The warnings for a launch of a kernel of `artifact` that the runtime will refuse.
pub fn check_launch(
    host: &Host,
    artifact: Artifact,
    options: &Options,
    launch: &KnownLaunch,
) -> Result<Vec<Diagnostic>> {
    let checker = Checker::new(host, options, &[])?;
    let ir = checker.one_module(artifact)?;
    let mut found = wavegate_check::check_launch(&Launch {
        kernel: &launch.kernel,
        processor: ir.one_target(options)?.processor,
        threads: launch.threads,
        lds_bytes: launch.lds_bytes,
        module: Some(&ir.module),
        name: &ir.name,
    });
    ir.finish(&mut found);
    found.retain(|warning| !checker.is_allowed(warning));
    Ok(found)
}
