"""A child process in which a host's code generator may die.

The parent sends the name of a function in `steps`, and its arguments. Run as a program, this is the child.
"""

import os
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

#: How long one step may take, in seconds, unless `WAVEGATE_TIMEOUT` says otherwise.
_TIME_LIMIT = 1800.0
_PRINTED_BYTES = 1 << 24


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


class Child:
    """Runs one host's steps. It starts at once, and again after each death."""

    def __init__(self, host: str) -> None:
        self._host, self._lock = host, threading.Lock()
        self._start()

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        self._printed, self._owner = tempfile.TemporaryFile("a+b"), os.getpid()
        paths = os.pathsep.join(os.path.abspath(path) for path in sys.path)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, self._host],
                stdin=theirs.fileno(),
                stdout=self._printed,
                stderr=self._printed,
                env={**os.environ, "PYTHONPATH": paths, "LLVM_DISABLE_SYMBOLIZATION": "1"},
                start_new_session=True,
            )
        self._connection = Connection(ours.detach())

    def stop(self) -> int:
        """Ends the child, and returns its shell status. A forked parent leaves it to its owner."""
        self._connection.close()
        if self._owner != os.getpid():
            return 0
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        status = self._process.wait()
        return 128 - status if status < 0 else status

    def close(self) -> None:
        self.stop()
        self._printed.close()

    def run(self, step: str, *arguments: Any) -> Ending:
        """Runs `step` in the child."""
        with self._lock:
            if self._owner != os.getpid() or self._connection.closed or self._process.poll() is not None:
                self.close()
                self._start()
            value, died, remark = None, None, ""
            limit = float(os.environ.get("WAVEGATE_TIMEOUT", _TIME_LIMIT))
            try:
                self._connection.send((step, arguments, dict(os.environ), os.getcwd()))
                if self._connection.poll(limit):
                    value, remark = self._connection.recv()
                else:
                    died, remark = self.stop(), f"the compiler did not finish in {limit:g} s"
            except (EOFError, ConnectionError):
                died = self.stop()
            except BaseException:
                self.stop()
                raise
            self._printed.seek(0)
            printed = self._printed.read(_PRINTED_BYTES).decode(errors="replace")
            self._printed.truncate(0)
            return Ending(value, died, printed + remark)


def _serve(host: str) -> None:
    from . import steps

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    connection, parent = Connection(os.dup(0)), os.getppid()

    def end_with_parent() -> None:
        while os.getppid() == parent:
            threading.Event().wait(0.5)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=end_with_parent, daemon=True).start()
    steps.warm_up(host)
    while True:
        try:
            step, arguments, environment, folder = connection.recv()
        except EOFError:
            os._exit(0)
        for name in os.environ.keys() - environment.keys() - {"LLVM_DISABLE_SYMBOLIZATION"}:
            del os.environ[name]
        os.environ.update(environment.items() - os.environ.items())
        try:
            os.chdir(folder)
            reply = getattr(steps, step)(*arguments), ""
        except Exception as error:
            reply = None, f"error: {error}"
        sys.stdout.flush()
        connection.send(reply)


if __name__ == "__main__":
    _serve(sys.argv[1])
