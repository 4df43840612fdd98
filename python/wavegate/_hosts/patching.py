"""Changes to a host's modules and classes. Each lasts until an `ExitStack` closes."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

_MISSING = object()


def replace(undo: ExitStack, owner: Any, name: str, value: Any) -> None:
    """Sets an attribute. If somebody else has set it since, theirs stays."""
    before = vars(owner).get(name, _MISSING)
    setattr(owner, name, value)

    def restore() -> None:
        if vars(owner).get(name, _MISSING) is not value:
            return
        if before is _MISSING:
            delattr(owner, name)
        else:
            setattr(owner, name, before)

    undo.callback(restore)


def around(undo: ExitStack, owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """A decorator that puts a function in the place of another, and gives it that one as first argument.

    A reference that outlives `undo` calls the original again.
    """

    def install(replacement: Callable[..., Any]) -> None:
        is_static = isinstance(inspect.getattr_static(owner, name), staticmethod | classmethod)
        original = getattr(owner, name)
        chosen = [functools.partial(replacement, original)]

        @functools.wraps(original)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            __tracebackhide__ = True
            return chosen[-1](*arguments, **keywords)

        replace(undo, owner, name, staticmethod(wrapper) if is_static else wrapper)
        undo.callback(chosen.append, original)

    return install


def share_replacement(undo: ExitStack, owner: Any, name: str) -> None:
    """Gives the function that `around` installed to every module that imported the original by name."""
    wrapper = getattr(owner, name)
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get(name) is wrapper.__wrapped__:
            replace(undo, module, name, wrapper)


def keep_apart(
    undo: ExitStack, owner: type, name: str, key: Callable[[], str], new: Callable[[Any], Any]
) -> None:
    """Gives each instance one value of the attribute `name` for each `key()`, made by `new(instance)`.

    This separates a host's in-memory caches. The plain value is left as it is, and is seen again afterwards.
    """

    def get(instance: Any) -> Any:
        slot = f"{name} for {key()}"
        values = vars(instance)
        if slot not in values:
            values[slot] = new(instance)
        return values[slot]

    def put(instance: Any, value: Any) -> None:
        values = vars(instance)
        values[f"{name} for {key()}"] = value
        values.setdefault(name, new(instance))

    replace(undo, owner, name, property(get, put))


def set_variable(undo: ExitStack, name: str, value: str) -> None:
    """Sets an environment variable."""
    before = os.environ.get(name)
    os.environ[name] = value

    def restore() -> None:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before

    undo.callback(restore)
