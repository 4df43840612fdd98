//! Writes a table as text. Equal measurements give equal bytes.

use std::{collections::BTreeMap, fmt::Write};

use crate::{Compiler, Op, Row, Subtarget};

/// The first word of a table.
pub(crate) const MAGIC: &str = "wavegate-table";
/// The version of the format that is written, and the newest that is read.
pub(crate) const VERSION: u32 = 1;
/// The last line of a table, by which a truncated one is told.
pub(crate) const END: &str = "end";

/// What a table says before its ops.
#[derive(Debug, Clone, PartialEq)]
pub struct Header {
    /// The compiler that was measured.
    pub compiler: Compiler,
    /// Whether the table lists every intrinsic of the compiler, so that any other name is an error.
    pub complete: bool,
    /// The subtargets measured, in the order of every row. `None` is a processor that this build of wavegate lacks.
    pub subtargets: Vec<Option<Subtarget>>,
    /// The processors that the compiler was found not to know.
    pub lacks: Vec<String>,
}

/// The text of the table with this header and these ops.
pub fn write<'a>(header: &Header, ops: impl IntoIterator<Item = &'a Op>) -> String {
    let list = |items: Vec<String>| {
        items
            .iter()
            .flat_map(|item| [" ", item])
            .collect::<String>()
    };
    let mut text = format!(
        "{MAGIC} {VERSION}\nllvm {}\nbuild {}\nnames {}\nplaces{}\nlacks{}\n",
        header.compiler.version,
        header.compiler.build.replace(['\r', '\n'], " "),
        if header.complete {
            "complete"
        } else {
            "partial"
        },
        list(
            header
                .subtargets
                .iter()
                .map(|subtarget| subtarget
                    .map_or("?/64".to_owned(), |subtarget| subtarget.to_string()))
                .collect()
        ),
        list(header.lacks.clone()),
    );
    let mut ops: Vec<_> = ops.into_iter().collect();
    ops.sort_by_key(|op| &op.name);
    for op in ops {
        let _ = writeln!(text, "op {}{}", op.name, if op.pure { " pure" } else { "" });
        write_rows(
            &mut text,
            op.constructs.iter().map(|(case, row)| (case.clone(), row)),
        );
        for form in &op.forms {
            let _ = writeln!(text, "sig {}", form.signature);
            write_rows(
                &mut text,
                form.cases.iter().map(|(case, row)| (case.to_string(), row)),
            );
        }
    }
    text + END + "\n"
}

/// Writes one line for each distinct row, followed by the cases that have it.
fn write_rows<'a>(text: &mut String, cases: impl Iterator<Item = (String, &'a Row)>) {
    let mut lines: BTreeMap<&Row, Vec<String>> = BTreeMap::new();
    for (case, row) in cases {
        lines.entry(row).or_default().push(case);
    }
    for (row, cases) in lines {
        let _ = writeln!(
            text,
            " {} {}",
            String::from_utf8_lossy(&row.0),
            cases.join(" ")
        );
    }
}
