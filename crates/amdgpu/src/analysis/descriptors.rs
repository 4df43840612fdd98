//! Finds where the buffer descriptors of a function get a constant word 3.

use rustc_hash::FxHashSet;
use wavegate_ir::{CastOp, Constant, InstId, Op, Operand, Value};

use super::FunctionInfo;
use crate::intrinsic::{
    BufferCall, CopyCall, CopySource, Intrinsic, IntrinsicId, MemoryCall, MemoryOp,
};

/// A constant that becomes word 3 of a descriptor that a raw access uses.
#[derive(Clone, Copy, Debug)]
pub struct Word3 {
    /// The instruction that puts it in.
    pub inst: InstId,
    /// The constant there.
    pub operand: Operand,
    /// Its value.
    pub value: u32,
    /// Whether it is the `flags` of `llvm.amdgcn.make.buffer.rsrc`, and not packed by hand.
    pub is_flags: bool,
}

/// Every such constant in the live code of a function.
pub fn descriptor_words(info: &FunctionInfo) -> Vec<Word3> {
    let has_descriptor = |id| {
        matches!(
            id,
            IntrinsicId::Buffer(..)
                | IntrinsicId::Copy(_)
                | IntrinsicId::Memory(MemoryOp::MakeBufferRsrc)
        )
    };
    if !info.calls_any(has_descriptor) {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut descriptors = Vec::new();
    for (id, intrinsic) in info.live_intrinsics() {
        match intrinsic {
            // With a stride the descriptor is structured, and other modes are right for it.
            Intrinsic::Memory(MemoryCall::MakeBufferRsrc { stride, flags, .. })
                if info.int(info.origin(stride.value)) == Some(0) =>
            {
                found.extend(word(info, id, flags, true));
            }
            Intrinsic::Buffer(BufferCall { address, .. })
            | Intrinsic::Copy(CopyCall {
                source: CopySource::Buffer(address),
                ..
            }) if !address.form.is_struct => descriptors.push((id, address.descriptor.value)),
            _ => {}
        }
    }
    add_packed_words(info, descriptors, &mut found);
    found
}

fn word(info: &FunctionInfo, inst: InstId, operand: Operand, is_flags: bool) -> Option<Word3> {
    Some(Word3 {
        inst,
        operand,
        value: info.int(info.origin(operand.value))? as u32,
        is_flags,
    })
}

/// Follows each descriptor of `open`, which comes with its user, back to where its words are put together.
fn add_packed_words(info: &FunctionInfo, mut open: Vec<(InstId, Value)>, found: &mut Vec<Word3>) {
    let mut seen = FxHashSet::default();
    while let Some((user, value)) = open.pop() {
        let value = info.origin(value);
        if !seen.insert(value) {
            continue;
        }
        if let Some(Constant::Aggregate(members)) = info.module.constant(value)
            && let [_, _, _, last] = **members
        {
            found.extend(word(info, user, last, false));
        }
        let Value::Inst(id) = value else {
            continue;
        };
        match &info.function.insts[id].op {
            Op::InsertElement {
                vector,
                element,
                index,
            } if info.module.types.vector_len(vector.ty) == Some(4) => {
                match info.int(index.value) {
                    Some(3) => found.extend(word(info, id, *element, false)),
                    Some(_) => open.push((id, vector.value)),
                    None => {}
                }
            }
            Op::Cast {
                op: CastOp::BitCast | CastOp::IntToPtr,
                value,
            } => open.push((id, value.value)),
            Op::Phi(incoming) => open.extend(incoming.iter().map(|(it, _)| (id, it.value))),
            Op::Select {
                if_true, if_false, ..
            } => open.extend([(id, if_true.value), (id, if_false.value)]),
            _ => {}
        }
    }
}
