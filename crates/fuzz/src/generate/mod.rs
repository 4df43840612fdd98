//! Generates well-formed kernels.
//!
//! A kernel is a few pieces that are known to be legal, and then its subject. Subjects take the intrinsics in
//! turn, so that a short run meets them all. Without suppression only the subject may be illegal: one fault
//! then hides no other.

mod draft;
mod generic;
mod intrinsic;

use std::collections::BTreeSet;

use fastrand::Rng;
use wavegate_table::{Legality, Op, Table};

use draft::Draft;

/// The most pieces before the subject.
const MAX_PIECES: usize = 4;
/// How many pieces are drawn before the search for a legal one is given up.
const TRIES: usize = 24;
/// One in this many subjects is no AMD GPU intrinsic.
const GENERIC_SHARE: u64 = 6;
/// Image ops are half of all names and much alike, so only one in this many takes part in a turn.
const IMAGE_SHARE: usize = 16;

/// One kernel, which is named `k`.
#[derive(Clone, Debug)]
pub struct Generated {
    /// The module.
    pub text: String,
    /// The intrinsic or the instruction of each piece. The last is the subject.
    pub ops: Vec<String>,
}

/// Makes the same kernel whenever it is given the same seed and number.
pub struct Generator {
    table: &'static Table,
    seed: u64,
    plain: Vec<&'static str>,
    images: Vec<&'static str>,
}

impl Generator {
    /// A generator of the intrinsics in `table`.
    pub fn new(table: &'static Table, seed: u64) -> Self {
        let mut names = table.names();
        names.retain(|name| {
            name.starts_with(Op::AMDGCN)
                && table.op(name).is_some_and(|op| intrinsic::is_callable(&op))
        });
        Rng::with_seed(seed).shuffle(&mut names);
        let (images, plain) = names
            .into_iter()
            .partition(|name| name.contains(".image.") && !name.contains("bvh"));
        Self {
            table,
            seed,
            plain,
            images,
        }
    }

    /// The name of every op that it can make.
    pub fn ops(&self) -> BTreeSet<&'static str> {
        self.plain
            .iter()
            .chain(&self.images)
            .copied()
            .chain(generic::names())
            .collect()
    }

    /// The intrinsic whose turn is `turn`, and how many times all have had theirs.
    fn intrinsic(&self, turn: u64) -> (&'static str, u64) {
        let share = self.images.len() / IMAGE_SHARE;
        let length = (self.plain.len() + share) as u64;
        let round = turn / length;
        let position = (turn % length) as usize;
        let image = || {
            self.images
                [(round as usize).wrapping_mul(share).wrapping_add(position) % self.images.len()]
        };
        (
            self.plain.get(position).copied().unwrap_or_else(image),
            round,
        )
    }

    /// Kernel `number`, whose subject is that of `turn`. No piece has an op that `is_banned`. Each piece keeps the module `is_legal`, and so does
    /// the subject unless it is `unchecked`.
    pub fn kernel(
        &self,
        turn: u64,
        number: u64,
        unchecked: bool,
        is_banned: &dyn Fn(&str) -> bool,
        is_legal: &dyn Fn(&str) -> bool,
    ) -> Generated {
        let mut rng =
            Rng::with_seed(Rng::with_seed(self.seed).u64(..) ^ Rng::with_seed(!number).u64(..));
        let mut draft = Draft::new();
        let pieces = rng.usize(..=MAX_PIECES);
        for position in 0..=pieces {
            let is_subject = position == pieces;
            let attempt = |tried: usize| {
                let mut longer = draft.clone();
                let has_turn = is_subject && tried < 4;
                let is_generic = if has_turn {
                    turn.is_multiple_of(GENERIC_SHARE)
                } else {
                    rng.bool()
                };
                let (name, round) = self.intrinsic(if has_turn {
                    turn - turn / GENERIC_SHARE
                } else {
                    rng.u64(..1 << 40)
                });
                longer.piece(&mut rng, |draft, rng| {
                    match self.table.op(name).filter(|_| !is_generic) {
                        // Zero is the commonest immediate, and the first round tries it everywhere.
                        Some(op) => intrinsic::call(draft, rng, &op, round == 0 && tried == 0),
                        None => generic::instruction(draft, rng),
                    }
                });
                let is_wanted = !longer.ops.last().is_some_and(|op| is_banned(op));
                (is_wanted && (is_subject && unchecked || is_legal(&longer.text())))
                    .then_some(longer)
            };
            if let Some(longer) = (0..TRIES).find_map(attempt) {
                draft = longer;
            }
        }
        Generated {
            text: draft.text(),
            ops: draft.ops,
        }
    }
}
