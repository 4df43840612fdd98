import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
LLVM_23 = Path(os.environ.get("WAVEGATE_TEST_TOOLS", "~/.cache/wavegate-test")).expanduser() / "llvm-23"


@pytest.fixture
def run_python(tmp_path):
    """Runs Python with empty caches of its own, and returns what it printed."""
    linker = tmp_path / "rocm/llvm/bin/ld.lld"
    linker.parent.mkdir(parents=True)
    linker.symlink_to(shutil.which("ld.lld-22"))
    environment = {
        **os.environ,
        "PYTHONPATH": str(HERE / "programs"),
        "TRITON_DEFAULT_FP_FUSION": "1",
        "ROCM_PATH": str(tmp_path / "rocm"),
        "TRITON_CACHE_DIR": str(tmp_path / "triton"),
        "FLYDSL_RUNTIME_CACHE_DIR": str(tmp_path / "flydsl"),
        "WAVEGATE_CACHE": str(tmp_path / "wavegate"),
    }

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def case():
    return lambda name: (HERE.parent / "cases" / name).read_text()
