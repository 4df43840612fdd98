//! What the compilers allow a tile's copy to LDS, and the error for one that breaks the chunk rule.

use wavegate_amdgpu::intrinsic::{CopyForm, IntrinsicId};
use wavegate_diagnostic::{Code, Diagnostic, Example};
use wavegate_gpu::DirectCopy;
use wavegate_swizzle::{Copier, Layout, Refusal};
use wavegate_table::{Answer, Legality, Operand, Subtarget};

use crate::{Compilers, codes};

pub(crate) const SWIZZLE_CHUNK: Code = Code {
    name: "swizzle-chunk",
    summary: "a layout moves an element out of the chunk that one direct copy fills",
    explanation: "\
        Where a wave has one LDS address, a copy fills an aligned chunk of lanes x load vector elements, and lanes that\n\
        exchange pointers can only rearrange that chunk. Such a copy compiles, and gives wrong numbers.",
    example: Example::command("swizzle -t gfx942 --shape 64x128 --dtype f32 --direct --vec 8 --per-phase 1 --max-phase 16").mended_by("swizzle -t gfx942 --shape 64x128 --dtype f32 --direct --vec 8 --per-phase 1 --max-phase 8"),
};

/// The direct copies at `place`: those of every compiler that will be used, or else of any that may be.
pub fn copier(compilers: &Compilers, place: Subtarget) -> Copier {
    let accepts = |compiler: &dyn Legality, size: u32| {
        let name = match place.processor.direct_copy()? {
            DirectCopy::WaveAddress => "llvm.amdgcn.global.load.lds".to_owned(),
            DirectCopy::LaneAddress => IntrinsicId::Copy(CopyForm::LaneAddress { size })
                .name()
                .into(),
        };
        let op = compiler.op(&name)?;
        let mut usage = op.forms.first()?.signature.instantiate(&name, &[]);
        if let Some(position) = op.size_operand() {
            usage.arguments[position].operand = Operand::Literal(size.into());
        }
        Some(compiler.call(&usage, place) == Answer::Legal)
    };
    Copier::new(place.processor, place.wave, |size| {
        let mut answers = compilers
            .all()
            .iter()
            .map(|&compiler| accepts(compiler, size) == Some(true));
        if compilers.is_certain() {
            answers.all(|legal| legal)
        } else {
            answers.any(|legal| legal)
        }
    })
}

/// The error for a direct copy into `layout` that cannot be had.
pub fn refusal(copier: &Copier, layout: &Layout, refusal: &Refusal) -> Diagnostic {
    let tile = layout.tile();
    let arrangement = layout.arrangement();
    let unwritable = || {
        Diagnostic::error(
            SWIZZLE_CHUNK.name,
            format!("a direct copy cannot write a {tile} tile with {arrangement}"),
        )
    };
    let error = match refusal {
        Refusal::NoCopy(why) => Diagnostic::error(
            codes::UNSUPPORTED_OP,
            format!("no direct copy can write this {tile} tile: {why}"),
        )
        .with_help("copy through registers"),
        Refusal::SplitLoad { load_vec } => unwritable()
            .with_note(format!(
                "each lane copies {load_vec} elements at once, and the swizzle keeps only {} together",
                layout.run()
            ))
            .with_help(format!("the largest maxPhase that works is 1; or make vec at least {load_vec}")),
        Refusal::Chunk { witness, max_phase } => {
            unwritable().with_note(witness.to_string()).with_help(match max_phase {
                Some(largest) => {
                    format!("the largest maxPhase that works is {largest}; or copy through registers")
                }
                None => "copy through registers".to_owned(),
            })
        }
    };
    error.with_target(copier.processor().name())
}
