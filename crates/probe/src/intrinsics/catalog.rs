//! The intrinsics of a compiler, with the signatures and immediates that it gives them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;
use std::fs;
use std::path::Path;

use wavegate_table::{Legality, LlvmVersion, Op, Signature, built_in};
use wavegate_toolchain::Worker;

use super::{declaration, fragment, generic, overloads, usage};
use crate::error::{Error, Result};
use crate::fragment::module;

/// Names that LLVM 18 wrote and that every measured LLVM rewrites on reading, so that none lists them.
const UPGRADED: [(&str, &str); 7] = [
    (
        "llvm.amdgcn.atomic.inc",
        "$0 ($1, $0, imm i32, imm i32, imm i1)",
    ),
    (
        "llvm.amdgcn.atomic.dec",
        "$0 ($1, $0, imm i32, imm i32, imm i1)",
    ),
    (
        "llvm.amdgcn.ds.fadd",
        "$0 (ptr addrspace(3), $0, imm i32, imm i32, imm i1)",
    ),
    (
        "llvm.amdgcn.ds.fmin",
        "$0 (ptr addrspace(3), $0, imm i32, imm i32, imm i1)",
    ),
    (
        "llvm.amdgcn.ds.fmax",
        "$0 (ptr addrspace(3), $0, imm i32, imm i32, imm i1)",
    ),
    (
        "llvm.amdgcn.ds.fadd.v2bf16",
        "<2 x i16> (ptr addrspace(3), <2 x i16>)",
    ),
    ("llvm.amdgcn.alignbit", "i32 (i32, i32, i32)"),
];

/// One intrinsic. Without signatures, only its name is known.
#[derive(Debug, Clone, Default)]
pub(crate) struct Entry {
    pub name: String,
    pub pure: bool,
    pub signatures: Vec<Signature>,
}

/// The intrinsics of `library` that `wanted` accepts, by name, with the older ones that it upgrades.
pub(crate) fn catalog(library: &mut Worker, wanted: impl Fn(&str) -> bool) -> Result<Vec<Entry>> {
    let version = library.identity()?.compiler().version;
    let mut entries = BTreeMap::new();
    for intrinsic in library
        .intrinsics()?
        .into_iter()
        .filter(|intrinsic| wanted(&intrinsic.name))
    {
        let mut entry = Entry {
            name: intrinsic.name.clone(),
            ..Entry::default()
        };
        let own = intrinsic.signature.iter().map(String::as_str);
        for text in own.chain(generic::signatures(&intrinsic.name).iter().copied()) {
            let mut signature = text.parse().map_err(Error::Request)?;
            let declared = read_attributes(library, &entry.name, &mut signature)?;
            entry.pure |= declared == Some(true);
            entry
                .signatures
                .extend((declared.is_some() || intrinsic.signature.is_some()).then_some(signature));
        }
        entries.insert(intrinsic.name, entry);
    }
    for (name, signature) in older_forms(version)
        .into_iter()
        .filter(|(name, _)| wanted(name))
    {
        let known = entries.get(&name);
        let is_upgraded = match &signature {
            None => known.is_none(),
            Some(signature)
                if known.is_some_and(|entry| {
                    entry.signatures.iter().any(|own| same(own, signature))
                }) =>
            {
                false
            }
            Some(signature) => upgrades(library, &name, signature, known.is_some())?,
        };
        if is_upgraded {
            entries
                .entry(name.clone())
                .or_insert(Entry {
                    name,
                    ..Entry::default()
                })
                .signatures
                .extend(signature);
        }
    }
    Ok(entries.into_values().collect())
}

/// The names of AMD GPU intrinsics in the file of a compiler that cannot list them.
pub(crate) fn names_in(compiler: &Path) -> Result<BTreeSet<String>> {
    let bytes = fs::read(compiler).map_err(|source| Error::File {
        path: compiler.into(),
        source,
    })?;
    let name = |offset: usize| {
        CStr::from_bytes_until_nul(&bytes[offset + 1..])
            .ok()?
            .to_str()
            .ok()
    };
    let is_name = |name: &&str| {
        !name.ends_with('.')
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'.')
    };
    Ok(memchr::memmem::find_iter(&bytes, b"\0llvm.amdgcn.")
        .filter_map(name)
        .filter(is_name)
        .map(str::to_owned)
        .collect())
}

fn same(own: &Signature, other: &Signature) -> bool {
    let types = |signature: &Signature| signature.to_string().replace("imm ", "");
    types(own) == types(other)
}

/// What the built-in tables of LLVMs before `version` list, and [`UPGRADED`].
fn older_forms(version: LlvmVersion) -> Vec<(String, Option<Signature>)> {
    let mut forms: Vec<_> = UPGRADED
        .iter()
        .map(|(name, text)| ((*name).to_owned(), text.parse().ok()))
        .collect();
    for table in built_in()
        .iter()
        .rev()
        .filter(|table| table.compiler().version < version.upstream())
    {
        for op in table
            .names()
            .into_iter()
            .filter(|name| name.starts_with("llvm."))
            .filter_map(|name| table.op(name))
        {
            forms.extend(
                op.forms
                    .iter()
                    .map(|form| (op.name.clone(), Some(form.signature.clone()))),
            );
            forms.extend(
                (op.forms.is_empty() && !op.name.starts_with(Op::AMDGCN))
                    .then(|| (op.name.clone(), None)),
            );
        }
    }
    forms
}

/// Whether `library` reads a call in an older form, and makes something that it knows of it.
fn upgrades(
    library: &mut Worker,
    name: &str,
    signature: &Signature,
    name_is_known: bool,
) -> Result<bool> {
    let Some(case) = overloads(name, signature).usual.into_iter().next() else {
        return Ok(false);
    };
    let text = module(&[&fragment(&usage(name, signature, &case, None))]);
    let printed = library.print(text.as_bytes())?;
    Ok(printed.is_ok_and(|printed| name_is_known || !printed.contains(&format!("@{name}"))))
}

/// Marks the immediates of `signature` as `library` declares them. Returns whether an unused call is
/// deleted, or `None` if no overload could be declared.
fn read_attributes(
    library: &mut Worker,
    name: &str,
    signature: &mut Signature,
) -> Result<Option<bool>> {
    for case in overloads(name, signature).usual {
        let mut text = declaration(&usage(name, signature, &case, None));
        if signature.variadic {
            text = format!("{}, ...)", text.trim_end_matches(')'));
        }
        let Ok(printed) = library.print(text.as_bytes())? else {
            continue;
        };
        let line = |start: &str| printed.lines().find(|line| line.starts_with(start));
        let (Some(declared), Some(attributes)) = (line("declare "), line("attributes ")) else {
            continue;
        };
        let list = declared
            .split_once('@')
            .and_then(|(_, rest)| rest.split_once('('))
            .map_or("", |(_, list)| list);
        for (parameter, text) in signature.parameters.iter_mut().zip(parameters(list)) {
            parameter.immediate |= text.contains("immarg");
        }
        let memory = attributes
            .split_once("memory(")
            .and_then(|(_, rest)| rest.split(')').next());
        return Ok(Some(
            attributes.contains("willreturn")
                && memory.is_some_and(|access| !access.contains("write")),
        ));
    }
    Ok(None)
}

/// Splits a printed parameter list at the commas outside parentheses.
fn parameters(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    })
}
