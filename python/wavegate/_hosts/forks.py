"""Keeps a fork from falling into a native call of another thread.

The native half reads its tables once, under a lock. A process that is forked meanwhile would wait for ever.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_changed = threading.Condition()
_callers: list[int] = []


@contextmanager
def no_fork() -> Iterator[None]:
    """A fork in another thread waits for the end of this block."""
    with _changed:
        _callers.append(threading.get_ident())
    try:
        yield
    finally:
        with _changed:
            _callers.remove(threading.get_ident())
            _changed.notify_all()


def _before_fork() -> None:
    _changed.acquire()
    _changed.wait_for(lambda: set(_callers) <= {threading.get_ident()})


os.register_at_fork(before=_before_fork, after_in_parent=_changed.release, after_in_child=_changed.release)
