//! What a user writes after `--target`: a target id or a product name, or a list of them.

use std::fmt;
use std::str::FromStr;

use crate::Processor;

/// Words of a product's full name that do not tell products apart, in the order they come.
const BRAND_WORDS: [&str; 6] = ["amd", "instinct", "radeon", "ai", "pro", "rx"];

/// The furthest, in edits, that a name may be from the one suggested for it.
const MAX_SUGGESTION_DISTANCE: usize = 2;

/// A processor and the settings of its target id. `None` means that the code suits either setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// The processor.
    pub processor: Processor,
    /// `sramecc+` or `sramecc-`.
    pub sramecc: Option<bool>,
    /// `xnack+` or `xnack-`.
    pub xnack: Option<bool>,
}

/// Why a text names no target.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    /// Nothing was named.
    #[error("the target is empty; name one, such as `gfx942` or `mi300x`")]
    Empty,
    /// Neither a processor nor a product.
    #[error("unknown target `{name}`; {}`wavegate targets` lists the known ones, from gfx900 up",
        .suggestion.map(|near| format!("did you mean `{near}`? ")).unwrap_or_default())]
    Unknown {
        /// What was written.
        name: String,
        /// A known name close to it.
        suggestion: Option<&'static str>,
    },
    /// Something after a colon is no setting.
    #[error("unknown target setting `{0}`; expected `sramecc+`, `sramecc-`, `xnack+` or `xnack-`")]
    UnknownSetting(String),
    /// The processor lacks the setting.
    #[error("{0} has no `{1}` setting")]
    UnsupportedSetting(Processor, &'static str),
    /// A setting is both on and off.
    #[error("the target turns `{0}` both on and off")]
    ConflictingSetting(&'static str),
}

impl Target {
    /// Reads targets separated by `,` or `;`, in order and without repeats.
    pub fn parse_list(text: &str) -> Result<Vec<Target>, TargetError> {
        let mut targets = Vec::new();
        for item in text
            .split([',', ';'])
            .filter(|item| !item.trim().is_empty())
        {
            let target = item.parse()?;
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        if targets.is_empty() {
            return Err(TargetError::Empty);
        }
        Ok(targets)
    }

    /// The settings as LLVM features, such as `+sramecc` and `-xnack`.
    pub fn features(self) -> Vec<String> {
        self.settings()
            .map(|(name, sign)| format!("{sign}{name}"))
            .collect()
    }

    fn settings(self) -> impl Iterator<Item = (&'static str, char)> {
        [("sramecc", self.sramecc), ("xnack", self.xnack)]
            .into_iter()
            .filter_map(|(name, on)| Some((name, if on? { '+' } else { '-' })))
    }

    fn apply(&mut self, setting: &str) -> Result<(), TargetError> {
        let (name, supported, slot) = match setting.to_ascii_lowercase().as_str() {
            "sramecc+" | "sramecc-" => ("sramecc", self.processor.has_sramecc(), &mut self.sramecc),
            "xnack+" | "xnack-" => ("xnack", self.processor.has_xnack(), &mut self.xnack),
            _ => return Err(TargetError::UnknownSetting(setting.to_owned())),
        };
        if !supported {
            return Err(TargetError::UnsupportedSetting(self.processor, name));
        }
        let on = setting.ends_with('+');
        if slot.replace(on) == Some(!on) {
            return Err(TargetError::ConflictingSetting(name));
        }
        Ok(())
    }
}

impl From<Processor> for Target {
    fn from(processor: Processor) -> Target {
        Target {
            processor,
            sramecc: None,
            xnack: None,
        }
    }
}

impl FromStr for Target {
    type Err = TargetError;

    fn from_str(text: &str) -> Result<Target, TargetError> {
        let mut parts = text.split(':').map(str::trim);
        let mut target = Target::from(find_processor(parts.next().unwrap_or_default())?);
        parts.try_for_each(|setting| target.apply(setting))?;
        Ok(target)
    }
}

/// Prints the canonical target id, such as `gfx942:sramecc+:xnack-`.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.processor)?;
        self.settings()
            .try_for_each(|(name, sign)| write!(f, ":{name}{sign}"))
    }
}

fn find_processor(name: &str) -> Result<Processor, TargetError> {
    if name.is_empty() {
        return Err(TargetError::Empty);
    }
    if let Some(processor) = Processor::from_name(name) {
        return Ok(processor);
    }
    let key = lookup_key(name);
    match known_names().find(|(known, _)| lookup_key(known) == key) {
        Some((_, processor)) => Ok(processor),
        None => Err(TargetError::Unknown {
            name: name.to_owned(),
            suggestion: suggest(&key),
        }),
    }
}

fn known_names() -> impl Iterator<Item = (&'static str, Processor)> {
    Processor::all().flat_map(|processor| {
        std::iter::once(processor.name())
            .chain(processor.products().iter().copied())
            .map(move |name| (name, processor))
    })
}

/// Makes `AMD Radeon RX 7900 XTX`, `rx7900xtx` and `7900-xtx` the same.
fn lookup_key(name: &str) -> String {
    let squeezed = name.to_ascii_lowercase().replace([' ', '-', '_'], "");
    BRAND_WORDS
        .iter()
        .fold(squeezed.as_str(), |rest, word| {
            rest.strip_prefix(word).unwrap_or(rest)
        })
        .to_owned()
}

fn suggest(key: &str) -> Option<&'static str> {
    known_names()
        .filter(|(_, processor)| !processor.is_retired())
        .filter_map(|(name, _)| {
            let known = lookup_key(name);
            if known.strip_prefix("gfx") == Some(key) {
                return Some((0, name));
            }
            (known.len().abs_diff(key.len()) <= MAX_SUGGESTION_DISTANCE)
                .then(|| (strsim::osa_distance(key, &known), name))
        })
        .filter(|&(distance, _)| distance <= MAX_SUGGESTION_DISTANCE.min(key.len() / 3))
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        match Target::parse_list(text) {
            Ok(targets) => targets
                .iter()
                .map(Target::to_string)
                .collect::<Vec<_>>()
                .join(" "),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn ids_products_and_lists_are_read_in_any_case() {
        assert_eq!(read("GFX942:XNACK-:sramecc+"), "gfx942:sramecc+:xnack-");
        assert_eq!(
            read("mi300x; gfx942, Gfx11-Generic;"),
            "gfx942 gfx11-generic"
        );
        assert_eq!(read("AMD Radeon RX 7900 XTX,rx9070xt"), "gfx1100 gfx1201");
        assert_eq!(read("Radeon AI PRO R9700,strix-halo"), "gfx1201 gfx1151");
    }

    #[test]
    fn no_two_processors_share_a_name() {
        for (name, processor) in known_names() {
            assert_eq!(find_processor(name), Ok(processor), "{name}");
        }
    }

    #[test]
    fn errors_name_the_cause() {
        assert!(read("gfx9422").contains("did you mean `gfx942`?"));
        assert!(read("942").contains("did you mean `gfx942`?"));
        assert!(!read("sm_90").contains("did you mean"));
        assert!(read(" ,").contains("empty"));
        assert!(read("gfx942:xnack").contains("unknown target setting `xnack`"));
        assert!(read("gfx942:xnack+:xnack-").contains("both on and off"));
        assert_eq!(read("gfx1100:xnack+"), "gfx1100 has no `xnack` setting");
    }
}
