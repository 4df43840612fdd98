//! Decoded functions.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::group::Group;
use crate::lanewise::Map;
use crate::register::{Reg, RowId, Slot};
use crate::report::{Ran, Site, SiteId};
use crate::wave::Wave;

pub(crate) type Run = Box<dyn Fn(&mut Wave, &mut Group) -> Ran + Send + Sync>;

pub(crate) enum Action {
    Map(Map),
    Run(Run),
    /// Waits until all waves have signalled the barrier.
    Wait,
    /// Lets other waves and workgroups run until this holds.
    Until(fn(&mut Wave, &mut Group) -> bool),
    Call(Box<Call>),
}

pub(crate) struct Call {
    pub callee: Callee,
    pub arguments: Vec<RowId>,
    pub results: Vec<RowId>,
}

pub(crate) enum Callee {
    /// The function with this index.
    Direct(usize),
    /// The function at each lane's address.
    Indirect(Reg),
}

/// What the analyses need to know of a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It computes its results from what it reads, and does nothing else.
    Pure,
    /// As `Pure`, but it only moves bits between registers, for which a GPU needs no instruction.
    Move,
    /// It reads memory at the address in its first `pointer` reads, and changes no global memory.
    Load { pointer: u8 },
    /// It writes memory at the address in its first `pointer` reads.
    Store { pointer: u8 },
    /// It signals the workgroup's barrier.
    Signal,
    /// It writes EXEC.
    SetExec,
    /// Anything else.
    Effect,
}

/// What a step may ask about itself while it runs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Facts {
    pub site: SiteId,
    /// The kernel's parameter from which its address is certain to be derived.
    pub home: Option<u8>,
    /// Whether any step reads its results.
    pub is_used: bool,
    /// Whether a branch depends on its results.
    pub steers: bool,
    /// Whether its block signals a barrier before it first uses its results.
    pub spans_barrier: bool,
}

pub(crate) struct Step {
    pub action: Action,
    pub facts: Facts,
    pub role: Role,
    pub reads: Box<[RowId]>,
    pub writes: Box<[RowId]>,
}

/// A way to a block.
pub(crate) struct Edge {
    pub to: usize,
    /// The moves of its `phi` nodes, as destination and source.
    pub moves: Vec<(RowId, RowId)>,
    /// Whether a move reads what an earlier one writes.
    pub moves_overlap: bool,
}

pub(crate) enum Exit {
    /// The first case whose value is in `on`, else `default`.
    Branch {
        on: Reg,
        cases: Vec<(u64, Edge)>,
        default: Edge,
    },
    Return(Vec<RowId>),
}

impl Exit {
    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        let (cases, default) = match self {
            Self::Branch { cases, default, .. } => (&cases[..], Some(default)),
            Self::Return(_) => (&[][..], None),
        };
        cases.iter().map(|(_, edge)| edge).chain(default)
    }

    pub fn edges_mut(&mut self) -> impl Iterator<Item = &mut Edge> {
        let (cases, default) = match self {
            Self::Branch { cases, default, .. } => (&mut cases[..], Some(default)),
            Self::Return(_) => (&mut [][..], None),
        };
        cases.iter_mut().map(|(_, edge)| edge).chain(default)
    }

    /// The rows that it reads, apart from its moves.
    pub fn reads(&self) -> Vec<RowId> {
        match self {
            Self::Branch { on, .. } => on.rows().collect(),
            Self::Return(rows) => rows.clone(),
        }
    }
}

pub(crate) struct Block {
    pub steps: Vec<Step>,
    pub exit: Exit,
    pub site: SiteId,
    /// The immediate post-dominator, at which lanes that diverge here reconverge.
    pub join: Option<usize>,
    /// Whether its branch decides nothing but the values of the `phi` nodes at `join`.
    pub only_chooses: bool,
}

pub(crate) struct Function {
    /// In reverse postorder, so the entry is first.
    pub blocks: Vec<Block>,
    pub parameters: Vec<RowId>,
    /// How many rows it returns.
    pub results: usize,
    /// The slots of its values, which no other function uses.
    pub slots: Range<u32>,
}

/// A row that is set before a wave starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Preset {
    Constant(u32),
    /// Up to four bytes of the kernel's arguments, cut to `width` bits.
    Argument {
        offset: u32,
        width: u32,
    },
    /// A half of the address of the kernel's arguments, plus `offset`.
    ArgumentAddress {
        offset: u32,
        is_high: bool,
    },
    WorkitemId(usize),
    LaneId,
}

/// A kernel, and every function that it can reach.
pub(crate) struct Code {
    /// The kernel is first.
    pub functions: Vec<Function>,
    /// The index of the function at each address.
    pub addresses: FxHashMap<u64, usize>,
    pub presets: Vec<(RowId, Preset)>,
    pub slots: Arc<[Slot]>,
    pub slot_count: usize,
    pub sites: Vec<Site>,
    /// Every op that is not simulated.
    pub unknown: Vec<(String, Site)>,
    pub traits: Traits,
}

/// What a program may do.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    /// A bit for each of the kernel's first parameters through which it only reads.
    pub read_only_parameters: u64,
    /// Whether an address can come from anything but a pointer parameter or a variable.
    pub follows_pointers: bool,
    /// Whether it uses the result of an atomic or volatile access, which may be another wave's signal.
    pub receives_signals: bool,
    /// Whether a lane reads other lanes.
    pub shuffles: bool,
    /// Whether it has a `cmpxchg`, without which it cannot make a hostcall.
    pub exchanges: bool,
}

impl Code {
    pub fn site(&self, id: SiteId) -> Site {
        self.sites[id.0 as usize]
    }
}
