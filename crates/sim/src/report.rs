//! What a run has to say: hazards, and why it stopped early.

use wavegate_ir::{GlobalId, InstId};

/// An instruction of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    /// The function.
    pub function: GlobalId,
    /// The instruction.
    pub inst: InstId,
}

/// One lane's execution of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The instruction.
    pub site: Site,
    /// The wave's number in its workgroup.
    pub wave: u8,
    /// The lane.
    pub lane: u8,
}

/// The kinds of [`Hazard`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum HazardKind {
    /// LDS is accessed before a wait covers the copy that writes it.
    CopyInFlight,
    /// Two waves access the same LDS, and no barrier orders them.
    Race,
    /// An access lies outside every array, the LDS allocation or the stack.
    OutOfBounds,
    /// LDS that nothing wrote reaches global memory.
    Uninitialised,
    /// A wave ended while others wait at a barrier.
    Barrier,
    /// The kernel trapped, or reached `unreachable`.
    Trap,
    /// A workgroup ran past the limit of steps.
    Endless,
}

/// Something that makes the kernel's result unreliable on a GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    /// Its kind.
    pub kind: HazardKind,
    /// What happened.
    pub message: String,
    /// The workgroup.
    pub group: [u32; 3],
    /// Where it showed.
    pub at: Access,
    /// The earlier access that it involves, and what that was.
    pub other: Option<(&'static str, Access)>,
}

/// Why a kernel could not be run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The launch does not fit the kernel.
    Launch(String),
    /// The kernel executed something that is not simulated.
    NotSimulated(String, Site),
}

/// Why a wave cannot go on.
#[derive(Clone, Debug)]
pub(crate) enum Halt {
    NotSimulated(String),
    Hazard(HazardKind, String),
}

pub(crate) type Ran<T = ()> = Result<T, Halt>;

pub(crate) fn not_simulated<T>(what: impl Into<String>) -> Ran<T> {
    Err(Halt::NotSimulated(what.into()))
}
