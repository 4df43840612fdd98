//! Reads a file, or standard input, as text, and a kernel of any kind as LLVM IR text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use wavegate_diagnostic::Location;
use wavegate_gpu::{Target, Wave};
use wavegate_ir::Module;

use crate::lower::Origin;
use crate::translate::{bitcode, hip, mlir};
use crate::{Error, Host, Options, Result};

/// The largest input that is read.
pub const MAX_INPUT_BYTES: u64 = wavegate_ir::MAX_BYTES as u64;

type Inputs<'a> = Box<dyn Iterator<Item = Result<Input>> + 'a>;

/// The text of an input, and the name under which diagnostics cite it.
#[derive(Clone, Debug)]
pub struct Input {
    /// The path as given; `-` is standard input.
    pub name: String,
    /// The text, without a byte-order mark.
    pub text: String,
    /// Whether a tool made the text from the file, so that its lines are not the file's.
    pub translated: bool,
    /// The targets that the file names outside its IR, as MLIR does.
    pub targets: Vec<Target>,
    /// The wave size that the file names outside its IR.
    pub wave: Option<Wave>,
    /// Whether the text was made for its one target, as HIP's is, so that no other can override that.
    is_for_one_target: bool,
    origin: Option<Arc<Origin>>,
}

/// An input that has been parsed.
pub(crate) struct Kernel {
    pub name: String,
    pub module: Module,
    pub translated: bool,
    pub targets: Vec<Target>,
    pub wave: Option<Wave>,
    pub is_for_one_target: bool,
    /// The kernel text that it was lowered from.
    pub origin: Option<Arc<Origin>>,
}

impl Input {
    /// Text that the caller already holds.
    pub fn from_text(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Self {
            name: name.into(),
            text,
            translated: false,
            targets: Vec::new(),
            wave: None,
            is_for_one_target: false,
            origin: None,
        }
    }

    pub(crate) fn translated(name: &str, text: String) -> Self {
        Self {
            translated: true,
            ..Self::from_text(name, text)
        }
    }

    pub(crate) fn lowered_from(self, origin: Arc<Origin>, target: Target) -> Self {
        Self {
            origin: Some(origin),
            targets: vec![target],
            is_for_one_target: true,
            ..self
        }
    }

    /// Reads `path`, or standard input for `-`, as it is.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_bytes(path, read_bytes(path)?)
    }

    /// Reads a kernel as text: kernel text as it is, and IR text, bitcode, HIP or MLIR as LLVM IR. Every command
    /// that takes a kernel starts here. HIP is compiled for the first target.
    pub fn load(host: &Host, path: &Path, options: &Options) -> Result<Self> {
        Self::load_each(host, path, options)?
            .next()
            .unwrap_or_else(|| Err(Error::no_target(&path.display().to_string())))
    }

    /// As [`Input::load`], but HIP, whose IR depends on the target, gives one input for each target.
    pub(crate) fn load_each<'a>(
        host: &'a Host,
        path: &'a Path,
        options: &'a Options,
    ) -> Result<Inputs<'a>> {
        let name = path.display().to_string();
        let bytes = read_bytes(path)?;
        if hip::is_hip(path, options) {
            let compile = move |target| {
                let text = hip::compile(host, path, &bytes, target, options)?;
                Ok(Self {
                    targets: vec![target],
                    is_for_one_target: true,
                    ..Self::translated(&name, text)
                })
            };
            return Ok(Box::new(
                hip::targets(path, options)?.into_iter().map(compile),
            ));
        }
        let input = if bitcode::is_bitcode(&bytes) {
            Self::translated(&name, bitcode::disassemble(host, &name, &bytes, options)?)
        } else {
            let input = Self::from_bytes(path, bytes)?;
            if !wavegate_kernel::is_kernel_text(&input.text) && mlir::is_mlir(path, &input.text) {
                mlir::translate(host, &input, options)?
            } else {
                input
            }
        };
        Ok(Box::new(std::iter::once(Ok(input))))
    }

    /// Parses the text as LLVM IR for an AMD GPU.
    pub(crate) fn parse(self) -> Result<Kernel> {
        let Self {
            name,
            text,
            translated,
            targets,
            wave,
            is_for_one_target,
            origin,
        } = self;
        let whole_file = |message: String| Error::input(Location::new(&name, 0, 0), message);
        if text.trim().is_empty() {
            return Err(whole_file("the input is empty".into()));
        } else if text.as_bytes().iter().take(1024).any(|&byte| byte == 0) {
            return Err(whole_file(
                "this is a binary file, or text that is not UTF-8".into(),
            ));
        }
        let module = wavegate_ir::parse(text).map_err(|error| {
            let place = Location::new(&name, error.position.line, error.position.column);
            Error::input(
                Location {
                    text: Some(error.line).filter(|line| line.len() < 2000),
                    ..place
                },
                error.message,
            )
        })?;
        if let Some(architecture) = wavegate_check::foreign_architecture(&module) {
            return Err(whole_file(format!(
                "this is LLVM IR for {architecture}, not for an AMD GPU"
            )));
        }
        Ok(Kernel {
            name,
            module,
            translated,
            targets,
            wave,
            is_for_one_target,
            origin,
        })
    }

    /// A place in the text, with its line to quote.
    pub fn location(&self, line: u32, column: u32) -> Location {
        let text = (line as usize)
            .checked_sub(1)
            .and_then(|index| self.text.lines().nth(index));
        Location {
            text: text.map(str::to_owned),
            ..Location::new(&self.name, line, column)
        }
    }

    fn from_bytes(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let name = path.display().to_string();
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self::from_text(name, text)),
            Err(error) => {
                let offset = error.utf8_error().valid_up_to();
                let message =
                    format!("this is a binary file, or text that is not UTF-8 (at byte {offset})");
                Err(Error::input(Location::new(name, 0, 0), message))
            }
        }
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        if path == Path::new("-") {
            return read_within_limit(io::stdin().lock(), 0);
        }
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        read_within_limit(file, size)
    };
    read().map_err(|error| Error::read(path, error))
}

fn read_within_limit(reader: impl Read, expected_size: u64) -> io::Result<Vec<u8>> {
    let too_large = || {
        io::Error::other(format!(
            "it is over the limit of {} MiB",
            MAX_INPUT_BYTES >> 20
        ))
    };
    if expected_size > MAX_INPUT_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected_size as usize + 1);
    reader.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(too_large());
    }
    Ok(bytes)
}
