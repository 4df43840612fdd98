//! `wavegate swizzle`.

use std::path::PathBuf;

use wavegate_driver::swizzle::{self, Planned, Report, SwizzleRequest};
use wavegate_driver::{Host, Options, Result, write_file};

use crate::flags::{Format, FormatFlags, LlvmFlags, TargetFlags, ToolchainFlags};
use crate::{Exit, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    target: TargetFlags,
    /// The tile's extents, such as 64x128
    #[arg(long, value_name = "RxC", value_delimiter = 'x', required = true, action = clap::ArgAction::Set)]
    shape: Vec<u64>,
    /// The element type: fp8, i8, f16, bf16, f32, f64 and the like
    #[arg(long)]
    dtype: String,
    /// The dimensions, from the fastest in memory [default: the last first, as 1,0]
    #[arg(long, value_delimiter = ',', action = clap::ArgAction::Set)]
    order: Option<Vec<usize>>,
    /// The extents of the allocation of which the tile is a subview
    #[arg(long, value_name = "RxC", value_delimiter = 'x', action = clap::ArgAction::Set)]
    allocation: Option<Vec<u64>>,
    /// How many elements the swizzle keeps together
    #[arg(long)]
    vec: Option<u64>,
    /// How many rows share a phase
    #[arg(long)]
    per_phase: Option<u64>,
    /// How many phases there are
    #[arg(long)]
    max_phase: Option<u64>,
    /// The swizzle is AMD's rotating one
    #[arg(long)]
    rotating: bool,
    /// In place of a swizzle: after every INTERVAL elements, leave PADDING empty; repeat it for several
    #[arg(long, value_name = "INTERVAL:PADDING", value_parser = pair, value_delimiter = ',')]
    padding: Vec<(u64, u64)>,
    /// The most elements that a lane's pointers let it load at once [default: a whole row]
    #[arg(long, value_name = "L")]
    load_vec: Option<u64>,
    /// How many consecutive elements share one value of the mask
    #[arg(long, value_name = "N")]
    mask_alignment: Option<u64>,
    /// Each lane computes its source address, and exchanges no pointer
    #[arg(long)]
    computed: bool,
    /// Another user fixes the layout, so it cannot be clamped
    #[arg(long)]
    pinned: bool,
    /// Insist on a direct copy into the layout as given: exit 1 if it would be wrong
    #[arg(long)]
    direct: bool,
    /// The matrix operand that the tile holds: a is M by K, b is K by N
    #[arg(long, value_name = "a|b")]
    operand: Option<String>,
    /// The shape of the matrix instruction
    #[arg(long, value_name = "MxNxK")]
    mma: Option<String>,
    /// The consecutive elements along K that a lane holds [default: those of one instruction]
    #[arg(long, value_name = "N")]
    k_width: Option<u64>,
    /// Draw the tile by bank into this file
    #[arg(long, value_name = "OUT")]
    svg: Option<PathBuf>,
    #[command(flatten)]
    llvm: LlvmFlags,
    #[command(flatten)]
    toolchain: ToolchainFlags,
    #[command(flatten)]
    format: FormatFlags,
}

fn pair(text: &str) -> Result<(u64, u64), &'static str> {
    let numbers = text
        .split_once(':')
        .and_then(|(interval, padding)| Some((interval.parse().ok()?, padding.parse().ok()?)));
    numbers.ok_or("expected two numbers, such as 512:8")
}

pub(crate) fn run(args: Args, host: &Host) -> Result<Exit> {
    let Args {
        shape,
        dtype,
        order,
        allocation,
        vec,
        per_phase,
        max_phase,
        rotating,
        padding,
        load_vec,
        mask_alignment,
        computed,
        pinned,
        direct,
        operand,
        mma,
        k_width,
        ..
    } = args;
    let has_operand = operand.is_some();
    let request = SwizzleRequest {
        shape,
        dtype,
        order,
        allocation,
        vec,
        per_phase,
        max_phase,
        rotating,
        padding,
        load_vec,
        mask_alignment,
        computed,
        pinned,
        direct,
        operand,
        mma,
        k_width,
    };
    let options = Options {
        targets: args.target.targets,
        wave: args.target.wave,
        llvm: args.llvm.llvm,
        toolchain: args.toolchain.toolchain,
        ..Options::default()
    };
    let report = swizzle::plan(host, &request, &options)?;
    if let Some(path) = &args.svg {
        write_file(path, report.svg.as_bytes())?;
    }
    match args.format.format {
        Format::Json => terminal::print_json(&report)?,
        Format::Human => {
            terminal::eprint_diagnostics(&report.diagnostics);
            terminal::print(describe(&report, has_operand))?;
        }
    }
    Ok(Exit::Done)
}

fn route(plan: &Planned) -> String {
    plan.load_vec.map_or(plan.copy.to_owned(), |load_vec| {
        format!("{}, {load_vec} a lane", plan.copy)
    })
}

fn describe(report: &Report, has_operand: bool) -> String {
    let plan = &report.plan;
    let mut text = format!(
        "layout: {}\ncopy:   {}\nreason: {}\n",
        plan.layout,
        route(plan),
        plan.reason
    );
    if !has_operand {
        return text;
    }
    let row = |name: &str, plan: &Planned| {
        let conflicts = plan
            .reads
            .map_or("unknown".to_owned(), |reads| reads.conflicts.to_string());
        vec![name.to_owned(), plan.layout.clone(), route(plan), conflicts]
    };
    let others = [
        ("Triton", &report.triton),
        ("no swizzle", &report.plain),
        ("computed", &report.computed),
    ];
    let mut rows = vec![
        ["", "layout", "copy", "conflicts"]
            .map(str::to_owned)
            .to_vec(),
        row("planned", plan),
    ];
    rows.extend(
        others
            .iter()
            .filter_map(|(name, plan)| Some(row(name, plan.as_ref()?))),
    );
    text += &format!("\n{}\n", terminal::columns(&rows));
    text += &match plan.reads {
        Some(reads) => format!(
            "Conflicts are extra passes over the banks for one fragment, read {} bytes a lane{}. They are modelled, not timed.\n",
            reads.read_bytes,
            if reads.transposing {
                " and transposed"
            } else {
                ""
            }
        ),
        None => {
            format!(
                "The lane groups of {} are not known, and so neither are its conflicts.\n",
                report.target
            )
        }
    };
    if report.computed.is_some() {
        text += "Computing each lane's source address, instead of exchanging pointers, allows the `computed` layout.\n";
    }
    text
}
