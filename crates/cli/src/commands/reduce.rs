//! `wavegate reduce`.

use std::path::PathBuf;

use serde_json::json;
use wavegate_driver::reduce::{Reduced, reduce};
use wavegate_driver::{Artifact, Host, Result};

use crate::flags::{Format, FormatFlags, KernelFlags, TimeFlags};
use crate::output::Output;
use crate::{Exit, progress, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The kernel (.ll, .bc, .hip, .mlir, or kernel text), or - for standard input
    file: PathBuf,
    /// The LLVM IR to write, or - for standard output
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    time: TimeFlags,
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
    progress::stop_at_interrupt(host);
    let reduced = reduce(host, artifact, &options, args.time.limit())?;
    output.write(&reduced.text)?;
    match format {
        Format::Json => terminal::print_json(&json!({
            "output": output.name(),
            "toolchain": reduced.toolchain,
            "lines_before": reduced.lines_before,
            "lines": reduced.text.lines().count(),
            "level": reduced.level,
            "needs_optimiser": reduced.needs_optimiser,
            "used_llvm_reduce": reduced.used_llvm_reduce,
            "message": reduced.message,
        }))?,
        Format::Human => output.report(report(&reduced))?,
    }
    Ok(Exit::Done)
}

fn report(reduced: &Reduced) -> String {
    let lines = reduced.text.lines().count();
    let mut text = format!("reduced {} lines to {lines}", reduced.lines_before);
    if reduced.used_llvm_reduce {
        text += ", with llvm-reduce";
    }
    text += &format!("; {} still fails at O{}", reduced.toolchain, reduced.level);
    if reduced.needs_optimiser {
        text += " after optimising";
    }
    format!("{text}: {}\n", reduced.message)
}
