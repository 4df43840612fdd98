//! The commands. Each file has an `Args` and a `run`.

mod completions;
mod measure;
mod targets;
mod toolchains;
mod worker;

use clap::Subcommand;
use wavegate_driver::{Host, Result};

use crate::Exit;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the processors, with their wave sizes, LDS and products
    Targets(targets::Args),
    /// List the compilers of this machine
    Toolchains(toolchains::Args),
    /// Probe a compiler, and write a table of what it accepts
    Measure(measure::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
    #[command(name = wavegate_toolchain::Launcher::ARGUMENT, hide = true)]
    Worker,
}

impl Command {
    pub(crate) fn run(self, host: &Host) -> Result<Exit> {
        match self {
            Self::Targets(args) => targets::run(args),
            Self::Toolchains(args) => toolchains::run(args, host),
            Self::Measure(args) => measure::run(args, host),
            Self::Completions(args) => completions::run(args),
            Self::Worker => worker::run(),
        }
    }
}
