//! Translates word 3 of buffer descriptors.

use wavegate_amdgpu::analysis::FunctionInfo as Facts;
use wavegate_amdgpu::analysis::descriptor_words;
use wavegate_gpu::DescriptorFormat;

use crate::rewriter::Rewriter;

pub(crate) fn translate(r: &mut Rewriter, facts: &Facts) {
    let Some(format) = r.request.to.descriptor_format() else {
        return;
    };
    for word in descriptor_words(facts) {
        if format
            .misreads(if word.is_flags {
                format.word3_from_flags(word.value)
            } else {
                word.value
            })
            .is_none()
        {
            continue;
        }
        let was_wide = r.is_ported && r.from.descriptor_format() == Some(DescriptorFormat::Gfx1250);
        if !word.is_flags && (format == DescriptorFormat::Gfx1250 || was_wide) {
            let reason = "this descriptor is packed by hand, and on gfx125x every field lies elsewhere; use `llvm.amdgcn.make.buffer.rsrc`";
            r.refuse(facts, word.inst, reason.into());
        } else {
            r.editor
                .replace(word.operand.span, format.raw_word3().to_string());
            r.note(
                facts,
                word.inst,
                format!(
                    "word 3 of this descriptor was {:#010x}, and is now {:#010x}",
                    word.value,
                    format.raw_word3()
                ),
            );
        }
    }
}
