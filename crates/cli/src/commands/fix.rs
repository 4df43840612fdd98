//! `wavegate fix`.

use std::path::{Path, PathBuf};

use serde_json::json;
use wavegate_diagnostic::concise;
use wavegate_driver::{Error, Host, Result, fix, keep_apart};

use crate::flags::{FixFlags, Format, FormatFlags, KernelFlags};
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
    let to_stdout = args.output == Path::new("-");
    let options = args.kernel.options();
    let request = args.how.request();
    if to_stdout && args.format.format == Format::Json {
        return Err(Error::Usage(
            "the IR and the JSON report cannot both go to standard output".into(),
        ));
    }
    keep_apart(&args.file, &args.output)?;
    let fixed = fix::fix(
        host,
        fix::load(host, &args.file, &options, &request)?,
        &options,
        &request,
    )?;
    terminal::write_output(Some(&args.output), &fixed.input.text)?;
    let report = if fixed.changes.is_empty() {
        format!("nothing needs to change for {}\n", fixed.target)
    } else {
        concise(&fixed.changes)
    };
    match args.format.format {
        Format::Json => terminal::print_json(
            &json!({ "output": args.output.display().to_string(), "diagnostics": fixed.changes }),
        )?,
        Format::Human if to_stdout => terminal::eprint(report),
        Format::Human => terminal::print(report)?,
    }
    Ok(Exit::Done)
}
