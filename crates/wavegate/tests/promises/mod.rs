//! The two promises: a program written against release 0.1.0 keeps working, and what it stored still opens.
//!
//! The lists and files in `tests/promises` were written by that release, and are never rewritten. A failure
//! here is mended in the product. `tests/python/test_promises.py` holds the Python program.

mod command_line;
mod rust_program;
mod stored_files;

use std::fs;

use wavegate_testkit::repository;

use crate::support::Folder;

/// The text of a file in `tests/promises`.
fn released(name: &str) -> String {
    fs::read_to_string(repository().join("tests/promises").join(name)).unwrap()
}

/// A scratch folder that holds a copy of every stored file.
fn folder_of_stored_files() -> Folder {
    let folder = Folder::new();
    for entry in fs::read_dir(repository().join("tests/promises/stored")).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        folder.write(&name, fs::read(entry.path()).unwrap());
    }
    folder
}
