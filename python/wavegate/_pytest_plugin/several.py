"""Runs the suite once for each of several targets, each time in a process of its own."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from . import summary
from .results import Results

#: The variables that tell such a process its target, and the file for its results.
TARGET = "WAVEGATE_PYTEST_TARGET"
RESULTS = "WAVEGATE_PYTEST_RESULTS"


def hand_back(results: Results) -> None:
    Path(os.environ[RESULTS]).write_bytes(pickle.dumps(results))


def run(config: pytest.Config, targets: list[str]) -> tuple[int, list[Results]]:
    """Returns pytest's exit code for the whole, and the results of each target that ran."""
    statuses = []
    all_results = []
    for target in targets:
        status, results = _run_one(config, target)
        statuses.append(status)
        all_results.append(results)
        is_enough = status == pytest.ExitCode.TESTS_FAILED and config.option.maxfail == 1
        if is_enough or status == pytest.ExitCode.USAGE_ERROR:
            break
    print(f"\n{' wavegate: all targets ':=^80}")
    print(*summary.of_several_targets(all_results), sep="\n", flush=True)
    telling = [status for status in statuses if status != pytest.ExitCode.NO_TESTS_COLLECTED]
    return max(telling or statuses), all_results


def _run_one(config: pytest.Config, target: str) -> tuple[int, Results]:
    arguments = list(map(str, config.invocation_params.args))
    if junit := getattr(config.option, "xmlpath", None):
        stem, extension = os.path.splitext(junit)
        end = arguments.index("--") if "--" in arguments else len(arguments)
        arguments.insert(end, f"--junitxml={stem}.{target}{extension}")
    print(f"\n{f' {target} ':#^80}", flush=True)
    with tempfile.TemporaryDirectory(prefix="wavegate-") as folder:
        file = Path(folder, "results")
        status = subprocess.call(
            [sys.executable, "-m", "pytest", *arguments],
            cwd=config.invocation_params.dir,
            env={**os.environ, TARGET: target, RESULTS: str(file)},
        )
        if file.exists():
            return status, pickle.loads(file.read_bytes())
    print(f"pytest ended with status {status} on {target}, and left no results", flush=True)
    return status if status > 0 else pytest.ExitCode.INTERNAL_ERROR, Results(target)
