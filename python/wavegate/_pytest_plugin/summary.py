"""The lines that end a run."""

import collections
from collections.abc import Iterator

from .._diagnostic import Diagnostic
from .results import NOT_SIMULATED, OVER_BUDGET, Results


def _counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count} {noun}{'' if count == 1 else plural}"


def _totals(results: Results) -> str:
    outcomes = [f"{count} {outcome}" for outcome, count in results.counts().items() if count]
    launches = sum(test.activity.launches for test in results.tests.values())
    return f"{results.target}: {', '.join(outcomes) or 'no tests'}; {_counted(launches, 'launch', 'es')}"


def _headline(found: Diagnostic) -> str:
    return f"{found.source or found.function or found.ir}: {found.severity}[{found.code}]"


def of_one_target(results: Results) -> Iterator[str]:
    yield _totals(results)
    counts = results.counts()
    if counts[OVER_BUDGET]:
        tests = _counted(counts[OVER_BUDGET], "test")
        yield f"{tests} skipped for the budget of simulation time, which --wavegate-budget sets"
    reasons = (test.reason for test in results.tests.values() if test.outcome == NOT_SIMULATED)
    for reason, count in collections.Counter(reasons).most_common():
        yield f"{_counted(count, 'test')} skipped, {reason}"

    messages = {_headline(found): found.message for found in reversed(results.findings())}
    tests_with = collections.Counter(
        headline
        for test in results.tests.values()
        for headline in {_headline(found) for found in test.activity.findings}
    )
    for headline, message in sorted(messages.items()):
        where = _counted(tests_with[headline], "test") if tests_with[headline] else "an import"
        yield f"{headline}: {message} (in {where})"


def of_several_targets(all_results: list[Results]) -> Iterator[str]:
    """A table of the tests that did not pass everywhere, by target, and then each target's lines."""
    names = dict.fromkeys(name for results in all_results for name in results.tests)
    rows = [[results.target for results in all_results] + ["test"]]
    for name in names:
        outcomes = [results.tests[name].outcome if name in results.tests else "-" for results in all_results]
        if set(outcomes) != {"passed"}:
            rows.append([*outcomes, name])
    if len(rows) > 1:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            yield "  ".join(map(str.ljust, row, widths)).rstrip()
    yield f"{_counted(len(names) - len(rows) + 1, 'test')} passed on every target"
    for results in all_results:
        yield from of_one_target(results)
