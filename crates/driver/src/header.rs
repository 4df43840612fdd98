//! Writes the header that gives HIP one direct copy call for every target.

use std::path::Path;

use wavegate_gpu::Processor;

use crate::load::HipSource;
use crate::repro::repro;
use crate::{Error, Host, Options, Result};

/// A kernel that only a clang with the wide copies compiles.
const WIDE_COPIES: &str = "\
#define GLOBAL __attribute__((address_space(1)))
#define LDS __attribute__((address_space(3)))
__attribute__((global)) void k(GLOBAL void *from, LDS void *to) {
  __builtin_amdgcn_global_load_lds(from, to, 16, 0, 0);
  __builtin_amdgcn_global_load_lds(from, to, 12, 0, 0);
}
";

/// The header for HIP authors. With a toolchain, its clang is asked whether it takes the wide builtin.
pub fn header(host: &Host, toolchain: Option<&str>) -> Result<String> {
    let answer = toolchain.map(|given| takes_wide_copies(host, given));
    Ok(wavegate_fix::header(answer.transpose()?))
}

fn takes_wide_copies(host: &Host, toolchain: &str) -> Result<bool> {
    if host.finder().select(toolchain)?.program("clang").is_none() {
        return Err(Error::Tool(format!("{toolchain} has no clang to ask")));
    }
    let processor = Processor::all()
        .find(|each| each.direct_copy_sizes().contains(&12))
        .expect("some processor has wide copies");
    let options = Options {
        toolchain: Some(toolchain.into()),
        ..Options::default()
    };
    let source = HipSource::new(Path::new("-"), WIDE_COPIES.into());
    let compiled = source
        .compile(host, processor.into(), &options)
        .and_then(|ir| repro(host, ir.into(), &options, None));
    match compiled {
        Ok(repro) => Ok(!repro.has_failure()),
        Err(error @ (Error::Tool(_) | Error::Interrupted)) => Err(error),
        Err(_) => Ok(false),
    }
}
