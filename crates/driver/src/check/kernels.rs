//! Which kernels of an input run on which processor.

use std::collections::{HashMap, HashSet};

use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::Processor;
use wavegate_ir::Module;

use crate::codes;
use crate::load::KernelText;

/// The errors that stop a whole module, whichever function they cite.
const MODULE_WIDE: [&str; 2] = [codes::UNKNOWN_PROCESSOR, codes::INVALID_IR];

/// One kernel, with each processor that it was checked for.
#[derive(Clone, Debug)]
pub struct KernelRow {
    /// Its symbol.
    pub name: String,
    /// How it fares on each.
    pub cells: Vec<(Processor, Status)>,
}

impl KernelRow {
    /// How it fares on `processor`, if it is there. Of several modules that have it, the worst counts.
    pub fn status(&self, processor: Processor) -> Option<Status> {
        let cells = self.cells.iter().filter(|(own, _)| *own == processor);
        cells.map(|(_, status)| *status).max()
    }

    pub(super) fn mark_stub(&mut self, processor: Processor) {
        for (_, status) in self.cells.iter_mut().filter(|(own, _)| *own == processor) {
            *status = Status::Stub.max(*status);
        }
    }
}

/// How a kernel fares on one processor, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// No error was found in what it reaches.
    Ok,
    /// It only traps or is empty, and does real work on another processor.
    Stub,
    /// The compiler will fail on it.
    Fails,
}

impl Status {
    fn failing_if(fails: bool) -> Self {
        if fails { Self::Fails } else { Self::Ok }
    }

    /// The word that users see.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Stub => "stub",
            Self::Fails => "fails",
        }
    }
}

/// A kernel fails where there is an error in a function that it reaches, or in no function.
pub(super) fn of_module(
    module: &Module,
    processors: &[Processor],
    found: &[Diagnostic],
) -> Vec<KernelRow> {
    let callers = if found.iter().any(Diagnostic::is_error) {
        callers(module)
    } else {
        Callers::new()
    };
    let failing: Vec<Failing> = processors
        .iter()
        .map(|&processor| Failing::of(found, processor, &callers))
        .collect();
    let row = |name: &str| {
        let statuses = failing.iter().map(|failing| failing.status_of(name));
        KernelRow {
            name: name.to_owned(),
            cells: processors.iter().copied().zip(statuses).collect(),
        }
    };
    let names = module.kernels().map(|kernel| module.name(kernel.id));
    names.map(row).collect()
}

/// The same for kernel text, whose kernels call nothing. `found` are the findings for `processor`.
pub(super) fn of_kernel_text(
    text: &KernelText,
    processor: Processor,
    found: &[Diagnostic],
) -> Vec<KernelRow> {
    let row = |name: &str| {
        let mut errors = found.iter().filter(|each| each.is_error());
        let fails = errors.any(|error| error.function.as_deref().is_none_or(|own| own == name));
        KernelRow {
            name: name.to_owned(),
            cells: vec![(processor, Status::failing_if(fails))],
        }
    };
    text.kernels.iter().map(|each| row(each.name())).collect()
}

/// Adds the cells of `more` to the rows of the same name, and its other rows at the end.
pub(super) fn join(rows: &mut Vec<KernelRow>, more: Vec<KernelRow>) {
    let known: HashMap<String, usize> = rows.iter().map(|row| row.name.clone()).zip(0..).collect();
    for row in more {
        match known.get(&row.name) {
            Some(&index) => rows[index].cells.extend(row.cells),
            None => rows.push(row),
        }
    }
}

/// For each defined function, those that call it.
type Callers<'m> = HashMap<&'m str, Vec<&'m str>>;

fn callers(module: &Module) -> Callers<'_> {
    let mut callers = Callers::new();
    for function in module.definitions() {
        let callees = function
            .calls()
            .filter_map(|(.., call)| module.callee(call));
        for callee in callees.filter(|callee| callee.is_definition()) {
            let entry = callers.entry(module.name(callee.id)).or_default();
            entry.push(module.name(function.id));
        }
    }
    callers
}

/// The functions that fail on one processor.
enum Failing<'m> {
    All,
    These(HashSet<&'m str>),
}

impl<'m> Failing<'m> {
    fn of(found: &'m [Diagnostic], processor: Processor, callers: &Callers<'m>) -> Self {
        let mut open = Vec::new();
        for error in found.iter().filter(|each| each.is_error()) {
            if error.target.as_deref() != Some(processor.name()) {
                continue;
            }
            match &error.function {
                Some(function) if !MODULE_WIDE.contains(&error.code) => open.push(&**function),
                _ => return Self::All,
            }
        }
        let mut reached = HashSet::new();
        while let Some(function) = open.pop() {
            if reached.insert(function) {
                open.extend(callers.get(function).into_iter().flatten());
            }
        }
        Self::These(reached)
    }

    fn status_of(&self, kernel: &str) -> Status {
        match self {
            Self::All => Status::Fails,
            Self::These(functions) => Status::failing_if(functions.contains(kernel)),
        }
    }
}
