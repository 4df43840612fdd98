//! Disassembles an object, since LLVM encodes some instructions for targets that lack them.

use std::ffi::CStr;

use object::{Object, ObjectSection, ObjectSymbol, SymbolFlags, SymbolKind};

use super::Machine;
use super::api::Api;

/// `STT_AMDGPU_HSA_KERNEL`, the symbol type of a kernel for Mesa. Its code follows an `amd_kernel_code_t`.
const KERNEL_WITH_HEADER: u8 = 10;
const HEADER_BYTES: usize = 256;

/// Describes the first word of a function in `object` that starts no instruction of the machine, or one
/// whose text `is_phantom`.
pub(super) fn first_undecodable(
    api: &Api,
    machine: Machine,
    object: &[u8],
    is_phantom: impl Fn(&str) -> bool,
) -> Option<String> {
    if machine.disassembler.is_null() {
        return None;
    }
    let file = object::File::parse(object).ok()?;
    file.symbols()
        .filter(|symbol| symbol.kind() == SymbolKind::Text)
        .find_map(|function| {
            let section = file.section_by_index(function.section_index()?).ok()?;
            let mut code = section
                .data_range(function.address(), function.size())
                .ok()??;
            if matches!(function.flags(), SymbolFlags::Elf { st_info, .. } if st_info & 0xF == KERNEL_WITH_HEADER) {
                code = code.get(HEADER_BYTES..)?;
            }
            let mut text = [0; 256];
            while let Some(&word) = code.first_chunk() {
                // SAFETY: each pointer comes with the length of its buffer.
                let length = unsafe {
                    let bytes = code.as_ptr();
                    let size = code.len() as u64;
                    (api.LLVMDisasmInstruction)(
                        machine.disassembler,
                        bytes,
                        size,
                        0,
                        text.as_mut_ptr(),
                        text.len(),
                    )
                };
                let name = || function.name().unwrap_or_default();
                if length == 0 {
                    return Some(format!(
                        "the instruction {:#010x} in `{}`",
                        u32::from_le_bytes(word),
                        name()
                    ));
                }
                // SAFETY: LLVM ends the text with a zero inside the buffer.
                let listing = unsafe { CStr::from_ptr(text.as_ptr()) }.to_string_lossy();
                if is_phantom(&listing) {
                    return Some(format!(
                        "the instruction `{}` in `{}`",
                        listing.trim(),
                        name()
                    ));
                }
                code = code.get(length..)?;
            }
            None
        })
}
