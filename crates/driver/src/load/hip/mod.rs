//! HIP source, through clang's front end and optimiser. Its back end never runs.

mod cache;
mod clang;
mod faults;
pub(crate) mod flags;
mod rocm;
mod stand_in;

use std::path::{Path, PathBuf};

use wavegate_diagnostic::{Diagnostic, Location};
use wavegate_gpu::Target;

use super::ir::{Ir, Provenance};
use crate::{Error, Host, Input, Options, Result};
use clang::{Clang, Outcome};
use faults::Fault;
pub(crate) use stand_in::Sketch;

/// The extensions of files that are always HIP, and of those that may be C++ for the host alone.
pub(crate) const HIP_EXTENSIONS: [&str; 2] = ["hip", "cu"];
pub(crate) const CXX_EXTENSIONS: [&str; 3] = ["cpp", "cc", "cxx"];

/// A HIP source file.
#[derive(Debug)]
pub(crate) struct HipSource {
    /// The name under which diagnostics cite it.
    pub name: String,
    /// Its path, from the folder in which clang runs.
    path: PathBuf,
    bytes: Vec<u8>,
    build: Option<BuildCommand>,
}

/// How a project compiles one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BuildCommand {
    /// The folder in which it runs, as an absolute path.
    pub directory: PathBuf,
    /// The compiler, if it is on this machine.
    pub compiler: Option<PathBuf>,
    /// The flags that bear on the device code.
    pub flags: Vec<String>,
}

/// What clang made of a source for one target.
pub(crate) enum Translation {
    Module(Box<Ir>),
    /// The source is well-formed, and asks what the target cannot do.
    Refused {
        faults: Vec<Diagnostic>,
        /// The rest of the device code, where the faults could be cut out of it.
        sketch: Option<Box<Sketch>>,
    },
}

/// Whether `path` ends in one of `extensions`.
pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let own = path.extension().unwrap_or_default();
    extensions.iter().any(|each| own.eq_ignore_ascii_case(each))
}

/// Whether `path` is HIP source, by its name or by `-x hip` among the clang arguments.
pub(super) fn is_hip(path: &Path, options: &Options) -> bool {
    if has_extension(path, &HIP_EXTENSIONS) || has_extension(path, &CXX_EXTENSIONS) {
        return true;
    }
    flags::language(&options.clang_args) == Some("hip")
        && !has_extension(path, &["ll", "bc", "mlir"])
}

impl HipSource {
    /// The file `path`, whose contents are `bytes`.
    pub fn new(path: &Path, bytes: Vec<u8>) -> Self {
        Self {
            name: path.display().to_string(),
            path: path.to_owned(),
            bytes,
            build: None,
        }
    }

    /// The same file as a project compiles it, which calls it `path`.
    pub fn built_by(self, build: BuildCommand, path: PathBuf) -> Self {
        Self {
            path,
            build: Some(build),
            ..self
        }
    }

    /// The project's flags, then the user's, which win.
    fn flags(&self, options: &Options) -> Result<Vec<String>> {
        let Some(build) = &self.build else {
            return flags::expand_response_files(&options.clang_args, Path::new(""));
        };
        let own = flags::expand_response_files(&options.clang_args, &build.directory)?;
        Ok([build.flags.clone(), own].concat())
    }

    /// The targets to compile for, of which there is at least one: those of `--target`, else those of
    /// `--offload-arch`.
    pub fn targets(&self, options: &Options) -> Result<Vec<Target>> {
        let asked = options.parsed_targets()?;
        if !asked.is_empty() {
            return Ok(asked);
        }
        let flags = self.flags(options)?;
        let named = flags::offload_architectures(&flags);
        if named.is_empty() {
            return Err(Error::no_target(&self.name));
        }
        match Target::parse_list(&named.join(",")) {
            Ok(targets) => Ok(targets),
            Err(error) if self.build.is_some() => {
                Err(Error::in_file(&self.name, error.to_string()))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Whether its device code is linked with that of other files, which may define what it calls.
    pub fn is_relocatable(&self, options: &Options) -> bool {
        let flags = self.flags(options).unwrap_or_default();
        flags::last_of(&flags, "-fgpu-rdc", "-fno-gpu-rdc") == Some(true)
    }

    /// The device code for `target`.
    pub fn compile(&self, host: &Host, target: Target, options: &Options) -> Result<Ir> {
        match self.translate(host, target, options)? {
            Translation::Module(ir) => Ok(*ir),
            Translation::Refused { faults, .. } => Err(Error::Refused(faults)),
        }
    }

    /// The device code for `target`, or all that clang has against it.
    pub fn translate(&self, host: &Host, target: Target, options: &Options) -> Result<Translation> {
        let (clang, outcome) = self.run_clang(host, target, options)?;
        let errors = match outcome {
            Outcome::Ir(text) => {
                return Ok(Translation::Module(Box::new(self.parse(text, target)?)));
            }
            Outcome::Errors(errors) => errors,
        };
        let mut faults = Fault::all_of(&clang, &errors)?;
        let sketch = stand_in::sketch(&clang, &mut faults)?;
        let mut faults = match &sketch {
            Some(sketch) => sketch.place(&faults, target),
            None => faults
                .iter()
                .map(|each| each.as_reported(&self.name, target))
                .collect(),
        };
        self.name_files(&mut faults);
        Ok(Translation::Refused {
            faults,
            sketch: sketch.map(Box::new),
        })
    }

    /// Runs clang with the installed HIP headers. Where there are none, Triton's copy serves a source that
    /// does not compile without.
    fn run_clang(
        &self,
        host: &Host,
        target: Target,
        options: &Options,
    ) -> Result<(Clang<'_>, Outcome)> {
        let flags = self.flags(options)?;
        let attempt = |headers: Option<&rocm::Headers>| {
            let mut clang = Clang::new(host, self, target, options, headers, &flags)?;
            let outcome = clang.run_with_known_flags()?;
            Ok((clang, outcome))
        };
        if let Some(headers) = rocm::installed_headers(host, &flags, self.build.as_ref()) {
            return attempt(Some(&headers));
        }
        let bundled = rocm::bundled_headers(host).filter(|_| !flags::refuses_headers(&flags));
        let Some(bundled) = bundled else {
            return attempt(None);
        };
        if !String::from_utf8_lossy(&self.bytes).contains("<hip/") {
            let (clang, outcome) = attempt(None)?;
            let is_ill_formed = matches!(&outcome, Outcome::Errors(errors)
                if Fault::all_of(&clang, errors).is_err());
            if !is_ill_formed {
                return Ok((clang, outcome));
            }
        }
        attempt(Some(&bundled))
    }

    fn parse(&self, text: String, target: Target) -> Result<Ir> {
        let input = Input::from_text(&self.name, text);
        Ok(Ir {
            targets: vec![target],
            ..Ir::parse_as(input, Provenance::Compiled)?
        })
    }

    /// Cites each source file of a project by a path from here, and not from the folder of the build.
    pub fn name_files(&self, diagnostics: &mut [Diagnostic]) {
        for diagnostic in diagnostics {
            let places = diagnostic.source.iter_mut();
            for place in places.chain(&mut diagnostic.inlined_from) {
                self.name_file(place);
            }
        }
    }

    fn name_file(&self, place: &mut Location) {
        place.file = match &place.found_at {
            Some(found_at) if self.build.is_some() => found_at.clone(),
            _ => place.file.trim_start_matches("./").to_owned(),
        };
    }
}
