//! `wavegate completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use wavegate_driver::Result;

use crate::{Cli, Exit, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "wavegate", &mut script);
    terminal::print(script)?;
    Ok(Exit::Done)
}
