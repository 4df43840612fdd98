//! Turns a compiler's failure into a diagnostic at the line that caused it.

use wavegate_check::Locator;
use wavegate_diagnostic::Diagnostic;
use wavegate_fuzz::headline;
use wavegate_ir::{Call, Module};
use wavegate_table::{Legality, LlvmVersion, Outcome, built_in};
use wavegate_toolchain::Failure;

use crate::check::Checker;
use crate::choose::what_would_do;
use crate::compile::Unit;
use crate::{Error, codes};

/// What the message of a failure starts with if the processor is the cause.
pub(crate) const UNKNOWN_PROCESSOR: &str = "this compiler does not know the processor";
/// How many further lines of the compiler's words are shown.
const MORE_LINES: usize = 6;

/// The command that repeats the compilation of `unit`.
pub(crate) fn repro_command(unit: &Unit, toolchain: &str) -> Option<String> {
    let target = unit.target.to_string();
    let wave = unit.options.wave.map(|lanes| format!("--wave={lanes}"));
    let words = [
        "wavegate",
        "repro",
        &unit.kernel.name,
        "--target",
        &target,
        "--toolchain",
        toolchain,
    ];
    let clang = (!unit.options.clang_args.is_empty())
        .then_some("--")
        .into_iter()
        .chain(unit.options.clang_args.iter().map(String::as_str));
    shlex::try_join(words.into_iter().chain(wave.as_deref()).chain(clang)).ok()
}

pub(crate) fn refusal(
    unit: &Unit,
    compiler: &str,
    column: LlvmVersion,
    failure: &Failure,
    command: Option<String>,
) -> Error {
    let is_unknown_processor = failure.message.starts_with(UNKNOWN_PROCESSOR);
    let code = if is_unknown_processor {
        codes::UNKNOWN_PROCESSOR
    } else {
        codes::COMPILE_FAILED
    };
    let mut error = Diagnostic::error(
        code,
        format!(
            "{} failed for {}: {}",
            compiler,
            unit.target,
            headline(failure)
        ),
    );
    error.llvm = vec![column.to_string()];
    error.notes.extend(
        (!is_unknown_processor).then(|| format!("LLVM {column} {}", failure.outcome.describe())),
    );
    let more: Vec<String> = failure
        .message
        .lines()
        .skip(1)
        .take(MORE_LINES)
        .map(|line| line.chars().take(200).collect())
        .collect();
    error.notes.extend(
        failure
            .diagnostic_before_death()
            .map(|line| format!("before that it said: {line}")),
    );
    error
        .notes
        .extend((!more.is_empty()).then(|| more.join("\n")));
    error.notes.extend(
        (is_unknown_processor || failure.outcome == Outcome::Rejected).then(|| what_would_do(unit)),
    );
    error.help = command.map(|command| format!("to reproduce: {command}"));
    let error = error.with_target(unit.target.processor.name());

    let table = built_in()
        .iter()
        .find(|table| table.compiler().version >= column)
        .filter(|_| !matches!(failure.outcome, Outcome::Hang));
    let foreseen = Checker::of_tables(unit.host, unit.options, table.into_iter().collect())
        .diagnostics(&unit.kernel)
        .unwrap_or_default();
    let mut errors: Vec<_> = foreseen.into_iter().filter(Diagnostic::is_error).collect();
    errors.sort_by_key(|each| {
        !each
            .label
            .as_ref()
            .is_some_and(|op| names_op(&failure.message, op))
    });
    Error::Refused(vec![match errors.into_iter().next() {
        Some(cause) => Diagnostic {
            ir: cause.ir,
            source: cause.source,
            inlined_from: cause.inlined_from,
            function: cause.function,
            label: cause.label,
            ..error.with_note(cause.message)
        },
        None => {
            let mut placed = [place(
                &unit.kernel.module,
                &unit.kernel.name,
                &format!("{}\n{}", failure.message, failure.printed),
                error,
            )];
            unit.kernel.finish(&mut placed);
            let [placed] = placed;
            placed
        }
    }])
}

/// Whether `message` holds the name `callee`, with or without its types.
fn names_op(message: &str, callee: &str) -> bool {
    let mut words = message.split(|c: char| !(c.is_alphanumeric() || "._$".contains(c)));
    words.any(|word| {
        word == callee
            || word.starts_with("llvm.")
                && callee
                    .strip_prefix(word)
                    .is_some_and(|types| types.starts_with('.'))
    })
}

/// Places `error` by what the compiler's `message` names: a line of the text, a callee, assembly or a function.
fn place(module: &Module, name: &str, message: &str, error: Diagnostic) -> Diagnostic {
    let locator = Locator::new(module, name);
    let line = ["<input>:", "<stdin>:"]
        .iter()
        .find_map(|input| message.split_once(input)?.1.split(':').next()?.parse().ok());
    if let Some(span) = line.and_then(|line| module.lines().line(module.source(), line)) {
        return error.at(locator.place(span));
    }
    let is_named = |function: &&wavegate_ir::Function| {
        let own = module.name(function.id);
        [
            format!("function: {own}\n"),
            format!("function {own} "),
            format!("'{own}'"),
            format!("`{own}`"),
        ]
        .iter()
        .any(|words| (message.to_owned() + "\n").contains(words))
    };
    let named = module.definitions().find(is_named);
    let is_cause = |call: &Call| match (call.asm(), module.callee(call)) {
        (Some(asm), _) => {
            asm.statements()
                .any(|statement| names_op(message, statement.mnemonic))
                || message.contains("constraint")
        }
        (_, Some(callee)) => !callee.is_definition() && names_op(message, module.name(callee.id)),
        _ => false,
    };
    for function in named.into_iter().chain(module.definitions()) {
        if let Some((id, _, call)) = function.calls().find(|(_, _, call)| is_cause(call)) {
            return locator.at_inst(
                Diagnostic {
                    label: module.callee_name(call).map(str::to_owned),
                    ..error
                },
                function,
                id,
            );
        }
    }
    let mut assembly = module.definitions().flat_map(|function| {
        function
            .calls()
            .filter(|(.., call)| call.asm().is_some())
            .map(move |(id, ..)| (function, id))
    });
    if let Some((function, id)) = assembly
        .next()
        .filter(|_| message.contains("assembler") || message.contains("inline asm"))
    {
        return locator.at_inst(error, function, id);
    }
    let only = module
        .kernels()
        .next()
        .filter(|_| module.kernels().count() == 1);
    match named.or(only) {
        Some(function) => locator.at_global(error, function.id),
        None => error.at(wavegate_diagnostic::Location::new(name, 0, 0)),
    }
}
