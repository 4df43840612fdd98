//! A real compiler as the source of answers.

use wavegate_probe::{Journal, Live};
use wavegate_toolchain::Toolchain;
use xxhash_rust::xxh3::xxh3_64;

use crate::host::cache_folder;
use crate::{Error, Host, Result};

/// Answers from `toolchain` itself, cached under the identity of its file.
pub(super) fn open(host: &Host, toolchain: &Toolchain) -> Result<Live> {
    let engine = &toolchain.engine;
    let path = engine.path();
    let identity = host.with_compiler(engine, None, |worker| worker.identity())?;
    let compiler = identity.compiler();
    let file = path.metadata().map_err(|error| Error::read(path, error))?;
    let build = format!(
        "{} {} {} {:?} {}",
        compiler.build,
        path.display(),
        file.len(),
        file.modified().ok(),
        env!("CARGO_PKG_VERSION")
    );
    let file_name = format!("{:016x}.journal", xxh3_64(build.as_bytes()));
    // Without a folder that can be written, the probes simply run each time.
    let journal = cache_folder()
        .and_then(|folder| Journal::open(&folder.join(file_name)).ok())
        .unwrap_or_default();
    Ok(Live::new(host.prober(engine), compiler, &build, journal))
}
