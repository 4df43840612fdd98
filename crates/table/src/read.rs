//! Reads a table's header, and one op's block of lines.

use std::{collections::BTreeMap, sync::Arc};

use wavegate_gpu::{Processor, Wave};

use crate::{
    Case, Compiler, Form, Header, Op, Outcome, Row, Subtarget,
    op::UNMEASURED,
    write::{MAGIC, VERSION},
};

/// Why a text is not a table.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct FormatError {
    /// The line at fault, from 1.
    pub line: usize,
    /// What is wrong with it.
    pub message: String,
}

/// How many lines the header has.
pub(crate) const HEADER_LINES: usize = 6;

pub(crate) fn header(text: &str) -> Result<Header, FormatError> {
    let lines: Vec<_> = text.lines().take(HEADER_LINES).collect();
    let at_line = |line: usize| move |message: String| FormatError { line, message };
    let field = |line: usize, key: &str| {
        let value = lines.get(line - 1).and_then(|text| text.strip_prefix(key));
        value
            .map(str::trim)
            .ok_or_else(|| at_line(line)(format!("expected a line that starts with `{key}`")))
    };
    let version = field(1, MAGIC)
        .map_err(|_| at_line(1)("this is not a table from `wavegate measure`".into()))?;
    if version.parse() != Ok(VERSION) {
        return Err(at_line(1)(format!(
            "the format has version {version}, and this wavegate reads {VERSION}"
        )));
    }
    Ok(Header {
        compiler: Compiler {
            version: field(2, "llvm")?.parse().map_err(at_line(2))?,
            build: field(3, "build")?.into(),
        },
        complete: field(4, "names")? == "complete",
        subtargets: field(5, "places")?
            .split_whitespace()
            .map(subtarget)
            .collect::<Result<_, _>>()
            .map_err(at_line(5))?,
        lacks: field(6, "lacks")?
            .split_whitespace()
            .map(str::to_owned)
            .collect(),
    })
}

fn subtarget(text: &str) -> Result<Option<Subtarget>, String> {
    let parts = text
        .split_once('/')
        .and_then(|(name, lanes)| Some((name, Wave::from_lanes(lanes.parse().ok()?)?)));
    let (name, wave) = parts
        .ok_or_else(|| format!("`{text}` is not a processor and wave size like `gfx942/64`"))?;
    Ok(Processor::from_name(name).map(|processor| Subtarget { processor, wave }))
}

/// Reads the op whose block starts `text`. Lines in errors count from the block's first.
pub(crate) fn op(text: &str, subtargets: &Arc<[Option<Subtarget>]>) -> Result<Op, FormatError> {
    let mut lines = text.lines().zip(1..);
    let mut words = lines.next().map_or("", |(line, _)| line).split(' ');
    let (Some("op"), Some(name)) = (words.next(), words.next()) else {
        return Err(FormatError {
            line: 1,
            message: "expected `op` and a name".into(),
        });
    };
    let mut op = Op {
        name: name.into(),
        pure: words.next() == Some("pure"),
        subtargets: subtargets.clone(),
        ..Op::default()
    };
    for (text, line) in lines {
        let read = match (text.strip_prefix("sig "), text.strip_prefix(' ')) {
            (Some(signature), _) => signature.parse().map(|signature| {
                op.forms.push(Form {
                    signature,
                    cases: BTreeMap::new(),
                })
            }),
            (_, Some(row)) => add_row(&mut op, row),
            _ => break,
        };
        read.map_err(|message| FormatError { line, message })?;
    }
    Ok(op)
}

fn add_row(op: &mut Op, text: &str) -> Result<(), String> {
    let mut words = text.split(' ');
    let cells = words.next().unwrap_or_default().as_bytes();
    if cells.len() != op.subtargets.len() {
        return Err(format!(
            "the row has {} cells for {} places",
            cells.len(),
            op.subtargets.len()
        ));
    }
    if let Some(&cell) = cells
        .iter()
        .find(|&&cell| cell != UNMEASURED && Outcome::from_symbol(cell).is_none())
    {
        return Err(format!("`{}` is not an outcome", cell.escape_ascii()));
    }
    let row = Row(cells.into());
    for name in words {
        match op.forms.last_mut() {
            Some(form) => form.cases.insert(
                Case::parse(name).ok_or(format!("`{name}` is not a case"))?,
                row.clone(),
            ),
            None => op.constructs.insert(name.to_owned(), row.clone()),
        };
    }
    Ok(())
}

/// The cells of the row of `block` that lists `case`, found without reading the others.
pub(crate) fn row_of<'a>(block: &'a str, case: &str) -> Option<&'a str> {
    let bytes = block.as_bytes();
    let word = format!(" {case}");
    let is_whole =
        |&offset: &usize| matches!(bytes.get(offset + word.len()), None | Some(b' ' | b'\n'));
    memchr::memmem::find_iter(bytes, &word)
        .filter(is_whole)
        .find_map(|offset| {
            let line = memchr::memrchr(b'\n', &bytes[..offset])? + 1;
            block.get(line + 1..offset)?.split(' ').next()
        })
}
