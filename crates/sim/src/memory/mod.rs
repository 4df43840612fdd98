//! Memory, as a wave's whole access sees it.
//!
//! `decode` turns loads, stores and copies into steps, and `atomic` the atomics. When one runs, `locate`
//! splits its lanes into [`Span`]s that each lie in one memory, and `transfer` moves their bytes and tells the
//! observers.

mod atomic;
mod buffer;
mod bytes;
mod copy;
mod decode;
pub(crate) mod device;
pub(crate) mod host;
pub(crate) mod lds;
mod locate;
mod span;
pub(crate) mod stack;
mod transfer;
pub(crate) mod undo;

pub(crate) use buffer::Buffer;
pub(crate) use copy::Destination;
pub(crate) use span::{Data, Span};
use wavegate_ir::{Atomic, Module, Ordering, space};

use crate::register::Reg;

/// The flat addresses at which LDS and the stack appear. No address of the host is as high.
pub(crate) const LDS_APERTURE: u64 = 1 << 60;
pub(crate) const STACK_APERTURE: u64 = 2 << 60;
/// Where functions lie.
pub(crate) const CODE_APERTURE: u64 = 3 << 60;

/// A byte address in one kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Address {
    Global(u64),
    Lds(u32),
    Stack(u32),
}

impl Address {
    #[inline]
    pub fn of(space: u32, pointer: u64) -> Self {
        match (space, pointer & !0xFFFF_FFFF) {
            (space::LDS, _) | (space::FLAT, LDS_APERTURE) => Self::Lds(pointer as u32),
            (space::PRIVATE, _) | (space::FLAT, STACK_APERTURE) => Self::Stack(pointer as u32),
            _ => Self::Global(pointer),
        }
    }

    pub fn plus(self, bytes: u64) -> Self {
        match self {
            Self::Global(at) => Self::Global(at.wrapping_add(bytes)),
            Self::Lds(at) => Self::Lds(at.wrapping_add(bytes as u32)),
            Self::Stack(at) => Self::Stack(at.wrapping_add(bytes as u32)),
        }
    }
}

/// Where each lane's access starts.
#[derive(Clone, Copy)]
pub(crate) enum Pointer {
    Plain(Plain),
    Buffer(Buffer),
}

/// An address in a register.
#[derive(Clone, Copy)]
pub(crate) struct Plain {
    space: u32,
    address: Reg,
    offset: i64,
    only_if: Option<Reg>,
    /// What the address would be if no 32-bit arithmetic had wrapped.
    exact: Option<Reg>,
}

impl Pointer {
    pub fn plain(space: u32, address: Reg) -> Self {
        Self::Plain(Plain {
            space,
            address,
            offset: 0,
            only_if: None,
            exact: None,
        })
    }

    /// Adds the instruction's own offset.
    pub fn offset(mut self, bytes: i64) -> Self {
        match &mut self {
            Self::Plain(plain) => plain.offset = plain.offset.wrapping_add(bytes),
            Self::Buffer(buffer) => buffer.fixed = buffer.fixed.wrapping_add(bytes as u32),
        }
        self
    }

    /// Lanes in which `flag` is zero touch nothing, and load zero.
    pub fn only_if(mut self, flag: Reg) -> Self {
        match &mut self {
            Self::Plain(plain) => plain.only_if = Some(flag),
            Self::Buffer(buffer) => buffer.only_if = Some(flag),
        }
        self
    }

    /// Every register that it reads, and how many of their rows can make up a global address.
    fn registers(&self) -> (Vec<Reg>, u8) {
        let (address, rest): (Vec<Reg>, Vec<Reg>) = match self {
            Self::Plain(plain) => (
                vec![plain.address],
                plain.only_if.into_iter().chain(plain.exact).collect(),
            ),
            Self::Buffer(buffer) => (buffer.descriptor.to_vec(), buffer.other_registers()),
        };
        let is_local = matches!(
            self,
            Self::Plain(Plain {
                space: space::LDS | space::PRIVATE,
                ..
            })
        );
        let rows = address.iter().flat_map(|register| register.rows()).count();
        (
            [address, rest].concat(),
            if is_local { 0 } else { rows as u8 },
        )
    }
}

/// The lanes with which an atomic or a fence synchronises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Wave,
    Workgroup,
    /// `agent`, or the system.
    Device,
}

/// How an access is ordered, cached and waited for.
#[derive(Clone, Copy)]
pub(crate) struct Semantics {
    /// Its scope, if it is atomic.
    pub scope: Option<Scope>,
    pub acquires: bool,
    pub releases: bool,
    /// Whether it is volatile, or its cache policy takes it to memory that all workgroups see alike.
    pub bypasses_cache: bool,
    /// Whether it is inline assembly, for which LLVM adds no wait.
    pub is_assembly: bool,
    /// Whether it is a scalar load, which `vmcnt` does not count.
    pub is_scalar: bool,
    /// Whether LLVM's alias analysis takes it to be apart from every direct copy.
    pub is_apart_from_copies: bool,
    /// Whether it is a plain load that only guesses what an atomic on the same address will find.
    pub is_guess: bool,
}

impl Semantics {
    pub const PLAIN: Self = Self {
        scope: None,
        acquires: false,
        releases: false,
        bypasses_cache: false,
        is_assembly: false,
        is_scalar: false,
        is_apart_from_copies: false,
        is_guess: false,
    };

    pub const RELAXED: Self = Self {
        scope: Some(Scope::Device),
        ..Self::PLAIN
    };

    /// The scopes are those of `AMDGPUUsage.rst`, "Memory Scopes". Each workgroup is a cluster of its own.
    pub fn of_atomic(module: &Module, atomic: &Atomic) -> Self {
        let scope = match module.text(atomic.scope).trim_end_matches("-one-as") {
            "singlethread" | "wavefront" => Scope::Wave,
            "workgroup" | "cluster" => Scope::Workgroup,
            _ => Scope::Device,
        };
        let is_both = matches!(atomic.ordering, Ordering::AcqRel | Ordering::SeqCst);
        Self {
            scope: Some(scope),
            acquires: is_both || atomic.ordering == Ordering::Acquire,
            releases: is_both || atomic.ordering == Ordering::Release,
            ..Self::PLAIN
        }
    }
}

/// One instruction's access: 1, 2, 4, 8, 12 or 16 bytes for each lane.
#[derive(Clone, Copy)]
struct Access {
    pointer: Pointer,
    /// Where it starts within a wider value.
    offset: u32,
    bytes: u32,
    semantics: Semantics,
}
