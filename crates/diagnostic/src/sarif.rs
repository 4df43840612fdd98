//! The SARIF 2.1.0 form, which code-scanning services read.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Diagnostic, Location};

/// What must be escaped in the path of a URI.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// Prints one run with a result for each diagnostic. `summary` describes a code in one line.
pub fn sarif(diagnostics: &[Diagnostic], summary: impl Fn(&str) -> Option<&'static str>) -> String {
    let codes: BTreeSet<&str> = diagnostics
        .iter()
        .map(|diagnostic| diagnostic.code)
        .collect();
    let rule =
        |code| json!({ "id": code, "shortDescription": { "text": summary(code).unwrap_or(code) } });
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "wavegate",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": codes.into_iter().map(rule).collect::<Vec<_>>(),
            } },
            "columnKind": "unicodeCodePoints",
            "results": diagnostics.iter().map(result).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n")
}

fn result(diagnostic: &Diagnostic) -> Value {
    let notes = diagnostic
        .notes
        .iter()
        .map(|note| format!("\nnote: {note}"));
    let help = diagnostic.help.iter().map(|help| format!("\nhelp: {help}"));
    let mut text = diagnostic.message.clone() + &notes.chain(help).collect::<String>();

    // A service can show only a file that is there. Debug information may name one of another machine.
    let is_found = |place: &&Location| place.found_at.is_some();
    if let Some(source) = diagnostic.source.as_ref().filter(|place| !is_found(place)) {
        text += &format!("\nnote: it was written at {source}");
    }
    let source = diagnostic.source.iter().filter(is_found);
    let input = diagnostic.ir.iter().filter(|place| place.file != "-");
    let mut places = source.chain(input);
    let locations = places
        .next()
        .map(|place| json!({ "physicalLocation": physical(place) }));
    let related = places
        .chain(diagnostic.inlined_from.iter().filter(is_found))
        .enumerate()
        .map(|(id, place)| json!({ "id": id, "physicalLocation": physical(place) }));
    json!({
        "ruleId": diagnostic.code,
        "level": diagnostic.severity,
        "message": { "text": text },
        "locations": Vec::from_iter(locations),
        "relatedLocations": related.collect::<Vec<_>>(),
        "properties": { "target": diagnostic.target, "llvm": diagnostic.llvm, "function": diagnostic.function },
    })
}

fn physical(place: &Location) -> Value {
    let file = place.found_at.as_deref().unwrap_or(&place.file);
    let scheme = if Path::new(file).is_absolute() {
        "file://"
    } else {
        ""
    };
    let uri = format!("{scheme}{}", utf8_percent_encode(file, RESERVED));
    let mut physical = json!({ "artifactLocation": { "uri": uri } });
    if place.line > 0 {
        physical["region"] = json!({ "startLine": place.line, "startColumn": place.column.max(1) });
    }
    physical
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_becomes_a_uri_and_a_whole_file_has_no_region() {
        let expected = json!({ "artifactLocation": { "uri": "file:///a%20b/%C3%A9.ll" } });
        assert_eq!(physical(&Location::new("/a b/é.ll", 0, 0)), expected);
    }
}
