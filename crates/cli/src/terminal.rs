//! All printing. A closed pipe is no error here, and colour goes only to a terminal that wants it.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use serde::Serialize;
use wavegate_diagnostic::{Diagnostic, Style, human, versioned_json};
use wavegate_driver::{Error, Result, is_standard_stream, write_file};

/// Writes a result to standard output.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout
        .write_all(bytes.as_ref())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::write(Path::new("standard output"), error))
        }
        _ => Ok(()),
    }
}

/// Writes `report`, a struct or JSON object, to standard output with `"version": 1`.
pub fn print_json(report: &impl Serialize) -> Result<()> {
    print(versioned_json(report))
}

/// Writes a result to the file `output`, whole or not at all; `None` and `-` are standard output.
pub fn write_output(output: Option<&Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    match output {
        Some(path) if !is_standard_stream(path) => write_file(path, bytes.as_ref()),
        _ => print(bytes),
    }
}

/// Writes progress or a remark to standard error.
pub fn eprint(text: impl AsRef<str>) {
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(text.as_ref().as_bytes());
}

/// Writes diagnostics to standard error, for commands whose result is something else.
pub fn eprint_diagnostics(diagnostics: &[Diagnostic]) {
    eprint(human(diagnostics, style_of(&io::stderr())));
}

/// Writes to standard error why a job could not be done.
pub fn eprint_error(error: &Error) {
    match error {
        Error::Input(_) | Error::Refused(_) => eprint_diagnostics(&error.diagnostics()),
        _ => eprint(format!("error: {error}\n")),
    }
}

/// The style for standard output.
pub fn style() -> Style {
    style_of(&io::stdout())
}

fn style_of(stream: &impl RawStream) -> Style {
    match AutoStream::choice(stream) {
        ColorChoice::Never => Style::Plain,
        _ => Style::Colored,
    }
}

/// Lays rows out in columns, each as wide as its widest cell.
pub fn columns(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
        .map(width)
        .collect();
    let line = |row: &Vec<String>| {
        let cells: String = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
