//! `wavegate header`.

use std::path::PathBuf;

use wavegate_driver::header::header;
use wavegate_driver::{Host, Result};

use crate::flags::ToolchainFlags;
use crate::{Exit, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    toolchain: ToolchainFlags,
    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "OUT")]
    output: Option<PathBuf>,
}

pub(crate) fn run(args: Args, host: &Host) -> Result<Exit> {
    let text = header(host, args.toolchain.toolchain.as_deref())?;
    terminal::write_output(args.output.as_deref(), text)?;
    Ok(Exit::Done)
}
