//! The `wavegate` program.

use std::process::ExitCode;

use wavegate_driver::Host;

/// A module of many small functions otherwise spends a quarter of its check in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let host = Host::with_worker(std::env::current_exe().unwrap_or_else(|_| "wavegate".into()));
    ExitCode::from(wavegate_cli::main(std::env::args_os(), &host))
}
