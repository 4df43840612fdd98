"""A program written against release 0.1.0 of the package. A failure here is mended in the product."""

import importlib
import inspect
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import wavegate
from wavegate.kernel import Builder, f32, i32, lower, ptr

PROMISES = Path(__file__).parents[1] / "promises"
TILE = PROMISES / "stored/tile.ll"
#: Each public name of the release, with its parameters if it is a function. A parameter is its name, whether
#: it is given by position or only by keyword, and whether it may be left out.
RELEASED = json.loads((PROMISES / "python-names.json").read_text())


def resolve(dotted):
    module, _, names = dotted.partition(":")
    found = importlib.import_module(module)
    for name in names.split("."):
        fields = getattr(found, "__dataclass_fields__", {})
        found = fields[name] if name in fields else getattr(found, name)
    return found


def test_every_name_is_there_and_takes_the_same_arguments():
    for dotted, parameters in RELEASED.items():
        found = resolve(dotted)
        if parameters is None:
            continue
        signature = inspect.signature(found)
        positional = [each.rstrip("=") for each in parameters if not each.startswith("*")]
        keywords = {each.strip("*="): None for each in parameters if each.startswith("*")}
        assert list(signature.parameters)[: len(positional)] == positional, dotted
        signature.bind(*positional, **keywords)
        required = [each.lstrip("*") for each in parameters if not each.endswith("=")]
        signature.bind(**dict.fromkeys(required))


def test_checking():
    [found] = wavegate.check(TILE.read_text(), ["gfx942", "gfx1100"], llvm=22, name="mine.ll")
    assert isinstance(found, wavegate.Diagnostic)
    assert (found.code, found.severity, found.target) == ("unsupported-op", "error", "gfx1100")
    assert (found.llvm, found.function, found.inlined_from) == (("22",), "reverse", ())
    assert found.source == wavegate.Location("tile.hip", 11, 3)
    assert found.ir.file == "mine.ll"
    assert found.message in str(found)
    assert wavegate.check(TILE, "gfx1100", allow=["unsupported-op"]) == []
    with pytest.raises(ValueError, match="gfx9422"):
        wavegate.check(TILE, "gfx9422")
    with pytest.raises(FileNotFoundError):
        wavegate.check(PROMISES / "absent.ll", "gfx942")


def test_compiling():
    code = wavegate.compile(TILE, "gfx942", toolchain="llvm-22", opt_level=3, emit="obj", timeout=120)
    assert bytes(code) == code.data and code.data.startswith(b"\x7fELF")
    assert (code.target, code.toolchain, code.diagnostics) == ("gfx942", "llvm-22", ())
    assert [(each.name, each.lds_bytes, each.wave) for each in code.kernels] == [("reverse", 256, 64)]
    with pytest.raises(wavegate.IllegalKernel) as raised:
        wavegate.compile(TILE, "gfx1100", toolchain="llvm-22")
    assert isinstance(raised.value, ValueError)
    assert pickle.loads(pickle.dumps(raised.value)).diagnostics[0].code == "unsupported-op"


def test_fixing_and_running():
    fixed = wavegate.fix(TILE, "gfx1100", from_target="gfx942", copy="registers")
    assert str(fixed) == fixed.ir
    assert {change.code for change in fixed.changes} == {"fixed"}
    source, out = np.arange(64, dtype=np.float32), np.zeros(64, np.float32)
    assert wavegate.run(fixed.ir, [source, out], grid=1, block=64, target="gfx1100") is None
    np.testing.assert_array_equal(out, source[::-1])
    with pytest.raises(wavegate.IllegalKernel, match="out-of-bounds"):
        wavegate.run(TILE, [source, np.zeros(8, np.float32)], grid=(1, 1), block=(64,), name="reverse")


def test_requirements():
    assert wavegate.supports("global.load.lds", "gfx950", size=16)
    with pytest.raises(wavegate.IllegalKernel):
        wavegate.require("rocdl.global.load.lds", "gfx942", size=16)

    @wavegate.requires("global.load.lds", target=lambda: "gfx942", size=lambda size: size)
    def copy(size):
        return size

    assert copy(4) == 4
    with pytest.raises(wavegate.IllegalKernel):
        copy(16)


def test_planning():
    plan = wavegate.swizzle.plan("gfx950", (64, 64), "f16", operand="a", mma="16x16x32")
    assert (plan.copy, plan.conflicts) == ("direct", 0)
    assert plan.plain.conflicts > 0 and "<svg" in plan.svg


def test_building():
    k = Builder("row_sum", "gfx942", threads=64)
    data, out, length = k.param("data", ptr(f32)), k.param("out", ptr(f32)), k.param("length", i32)
    with k.loop(k.thread_id(), length, 64, carry=[0.0]) as loop:
        k.yield_(loop.carried[0] + data[loop.index])
    with k.if_else(length > 0) as branch:
        k.yield_(loop.results[0])
        branch.otherwise()
        k.yield_(-1.0)
    out[k.thread_id()] = branch.results[0]
    sums = np.zeros(64, np.float32)
    wavegate.run(k.build(), [np.ones(192, np.float32), sums, 192], grid=1, block=64, target="gfx942")
    assert (sums == 3).all()
    assert "@row_sum" in lower(k.build(), "gfx942", to="llvm", unroll=True)


def test_guarding_and_the_modules_that_run(tmp_path):
    with wavegate.guard(fix=True, from_target="gfx942") as guard:
        assert isinstance(guard, wavegate.Guard)
    wavegate.guard().remove()
    assert issubclass(wavegate.KernelWarning, UserWarning)
    script = tmp_path / "script.py"
    script.write_text("import sys\nprint(sys.argv[1])\n")
    guarded = subprocess.check_output([sys.executable, "-m", "wavegate.guarded", script, "word"], text=True)
    assert guarded == "word\n"
    version = subprocess.check_output([sys.executable, "-m", "wavegate", "--version"], text=True)
    assert version == f"wavegate {wavegate.__version__}\n"
