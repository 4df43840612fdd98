//! The MessagePack note of a code object: "Code Object V3 Metadata" and later in LLVM's AMDGPUUsage.

use object::LittleEndian;
use object::read::elf::{ElfFile64, SectionHeader};
use serde::{Deserialize, Serialize};

const NOTE_OWNER: &[u8] = b"AMDGPU";
const NT_AMDGPU_METADATA: u32 = 32;
/// The metadata nests five deep. This bounds the stack that a damaged note can take.
const MAX_NESTING: usize = 32;

/// What one kernel needs, as the object's metadata says.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    /// The kernel's symbol.
    #[serde(alias = ".name")]
    pub name: String,
    /// Scalar registers.
    #[serde(alias = ".sgpr_count")]
    pub sgprs: u64,
    /// Vector registers.
    #[serde(alias = ".vgpr_count")]
    pub vgprs: u64,
    /// Accumulation registers.
    #[serde(alias = ".agpr_count")]
    pub agprs: u64,
    /// Scalar registers spilled.
    #[serde(alias = ".sgpr_spill_count")]
    pub sgpr_spills: u64,
    /// Vector registers spilled.
    #[serde(alias = ".vgpr_spill_count")]
    pub vgpr_spills: u64,
    /// Scratch memory of one lane, in bytes.
    #[serde(alias = ".private_segment_fixed_size")]
    pub scratch_bytes: u64,
    /// Static LDS, in bytes.
    #[serde(alias = ".group_segment_fixed_size")]
    pub lds_bytes: u64,
    /// Lanes in a wave.
    #[serde(alias = ".wavefront_size")]
    pub wave: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Metadata {
    #[serde(rename = "amdhsa.target")]
    pub target: Option<String>,
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<Resources>,
}

impl Metadata {
    /// The metadata of `file`. One that was linked from several objects has a note from each.
    pub(crate) fn of(file: &ElfFile64<LittleEndian>) -> Result<Self, String> {
        let mut all = Self::default();
        let mut bytes_left = file.data().len();
        for section in file.elf_section_table().iter() {
            let notes = section.notes(LittleEndian, file.data());
            let Some(notes) = notes.map_err(|error| error.to_string())? else {
                continue;
            };
            let size = section.sh_size(LittleEndian) as usize;
            bytes_left = bytes_left.checked_sub(size).ok_or("its notes overlap")?;
            for note in notes {
                let note = note.map_err(|error| error.to_string())?;
                if note.name() != NOTE_OWNER || note.n_type(LittleEndian) != NT_AMDGPU_METADATA {
                    continue;
                }
                let metadata: Self = from_message_pack(note.desc())
                    .map_err(|error| format!("its metadata cannot be read: {error}"))?;
                all.target = all.target.or(metadata.target);
                all.kernels.extend(metadata.kernels);
            }
        }
        Ok(all)
    }
}

/// The kernels of the code object `object`, or `None` if its metadata cannot be read.
pub fn resources(object: &[u8]) -> Option<Vec<Resources>> {
    let file = ElfFile64::parse(object).ok()?;
    let metadata = Metadata::of(&file).ok()?;
    Some(metadata.kernels)
}

pub(crate) fn from_message_pack<'a, T: Deserialize<'a>>(
    bytes: &'a [u8],
) -> Result<T, rmp_serde::decode::Error> {
    let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
    reader.set_max_depth(MAX_NESTING);
    T::deserialize(&mut reader)
}
