//! `wavegate repro`.

use std::path::PathBuf;

use serde_json::json;
use wavegate_driver::repro::repro;
use wavegate_driver::{Artifact, Host, Result};

use crate::flags::{Format, FormatFlags, KernelFlags, TimeFlags};
use crate::{Exit, progress, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The kernel (.ll, .bc, .hip, .mlir, or kernel text), or - for standard input
    file: PathBuf,
    #[command(flatten)]
    time: TimeFlags,
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    kernel: KernelFlags,
}

pub(crate) fn run(args: Args, host: &Host) -> Result<Exit> {
    let options = args.kernel.options();
    let artifact = Artifact::load(host, &args.file, &options)?;
    progress::stop_at_interrupt(host);
    let repro = repro(host, artifact, &options, args.time.limit())?;
    match args.format.format {
        Format::Human => {
            if options.toolchain.is_none() {
                terminal::eprint(format!("using {}\n", repro.toolchain));
            }
            terminal::print(repro.to_string())?;
        }
        Format::Json => {
            let mut report =
                json!({ "toolchain": repro.toolchain, "compiler_failure": repro.has_failure() });
            for attempt in &repro.attempts {
                report[&attempt.level] =
                    json!({ "ok": attempt.ok, "exit": attempt.exit, "message": attempt.message });
            }
            terminal::print_json(&report)?;
        }
    }
    Ok(if repro.has_failure() {
        Exit::Fault
    } else {
        Exit::Done
    })
}
