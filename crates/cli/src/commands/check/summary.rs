//! The lines that end a report for people.

use std::collections::BTreeSet;

use wavegate_diagnostic::words::{and_list, count};
use wavegate_diagnostic::{Diagnostic, Severity};
use wavegate_driver::check::Excerpt;
use wavegate_driver::project::{FileReport, ProjectReport, SkipReason};

/// How many files, or modules of a dump, are named in one list.
const MAX_NAMED: usize = 8;

/// Says what was checked and what was not. One module of IR with a kernel in it needs no such word.
pub(super) fn what_was_checked(report: &ProjectReport) -> String {
    let mut lines = Vec::new();
    for file in &report.files {
        lines.extend(dump_lines(file));
    }
    let (failed, checked): (Vec<&FileReport>, Vec<&FileReport>) = report
        .files
        .iter()
        .partition(|file| !file.report.failures.is_empty());
    let is_project = report.files.len() > 1 || !report.skipped.is_empty();
    if is_project || checked.iter().any(|file| file.is_hip) {
        lines.push(totals(&checked));
    }
    let without_kernel = checked.iter().filter(|file| file.report.lacks_kernels());
    let without_kernel: Vec<&str> = without_kernel.map(|file| file.name.as_str()).collect();
    if !without_kernel.is_empty() {
        let files = some_of(&without_kernel);
        lines.push(format!("no kernel was checked in {files}"));
    }
    for reason in SkipReason::ALL {
        let skipped = report.skipped.iter().filter(|each| each.reason == reason);
        let paths: Vec<&str> = skipped.map(|each| each.path.as_str()).collect();
        if !paths.is_empty() {
            let number = count(paths.len(), "file");
            lines.push(format!(
                "skipped {number} {}: {}",
                reason.describe(),
                some_of(&paths)
            ));
        }
    }
    if is_project && !failed.is_empty() {
        let names: Vec<&str> = failed.iter().map(|file| file.name.as_str()).collect();
        lines.push(format!("could not check {}", some_of(&names)));
    }
    let printable = lines.iter().map(|line| line.replace(char::is_control, " "));
    printable.map(|line| line + "\n").collect()
}

fn totals(files: &[&FileReport]) -> String {
    let kernels = files.iter().map(|file| file.report.kernels.len()).sum();
    let processors: BTreeSet<_> = files
        .iter()
        .flat_map(|file| &file.report.processors)
        .collect();
    let mut line = format!(
        "checked {} in {}",
        count(kernels, "kernel"),
        count(files.len(), "file")
    );
    if !processors.is_empty() {
        line += &format!(" for {}", and_list(processors));
    }
    line
}

fn dump_lines(file: &FileReport) -> Vec<String> {
    let excerpts = &file.report.excerpts;
    let shown = excerpts.iter().take(MAX_NAMED);
    let mut lines: Vec<String> = shown
        .map(|excerpt| format!("{}: {}", file.name, describe(excerpt)))
        .collect();
    if excerpts.len() > MAX_NAMED {
        let rest = count(excerpts.len() - MAX_NAMED, "more module");
        lines.push(format!("{}: and {rest}", file.name));
    }
    lines
}

fn describe(excerpt: &Excerpt) -> String {
    let mut text = format!(
        "checked the module at lines {} to {}",
        excerpt.first_line, excerpt.last_line
    );
    if let Some(state) = &excerpt.state {
        text += &format!(" ({state})");
    }
    if excerpt.earlier_states > 0 {
        text += &format!(", the last of {} states", excerpt.earlier_states + 1);
    }
    if excerpt.later_fragments > 0 {
        let fragments = count(excerpt.later_fragments, "function fragment");
        text += &format!(", and not the {fragments} below it, for which use `-print-module-scope`");
    }
    text
}

fn some_of(names: &[&str]) -> String {
    if names.len() <= MAX_NAMED {
        return and_list(names);
    }
    let rest = names.len() - MAX_NAMED;
    format!("{} and {rest} more", names[..MAX_NAMED].join(", "))
}

/// How many findings there are of each severity.
pub(super) fn counts(found: &[Diagnostic]) -> String {
    let mut parts = Vec::new();
    for severity in [Severity::Error, Severity::Warning, Severity::Note] {
        let number = found
            .iter()
            .filter(|each| each.severity == severity)
            .count();
        if number > 0 {
            parts.push(count(number, severity.as_str()));
        }
    }
    if parts.is_empty() {
        return String::new();
    }
    format!("{}; `wavegate explain CODE` says more\n", parts.join(", "))
}
