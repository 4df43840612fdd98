import os
import sys
import warnings
from unittest import mock

import pytest
import wavegate
from expect import refusal

# FlyDSL imports PyTorch only to learn its types.
sys.modules["torch"] = mock.Mock(Tensor=type("Tensor", (), {}), cuda=mock.Mock(Stream=type("Stream", (), {})))
os.environ["COMPILE_ONLY"] = "1"

import flydsl.compiler as flyc
import flydsl.expr as fx
from flydsl.expr import rocdl


def build(arch, size=4, lds=0):
    """Compiles a kernel with a direct copy, and returns the module that holds its binary."""
    os.environ.update(ARCH=arch, FLYDSL_GPU_ARCH=arch)

    @flyc.kernel
    def staged(data: fx.Pointer):
        lane, tile = fx.thread_idx.x, fx.get_dyn_shared(fx.Int32)
        rocdl.global_load_lds(fx.to_llvm_ptr(data + lane), fx.to_llvm_ptr(tile), size, 0)
        data[lane] = tile[lane]

    @flyc.jit
    def launch(data: fx.Pointer):
        staged(data).launch(grid=(1, 1, 1), block=(64, 1, 1), smem=lds)

    launch(flyc.from_c_void_p(fx.Int32, 0, assumed_align=16))
    return launch._last_compiled


def already_guarded():
    with refusal("unsupported-op", "global_load_lds"):
        build("gfx1201")
    assert "gpu.binary" in build("gfx942")[1].ir


def faults():
    wavegate.guard()
    already_guarded()
    wavegate._native.check = lambda *_: []
    with refusal("Cannot select", "global_load_lds"):
        build("gfx1201")


def refused_by_the_verifier():
    for fix in (False, True):
        with wavegate.guard(fix=fix):
            with pytest.raises(Exception, match="Failed creating the llvm::Module"):
                build("gfx950", size=0)
            assert "gpu.binary" in build("gfx950")[1].ir


def fixed():
    with wavegate.guard(fix=True), warnings.catch_warnings(record=True) as caught:
        assert "gpu.binary" in build("gfx1201")[1].ir
    assert any("synchronous" in str(each.message) for each in caught)


def launch_limits():
    with wavegate.guard(), pytest.warns(wavegate.KernelWarning, match="launch-limit.*70000 bytes"):
        build("gfx942", lds=70000)


def missing_linker():
    os.environ["ROCM_PATH"] = "/nowhere"
    with wavegate.guard(), pytest.raises(RuntimeError, match="needs llvm/bin/ld.lld"):
        build("gfx942")


def same_code_and_caches():
    plain_key, plain = build("gfx942")
    with wavegate.guard():
        key, guarded = build("gfx942")
    assert key != plain_key and guarded.ir == plain.ir
    assert build("gfx942")[0] == plain_key
    os.environ["FLYDSL_DEBUG_ENABLE_DEBUG_INFO"] = "1"
    with wavegate.guard():
        with_lines = build("gfx942")[1].ir
    assert (
        "with_flydsl.py" in with_lines
        and "flydsl_host.py" not in with_lines
        and "patching.py" not in with_lines
    )


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("done")
