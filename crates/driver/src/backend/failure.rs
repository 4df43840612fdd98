//! Turns a compiler's failure into a diagnostic at the line that caused it.

use itertools::Itertools;
use wavegate_amdgpu::asm::Assembly;
use wavegate_check::Locator;
use wavegate_diagnostic::{Diagnostic, Location};
use wavegate_fuzz::headline;
use wavegate_ir::{Call, Function, InstId, Module, Span};
use wavegate_table::{Legality, LlvmVersion, Outcome, built_in};
use wavegate_toolchain::Failure;

use super::choose::what_would_do;
use super::unit::{BackendFailure, Unit};
use crate::{Error, codes};

/// How many further lines of the compiler's words are shown, and how much of each.
const MORE_LINES: usize = 6;
const LINE_CHARACTERS: usize = 200;

/// The command that repeats the compilation of `unit`.
pub(crate) fn repro_command(unit: &Unit, toolchain: &str) -> Option<String> {
    let target = unit.target.to_string();
    let wave = unit.options.wave.map(|lanes| format!("--wave={lanes}"));
    let mut words = vec!["wavegate", "repro", &unit.ir.name];
    words.extend(["--target", &target, "--toolchain", toolchain]);
    words.extend(wave.as_deref());
    if !unit.options.clang_args.is_empty() {
        words.push("--");
        words.extend(unit.options.clang_args.iter().map(String::as_str));
    }
    shlex::try_join(words).ok()
}

/// What is needed to word the failures of one compiler on one module.
pub(crate) struct Refusal<'a> {
    pub unit: &'a Unit<'a>,
    /// The compiler's name.
    pub compiler: &'a str,
    pub version: LlvmVersion,
    /// The command that repeats the failure.
    pub command: Option<String>,
}

impl Refusal<'_> {
    /// The error for `failure`, at the line that the table or the compiler's words point to.
    pub fn of(&self, failure: BackendFailure) -> Error {
        let is_unknown_processor = matches!(failure, BackendFailure::UnknownProcessor(_));
        let failure = failure.into_failure();
        let error = self.unplaced(&failure, is_unknown_processor);
        let placed = match self.foreseen_cause(&failure) {
            Some(cause) => Diagnostic {
                ir: cause.ir,
                source: cause.source,
                inlined_from: cause.inlined_from,
                function: cause.function,
                label: cause.label,
                ..error.with_note(cause.message)
            },
            None => {
                let ir = &self.unit.ir;
                let words = format!("{}\n{}\n", failure.message, failure.printed);
                let mut placed = place(&ir.module, &ir.name, &words, error);
                ir.finish(std::slice::from_mut(&mut placed));
                placed
            }
        };
        Error::Refused(vec![placed])
    }

    fn unplaced(&self, failure: &Failure, is_unknown_processor: bool) -> Diagnostic {
        let target = self.unit.target;
        let code = if is_unknown_processor {
            codes::UNKNOWN_PROCESSOR
        } else {
            codes::COMPILE_FAILED
        };
        let message = format!(
            "{} failed for {target}: {}",
            self.compiler,
            headline(failure)
        );
        let mut error = Diagnostic::error(code, message).with_target(target.processor.name());
        error.llvm = vec![self.version.to_string()];
        if !is_unknown_processor {
            let manner = failure.outcome.describe();
            error.notes.push(format!("LLVM {} {manner}", self.version));
        }
        if let Some(line) = failure.diagnostic_before_death() {
            error.notes.push(format!("before that it said: {line}"));
        }
        let more = further_lines(failure);
        if !more.is_empty() {
            error.notes.push(more);
        }
        if is_unknown_processor || failure.outcome == Outcome::Rejected {
            error.notes.push(what_would_do(self.unit));
        }
        if let Some(command) = &self.command {
            error.help = Some(format!("to reproduce: {command}"));
        }
        error
    }

    /// The error of `check` that best explains `failure`: one at an op that the compiler names, else the first.
    fn foreseen_cause(&self, failure: &Failure) -> Option<Diagnostic> {
        let mut tables = Vec::new();
        if failure.outcome != Outcome::Hang {
            let mut measured = built_in().iter();
            tables.extend(measured.find(|table| table.compiler().version >= self.version));
        }
        let found = self.unit.check_with(tables).ok()?;
        let errors = found.into_iter().filter(Diagnostic::is_error);
        errors.find_or_first(|error| {
            let op = error.label.as_deref();
            op.is_some_and(|op| names_op(&failure.message, op))
        })
    }
}

fn further_lines(failure: &Failure) -> String {
    let lines = failure.message.lines().skip(1).take(MORE_LINES);
    lines
        .map(|line| line.chars().take(LINE_CHARACTERS).collect::<String>())
        .join("\n")
}

/// Whether a compiler's `words` hold the name `callee`, with or without its types.
fn names_op(words: &str, callee: &str) -> bool {
    let is_separator = |c: char| !c.is_alphanumeric() && !"._$".contains(c);
    words
        .split(is_separator)
        .any(|word| match callee.strip_prefix(word) {
            Some("") => true,
            Some(types) => word.starts_with("llvm.") && types.starts_with('.'),
            None => false,
        })
}

/// Places `error` by what the compiler's `words` name: a line of the text, a callee, assembly or a function.
fn place(module: &Module, name: &str, words: &str, mut error: Diagnostic) -> Diagnostic {
    let locator = Locator::new(module, name);
    if let Some(line) = named_line(module, words) {
        return error.at(locator.place(line));
    }
    let named = named_function(module, words);
    for function in named.into_iter().chain(module.definitions()) {
        let mut calls = function.calls();
        if let Some((id, _, call)) = calls.find(|(.., call)| is_named_call(module, call, words)) {
            error.label = module.callee_name(call).map(str::to_owned);
            return locator.at_inst(error, function, id);
        }
    }
    if (words.contains("assembler") || words.contains("inline asm"))
        && let Some((function, id)) = first_assembly(module)
    {
        return locator.at_inst(error, function, id);
    }
    match named.or(module.kernels().exactly_one().ok()) {
        Some(function) => locator.at_global(error, function.id),
        None => error.at(Location::new(name, 0, 0)),
    }
}

fn named_line(module: &Module, words: &str) -> Option<Span> {
    let number = ["<input>:", "<stdin>:"].iter().find_map(|input| {
        let (_, rest) = words.split_once(input)?;
        rest.split(':').next()?.parse().ok()
    })?;
    module.lines().line(module.source(), number)
}

fn named_function<'m>(module: &'m Module, words: &str) -> Option<&'m Function> {
    module.definitions().find(|function| {
        let own = module.name(function.id);
        let spellings = [
            format!("function: {own}\n"),
            format!("function {own} "),
            format!("'{own}'"),
            format!("`{own}`"),
        ];
        spellings.iter().any(|spelling| words.contains(spelling))
    })
}

fn is_named_call(module: &Module, call: &Call, words: &str) -> bool {
    if let Some(assembly) = Assembly::of(module, call) {
        let mut statements = assembly.statements.iter();
        return words.contains("constraint")
            || statements.any(|statement| names_op(words, &statement.mnemonic));
    }
    let callee = module.callee(call);
    callee.is_some_and(|callee| !callee.is_definition() && names_op(words, module.name(callee.id)))
}

fn first_assembly(module: &Module) -> Option<(&Function, InstId)> {
    module.definitions().find_map(|function| {
        let (id, ..) = function.calls().find(|(.., call)| call.asm().is_some())?;
        Some((function, id))
    })
}
