//! The human form: a quoted line with carets, notes and help, in the manner of rustc.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::fold::{Folded, fold};
use crate::{Diagnostic, Location, Severity, demangle};

/// How many calls between a library's line and the user's are named.
const MAX_CALLERS: usize = 8;

/// Whether the human form carries terminal colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Text only.
    Plain,
    /// With ANSI colours.
    Colored,
}

/// Prints each distinct finding, followed by an empty line.
pub fn human(diagnostics: &[Diagnostic], style: Style) -> String {
    let renderer = match style {
        Style::Plain => Renderer::plain(),
        Style::Colored => Renderer::styled(),
    };
    fold(diagnostics)
        .iter()
        .map(|folded| renderer.render(&[group(folded)]) + "\n\n")
        .collect()
}

fn group<'a>(folded: &Folded<'a>) -> Group<'a> {
    let diagnostic = folded.first;
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group = Group::with_title(level.primary_title(&diagnostic.message).id(diagnostic.code));
    let mut notes = Vec::new();
    let mut label = label(diagnostic);

    // Where the source file is not at hand, its place is named and the IR's line is quoted.
    if let Some(place) = diagnostic.place().filter(|place| place.text.is_none()) {
        group = group.element(origin(place));
    }
    let quotable = |place: &'a Location| Some((place, place.text.as_deref()?));
    let quoted = diagnostic
        .source
        .iter()
        .chain(&diagnostic.ir)
        .find_map(quotable);
    if let Some((place, text)) = quoted {
        let carets = AnnotationKind::Primary
            .span(carets(text, place.column))
            .label(label.take());
        let snippet = Snippet::source(text)
            .path(&place.file)
            .line_start(place.line as usize);
        group = group.element(snippet.annotation(carets));
    }

    notes.extend(label);
    notes.extend(folded.also_on());
    notes.extend(diagnostic.notes.iter().cloned());
    notes.extend(chain_note(&diagnostic.inlined_from));
    notes.extend(ir_note(folded, quoted.map(|(place, _)| place)));
    group
        .elements(
            notes
                .into_iter()
                .map(|note| Level::NOTE.message(printable(&note))),
        )
        .elements(
            diagnostic
                .help
                .iter()
                .map(|help| Level::HELP.message(printable(help))),
        )
}

/// Names the library's line, and the calls between it and the user's.
fn chain_note(frames: &[Location]) -> Option<String> {
    let (innermost, callers) = frames.split_first()?;
    let mut note = format!("inlined from {innermost}");
    for caller in callers.iter().take(MAX_CALLERS) {
        note += &format!("\ncalled from {caller}");
    }
    if callers.len() > MAX_CALLERS {
        note += &format!("\nand {} more", callers.len() - MAX_CALLERS);
    }
    Some(note)
}

/// Names the place in the IR, unless it is already shown and is the only one.
fn ir_note(folded: &Folded<'_>, quoted: Option<&Location>) -> Option<String> {
    let source = folded.first.source.as_ref()?;
    let ir = folded.first.ir.as_ref()?;
    // IR that a tool made is in no file, so only the input that it was made of can be named.
    if ir.line == 0 {
        return (ir.file != source.file).then(|| format!("while checking {}", ir.file));
    }
    match folded.ir_places.len() {
        1 => (quoted != Some(ir)).then(|| format!("in the IR at {ir}")),
        times => Some(format!("{times} times in the IR, first at {ir}")),
    }
}

fn label(diagnostic: &Diagnostic) -> Option<String> {
    let function = diagnostic
        .function
        .as_ref()
        .map(|name| format!("in `{}`", demangle(name)));
    let parts: Vec<String> = diagnostic.label.iter().cloned().chain(function).collect();
    (!parts.is_empty()).then(|| printable(&parts.join(", ")))
}

fn origin(place: &Location) -> Origin<'_> {
    let origin = Origin::path(&place.file);
    match (place.line as usize, place.column as usize) {
        (0, _) => origin,
        (line, 0) => origin.line(line),
        (line, column) => origin.line(line).char_column(column),
    }
}

/// The bytes to underline: the word at `column`, or the whole line where the column is not known.
fn carets(text: &str, column: u32) -> Range<usize> {
    let start = (column as usize)
        .checked_sub(1)
        .filter(|&at| at < text.len() && text.is_char_boundary(at));
    let Some(start) = start else {
        let end = text.trim_end().len();
        return end - text.trim().len()..end;
    };
    let in_word = |c: char| c.is_alphanumeric() || "_.%@$".contains(c);
    let rest = &text[start..];
    let word = rest.find(|c| !in_word(c)).unwrap_or(rest.len());
    start..start + word.max(rest.chars().next().map_or(0, char::len_utf8))
}

/// Names from the input may hold escape sequences, which must not reach the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(target: &str, ir_line: u32) -> Diagnostic {
        let mut diagnostic = Diagnostic::error("unsupported-op", format!("{target} lacks it"))
            .with_target(target)
            .in_function("gemm")
            .with_help("use another")
            .at(Location::new("gemm.ll", ir_line, 3).with_text("  call void @op()"));
        diagnostic.source = Some(Location::new("gemm.py", 41, 5).with_text("    rocdl.op(tile)"));
        diagnostic
    }

    #[test]
    fn repeats_and_targets_fold_into_one() {
        let all = [
            finding("gfx1100", 7),
            finding("gfx1151", 7),
            finding("gfx1100", 9),
        ];
        let expected = "\
error[unsupported-op]: gfx1100 lacks it
  --> gemm.py:41:5
   |
41 |     rocdl.op(tile)
   |     ^^^^^^^^ in `gemm`
   |
   = note: the same on gfx1151
   = note: 2 times in the IR, first at gemm.ll:7:3
   = help: use another

";
        assert_eq!(human(&all, Style::Plain), expected);
        assert_eq!(
            crate::concise(&all),
            "gemm.py:41:5: error[unsupported-op]: gfx1100 lacks it (the same on gfx1151)\n"
        );
    }

    #[test]
    fn a_missing_source_file_is_named_and_the_ir_is_quoted() {
        let mut diagnostic = finding("gfx1100", 7);
        diagnostic.source = Some(Location::new("gemm.py", 41, 5));
        let text = diagnostic.to_string();
        assert!(
            text.contains("gemm.py:41:5") && text.contains("call void @op()"),
            "{text}"
        );
    }

    #[test]
    fn a_column_outside_the_line_underlines_all_of_it() {
        assert_eq!(carets("  é b ", 4), 2..6);
        assert_eq!(carets("  ab", 99), 2..4);
        assert_eq!(carets("   ", 0), 0..0);
    }
}
