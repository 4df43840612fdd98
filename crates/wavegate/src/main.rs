//! The `wavegate` program.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(wavegate_cli::main(std::env::args_os()))
}
