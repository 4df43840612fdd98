//! Runs the program, and reads what it printed.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_wavegate");

#[derive(Debug)]
pub struct Finished {
    pub exit: i32,
    pub out: String,
    pub err: String,
}

impl Finished {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The severity, code and IR line of each diagnostic of a JSON report.
    pub fn findings(&self) -> Vec<(String, String, u64)> {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let finding = |each: &Value| {
            (
                text(&each["severity"]),
                text(&each["code"]),
                each["ir"]["line"].as_u64().unwrap_or(0),
            )
        };
        self.json()["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .map(finding)
            .collect()
    }

    pub fn codes(&self) -> Vec<String> {
        self.findings()
            .into_iter()
            .map(|finding| finding.1)
            .collect()
    }

    /// Asserts the exit code, and that `words` were printed on either stream.
    #[track_caller]
    pub fn says(&self, exit: i32, words: &str) {
        assert!(
            self.exit == exit && (self.out.contains(words) || self.err.contains(words)),
            "expected {exit} and `{words}`: {self:#?}"
        );
    }
}

/// A scratch folder, in which the program runs and keeps its cache.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn script(&self, name: &str, text: &str) -> PathBuf {
        let source = self.write("script.txt", format!("#!/bin/sh\n{text}\n"));
        // A file that this process has open for writing cannot be run while another test forks.
        tool("install", [source, self.path(name)]);
        self.path(name)
    }

    /// The program with the words of `arguments`.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .stdin(Stdio::null());
        command
            .env("WAVEGATE_CACHE", self.path("cache"))
            .env("WAVEGATE_PYTHON", wavegate_testkit::python());
        command
    }

    pub fn run(&self, arguments: &str) -> Finished {
        finish(&mut self.command(arguments))
    }

    /// Runs with `last` as one further argument.
    pub fn run_on(&self, arguments: &str, last: impl AsRef<OsStr>) -> Finished {
        finish(self.command(arguments).arg(last))
    }
}

pub fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Finished {
        exit: output.status.code().expect("no signal ends it"),
        out: text(&output.stdout),
        err: text(&output.stderr),
    }
}

/// The output of another program, which must succeed.
pub fn tool(
    program: impl AsRef<Path>,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> String {
    let ran = finish(Command::new(program.as_ref()).args(arguments));
    assert_eq!(ran.exit, 0, "{ran:#?}");
    ran.out
}

/// A module with `top` on line 1, and a kernel whose `body` starts on line 4.
pub fn kernel(top: &str, body: &str) -> String {
    format!(
        "{top}\ndefine amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {{\n  \
         %id = call i32 @llvm.amdgcn.workitem.id.x()\n{body}\n  ret void\n}}\n"
    )
}

/// The result of `work` on each item, on two threads.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let (first, second) = items.split_at(items.len() / 2);
    std::thread::scope(|scope| {
        let other = scope.spawn(|| second.iter().map(&work).collect::<Vec<_>>());
        first
            .iter()
            .map(&work)
            .collect::<Vec<_>>()
            .into_iter()
            .chain(other.join().unwrap())
            .collect()
    })
}
