//! Lists the compilers of this machine, with what each can do.

use std::path::PathBuf;

use wavegate_gpu::Processor;
use wavegate_toolchain::{Engine, Toolchain};

use crate::{Error, Host, Result};

/// One compiler that was found.
#[derive(Debug, Clone)]
pub struct Found {
    /// What `--toolchain` calls it.
    pub name: String,
    /// How it is reached.
    pub manner: &'static str,
    /// Its library or program.
    pub path: PathBuf,
    /// Its version or revision, or why it cannot be used.
    pub version: std::result::Result<String, String>,
    /// The jobs that it can do.
    pub abilities: Vec<&'static str>,
}

/// Every compiler, in the order of preference. Each is started, and compiles a control kernel.
pub fn list(host: &Host) -> Result<Vec<Found>> {
    let all = host.finder().all();
    all.iter()
        .map(|toolchain| describe(host, toolchain))
        .collect()
}

fn describe(host: &Host, toolchain: &Toolchain) -> Result<Found> {
    let engine = &toolchain.engine;
    let tried = host.with_compiler(engine, None, |worker| {
        let control = Processor::all().next().expect("there are processors");
        Ok::<_, Error>((worker.identity()?.build, worker.knows(control)?))
    });
    let version = match tried {
        Ok((build, true)) => Ok(build),
        Ok((build, false)) => Err(format!("{build} compiles no control kernel")),
        Err(Error::Interrupted) => return Err(Error::Interrupted),
        Err(error) => Err(error.to_string()),
    };
    let (links, has_libraries) = {
        let finder = host.finder();
        (
            finder.linker(toolchain).is_some(),
            finder.device_libraries(toolchain).is_some(),
        )
    };
    let abilities = [
        ("compile", true),
        ("measure", true),
        ("optimise", !matches!(engine, Engine::Triton(_))),
        ("link", links),
        ("device-libs", has_libraries && engine.links_bitcode()),
        ("hip", toolchain.program("clang").is_some()),
    ];
    Ok(Found {
        name: toolchain.name.clone(),
        manner: engine.manner(),
        path: engine.path().into(),
        abilities: abilities
            .into_iter()
            .filter(|(_, can)| *can && version.is_ok())
            .map(|(name, _)| name)
            .collect(),
        version,
    })
}

/// The libLLVM with the highest version, which knows the most intrinsics and reads the most bitcode.
pub(crate) fn newest_library(host: &Host) -> Result<Option<Engine>> {
    let all = host.finder().all();
    let mut libraries = Vec::new();
    for engine in all
        .into_iter()
        .map(|toolchain| toolchain.engine)
        .filter(Engine::is_library)
    {
        match host.with_compiler(&engine, None, |worker| worker.identity()) {
            Ok(identity) => libraries.push((identity.major, engine)),
            Err(wavegate_toolchain::Error::Interrupted) => return Err(Error::Interrupted),
            Err(_) => {}
        }
    }
    Ok(libraries
        .into_iter()
        .rev()
        .max_by_key(|(major, _)| *major)
        .map(|(_, engine)| engine))
}
