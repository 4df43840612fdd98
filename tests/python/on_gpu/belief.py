"""PyTorch under `pytest --wavegate gfx942`. Each assertion but the last few holds on a real MI300X too."""

import copy
import io
import threading
import warnings

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import wavegate

GPU = torch.device("cuda", 0)


@pytest.mark.parametrize("device", ["cuda", "cuda:0", torch.device("cuda"), 0])
def test_every_spelling_of_the_device(device):
    host = torch.ones(3)
    for tensor in (torch.ones(3, device=device), host.to(device), host.to(device=device), host.cuda(device)):
        assert tensor.is_cuda and not tensor.is_cpu and tensor.device == GPU and tensor.get_device() == 0
    assert host.device.type == "cpu" and not host.is_cuda


def test_results_and_views_stay_on_their_side():
    x = torch.randn(4, 4, device="cuda")
    results = [x + 1, x.t(), x[1], x.half(), x.new_zeros(2), torch.empty_like(x), *x.max(0), *x.split(2)]
    results += [torch.cat([x, x]), F.layer_norm(x, (4,)), copy.deepcopy(x), torch.tensor(2.0) * x, x.data]
    results += [torch.ones(4).type_as(x), torch.ones(4).to(x), x[torch.tensor([0, 1])], x.to_sparse()]
    assert all(tensor.is_cuda for tensor in results)
    assert not any(each.is_cuda for each in (x.cpu(), x.cpu() + 1, torch.zeros_like(x, device="cpu")))
    assert x.to("meta").device.type == "meta" and x.to("cuda") is x and x.cuda() is x
    assert x.type() == "torch.cuda.FloatTensor" and "device='cuda:0'" in repr(x)


def test_transforms_scripts_and_old_types_keep_the_side():
    x = torch.ones(2, 2, device="cuda")
    results = [torch.vmap(torch.sin)(x), torch.func.grad(lambda y: (x * y).sum())(x), torch.from_dlpack(x)]
    results += [torch.jit.trace(torch.nn.ReLU(), x)(x), torch.cuda.FloatTensor(2), torch.tensor(x)]
    assert all(tensor.is_cuda for tensor in results)
    assert not torch.arange(x.sum()).is_cuda and not torch.tensor([x.sum()]).is_cuda


def test_a_transfer_copies():
    array = np.zeros(3, np.float32)
    host = torch.from_numpy(array)
    for tensor in (host.cuda(), host.to("cuda"), torch.as_tensor(array, device="cuda")):
        back = tensor.cpu()
        tensor += 1
        assert not array.any() and not back.any()
    assert not host.copy_(torch.ones(3, device="cuda")).is_cuda


def test_the_sides_do_not_mix():
    x = torch.ones(3, device="cuda")
    for mix in (lambda: x + torch.ones(3), lambda: torch.ones(3) @ x, lambda: torch.equal(x, x.cpu())):
        with pytest.raises(RuntimeError, match="same device"):
            mix()
    with pytest.raises(TypeError, match="Use Tensor.cpu"):
        x.numpy()


def test_the_default_device():
    with torch.device("cuda"):
        assert torch.nn.Linear(2, 2).weight.is_cuda and not torch.ones(1, device="cpu").is_cuda
    torch.set_default_device("cuda")
    try:
        assert torch.arange(3).is_cuda and torch.get_default_device() == GPU
    finally:
        torch.set_default_device(None)
    assert not torch.arange(3).is_cuda


def test_a_module_trains():
    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4)).to("cuda")
    optimiser = torch.optim.AdamW(model.parameters())
    model(torch.randn(8, 4, device="cuda")).square().sum().backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimiser.step()
    assert all(each.is_cuda and each.grad.is_cuda for each in model.parameters())
    assert not any(each.is_cuda or each.grad.is_cuda for each in model.cpu().parameters())


def test_backward_sees_the_gpu():
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return 2 * x

        @staticmethod
        def backward(context, gradient):
            assert gradient.is_cuda
            return gradient * torch.full(gradient.shape, 2.0, device="cuda")

    leaf = torch.ones(3, requires_grad=True)
    Double.apply(leaf.cuda()).cpu().sum().backward()
    assert not leaf.grad.is_cuda and leaf.grad.tolist() == [2, 2, 2]
    x = torch.ones(3, device="cuda", requires_grad=True)
    assert torch.autograd.grad(Double.apply(x).sum(), x)[0].is_cuda


def test_generators():
    generator = torch.Generator("cuda").manual_seed(3)
    assert isinstance(generator, torch.Generator) and isinstance(torch.default_generator, torch.Generator)
    assert generator.device.type == "cuda" and torch.Generator().device.type == "cpu"
    first = torch.rand(4, device="cuda", generator=generator)
    assert first.equal(torch.rand(4, device="cuda", generator=generator.manual_seed(3)))

    torch.manual_seed(1)
    first = torch.rand(4, device="cuda")
    torch.manual_seed(1)
    torch.rand(4)
    assert first.equal(torch.rand(4, device="cuda"))


@pytest.mark.parametrize("is_reentrant", [True, False])
def test_a_checkpoint_repeats_its_dropout(is_reentrant):
    from torch.utils.checkpoint import checkpoint

    x = torch.ones(64, device="cuda", requires_grad=True)
    y = checkpoint(F.dropout, x, use_reentrant=is_reentrant)
    y.sum().backward()
    assert x.grad.equal(y)


def test_autocast():
    x = torch.randn(4, 4, device="cuda")
    with torch.autocast("cuda", torch.bfloat16):
        assert (x @ x).dtype == torch.bfloat16 and (x @ x).softmax(0).dtype == torch.float32
        assert (x.cpu() @ x.cpu()).dtype == torch.float32
    with torch.autocast("cpu"):
        assert (x @ x).dtype == torch.float32
    assert torch.mm(x.half(), x.half(), out_dtype=torch.float32).dtype == torch.float32


def test_streams_and_events():
    stream = torch.cuda.Stream()
    start, end = torch.cuda.Event(enable_timing=True), torch.Event(enable_timing=True)
    with torch.cuda.device(0), torch.cuda.stream(stream):
        assert torch.cuda.current_stream() == stream
        start.record()
        torch.ones(3, pin_memory=True).to("cuda", non_blocking=True).record_stream(stream)
        end.record()
    torch.cuda.current_stream().wait_stream(stream)
    torch.cuda.synchronize()
    assert torch.cuda.current_stream().cuda_stream == 0 and start.elapsed_time(end) > 0


def test_queries():
    properties = torch.cuda.get_device_properties(0)
    assert torch.cuda.is_available() and torch.version.hip and torch.cuda.device_count() == 1
    assert properties.gcnArchName == "gfx942:sramecc+:xnack-" and torch.cuda.get_device_capability() == (9, 4)
    assert (properties.multi_processor_count, properties.warp_size) == (304, 64)
    before = torch.cuda.memory_allocated()
    tensor = torch.zeros(1024, device="cuda")
    assert torch.cuda.memory_allocated() - before == tensor.nbytes
    assert torch.accelerator.current_accelerator().type == "cuda"


def test_save_and_load():
    file = io.BytesIO()
    torch.save([torch.ones(2, device="cuda"), torch.ones(2)], file)
    for location, sides in [(None, [True, False]), ("cpu", [False, False]), ("cuda", [True, True])]:
        file.seek(0)
        assert [tensor.is_cuda for tensor in torch.load(file, map_location=location)] == sides


def test_another_thread():
    seen = []
    thread = threading.Thread(target=lambda: seen.append(torch.ones(1, device="cuda").is_cuda))
    thread.start()
    thread.join()
    assert seen == [True]


def test_a_custom_op_for_cuda():
    @torch.library.custom_op("belief::twice", mutates_args=(), device_types="cuda")
    def twice(x: torch.Tensor) -> torch.Tensor:
        assert x.is_cuda
        return x * torch.full(x.shape, 2.0, device=x.device)

    twice.register_autograd(lambda context, gradient: twice(gradient))
    x = torch.ones(2, device="cuda", requires_grad=True)
    torch.ops.belief.twice(twice(x)).sum().backward()
    assert x.grad.tolist() == [4, 4]
    with torch.inference_mode():
        assert twice(torch.ones(2, device="cuda")).is_cuda


def test_compile_stays_eager_and_says_so_once():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for compiled in (torch.compile(torch.sin), torch.compile(mode="max-autotune")(torch.sin)):
            assert compiled(torch.ones(2, device="cuda")).is_cuda
    assert len(caught) == 1 and "eager" in str(caught[0].message)


def test_an_inner_gpu_gives_way_again():
    with wavegate.simulate("RX7900XTX"):
        assert torch.cuda.get_device_properties().gcnArchName == "gfx1100"
    assert torch.cuda.get_device_name() == "AMD Instinct MI300X"
