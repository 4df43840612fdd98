//! `wavegate measure`.

use std::path::PathBuf;

use serde_json::json;
use wavegate_driver::measure::{self, MeasureRequest, Shard};
use wavegate_driver::{Host, Result};

use crate::flags::{Format, FormatFlags};
use crate::{Exit, progress, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A name from `wavegate toolchains`, or the path of a libLLVM, llc, clang or install folder
    #[arg(long, value_name = "NAME|PATH", required_unless_present = "merge")]
    toolchain: Option<String>,
    /// The libLLVM that supplies names and signatures [default: the toolchain, else the newest found]
    #[arg(long, value_name = "NAME|PATH")]
    names_from: Option<String>,
    /// Measure only these targets
    #[arg(long = "target", short = 't', value_name = "TARGET")]
    targets: Vec<String>,
    /// Measure only the ops whose name holds this
    #[arg(long = "op", value_name = "TEXT")]
    ops: Vec<String>,
    /// Measure one of N parts of the ops
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// Probe every cell, and take none from a processor that answers alike
    #[arg(long)]
    exhaustive: bool,
    /// Borrow the rows of this table: as they are if it is of the same compiler, else after a check of each
    #[arg(long, value_name = "TABLE", conflicts_with = "exhaustive")]
    from: Option<PathBuf>,
    /// How many compilers run at once [default: one for each core]
    #[arg(long, short)]
    jobs: Option<usize>,
    /// Keep the outcomes of probes in this file, and run none that it holds
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
    /// Measure nothing, and join the tables of shards
    #[arg(long, value_name = "TABLE", num_args = 1.., conflicts_with = "toolchain")]
    merge: Vec<PathBuf>,
    /// With --merge: these are all the shards of a libLLVM, so any other intrinsic is an error
    #[arg(long, requires = "merge")]
    complete: bool,
    /// The table to write
    #[arg(long, short, value_name = "TABLE")]
    output: PathBuf,
    #[command(flatten)]
    format: FormatFlags,
}

pub(crate) fn run(args: Args, host: &Host) -> Result<Exit> {
    let Args {
        names_from,
        targets,
        ops,
        shard,
        exhaustive,
        from,
        jobs,
        journal,
        output,
        ..
    } = args;
    let Some(toolchain) = args.toolchain else {
        return measure::merge(&args.merge, args.complete, &output).map(|()| Exit::Done);
    };
    progress::stop_at_interrupt(host);
    let request = MeasureRequest {
        toolchain,
        names_from,
        targets,
        ops,
        shard,
        exhaustive,
        from,
        jobs,
        journal,
    };
    let bar = progress::bar();
    let measured = measure::measure(host, &request, &output, &|done, all| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
    })?;
    drop(bar);
    match args.format.format {
        Format::Json => terminal::print_json(&json!({
            "table": output.display().to_string(),
            "sampled": measured.sampled,
            "contradicted": measured.contradicted,
            "failing_everywhere": measured.failing_everywhere,
        }))?,
        Format::Human => {
            let failing: String = measured
                .failing_everywhere
                .iter()
                .map(|name| format!("  {name}\n"))
                .collect();
            terminal::print(format!(
                "wrote {}\n{} borrowed cells were probed as a sample; {} differed, and their ops were measured again\n\
                 intrinsics that compiled nowhere: {}\n{failing}",
                output.display(),
                measured.sampled,
                measured.contradicted,
                measured.failing_everywhere.len(),
            ))?;
        }
    }
    Ok(Exit::Done)
}
