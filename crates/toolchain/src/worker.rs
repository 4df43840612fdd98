//! The caller's end of a worker: starts it, waits for it within limits, and replaces it when it dies.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use wavegate_gpu::Processor;

use crate::backend::program::shell_status;
use crate::judge::{Ending, judge};
use crate::protocol::{self, GREETING, Reply, Setup, WorkerRequest};
use crate::{Engine, Error, Identity, Intrinsic, Job, Verdict};

/// How often a waiting caller looks at its deadline and its interrupt flag.
const TICK: Duration = Duration::from_millis(50);
/// How long a worker may take to load its compiler.
const START_TIME: Duration = Duration::from_secs(60);
/// Each crash that a worker outlives leaks a thread and a module, so it is replaced after this many.
const CRASHES_PER_PROCESS: u32 = 150;
/// How much of what a compiler prints is kept.
const PRINTED_BYTES: u64 = 1 << 16;

/// The command that runs [`serve`](crate::serve).
#[derive(Debug, Clone)]
pub struct Launcher {
    /// The program.
    pub program: PathBuf,
    /// Its arguments.
    pub arguments: Vec<OsString>,
}

impl Launcher {
    /// The argument that makes the `wavegate` program a worker.
    pub const ARGUMENT: &'static str = "__worker";

    /// The `wavegate` program at `program`.
    pub fn wavegate(program: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            arguments: vec![Self::ARGUMENT.into()],
        }
    }
}

/// What one job may take.
#[derive(Debug, Clone)]
pub struct Limits {
    /// Time on the clock.
    pub time: Duration,
    /// Time on a processor, which does not depend on how busy the machine is. Zero sets no limit.
    pub processor_time: Duration,
    /// Memory.
    pub memory_bytes: u64,
    /// Whether the worker abandons only the crashed thread and carries on, which makes a crash as cheap as
    /// a success. It is meant for probes, of which half crash.
    pub outlive_crashes: bool,
    /// Setting this ends the job with [`Error::Interrupted`].
    pub interrupt: Arc<AtomicBool>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(300),
            processor_time: Duration::ZERO,
            memory_bytes: 16 << 30,
            outlive_crashes: false,
            interrupt: Arc::default(),
        }
    }
}

impl Limits {
    /// For many tiny modules.
    pub fn for_probes() -> Self {
        Self {
            time: Duration::from_secs(120),
            processor_time: Duration::from_secs(2),
            memory_bytes: 4 << 30,
            outlive_crashes: true,
            ..Self::default()
        }
    }
}

/// One compiler in a child process, which is started on first use and again after each death.
#[derive(Debug)]
pub struct Worker {
    launcher: Launcher,
    engine: Engine,
    limits: Limits,
    running: Option<(Process, Identity)>,
}

impl Worker {
    /// A worker that has not been started.
    pub fn new(launcher: Launcher, engine: Engine, limits: Limits) -> Self {
        Self {
            launcher,
            engine,
            limits,
            running: None,
        }
    }

    /// The compiler that it runs.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Ends the process, so that the next job meets nothing that an earlier one left.
    pub fn restart(&mut self) {
        self.running = None;
    }

    /// Sets how long the next jobs may take on the clock, and the flag that interrupts them.
    pub fn watch(&mut self, time: Duration, interrupt: Arc<AtomicBool>) {
        self.limits.time = time;
        self.limits.interrupt = interrupt;
    }

    /// What the compiler says of itself. This starts the worker.
    pub fn identity(&mut self) -> Result<Identity, Error> {
        let running = self.take_running()?;
        Ok(self.running.insert(running).1.clone())
    }

    /// Compiles and judges `job`.
    pub fn compile(&mut self, job: &Job) -> Result<Verdict, Error> {
        let (reply, printed) = self.ask(&WorkerRequest::Compile(job.clone()))?;
        let ending = match reply {
            Some(Reply::Compiled(output)) => Ending::Finished(output),
            Some(Reply::Died(exit)) if exit == 128 + libc::SIGPROF => Ending::TimedOut {
                seconds: self.limits.processor_time.as_secs(),
                signal: libc::SIGPROF,
            },
            Some(Reply::Died(exit)) => Ending::Died(exit),
            None => Ending::TimedOut {
                seconds: self.limits.time.as_secs(),
                signal: libc::SIGKILL,
            },
            other => return Err(self.unusable(other, &printed)),
        };
        Ok(judge(job, ending, printed))
    }

    /// Whether the compiler knows `processor`. To LLVM an unknown one is only worth a warning.
    pub fn knows(&mut self, processor: Processor) -> Result<bool, Error> {
        let verdict = self.compile(&Job::control(processor))?;
        Ok(verdict.is_ok_and(|compiled| !compiled.remarks.contains("not a recognized processor")))
    }

    /// Whether the compiler works, but not for `processor`.
    pub fn lacks(&mut self, processor: Processor) -> Result<bool, Error> {
        let oldest = Processor::all().next().unwrap_or(processor);
        Ok(!self.knows(processor)? && self.knows(oldest)?)
    }

    /// A module, given as text or bitcode, as this LLVM prints it; or the reason why it is refused.
    pub fn print(&mut self, module: &[u8]) -> Result<Result<String, String>, Error> {
        match self.ask(&WorkerRequest::Print(module.to_vec()))? {
            (Some(Reply::Printed(text)), _) => Ok(text),
            (Some(Reply::Died(_)), printed) => Ok(Err(printed)),
            (other, printed) => Err(self.unusable(other, &printed)),
        }
    }

    /// The compiler's target-independent and `amdgcn` intrinsics.
    pub fn intrinsics(&mut self) -> Result<Vec<Intrinsic>, Error> {
        match self.ask(&WorkerRequest::Intrinsics)? {
            (Some(Reply::Intrinsics(list)), _) => Ok(list),
            (other, printed) => Err(self.unusable(other, &printed)),
        }
    }

    /// The reply, or `None` if time ran out; and what was printed meanwhile.
    fn ask(&mut self, request: &WorkerRequest) -> Result<(Option<Reply>, String), Error> {
        let (mut process, identity) = self.take_running()?;
        let reply = process.exchange(request, self.limits.time, &self.limits.interrupt)?;
        if let Some(exit) = reply.as_ref().and_then(Reply::death) {
            Error::unless_killed(self.engine.path().display(), exit)?;
        }
        let printed = process.take_printed();
        process.crashes += u32::from(matches!(reply, Some(Reply::Died(_))));
        if process.crashes < CRASHES_PER_PROCESS {
            self.running = Some((process, identity));
        }
        Ok((reply, printed))
    }

    fn take_running(&mut self) -> Result<(Process, Identity), Error> {
        if let Some((mut process, identity)) = self.running.take()
            && process.is_alive()
        {
            return Ok((process, identity));
        }
        let program = || self.launcher.program.clone();
        let printed = tempfile::tempfile().map_err(|source| Error::TemporaryFolder { source })?;
        let mut process =
            Process::spawn(&self.launcher, printed).map_err(|source| Error::Start {
                program: program(),
                source,
            })?;
        let Limits {
            processor_time,
            memory_bytes,
            outlive_crashes,
            ref interrupt,
            ..
        } = self.limits;
        let mut greeting = [0; GREETING.len()];
        if process
            .reader(START_TIME, interrupt)
            .read_exact(&mut greeting)
            .is_err()
            || greeting != GREETING.as_bytes()
        {
            return Err(if interrupt.load(Ordering::Relaxed) {
                Error::Interrupted
            } else {
                Error::Version(program())
            });
        }
        let setup = Setup {
            engine: self.engine.clone(),
            processor_time,
            memory_bytes,
            outlive_crashes,
        };
        match (
            process.exchange(&setup, START_TIME, interrupt)?,
            process.take_printed(),
        ) {
            (Some(Reply::Ready(identity)), _) => Ok((process, identity)),
            (other, printed) => Err(self.unusable(other, &printed)),
        }
    }

    fn unusable(&self, reply: Option<Reply>, printed: &str) -> Error {
        let reason = match reply {
            Some(Reply::Unable(reason)) => reason,
            None => "it does not answer".into(),
            Some(_) => format!("it died\n{printed}").trim().into(),
        };
        Error::Unusable {
            path: self.engine.path().into(),
            reason,
        }
    }
}

/// A running worker. It leads its own process group, so that whatever it started ends with it.
#[derive(Debug)]
struct Process {
    child: Child,
    socket: UnixStream,
    /// Its standard output and error.
    printed: File,
    crashes: u32,
    /// Its shell status, once it has been stopped.
    exit: Option<i32>,
}

impl Process {
    fn spawn(launcher: &Launcher, printed: File) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(TICK))?;
        let child = Command::new(&launcher.program)
            .args(&launcher.arguments)
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            // LLVM frees and takes back megabytes for each job, which the allocator should not return meanwhile.
            .env("MALLOC_TOP_PAD_", "33554432")
            .stdin(OwnedFd::from(theirs))
            .stdout(printed.try_clone()?)
            .stderr(printed.try_clone()?)
            .process_group(0)
            .spawn()?;
        Ok(Self {
            child,
            socket,
            printed,
            crashes: 0,
            exit: None,
        })
    }

    fn is_alive(&mut self) -> bool {
        self.exit.is_none() && matches!(self.child.try_wait(), Ok(None))
    }

    fn reader<'a>(&'a self, time: Duration, interrupt: &'a AtomicBool) -> Patient<'a> {
        Patient {
            socket: &self.socket,
            start: Instant::now(),
            time,
            interrupt,
        }
    }

    fn exchange(
        &mut self,
        message: &impl serde::Serialize,
        time: Duration,
        interrupt: &AtomicBool,
    ) -> Result<Option<Reply>, Error> {
        let sent = protocol::send(&self.socket, message);
        match sent.and_then(|()| protocol::receive(self.reader(time, interrupt))) {
            Ok(reply) => Ok(Some(reply)),
            Err(_) if interrupt.load(Ordering::Relaxed) => Err(Error::Interrupted),
            Err(error) => {
                let exit = self.stop();
                Ok((error.kind() != ErrorKind::TimedOut).then_some(Reply::Died(exit)))
            }
        }
    }

    fn take_printed(&mut self) -> String {
        let mut bytes = Vec::new();
        let mut drain = || {
            self.printed.rewind()?;
            (&self.printed)
                .take(PRINTED_BYTES)
                .read_to_end(&mut bytes)?;
            self.printed.set_len(0)?;
            self.printed.rewind()
        };
        // The words only explain a result, so it stands without them.
        let _ = drain();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn stop(&mut self) -> i32 {
        *self.exit.get_or_insert_with(|| {
            // SAFETY: `kill` takes no pointer, and the group is the one that the child leads.
            unsafe { libc::kill(-(self.child.id() as libc::pid_t), libc::SIGKILL) };
            self.child.wait().map_or(1, shell_status)
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Reads from a worker until time runs out or the caller is interrupted.
struct Patient<'a> {
    socket: &'a UnixStream,
    start: Instant,
    time: Duration,
    interrupt: &'a AtomicBool,
}

impl Read for Patient<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if self.interrupt.load(Ordering::Relaxed) || self.start.elapsed() > self.time {
                return Err(ErrorKind::TimedOut.into());
            }
            match self.socket.read(buffer) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                result => return result,
            }
        }
    }
}
