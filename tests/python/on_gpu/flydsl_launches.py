"""FlyDSL's launches under `pytest --wavegate gfx942`."""

import linecache
import os
from pathlib import Path

import flydsl
import flydsl.compiler as flyc
import flydsl.expr as fx
import pytest
import torch
import wavegate


@flyc.kernel
def add_kernel(x: fx.Tensor, amount: fx.Float32):
    at = fx.block_idx.x * fx.block_dim.x + fx.thread_idx.x
    x[at] = x[at] + amount


@flyc.jit
def add_twice(x: fx.Tensor, amount: fx.Float32, groups: fx.Int32, stream: fx.Stream):
    add_kernel(x, amount).launch(grid=(groups, 1, 1), block=(64, 1, 1), stream=stream)
    add_kernel(x, amount).launch(grid=(groups, 1, 1), block=(64, 1, 1), stream=stream)


def test_one_call_launches_twice_on_a_view():
    x = torch.zeros(192, device="cuda")
    add_twice(x[64:], 1.5, 2, torch.cuda.Stream())
    assert x.tolist() == [0] * 64 + [3] * 128


def test_a_compiled_function_and_dlpack():
    x = torch.zeros(64, device="cuda")
    stream = torch.cuda.current_stream()
    flyc.compile(add_twice, x, 1.0, 1, stream)(x, 2.0, 1, stream)
    add_twice(flyc.from_dlpack(x), 1.0, 1, stream)
    flyc.compile(add_twice, flyc.from_dlpack(x), 0.5, 1, stream)
    assert x.tolist() == [9] * 64


def test_a_hazard_raises_at_its_line():
    with pytest.raises(wavegate.IllegalKernel) as raised:
        add_twice(torch.zeros(100, device="cuda"), 1.0, 2, torch.cuda.current_stream())
    place = raised.value.diagnostics[0].source
    assert "x[at] + amount" in linecache.getline(place.file, place.line)


def test_a_cpu_tensor_is_refused():
    with pytest.raises(wavegate.IllegalKernel, match="argument 0 of the call is a CPU tensor"):
        add_twice(torch.zeros(64), 1.0, 1, torch.cuda.current_stream())


def test_autotuning_takes_the_first_that_fits_and_stores_nothing():
    @flydsl.autotune([flydsl.Config(THREADS=threads) for threads in (2048, 64, 32)], key=[])
    @flyc.jit
    def add(x: fx.Tensor, THREADS: fx.Constexpr[int]):
        add_kernel(x, fx.Float32(THREADS)).launch(grid=(1, 1, 1), block=(THREADS, 1, 1))

    x = torch.zeros(64, device="cuda")
    add(x)
    assert x.tolist() == [64] * 64
    assert not Path(os.environ["FLYDSL_AUTOTUNE_CACHE_DIR"]).exists()
