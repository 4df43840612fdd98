"""Measures wavegate against its peers, each pair in one run.

Run it with the Python of the test tools, after `cargo build --release` and `maturin develop --release`.
Arguments name the parts to run: check, scale, compile, guard, run, simulator, simulate, fuzz. The default is all.
"""

import importlib
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = ROOT / "target/release/wavegate"
SMALL_CASES = ["mfma_f16.ll", "sdot4.ll", "barrier_fenced.ll", "exp_f32.ll"]
TEN_TARGETS = "gfx908,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1151,gfx1200,gfx1201,gfx1250"
sys.path[:0] = [str(ROOT / "tests/python"), str(ROOT / "tests/python/programs")]
os.environ["TRITON_DEFAULT_FP_FUSION"] = "1"

import numpy as np
import triton_kernels as kernels
import wavegate

Job = Callable[[], object]


def medians(*jobs: Job, rounds: int = 9) -> list[float]:
    """The median seconds of each job, which take turns after one round to warm up."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for job, own in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) for own in times]


def command(*words: object) -> Job:
    return lambda: subprocess.run([str(word) for word in words], check=True, capture_output=True)


def compare(what: str, ours: Job, theirs: Job, rounds: int = 9) -> None:
    own, other = medians(ours, theirs, rounds=rounds)
    print(f"{what}: {own * 1e3:.1f} ms against {other * 1e3:.1f} ms, ratio {other / own:.2f}")


def triton_builds(arch: str = "gfx942") -> list[Job]:
    sizes = {"N": 256, "K": 256, "TILE": 64, "SPLIT": 1}
    return [
        lambda: kernels.build(kernels.matmul, arch, "*fp16 *fp16 *fp32 fp32", **sizes),
        lambda: kernels.build(kernels.normalise, arch, "*fp16 *fp32 *fp32 i32", WIDTH=1024),
        lambda: kernels.build(kernels.running_sum, arch, "*i32 *i32 i32", WIDTH=1024),
    ]


def portable(kernel: object) -> str:
    """Triton's IR under the triple that LLVM 22 knows."""
    ir = re.sub(r"amdgpu[\d.a]+-amd", "amdgcn-amd", kernel.asm["llir"])
    return re.sub(r" (nocreateundeforpoison|denormal_fpenv\([^)]*\))", "", ir)


def peak_memory(*words: object) -> int:
    """In MiB. A child's peak starts at its parent's, so a small parent stands between."""
    parent = (
        "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    )
    return int(subprocess.check_output([sys.executable, "-c", parent, *map(str, words)]).split()[-1]) // 1024


def check(folder: Path) -> None:
    def checking(file: Path, targets: str = "gfx942") -> list[object]:
        return [PROGRAM, "check", file, "--target", targets, "--llvm", "22"]

    matmul, scan = folder / "matmul.ll", portable(triton_builds()[2]())
    matmul.write_text(portable(triton_builds()[0]()))
    llc = command("llc-22", "-O2", "-mcpu=gfx942", matmul, "-o", os.devnull)
    compare("check of a Triton matmul, against llc -O2", command(*checking(matmul)), llc)

    body = re.search(r"^define .*?^}\n", re.sub(r",? !dbg !\d+", "", scan), re.MULTILINE | re.DOTALL)[0]
    files = [folder / f"{megabytes}.ll" for megabytes in (10, 100)]
    for file, size in zip(files, (10 << 20, 100 << 20), strict=True):
        copies = (body.replace("@running_sum", f"@copy{number}") for number in range(size // len(body)))
        file.write_text(scan + "".join(copies))
    verify = command("opt-22", "-passes=verify", "-disable-output", files[0])
    compare("check of 10 MB, against opt -passes=verify", command(*checking(files[0])), verify, 5)
    compare("check of 10 MB, against 100 MB", *(command(*checking(file)) for file in files), 3)
    print("peak memory in MiB of 10 and 100 MB:", *(peak_memory(*checking(file)) for file in files))

    plain = folder / "plain.ll"
    plain.write_text(re.sub(r"@llvm\.amdgcn\.(?!workitem|workgroup)", "@__ockl_", files[0].read_text()))
    compare("one target, against ten", command(*checking(plain)), command(*checking(plain, TEN_TARGETS)), 5)


def small_kernels(count: int) -> str:
    kernel = """define amdgpu_kernel void @k{number}(ptr addrspace(1) %in) {{
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %in, i32 %id
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %own, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.s.waitcnt(i32 0)
  %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  %value = load i32, ptr addrspace(3) %slot
  store i32 %value, ptr addrspace(1) %own
  ret void
}}
"""
    tile = "@tile = internal addrspace(3) global [64 x i32] poison\n"
    return tile + "".join(kernel.format(number=number) for number in range(count))


def early_exits(count: int) -> str:
    step = "b{0}:\n  %c{0} = icmp eq i32 %id, {0}\n  br i1 %c{0}, label %end, label %b{1}\n"
    steps = "".join(step.format(number, number + 1) for number in range(count))
    return small_kernels(1).replace(
        "  %own =", f"  br label %b0\n{steps}end:\n  ret void\nb{count}:\n  %own ="
    )


def nested_loops(count: int) -> str:
    heads = "".join(f"h{number}:\n  br label %h{number + 1}\n" for number in range(count))
    latch = "l{0}:\n  %c{0} = icmp eq i32 %id, {0}\n  br i1 %c{0}, label %h{1}, label %l{1}\n"
    latches = "".join(latch.format(number, number - 1) for number in range(count, 0, -1))
    loops = f"  br label %h0\n{heads}h{count}:\n  br label %l{count}\n{latches}l0:\n"
    return small_kernels(1).replace("  %own =", f"{loops}  %own =")


def scale(folder: Path) -> None:
    """Modules of the shapes on which an analysis can take more than linear time."""

    def checking(name: str, text: str) -> Job:
        (folder / name).write_text(text)
        words = [PROGRAM, "check", folder / name, "--target", "gfx942", "--llvm", "22"]
        return lambda: subprocess.run(words, capture_output=True)

    ours = checking("small.ll", small_kernels(20_000))
    verify = command("opt-22", "-passes=verify", "-disable-output", folder / "small.ll")
    compare("check of 20,000 small kernels, against opt -passes=verify", ours, verify, 5)
    for shape in (early_exits, nested_loops):
        jobs = (checking(f"{count}.ll", shape(count)) for count in (4_000, 40_000))
        compare(f"check of 4,000 {shape.__name__}, against 40,000", *jobs, 3)
    known = small_kernels(1)
    unknown = known.replace("s.waitcnt", "s.wiatcnt")
    compare(
        "check of a known intrinsic, against an unknown", checking("a.ll", known), checking("b.ll", unknown)
    )


def compile(folder: Path) -> None:
    files = [ROOT / "tests/cases" / name for name in SMALL_CASES]
    texts = [file.read_text() for file in files]
    llcs = [
        command("llc-22", "-O2", "-mcpu=gfx90a", "-filetype=obj", file, "-o", os.devnull) for file in files
    ]
    compare(
        "four small compiles through the worker, against llc for each",
        lambda: [wavegate.compile(text, "gfx90a", toolchain="llvm-22", emit="obj") for text in texts],
        lambda: [llc() for llc in llcs],
    )


def guard(folder: Path) -> None:
    (folder / "llvm/bin").mkdir(parents=True)
    (folder / "llvm/bin/ld.lld").symlink_to("/usr/bin/ld.lld-22")
    os.environ.update(TRITON_ALWAYS_COMPILE="1", FLYDSL_RUNTIME_ENABLE_CACHE="0", ROCM_PATH=str(folder))
    for host, jobs in BUILDS.items():
        # Two processes take turns, so that both see the same drift in the machine's speed.
        spawn = multiprocessing.get_context("spawn")
        with spawn.Pool(1) as plain, spawn.Pool(1) as guarded:
            plain.apply(build, (host, 0))
            start = guarded.apply(attach, (host,))
            times = [
                medians(*(partial(pool.apply, build, (host, number)) for pool in (plain, guarded)), rounds=25)
                for number in range(len(jobs))
            ]
        without, with_guard = np.sum(times, axis=0)
        print(
            f"the guard adds {with_guard / without - 1:.1%} to {host}, and {start:.2f} s to a compile at once"
        )


def flydsl_build(arch: str) -> None:
    importlib.import_module("with_flydsl").build(arch)


BUILDS = {
    "Triton": triton_builds() + triton_builds("gfx1201"),
    "FlyDSL": [partial(flydsl_build, arch) for arch in ("gfx942", "gfx950", "gfx1030")],
}


def build(host: str, number: int) -> None:
    BUILDS[host][number]()


def attach(host: str) -> float:
    """Turns the guard on, and returns how much longer a compile takes if it cannot wait for the child."""
    (warm,) = medians(partial(build, host, 0), rounds=3)
    start = time.perf_counter()
    wavegate.guard()
    build(host, 0)
    return time.perf_counter() - start - warm


def run(folder: Path) -> None:
    loop = """  br label %loop
loop:
  %i = phi i32 [ 0, %0 ], [ %next, %loop ]
  %h = phi i32 [ %seed, %0 ], [ %c, %loop ]
  %f = phi float [ 0.0, %0 ], [ %e, %loop ]
  %a = mul i32 %h, 31
  %b = lshr i32 %a, 7
  %c = xor i32 %b, %i
  %d = fmul float %f, 0.5
  %e = fadd float %d, 1.0
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 500000
  br i1 %more, label %loop, label %done
done:
"""
    host, device = folder / "host.ll", folder / "device.ll"
    host.write_text(f"define i32 @main() {{\n  %seed = add i32 0, 1\n{loop}  ret i32 0\n}}\n")
    start = "define amdgpu_kernel void @k() {\n  %seed = call i32 @llvm.amdgcn.workitem.id.x()\n"
    device.write_text(f"{start}{loop}  ret void\n}}\n")
    ours = command(PROGRAM, "run", device, "-t", "gfx942", "--grid", 1, "--block", 64)
    own, other = medians(ours, command("lli-22", "-force-interpreter", host), rounds=5)
    print(
        f"run, for each lane-instruction on one thread, against lli -force-interpreter: ratio {64 * other / own:.0f}"
    )

    matmul, square = triton_builds()[0](), np.ones((256, 256), "f2")
    (seconds,) = medians(
        lambda: wavegate.run(matmul, [square, square.copy(), square.astype("f4"), 1.0], grid=(4, 4))
    )
    print(f"a 256 x 256 x 256 Triton matmul takes {seconds:.2f} s")


def fuzz(folder: Path) -> None:
    """`llc` gets the corpus of small test cases, which are shorter than the fuzzer's kernels."""
    files = [ROOT / "tests/cases" / name for name in SMALL_CASES]
    llcs = [
        command("llc-22", level, "-mcpu=gfx90a", "-filetype=obj", file, "-o", os.devnull)
        for file in files
        for level in ("-O0", "-O2")
    ]
    words = [
        PROGRAM,
        "fuzz",
        "-t",
        "gfx90a",
        "--toolchain",
        "llvm-22",
        "--runs",
        "200",
        "-j",
        "1",
        "--out",
        folder,
    ]
    compare(
        "200 fuzzed kernels on one worker, against llc at O0 and O2 for 200 small ones",
        lambda: subprocess.run(words, capture_output=True),
        lambda: [llc() for llc in llcs * 50],
        3,
    )


def simulator(folder: Path) -> None:
    subprocess.run([sys.executable, ROOT / "scripts/benchmark_simulator.py"], check=True)


def simulate(folder: Path) -> None:
    python = Path(sys.prefix).parent / "torch/bin/python"
    packages = [Path(wavegate.__file__).parents[1], sysconfig.get_path("purelib")]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, packages))}
    subprocess.run([python, ROOT / "scripts/benchmark_simulated_gpu.py"], env=environment, check=True)


PARTS = {part.__name__: part for part in (check, scale, compile, guard, run, simulator, simulate, fuzz)}
if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["TRITON_CACHE_DIR"] = scratch
            PARTS[part](Path(scratch))
