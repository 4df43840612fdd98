import os
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import wavegate
from conftest import LLVM_23
from copy_kernels import FORMS, SOURCE, THREADS, Copy, simulated

TARGETS = ["gfx906", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250"]
PORTS = Path(__file__).parents[1] / "ports"
COMMAND = Path(sys.executable).with_name("wavegate")


@pytest.mark.parametrize("size, stride", [(1, 4), (2, 4), (4, 4), (12, 16), (16, 16)])
def test_the_simulator_follows_the_published_formula(size, stride):
    expected = np.full(THREADS * 16, 255, np.uint8)
    for thread in range(0, THREADS, 2):
        start = (thread ^ 21) * 20 + 8
        expected[thread * stride :][: max(size, 4)] = 0
        expected[thread * stride :][:size] = SOURCE[start : start + size]
    np.testing.assert_array_equal(simulated(Copy(size=size, offset=8, idle=1).ir())[0], expected)


@pytest.mark.parametrize("step", [4, 256])
def test_four_narrow_copies_with_stepped_offsets_are_not_one_wide_copy(step):
    wide = Copy(rounds=1)
    split = "\n".join(Copy(size=4, offset=step * part).call() for part in range(4))
    assert (simulated(wide.ir().replace(wide.call(), split)) != simulated(wide.ir())).any()


@pytest.mark.parametrize(
    "needed",
    [
        r"call void @llvm.amdgcn.wait.asyncmark.*",
        r"(?<=release\n)  call void @llvm.amdgcn.s.barrier\(\)\n(?=  fence)",
    ],
)
def test_removing_a_needed_wait_or_barrier_is_reported(needed):
    with pytest.raises(wavegate.IllegalKernel, match="copy-in-flight|lds-race"):
        simulated(re.sub(needed, "", Copy(marked=True).ir()))


@pytest.mark.parametrize("llvm", [22, pytest.param(23, marks=pytest.mark.llvm_23)])
@pytest.mark.parametrize("seed", range(int(os.environ.get("WAVEGATE_SWEEP", "45"))))
def test_every_route_writes_the_same_bytes_and_compiles(seed, llvm):
    pick = random.Random(100 * seed + llvm).choice
    copy = Copy(
        form=pick(FORMS),
        size=pick([1, 2, 4, 12, 16, 16]),
        offset=pick([0, 0, 8, 48]),
        idle=pick([0, 0, 2, 33]),
        records=pick([1 << 16, 3001, 5210]),
        marked=pick([False, False, llvm >= 23]),
        implicit=pick([False, True]),
    )
    target = pick(TARGETS)
    can_assemble = target == "gfx950" or (target in TARGETS[:3] + ["gfx1030"] and copy.size <= 4)
    choices = {"copy": pick(["auto", "auto", "registers", "asm" if can_assemble else "auto"]), "llvm": llvm}
    fixed = wavegate.fix(copy.ir(), target, **choices).ir
    np.testing.assert_array_equal(simulated(fixed), simulated(copy.ir()))
    assert wavegate.check(fixed, llvm=llvm) == []
    assert wavegate.fix(fixed, target, from_target="gfx950", **choices).ir == fixed
    assert wavegate.compile(fixed, toolchain=LLVM_23 if llvm == 23 else "llvm-22").kernels[0].name == "k"


@pytest.mark.parametrize("form", ["global", "raw.ptr"])
@pytest.mark.parametrize("implicit", [False, True])
def test_assembly_gives_the_builtins_copies_and_no_more_waits(form, implicit):
    def counts(ir):
        text = wavegate.compile(ir, toolchain="llvm-22", emit="asm").data.decode()
        return re.findall(r"\w+_dwordx4(?=.* lds)|global_load_lds\w+", text), len(
            re.findall(r"s_waitcnt vmcnt", text)
        )

    original = Copy(form=form, implicit=implicit).ir()
    (builtin, its_waits), (ours, our_waits) = counts(original), counts(wavegate.fix(original, copy="asm").ir)
    assert ours == builtin and builtin and our_waits <= its_waits


def test_a_legal_kernel_keeps_its_bytes_and_a_fixed_one_its_locations():
    assert wavegate.fix(Copy().ir(), llvm=23).ir == Copy().ir()
    original = (Path(__file__).parents[2] / "examples/tile.ll").read_text().replace("\n", "\r\n")
    fixed = wavegate.fix(original, "gfx1151")
    assert [change.source.line for change in fixed.changes if "now synchronous" in change.message] == [11]
    assert "\n" not in fixed.ir.replace("\r\n", "")
    assert all("!dbg" in line for line in fixed.ir.splitlines() if "%fix" in line)


def test_what_depends_on_the_wave_size_keeps_it_or_is_refused_at_its_line():
    ballot = (
        Copy()
        .ir()
        .replace(
            "  %first =",
            "  %all = call i64 @llvm.amdgcn.ballot.i64(i1 true)\n  store volatile i64 %all, ptr addrspace(1) %in\n  %first =",
        )
    )
    assert "+wavefrontsize64" in wavegate.fix(ballot, "gfx1100", llvm=23).ir
    with pytest.raises(wavegate.IllegalKernel, match="written for wave64") as raised:
        wavegate.fix(ballot, "gfx1250", llvm=23)
    assert "ballot" in ballot.splitlines()[raised.value.diagnostics[0].ir.line - 1]


def test_a_copy_in_the_users_own_assembly_is_ported_too():
    ported = wavegate.fix(wavegate.fix(Copy().ir(), copy="asm").ir, "gfx1100", llvm=23).ir
    np.testing.assert_array_equal(simulated(ported), simulated(Copy().ir()))


@pytest.mark.parametrize(
    "name, target, numbers, first",
    [
        ("copy_loop.hip", "gfx1100", [200], 64),
        ("copy_call.hip", "gfx1100", [], 64),
        ("bpermute.ll", "gfx1100", [], 32),
        ("fp8.ll", "gfx950", [], 1),
    ],
)
def test_a_kernel_whose_meaning_turns_on_the_target_keeps_it(name, target, numbers, first):
    choices = {"llvm": 22, "clang_args": ["-nogpuinc", "-nogpulib", "-O2"]}
    expected, found = np.arange(64, 320, dtype="i4"), np.arange(64, 320, dtype="i4")
    wavegate.run(PORTS / name, [expected, *numbers], grid=1, block=64, target="gfx942", **choices)
    ported = wavegate.fix(PORTS / name, target, from_target="gfx942", **choices).ir
    wavegate.run(ported, [found, *numbers], grid=1, block=64, llvm=22)
    assert expected[0] == first
    np.testing.assert_array_equal(found, expected)


HIP = """#include "lds_copy.h"
using namespace wavegate;
template <unsigned Size> __attribute__((device)) void copy(const char *in, char *tile, unsigned id) {
  copy_to_lds<Size>(in + (id ^ 21) * 20, tile + id * lds_stride<Size>);
}
extern "C" __attribute__((global)) void k(const char *in, char *out, int size) {
  __attribute__((shared, aligned(16))) char tile[128 * 16];
  unsigned id = __builtin_amdgcn_workitem_id_x();
  for (int at = 0; at < 16; ++at) tile[id * 16 + at] = -1;
  auto meet = [] { wait_for_copies(); __builtin_amdgcn_s_barrier(); __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); };
  meet();
  if (size == 1) copy<1>(in, tile, id);
  if (size == 2) copy<2>(in, tile, id);
  if (size == 4) copy<4>(in, tile, id);
  if (size == 12) copy<12>(in, tile, id);
  if (size == 16) copy<16>(in, tile, id);
  meet();
  for (int at = 0; at < 16; ++at) out[(127 - id) * 16 + at] = tile[(127 - id) * 16 + at];
}
"""


@pytest.mark.parametrize("gate", [0, 1])
@pytest.mark.parametrize(
    "llvm, target",
    [(19, "gfx90a"), (19, "gfx942"), (19, "gfx1100"), (19, "gfx1201")] + [(22, each) for each in TARGETS[1:]],
)
def test_the_header_moves_the_same_bytes_everywhere(tmp_path, llvm, target, gate):
    subprocess.run([COMMAND, "header", "-o", tmp_path / "lds_copy.h"], check=True)
    (tmp_path / "k.hip").write_text(HIP)
    choices = {"llvm": llvm, "clang_args": [f"-DWAVEGATE_WIDE_COPY_BUILTIN={gate}", "-nogpuinc", "-nogpulib"]}
    assert wavegate.compile(tmp_path / "k.hip", target, **choices).diagnostics == ()
    for size in [1, 2, 4, 12, 16]:
        out = np.zeros(THREADS * 16, np.uint8)
        wavegate.run(tmp_path / "k.hip", [SOURCE, out, size], grid=1, block=THREADS, target=target, **choices)
        np.testing.assert_array_equal(out, simulated(Copy(size=size).ir())[0])


def test_a_probe_sets_the_headers_gate():
    for toolchain, gate in [("llvm-19", 0), ("llvm-22", 1)]:
        text = subprocess.run(
            [COMMAND, "header", "--toolchain", toolchain], check=True, capture_output=True, text=True
        ).stdout
        assert f"#define WAVEGATE_WIDE_COPY_BUILTIN {gate} " in text
