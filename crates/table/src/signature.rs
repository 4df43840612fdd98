//! An intrinsic's signature, with `$0`, `$1`, ... for its overloaded types.

use std::{fmt, str::FromStr};

use crate::{Argument, Operand, Usage, types};

/// Stands for a type that LLVM derives from an overloaded one: in every measured intrinsic, its `i1` flags.
const DERIVED: &str = "?";

/// One parameter of a [`Signature`].
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// Its type as LLVM prints it, a slot (`$0`), or `?` for a type derived from a slot.
    pub ty: String,
    /// Whether LLVM demands a literal here.
    pub immediate: bool,
}

/// The types of an intrinsic. It prints as `$0 ($0, imm i32)`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The result type, in the notation of [`Parameter::ty`].
    pub result: String,
    /// The fixed parameters.
    pub parameters: Vec<Parameter>,
    /// Whether further arguments may follow.
    pub variadic: bool,
}

impl Signature {
    /// How many overloaded types there are.
    pub fn slots(&self) -> usize {
        let result = types::members(&self.result).unwrap_or_else(|| vec![&self.result]);
        let all = result.into_iter().chain(
            self.parameters
                .iter()
                .map(|parameter| parameter.ty.as_str()),
        );
        all.filter_map(slot).max().map_or(0, |last| last + 1)
    }

    /// The positions of the parameters that must be literals.
    pub fn immediates(&self) -> impl Iterator<Item = usize> {
        self.parameters
            .iter()
            .enumerate()
            .filter(|(_, parameter)| parameter.immediate)
            .map(|(index, _)| index)
    }

    /// The short types that `usage` puts in the slots, or `None` if it does not fit.
    pub fn bind(&self, usage: &Usage) -> Option<Vec<String>> {
        let given = usage.arguments.len();
        let fixed = self.parameters.len();
        if given < fixed || (given > fixed && !self.variadic) {
            return None;
        }
        let mut pairs = match (types::members(&self.result), types::members(&usage.result)) {
            (Some(expected), Some(found)) if expected.len() == found.len() => {
                expected.into_iter().zip(found).collect()
            }
            _ => vec![(self.result.as_str(), usage.result.as_str())],
        };
        pairs.extend(
            self.parameters
                .iter()
                .zip(&usage.arguments)
                .map(|(parameter, argument)| (parameter.ty.as_str(), argument.ty.as_str())),
        );

        let mut bound = vec![None; self.slots()];
        let fits = pairs
            .into_iter()
            .all(|(expected, found)| match slot(expected) {
                Some(index) => *bound[index].get_or_insert(found) == found,
                None => expected == DERIVED || expected == found,
            });
        fits.then(|| {
            bound
                .into_iter()
                .map(|ty| types::shorten(ty.unwrap_or(DERIVED)))
                .collect()
        })
    }

    /// A call of `op` with these short types in the slots, its result used and its operands unspecified.
    pub fn instantiate(&self, op: &str, slots: &[String]) -> Usage {
        let flags = slots.first().and_then(|ty| types::short_vector(ty));
        let flags = flags.map_or("i1".to_owned(), |(length, _)| format!("<{length} x i1>"));
        let fill = |ty: &str| match slot(ty).and_then(|index| slots.get(index)) {
            Some(bound) => types::spell(bound),
            None if ty == DERIVED => flags.clone(),
            None => ty.to_owned(),
        };
        let result = match types::members(&self.result) {
            Some(members) => {
                format!(
                    "{{ {} }}",
                    members.into_iter().map(fill).collect::<Vec<_>>().join(", ")
                )
            }
            None => fill(&self.result),
        };
        let argument = |parameter: &Parameter| Argument {
            ty: fill(&parameter.ty),
            operand: Operand::Unspecified,
        };
        Usage {
            callee: op.to_owned(),
            result_used: result != "void",
            result,
            arguments: self.parameters.iter().map(argument).collect(),
        }
    }
}

fn slot(ty: &str) -> Option<usize> {
    ty.strip_prefix('$')?.parse::<u8>().ok().map(usize::from)
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |parameter: &Parameter| {
            if parameter.immediate {
                format!("imm {}", parameter.ty)
            } else {
                parameter.ty.clone()
            }
        };
        let mut parameters: Vec<_> = self.parameters.iter().map(spell).collect();
        parameters.extend(self.variadic.then(|| "...".to_owned()));
        write!(f, "{} ({})", self.result, parameters.join(", "))
    }
}

impl FromStr for Signature {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text
            .strip_suffix(')')
            .and_then(|text| text.split_once(" ("));
        let (result, list) = parts.ok_or_else(|| format!("`{text}` is not a signature"))?;
        let mut list: Vec<_> = list.split(", ").filter(|ty| !ty.is_empty()).collect();
        let variadic = list.pop_if(|ty| *ty == "...").is_some();
        let parameter = |text: &str| {
            let ty = text.strip_prefix("imm ");
            Parameter {
                ty: ty.unwrap_or(text).to_owned(),
                immediate: ty.is_some(),
            }
        };
        Ok(Self {
            result: result.to_owned(),
            parameters: list.into_iter().map(parameter).collect(),
            variadic,
        })
    }
}
