"""The simulated GPU itself: its properties, and the launches that it runs."""

import functools
import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple, NoReturn

from .. import _native
from .._decoded import DecodedKernel, NotSimulated
from .._diagnostic import Diagnostic, IllegalKernel
from .._guard.vetting import Compiler, Vetting
from .._hosts.findings import as_warning, warn_of
from .._hosts.flydsl_module import DeviceCode
from .._hosts.forks import no_fork
from .._wanted import listed, wanted
from . import memory
from .journal import Journal

Configs = Literal["first", "all"]
Sizes = tuple[int, int, int]

#: The code of the one finding that is made here and not by the simulator.
CONFIG_DISAGREES = "config-disagrees"
_FALSE_ASSUME = "false-assume"
#: The hosts name a file apart from its folder. A suite has many folders, so reports need the whole path.
_RELATIVE_FILE = re.compile(r'!DIFile\(filename: "([^/"][^"]*)", directory: "(/[^"]*)"')


class Trial:
    """Takes the place of the launches that an autotuner's configuration makes."""

    def __init__(self, runs: bool) -> None:
        #: If not, kernels are only compiled and loaded.
        self.runs = runs
        self.findings: list[Diagnostic] = []
        self.snapshot = memory.Snapshot()


trial: ContextVar[Trial | None] = ContextVar("trial", default=None)


class Kernel:
    """A kernel that a GPU has loaded."""

    def __init__(self, gpu: "Gpu", compiler: Compiler, code: DeviceCode, name: str) -> None:
        if code.target != gpu.processor:
            raise RuntimeError(f"`{name}` was compiled for {code.target}, and this GPU is {gpu.processor}")
        code = code._replace(ir=_RELATIVE_FILE.sub(r'!DIFile(filename: "\2/\1", directory: ""', code.ir))
        self.name = name
        self.target = code.target
        self.assumptions: Assumptions | None = None
        self.warnings = Vetting(compiler, *code).warnings()
        with no_fork():
            # The real compiler has taken it, so no table may refuse it.
            choices = wanted(code.target, code.wave, compiler.llvm)
            self.program = DecodedKernel(
                (f"<{compiler.host}'s LLVM IR>", code.ir), choices, name, check=False
            )


class Assumptions(NamedTuple):
    """What a kernel assumes, where its final IR no longer says so."""

    #: A kernel of one wave with the same parameters, which only tests them.
    tester: Kernel
    #: If so a failure is not certain, since the real kernel may write that memory first.
    reads_memory: bool


class Gpu:
    """One call of `simulate`."""

    def __init__(self, target: str, configs: Configs, allow: Iterable[str]) -> None:
        if configs not in ("first", "all"):
            raise ValueError(f"`configs` is first or all, not `{configs}`")
        self.properties = _native.gpu(target)
        self.processor = self.properties["processor"]
        self.target = target
        self.configs = configs
        self.allow = [code.lower() for code in listed(allow)]
        _native.check_codes([code for code in self.allow if code != CONFIG_DISAGREES])
        self.journal = Journal()
        #: While a CUDA graph is being captured, the calls that repeat its work.
        self.captured: list[Callable[[], object]] | None = None
        #: While PyTorch's profiler is on, the name and the seconds of each launch.
        self.profiled: list[tuple[str, float]] | None = None

    def launch(
        self,
        kernel: Kernel,
        arguments: Sequence[Any],
        storages: dict[str, Any],
        shape: tuple[Sizes, Sizes, int],
    ) -> None:
        """Runs `kernel` with the grid, block and dynamic LDS of `shape`. `storages` are its arguments', by name."""
        __tracebackhide__ = True
        if kernel.target != self.processor:
            raise RuntimeError(
                f"`{kernel.name}` was loaded for {kernel.target}, and this GPU is {self.processor}"
            )
        trying = trial.get()
        if trying is not None and not trying.runs:
            # An empty grid runs nothing, and still refuses a workgroup that the GPU cannot hold.
            self.run(kernel, arguments, [], ((0, 1, 1), *shape[1:]))
            return
        reachable = memory.reachable(storages, kernel.program.follows_pointers)
        if trying is not None:
            trying.snapshot.add(storage for _, storage in reachable)
        elif self.captured is not None:
            self.captured.append(functools.partial(self.launch, kernel, arguments, storages, shape))
        findings = self._false_assumptions(kernel, arguments, reachable, shape[0])
        findings += self.run(kernel, arguments, reachable, shape)
        self.journal.launches += 1
        self.report(kernel.warnings + findings)

    def _false_assumptions(
        self, kernel: Kernel, arguments: Sequence[Any], reachable: list[tuple[str, Any]], grid: Sizes
    ) -> list[Diagnostic]:
        __tracebackhide__ = True
        if kernel.assumptions is None:
            return []
        tester, reads_memory = kernel.assumptions
        findings = self.run(tester, arguments, reachable, (grid, (self.properties["wave"], 1, 1), 0))
        false = [found for found in findings if found.code == _FALSE_ASSUME]
        return list(map(as_warning, false)) if reads_memory else false

    def run(
        self,
        kernel: Kernel,
        arguments: Sequence[Any],
        reachable: list[tuple[str, Any]],
        shape: tuple[Sizes, Sizes, int],
    ) -> list[Diagnostic]:
        """Runs `kernel` within the budget, and returns its hazards."""
        __tracebackhide__ = True
        grid, block, lds = shape
        allocations = [memory.allocation(name, storage) for name, storage in reachable]
        start = time.perf_counter()
        try:
            outcome = kernel.program.launch(
                arguments, allocations, grid=grid, block=block, lds=lds, seconds=self.journal.seconds_left()
            )
        except NotSimulated as error:
            self.journal.not_simulated = str(error)
            raise
        sys.stdout.write(outcome.printed)
        if outcome.is_out_of_time:
            # What was found before the time ran out still holds.
            self.report(outcome.diagnostics)
            self.journal.run_out()
        seconds = time.perf_counter() - start
        self.journal.spend(seconds)
        if self.profiled is not None:
            self.profiled.append((kernel.name, seconds))
        return list(outcome.diagnostics)

    def report(self, findings: Iterable[Diagnostic]) -> None:
        """Warns of each new warning, and raises if there is an error."""
        __tracebackhide__ = True
        kept = [found for found in findings if found.code not in self.allow]
        if not kept:
            return
        if (trying := trial.get()) is not None:
            trying.findings += kept
            return
        warn_of(found for found in self.journal.record(kept) if found.severity != "error")
        if any(found.severity == "error" for found in kept):
            raise IllegalKernel(kept)

    def lacks(self, what: str) -> NoReturn:
        """Says that `what` is not simulated."""
        __tracebackhide__ = True
        self.journal.not_simulated = f"the simulated GPU has no {what}"
        raise NotSimulated(self.journal.not_simulated)


_current: Gpu | None = None


def choose(gpu: Gpu | None) -> None:
    global _current
    _current = gpu


def current() -> Gpu:
    if _current is None:
        raise RuntimeError("this belongs to a simulated GPU that has been removed")
    return _current
