"""Attaches to Triton.

The public stage hook joins the cache key and looks at the GPU IR. The two functions that call the code
generator are private, and are moved to the child only in the tested version.
"""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import triton
from triton.runtime import errors

from .. import _native
from .._diagnostic import IllegalKernel
from . import choices, triton_copies, triton_gpu_ir
from .child import Child
from .common import Vetting, is_tested, patch


class _IllegalConfiguration(IllegalKernel, errors.OutOfResources):  # type: ignore[misc]
    """Triton's autotuner skips a configuration that raises `OutOfResources`."""


_IllegalConfiguration.__name__ = _IllegalConfiguration.__qualname__ = "IllegalKernel"
_IllegalConfiguration.__module__ = "wavegate"


@contextmanager
def _skippable() -> Iterator[None]:
    try:
        yield
    except IllegalKernel as illegal:
        raise _IllegalConfiguration(illegal.diagnostics) from None


class _Hook:
    """The stage hook. It calls the one that was there before it."""

    def __init__(self, previous: Callable[..., Any] | None, is_isolated: bool) -> None:
        self.previous, self.is_isolated, self.is_on = previous, is_isolated, True

    def __call__(self, *arguments: Any) -> Any:
        if not arguments:
            key, digest = self.previous() if self.previous else ("", "")
            own = choices.cache_key() if self.is_on else ""
            return f"{key}{own}", f"{digest}{own}"
        _, stages, options = arguments[:3]
        if self.is_on and "amdgcn" in stages:
            self._wrap(stages, options)
        return self.previous(*arguments) if self.previous else None

    def _wrap(self, stages: dict[str, Callable[..., Any]], options: Any) -> None:
        to_llvm, generate = stages["llir"], stages["amdgcn"]

        def checked_gpu_ir(module: Any, metadata: dict[str, Any]) -> Any:
            text = str(module)
            with _skippable():
                triton_gpu_ir.check(text, _processor(options.arch))
                lowered = to_llvm(module, metadata)
                triton_copies.check(text, _processor(options.arch))
            return lowered

        def checked_llvm_ir(ir: str, metadata: dict[str, Any]) -> Any:
            vetting = Vetting("Triton", ir, _processor(options.arch), None)
            with _skippable():
                vetting.refuse_if_illegal()
            vetting.warn()
            return generate(ir, metadata)

        stages["llir"] = checked_gpu_ir
        if not self.is_isolated:
            stages["amdgcn"] = checked_llvm_ir


def _processor(arch: str) -> str:
    return arch.removesuffix("-strict")


def _keeping_triple(fixed: str | None, original: str) -> str:
    """Triton's LLVM takes the processor from the triple, which a fix may have made the classic one."""
    triple = re.search(r"^target triple.*", original, re.MULTILINE)
    return re.sub(r"(?m)^target triple.*", triple[0], fixed) if fixed and triple else fixed or original


def _isolate(undo: ExitStack) -> None:
    from triton.backends.amd import compiler

    child, current = Child("triton"), threading.local()
    undo.callback(child.close)

    def generate(ir: str, triple: str, arch: str, *rest: Any, **keywords: Any) -> Any:
        with _skippable():
            if choices.fix:
                ir = _keeping_triple(Vetting("Triton", ir, _processor(arch), None).fixed(), ir)
            current.vetting = Vetting("Triton", ir, _processor(arch), None)
            # With the very LLVM that was measured, an error is certain. Any other has the last word itself.
            if compiler.get_amd_codegen_revision() == _native.TRUNK_BUILD:
                current.vetting.refuse_if_illegal()
            ending = child.run("triton_step", "compile_amdgpu", (ir, triple, arch, *rest), keywords)
            current.vetting.judge(ending)
        current.vetting.warn()
        return ending.value

    def assemble(*arguments: Any, **keywords: Any) -> Any:
        ending = child.run("triton_step", "assemble_amdgcn", arguments, keywords)
        vetting = vars(current).pop("vetting", None)
        if vetting:
            with _skippable():
                vetting.judge(ending, ending.value)
        elif ending.value is None:
            raise RuntimeError(f"Triton's assembler failed: {ending.printed}")
        return ending.value

    patch(undo, compiler, "compile_amdgpu", lambda _: generate)
    patch(undo, compiler, "assemble_amdgcn", lambda _: assemble)


def attach(undo: ExitStack) -> None:
    runtime = getattr(getattr(triton, "knobs", None), "runtime", None)
    has_hook = hasattr(runtime, "add_stages_inspection_hook")
    otherwise = "kernels are checked, but compiled in this process" if has_hook else "it is not guarded"
    is_isolated = is_tested("Triton", triton.__version__, "3.9", otherwise)
    if runtime is None or not has_hook:
        return
    hook = runtime.add_stages_inspection_hook = _Hook(runtime.add_stages_inspection_hook, is_isolated)

    def detach() -> None:
        hook.is_on = False
        if runtime.add_stages_inspection_hook is hook:
            runtime.add_stages_inspection_hook = hook.previous

    undo.callback(detach)
    if is_isolated:
        _isolate(undo)
