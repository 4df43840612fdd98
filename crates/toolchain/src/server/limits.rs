//! The limits that a worker puts on itself.

use std::time::Duration;

/// No core files, and no more memory than `memory_bytes`. A lower limit that is in force stays.
pub(super) fn restrict(memory_bytes: u64) {
    for (resource, limit) in [(libc::RLIMIT_CORE, 0), (libc::RLIMIT_DATA, memory_bytes)] {
        // SAFETY: the pointer is to a live `rlimit`.
        unsafe {
            libc::setrlimit(
                resource,
                &libc::rlimit {
                    rlim_cur: limit,
                    rlim_max: limit,
                },
            )
        };
    }
}

/// Has the process killed by `SIGPROF` once it has used `time` more of a processor.
pub(super) fn allow_processor_time(time: Duration) {
    let timer = libc::itimerval {
        it_interval: libc::timeval {
            tv_sec: 0,
            tv_usec: 0,
        },
        it_value: libc::timeval {
            tv_sec: time.as_secs() as _,
            tv_usec: time.subsec_micros() as _,
        },
    };
    // SAFETY: the first pointer is to a live `itimerval`, and the second may be null.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) };
}
