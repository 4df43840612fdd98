//! `wavegate lower`.

use std::path::PathBuf;

use clap::ValueEnum;
use serde_json::json;
use wavegate_driver::lower::{self, Lowered, Route};
use wavegate_driver::{Error, Host, Input, Result, is_standard_stream, keep_apart};

use crate::flags::{Format, FormatFlags, KernelFlags};
use crate::{Exit, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Kernel text (ckdsl.ir v1), or - for standard input
    file: PathBuf,
    /// What to write
    #[arg(long, value_enum)]
    to: Language,
    /// Repeat the body of every loop whose bounds are constants; for --to llvm
    #[arg(long)]
    unroll: bool,
    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    kernel: KernelFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Language {
    /// LLVM IR
    Llvm,
    /// HIP source
    Hip,
    /// The kernel text again, as rocKE writes it; it needs no target
    Kernel,
}

pub(crate) fn run(args: Args, host: &Host) -> Result<Exit> {
    if args.unroll && args.to != Language::Llvm {
        return Err(Error::Usage("--unroll goes with --to llvm".into()));
    }
    let output = args
        .output
        .as_deref()
        .filter(|path| !is_standard_stream(path));
    if let Some(output) = output {
        keep_apart(&args.file, output)?;
    }
    let input = Input::read(&args.file)?;
    let options = args.kernel.options();
    let lowered = match args.to {
        Language::Kernel => Lowered {
            text: lower::rewrite(&input)?,
            llvm: String::new(),
            diagnostics: Vec::new(),
        },
        Language::Hip => lower::lower(host, &input, &options, Route::Hip)?,
        Language::Llvm if args.unroll => lower::lower(host, &input, &options, Route::Unrolled)?,
        Language::Llvm => lower::lower(host, &input, &options, Route::Looped)?,
    };
    if output.is_some() || args.format.format == Format::Human {
        terminal::write_output(output, &lowered.text)?;
    }
    match args.format.format {
        Format::Human => terminal::eprint_diagnostics(&lowered.diagnostics),
        Format::Json => terminal::print_json(&json!({
            "output": output.map(|path| path.display().to_string()),
            "text": output.is_none().then_some(lowered.text),
            "llvm": Some(lowered.llvm).filter(|llvm| !llvm.is_empty()),
            "diagnostics": lowered.diagnostics,
        }))?,
    }
    Ok(Exit::Done)
}
