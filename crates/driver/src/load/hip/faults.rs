//! Reads clang's errors, and tells those that are the target's from those of an ill-formed source.

use wavegate_diagnostic::{Diagnostic, Location};
use wavegate_gpu::Target;

use super::clang::Clang;
use super::rocm::GET_HEADERS;
use crate::load::tools::parse_place;
use crate::{Error, Result, codes, source};

/// Words of clang's errors that mean a well-formed kernel asks what the target cannot do.
/// Source: `DiagnosticFrontendKinds.td`, `DiagnosticSemaKinds.td` and `DiagnosticDriverKinds.td`.
const KINDS: [(&str, Kind); 9] = [
    ("static assertion failed", Kind::Authored),
    ("static_assert failed", Kind::Authored),
    ("needs target feature", Kind::Feature),
    ("invalid size value", Kind::Size),
    ("is outside the valid range", Kind::Range),
    ("must be a constant integer", Kind::NotConstant),
    ("in asm", Kind::Assembly),
    ("invalid target ID", Kind::Processor),
    ("unsupported HIP gpu architecture", Kind::Processor),
];
/// Clang's category of `#error`, whose words are the author's.
const USER_DEFINED: &str = "User-Defined Issue";
/// How the notes start that lead from an error to the code that asked for it.
const CALLER_NOTES: [&str; 2] = ["in instantiation of", "called by"];

/// What is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// The target lacks a builtin.
    Feature,
    /// It has no direct copy of this size.
    Size,
    /// An immediate of a builtin is out of its range.
    Range,
    /// An immediate of a builtin is no constant.
    NotConstant,
    Assembly,
    /// This clang does not know the processor.
    Processor,
    /// An `#error` or a `static_assert`.
    Authored,
}

/// One error of clang that is the target's.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Fault {
    pub kind: Kind,
    pub message: String,
    /// Its place, and then those of the callers that clang names.
    pub frames: Vec<Location>,
}

/// One `error:` line, with the places of its notes.
struct Reported<'e> {
    message: &'e str,
    category: &'e str,
    frames: Vec<Location>,
}

impl Fault {
    /// The faults in `errors`, which `clang` printed. It is an error if the source is ill-formed.
    pub fn all_of(clang: &Clang, errors: &str) -> Result<Vec<Self>> {
        let mut faults: Vec<Self> = Vec::new();
        for reported in read(clang, errors) {
            match reported.kind() {
                Some(kind) => faults.push(Self {
                    kind,
                    message: reported.message.to_owned(),
                    frames: reported.frames,
                }),
                // Code that its author has refused for a target need not make sense there.
                None if faults.iter().any(|fault| fault.kind == Kind::Authored) => {}
                None => return Err(ill_formed(clang, reported)),
            }
        }
        if faults.is_empty() {
            return Err(Error::Tool(format!(
                "{} failed on {}: {}",
                clang.program.display(),
                clang.source.name,
                errors.trim_end()
            )));
        }
        Ok(faults)
    }

    /// The finding, with no place yet.
    pub fn diagnostic(&self, target: Target) -> Diagnostic {
        let code = match self.kind {
            Kind::Feature => codes::UNSUPPORTED_OP,
            Kind::Size | Kind::Range => codes::UNSUPPORTED_IMMEDIATE,
            Kind::NotConstant => codes::RUNTIME_IMMEDIATE,
            Kind::Assembly => codes::INLINE_ASM,
            Kind::Processor => codes::UNKNOWN_PROCESSOR,
            Kind::Authored => codes::COMPILE_FAILED,
        };
        let processor = target.processor.name();
        let message = format!("clang refuses this for {processor}: {}", self.message);
        Diagnostic::error(code, message).with_target(processor)
    }

    /// The finding at the places that clang gave, in the file `name`. As in IR, the author's line is the
    /// innermost frame in the file of the outermost.
    pub fn as_reported(&self, name: &str, target: Target) -> Diagnostic {
        let outermost = self.frames.last().map(|frame| &frame.file);
        let mut frames = self.frames.iter();
        let own = frames.position(|frame| Some(&frame.file) == outermost);
        Diagnostic {
            source: own.map(|index| self.frames[index].clone()),
            inlined_from: self.frames[..own.unwrap_or(0)].to_vec(),
            ..self.diagnostic(target).at(Location::new(name, 0, 0))
        }
    }
}

impl Reported<'_> {
    fn kind(&self) -> Option<Kind> {
        if self.category == USER_DEFINED {
            return Some(Kind::Authored);
        }
        let mut kinds = KINDS.iter();
        let (_, kind) = kinds.find(|(words, _)| self.message.contains(words))?;
        Some(*kind)
    }
}

fn read<'e>(clang: &Clang, errors: &'e str) -> Vec<Reported<'e>> {
    let place_of = |text: &str| {
        let place = Location {
            directory: clang.directory().map(|folder| folder.display().to_string()),
            ..parse_place(text)?
        };
        Some(source::quoted(place, &clang.source.name))
    };
    let mut all: Vec<Reported> = Vec::new();
    for line in errors.lines() {
        if let Some((place, note)) = line.split_once(": note: ") {
            if let Some(last) = all.last_mut()
                && CALLER_NOTES.iter().any(|start| note.starts_with(start))
            {
                last.frames.extend(place_of(place));
            }
        } else if let Some((place, words)) = line.split_once("error: ") {
            let (message, category) = split_category(words);
            // This only says that the list was cut short.
            if !message.starts_with("too many errors emitted") {
                all.push(Reported {
                    message,
                    category,
                    frames: Vec::from_iter(place_of(place)),
                });
            }
        }
    }
    all
}

/// Splits `words [Semantic Issue]`.
fn split_category(words: &str) -> (&str, &str) {
    let inside = words
        .strip_suffix(']')
        .filter(|rest| rest.ends_with("Issue"));
    let parts = inside.and_then(|rest| rest.rsplit_once('['));
    parts.map_or((words, ""), |(message, category)| {
        (message.trim_end(), category)
    })
}

fn ill_formed(clang: &Clang, reported: Reported) -> Error {
    let message = format!(
        "{} cannot compile this for {}: {}",
        clang.program.display(),
        clang.target,
        reported.message
    );
    let mut error = Diagnostic::error(codes::BAD_INPUT, message);
    error.help = advice(clang, reported.message);
    let mut place = reported.frames.into_iter().next();
    if let Some(place) = &mut place {
        clang.source.name_file(place);
    }
    let place = place.unwrap_or_else(|| Location::new(&clang.source.name, 0, 0));
    Error::Input(Box::new(error.at(place)))
}

/// What to install or set, where something is missing.
fn advice(clang: &Clang, message: &str) -> Option<String> {
    let missing = message.strip_suffix("' file not found");
    let header = missing.map(|words| words.trim_start_matches('\''));
    match (header, &clang.headers) {
        (Some(header), Some(root)) if header.starts_with("hip/") => Some(format!(
            "the headers in {} lack it; {GET_HEADERS}",
            root.display()
        )),
        (Some(header), None) if header.starts_with("hip/") => Some(GET_HEADERS.into()),
        (Some(_), _) => Some(
            "install the library that has this header, and name its folder after `--`, as in \
             `-- -Iinclude`; `check -p BUILD` takes a project's own flags"
                .into(),
        ),
        (None, None) if message.contains("'__global__'") || message.contains("'__device__'") => {
            Some(GET_HEADERS.into())
        }
        (None, _) => None,
    }
}
