//! Spreads work over workers, and over shards.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};
use std::thread;

/// One of several equal parts of a long job, counted from 1. It is spelt `I/N`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    /// The whole job.
    pub const ALL: Self = Self { index: 1, count: 1 };

    /// About how many of `pieces` belong to this part.
    pub fn share_of(self, pieces: u64) -> u64 {
        pieces.div_ceil(self.count)
    }

    /// Whether piece `number` of the job belongs to this part.
    pub fn holds(self, number: u64) -> bool {
        number % self.count + 1 == self.index
    }
}

impl FromStr for Shard {
    type Err = String;

    /// `0/N` is taken for `N/N`, so that counting from 0 also covers the job once.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?)));
        match numbers {
            Some((index, count @ 1..)) if index <= count => Ok(Self {
                index: if index == 0 { count } else { index },
                count,
            }),
            _ => Err(format!(
                "`{text}` is not a shard like `2/4`, the second of four"
            )),
        }
    }
}

/// The result of `work` for each item, in order. Each worker takes the next item when it is free.
pub fn in_parallel<W: Send, T: Sync, R: Send, E: Send>(
    workers: &mut [W],
    items: &[T],
    progress: &(dyn Fn(usize) + Sync),
    work: impl Fn(&mut W, &T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let state = Mutex::new((items.iter().enumerate(), BTreeMap::new()));
    let lock = || state.lock().unwrap_or_else(PoisonError::into_inner);
    thread::scope(|scope| {
        for worker in workers {
            scope.spawn(|| {
                loop {
                    let Some((index, item)) = lock().0.next() else {
                        break;
                    };
                    let result = work(worker, item);
                    let (waiting, results) = &mut *lock();
                    if result.is_err() {
                        waiting.by_ref().for_each(drop);
                    }
                    results.insert(index, result);
                    progress(results.len());
                }
            });
        }
    });
    state
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner)
        .1
        .into_values()
        .collect()
}
