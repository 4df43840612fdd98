"""An attachment that lasts while anybody holds it, whatever the threads and the order of release."""

import functools
import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Generic, TypeVar

from .imports import when_imported
from .patching import around

T = TypeVar("T")


class Layers(Generic[T]):
    """The values that are in force. `attach` runs when the first comes, and is undone when the last goes."""

    def __init__(self, attach: Callable[[ExitStack], None], changed: Callable[[], None]) -> None:
        #: The oldest first.
        self.live: tuple[T, ...] = ()
        self._attach = attach
        self._changed = changed
        self._undo = ExitStack()
        self._new_lock()
        os.register_at_fork(after_in_child=self._new_lock)

    def _new_lock(self) -> None:
        self._lock = threading.RLock()

    def add(self, value: T) -> None:
        with self._lock:
            self.live = (*self.live, value)
            try:
                self._changed()
                if len(self.live) == 1:
                    self._attach(self._undo)
            except BaseException:
                self.remove(value)
                raise

    def remove(self, value: T) -> None:
        """Takes that very object away, if it is still there."""
        with self._lock:
            others = tuple(each for each in self.live if each is not value)
            if not others:
                self._undo.close()
            self.live = others
            self._changed()


def repeat_in_workers(undo: ExitStack, name: str, calls: Callable[[], list[Callable[[], object]]]) -> None:
    """Makes each `spawn` or `forkserver` worker run `calls()` before it imports the program.

    A worker first unpickles its preparation data, and ignores the keys that it does not know.
    """

    def attach() -> None:
        spawn = sys.modules["multiprocessing.spawn"]

        @around(undo, spawn, "get_preparation_data")
        def with_calls(original: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
            data = original(*arguments)
            find_wavegate: Callable[[], object] = functools.partial(
                spawn.prepare, {"sys_path": data["sys_path"]}
            )
            data[name] = [_CalledWhenUnpickled(call) for call in [find_wavegate, *calls()]]
            return data

    when_imported(undo, "multiprocessing.spawn", attach)


class _CalledWhenUnpickled:
    def __init__(self, call: Callable[[], object]) -> None:
        self._call = call

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call, ()
