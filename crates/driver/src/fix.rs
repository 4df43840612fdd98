//! Rewrites one input for a target, and writes the header for HIP.

use wavegate_diagnostic::Diagnostic;
pub use wavegate_fix::Copies;
use wavegate_gpu::{Processor, Target};

use crate::check::Checker;
use crate::translate::hip;
use crate::{Error, Host, Input, Options, Result, codes};

/// How to rewrite.
#[derive(Clone, Debug, Default)]
pub struct FixOptions {
    /// The target that the kernel was written for, if not its own.
    pub from: Option<String>,
    /// Which copies to rewrite.
    pub copies: Copies,
}

/// A module that passes `check`.
#[derive(Clone, Debug)]
pub struct Fixed {
    /// The result, under the input's name.
    pub input: Input,
    /// The target.
    pub target: Target,
    /// A note for each change.
    pub changes: Vec<Diagnostic>,
}

/// Reads a kernel that is to be fixed. HIP is compiled for the target that it was written for.
pub fn load(
    host: &Host,
    path: &std::path::Path,
    options: &Options,
    request: &FixOptions,
) -> Result<Input> {
    let written_for = request.from.clone().map(|from| Options {
        targets: vec![from],
        wave: None,
        ..options.clone()
    });
    Input::load(host, path, written_for.as_ref().unwrap_or(options))
}

/// Rewrites `input`, and checks the result.
pub fn fix(host: &Host, input: Input, options: &Options, request: &FixOptions) -> Result<Fixed> {
    let checker = Checker::new(host, options, &[])?;
    let mut source = checker.lowered(input)?.parse()?;
    let target = source.one_target(options)?;
    let named = source.targets.first().map(|own| own.processor);
    let from = request
        .from
        .as_deref()
        .map(str::parse::<Target>)
        .transpose()?
        .map(|from| from.processor)
        .or(named);
    let compilers = checker.compilers_of(&source, source.module.producer());
    let wave = options.parsed_wave()?;
    let asked = wavegate_fix::FixRequest {
        name: &source.name,
        to: target.processor,
        from,
        wave,
        copies: request.copies,
        compilers: &compilers,
    };
    let result = wavegate_fix::fix(&source.module, &asked);
    checker.take_error()?;
    let placed = |mut diagnostics: Vec<Diagnostic>| {
        source.finish(&mut diagnostics);
        diagnostics
    };
    let fixed = result.map_err(|errors| Error::Refused(placed(errors)))?;
    let changes = placed(fixed.changes);
    let mut left = placed(fixed.left);
    let mut input = Input::from_text(&source.name, fixed.text);
    (input.targets, input.translated) = (vec![target], source.translated);
    // The compiler stays the original's, though the triple that told of it may be gone.
    let producer = source.module.producer();
    source = input.clone().parse()?;
    let mut errors = checker.diagnostics_as(&source, producer)?;
    errors.retain(Diagnostic::is_error);
    if errors.is_empty() {
        return Ok(Fixed {
            input,
            target,
            changes,
        });
    }
    left.retain(|error| !checker.is_allowed(error));
    Err(Error::Refused(if left.is_empty() { errors } else { left }))
}

/// Tells of each error that `fix` would mend.
pub(crate) fn advertise(diagnostics: &mut [Diagnostic]) {
    let is_copy = |op: &str| {
        op.contains("load.")
            && op.contains(".lds")
            && !op.contains("tensor")
            && !op.contains("cluster")
    };
    for diagnostic in diagnostics {
        let has_meaning = diagnostic.code == codes::UNSUPPORTED_OP
            || ["size 12", "size 16"]
                .iter()
                .any(|size| diagnostic.message.ends_with(size));
        let is_mended = has_meaning
            && diagnostic
                .label
                .as_deref()
                .is_some_and(|op| is_copy(op) || op == "llvm.amdgcn.s.waitcnt");
        if is_mended || diagnostic.code == codes::WAIT_ENCODING {
            diagnostic.help = Some(format!(
                "{}; `wavegate fix` rewrites it for you",
                diagnostic.help.as_deref().unwrap_or("it can be made legal")
            ));
        }
    }
}

/// The header for HIP authors. With a toolchain, its clang is asked whether it takes the wide builtin.
pub fn header(host: &Host, toolchain: Option<&str>) -> Result<String> {
    let Some(given) = toolchain else {
        return Ok(wavegate_fix::header(None));
    };
    if host.finder().select(given)?.program("clang").is_none() {
        return Err(Error::Tool(format!("{given} has no clang to ask")));
    }
    let probe = "__attribute__((global)) void k(__attribute__((address_space(1))) void *g, __attribute__((address_space(3))) void *l) {\n\
                 __builtin_amdgcn_global_load_lds(g, l, 16, 0, 0); __builtin_amdgcn_global_load_lds(g, l, 12, 0, 0); }";
    let wide = Processor::all()
        .find(|each| each.direct_copy_sizes().contains(&12))
        .expect("some processor has wide copies");
    let options = Options {
        toolchain: Some(given.into()),
        ..Options::default()
    };
    let ir = hip::compile(host, "-".as_ref(), probe.as_bytes(), wide.into(), &options);
    let compiled = ir
        .and_then(|ir| crate::compile::repro(host, Input::from_text("probe", ir), &options, None));
    match compiled {
        Err(error @ (Error::Tool(_) | Error::Interrupted)) => Err(error),
        other => Ok(wavegate_fix::header(Some(
            other.is_ok_and(|repro| !repro.has_failure()),
        ))),
    }
}
