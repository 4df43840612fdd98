//! The choices that every call takes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use wavegate_driver::compile::Settings;
use wavegate_driver::{Artifact, Host, Input};

use crate::{Emit, Error};

/// The flags of the command, as a builder. What is not set is left to the module, as there.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(crate) inner: wavegate_driver::Options,
    pub(crate) settings: Settings,
    name: Option<String>,
    worker: Option<PathBuf>,
}

impl Options {
    /// No choice made.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a processor, target id or product, or a list of them.
    pub fn target(mut self, target: impl Into<String>) -> Self {
        self.inner.targets.push(target.into());
        self
    }

    /// Sets the wave size: 32 or 64.
    pub fn wave(mut self, lanes: u32) -> Self {
        self.inner.wave = Some(lanes);
        self
    }

    /// Adds an LLVM version to answer for: a major version, or `trunk`.
    pub fn llvm(mut self, version: impl ToString) -> Self {
        self.inner.llvm.push(version.to_string());
        self
    }

    /// Sets the real compiler to use: a name that `wavegate toolchains` lists, or a path.
    pub fn toolchain(mut self, toolchain: impl Into<String>) -> Self {
        self.inner.toolchain = Some(toolchain.into());
        self
    }

    /// Adds a code that is not reported.
    pub fn allow(mut self, code: impl Into<String>) -> Self {
        self.inner.allow.push(code.into());
        self
    }

    /// Sets the name under which diagnostics cite the text.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Sets the `wavegate` program in which compilers run. It must be of this version. The default is
    /// `WAVEGATE_WORKER`, else `wavegate` on `PATH`.
    pub fn worker(mut self, program: impl Into<PathBuf>) -> Self {
        self.worker = Some(program.into());
        self
    }

    /// Sets the optimisation level of [`compile`](crate::compile): 0 to 3, by default 2.
    pub fn opt_level(mut self, level: u8) -> Self {
        self.settings.level = level;
        self
    }

    /// Sets what [`compile`](crate::compile) makes.
    pub fn emit(mut self, emit: Emit) -> Self {
        self.settings.emit = emit.inner();
        self
    }

    /// Sets whether [`compile`](crate::compile) checks first. Its result is verified either way.
    pub fn check_first(mut self, check: bool) -> Self {
        self.settings.check = check;
        self
    }

    /// Sets how long a compiler may take: by default five minutes.
    pub fn timeout(mut self, time: Duration) -> Self {
        self.settings.time = Some(time);
        self
    }

    fn input_name(&self) -> &str {
        self.name.as_deref().unwrap_or("<ir>")
    }

    pub(crate) fn input(&self, text: &str) -> Input {
        Input::from_text(self.input_name(), text)
    }

    pub(crate) fn artifact(&self, text: &str) -> Result<Artifact, Error> {
        Artifact::from_text(self.input_name(), text).map_err(Error::new)
    }

    /// The host for this worker program. Its workers are kept until the process ends.
    pub(crate) fn host(&self) -> Host {
        static HOSTS: LazyLock<Mutex<HashMap<PathBuf, Host>>> = LazyLock::new(Mutex::default);
        let named = self
            .worker
            .clone()
            .or_else(|| std::env::var_os("WAVEGATE_WORKER").map(PathBuf::from));
        let mut hosts = HOSTS.lock().unwrap_or_else(PoisonError::into_inner);
        hosts
            .entry(named.unwrap_or_else(|| "wavegate".into()))
            .or_insert_with_key(|program| Host::with_worker(program))
            .clone()
    }
}
