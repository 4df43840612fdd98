//! Fills a row for each probe while compiling it at few places.
//!
//! Places are grouped, and one place answers for its group. For every probe, one further place is drawn and
//! compiled too. If that contradicts its group, all the probes of that op are measured again in finer groups.
//! A probe on which generations differ is measured again for each family.

use std::collections::HashSet;
use std::ops::Add;
use std::sync::Arc;

use itertools::{Itertools, izip};
use wavegate_gpu::Processor;
use wavegate_table::{Outcome, Row, Subtarget};

use crate::error::Result;
use crate::prober::{Probe, Prober};

/// Which places are taken to answer alike, from the coarsest grouping to the finest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Spread {
    /// One generation, at either wave size.
    Generation,
    /// One family, at either wave size.
    Family,
    /// Processors with one fingerprint, at one wave size.
    Twins,
    /// None.
    Everywhere,
}

impl Spread {
    fn finer(self) -> Self {
        if matches!(self, Self::Generation | Self::Family) {
            Self::Twins
        } else {
            Self::Everywhere
        }
    }
}

/// The places of a table, and for each the first that is its twin.
pub(super) struct Places {
    pub all: Vec<Subtarget>,
    twin: Vec<usize>,
    exhaustive: bool,
}

impl Places {
    pub fn new(processors: &[Processor], fingerprints: &[Vec<Outcome>], exhaustive: bool) -> Self {
        let keyed = processors
            .iter()
            .zip(fingerprints)
            .flat_map(|(&processor, print)| {
                Subtarget::all_of(processor)
                    .map(move |place| (place, (processor.family(), place.wave, print)))
            });
        let (all, keys): (Vec<_>, Vec<_>) = keyed.unzip();
        let twin = keys
            .iter()
            .filter_map(|key| keys.iter().position(|other| other == key))
            .collect();
        Self {
            all,
            twin,
            exhaustive,
        }
    }

    pub fn shared(&self) -> Arc<[Option<Subtarget>]> {
        self.all.iter().copied().map(Some).collect()
    }

    fn group(&self, index: usize, spread: Spread) -> usize {
        let processor = self.all[index].processor;
        match spread {
            _ if self.exhaustive => index,
            Spread::Generation => processor.generation() as usize,
            Spread::Family => processor.family() as usize,
            Spread::Twins => self.twin[index],
            Spread::Everywhere => index,
        }
    }
}

/// One probe, and where it is wanted.
pub(super) struct Ask {
    pub probe: Probe,
    pub spread: Spread,
    /// Asks with one number are measured again together.
    pub op: usize,
    /// For each place, the outcome of the case that this one varies; `None` where this one is not wanted.
    /// Places with different outcomes are never grouped. Without it, the probe is wanted everywhere.
    pub base: Option<Vec<Option<Outcome>>>,
    /// Whether it is expected to compile wherever its base does.
    pub hopeful: bool,
    /// Whether it is a usual overload of an AMD GPU intrinsic, which is expected to fail at many places.
    pub is_first: bool,
}

impl Ask {
    pub fn is_wanted(&self) -> bool {
        self.base
            .as_ref()
            .is_none_or(|base| base.iter().any(Option::is_some))
    }

    fn base(&self, index: usize) -> Option<Outcome> {
        self.base
            .as_ref()
            .map_or(Some(Outcome::Ok), |base| base[index])
    }
}

/// How the drawn places compared with their groups.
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

/// The cells of one ask that were really compiled.
type Cells = Vec<Option<Outcome>>;

pub(super) struct Survey<'a> {
    prober: &'a mut Prober,
    pub places: &'a Places,
    pub sample: Sample,
}

impl<'a> Survey<'a> {
    pub fn new(prober: &'a mut Prober, places: &'a Places) -> Self {
        Self {
            prober,
            places,
            sample: Sample::default(),
        }
    }

    /// A row for each ask.
    pub fn rows(&mut self, mut asks: Vec<Ask>) -> Result<Vec<Row>> {
        let mut cells = vec![vec![None; self.places.all.len()]; asks.len()];
        let mut open = (0..asks.len()).collect_vec();
        while !open.is_empty() {
            let leaders = open
                .iter()
                .map(|&ask| self.leaders(&asks[ask]))
                .collect_vec();
            let drawn = open
                .iter()
                .zip(&leaders)
                .map(|(&ask, leaders)| self.draw(&asks[ask], leaders))
                .collect_vec();
            for index in 0..self.places.all.len() {
                let all = izip!(&open, &leaders, &drawn)
                    .map(|(&ask, leaders, &drawn)| (ask, leaders[index], drawn));
                let due =
                    all.filter(|&(_, leader, drawn)| leader == Some(index) || drawn == Some(index));
                let due = due
                    .map(|(ask, leader, _)| (ask, leader.unwrap_or(index)))
                    .collect_vec();
                self.compile(&asks, &due, index, &mut cells)?;
            }
            let mut doubtful = HashSet::new();
            let mut mixed = HashSet::new();
            for &ask in &open {
                if self.confirm_mixed(&asks[ask], &mut cells[ask])?
                    && asks[ask].spread == Spread::Generation
                {
                    mixed.insert(ask);
                }
            }
            for (n, index) in drawn
                .iter()
                .enumerate()
                .filter_map(|(n, index)| Some((n, (*index)?)))
            {
                let works = |index: usize| cells[open[n]][index].map(Outcome::is_ok);
                self.sample.probed += 1;
                if works(index) != leaders[n][index].and_then(works) {
                    self.sample.contradicted += 1;
                    doubtful.insert((asks[open[n]].op, asks[open[n]].spread as u8));
                }
            }
            let is_doubtful = |ask: &Ask| doubtful.contains(&(ask.op, ask.spread as u8));
            open.retain(|ask| is_doubtful(&asks[*ask]) || mixed.contains(ask));
            for &ask in &open {
                asks[ask].spread = if is_doubtful(&asks[ask]) {
                    asks[ask].spread.finer()
                } else {
                    Spread::Family
                };
            }
        }
        let row = |(ask, cells): (&Ask, Cells)| {
            let leaders = self.leaders(ask).into_iter().enumerate();
            leaders
                .map(|(index, leader)| cells[index].or_else(|| cells[leader?]))
                .collect()
        };
        Ok(asks.iter().zip(cells).map(row).collect())
    }

    /// Whether `ask` both compiles and fails where its base works. Outside the ops' first cases that is
    /// rare, so each such crash is confirmed: some probes damage the compiler's memory for those after them.
    fn confirm_mixed(&mut self, ask: &Ask, cells: &mut Cells) -> Result<bool> {
        let comparable = (0..cells.len())
            .filter(|&index| ask.base(index) == Some(Outcome::Ok))
            .collect_vec();
        let has = |cells: &Cells, works| {
            comparable
                .iter()
                .any(|&index| cells[index].map(Outcome::is_ok) == Some(works))
        };
        if !ask.is_first && has(cells, true) {
            for &index in &comparable {
                if cells[index] == Some(Outcome::Crash) {
                    cells[index] = Some(self.prober.confirmed(&ask.probe, self.places.all[index])?);
                }
            }
        }
        Ok(has(cells, true) && has(cells, false))
    }

    /// Fills the cell at place `index` of each ask in `due`, which come with the place that leads its group.
    fn compile(
        &mut self,
        asks: &[Ask],
        due: &[(usize, usize)],
        index: usize,
        cells: &mut [Cells],
    ) -> Result<()> {
        let mut wanted = Vec::new();
        for &(ask, leader) in due
            .iter()
            .filter(|(ask, _)| cells[*ask][index].is_none())
            .collect_vec()
        {
            let earlier = || {
                (0..index)
                    .rev()
                    .filter(|&at| asks[ask].base(at) == asks[ask].base(index))
            };
            let guide = cells[ask][leader].or_else(|| earlier().find_map(|at| cells[ask][at]));
            let hope = asks[ask].hopeful && asks[ask].base(index) == Some(Outcome::Ok);
            // The verifier does not know the processor, and a hang is too dear to repeat.
            let is_settled =
                guide == Some(Outcome::Hang) || guide == Some(Outcome::Rejected) && leader == index;
            if is_settled && !self.places.exhaustive {
                cells[ask][index] = guide;
            } else {
                wanted.push((ask, guide.map_or(hope, Outcome::is_ok)));
            }
        }
        let probes = wanted
            .iter()
            .map(|&(ask, hopeful)| (&asks[ask].probe, hopeful))
            .collect_vec();
        for ((ask, _), outcome) in wanted
            .iter()
            .zip(self.prober.outcomes(&probes, self.places.all[index])?)
        {
            cells[*ask][index] = Some(outcome);
        }
        Ok(())
    }

    /// For each place at which `ask` is wanted, the place that answers for it.
    fn leaders(&self, ask: &Ask) -> Vec<Option<usize>> {
        let keys = (0..self.places.all.len())
            .map(|index| Some((self.places.group(index, ask.spread), ask.base(index)?)));
        let keys = keys.collect_vec();
        keys.iter()
            .map(|key| key.and_then(|_| keys.iter().position(|other| other == key)))
            .collect()
    }

    /// A place that leads no group. In a coarse grouping it is no twin of its leader, where that is possible.
    fn draw(&self, ask: &Ask, leaders: &[Option<usize>]) -> Option<usize> {
        let led = (0..leaders.len())
            .filter(|&index| leaders[index].is_some_and(|leader| leader != index))
            .collect_vec();
        let distinct = led
            .iter()
            .copied()
            .filter(|&index| self.places.twin[index] == index)
            .collect_vec();
        let from = if distinct.is_empty() { led } else { distinct };
        from.get(ask.probe.hash as usize % from.len().max(1))
            .copied()
    }
}

/// The outcome of each probe on `processor`. The first processor of its family guides what shares a kernel.
pub(super) fn fingerprint(
    prober: &mut Prober,
    probes: &[Probe],
    processor: Processor,
    all: &[Processor],
) -> Result<Vec<Outcome>> {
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
    prober.outcomes(&guided, Subtarget::default_of(processor))
}
