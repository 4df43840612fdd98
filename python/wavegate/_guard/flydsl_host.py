"""Attaches to FlyDSL.

It has no public hook around code generation, so its private `MlirCompiler.compile` is wrapped. Its LLVM is
not the one that was measured: the check supplies reasons and warnings, and the child has the last word.
"""

import dataclasses
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import flydsl

from .._api import compile as compile_ir
from . import choices
from .child import Child
from .common import Vetting, is_tested, patch, warn_unchecked
from .steps import bytecode, gpu_modules

_BINARY_PASS = "gpu-module-to-binary"


def _vetting(ir: str, target: str) -> Vetting:
    """Checks the LLVM IR of a GPU module whose `#rocdl.target` reads `target`."""
    chip = target.partition('chip = "')[2].partition('"')[0].removesuffix("-strict") or "gfx900"
    return Vetting("FlyDSL", ir, chip, 32 if "no_wave64" in target else 64)


def _with_fixed_binaries(lowered: bytes, vettings: list[Vetting]) -> Any:
    """The module `lowered` with the binaries of its fixed LLVM IR, or `None` if it needs no fix.

    FlyDSL cannot take LLVM IR back, so another compiler makes the code objects.
    """
    from flydsl._mlir import ir
    from flydsl._mlir.dialects import gpu

    texts = [vetting.fixed() for vetting in vettings]
    if not any(texts):
        return None
    module = ir.Module.parse(lowered)
    for op, vetting, text in zip(gpu_modules(module), vettings, texts, strict=True):
        try:
            code = compile_ir(
                text or vetting.ir, vetting.target, wave=vetting.wave, name="<the fixed IR>"
            ).data
        except RuntimeError as error:
            raise RuntimeError(
                f"the kernel can be fixed, but that needs a compiler that reads it: {error}"
            ) from None
        binary = gpu.ObjectAttr.get(op.attributes["targets"][0], int(gpu.CompilationTarget.Binary), code)
        attributes = {"sym_name": op.attributes["sym_name"], "objects": ir.ArrayAttr.get([binary])}
        has_handler, default = "offloadingHandler" in op.attributes, ir.Attribute.parse("#gpu.select_object")
        attributes["offloadingHandler"] = op.attributes["offloadingHandler"] if has_handler else default
        ir.Operation.create("gpu.binary", attributes=attributes, loc=op.location, ip=ir.InsertionPoint(op))
        op.erase()
    return module


def _guarded(child: Child, original: Callable[..., Any]) -> Callable[..., Any]:
    from flydsl._mlir import ir
    from flydsl.compiler import jit_function
    from flydsl.utils import env

    def compile(asm: str, *, func_name: str, config: Any) -> Any:
        *lowering, binary = config.fragments
        if config.external or not binary.startswith(_BINARY_PASS):
            return original(asm, func_name=func_name, config=config)
        is_dumping = env.debug.dump_ir or env.debug.dump_asm
        if is_dumping:
            module = ir.Module.parse(asm)
            jit_function._run_pipeline(module, lowering, verifier=True, print_after_all=False)
        else:
            before_binary = dataclasses.replace(config, fragments=lowering)
            module = original(asm, func_name=func_name, config=before_binary)
        lowered = bytecode(module)
        translation = child.run("flydsl_ir", lowered)
        vettings = [_vetting(*each) for each in translation.value or []]
        if choices.fix and (fixed := _with_fixed_binaries(lowered, vettings)):
            return fixed
        ending = child.run("flydsl_binary", lowered, binary, config.llvm_opts)
        if ending.value is None and ending.died is None and not vettings:
            # MLIR refused the module in order, so FlyDSL can safely say so in its own way.
            return original(asm, func_name=func_name, config=config)
        code, objects = ending.value or (None, [])
        for index, vetting in enumerate(vettings):
            vetting.judge(ending, objects[index] if len(objects) == len(vettings) else None)
            vetting.warn()
        if code is None or (not vettings and ending.complains):
            raise RuntimeError(f"FlyDSL's code generator failed: {ending.printed}")
        if translation.value is None:
            warn_unchecked(translation.printed)
        # Dumps are made in this process, which is safe now that the child has survived.
        return original(asm, func_name=func_name, config=config) if is_dumping else ir.Module.parse(code)

    return compile


def _give_raw_builders_their_lines(undo: ExitStack) -> None:
    """MLIR's own builders would carry the line of the kernel's decorator."""
    from flydsl._mlir import ir
    from flydsl._mlir.dialects import llvm, rocdl
    from flydsl.expr import meta

    def located(build: Callable[..., None]) -> Callable[..., None]:
        def build_here(*arguments: Any, loc: Any = None, **keywords: Any) -> None:
            if loc is None and ir.Context.current and getattr(meta._tls, "active_loc", None) is None:
                # The innermost frame of the chain is this one.
                loc = getattr(meta.capture_user_location(), "caller", None)
            build(*arguments, loc=loc, **keywords)

        return build_here

    for op in [*vars(rocdl).values(), llvm.InlineAsmOp, llvm.CallIntrinsicOp]:
        if isinstance(op, type) and issubclass(op, ir.OpView) and "__init__" in vars(op):
            patch(undo, op, "__init__", located)


def attach(undo: ExitStack) -> None:
    if not is_tested("FlyDSL", flydsl.__version__, "0.5", "it is not guarded"):
        return
    from flydsl.compiler.backends.rocm import RocmBackend
    from flydsl.compiler.jit_function import MlirCompiler

    child = Child("flydsl")
    undo.callback(child.close)
    _give_raw_builders_their_lines(undo)
    patch(undo, RocmBackend, "hash", lambda own: lambda backend: f"{own(backend)}-{choices.cache_key()}")
    patch(undo, MlirCompiler, "compile", lambda own: staticmethod(_guarded(child, own)))
