"""Each scenario runs in a process of its own, with the real Triton or FlyDSL, and asserts there."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


@pytest.mark.parametrize(
    "scenario", ["faults", "same_code_and_caches", "hooks_and_autotuner", "untested_version"]
)
def test_triton(run_python, scenario):
    assert run_python(PROGRAMS / "with_triton.py", scenario).endswith("done\n")


@pytest.mark.parametrize("scenario", ["faults", "same_code_and_caches", "refused_by_the_verifier", "fixed"])
def test_flydsl(run_python, scenario):
    assert run_python(PROGRAMS / "with_flydsl.py", scenario).endswith("done\n")


@pytest.mark.parametrize("program", ["with_triton.py", "with_flydsl.py"])
def test_an_unchanged_program_is_guarded_from_before_its_imports(run_python, program):
    assert run_python("-m", "wavegate.guarded", PROGRAMS / program, "already_guarded").endswith("done\n")


def test_the_package_imports_no_host(run_python):
    script = "import sys, wavegate; wavegate.guard(); print({'triton', 'flydsl', 'numpy'} & set(sys.modules))"
    assert run_python("-c", script) == "set()\n"
