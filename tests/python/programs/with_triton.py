import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import triton
import triton.language as tl
import wavegate
from expect import refusal
from triton.backends.compiler import GPUTarget
from triton.language import core
from triton.runtime.errors import OutOfResources


@core.extern
def intrinsic(name, x, _semantic=None):
    table = {(tl.int32,): (core._unwrap_if_constexpr(name), tl.int32)}
    return core.extern_elementwise("", "", [x], table, is_pure=True, _semantic=_semantic)


@triton.jit
def calls(p, NAME: tl.constexpr):
    at = p + tl.arange(0, 256)
    tl.store(at, intrinsic(NAME, tl.load(at)))


@triton.jit
def assembles(p, TEXT: tl.constexpr, CONSTRAINTS: tl.constexpr):
    at = p + tl.arange(0, 256)
    tl.store(at, tl.inline_asm_elementwise(TEXT, CONSTRAINTS, [tl.load(at)], tl.int32, True, 1))


def build(kernel, arch="gfx942", options=None, **constants):
    signature = {"p": "*i32", **dict.fromkeys(constants, "constexpr")}
    target = GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)
    source = triton.compiler.ASTSource(kernel, signature, constants)
    return triton.compile(source, target=target, options=options).asm["hsaco"]


def build_valid(variant, **keywords):
    """Compiles a kernel that is in no cache yet."""
    return build(assembles, TEXT=f"v_add_u32 $0, {variant}, $1", CONSTRAINTS="=v,v", **keywords)


def compilers():
    """The process ids of the guard's children."""
    tasks = Path("/proc/self/task").iterdir()
    return [int(child) for task in tasks for child in (task / "children").read_text().split()]


def already_guarded():
    with refusal("unsupported-op", "intrinsic(NAME"):
        build(calls, NAME="llvm.amdgcn.prng.b32")
    assert build(calls, "gfx950", NAME="llvm.amdgcn.prng.b32").startswith(b"\x7fELF")


def faults():
    wavegate.guard()
    already_guarded()
    with refusal("prng.b23", "intrinsic(NAME"):
        build(calls, NAME="llvm.amdgcn.prng.b23")
    for text, constraints, words in [
        ("v_not_b32 $0, $1", "=l,v", "constraint"),
        ("v_not_b32 $0, $1", "=v,v,v", "2 inputs"),
        ("v_not_b32 $0, $1, $1", "=v,v", "compile-failed"),
    ]:
        with refusal(words, "inline_asm"):
            build(assembles, TEXT=text, CONSTRAINTS=constraints)
    with warnings.catch_warnings(record=True) as caught:
        build(assembles, TEXT="v_not_b32 $0, $1", CONSTRAINTS="=v,s")
    assert [Path(each.filename).name for each in caught if each.category is wavegate.KernelWarning] == [
        Path(__file__).name
    ], [str(each) for each in caught]

    # A crash that the check does not foresee.
    wavegate._native.check, check = lambda *_: [], wavegate._native.check
    with refusal("Cannot select", "intrinsic(NAME"):
        build(calls, NAME="llvm.amdgcn.prng.b32")
    wavegate._native.check = check
    already_guarded()


def same_code_and_caches():
    valid, broken = {"TEXT": "v_not_b32 $0, $1", "CONSTRAINTS": "=v,v"}, {"NAME": "llvm.amdgcn.absent"}
    plain, _ = build(assembles, **valid), build(calls, **broken)
    with wavegate.guard():
        assert build(assembles, **valid) == plain
        for _ in range(2):
            with refusal("absent", "intrinsic(NAME"):
                build(calls, **broken)


def hooks():
    seen = []

    def theirs(*arguments):
        seen.append(len(arguments))
        return "theirs", "theirs"

    with wavegate.guard():
        triton.knobs.runtime.add_stages_inspection_hook = theirs
        already_guarded()
    assert set(seen) == {0, 5}
    assert triton.knobs.runtime.add_stages_inspection_hook is theirs


def overlapping_guards():
    back_end = triton.backends.amd.compiler.HIPBackend
    before = dict(vars(back_end))
    first = wavegate.guard()
    second = wavegate.guard()
    first.remove()
    first.remove()
    already_guarded()
    thread = threading.Thread(target=lambda: wavegate.guard().remove())
    thread.start()
    thread.join()
    already_guarded()
    second.remove()
    assert dict(vars(back_end)) == before and not compilers()


def autotuner():
    with wavegate.guard():
        # A launch needs a GPU, so here it only compiles.
        calls.run = lambda NAME, **_: build(calls, NAME=NAME) and None
        configs = [
            triton.Config({"NAME": f"llvm.amdgcn.{name}"}) for name in ("prng.b32", "readfirstlane.i32")
        ]
        tuner = triton.autotune(configs, [], do_bench=lambda call, quantiles: call() or [1.0] * 3)(calls)
        tuner.run()
        assert tuner.best_config is configs[1]
        assert not issubclass(wavegate.IllegalKernel, OutOfResources)


def wrong_table():
    """An error of the check does not stand against a compiler that succeeds."""
    wavegate.guard()
    errors = wavegate.check(Path(__file__).parents[2] / "cases/mfma_f16.ll", "gfx1100")
    assert errors[0].severity == "error"
    wavegate._native.check = lambda *_: errors
    with warnings.catch_warnings(record=True):
        assert build_valid(1).startswith(b"\x7fELF")


def launch_limits():
    wavegate.guard()
    with pytest.warns(wavegate.KernelWarning, match="launch-limit.*2048 threads"):
        build_valid(1, options={"num_warps": 32})
    assembles.run = lambda num_warps, **_: build_valid(2, options={"num_warps": num_warps}) and None
    configs = [triton.Config({}, num_warps=warps) for warps in (4, 32)]
    with warnings.catch_warnings():
        warnings.simplefilter("error", wavegate.KernelWarning)
        triton.autotune(configs, [], do_bench=lambda call, quantiles: call() or [1.0] * 3)(assembles).run()


def unread_gpu_ir():
    from wavegate._guard import triton_copies, triton_gpu_ir

    for check, op in [
        (triton_gpu_ir.check, "tt.elementwise_inline_asm"),
        (triton_copies.check, "amdg.buffer_load_to_local"),
    ]:
        with pytest.warns(wavegate.KernelWarning, match="not understood"):
            check(f"  %1 = {op} <of tomorrow>", "gfx950")


def address_sanitizer():
    os.environ["TRITON_ENABLE_ASAN"] = "1"
    wavegate.guard()
    assert build_valid(1).startswith(b"\x7fELF")


def workers():
    for method in ("spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            pool.apply_async(already_guarded).get(timeout=300)


def threads_and_forks():
    wavegate.guard()
    build_valid(0)
    # While the only child stands still, another thread and a fork must each get one of their own.
    [stalled] = compilers()
    os.kill(stalled, signal.SIGSTOP)
    with ThreadPoolExecutor(2) as pool:
        waiting = pool.submit(build_valid, 1)
        wait_until_the_child_is_asked()
        assert pool.submit(build_valid, 2).result(timeout=300)
        fork = multiprocessing.get_context("fork").Process(target=already_guarded)
        fork.start()
        fork.join(300)
        assert fork.exitcode == 0 and not waiting.done()
        os.kill(stalled, signal.SIGCONT)
        assert waiting.result(timeout=300)


def wait_until_the_child_is_asked():
    def is_waiting(frame):
        return frame is not None and (
            frame.f_code.co_name == "poll" and "timeout" in frame.f_locals or is_waiting(frame.f_back)
        )

    while not any(map(is_waiting, sys._current_frames().values())):
        time.sleep(0.01)


def machine_faults():
    wavegate.guard()
    build_valid(0)
    [child] = compilers()
    os.kill(child, signal.SIGSTOP)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(build_valid, 1)
        wait_until_the_child_is_asked()
        os.kill(child, signal.SIGKILL)
        assert waiting.result(timeout=300)

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
    os.environ["TMPDIR"] = folder
    os.kill(*compilers(), signal.SIGKILL)
    assert build_valid(2)

    os.environ["WAVEGATE_TIMEOUT"] = "soon"
    with pytest.raises(RuntimeError, match="WAVEGATE_TIMEOUT is a positive number"):
        build_valid(3)


def untested_version():
    triton.__version__ = "4.2.0"
    with warnings.catch_warnings(record=True) as caught:
        wavegate.guard()
        already_guarded()
    assert len(caught) == 1 and "4.2.0" in str(caught[0].message)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("done")
