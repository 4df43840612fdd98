//! Buffer accesses, direct copies to LDS, and the other intrinsics on memory.

use wavegate_gpu::DirectCopy;
use wavegate_ir::{Operand, RmwOp};

use super::CallSite;

/// The four spellings that each buffer intrinsic has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferForm {
    /// `struct`, which takes a record's index, and not `raw`.
    pub is_struct: bool,
    /// Whether the descriptor is a `ptr addrspace(8)`, and not a `<4 x i32>`.
    pub is_pointer: bool,
}

impl BufferForm {
    /// Every form.
    pub const ALL: [Self; 4] = [
        Self::new(false, false),
        Self::new(false, true),
        Self::new(true, false),
        Self::new(true, true),
    ];

    const fn new(is_struct: bool, is_pointer: bool) -> Self {
        Self {
            is_struct,
            is_pointer,
        }
    }

    fn prefix(self) -> &'static str {
        match (self.is_struct, self.is_pointer) {
            (false, false) => "llvm.amdgcn.raw",
            (false, true) => "llvm.amdgcn.raw.ptr",
            (true, false) => "llvm.amdgcn.struct",
            (true, true) => "llvm.amdgcn.struct.ptr",
        }
    }

    fn address(self, descriptor: Operand, offsets: &[Operand]) -> Option<BufferAddress> {
        let (index, voffset, soffset) = match (self.is_struct, offsets) {
            (false, &[voffset, soffset]) => (None, voffset, soffset),
            (true, &[index, voffset, soffset]) => (Some(index), voffset, soffset),
            _ => return None,
        };
        Some(BufferAddress {
            form: self,
            descriptor,
            index,
            voffset,
            soffset,
        })
    }
}

/// What a buffer intrinsic does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BufferOp {
    /// A load.
    Load,
    /// A load that LLVM may not move or merge.
    AtomicLoad,
    /// A store.
    Store,
    /// A load that converts from the descriptor's format.
    LoadFormat,
    /// A store that converts to the descriptor's format.
    StoreFormat,
    /// A load that converts from the format of an immediate.
    TypedLoad,
    /// A store that converts to the format of an immediate.
    TypedStore,
    /// A read-modify-write.
    Atomic(RmwOp),
    /// A compare-and-swap.
    CmpSwap,
}

/// The buffer atomics, as their names spell them.
const BUFFER_ATOMICS: [(RmwOp, &str); 17] = [
    (RmwOp::Xchg, "swap"),
    (RmwOp::Add, "add"),
    (RmwOp::Sub, "sub"),
    (RmwOp::Min, "smin"),
    (RmwOp::Max, "smax"),
    (RmwOp::UMin, "umin"),
    (RmwOp::UMax, "umax"),
    (RmwOp::And, "and"),
    (RmwOp::Or, "or"),
    (RmwOp::Xor, "xor"),
    (RmwOp::UIncWrap, "inc"),
    (RmwOp::UDecWrap, "dec"),
    (RmwOp::USubCond, "cond.sub.u32"),
    (RmwOp::USubSat, "sub.clamp.u32"),
    (RmwOp::FAdd, "fadd"),
    (RmwOp::FMin, "fmin"),
    (RmwOp::FMax, "fmax"),
];

/// Where a buffer access goes.
#[derive(Clone, Copy, Debug)]
pub struct BufferAddress {
    /// How the intrinsic is spelt.
    pub form: BufferForm,
    /// The descriptor.
    pub descriptor: Operand,
    /// The record's index, in the `struct` forms.
    pub index: Option<Operand>,
    /// Each lane's byte offset.
    pub voffset: Operand,
    /// The wave's byte offset.
    pub soffset: Operand,
}

/// A load, store or atomic through a buffer descriptor.
#[derive(Clone, Copy, Debug)]
pub struct BufferCall {
    /// What it does.
    pub op: BufferOp,
    /// Where.
    pub address: BufferAddress,
    /// What is stored, added or swapped in.
    pub data: Option<Operand>,
    /// What a compare-and-swap expects.
    pub expected: Option<Operand>,
    /// The cache policy and swizzle bits (`aux`), whose meaning turns on the generation.
    pub policy: Operand,
}

impl BufferOp {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let plain = [
            Self::Load,
            Self::AtomicLoad,
            Self::Store,
            Self::LoadFormat,
            Self::StoreFormat,
            Self::TypedLoad,
            Self::TypedStore,
            Self::CmpSwap,
        ];
        let atomics = BUFFER_ATOMICS.map(|(op, _)| Self::Atomic(op));
        plain.into_iter().chain(atomics)
    }

    /// Whether it only reads.
    pub fn is_load(self) -> bool {
        matches!(
            self,
            Self::Load | Self::AtomicLoad | Self::LoadFormat | Self::TypedLoad
        )
    }

    /// Whether it only writes.
    pub fn is_store(self) -> bool {
        matches!(self, Self::Store | Self::StoreFormat | Self::TypedStore)
    }

    pub(super) fn name(self, form: BufferForm) -> String {
        let prefix = form.prefix();
        let action = match self {
            Self::Load => "buffer.load",
            Self::AtomicLoad => "atomic.buffer.load",
            Self::Store => "buffer.store",
            Self::LoadFormat => "buffer.load.format",
            Self::StoreFormat => "buffer.store.format",
            Self::TypedLoad => "tbuffer.load",
            Self::TypedStore => "tbuffer.store",
            Self::CmpSwap => "buffer.atomic.cmpswap",
            Self::Atomic(op) => {
                let row = BUFFER_ATOMICS.iter().find(|(own, _)| *own == op);
                let word = row.map_or(op.keyword(), |(_, word)| word);
                return format!("{prefix}.buffer.atomic.{word}");
            }
        };
        format!("{prefix}.{action}")
    }

    pub(super) fn decode(self, form: BufferForm, site: CallSite) -> Option<BufferCall> {
        let data_operands = match self {
            Self::CmpSwap => 2,
            _ if self.is_load() => 0,
            _ => 1,
        };
        let (data, rest) = site.args.split_at_checked(data_operands)?;
        let (descriptor, offsets, policy) = match (self, rest) {
            (Self::TypedLoad | Self::TypedStore, &[descriptor, ref offsets @ .., _, policy]) => {
                (descriptor, offsets, policy)
            }
            (_, &[descriptor, ref offsets @ .., policy]) => (descriptor, offsets, policy),
            _ => return None,
        };
        Some(BufferCall {
            op: self,
            address: form.address(descriptor, offsets)?,
            data: data.first().copied(),
            expected: data.get(1).copied(),
            policy,
        })
    }
}

/// The spellings of a direct copy to LDS. With `is_async`, LLVM inserts no wait for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum CopyForm {
    /// `global.load.lds`
    Global { is_async: bool },
    /// `load.to.lds`, which is overloaded on its source pointer.
    AnyPointer { is_async: bool },
    /// `buffer.load.lds`
    Buffer { form: BufferForm, is_async: bool },
    /// gfx1250's `global.load.async.to.lds`, of `size` bytes a lane.
    LaneAddress { size: u32 },
    /// gfx1250's `cluster.load.async.to.lds`, which several workgroups of a cluster share.
    Cluster { size: u32 },
}

/// Where a direct copy reads.
#[derive(Clone, Copy, Debug)]
pub enum CopySource {
    /// Through each lane's pointer.
    Pointer(Operand),
    /// Through a buffer descriptor.
    Buffer(BufferAddress),
}

/// A direct copy from global memory to LDS.
#[derive(Clone, Copy, Debug)]
pub struct CopyCall {
    /// How it is spelt.
    pub form: CopyForm,
    /// How it finds each lane's place in LDS.
    pub kind: DirectCopy,
    /// Whether the compiler leaves all waiting to the kernel.
    pub is_async: bool,
    /// Where it reads.
    pub source: CopySource,
    /// The LDS pointer.
    pub lds: Operand,
    /// The bytes a lane.
    pub size: u32,
    /// What is added to both addresses.
    pub offset: i32,
    /// The cache policy.
    pub policy: Operand,
}

impl CopyForm {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let wave_address = [false, true].into_iter().flat_map(|is_async| {
            let buffers = BufferForm::ALL.map(|form| Self::Buffer { form, is_async });
            [Self::Global { is_async }, Self::AnyPointer { is_async }]
                .into_iter()
                .chain(buffers)
        });
        let lane_address = [1, 4, 8, 16]
            .into_iter()
            .flat_map(|size| [Self::LaneAddress { size }, Self::Cluster { size }]);
        wave_address.chain(lane_address)
    }

    /// How it finds each lane's place in LDS.
    pub fn kind(self) -> DirectCopy {
        match self {
            Self::LaneAddress { .. } | Self::Cluster { .. } => DirectCopy::LaneAddress,
            _ => DirectCopy::WaveAddress,
        }
    }

    /// Whether the compiler leaves all waiting to the kernel.
    pub fn is_async(self) -> bool {
        match self {
            Self::Global { is_async }
            | Self::AnyPointer { is_async }
            | Self::Buffer { is_async, .. } => is_async,
            Self::LaneAddress { .. } | Self::Cluster { .. } => true,
        }
    }

    pub(super) fn name(self) -> String {
        let load = if self.is_async() {
            "load.async"
        } else {
            "load"
        };
        match self {
            Self::Global { .. } => format!("llvm.amdgcn.global.{load}.lds"),
            Self::AnyPointer { .. } => format!("llvm.amdgcn.{load}.to.lds"),
            Self::Buffer { form, .. } => format!("{}.buffer.{load}.lds", form.prefix()),
            Self::LaneAddress { size } => format!("llvm.amdgcn.global.{load}.to.lds.b{}", size * 8),
            Self::Cluster { size } => format!("llvm.amdgcn.cluster.{load}.to.lds.b{}", size * 8),
        }
    }

    pub(super) fn decode(self, site: CallSite) -> Option<CopyCall> {
        let (source, lds, size, offset, policy) = match (self, site.args) {
            (Self::LaneAddress { size }, &[pointer, lds, offset, policy])
            | (Self::Cluster { size }, &[pointer, lds, offset, policy, _]) => {
                (CopySource::Pointer(pointer), lds, size, offset, policy)
            }
            (
                Self::Global { .. } | Self::AnyPointer { .. },
                &[pointer, lds, size, offset, policy],
            ) => {
                let source = CopySource::Pointer(pointer);
                (source, lds, site.immediate(size)?, offset, policy)
            }
            (
                Self::Buffer { form, .. },
                &[descriptor, lds, size, ref offsets @ .., offset, policy],
            ) => {
                let source = CopySource::Buffer(form.address(descriptor, offsets)?);
                (source, lds, site.immediate(size)?, offset, policy)
            }
            _ => return None,
        };
        Some(CopyCall {
            form: self,
            kind: self.kind(),
            is_async: self.is_async(),
            source,
            lds,
            size,
            offset: site.immediate(offset)? as i32,
            policy,
        })
    }
}

named! {
    /// A load after which the lanes exchange elements, so that a matrix operand arrives transposed.
    TransposeLoad {
        DsReadTr4 = "llvm.amdgcn.ds.read.tr4.b64",
        DsReadTr6 = "llvm.amdgcn.ds.read.tr6.b96",
        DsReadTr8 = "llvm.amdgcn.ds.read.tr8.b64",
        DsReadTr16 = "llvm.amdgcn.ds.read.tr16.b64",
        DsLoadTr4 = "llvm.amdgcn.ds.load.tr4.b64",
        DsLoadTr6 = "llvm.amdgcn.ds.load.tr6.b96",
        DsLoadTr8 = "llvm.amdgcn.ds.load.tr8.b64",
        DsLoadTr16 = "llvm.amdgcn.ds.load.tr16.b128",
        GlobalTr4 = "llvm.amdgcn.global.load.tr4.b64",
        GlobalTr6 = "llvm.amdgcn.global.load.tr6.b96",
        GlobalTr8 = "llvm.amdgcn.global.load.tr.b64",
        GlobalTr16 = "llvm.amdgcn.global.load.tr.b128",
    }
}

impl TransposeLoad {
    /// The width of the elements that change lanes.
    pub fn element_bits(self) -> u32 {
        match self {
            Self::DsReadTr4 | Self::DsLoadTr4 | Self::GlobalTr4 => 4,
            Self::DsReadTr6 | Self::DsLoadTr6 | Self::GlobalTr6 => 6,
            Self::DsReadTr8 | Self::DsLoadTr8 | Self::GlobalTr8 => 8,
            Self::DsReadTr16 | Self::DsLoadTr16 | Self::GlobalTr16 => 16,
        }
    }
}

named! {
    /// An atomic on a pointer, most of which newer LLVMs upgrade to `atomicrmw`.
    AtomicIntrinsic {
        Inc = "llvm.amdgcn.atomic.inc",
        Dec = "llvm.amdgcn.atomic.dec",
        CondSub = "llvm.amdgcn.atomic.cond.sub.u32",
        GlobalCsub = "llvm.amdgcn.global.atomic.csub",
        DsFAdd = "llvm.amdgcn.ds.fadd",
        DsFAddBf16 = "llvm.amdgcn.ds.fadd.v2bf16",
        DsFMin = "llvm.amdgcn.ds.fmin",
        DsFMax = "llvm.amdgcn.ds.fmax",
        GlobalFAdd = "llvm.amdgcn.global.atomic.fadd",
        GlobalFAddBf16 = "llvm.amdgcn.global.atomic.fadd.v2bf16",
        GlobalFMin = "llvm.amdgcn.global.atomic.fmin",
        GlobalFMax = "llvm.amdgcn.global.atomic.fmax",
        GlobalFMinNum = "llvm.amdgcn.global.atomic.fmin.num",
        GlobalFMaxNum = "llvm.amdgcn.global.atomic.fmax.num",
        FlatFAdd = "llvm.amdgcn.flat.atomic.fadd",
        FlatFAddBf16 = "llvm.amdgcn.flat.atomic.fadd.v2bf16",
        FlatFMin = "llvm.amdgcn.flat.atomic.fmin",
        FlatFMax = "llvm.amdgcn.flat.atomic.fmax",
        FlatFMinNum = "llvm.amdgcn.flat.atomic.fmin.num",
        FlatFMaxNum = "llvm.amdgcn.flat.atomic.fmax.num",
    }
}

impl AtomicIntrinsic {
    pub(super) fn decode(self, site: CallSite) -> Option<MemoryCall> {
        let op = match self {
            Self::Inc => RmwOp::UIncWrap,
            Self::Dec => RmwOp::UDecWrap,
            Self::CondSub => RmwOp::USubCond,
            Self::GlobalCsub => RmwOp::USubSat,
            Self::DsFAdd | Self::GlobalFAdd | Self::FlatFAdd => RmwOp::FAdd,
            Self::DsFAddBf16 | Self::GlobalFAddBf16 | Self::FlatFAddBf16 => RmwOp::FAdd,
            Self::DsFMin | Self::GlobalFMin | Self::FlatFMin => RmwOp::FMin,
            Self::DsFMax | Self::GlobalFMax | Self::FlatFMax => RmwOp::FMax,
            Self::GlobalFMinNum | Self::FlatFMinNum => RmwOp::FMin,
            Self::GlobalFMaxNum | Self::FlatFMaxNum => RmwOp::FMax,
        };
        let &[pointer, value, ..] = site.args else {
            return None;
        };
        Some(MemoryCall::Atomic { op, pointer, value })
    }
}

named! {
    /// The other names behind [`MemoryCall`].
    MemoryOp {
        MakeBufferRsrc = "llvm.amdgcn.make.buffer.rsrc",
        ScalarBufferLoad = "llvm.amdgcn.s.buffer.load",
        VisibleLoad = "llvm.amdgcn.av.load.b128",
        AvailableStore = "llvm.amdgcn.av.store.b128",
        StoreFromLds8 = "llvm.amdgcn.global.store.async.from.lds.b8",
        StoreFromLds32 = "llvm.amdgcn.global.store.async.from.lds.b32",
        StoreFromLds64 = "llvm.amdgcn.global.store.async.from.lds.b64",
        StoreFromLds128 = "llvm.amdgcn.global.store.async.from.lds.b128",
        TensorLoad = "llvm.amdgcn.tensor.load.to.lds",
        TensorLoad2d = "llvm.amdgcn.tensor.load.to.lds.d2",
        TensorStore = "llvm.amdgcn.tensor.store.from.lds",
        TensorStore2d = "llvm.amdgcn.tensor.store.from.lds.d2",
        AsyncBarrierArrive = "llvm.amdgcn.ds.atomic.async.barrier.arrive.b64",
        BarrierArrive = "llvm.amdgcn.ds.atomic.barrier.arrive.rtn.b64",
        IsShared = "llvm.amdgcn.is.shared",
        IsPrivate = "llvm.amdgcn.is.private",
        NonNullCast = "llvm.amdgcn.addrspacecast.nonnull",
        PtrMask = "llvm.ptrmask",
        Memcpy = "llvm.memcpy",
        MemcpyInline = "llvm.memcpy.inline",
        Memmove = "llvm.memmove",
        Memset = "llvm.memset",
        MemsetInline = "llvm.memset.inline",
        MaskedLoad = "llvm.masked.load",
        MaskedStore = "llvm.masked.store",
        MaskedGather = "llvm.masked.gather",
        MaskedScatter = "llvm.masked.scatter",
    }
}

/// An op on memory or pointers that is neither a buffer access nor a direct copy to LDS.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum MemoryCall<'m> {
    /// Builds a buffer descriptor. `flags` becomes word 3.
    MakeBufferRsrc {
        base: Operand,
        stride: Operand,
        num_records: Operand,
        flags: Operand,
    },
    /// A load through the scalar cache, at a byte `offset`.
    ScalarBufferLoad {
        descriptor: Operand,
        offset: Operand,
        policy: Operand,
    },
    /// A load that sees the stores of others in the scope that its metadata names.
    VisibleLoad { pointer: Operand },
    /// A store that others in such a scope can see.
    AvailableStore { pointer: Operand, value: Operand },
    /// A transposing load from each lane's `pointer`.
    TransposeLoad {
        load: TransposeLoad,
        pointer: Operand,
    },
    /// A read-modify-write. A `value` of `<2 x i16>` in a float op holds bf16.
    Atomic {
        op: RmwOp,
        pointer: Operand,
        value: Operand,
    },
    /// An asynchronous copy of `size` bytes a lane from LDS. `offset` moves both addresses.
    StoreFromLds {
        global: Operand,
        lds: Operand,
        size: u32,
        offset: i32,
        policy: Operand,
    },
    /// A copy of a tile by gfx1250's tensor data mover, which `groups` of SGPRs describe.
    TensorCopy {
        to_lds: bool,
        groups: &'m [Operand],
        policy: Operand,
    },
    /// Arrives at the barrier in LDS at `pointer`: `count` times, or once when the wave's
    /// asynchronous copies have finished.
    LdsBarrierArrive {
        pointer: Operand,
        count: Option<Operand>,
    },
    /// Whether a flat `pointer` points into LDS.
    IsShared { pointer: Operand },
    /// Whether a flat `pointer` points into scratch.
    IsPrivate { pointer: Operand },
    /// An `addrspacecast` of a `pointer` that is not null.
    NonNullCast { pointer: Operand },
    /// `pointer` with only the bits of `mask`.
    PtrMask { pointer: Operand, mask: Operand },
    /// `memcpy` or `memmove` of `length` bytes.
    Memcpy {
        to: Operand,
        from: Operand,
        length: Operand,
    },
    /// Fills `length` bytes with `byte`.
    Memset {
        to: Operand,
        byte: Operand,
        length: Operand,
    },
    /// Loads the elements that `mask` names, and takes the rest from `other`. A gather has a vector
    /// of pointers.
    MaskedLoad {
        pointer: Operand,
        mask: Operand,
        other: Operand,
    },
    /// Stores the elements of `value` that `mask` names. A scatter has a vector of pointers.
    MaskedStore {
        value: Operand,
        pointer: Operand,
        mask: Operand,
    },
}

impl MemoryOp {
    pub(super) fn decode(self, site: CallSite) -> Option<MemoryCall> {
        let store_from_lds = |size| {
            let &[global, lds, offset, policy] = site.args else {
                return None;
            };
            Some(MemoryCall::StoreFromLds {
                global,
                lds,
                size,
                offset: site.immediate(offset)? as i32,
                policy,
            })
        };
        Some(match (self, site.args) {
            (Self::MakeBufferRsrc, &[base, stride, num_records, flags]) => {
                MemoryCall::MakeBufferRsrc {
                    base,
                    stride,
                    num_records,
                    flags,
                }
            }
            (Self::ScalarBufferLoad, &[descriptor, offset, policy]) => {
                MemoryCall::ScalarBufferLoad {
                    descriptor,
                    offset,
                    policy,
                }
            }
            (Self::VisibleLoad, &[pointer, _]) => MemoryCall::VisibleLoad { pointer },
            (Self::AvailableStore, &[pointer, value, _]) => {
                MemoryCall::AvailableStore { pointer, value }
            }
            (Self::StoreFromLds8, _) => store_from_lds(1)?,
            (Self::StoreFromLds32, _) => store_from_lds(4)?,
            (Self::StoreFromLds64, _) => store_from_lds(8)?,
            (Self::StoreFromLds128, _) => store_from_lds(16)?,
            (
                Self::TensorLoad | Self::TensorLoad2d | Self::TensorStore | Self::TensorStore2d,
                &[ref groups @ .., policy],
            ) => MemoryCall::TensorCopy {
                to_lds: matches!(self, Self::TensorLoad | Self::TensorLoad2d),
                groups,
                policy,
            },
            (Self::AsyncBarrierArrive | Self::BarrierArrive, &[pointer, ref count @ ..]) => {
                MemoryCall::LdsBarrierArrive {
                    pointer,
                    count: count.first().copied(),
                }
            }
            (Self::IsShared, &[pointer]) => MemoryCall::IsShared { pointer },
            (Self::IsPrivate, &[pointer]) => MemoryCall::IsPrivate { pointer },
            (Self::NonNullCast, &[pointer]) => MemoryCall::NonNullCast { pointer },
            (Self::PtrMask, &[pointer, mask]) => MemoryCall::PtrMask { pointer, mask },
            (Self::Memcpy | Self::MemcpyInline | Self::Memmove, &[to, from, length, _]) => {
                MemoryCall::Memcpy { to, from, length }
            }
            (Self::Memset | Self::MemsetInline, &[to, byte, length, _]) => {
                MemoryCall::Memset { to, byte, length }
            }
            // Before LLVM 22, an alignment follows the pointer.
            (Self::MaskedLoad | Self::MaskedGather, &[pointer, .., mask, other]) => {
                MemoryCall::MaskedLoad {
                    pointer,
                    mask,
                    other,
                }
            }
            (Self::MaskedStore | Self::MaskedScatter, &[value, pointer, .., mask]) => {
                MemoryCall::MaskedStore {
                    value,
                    pointer,
                    mask,
                }
            }
            _ => return None,
        })
    }
}
