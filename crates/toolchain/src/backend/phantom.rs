//! Instructions that an older LLVM encodes and decodes for a processor that never had them.
//!
//! LLVM 19 emits `buffer_wbinvl1` for gfx942, and its own disassembler reads it back. So the code of a
//! compiler before [`REFERENCE`] is also held against what that later assembler was measured to take.

use wavegate_gpu::Processor;
use wavegate_table::{Answer, Construct, Legality, LlvmVersion, Subtarget, built_in_version};

/// The oldest LLVM whose disassembler is believed on its own.
const REFERENCE: u32 = 22;

/// Whether `listing`, one instruction as LLVM `major` disassembles it, belongs to other processors only.
pub(super) fn is_phantom(major: Option<u32>, processor: &str, listing: &str) -> bool {
    let lacks = || {
        let table = built_in_version(LlvmVersion::Release(REFERENCE))?;
        let place = Subtarget::default_of(Processor::from_name(processor)?);
        table.knows(place.processor).filter(|&known| known)?;
        let mnemonic = Construct::without_encoding(listing.split_whitespace().next()?);
        // A name that the assembler has nowhere, such as one that was changed, is "unknown".
        Some(matches!(
            table.construct(&Construct::Mnemonic(mnemonic.into()), place),
            Answer::Illegal(..)
        ))
    };
    major.is_some_and(|major| major < REFERENCE) && lacks() == Some(true)
}
