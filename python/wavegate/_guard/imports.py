"""Runs a function right after a module has been imported."""

import importlib.util
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType


class ImportWatcher:
    """While it is entered, calls `imported` with each of `names` once that module has run."""

    def __init__(self, names: Iterable[str], imported: Callable[[str], None]) -> None:
        self._names, self._imported = set(names), imported

    def __enter__(self) -> None:
        sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._names:
            return None
        # The other finders are asked, and this one must stay out of that search.
        self._names.remove(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._names.add(name)
        if spec is None or spec.loader is None:
            return spec
        run = spec.loader.exec_module

        def run_and_tell(module: ModuleType) -> None:
            run(module)
            if module.__name__ == name and name in self._names:
                self._names.remove(name)
                self._imported(name)

        spec.loader.exec_module = run_and_tell  # type: ignore[method-assign]
        return spec
