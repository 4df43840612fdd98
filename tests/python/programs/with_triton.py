import sys
import warnings
from pathlib import Path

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


def build(kernel, arch="gfx942", **constants):
    signature = {"p": "*i32", **dict.fromkeys(constants, "constexpr")}
    target = GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)
    return triton.compile(triton.compiler.ASTSource(kernel, signature, constants), target=target).asm["hsaco"]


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


def hooks_and_autotuner():
    seen = []

    def theirs(*arguments):
        seen.append(len(arguments))
        return "theirs", "theirs"

    runtime = triton.knobs.runtime
    runtime.add_stages_inspection_hook = theirs
    before = triton.backends.amd.compiler.compile_amdgpu
    with wavegate.guard():
        with wavegate.guard():
            pass
        already_guarded()
        assert set(seen) == {0, 5}

        # A launch needs a GPU, so here it only compiles.
        calls.run = lambda NAME, **_: build(calls, NAME=NAME) and None
        configs = [
            triton.Config({"NAME": f"llvm.amdgcn.{name}"}) for name in ("prng.b32", "readfirstlane.i32")
        ]
        tuner = triton.autotune(configs, [], do_bench=lambda call, quantiles: call() or [1.0] * 3)(calls)
        tuner.run()
        assert tuner.best_config is configs[1]
        assert not issubclass(wavegate.IllegalKernel, OutOfResources)
    assert runtime.add_stages_inspection_hook is theirs
    assert triton.backends.amd.compiler.compile_amdgpu is before


def untested_version():
    triton.__version__ = "4.2.0"
    with warnings.catch_warnings(record=True) as caught:
        wavegate.guard()
        already_guarded()
    assert len(caught) == 1 and "4.2.0" in str(caught[0].message)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("done")
