//! `llc` or `clang`, started once for each job.
//!
//! The program inherits the worker's limits, its process group and its standard error, where the judge
//! finds what was printed.

use std::ffi::OsString;
use std::io::{Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Backend, Identity, NO_BACK_END};
use crate::Job;
use crate::locate::{file_name, in_folder};
use crate::protocol::Output;

pub(super) struct Program {
    path: PathBuf,
    is_clang: bool,
    identity: Identity,
}

/// A program's standard output, or the status with which it failed.
type Finished = Result<Vec<u8>, i32>;

impl Program {
    pub(super) fn load(path: &Path, is_clang: bool) -> Result<Self, String> {
        let ask = |flag: &str| {
            let printed = run(Command::new(path).arg(flag), b"")?.unwrap_or_default();
            Ok::<_, String>(String::from_utf8_lossy(&printed).into_owned())
        };
        let banner = ask("--version")?;
        let build = banner
            .split_once(" version ")
            .and_then(|(_, rest)| rest.lines().next());
        let build = build
            .ok_or("`--version` names no version, so it is neither llc nor clang")?
            .trim();
        let targets = if is_clang {
            ask("-print-targets")?
        } else {
            banner.clone()
        };
        if !targets.contains("amdgcn") && !targets.contains("amdgpu") {
            return Err(NO_BACK_END.into());
        }
        let major = build.split('.').next().and_then(|major| major.parse().ok());
        Ok(Self {
            path: path.into(),
            is_clang,
            identity: Identity {
                major,
                build: build.into(),
                rocm: crate::rocm::release_of(path),
            },
        })
    }

    /// The program `name` of the same installation.
    fn sibling(&self, name: &str) -> Option<Command> {
        let real = self.path.canonicalize().ok()?;
        let own = if self.is_clang { "clang" } else { "llc" };
        let beside =
            |file: &Path| in_folder(&file_name(file).replacen(own, name, 1), file.parent()?);
        let found = [&self.path, &real]
            .into_iter()
            .filter(|file| file_name(file).contains(own))
            .find_map(|f| beside(f));
        found
            .or_else(|| in_folder(name, real.parent()?))
            .map(Command::new)
    }

    fn generate(&self, job: &Job, ir: &[u8], object: bool) -> Result<Finished, String> {
        let mut command = Command::new(&self.path);
        if self.is_clang {
            command.args([
                "-cc1",
                "-mrelocation-model",
                "pic",
                "-Wno-override-module",
                "-x",
                "ir",
            ]);
            command
                .args(clang_target(job))
                .arg(format!("-O{}", job.level))
                .arg(if object { "-emit-obj" } else { "-S" });
            command.args((!job.optimise).then_some("-disable-llvm-passes"));
            command.args(
                job.libraries
                    .iter()
                    .flat_map(|file| ["-mlink-builtin-bitcode".into(), OsString::from(file)]),
            );
        } else {
            command
                .args(job.llc_arguments())
                .arg("-relocation-model=pic");
            command.arg(if object {
                "-filetype=obj"
            } else {
                "-filetype=asm"
            });
        }
        run(command.args(["-o", "-", "-"]), ir)
    }

    /// Describes what the target cannot decode: by the disassembler, else by the assembler's refusal.
    fn undecodable(&self, job: &Job, ir: &[u8], object: &[u8]) -> Result<Option<String>, String> {
        if let Some(mut objdump) = self.sibling("llvm-objdump") {
            objdump
                .arg(format!("--mcpu={}", job.processor))
                .arg(format!("--mattr={}", job.features));
            let listing = run(objdump.args(["-d", "-"]), object)?.unwrap_or_default();
            let listing = String::from_utf8_lossy(&listing);
            let word = listing
                .lines()
                .filter(|line| line.starts_with('\t'))
                .find_map(|line| {
                    let phantom =
                        super::phantom::is_phantom(self.identity.major, &job.processor, line)
                            .then_some(line);
                    line.trim()
                        .strip_prefix(".long ")
                        .or(phantom)?
                        .split_whitespace()
                        .next()
                });
            return Ok(word.map(|word| format!("the instruction {word}")));
        }
        let mut assembler = Command::new(&self.path);
        if self.is_clang {
            assembler
                .args(["-cc1as", "-filetype", "obj"])
                .args(clang_target(job));
        } else {
            assembler = self
                .sibling("llvm-mc")
                .ok_or("there is no llvm-objdump beside it to check its code")?;
            assembler
                .args(["-filetype=obj", "-triple", job.triple()])
                .args(
                    job.llc_arguments()
                        .iter()
                        .filter(|flag| flag.starts_with("-mcpu") || flag.starts_with("-mattr")),
                );
        }
        let assembly = self.generate(job, ir, false)?.unwrap_or_default();
        let refused = run(assembler.args(["-o", "-", "-"]), &assembly)?.is_err();
        Ok(refused.then(|| "an instruction that its assembler refuses".into()))
    }
}

impl Backend for Program {
    fn identity(&self) -> Identity {
        self.identity.clone()
    }

    fn compile(&self, job: &Job) -> Result<Output, String> {
        let died = |exit| {
            Ok(Output {
                died: Some(exit),
                ..Output::default()
            })
        };
        let mut ir = job.ir.as_bytes().to_vec();
        if let Some(mut opt) = self
            .sibling("opt")
            .filter(|_| job.optimise && !self.is_clang)
        {
            match run(opt.args(job.llc_arguments()).args(["-o", "-", "-"]), &ir)? {
                Ok(optimised) => ir = optimised,
                Err(exit) => return died(exit),
            }
        }
        let object = match self.generate(job, &ir, true)? {
            Ok(object) => object,
            Err(exit) => return died(exit),
        };
        let assembly = if job.assembly {
            self.generate(job, &ir, false)?.ok()
        } else {
            None
        };
        Ok(Output {
            undecodable: if object.is_empty() {
                None
            } else {
                self.undecodable(job, &ir, &object)?
            },
            assembly: assembly.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
            object,
            ..Output::default()
        })
    }
}

fn clang_target(job: &Job) -> Vec<&str> {
    let features = job
        .features
        .split_terminator(',')
        .flat_map(|feature| ["-target-feature", feature]);
    ["-triple", job.triple(), "-target-cpu", &job.processor]
        .into_iter()
        .chain(features)
        .collect()
}

/// Runs `command` on `input`. Both ends are files, so neither side can block the other.
fn run(command: &mut Command, input: &[u8]) -> Result<Finished, String> {
    let mut attempt = || {
        let mut given = tempfile::tempfile()?;
        let mut taken = tempfile::tempfile()?;
        given.write_all(input)?;
        given.rewind()?;
        let status = command
            .stdin(given)
            .stdout(Stdio::from(taken.try_clone()?))
            .status()?;
        let mut output = Vec::new();
        taken.rewind()?;
        taken.read_to_end(&mut output)?;
        Ok::<_, std::io::Error>(if status.success() {
            Ok(output)
        } else {
            Err(shell_status(status))
        })
    };
    attempt().map_err(|error| error.to_string())
}

/// The status that a shell would report.
pub(crate) fn shell_status(status: std::process::ExitStatus) -> i32 {
    status
        .code()
        .or(status.signal().map(|signal| 128 + signal))
        .unwrap_or(1)
}
