//! The commands. Each file has an `Args` and a `run`.

mod completions;
mod targets;
mod worker;

use clap::Subcommand;
use wavegate_driver::Result;

use crate::Exit;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the processors, with their wave sizes, LDS and products
    Targets(targets::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
    #[command(name = wavegate_toolchain::Launcher::ARGUMENT, hide = true)]
    Worker,
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {
            Self::Targets(args) => targets::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Worker => worker::run(),
        }
    }
}
