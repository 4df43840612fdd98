//! An LLVM context and its modules, which collect the errors that LLVM reports and survives.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use super::Machine;
use super::api::{Api, Ref};

/// One job's context. It owns its modules.
pub(super) struct Context<'a> {
    pub api: &'a Api,
    pub raw: Ref,
    sink: Box<Sink<'a>>,
}

/// What the diagnostic handler needs, at an address that does not move.
struct Sink<'a> {
    api: &'a Api,
    errors: RefCell<Vec<String>>,
}

pub(super) struct Module<'a> {
    context: &'a Context<'a>,
    raw: Ref,
}

#[derive(Clone, Copy)]
pub(super) enum FileType {
    Assembly = 0,
    Object = 1,
}

impl<'a> Context<'a> {
    pub(super) fn new(api: &'a Api) -> Self {
        let sink = Box::new(Sink {
            api,
            errors: RefCell::default(),
        });
        // SAFETY: the sink outlives the context.
        unsafe {
            let raw = (api.LLVMContextCreate)();
            (api.LLVMContextSetDiagnosticHandler)(
                raw,
                on_diagnostic,
                (&raw const *sink).cast_mut().cast(),
            );
            Self { api, raw, sink }
        }
    }

    /// Reads text or bitcode.
    pub(super) fn parse(&self, bytes: &[u8]) -> Result<Module<'_>, String> {
        let api = self.api;
        let mut raw = null_mut();
        let mut message = null_mut();
        // SAFETY: the buffer is a copy, which the parser takes over.
        unsafe {
            let buffer = (api.LLVMCreateMemoryBufferWithMemoryRangeCopy)(
                bytes.as_ptr(),
                bytes.len(),
                c"<input>".as_ptr(),
            );
            match (api.LLVMParseIRInContext)(self.raw, buffer, &mut raw, &mut message) {
                0 => Ok(Module { context: self, raw }),
                _ => Err(api.take(message)),
            }
        }
    }

    /// Reads and verifies `text` as `llc` does: under the machine's triple and data layout, whatever its own.
    pub(super) fn read_for(
        &self,
        machine: Machine,
        triple: &CStr,
        text: &str,
    ) -> Result<Module<'_>, String> {
        let api = self.api;
        // SAFETY: the layout is disposed of after its last use, and the module copies what it is given.
        unsafe {
            let layout = (api.LLVMCreateTargetDataLayout)(machine.generator);
            // The parser needs the layout for default alignments. On the first line, it moves no other.
            let line = format!(
                "target datalayout = \"{}\" ",
                api.take((api.LLVMCopyStringRepOfTargetData)(layout))
            );
            let module = self.parse((line + text).as_bytes()).inspect(|module| {
                (api.LLVMSetTarget)(module.raw, triple.as_ptr());
                (api.LLVMSetModuleDataLayout)(module.raw, layout);
            });
            (api.LLVMDisposeTargetData)(layout);
            module?.verified()
        }
    }

    pub(super) fn has_errors(&self) -> bool {
        !self.sink.errors.borrow().is_empty()
    }

    pub(super) fn take_errors(&self) -> Vec<String> {
        self.sink.errors.take()
    }
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        // SAFETY: every module borrows the context, so none is left.
        unsafe { (self.api.LLVMContextDispose)(self.raw) };
    }
}

extern "C" fn on_diagnostic(info: Ref, sink: *mut c_void) {
    const ERROR: i32 = 0;
    const WARNING: i32 = 1;
    // SAFETY: `sink` is the one that `Context::new` registered, and `info` lives for this call.
    unsafe {
        let Sink { api, errors } = &*sink.cast::<Sink>();
        let description = || api.take((api.LLVMGetDiagInfoDescription)(info));
        match (api.LLVMGetDiagInfoSeverity)(info) {
            ERROR => {
                // LLVM goes on after an error, and may die before the list is sent.
                eprintln!(
                    "error: {}",
                    description().lines().next().unwrap_or_default()
                );
                errors.borrow_mut().push(description());
            }
            WARNING => eprintln!("warning: {}", description().trim()),
            _ => {}
        }
    }
}

impl Module<'_> {
    pub(super) fn verified(self) -> Result<Self, String> {
        const RETURN_STATUS: i32 = 2;
        let api = self.context.api;
        let mut message = null_mut();
        // SAFETY: the module is live.
        let (broken, message) = unsafe {
            (
                (api.LLVMVerifyModule)(self.raw, RETURN_STATUS, &mut message) != 0,
                api.take(message),
            )
        };
        if broken { Err(message) } else { Ok(self) }
    }

    pub(super) fn text(&self) -> String {
        let api = self.context.api;
        // SAFETY: the module is live.
        unsafe { api.take((api.LLVMPrintModuleToString)(self.raw)) }
    }

    pub(super) fn duplicate(&self) -> Self {
        // SAFETY: the module is live.
        let raw = unsafe { (self.context.api.LLVMCloneModule)(self.raw) };
        Self {
            context: self.context,
            raw,
        }
    }

    /// Links in what this module needs of `library`. A failure reaches the context as an error.
    pub(super) fn link(&self, library: Self, triple: &CStr) {
        let api = self.context.api;
        // SAFETY: both modules are live, and the linker takes over the second.
        unsafe {
            (api.LLVMSetTarget)(library.raw, triple.as_ptr());
            (api.LLVMSetDataLayout)(library.raw, (api.LLVMGetDataLayoutStr)(self.raw));
            (api.LLVMLinkModules2)(self.raw, library.raw);
        }
    }

    pub(super) fn run_passes(&self, machine: Machine, pipeline: &CStr) {
        let api = self.context.api;
        // SAFETY: the module and the machine are live, and the options and the error are disposed of once.
        unsafe {
            let options = (api.LLVMCreatePassBuilderOptions)();
            let error =
                (api.LLVMRunPasses)(self.raw, pipeline.as_ptr(), machine.generator, options);
            (api.LLVMDisposePassBuilderOptions)(options);
            if !error.is_null() {
                (api.LLVMConsumeError)(error);
                self.report(format!("this LLVM has no pipeline {pipeline:?}"));
            }
        }
    }

    /// Generates code, which spoils the module.
    pub(super) fn emit(self, machine: Machine, kind: FileType) -> Vec<u8> {
        let api = self.context.api;
        let mut message = null_mut();
        let mut buffer = null_mut();
        let emit = api.LLVMTargetMachineEmitToMemoryBuffer;
        // SAFETY: the module and the machine are live, and the buffer is copied before it is disposed of.
        unsafe {
            if emit(
                machine.generator,
                self.raw,
                kind as i32,
                &mut message,
                &mut buffer,
            ) != 0
            {
                self.report(api.take(message));
                return Vec::new();
            }
            let bytes = std::slice::from_raw_parts(
                (api.LLVMGetBufferStart)(buffer),
                (api.LLVMGetBufferSize)(buffer),
            )
            .to_vec();
            (api.LLVMDisposeMemoryBuffer)(buffer);
            bytes
        }
    }

    fn report(&self, error: String) {
        self.context.sink.errors.borrow_mut().push(error);
    }
}
