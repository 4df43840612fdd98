//! The commands. Each file has an `Args` and a `run`.

mod check;
mod compile;
mod completions;
mod explain;
mod fix;
mod fuzz;
mod header;
mod inspect;
mod lower;
mod measure;
mod reduce;
mod repro;
mod run;
mod swizzle;
mod targets;
mod toolchains;
mod which;
mod worker;

use clap::Subcommand;
use wavegate_driver::{Host, Result};

use crate::Exit;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Say what a target and compiler cannot do in a kernel, at its author's line
    Check(check::Args),
    /// List the GPU code in binaries and wheels, and say whether a target loads it
    Inspect(inspect::Args),
    /// Compile a kernel in a child process, and verify the result
    Compile(compile::Args),
    /// Compile at O0 and O2, and print what the compiler did
    Repro(repro::Args),
    /// Rewrite the direct copies, waits and descriptors that a target cannot take
    Fix(fix::Args),
    /// Print a HIP header with one direct copy call for every target
    Header(header::Args),
    /// Run a kernel in the simulator, and report its races and other hazards
    Run(run::Args),
    /// Plan a tile's layout in LDS: what a direct copy can write, with the fewest bank conflicts
    Swizzle(swizzle::Args),
    /// Lower kernel text to LLVM IR or HIP
    Lower(lower::Args),
    /// Show where an op works, by target and LLVM version
    Which(which::Args),
    /// Explain a diagnostic code, or list them all
    Explain(explain::Args),
    /// List the processors, with their wave sizes, LDS and products
    Targets(targets::Args),
    /// List the compilers of this machine
    Toolchains(toolchains::Args),
    /// Probe a compiler, and write a table of what it accepts
    Measure(measure::Args),
    /// Compile generated kernels, and keep one reduced finding for each cause of a crash
    Fuzz(fuzz::Args),
    /// Shrink a module while the compiler fails on it in the same way
    Reduce(reduce::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
    #[command(name = wavegate_toolchain::Launcher::ARGUMENT, hide = true)]
    Worker,
}

impl Command {
    pub(crate) fn run(self, host: &Host) -> Result<Exit> {
        match self {
            Self::Check(args) => check::run(args, host),
            Self::Inspect(args) => inspect::run(args),
            Self::Compile(args) => compile::run(args, host),
            Self::Repro(args) => repro::run(args, host),
            Self::Fix(args) => fix::run(args, host),
            Self::Header(args) => header::run(args, host),
            Self::Run(args) => run::run(args, host),
            Self::Swizzle(args) => swizzle::run(args, host),
            Self::Lower(args) => lower::run(args, host),
            Self::Fuzz(args) => fuzz::run(args, host),
            Self::Reduce(args) => reduce::run(args, host),
            Self::Which(args) => which::run(args),
            Self::Explain(args) => explain::run(args),
            Self::Targets(args) => targets::run(args),
            Self::Toolchains(args) => toolchains::run(args, host),
            Self::Measure(args) => measure::run(args, host),
            Self::Completions(args) => completions::run(args),
            Self::Worker => worker::run(),
        }
    }
}
