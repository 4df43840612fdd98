//! `wavegate compile`.

use std::path::PathBuf;

use clap::ValueEnum;
use serde_json::json;
use wavegate_driver::compile::{self, Compiled, Emit, Resources, Settings};
use wavegate_driver::{Artifact, Host, Result, fix};

use crate::flags::{FixFlags, Format, FormatFlags, KernelFlags, TimeFlags};
use crate::output::Output;
use crate::{Exit, progress, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The kernel (.ll, .bc, .hip, .mlir, or kernel text), or - for standard input
    file: PathBuf,
    /// The file to write, or - for standard output
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// The optimisation level
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(0..=3))]
    level: u8,
    /// What to write
    #[arg(long, value_enum, default_value_t)]
    emit: Kind,
    /// Hand the kernel to the compiler unchecked; the result is still verified
    #[arg(long)]
    no_check: bool,
    /// Rewrite the kernel first, as `wavegate fix` does
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    how: FixFlags,
    #[command(flatten)]
    time: TimeFlags,
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    kernel: KernelFlags,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Kind {
    /// A linked code object that the runtime can load
    #[default]
    Hsaco,
    /// A relocatable object
    Obj,
    /// Assembly
    Asm,
}

pub(crate) fn run(args: Args, host: &Host) -> Result<Exit> {
    let format = args.format.format;
    let output = Output::new(&args.output, &args.file, format, "code")?;
    let options = args.kernel.options();
    let mut artifact = Artifact::load(host, &args.file, &options)?;
    let mut changes = Vec::new();
    if args.fix {
        let fixed = fix::fix(host, artifact, &options, &args.how.request())?;
        (artifact, changes) = fixed.into_parts();
    }
    progress::stop_at_interrupt(host);
    let emit = match args.emit {
        Kind::Hsaco => Emit::Hsaco,
        Kind::Obj => Emit::Object,
        Kind::Asm => Emit::Assembly,
    };
    let settings = Settings {
        level: args.level,
        emit,
        check: !args.no_check,
        time: args.time.limit(),
    };
    let mut compiled = compile::compile(host, artifact, &options, settings)?;
    compiled.diagnostics.splice(0..0, changes);
    output.write(&compiled.bytes)?;
    match format {
        Format::Json => terminal::print_json(&json!({
            "output": output.name(),
            "target": compiled.target.to_string(),
            "toolchain": compiled.toolchain,
            "llvm": compiled.llvm,
            "kernels": compiled.kernels,
            "diagnostics": compiled.diagnostics,
        }))?,
        Format::Human => {
            terminal::eprint_diagnostics(&compiled.diagnostics);
            output.report(report(&compiled))?;
        }
    }
    Ok(Exit::Done)
}

fn report(compiled: &Compiled) -> String {
    let header = [
        "KERNEL", "VGPRS", "AGPRS", "SGPRS", "SPILLS", "SCRATCH", "LDS",
    ]
    .map(String::from)
    .to_vec();
    let row = |kernel: &Resources| {
        let numbers = [
            kernel.vgprs,
            kernel.agprs,
            kernel.sgprs,
            kernel.vgpr_spills + kernel.sgpr_spills,
            kernel.scratch_bytes,
            kernel.lds_bytes,
        ];
        std::iter::once(kernel.name.replace(char::is_control, " "))
            .chain(numbers.map(|number| number.to_string()))
            .collect()
    };
    let rows: Vec<_> = std::iter::once(header)
        .chain(compiled.kernels.iter().map(row))
        .collect();
    format!(
        "compiled for {} with {} (LLVM {})\n{}",
        compiled.target,
        compiled.toolchain,
        compiled.llvm,
        terminal::columns(&rows)
    )
}
