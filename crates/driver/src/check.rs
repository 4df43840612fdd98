//! Checks one input.

use std::path::{Path, PathBuf};

use wavegate_check::{CheckRequest, Compilers, own_processors};
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::Processor;
use wavegate_ir::Module;
use wavegate_probe::{Journal, Live};
use wavegate_table::{Legality, Table};
use wavegate_toolchain::Toolchain;
use xxhash_rust::xxh3::xxh3_64;

use crate::host::cache_folder;
use crate::input::Kernel;
use crate::measure::read_table;
use crate::{Error, Host, Input, Options, Result, codes, source};

/// What a comment says to allow codes on its line, before the codes and a `)`.
const ALLOW_COMMENT: &str = "wavegate: allow(";

/// What was found in one input.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The findings.
    pub diagnostics: Vec<Diagnostic>,
    /// Each kernel, with each processor that it was checked for and whether it runs there.
    pub kernels: Vec<(String, Vec<(Processor, bool)>)>,
}

/// Checks any number of inputs against one choice of compilers.
pub struct Checker<'a> {
    host: &'a Host,
    pub(crate) options: &'a Options,
    named: Vec<&'static Table>,
    tables: Vec<Table>,
    live: Option<Live>,
}

impl<'a> Checker<'a> {
    /// A checker for the compilers that `options` and the files `tables` name. If they name none, each
    /// module's producer decides.
    pub fn new(host: &'a Host, options: &'a Options, tables: &[PathBuf]) -> Result<Self> {
        options.validate()?;
        let toolchain = options
            .toolchain
            .as_deref()
            .map(|given| host.finder().select(given))
            .transpose()?;
        Ok(Self {
            host,
            options,
            named: options.parsed_llvm()?,
            tables: tables
                .iter()
                .map(|path| read_table(path))
                .collect::<Result<_>>()?,
            live: toolchain
                .map(|toolchain| live(host, &toolchain))
                .transpose()?,
        })
    }

    /// A checker for `toolchain` alone.
    pub(crate) fn of_toolchain(
        host: &'a Host,
        options: &'a Options,
        toolchain: &Toolchain,
    ) -> Result<Self> {
        Ok(Self {
            host,
            options,
            named: Vec::new(),
            tables: Vec::new(),
            live: Some(live(host, toolchain)?),
        })
    }

    /// A checker for the built-in tables `named`.
    pub(crate) fn of_tables(
        host: &'a Host,
        options: &'a Options,
        named: Vec<&'static Table>,
    ) -> Self {
        Self {
            host,
            options,
            named,
            tables: Vec::new(),
            live: None,
        }
    }

    /// Checks the file `path`. HIP is compiled for each target, and each of those gives a result.
    pub fn check_path(&self, path: &Path) -> Vec<Result<Report>> {
        match Input::load_each(self.host, path, self.options) {
            Ok(inputs) => inputs.map(|input| self.check(input?)).collect(),
            Err(error) => vec![Err(error)],
        }
    }

    /// Checks `input`.
    pub fn check(&self, input: Input) -> Result<Report> {
        if wavegate_kernel::is_kernel_text(&input.text) {
            return self.check_kernel_text(&input);
        }
        let kernel = input.parse()?;
        let diagnostics = self.diagnostics(&kernel)?;
        let processors = self.processors(&kernel)?;
        let processors = if processors.is_empty() {
            own_processors(&kernel.module)
        } else {
            processors
        };
        let kernels = if processors.len() > 1 || kernel.translated {
            where_kernels_run(&kernel.module, &processors, &diagnostics)
        } else {
            Vec::new()
        };
        // Freeing a large module takes a tenth of the time, and a thread can do it while the report is printed.
        if kernel.module.source().len() > 1 << 20 {
            std::thread::spawn(move || drop(kernel));
        }
        Ok(Report {
            diagnostics,
            kernels,
        })
    }

    /// The compilers to judge a module by `producer` with.
    pub(crate) fn compilers(&self, producer: Option<wavegate_ir::Producer>) -> Compilers<'_> {
        let tables = self
            .named
            .iter()
            .copied()
            .chain(&self.tables)
            .map(|table| table as &dyn Legality);
        let list: Vec<_> = tables
            .chain(self.live.iter().map(|live| live as &dyn Legality))
            .collect();
        if list.is_empty() {
            Compilers::guessed(producer)
        } else {
            Compilers::exactly(list)
        }
    }

    /// The same for `kernel`. One that was lowered is judged by the compiler that it was lowered for.
    pub(crate) fn compilers_of(
        &self,
        kernel: &Kernel,
        producer: Option<wavegate_ir::Producer>,
    ) -> Compilers<'_> {
        let all = self.compilers(producer);
        let is_own = |compiler: &&dyn Legality| {
            kernel
                .origin
                .as_ref()
                .is_some_and(|origin| origin.version == compiler.compiler().version)
        };
        let own: Vec<_> = all.all().iter().copied().filter(is_own).collect();
        if own.is_empty() {
            all
        } else {
            Compilers::exactly(own)
        }
    }

    /// The first failure to ask the live compiler.
    pub(crate) fn take_error(&self) -> Result<()> {
        Ok(self.live.as_ref().map_or(Ok(()), Live::take_error)?)
    }

    /// The processors that override the module's own.
    fn processors(&self, kernel: &Kernel) -> Result<Vec<Processor>> {
        let asked = self.options.parsed_targets()?;
        let mut processors = Vec::new();
        for target in if asked.is_empty() || kernel.is_for_one_target {
            &kernel.targets
        } else {
            &asked
        } {
            if !processors.contains(&target.processor) {
                processors.push(target.processor);
            }
        }
        Ok(processors)
    }

    pub(crate) fn diagnostics(&self, kernel: &Kernel) -> Result<Vec<Diagnostic>> {
        self.diagnostics_as(kernel, kernel.module.producer())
    }

    /// The findings on `kernel`, if `producer` had written it.
    pub(crate) fn diagnostics_as(
        &self,
        kernel: &Kernel,
        producer: Option<wavegate_ir::Producer>,
    ) -> Result<Vec<Diagnostic>> {
        let module = &kernel.module;
        let processors = self.processors(kernel)?;
        if processors.is_empty() && own_processors(module).is_empty() {
            return Err(Error::no_target(&kernel.name));
        }
        let compilers = self.compilers_of(kernel, producer);
        let wave = self.options.parsed_wave()?.or(kernel.wave);
        let mut found = wavegate_check::check(
            module,
            &CheckRequest {
                name: &kernel.name,
                processors: &processors,
                wave,
                compilers: &compilers,
            },
        );
        self.take_error()?;
        kernel.finish(&mut found);
        crate::fix::advertise(&mut found);
        found.extend(
            kernel
                .origin
                .iter()
                .flat_map(|origin| origin.warnings.clone()),
        );
        found.retain(|diagnostic| !self.is_allowed(diagnostic));
        Ok(found)
    }

    pub(crate) fn is_allowed(&self, diagnostic: &Diagnostic) -> bool {
        let lines = diagnostic
            .source
            .iter()
            .chain(&diagnostic.ir)
            .chain(&diagnostic.inlined_from)
            .filter_map(|place| place.text.as_deref());
        let lists = lines.filter_map(|line| line.split_once(ALLOW_COMMENT)?.1.split(')').next());
        let mut allowed = lists
            .flat_map(|list| list.split(','))
            .chain(self.options.allow.iter().map(String::as_str));
        allowed.any(|code| code.trim().eq_ignore_ascii_case(diagnostic.code))
    }
}

impl Kernel {
    /// Quotes the source lines of `diagnostics`. Lines of IR that a tool made are not the file's, and are dropped.
    pub(crate) fn finish(&self, diagnostics: &mut [Diagnostic]) {
        if let Some(origin) = &self.origin {
            diagnostics
                .iter_mut()
                .for_each(|diagnostic| origin.relocate(&self.name, diagnostic));
        }
        source::quote_sources(diagnostics, &self.name);
        for diagnostic in diagnostics.iter_mut().filter(|_| self.translated) {
            let Some(ir) = &mut diagnostic.ir else {
                continue;
            };
            if let Some(line) = ir.text.take().filter(|_| {
                diagnostic
                    .source
                    .as_ref()
                    .is_none_or(|source| source.text.is_none())
            }) {
                diagnostic
                    .notes
                    .push(format!("in LLVM IR this is `{}`", line.trim()));
            }
            (ir.line, ir.column) = (0, 0);
        }
    }
}

/// Answers from `toolchain` itself, cached under the identity of its file.
fn live(host: &Host, toolchain: &Toolchain) -> Result<Live> {
    let engine = &toolchain.engine;
    let path = toolchain.engine.path();
    let compiler = host
        .with_compiler(engine, None, |worker| worker.identity())?
        .compiler();
    let file = path.metadata().map_err(|error| Error::read(path, error))?;
    let build = format!(
        "{} {} {} {:?} {}",
        compiler.build,
        path.display(),
        file.len(),
        file.modified().ok(),
        env!("CARGO_PKG_VERSION")
    );
    let cached = cache_folder()
        .map(|folder| folder.join(format!("{:016x}.journal", xxh3_64(build.as_bytes()))));
    // Without a folder that can be written, the probes simply run each time.
    let journal = cached
        .and_then(|path| Journal::open(&path).ok())
        .unwrap_or_default();
    Ok(Live::new(host.prober(engine), compiler, &build, journal))
}

/// A kernel fails where there is an error in a function that it reaches, or in no function.
fn where_kernels_run(
    module: &Module,
    processors: &[Processor],
    found: &[Diagnostic],
) -> Vec<(String, Vec<(Processor, bool)>)> {
    let mut callers = std::collections::HashMap::<&str, Vec<&str>>::new();
    for function in module
        .definitions()
        .filter(|_| found.iter().any(Diagnostic::is_error))
    {
        for callee in function
            .calls()
            .filter_map(|(_, _, call)| module.callee(call))
            .filter(|callee| callee.is_definition())
        {
            callers
                .entry(module.name(callee.id))
                .or_default()
                .push(module.name(function.id));
        }
    }
    let failing = |processor: &Processor| {
        let errors = found
            .iter()
            .filter(|each| each.is_error() && each.target.as_deref() == Some(processor.name()));
        let is_local = |error: &Diagnostic| {
            ![codes::UNKNOWN_PROCESSOR, codes::INVALID_IR].contains(&error.code)
        };
        let mut open = errors
            .map(|error| error.function.as_deref().filter(|_| is_local(error)))
            .collect::<Option<Vec<&str>>>()?;
        let mut reached = std::collections::HashSet::new();
        while let Some(name) = open.pop() {
            open.extend(
                reached
                    .insert(name)
                    .then(|| callers.get(name))
                    .flatten()
                    .into_iter()
                    .flatten(),
            );
        }
        Some(reached)
    };
    let failing: Vec<_> = processors.iter().map(failing).collect();
    let row = |name: &str| {
        processors
            .iter()
            .zip(&failing)
            .map(|(&each, failing)| {
                (
                    each,
                    failing.as_ref().is_some_and(|set| !set.contains(name)),
                )
            })
            .collect()
    };
    module
        .kernels()
        .map(|kernel| module.name(kernel.id))
        .map(|name| (name.to_owned(), row(name)))
        .collect()
}
