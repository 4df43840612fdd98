//! Finds the swizzle with the fewest modelled conflicts among those that a copy can write.

use std::cmp::Reverse;

use itertools::iproduct;
use wavegate_gpu::{BANK_BYTES, MatrixKind};

use crate::{
    Addressing, Copier, Cost, Error, Layout, Plan, Reader, Source, Swizzle, Tile, powers_up_to,
};

/// No fragment spans more rows, so larger periods change nothing.
const MAX_PERIOD: u64 = 128;

/// A plan, and what its layout costs to read.
#[derive(Clone, Debug)]
pub struct Choice {
    /// The plan.
    pub plan: Plan,
    /// `None` where the lane groups are not known.
    pub cost: Option<Cost>,
}

/// The best layout, beside those that it is compared with.
#[derive(Clone, Debug)]
pub struct Search {
    /// The fewest conflicts; where they are not known, Triton's choice.
    pub best: Choice,
    /// Triton's choice, clamped by the chunk rule.
    pub triton: Choice,
    /// No swizzle.
    pub plain: Choice,
    /// A better layout that needs each lane to compute its source address.
    pub computed: Option<Choice>,
}

/// Searches the swizzles of `tile` for the operand that `reader` reads.
pub fn search(
    tile: &Tile,
    reader: &Reader,
    copier: &Copier,
    source: Source,
) -> Result<Search, Error> {
    let choice = |swizzle, source| {
        let plan = copier.plan(&Layout::swizzled(tile, swizzle), source, false)?;
        Ok::<_, Error>(Choice {
            cost: reader.cost(&plan.layout),
            plan,
        })
    };
    let triton = choice(tritons_swizzle(tile, reader), source)?;
    let plain = choice(Swizzle::NONE, source)?;
    // Narrower reads would have fewer conflicts and take more passes.
    let widest = reader.read_elements(tile, tile.columns());
    let vecs = powers_up_to(tile.columns().min(MAX_PERIOD * 2)).filter(|&vec| vec >= widest);
    let periods = powers_up_to(tile.rows().min(MAX_PERIOD));
    let swizzles = iproduct!(periods.clone(), periods, vecs)
        .filter(|(max_phase, per_phase, vec)| {
            *max_phase > 1
                && vec * max_phase <= tile.columns()
                && per_phase * max_phase <= tile.rows()
        })
        .map(|(max_phase, per_phase, vec)| Swizzle::new(vec, per_phase, max_phase));
    let rank = |choice: &Choice| {
        (
            choice.cost.map(|cost| (cost.conflicts, cost.passes)),
            Reverse(choice.plan.load_vec),
        )
    };
    let best = |source| {
        let mut best = triton.clone();
        for swizzle in swizzles
            .clone()
            .chain([Swizzle::NONE])
            .filter(|_| triton.cost.is_some())
        {
            let candidate = choice(swizzle, source)?;
            // Giving up the direct copy would make every swizzle legal.
            let keeps_route = candidate.plan.load_vec.is_some() || plain.plan.load_vec.is_none();
            if keeps_route && candidate.plan.witness.is_none() && rank(&candidate) < rank(&best) {
                best = candidate;
            }
        }
        Ok::<_, Error>(best)
    };
    let (best, computed) = (
        best(source)?,
        best(Source {
            addressing: Addressing::Computed,
            ..source
        })?,
    );
    let conflicts = |choice: &Choice| choice.cost.map(|cost| cost.conflicts);
    let computed = (conflicts(&computed) < conflicts(&best)).then_some(computed);
    Ok(Search {
        best,
        triton,
        plain,
        computed,
    })
}

/// The swizzle that Triton gives a matrix operand.
fn tritons_swizzle(tile: &Tile, reader: &Reader) -> Swizzle {
    if !reader.is_k_contiguous && !reader.transposes(tile) {
        return Swizzle::NONE;
    }
    let bytes = tile.element_bytes();
    let columns = tile.columns();
    let (banks, vec) = match reader.op.kind() {
        MatrixKind::Mfma => (reader.processor.lds_banks().unwrap_or(32), reader.k_width),
        MatrixKind::Wmma => (32, reader.k_width.min(16 / bytes)),
    };
    let vec = vec.min(columns);
    let per_phase = (u64::from(banks * BANK_BYTES) / bytes / columns).max(1);
    let max_phase = if reader.op.m == 4 {
        4
    } else {
        (16 / per_phase).min(columns / vec).max(1)
    };
    Swizzle::new(vec, per_phase, max_phase)
}
