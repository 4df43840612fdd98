import importlib.metadata
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import wavegate

HERE = Path(__file__).parent
TOOLS = Path(os.environ.get("WAVEGATE_TEST_TOOLS", "~/.cache/wavegate-test")).expanduser()
LLVM_23 = TOOLS / "llvm-23"
#: The folder to put first on the module path, for the newest and the oldest Triton.
TRITONS = {"3.9": [], "3.4": [TOOLS / "triton-3.4"]}


def module_path(*first):
    return os.pathsep.join(map(str, [*first, HERE / "programs", Path(wavegate.__file__).parents[1]]))


def caches(folder):
    return {
        "TRITON_CACHE_DIR": str(folder / "triton"),
        "FLYDSL_RUNTIME_CACHE_DIR": str(folder / "flydsl"),
        "FLYDSL_AUTOTUNE_CACHE_DIR": str(folder / "flydsl-tuning"),
        "WAVEGATE_CACHE": str(folder / "wavegate"),
    }


def finish(command, environment, status, folder=None):
    """Runs `command`, which must end with `status`."""
    done = subprocess.run(
        list(map(str, command)), env=environment, cwd=folder, capture_output=True, text=True, timeout=1200
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture
def run_python(tmp_path):
    """Runs Python with a linker and empty caches of its own, and returns what it printed."""
    linker = tmp_path / "rocm/llvm/bin/ld.lld"
    linker.parent.mkdir(parents=True)
    linker.symlink_to(shutil.which("ld.lld-22"))

    def run(*arguments, triton="3.9", status=0, **variables):
        environment = {
            **os.environ,
            **caches(tmp_path),
            "PYTHONPATH": module_path(*TRITONS[triton]),
            "TRITON_DEFAULT_FP_FUSION": "1",
            "TRITON_HIP_LLD_PATH": str(linker),
            "ROCM_PATH": str(tmp_path / "rocm"),
            **variables,
        }
        done = finish([sys.executable, *arguments], environment, status)
        return done.stderr if status else done.stdout

    return run


@pytest.fixture(scope="session")
def torch_caches(tmp_path_factory):
    return tmp_path_factory.mktemp("caches")


@pytest.fixture
def run_torch(torch_caches, tmp_path):
    """Runs the Python that has PyTorch, with no ROCm and no linker, and returns all that it printed."""

    def run(*arguments, triton="3.9", status=0, **variables):
        environment = {
            **os.environ,
            **caches(torch_caches),
            "PYTHONPATH": module_path(*TRITONS[triton], sysconfig.get_path("purelib")),
            "ROCM_PATH": str(tmp_path / "no-rocm"),
            **variables,
        }
        done = finish([TOOLS / "torch/bin/python", *arguments], environment, status, tmp_path)
        return done.stdout + done.stderr

    return run


@pytest.fixture
def run_pytest(run_torch):
    """Runs a suite of `on_gpu` with the plugin, which a checkout that is not installed must name."""
    is_installed = importlib.metadata.entry_points(group="pytest11", name="wavegate")
    plugin = [] if is_installed else ["-p", "wavegate._pytest_plugin"]

    def run(suite, *arguments, **keywords):
        options = ["-p", "no:cacheprovider", "-rs", *plugin, *arguments]
        return run_torch("-m", "pytest", HERE / "on_gpu" / f"{suite}.py", *options, **keywords)

    return run


@pytest.fixture
def case():
    return lambda name: (HERE.parent / "cases" / name).read_text()
