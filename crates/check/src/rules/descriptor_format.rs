//! A buffer descriptor with another generation's word 3.

use wavegate_amdgpu::analysis::{Word3, descriptor_words};
use wavegate_diagnostic::{Code, Diagnostic, Example};
use wavegate_gpu::{DescriptorFormat, Processor};

use super::Rule;
use crate::context::{Context, Site};

pub(super) const RULE: Rule = Rule {
    codes: &[&DESCRIPTOR_FORMAT],
    check,
};

pub(crate) const DESCRIPTOR_FORMAT: Code = Code {
    name: "descriptor-format",
    summary: "a buffer descriptor has another generation's word 3",
    explanation: "\
        Word 3 selects the range check. With gfx9's value, every load on gfx11 and gfx120x gives zero. On gfx1250\n\
        LLVM keeps only the low four bits of the flags, so older constants are harmless there unless packed by hand.",
    example: Example::llvm(
        "check --target gfx1100 --llvm 22",
        "
-  %d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %p, i16 0, i64 256, i32 159744)
+  %d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %p, i16 0, i64 256, i32 822165504)
   call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %id, ptr addrspace(8) %d, i32 0, i32 0, i32 0)
",
    ),
};

fn check(cx: &Context) {
    for function in cx.info.live_functions() {
        for word in descriptor_words(function) {
            for &subtarget in cx.compiled_for(function) {
                if let Some(warning) = judge(word, subtarget.processor) {
                    let id = word.inst;
                    cx.report(Site { function, id }, subtarget, warning);
                }
            }
        }
    }
}

fn judge(word: Word3, processor: Processor) -> Option<Diagnostic> {
    let format = processor.descriptor_format()?;
    let built = if word.is_flags {
        format.word3_from_flags(word.value)
    } else {
        word.value
    };
    let effect = format.misreads(built)?;
    let message =
        format!("on {processor}, a buffer descriptor whose word 3 is {built:#010x} {effect}");
    let help = match format {
        DescriptorFormat::Gfx1250 if !word.is_flags => {
            "build it with `llvm.amdgcn.make.buffer.rsrc`; every field has moved".into()
        }
        _ => format!("use {:#010x}", format.raw_word3()),
    };
    Some(DESCRIPTOR_FORMAT.warning(message).with_help(help))
}

#[cfg(test)]
mod tests {
    use crate::testing::draws;

    fn with_flags(flags: u32) -> String {
        format!(
            "%d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %p, i16 0, i64 64, i32 {flags})
             call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 0, ptr addrspace(8) %d, i32 %id, i32 0, i32 0)"
        )
    }

    #[test]
    fn a_descriptor_is_judged_as_llvm_builds_it() {
        for target in ["gfx1250", "gfx1030", "gfx1201"] {
            draws(target, &with_flags(0x3102_7000), &[]);
        }
        draws("gfx1250", &with_flags(0x2_7000), &[]);
        draws("gfx950", &with_flags(0x2_7000), &[]);
        draws("gfx1201", &with_flags(0x2_7000), &["descriptor-format"]);
        draws("gfx942", &with_flags(0x3101_4000), &["descriptor-format"]);
    }
}
