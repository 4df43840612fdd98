"""`pytest --wavegate TARGET` runs an unchanged test suite on a simulated GPU. Without that flag, this does nothing."""

import os

import pytest

from .. import _native
from .._gpu import simulate
from . import report, several
from .recorder import Recorder

_DEFAULT_BUDGET = 30.0
_targets = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("wavegate", "a simulated AMD GPU")
    group.addoption(
        "--wavegate",
        metavar="TARGETS",
        help="run Triton, Gluon and FlyDSL kernels on these simulated GPUs, such as gfx942,gfx1151",
    )
    group.addoption(
        "--wavegate-budget",
        type=float,
        default=_DEFAULT_BUDGET,
        metavar="SECONDS",
        help=f"skip a test after this much simulation (default {_DEFAULT_BUDGET:g}; inf for no limit)",
    )
    group.addoption(
        "--wavegate-configs",
        choices=["first", "all"],
        default="first",
        help="autotuning takes the first configuration that fits (default), or runs and compares all",
    )
    group.addoption(
        "--wavegate-allow",
        action="append",
        default=[],
        metavar="CODE",
        help="pass over the findings with this code; may be repeated",
    )
    group.addoption("--wavegate-report", metavar="FILE", help="write the findings to a .json or .sarif file")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A `conftest.py` may ask for the GPU as it loads."""
    _start(early_config)


def _start(config: pytest.Config) -> None:
    options = config.known_args_namespace
    if getattr(options, "wavegate", None) is None or _targets in config.stash:
        return
    if not options.wavegate_budget > 0:
        raise pytest.UsageError("--wavegate-budget is a positive number of seconds")
    allowed = [code for codes in options.wavegate_allow for code in codes.split(",")]
    try:
        if options.wavegate_report is not None:
            report.check_path(_report_path(config))
        targets = _native.targets(options.wavegate)
        if len(targets) > 1 and several.TARGET in os.environ:
            targets = [os.environ[several.TARGET]]
        simulation = simulate(targets[0], configs=options.wavegate_configs, allow=allowed)
    except ValueError as error:
        raise pytest.UsageError(f"wavegate: {error}") from None
    config.add_cleanup(simulation.remove)
    config.stash[_targets] = targets


def _report_path(config: pytest.Config) -> str:
    return os.path.join(config.invocation_params.dir, config.known_args_namespace.wavegate_report)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """Several targets take a process each, since libraries ask for the GPU once."""
    _start(config)
    targets = config.stash.get(_targets, [])
    if len(targets) < 2 or config.option.help or config.option.version or config.option.collectonly:
        return None
    status, results = several.run(config, targets)
    if config.option.wavegate_report is not None:
        report.write(_report_path(config), results)
    return status


def pytest_configure(config: pytest.Config) -> None:
    if _targets not in config.stash:
        return
    is_one_of_several = len(_native.targets(config.option.wavegate)) > 1
    path = None if config.option.wavegate_report is None else _report_path(config)
    target = config.stash[_targets][0]
    recorder = Recorder(target, config.option.wavegate_budget)
    if hasattr(config, "workerinput"):
        pass
    elif is_one_of_several and several.RESULTS in os.environ:
        recorder.finished = several.hand_back
    elif path is not None:
        recorder.finished = lambda results: report.write(path, [results])
    config.pluginmanager.register(recorder, "wavegate-recorder")
