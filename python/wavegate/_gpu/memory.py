"""Which of PyTorch's storages are the GPU's.

All of them lie in host memory. Each carries a mark, so views and aliases agree, and `param.data = ...` moves
a tensor. Nothing here imports PyTorch.
"""

import enum
import weakref
from collections.abc import Iterable
from typing import Any

from .. import _native
from .._launch_arguments import Allocation

#: `torch.empty` is left untouched above this size, so that a huge workspace costs nothing.
_MOST_UNWRITTEN_BYTES = 64 << 20


class Side(enum.Enum):
    HOST = enum.auto()
    #: Host memory that kernels can reach.
    PINNED = enum.auto()
    GPU = enum.auto()


class Usage:
    """The bytes that live storages hold on the GPU."""

    now = 0
    peak = 0


#: The storages that kernels can reach, with their bytes on the GPU, by `id`.
_visible: dict[int, tuple["weakref.ref[Any]", int]] = {}


def side_of(storage: Any) -> Side | None:
    side: Side | None = getattr(storage, "_wavegate_side", None)
    return side


def mark(storage: Any, side: Side) -> None:
    """Puts `storage`, or a tensor that has none, on `side`."""
    storage._wavegate_side = side
    key = id(storage)
    _forget(key)
    if side is not Side.HOST and not hasattr(storage, "dtype"):
        size = storage.nbytes() if side is Side.GPU else 0
        _visible[key] = weakref.ref(storage, lambda _: _forget(key)), size
        Usage.now += size
        Usage.peak = max(Usage.peak, Usage.now)


def _forget(key: int) -> None:
    _, size = _visible.pop(key, (None, 0))
    Usage.now -= size


def mark_unwritten(storage: Any) -> None:
    """Lets the simulator tell which parts of a new storage nothing has written."""
    if 0 < storage.nbytes() <= _MOST_UNWRITTEN_BYTES:
        _native.mark_unwritten(storage.data_ptr(), storage.nbytes())
        storage._wavegate_may_be_unwritten = True


def visible() -> list[Any]:
    storages = (reference() for reference, _ in list(_visible.values()))
    return [storage for storage in storages if storage is not None]


def storage_at(address: int) -> Any | None:
    """The storage that holds `address`, or else the one that ends there."""
    ending = None
    for storage in visible():
        offset = address - storage.data_ptr()
        if 0 <= offset < storage.nbytes():
            return storage
        if offset == storage.nbytes():
            ending = storage
    return ending


def reachable(named: dict[str, Any], follows_pointers: bool) -> list[tuple[str, Any]]:
    """The storages that a launch may touch, each once and with a name for reports.

    A kernel that takes no address from memory gets only its arguments, so that an access which strays
    into another tensor is seen.
    """
    chosen: dict[int, tuple[str, Any]] = {}
    for name, storage in named.items():
        chosen.setdefault(id(storage), (name, storage))
    for storage in visible() if follows_pointers else ():
        chosen.setdefault(id(storage), ("a tensor that is no argument", storage))
    return [(name, storage) for name, storage in chosen.values() if storage.nbytes() and storage.data_ptr()]


def allocation(name: str, storage: Any) -> Allocation:
    may_be_unwritten = getattr(storage, "_wavegate_may_be_unwritten", False)
    return Allocation(storage.data_ptr(), storage.nbytes(), name, True, may_be_unwritten)


class Snapshot:
    """The contents of some storages, to be put back."""

    def __init__(self) -> None:
        self._copies: dict[int, tuple[Any, Any]] = {}

    def add(self, storages: Iterable[Any]) -> None:
        for storage in storages:
            if id(storage) not in self._copies:
                self._copies[id(storage)] = storage, storage.clone()

    def restore(self) -> None:
        for storage, copy in self._copies.values():
            storage.copy_(copy)
