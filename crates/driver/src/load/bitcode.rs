//! LLVM bitcode, through a libLLVM or `llvm-dis`.

use std::process::Command;

use wavegate_toolchain::Toolchain;

use super::ir::{Ir, Provenance};
use super::tools;
use crate::{Error, Host, Input, Options, Result};

/// The text of a module, or the words with which an LLVM refused its bitcode.
type Disassembly = Result<String, String>;

/// Whether `bytes` start as raw or wrapped bitcode does.
pub(super) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

/// The module in the bitcode file `name`.
pub(super) fn read(host: &Host, name: &str, bytes: &[u8], options: &Options) -> Result<Ir> {
    let text = disassemble(host, name, bytes, options)?;
    Ir::parse_as(Input::from_text(name, text), Provenance::Translated)
}

/// A newer LLVM upgrades intrinsics to signatures that the file's own compiler refuses, so the version that
/// the user names is tried first, and else the producer's is preferred.
fn disassemble(host: &Host, name: &str, bytes: &[u8], options: &Options) -> Result<String> {
    let named = tools::named_toolchain(host, options)?;
    let is_asked =
        |toolchain: &Toolchain| options.llvm.iter().any(|major| is_llvm(toolchain, major));
    let mut installed = host.finder().all();
    installed.sort_by_key(|toolchain| !is_asked(toolchain));

    let mut first_refusal = None;
    for toolchain in named.iter().chain(&installed) {
        match disassemble_with(host, toolchain, bytes) {
            Some(Ok(text)) if named.is_some() || !options.llvm.is_empty() => return Ok(text),
            Some(Ok(text)) => {
                return Ok(with_producer(host, &installed, &text, bytes).unwrap_or(text));
            }
            Some(Err(refusal)) => first_refusal = first_refusal.or(Some(refusal)),
            None => {}
        }
    }
    let Some(refusal) = first_refusal else {
        let job = format!("reading the bitcode {name}");
        return Err(tools::missing("llvm-dis", &job));
    };
    let line = refusal.lines().next().unwrap_or_default();
    let reason = line.rsplit("error: ").next().unwrap_or(line);
    let message = format!("no installed LLVM can read this bitcode: {reason}");
    Err(Error::in_file(name, message))
}

/// The text that the LLVM which `text` names as its producer makes of `bytes`, if that one is installed.
fn with_producer(host: &Host, installed: &[Toolchain], text: &str, bytes: &[u8]) -> Option<String> {
    let (_, version) = text.split_once("clang version ")?;
    let major = version.split('.').next()?;
    let own = installed.iter().find(|each| is_llvm(each, major))?;
    disassemble_with(host, own, bytes)?.ok()
}

fn is_llvm(toolchain: &Toolchain, major: &str) -> bool {
    toolchain.name.strip_prefix("llvm-") == Some(major)
}

/// `None` if `toolchain` has no means to read bitcode.
fn disassemble_with(host: &Host, toolchain: &Toolchain, bytes: &[u8]) -> Option<Disassembly> {
    if toolchain.engine.is_library() {
        let printed = host.with_compiler(&toolchain.engine, None, |worker| worker.print(bytes));
        return printed.ok();
    }
    let mut command = Command::new(toolchain.program("llvm-dis")?);
    let printed = tools::run(command.args(["-", "-o", "-"]), bytes).ok()?;
    Some(printed.output.ok_or(printed.errors))
}
