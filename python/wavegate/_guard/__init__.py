"""Makes Triton and FlyDSL raise `IllegalKernel` instead of dying or yielding a broken binary."""

import importlib
import sys
import threading
from contextlib import ExitStack
from types import TracebackType

from . import choices
from .imports import ImportWatcher

#: The module whose import means that a host is in use, and the module here that attaches to it.
_HOSTS = {"triton": "triton_host", "flydsl.compiler": "flydsl_host"}

_lock = threading.RLock()
_attached: ExitStack | None = None


class Guard:
    """What `guard` returns. Leaving its `with` block, or `remove`, undoes what that call did."""

    def __init__(self, undo: ExitStack) -> None:
        self._undo = undo

    def remove(self) -> None:
        """Detaches the guard, unless it was already on when this one was made."""
        with _lock:
            self._undo.close()

    def __enter__(self) -> "Guard":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.remove()


def _forget() -> None:
    global _attached
    _attached = None


def guard(*, fix: bool = False, from_target: str | None = None) -> Guard:
    """From now on Triton and FlyDSL raise `IllegalKernel` for a kernel that cannot be compiled soundly.

    It attaches to each host when that is imported, before or after this call. Calling it again changes
    nothing but the choices that it gives. As a context manager, it lasts for the block.

    With `fix`, a kernel that `wavegate.fix` can make legal is rewritten instead. `from_target` names the
    target whose wave size its copies were written for.
    """
    global _attached
    with _lock:
        undo = ExitStack()
        if fix or from_target:
            undo.enter_context(choices.fixing(fix, from_target))
        if _attached is not None:
            return Guard(undo)
        _attached = undo
        undo.callback(_forget)

        def attach(name: str) -> None:
            with _lock:
                if undo is _attached:
                    importlib.import_module(f".{_HOSTS[name]}", __name__).attach(undo)

        undo.enter_context(ImportWatcher([name for name in _HOSTS if name not in sys.modules], attach))
        for name in [name for name in _HOSTS if name in sys.modules]:
            attach(name)
        return Guard(undo)
