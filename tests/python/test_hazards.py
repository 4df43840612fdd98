"""Each faulty kernel of `tests/hazards` is reported at its `FAULT` line, and its mended twin draws nothing."""

import re
import runpy
import warnings
from pathlib import Path

import pytest
import wavegate

FOLDER = Path(__file__).parents[1] / "hazards"
LAUNCHES = runpy.run_path(str(FOLDER / "launches.py"))
SAMPLES = [path for path in sorted(FOLDER.iterdir()) if path.is_file() and path.stem != "launches"]
MENDED = [path for path in SAMPLES if path.stem.endswith("_ok")]
FAULTY = [path for path in SAMPLES if path not in MENDED]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    """The guard warns as it compiles, which it does not do for a kernel that Triton has kept."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))


def check_and_run(path, launch, found):
    if path.suffix == ".py":
        with wavegate.guard():
            compiled = LAUNCHES["compile_triton"](path, launch)
        if launch.whole_kernel and path in FAULTY:
            # The guard has warned of the limit, and no such launch can be made.
            return
        wavegate.run(compiled, launch.args, grid=launch.grid)
        return
    choices = {"llvm": 22, "clang_args": ["-nogpuinc", "-nogpulib"]}
    found += wavegate.check(path, launch.target, **choices)
    wavegate.run(path, launch.args, grid=launch.grid, block=launch.block, target=launch.target, **choices)


def findings(path):
    """The launch of `path` after it has run, and all that was said of it."""
    launch = LAUNCHES[path.stem.removesuffix("_ok")]()
    found = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            check_and_run(path, launch, found)
        except wavegate.IllegalKernel as refusal:
            found += refusal.diagnostics
    found += [each.message for each in caught if each.category is wavegate.KernelWarning]
    return launch, "\n".join(map(str, found))


@pytest.mark.parametrize("path", FAULTY, ids=lambda path: path.name)
def test_a_fault_is_reported_at_its_line(path):
    launch, text = findings(path)
    faults = {number for number, line in enumerate(path.read_text().splitlines(), 1) if "FAULT" in line}
    reported = {int(line) for line in re.findall(re.escape(path.name) + r":(\d+)", text)}
    assert text
    assert reported & faults or launch.whole_kernel, text


@pytest.mark.parametrize("path", MENDED, ids=lambda path: path.name)
def test_its_twin_draws_nothing_and_is_right(path):
    launch, text = findings(path)
    assert text == ""
    assert launch.right()
