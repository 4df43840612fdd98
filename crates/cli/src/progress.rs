//! What long commands share: a progress bar, and stopping at Ctrl-C.

use std::sync::atomic::Ordering;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use wavegate_driver::Host;

/// A bar on standard error, which shows only on a terminal and is wiped when dropped.
pub fn bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left  {msg}")
        .expect("the template is valid");
    ProgressBar::new(0)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
}

/// From now on Ctrl-C ends the host's job in order, and not the process.
pub fn stop_at_interrupt(host: &Host) {
    let interrupt = host.interrupt.clone();
    // Without the handler, Ctrl-C still ends the process and with it the workers.
    let _ = ctrlc::set_handler(move || interrupt.store(true, Ordering::Relaxed));
}
