//! Links an object into a loadable code object.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use crate::Error;
use crate::backend::program::shell_status;

/// The code object that `linker`, an `lld`, makes of `object`; or its complaint about the object.
pub fn link(linker: &Path, object: &[u8]) -> Result<Result<Vec<u8>, String>, Error> {
    let in_folder = |source| Error::TemporaryFolder { source };
    let folder = tempfile::tempdir().map_err(in_folder)?;
    let input = folder.path().join("kernel.o");
    let output = folder.path().join("kernel.hsaco");
    fs::write(&input, object).map_err(in_folder)?;

    let unusable = |error: io::Error| Error::Unusable {
        path: linker.into(),
        reason: error.to_string(),
    };
    let ended = Command::new(linker)
        .args(["-flavor", "gnu", "-shared", "--threads=1", "-o"])
        .args([&output, &input])
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .stdin(Stdio::null())
        .output()
        .map_err(unusable)?;
    Error::unless_killed(linker.display(), shell_status(ended.status))?;
    if !ended.status.success() {
        let complaint = String::from_utf8_lossy(&ended.stderr);
        return Ok(Err(format!("{}\n{}", complaint.trim(), ended.status)));
    }
    fs::read(output).map(Ok).map_err(unusable)
}
