//! Writes an output file whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::path::Path;

use crate::{Error, Result};

/// Writes `bytes` to a file beside `path` and renames that into place.
///
/// A file that is replaced keeps its mode. A device or pipe, such as `/dev/null`, is written
/// directly, and a symbolic link is followed.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = match fs::metadata(path) {
        Ok(existing) if !existing.is_file() => fs::write(path, bytes),
        Ok(existing) => fs::canonicalize(path)
            .and_then(|real| replace(&real, bytes, Some(existing.permissions()))),
        Err(_) => replace(path, bytes, None),
    };
    written.map_err(|error| Error::write(path, error))
}

/// Refuses an `output` that is the file `input`.
pub fn keep_apart(input: &Path, output: &Path) -> Result<()> {
    match (input.canonicalize(), output.canonicalize()) {
        (Ok(read), Ok(written)) if read == written && read.is_file() => Err(Error::Usage(format!(
            "the output {} is the input; name another file",
            output.display()
        ))),
        _ => Ok(()),
    }
}

fn replace(path: &Path, bytes: &[u8], mode: Option<Permissions>) -> io::Result<()> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    // Opened like any other file, since a temporary file's default mode would hide it from other users.
    let mut file = tempfile::Builder::new()
        .prefix(".wavegate")
        .make_in(folder, |at| fs::File::create_new(at))?;
    if let Some(mode) = mode {
        file.as_file().set_permissions(mode)?;
    }
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_replaced_and_nothing_else_is_left() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out é.ll");
        write_file(&path, b"one").unwrap();
        write_file(&path, b"two").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"two");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_replaced_file_keeps_its_mode() {
        use std::os::unix::fs::PermissionsExt;

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.ll");
        for mode in [0o600, 0o755, 0o664] {
            fs::write(&path, b"one").unwrap();
            fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
            write_file(&path, b"two").unwrap();
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
        }
    }

    #[test]
    fn a_missing_folder_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let error = write_file(&folder.path().join("absent/out.ll"), b"").unwrap_err();
        assert!(error.to_string().contains("absent/out.ll"), "{error}");
    }
}
