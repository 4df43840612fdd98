//! The concise form: one line a finding, as editors and `grep` expect.

use crate::Diagnostic;
use crate::fold::fold;

/// Prints `file:line:column: severity[code]: message` for each distinct finding.
pub fn concise(diagnostics: &[Diagnostic]) -> String {
    fold(diagnostics)
        .iter()
        .map(|folded| {
            let Diagnostic {
                severity,
                code,
                message,
                ..
            } = folded.first;
            let place = folded
                .first
                .place()
                .map(|place| format!("{place}: "))
                .unwrap_or_default();
            let also = folded
                .also_on()
                .map(|also| format!(" ({also})"))
                .unwrap_or_default();
            format!("{place}{severity}[{code}]: {message}{also}").replace(char::is_control, " ")
                + "\n"
        })
        .collect()
}
