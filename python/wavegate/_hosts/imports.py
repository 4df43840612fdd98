"""Runs a function once a module has been imported."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib.machinery import ModuleSpec
from types import ModuleType


def when_imported(undo: ExitStack, name: str, action: Callable[[], None]) -> None:
    """Calls `action` now if the module `name` is there, else right after its import, until `undo` closes."""
    if sys.modules.get(name) is not None:
        action()
        return
    watcher = _Watcher(name, action)
    sys.meta_path.insert(0, watcher)
    undo.callback(watcher.stop)


class _Watcher:
    """A finder that finds nothing itself, and extends the loader that the later finders choose."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self._name = name
        self._action = action
        self._is_waiting = True

    def stop(self) -> None:
        self._is_waiting = False
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name or not self._is_waiting:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        answers = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, answers), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_act(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name and self._is_waiting:
                self._is_waiting = False
                self._action()

        spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec
