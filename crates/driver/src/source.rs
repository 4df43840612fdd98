//! Finds the source files that debug information names, so that diagnostics can quote them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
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
        diagnostic
            .source
            .iter_mut()
            .chain(&mut diagnostic.inlined_from)
            .for_each(|place| sources.quote(place));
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
    let compiled = Path::new(place.directory.as_deref().unwrap_or_default()).join(&place.file);
    let here = env::current_dir().unwrap_or_default();
    [
        beside.join(&compiled),
        compiled.clone(),
        beside.join(compiled.file_name()?),
    ]
    .into_iter()
    .find_map(|path| {
        fs::metadata(&path)
            .ok()
            .filter(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES)?;
        let text = String::from_utf8_lossy(&fs::read(&path).ok()?).into_owned();
        let parts = path.strip_prefix(&here).unwrap_or(&path).components();
        Some(Source {
            path: parts.filter(|part| part.as_os_str() != ".").collect(),
            lines: text
                .trim_start_matches('\u{feff}')
                .lines()
                .map(str::to_owned)
                .collect(),
        })
    })
}
