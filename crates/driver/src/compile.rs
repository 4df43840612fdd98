//! Compiles one input with a real compiler, and reproduces its failures.

use std::time::Duration;

use wavegate_check::{DEVICE_LIBRARIES, Locator, own_processors};
pub use wavegate_codeobj::Resources;
use wavegate_diagnostic::Diagnostic;
use wavegate_fix::retarget;
use wavegate_gpu::{Target, Wave};
use wavegate_ir::{Editor, GlobalId, Linkage};
use wavegate_table::Outcome;
use wavegate_toolchain::{Failure, Job, Toolchain, Verdict};

use crate::check::Checker;
use crate::choose::choose;
use crate::input::Kernel;
use crate::{Error, Host, Input, Options, Result, codes, failure};

/// How far to take a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emit {
    /// A linked code object.
    #[default]
    Hsaco,
    /// A relocatable object.
    Object,
    /// Assembly text.
    Assembly,
}

/// How to compile.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// 0 to 3.
    pub level: u8,
    /// How far.
    pub emit: Emit,
    /// Whether to check first.
    pub check: bool,
    /// How long the compiler may take, if not the default.
    pub time: Option<Duration>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            level: 2,
            emit: Emit::Hsaco,
            check: true,
            time: None,
        }
    }
}

/// A sound result.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The code object, object or assembly.
    pub bytes: Vec<u8>,
    /// The target.
    pub target: Target,
    /// The compiler's name.
    pub toolchain: String,
    /// Its version or revision.
    pub llvm: String,
    /// What each kernel needs.
    pub kernels: Vec<Resources>,
    /// The check's warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
}

/// One module on its way to one target.
pub(crate) struct Unit<'a> {
    pub host: &'a Host,
    pub options: &'a Options,
    pub kernel: Kernel,
    pub target: Target,
    /// The compiler, if the user or the lowering has chosen one.
    pub toolchain: Option<String>,
    pub wave: Option<Wave>,
}

impl<'a> Unit<'a> {
    pub fn new(host: &'a Host, input: Input, options: &'a Options) -> Result<Self> {
        options.validate()?;
        let (input, chosen) = crate::lower::for_compiling(host, input, options)?;
        let kernel = input.parse()?;
        Ok(Self {
            host,
            options,
            target: kernel.one_target(options)?,
            toolchain: chosen.or(options.toolchain.clone()),
            wave: options.parsed_wave()?.or(kernel.wave),
            kernel,
        })
    }

    /// Code generation alone, as `llc` does it.
    pub fn job(&self, level: u8) -> Job {
        let module = &self.kernel.module;
        let processor = self.target.processor;
        let mut editor = Editor::new(module);
        retarget(&mut editor, module, processor, self.wave);
        // Each compiler supplies its own layout, and older ones cannot read a newer one.
        module
            .data_layout_text
            .iter()
            .for_each(|layout| editor.replace(layout.statement, ""));
        if processor.is_generic() && module.module_flag("amdhsa_code_object_version").is_none() {
            editor.append("!llvm.module.flags = !{!999999999}\n!999999999 = !{i32 1, !\"amdhsa_code_object_version\", i32 600}");
        }
        let mut features = self.target.features();
        features.extend(
            self.wave
                .map(|wave| format!("+wavefrontsize{}", wave.lanes())),
        );
        Job {
            ir: editor.finish(),
            features: features.join(","),
            level,
            ..self.expectations()
        }
    }

    /// A job with no text, which says what a sound object of this module holds.
    pub fn expectations(&self) -> Job {
        let module = &self.kernel.module;
        let is_left_to_loader = |id: &GlobalId| {
            module.function(*id).is_none() || module.globals[*id].linkage == Linkage::ExternWeak
        };
        let symbol = |id| module.name(id).trim_start_matches('\u{1}').to_owned();
        Job {
            processor: self.target.processor.name().into(),
            kernels: module
                .kernels()
                .filter(|kernel| !module.globals[kernel.id].linkage.is_discardable())
                .map(|kernel| symbol(kernel.id))
                .collect(),
            externals: module
                .globals
                .keys()
                .filter(is_left_to_loader)
                .map(symbol)
                .collect(),
            ..Job::default()
        }
    }

    /// Adds the device libraries to `job` if the module calls them, with the constants that steer them.
    fn add_libraries(&self, job: &mut Job, toolchain: &Toolchain) -> Result<()> {
        let module = &self.kernel.module;
        let processor = self.target.processor;
        let is_library = |function: &&wavegate_ir::Function| {
            !function.is_definition()
                && DEVICE_LIBRARIES
                    .iter()
                    .any(|prefix| module.name(function.id).starts_with(prefix))
        };
        let calls = module
            .definitions()
            .flat_map(|function| function.calls())
            .filter_map(|(_, _, call)| module.callee(call));
        let Some(needed) = calls.into_iter().find(is_library) else {
            return Ok(());
        };
        let found = self
            .host
            .finder()
            .device_libraries(toolchain)
            .filter(|_| toolchain.engine.links_bitcode());
        job.libraries = found.ok_or_else(|| {
            let error = Diagnostic::error(codes::UNDEFINED_FUNCTION, format!("`{}` is in the device libraries, which {} cannot link here", module.name(needed.id), toolchain.name))
                .with_help("use a libLLVM or clang, and install ROCm or Triton or set HIP_DEVICE_LIB_PATH to the folder of ocml.bc");
            Error::Refused(vec![Locator::new(module, &self.kernel.name).at_global(error.with_target(processor.name()), needed.id)])
        })?;
        let own_wave = module.kernels().next().map(|kernel| {
            wavegate_check::FunctionTarget::of(module, kernel)
                .place(processor, self.wave)
                .wave
        });
        let constants = [
            ("ISA_version", "i32", processor.isa_version()),
            (
                "ABI_version",
                "i32",
                module
                    .module_flag("amdhsa_code_object_version")
                    .map_or(500, |version| version as u32),
            ),
            (
                "wavefrontsize64",
                "i8",
                u32::from(own_wave.unwrap_or(processor.default_wave()) == Wave::W64),
            ),
            ("correctly_rounded_sqrt32", "i8", 1),
            ("daz_opt", "i8", 0),
            ("finite_only_opt", "i8", 0),
            ("unsafe_math_opt", "i8", 0),
        ];
        for (name, ty, value) in constants
            .into_iter()
            .filter(|(name, ..)| module.find_global(&format!("__oclc_{name}")).is_none())
        {
            job.ir += &format!(
                "\n@__oclc_{name} = linkonce_odr hidden local_unnamed_addr addrspace(4) constant {ty} {value}\n"
            );
        }
        Ok(())
    }

    /// Runs `job`. A processor that the compiler does not know is a failure, whatever else it then does.
    pub fn run(&self, toolchain: &Toolchain, job: &Job, time: Option<Duration>) -> Result<Verdict> {
        let verdict = self
            .host
            .with_compiler(&toolchain.engine, time, |worker| worker.compile(job))?;
        let printed = verdict
            .as_ref()
            .map_or_else(|failure| &failure.printed, |compiled| &compiled.remarks);
        let is_unknown_processor = printed.contains("not a recognized processor")
            || printed.contains("unknown target CPU");
        // The warning comes once in a worker's life, so any other failure is checked against a control kernel.
        let is_doubtful = verdict.as_ref().is_err_and(|failure| !failure.was_killed());
        let lacks = || {
            self.host.with_compiler(&toolchain.engine, time, |worker| {
                worker.lacks(self.target.processor)
            })
        };
        if is_unknown_processor || is_doubtful && lacks()? {
            let message = format!("{} {}", failure::UNKNOWN_PROCESSOR, self.target.processor);
            return Ok(Err(Failure {
                outcome: Outcome::Error,
                message,
                printed: String::new(),
                exit: 1,
            }));
        }
        Ok(verdict)
    }
}

impl Kernel {
    /// The target of a job that takes just one.
    pub(crate) fn one_target(&self, options: &Options) -> Result<Target> {
        let own = || {
            own_processors(&self.module)
                .into_iter()
                .map(Target::from)
                .collect()
        };
        let choices = [options.parsed_targets()?, self.targets.clone(), own()];
        match choices
            .iter()
            .find(|targets| !targets.is_empty())
            .map(Vec::as_slice)
        {
            Some(&[target]) => Ok(target),
            Some(several) => Err(Error::several_targets(several.len())),
            None => Err(Error::no_target(&self.name)),
        }
    }
}

/// Checks, optimises, generates code, judges it and links.
pub fn compile(
    host: &Host,
    input: Input,
    options: &Options,
    settings: Settings,
) -> Result<Compiled> {
    if settings.level > 3 {
        return Err(Error::Usage(format!(
            "the optimisation level is 0 to 3, not {}",
            settings.level
        )));
    }
    let unit = Unit::new(host, input, options)?;
    let toolchain = choose(&unit)?;
    let mut diagnostics = Vec::new();
    if settings.check {
        // A compiler that hangs must meet the caller's limit, and not each probe's.
        diagnostics = Checker::of_toolchain(&host.within(settings.time), options, &toolchain)?
            .diagnostics(&unit.kernel)?;
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Err(Error::Refused(diagnostics));
        }
    }
    let mut job = Job {
        optimise: true,
        assembly: settings.emit == Emit::Assembly,
        ..unit.job(settings.level)
    };
    unit.add_libraries(&mut job, &toolchain)?;
    let identity =
        host.with_compiler(&toolchain.engine, settings.time, |worker| worker.identity())?;
    let name = &toolchain.name;
    let column = identity.compiler().version;
    let refuse = |failure: &Failure| {
        failure::refusal(
            &unit,
            name,
            column,
            failure,
            failure::repro_command(&unit, name),
        )
    };
    let compiled = unit
        .run(&toolchain, &job, settings.time)?
        .map_err(|failure| refuse(&failure))?;
    let kernels = wavegate_codeobj::resources(&compiled.object).unwrap_or_default();
    let bytes = match settings.emit {
        Emit::Object => compiled.object,
        Emit::Assembly => compiled.assembly.unwrap_or_default().into_bytes(),
        Emit::Hsaco => {
            let linker = host.finder().linker(&toolchain);
            let linker = linker.ok_or_else(|| {
                Error::Tool(
                    "linking needs `ld.lld` or Rust's `rust-lld`; `--emit obj` needs neither"
                        .into(),
                )
            })?;
            let failed = |message| {
                refuse(&Failure {
                    outcome: Outcome::Error,
                    message,
                    printed: String::new(),
                    exit: 1,
                })
            };
            wavegate_toolchain::link(&linker, &compiled.object)?.map_err(failed)?
        }
    };
    Ok(Compiled {
        bytes,
        target: unit.target,
        toolchain: toolchain.name,
        llvm: identity.build,
        kernels,
        diagnostics,
    })
}

/// What code generation did at one level.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// `O0` or `O2`.
    pub level: String,
    /// Whether the object was sound.
    pub ok: bool,
    /// The status that a shell would have seen.
    pub exit: i32,
    /// The compiler's most telling line.
    pub message: String,
}

impl Attempt {
    pub(crate) const LEVELS: [u8; 2] = [0, 2];

    pub(crate) fn new(level: u8, failure: Option<&Failure>) -> Self {
        let (exit, message) = failure
            .map(|failure| (failure.exit, wavegate_fuzz::headline(failure)))
            .unwrap_or_default();
        Self {
            level: format!("O{level}"),
            ok: failure.is_none(),
            exit,
            message,
        }
    }
}

/// The result of [`repro`].
#[derive(Clone, Debug)]
pub struct Repro {
    /// The compiler's name.
    pub toolchain: String,
    /// At `O0`, then at `O2`.
    pub attempts: Vec<Attempt>,
}

impl Repro {
    /// Whether the compiler failed at either level.
    pub fn has_failure(&self) -> bool {
        self.attempts.iter().any(|attempt| !attempt.ok)
    }
}

/// The `key=value` lines.
impl std::fmt::Display for Repro {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for Attempt {
            level,
            ok,
            exit,
            message,
        } in &self.attempts
        {
            writeln!(
                f,
                "{level}={}\n{level}-exit={exit}\n{level}-message={message}",
                if *ok { "ok" } else { "fail" }
            )?;
        }
        writeln!(f, "compiler_failure={}", self.has_failure())
    }
}

/// Generates code at `O0` and `O2`, as `llc` would, with no check before.
pub fn repro(
    host: &Host,
    input: Input,
    options: &Options,
    time: Option<Duration>,
) -> Result<Repro> {
    let unit = Unit::new(host, input, options)?;
    let toolchain = choose(&unit)?;
    let attempt = |level| {
        Ok(Attempt::new(
            level,
            unit.run(&toolchain, &unit.job(level), time)?.err().as_ref(),
        ))
    };
    let attempts = Attempt::LEVELS
        .into_iter()
        .map(attempt)
        .collect::<Result<_>>()?;
    Ok(Repro {
        toolchain: toolchain.name,
        attempts,
    })
}
