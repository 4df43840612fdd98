"""What the guard that is on was asked to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from .. import _native

fix = False
from_target: str | None = None


@contextmanager
def fixing(wanted: bool, written_for: str | None) -> Iterator[None]:
    global fix, from_target
    before, (fix, from_target) = (fix, from_target), (wanted, written_for)
    try:
        yield
    finally:
        fix, from_target = before


def cache_key() -> str:
    """Joins each host's cache key, so that nothing compiled without this very guard is served."""
    return f"wavegate-{_native.VERSION}" + (f"-fix-{from_target}" if fix else "")
