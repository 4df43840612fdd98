"""Makes Triton and FlyDSL raise `IllegalKernel` instead of dying or yielding a broken binary."""

import functools
import importlib
from collections.abc import Callable
from contextlib import ExitStack
from types import TracebackType
from typing import Literal

from .._hosts.imports import when_imported
from .._hosts.layers import Layers, repeat_in_workers
from . import choices
from .choices import Choices

#: The module whose import means that a host is in use, and the module here that attaches to it.
_HOSTS = {
    "triton": "triton_host",
    "flydsl.runtime.device": "flydsl_target",
    "flydsl.compiler": "flydsl_host",
}


def _attach(undo: ExitStack) -> None:
    def attach_to(adapter: str) -> None:
        importlib.import_module(f".{adapter}", __name__).attach(undo)

    for host, adapter in _HOSTS.items():
        when_imported(undo, host, functools.partial(attach_to, adapter))
    repeat_in_workers(undo, "wavegate's guards", _repetition)


def _repetition() -> list[Callable[[], object]]:
    # A simulated GPU brings its own guard.
    return [functools.partial(Guard, each) for each in _guards.live if not each.simulated]


_guards: Layers[Choices] = Layers(_attach, lambda: choices.settle(_guards.live))


class Guard:
    """What `guard` returns. Leaving its `with` block, or `remove`, undoes what that call did."""

    def __init__(self, chosen: Choices) -> None:
        self._choices = chosen
        _guards.add(chosen)

    def remove(self) -> None:
        """Ends this guard. The hosts stay guarded while there is another."""
        _guards.remove(self._choices)

    def __enter__(self) -> "Guard":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.remove()


def guard(
    *, fix: bool = False, from_target: str | None = None, fp8: Literal["keep", "native"] = "keep"
) -> Guard:
    """From now on Triton and FlyDSL raise `IllegalKernel` for a kernel that cannot be compiled soundly.

    It attaches to each host when that is imported, before or after this call, and covers all threads and
    the workers of `multiprocessing`. Calling it again changes nothing but the choices that it gives. As a
    context manager, it lasts for the block.

    With `fix`, a kernel that `wavegate.fix` can make legal is rewritten instead. With `from_target` too, a
    FlyDSL kernel is traced for that target, which it was written for, and ported. `fp8` is as for `fix`.
    """
    return Guard(Choices(fix, from_target, fp8))
