//! The operands and modifiers of a statement, as LLVM's `AMDGPUOperandSyntax` and
//! `AMDGPUModifierSyntax` describe them.

use super::expression::evaluate;

/// A file of numbered registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the variants are AMD's names")]
pub enum RegisterFile {
    Vgpr,
    Sgpr,
    Agpr,
}

named! {
    /// A register with a name of its own.
    Special {
        Vcc = "vcc",
        VccLo = "vcc_lo",
        VccHi = "vcc_hi",
        Exec = "exec",
        ExecLo = "exec_lo",
        ExecHi = "exec_hi",
        M0 = "m0",
        Scc = "scc",
        Null = "null",
    }
}

impl Special {
    /// Whether it is EXEC or VCC, or a half of one.
    pub fn is_lane_mask(self) -> bool {
        !matches!(self, Self::M0 | Self::Scc | Self::Null)
    }
}

/// What an operand names.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Term {
    /// `$2`: the register of that [`Binding`](super::Binding).
    Bound(usize),
    /// `v[4:7]`: `count` registers from `first`.
    Registers {
        file: RegisterFile,
        first: u32,
        count: u32,
    },
    /// A register with a name of its own.
    Special(Special),
    /// An integer: a literal, an expression, or a constant under a constraint such as `n`.
    Int(i64),
    /// A literal with a point or an exponent.
    Float(f64),
    /// `off`: no register.
    Off,
    /// A symbol, or anything else that is not understood here.
    Other,
}

impl Term {
    /// The register that the lower-case `name` spells.
    pub(super) fn of_register(name: &str) -> Option<Self> {
        if let Some(&special) = Special::ALL.iter().find(|it| it.name() == name) {
            return Some(Self::Special(special));
        }
        let files = [
            ("vgpr", RegisterFile::Vgpr),
            ("sgpr", RegisterFile::Sgpr),
            ("agpr", RegisterFile::Agpr),
            ("acc", RegisterFile::Agpr),
            ("v", RegisterFile::Vgpr),
            ("s", RegisterFile::Sgpr),
            ("a", RegisterFile::Agpr),
        ];
        let (numbers, file) = files
            .into_iter()
            .find_map(|(prefix, file)| Some((name.strip_prefix(prefix)?, file)))?;
        let number = |text| u16::try_from(evaluate(text)?).ok().map(u32::from);
        let (first, last) = match bracketed(numbers, "[", "]") {
            Some(range) => {
                let (first, last) = range.split_once(':').unwrap_or((range, range));
                (number(first)?, number(last)?)
            }
            None => {
                let only = numbers.parse::<u16>().ok()?.into();
                (only, only)
            }
        };
        let count = last.checked_sub(first)? + 1;
        Some(Self::Registers { file, first, count })
    }
}

/// An operand, with the modifiers that are written around it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AsmOperand {
    /// What it names.
    pub term: Term,
    /// `-x` or `neg(x)`, which applies after `abs`.
    pub neg: bool,
    /// `|x|` or `abs(x)`.
    pub abs: bool,
    /// `sext(x)`, for SDWA.
    pub sext: bool,
    /// `x.h`: the high 16 bits of the register. `Some(false)` is `x.l`.
    pub high_half: Option<bool>,
}

impl AsmOperand {
    /// `term` with no modifier.
    pub fn plain(term: Term) -> Self {
        Self {
            term,
            neg: false,
            abs: false,
            sext: false,
            high_half: None,
        }
    }

    /// The number of the binding that it names.
    pub fn bound(&self) -> Option<usize> {
        match self.term {
            Term::Bound(number) => Some(number),
            _ => None,
        }
    }

    /// The operand that `word` is. `None` for what is no operand, and so a modifier or a symbol.
    pub(super) fn parse(word: &str) -> Option<Self> {
        let mut operand = Self::plain(Term::Other);
        let mut word = bracketed(word, "lit(", ")").unwrap_or(word);
        if let Some(number) = number(word) {
            return Some(Self::plain(number));
        }
        if let Some(inner) = word.strip_prefix('-').or(bracketed(word, "neg(", ")")) {
            operand.neg = true;
            word = inner.trim();
        }
        if let Some(inner) = bracketed(word, "|", "|").or(bracketed(word, "abs(", ")")) {
            operand.abs = true;
            word = inner;
        }
        if let Some(inner) = bracketed(word, "sext(", ")") {
            operand.sext = true;
            word = inner;
        }
        if let Some((inner, half @ ("l" | "h"))) = word.rsplit_once('.') {
            operand.high_half = Some(half == "h");
            word = inner;
        }
        let bound = word.strip_prefix('$').and_then(|it| it.parse().ok());
        operand.term = match bound {
            Some(number) => Term::Bound(number),
            None if word == "off" => Term::Off,
            None => match number(word).or_else(|| Term::of_register(word)) {
                Some(term) => term,
                None if is_modifier(word) => return None,
                None => Term::Other,
            },
        };
        Some(operand)
    }
}

fn number(word: &str) -> Option<Term> {
    if let Some(value) = evaluate(word) {
        return Some(Term::Int(value));
    }
    let digits = word.trim_start_matches('-');
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    word.parse().ok().map(Term::Float)
}

/// Registers that [`Term`] has no variant for still count as operands.
fn is_modifier(word: &str) -> bool {
    let registers = ["v[", "s[", "a[", "src_", "ttmp", "flat_scratch", "xnack_"];
    word.starts_with(char::is_alphabetic) && !registers.iter().any(|it| word.starts_with(it))
}

fn bracketed<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    Some(text.strip_prefix(open)?.strip_suffix(close)?.trim())
}

/// `glc`, `offset:16`, `op_sel:[0,1]` or `vmcnt(0)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Modifier {
    /// Its name, in lower case.
    pub name: String,
    /// What follows the colon or stands in the parentheses, in lower case; empty for a flag.
    pub value: String,
}

impl Modifier {
    pub(super) fn parse(word: &str) -> Self {
        let (name, rest) = word.split_at(word.find([':', '(']).unwrap_or(word.len()));
        let value = bracketed(rest, "(", ")").unwrap_or(rest.trim_start_matches(':'));
        Self {
            name: name.trim().to_owned(),
            value: value.trim().to_owned(),
        }
    }

    /// Its value as an integer.
    pub fn int(&self) -> Option<i64> {
        evaluate(&self.value)
    }

    /// Its value as a list of integers: `[1,0,3,2]`.
    pub fn list(&self) -> Option<Vec<i64>> {
        let items = bracketed(&self.value, "[", "]")?.split(',');
        items.map(evaluate).collect()
    }

    /// A list of numbers of `width` bits each as one integer, the first in the lowest bits.
    pub fn packed(&self, width: u32) -> Option<u32> {
        let list = self.list().filter(|list| list.len() <= 8)?;
        let fields = list.into_iter().rev();
        Some(fields.fold(0, |all, it| all << width | it as u32 & ((1 << width) - 1)))
    }

    /// Its value as a macro's name and arguments: `swizzle(swap,16)`.
    pub(super) fn arguments(&self, name: &str) -> Option<Vec<&str>> {
        let inner = bracketed(self.value.strip_prefix(name)?.trim_start(), "(", ")")?;
        Some(inner.split(',').map(str::trim).collect())
    }
}
