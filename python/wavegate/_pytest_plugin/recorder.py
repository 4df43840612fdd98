"""Gives each test its budget, turns what cannot be simulated into a skip, and gathers the results."""

import math
from collections.abc import Callable, Generator
from typing import Any

import pytest

from .._decoded import NotSimulated
from .._gpu import device
from .._gpu.journal import Journal
from . import summary
from .results import NOT_SIMULATED, OUTCOMES, OVER_BUDGET, Activity, Results, Test


class Recorder:
    """The plugin of one target's session. Under `pytest-xdist` each worker has one, and so has their controller."""

    def __init__(self, target: str, budget: float) -> None:
        #: Is given the results when the session ends.
        self.finished: Callable[[Results], None] = lambda _: None
        self._results = Results(target)
        self._budget = None if math.isinf(budget) else budget
        self._gpu = device.current()

    def pytest_report_header(self) -> str:
        return f"wavegate: a simulated {self._results.target} ({self._gpu.properties['name']})"

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        self._gpu.journal.not_simulated = None
        report = yield
        if report.failed and (reason := self._gpu.journal.not_simulated):
            report.outcome = "skipped"
            report.longrepr = (str(collector.path), 1, f"Skipped: {NOT_SIMULATED}: {reason}")
            report.wavegate = Activity(stopped=NOT_SIMULATED).plain()
        return report

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._note(report, "error" if report.failed else "skipped")

    def pytest_collection_finish(self) -> None:
        self._results.early_findings = self._gpu.journal.findings

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        self._gpu.journal = Journal(self._budget, pytest.skip.Exception)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, None, None]:
        self._gpu.journal.budget = None
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
        report = yield
        journal = self._gpu.journal
        activity = Activity(journal.launches, journal.seconds, None, journal.findings)
        has_hazard = report.failed and any(found.severity == "error" for found in activity.findings)
        stop = None if call.when == "teardown" or has_hazard else _stop(journal, call)
        # The test may have caught the exception, and must not pass for that.
        if stop is not None:
            activity.stopped, reason = stop
            report.outcome = "skipped"
            report.longrepr = (str(item.path), (item.location[1] or 0) + 1, f"Skipped: {reason}")
            vars(report).pop("wasxfail", None)
        report.wavegate = activity.plain()
        return report

    def pytest_runtest_logreport(self, report: Any) -> None:
        if hasattr(report, "wasxfail") and report.skipped:
            self._note(report, "xfailed")
        elif report.failed and report.when in ("setup", "teardown"):
            self._note(report, "error")
        else:
            self._note(report, report.outcome)

    def _note(self, report: Any, outcome: str) -> None:
        test = self._results.tests.setdefault(report.nodeid, Test())
        if hasattr(report, "wavegate"):
            test.activity = Activity.of(report.wavegate)
            outcome = test.activity.stopped or outcome
        if outcome in OUTCOMES and OUTCOMES.index(outcome) < OUTCOMES.index(test.outcome):
            test.outcome = outcome
            test.reason = _reason(report)

    def pytest_sessionfinish(self) -> None:
        self.finished(self._results)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("wavegate")
        for line in summary.of_one_target(self._results):
            terminalreporter.write_line(line)


def _stop(journal: Journal, call: Any) -> tuple[str, str] | None:
    """The outcome and the reason, if the simulation of this test did not finish."""
    if journal.is_over_budget:
        return OVER_BUDGET, journal.budget_reason
    if journal.not_simulated is not None:
        return NOT_SIMULATED, f"{NOT_SIMULATED}: {journal.not_simulated}"
    # A fixture of a wider scope raises the same for each later test.
    if call.excinfo is not None and isinstance(call.excinfo.value, NotSimulated):
        return NOT_SIMULATED, f"{NOT_SIMULATED}: {call.excinfo.value}"
    return None


def _reason(report: Any) -> str | None:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2]).removeprefix("Skipped: ")
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message).partition("\n")[0] if crash else None
