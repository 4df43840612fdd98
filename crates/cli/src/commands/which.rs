//! `wavegate which`.

use clap::ValueEnum;
use wavegate_diagnostic::words::and_list;
use wavegate_driver::which::{Chart, Entry, Support, which};
use wavegate_driver::{Options, Result};
use wavegate_gpu::{Processor, describe};
use wavegate_table::Legality;

use crate::flags::{LlvmFlags, TargetFlags};
use crate::{Exit, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An intrinsic, a clang builtin or a ROCDL name, whole or in part
    op: Option<String>,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    llvm: LlvmFlags,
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
    /// One searchable page
    Html,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let options = Options {
        targets: args.target.targets,
        wave: args.target.wave,
        llvm: args.llvm.llvm,
        ..Options::default()
    };
    let chart = which(args.op.as_deref(), &options)?;
    match (args.format, &chart.entries[..]) {
        (Format::Json, _) => terminal::print_json(&chart.json())?,
        (Format::Html, _) => terminal::print(chart.html())?,
        (Format::Human, [only]) => terminal::print(in_full(&chart, only))?,
        (Format::Human, entries) => {
            // For a named target the question is what it has, so what it lacks is only counted.
            let rows = entries
                .iter()
                .filter_map(|entry| Some(vec![entry.name.to_owned(), in_brief(&chart, entry)?]));
            let rows: Vec<_> = rows.collect();
            let targets = if options.targets.is_empty() {
                "any target".into()
            } else {
                and_list(&chart.processors)
            };
            let rest = (rows.len() < entries.len()).then(|| {
                format!(
                    "{} more do not compile for {targets}, or were not measured\n",
                    entries.len() - rows.len()
                )
            });
            terminal::print(terminal::columns(&rows) + &rest.unwrap_or_default())?;
        }
    }
    Ok(Exit::Done)
}

fn works(support: &Support) -> bool {
    matches!(support, Support::Works { .. })
}

fn in_brief(chart: &Chart, entry: &Entry) -> Option<String> {
    let somewhere =
        (0..chart.processors.len()).filter(|&at| entry.cells.iter().any(|cells| works(&cells[at])));
    let processors: Vec<Processor> = somewhere.map(|at| chart.processors[at]).collect();
    let columns = chart
        .tables
        .iter()
        .zip(&entry.cells)
        .filter(|(_, cells)| cells.iter().any(works))
        .map(|(table, _)| table.compiler().version);
    (!processors.is_empty())
        .then(|| format!("{} (LLVM {})", describe(&processors), and_list(columns)))
}

fn in_full(chart: &Chart, entry: &Entry) -> String {
    let is_narrowed = chart.processors.len() < Processor::COUNT;
    let mut versions: Vec<(Vec<String>, Vec<String>)> = Vec::new();
    for (table, cells) in chart.tables.iter().zip(&entry.cells) {
        let mut groups: Vec<(String, Vec<Processor>)> = Vec::new();
        for (&processor, support) in chart
            .processors
            .iter()
            .zip(cells)
            .filter(|(_, support)| is_narrowed || works(support))
        {
            let said = said(support, is_narrowed);
            match groups.iter_mut().find(|group| group.0 == said) {
                Some(group) => group.1.push(processor),
                None => groups.push((said, vec![processor])),
            }
        }
        let mut lines: Vec<String> = groups
            .iter()
            .map(|(said, each)| {
                format!(
                    "{}: {said}",
                    if is_narrowed {
                        and_list(each)
                    } else {
                        describe(each)
                    }
                )
            })
            .collect();
        lines.extend(lines.is_empty().then(|| {
            if cells.contains(&Support::Unknown) {
                "not measured"
            } else {
                "no target"
            }
            .to_owned()
        }));
        match versions.last_mut().filter(|last| last.1 == lines) {
            Some(last) => last.0.push(table.compiler().version.to_string()),
            None => versions.push((vec![table.compiler().version.to_string()], lines)),
        }
    }
    let rows = versions.iter().flat_map(|(columns, lines)| {
        let labels = std::iter::once(format!("  LLVM {}", columns.join(", ")))
            .chain(std::iter::repeat(String::new()));
        labels
            .zip(lines)
            .map(|(label, line)| vec![label, line.clone()])
    });
    format!(
        "{}  {}\n{}",
        entry.name,
        entry.signature.as_deref().unwrap_or_default(),
        terminal::columns(&rows.collect::<Vec<_>>())
    )
}

fn said(support: &Support, with_overloads: bool) -> String {
    match support {
        Support::Works { sizes, .. } if !sizes.is_empty() => {
            format!("works with sizes {}", and_list(sizes))
        }
        Support::Works { overloads, .. } if with_overloads && !overloads.is_empty() => {
            format!("works with {}", overloads.join(", "))
        }
        Support::Works { .. } => "works".into(),
        Support::Fails => "fails".into(),
        Support::NoProcessor => "not a processor that this LLVM knows".into(),
        Support::Unknown => "not measured".into(),
    }
}
