//! Lowers kernel text. Every job that is given such text does this first, and then works on the LLVM IR.

use std::sync::Arc;

use wavegate_diagnostic::{Diagnostic, Location};
use wavegate_gpu::Target;
pub use wavegate_kernel::Route;
use wavegate_kernel::{Builder, Goal, Kernel, is_kernel_text, usual_tables};
use wavegate_table::{Legality, LlvmVersion, Subtarget};

use crate::check::{Checker, Report};
use crate::{Error, Host, Input, Options, Result, source};

/// The kernel text from which some LLVM IR was made.
#[derive(Debug)]
pub(crate) struct Origin {
    /// The compiler that it was lowered for.
    pub version: LlvmVersion,
    /// What the verifier warned of.
    pub warnings: Vec<Diagnostic>,
    text: Vec<String>,
    /// For each line of the IR, its line of the text.
    lines: Vec<u32>,
}

impl Origin {
    /// Moves a finding on the IR of the input `name` to the text.
    pub fn relocate(&self, name: &str, diagnostic: &mut Diagnostic) {
        diagnostic.source.take_if(|source| source.file == name);
        if let Some(ir) = &mut diagnostic.ir {
            let line = (ir.line as usize)
                .checked_sub(1)
                .and_then(|index| self.lines.get(index))
                .copied()
                .unwrap_or(0);
            *ir = Location {
                text: line_of(&self.text, line),
                ..Location::new(name, line, 0)
            };
        }
    }
}

fn line_of(text: &[String], line: u32) -> Option<String> {
    text.get((line as usize).checked_sub(1)?).cloned()
}

/// Kernel text that has been read.
struct Document<'a> {
    input: &'a Input,
    kernels: Vec<Kernel>,
    lines: Vec<String>,
}

impl<'a> Document<'a> {
    fn read(input: &'a Input) -> Result<Self> {
        let kernels = wavegate_kernel::read(&input.text, &input.name)
            .map_err(|error| Error::input(input.location(error.line, 0), error.message))?;
        Ok(Self {
            input,
            kernels,
            lines: input.text.lines().map(str::to_owned).collect(),
        })
    }

    fn quoted(&self, mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
        found
            .iter_mut()
            .filter_map(|each| each.ir.as_mut())
            .for_each(|ir| ir.text = line_of(&self.lines, ir.line));
        source::quote_sources(&mut found, &self.input.name);
        found
    }

    fn one_target(&self, options: &Options) -> Result<Target> {
        match options.parsed_targets()?[..] {
            [] => Err(Error::no_target(&self.input.name)),
            [target] => Ok(target),
            ref several => Err(Error::several_targets(several.len())),
        }
    }

    /// Lowers for the first of `compilers` that takes the kernels. If none does, the first's reasons count.
    fn lower(
        &self,
        compilers: &[&dyn Legality],
        target: Target,
        options: &Options,
        route: Route,
    ) -> Result<Input> {
        let place = Subtarget {
            processor: target.processor,
            wave: options
                .parsed_wave()?
                .unwrap_or(target.processor.default_wave()),
        };
        let mut reasons = None;
        for &compiler in compilers {
            match wavegate_kernel::lower(&self.kernels, Goal { place, compiler }, route) {
                Ok(lowered) => {
                    let column = compiler.compiler().version;
                    let warnings = self.quoted(lowered.warnings);
                    let origin = Origin {
                        version: column,
                        warnings,
                        text: self.lines.clone(),
                        lines: lowered.origins,
                    };
                    return Ok(Input::from_text(&self.input.name, lowered.text)
                        .lowered_from(Arc::new(origin), target));
                }
                Err(found) => _ = reasons.get_or_insert(found),
            }
        }
        Err(Error::Refused(self.quoted(reasons.unwrap_or_default())))
    }
}

impl Checker<'_> {
    /// The lowerings that must all succeed, each as the compilers to try.
    fn lowerings(&self, target: Target) -> Vec<Vec<&dyn Legality>> {
        let compilers = self.compilers(None);
        match compilers.is_certain() {
            true => compilers
                .all()
                .iter()
                .map(|&compiler| vec![compiler])
                .collect(),
            false => {
                vec![
                    usual_tables(target.processor)
                        .into_iter()
                        .map(|table| table as &dyn Legality)
                        .collect(),
                ]
            }
        }
    }

    fn lower_one(&self, document: &Document, route: Route) -> Result<Input> {
        let target = document.one_target(self.options)?;
        let lowered = document.lower(
            &self.lowerings(target).pop().unwrap_or_default(),
            target,
            self.options,
            route,
        );
        self.take_error().and(lowered)
    }

    /// `input` as LLVM IR: lowered for the one target, and the newest compiler named, if it is kernel text.
    pub(crate) fn lowered(&self, input: Input) -> Result<Input> {
        if is_kernel_text(&input.text) {
            self.lower_one(&Document::read(&input)?, Route::Looped)
        } else {
            Ok(input)
        }
    }

    /// Verifies kernel text, and checks what it lowers to for each target.
    pub(crate) fn check_kernel_text(&self, input: &Input) -> Result<Report> {
        let document = Document::read(input)?;
        let targets = self.options.parsed_targets()?;
        let mut report = Report::default();
        let found: Vec<_> = document
            .kernels
            .iter()
            .flat_map(wavegate_kernel::verify)
            .collect();
        if found
            .iter()
            .any(|each| each.is_error() || wavegate_kernel::stops_lowering(each))
        {
            report.diagnostics = document.quoted(found);
        } else if targets.is_empty() {
            return Err(Error::no_target(&input.name));
        } else {
            report.kernels = document
                .kernels
                .iter()
                .map(|kernel| (kernel.name().to_owned(), Vec::new()))
                .collect();
            for target in targets.iter().copied() {
                let mut found = Vec::new();
                for compilers in self.lowerings(target) {
                    found.extend(
                        match document.lower(&compilers, target, self.options, Route::Looped) {
                            Ok(lowered) => self.diagnostics(&lowered.parse()?)?,
                            Err(Error::Refused(faults)) => faults,
                            Err(error) => return Err(error),
                        },
                    );
                }
                for (name, row) in &mut report.kernels {
                    row.push((
                        target.processor,
                        !found.iter().any(|each| {
                            each.is_error() && each.function.as_ref().is_none_or(|own| own == name)
                        }),
                    ));
                }
                report.diagnostics.extend(found);
            }
            let mut seen = std::collections::HashSet::new();
            report.diagnostics.retain(|each| seen.insert(each.clone()));
            report.kernels.retain(|_| targets.len() > 1);
        }
        report.diagnostics.retain(|each| !self.is_allowed(each));
        self.take_error().map(|()| report)
    }
}

/// `input` as LLVM IR for a job that compiles it, and the compiler if lowering has chosen one: the first found
/// that takes the kernels.
pub(crate) fn for_compiling(
    host: &Host,
    input: Input,
    options: &Options,
) -> Result<(Input, Option<String>)> {
    if !is_kernel_text(&input.text) {
        return Ok((input, None));
    }
    let document = Document::read(&input)?;
    let asked = options.parsed_llvm()?;
    let target = document.one_target(options)?;
    for toolchain in host
        .finder()
        .all()
        .iter()
        .filter(|_| options.toolchain.is_none())
    {
        let Ok(checker) = Checker::of_toolchain(host, options, toolchain) else {
            continue;
        };
        let compilers = checker.compilers(None);
        let is_asked = |compiler: &&dyn Legality| {
            asked.is_empty()
                || asked
                    .iter()
                    .any(|table| table.compiler().version == compiler.compiler().version)
        };
        if compilers.all().iter().all(is_asked)
            && let Ok(lowered) = document.lower(compilers.all(), target, options, Route::Looped)
        {
            return Ok((lowered, Some(toolchain.name.clone())));
        }
    }
    Ok((
        Checker::new(host, options, &[])?.lower_one(&document, Route::Looped)?,
        None,
    ))
}

/// The result of [`lower`].
#[derive(Clone, Debug)]
pub struct Lowered {
    /// LLVM IR or HIP source.
    pub text: String,
    /// The LLVM that it is for.
    pub llvm: String,
    /// Warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
}

/// Lowers kernel text by `route`. Whatever the route, it refuses all that `check` refuses.
pub fn lower(host: &Host, input: &Input, options: &Options, route: Route) -> Result<Lowered> {
    let checker = Checker::new(host, options, &[])?;
    let document = Document::read(input)?;
    if options.parsed_llvm()?.len() > 1 {
        return Err(Error::Usage(
            "a kernel is lowered for one LLVM at a time".into(),
        ));
    }
    let looped = checker.lower_one(&document, Route::Looped)?.parse()?;
    let diagnostics = checker.diagnostics(&looped)?;
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(Error::Refused(diagnostics));
    }
    let lowered = checker.lower_one(&document, route)?;
    let llvm = looped
        .origin
        .map(|origin| origin.version.to_string())
        .unwrap_or_default();
    Ok(Lowered {
        text: lowered.text,
        llvm,
        diagnostics,
    })
}

/// Reads kernel text, and writes it as rocKE would. Unknown ops and attributes are kept.
pub fn rewrite(input: &Input) -> Result<String> {
    Ok(Document::read(input)?
        .kernels
        .iter()
        .map(Kernel::to_string)
        .collect())
}

/// Starts a kernel, for the one target of `options` if they name any.
pub fn builder(name: &str, attrs: wavegate_kernel::Attrs, options: &Options) -> Result<Builder> {
    let place = (!options.targets.is_empty())
        .then(|| options.one_subtarget())
        .transpose()?;
    let named = options.parsed_llvm()?;
    let target = place.map(|place| {
        (
            place,
            if named.is_empty() {
                usual_tables(place.processor)
            } else {
                named
            },
        )
    });
    Builder::new(name, attrs, target).map_err(refused)
}

/// The error for a fault that the builder found.
pub fn refused(fault: Box<Diagnostic>) -> Error {
    let mut found = vec![*fault];
    source::quote_sources(&mut found, "");
    Error::Refused(found)
}
