//! Which cases an op's entry holds, and how finely each is measured.

use std::collections::BTreeMap;

use itertools::Itertools;
use wavegate_table::{Case, Construct, Form, Op, Outcome, Row, Signature, Variation};

use super::survey::{Ask, Spread, Survey};
use crate::constructs;
use crate::error::Result;
use crate::intrinsics::{self, Entry, coarse_values, dense_values, has_channel_mask, overloads};
use crate::prober::Probe;

/// The probes whose outcomes tell processors apart: the first overload of each AMD GPU intrinsic.
/// Image ops differ by kind and not by dimension, so only the two-dimensional ones take part.
pub(super) fn fingerprint(entries: &[Entry]) -> Vec<Probe> {
    let tells = |name: &str| {
        !name.contains(".image.")
            || name.contains(".2d") && !name.contains(".2darray")
            || name.contains("bvh")
    };
    let first = |entry: &Entry| {
        let signature = entry.signatures.first()?;
        Some(probe(
            &entry.name,
            signature,
            overloads(&entry.name, signature).usual.first()?,
            None,
        ))
    };
    entries
        .iter()
        .filter(|entry| entry.name.starts_with(Op::AMDGCN) && tells(&entry.name))
        .filter_map(first)
        .collect()
}

fn probe(name: &str, signature: &Signature, plain: &Case, variation: Option<Variation>) -> Probe {
    intrinsics::fragment(&intrinsics::usage(name, signature, plain, variation)).into()
}

/// The entry of one family of constructs.
pub(super) fn family(survey: &mut Survey, constructs: &[Construct]) -> Result<Op> {
    let ask = |(index, construct): (usize, &Construct)| {
        let spread = match construct {
            Construct::Mnemonic(_)
            | Construct::Feature(_)
            | Construct::Atomic {
                space: 5,
                aligned: true,
                ..
            } => Spread::Everywhere,
            Construct::Asm(_) | Construct::Call(_) => Spread::Twins,
            Construct::Atomic {
                space: 0 | 1 | 3 | 7,
                aligned: true,
                ..
            }
            | Construct::AsmOperand { .. } => Spread::Family,
            _ => Spread::Generation,
        };
        // A contradiction casts doubt on the neighbouring cases, not on a whole large family.
        Ask {
            probe: constructs::fragment(construct).into(),
            spread,
            op: index / 10,
            base: None,
            hopeful: false,
            is_first: false,
        }
    };
    let rows = survey.rows(constructs.iter().enumerate().map(ask).collect())?;
    let is_real = |(construct, row): &(&Construct, Row)| {
        !matches!(construct, Construct::Mnemonic(_)) || row.works_somewhere()
    };
    Ok(Op {
        name: constructs[0].family(),
        constructs: constructs
            .iter()
            .zip(rows)
            .filter(is_real)
            .map(|(construct, row)| (construct.case(), row))
            .collect(),
        places: survey.places.shared(),
        ..Op::default()
    })
}

/// The entries of some intrinsics.
pub(super) fn intrinsics(survey: &mut Survey, entries: &[Entry]) -> Result<Vec<Op>> {
    let places = survey.places.all.len();
    let signatures = entries.iter().flat_map(|entry| {
        entry
            .signatures
            .iter()
            .map(move |signature| (entry, signature))
    });
    let mut studies = signatures
        .map(|(entry, signature)| Study::new(entry, signature, places))
        .collect_vec();
    for stage in [
        Study::usual,
        Study::unusual,
        Study::shapes,
        Study::lanes,
        Study::immediates,
        Study::finer_immediates,
    ] {
        let mut owners = Vec::new();
        let mut asks = Vec::new();
        for (op, study) in studies.iter().enumerate() {
            for (case, ask) in stage(study).into_iter().filter(|(_, ask)| ask.is_wanted()) {
                owners.push((op, case));
                asks.push(Ask { op, ..ask });
            }
        }
        for ((op, case), row) in owners.into_iter().zip(survey.rows(asks)?) {
            studies[op].record(case, row);
        }
    }
    let op = |entry: &Entry| Op {
        name: entry.name.clone(),
        pure: entry.pure,
        forms: studies
            .iter()
            .filter(|study| study.entry.name == entry.name)
            .map(Study::form)
            .collect(),
        places: survey.places.shared(),
        ..Op::default()
    };
    Ok(entries.iter().map(op).collect())
}

/// What has been measured of one signature.
struct Study<'a> {
    entry: &'a Entry,
    signature: &'a Signature,
    usual: Vec<Case>,
    unusual: Vec<Case>,
    cases: BTreeMap<Case, Row>,
    places: usize,
}

type Asks = Vec<(Case, Ask)>;
type Base = Vec<Option<Outcome>>;

impl<'a> Study<'a> {
    fn new(entry: &'a Entry, signature: &'a Signature, places: usize) -> Self {
        let overloads = overloads(&entry.name, signature);
        Self {
            entry,
            signature,
            usual: overloads.usual,
            unusual: overloads.unusual,
            cases: BTreeMap::new(),
            places,
        }
    }

    fn form(&self) -> Form {
        Form {
            signature: self.signature.clone(),
            cases: self.cases.clone(),
        }
    }

    /// Adds a row. One case may be measured in parts, each with the overload that works there.
    fn record(&mut self, case: Case, row: Row) {
        let old = self.cases.get(&case);
        let merged = (0..self.places)
            .map(|at| row.at(at).or_else(|| old?.at(at)))
            .collect();
        self.cases.insert(case, merged);
    }

    fn is_image(&self) -> bool {
        self.entry.name.contains(".image.") && !self.entry.name.contains("bvh")
    }

    fn is_generic(&self) -> bool {
        !self.entry.name.starts_with(Op::AMDGCN)
    }

    /// The outcomes of `case` that `keep` accepts.
    fn base(&self, case: &Case, keep: impl Fn(Outcome) -> bool) -> Base {
        let row = self.cases.get(case);
        (0..self.places)
            .map(|at| row?.at(at).filter(|&outcome| keep(outcome)))
            .collect()
    }

    fn ask(
        &self,
        plain: &Case,
        variation: Option<Variation>,
        spread: Spread,
        base: Option<Base>,
    ) -> (Case, Ask) {
        let probe = probe(&self.entry.name, self.signature, plain, variation);
        let hopeful = variation.is_some() || self.is_image() && base.is_some();
        let is_first = base.is_none() && !self.is_generic();
        (
            Case {
                variation,
                ..plain.clone()
            },
            Ask {
                probe,
                spread,
                op: 0,
                base,
                hopeful,
                is_first,
            },
        )
    }

    fn operands(&self) -> impl Iterator<Item = usize> {
        self.signature
            .parameters
            .iter()
            .positions(|parameter| !parameter.immediate && parameter.ty != "metadata")
    }

    fn usual(&self) -> Asks {
        let spread = if self.is_image() {
            Spread::Family
        } else {
            Spread::Twins
        };
        let spread = if self.entry.name.contains("msaa") || self.entry.name.ends_with(".2d") {
            Spread::Twins
        } else {
            spread
        };
        self.usual
            .iter()
            .map(|case| self.ask(case, None, spread, None))
            .collect()
    }

    /// Where no usual overload works, the others are left to the answer that the op is absent.
    fn unusual(&self) -> Asks {
        let works = |at| {
            self.usual
                .iter()
                .any(|case| self.cases[case].at(at) == Some(Outcome::Ok))
        };
        // LLVM drops a prefetch of some kinds of memory, and makes a plain access of a narrow formatted one.
        let is_open = ["prefetch", "buffer.store.format", "buffer.load.format"]
            .iter()
            .any(|word| self.entry.name.contains(word));
        let nowhere = is_open || !(0..self.places).any(works);
        let base: Base = (0..self.places)
            .map(|at| (works(at) || nowhere || self.is_generic()).then_some(Outcome::Ok))
            .collect();
        let spread = if self.entry.name.contains("wmma")
            || self.unusual.len() < 16 && !self.is_image() && !self.is_generic()
        {
            Spread::Twins
        } else if self.entry.name.contains("s.buffer.load") {
            Spread::Family
        } else {
            Spread::Generation
        };
        self.unusual
            .iter()
            .map(|case| self.ask(case, None, spread, Some(base.clone())))
            .collect()
    }

    /// Constant and uniform operands, and an unused result: each can make a failing call compile.
    fn shapes(&self) -> Asks {
        let mut variations = Vec::new();
        let foldable = self.entry.pure && !self.entry.name.contains("buffer.");
        if self.operands().next().is_some() && !self.is_image() {
            variations.push(Variation::Constant);
            variations.extend((!self.is_generic()).then_some(Variation::Uniform));
        }
        if !self.entry.pure && self.signature.result != "void" {
            variations.push(Variation::Unused);
        }
        let mut asks = Vec::new();
        for (case, is_usual) in self
            .usual
            .iter()
            .map(|case| (case, true))
            .chain(self.unusual.iter().map(|case| (case, false)))
        {
            let base = self.base(case, |outcome| {
                !matches!(outcome, Outcome::Rejected | Outcome::Hang)
                    && (is_usual || !outcome.is_ok())
            });
            for &variation in &variations {
                if is_usual
                    || foldable
                        && !self.entry.name.contains("mma")
                        && !self.entry.name.contains("mfma")
                {
                    // Where the variation may be the op's only working form, the processor decides.
                    let is_only_form = variation == Variation::Unused
                        && self.entry.name.contains("atomic.f")
                        && !self.is_image()
                        || variation == Variation::Uniform
                            && self
                                .usual
                                .iter()
                                .all(|case| !self.cases[case].works_somewhere());
                    let spread = if is_usual && is_only_form {
                        Spread::Twins
                    } else {
                        Spread::Generation
                    };
                    asks.push(self.ask(case, Some(variation), spread, Some(base.clone())));
                }
            }
        }
        asks
    }

    /// Finds the operands that must be uniform: where only uniform ones work, and those uniform by design.
    fn lanes(&self) -> Asks {
        let mut asks = Vec::new();
        for case in self.usual.iter().chain(&self.unusual) {
            let plain = self.base(case, |_| true);
            let uniform = self.base(&case.varied(Variation::Uniform), Outcome::is_ok);
            let usage = intrinsics::usage(&self.entry.name, self.signature, case, None);
            for at in self.operands() {
                let by_design = intrinsics::is_scalar_by_design(
                    &self.entry.name,
                    self.signature,
                    at,
                    &usage.arguments[at].ty,
                );
                let is_open = |plain: Option<Outcome>| {
                    plain != Some(Outcome::Ok) || by_design && *case == self.usual[0]
                };
                let base: Base = plain
                    .iter()
                    .zip(&uniform)
                    .map(|(&plain, &uniform)| uniform.filter(|_| is_open(plain)))
                    .collect();
                asks.push(self.ask(
                    case,
                    Some(Variation::Lane(at)),
                    Spread::Generation,
                    Some(base),
                ));
            }
        }
        asks
    }

    /// Tries `values` of immediate `at`, at each place with the first overload that works there.
    fn sweep(&self, at: usize, values: &[i64], spread: Spread) -> Asks {
        let mut asks = Vec::new();
        let mut covered = vec![false; self.places];
        // A DPP control on 64 bits is legal or not by the overload.
        let per_overload = self.signature.slots() == 0 && self.usual.len() == 1
            || self.entry.name.ends_with(".dpp");
        for case in self
            .usual
            .iter()
            .filter(|case| case.selectors.iter().all(|&(selector, _)| selector != at))
        {
            let mut base = self.base(case, Outcome::is_ok);
            for (cell, covered) in base.iter_mut().zip(&mut covered).filter(|_| !per_overload) {
                *cell = cell.filter(|_| !*covered);
                *covered |= cell.is_some();
            }
            let default =
                intrinsics::usage(&self.entry.name, self.signature, case, None).literal(at);
            for value in values
                .iter()
                .copied()
                .chain(default)
                .unique()
                .filter(|_| base.iter().any(Option::is_some))
            {
                let variation = Variation::Immediate(at, value);
                let (own, ask) = self.ask(case, Some(variation), spread, Some(base.clone()));

                asks.push((
                    if per_overload {
                        own
                    } else {
                        Case::of_any_overload(variation)
                    },
                    ask,
                ));
            }
        }
        asks
    }

    fn immediates(&self) -> Asks {
        let name = &self.entry.name;
        let sweep = |at| {
            let decides_by_processor =
                self.signature.size_operand(name) == Some(at) || name.ends_with(".dpp");
            let values = coarse_values(name, self.signature, at);
            let spread = if decides_by_processor {
                Spread::Twins
            } else {
                Spread::Generation
            };
            if values.is_empty() {
                Vec::new()
            } else {
                self.sweep(at, &values, spread)
            }
        };
        // An image op with no channel is dropped, even where it could not be compiled.
        let mask = self
            .signature
            .immediates()
            .next()
            .filter(|_| self.entry.pure && has_channel_mask(name));
        let dropped = mask.zip(self.usual.first()).map(|(at, case)| {
            self.ask(
                case,
                Some(Variation::Immediate(at, 0)),
                Spread::Generation,
                Some(self.base(case, |outcome| !outcome.is_ok())),
            )
        });
        self.signature
            .immediates()
            .flat_map(sweep)
            .chain(dropped)
            .collect()
    }

    fn finer_immediates(&self) -> Asks {
        let has_failed = |&at: &usize| {
            self.cases.iter().any(|(case, row)| {
                matches!(case.variation, Some(Variation::Immediate(own, _)) if own == at)
                    && (0..self.places)
                        .any(|place| row.at(place).is_some_and(|outcome| !outcome.is_ok()))
            })
        };
        let sweep = |at| {
            self.sweep(
                at,
                &dense_values(&self.entry.name, self.signature, at),
                Spread::Generation,
            )
        };
        let asks = self
            .signature
            .immediates()
            .filter(has_failed)
            .flat_map(sweep);
        asks.filter(|(case, _)| !self.cases.contains_key(case))
            .collect()
    }
}
