//! The `wavegate` program.

use std::process::ExitCode;

use wavegate_driver::Host;

fn main() -> ExitCode {
    let host = Host::with_worker(std::env::current_exe().unwrap_or_else(|_| "wavegate".into()));
    ExitCode::from(wavegate_cli::main(std::env::args_os(), &host))
}
