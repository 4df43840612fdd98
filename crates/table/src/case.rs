//! The names of an intrinsic's measured cases.
//!
//! The plain case of an overload has per-lane operands (descriptors are uniform), valid immediates
//! and a used result. Every other case differs from a plain one in one respect.

use std::fmt;

/// How a case differs from the plain one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variation {
    /// The result is not used.
    Unused,
    /// All operands are uniform.
    Uniform,
    /// All operands are constants.
    Constant,
    /// This operand is per-lane and the others are uniform.
    Lane(usize),
    /// This immediate has this value.
    Immediate(usize, i64),
}

/// One measured case of an intrinsic. It prints as `v4f32`, `v4f32:uniform`, `*:#2=16` or `v8i32,v6i32#3=0#4=2`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Case {
    /// The short types in the slots, or `None` where the case holds for every working overload.
    pub types: Option<Vec<String>>,
    /// The immediates whose legal values depend on the types, as position and value.
    pub selectors: Vec<(usize, i64)>,
    /// How it differs from the plain case.
    pub variation: Option<Variation>,
}

impl Case {
    /// The plain case of an overload without selectors.
    pub fn plain(types: Vec<String>) -> Self {
        Self {
            types: Some(types),
            selectors: Vec::new(),
            variation: None,
        }
    }

    /// This case's overload, with `variation`.
    pub fn varied(&self, variation: Variation) -> Self {
        Self {
            variation: Some(variation),
            ..self.clone()
        }
    }

    /// `variation` of any overload that works.
    pub fn of_any_overload(variation: Variation) -> Self {
        Self {
            types: None,
            selectors: Vec::new(),
            variation: Some(variation),
        }
    }

    /// Reads a case's name. A construct's case is free text, and is not read this way.
    pub fn parse(text: &str) -> Option<Self> {
        let assignment = |text: &str| {
            let (position, value) = text.split_once('=')?;
            Some((position.parse().ok()?, value.parse().ok()?))
        };
        let (overload, variation) = text.split_once(':').unwrap_or((text, ""));
        let variation = match variation {
            "" => None,
            "unused" => Some(Variation::Unused),
            "uniform" => Some(Variation::Uniform),
            "const" => Some(Variation::Constant),
            other => Some(match other.strip_prefix("lane") {
                Some(position) => Variation::Lane(position.parse().ok()?),
                None => assignment(other.strip_prefix('#')?)
                    .map(|(position, value)| Variation::Immediate(position, value))?,
            }),
        };
        let mut parts = overload.split('#');
        let types = match parts.next()? {
            "*" => None,
            "-" => Some(Vec::new()),
            list => Some(list.split(',').map(str::to_owned).collect()),
        };
        Some(Self {
            types,
            selectors: parts.map(assignment).collect::<Option<_>>()?,
            variation,
        })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.types.as_deref() {
            None => f.write_str("*")?,
            Some([]) => f.write_str("-")?,
            Some(types) => f.write_str(&types.join(","))?,
        }
        for (position, value) in &self.selectors {
            write!(f, "#{position}={value}")?;
        }
        match self.variation {
            None => Ok(()),
            Some(Variation::Unused) => f.write_str(":unused"),
            Some(Variation::Uniform) => f.write_str(":uniform"),
            Some(Variation::Constant) => f.write_str(":const"),
            Some(Variation::Lane(position)) => write!(f, ":lane{position}"),
            Some(Variation::Immediate(position, value)) => write!(f, ":#{position}={value}"),
        }
    }
}
