"""Each scenario runs in a process of its own, with the real Triton or FlyDSL, and asserts there."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


@pytest.mark.parametrize("triton", ["3.4", "3.9"])
@pytest.mark.parametrize("scenario", ["faults", "same_code_and_caches", "autotuner", "wrong_table"])
def test_the_oldest_and_the_newest_triton(run_python, scenario, triton):
    assert run_python(PROGRAMS / "with_triton.py", scenario, triton=triton).endswith("done\n")


@pytest.mark.parametrize(
    "scenario",
    [
        "hooks",
        "overlapping_guards",
        "threads_and_forks",
        "machine_faults",
        "address_sanitizer",
        "launch_limits",
        "unread_gpu_ir",
        "untested_version",
    ],
)
def test_triton(run_python, scenario):
    assert run_python(PROGRAMS / "with_triton.py", scenario).endswith("done\n")


@pytest.mark.parametrize(
    "scenario",
    ["faults", "same_code_and_caches", "refused_by_the_verifier", "fixed", "launch_limits", "missing_linker"],
)
def test_flydsl(run_python, scenario):
    assert run_python(PROGRAMS / "with_flydsl.py", scenario).endswith("done\n")


def test_the_workers_of_a_guarded_program_are_guarded(run_python):
    assert run_python("-m", "wavegate.guarded", PROGRAMS / "with_triton.py", "workers").endswith("done\n")


def test_a_fault_of_the_machine_is_exit_2(run_python):
    program = PROGRAMS / "with_triton.py", "already_guarded"
    printed = run_python("-m", "wavegate.guarded", *program, status=2, WAVEGATE_TIMEOUT="-1")
    assert printed == "error: WAVEGATE_TIMEOUT is a positive number of seconds, not `-1`\n"


@pytest.mark.parametrize("program", ["with_triton.py", "with_flydsl.py"])
def test_an_unchanged_program_is_guarded_from_before_its_imports(run_python, program):
    assert run_python("-m", "wavegate.guarded", PROGRAMS / program, "already_guarded").endswith("done\n")


def test_the_package_imports_no_host(run_python):
    script = "import sys, wavegate; wavegate.guard(); print({'triton', 'flydsl', 'numpy'} & set(sys.modules))"
    assert run_python("-c", script) == "set()\n"
