//! Joins the tables of shards.

use std::collections::BTreeMap;

use wavegate_table::{Header, Legality, Table};

use crate::error::{Error, Result};

/// One table with the ops of all `parts`. `complete` says that together they are the whole measurement.
pub fn merge(parts: &[Table], complete: bool) -> Result<String> {
    let header = |table: &Table| Header {
        complete,
        ..table.header().clone()
    };
    let first = parts
        .first()
        .ok_or_else(|| Error::Request("there is no table to merge".into()))?;
    if parts.iter().any(|part| header(part) != header(first)) {
        return Err(Error::Request(
            "the tables are of different compilers or targets, so they are not shards of one"
                .into(),
        ));
    }
    let ops = parts.iter().flat_map(|part| {
        part.names()
            .into_iter()
            .filter_map(|name| Some((name, part.op(name)?)))
    });
    Ok(wavegate_table::write(
        &header(first),
        ops.collect::<BTreeMap<_, _>>().values().map(|op| &**op),
    ))
}
