//! `wavegate run`.

use std::path::PathBuf;

use serde_json::json;
use wavegate_diagnostic::human;
use wavegate_driver::arguments::Arguments;
use wavegate_driver::run::{self, DEFAULT_LIMIT, RunRequest};
use wavegate_driver::{Artifact, Host, Result};

use crate::flags::{Format, FormatFlags, KernelFlags};
use crate::{Exit, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The kernel (.ll, .bc, .hip, .mlir, or kernel text), or - for standard input
    file: PathBuf,
    /// The kernel's name, where there are several
    #[arg(long = "kernel", value_name = "NAME")]
    name: Option<String>,
    /// The number of workgroups
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes)]
    grid: [u32; 3],
    /// The threads of each workgroup
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes)]
    block: [u32; 3],
    /// Dynamic LDS
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    lds: u32,
    /// One for each parameter, in order: x.npy, i32:7, i64:7, f32:0.5 or null
    #[arg(long = "arg", value_name = "ARG")]
    arguments: Vec<PathBuf>,
    /// The folder in which array argument N is left as argN.npy
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many steps one workgroup may take; a step is one operation on one register of a wave
    #[arg(long, value_name = "COUNT", default_value_t = DEFAULT_LIMIT)]
    max_steps: u64,
    /// How many threads run workgroups [default: one for each core]
    #[arg(long, short)]
    jobs: Option<usize>,
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    kernel: KernelFlags,
}

fn sizes(text: &str) -> std::result::Result<[u32; 3], String> {
    match text
        .split(',')
        .map(|size| size.trim().parse())
        .collect::<std::result::Result<Vec<u32>, _>>()
        .as_deref()
    {
        Ok(given) if given.len() <= 3 => Ok(std::array::from_fn(|axis| {
            given.get(axis).copied().unwrap_or(1)
        })),
        _ => Err("expected one to three numbers, such as 4,2".into()),
    }
}

pub(crate) fn run(args: Args, host: &Host) -> Result<Exit> {
    let options = args.kernel.options();
    let mut given = Arguments::read(&args.arguments)?;
    let Args {
        name: kernel,
        grid,
        block,
        lds,
        max_steps: limit,
        jobs,
        ..
    } = args;
    let request = RunRequest {
        kernel,
        grid,
        block,
        lds,
        arguments: given.values.clone(),
        arrays: std::mem::take(&mut given.arrays),
        limit,
        jobs,
    };
    let ran = run::run(
        host,
        Artifact::load(host, &args.file, &options)?,
        &options,
        &request,
    )?;
    let written = args
        .out
        .map(|folder| given.write(&ran.arrays, &folder))
        .transpose()?
        .unwrap_or_default();
    let written: Vec<String> = written
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    match args.format.format {
        Format::Json => terminal::print_json(
            &json!({ "diagnostics": ran.diagnostics, "arrays": written, "lane_steps": ran.lane_steps }),
        )?,
        Format::Human if ran.diagnostics.is_empty() => {
            terminal::print(format!(
                "simulated with no hazard\n{}",
                written
                    .iter()
                    .flat_map(|path| ["wrote ", path, "\n"])
                    .collect::<String>()
            ))?;
        }
        Format::Human => terminal::print(human(&ran.diagnostics, terminal::style()))?,
    }
    Ok(if ran.diagnostics.is_empty() {
        Exit::Done
    } else {
        Exit::Fault
    })
}
