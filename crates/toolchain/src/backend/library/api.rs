//! The part of LLVM's C API that wavegate calls. It is the same from LLVM 18 on.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use crate::backend::c_functions;

/// Any of LLVM's opaque references.
pub(super) type Ref = *mut c_void;
type Text = *const c_char;
/// A string that the caller must dispose of.
pub(super) type Message = *mut c_char;

c_functions!(Api {
    fn LLVMContextCreate() -> Ref;
    fn LLVMGetVersion(*mut c_uint, *mut c_uint, *mut c_uint);
    fn LLVMInstallFatalErrorHandler(extern "C" fn(Text));
    fn LLVMDisposeMessage(Message);
    fn LLVMContextDispose(Ref);
    fn LLVMContextSetDiagnosticHandler(Ref, extern "C" fn(Ref, *mut c_void), *mut c_void);
    fn LLVMGetDiagInfoDescription(Ref) -> Message;
    fn LLVMGetDiagInfoSeverity(Ref) -> c_int;
    fn LLVMCreateMemoryBufferWithMemoryRangeCopy(*const u8, usize, Text) -> Ref;
    fn LLVMGetBufferStart(Ref) -> *const u8;
    fn LLVMGetBufferSize(Ref) -> usize;
    fn LLVMDisposeMemoryBuffer(Ref);
    fn LLVMParseIRInContext(Ref, Ref, *mut Ref, *mut Message) -> c_int;
    fn LLVMVerifyModule(Ref, c_int, *mut Message) -> c_int;
    fn LLVMPrintModuleToString(Ref) -> Message;
    fn LLVMCloneModule(Ref) -> Ref;
    fn LLVMLinkModules2(Ref, Ref) -> c_int;
    fn LLVMGetDataLayoutStr(Ref) -> Text;
    fn LLVMSetDataLayout(Ref, Text);
    fn LLVMSetTarget(Ref, Text);
    fn LLVMGetTargetFromTriple(Text, *mut Ref, *mut Message) -> c_int;
    fn LLVMCreateTargetMachine(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
    fn LLVMCreateTargetDataLayout(Ref) -> Ref;
    fn LLVMCopyStringRepOfTargetData(Ref) -> Message;
    fn LLVMDisposeTargetData(Ref);
    fn LLVMSetModuleDataLayout(Ref, Ref);
    fn LLVMCreatePassBuilderOptions() -> Ref;
    fn LLVMDisposePassBuilderOptions(Ref);
    fn LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
    fn LLVMConsumeError(Ref);
    fn LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, *mut Message, *mut Ref) -> c_int;
    fn LLVMCreateDisasmCPUFeatures(Text, Text, Text, Ref, c_int, Ref, Ref) -> Ref;
    fn LLVMDisasmInstruction(Ref, *const u8, u64, u64, *mut c_char, usize) -> usize;
    fn LLVMIntrinsicGetName(c_uint, *mut usize) -> *const u8;
    fn LLVMIntrinsicIsOverloaded(c_uint) -> c_int;
    fn LLVMIntrinsicGetType(Ref, c_uint, *const Ref, usize) -> Ref;
    fn LLVMIntTypeInContext(Ref, c_uint) -> Ref;
    fn LLVMVectorType(Ref, c_uint) -> Ref;
    fn LLVMPrintTypeToString(Ref) -> Message;
});

impl Api {
    /// Copies and disposes of a message.
    ///
    /// # Safety
    /// `message` is null, or came from this LLVM and is not used again.
    pub(super) unsafe fn take(&self, message: Message) -> String {
        if message.is_null() {
            return String::new();
        }
        // SAFETY: by this function's contract.
        unsafe {
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.LLVMDisposeMessage)(message);
            text
        }
    }
}
