//! `wavegate run`.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::json;
use wavegate_diagnostic::{Diagnostic, human};
use wavegate_driver::run::{
    Arguments, Control, DEFAULT_LIMIT, Launch, LoadRequest, NOT_LOOKED_FOR, ONLY_LOOKED_FOR,
    Program, RunOutcome,
};
use wavegate_driver::{Artifact, Error, Host, Result};

use crate::flags::{Format, FormatFlags, KernelFlags};
use crate::{Exit, progress, terminal};

/// A shorter run shows no progress.
const QUIET_TIME: Duration = Duration::from_secs(2);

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
    /// One for each parameter, in order: x.npy, i32:7, i64:7, f32:0.5, null or 'struct:(x.npy,i32:4)'
    #[arg(long = "arg", value_name = "ARG")]
    arguments: Vec<PathBuf>,
    /// The contents of a __device__ or __constant__ variable
    #[arg(long = "global", value_name = "NAME=FILE.npy")]
    variables: Vec<String>,
    /// Run only this workgroup; may be repeated
    #[arg(long, value_name = "X[,Y,Z]", value_parser = position)]
    workgroups: Vec<[u32; 3]>,
    /// Only compute; accesses outside every array are still stopped
    #[arg(long)]
    no_hazards: bool,
    /// The folder in which array argument N is left as argN.npy
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many steps one workgroup may take; a step is one operation on one register of a wave
    #[arg(long, value_name = "COUNT", default_value_t = DEFAULT_LIMIT)]
    max_steps: u64,
    /// How many threads run workgroups [default: up to one for each core]
    #[arg(long, short)]
    jobs: Option<usize>,
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    kernel: KernelFlags,
}

/// One to three numbers. Those left out are `missing`.
fn triple(text: &str, missing: u32) -> std::result::Result<[u32; 3], String> {
    match text
        .split(',')
        .map(|size| size.trim().parse())
        .collect::<std::result::Result<Vec<u32>, _>>()
        .as_deref()
    {
        Ok(given) if given.len() <= 3 => Ok(std::array::from_fn(|axis| {
            given.get(axis).copied().unwrap_or(missing)
        })),
        _ => Err("expected one to three numbers, such as 4,2".into()),
    }
}

fn sizes(text: &str) -> std::result::Result<[u32; 3], String> {
    triple(text, 1)
}

fn position(text: &str) -> std::result::Result<[u32; 3], String> {
    triple(text, 0)
}

pub(crate) fn run(args: Args, host: &Host) -> Result<Exit> {
    let options = args.kernel.options();
    let mut given = Arguments::read(&args.arguments, &args.variables)?;
    let artifact = Artifact::load(host, &args.file, &options)?;
    let request = LoadRequest {
        kernel: args.name.clone(),
        checks: true,
    };
    let program = Program::load(host, artifact, &options, &request)?;
    let ran = launch(&args, host, &program, &mut given)?;
    let written = args
        .out
        .as_ref()
        .map(|folder| given.write(folder))
        .transpose()?;
    let written: Vec<String> = written
        .iter()
        .flatten()
        .map(|path| path.display().to_string())
        .collect();
    match args.format.format {
        Format::Json => terminal::print_json(&json!({
            "diagnostics": ran.diagnostics,
            "arrays": written,
            "lane_steps": ran.lane_steps,
            "printed": ran.printed,
        }))?,
        Format::Human => terminal::print(report(&ran, &written, args.no_hazards))?,
    }
    Ok(if ran.diagnostics.iter().any(Diagnostic::is_error) {
        Exit::Fault
    } else {
        Exit::Done
    })
}

fn launch(
    args: &Args,
    host: &Host,
    program: &Program,
    given: &mut Arguments,
) -> Result<RunOutcome> {
    let start = Instant::now();
    let bar = OnceLock::new();
    let show = |done, total| {
        if start.elapsed() > QUIET_TIME {
            let bar = bar.get_or_init(progress::bar);
            bar.set_length(total);
            bar.set_position(done);
        }
        !host.interrupt.load(Ordering::Relaxed)
    };
    let mut launch = Launch {
        lds: args.lds,
        workgroups: (!args.workgroups.is_empty()).then(|| args.workgroups.clone()),
        finds_hazards: !args.no_hazards,
        limit: args.max_steps,
        threads: program.threads(args.jobs),
        control: Control {
            deadline: None,
            watcher: Some(&show),
        },
        ..Launch::new(args.grid, args.block)
    };
    given.fill(&mut launch);
    let ran = program.run(&launch)?;
    if ran.is_cut_short {
        Err(Error::Interrupted)
    } else {
        Ok(ran)
    }
}

fn report(ran: &RunOutcome, written: &[String], no_hazards: bool) -> String {
    let mut text = ran.printed.clone();
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text += &match (&ran.diagnostics[..], no_hazards) {
        ([], false) => format!("simulated with no hazard\nnote: {NOT_LOOKED_FOR}\n"),
        ([], true) => format!("simulated\nnote: {ONLY_LOOKED_FOR}\n"),
        (found, _) => human(found, terminal::style()),
    };
    text.extend(written.iter().map(|path| format!("wrote {path}\n")));
    text
}
