"""The steps of each host in which LLVM may die. They are called only in the child."""

import contextlib
import functools
import importlib.util
import io
import os
from typing import Any


def warm_up(host: str) -> None:
    """Loads the host while the parent is still busy with its front end."""
    with contextlib.suppress(Exception):
        _triton().get_amd_codegen_revision() if host == "triton" else _flydsl_context()


def _triton() -> Any:
    from triton.backends.amd import compiler

    return compiler


def triton_step(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Calls `compile_amdgpu` or `assemble_amdgcn`."""
    return getattr(_triton(), name)(*arguments, **keywords)


@functools.cache
def _flydsl_context() -> Any:
    from flydsl._mlir import ir

    context = ir.Context()
    context.load_all_available_dialects()
    return context


def _flydsl_options(options: dict[str, Any] | None) -> contextlib.AbstractContextManager[Any]:
    if not options:
        return contextlib.nullcontext()
    import flydsl

    # Importing its package would import PyTorch.
    path = os.path.join(os.path.dirname(flydsl.__file__), "compiler", "llvm_options.py")
    spec = importlib.util.spec_from_file_location("flydsl.compiler.llvm_options", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    manager: contextlib.AbstractContextManager[Any] = module.llvm_options(options)
    return manager


def gpu_modules(module: Any) -> list[Any]:
    return [op.operation for op in module.body.operations if op.operation.name == "gpu.module"]


def flydsl_ir(code: bytes) -> list[tuple[str, str]]:
    """The LLVM IR and the target of each GPU module. The translation segfaults if LLVM's verifier objects."""
    from flydsl._mlir import ir, passmanager
    from flydsl._mlir._mlir_libs._mlirDialectsLLVM import translate_module_to_llvmir

    # Lines reach the IR only through scopes.
    scopes = "builtin.module(ensure-debug-info-scope-on-llvm-func{emission-kind=LineTablesOnly})"
    with _flydsl_context():
        module = ir.Module.parse(code)
        passmanager.PassManager.parse(scopes).run(module.operation)
        return [
            (translate_module_to_llvmir(op), str(op.attributes["targets"][0])) for op in gpu_modules(module)
        ]


def flydsl_binary(code: bytes, fragment: str, options: dict[str, Any] | None) -> tuple[bytes, list[bytes]]:
    """Runs the pass that makes the binary. Returns the module as bytecode, and its code objects."""
    from flydsl._mlir import ir, passmanager
    from flydsl._mlir.dialects import gpu

    with _flydsl_context(), _flydsl_options(options):
        module = ir.Module.parse(code)
        passmanager.PassManager.parse(f"builtin.module({fragment})").run(module.operation)
        binaries = [op.operation for op in module.body.operations if op.operation.name == "gpu.binary"]
        objects = [gpu.ObjectAttr(each).object for op in binaries for each in op.attributes["objects"]]
        return bytecode(module), objects


def bytecode(module: Any) -> bytes:
    buffer = io.BytesIO()
    module.operation.write_bytecode(buffer)
    return buffer.getvalue()
