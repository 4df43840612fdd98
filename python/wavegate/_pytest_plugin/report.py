"""The report of a run, as JSON or SARIF."""

import json
import os
from typing import Any

from .. import _native
from .._diagnostic import json_form
from .results import Results, Test

_VERSION = 1


def check_path(path: str) -> None:
    """Refuses a path before the run, and not after it."""
    if not path.lower().endswith((".json", ".sarif")):
        raise ValueError(f"the name of a report ends in .json or .sarif, and {path} does not")
    if os.path.isdir(path) or not os.access(os.path.dirname(path), os.W_OK):
        raise ValueError(f"cannot write the report {path}")


def write(path: str, all_results: list[Results]) -> None:
    findings = [found for results in all_results for found in results.findings()]
    if path.lower().endswith(".sarif"):
        text = _native.sarif(findings)
    else:
        targets = [_target(results) for results in all_results]
        report = {"version": _VERSION, "diagnostics": list(map(json_form, findings)), "targets": targets}
        text = json.dumps(report, indent=2) + "\n"
    _native.write_whole(path, text)


def _name(outcome: str) -> str:
    return outcome.replace(" ", "_")


def _target(results: Results) -> dict[str, Any]:
    return {
        "target": results.target,
        "counts": {_name(outcome): count for outcome, count in results.counts().items()},
        "tests": [_test(name, test) for name, test in results.tests.items()],
    }


def _test(name: str, test: Test) -> dict[str, Any]:
    return {
        "id": name,
        "outcome": _name(test.outcome),
        "reason": test.reason,
        "launches": test.activity.launches,
        "seconds": round(test.activity.seconds, 3),
        "codes": sorted({found.code for found in test.activity.findings}),
    }
