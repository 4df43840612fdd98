//! LLVM bitcode, through a libLLVM or `llvm-dis`.

use std::process::Command;

use wavegate_diagnostic::Location;
use wavegate_toolchain::Toolchain;

use super::tools;
use crate::{Error, Host, Options, Result};

/// Whether `bytes` start as raw or wrapped bitcode does.
pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

/// The text of the bitcode file `name`.
///
/// A newer LLVM upgrades intrinsics to signatures that the file's own compiler refuses, so the version that
/// the user names is tried first, and else the producer's is preferred.
pub(crate) fn disassemble(
    host: &Host,
    name: &str,
    bytes: &[u8],
    options: &Options,
) -> Result<String> {
    let named = options
        .toolchain
        .as_deref()
        .map(|given| host.finder().select(given))
        .transpose()?;
    let mut all = host.finder().all();
    let is_version =
        |toolchain: &Toolchain, major: &str| toolchain.name.strip_prefix("llvm-") == Some(major);
    all.sort_by_key(|toolchain| {
        !options
            .llvm
            .iter()
            .any(|major| is_version(toolchain, major))
    });
    let read = |toolchain: &Toolchain| match toolchain.engine.is_library() {
        true => host
            .with_compiler(&toolchain.engine, None, |worker| worker.print(bytes))
            .ok(),
        false => {
            let printed = tools::run(
                Command::new(toolchain.program("llvm-dis")?).args(["-", "-o", "-"]),
                bytes,
            )
            .ok()?;
            Some(printed.output.ok_or(printed.errors))
        }
    };
    let mut refusal = None;
    for result in named.iter().chain(&all).filter_map(read) {
        match result {
            Ok(text) if named.is_some() || !options.llvm.is_empty() => return Ok(text),
            Ok(text) => {
                let producer = text
                    .split_once("clang version ")
                    .and_then(|(_, rest)| rest.split('.').next());
                let own = all
                    .iter()
                    .find(|toolchain| producer.is_some_and(|major| is_version(toolchain, major)));
                return Ok(own.and_then(read).and_then(Result::ok).unwrap_or(text));
            }
            Err(reason) => refusal = refusal.or(Some(reason)),
        }
    }
    let reason = refusal
        .ok_or_else(|| tools::missing("llvm-dis", &format!("reading the bitcode {name}")))?;
    let reason = reason
        .lines()
        .next()
        .unwrap_or_default()
        .rsplit("error: ")
        .next()
        .unwrap_or_default();
    Err(Error::input(
        Location::new(name, 0, 0),
        format!("no installed LLVM can read this bitcode: {reason}"),
    ))
}
