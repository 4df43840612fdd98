"""What a simulated GPU has done for one test, and the time that it may still take."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NoReturn

from .._diagnostic import Diagnostic


@dataclass
class Journal:
    #: In seconds, for launches and for PyTorch's ops on the GPU together.
    budget: float | None = None
    #: What is raised once it is spent.
    stop: type[BaseException] = TimeoutError
    seconds: float = 0.0
    launches: int = 0
    is_over_budget: bool = False
    #: The last thing that was asked for and is not simulated.
    not_simulated: str | None = None
    _findings: dict[object, Diagnostic] = field(default_factory=dict)

    @property
    def findings(self) -> list[Diagnostic]:
        return list(self._findings.values())

    @property
    def budget_reason(self) -> str:
        return f"over its budget of {self.budget:g} s of simulation"

    def record(self, findings: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Keeps the first finding of each kind at each place, and returns those that are new."""
        new = []
        for found in findings:
            key = found.code, found.severity, found.function, found.source or found.ir
            if key not in self._findings:
                self._findings[key] = found
                new.append(found)
        return new

    def seconds_left(self) -> float | None:
        if self.budget is None:
            return None
        if self.seconds >= self.budget:
            self.run_out()
        return self.budget - self.seconds

    def spend(self, seconds: float) -> None:
        self.seconds += seconds

    def run_out(self) -> NoReturn:
        __tracebackhide__ = True
        self.is_over_budget = True
        self.seconds = max(self.seconds, self.budget or 0.0)
        raise self.stop(self.budget_reason)
