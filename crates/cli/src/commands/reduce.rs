//! `wavegate reduce`.

use std::path::{Path, PathBuf};

use serde_json::json;
use wavegate_driver::{Error, Host, Input, Result, keep_apart, reduce};

use crate::flags::{Format, FormatFlags, KernelFlags, TimeFlags};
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
    let to_stdout = args.output == Path::new("-");
    let options = args.kernel.options();
    if to_stdout && args.format.format == Format::Json {
        return Err(Error::Usage(
            "the IR and the JSON report cannot both go to standard output".into(),
        ));
    }
    keep_apart(&args.file, &args.output)?;
    let input = Input::load(host, &args.file, &options)?;
    progress::stop_at_interrupt(host);
    let reduced = reduce::reduce(host, input, &options, args.time.limit())?;
    terminal::write_output(Some(&args.output), &reduced.text)?;
    let before = reduced.lines_before;
    let after = reduced.text.lines().count();
    let level = reduced.level;
    let report = format!(
        "reduced {before} lines to {after}{}; {} still fails at O{level}{}: {}\n",
        if reduced.used_llvm_reduce {
            ", with llvm-reduce"
        } else {
            ""
        },
        reduced.toolchain,
        if reduced.needs_optimiser {
            " after optimising"
        } else {
            ""
        },
        reduced.message
    );
    match args.format.format {
        Format::Json => terminal::print_json(&json!({
            "output": args.output.display().to_string(),
            "toolchain": reduced.toolchain,
            "lines_before": before,
            "lines": after,
            "level": level,
            "needs_optimiser": reduced.needs_optimiser,
            "used_llvm_reduce": reduced.used_llvm_reduce,
            "message": reduced.message,
        }))?,
        Format::Human if to_stdout => terminal::eprint(report),
        Format::Human => terminal::print(report)?,
    }
    Ok(Exit::Done)
}
