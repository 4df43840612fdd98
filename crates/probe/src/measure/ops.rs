//! Which cases an op's entry holds, and how finely each is measured.

use std::collections::BTreeMap;

use itertools::Itertools;
use wavegate_table::image::ImageOp;
use wavegate_table::{Case, Form, Op, Outcome, Row, Signature, Variation};

use super::shapes;
use super::survey::{Grouping, Question, Survey};
use crate::error::Result;
use crate::intrinsics::{self, Entry, coarse_values, dense_values, has_dmask, overloads};
use crate::prober::Probe;

/// The probes whose outcomes tell processors apart: the first overload of each AMD GPU intrinsic.
/// Image ops differ by kind and not by dimension, so only the two-dimensional ones take part.
pub(super) fn fingerprint(entries: &[Entry]) -> Vec<Probe> {
    let tells = |name: &str| {
        ImageOp::of(name).is_none_or(|image| matches!(image.dimension, "2d" | "2dmsaa"))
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

/// The entries of some intrinsics.
pub(super) fn intrinsics(survey: &mut Survey, entries: &[Entry]) -> Result<Vec<Op>> {
    let subtargets = survey.subtargets.all.len();
    let signatures = entries.iter().flat_map(|entry| {
        entry
            .signatures
            .iter()
            .map(move |signature| (entry, signature))
    });
    let mut studies = signatures
        .map(|(entry, signature)| Study::new(entry, signature, subtargets))
        .collect_vec();
    for stage in [
        Study::usual,
        Study::unusual,
        Study::operand_kinds,
        Study::lanes,
        Study::immediates,
        Study::finer_immediates,
    ] {
        let mut owners = Vec::new();
        let mut questions = Vec::new();
        for (op, study) in studies.iter().enumerate() {
            for (case, question) in stage(study)
                .into_iter()
                .filter(|(_, question)| question.is_wanted())
            {
                let recorded = survey.recorded(&study.entry.name, |entry| {
                    let form = entry
                        .forms
                        .iter()
                        .find(|form| form.signature == *study.signature)?;
                    form.cases.get(&case).cloned()
                });
                owners.push((op, case));
                questions.push(Question {
                    op,
                    recorded,
                    ..question
                });
            }
        }
        for ((op, case), row) in owners.into_iter().zip(survey.rows(questions)?) {
            studies[op].record(case, row);
        }
    }
    let op = |entry: &Entry| Op {
        name: entry.name.clone(),
        // A constrained op is deleted if it is told to ignore exceptions, which its attributes do not show.
        pure: entry.pure || intrinsics::is_constrained(&entry.name),
        forms: studies
            .iter()
            .filter(|study| study.entry.name == entry.name)
            .map(Study::form)
            .collect(),
        subtargets: survey.subtargets.shared(),
        ..Op::default()
    };
    let mut ops = entries.iter().map(op).collect_vec();
    shapes::add_to(survey, &mut ops)?;
    Ok(ops)
}

/// What has been measured of one signature.
struct Study<'a> {
    entry: &'a Entry,
    signature: &'a Signature,
    usual: Vec<Case>,
    unusual: Vec<Case>,
    cases: BTreeMap<Case, Row>,
    subtargets: usize,
}

type Questions = Vec<(Case, Question)>;
type Base = Vec<Option<Outcome>>;

impl<'a> Study<'a> {
    fn new(entry: &'a Entry, signature: &'a Signature, subtargets: usize) -> Self {
        let overloads = overloads(&entry.name, signature);
        Self {
            entry,
            signature,
            usual: overloads.usual,
            unusual: overloads.unusual,
            cases: BTreeMap::new(),
            subtargets,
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
        let merged = (0..self.subtargets)
            .map(|position| row.at(position).or_else(|| old?.at(position)))
            .collect();
        self.cases.insert(case, merged);
    }

    fn is_image(&self) -> bool {
        ImageOp::of(&self.entry.name).is_some()
    }

    fn is_generic(&self) -> bool {
        !self.entry.name.starts_with(Op::AMDGCN)
    }

    /// The outcomes of `case` that `keep` accepts.
    fn base(&self, case: &Case, keep: impl Fn(Outcome) -> bool) -> Base {
        let row = self.cases.get(case);
        (0..self.subtargets)
            .map(|position| row?.at(position).filter(|&outcome| keep(outcome)))
            .collect()
    }

    fn question(
        &self,
        plain: &Case,
        variation: Option<Variation>,
        grouping: Grouping,
        base: Option<Base>,
    ) -> (Case, Question) {
        let probe = probe(&self.entry.name, self.signature, plain, variation);
        let hopeful = variation.is_some() || self.is_image() && base.is_some();
        let is_first = base.is_none() && !self.is_generic();
        (
            Case {
                variation,
                ..plain.clone()
            },
            Question {
                probe,
                grouping,
                op: 0,
                base,
                hopeful,
                is_first,
                recorded: None,
            },
        )
    }

    fn operands(&self) -> impl Iterator<Item = usize> {
        self.signature
            .parameters
            .iter()
            .positions(|parameter| !parameter.immediate && parameter.ty != "metadata")
    }

    fn usual(&self) -> Questions {
        let grouping = match ImageOp::of(&self.entry.name).map(|image| image.dimension) {
            None | Some("2d" | "2dmsaa" | "2darraymsaa") => Grouping::EquivalenceClass,
            Some(_) => Grouping::Family,
        };
        self.usual
            .iter()
            .map(|case| self.question(case, None, grouping, None))
            .collect()
    }

    /// Where no usual overload works, the others are left to the answer that the op is absent.
    fn unusual(&self) -> Questions {
        let works = |position| {
            self.usual
                .iter()
                .any(|case| self.cases[case].at(position) == Some(Outcome::Ok))
        };
        // LLVM drops a prefetch of some kinds of memory, and makes a plain access of a narrow formatted one.
        let is_open = ["prefetch", "buffer.store.format", "buffer.load.format"]
            .iter()
            .any(|word| self.entry.name.contains(word));
        let nowhere = is_open || !(0..self.subtargets).any(works);
        let base: Base = (0..self.subtargets)
            .map(|position| {
                (works(position) || nowhere || self.is_generic()).then_some(Outcome::Ok)
            })
            .collect();
        let grouping = if self.entry.name.contains("wmma")
            || self.unusual.len() < 16 && !self.is_image() && !self.is_generic()
        {
            Grouping::EquivalenceClass
        } else if self.entry.name.contains("s.buffer.load") {
            Grouping::Family
        } else {
            Grouping::Generation
        };
        self.unusual
            .iter()
            .map(|case| self.question(case, None, grouping, Some(base.clone())))
            .collect()
    }

    /// Constant and uniform operands, and an unused result: each can make a failing call compile.
    fn operand_kinds(&self) -> Questions {
        let mut variations = Vec::new();
        let foldable = self.entry.pure && !self.entry.name.contains("buffer.");
        if self.operands().next().is_some() && !self.is_image() {
            variations.push(Variation::Constant);
            variations.extend((!self.is_generic()).then_some(Variation::Uniform));
        }
        if !self.entry.pure && self.signature.result != "void" {
            variations.push(Variation::Unused);
        }
        let mut questions = Vec::new();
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
                    let grouping = if is_usual && is_only_form {
                        Grouping::EquivalenceClass
                    } else {
                        Grouping::Generation
                    };
                    questions.push(self.question(
                        case,
                        Some(variation),
                        grouping,
                        Some(base.clone()),
                    ));
                }
            }
        }
        questions
    }

    /// Finds the operands that must be uniform: where only uniform ones work, and those uniform by design.
    fn lanes(&self) -> Questions {
        let mut questions = Vec::new();
        for case in self.usual.iter().chain(&self.unusual) {
            let plain = self.base(case, |_| true);
            let uniform = self.base(&case.varied(Variation::Uniform), Outcome::is_ok);
            let usage = intrinsics::usage(&self.entry.name, self.signature, case, None);
            for position in self.operands() {
                let by_design = intrinsics::is_scalar_by_design(
                    &self.entry.name,
                    self.signature,
                    position,
                    &usage.arguments[position].ty,
                );
                let is_open = |plain: Option<Outcome>| {
                    plain != Some(Outcome::Ok) || by_design && *case == self.usual[0]
                };
                let base: Base = plain
                    .iter()
                    .zip(&uniform)
                    .map(|(&plain, &uniform)| uniform.filter(|_| is_open(plain)))
                    .collect();
                questions.push(self.question(
                    case,
                    Some(Variation::Lane(position)),
                    Grouping::Generation,
                    Some(base),
                ));
            }
        }
        questions
    }

    /// Tries `values` of immediate `position`, at each subtarget with the first overload that works there.
    fn sweep(&self, position: usize, values: &[i64], grouping: Grouping) -> Questions {
        let mut questions = Vec::new();
        let mut covered = vec![false; self.subtargets];
        // A DPP control on 64 bits is legal or not by the overload.
        let per_overload = self.signature.slots() == 0 && self.usual.len() == 1
            || self.entry.name.ends_with(".dpp");
        for case in self.usual.iter().filter(|case| {
            case.selectors
                .iter()
                .all(|&(selector, _)| selector != position)
        }) {
            let mut base = self.base(case, Outcome::is_ok);
            for (cell, covered) in base.iter_mut().zip(&mut covered).filter(|_| !per_overload) {
                *cell = cell.filter(|_| !*covered);
                *covered |= cell.is_some();
            }
            let default =
                intrinsics::usage(&self.entry.name, self.signature, case, None).literal(position);
            for value in values
                .iter()
                .copied()
                .chain(default)
                .unique()
                .filter(|_| base.iter().any(Option::is_some))
            {
                let variation = Variation::Immediate(position, value);
                let (own, question) =
                    self.question(case, Some(variation), grouping, Some(base.clone()));

                questions.push((
                    if per_overload {
                        own
                    } else {
                        Case::of_any_overload(variation)
                    },
                    question,
                ));
            }
        }
        questions
    }

    fn immediates(&self) -> Questions {
        let name = &self.entry.name;
        let sweep = |position| {
            let decides_by_processor =
                self.signature.size_operand(name) == Some(position) || name.ends_with(".dpp");
            let values = coarse_values(name, self.signature, position);
            let grouping = if decides_by_processor {
                Grouping::EquivalenceClass
            } else {
                Grouping::Generation
            };
            if values.is_empty() {
                Vec::new()
            } else {
                self.sweep(position, &values, grouping)
            }
        };
        // An image op with no channel is dropped, even where it could not be compiled.
        let mask = self
            .signature
            .immediates()
            .next()
            .filter(|_| self.entry.pure && has_dmask(name));
        let dropped = mask.zip(self.usual.first()).map(|(position, case)| {
            self.question(
                case,
                Some(Variation::Immediate(position, 0)),
                Grouping::Generation,
                Some(self.base(case, |outcome| !outcome.is_ok())),
            )
        });
        self.signature
            .immediates()
            .flat_map(sweep)
            .chain(dropped)
            .collect()
    }

    fn finer_immediates(&self) -> Questions {
        let has_failed = |&position: &usize| {
            self.cases.iter().any(|(case, row)| {
                matches!(case.variation, Some(Variation::Immediate(own, _)) if own == position)
                    && (0..self.subtargets)
                        .any(|subtarget| row.at(subtarget).is_some_and(|outcome| !outcome.is_ok()))
            })
        };
        let sweep = |position| {
            self.sweep(
                position,
                &dense_values(&self.entry.name, self.signature, position),
                Grouping::Generation,
            )
        };
        let questions = self
            .signature
            .immediates()
            .filter(has_failed)
            .flat_map(sweep);
        questions
            .filter(|(case, _)| !self.cases.contains_key(case))
            .collect()
    }
}
