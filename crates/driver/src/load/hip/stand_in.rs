//! Finds every builtin that clang refuses, and the chain of calls that leads to each.
//!
//! Clang stops at the first function with such a builtin, and names only the builtin's own line, which is
//! often in a header. So the source is compiled again with a macro that turns each refused builtin into a
//! call of a stand-in. The line tables of that IR lead from each such call to the user's line.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use itertools::Itertools;
use wavegate_check::Locator;
use wavegate_diagnostic::{Diagnostic, Location};
use wavegate_gpu::Target;
use wavegate_ir::{Function, InstId};

use super::clang::{Clang, Extra, Outcome};
use super::faults::{Fault, Kind};
use crate::Result;
use crate::load::Ir;

const STAND_IN: &str = "__wavegate_refused";
const BUILTIN_PREFIX: &str = "__builtin_amdgcn_";

/// The stand-in, and a value for where a builtin's type cannot be asked.
const DECLARATIONS: &str = "\
template <class T> __attribute__((device, host, weak)) T __wavegate_refused();
struct __wavegate_any {
  template <class T> __attribute__((device, host)) operator T() const { return T(); }
};
";

/// Under OpenMP clang defers every function to the end of the file, and there reports the errors of all.
/// Source: `CodeGenModule::MayBeEmittedEagerly`.
const DEFER_EVERY_FUNCTION: [&str; 5] = [
    "-Xclang",
    "-fopenmp",
    "-U_OPENMP",
    "-Xclang",
    "-disable-llvm-passes",
];

/// How many lines above a refused operand the name of its builtin is looked for.
const CALL_LINES: usize = 8;

/// The device code with a stand-in for each builtin that clang refuses.
pub(crate) struct Sketch {
    pub ir: Ir,
}

/// The call of a builtin that a fault is about.
struct BuiltinCall {
    name: String,
    line: u32,
}

/// Adds to `faults` those that clang did not reach. Gives the sketch, if stand-ins get the source through.
pub(super) fn sketch(clang: &Clang, faults: &mut Vec<Fault>) -> Result<Option<Sketch>> {
    if faults.iter().any(|fault| builtin_call(fault).is_none()) {
        return Ok(None);
    }
    // A missing feature is found only once no operand is refused.
    let of_operands = faults.iter().filter(|fault| fault.kind != Kind::Feature);
    let listing = Extra {
        flags: &DEFER_EVERY_FUNCTION,
        prelude: &prelude(of_operands),
    };
    if let Outcome::Errors(errors) = clang.run(&listing)? {
        for fault in Fault::all_of(clang, &errors).unwrap_or_default() {
            if fault.kind == Kind::Feature && !faults.contains(&fault) {
                faults.push(fault);
            }
        }
    }
    let with_stand_ins = Extra {
        flags: &[],
        prelude: &prelude(faults.iter()),
    };
    let Outcome::Ir(text) = clang.run(&with_stand_ins)? else {
        return Ok(None);
    };
    let ir = clang.source.parse(text, clang.target).ok();
    Ok(ir.map(|ir| Sketch { ir }))
}

fn prelude<'f>(faults: impl Iterator<Item = &'f Fault>) -> String {
    let mut types = BTreeMap::new();
    for fault in faults {
        let Some(BuiltinCall { name, .. }) = builtin_call(fault) else {
            continue;
        };
        let ty = match fault.kind {
            // Features are not checked where nothing is evaluated, but operands are.
            Kind::Feature => format!("decltype({name}(__VA_ARGS__))"),
            Kind::Size => "void".to_owned(),
            _ => "__wavegate_any".to_owned(),
        };
        types.entry(name).or_insert(ty);
    }
    let mut text = DECLARATIONS.to_owned();
    for (name, ty) in types {
        let _ = writeln!(text, "#define {name}(...) {STAND_IN}<{ty}>()");
    }
    text
}

/// Clang names a builtin that the target lacks. Of a refused operand it gives only the place.
fn builtin_call(fault: &Fault) -> Option<BuiltinCall> {
    let place = fault.frames.first()?;
    match fault.kind {
        Kind::Feature => Some(BuiltinCall {
            name: builtin_at_start(fault.message.strip_prefix('\'')?)?,
            line: place.line,
        }),
        Kind::Size | Kind::Range | Kind::NotConstant => builtin_before(place),
        Kind::Assembly | Kind::Processor | Kind::Authored => None,
    }
}

fn builtin_before(place: &Location) -> Option<BuiltinCall> {
    let text = fs::read_to_string(place.found_at.as_ref()?).ok()?;
    let lines: Vec<(&str, u32)> = text.lines().zip(1..=place.line).collect();
    let mut upwards = lines.into_iter().rev().take(CALL_LINES);
    upwards.find_map(|(text, line)| {
        let starts = text.match_indices(BUILTIN_PREFIX).map(|(at, _)| at);
        let start = starts
            .filter(|&at| line < place.line || at < place.column as usize)
            .last()?;
        let name = builtin_at_start(&text[start..])?;
        Some(BuiltinCall { name, line })
    })
}

fn builtin_at_start(text: &str) -> Option<String> {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let word = text.split(is_separator).next()?;
    word.starts_with("__builtin_").then(|| word.to_owned())
}

impl Sketch {
    /// Each call of a stand-in.
    fn calls(&self) -> impl Iterator<Item = (&Function, InstId)> {
        let module = &self.ir.module;
        module.definitions().flat_map(move |function| {
            let calls = function.calls().filter(move |(.., call)| {
                let callee = module.callee_name(call);
                callee.is_some_and(|symbol| symbol.contains(STAND_IN))
            });
            calls.map(move |(id, ..)| (function, id))
        })
    }

    /// The functions whose code is not the author's, for a stand-in in it.
    pub fn altered_functions(&self) -> HashSet<&str> {
        let functions = self.calls().map(|(function, _)| function.id);
        functions.map(|id| self.ir.module.name(id)).collect()
    }

    /// A finding at each call that leads to one of `faults`. One in code that no kernel keeps stays where
    /// clang put it.
    pub(super) fn place(&self, faults: &[Fault], target: Target) -> Vec<Diagnostic> {
        let module = &self.ir.module;
        let locator = Locator::new(module, &self.ir.name);
        let calls_by_line = self.calls().into_group_map_by(|(function, id)| {
            let innermost = module.frames(&function.insts[*id]).into_iter().next()?;
            Some((file_name(&innermost.file).to_owned(), innermost.line))
        });
        let mut found = Vec::new();
        for fault in faults {
            // Where clang names an instantiation, the other instances of that line may be sound.
            let calls = match (&fault.frames[..], builtin_call(fault)) {
                ([place], Some(call)) => {
                    calls_by_line.get(&Some((file_name(&place.file).to_owned(), call.line)))
                }
                _ => None,
            };
            let Some(calls) = calls else {
                found.push(fault.as_reported(&self.ir.name, target));
                continue;
            };
            for &(function, id) in calls {
                let mut placed = locator.at_inst(fault.diagnostic(target), function, id);
                placed.ir = Some(Location::new(&self.ir.name, 0, 0));
                found.push(placed);
            }
        }
        self.ir.finish(&mut found);
        found.into_iter().unique().collect()
    }
}

fn file_name(path: &str) -> &OsStr {
    Path::new(path).file_name().unwrap_or_default()
}
