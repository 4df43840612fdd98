//! A table that `measure` wrote.

use std::path::Path;

use wavegate_diagnostic::Location;
use wavegate_table::Table;

use crate::{Error, Input, Result};

/// Reads the table in the file `path`.
pub(crate) fn read_table(path: &Path) -> Result<Table> {
    let input = Input::read(path)?;
    Table::parse(&input.text).map_err(|error| {
        let place = Location::new(input.name, error.line as u32, 0);
        Error::input(place, error.message)
    })
}
