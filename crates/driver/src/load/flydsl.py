"""Translates the MLIR on standard input to LLVM IR, with the MLIR that FlyDSL carries."""

import sys

try:
    from flydsl._mlir import ir, passmanager
    from flydsl._mlir._mlir_libs._mlirDialectsLLVM import translate_module_to_llvmir
except ImportError:
    sys.exit(3)  # NO_FLYDSL in mlir.rs

with ir.Context() as context:
    context.load_all_available_dialects()
    try:
        module = ir.Module.parse(sys.stdin.buffer.read().decode()).operation
        passmanager.PassManager.parse("builtin.module(ensure-debug-info-scope-on-llvm-func)").run(module)
        inner = (op.operation for op in module.regions[0].blocks[0].operations)
        device = next((op for op in inner if op.name == "gpu.module"), module)
        sys.stdout.buffer.write(translate_module_to_llvmir(device).encode())
    except (ir.MLIRError, RuntimeError, ValueError) as error:
        sys.exit(str(error))
