//! The worker's end: loads one compiler and serves requests until the caller goes away.
//!
//! Requests are served on a second thread. The first only watches, so that the worker ends when its
//! socket closes even if the compiler hangs, and so that it can replace a thread that crashed.

pub(crate) mod crash;
mod limits;

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;

use crate::backend::{self, Backend};
use crate::protocol::{self, GREETING, Reply, Setup, WorkerRequest};

/// The stack that a compiler has when it runs as a program.
const STACK_BYTES: usize = 8 << 20;

struct Server {
    socket: UnixStream,
    setup: Setup,
    backend: Box<dyn Backend>,
}

/// Makes this process a worker, which talks on its standard input. Returns only if there is no caller.
pub fn serve() -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.peer_addr()?;
    socket.write_all(GREETING.as_bytes())?;
    let setup: Setup = protocol::receive(&socket)?;
    limits::restrict(setup.memory_bytes);
    let backend = match backend::load(&setup.engine) {
        Ok(backend) => backend,
        Err(reason) => return protocol::send(&socket, &Reply::Unable(reason)),
    };
    let (mut crashes, notifier) = io::pipe()?;
    if setup.outlive_crashes {
        crash::abandon_crashed_threads(notifier.try_clone()?);
    }
    protocol::send(&socket, &Reply::Ready(backend.identity()))?;

    let server = Arc::new(Server {
        socket,
        setup,
        backend,
    });
    loop {
        let serving = server.clone();
        thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(move || {
                // The caller learns of a failed exchange or a panic from the worker's death.
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                    serving.answer_requests()
                }));
                end()
            })?;
        if !wait_for_crash(&server.socket, &crashes) {
            end();
        }
        let mut exit = [0];
        crashes.read_exact(&mut exit)?;
        protocol::send(&server.socket, &Reply::Died(exit[0].into()))?;
    }
}

impl Server {
    fn answer_requests(&self) -> io::Result<()> {
        loop {
            let request = protocol::receive(&self.socket)?;
            limits::allow_processor_time(self.setup.processor_time);
            let reply = match request {
                WorkerRequest::Compile(job) => self.backend.compile(&job).map(Reply::Compiled),
                WorkerRequest::Print(module) => self.backend.print(&module).map(Reply::Printed),
                WorkerRequest::Intrinsics => self.backend.intrinsics().map(Reply::Intrinsics),
            };
            protocol::send(&self.socket, &reply.unwrap_or_else(Reply::Unable))?;
        }
    }
}

/// Waits until a thread has crashed (`true`) or the caller has gone.
fn wait_for_crash(socket: &UnixStream, crashes: &io::PipeReader) -> bool {
    let watch = |fd, events| libc::pollfd {
        fd,
        events,
        revents: 0,
    };
    // A hang-up is reported without being asked for.
    let mut watched = [
        watch(socket.as_raw_fd(), 0),
        watch(crashes.as_raw_fd(), libc::POLLIN),
    ];
    // SAFETY: the pointer and the length describe `watched`.
    while unsafe { libc::poll(watched.as_mut_ptr(), 2, -1) } <= 0 {}
    watched[0].revents == 0
}

/// Ends the worker and the programs that it started, without running the compiler's destructors.
fn end() -> ! {
    // SAFETY: none of these takes a pointer. A group has this process's id only if this process leads it.
    unsafe {
        libc::kill(-libc::getpid(), libc::SIGKILL);
        libc::_exit(0)
    }
}
