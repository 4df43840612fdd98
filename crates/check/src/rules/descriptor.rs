//! A buffer descriptor with another generation's word 3.

use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::DescriptorFormat;

use crate::context::{Context, Site};
use crate::{codes, descriptors};

pub(super) fn check(cx: &Context) {
    let uses_buffers = |body: &&crate::FunctionInfo| {
        body.uses
            .iter()
            .any(|&id| cx.module.name(id).contains(".buffer."))
    };
    for body in cx.subject.kept().filter(uses_buffers) {
        for word in descriptors::words(&body.facts) {
            for &place in cx.subject.places(body) {
                let Some(format) = place.processor.descriptor_format() else {
                    continue;
                };
                let built = if word.is_flags {
                    format.word3_from_flags(word.value)
                } else {
                    word.value
                };
                let Some(effect) = format.misreads(built) else {
                    continue;
                };
                let help = match format {
                    DescriptorFormat::Gfx1250 if !word.is_flags => {
                        "build it with `llvm.amdgcn.make.buffer.rsrc`; every field has moved".into()
                    }
                    _ => format!("use {:#010x}", format.raw_word3()),
                };
                let message = format!(
                    "on {}, a buffer descriptor whose word 3 is {built:#010x} {effect}",
                    place.processor
                );
                cx.report(
                    Site {
                        body,
                        id: word.inst,
                    },
                    place,
                    Diagnostic::warning(codes::DESCRIPTOR_FORMAT, message).with_help(help),
                );
            }
        }
    }
}
