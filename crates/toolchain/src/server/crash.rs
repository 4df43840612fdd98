//! Lets a worker outlive a crash, by putting the crashed thread to sleep for good.
//!
//! Nothing is unwound or freed, and every job has a context of its own, so later jobs do not meet
//! what the crashed one left.

use std::ffi::c_int;
use std::io::PipeWriter;
use std::os::fd::IntoRawFd;
use std::sync::OnceLock;

/// Where a crashed thread writes its status.
static NOTIFIER: OnceLock<c_int> = OnceLock::new();

/// From now on a thread that crashes writes its shell status to `notifier` as one byte, and sleeps.
pub(super) fn abandon_crashed_threads(notifier: PipeWriter) {
    NOTIFIER.get_or_init(|| notifier.into_raw_fd());
    for signal in [
        libc::SIGABRT,
        libc::SIGSEGV,
        libc::SIGBUS,
        libc::SIGILL,
        libc::SIGFPE,
        libc::SIGTRAP,
    ] {
        // SAFETY: the handler only makes calls that are safe in a signal handler.
        unsafe {
            libc::signal(
                signal,
                on_signal as extern "C" fn(c_int) as libc::sighandler_t,
            )
        };
    }
}

extern "C" fn on_signal(signal: c_int) {
    abandon(signal);
}

/// Gives up the calling thread as killed by `signal`. Returns if this worker does not outlive crashes.
pub(crate) fn abandon(signal: c_int) {
    let Some(&notifier) = NOTIFIER.get() else {
        return;
    };
    let status = 128 + signal as u8;
    // SAFETY: the pointer is to one byte, and both calls are safe in a signal handler.
    unsafe {
        libc::write(notifier, (&raw const status).cast(), 1);
        loop {
            libc::pause();
        }
    }
}
