//! A decoded module.

use wavegate_ir::{BlockId, GlobalId};

use crate::group::Group;
use crate::report::{Ran, Site};
use crate::wave::Wave;

/// The number of a register in its function's frame.
pub(crate) type Reg = u32;
/// One scalar of at most 64 bits, zero-extended, for each lane.
pub(crate) type Lanes = [u64; 64];
pub(crate) type Run = Box<dyn Fn(&mut Wave, &mut Group) -> Ran + Send + Sync>;

pub(crate) enum Action {
    Run(Run),
    /// Waits until all waves have signalled the barrier.
    Wait,
    Call {
        callee: GlobalId,
        arguments: Vec<Reg>,
        results: Vec<Reg>,
    },
}

pub(crate) struct Step {
    pub action: Action,
    pub site: Site,
    pub reads: Box<[Reg]>,
    /// The registers that are uninitialised wherever one of `reads` is.
    pub derived: Box<[Reg]>,
}

/// A way to a block, with the moves of its `phi` nodes as destination and source.
pub(crate) struct Edge {
    pub to: BlockId,
    pub moves: Vec<(Reg, Reg)>,
}

pub(crate) enum Exit {
    /// The first case whose value is in `on`, else `default`.
    Branch {
        on: Reg,
        cases: Vec<(u64, Edge)>,
        default: Edge,
    },
    Return(Vec<Reg>),
}

pub(crate) struct Block {
    pub steps: Vec<Step>,
    pub exit: Exit,
    pub site: Site,
    /// Where lanes that part here meet again.
    pub join: Option<BlockId>,
}

#[derive(Default)]
pub(crate) struct Function {
    pub blocks: rustc_hash::FxHashMap<BlockId, Block>,
    pub registers: usize,
    pub constants: Vec<(Reg, u64)>,
    pub parameters: Vec<Reg>,
}

pub(crate) type Program = rustc_hash::FxHashMap<GlobalId, Function>;

/// The numbers of the bits of `mask`, from the lowest.
pub(crate) fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// The low `count` bits.
pub(crate) fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count.min(64)).unwrap_or(0)
}

/// `value`, of `width` bits, as a signed number.
#[inline]
pub(crate) fn signed(value: u64, width: u32) -> i64 {
    (value << (64 - width)) as i64 >> (64 - width)
}
