//! Links an object into a loadable code object, and reads what its kernels need.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, elf};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::backend::program::shell_status;

/// The code object that `linker`, an `lld`, makes of `object`; or its complaint about the object.
pub fn link(linker: &Path, object: &[u8]) -> Result<Result<Vec<u8>, String>, Error> {
    let in_folder = |source| Error::TemporaryFolder { source };
    let folder = tempfile::tempdir().map_err(in_folder)?;
    let input = folder.path().join("kernel.o");
    let output = folder.path().join("kernel.hsaco");
    fs::write(&input, object).map_err(in_folder)?;

    let unusable = |error: io::Error| Error::Unusable {
        path: linker.into(),
        reason: error.to_string(),
    };
    let ended = Command::new(linker)
        .args(["-flavor", "gnu", "-shared", "--threads=1", "-o"])
        .args([&output, &input])
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .stdin(Stdio::null())
        .output()
        .map_err(unusable)?;
    Error::unless_killed(linker.display(), shell_status(ended.status))?;
    if !ended.status.success() {
        let complaint = String::from_utf8_lossy(&ended.stderr);
        return Ok(Err(format!("{}\n{}", complaint.trim(), ended.status)));
    }
    fs::read(output).map(Ok).map_err(unusable)
}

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

/// The kernels of `object`, or `None` if it has no readable metadata.
pub fn resources(object: &[u8]) -> Option<Vec<Resources>> {
    #[derive(Deserialize)]
    struct Metadata {
        #[serde(rename = "amdhsa.kernels", default)]
        kernels: Vec<Resources>,
    }
    const NT_AMDGPU_METADATA: u32 = 32;
    let file = ElfFile64::<LittleEndian>::parse(object).ok()?;
    let sections = file
        .elf_section_table()
        .iter()
        .filter(|section| section.sh_type(LittleEndian) == elf::SHT_NOTE);
    let mut notes = sections
        .filter_map(|section| section.notes(LittleEndian, object).ok()?)
        .flatten()
        .flatten();
    let note = notes
        .find(|note| note.name() == b"AMDGPU" && note.n_type(LittleEndian) == NT_AMDGPU_METADATA)?;
    rmp_serde::from_slice::<Metadata>(note.desc())
        .ok()
        .map(|metadata| metadata.kernels)
}
