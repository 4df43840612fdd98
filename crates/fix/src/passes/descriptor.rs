//! Translates word 3 of buffer descriptors, and refuses the descriptors whose word 3 is out of sight.

use rustc_hash::FxHashSet;
use wavegate_amdgpu::analysis::{Word3, descriptor_words};
use wavegate_amdgpu::intrinsic::{
    CopySource, Intrinsic, IntrinsicId, LaneCall, MemoryCall, MemoryOp,
};
use wavegate_gpu::DescriptorFormat;
use wavegate_ir::{Op, Operand, Value, space};

use crate::Site;
use crate::rewriter::Rewriter;

/// gfx9's ADD_TID_ENABLE, which adds the lane's number to the index (CDNA4 ISA manual, 9.1.8).
const ADDS_LANE: u32 = 1 << 23;

pub(super) fn translate(r: &mut Rewriter) {
    let Some(format) = r.port.to.descriptor_format() else {
        return;
    };
    let has_other_format = r.port.is_ported && r.port.from.descriptor_format() != Some(format);
    let mut seen = FxHashSet::default();
    for function in r.info.live_functions() {
        for word in descriptor_words(function) {
            let site = Site {
                function,
                id: word.inst,
            };
            seen.insert(site.key());
            translate_word(r, site, word, format, has_other_format);
        }
    }
    if !has_other_format {
        return;
    }
    let is_made = |id| id == IntrinsicId::Memory(MemoryOp::MakeBufferRsrc);
    let has_words = !seen.is_empty() || r.info.live_functions().any(|it| it.calls_any(is_made));
    let mut visited = FxHashSet::default();
    for site in Site::all(r.info) {
        let descriptor = match site.intrinsic() {
            Some(Intrinsic::Memory(MemoryCall::MakeBufferRsrc { stride, flags, .. }))
                if !seen.contains(&site.key()) =>
            {
                // In a helper, the constants may be those of its callers.
                match [stride, flags].map(|it| r.proof.value(site, &it)?.as_constant()) {
                    [Some(0), Some(value)] => {
                        let word = Word3 {
                            inst: site.id,
                            operand: flags,
                            value: value as u32,
                            is_flags: true,
                        };
                        translate_word(r, site, word, format, true);
                    }
                    _ => refuse(r, site, "has a stride, or flags that are no constant"),
                }
                continue;
            }
            Some(Intrinsic::Buffer(call)) => call.address.descriptor,
            Some(Intrinsic::Copy(copy)) => match copy.source {
                CopySource::Buffer(address) => address.descriptor,
                CopySource::Pointer(_) => continue,
            },
            _ => continue,
        };
        if !has_words || comes_from_host(site, descriptor, &mut visited) {
            refuse(r, site, "gets its word 3 from somewhere out of sight");
        }
    }
}

fn refuse(r: &mut Rewriter, site: Site, fault: &str) {
    let to = r.port.to;
    r.refuse(
        site,
        format!(
            "this buffer descriptor {fault}, so it cannot be translated to the layout of {to}; \
        build it with `llvm.amdgcn.make.buffer.rsrc`, stride 0 and constant flags"
        ),
    );
}

fn translate_word(
    r: &mut Rewriter,
    site: Site,
    word: Word3,
    format: DescriptorFormat,
    has_other_format: bool,
) {
    let original = r.port.from.descriptor_format().filter(|_| has_other_format);
    let has_moved_fields =
        format == DescriptorFormat::Gfx1250 || original == Some(DescriptorFormat::Gfx1250);
    let word3 = if word.is_flags {
        format.word3_from_flags(word.value)
    } else {
        word.value
    };
    let is_misread = format.misreads(word3).is_some();
    if original == Some(DescriptorFormat::Gfx9) && word.value & ADDS_LANE != 0 {
        r.refuse(site, "this descriptor adds the lane's number to its index, which wavegate does not translate");
    } else if !word.is_flags && has_moved_fields && (is_misread || has_other_format) {
        r.refuse(site, "this descriptor is packed by hand, and on gfx125x every field lies elsewhere; use `llvm.amdgcn.make.buffer.rsrc`");
    } else if is_misread && r.is_settled(site) {
        r.refuse(
            site,
            "this descriptor is a constant; build it with `llvm.amdgcn.make.buffer.rsrc`",
        );
    } else if is_misread {
        let new = format.raw_word3();
        let change = format!(
            "word 3 of this descriptor was {:#010x}, and is now {new:#010x}",
            word.value
        );
        r.set_operand(site, word.operand, new, change);
    }
}

/// Whether word 3 of `descriptor` may be a kernel's argument, or loaded from memory that the host fills.
/// What is in `visited` has been judged already.
fn comes_from_host(
    site: Site,
    descriptor: Operand,
    visited: &mut FxHashSet<(wavegate_ir::GlobalId, Value)>,
) -> bool {
    let function = site.function;
    let mut open = vec![descriptor.value];
    while let Some(value) = open.pop() {
        let value = function.origin(value);
        let id = match value {
            _ if !visited.insert((function.function.id, value)) => continue,
            Value::Param(_) if function.function.is_kernel() => return true,
            Value::Inst(id) => id,
            _ => continue,
        };
        let source = Site { function, id };
        match (&source.inst().op, source.intrinsic()) {
            (Op::Load { ptr, .. }, _) => {
                let space = function.module.types.address_space(ptr.ty);
                if matches!(space, Some(space::GLOBAL | space::CONSTANT)) {
                    return true;
                }
            }
            (
                Op::InsertElement {
                    vector,
                    element,
                    index,
                },
                _,
            ) => {
                let last = function
                    .module
                    .types
                    .vector_len(vector.ty)
                    .map(|len| u128::from(len) - 1);
                let is_last = function.int(index.value) == last;
                open.push(if is_last { element.value } else { vector.value });
            }
            (
                Op::Cast { value, .. }
                | Op::ExtractElement { vector: value, .. }
                | Op::Freeze(value),
                _,
            ) => open.push(value.value),
            (Op::Phi(incoming), _) => open.extend(incoming.iter().map(|(it, _)| it.value)),
            (
                Op::Select {
                    if_true, if_false, ..
                },
                _,
            ) => open.extend([if_true.value, if_false.value]),
            (_, Some(Intrinsic::Lanes(LaneCall::ReadFirstLane { value }))) => {
                open.push(value.value)
            }
            _ => {}
        }
    }
    false
}
