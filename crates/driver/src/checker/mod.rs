//! The compilers that a job answers for, and the rules' findings under them.

mod live;
mod mendable;

use std::path::PathBuf;

use itertools::Itertools;
use wavegate_check::{CheckRequest, Compilers, own_processors};
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::{Processor, Target};
use wavegate_ir::Producer;
use wavegate_kernel::{Route, usual_tables};
use wavegate_probe::Live;
use wavegate_table::{Legality, Table};
use wavegate_toolchain::Toolchain;

use crate::load::{Ir, KernelText, Lowering, read_table};
use crate::{Artifact, Error, Host, Options, Result};

/// What a comment says to allow codes on its line, before the codes and a `)`.
const ALLOW_COMMENT: &str = "wavegate: allow(";

/// Checks any number of modules against one choice of compilers.
pub struct Checker<'a> {
    pub(crate) host: &'a Host,
    pub(crate) options: &'a Options,
    built_in: Vec<&'static Table>,
    from_files: Vec<Table>,
    live: Option<Live>,
}

impl<'a> Checker<'a> {
    /// A checker for the compilers that `options` and the files `tables` name. If they name none, each
    /// module's producer decides.
    pub fn new(host: &'a Host, options: &'a Options, tables: &[PathBuf]) -> Result<Self> {
        options.validate()?;
        let mut checker = Self::of_tables(host, options, options.parsed_llvm()?);
        for path in tables {
            checker.from_files.push(read_table(path)?);
        }
        if let Some(given) = &options.toolchain {
            let toolchain = host.finder().select(given)?;
            checker.live = Some(live::open(host, &toolchain)?);
        }
        Ok(checker)
    }

    /// A checker for `toolchain` alone.
    pub(crate) fn of_toolchain(
        host: &'a Host,
        options: &'a Options,
        toolchain: &Toolchain,
    ) -> Result<Self> {
        Ok(Self {
            live: Some(live::open(host, toolchain)?),
            ..Self::of_tables(host, options, Vec::new())
        })
    }

    /// A checker for some built-in tables.
    pub(crate) fn of_tables(
        host: &'a Host,
        options: &'a Options,
        built_in: Vec<&'static Table>,
    ) -> Self {
        Self {
            host,
            options,
            built_in,
            from_files: Vec::new(),
            live: None,
        }
    }

    /// The compilers to judge a module by `producer` with.
    pub(crate) fn compilers(&self, producer: Option<Producer>) -> Compilers<'_> {
        let tables = self.built_in.iter().copied().chain(&self.from_files);
        let mut named: Vec<_> = tables.map(|table| table as &dyn Legality).collect();
        if let Some(live) = &self.live {
            named.push(live);
        }
        if named.is_empty() {
            Compilers::guessed(producer)
        } else {
            Compilers::exactly(named)
        }
    }

    /// The same for `ir`. A module that was lowered is judged by the compiler that it was lowered for.
    pub(crate) fn compilers_of(&self, ir: &Ir, producer: Option<Producer>) -> Compilers<'_> {
        let compilers = self.compilers(producer);
        let Some(origin) = ir.origin() else {
            return compilers;
        };
        let mut own = compilers.all().to_vec();
        own.retain(|compiler| compiler.compiler().version == origin.version);
        if own.is_empty() {
            compilers
        } else {
            Compilers::exactly(own)
        }
    }

    /// The first failure to ask the live compiler.
    pub(crate) fn take_error(&self) -> Result<()> {
        match &self.live {
            Some(live) => Ok(live.take_error()?),
            None => Ok(()),
        }
    }

    /// The module of a job that takes just one.
    pub(crate) fn one_module(&self, artifact: Artifact) -> Result<Ir> {
        artifact.into_module(self.host, self.options, |text| self.lower_to_ir(text))
    }

    /// The lowerings of kernel text for `target` that must all succeed, each as the compilers to try.
    pub(crate) fn lowerings(&self, target: Target) -> Vec<Vec<&dyn Legality>> {
        let compilers = self.compilers(None);
        if compilers.is_certain() {
            return compilers.all().iter().map(|&one| vec![one]).collect();
        }
        let usual = usual_tables(target.processor).into_iter();
        vec![usual.map(|table| table as &dyn Legality).collect()]
    }

    /// Lowers `text` for the one target, and for the newest compiler that was named.
    pub(crate) fn lower(&self, text: &KernelText, route: Route) -> Result<Lowering> {
        let target = text.one_target(self.options)?;
        let compilers = self.lowerings(target).pop().unwrap_or_default();
        let lowered = text.lower(&compilers, target, self.options, route);
        self.take_error()?;
        lowered
    }

    /// The same, by the route that jobs on kernel text take.
    pub(crate) fn lower_to_ir(&self, text: &KernelText) -> Result<Ir> {
        self.lower(text, Route::Looped)?.into_ir()
    }

    /// The processors that override those which the functions of `ir` name.
    pub(crate) fn processors(&self, ir: &Ir) -> Result<Vec<Processor>> {
        let asked = self.options.parsed_targets()?;
        let targets = if asked.is_empty() || ir.has_fixed_targets() {
            &ir.targets
        } else {
            &asked
        };
        let processors = targets.iter().map(|target| target.processor);
        Ok(processors.unique().collect())
    }

    /// The findings on `ir`, at the user's lines and without those that are allowed.
    pub(crate) fn diagnostics(&self, ir: &Ir) -> Result<Vec<Diagnostic>> {
        self.diagnostics_as(ir, ir.module.producer())
    }

    /// The same, if `producer` had written `ir`.
    pub(crate) fn diagnostics_as(
        &self,
        ir: &Ir,
        producer: Option<Producer>,
    ) -> Result<Vec<Diagnostic>> {
        let processors = self.processors(ir)?;
        if processors.is_empty() && own_processors(&ir.module).is_empty() {
            return Err(Error::no_target(&ir.name));
        }
        let request = CheckRequest {
            name: &ir.name,
            processors: &processors,
            wave: self.options.parsed_wave()?.or(ir.wave),
            compilers: &self.compilers_of(ir, producer),
        };
        let mut found = wavegate_check::check(&ir.module, &request);
        self.take_error()?;
        mendable::advertise(&ir.module, &mut found);
        ir.finish(&mut found);
        if let Some(origin) = ir.origin() {
            found.extend_from_slice(&origin.warnings);
        }
        found.retain(|diagnostic| !self.is_allowed(diagnostic));
        Ok(found)
    }

    /// Whether the options, or a comment on one of its lines, allow the code of `diagnostic`.
    pub(crate) fn is_allowed(&self, diagnostic: &Diagnostic) -> bool {
        is_allowed(&self.options.allow, diagnostic)
    }
}

/// Whether `codes`, or a comment on one of its lines, allow the code of `diagnostic`.
pub(crate) fn is_allowed(codes: &[String], diagnostic: &Diagnostic) -> bool {
    let places = diagnostic
        .source
        .iter()
        .chain(&diagnostic.ir)
        .chain(&diagnostic.inlined_from);
    let in_comments = places
        .filter_map(|place| allow_list(place.text.as_deref()?))
        .flat_map(|list| list.split(','));
    let given = codes.iter().map(String::as_str);
    in_comments
        .chain(given)
        .any(|code| code.trim().eq_ignore_ascii_case(diagnostic.code))
}

/// The codes, with their commas, that a comment on `line` allows.
fn allow_list(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once(ALLOW_COMMENT)?;
    rest.split(')').next()
}
