//! One code object: an ELF file for one target, as "ELF Code Object" in LLVM's AMDGPUUsage has it.

use std::collections::HashMap;

use object::read::elf::{ElfFile64, FileHeader, SectionHeader, Sym};
use object::{LittleEndian, elf};

use crate::error::{Error, Result};
use crate::limits::Budget;
use crate::metadata::Metadata;
use crate::{Body, Kernel, Resources, TargetId, machine};

const PART: &str = "a code object";
/// `e_ident[EI_ABIVERSION]` of code object v4. Each later version is one more.
const ABI_VERSION_V4: u8 = 2;
/// The end of the symbol of a kernel's descriptor.
const DESCRIPTOR_SUFFIX: &str = ".kd";

type File<'a> = ElfFile64<'a, LittleEndian>;

pub(crate) struct CodeObject {
    pub target: TargetId,
    pub version: u8,
    pub kernels: Vec<(String, Kernel)>,
}

/// Whether `start`, the first bytes of a file, is the header of a code object.
pub(crate) fn is_code_object(start: &[u8]) -> bool {
    const E_MACHINE: std::ops::Range<usize> = 18..20;
    start.starts_with(&elf::ELFMAG) && start.get(E_MACHINE) == Some(&elf::EM_AMDGPU.to_le_bytes())
}

impl CodeObject {
    pub(crate) fn parse(bytes: &[u8], budget: &Budget) -> Result<Self> {
        let file = File::parse(bytes).map_err(|error| Error::damaged(PART, error))?;
        let metadata = Metadata::of(&file).map_err(|cause| Error::damaged(PART, cause))?;
        let abi_version = file.elf_header().e_ident().abi_version;
        let target = target_of(&file, &metadata);
        let mut resources: HashMap<String, Resources> = HashMap::new();
        for kernel in metadata.kernels {
            resources.insert(kernel.name.clone(), kernel);
        }

        let symbols = Symbols::of(&file, budget)?;
        let mut kernels = Vec::new();
        for (name, descriptor) in symbols.kernels {
            let body = match symbols.functions.get(name) {
                Some(function) => {
                    budget.spend(function.size.unwrap_or(0) as u64)?;
                    let skipped = skipped_bytes(descriptor, &target);
                    let code = function.bytes.get(skipped..).unwrap_or_default();
                    let size = function.size.map(|size| size.saturating_sub(skipped));
                    Body::of(code, size, target.major_version())
                }
                None => Body::Works,
            };
            let resources = resources.remove(name);
            kernels.push((name.to_owned(), Kernel { body, resources }));
        }
        Ok(Self {
            target,
            version: abi_version.saturating_add(4 - ABI_VERSION_V4),
            kernels,
        })
    }
}

/// The target in `e_flags`, which is what the loader goes by.
fn target_of(file: &File, metadata: &Metadata) -> TargetId {
    let header = file.elf_header();
    let flags = header.e_flags(LittleEndian);
    let machine = flags as u8;
    let stated = metadata.target.as_deref().and_then(TargetId::after_triple);
    let processor = match (machine::processor_name(machine), stated) {
        (Some(name), _) => name.to_owned(),
        (None, Some(stated)) => stated.processor,
        (None, None) => format!("unknown-{machine:#04x}"),
    };
    // Two bits each: unsupported, any, off, on. Before v4 there is no way to say "any".
    let setting = |shift: u32| match flags >> shift & 0b11 {
        _ if header.e_ident().abi_version < ABI_VERSION_V4 => None,
        2 => Some(false),
        3 => Some(true),
        _ => None,
    };
    TargetId {
        processor,
        sramecc: setting(10),
        xnack: setting(8),
    }
}

/// The bytes at a kernel's start that the GPU does not run. On gfx9, a kernel with preloaded arguments
/// starts with code for older firmware, which some compilers make a trap ("Kernarg Preload" in AMDGPUUsage).
fn skipped_bytes(descriptor: &[u8], target: &TargetId) -> usize {
    /// The low seven bits of this byte of the descriptor are `KERNARG_PRELOAD_SPEC_LENGTH`.
    const KERNARG_PRELOAD: usize = 58;
    const PROLOGUE_BYTES: usize = 256;
    let preloads = descriptor
        .get(KERNARG_PRELOAD)
        .is_some_and(|byte| byte & 0x7f != 0);
    if preloads && target.major_version() == Some(9) {
        PROLOGUE_BYTES
    } else {
        0
    }
}

/// What a symbol stands for.
struct Contents<'a> {
    /// From the symbol to the end of its section.
    bytes: &'a [u8],
    size: Option<usize>,
}

struct Symbols<'a> {
    /// Each kernel's name and descriptor.
    kernels: Vec<(&'a str, &'a [u8])>,
    functions: HashMap<&'a str, Contents<'a>>,
}

impl<'a> Symbols<'a> {
    fn of(file: &File<'a>, budget: &Budget) -> Result<Self> {
        /// The type of a kernel's symbol in code object v2, which has no descriptor symbols.
        const STT_AMDGPU_HSA_KERNEL: u8 = 10;
        // The loader reads `.dynsym`. An object that is not linked yet has only `.symtab`.
        let mut table = file.elf_dynamic_symbol_table();
        if table.is_empty() {
            table = file.elf_symbol_table();
        }
        let mut symbols = Self {
            kernels: Vec::new(),
            functions: HashMap::new(),
        };
        for symbol in table.iter() {
            if symbol.is_undefined(LittleEndian) {
                continue;
            }
            let name = table.symbol_name(LittleEndian, symbol);
            let name = name.map_err(|error| Error::damaged(PART, error))?;
            // Any number of symbols can share one long name.
            budget.spend(name.len() as u64)?;
            let name = str::from_utf8(name).map_err(|error| Error::damaged(PART, error))?;
            if let Some(kernel) = name.strip_suffix(DESCRIPTOR_SUFFIX) {
                let descriptor = contents_of(file, symbol).map(|contents| contents.bytes);
                symbols
                    .kernels
                    .push((kernel, descriptor.unwrap_or_default()));
            } else if symbol.st_type() == STT_AMDGPU_HSA_KERNEL {
                symbols.kernels.push((name, &[]));
            } else if let Some(function) = contents_of(file, symbol) {
                symbols.functions.insert(name, function);
            }
        }
        Ok(symbols)
    }
}

fn contents_of<'a>(file: &File<'a>, symbol: &elf::Sym64<LittleEndian>) -> Option<Contents<'a>> {
    let index = object::SectionIndex(symbol.st_shndx(LittleEndian).into());
    let section = file.elf_section_table().section(index).ok()?;
    let offset = symbol
        .st_value(LittleEndian)
        .checked_sub(section.sh_addr(LittleEndian))?;
    let data = section.data(LittleEndian, file.data()).ok()?;
    let bytes = data.get(usize::try_from(offset).ok()?..)?;
    let size = usize::try_from(symbol.st_size(LittleEndian)).ok()?;
    Some(Contents {
        bytes,
        size: (1..=bytes.len()).contains(&size).then_some(size),
    })
}
