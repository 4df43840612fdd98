"""Attaches to Triton.

The AMD back end's stages are wrapped, which leaves the public stage hook to the user. Within those stages,
each function that calls the code generator or the assembler runs in a child.
"""

import collections
import operator
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import triton
from triton.backends.amd import compiler as back_end
from triton.runtime import errors

from .. import _native
from .._diagnostic import IllegalKernel
from .._hosts import triton_kernel
from .._hosts.findings import warn_untested
from .._hosts.patching import around, keep_apart
from .._hosts.triton_kernel import processor
from . import choices, triton_copies, triton_gpu_ir
from .child import Children
from .vetting import Compiler, Vetting, while_tuning

#: The functions in which LLVM may die, as the back end's module names them. Each release has some.
_GENERATORS = ["compile_amdgpu", "llvm.translate_to_asm", "llvm.translate_to_mir", "llvm.dump_sched_dag"]
_ASSEMBLERS = ["assemble_amdgcn", "amd.assemble_amdgcn"]


class _IllegalConfiguration(IllegalKernel, errors.OutOfResources):  # type: ignore[misc]
    """Triton's autotuner skips a configuration that raises `OutOfResources`."""


_IllegalConfiguration.__name__ = _IllegalConfiguration.__qualname__ = "IllegalKernel"
_IllegalConfiguration.__module__ = "wavegate"


class _Compilation(threading.local):
    """What this thread's compilation has come to."""

    #: The dictionary that Triton hands from stage to stage, which tells one compilation from the next.
    metadata: object = None
    vetting: Vetting | None = None
    #: Whether a stage of the AMD back end is running. Triton's other back ends share some of its functions.
    is_in_stage = False


_compilation = _Compilation()


@contextmanager
def _stage() -> Iterator[None]:
    _compilation.is_in_stage = True
    try:
        yield
    except IllegalKernel as illegal:
        raise _IllegalConfiguration(illegal.diagnostics) from None
    finally:
        _compilation.is_in_stage = False


def code_generator() -> Compiler:
    """The code generator of the Triton that is installed."""
    revision = getattr(back_end, "get_amd_codegen_revision", None)
    is_measured = revision is not None and revision() == _native.TRUNK_BUILD
    return Compiler("Triton", triton_kernel.nearest_llvm(triton.__version__), is_measured)


def _vet(ir: str, metadata: dict[str, Any], options: Any) -> Vetting:
    known = _compilation.vetting
    if known is None or _compilation.metadata is not metadata or known.ir != ir:
        known = Vetting(code_generator(), ir, processor(options.arch), options.warp_size)
    _compilation.metadata = metadata
    _compilation.vetting = known
    return known


def _keeping_triple(fixed: str, original: str) -> str:
    """Triton's LLVM may take the processor from the triple, which a fix may have made the classic one."""
    triple = re.search(r"(?m)^target triple.*", original)
    return re.sub(r"(?m)^target triple.*", triple[0], fixed) if triple else fixed


def _wrap_stages(undo: ExitStack, children: Children) -> None:
    @around(undo, back_end.HIPBackend, "make_llir")
    def lower(original: Callable[..., str], module: Any, metadata: dict[str, Any], options: Any) -> str:
        children.warm_up()
        text = str(module)
        target = processor(options.arch)
        with _stage():
            found = triton_gpu_ir.check(text, target)
            if found and children.run("triton_lowering", text, metadata, options).complains:
                raise IllegalKernel(found)
            ir = original(module, metadata, options)
            triton_copies.check(text, target)
            fixed = _vet(ir, metadata, options).fixed()
        return _keeping_triple(fixed, ir) if fixed else ir

    @around(undo, back_end.HIPBackend, "make_amdgcn")
    def generate(original: Callable[..., str], ir: str, metadata: dict[str, Any], options: Any) -> str:
        with _stage():
            _vet(ir, metadata, options)
            return original(ir, metadata, options)

    @around(undo, back_end.HIPBackend, "make_hsaco")
    def assemble(original: Callable[..., bytes], text: str, metadata: dict[str, Any], options: Any) -> bytes:
        if _compilation.metadata is not metadata:
            _compilation.vetting = None
        with _stage():
            code = original(text, metadata, options)
        if vetting := _compilation.vetting:
            vetting.warn()
            threads = metadata["num_warps"] * options.warp_size
            vetting.warn_of_limits(metadata["name"], threads, metadata.get("shared"))
        _compilation.metadata = _compilation.vetting = None
        return code


def _isolate(undo: ExitStack, children: Children, path: str) -> None:
    """Moves the function at `path` to a child, if this Triton has it."""
    holder, _, name = path.rpartition(".")
    owner = operator.attrgetter(holder)(back_end) if holder else back_end
    if not hasattr(owner, name):
        return

    @around(undo, owner, name)
    def in_child(original: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        if not _compilation.is_in_stage:
            return original(*arguments, **keywords)
        ending = children.run("triton_step", path, arguments, keywords)
        if _compilation.vetting:
            _compilation.vetting.judge(ending, ending.value if path in _ASSEMBLERS else None)
        elif ending.value is None:
            raise RuntimeError(f"Triton's assembler failed: {ending.printed}")
        return ending.value


def _separate_caches(undo: ExitStack) -> None:
    @around(undo, back_end.HIPBackend, "hash")
    def with_guard(original: Callable[[Any], str], backend: Any) -> str:
        return f"{original(backend)}-{choices.cache_key}"

    def empty_caches(function: Any) -> Any:
        return collections.defaultdict(function.create_binder)

    keep_apart(undo, triton.runtime.JITFunction, "device_caches", lambda: choices.cache_key, empty_caches)


def attach(undo: ExitStack) -> None:
    series = triton_kernel.series(triton.__version__)
    tested = "{}.{} to {}.{}".format(*triton_kernel.OLDEST, *triton_kernel.NEWEST)
    if series < triton_kernel.OLDEST:
        warn_untested("Triton", triton.__version__, tested, "it is not guarded")
        return
    if series > triton_kernel.NEWEST:
        warn_untested("Triton", triton.__version__, tested, "it is guarded as far as it resembles them")
    children = Children("Triton")
    undo.callback(children.close)
    _separate_caches(undo)
    _wrap_stages(undo, children)
    around(undo, triton.runtime.Autotuner, "_bench")(while_tuning)
    around(undo, triton.runtime.Autotuner, "warmup")(while_tuning)
    for path in _GENERATORS + _ASSEMBLERS:
        _isolate(undo, children, path)
