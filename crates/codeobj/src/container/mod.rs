//! The files that hold code objects. Each kind has a file here, and adds what it finds to a
//! [`Collector`].

mod bundle;
mod host;
mod kpack;
mod offload;
mod rewind;
mod stream;
mod wheel;

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use crate::code_object::{CodeObject, is_code_object};
use crate::error::{Error, Result};
use crate::limits::Budget;
use crate::{Binary, TargetId, Unread};

/// Enough of a file's start to tell its kind.
const START_BYTES: u64 = 24;

/// One binary of a file, or why it could not be read.
#[derive(Debug)]
pub struct Found {
    /// Its path inside a wheel; `None` for the file itself.
    pub member: Option<String>,
    /// What it holds.
    pub binary: Result<Binary>,
}

/// Reads the file at `path`, and the kpack archives beside it that it refers to.
pub fn read_file(path: &Path) -> Result<Vec<Found>> {
    let file = File::open(path)?;
    let resolved = path.canonicalize()?;
    read_in(BufReader::new(file), resolved.parent())
}

/// Reads a file that is in no folder. A wheel gives its members that are binaries; any other file
/// gives itself.
pub fn read(source: impl Read + Seek) -> Result<Vec<Found>> {
    read_in(source, None)
}

fn read_in(mut source: impl Read + Seek, folder: Option<&Path>) -> Result<Vec<Found>> {
    let size = source.seek(SeekFrom::End(0))?;
    let budget = Budget::for_file(size);
    let whole = Region { start: 0, size };
    if whole.first_bytes(&mut source)?.starts_with(wheel::MAGIC) {
        return wheel::read(source, &budget);
    }
    let binary = read_binary(&mut source, whole, folder, &budget)?;
    Ok(vec![Found {
        member: None,
        binary: Ok(binary),
    }])
}

fn read_binary(
    source: &mut dyn Source,
    whole: Region,
    folder: Option<&Path>,
    budget: &Budget,
) -> Result<Binary> {
    let mut collector = Collector {
        binary: Binary::default(),
        folder,
        budget,
    };
    match Kind::of(&whole.first_bytes(source)?) {
        Some(kind) => collector.add_file(kind, source, whole)?,
        None => return Err(Error::UnknownKind),
    }
    Ok(collector.binary)
}

trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

/// A run of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Region {
    start: u64,
    size: u64,
}

impl Region {
    /// The `size` bytes at `offset` in this region, if they lie within it.
    fn part(self, offset: u64, size: u64) -> Option<Self> {
        let end = offset.checked_add(size)?;
        (end <= self.size).then(|| Self {
            start: self.start + offset,
            size,
        })
    }

    fn open(self, source: &mut dyn Source) -> Result<impl Read> {
        source.seek(SeekFrom::Start(self.start))?;
        Ok(source.take(self.size))
    }

    fn first_bytes(self, source: &mut dyn Source) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut start = self.open(source)?.take(START_BYTES);
        start.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn all_bytes(self, source: &mut dyn Source) -> Result<Vec<u8>> {
        stream::read_part(&mut self.open(source)?, self.size)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    CodeObject,
    /// Bundles or offload records, one after another.
    Fatbin,
    Elf,
    Pe,
    Coff,
    Archive,
    Kpack,
}

impl Kind {
    fn of(start: &[u8]) -> Option<Self> {
        /// `IMAGE_FILE_MACHINE_AMD64`, with which a Windows object file starts.
        const COFF_X86_64: &[u8] = &[0x64, 0x86];
        const MAGICS: &[(&[u8], Kind)] = &[
            (&object::elf::ELFMAG, Kind::Elf),
            (b"MZ", Kind::Pe),
            (COFF_X86_64, Kind::Coff),
            (&object::archive::MAGIC, Kind::Archive),
            (&object::archive::THIN_MAGIC, Kind::Archive),
            (bundle::MAGIC, Kind::Fatbin),
            (bundle::COMPRESSED_MAGIC, Kind::Fatbin),
            (offload::MAGIC, Kind::Fatbin),
            (kpack::MAGIC, Kind::Kpack),
        ];
        if is_code_object(start) {
            return Some(Self::CodeObject);
        }
        let (_, kind) = MAGICS.iter().find(|(magic, _)| start.starts_with(magic))?;
        Some(*kind)
    }
}

/// Gathers the code of one binary.
struct Collector<'a> {
    binary: Binary,
    /// Where the binary is, unless it is inside a wheel.
    folder: Option<&'a Path>,
    budget: &'a Budget,
}

impl Collector<'_> {
    fn add_file(&mut self, kind: Kind, source: &mut dyn Source, file: Region) -> Result<()> {
        match kind {
            Kind::CodeObject => self.add_image(&file.all_bytes(source)?, None),
            Kind::Fatbin => self.add_fatbin(source, file),
            Kind::Elf | Kind::Pe | Kind::Coff => self.add_host_file(kind, source, file),
            Kind::Archive => self.add_archive(source, file),
            Kind::Kpack => self.add_kpack(source, file, None),
        }
    }

    /// Adds what a container holds for one target: a code object, bitcode or SPIR-V. `stated` is the
    /// target that the container names.
    fn add_image(&mut self, image: &[u8], stated: Option<TargetId>) -> Result<()> {
        /// Bitcode, bitcode in its wrapper, and SPIR-V.
        const IR_MAGICS: [&[u8]; 3] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b", b"\x03\x02\x23\x07"];
        self.budget.spend(image.len() as u64)?;
        if is_code_object(image) {
            return self.binary.add(CodeObject::parse(image, self.budget)?);
        }
        let Some(target) = stated else {
            return Ok(());
        };
        if IR_MAGICS.iter().any(|magic| image.starts_with(magic)) {
            return self.binary.add_ir(target);
        }
        self.cannot_open(format!("an entry for {target} that is no code object"));
        Ok(())
    }

    fn cannot_open(&mut self, form: String) {
        self.binary.unread.insert(Unread::Form(form));
    }
}
