//! Registers the AMDGPU back end of a libLLVM.

use std::path::Path;

use crate::backend::c_functions;

c_functions!(Amdgpu {
    fn LLVMInitializeAMDGPUTargetInfo();
    fn LLVMInitializeAMDGPUTarget();
    fn LLVMInitializeAMDGPUTargetMC();
    fn LLVMInitializeAMDGPUAsmPrinter();
    fn LLVMInitializeAMDGPUAsmParser();
    fn LLVMInitializeAMDGPUDisassembler();
});

// Upstream has these only in its headers. `rocm-llvm-python` before 7.2 exports them, and not the above.
c_functions!(AllTargets {
    fn LLVMInitializeAllTargetInfos();
    fn LLVMInitializeAllTargets();
    fn LLVMInitializeAllTargetMCs();
    fn LLVMInitializeAllAsmPrinters();
    fn LLVMInitializeAllAsmParsers();
    fn LLVMInitializeAllDisassemblers();
});

pub(super) fn initialise(path: &Path) -> Result<(), String> {
    let functions = match Amdgpu::load(path) {
        Ok(own) => [
            own.LLVMInitializeAMDGPUTargetInfo,
            own.LLVMInitializeAMDGPUTarget,
            own.LLVMInitializeAMDGPUTargetMC,
            own.LLVMInitializeAMDGPUAsmPrinter,
            own.LLVMInitializeAMDGPUAsmParser,
            own.LLVMInitializeAMDGPUDisassembler,
        ],
        Err(reason) => {
            let all = AllTargets::load(path).or(Err(reason))?;
            [
                all.LLVMInitializeAllTargetInfos,
                all.LLVMInitializeAllTargets,
                all.LLVMInitializeAllTargetMCs,
                all.LLVMInitializeAllAsmPrinters,
                all.LLVMInitializeAllAsmParsers,
                all.LLVMInitializeAllDisassemblers,
            ]
        }
    };
    for function in functions {
        // SAFETY: it takes no argument, and its library is never unloaded.
        unsafe { function() };
    }
    Ok(())
}
