import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from pathlib import Path

import pytest
import wavegate


def test_check_returns_diagnostics(case):
    (found,) = wavegate.check(case("mfma_f16.ll"), target=["gfx1100", "MI250X"], llvm=22)
    assert (found.code, found.severity, found.target, found.ir.line) == (
        "unsupported-op",
        "error",
        "gfx1100",
        15,
    )
    assert "mfma" in str(found)
    assert wavegate.check(Path(__file__).parents[2] / "examples/tile.hip", "gfx1151")[0].source.line == 11


def test_bad_input_is_a_value_error_but_no_illegal_kernel(case):
    for text, target in [("prose", "gfx942"), (case("sdot4.ll"), "sm_90"), (case("sdot4.ll"), None)]:
        with pytest.raises(ValueError) as raised:
            wavegate.check(text, target)
        assert not isinstance(raised.value, wavegate.IllegalKernel)
    with pytest.raises(FileNotFoundError):
        wavegate.check(Path("absent.ll"), "gfx942")


def test_compile_survives_an_abort_and_its_error_survives_pickling(case):
    with pytest.raises(wavegate.IllegalKernel, match="Cannot select") as raised:
        wavegate.compile(case("mfma_f16.ll"), "gfx1100", check=False, toolchain="llvm-22")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.diagnostics, str(copy)) == (raised.value.diagnostics, str(raised.value))
    code = wavegate.compile(case("mfma_f16.ll"), "gfx90a")
    assert bytes(code).startswith(b"\x7fELF") and code.kernels[0].vgprs > 0


def test_a_long_call_releases_the_lock_and_honours_ctrl_c(case, tmp_path):
    hangs = tmp_path / "llc"
    hangs.write_text('#!/bin/sh\n[ "$1" = --version ] && echo "LLVM version 22.1.0 amdgcn" || sleep 600\n')
    hangs.chmod(0o755)
    # A shell starts a background job with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        wavegate.compile(case("sdot4.ll"), "gfx942", toolchain=hangs)


def test_supports_answers_by_size_types_wave_and_version():
    supports = wavegate.supports
    assert supports("global.load.lds", "gfx950", size=16)
    assert not supports("rocdl.global.load.lds", "gfx942", size=16)
    assert not supports("__builtin_amdgcn_global_load_lds", "gfx950", llvm=19)
    assert supports("wmma.f32.16x16x16.f16", "gfx1201")
    assert not supports("wmma.f32.16x16x16.f16", "gfx1201", types=["v8f32", "<16 x half>"])
    assert supports("llvm.amdgcn.ballot.i32", "gfx1100") and not supports("ballot.i32", "gfx1100", wave=64)


def test_supports_never_guesses():
    for op, target, more in [
        ("no.such.op", "gfx942", {}),
        ("ballot", "gfx9", {}),
        ("readlane", "gfx942", {"types": "v77i7"}),
    ]:
        with pytest.raises(ValueError):
            wavegate.supports(op, target, **more)


def test_the_traceback_ends_at_the_line_that_asked():
    arch = "gfx950"

    class Dsl:
        @wavegate.requires("rocdl.raw.ptr.buffer.load.lds", target=lambda: arch, size=lambda self, size: size)
        def copy(self, size):
            """Copies."""
            return size

    assert (Dsl().copy(16), Dsl.copy.__name__, Dsl.copy.__doc__) == (16, "copy", "Copies.")
    arch = "gfx942"
    for ask in (lambda: Dsl().copy(size=16), lambda: wavegate.require("global.load.lds", arch, size=16)):
        with pytest.raises(wavegate.IllegalKernel, match="size 16") as raised:
            ask()
        last = traceback.extract_tb(raised.tb)[-1]
        assert (last.name, last.lineno) == ("<lambda>", raised.value.diagnostics[0].source.line)


def test_the_wheel_holds_the_command():
    command = Path(sys.executable).with_name("wavegate")
    done = subprocess.run(
        [command, "repro", "examples/tile.ll", "-t", "gfx1151"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "compiler_failure=true")
