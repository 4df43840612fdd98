"""Some ops of the `liger-kernel` package, forward and backward, against PyTorch's."""

import pytest
import torch
import torch.nn.functional as F
from liger_kernel.ops.cross_entropy import LigerCrossEntropyFunction
from liger_kernel.ops.rms_norm import LigerRMSNormFunction
from liger_kernel.ops.swiglu import LigerSiLUMulFunction

LABELS = [3, 0, 99, -100, 17, 42]

OPS = {
    "rms_norm": (
        lambda x, y: LigerRMSNormFunction.apply(x, y[0], 1e-6, 0.0, "llama", False),
        lambda x, y: F.rms_norm(x, x.shape[1:], y[0], 1e-6),
    ),
    "swiglu": (LigerSiLUMulFunction.apply, lambda x, y: F.silu(x) * y),
    "cross_entropy": (
        lambda x, y: LigerCrossEntropyFunction.apply(x + y, torch.tensor(LABELS, device="cuda"), None)[0],
        lambda x, y: F.cross_entropy(x + y, torch.tensor(LABELS, device="cuda")),
    ),
}


@pytest.mark.parametrize("name", OPS)
def test_an_op_agrees_with_pytorch(name):
    def results(op):
        torch.manual_seed(0)
        leaves = [torch.randn(6, 100, device="cuda", requires_grad=True) for _ in range(2)]
        output = op(*(leaf.clone() for leaf in leaves))
        kept = output.detach().clone()
        output.backward(torch.randn_like(output))
        return [kept, *(leaf.grad for leaf in leaves)]

    ours, theirs = map(results, OPS[name])
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
