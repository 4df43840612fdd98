"""The program of a child: the steps of each host in which LLVM may die."""

import contextlib
import functools
import importlib.util
import operator
import os
import resource
import signal
import sys
import tempfile
import threading
import time
from multiprocessing.connection import Connection
from typing import Any

from .._hosts.errors import MachineFault
from .._hosts.flydsl_module import bytecode, gpu_modules


@functools.cache
def _triton() -> Any:
    from triton.backends.amd import compiler

    compiler.llvm.init_targets()
    return compiler


def triton_step(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Calls what `name` means in the module of Triton's AMD back end."""
    return operator.attrgetter(name)(_triton())(*arguments, **keywords)


def triton_lowering(gpu_ir: str, metadata: dict[str, Any], options: Any) -> None:
    """Lowers the text of a module of Triton's GPU IR to LLVM IR, only to see whether that can be done."""
    compiler = _triton()
    context = compiler.ir.context()
    compiler.ir.load_dialects(context)
    compiler.amd.load_dialects(context)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".ttgir") as file:
        file.write(gpu_ir)
        file.flush()
        module = compiler.ir.parse_mlir_module(file.name, context)
    module.context = context
    compiler.HIPBackend.make_llir(module, metadata, options)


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


def _end_with_parent() -> None:
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)


def _adopt(environment: dict[str, str], folder: str) -> None:
    for name in os.environ.keys() - environment.keys() - {"LLVM_DISABLE_SYMBOLIZATION"}:
        del os.environ[name]
    os.environ.update(environment.items() - os.environ.items())
    os.chdir(folder)


def _serve(host: str) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    connection = Connection(os.dup(0))
    load = _triton if host == "Triton" else _flydsl_context
    load()
    connection.send(True)
    while True:
        try:
            step, arguments, environment, folder = connection.recv()
        except EOFError:
            os._exit(0)
        try:
            _adopt(environment, folder)
            reply = globals()[step](*arguments), ""
        except (OSError, MemoryError) as error:
            reply = MachineFault(f"{host}'s compiler could not work: {error!r}"), ""
        except Exception as error:
            reply = None, f"error: {error}"
        sys.stdout.flush()
        connection.send(reply)


if __name__ == "__main__":
    _serve(sys.argv[1])
