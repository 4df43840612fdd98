//! The table of which kernel runs on which processor.

use wavegate_diagnostic::demangle;
use wavegate_diagnostic::words::count;
use wavegate_driver::check::{KernelRow, Status};
use wavegate_driver::project::{FileReport, ProjectReport};
use wavegate_gpu::Processor;

use crate::terminal;

/// Of more kernels than this, only so many are listed, and none that runs everywhere.
const MAX_ROWS: usize = 40;
/// A longer name is cut short, since that of a template's instance can fill a screen.
const MAX_NAME_CHARACTERS: usize = 100;

/// The table, if there are processors to compare.
pub(super) fn where_kernels_run(report: &ProjectReport) -> String {
    let mut rows: Vec<(&FileReport, &KernelRow)> = Vec::new();
    let mut processors: Vec<Processor> = Vec::new();
    for file in &report.files {
        if file.is_hip || file.report.processors.len() > 1 {
            rows.extend(file.report.kernels.iter().map(|row| (file, row)));
            processors.extend(&file.report.processors);
        }
    }
    processors.sort_unstable();
    processors.dedup();
    if processors.len() < 2 {
        return String::new();
    }
    let mut remark = String::new();
    if rows.len() > MAX_ROWS {
        rows.retain(|(_, row)| row.cells.iter().any(|(_, status)| *status != Status::Ok));
        rows.sort_by_key(|(_, row)| row.cells.iter().all(|(_, status)| *status != Status::Fails));
        remark += "kernels that are ok everywhere are left out";
        if rows.len() > MAX_ROWS {
            remark += &format!(", and {}", count(rows.len() - MAX_ROWS, "other"));
            rows.truncate(MAX_ROWS);
        }
        remark += "; `--format json` lists all\n";
    }
    if rows.is_empty() {
        return String::new();
    }

    let mut heading = vec!["kernel".to_owned()];
    heading.extend(processors.iter().map(|each| each.name().to_owned()));
    let mut lines = vec![heading];
    for (file, row) in rows {
        let mut name = shortened(&demangle(&row.name));
        if report.files.len() > 1 {
            name = format!("{}: {name}", file.name);
        }
        let mut line = vec![name.replace(char::is_control, " ")];
        for &processor in &processors {
            line.push(row.status(processor).map_or("-", Status::as_str).to_owned());
        }
        lines.push(line);
    }
    terminal::columns(&lines) + &remark
}

fn shortened(name: &str) -> String {
    match name.char_indices().nth(MAX_NAME_CHARACTERS) {
        Some((end, _)) => format!("{}...", &name[..end]),
        None => name.to_owned(),
    }
}
