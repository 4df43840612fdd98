//! The JSON form: one entry for each place and target, under a version number.

use serde::Serialize;

use crate::Diagnostic;

/// The version that every JSON report carries.
pub const JSON_VERSION: u32 = 1;

/// Prints `{"version": 1, "diagnostics": [...]}`.
pub fn json(diagnostics: &[Diagnostic]) -> String {
    #[derive(Serialize)]
    struct Report<'a> {
        diagnostics: &'a [Diagnostic],
    }
    versioned_json(&Report { diagnostics })
}

/// Prints the fields of `report`, a struct or JSON object, after `"version": 1`.
pub fn versioned_json(report: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u32,
        #[serde(flatten)]
        report: T,
    }
    let versioned = Versioned {
        version: JSON_VERSION,
        report,
    };
    serde_json::to_string_pretty(&versioned).expect("a report is an object with string keys") + "\n"
}
