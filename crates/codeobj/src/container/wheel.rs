//! Wheels, and other zip files.

use std::cell::RefCell;
use std::io::{self, Read, Seek, SeekFrom};

use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::rewind::Rewind;
use super::{Found, Kind, Region, START_BYTES, read_binary};
use crate::error::{Error, Result};
use crate::limits::Budget;
use crate::{Binary, Unread};

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";

const PART: &str = "a wheel";

struct Member {
    name: String,
    packed: Region,
    size: u64,
    method: CompressionMethod,
    is_encrypted: bool,
}

/// The members that are binaries, with or without GPU code.
pub(super) fn read(mut source: impl Read + Seek, budget: &Budget) -> Result<Vec<Found>> {
    let members = members(&mut source).map_err(|error| Error::damaged(PART, error))?;
    let source = RefCell::new(source);
    let mut found = Vec::new();
    for member in members {
        let binary = member.read(&source, budget);
        if matches!(binary, Err(Error::UnknownKind)) {
            continue;
        }
        // Once the budget is spent, every later member would fail for the same cause.
        budget.spend(0)?;
        found.push(Found {
            member: Some(member.name),
            binary: binary.map_err(|error| error.within(PART)),
        });
    }
    Ok(found)
}

fn members(source: impl Read + Seek) -> zip::result::ZipResult<Vec<Member>> {
    let mut archive = ZipArchive::new(source)?;
    let mut members = Vec::new();
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index)?;
        if file.size() == 0 {
            continue;
        }
        members.push(Member {
            name: String::from_utf8_lossy(file.name_raw()).into_owned(),
            packed: Region {
                start: file.data_start().unwrap_or_default(),
                size: file.compressed_size(),
            },
            size: file.size(),
            method: file.compression(),
            is_encrypted: file.encrypted(),
        });
    }
    Ok(members)
}

impl Member {
    fn read(&self, wheel: &RefCell<impl Read + Seek>, budget: &Budget) -> Result<Binary> {
        let is_deflated = self.method == CompressionMethod::Deflated;
        if self.is_encrypted {
            return Ok(unread("an encrypted member"));
        }
        if !is_deflated && self.method != CompressionMethod::Stored {
            return Ok(unread("a member that is compressed, but not by deflate"));
        }
        let open = || -> io::Result<_> {
            wheel
                .borrow_mut()
                .seek(SeekFrom::Start(self.packed.start))?;
            let packed = budget.meter(Shared(wheel)).take(self.packed.size);
            let stream: Box<dyn Read> = match is_deflated {
                true => Box::new(budget.meter(DeflateDecoder::new(packed))),
                false => Box::new(packed),
            };
            Ok(stream)
        };

        // Most members are text, of which no whole block need be unpacked.
        let mut start = Vec::new();
        open()?.take(START_BYTES).read_to_end(&mut start)?;
        if start.starts_with(MAGIC) && self.name.ends_with(".whl") {
            return Ok(unread("a wheel inside a zip file"));
        }
        if Kind::of(&start).is_none() {
            return Err(Error::UnknownKind);
        }
        let whole = Region {
            start: 0,
            size: self.size,
        };
        read_binary(&mut Rewind::new(self.size, open), whole, None, budget)
    }
}

fn unread(form: &str) -> Binary {
    Binary {
        unread: [Unread::Form(form.to_owned())].into(),
        ..Binary::default()
    }
}

/// The wheel, as read by one stream after another.
struct Shared<'a, R>(&'a RefCell<R>);

impl<R: Read> Read for Shared<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.borrow_mut().read(buffer)
    }
}
