//! The kpack archives of ROCm's split packages, which hold the code objects that were taken out of
//! libraries. The format is from `kpack.py` and `loader.cpp` in ROCm/rocm-kpack.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::bundle::zstd_frame;
use super::stream::{read_u32, read_u64, skip};
use super::{Collector, Region, Source};
use crate::error::{Error, Result};
use crate::limits::{BUNDLE_ENTRIES, PART_BYTES, at_most};
use crate::metadata::from_message_pack;
use crate::{TargetId, Unread};

pub(super) const MAGIC: &[u8] = b"KPAK";

const ARCHIVE: &str = "a kpack archive";
/// In a search path, this stands for the GPU's target id.
const PLACEHOLDER: &str = "@GFXARCH@";

/// What a library keeps in place of its code.
#[derive(Deserialize)]
struct Reference {
    /// The name under which archives list the library.
    kernel_name: String,
    kpack_search_paths: Vec<String>,
}

#[derive(Deserialize)]
struct Contents {
    compression_scheme: String,
    #[serde(default)]
    blobs: Vec<Blob>,
    #[serde(default)]
    zstd_offset: u64,
    /// By library, with `#` and the number of its bundle, and then by target id.
    toc: BTreeMap<String, BTreeMap<String, Entry>>,
}

#[derive(Deserialize)]
struct Blob {
    offset: u64,
    size: u64,
}

#[derive(Deserialize)]
struct Entry {
    ordinal: usize,
}

impl Collector<'_> {
    /// Adds the code that a library's reference leads to.
    pub(super) fn follow_kpack(&mut self, reference: &[u8]) -> Result<()> {
        let reference: Reference = from_message_pack(reference)
            .map_err(|error| Error::damaged("a reference to a kpack archive", error))?;
        let paths = reference.kpack_search_paths;
        at_most(
            BUNDLE_ENTRIES,
            "the number of kpack paths",
            paths.len() as u64,
        )?;
        let mut archives = BTreeSet::new();
        if let Some(folder) = self.folder {
            for path in &paths {
                archives.extend(archives_at(&folder.join(path)));
            }
        }
        for path in archives {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            self.budget.allow_file(size);
            let mut source = BufReader::new(file);
            let whole = Region { start: 0, size };
            if whole.first_bytes(&mut source)?.starts_with(MAGIC) {
                self.add_kpack(&mut source, whole, Some(&reference.kernel_name))?;
            }
        }
        if self.binary.is_empty() {
            self.binary.unread.insert(Unread::Kpack(paths));
        }
        Ok(())
    }

    /// Adds an archive's code for one `library`, or for all.
    pub(super) fn add_kpack(
        &mut self,
        source: &mut dyn Source,
        file: Region,
        library: Option<&str>,
    ) -> Result<()> {
        let added = self.add_kpack_entries(source, file, library);
        added.map_err(|error| error.within(ARCHIVE))
    }

    fn add_kpack_entries(
        &mut self,
        source: &mut dyn Source,
        file: Region,
        library: Option<&str>,
    ) -> Result<()> {
        let mut header = &file.first_bytes(source)?[..];
        skip(&mut header, MAGIC.len() as u64)?;
        let version = read_u32(&mut header)?;
        if version != 1 {
            self.cannot_open(format!("{ARCHIVE} of version {version}"));
            return Ok(());
        }
        let offset = read_u64(&mut header)?;
        let table = part(file, offset, file.size.saturating_sub(offset))?.all_bytes(source)?;
        let contents: Contents =
            from_message_pack(&table).map_err(|error| Error::damaged(ARCHIVE, error))?;
        let (blobs, is_compressed) = match contents.compression_scheme.as_str() {
            "none" => (contents.blobs, false),
            "zstd-per-kernel" => (zstd_blobs(source, file, contents.zstd_offset)?, true),
            other => {
                self.cannot_open(format!("{ARCHIVE} that is compressed as `{other}`"));
                return Ok(());
            }
        };

        let mut wanted = BTreeMap::new();
        for (name, targets) in &contents.toc {
            let name = name.rsplit_once('#').map_or(&**name, |(name, _)| name);
            if library.is_none_or(|library| library == name) {
                wanted.extend(targets.iter().map(|(id, entry)| (entry.ordinal, id)));
            }
        }
        for (ordinal, id) in wanted {
            let Some(blob) = blobs.get(ordinal) else {
                return Err(Error::damaged(ARCHIVE, "it lists code that it lacks"));
            };
            self.budget.spend(blob.size)?;
            let mut image = part(file, blob.offset, blob.size)?.all_bytes(source)?;
            if is_compressed {
                image = self.unpack(&image)?;
            }
            self.add_image(&image, Some(TargetId::parse(id)))?;
        }
        Ok(())
    }

    fn unpack(&self, frame: &[u8]) -> Result<Vec<u8>> {
        let mut image = Vec::new();
        let stream = self.budget.meter(zstd_frame(frame)?);
        let size = stream.take(PART_BYTES + 1).read_to_end(&mut image)?;
        at_most(PART_BYTES, "the size of a part in bytes", size as u64)?;
        Ok(image)
    }
}

fn part(file: Region, offset: u64, size: u64) -> Result<Region> {
    let part = file.part(offset, size);
    part.ok_or_else(|| Error::damaged(ARCHIVE, "a part runs past its end"))
}

/// The frames at `offset`: a 32-bit count, then each after its 32-bit size.
fn zstd_blobs(source: &mut dyn Source, file: Region, mut offset: u64) -> Result<Vec<Blob>> {
    let count = read_u32(&mut part(file, offset, 4)?.open(source)?)?;
    offset += 4;
    let mut blobs = Vec::new();
    for _ in 0..count {
        let size = read_u32(&mut part(file, offset, 4)?.open(source)?)?.into();
        offset += 4;
        blobs.push(Blob { offset, size });
        offset += size;
    }
    Ok(blobs)
}

/// The regular files that a search path names, for any target.
fn archives_at(pattern: &Path) -> Vec<PathBuf> {
    let name = pattern.file_name().unwrap_or_default().to_string_lossy();
    let mut paths = vec![pattern.to_owned()];
    if let Some((before, after)) = name.split_once(PLACEHOLDER) {
        let entries = pattern.parent().into_iter().flat_map(fs::read_dir);
        for entry in entries.flatten().flatten() {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if name.starts_with(before) && name.ends_with(after) {
                paths.push(entry.path());
            }
        }
    }
    let resolved = paths.iter().flat_map(|path| path.canonicalize());
    resolved.filter(|path| path.is_file()).collect()
}
