//! Finds the source files that debug information names, so that diagnostics can quote them.

use std::collections::HashMap;
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use wavegate_diagnostic::{Diagnostic, Location};

/// A larger file is not source code, and is not quoted.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// The source files of one input, each read once.
struct Sources<'a> {
    input: &'a Path,
    read: HashMap<(Option<String>, String), Option<Source>>,
}

struct Source {
    path: PathBuf,
    lines: Vec<String>,
}

/// Adds the text of each source line, where its file is found. `input` is the path of the checked file.
pub fn quote_sources(diagnostics: &mut [Diagnostic], input: &str) {
    let mut sources = Sources {
        input: Path::new(input),
        read: HashMap::new(),
    };
    for diagnostic in diagnostics {
        let places = diagnostic.source.iter_mut();
        for place in places.chain(&mut diagnostic.inlined_from) {
            sources.quote(place);
        }
    }
}

/// `place` with the text of its line, if its file is found.
pub(crate) fn quoted(mut place: Location, input: &str) -> Location {
    Sources {
        input: Path::new(input),
        read: HashMap::new(),
    }
    .quote(&mut place);
    place
}

impl Sources<'_> {
    fn quote(&mut self, place: &mut Location) {
        let key = (place.directory.clone(), place.file.clone());
        let Some(source) = self
            .read
            .entry(key)
            .or_insert_with(|| find(self.input, place))
        else {
            return;
        };
        place.found_at = Some(source.path.display().to_string());
        place.text = (place.line as usize)
            .checked_sub(1)
            .and_then(|index| source.lines.get(index))
            .cloned();
    }
}

/// Looks where the file was at compile time, taking a relative folder to start beside the input, and then
/// for a file of that name beside the input.
fn find(input: &Path, place: &Location) -> Option<Source> {
    let beside = input.parent().unwrap_or(Path::new(""));
    let directory = place.directory.as_deref().unwrap_or_default();
    let compiled = Path::new(directory).join(&place.file);
    let candidates = [
        beside.join(&compiled),
        compiled.clone(),
        beside.join(compiled.file_name()?),
    ];
    candidates.iter().find_map(|path| read(path))
}

fn read(path: &Path) -> Option<Source> {
    let file = fs::metadata(path).ok()?;
    if !file.is_file() || file.len() > MAX_SOURCE_BYTES {
        return None;
    }
    let bytes = fs::read(path).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').lines();
    Some(Source {
        path: from_here(path),
        lines: lines.map(str::to_owned).collect(),
    })
}

/// `path` as an absolute one whose folders have no `..` and no link in them, if it is there.
pub(crate) fn normalised(path: &Path) -> PathBuf {
    let absolute = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    // A file that is a link keeps its own place, from which its includes are looked for.
    let real = match (absolute.parent(), absolute.file_name()) {
        (Some(folder), Some(name)) if !absolute.is_dir() => {
            folder.canonicalize().map(|folder| folder.join(name))
        }
        _ => absolute.canonicalize(),
    };
    real.unwrap_or(absolute)
}

/// `path` from the current folder if it lies below that, else from the root.
pub(crate) fn from_here(path: &Path) -> PathBuf {
    let path = normalised(path);
    let here = env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(&path).to_owned()
}
