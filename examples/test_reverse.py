"""A Triton test with a race in its kernel. `pytest --wavegate gfx942 examples/test_reverse.py` finds it."""

import torch
import triton
import triton.language as tl


@triton.jit
def reverse(x, staging, y):
    at = tl.arange(0, 256)
    tl.store(staging + at, tl.load(x + at))
    # `tl.debug_barrier()` belongs here: each wave reads what another has stored.
    tl.store(y + at, tl.load(staging + 255 - at))


def test_reverse():
    x = torch.randn(256, device="cuda")
    staging, y = torch.zeros_like(x), torch.empty_like(x)
    reverse[(1,)](x, staging, y)
    torch.testing.assert_close(y, x.flip(0))
