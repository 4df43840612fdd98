//! The user's own list of what the fuzzer is not to generate or report.

use std::collections::BTreeSet;

use wavegate_check::names;
use wavegate_gpu::{Processor, Target};

const FORMAT: &str = "wavegate-suppress";
const VERSION: &str = "1";

/// A line of a suppression file that makes no sense.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct SuppressionError {
    /// From 1.
    pub line: u32,
    /// What is wrong.
    pub message: String,
}

/// The entries of suppression files.
#[derive(Clone, Debug, Default)]
pub struct Suppressions {
    /// An op's name, or its start and a `*`, with the processors on which it counts; none means all.
    ops: Vec<(String, Vec<Processor>)>,
    messages: Vec<String>,
}

impl Suppressions {
    /// Adds the entries of one file. `known` has every op that the generator can make.
    pub fn add(&mut self, text: &str, known: &BTreeSet<&str>) -> Result<(), SuppressionError> {
        let lines = (1..).zip(text.lines().map(str::trim));
        let mut entries = lines.filter(|(_, text)| !text.is_empty() && !text.starts_with('#'));
        entries.try_for_each(|(line, text)| {
            self.entry(text, known)
                .map_err(|message| SuppressionError { line, message })
        })
    }

    fn entry(&mut self, text: &str, known: &BTreeSet<&str>) -> Result<(), String> {
        if let Some(words) = text.strip_prefix("message ") {
            self.messages.push(words.trim().to_owned());
            return Ok(());
        }
        let words: Vec<&str> = text
            .split_whitespace()
            .take_while(|word| !word.starts_with('#'))
            .collect();
        let (name, targets) = match words[..] {
            [FORMAT, VERSION] => return Ok(()),
            [FORMAT, ..] => return Err(format!("only version {VERSION} of {FORMAT} is known")),
            ["op", name] | [name] => (name, Vec::new()),
            ["op", name, "on", list] | [name, "on", list] => (
                name,
                Target::parse_list(list).map_err(|error| error.to_string())?,
            ),
            _ => return Err("expected `op NAME`, `op NAME on TARGETS` or `message TEXT`".into()),
        };
        let pattern = match name.strip_suffix('*') {
            Some(start) => ["", "llvm.", "llvm.amdgcn."]
                .map(|prefix| format!("{prefix}{start}"))
                .into_iter()
                .find(|start| known.iter().any(|op| op.starts_with(start)))
                .map(|start| start + "*"),
            None => known
                .get(name)
                .copied()
                .or_else(|| names::exact(known, name))
                .map(str::to_owned),
        };
        let unknown = || {
            let near =
                names::suggestion(known, name).map(|near| format!("; did you mean `{near}`?"));
            format!(
                "there is no op `{}`{}",
                name.chars().take(80).collect::<String>().escape_debug(),
                near.unwrap_or_default()
            )
        };
        self.ops.push((
            pattern.ok_or_else(unknown)?,
            targets.iter().map(|target| target.processor).collect(),
        ));
        Ok(())
    }

    /// Whether `op` is not to be generated for `processor`.
    pub fn has_op(&self, op: &str, processor: Processor) -> bool {
        self.ops.iter().any(|(pattern, processors)| {
            let is_named = pattern
                .strip_suffix('*')
                .map_or(pattern == op, |start| op.starts_with(start));
            is_named && (processors.is_empty() || processors.contains(&processor))
        })
    }

    /// Whether a failure with this message is not to be reported.
    pub fn has_message(&self, message: &str) -> bool {
        self.messages.iter().any(|words| message.contains(words))
    }
}
