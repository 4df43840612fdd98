//! One parsed module, and the way from its lines back to what the user wrote.

use std::sync::Arc;

use wavegate_check::own_processors;
use wavegate_diagnostic::{Diagnostic, Location};
use wavegate_gpu::{Target, Wave};
use wavegate_ir::Module;
use wavegate_table::LlvmVersion;

use crate::{Error, Input, Options, Result, source};

/// A longer line is not quoted in the error that it causes.
const MAX_QUOTED_BYTES: usize = 2000;
/// A text is taken for a binary file if it has a zero among this many first bytes.
const BINARY_PREFIX_BYTES: usize = 1024;

/// A module of LLVM IR for an AMD GPU.
#[derive(Debug)]
pub(crate) struct Ir {
    /// The name under which diagnostics cite it.
    pub name: String,
    pub module: Module,
    pub provenance: Provenance,
    /// The targets that the input names outside its IR, as MLIR does, or that the IR was made for.
    pub targets: Vec<Target>,
    /// The wave size that the input names outside its IR.
    pub wave: Option<Wave>,
}

/// Where the text of a module comes from.
#[derive(Debug)]
pub(crate) enum Provenance {
    /// It is the user's own, line for line.
    Written,
    /// It is cut from a dump, and its lines keep their numbers.
    Dumped,
    /// A tool made it of bitcode or MLIR.
    Translated,
    /// Clang made it of HIP, for one target.
    Compiled,
    /// It was lowered from kernel text, for one target and one compiler.
    Lowered(Origin),
}

/// The kernel text from which a module was lowered.
#[derive(Debug)]
pub(crate) struct Origin {
    /// The compiler that it was lowered for.
    pub version: LlvmVersion,
    /// What the verifier warned of.
    pub warnings: Vec<Diagnostic>,
    /// The lines of the kernel text.
    pub text: Arc<[String]>,
    /// For each line of the IR, the number of its line of the text.
    pub lines: Vec<u32>,
}

impl Ir {
    /// Parses text that the user wrote.
    pub fn parse(input: Input) -> Result<Self> {
        Self::parse_as(input, Provenance::Written)
    }

    /// Parses text that comes from `provenance`.
    pub fn parse_as(input: Input, provenance: Provenance) -> Result<Self> {
        let Input { name, text } = input;
        if text.trim().is_empty() {
            return Err(Error::in_file(&name, "the input is empty"));
        }
        if text.bytes().take(BINARY_PREFIX_BYTES).any(|byte| byte == 0) {
            let message = "this is a binary file, or text that is not UTF-8";
            return Err(Error::in_file(&name, message));
        }
        let module = wavegate_ir::parse(text).map_err(|error| {
            let place = Location {
                text: Some(error.line).filter(|line| line.len() < MAX_QUOTED_BYTES),
                ..Location::new(&name, error.position.line, error.position.column)
            };
            Error::input(place, error.message)
        })?;
        if let Some(architecture) = wavegate_check::foreign_architecture(&module) {
            let message = format!("this is LLVM IR for {architecture}, not for an AMD GPU");
            return Err(Error::in_file(&name, message));
        }
        Ok(Self {
            name,
            module,
            provenance,
            targets: Vec::new(),
            wave: None,
        })
    }

    /// Parses `text`, which is this module rewritten for `target`.
    pub fn rewritten(&self, text: String, target: Target) -> Result<Self> {
        let provenance = if self.is_translated() {
            Provenance::Translated
        } else {
            Provenance::Written
        };
        Ok(Self {
            targets: vec![target],
            ..Self::parse_as(Input::from_text(&self.name, text), provenance)?
        })
    }

    /// Whether a tool made the text, so that its lines are in no file.
    pub fn is_translated(&self) -> bool {
        matches!(
            self.provenance,
            Provenance::Translated | Provenance::Compiled
        )
    }

    /// Whether the text was made or chosen for its `targets`, so that no others can override those.
    pub fn has_fixed_targets(&self) -> bool {
        matches!(
            self.provenance,
            Provenance::Dumped | Provenance::Compiled | Provenance::Lowered(_)
        )
    }

    /// The kernel text that it was lowered from, if it was.
    pub fn origin(&self) -> Option<&Origin> {
        match &self.provenance {
            Provenance::Lowered(origin) => Some(origin),
            _ => None,
        }
    }

    /// The target of a job that takes just one: that of `options`, else that of the input.
    pub fn one_target(&self, options: &Options) -> Result<Target> {
        let mut targets = options.parsed_targets()?;
        if targets.is_empty() {
            targets.clone_from(&self.targets);
        }
        if targets.is_empty() {
            targets.extend(own_processors(&self.module).into_iter().map(Target::from));
        }
        only_target(&targets, &self.name)
    }

    /// Moves findings on the module to the user's own lines, and quotes those.
    pub fn finish(&self, diagnostics: &mut [Diagnostic]) {
        if let Some(origin) = self.origin() {
            for diagnostic in diagnostics.iter_mut() {
                origin.relocate(&self.name, diagnostic);
            }
        }
        source::quote_sources(diagnostics, &self.name);
        if self.is_translated() {
            diagnostics.iter_mut().for_each(drop_ir_line);
        }
    }
}

/// The one of `targets`, which are those of the input `name`.
pub(super) fn only_target(targets: &[Target], name: &str) -> Result<Target> {
    match targets {
        [] => Err(Error::no_target(name)),
        [target] => Ok(*target),
        several => Err(Error::several_targets(several.len())),
    }
}

/// Forgets a line of IR that is in no file. Its text becomes a note if there is no source line to show.
fn drop_ir_line(diagnostic: &mut Diagnostic) {
    let Some(ir) = &mut diagnostic.ir else {
        return;
    };
    ir.line = 0;
    ir.column = 0;
    let source = diagnostic.source.as_ref();
    let quotes_source = source.is_some_and(|source| source.text.is_some());
    if let Some(line) = ir.text.take()
        && !quotes_source
    {
        let note = format!("in LLVM IR this is `{}`", line.trim());
        diagnostic.notes.push(note);
    }
}

impl Origin {
    /// Moves a finding on the IR of the input `name` to the kernel text.
    fn relocate(&self, name: &str, diagnostic: &mut Diagnostic) {
        diagnostic.source.take_if(|source| source.file == name);
        if let Some(ir) = &mut diagnostic.ir {
            let line = numbered(&self.lines, ir.line).copied().unwrap_or(0);
            *ir = Location {
                text: numbered(&self.text, line).cloned(),
                ..Location::new(name, line, 0)
            };
        }
    }
}

/// What `lines` holds for the line `number`, which counts from 1.
pub(super) fn numbered<T>(lines: &[T], number: u32) -> Option<&T> {
    lines.get((number as usize).checked_sub(1)?)
}
