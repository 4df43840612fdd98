//! How a tile gets from global memory into its layout: directly or through registers, and why.

use itertools::Itertools;
use wavegate_gpu::{DirectCopy, Processor, Wave};

use crate::chunk::first_witness;
use crate::{Error, Layout, Swizzle, Witness, power_of_two};

/// A direct copy is not worth it for a tile with less than this for each lane of one wave.
const LEAST_BYTES_A_LANE: u64 = 4;

/// How the lanes of a copy with one LDS address come by their source pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// They exchange ready-made pointers, as Triton's do. A swizzle must keep the chunk rule.
    Exchanged,
    /// Each computes its pointer from its place in LDS. Any swizzle will do.
    Computed,
}

/// What limits the elements that one lane loads at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    /// How many elements of a lane are consecutive and aligned in global memory, if that is a limit.
    pub contiguity: Option<u64>,
    /// How many consecutive elements share one value of the mask, if there is a mask.
    pub mask_alignment: Option<u64>,
    /// How lanes come by their pointers.
    pub addressing: Addressing,
}

/// The direct copies of one target and compiler.
#[derive(Clone, Debug)]
pub struct Copier {
    processor: Processor,
    lanes: u64,
    /// The bytes a lane with which copies fill a tile without gaps.
    widths: Vec<u64>,
}

/// The way to copy a tile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The layout to use.
    pub layout: Layout,
    /// The elements that each lane copies at once, or `None` for a copy through registers.
    pub load_vec: Option<u64>,
    /// Why.
    pub reason: String,
    /// What is wrong with the layout that was asked for, if it breaks the chunk rule.
    pub witness: Option<Witness>,
}

/// Why a direct copy that was insisted on cannot be had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// No direct copy suits the tile, for this reason.
    NoCopy(String),
    /// The swizzle breaks up the elements that each lane copies at once.
    SplitLoad {
        /// How many those are.
        load_vec: u64,
    },
    /// The layout breaks the chunk rule.
    Chunk {
        /// An element that shows it.
        witness: Witness,
        /// The largest `maxPhase` that keeps the rule, if the layout is swizzled.
        max_phase: Option<u64>,
    },
}

impl Source {
    fn limit(self) -> Result<u64, Error> {
        let limits = [
            ("the load vector", self.contiguity),
            ("the mask's alignment", self.mask_alignment),
        ];
        let mut given = limits
            .into_iter()
            .filter_map(|(what, limit)| Some((what, limit?)));
        // A load vector of 0 says that the pointers allow no vector at all.
        given.try_fold(u64::MAX, |least, (what, limit)| match limit {
            0 => Ok(0),
            _ => power_of_two(what, limit).map(|()| least.min(limit)),
        })
    }
}

impl Copier {
    /// The copies of `processor` whose size in bytes a lane the compiler `accepts`.
    pub fn new(processor: Processor, wave: Wave, accepts: impl Fn(u32) -> bool) -> Self {
        let is_dense = |size| {
            processor
                .direct_copy()
                .is_some_and(|copy| copy.packs_densely(size))
        };
        let sizes = processor
            .direct_copy_sizes()
            .iter()
            .copied()
            .filter(|&size| is_dense(size) && accepts(size));
        Self {
            processor,
            lanes: wave.lanes().into(),
            widths: sizes.map(u64::from).collect(),
        }
    }

    /// The processor.
    pub fn processor(&self) -> Processor {
        self.processor
    }

    /// The elements that one copy fills, if lanes have no LDS address of their own.
    pub fn chunk(&self, load_vec: u64) -> Option<u64> {
        (self.processor.direct_copy() == Some(DirectCopy::WaveAddress))
            .then_some(self.lanes * load_vec)
    }

    /// Plans a copy into `layout`, whose `maxPhase` may be lowered unless it is `pinned`.
    pub fn plan(&self, layout: &Layout, source: Source, pinned: bool) -> Result<Plan, Error> {
        let limit = source.limit()?;
        let plan = |layout: &Layout, load_vec, reason, witness| Plan {
            layout: layout.clone(),
            load_vec,
            reason,
            witness,
        };
        let (load_vec, witness) = match self.attempt(layout, limit, source.addressing) {
            Ok(attempt) => attempt,
            Err(why) => {
                return Ok(plan(
                    layout,
                    None,
                    format!("{why}, so the copy goes through registers and keeps the layout"),
                    None,
                ));
            }
        };
        let Some(witness) = witness else {
            let why = match (self.chunk(load_vec), source.addressing) {
                (None, _) => format!(
                    "on {} each lane has its own LDS address, so any layout can be written",
                    self.processor
                ),
                (Some(_), Addressing::Computed) => {
                    "each lane computes its source from its place in LDS".to_owned()
                }
                (Some(chunk), Addressing::Exchanged) => {
                    format!("every element stays in its chunk of {chunk}")
                }
            };
            return Ok(plan(layout, Some(load_vec), why, None));
        };
        Ok(match self.clamp(layout, limit, source.addressing) {
            Some((clamped, load_vec)) if !pinned => {
                let from = layout.swizzle().max_phase;
                let to = clamped.swizzle().max_phase;
                plan(
                    &clamped,
                    Some(load_vec),
                    format!("maxPhase is clamped from {from} to {to}: at {from}, {witness}"),
                    Some(witness),
                )
            }
            Some(_) => plan(
                layout,
                None,
                format!("the layout is pinned and {witness}, so the copy goes through registers"),
                Some(witness),
            ),
            None => plan(
                layout,
                None,
                format!("{witness}, so the copy goes through registers"),
                Some(witness),
            ),
        })
    }

    /// The load vector of a direct copy into exactly `layout`.
    pub fn force(&self, layout: &Layout, source: Source) -> Result<Result<u64, Refusal>, Error> {
        let limit = source.limit()?;
        Ok(match self.attempt(layout, limit, source.addressing) {
            Err(why) => Err(Refusal::NoCopy(why)),
            Ok((load_vec, None)) => Ok(load_vec),
            Ok((_, Some(witness))) => {
                let clamped = self.clamp(layout, limit, source.addressing);
                Err(Refusal::Chunk {
                    witness,
                    max_phase: clamped.map(|(layout, _)| layout.swizzle().max_phase),
                })
            }
        })
    }

    /// What is wrong with a copy that exchanges pointers, and has been made with exactly `load_vec`.
    pub fn fault(&self, layout: &Layout, load_vec: u64) -> Result<Option<Refusal>, Error> {
        if self.chunk(load_vec).is_some() && layout.run() < load_vec.min(layout.tile.columns()) {
            return Ok(Some(Refusal::SplitLoad { load_vec }));
        }
        let source = Source {
            contiguity: Some(load_vec),
            mask_alignment: None,
            addressing: Addressing::Exchanged,
        };
        // Whether the copy exists at all is for the compiler's table to say.
        Ok(self
            .force(layout, source)?
            .err()
            .filter(|refusal| !matches!(refusal, Refusal::NoCopy(_))))
    }

    /// The swizzle with the largest smaller `maxPhase` that a direct copy can write, and its load vector.
    fn clamp(&self, layout: &Layout, limit: u64, addressing: Addressing) -> Option<(Layout, u64)> {
        let swizzle = layout.swizzle();
        (0..swizzle.max_phase.ilog2()).rev().find_map(|bit| {
            let candidate = Layout::swizzled(
                &layout.tile,
                Swizzle {
                    max_phase: 1 << bit,
                    ..swizzle
                },
            );
            let (load_vec, witness) = self.attempt(&candidate, limit, addressing).ok()?;
            witness.is_none().then_some((candidate, load_vec))
        })
    }

    /// The widest load vector, and the witness if the copy is wrong with it; or why there is no direct copy.
    fn attempt(
        &self,
        layout: &Layout,
        limit: u64,
        addressing: Addressing,
    ) -> Result<(u64, Option<Witness>), String> {
        let element = layout.tile.element_bytes();
        let is_padded = !layout.paddings().is_empty();
        if self.widths.is_empty() {
            return Err(format!(
                "{} has no direct copy with this compiler",
                self.processor
            ));
        }
        let most = limit.min(layout.run()) * element;
        let usable = self
            .widths
            .iter()
            .rev()
            .filter(|&&width| (element..=most).contains(&width));
        let attempts = usable.map(|width| {
            let load_vec = width / element;
            let chunk = self
                .chunk(load_vec)
                .filter(|_| is_padded || addressing == Addressing::Exchanged);
            (
                load_vec,
                chunk.and_then(|chunk| first_witness(layout, chunk)),
            )
        });
        // A wider chunk helps a swizzle, and a narrower one helps padding.
        let Some(best) = attempts.find_or_last(|(_, witness)| !is_padded || witness.is_none())
        else {
            return Err(format!(
                "a lane has {most} consecutive bytes in elements of {element}, and a direct copy on {} takes {}",
                self.processor,
                self.widths.iter().join(" or ")
            ));
        };
        if layout.tile.elements() * element < self.lanes * LEAST_BYTES_A_LANE {
            return Err(format!(
                "the tile has less than {LEAST_BYTES_A_LANE} bytes for each lane of a wave"
            ));
        }
        Ok(best)
    }
}
