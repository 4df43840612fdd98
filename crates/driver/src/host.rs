//! The machine that jobs run on: its compilers, and the workers that are kept between jobs.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, thread};

use wavegate_toolchain::{Engine, Finder, Launcher, Limits, Worker};

use crate::{Error, Result};

/// What the jobs of one program share.
#[derive(Clone, Debug)]
pub struct Host {
    pub(crate) launcher: Launcher,
    pub(crate) python: Option<PathBuf>,
    /// Setting this ends the running jobs with [`Error::Interrupted`].
    pub interrupt: Arc<AtomicBool>,
    probe_time: Option<Duration>,
    finder: Arc<Mutex<Finder>>,
    idle: Arc<Mutex<Vec<Worker>>>,
}

impl Host {
    /// A host whose workers are the `wavegate` program at `program`.
    pub fn with_worker(program: impl Into<PathBuf>) -> Self {
        Self::new(Launcher::wavegate(program), None)
    }

    /// A host in the Python `executable`, which runs its workers and whose packages are searched.
    pub fn in_python(executable: PathBuf, arguments: Vec<String>) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self::new(
            Launcher {
                program: executable.clone(),
                arguments,
            },
            Some(executable),
        )
    }

    fn new(launcher: Launcher, python: Option<PathBuf>) -> Self {
        let finder = Arc::new(Mutex::new(Finder::new(python.clone())));
        Self {
            launcher,
            python,
            interrupt: Arc::default(),
            probe_time: None,
            finder,
            idle: Arc::default(),
        }
    }

    /// The same host with an interrupt flag of its own, for a job that can be stopped by itself.
    pub fn for_one_job(&self) -> Self {
        Self {
            interrupt: Arc::default(),
            ..self.clone()
        }
    }

    /// The same host, whose probes take at most `time` each.
    pub(crate) fn within(&self, time: Option<Duration>) -> Self {
        Self {
            probe_time: time,
            ..self.clone()
        }
    }

    /// Fails once the job has been asked to stop.
    pub(crate) fn stop_if_interrupted(&self) -> Result<()> {
        if self.interrupt.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        Ok(())
    }

    pub(crate) fn finder(&self) -> MutexGuard<'_, Finder> {
        self.finder.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The limits for many tiny modules.
    pub(crate) fn probe_limits(&self) -> Limits {
        let limits = Limits::for_probes();
        Limits {
            interrupt: self.interrupt.clone(),
            time: self.probe_time.unwrap_or(limits.time),
            ..limits
        }
    }

    /// A new worker for many tiny modules.
    pub(crate) fn prober(&self, engine: &Engine) -> Worker {
        Worker::new(self.launcher.clone(), engine.clone(), self.probe_limits())
    }

    /// Lends `work` a worker for `engine`, which is kept for the next job.
    pub(crate) fn with_compiler<T>(
        &self,
        engine: &Engine,
        time: Option<Duration>,
        work: impl FnOnce(&mut Worker) -> T,
    ) -> T {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = {
            let mut idle = idle();
            idle.iter()
                .position(|worker| worker.engine() == engine)
                .map(|at| idle.swap_remove(at))
        };
        let mut worker = kept.unwrap_or_else(|| {
            Worker::new(self.launcher.clone(), engine.clone(), Limits::default())
        });
        worker.watch(
            time.unwrap_or(Limits::default().time),
            self.interrupt.clone(),
        );
        let result = work(&mut worker);
        idle().push(worker);
        result
    }
}

/// Where answers are cached: `WAVEGATE_CACHE`, else `wavegate` in the user's cache folder.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    let set = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let shared = || set("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    set("WAVEGATE_CACHE").or_else(|| Some(shared()?.join("wavegate")))
}

/// How many workers or threads a job uses: `given`, else one for each core.
pub(crate) fn parallelism(given: Option<usize>) -> usize {
    given
        .unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from))
        .max(1)
}
