"""What became of the tests on one target."""

import collections
import dataclasses
from typing import Any

from .._diagnostic import Diagnostic, distinct, from_json, to_json

OVER_BUDGET = "over budget"
NOT_SIMULATED = "not simulated"
#: From the gravest. A test has the gravest outcome of its phases.
OUTCOMES = ["error", "failed", NOT_SIMULATED, OVER_BUDGET, "skipped", "xfailed", "passed"]


@dataclasses.dataclass
class Activity:
    """What the GPU did for a test. It travels from a worker on pytest's report, as plain data."""

    launches: int = 0
    seconds: float = 0.0
    #: `OVER_BUDGET` or `NOT_SIMULATED`, if the test was skipped for that.
    stopped: str | None = None
    findings: list[Diagnostic] = dataclasses.field(default_factory=list)

    def plain(self) -> dict[str, Any]:
        return {**vars(self), "findings": to_json(self.findings)}

    @classmethod
    def of(cls, plain: dict[str, Any]) -> "Activity":
        return cls(**{**plain, "findings": from_json(plain["findings"])})


@dataclasses.dataclass
class Test:
    outcome: str = "passed"
    #: Why it was skipped, or the first line of its failure.
    reason: str | None = None
    activity: Activity = dataclasses.field(default_factory=Activity)


@dataclasses.dataclass
class Results:
    target: str
    #: By pytest's node id.
    tests: dict[str, Test] = dataclasses.field(default_factory=dict)
    #: What was found while test modules were imported.
    early_findings: list[Diagnostic] = dataclasses.field(default_factory=list)

    def counts(self) -> dict[str, int]:
        counted = collections.Counter(test.outcome for test in self.tests.values())
        return {outcome: counted[outcome] for outcome in reversed(OUTCOMES)}

    def findings(self) -> list[Diagnostic]:
        of_tests = (found for test in self.tests.values() for found in test.activity.findings)
        return distinct([*self.early_findings, *of_tests])
