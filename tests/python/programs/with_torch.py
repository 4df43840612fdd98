import multiprocessing
import os
import sys
import threading

import pytest
import torch
import triton
import triton.language as tl
import wavegate


@triton.jit
def lanes(out, WAVE: tl.constexpr):
    tl.store(out + tl.arange(0, 64), WAVE)


def wave_size():
    out = torch.zeros(64, device="cuda")
    compiled = lanes[(1,)](out, 1)
    assert out.sum().item() == 64
    return compiled.metadata.warp_size


def everything_is_restored():
    def state():
        owners = [torch, torch.cuda, torch.version, torch.autograd, threading.Thread, triton.testing]
        owners += [triton.runtime.driver, triton.runtime.Autotuner, triton.compiler.CompiledKernel]
        return [{name: id(value) for name, value in vars(owner).items()} for owner in owners], dict(
            os.environ
        )

    with wavegate.simulate("gfx942"):
        assert wave_size() == 64
    before = state()
    with wavegate.simulate("gfx1151"):
        assert wave_size() == 32
        left_over = torch.ones(1, device="cuda")
    assert state() == before
    assert not torch.cuda.is_available() and not left_over.is_cuda
    assert not torch.overrides._get_current_function_mode_stack()
    with pytest.raises((AssertionError, RuntimeError)):
        torch.ones(1, device="cuda")


def a_program_and_its_worker():
    assert sys.argv[2:] == ["--", "--target"]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert wave_size() == pool.apply_async(wave_size).get(timeout=600) == 32


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("done")
