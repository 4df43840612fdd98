//! What analyses need to know about an intrinsic, without knowing the intrinsic.

use wavegate_gpu::DirectCopy;
use wavegate_ir::{Module, Operand, space};

use super::{
    BufferCall, BufferOp, Control, CopyCall, Counter, Intrinsic, LaneCall, MemoryCall,
    OcklFunction, Query,
};

/// What a call may do to one kind of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// Whether it may read.
    pub reads: bool,
    /// Whether it may write.
    pub writes: bool,
}

impl Access {
    pub(crate) const READ: Self = Self {
        reads: true,
        writes: false,
    };
    pub(crate) const WRITE: Self = Self {
        reads: false,
        writes: true,
    };
    pub(crate) const BOTH: Self = Self {
        reads: true,
        writes: true,
    };

    /// Whether it may read or write.
    pub fn any(self) -> bool {
        self.reads || self.writes
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.reads |= other.reads;
        self.writes |= other.writes;
    }
}

/// How the result of a call varies among the lanes of a wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ResultUniformity {
    /// The same in all lanes, whatever the operands are.
    Uniform,
    /// The same in all lanes if every operand is.
    #[default]
    FollowsOperands,
    /// It may differ even if no operand does.
    Unknown,
    /// It is computed from the lane's own id.
    Divergent,
}

/// The properties of one call. The default is that of plain arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Properties {
    /// What it does to global and constant memory.
    pub global: Access,
    /// What it does to LDS.
    pub lds: Access,
    /// What it does to the stack.
    pub private: Access,
    /// The counter that it is in flight on, where it is one instruction with one counter.
    pub counter: Option<Counter>,
    /// How its result varies among lanes.
    pub result: ResultUniformity,
    /// Whether it reads other lanes, or the lane's own number in the wave.
    pub crosses_lanes: bool,
    /// Whether one wave64 and two wave32 may give different results. For `readfirstlane` and a
    /// direct copy that is so unless the operands are known to make no difference.
    pub turns_on_wave_size: bool,
    /// Whether the same call may mean something else on another generation that accepts it.
    pub turns_on_generation: bool,
    /// Whether it reads or writes 8-bit floats in the target's format, FNUZ or OCP.
    pub turns_on_fp8_format: bool,
    /// Whether the hardware needs every lane to be active.
    pub needs_all_lanes: bool,
}

impl Properties {
    /// What must be assumed of a call that nothing is known about.
    pub const UNKNOWN: Self = Self {
        global: Access::BOTH,
        lds: Access::BOTH,
        private: Access::BOTH,
        counter: None,
        result: ResultUniformity::Unknown,
        crosses_lanes: true,
        turns_on_wave_size: true,
        turns_on_generation: true,
        turns_on_fp8_format: true,
        needs_all_lanes: false,
    };

    /// Whether it may read or write any memory.
    pub fn touches_memory(&self) -> bool {
        self.global.any() || self.lds.any() || self.private.any()
    }

    /// Whether it means the same on every target that accepts it.
    pub fn is_portable(&self) -> bool {
        !(self.turns_on_wave_size || self.turns_on_generation || self.turns_on_fp8_format)
    }

    fn access(&mut self, module: &Module, pointer: Operand, access: Access) {
        match module.types.address_space(pointer.ty) {
            Some(space::LDS) => self.lds.add(access),
            Some(space::PRIVATE) => self.private.add(access),
            Some(space::FLAT) | None => {
                self.global.add(access);
                self.lds.add(access);
                self.private.add(access);
            }
            Some(_) => self.global.add(access),
        }
        if access.reads {
            self.result = ResultUniformity::Unknown;
        }
    }

    /// The counter of a single access whose memory has been recorded.
    fn count_access(&mut self) {
        self.counter = match (self.global.any(), self.lds.any()) {
            (true, false) if self.global.reads => Some(Counter::Load),
            (true, false) => Some(Counter::Store),
            (false, true) => Some(Counter::Ds),
            _ => None,
        };
    }

    fn control(&mut self, control: Control) {
        match control {
            Control::Waitcnt { .. } | Control::SetReg { .. } | Control::SendMessage => {
                self.turns_on_generation = true;
            }
            // Which operations a counter counts differs, so only a wait for all of them is portable.
            Control::Wait { count, .. } => self.turns_on_generation = count != 0,
            Control::GetReg { .. } | Control::OtherBarrier(_) => {
                self.result = ResultUniformity::Uniform;
                self.turns_on_generation = true;
            }
            Control::Structurizer => {
                self.result = ResultUniformity::Unknown;
                self.crosses_lanes = true;
                self.turns_on_wave_size = true;
            }
            Control::Cache(_) => self.turns_on_generation = true,
            Control::Barrier
            | Control::BarrierSignal { .. }
            | Control::BarrierWait { .. }
            | Control::AsyncMark
            | Control::WaitAsyncMark { .. }
            | Control::EndProgram
            | Control::Trap
            | Control::DebugTrap
            | Control::Assume { .. }
            | Control::IsConstant { .. }
            | Control::Identity { .. } => {}
        }
    }

    fn lanes(&mut self, call: LaneCall) {
        self.crosses_lanes = true;
        self.result = match call {
            LaneCall::ReadFirstLane { .. }
            | LaneCall::ReadLane { .. }
            | LaneCall::Ballot { .. }
            | LaneCall::ICmp { .. }
            | LaneCall::FCmp { .. }
            | LaneCall::Reduce { .. } => ResultUniformity::Uniform,
            LaneCall::Mbcnt { .. } => ResultUniformity::Divergent,
            _ => ResultUniformity::Unknown,
        };
        self.turns_on_wave_size = match call {
            LaneCall::Dpp { dpp, .. } => dpp.turns_on_wave_size(),
            LaneCall::Swizzle { .. } | LaneCall::Dpp8 { .. } | LaneCall::Permlane16Var { .. } => {
                false
            }
            _ => true,
        };
        if let LaneCall::Bpermute { .. } | LaneCall::Permute { .. } = call {
            // In wave64 on gfx10 and gfx11, these stay within each half of the wave.
            self.turns_on_generation = true;
        }
        if let LaneCall::Bpermute { .. } | LaneCall::Permute { .. } | LaneCall::Swizzle { .. } =
            call
        {
            self.counter = Some(Counter::Ds);
        }
    }

    fn buffer(&mut self, module: &Module, call: BufferCall) {
        self.global = match call.op {
            op if op.is_load() => Access::READ,
            op if op.is_store() => Access::WRITE,
            _ => Access::BOTH,
        };
        self.count_access();
        self.result = ResultUniformity::Unknown;
        let is_formatted = matches!(
            call.op,
            BufferOp::LoadFormat
                | BufferOp::StoreFormat
                | BufferOp::TypedLoad
                | BufferOp::TypedStore
        );
        self.turns_on_generation = is_formatted || has_policy(module, call.policy);
    }

    fn copy(&mut self, module: &Module, call: CopyCall) {
        self.global = Access::READ;
        self.lds = Access::WRITE;
        self.turns_on_generation = has_policy(module, call.policy);
        self.turns_on_wave_size = call.kind == DirectCopy::WaveAddress;
        self.counter = Some(match call.kind {
            DirectCopy::WaveAddress => Counter::Load,
            DirectCopy::LaneAddress => Counter::Async,
        });
    }

    fn memory(&mut self, module: &Module, call: MemoryCall) {
        match call {
            // The fields of word 3 move between generations.
            MemoryCall::MakeBufferRsrc { .. } => self.turns_on_generation = true,
            MemoryCall::ScalarBufferLoad { policy, .. } => {
                self.global = Access::READ;
                self.counter = Some(Counter::Km);
                self.turns_on_generation = has_policy(module, policy);
            }
            MemoryCall::VisibleLoad { pointer } => {
                self.access(module, pointer, Access::READ);
                self.count_access();
            }
            MemoryCall::AvailableStore { pointer, .. } => {
                self.access(module, pointer, Access::WRITE);
                self.count_access();
            }
            MemoryCall::TransposeLoad { pointer, .. } => {
                self.access(module, pointer, Access::READ);
                self.count_access();
                self.crosses_lanes = true;
                self.turns_on_wave_size = true;
                self.needs_all_lanes = true;
            }
            MemoryCall::Atomic { pointer, .. } | MemoryCall::LdsBarrierArrive { pointer, .. } => {
                self.access(module, pointer, Access::BOTH);
                self.count_access();
            }
            MemoryCall::StoreFromLds { .. } => {
                self.global = Access::WRITE;
                self.lds = Access::READ;
                self.counter = Some(Counter::Async);
            }
            MemoryCall::TensorCopy { to_lds, .. } => {
                self.global = if to_lds { Access::READ } else { Access::WRITE };
                self.lds = if to_lds { Access::WRITE } else { Access::READ };
                self.counter = Some(Counter::Tensor);
                self.turns_on_wave_size = true;
                self.turns_on_generation = true;
            }
            MemoryCall::Memcpy { to, from, .. } => {
                self.access(module, to, Access::WRITE);
                self.access(module, from, Access::READ);
            }
            MemoryCall::Memset { to: pointer, .. } | MemoryCall::MaskedStore { pointer, .. } => {
                self.access(module, pointer, Access::WRITE);
            }
            MemoryCall::MaskedLoad { pointer, .. } => self.access(module, pointer, Access::READ),
            MemoryCall::IsShared { .. }
            | MemoryCall::IsPrivate { .. }
            | MemoryCall::NonNullCast { .. }
            | MemoryCall::PtrMask { .. } => {}
        }
    }

    fn ockl(&mut self, function: OcklFunction) {
        self.crosses_lanes = function.crosses_lanes();
        self.turns_on_wave_size = function.crosses_lanes();
        self.result = match function {
            OcklFunction::LocalId
            | OcklFunction::GlobalId
            | OcklFunction::LocalLinearId
            | OcklFunction::GlobalLinearId
            | OcklFunction::Lane
            | OcklFunction::ActiveLane => ResultUniformity::Divergent,
            _ => ResultUniformity::Unknown,
        };
        if function.is_printf() || function == OcklFunction::GridSync {
            self.global = Access::BOTH;
        }
    }
}

fn has_policy(module: &Module, policy: Operand) -> bool {
    module.int(policy.value) != Some(0)
}

impl Intrinsic<'_> {
    /// Its properties. `module` is the one that holds the call.
    pub fn properties(&self, module: &Module) -> Properties {
        let mut properties = Properties::default();
        match *self {
            Self::WorkitemId(_) => properties.result = ResultUniformity::Divergent,
            Self::WorkgroupId(_) => properties.result = ResultUniformity::Uniform,
            Self::Query(query) => {
                properties.result = ResultUniformity::Uniform;
                properties.turns_on_wave_size = matches!(
                    query,
                    Query::WavefrontSize | Query::WaveId | Query::WaveIdInWorkgroup
                );
            }
            Self::Control(control) => properties.control(control),
            Self::Lanes(call) => properties.lanes(call),
            Self::Buffer(call) => properties.buffer(module, call),
            Self::Copy(call) => properties.copy(module, call),
            Self::Memory(call) => properties.memory(module, call),
            Self::Matrix(call) => {
                properties.result = ResultUniformity::Unknown;
                properties.crosses_lanes = true;
                properties.needs_all_lanes = true;
                properties.turns_on_wave_size = true;
                // One WMMA name has a layout on gfx11 and another on gfx12, and `blgp` has two meanings.
                properties.turns_on_generation = call.family.is_wmma() || call.blgp != 0;
                properties.turns_on_fp8_format = call.has_fp8();
            }
            Self::Convert(call) => {
                properties.turns_on_fp8_format = call.op.has_fp8();
                if call.op.scaling == super::Scaling::Packed {
                    properties.result = ResultUniformity::Unknown;
                    properties.crosses_lanes = true;
                    properties.turns_on_wave_size = true;
                }
            }
            Self::Dot(call) => {
                let formats = call.op.formats();
                properties.turns_on_fp8_format = formats.is_some_and(|[a, ..]| a.bits() == 8);
            }
            Self::Ockl { function, .. } => properties.ockl(function),
            Self::Hint(_)
            | Self::Math { .. }
            | Self::Integer { .. }
            | Self::VectorReduce { .. }
            | Self::Ocml { .. } => {}
            Self::Unknown { is_generic: true } => {
                properties.global = Access::BOTH;
                properties.lds = Access::BOTH;
                properties.private = Access::BOTH;
            }
            Self::Unknown { is_generic: false } => properties = Properties::UNKNOWN,
        }
        properties
    }
}
