//! The rows of `tests/cases/cases.tsv`: small inputs, and what each LLVM does with them.

use std::fs;
use std::path::PathBuf;

/// One file on one target.
#[derive(Clone, Debug)]
pub struct Case {
    /// The file's name in `tests/cases`.
    pub file: String,
    /// The processor.
    pub target: String,
    /// Each LLVM version, with `ok` or the way in which it fails.
    pub outcomes: Vec<(String, String)>,
    /// `legal`, `illegal` or `silent`, among others.
    pub verdict: String,
    /// The kind of fault.
    pub kind: String,
    /// The line at which it should be reported.
    pub line: Option<u32>,
}

impl Case {
    /// The full path of the file.
    pub fn path(&self) -> PathBuf {
        case_path(&self.file)
    }
}

/// The full path of a file in `tests/cases`.
pub fn case_path(file: &str) -> PathBuf {
    crate::repository().join("tests/cases").join(file)
}

/// Every row.
pub fn cases() -> Vec<Case> {
    let text = fs::read_to_string(case_path("cases.tsv")).expect("cases.tsv is committed");
    let mut rows = text
        .lines()
        .map(|line| line.split('\t').map(str::to_owned).collect::<Vec<_>>());
    let header = rows.next().expect("cases.tsv has a header");
    rows.map(|row| {
        let [file, target, outcomes @ .., verdict, kind, line] = &row[..] else {
            panic!("a row of cases.tsv is too short: {row:?}");
        };
        Case {
            file: file.clone(),
            target: target.clone(),
            outcomes: header[2..]
                .iter()
                .cloned()
                .zip(outcomes.iter().cloned())
                .collect(),
            verdict: verdict.clone(),
            kind: kind.clone(),
            line: line.parse().ok(),
        }
    })
    .collect()
}
