//! `wavegate fuzz`.

use std::path::PathBuf;

use wavegate_diagnostic::words::count;
use wavegate_driver::fuzz::{self, FuzzRequest, Group, Summary};
use wavegate_driver::measure::Shard;
use wavegate_driver::{Host, Options, Result};

use crate::flags::{Format, FormatFlags, TargetFlags, ToolchainFlags};
use crate::{Exit, progress, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    toolchain: ToolchainFlags,
    /// The same seed gives the same kernels
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many kernels to compile, over all targets and shards
    #[arg(long, value_name = "N", default_value_t = 2000)]
    runs: u64,
    /// Compile one of N parts of the kernels
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// A file of ops not to generate and messages not to report; repeat it for several
    #[arg(long, value_name = "FILE")]
    suppress: Vec<PathBuf>,
    /// Also generate what the table calls illegal, or does not know
    #[arg(long)]
    no_suppress: bool,
    /// Also write each kernel on which `check` and the compiler disagree, reduced
    #[arg(long)]
    keep_disagreements: bool,
    /// How many compilers run at once [default: one for each core]
    #[arg(long, short)]
    jobs: Option<usize>,
    /// The folder for the findings
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    format: FormatFlags,
}

pub(crate) fn run(args: Args, host: &Host) -> Result<Exit> {
    let Args {
        seed,
        runs,
        shard,
        jobs,
        out,
        ..
    } = args;
    let request = FuzzRequest {
        seed,
        runs,
        shard,
        jobs,
        out,
        suppresses: !args.no_suppress,
        suppressions: args.suppress,
        keeps_disagreements: args.keep_disagreements,
    };
    let options = Options {
        targets: args.target.targets,
        wave: args.target.wave,
        toolchain: args.toolchain.toolchain,
        ..Options::default()
    };
    progress::stop_at_interrupt(host);
    let bar = progress::bar();
    bar.set_length(shard.share_of(runs));
    let summary = fuzz::fuzz(host, &request, &options, &|summary| {
        bar.set_position(summary.runs);
        bar.set_message(count(summary.findings.len(), "finding"));
    })?;
    drop(bar);
    match args.format.format {
        Format::Json => terminal::print_json(&summary)?,
        Format::Human => terminal::print(describe(&summary))?,
    }
    Ok(if summary.findings.is_empty() {
        Exit::Done
    } else {
        Exit::Fault
    })
}

fn describe(summary: &Summary) -> String {
    let list = |title: &str, groups: &[Group]| {
        let row = |group: &Group| {
            let name = group.folder.as_ref().unwrap_or(&group.op);
            vec![
                format!("  {}", group.count),
                name.clone(),
                format!("{:.100}", group.message),
            ]
        };
        if groups.is_empty() {
            String::new()
        } else {
            format!(
                "{title}:\n{}\n",
                terminal::columns(&groups.iter().map(row).collect::<Vec<_>>())
            )
        }
    };
    let Summary {
        toolchain,
        llvm,
        runs,
        crashes,
        clean_diagnostics,
        foreseen,
        unknown,
        wrongly_refused,
        suppressed,
        ..
    } = summary;
    format!(
        "{}{}{}{runs} kernels with {toolchain} (LLVM {llvm}): {crashes} crashed, {clean_diagnostics} got a clean diagnostic; {}, {suppressed} suppressed\n\
         check foresaw {foreseen} of {} failures and called {unknown} unknown; it refused {wrongly_refused} sound kernels\n",
        list(
            "clean diagnostics, which are no findings",
            &summary.diagnosed
        ),
        list("findings", &summary.findings),
        if summary.interrupted {
            "interrupted after "
        } else {
            ""
        },
        count(summary.findings.len(), "finding"),
        crashes + clean_diagnostics,
    )
}
