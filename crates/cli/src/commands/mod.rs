//! The commands. Each file has an `Args` and a `run`.

mod completions;

use clap::Subcommand;
use wavegate_driver::Result;

use crate::Exit;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {
            Self::Completions(args) => completions::run(args),
        }
    }
}
