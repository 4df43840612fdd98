//! What a run has to say: hazards, and why it stopped early.

use wavegate_diagnostic::{Code, Severity};
use wavegate_ir::{GlobalId, InstId};

use crate::observers::progress::TRAPPED;

/// An instruction of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    /// The function.
    pub function: GlobalId,
    /// The instruction.
    pub inst: InstId,
}

/// The number of a [`Site`] in its program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SiteId(pub u32);

/// One cause of a hazard. Several causes may share a code.
#[derive(Debug)]
pub struct Kind {
    /// The code under which it is reported.
    pub code: &'static Code,
    /// An error is certain; a warning is very likely wrong.
    pub severity: Severity,
    /// Where an undefined value comes from, if it is a cause of one.
    pub what: &'static str,
    /// What to do about it.
    pub help: &'static str,
}

/// The step that made a value undefined.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub kind: &'static Kind,
    pub site: SiteId,
}

/// An earlier event that a hazard involves.
#[derive(Clone, Debug)]
pub struct Related {
    /// What it was, such as `write`.
    pub what: &'static str,
    /// The instruction.
    pub site: Site,
    /// Its workgroup, if that is another.
    pub group: Option<[u32; 3]>,
    /// Its wave, if that is known.
    pub wave: Option<u8>,
}

/// Something that makes the kernel's result unreliable on a GPU.
#[derive(Clone, Debug)]
pub struct Hazard {
    /// Its cause.
    pub kind: &'static Kind,
    /// How sure it is.
    pub severity: Severity,
    /// What happened.
    pub message: String,
    /// Where it showed.
    pub site: Site,
    /// The calls that led there and were not inlined, innermost first.
    pub callers: Vec<Site>,
    /// The workgroup.
    pub group: [u32; 3],
    /// The wave's number in its workgroup.
    pub wave: u8,
    /// The lane.
    pub lane: u8,
    /// The earlier event that it involves.
    pub related: Option<Related>,
    /// For a read that races, where its value reaches a result, an address or a branch.
    pub used_at: Option<Site>,
}

/// Why a kernel could not be run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The launch does not fit the kernel.
    Launch(String),
    /// The kernel executed the first of these, and holds the others too. None is simulated.
    NotSimulated(Vec<(String, Site)>),
}

/// Why a wave cannot go on.
#[derive(Clone, Debug)]
pub(crate) enum Halt {
    NotSimulated(String),
    Hazard(&'static Kind, String),
    /// The launch was interrupted or ran out of time, or is to be repeated on one thread.
    Cancelled,
}

impl Halt {
    pub fn trap(message: impl Into<String>) -> Self {
        Self::Hazard(&TRAPPED, message.into())
    }
}

pub(crate) type Ran<T = ()> = Result<T, Halt>;

pub(crate) fn not_simulated<T>(what: impl Into<String>) -> Ran<T> {
    Err(Halt::NotSimulated(what.into()))
}
