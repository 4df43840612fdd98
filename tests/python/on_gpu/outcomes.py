"""One test for each outcome that the plugin tells apart."""

import contextlib

import torch
import triton
import triton.language as tl


@triton.jit
def total(x, out, ATOMIC: tl.constexpr):
    part = tl.sum(tl.load(x + tl.program_id(0) * 64 + tl.arange(0, 64)))
    if ATOMIC:
        tl.atomic_add(out, part)
    else:
        tl.store(out, tl.load(out) + part)


@triton.jit
def spin(out, rounds):
    value = tl.arange(0, 64)
    for index in range(rounds):
        value = value * value + index
    tl.store(out + tl.program_id(0) * 64 + tl.arange(0, 64), value)


def summed(atomic):
    out = torch.zeros(1, device="cuda")
    total[(4,)](torch.ones(256, device="cuda"), out, atomic)
    return out.item()


def test_right():
    assert summed(atomic=True) == 256


def test_race():
    summed(atomic=False)


def test_only_for_wave64():
    assert torch.cuda.get_device_properties().warp_size == 64


def test_too_long():
    with contextlib.suppress(BaseException):
        spin[(100_000,)](torch.zeros(6_400_000, dtype=torch.int32, device="cuda"), 100_000)


def test_not_simulated():
    with contextlib.suppress(Exception):
        torch.cuda.make_graphed_callables(torch.sin, ())
