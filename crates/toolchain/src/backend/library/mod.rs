//! A libLLVM, reached through its C API.

mod api;
mod context;
mod decode;
mod intrinsics;
mod targets;

use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::fs;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use api::{Api, Ref};
use context::{Context, FileType};

use super::{Backend, Identity, Intrinsic, c_string};
use crate::Job;
use crate::protocol::Output;
use crate::server::crash;

pub(super) struct Library {
    api: Api,
    rocm: Option<String>,
    /// Making one costs more than compiling a small kernel, so they are kept.
    machines: Mutex<HashMap<MachineKey, Machine>>,
}

#[derive(PartialEq, Eq, Hash)]
struct MachineKey {
    triple: String,
    processor: String,
    features: String,
    level: u8,
}

/// A target machine, and a disassembler for its code.
#[derive(Clone, Copy)]
struct Machine {
    generator: Ref,
    disassembler: Ref,
}

// SAFETY: a worker runs one job at a time, and neither object belongs to a thread.
unsafe impl Send for Machine {}

impl Library {
    pub(super) fn load(path: &Path) -> Result<Self, String> {
        let api = Api::load(path)?;
        targets::initialise(path)?;
        // SAFETY: the handler lives as long as the program.
        unsafe { (api.LLVMInstallFatalErrorHandler)(on_fatal_error) };
        Ok(Self {
            api,
            rocm: crate::rocm::release_of(path),
            machines: Mutex::default(),
        })
    }

    fn machine(&self, job: &Job) -> Result<Machine, String> {
        let key = MachineKey {
            triple: job.triple().to_owned(),
            processor: job.processor.clone(),
            features: job.features.clone(),
            level: job.level,
        };
        let machines = || self.machines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&machine) = machines().get(&key) {
            return Ok(machine);
        }
        const POSITION_INDEPENDENT: i32 = 2;
        const DEFAULT_CODE_MODEL: i32 = 0;
        let api = &self.api;
        let triple = c_string(job.triple())?;
        let processor = c_string(&job.processor)?;
        let features = c_string(&job.features)?;
        let triple = triple.as_ptr();
        let processor = processor.as_ptr();
        let features = features.as_ptr();
        let mut target = null_mut();
        let mut message = null_mut();
        // SAFETY: the strings outlive the calls, and the disassembler's callbacks may be null.
        let machine = unsafe {
            if (api.LLVMGetTargetFromTriple)(triple, &mut target, &mut message) != 0 {
                return Err(api.take(message));
            }
            let level = job.level.min(3).into();
            let none = null_mut();
            Machine {
                generator: (api.LLVMCreateTargetMachine)(
                    target,
                    triple,
                    processor,
                    features,
                    level,
                    POSITION_INDEPENDENT,
                    DEFAULT_CODE_MODEL,
                ),
                disassembler: (api.LLVMCreateDisasmCPUFeatures)(
                    triple, processor, features, none, 0, none, none,
                ),
            }
        };
        machines().insert(key, machine);
        Ok(machine)
    }
}

/// Prints the reason as LLVM would have. If this returns, LLVM ends the process.
extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    let reason = unsafe { CStr::from_ptr(reason) };
    eprintln!("LLVM ERROR: {}", reason.to_string_lossy());
    crash::abandon(libc::SIGABRT);
}

impl Backend for Library {
    fn identity(&self) -> Identity {
        let mut major = 0;
        let mut minor = 0;
        let mut patch = 0;
        // SAFETY: the pointers are to live integers.
        unsafe { (self.api.LLVMGetVersion)(&mut major, &mut minor, &mut patch) };
        Identity {
            major: Some(major),
            build: format!("{major}.{minor}.{patch}"),
            rocm: self.rocm.clone(),
        }
    }

    fn compile(&self, job: &Job) -> Result<Output, String> {
        let machine = self.machine(job)?;
        let context = Context::new(&self.api);
        let triple = c_string(job.triple())?;
        let module = match context.read_for(machine, &triple, &job.ir) {
            Ok(module) => module,
            Err(refusal) => {
                return Ok(Output {
                    refusal: Some(refusal),
                    ..Output::default()
                });
            }
        };
        for file in &job.libraries {
            let library = fs::read(file)
                .map_err(|error| error.to_string())
                .and_then(|bytes| context.parse(&bytes));
            let library = library
                .map_err(|why| format!("it cannot read {}: {}", file.display(), why.trim()))?;
            module.link(library, &triple);
        }
        if job.optimise {
            module.run_passes(
                machine,
                &c_string(&format!("default<O{}>", job.level.min(3)))?,
            );
        }
        let assembly = job
            .assembly
            .then(|| module.duplicate().emit(machine, FileType::Assembly));
        let object = if context.has_errors() {
            Vec::new()
        } else {
            module.emit(machine, FileType::Object)
        };
        let errors = context.take_errors();
        let major = self.identity().major;
        let is_phantom = |listing: &str| super::phantom::is_phantom(major, &job.processor, listing);
        let undecodable = errors
            .is_empty()
            .then(|| decode::first_undecodable(&self.api, machine, &object, is_phantom));
        Ok(Output {
            refusal: None,
            died: None,
            errors,
            undecodable: undecodable.flatten(),
            object,
            assembly: assembly.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
        })
    }

    fn print(&self, module: &[u8]) -> Result<Result<String, String>, String> {
        Ok(Context::new(&self.api)
            .parse(module)
            .and_then(|module| module.verified())
            .map(|module| module.text()))
    }

    fn intrinsics(&self) -> Result<Vec<Intrinsic>, String> {
        Ok(intrinsics::list(&Context::new(&self.api)))
    }
}
