//! `wavegate __worker`: the process in which a compiler runs. It is not for people.

use wavegate_driver::{Error, Result};

use crate::Exit;

pub(crate) fn run() -> Result<Exit> {
    wavegate_toolchain::serve().map_err(|error| {
        Error::Usage(format!("only wavegate itself can start a worker: {error}"))
    })?;
    Ok(Exit::Done)
}
