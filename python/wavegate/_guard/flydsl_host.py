"""Attaches to FlyDSL.

It has no public hook around code generation, so its private `MlirCompiler.compile` is wrapped.
"""

import dataclasses
import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import flydsl
from flydsl._mlir import ir
from flydsl._mlir.dialects import gpu, llvm, rocdl

from .._api import compile as compile_ir
from .._hosts.errors import MachineFault
from .._hosts.findings import warn_unchecked, warn_untested
from .._hosts.flydsl_module import (
    DeviceCode,
    bytecode,
    constant_launches,
    defines,
    gpu_modules,
    keep_device_code,
)
from .._hosts.forks import no_fork
from .._hosts.patching import around
from . import choices
from .child import Children, Ending
from .flydsl_target import real_target, written_for
from .vetting import Compiler, Vetting, while_tuning

TESTED = "0.5"
#: Its LLVM is a snapshot near the one that was measured.
CODE_GENERATOR = Compiler("FlyDSL", "trunk")
_BINARY_PASS = "gpu-module-to-binary"
_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


def is_tested() -> bool:
    return bool(flydsl.__version__.split(".")[:2] == TESTED.split("."))


def _port_source() -> str | None:
    """The processor that kernels are traced for, if it is not the real one."""
    source = written_for()
    return source if source is not None and source != real_target() else None


def _vetting(text: str, target: str) -> Vetting:
    """Checks the LLVM IR of a GPU module whose `#rocdl.target` reads `target`."""
    if _port_source():
        return Vetting(CODE_GENERATOR, text, real_target().removesuffix("-strict"), None)
    chip = target.partition('chip = "')[2].partition('"')[0].removesuffix("-strict") or "gfx900"
    return Vetting(CODE_GENERATOR, text, chip, 32 if "no_wave64" in target else 64)


def _rewritten(vettings: list[Vetting]) -> list[DeviceCode] | None:
    """The code of each GPU module after fixing, or `None` if nothing is rewritten."""
    if source := _port_source():
        return [DeviceCode(each.ported(source), each.target, None) for each in vettings]
    texts = [each.fixed() for each in vettings]
    if not any(texts):
        return None
    pairs = zip(texts, vettings, strict=True)
    return [DeviceCode(text or each.ir, each.target, each.wave) for text, each in pairs]


def _put_binaries(module: Any, codes: list[DeviceCode]) -> None:
    """Replaces each GPU module by a binary. FlyDSL cannot take LLVM IR back, so another compiler makes it."""
    for op, code in zip(gpu_modules(module), codes, strict=True):
        try:
            with no_fork():
                data = compile_ir(code.ir, code.target, wave=code.wave, name="<the fixed IR>").data
        except RuntimeError as error:
            raise MachineFault(f"the kernel can be fixed, but that needs a compiler: {error}") from None
        binary = gpu.ObjectAttr.get(op.attributes["targets"][0], int(gpu.CompilationTarget.Binary), data)
        handler = ir.Attribute.parse("#gpu.select_object")
        if "offloadingHandler" in op.attributes:
            handler = op.attributes["offloadingHandler"]
        attributes = {
            "sym_name": op.attributes["sym_name"],
            "objects": ir.ArrayAttr.get([binary]),
            "offloadingHandler": handler,
        }
        ir.Operation.create("gpu.binary", attributes=attributes, loc=op.location, ip=ir.InsertionPoint(op))
        op.erase()


def rocm_folder() -> str:
    """Where FlyDSL looks for `ld.lld` and the device libraries."""
    from flydsl._mlir._mlir_libs import _mlirDialectsFlyROCDL

    return str(_mlirDialectsFlyROCDL.rocm_path())


def _blame_a_missing_rocm(ending: Ending) -> None:
    root = rocm_folder()
    for complaint, part in [("lld invocation failed", "llvm/bin/ld.lld"), ("bitcode", "amdgcn/bitcode")]:
        if complaint in ending.printed and not os.path.exists(os.path.join(root, part)):
            raise MachineFault(f"FlyDSL needs {part}, which is not in {root}; set ROCM_PATH")


def _compile(children: Children, original: Callable[..., Any], asm: str, func_name: str, config: Any) -> Any:
    from flydsl.compiler import jit_function
    from flydsl.utils import env

    def unguarded() -> Any:
        return original(asm, func_name=func_name, config=config)

    *lowering, binary = config.fragments
    if config.external or not binary.startswith(_BINARY_PASS):
        return unguarded()
    children.warm_up()
    is_dumping = env.debug.dump_ir or env.debug.dump_asm
    if is_dumping:
        module = ir.Module.parse(asm)
        jit_function._run_pipeline(module, lowering, verifier=True, print_after_all=False)
    else:
        module = original(asm, func_name=func_name, config=dataclasses.replace(config, fragments=lowering))
    lowered = bytecode(module)
    translation = children.run("flydsl_ir", lowered)
    if translation.value is None and _port_source():
        raise RuntimeError(f"FlyDSL cannot make LLVM IR of this kernel: {translation.printed}")
    vettings = [_vetting(*each) for each in translation.value or []]

    for launch in constant_launches(module):
        for vetting in vettings:
            if defines(vetting.ir, launch.kernel):
                vetting.warn_of_limits(*launch)

    if codes := _rewritten(vettings):
        _put_binaries(module, codes)
    else:
        ending = children.run("flydsl_binary", lowered, binary, config.llvm_opts)
        if ending.value is None and ending.died is None and not vettings:
            # MLIR refused the module in order, so FlyDSL can safely say so in its own way.
            return unguarded()
        compiled = _judge(ending, vettings)
        if translation.value is None:
            warn_unchecked(translation.printed)
        # Dumps are made in this process, which is safe now that the child has survived.
        module = unguarded() if is_dumping else ir.Module.parse(compiled)
        codes = [DeviceCode(each.ir, each.target, each.wave) for each in vettings]
    if choices.current.simulated:
        keep_device_code(module, codes)
    return module


def _judge(ending: Ending, vettings: list[Vetting]) -> bytes:
    """The module with its binaries, if they are sound."""
    if ending.value is None:
        _blame_a_missing_rocm(ending)
    compiled, objects = ending.value or (None, [])
    for index, vetting in enumerate(vettings):
        vetting.judge(ending, objects[index] if len(objects) == len(vettings) else None)
        vetting.warn()
    if compiled is None or (not vettings and ending.complains):
        raise RuntimeError(f"FlyDSL's code generator failed: {ending.printed}")
    return bytes(compiled)


def _give_raw_builders_their_lines(undo: ExitStack) -> None:
    """MLIR's own builders would carry the line of the kernel's decorator."""
    from flydsl.expr import meta

    @around(undo, meta, "_is_framework_file")
    def is_library(original: Callable[[str], bool], file: str) -> bool:
        return file.startswith(_OUR_FOLDER) or original(file)

    def build_here(build: Callable[..., None], *arguments: Any, loc: Any = None, **keywords: Any) -> None:
        if loc is None and ir.Context.current and getattr(meta._tls, "active_loc", None) is None:
            loc = meta.capture_user_location()
        build(*arguments, loc=loc, **keywords)

    for op in {*filter(_is_op, vars(rocdl).values()), llvm.InlineAsmOp, llvm.CallIntrinsicOp}:
        around(undo, op, "__init__")(build_here)


def _is_op(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, ir.OpView) and "__init__" in vars(value)


def attach(undo: ExitStack) -> None:
    if not is_tested():
        warn_untested("FlyDSL", flydsl.__version__, TESTED, "it is not guarded")
        return
    from flydsl.autotune import Autotuner
    from flydsl.compiler.backends.rocm import RocmBackend
    from flydsl.compiler.jit_function import MlirCompiler

    children = Children("FlyDSL")
    undo.callback(children.close)
    _give_raw_builders_their_lines(undo)

    @around(undo, RocmBackend, "hash")
    def with_guard(original: Callable[[Any], str], backend: Any) -> str:
        destination = f"-for-{real_target()}" if written_for() else ""
        return f"{original(backend)}-{choices.cache_key}{destination}"

    @around(undo, RocmBackend, "detect_target")
    def traced_target(original: Callable[[], Any]) -> Any:
        source = written_for()
        return RocmBackend.make_target(source) if source else original()

    around(undo, Autotuner, "_bench_one")(while_tuning)

    @around(undo, MlirCompiler, "compile")
    def guarded(original: Callable[..., Any], asm: str, *, func_name: str, config: Any) -> Any:
        return _compile(children, original, asm, func_name, config)
