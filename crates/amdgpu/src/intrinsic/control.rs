//! Ids, barriers, waits and hints.

use wavegate_ir::Operand;

use super::CallSite;

named! {
    /// A dimension of the grid.
    Axis { X = "x", Y = "y", Z = "z" }
}

named! {
    /// An intrinsic that gives one value to the whole wave, and reads no memory.
    Query {
        WavefrontSize = "llvm.amdgcn.wavefrontsize",
        WaveId = "llvm.amdgcn.wave.id",
        WaveIdInWorkgroup = "llvm.amdgcn.s.get.waveid.in.workgroup",
        DispatchId = "llvm.amdgcn.dispatch.id",
        DispatchPtr = "llvm.amdgcn.dispatch.ptr",
        QueuePtr = "llvm.amdgcn.queue.ptr",
        KernargSegmentPtr = "llvm.amdgcn.kernarg.segment.ptr",
        ImplicitArgPtr = "llvm.amdgcn.implicitarg.ptr",
        ImplicitBufferPtr = "llvm.amdgcn.implicit.buffer.ptr",
        GroupStaticSize = "llvm.amdgcn.groupstaticsize",
        ClusterIdX = "llvm.amdgcn.cluster.id.x",
        ClusterIdY = "llvm.amdgcn.cluster.id.y",
        ClusterIdZ = "llvm.amdgcn.cluster.id.z",
        ClusterWorkgroupIdX = "llvm.amdgcn.cluster.workgroup.id.x",
        ClusterWorkgroupIdY = "llvm.amdgcn.cluster.workgroup.id.y",
        ClusterWorkgroupIdZ = "llvm.amdgcn.cluster.workgroup.id.z",
        ClusterWorkgroupFlatId = "llvm.amdgcn.cluster.workgroup.flat.id",
        ClusterWorkgroupMaxIdX = "llvm.amdgcn.cluster.workgroup.max.id.x",
        ClusterWorkgroupMaxIdY = "llvm.amdgcn.cluster.workgroup.max.id.y",
        ClusterWorkgroupMaxIdZ = "llvm.amdgcn.cluster.workgroup.max.id.z",
        ClusterWorkgroupMaxFlatId = "llvm.amdgcn.cluster.workgroup.max.flat.id",
        AllocateVgprs = "llvm.amdgcn.s.alloc.vgpr",
        GetPc = "llvm.amdgcn.s.getpc",
        MemTime = "llvm.amdgcn.s.memtime",
        MemRealTime = "llvm.amdgcn.s.memrealtime",
        CycleCounter = "llvm.readcyclecounter",
        SteadyCounter = "llvm.readsteadycounter",
    }
}

named! {
    /// A counter of operations in flight, as gfx12 names it. Before gfx12, `vmcnt` stands for
    /// `loadcnt` (on gfx9 also for `storecnt`), and `lgkmcnt` for `dscnt` and `kmcnt`.
    Counter {
        Load = "loadcnt",
        Store = "storecnt",
        Ds = "dscnt",
        Km = "kmcnt",
        Exp = "expcnt",
        Sample = "samplecnt",
        Bvh = "bvhcnt",
        Async = "asynccnt",
        Tensor = "tensorcnt",
    }
}

named! {
    /// An intrinsic with no result that changes no value.
    Hint {
        SchedBarrier = "llvm.amdgcn.sched.barrier",
        SchedGroupBarrier = "llvm.amdgcn.sched.group.barrier",
        IglpOpt = "llvm.amdgcn.iglp.opt",
        WaveBarrier = "llvm.amdgcn.wave.barrier",
        SetPriority = "llvm.amdgcn.s.setprio",
        RaiseWorkgroupPriority = "llvm.amdgcn.s.setprio.inc.wg",
        Sleep = "llvm.amdgcn.s.sleep",
        SleepVar = "llvm.amdgcn.s.sleep.var",
        MonitorSleep = "llvm.amdgcn.s.monitor.sleep",
        WaitEvent = "llvm.amdgcn.s.wait.event",
        Nop = "llvm.amdgcn.s.nop",
        IncPerfLevel = "llvm.amdgcn.s.incperflevel",
        DecPerfLevel = "llvm.amdgcn.s.decperflevel",
        TraceData = "llvm.amdgcn.s.ttracedata",
        TraceDataImm = "llvm.amdgcn.s.ttracedata.imm",
        PrefetchData = "llvm.amdgcn.s.prefetch.data",
        PrefetchInstructions = "llvm.amdgcn.s.prefetch.inst",
        BufferPrefetch = "llvm.amdgcn.s.buffer.prefetch.data",
        GlobalPrefetch = "llvm.amdgcn.global.prefetch",
        FlatPrefetch = "llvm.amdgcn.flat.prefetch",
        Prefetch = "llvm.prefetch",
        LifetimeStart = "llvm.lifetime.start",
        LifetimeEnd = "llvm.lifetime.end",
        InvariantEnd = "llvm.invariant.end",
        NoAliasScope = "llvm.experimental.noalias.scope.decl",
        DebugDeclare = "llvm.dbg.declare",
        DebugValue = "llvm.dbg.value",
        DebugAssign = "llvm.dbg.assign",
        DebugLabel = "llvm.dbg.label",
        DoNothing = "llvm.donothing",
        SideEffect = "llvm.sideeffect",
        FakeUse = "llvm.fake.use",
    }
}

impl Hint {
    /// Whether it marks the start or the end of a stack slot's life.
    pub fn is_lifetime(self) -> bool {
        matches!(self, Self::LifetimeStart | Self::LifetimeEnd)
    }

    /// Whether it only carries debug information.
    pub fn is_debug_info(self) -> bool {
        matches!(
            self,
            Self::DebugDeclare | Self::DebugValue | Self::DebugAssign | Self::DebugLabel
        )
    }
}

named! {
    /// The names behind [`Control`].
    ControlOp {
        Barrier = "llvm.amdgcn.s.barrier",
        BarrierSignal = "llvm.amdgcn.s.barrier.signal",
        BarrierSignalIsFirst = "llvm.amdgcn.s.barrier.signal.isfirst",
        BarrierSignalVar = "llvm.amdgcn.s.barrier.signal.var",
        BarrierWait = "llvm.amdgcn.s.barrier.wait",
        BarrierInit = "llvm.amdgcn.s.barrier.init",
        BarrierJoin = "llvm.amdgcn.s.barrier.join",
        BarrierLeave = "llvm.amdgcn.s.barrier.leave",
        BarrierState = "llvm.amdgcn.s.get.barrier.state",
        NamedBarrierState = "llvm.amdgcn.s.get.named.barrier.state",
        ClusterBarrier = "llvm.amdgcn.s.cluster.barrier",
        Waitcnt = "llvm.amdgcn.s.waitcnt",
        AsyncMark = "llvm.amdgcn.asyncmark",
        WaitAsyncMark = "llvm.amdgcn.wait.asyncmark",
        GetReg = "llvm.amdgcn.s.getreg",
        SetReg = "llvm.amdgcn.s.setreg",
        SendMessage = "llvm.amdgcn.s.sendmsg",
        InvalidateL1 = "llvm.amdgcn.buffer.wbinvl1",
        InvalidateL1Sc = "llvm.amdgcn.buffer.wbinvl1.sc",
        InvalidateL1Volatile = "llvm.amdgcn.buffer.wbinvl1.vol",
        InvalidateScalarCache = "llvm.amdgcn.s.dcache.inv",
        InvalidateScalarCacheVolatile = "llvm.amdgcn.s.dcache.inv.vol",
        WriteBackScalarCache = "llvm.amdgcn.s.dcache.wb",
        WriteBackScalarCacheVolatile = "llvm.amdgcn.s.dcache.wb.vol",
        EndProgram = "llvm.amdgcn.endpgm",
        Trap = "llvm.trap",
        UbsanTrap = "llvm.ubsantrap",
        DebugTrap = "llvm.debugtrap",
        Assume = "llvm.assume",
        IsConstant = "llvm.is.constant",
        Expect = "llvm.expect",
        ExpectWithProbability = "llvm.expect.with.probability",
        LaunderInvariantGroup = "llvm.launder.invariant.group",
        StripInvariantGroup = "llvm.strip.invariant.group",
        ArithmeticFence = "llvm.arithmetic.fence",
        If = "llvm.amdgcn.if",
        Else = "llvm.amdgcn.else",
        IfBreak = "llvm.amdgcn.if.break",
        Loop = "llvm.amdgcn.loop",
        EndCf = "llvm.amdgcn.end.cf",
    }
}

/// A call that steers the wave or the compiler.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Control {
    /// The workgroup's barrier: a signal and a wait.
    Barrier,
    /// Arrives at `barrier`; see [`Control::WORKGROUP_BARRIER`].
    BarrierSignal { barrier: i32 },
    /// Waits until every wave has arrived at `barrier`.
    BarrierWait { barrier: i32 },
    /// Another op on barriers: named ones, a cluster's, or their state.
    OtherBarrier(ControlOp),
    /// `s_waitcnt`, whose `bits` mean what the target's [`wavegate_gpu::WaitEncoding`] says.
    Waitcnt { bits: u16, operand: Operand },
    /// Waits until at most `count` operations of `counter` are in flight.
    Wait { counter: Counter, count: u32 },
    /// Closes a group of asynchronous copies.
    AsyncMark,
    /// Waits until at most `count` groups of asynchronous copies are in flight.
    WaitAsyncMark { count: u32 },
    /// Reads the bits of a hardware register that `field` names, in the encoding of `hwreg()`.
    GetReg { field: u32 },
    /// Writes `value` to such bits.
    SetReg { field: u32, value: Operand },
    /// Sends a message, such as the interrupt that wakes the host.
    SendMessage,
    /// Invalidates a cache, or writes it back.
    Cache(ControlOp),
    /// Ends the wave.
    EndProgram,
    /// Aborts the launch.
    Trap,
    /// Stops in a debugger, and does nothing without one.
    DebugTrap,
    /// Promises the compiler that `condition` holds.
    Assume { condition: Operand },
    /// Whether the compiler has found `value` to be a constant.
    IsConstant { value: Operand },
    /// Gives `value` back, and only tells the optimiser something about it.
    Identity { value: Operand },
    /// What LLVM's own structurizer inserts to manage EXEC.
    Structurizer,
}

impl Control {
    /// The number by which a split barrier names the workgroup's own.
    pub const WORKGROUP_BARRIER: i32 = -1;

    /// Whether it is a barrier, or a half of one.
    pub fn is_barrier(self) -> bool {
        matches!(
            self,
            Self::Barrier
                | Self::BarrierSignal { .. }
                | Self::BarrierWait { .. }
                | Self::OtherBarrier(_)
        )
    }
}

impl Counter {
    pub(super) fn decode(self, site: CallSite) -> Option<Control> {
        Some(Control::Wait {
            counter: self,
            count: site.immediate(*site.args.first()?)?,
        })
    }
}

impl ControlOp {
    pub(super) fn decode(self, site: CallSite) -> Option<Control> {
        let first = site.args.first().copied();
        let immediate = || site.immediate(first?);
        Some(match self {
            Self::Barrier => Control::Barrier,
            Self::BarrierSignal => Control::BarrierSignal {
                barrier: immediate()? as i32,
            },
            Self::BarrierWait => Control::BarrierWait {
                barrier: (immediate()? as i16).into(),
            },
            Self::BarrierSignalIsFirst
            | Self::BarrierSignalVar
            | Self::BarrierInit
            | Self::BarrierJoin
            | Self::BarrierLeave
            | Self::BarrierState
            | Self::NamedBarrierState
            | Self::ClusterBarrier => Control::OtherBarrier(self),
            Self::Waitcnt => Control::Waitcnt {
                bits: immediate()? as u16,
                operand: first?,
            },
            Self::AsyncMark => Control::AsyncMark,
            Self::WaitAsyncMark => Control::WaitAsyncMark {
                count: immediate()?,
            },
            Self::GetReg => Control::GetReg {
                field: immediate()?,
            },
            Self::SetReg => Control::SetReg {
                field: immediate()?,
                value: *site.args.get(1)?,
            },
            Self::SendMessage => Control::SendMessage,
            Self::InvalidateL1
            | Self::InvalidateL1Sc
            | Self::InvalidateL1Volatile
            | Self::InvalidateScalarCache
            | Self::InvalidateScalarCacheVolatile
            | Self::WriteBackScalarCache
            | Self::WriteBackScalarCacheVolatile => Control::Cache(self),
            Self::EndProgram => Control::EndProgram,
            Self::Trap | Self::UbsanTrap => Control::Trap,
            Self::DebugTrap => Control::DebugTrap,
            Self::Assume => Control::Assume { condition: first? },
            Self::IsConstant => Control::IsConstant { value: first? },
            Self::Expect
            | Self::ExpectWithProbability
            | Self::LaunderInvariantGroup
            | Self::StripInvariantGroup
            | Self::ArithmeticFence => Control::Identity { value: first? },
            Self::If | Self::Else | Self::IfBreak | Self::Loop | Self::EndCf => {
                Control::Structurizer
            }
        })
    }
}
