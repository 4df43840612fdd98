//! Finds the kernels in a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::input::read_bytes;
use crate::load::{CXX_EXTENSIONS, has_extension};
use crate::{Error, Result};

/// The files that always hold GPU code.
pub(super) const EXTENSIONS: [&str; 7] = ["ll", "bc", "hip", "cu", "mlir", "ckdsl", "ckir"];

/// Words that only HIP has. They mark device code, or launch it.
const HIP_WORDS: [&str; 6] = [
    "__global__",
    "__attribute__((global))",
    "__attribute__((amdgpu_kernel))",
    "<<<",
    "hipLaunchKernelGGL",
    "__device__",
];
/// How many files are read to tell whether one is HIP.
const MAX_INCLUDED_FILES: usize = 64;

/// Whether a file called `path` can hold GPU code.
pub(super) fn is_candidate(path: &Path) -> bool {
    has_extension(path, &EXTENSIONS) || has_extension(path, &CXX_EXTENSIONS)
}

/// The candidates below `folder` in sorted order, without hidden and ignored files.
pub(super) fn files_in(folder: &Path) -> Vec<Result<PathBuf>> {
    let walk = ignore::WalkBuilder::new(folder)
        .parents(false)
        .sort_by_file_path(Path::cmp)
        .build();
    let mut files = Vec::new();
    for entry in walk {
        match entry.map(ignore::DirEntry::into_path) {
            Ok(path) if is_candidate(&path) && path.is_file() => files.push(Ok(path)),
            Ok(_) => {}
            Err(error) => files.push(Err(Error::read(folder, io::Error::other(error)))),
        }
    }
    files
}

/// Whether `path` is C++ with no sign of device code, in itself or in what it includes from beside it.
pub(super) fn is_host_code(path: &Path) -> bool {
    if !has_extension(path, &CXX_EXTENSIONS) {
        return false;
    }
    let mut open = vec![path.to_owned()];
    let mut seen = HashSet::new();
    while let Some(file) = open.pop() {
        if seen.len() == MAX_INCLUDED_FILES || !seen.insert(fs::canonicalize(&file).ok()) {
            continue;
        }
        // The job that reads the file says why it cannot.
        let Ok(bytes) = read_bytes(&file) else {
            return false;
        };
        let text = String::from_utf8_lossy(&bytes);
        for line in code_lines(&text) {
            if !line.starts_with("#define") && HIP_WORDS.iter().any(|word| line.contains(word)) {
                return false;
            }
            let included = quoted_include(&line).map(|name| file.with_file_name(name));
            open.extend(included.filter(|header| header.is_file()));
        }
    }
    true
}

/// The lines of C++ `text`, without comments and blanks, and with no string but the name of an include.
fn code_lines(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    let mut rest = text.trim_start_matches('\u{feff}');
    while let Some(character) = rest.chars().next() {
        let after = &rest[character.len_utf8()..];
        rest = match character {
            '/' if after.starts_with('/') => &after[after.find('\n').unwrap_or(after.len())..],
            '/' if after.starts_with('*') => {
                after[1..].split_once("*/").map_or("", |(_, code)| code)
            }
            '"' if !line.starts_with("#include") => after_string(after),
            '\n' => {
                lines.push(std::mem::take(&mut line));
                after
            }
            _ if character.is_whitespace() && !line.starts_with("#include\"") => after,
            _ => {
                line.push(character);
                after
            }
        };
    }
    lines.push(line);
    lines
}

/// What follows the string that `text` is the inside of. A string ends with its line at the latest.
fn after_string(text: &str) -> &str {
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '"' => return &text[at + 1..],
            '\n' => return &text[at..],
            _ => {}
        }
    }
    ""
}

fn quoted_include(line: &str) -> Option<&str> {
    line.strip_prefix("#include\"")?.split('"').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_strings_are_no_code() {
        let text = "# include \"a b.h\" // x\nf(\"__global__ \\\" \"); /* <<<\n */ g <<< 1 >>> ()";
        assert_eq!(code_lines(text), ["#include\"a b.h\" ", "f();g<<<1>>>()"]);
    }
}
