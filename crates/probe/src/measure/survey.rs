//! Fills a row for each probe while compiling it at few subtargets.
//!
//! Subtargets are grouped, and one subtarget answers for its group. For every probe, one further subtarget is drawn and
//! compiled too. If that contradicts its group, all the probes of that op are measured again in finer groups.
//! A probe on which generations differ is measured again for each family.
//!
//! A row that a guide has is borrowed. If the guide is of another compiler, the probe is first compiled at a subtarget
//! where it should pass and at one where it should fail. One surprise there, and no row of that op is borrowed.

use std::collections::HashSet;
use std::ops::Add;
use std::sync::Arc;

use itertools::{Itertools, izip};
use wavegate_gpu::Processor;
use wavegate_table::{Op, Outcome, Row, Subtarget};
use xxhash_rust::xxh3::xxh3_64;

use super::guide::Guide;
use crate::error::Result;
use crate::prober::{Probe, Prober};

/// Which subtargets are taken to answer alike, from the coarsest grouping to the finest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Grouping {
    /// One generation, at either wave size.
    Generation,
    /// One generation, at one wave size.
    Wave,
    /// One family, at either wave size.
    Family,
    /// Processors with one fingerprint, at one wave size.
    EquivalenceClass,
    /// None.
    Everywhere,
}

impl Grouping {
    fn finer(self) -> Self {
        if matches!(self, Self::Generation | Self::Wave | Self::Family) {
            Self::EquivalenceClass
        } else {
            Self::Everywhere
        }
    }
}

/// The subtargets of a table, and for each the first that is its twin.
pub(super) struct Subtargets {
    pub all: Vec<Subtarget>,
    class_leader: Vec<usize>,
    exhaustive: bool,
}

impl Subtargets {
    pub fn new(processors: &[Processor], fingerprints: &[u64], exhaustive: bool) -> Self {
        let keyed = processors
            .iter()
            .zip(fingerprints)
            .flat_map(|(&processor, print)| {
                Subtarget::all_of(processor)
                    .map(move |subtarget| (subtarget, (processor.family(), subtarget.wave, print)))
            });
        let (all, keys): (Vec<_>, Vec<_>) = keyed.unzip();
        let class_leader = keys
            .iter()
            .filter_map(|key| keys.iter().position(|other| other == key))
            .collect();
        Self {
            all,
            class_leader,
            exhaustive,
        }
    }

    pub fn shared(&self) -> Arc<[Option<Subtarget>]> {
        self.all.iter().copied().map(Some).collect()
    }

    fn group(&self, index: usize, grouping: Grouping) -> usize {
        let processor = self.all[index].processor;
        match grouping {
            _ if self.exhaustive => index,
            Grouping::Generation => processor.generation() as usize,
            Grouping::Wave => {
                processor.generation() as usize * 128 + self.all[index].wave.lanes() as usize
            }
            Grouping::Family => processor.family() as usize,
            Grouping::EquivalenceClass => self.class_leader[index],
            Grouping::Everywhere => index,
        }
    }
}

/// One probe, and where it is wanted.
pub(super) struct Question {
    pub probe: Probe,
    pub grouping: Grouping,
    /// Questions with one number are measured again together.
    pub op: usize,
    /// For each subtarget, the outcome of the case that this one varies; `None` where this one is not wanted.
    /// Subtargets with different outcomes are never grouped. Without it, the probe is wanted everywhere.
    pub base: Option<Vec<Option<Outcome>>>,
    /// Whether it is expected to compile wherever its base does.
    pub hopeful: bool,
    /// Whether it is a usual overload of an AMD GPU intrinsic, which is expected to fail at many subtargets.
    pub is_first: bool,
    /// What the guide has for it, at each subtarget.
    pub recorded: Option<Cells>,
}

impl Question {
    pub fn is_wanted(&self) -> bool {
        self.base
            .as_ref()
            .is_none_or(|base| base.iter().any(Option::is_some))
    }

    /// What the guide has at subtarget `index`, if the probe is wanted there.
    fn recorded(&self, index: usize) -> Option<Outcome> {
        self.base(index).and(self.recorded.as_ref()?[index])
    }

    fn base(&self, index: usize) -> Option<Outcome> {
        self.base
            .as_ref()
            .map_or(Some(Outcome::Ok), |base| base[index])
    }
}

/// How the drawn subtargets compared with their groups.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sample {
    pub probed: u64,
    pub contradicted: u64,
}

impl Add for Sample {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            probed: self.probed + other.probed,
            contradicted: self.contradicted + other.contradicted,
        }
    }
}

/// The cells of one question that were really compiled.
pub(super) type Cells = Vec<Option<Outcome>>;

pub(super) struct Survey<'a> {
    prober: &'a mut Prober,
    pub subtargets: &'a Subtargets,
    guide: Option<Guide<'a>>,
    pub sample: Sample,
}

impl<'a> Survey<'a> {
    pub fn new(
        prober: &'a mut Prober,
        subtargets: &'a Subtargets,
        guide: Option<Guide<'a>>,
    ) -> Self {
        Self {
            prober,
            subtargets,
            guide,
            sample: Sample::default(),
        }
    }

    /// The guide's cells of the row that `find` picks in its entry `name`.
    pub fn recorded(&self, name: &str, find: impl FnOnce(&Op) -> Option<Row>) -> Option<Cells> {
        self.guide?.cells(name, &self.subtargets.all, find)
    }

    /// Whether the guide is of the compiler that is being measured.
    pub fn trusts_guide(&self) -> bool {
        self.guide.is_some_and(|guide| guide.is_trusted)
    }

    /// A row for each question.
    pub fn rows(&mut self, questions: Vec<Question>) -> Result<Vec<Row>> {
        let count = self.subtargets.all.len();
        let mut cells = vec![vec![None; count]; questions.len()];
        let contradicted = self.check_guide(&questions, &mut cells)?;
        let mut rows = Vec::new();
        let mut open = Vec::new();
        for (question, mut cells) in questions.into_iter().zip(cells) {
            if !contradicted.contains(&question.op) {
                for (index, cell) in cells.iter_mut().enumerate() {
                    *cell = cell.or(question.recorded(index));
                }
            }
            let has_gap =
                (0..count).any(|index| question.base(index).is_some() && cells[index].is_none());
            if has_gap && !(self.trusts_guide() && question.recorded.is_some()) {
                rows.push(None);
                open.push((question, cells));
            } else {
                rows.push(Some(cells.into_iter().collect()));
            }
        }
        let (questions, cells) = open.into_iter().unzip();
        let mut measured = self.measure(questions, cells)?.into_iter();
        Ok(rows
            .into_iter()
            .filter_map(|row| row.or_else(|| measured.next()))
            .collect())
    }

    /// Compiles a sample of the cells that the guide has, and returns the ops in which one differs.
    fn check_guide(
        &mut self,
        questions: &[Question],
        cells: &mut [Cells],
    ) -> Result<HashSet<usize>> {
        let Some(first) = questions.first().filter(|_| !self.trusts_guide()) else {
            return Ok(HashSet::new());
        };
        // All these questions try the subtargets in one order, so that their probes can share kernels.
        let count = self.subtargets.all.len();
        let order = (0..count).sorted_by_cached_key(|&index| {
            let is_twin = self.subtargets.class_leader[index] != index;
            (
                is_twin,
                xxh3_64(&(first.probe.hash ^ index as u64).to_le_bytes()),
            )
        });
        let order = order.collect_vec();
        let mut due = vec![Vec::new(); count];
        for (number, question) in questions.iter().enumerate() {
            let is_checked_by_family = matches!(
                question.grouping,
                Grouping::EquivalenceClass | Grouping::Everywhere
            );
            let mut seen = HashSet::new();
            for &index in &order {
                // A hang is too dear to repeat.
                let Some(outcome) = question
                    .recorded(index)
                    .filter(|&outcome| outcome != Outcome::Hang)
                else {
                    continue;
                };
                let family = self.subtargets.all[index].processor.family();
                if seen.insert((
                    outcome.is_ok(),
                    is_checked_by_family.then_some(family as usize),
                )) {
                    due[index].push((number, index));
                }
            }
        }
        let mut contradicted = HashSet::new();
        for (index, due) in due.iter().enumerate() {
            self.compile(questions, due, index, cells)?;
            for &(number, _) in due {
                let question = &questions[number];
                self.sample.probed += 1;
                if cells[number][index].map(Outcome::is_ok)
                    != question.recorded(index).map(Outcome::is_ok)
                {
                    self.sample.contradicted += 1;
                    contradicted.insert(question.op);
                }
            }
        }
        Ok(contradicted)
    }

    /// Fills the empty `cells` of each question.
    fn measure(&mut self, mut questions: Vec<Question>, mut cells: Vec<Cells>) -> Result<Vec<Row>> {
        let mut open = (0..questions.len()).collect_vec();
        while !open.is_empty() {
            let leaders = open
                .iter()
                .map(|&question| self.leaders(&questions[question]))
                .collect_vec();
            let drawn = open
                .iter()
                .zip(&leaders)
                .map(|(&question, leaders)| {
                    self.draw(&questions[question], leaders, &cells[question])
                })
                .collect_vec();
            for index in 0..self.subtargets.all.len() {
                let all = izip!(&open, &leaders, &drawn)
                    .map(|(&question, leaders, &drawn)| (question, leaders[index], drawn));
                let due =
                    all.filter(|&(_, leader, drawn)| leader == Some(index) || drawn == Some(index));
                let due = due
                    .map(|(question, leader, _)| (question, leader.unwrap_or(index)))
                    .collect_vec();
                self.compile(&questions, &due, index, &mut cells)?;
            }
            let mut doubtful = HashSet::new();
            let mut mixed = HashSet::new();
            for &question in &open {
                if self.confirm_mixed(&questions[question], &mut cells[question])?
                    && questions[question].grouping == Grouping::Generation
                {
                    mixed.insert(question);
                }
            }
            for (&question, leaders, &drawn) in izip!(&open, &leaders, &drawn) {
                let works = |index: usize| cells[question][index].map(Outcome::is_ok);
                let contradicts = |index: usize| {
                    works(index).is_some() && works(index) != leaders[index].and_then(works)
                };
                self.sample.probed += u64::from(drawn.is_some());
                self.sample.contradicted += u64::from(drawn.is_some_and(contradicts));
                if (0..leaders.len()).any(contradicts) {
                    doubtful.insert((questions[question].op, questions[question].grouping as u8));
                }
            }
            let is_doubtful =
                |question: &Question| doubtful.contains(&(question.op, question.grouping as u8));
            open.retain(|question| is_doubtful(&questions[*question]) || mixed.contains(question));
            for &question in &open {
                questions[question].grouping = if is_doubtful(&questions[question]) {
                    questions[question].grouping.finer()
                } else {
                    Grouping::Family
                };
            }
        }
        let row = |(question, cells): (&Question, Cells)| {
            let leaders = self.leaders(question).into_iter().enumerate();
            leaders
                .map(|(index, leader)| cells[index].or_else(|| cells[leader?]))
                .collect()
        };
        Ok(questions.iter().zip(cells).map(row).collect())
    }

    /// Whether `question` both compiles and fails where its base works. Outside the ops' first cases that is
    /// rare, so each such crash is confirmed: some probes damage the compiler's memory for those after them.
    fn confirm_mixed(&mut self, question: &Question, cells: &mut Cells) -> Result<bool> {
        let comparable = (0..cells.len())
            .filter(|&index| question.base(index) == Some(Outcome::Ok))
            .collect_vec();
        let has = |cells: &Cells, works| {
            comparable
                .iter()
                .any(|&index| cells[index].map(Outcome::is_ok) == Some(works))
        };
        if !question.is_first && has(cells, true) {
            for &index in &comparable {
                let is_expected = question.recorded(index) == Some(Outcome::Crash);
                if cells[index] == Some(Outcome::Crash) && !is_expected {
                    cells[index] = Some(
                        self.prober
                            .confirmed(&question.probe, self.subtargets.all[index])?,
                    );
                }
            }
        }
        Ok(has(cells, true) && has(cells, false))
    }

    /// Fills the cell at subtarget `index` of each question in `due`, which come with the subtarget that leads its group.
    fn compile(
        &mut self,
        questions: &[Question],
        due: &[(usize, usize)],
        index: usize,
        cells: &mut [Cells],
    ) -> Result<()> {
        let mut wanted = Vec::new();
        for &(question, leader) in due
            .iter()
            .filter(|(question, _)| cells[*question][index].is_none())
            .collect_vec()
        {
            let earlier = || {
                (0..index).rev().filter(|&position| {
                    questions[question].base(position) == questions[question].base(index)
                })
            };
            let nearby = cells[question][leader]
                .or_else(|| earlier().find_map(|position| cells[question][position]));
            let hope =
                questions[question].hopeful && questions[question].base(index) == Some(Outcome::Ok);
            // The verifier does not know the processor, and a hang is too dear to repeat.
            let is_settled = nearby == Some(Outcome::Hang)
                || nearby == Some(Outcome::Rejected) && leader == index;
            let recorded = questions[question].recorded(index);
            if is_settled && recorded != Some(Outcome::Ok) && !self.subtargets.exhaustive {
                cells[question][index] = nearby;
            } else {
                wanted.push((question, recorded.or(nearby).map_or(hope, Outcome::is_ok)));
            }
        }
        let probes = wanted
            .iter()
            .map(|&(question, hopeful)| (&questions[question].probe, hopeful))
            .collect_vec();
        for ((question, _), outcome) in wanted
            .iter()
            .zip(self.prober.outcomes(&probes, self.subtargets.all[index])?)
        {
            cells[*question][index] = Some(outcome);
        }
        Ok(())
    }

    /// For each subtarget at which `question` is wanted, the subtarget that answers for it.
    fn leaders(&self, question: &Question) -> Vec<Option<usize>> {
        let keys = (0..self.subtargets.all.len()).map(|index| {
            Some((
                self.subtargets.group(index, question.grouping),
                question.base(index)?,
            ))
        });
        let keys = keys.collect_vec();
        keys.iter()
            .map(|key| key.and_then(|_| keys.iter().position(|other| other == key)))
            .collect()
    }

    /// A subtarget that leads no group and has no outcome yet. In a coarse grouping it is no twin of its leader, where that is possible.
    fn draw(&self, question: &Question, leaders: &[Option<usize>], cells: &Cells) -> Option<usize> {
        let led = (0..leaders.len())
            .filter(|&index| cells[index].is_none())
            .filter(|&index| leaders[index].is_some_and(|leader| leader != index))
            .collect_vec();
        let distinct = led
            .iter()
            .copied()
            .filter(|&index| self.subtargets.class_leader[index] == index)
            .collect_vec();
        let from = if distinct.is_empty() { led } else { distinct };
        from.get(question.probe.hash as usize % from.len().max(1))
            .copied()
    }
}

/// A hash of the outcome of each probe on `processor`. The first processor of its family guides what shares a kernel.
pub(super) fn fingerprint(
    prober: &mut Prober,
    probes: &[Probe],
    processor: Processor,
    all: &[Processor],
) -> Result<u64> {
    let unguided = probes.iter().map(|probe| (probe, false)).collect_vec();
    let first = all
        .iter()
        .copied()
        .find(|other| other.family() == processor.family())
        .unwrap_or(processor);
    let guide = prober.outcomes(&unguided, Subtarget::default_of(first))?;
    let guided = probes
        .iter()
        .zip(guide)
        .map(|(probe, outcome)| (probe, outcome.is_ok()))
        .collect_vec();
    let outcomes = prober.outcomes(&guided, Subtarget::default_of(processor))?;
    Ok(xxh3_64(
        &outcomes.into_iter().map(Outcome::symbol).collect_vec(),
    ))
}
