//! One entry of a table: an intrinsic, or a family of other constructs, with its measured cases.

use std::{collections::BTreeMap, sync::Arc};

use wavegate_amdgpu::intrinsic::IntrinsicId;
use wavegate_gpu::DirectCopy;

use crate::{Case, Outcome, Signature, Subtarget, Variation};

/// The symbol of a cell that was not measured.
pub(crate) const UNMEASURED: u8 = b'.';

/// One case's outcome at each subtarget of a table.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row(pub(crate) Arc<[u8]>);

impl Row {
    /// The outcome at the table's subtarget number `index`.
    pub fn at(&self, index: usize) -> Option<Outcome> {
        Outcome::from_symbol(*self.0.get(index)?)
    }

    /// The same; where it was not measured, the verifier's refusal elsewhere holds too.
    pub(crate) fn at_or_refused(&self, index: usize) -> Option<Outcome> {
        let is_refused = || {
            self.0.contains(&Outcome::Rejected.symbol())
                && self
                    .0
                    .iter()
                    .all(|cell| [UNMEASURED, Outcome::Rejected.symbol()].contains(cell))
        };
        self.at(index)
            .or_else(|| is_refused().then_some(Outcome::Rejected))
    }

    /// Whether the case compiles at some subtarget.
    pub fn works_somewhere(&self) -> bool {
        self.0.contains(&Outcome::Ok.symbol())
    }
}

impl FromIterator<Option<Outcome>> for Row {
    fn from_iter<I: IntoIterator<Item = Option<Outcome>>>(cells: I) -> Self {
        Self(
            cells
                .into_iter()
                .map(|cell| cell.map_or(UNMEASURED, Outcome::symbol))
                .collect(),
        )
    }
}

/// One signature of an intrinsic, with its cases.
#[derive(Debug, Clone, PartialEq)]
pub struct Form {
    /// The signature.
    pub signature: Signature,
    /// Its measured cases.
    pub cases: BTreeMap<Case, Row>,
}

impl Form {
    /// The plain case of each measured overload.
    pub fn overloads(&self) -> impl Iterator<Item = (&Case, &Row)> {
        self.cases
            .iter()
            .filter(|(case, _)| case.variation.is_none())
    }
}

/// An intrinsic, or a family of constructs such as `atomicrmw`.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Op {
    /// An intrinsic's name without type suffixes, or the family's name.
    pub name: String,
    /// Whether LLVM deletes a call whose result is not used.
    pub pure: bool,
    /// An intrinsic's own signature, then any older ones that this LLVM upgrades.
    pub forms: Vec<Form>,
    /// A family's cases, or an intrinsic's [shapes](crate::shape), by name.
    pub constructs: BTreeMap<String, Row>,
    /// The table's subtargets, in the order of every row. `None` is a processor that this build of wavegate lacks.
    pub subtargets: Arc<[Option<Subtarget>]>,
}

impl Op {
    /// What the name of every AMD GPU intrinsic starts with.
    pub const AMDGCN: &'static str = "llvm.amdgcn.";

    /// Whether it is an AMD GPU intrinsic.
    pub fn is_target_specific(&self) -> bool {
        self.name.starts_with(Self::AMDGCN)
    }

    /// The position of `subtarget` in every row.
    pub fn index_of(&self, subtarget: Subtarget) -> Option<usize> {
        self.subtargets
            .iter()
            .position(|&candidate| candidate == Some(subtarget))
    }

    /// Whether any case compiles at `subtarget`; `None` if none was measured there. A call that only compiles
    /// because it is folded away does not count.
    pub fn works_at(&self, subtarget: Subtarget) -> Option<bool> {
        let index = self.index_of(subtarget)?;
        let real = |(case, _): &(&Case, &Row)| {
            !matches!(
                case.variation,
                Some(Variation::Constant | Variation::Immediate(..))
            )
        };
        let calls = self
            .forms
            .iter()
            .flat_map(|form| form.cases.iter().filter(real).map(|(_, row)| row));
        let constructs = self.constructs.values().filter(|_| self.forms.is_empty());
        calls
            .chain(constructs)
            .filter_map(|row| row.at(index))
            .map(Outcome::is_ok)
            .max()
    }

    /// Whether any case compiles at any subtarget.
    pub fn works_somewhere(&self) -> bool {
        self.subtargets
            .iter()
            .flatten()
            .any(|&subtarget| self.works_at(subtarget) == Some(true))
    }

    /// The plain cases that compile at `subtarget`.
    pub fn working_overloads(&self, subtarget: Subtarget) -> Vec<&Case> {
        let Some(index) = self.index_of(subtarget) else {
            return Vec::new();
        };
        let overloads = self.forms.iter().flat_map(Form::overloads);
        overloads
            .filter(|(_, row)| row.at(index) == Some(Outcome::Ok))
            .map(|(case, _)| case)
            .collect()
    }

    /// The measured values of immediate `operand` that compile at `subtarget`, in order.
    pub fn working_values(&self, operand: usize, subtarget: Subtarget) -> Vec<i64> {
        let Some(index) = self.index_of(subtarget) else {
            return Vec::new();
        };
        let mut values = Vec::new();
        for (case, row) in self.forms.iter().flat_map(|form| &form.cases) {
            if row.at(index) == Some(Outcome::Ok) {
                values.extend(
                    case.selectors
                        .iter()
                        .filter(|(position, _)| *position == operand)
                        .map(|(_, value)| value),
                );
                match case.variation {
                    Some(Variation::Immediate(position, value)) if position == operand => {
                        values.push(value)
                    }
                    _ => {}
                }
            }
        }
        values.sort_unstable();
        values.dedup();
        values
    }

    /// The operand that gives the bytes a lane moves, if this is a direct copy to LDS that has one.
    pub fn size_operand(&self) -> Option<usize> {
        self.forms.first()?.signature.size_operand(&self.name)
    }
}

impl Signature {
    /// The operand that gives the bytes a lane moves, if `op` is a direct copy to LDS that has one.
    pub fn size_operand(&self, op: &str) -> Option<usize> {
        let Some(IntrinsicId::Copy(form)) = IntrinsicId::of_name(op) else {
            return None;
        };
        match form.kind() {
            DirectCopy::WaveAddress => self.immediates().next(),
            DirectCopy::LaneAddress => None,
        }
    }
}
