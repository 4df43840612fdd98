//! `wavegate fix`.

use std::path::PathBuf;

use serde_json::json;
use wavegate_diagnostic::concise;
use wavegate_driver::{Artifact, Host, Result, fix};

use crate::flags::{FixFlags, Format, FormatFlags, KernelFlags};
use crate::output::Output;
use crate::{Exit, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The kernel (.ll, .bc, .hip, .mlir, or kernel text), or - for standard input
    file: PathBuf,
    /// The LLVM IR to write, or - for standard output
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    how: FixFlags,
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    kernel: KernelFlags,
}

pub(crate) fn run(args: Args, host: &Host) -> Result<Exit> {
    let format = args.format.format;
    let output = Output::new(&args.output, &args.file, format, "IR")?;
    let options = args.kernel.options();
    let artifact = Artifact::load(host, &args.file, &options)?;
    let fixed = fix::fix(host, artifact, &options, &args.how.request())?;
    output.write(fixed.text())?;
    match format {
        Format::Json => {
            let report = json!({ "output": output.name(), "diagnostics": fixed.changes });
            terminal::print_json(&report)?;
        }
        Format::Human if fixed.changes.is_empty() => {
            output.report(format!("nothing needs to change for {}\n", fixed.target))?;
        }
        Format::Human => output.report(concise(&fixed.changes))?,
    }
    Ok(Exit::Done)
}
