//! What a statement is.

use smallvec::{SmallVec, smallvec};
use wavegate_gpu::Waitcnt;

use super::{Alu, MemoryInstruction, Modifier, Statement, Term};
use crate::intrinsic::{ConversionOp, Counter, LaneOp, MatrixFamily};

/// What a statement is.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// `name:`, whose name is the statement's.
    Label,
    /// A directive, an assignment or the use of a macro: anything that may not be one instruction.
    Directive,
    /// A wait for operations in flight.
    Wait(Wait),
    /// `s_barrier`
    Barrier,
    /// `s_barrier_signal` of that barrier.
    BarrierSignal(i32),
    /// `s_barrier_wait` for that barrier.
    BarrierWait(i32),
    /// Something that changes no value: `s_nop`, `s_setprio`, `s_sleep`, a wait for the ALU.
    Hint,
    /// Invalidates a cache, or writes it back.
    Cache(CacheOp),
    /// `s_trap`
    Trap,
    /// `s_endpgm`
    EndProgram,
    /// A jump to a label, or a call.
    Branch,
    /// `s_getreg_b32` of a field, in the encoding of `hwreg()` where that is known.
    GetReg(Option<u32>),
    /// `s_setreg_b32` or `s_setreg_imm32_b32` of such a field.
    SetReg(Option<u32>),
    /// Reads a clock.
    Clock,
    /// A load, store, atomic or direct copy.
    Memory(Box<MemoryInstruction>),
    /// The instruction of a cross-lane intrinsic. DPP is a modifier: see [`Statement::dpp`].
    Lanes(LaneOp),
    /// A matrix instruction.
    Matrix(MatrixFamily),
    /// A conversion between floats.
    Convert(ConversionOp),
    /// Arithmetic.
    Alu(Alu),
    /// An instruction that is not declared here, or whose operands do not fit.
    Unknown,
}

/// What a wait instruction waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wait {
    /// `s_waitcnt vmcnt(0) lgkmcnt(1)`
    Named(Waitcnt),
    /// `s_waitcnt 0xF70`, whose bits mean what the target's [`wavegate_gpu::WaitEncoding`] says.
    Encoded(u16),
    /// `s_wait_loadcnt_dscnt`, `s_waitcnt_vscnt` and their like: at most so many of each counter.
    Counters(SmallVec<[(Counter, u32); 2]>),
    /// A wait whose count is no constant here.
    Unknown,
}

/// What a cache instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheOp {
    /// Drops what a cache holds, so that later loads see the stores of others.
    Invalidate,
    /// Makes earlier stores visible beyond a cache.
    WriteBack,
}

const HINTS: &[&str] = &[
    "s_nop",
    "v_nop",
    "ds_nop",
    "s_setprio",
    "s_setprio_inc_wg",
    "s_sleep",
    "s_sleep_var",
    "s_wakeup",
    "s_clause",
    "s_delay_alu",
    "s_waitcnt_depctr",
    "s_wait_alu",
    "s_wait_xcnt",
    "s_icache_inv",
    "s_inst_prefetch",
    "s_set_inst_prefetch_distance",
    "s_prefetch_inst",
    "s_prefetch_inst_pc_rel",
    "s_prefetch_data",
    "global_prefetch_b8",
    "s_incperflevel",
    "s_decperflevel",
    "s_ttracedata",
    "s_ttracedata_imm",
];

const LANE_OPS: &[(&str, LaneOp)] = &[
    ("v_readfirstlane_b32", LaneOp::ReadFirstLane),
    ("v_readlane_b32", LaneOp::ReadLane),
    ("v_writelane_b32", LaneOp::WriteLane),
    ("v_mbcnt_lo_u32_b32", LaneOp::MbcntLo),
    ("v_mbcnt_hi_u32_b32", LaneOp::MbcntHi),
    ("ds_bpermute_b32", LaneOp::Bpermute),
    ("ds_bpermute_fi_b32", LaneOp::BpermuteFetchInactive),
    ("ds_permute_b32", LaneOp::Permute),
    ("ds_swizzle_b32", LaneOp::Swizzle),
    ("v_permlane16_b32", LaneOp::Permlane16),
    ("v_permlanex16_b32", LaneOp::PermlaneX16),
    ("v_permlane16_var_b32", LaneOp::Permlane16Var),
    ("v_permlanex16_var_b32", LaneOp::PermlaneX16Var),
    ("v_permlane64_b32", LaneOp::Permlane64),
    ("v_permlane16_swap_b32", LaneOp::Permlane16Swap),
    ("v_permlane32_swap_b32", LaneOp::Permlane32Swap),
    ("v_permlane_bcast_b32", LaneOp::PermlaneBroadcast),
    ("v_permlane_up_b32", LaneOp::PermlaneUp),
    ("v_permlane_down_b32", LaneOp::PermlaneDown),
    ("v_permlane_xor_b32", LaneOp::PermlaneXor),
];

impl Kind {
    pub(super) fn of(statement: &Statement) -> Self {
        let name = statement.name.as_str();
        let barrier = || statement.immediate().map(|id| i32::from(id as i16));
        let found = match name {
            "s_barrier" => Some(Self::Barrier),
            "s_barrier_signal" => barrier().map(Self::BarrierSignal),
            "s_barrier_wait" => barrier().map(Self::BarrierWait),
            "s_trap" => Some(Self::Trap),
            "s_endpgm" => Some(Self::EndProgram),
            "s_branch" | "s_setpc_b64" | "s_swappc_b64" | "s_call_b64" => Some(Self::Branch),
            "s_getreg_b32" => Some(Self::GetReg(hardware_field(statement))),
            "s_setreg_b32" | "s_setreg_imm32_b32" => Some(Self::SetReg(hardware_field(statement))),
            "s_memtime" | "s_memrealtime" | "s_get_shader_cycles_u64" => Some(Self::Clock),
            "buffer_inv" | "buffer_invl2" | "buffer_gl0_inv" | "buffer_gl1_inv" | "global_inv"
            | "buffer_wbinvl1" | "buffer_wbinvl1_vol" | "s_dcache_inv" | "s_dcache_inv_vol"
            | "s_gl1_inv" => Some(Self::Cache(CacheOp::Invalidate)),
            "buffer_wbl2" | "global_wb" | "global_wbinv" | "s_dcache_wb" | "s_dcache_wb_vol" => {
                Some(Self::Cache(CacheOp::WriteBack))
            }
            _ if name.starts_with("s_cbranch_") => Some(Self::Branch),
            _ if HINTS.contains(&name) => Some(Self::Hint),
            _ => Wait::of(statement).map(Self::Wait),
        };
        found
            .or_else(|| Self::of_intrinsic_family(name))
            .or_else(|| Alu::of_name(name).map(Self::Alu))
            .or_else(|| MemoryInstruction::of(statement).map(|it| Self::Memory(Box::new(it))))
            .unwrap_or(Self::Unknown)
    }

    fn of_intrinsic_family(name: &str) -> Option<Self> {
        if let Some(&(_, op)) = LANE_OPS.iter().find(|(own, _)| *own == name) {
            return Some(Self::Lanes(op));
        }
        let (family, rest) = name.strip_prefix("v_")?.split_once('_')?;
        match family {
            "cvt" => ConversionOp::of_words(rest.split('_')).map(Self::Convert),
            "mfma" => Some(Self::Matrix(MatrixFamily::Mfma)),
            "smfmac" => Some(Self::Matrix(MatrixFamily::SparseMfma)),
            "wmma" => Some(Self::Matrix(MatrixFamily::Wmma)),
            "swmmac" => Some(Self::Matrix(MatrixFamily::SparseWmma)),
            _ => None,
        }
    }
}

impl Wait {
    fn of(statement: &Statement) -> Option<Self> {
        let count = statement.immediate().map(|count| count as u16);
        let counters = |make: &dyn Fn(u32) -> Self| count.map_or(Self::Unknown, |n| make(n.into()));
        let one = |counter| counters(&|count| Self::Counters(smallvec![(counter, count)]));
        // These hold `dscnt` in bits 0 to 5, and the other counter in bits 8 to 13.
        let with_ds = |counter| {
            counters(&|bits| {
                Self::Counters(smallvec![
                    (counter, bits >> 8 & 63),
                    (Counter::Ds, bits & 63)
                ])
            })
        };
        let nothing = Waitcnt::default();
        Some(match statement.name.as_str() {
            "s_waitcnt" if statement.operands.is_empty() => Self::named(&statement.modifiers),
            "s_waitcnt" => count.map_or(Self::Unknown, Self::Encoded),
            "s_waitcnt_vscnt" => one(Counter::Store),
            "s_waitcnt_vmcnt" => one(Counter::Load),
            "s_waitcnt_expcnt" => one(Counter::Exp),
            "s_waitcnt_lgkmcnt" => counters(&|count| {
                let lgkmcnt = Some(count);
                Self::Named(Waitcnt { lgkmcnt, ..nothing })
            }),
            "s_wait_loadcnt_dscnt" => with_ds(Counter::Load),
            "s_wait_storecnt_dscnt" => with_ds(Counter::Store),
            "s_wait_idle" => Self::Counters(Counter::ALL.iter().map(|&it| (it, 0)).collect()),
            name => {
                let word = name.strip_prefix("s_wait_")?;
                one(*Counter::ALL.iter().find(|it| it.name() == word)?)
            }
        })
    }

    fn named(modifiers: &[Modifier]) -> Self {
        let mut wait = Waitcnt::default();
        for modifier in modifiers {
            let Some(count) = modifier.int().and_then(|count| count.try_into().ok()) else {
                return Self::Unknown;
            };
            match modifier.name.trim_end_matches("_sat") {
                "vmcnt" => wait.vmcnt = Some(count),
                "expcnt" => wait.expcnt = Some(count),
                "lgkmcnt" => wait.lgkmcnt = Some(count),
                _ => return Self::Unknown,
            }
        }
        Self::Named(wait)
    }
}

/// The 16 bits of `hwreg(id, offset, size)`: the id, then the offset from bit 6, then the size less
/// one from bit 11. Of the registers' names only MODE has one number on all generations.
fn hardware_field(statement: &Statement) -> Option<u32> {
    let Some(modifier) = statement.modifier("hwreg") else {
        let position = usize::from(statement.name == "s_getreg_b32");
        return match statement.operands.get(position)?.term {
            Term::Int(bits) => Some(u32::from(bits as u16)),
            _ => None,
        };
    };
    let number = |word: &str| match word.trim() {
        "hw_reg_mode" | "hw_reg_wave_mode" => Some(1),
        word => super::expression::evaluate(word).filter(|value| (0..64).contains(value)),
    };
    let fields: Option<Vec<i64>> = modifier.value.split(',').map(number).collect();
    let (id, offset, size) = match *fields? {
        [id] => (id, 0, 32),
        [id, offset, size] => (id, offset, size),
        _ => return None,
    };
    u32::try_from(id | offset << 6 | (size - 1) << 11).ok()
}
