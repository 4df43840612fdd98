//! Recognises a direct copy from global memory to LDS, in any of its spellings.

use wavegate_gpu::DirectCopy;
use wavegate_ir::asm::{Role, Statement};
use wavegate_ir::{Call, InlineAsm, Module, Operand};

/// Where a copy reads.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// Through each lane's pointer.
    Pointer(Operand),
    /// Through a descriptor, which is `ptr addrspace(8)` or `<4 x i32>`.
    Buffer {
        /// The descriptor.
        descriptor: Operand,
        /// The record's index, in the `struct` forms.
        index: Option<Operand>,
        /// Each lane's byte offset.
        lane_offset: Operand,
        /// The wave's byte offset.
        wave_offset: Operand,
    },
}

/// A call of an intrinsic that copies to LDS.
#[derive(Clone, Copy, Debug)]
pub struct CopyCall {
    /// How it finds each lane's place in LDS.
    pub kind: DirectCopy,
    /// Whether the compiler leaves all waiting to the kernel.
    pub is_async: bool,
    /// Where it reads.
    pub source: Source,
    /// The LDS pointer.
    pub lds: Operand,
    /// The bytes a lane.
    pub size: u32,
    /// What is added to both addresses.
    pub offset: i32,
    /// The cache policy.
    pub policy: Operand,
}

impl CopyCall {
    /// The copy that `call` is, if it is one with literal immediates.
    pub fn of(module: &Module, call: &Call) -> Option<Self> {
        let op = module
            .callee_name(call)?
            .strip_prefix("llvm.amdgcn.")
            .filter(|op| op.contains(".lds"))?;
        let literal = |operand: Operand| module.int(operand.value).map(|value| value as u32);
        let is_async = op.contains(".async.");
        if let Some(bits) = op.strip_prefix("global.load.async.to.lds.b") {
            let &[pointer, lds, offset, policy] = &*call.args else {
                return None;
            };
            let size = bits.parse::<u32>().ok()? / 8;
            let offset = literal(offset)? as i32;
            return Some(Self {
                kind: DirectCopy::LaneAddress,
                is_async,
                source: Source::Pointer(pointer),
                lds,
                size,
                offset,
                policy,
            });
        }
        let by_pointer = [
            "global.load.lds",
            "global.load.async.lds",
            "load.to.lds",
            "load.async.to.lds",
        ];
        let (source, lds, size, offset, policy) = match *call.args {
            [pointer, lds, size, offset, policy]
                if by_pointer.iter().any(|name| op.starts_with(name)) =>
            {
                (Source::Pointer(pointer), lds, size, offset, policy)
            }
            [
                descriptor,
                lds,
                size,
                ref index @ ..,
                lane_offset,
                wave_offset,
                offset,
                policy,
            ] if op.contains("buffer.load.") => (
                Source::Buffer {
                    descriptor,
                    index: index.first().copied(),
                    lane_offset,
                    wave_offset,
                },
                lds,
                size,
                offset,
                policy,
            ),
            _ => return None,
        };
        Some(Self {
            kind: DirectCopy::WaveAddress,
            is_async,
            source,
            lds,
            size: literal(size)?,
            offset: literal(offset)? as i32,
            policy,
        })
    }
}

/// The copy of `size` bytes a lane in which each lane has its own LDS address.
pub fn lane_address_intrinsic(size: u32) -> String {
    format!("llvm.amdgcn.global.load.async.to.lds.b{}", size * 8)
}

/// The bytes a lane that `statement` copies to LDS through M0, if it is such a copy.
pub fn size_in_assembly(statement: &Statement) -> Option<u32> {
    let mnemonic = statement.mnemonic;
    let is_copy = mnemonic.starts_with("global_load_lds_")
        || mnemonic.contains("_load_") && statement.words.contains(&"lds");
    match mnemonic.rsplit('_').next().filter(|_| is_copy)? {
        "ubyte" | "sbyte" => Some(1),
        "ushort" | "sshort" => Some(2),
        "dwordx3" => Some(12),
        "dwordx4" => Some(16),
        _ => Some(4),
    }
}

/// The argument that `asm` puts in M0, by a constraint or by a move.
pub(crate) fn m0_argument(asm: &InlineAsm) -> Option<usize> {
    let constraints = asm.constraint_list();
    let moved = asm
        .statements()
        .find_map(|statement| match statement.words[..] {
            ["m0", source] if statement.mnemonic == "s_mov_b32" => Statement::operand(source),
            _ => None,
        });
    let operand = moved.or_else(|| {
        constraints
            .iter()
            .position(|each| each.role == Role::Input && each.code == "{m0}")
    })?;
    operand.checked_sub(
        constraints
            .iter()
            .filter(|each| each.role == Role::Output && !each.indirect)
            .count(),
    )
}
