"""Triton's launches under `pytest --wavegate`."""

import linecache
import os
import warnings
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl
import wavegate
from triton.runtime.errors import OutOfResources
from triton.tools.tensor_descriptor import TensorDescriptor


def numbers(count, dtype=torch.float32):
    return torch.arange(count, device="cuda").to(dtype)


def line_of(found):
    return linecache.getline(found.source.file, found.source.line)


@triton.jit
def scale(x, y, factor, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + at, mask=at < count) * factor, mask=at < count)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_launch_works_on_the_tensors_own_memory(dtype):
    x = numbers(200, dtype)
    before = x.cpu()
    scale[(2,)](x[100:], x[100:], 2.0, 100, BLOCK=64)
    assert x.cpu().equal(torch.cat([before[:100], 2 * before[100:]]))
    scale[(0,)](x, x, 2.0, 100, BLOCK=64)


def test_a_cpu_tensor_is_refused_and_a_pinned_one_is_not():
    y = numbers(64)
    with pytest.raises(ValueError, match=r"Pointer argument \(at 0\) cannot be accessed"):
        scale[(1,)](torch.ones(64), y, 2.0, 64, BLOCK=64)
    scale[(1,)](torch.ones(64).pin_memory(), y, 2.0, 64, BLOCK=64)
    assert y.tolist() == [2] * 64


def test_an_access_past_the_end_raises_at_its_line():
    with pytest.raises(wavegate.IllegalKernel, match="`y`") as raised:
        scale[(2,)](numbers(128), numbers(100), 2.0, 128, BLOCK=64)
    assert "tl.store(y + at" in line_of(raised.value.diagnostics[0])


def test_unwritten_memory_that_reaches_a_result_draws_a_warning():
    x = torch.empty(64, device="cuda")
    x[:32] = 1
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        scale[(1,)](x, numbers(64), 2.0, 32, BLOCK=64)
    with pytest.warns(wavegate.KernelWarning, match="torch.empty"):
        scale[(1,)](x, numbers(64), 2.0, 64, BLOCK=64)


@triton.jit
def gather(pair, table, out):
    at = tl.arange(0, 64)
    third = tl.load(table).to(tl.pointer_type(tl.float32))
    tl.store(out + at, tl.load(pair[0] + at) * pair[1] + tl.load(third + at))


def test_tuples_and_tables_of_addresses():
    x, third, out = numbers(64), numbers(64), numbers(64)
    gather[(1,)]((x, 3), torch.tensor([third.data_ptr()], device="cuda"), out)
    assert out.equal(4 * x)


@triton.jit
def copy_tile(source, destination, WIDTH: tl.constexpr):
    made_here = tl.make_tensor_descriptor(destination, [16, WIDTH], [WIDTH, 1], [16, WIDTH])
    made_here.store([0, 0], source.load([16, 0]))


def test_descriptors():
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
    x, y = numbers(32 * 16).view(32, 16), numbers(16 * 16).view(16, 16)
    copy_tile[(1,)](TensorDescriptor.from_tensor(x, [16, 16]), y, 16)
    assert y.equal(x[16:])


@triton.jit
def product(a, b, c, SIZE: tl.constexpr):
    at = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)[None, :]
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at)))


def test_a_product_on_matrix_cores():
    a, b = torch.randn(2, 32, 32, device="cuda", dtype=torch.float16)
    c = torch.empty(32, 32, device="cuda")
    compiled = product[(1,)](a, b, c, 32)
    torch.testing.assert_close(c, a.float() @ b.float(), atol=1e-4, rtol=1e-4)
    assert compiled.n_regs > 0 and ("mfma" in compiled.asm["llir"] or "wmma" in compiled.asm["llir"])


@pytest.mark.filterwarnings("ignore::wavegate.KernelWarning")
def test_triton_itself_refuses_what_does_not_fit():
    with pytest.raises(OutOfResources, match="threads"):
        scale[(1,)](numbers(64), numbers(64), 2.0, 64, BLOCK=64, num_warps=64)


@triton.jit
def increment(x, count, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if EVEN:
        tl.store(x + at, tl.load(x + at) + 1)
    else:
        tl.store(x + at, tl.load(x + at, mask=at < count) + 1, mask=at < count)


def tuned(*configs, even=lambda arguments: arguments["count"] % arguments["BLOCK"] == 0):
    return triton.autotune(list(configs), ["count"], cache_results=True)(
        triton.heuristics({"EVEN": even})(increment)
    )


def blocks(*sizes):
    return [triton.Config({"BLOCK": size}) for size in sizes]


def grid(arguments):
    return (triton.cdiv(arguments["count"], arguments["BLOCK"]),)


def test_autotuning_takes_the_first_that_fits_and_stores_nothing():
    kernel = tuned(triton.Config({"BLOCK": 64}, num_warps=64), *blocks(64, 128))
    x = numbers(192)
    with warnings.catch_warnings():
        warnings.simplefilter("error", wavegate.KernelWarning)
        kernel[grid](x, 192)
    assert kernel.best_config is kernel.configs[1] and x.equal(numbers(192) + 1)
    assert not list(Path(os.environ["TRITON_CACHE_DIR"]).glob("*/*.autotune.json"))


def test_all_configurations_run_on_a_copy():
    target = torch.cuda.get_device_properties().gcnArchName
    with wavegate.simulate(target, configs="all"):
        x = numbers(192)
        tuned(*blocks(64, 128))[grid](x, 192)
        assert x.equal(numbers(192) + 1)
        with pytest.raises(wavegate.IllegalKernel, match="with the configuration BLOCK: 128"):
            tuned(*blocks(64, 128), even=lambda _: True)[grid](x, 192)

        rounded_down = tuned(*blocks(32, 64, 128))
        with pytest.warns(wavegate.KernelWarning, match="disagrees with the rest: BLOCK: 128"):
            rounded_down[lambda arguments: (192 // arguments["BLOCK"],)](torch.zeros_like(x), 192)
        assert rounded_down.best_config.kwargs == {"BLOCK": 128}


def test_a_benchmark_calls_once():
    calls = []
    assert triton.testing.do_bench(lambda: calls.append(1)) > 0
    assert len(triton.testing.do_bench(lambda: calls.append(1), quantiles=[0.2, 0.5, 0.8])) == 3
    assert len(calls) == 2


def test_a_graph_runs_only_when_it_is_replayed():
    x, y, total = numbers(64), numbers(64), torch.zeros(1, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        scale[(1,)]((x + 1).to(torch.bfloat16), y, 2.0, 64, BLOCK=64)
        total += y.sum()
    assert total.item() == 0 and y.equal(x)
    x.fill_(1)
    graph.replay()
    graph.replay()
    assert total.item() == 2 * 64 * 4


def test_the_profiler_sees_a_launch():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        scale[(1,)](numbers(64), numbers(64), 2.0, 64, BLOCK=64)
    [launch] = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    assert launch.name == "scale" and launch.self_device_time_total > 0
    assert "scale" in profile.key_averages().table()


@triton.jit
def strided(x, stride):
    tl.assume(stride > 0)
    tl.store(x + 64 + stride * tl.arange(0, 16), 1.0)
    tl.atomic_add(x, 1.0)


def test_a_false_assumption_is_found_though_triton_drops_it():
    x = torch.zeros(128, device="cuda")
    strided[(1,)](x, 2)
    assert x.sum().item() == 17
    with pytest.raises(wavegate.IllegalKernel) as raised:
        strided[(1,)](x, -2)
    assert "tl.assume(stride > 0)" in line_of(raised.value.diagnostics[0])
