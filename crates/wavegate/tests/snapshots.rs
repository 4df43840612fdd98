//! File tests of what `check`, `fix` and `lower` write.
//!
//! Each line of `tests/snapshots/COMMAND/NAME.args` holds the arguments of one run of that command, from the
//! root of the repository. `NAME.snap` beside it holds what the runs print, and how they exit.
//! `INSTA_UPDATE=always cargo test -p wavegate snapshots` rewrites the snapshots.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use wavegate_testkit::repository;

use crate::support::{Folder, finish};

#[test]
fn check() {
    compare_all("check");
}

#[test]
fn fix() {
    compare_all("fix");
}

#[test]
fn lower() {
    compare_all("lower");
}

fn compare_all(command: &str) {
    let folder = repository().join("tests/snapshots").join(command);
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(&folder);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings
        .set_description("`INSTA_UPDATE=always cargo test -p wavegate snapshots` rewrites this");
    let _bound = settings.bind_to_scope();

    let files = argument_files(&folder);
    assert!(!files.is_empty(), "{} holds no test", folder.display());
    for file in files {
        let name = file.file_stem().unwrap().to_str().unwrap();
        insta::assert_snapshot!(name, transcript(command, &file));
    }
}

fn argument_files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|own| own == "args"))
        .collect();
    files.sort();
    files
}

/// Runs `command` once for each line of `file`.
fn transcript(command: &str, file: &Path) -> String {
    let scratch = Folder::new();
    let mut text = String::new();
    for arguments in fs::read_to_string(file).unwrap().lines() {
        let line = format!("{command} {arguments}");
        let ran = finish(scratch.command(&line).current_dir(repository()));
        write!(text, "$ wavegate {line}\n{}", ran.out).unwrap();
        if !ran.err.is_empty() {
            write!(text, "[standard error]\n{}", ran.err).unwrap();
        }
        writeln!(text, "[exit {}]\n", ran.exit).unwrap();
    }
    text
}
