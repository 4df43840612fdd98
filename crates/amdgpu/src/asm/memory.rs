//! LDS, global, flat, buffer and scalar memory instructions.
//!
//! The orders of operands are those of LLVM's `AMDGPUAsmGFX940`, `GFX11` and `GFX12` pages.

use smallvec::SmallVec;
use wavegate_gpu::DirectCopy;
use wavegate_ir::RmwOp;

use super::{AluType, AsmOperand, Statement, Term};
use crate::intrinsic::{Counter, TransposeLoad};

/// The family of a memory instruction: the start of its mnemonic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the mnemonics' prefixes")]
pub enum Segment {
    Lds,
    Global,
    Flat,
    Buffer,
    Scalar,
    ScalarBuffer,
}

/// What a memory instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// A load.
    Load,
    /// A load after which the lanes exchange elements.
    TransposeLoad(TransposeLoad),
    /// A store.
    Store,
    /// A read-modify-write of elements of that type.
    Atomic(RmwOp, AluType),
    /// A compare-and-swap.
    CmpSwap,
    /// A direct copy to LDS. M0 holds the address of a [`DirectCopy::WaveAddress`].
    CopyToLds(DirectCopy),
    /// An asynchronous copy from LDS.
    StoreFromLds,
}

/// A memory instruction.
#[derive(Clone, Debug, PartialEq)]
pub struct MemoryInstruction {
    /// Its family.
    pub segment: Segment,
    /// What it does.
    pub action: Action,
    /// The bytes that a lane accesses at each address.
    pub size: u32,
    /// Whether less than a dword is extended with its sign.
    pub is_signed: bool,
    /// `d16`: whether only one half of the register counts, and then whether that is the high one.
    pub high_half: Option<bool>,
    /// The register that is loaded, or that gets an atomic's old value.
    pub result: Option<AsmOperand>,
    /// What is stored. A compare-and-swap has the new value and then the expected one, in two operands
    /// or in the halves of one.
    pub data: SmallVec<[AsmOperand; 2]>,
    /// Each lane's address; its offset where there is a `base`; a buffer's index and then its offset.
    pub address: Option<AsmOperand>,
    /// The scalar base address, or a buffer's descriptor.
    pub base: Option<AsmOperand>,
    /// The scalar offset of a buffer or of a scalar load.
    pub soffset: Option<AsmOperand>,
    /// Each lane's LDS address in an asynchronous copy.
    pub lds: Option<AsmOperand>,
    /// The constant byte offset; two of them for `ds_read2` and `ds_write2`.
    pub offsets: SmallVec<[i32; 2]>,
    /// `idxen`
    pub has_index: bool,
    /// `offen`
    pub has_offset: bool,
    /// The cache policy, in the bits of the intrinsics' `aux` operand.
    pub policy: u32,
}

/// The atomics, as mnemonics spell them before any type.
const ATOMICS: &[(&str, RmwOp)] = &[
    ("swap", RmwOp::Xchg),
    ("wrxchg", RmwOp::Xchg),
    ("storexchg", RmwOp::Xchg),
    ("add", RmwOp::Add),
    ("sub", RmwOp::Sub),
    ("smin", RmwOp::Min),
    ("smax", RmwOp::Max),
    ("umin", RmwOp::UMin),
    ("umax", RmwOp::UMax),
    ("min", RmwOp::Min),
    ("max", RmwOp::Max),
    ("fmin", RmwOp::FMin),
    ("fmax", RmwOp::FMax),
    ("and", RmwOp::And),
    ("or", RmwOp::Or),
    ("xor", RmwOp::Xor),
    ("inc", RmwOp::UIncWrap),
    ("dec", RmwOp::UDecWrap),
];

/// The words that give a width: its bytes, and whether it is signed.
const WIDTHS: &[(&str, u32, bool)] = &[
    ("byte", 1, false),
    ("ubyte", 1, false),
    ("sbyte", 1, true),
    ("b8", 1, false),
    ("u8", 1, false),
    ("i8", 1, true),
    ("short", 2, false),
    ("ushort", 2, false),
    ("sshort", 2, true),
    ("b16", 2, false),
    ("u16", 2, false),
    ("i16", 2, true),
    ("dword", 4, false),
    ("b32", 4, false),
    ("dwordx2", 8, false),
    ("b64", 8, false),
    ("dwordx3", 12, false),
    ("b96", 12, false),
    ("dwordx4", 16, false),
    ("b128", 16, false),
    ("dwordx8", 32, false),
    ("b256", 32, false),
    ("dwordx16", 64, false),
    ("b512", 64, false),
];

const TRANSPOSE_LOADS: &[(&str, TransposeLoad, u32)] = &[
    ("ds_read_b64_tr_b4", TransposeLoad::DsReadTr4, 8),
    ("ds_read_b96_tr_b6", TransposeLoad::DsReadTr6, 12),
    ("ds_read_b64_tr_b8", TransposeLoad::DsReadTr8, 8),
    ("ds_read_b64_tr_b16", TransposeLoad::DsReadTr16, 8),
    ("ds_load_tr4_b64", TransposeLoad::DsLoadTr4, 8),
    ("ds_load_tr6_b96", TransposeLoad::DsLoadTr6, 12),
    ("ds_load_tr8_b64", TransposeLoad::DsLoadTr8, 8),
    ("ds_load_tr16_b128", TransposeLoad::DsLoadTr16, 16),
    ("global_load_tr4_b64", TransposeLoad::GlobalTr4, 8),
    ("global_load_tr6_b96", TransposeLoad::GlobalTr6, 12),
    ("global_load_tr_b64", TransposeLoad::GlobalTr8, 8),
    ("global_load_tr8_b64", TransposeLoad::GlobalTr8, 8),
    ("global_load_tr_b128", TransposeLoad::GlobalTr16, 16),
    ("global_load_tr16_b128", TransposeLoad::GlobalTr16, 16),
];

impl MemoryInstruction {
    pub(super) fn of(statement: &Statement) -> Option<Self> {
        let segments = [
            ("ds_", Segment::Lds),
            ("global_", Segment::Global),
            ("flat_", Segment::Flat),
            ("buffer_", Segment::Buffer),
            ("s_buffer_", Segment::ScalarBuffer),
            ("s_", Segment::Scalar),
        ];
        let (rest, segment) = segments
            .into_iter()
            .find_map(|(prefix, segment)| Some((statement.name.strip_prefix(prefix)?, segment)))?;
        let mut memory = Self {
            segment,
            action: Action::Load,
            size: 4,
            is_signed: false,
            high_half: None,
            result: None,
            data: SmallVec::new(),
            address: None,
            base: None,
            soffset: None,
            lds: None,
            offsets: SmallVec::new(),
            has_index: statement.has("idxen"),
            has_offset: statement.has("offen"),
            policy: policy(statement),
        };
        let words: Vec<&str> = rest.split('_').collect();
        memory.read_mnemonic(statement, &words)?;
        memory.read_offsets(statement, words[0])?;
        memory.read_operands(statement, &words)?;
        Some(memory)
    }

    /// The counter that it is in flight on. A flat access also counts on [`Counter::Ds`].
    pub fn counter(&self) -> Counter {
        match (self.segment, self.action) {
            (Segment::Lds, _) => Counter::Ds,
            (Segment::Scalar | Segment::ScalarBuffer, _) => Counter::Km,
            (_, Action::StoreFromLds | Action::CopyToLds(DirectCopy::LaneAddress)) => {
                Counter::Async
            }
            (_, Action::CopyToLds(_)) => Counter::Load,
            _ if self.result.is_some() => Counter::Load,
            _ => Counter::Store,
        }
    }

    fn read_mnemonic(&mut self, statement: &Statement, words: &[&str]) -> Option<()> {
        let mut transposes = TRANSPOSE_LOADS.iter();
        if let Some(&(_, load, size)) = transposes.find(|row| row.0 == statement.name) {
            self.action = Action::TransposeLoad(load);
            self.size = size;
            return Some(());
        }
        let width;
        (self.action, width) = match *words {
            ["load", "async", "to", "lds", ref width @ ..] => {
                (Action::CopyToLds(DirectCopy::LaneAddress), width)
            }
            ["store", "async", "from", "lds", ref width @ ..] => (Action::StoreFromLds, width),
            ["load", "lds", ref width @ ..] => (Action::CopyToLds(DirectCopy::WaveAddress), width),
            ["load", ref width @ ..] if statement.has("lds") => {
                (Action::CopyToLds(DirectCopy::WaveAddress), width)
            }
            ["load" | "read" | "read2" | "read2st64", ref width @ ..] => (Action::Load, width),
            ["store" | "write" | "write2" | "write2st64", ref width @ ..] => (Action::Store, width),
            ["atomic", ref rest @ ..] => return self.read_atomic(rest),
            _ if self.segment == Segment::Lds => return self.read_atomic(words),
            _ => return None,
        };
        let mut found = None;
        for &word in width {
            match word {
                "d16" => self.high_half = Some(false),
                "hi" => self.high_half = Some(true),
                "2addr" | "stride64" => {}
                _ => found = Some(WIDTHS.iter().find(|row| row.0 == word)?),
            }
        }
        (_, self.size, self.is_signed) = *found?;
        Some(())
    }

    fn read_atomic(&mut self, words: &[&str]) -> Option<()> {
        let is_packed = words.first() == Some(&"pk");
        let (&name, suffixes) = words[usize::from(is_packed)..].split_first()?;
        let mut ty = AluType::B32;
        for &suffix in suffixes {
            ty = match suffix {
                "rtn" | "num" => ty,
                "x2" => AluType::B64,
                _ => AluType::of_name(suffix)?,
            };
        }
        self.size = (ty.bits() / 8).max(4);
        if let "cmpswap" | "cmpst" | "cmpstore" = name {
            self.action = Action::CmpSwap;
            return (!ty.is_float()).then_some(());
        }
        let (_, op) = *ATOMICS.iter().find(|row| row.0 == name)?;
        let is_unsigned = matches!(ty, AluType::U32 | AluType::U64);
        let op = match op {
            RmwOp::Add if ty.is_float() => RmwOp::FAdd,
            RmwOp::Min if ty.is_float() => RmwOp::FMin,
            RmwOp::Max if ty.is_float() => RmwOp::FMax,
            RmwOp::Min if is_unsigned => RmwOp::UMin,
            RmwOp::Max if is_unsigned => RmwOp::UMax,
            op => op,
        };
        let ty = match ty {
            AluType::B32 if op.is_float() => AluType::F32,
            AluType::B64 if op.is_float() => AluType::F64,
            ty => ty,
        };
        self.action = Action::Atomic(op, ty);
        Some(())
    }

    fn read_offsets(&mut self, statement: &Statement, verb: &str) -> Option<()> {
        let offset = |name| i32::try_from(statement.int_or(name, 0)?).ok();
        let is_strided = verb.ends_with("st64") || statement.name.contains("_stride64");
        if is_strided || verb.ends_with('2') || statement.name.contains("_2addr") {
            let unit = self.size as i32 * if is_strided { 64 } else { 1 };
            self.offsets.push(offset("offset0")?.checked_mul(unit)?);
            self.offsets.push(offset("offset1")?.checked_mul(unit)?);
        } else {
            self.offsets.push(offset("offset")?);
        }
        Some(())
    }

    fn read_operands(&mut self, statement: &Statement, words: &[&str]) -> Option<()> {
        let mut rest = &statement.operands[..];
        let is_atomic = matches!(self.action, Action::Atomic(..) | Action::CmpSwap);
        let is_load = matches!(self.action, Action::Load | Action::TransposeLoad(_));
        // Bit 0 is `glc`, `sc0` or `TH_ATOMIC_RETURN`.
        let returns = match self.segment {
            Segment::Lds => words.contains(&"rtn"),
            _ => is_atomic && self.policy & 1 == 1,
        };
        let writes = is_atomic || self.action == Action::Store;
        let mut next = || rest.split_off_first().copied();
        match self.segment {
            Segment::Lds | Segment::Global | Segment::Flat => {
                if is_load || returns {
                    self.result = Some(next()?);
                }
                if self.action == Action::CopyToLds(DirectCopy::LaneAddress) {
                    self.lds = Some(next()?);
                }
                self.address = Some(next()?);
                if self.action == Action::StoreFromLds {
                    self.lds = Some(next()?);
                }
                if writes {
                    self.data.push(next()?);
                }
                if self.segment == Segment::Lds {
                    self.data.extend(next());
                } else {
                    self.base = next().filter(is_present);
                }
                if words[0] == "cmpst" {
                    self.data.reverse();
                }
            }
            Segment::Buffer | Segment::Scalar | Segment::ScalarBuffer => {
                // Older assemblers take a register in a copy too, and ignore it.
                let is_copy = !is_load && !writes;
                let register = if is_copy && statement.operands.len() == 3 {
                    None
                } else {
                    Some(next()?)
                };
                self.result = register.filter(|_| is_load || returns);
                self.data.extend(register.filter(|_| writes));
                if self.segment == Segment::Buffer {
                    self.address = Some(next()?).filter(is_present);
                }
                self.base = Some(next()?);
                self.soffset = next().filter(is_present);
            }
        }
        next().is_none().then_some(())
    }
}

fn is_present(operand: &AsmOperand) -> bool {
    operand.term != Term::Off
}

/// The bits are those of `CPol` in LLVM's `SIDefines.h`.
fn policy(statement: &Statement) -> u32 {
    let bits = |name: &str, value: &str| match (name, value) {
        ("glc" | "sc0", _) => 1,
        ("slc" | "nt", _) => 2,
        ("dlc", _) => 4,
        ("scc" | "sc1", _) => 16,
        ("scope", "scope_se") => 8,
        ("scope", "scope_dev") => 16,
        ("scope", "scope_sys") => 24,
        ("th", "th_atomic_return" | "th_atomic_rt_return" | "th_load_nt" | "th_store_nt") => 1,
        ("th", "th_atomic_nt" | "th_load_ht" | "th_store_ht") => 2,
        ("th", "th_atomic_nt_return" | "th_load_bypass" | "th_store_bypass" | "th_load_lu") => 3,
        _ => 0,
    };
    let modifiers = statement.modifiers.iter();
    modifiers.fold(0, |all, it| all | bits(&it.name, &it.value))
}
