//! Executables, shared and static libraries and object files of the host, which keep GPU code in
//! sections.

use object::read::archive::ArchiveFile;
use object::read::coff::CoffHeader;
use object::read::elf::{FileHeader, SectionHeader};
use object::read::pe::ImageNtHeaders;
use object::{Endianness, FileKind, ReadCache, ReadRef, elf, pe};

use super::{Collector, Kind, Region, Source, bundle};
use crate::TargetId;
use crate::error::{Error, Result};

/// What a section holds, as its name says. PE cuts names to eight bytes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Holds {
    /// First in order, since it says that the others were emptied.
    KpackReference,
    Fatbin,
    /// One entry of a bundle, in an object that was built with `-fgpu-rdc`.
    Image(TargetId),
}

impl Holds {
    fn of(name: &[u8]) -> Option<Self> {
        match name {
            b".hip_fatbin" | b".hip_fat" | b".llvm.offloading" => Some(Self::Fatbin),
            b".rocm_kpack_ref" | b".kpackrf" => Some(Self::KpackReference),
            _ => {
                let id = str::from_utf8(name.strip_prefix(bundle::MAGIC)?).ok()?;
                TargetId::after_triple(id).map(Self::Image)
            }
        }
    }
}

/// A section with GPU code, and its offset and size in the file.
type Section = (Holds, u64, u64);

impl Collector<'_> {
    pub(super) fn add_host_file(
        &mut self,
        kind: Kind,
        source: &mut dyn Source,
        file: Region,
    ) -> Result<()> {
        let part = match kind {
            Kind::Elf => "an ELF file",
            _ => "a Windows binary",
        };
        let cache = ReadCache::new(&mut *source);
        let data = cache.range(file.start, file.size);
        let sections = match FileKind::parse(data) {
            Ok(FileKind::Elf64) => elf_sections::<elf::FileHeader64<Endianness>>(data),
            Ok(FileKind::Elf32) => elf_sections::<elf::FileHeader32<Endianness>>(data),
            Ok(FileKind::Pe64) => pe_sections::<pe::ImageNtHeaders64>(data),
            Ok(FileKind::Pe32) => pe_sections::<pe::ImageNtHeaders32>(data),
            Ok(FileKind::Coff) => coff_sections(data),
            Err(error) if kind == Kind::Elf => Err(error),
            // Other files start with the same two bytes as a Windows binary.
            _ => return Err(Error::UnknownKind),
        };
        let mut sections = sections.map_err(|error| Error::damaged(part, error))?;
        sections.sort();

        for (holds, offset, size) in sections {
            let Some(section) = file.part(offset, size) else {
                return Err(Error::damaged(part, "a section runs past its end"));
            };
            match holds {
                Holds::KpackReference => return self.follow_kpack(&section.all_bytes(source)?),
                Holds::Fatbin if size == 0 => {
                    self.cannot_open("a section for GPU code that was emptied".to_owned());
                }
                Holds::Fatbin => self.add_fatbin(source, section)?,
                Holds::Image(target) => {
                    self.add_image(&section.all_bytes(source)?, Some(target))?
                }
            }
        }
        Ok(())
    }

    /// Reads a static library. Its members are one binary, as they are once linked.
    pub(super) fn add_archive(&mut self, source: &mut dyn Source, file: Region) -> Result<()> {
        const PART: &str = "a static library";
        let damaged = |error| Error::damaged(PART, error);
        let cache = ReadCache::new(&mut *source);
        let archive = ArchiveFile::parse(cache.range(file.start, file.size)).map_err(damaged)?;
        if archive.is_thin() {
            self.cannot_open("a thin archive, whose members are other files".to_owned());
            return Ok(());
        }
        let mut members = Vec::new();
        for member in archive.members() {
            let (offset, size) = member.map_err(damaged)?.file_range();
            let Some(member) = file.part(offset, size) else {
                return Err(Error::damaged(PART, "a member runs past its end"));
            };
            members.push(member);
        }

        for member in members {
            let kind = Kind::of(&member.first_bytes(source)?);
            let added = match kind {
                // Archives do not nest, which bounds the depth of the reader.
                None | Some(Kind::Archive) => continue,
                Some(kind) => self.add_file(kind, source, member),
            };
            if !matches!(added, Err(Error::UnknownKind)) {
                added?;
            }
        }
        Ok(())
    }
}

fn elf_sections<'a, Header: FileHeader<Endian = Endianness>>(
    data: impl ReadRef<'a>,
) -> object::Result<Vec<Section>> {
    let header = Header::parse(data)?;
    let endian = header.endian()?;
    let table = header.sections(endian, data)?;
    let mut sections = Vec::new();
    for section in table.iter() {
        // The cache reads no name over 4 KiB. Such a one is a function's, and none of ours.
        let name = table.section_name(endian, section).unwrap_or_default();
        if let Some(holds) = Holds::of(name) {
            let (offset, size) = section.file_range(endian).unwrap_or_default();
            sections.push((holds, offset, size));
        }
    }
    Ok(sections)
}

fn pe_sections<'a, Headers: ImageNtHeaders>(
    data: impl ReadRef<'a>,
) -> object::Result<Vec<Section>> {
    let mut offset = pe::ImageDosHeader::parse(data)?.nt_headers_offset().into();
    let (headers, _) = Headers::parse(data, &mut offset)?;
    let mut sections = Vec::new();
    for section in headers.sections(data, offset)?.iter() {
        if let Some(holds) = Holds::of(section.raw_name()) {
            let (offset, size) = section.pe_file_range();
            sections.push((holds, offset.into(), size.into()));
        }
    }
    Ok(sections)
}

fn coff_sections<'a>(data: impl ReadRef<'a>) -> object::Result<Vec<Section>> {
    let mut offset = 0;
    let header = pe::ImageFileHeader::parse(data, &mut offset)?;
    let strings = header.symbols(data)?.strings();
    let mut sections = Vec::new();
    for section in header.sections(data, offset)?.iter() {
        if let Some(holds) = Holds::of(section.name(strings).unwrap_or_default()) {
            let (offset, size) = section.coff_file_range().unwrap_or_default();
            sections.push((holds, offset.into(), size.into()));
        }
    }
    Ok(sections)
}
