//! Lets LDS arrays whose lives do not overlap share space, as rocKE does.
//!
//! An array lives from its allocation to its last use, or to the end of the outermost loop around that use.
//! rocKE gives its space away from then on, and leaves the barrier between the two lives to the author. Here the
//! space is only given away where there is such a barrier, unless the kernel would otherwise not fit in LDS.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::attr::Attr;
use crate::ir::{Kernel, Op, Region, Value};
use crate::ops::{control, sync};
use crate::types::Type;

/// The alignment of every array.
pub(super) const ALIGN: u64 = 16;
/// The most arrays that share space. Each is compared with every other.
const MAX_ARRAYS: usize = 256;

/// Where an array lies that shares its space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Place {
    /// The first array of the pool, after which it is named.
    pub pool: Value,
    pub pool_bytes: u64,
    pub offset: u64,
}

/// The size of the array `value`.
pub(super) fn bytes(kernel: &Kernel, value: Value) -> u64 {
    let ty = kernel.type_of(value);
    let element = ty.pointee().map_or(0, |element| element.bits() as u64 / 8);
    ty.shape().iter().product::<u64>() * element
}

/// The place of each array of `kernel` that shares space, on a target with `lds_bytes` of LDS.
pub(super) fn places(kernel: &Kernel, lds_bytes: u64) -> FxHashMap<Value, Place> {
    let mut lives = Lives {
        kernel,
        arrays: Vec::new(),
        barriers: Vec::new(),
        reached: FxHashMap::default(),
        position: 0,
    };
    lives.walk(&kernel.body, None);
    let Lives {
        mut arrays,
        barriers,
        ..
    } = lives;
    if arrays.len() > MAX_ARRAYS {
        return FxHashMap::default();
    }
    arrays.retain(|array| array.first_use.is_some());

    let follows = |earlier: &Array, later: &Array| {
        !earlier.is_exclusive && !later.is_exclusive && earlier.last_use < later.allocated
    };
    let follows_barrier = |earlier: &Array, later: &Array| {
        let after = barriers.partition_point(|barrier| barrier.position <= earlier.last_use);
        let mut between = barriers[after..]
            .iter()
            .take_while(|barrier| Some(barrier.position) < later.first_use);
        follows(earlier, later) && between.any(|barrier| barrier.separates(earlier, later))
    };
    let mut offsets = pack(&arrays, follows_barrier);
    if arrays
        .iter()
        .zip(&offsets)
        .any(|(array, offset)| offset + array.bytes > lds_bytes)
    {
        offsets = pack(&arrays, follows);
    }
    pools(&arrays, &offsets)
}

/// An array's life, in positions of ops counted in the order of the text.
struct Array {
    value: Value,
    bytes: u64,
    is_exclusive: bool,
    /// Whether a direct copy may write it, or anything else that goes by its address.
    is_copied_to: bool,
    allocated: usize,
    first_use: Option<usize>,
    last_use: usize,
}

struct Barrier {
    position: usize,
    /// The position of the last op of its region.
    region_end: usize,
    waits_for_copies: bool,
}

impl Barrier {
    /// Whether every wave passes it before it uses `later`, and is then done with `earlier`.
    fn separates(&self, earlier: &Array, later: &Array) -> bool {
        later.last_use <= self.region_end && (self.waits_for_copies || !earlier.is_copied_to)
    }
}

struct Lives<'a> {
    kernel: &'a Kernel,
    arrays: Vec<Array>,
    barriers: Vec<Barrier>,
    /// The arrays that a value stands for: itself, or those that it is a view or an address of.
    reached: FxHashMap<Value, Vec<usize>>,
    /// The position of the last op that was seen.
    position: usize,
}

impl Lives<'_> {
    /// `loop_end` is the position of the last op of the outermost loop around `region`.
    fn walk(&mut self, region: &Region, loop_end: Option<usize>) {
        let region_end = self.position + size(region);
        for op in &region.ops {
            self.position += 1;
            if let Some(wait) = sync::barrier_wait(op) {
                self.barriers.push(Barrier {
                    position: self.position,
                    region_end,
                    waits_for_copies: wait.vmcnt.is_some(),
                });
            }
            self.record_uses(op, loop_end);
            for inner in &op.regions {
                let own_end = (op.name == control::FOR).then(|| self.position + size(inner));
                self.walk(inner, loop_end.or(own_end));
            }
        }
    }

    fn record_uses(&mut self, op: &Op, loop_end: Option<usize>) {
        let is_array = |value: &Value| matches!(self.kernel.type_of(*value), Type::Smem(..));
        if op.operands.is_empty() && op.results.iter().any(is_array) {
            return self.allocate(op);
        }
        let used = op
            .operands
            .iter()
            .filter_map(|operand| self.reached.get(operand));
        let used = used.flatten().copied().unique().collect_vec();
        let has_address = op
            .operands
            .iter()
            .any(|operand| !is_array(operand) && self.reached.contains_key(operand));
        // An address that is carried or stored can turn up anywhere.
        let escapes = has_address
            && (!op.regions.is_empty() || op.decl.is_none_or(|decl| decl.keeps_operands));
        for &index in &used {
            let array = &mut self.arrays[index];
            array.first_use.get_or_insert(self.position);
            array.last_use = array.last_use.max(if escapes {
                usize::MAX
            } else {
                loop_end.unwrap_or(self.position)
            });
            array.is_copied_to |= has_address || op.decl.is_none_or(|decl| decl.is_copy);
        }
        let derives = has_address || op.decl.is_none_or(|decl| decl.is_pure);
        if derives && !used.is_empty() {
            self.reached
                .extend(op.results.iter().map(|&result| (result, used.clone())));
        }
    }

    fn allocate(&mut self, op: &Op) {
        let value = op.results[0];
        if self.arrays.len() <= MAX_ARRAYS {
            self.reached.insert(value, vec![self.arrays.len()]);
        }
        self.arrays.push(Array {
            value,
            bytes: if op.decl.is_some() {
                bytes(self.kernel, value)
            } else {
                0
            },
            is_exclusive: op.attrs.get("exclusive") == Some(&Attr::Bool(true)),
            is_copied_to: false,
            allocated: self.position,
            first_use: None,
            last_use: self.position,
        });
    }
}

/// How many ops `region` holds, at any depth.
fn size(region: &Region) -> usize {
    let mut count = 0;
    region.walk(&mut |_| count += 1);
    count
}

/// The lowest offset for each array at which it overlaps only earlier ones that it `may_replace`.
fn pack(arrays: &[Array], may_replace: impl Fn(&Array, &Array) -> bool) -> Vec<u64> {
    let mut offsets: Vec<u64> = Vec::new();
    for array in arrays {
        let placed = arrays.iter().zip(&offsets);
        let taken = placed
            .filter(|(earlier, _)| !may_replace(earlier, array))
            .map(|(earlier, &offset)| (offset, offset + earlier.bytes));
        let mut offset = 0;
        for (start, end) in taken.sorted() {
            if offset + array.bytes > start {
                offset = offset.max(end.next_multiple_of(ALIGN));
            }
        }
        offsets.push(offset);
    }
    offsets
}

/// Makes a pool of each run of arrays that overlap. An array that overlaps none stays a variable of its own, which
/// LLVM can tell from the others.
fn pools(arrays: &[Array], offsets: &[u64]) -> FxHashMap<Value, Place> {
    let mut runs: Vec<(u64, u64, Vec<usize>)> = Vec::new();
    for index in (0..arrays.len()).sorted_by_key(|&index| offsets[index]) {
        let start = offsets[index];
        let end = start + arrays[index].bytes;
        match runs.last_mut() {
            Some((_, run_end, members)) if start < *run_end => {
                *run_end = end.max(*run_end);
                members.push(index);
            }
            _ => runs.push((start, end, vec![index])),
        }
    }
    let mut places = FxHashMap::default();
    for (start, end, members) in runs.into_iter().filter(|(.., members)| members.len() > 1) {
        for &index in &members {
            let place = Place {
                pool: arrays[members[0]].value,
                pool_bytes: end - start,
                offset: offsets[index] - start,
            };
            places.insert(arrays[index].value, place);
        }
    }
    places
}
