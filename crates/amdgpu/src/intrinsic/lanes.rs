//! Ops that read other lanes, or the lane's own number.

use wavegate_ir::{FloatPredicate, IntPredicate, Operand};

use super::CallSite;

named! {
    /// The names behind [`LaneCall`].
    LaneOp {
        ReadFirstLane = "llvm.amdgcn.readfirstlane",
        ReadLane = "llvm.amdgcn.readlane",
        WriteLane = "llvm.amdgcn.writelane",
        Ballot = "llvm.amdgcn.ballot",
        ICmp = "llvm.amdgcn.icmp",
        FCmp = "llvm.amdgcn.fcmp",
        InverseBallot = "llvm.amdgcn.inverse.ballot",
        MbcntLo = "llvm.amdgcn.mbcnt.lo",
        MbcntHi = "llvm.amdgcn.mbcnt.hi",
        Bpermute = "llvm.amdgcn.ds.bpermute",
        BpermuteFetchInactive = "llvm.amdgcn.ds.bpermute.fi.b32",
        Permute = "llvm.amdgcn.ds.permute",
        Swizzle = "llvm.amdgcn.ds.swizzle",
        WaveShuffle = "llvm.amdgcn.wave.shuffle",
        MovDpp = "llvm.amdgcn.mov.dpp",
        UpdateDpp = "llvm.amdgcn.update.dpp",
        MovDpp8 = "llvm.amdgcn.mov.dpp8",
        Permlane16 = "llvm.amdgcn.permlane16",
        PermlaneX16 = "llvm.amdgcn.permlanex16",
        Permlane16Var = "llvm.amdgcn.permlane16.var",
        PermlaneX16Var = "llvm.amdgcn.permlanex16.var",
        Permlane64 = "llvm.amdgcn.permlane64",
        Permlane16Swap = "llvm.amdgcn.permlane16.swap",
        Permlane32Swap = "llvm.amdgcn.permlane32.swap",
        PermlaneBroadcast = "llvm.amdgcn.permlane.bcast",
        PermlaneUp = "llvm.amdgcn.permlane.up",
        PermlaneDown = "llvm.amdgcn.permlane.down",
        PermlaneXor = "llvm.amdgcn.permlane.xor",
        SetInactive = "llvm.amdgcn.set.inactive",
        Wwm = "llvm.amdgcn.wwm",
        StrictWwm = "llvm.amdgcn.strict.wwm",
    }
}

named! {
    /// A fold over the active lanes.
    WaveReduction {
        Add = "llvm.amdgcn.wave.reduce.add",
        Sub = "llvm.amdgcn.wave.reduce.sub",
        Min = "llvm.amdgcn.wave.reduce.min",
        Max = "llvm.amdgcn.wave.reduce.max",
        UMin = "llvm.amdgcn.wave.reduce.umin",
        UMax = "llvm.amdgcn.wave.reduce.umax",
        And = "llvm.amdgcn.wave.reduce.and",
        Or = "llvm.amdgcn.wave.reduce.or",
        Xor = "llvm.amdgcn.wave.reduce.xor",
        FAdd = "llvm.amdgcn.wave.reduce.fadd",
        FSub = "llvm.amdgcn.wave.reduce.fsub",
        FMin = "llvm.amdgcn.wave.reduce.fmin",
        FMax = "llvm.amdgcn.wave.reduce.fmax",
    }
}

/// A call that reads other lanes, or the lane's own number.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum LaneCall {
    /// The `value` of the first active lane.
    ReadFirstLane { value: Operand },
    /// The `value` of `lane`, active or not.
    ReadLane { value: Operand, lane: Operand },
    /// `value` in `lane`, and `old` in the others.
    WriteLane {
        value: Operand,
        lane: Operand,
        old: Operand,
    },
    /// One bit for each active lane whose `condition` holds.
    Ballot { condition: Operand },
    /// The ballot of a comparison of integers.
    ICmp {
        predicate: IntPredicate,
        lhs: Operand,
        rhs: Operand,
    },
    /// The ballot of a comparison of floats.
    FCmp {
        predicate: FloatPredicate,
        lhs: Operand,
        rhs: Operand,
    },
    /// The lane's own bit of `mask`.
    InverseBallot { mask: Operand },
    /// `base` plus the set bits of `mask` below this lane's. With `is_high`, `mask` is for lanes 32 to 63.
    Mbcnt {
        is_high: bool,
        mask: Operand,
        base: Operand,
    },
    /// A fold of `value` over the active lanes.
    Reduce { op: WaveReduction, value: Operand },
    /// The `value` of lane `address / 4`.
    Bpermute {
        address: Operand,
        value: Operand,
        fetch_inactive: bool,
    },
    /// Sends `value` to lane `address / 4`.
    Permute { address: Operand, value: Operand },
    /// A fixed shuffle within 32 lanes.
    Swizzle { value: Operand, pattern: u16 },
    /// The `value` of `lane`, anywhere in the wave.
    Shuffle { value: Operand, lane: Operand },
    /// A DPP move. `mov.dpp` has no `old` value for the lanes that are not written.
    Dpp {
        old: Option<Operand>,
        value: Operand,
        dpp: Dpp,
    },
    /// A shuffle within 8 lanes, with three bits of `selectors` for each.
    Dpp8 { value: Operand, selectors: u32 },
    /// A shuffle within a row of 16 lanes, or with `crosses_rows` from the row's neighbour. The two
    /// `selectors` hold four bits for each lane of a row.
    Permlane16 {
        crosses_rows: bool,
        old: Operand,
        value: Operand,
        selectors: [Operand; 2],
        fetch_inactive: bool,
        bound_control: bool,
    },
    /// As [`Self::Permlane16`], with a `selector` in each lane.
    Permlane16Var {
        crosses_rows: bool,
        old: Operand,
        value: Operand,
        selector: Operand,
        fetch_inactive: bool,
        bound_control: bool,
    },
    /// The `value` of the same lane in the other half of a wave64.
    Permlane64 { value: Operand },
    /// In runs of `lanes` (16 or 32), the odd runs of `first` change places with the even runs of `second`.
    PermlaneSwap {
        lanes: u32,
        first: Operand,
        second: Operand,
        fetch_inactive: bool,
        bound_control: bool,
    },
    /// `permlane.bcast`, `.up`, `.down` or `.xor` by `lane`, within groups of `width` lanes.
    PermlaneGroup {
        op: LaneOp,
        value: Operand,
        lane: Operand,
        width: Operand,
    },
    /// An op of whole wave mode, in which inactive lanes compute too.
    WholeWave(LaneOp),
}

/// The immediates of a DPP move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    /// `dpp_ctrl`; see [`DppControl`].
    pub control: u32,
    /// One bit for each row of 16 lanes that is written.
    pub row_mask: u32,
    /// One bit for each run of 4 lanes in a row that is written.
    pub bank_mask: u32,
    /// Whether a lane with no valid source gets zero, and not its old value.
    pub bound_control: bool,
}

/// Which lane a DPP move reads. The numbers are those of `DppCtrl` in LLVM's `SIDefines.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the assembler's modifiers")]
pub enum DppControl {
    QuadPerm(u32),
    RowShl(u32),
    RowShr(u32),
    RowRor(u32),
    WaveShl,
    WaveRol,
    WaveShr,
    WaveRor,
    RowMirror,
    RowHalfMirror,
    RowBcast15,
    RowBcast31,
    /// `row_share`, which gfx90a to gfx950 call `row_newbcast`.
    RowShare(u32),
    RowXmask(u32),
}

impl DppControl {
    /// The control that `bits` encodes.
    pub fn from_bits(bits: u32) -> Option<Self> {
        let amount = bits % 16;
        Some(match bits {
            ..=0xFF => Self::QuadPerm(bits),
            0x101..=0x10F => Self::RowShl(amount),
            0x111..=0x11F => Self::RowShr(amount),
            0x121..=0x12F => Self::RowRor(amount),
            0x130 => Self::WaveShl,
            0x134 => Self::WaveRol,
            0x138 => Self::WaveShr,
            0x13C => Self::WaveRor,
            0x140 => Self::RowMirror,
            0x141 => Self::RowHalfMirror,
            0x142 => Self::RowBcast15,
            0x143 => Self::RowBcast31,
            0x150..=0x15F => Self::RowShare(amount),
            0x160..=0x16F => Self::RowXmask(amount),
            _ => return None,
        })
    }

    /// Its encoding.
    pub fn bits(self) -> u32 {
        match self {
            Self::QuadPerm(selectors) => selectors,
            Self::RowShl(amount) => 0x100 + amount,
            Self::RowShr(amount) => 0x110 + amount,
            Self::RowRor(amount) => 0x120 + amount,
            Self::WaveShl => 0x130,
            Self::WaveRol => 0x134,
            Self::WaveShr => 0x138,
            Self::WaveRor => 0x13C,
            Self::RowMirror => 0x140,
            Self::RowHalfMirror => 0x141,
            Self::RowBcast15 => 0x142,
            Self::RowBcast31 => 0x143,
            Self::RowShare(lane) => 0x150 + lane,
            Self::RowXmask(mask) => 0x160 + mask,
        }
    }

    /// Whether a lane may read outside its own row of 16.
    pub fn crosses_rows(self) -> bool {
        matches!(
            self,
            Self::WaveShl
                | Self::WaveRol
                | Self::WaveShr
                | Self::WaveRor
                | Self::RowBcast15
                | Self::RowBcast31
        )
    }

    /// The lane that `lane` reads in a wave of `lanes`, or `None` if it has no valid source.
    pub fn source(self, lane: u32, lanes: u32) -> Option<u32> {
        let row = lane & !15;
        let position = lane % 16;
        match self {
            Self::QuadPerm(selectors) => Some(lane & !3 | selectors >> (lane % 4 * 2) & 3),
            Self::RowShl(amount) => (position + amount < 16).then_some(lane + amount),
            Self::RowShr(amount) => Some(row + position.checked_sub(amount)?),
            Self::RowRor(amount) => Some(row + (position + 16 - amount) % 16),
            Self::WaveShl => (lane + 1 < lanes).then_some(lane + 1),
            Self::WaveRol => Some((lane + 1) % lanes),
            Self::WaveShr => lane.checked_sub(1),
            Self::WaveRor => Some((lane + lanes - 1) % lanes),
            Self::RowMirror => Some(lane ^ 15),
            Self::RowHalfMirror => Some(lane ^ 7),
            Self::RowBcast15 => row.checked_sub(1),
            Self::RowBcast31 => (lane >= 32).then_some(31),
            Self::RowShare(source) => Some(row + source),
            Self::RowXmask(mask) => Some(lane ^ mask),
        }
    }
}

impl Dpp {
    /// The control, if its bits name one.
    pub fn decoded(self) -> Option<DppControl> {
        DppControl::from_bits(self.control)
    }

    /// Whether the masks let `lane` be written.
    pub fn writes(self, lane: u32) -> bool {
        self.row_mask >> (lane / 16) & self.bank_mask >> (lane % 16 / 4) & 1 == 1
    }

    /// Whether one wave64 and two wave32 give different results.
    pub fn turns_on_wave_size(self) -> bool {
        let halves_differ = self.row_mask & 3 != self.row_mask >> 2 & 3;
        halves_differ || self.decoded().is_none_or(DppControl::crosses_rows)
    }
}

impl LaneOp {
    pub(super) fn decode(self, site: CallSite) -> Option<LaneCall> {
        /// `CmpInst::FIRST_ICMP_PREDICATE`
        const FIRST_INT_PREDICATE: u32 = 32;
        Some(match (self, site.args) {
            (Self::ReadFirstLane, &[value]) => LaneCall::ReadFirstLane { value },
            (Self::ReadLane, &[value, lane]) => LaneCall::ReadLane { value, lane },
            (Self::WriteLane, &[value, lane, old]) => LaneCall::WriteLane { value, lane, old },
            (Self::Ballot, &[condition]) => LaneCall::Ballot { condition },
            (Self::ICmp, &[lhs, rhs, code]) => {
                let index = site.immediate(code)?.checked_sub(FIRST_INT_PREDICATE)?;
                LaneCall::ICmp {
                    predicate: *IntPredicate::ALL.get(index as usize)?,
                    lhs,
                    rhs,
                }
            }
            (Self::FCmp, &[lhs, rhs, code]) => LaneCall::FCmp {
                predicate: *FloatPredicate::ALL.get(site.immediate(code)? as usize)?,
                lhs,
                rhs,
            },
            (Self::InverseBallot, &[mask]) => LaneCall::InverseBallot { mask },
            (Self::MbcntLo | Self::MbcntHi, &[mask, base]) => LaneCall::Mbcnt {
                is_high: self == Self::MbcntHi,
                mask,
                base,
            },
            (Self::Bpermute | Self::BpermuteFetchInactive, &[address, value]) => {
                LaneCall::Bpermute {
                    address,
                    value,
                    fetch_inactive: self == Self::BpermuteFetchInactive,
                }
            }
            (Self::Permute, &[address, value]) => LaneCall::Permute { address, value },
            (Self::Swizzle, &[value, pattern]) => LaneCall::Swizzle {
                value,
                pattern: site.immediate(pattern)? as u16,
            },
            (Self::WaveShuffle, &[value, lane]) => LaneCall::Shuffle { value, lane },
            (
                Self::MovDpp | Self::UpdateDpp,
                &[ref old @ .., value, control, rows, banks, bound],
            ) => LaneCall::Dpp {
                old: old.first().copied(),
                value,
                dpp: Dpp {
                    control: site.immediate(control)?,
                    row_mask: site.immediate(rows)?,
                    bank_mask: site.immediate(banks)?,
                    bound_control: site.flag(bound)?,
                },
            },
            (Self::MovDpp8, &[value, selectors]) => LaneCall::Dpp8 {
                value,
                selectors: site.immediate(selectors)?,
            },
            (Self::Permlane16 | Self::PermlaneX16, &[old, value, low, high, fetch, bound]) => {
                LaneCall::Permlane16 {
                    crosses_rows: self == Self::PermlaneX16,
                    old,
                    value,
                    selectors: [low, high],
                    fetch_inactive: site.flag(fetch)?,
                    bound_control: site.flag(bound)?,
                }
            }
            (Self::Permlane16Var | Self::PermlaneX16Var, &[old, value, selector, fetch, bound]) => {
                LaneCall::Permlane16Var {
                    crosses_rows: self == Self::PermlaneX16Var,
                    old,
                    value,
                    selector,
                    fetch_inactive: site.flag(fetch)?,
                    bound_control: site.flag(bound)?,
                }
            }
            (Self::Permlane64, &[value]) => LaneCall::Permlane64 { value },
            (Self::Permlane16Swap | Self::Permlane32Swap, &[first, second, fetch, bound]) => {
                LaneCall::PermlaneSwap {
                    lanes: if self == Self::Permlane16Swap { 16 } else { 32 },
                    first,
                    second,
                    fetch_inactive: site.flag(fetch)?,
                    bound_control: site.flag(bound)?,
                }
            }
            (
                Self::PermlaneBroadcast | Self::PermlaneUp | Self::PermlaneDown | Self::PermlaneXor,
                &[value, lane, width],
            ) => LaneCall::PermlaneGroup {
                op: self,
                value,
                lane,
                width,
            },
            (Self::SetInactive | Self::Wwm | Self::StrictWwm, _) => LaneCall::WholeWave(self),
            _ => return None,
        })
    }
}
