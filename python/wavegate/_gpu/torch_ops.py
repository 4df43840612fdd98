"""Runs one of PyTorch's own ops on the CPU as it would behave on a GPU: autocast, products and random numbers."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_map_only

#: Products, which a GPU sums in `float32`. They and `_ALSO_NARROWED` take autocast's type.
_PRODUCTS = {
    *("addbmm", "addmm", "addmv", "baddbmm", "bmm", "einsum", "linear", "matmul", "rmatmul", "mm", "mv"),
    *(f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)),
}
#: Losses that a GPU sums in `float32`, and the CPU in the type of their input.
_SUMMED_LOSSES = {"cross_entropy", "cross_entropy_loss", "nll_loss"}
# The three lists follow "CUDA Op-Specific Behavior" in the documentation of `torch.amp`.
_ALSO_NARROWED = {
    *("addr", "chain_matmul", "gru_cell", "linalg_multi_dot", "linalg_vecdot", "lstm_cell", "prelu"),
    *("multi_head_attention_forward", "scaled_dot_product_attention"),
}
_WIDENED = {
    *("acos", "asin", "binary_cross_entropy_with_logits", "cdist", "cosh", "cosine_embedding_loss"),
    *(
        "cosine_similarity",
        "cross_entropy",
        "cumprod",
        "cumsum",
        "dist",
        "erfinv",
        "exp",
        "expm1",
        "group_norm",
    ),
    *("hinge_embedding_loss", "huber_loss", "kl_div", "l1_loss", "layer_norm", "linalg_vector_norm", "log"),
    *("log10", "log1p", "log2", "log_softmax", "logsumexp", "margin_ranking_loss", "mse_loss", "nll_loss"),
    *("multi_margin_loss", "multilabel_margin_loss", "norm", "normalize", "pdist", "poisson_nll_loss", "pow"),
    *("prod", "rdiv", "reciprocal", "renorm", "rpow", "rsqrt", "rtruediv", "sinh", "smooth_l1_loss", "tan"),
    *("soft_margin_loss", "softmax", "softmin", "softplus", "sum", "triplet_margin_loss"),
}
_PROMOTED = {
    "addcdiv",
    "addcmul",
    "atan2",
    "bilinear",
    "cross",
    "dot",
    "grid_sample",
    "scatter_add",
    "tensordot",
}

#: Besides products and pointwise ops, these refuse tensors from both sides.
_ONE_SIDED = {
    *("allclose", "cat", "concat", "cross_entropy", "dot", "embedding", "equal", "gather", "index_select"),
    *("isclose", "layer_norm", "mse_loss", "outer", "scatter", "scatter_add", "stack", "where"),
    *("iadd", "isub", "imul", "itruediv", "radd", "rsub", "rmul", "rtruediv", "truediv"),
}
#: Functions written in Python that draw random numbers. The ops of ATen say so themselves.
_ALSO_RANDOM = {
    *(
        "dropout1d",
        "dropout2d",
        "dropout3d",
        "gumbel_softmax",
        "kaiming_uniform_",
        "multi_head_attention_forward",
    ),
}
#: The ops whose results hold nothing yet.
UNWRITTEN = {"empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided"}
_NARROW_TYPES = (torch.float16, torch.bfloat16)


class Traits(NamedTuple):
    name: str
    is_random: bool
    #: Whether a GPU refuses it on tensors from both sides.
    is_one_sided: bool
    #: Whether it may write memory, and not only make a tensor or change its description.
    is_work: bool


@functools.cache
def traits(name: str) -> Traits:
    """What is known of the function, method or op called `name`."""
    if name.startswith("__") and name.endswith("__"):
        name = name[2:-2]
    tags = set()
    packet = getattr(torch.ops.aten, name, None)
    if isinstance(packet, torch._ops.OpOverloadPacket):
        tags = {tag for overload in packet.overloads() for tag in getattr(packet, overload).tags}
    is_random = torch.Tag.nondeterministic_seeded in tags or name in _ALSO_RANDOM
    is_pointwise = torch.Tag.pointwise in tags and not name.startswith(("clone", "copy"))
    is_one_sided = is_pointwise or name in _PRODUCTS or name in _ONE_SIDED
    is_idle = torch.Tag.inplace_view in tags or name in UNWRITTEN or name in ("get", "set", "requires_grad_")
    return Traits(name, is_random, is_one_sided, not is_idle)


#: The GPU's default generator, which is apart from the CPU's.
generator = torch._C.Generator()


def run(op: Traits, function: Callable[..., Any], arguments: Any, keywords: dict[str, Any]) -> Any:
    """Calls `function`, whose tensors are the GPU's."""
    __tracebackhide__ = True
    if torch.is_autocast_enabled("cpu"):
        with torch.autocast("cpu", enabled=False):
            return run(op, function, arguments, keywords)
    if torch.is_autocast_enabled("cuda") and keywords.get("out") is None:
        arguments, keywords = _autocast(op.name, arguments, keywords)
    if op.name in _PRODUCTS or op.name in _SUMMED_LOSSES:
        return _in_float32(function, arguments, keywords)
    if op.name == "scaled_dot_product_attention":
        # The caller's choice is among the back ends of a GPU.
        with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]):
            return _draw(function, arguments, keywords)
    if op.is_random and keywords.get("generator") is None:
        return _draw(function, arguments, keywords)
    return function(*arguments, **keywords)


def repetition(
    op: Traits, function: Callable[..., Any], arguments: Any, keywords: dict[str, Any]
) -> Callable[[], Any]:
    """The same call for later, under the autocast of now."""
    is_enabled = torch.is_autocast_enabled("cuda")
    dtype = torch.get_autocast_dtype("cuda")

    def repeat() -> Any:
        with torch.autocast("cuda", dtype, is_enabled):
            return run(op, function, arguments, keywords)

    return repeat


def _float_types(operands: Any) -> set[torch.dtype]:
    found: set[torch.dtype] = set()
    tree_map_only(torch.Tensor, lambda tensor: found.add(tensor.dtype), operands)
    return {dtype for dtype in found if dtype.is_floating_point}


def _cast(operands: Any, dtype: torch.dtype) -> Any:
    def cast(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(dtype) if tensor.dtype in (*_NARROW_TYPES, torch.float32) else tensor

    return tree_map_only(torch.Tensor, cast, operands)


def _autocast(name: str, arguments: Any, keywords: dict[str, Any]) -> Any:
    operands = arguments, keywords
    if name in _PRODUCTS or name in _ALSO_NARROWED:
        return _cast(operands, torch.get_autocast_dtype("cuda"))
    is_widened = name in _WIDENED and keywords.get("dtype") is None
    if is_widened or (name in _PROMOTED and torch.float32 in _float_types(operands)):
        return _cast(operands, torch.float32)
    return operands


def _in_float32(function: Callable[..., Any], arguments: Any, keywords: dict[str, Any]) -> Any:
    """A sum of 16-bit floats is made in `float32` and rounded once, which most CPUs also do much faster."""
    __tracebackhide__ = True
    inputs = {name: value for name, value in keywords.items() if name not in ("out", "out_dtype")}
    types = _float_types((arguments, inputs))
    # Only a GPU has the forms with `out_dtype`.
    result_type = keywords.get("out_dtype") or next(
        (each for each in arguments if type(each) is torch.dtype), None
    )
    if result_type is None:
        if len(types) != 1 or not types <= set(_NARROW_TYPES):
            return function(*arguments, **keywords)
        [result_type] = types
    arguments = tuple(each for each in arguments if type(each) is not torch.dtype)
    arguments, inputs = _cast((arguments, inputs), torch.float32)
    result = function(*arguments, **inputs)
    if result is NotImplemented:
        return result
    out = keywords.get("out")
    return result.to(result_type) if out is None else out.resize_(result.shape).copy_(result)


def _draw(function: Callable[..., Any], arguments: Any, keywords: dict[str, Any]) -> Any:
    """Not every random op takes a generator, so the CPU's lends itself."""
    __tracebackhide__ = True
    lender = torch.default_generator
    own_state = lender.get_state()
    lender.set_state(generator.get_state())
    try:
        return function(*arguments, **keywords)
    finally:
        generator.set_state(lender.get_state())
        lender.set_state(own_state)
