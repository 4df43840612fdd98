"""Child processes in which a host's code generator may die.

The parent sends the name of a function in `steps`, and its arguments. `steps` is the child's program.
"""

import contextlib
import math
import os
import signal
import socket
import subprocess
import sys
import tempfile
import weakref
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from .._hosts.errors import MachineFault

#: How long one step may take, in seconds, unless `WAVEGATE_TIMEOUT` says otherwise.
_TIME_LIMIT = 1800.0
#: The longest wait that `poll` takes, in seconds.
_LONGEST_WAIT = 2_000_000.0
_PRINTED_BYTES = 1 << 24
#: The signals that no crash raises.
_FROM_OUTSIDE = {signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGXCPU, signal.SIGXFSZ}


class Ending(NamedTuple):
    """How a step ended."""

    value: Any
    #: The shell status with which the child died, if it did.
    died: int | None
    #: What it printed, and the message of any exception as an error.
    printed: str

    @property
    def complains(self) -> bool:
        return self.died is not None or "error" in self.printed


class _Killed(MachineFault):
    """Something outside ended a child."""


class Children:
    """Runs one host's steps. There is a child for each step under way, and idle ones are kept."""

    def __init__(self, host: str) -> None:
        self._host = host
        # `append` and `pop` are atomic, so there is no lock that a fork could leave held.
        self._idle: list[_Child] = []
        self._is_closed = False

    def warm_up(self) -> None:
        """Lets a child load the host while this process is busy with the front end."""
        if not self._idle:
            self._idle.append(_Child(self._host))

    def run(self, step: str, *arguments: Any) -> Ending:
        """Runs `step` in a child. One that is killed from outside is replaced once."""
        try:
            return self._attempt(step, arguments)
        except _Killed:
            return self._attempt(step, arguments)

    def _attempt(self, step: str, arguments: tuple[Any, ...]) -> Ending:
        limit = _time_limit()
        child = self._take()
        try:
            return child.run(step, arguments, limit)
        finally:
            if child.is_usable and not self._is_closed:
                self._idle.append(child)
            else:
                child.close()

    def _take(self) -> "_Child":
        with contextlib.suppress(IndexError):
            while not (child := self._idle.pop()).is_usable:
                child.close()
            return child
        return _Child(self._host)

    def close(self) -> None:
        self._is_closed = True
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().close()


class _Child:
    def __init__(self, host: str) -> None:
        self._host = host
        self._is_ready = False
        self._printed = tempfile.TemporaryFile("a+b", dir=_temporary_folder())
        self._owner = os.getpid()
        ours, theirs = socket.socketpair()
        self._connection = Connection(ours.detach())
        environment = {**os.environ, "PYTHONPATH": _module_path(), "LLVM_DISABLE_SYMBOLIZATION": "1"}
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.steps", host],
                stdin=theirs.fileno(),
                stdout=self._printed,
                stderr=self._printed,
                cwd="/",
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise MachineFault(f"cannot start a process for {host}'s compiler: {error}") from None
        finally:
            theirs.close()
        self.close = weakref.finalize(self, _end, self._process, self._owner, self._connection, self._printed)

    @property
    def is_usable(self) -> bool:
        """Whether it is alive and ours. A forked process leaves its parent's children alone."""
        return self._owner == os.getpid() and self._process.poll() is None

    def run(self, step: str, arguments: tuple[Any, ...], limit: float) -> Ending:
        request = step, arguments, {**os.environ, "TMPDIR": _temporary_folder()}, _working_folder()
        try:
            if not self._is_ready:
                self._is_ready = self._connection.recv()
            self._connection.send(request)
            if not self._connection.poll(limit):
                died = _stop(self._process)
                return Ending(None, died, f"{self._take_printed()}the compiler did not finish in {limit:g} s")
            value, remark = self._connection.recv()
        except (EOFError, OSError):
            return self._death()
        except BaseException:
            _stop(self._process)
            raise
        printed = self._take_printed()
        if isinstance(value, MachineFault):
            raise value
        return Ending(value, None, printed + remark)

    def _death(self) -> Ending:
        # Python closes the socket before it exits, so the status may take a moment.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=10)
        status = _stop(self._process)
        if status - 128 in _FROM_OUTSIDE:
            raise _Killed(
                f"{self._host}'s compiler was killed from outside by {signal.Signals(status - 128).name}; "
                "the machine may be out of memory"
            )
        if not self._is_ready:
            raise MachineFault(f"{self._host}'s compiler did not start: {self._take_printed()}")
        return Ending(None, status, self._take_printed())

    def _take_printed(self) -> str:
        self._printed.seek(0)
        printed = self._printed.read(_PRINTED_BYTES).decode(errors="replace")
        self._printed.truncate(0)
        return printed


def _stop(process: "subprocess.Popen[bytes]") -> int:
    """Ends a child with whatever it started, and returns its shell status."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    status = process.wait()
    return 128 - status if status < 0 else status


def _end(process: "subprocess.Popen[bytes]", owner: int, *files: Any) -> None:
    if owner == os.getpid():
        _stop(process)
        for file in files:
            file.close()


def _time_limit() -> float:
    given = os.environ.get("WAVEGATE_TIMEOUT")
    if not given:
        return _TIME_LIMIT
    try:
        seconds = float(given)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise MachineFault(f"WAVEGATE_TIMEOUT is a positive number of seconds, not `{given}`")
    return min(seconds, _LONGEST_WAIT)


def _temporary_folder() -> str:
    """Python's choice, which passes over a `TMPDIR` that is missing. LLVM's would not."""
    try:
        folder = tempfile.gettempdir()
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise MachineFault(f"cannot write in the temporary folder, which TMPDIR chooses: {error}") from None
    return folder


def _working_folder() -> str:
    """The current folder, or the root if it has been deleted."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return "/"


def _module_path() -> str:
    here = _working_folder()
    return os.pathsep.join(os.path.join(here, path) for path in sys.path)
