//! `wavegate inspect`.

use std::path::PathBuf;

use clap::ValueEnum;
use wavegate_diagnostic::words::{and_list, count};
use wavegate_diagnostic::{Diagnostic, Severity, human, sarif};
use wavegate_driver::inspect::{
    self, BinaryListing, InspectOptions, Inspection, KernelListing, TargetListing,
};
use wavegate_driver::{Result, codes};

use crate::{Exit, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Code objects, executables, shared and static libraries, DLLs, wheels or folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Say whether this GPU loads them: gfx942, gfx90a:xnack- or mi300x; repeat it or list with `,`
    #[arg(long = "target", short = 't', value_name = "TARGET")]
    targets: Vec<String>,
    /// List each kernel's registers, spills, scratch, LDS and wave size
    #[arg(long)]
    kernels: bool,
    /// Do not report this code; repeat it for several
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    allow: Vec<String>,
    /// Exit with 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    /// For people
    #[default]
    Human,
    /// For programs
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let options = InspectOptions {
        targets: args.targets,
        kernels: args.kernels,
        allow: args.allow,
    };
    let mut inspection = inspect::inspect(&args.paths, &options)?;
    let exit = exit_of(&inspection, args.deny_warnings);
    for failure in &inspection.failures {
        terminal::eprint_error(failure);
    }
    if let Format::Human = args.format {
        terminal::print(for_people(&inspection, &options.targets))?;
        return Ok(exit);
    }

    inspection.report_failures();
    if let Format::Json = args.format {
        terminal::print_json(&inspection)?;
    } else {
        let summary = |code: &str| Some(codes::find(code)?.summary);
        terminal::print(sarif(&inspection.diagnostics, summary))?;
    }
    Ok(exit)
}

fn exit_of(inspection: &Inspection, denies_warnings: bool) -> Exit {
    let least = match denies_warnings {
        true => Severity::Warning,
        false => Severity::Error,
    };
    let is_fault = |found: &Diagnostic| found.severity >= least;
    if !inspection.failures.is_empty() {
        Exit::Failed
    } else if inspection.diagnostics.iter().any(is_fault) {
        Exit::Fault
    } else {
        Exit::Done
    }
}

fn for_people(inspection: &Inspection, targets: &[String]) -> String {
    let mut text = String::new();
    for binary in &inspection.binaries {
        text += &binary_section(binary);
    }
    text += &human(&inspection.diagnostics, terminal::style());
    text + &summary(inspection, targets)
}

fn binary_section(binary: &BinaryListing) -> String {
    let mut text = format!("{}\n", printable(&binary.path));
    let rows: Vec<_> = binary.targets.iter().map(target_row).collect();
    let lines = terminal::columns(&rows);
    for (line, target) in lines.lines().zip(&binary.targets) {
        text += &format!("  {line}\n");
        if let Some(kernels) = &target.kernels {
            text += &kernel_table(kernels);
        }
    }
    text + "\n"
}

fn target_row(target: &TargetListing) -> Vec<String> {
    let mut contents = Vec::new();
    if target.kernel_count > 0 || !target.has_ir {
        contents.push(count(target.kernel_count, "kernel"));
    }
    if target.stub_count > 0 {
        contents.push(count(target.stub_count, "stub"));
    }
    if target.has_ir {
        contents.push("code that is still to be compiled".to_owned());
    }
    vec![printable(&target.target), contents.join(", ")]
}

fn kernel_table(kernels: &[KernelListing]) -> String {
    const HEADER: [&str; 8] = [
        "VGPRS", "AGPRS", "SGPRS", "SPILLS", "SCRATCH", "LDS", "WAVE", "KERNEL",
    ];
    if kernels.is_empty() {
        return String::new();
    }
    let mut rows = vec![HEADER.map(String::from).to_vec()];
    for kernel in kernels {
        let mut row = vec!["?".to_owned(); HEADER.len() - 1];
        if let Some(needs) = &kernel.resources {
            let figures = [
                needs.vgprs,
                needs.agprs,
                needs.sgprs,
                needs.vgpr_spills.saturating_add(needs.sgpr_spills),
                needs.scratch_bytes,
                needs.lds_bytes,
                needs.wave.into(),
            ];
            row = figures.map(|figure| figure.to_string()).to_vec();
        }
        let remark = if kernel.stub { " (stub)" } else { "" };
        row.push(printable(&kernel.demangled) + remark);
        rows.push(row);
    }
    let table = terminal::columns(&rows);
    table
        .lines()
        .flat_map(|line| ["    ", line, "\n"])
        .collect()
}

fn summary(inspection: &Inspection, targets: &[String]) -> String {
    let binaries = |number: usize| match number {
        1 => "1 binary".to_owned(),
        _ => format!("{number} binaries"),
    };
    let with = inspection.binaries.len();
    let without = inspection.without_gpu_code.len();
    let failed = inspection.failures.len();
    if with + without == 0 && failed > 0 {
        return String::new();
    }

    let mut text = match with {
        0 => format!("no AMD GPU code in {}", binaries(without)),
        _ => format!("{} with AMD GPU code", binaries(with)),
    };
    if with > 0 && without > 0 {
        text += &format!(", {without} without");
    }
    if failed > 0 {
        text += &format!("; {} could not be read", count(failed, "file"));
    }
    if inspection.loads_everywhere && !targets.is_empty() {
        let subject = if with == 1 { "it loads" } else { "each loads" };
        text += &format!("; {subject} on {}", and_list(targets));
    }
    text + "\n"
}

/// Names in a binary may hold escape sequences, which must not reach the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
