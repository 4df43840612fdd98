"""The simulator as a device: memory in place, any launch, workgroups that wait, and printing."""

import ctypes
import struct
import warnings

import numpy as np
import pytest
import triton
import triton.language as tl
import triton_kernels
import wavegate

PRELUDE = """#define DEVICE __attribute__((device))
#define KERNEL extern "C" __attribute__((global)) void
#define LANE __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
"""
FIRST_LINE = PRELUDE.count("\n") + 1
INCREMENT = "KERNEL k(int *from, int *to, long stride) { to[LANE * stride] = from[LANE * stride] + 1; }"


@pytest.fixture
def load(tmp_path):
    def load_hip(source):
        path = tmp_path / "k.hip"
        path.write_text(PRELUDE + source)
        return wavegate.load(path, "gfx942", llvm=22, clang_args=["-nogpuinc", "-nogpulib"])

    with warnings.catch_warnings():
        warnings.simplefilter("error", wavegate.KernelWarning)
        yield load_hip


def refusal(program, arguments, **launch):
    with pytest.raises(wavegate.IllegalKernel) as raised:
        program.run(arguments, **launch)
    return raised.value.diagnostics[0]


def test_views_are_changed_in_place_and_may_overlap(load):
    program, whole = load(INCREMENT), np.zeros((64, 3), "i4")
    program.run([whole[:, 0], whole[:, 1], 3], grid=1, block=64)
    program.run([whole[:, 1], whole[:, 2], 3], grid=1, block=64)
    assert whole.tolist() == [[0, 1, 2]] * 64
    backwards = np.arange(64, dtype="i4")
    program.run([backwards[::-1], backwards[::-1], -1], grid=1, block=64)
    assert backwards.tolist() == list(range(1, 65))


def test_what_lies_beside_a_view_is_never_touched(load):
    whole = np.zeros(128, "i4")
    found = refusal(load(INCREMENT), [whole[:64], whole[:63], 2], grid=1, block=64)
    assert (found.code, found.source.line) == ("out-of-bounds", FIRST_LINE)
    assert not whole[63:].any()


def test_a_read_only_array_is_not_written_and_a_big_endian_one_is_refused(load):
    program, frozen = load(INCREMENT), np.zeros(64, "i4")
    frozen.flags.writeable = False
    assert refusal(program, [frozen, frozen, 1], grid=1, block=64).code == "read-only-write"
    assert not frozen.any()
    with pytest.raises(ValueError, match="big-endian"):
        program.run([np.zeros(64, ">i4"), np.zeros(64, "i4"), 1], grid=1, block=64)


def test_a_stored_address_is_a_pointer_into_the_memory_that_is_named(load):
    program = load("KERNEL k(int **table) { table[GROUP][LANE] = GROUP + 1; }")
    pages = np.zeros((2, 64), "i4")
    table = np.array([pages[1].ctypes.data, pages[0].ctypes.data], "u8")
    assert refusal(program, [table], grid=2, block=64).code == "out-of-bounds"
    program.run([table], grid=2, block=64, memory=[pages])
    assert pages.tolist() == [[2] * 64, [1] * 64]


class Job(ctypes.Structure):
    _fields_ = [("out", ctypes.c_void_p), ("value", ctypes.c_int), ("scale", ctypes.c_float)]


@pytest.mark.parametrize(
    "pack",
    [
        Job,
        lambda *fields: struct.pack("Qif", *fields),
        lambda *fields: np.array(fields, [("out", "u8"), ("value", "i4"), ("scale", "f4")])[()],
    ],
)
def test_a_struct_is_passed_by_value(load, pack):
    source = """struct Job { float *out; int value; float scale; };
    KERNEL k(Job job) { job.out[LANE] = job.value * job.scale; }"""
    out = np.zeros(64, "f4")
    load(source).run([pack(out.ctypes.data, 3, 0.5)], grid=1, block=64, memory=[out])
    assert (out == 1.5).all()


def test_variables_take_their_values_and_one_without_draws_a_warning(load):
    program = load(
        "__attribute__((constant)) int gain[2];\nKERNEL k(int *out) { out[LANE] = gain[LANE & 1]; }"
    )
    out = np.zeros(4, "i4")
    with pytest.warns(wavegate.KernelWarning, match="unset-variable"):
        program.run([out], grid=1, block=4)
    program.run([out], grid=1, block=4, globals={"gain": np.array([5, 7], "i4")})
    assert out.tolist() == [5, 7, 5, 7]


def test_only_the_chosen_workgroups_run(load):
    program, out = load("KERNEL k(int *out) { out[GROUP] = 1; }"), np.zeros(4, "i4")
    program.run([out], grid=(4, 0), block=1)
    program.run([out], grid=4, block=1, workgroups=[(2, 0, 0)])
    assert out.tolist() == [0, 0, 1, 0]


#: Each workgroup waits for the one after it, which starts later.
CHAIN = """KERNEL k(int *turn, int *order, int last) {
  while (__hip_atomic_load(turn, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT) != last - GROUP) {}
  order[8] = order[8] * 10 + GROUP;
  __hip_atomic_fetch_add(turn, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}"""


@pytest.mark.parametrize("threads", [1, 4])
def test_workgroups_wait_for_each_other(load, threads):
    order = np.zeros(9, "i4")
    load(CHAIN).run([np.zeros(1, "i4"), order, 7], grid=8, block=1, threads=threads)
    assert order[8] == 76543210


def test_a_wait_that_nothing_can_end_is_a_deadlock_at_its_line(load):
    found = refusal(load(CHAIN), [np.zeros(1, "i4"), np.zeros(9, "i4"), 9], grid=8, block=1)
    assert (found.code, found.source.line) == ("deadlock", FIRST_LINE + 1)


@pytest.mark.parametrize("threads", [1, 4])
def test_a_racy_read_counts_only_if_its_value_is_used(load, threads):
    program = load("""KERNEL k(int *data, int *keep) {
      int next = data[(GROUP + 1) % 8];
      asm("" : "+v"(next));
      data[GROUP] = keep[0] ? next : GROUP;
    }""")
    data = np.full(8, -1, "i4")
    program.run([data, np.zeros(1, "i4")], grid=8, block=1, threads=threads)
    assert data.tolist() == list(range(8))
    assert refusal(program, [data, np.ones(1, "i4")], grid=8, block=1, threads=threads).code == "global-race"
    program.run([data, np.ones(1, "i4")], grid=8, block=1, hazards=False)


def test_hips_printf_gives_its_text(load, capsys):
    source = """extern "C" DEVICE int printf(const char *, ...);
    KERNEL k(float *x) { printf("%s %d: %.2f\\n", "lane", LANE, x[LANE]); }"""
    load(source).run([np.array([0.5, 2], "f4")], grid=1, block=2)
    assert capsys.readouterr().out == "lane 0: 0.50\nlane 1: 2.00\n"


@triton.jit(debug=True)
def shows_and_asserts(values):
    value = tl.load(values)
    tl.device_print("value", value)
    tl.device_assert(value > 0, "not positive")


def test_triton_prints_and_asserts(capsys):
    source = triton.compiler.ASTSource(shows_and_asserts, {"values": "*i32"})
    target = triton_kernels.GPUTarget("hip", "gfx942", 64)
    compiled = triton.compile(source, target=target, options={"debug": True, "num_warps": 1})
    wavegate.run(compiled, [np.array([41], "i4")], grid=1)
    assert "value: 41" in capsys.readouterr().out
    with pytest.raises(wavegate.IllegalKernel, match="not positive"):
        wavegate.run(compiled, [np.array([-1], "i4")], grid=1)


def test_a_read_beyond_lds_counts_only_if_its_value_is_used(load):
    program = load("""KERNEL k(int *out, unsigned used) {
      __attribute__((shared)) int tile[32];
      if (LANE < 32) tile[LANE] = LANE;
      int value = tile[LANE];
      asm("" : "+v"(value));
      if (LANE < used) out[LANE] = value;
    }""")
    out = np.zeros(64, "i4")
    program.run([out, 32], grid=1, block=64)
    assert out[:32].tolist() == list(range(32))
    found = refusal(program, [out, 33], grid=1, block=64)
    assert (found.code, found.source.line) == ("out-of-bounds", FIRST_LINE + 3)


def test_assembly_may_branch_over_a_barrier(load):
    program = load(r"""KERNEL k(int *out, int skips) {
      __attribute__((shared)) volatile int tile[128];
      tile[LANE] = LANE;
      asm volatile("s_cmp_eq_u32 %0, 0\n s_cbranch_scc0 1f\n s_waitcnt lgkmcnt(0)\n s_barrier\n 1:" :: "s"(skips));
      out[LANE] = tile[LANE ^ 64];
    }""")
    out = np.zeros(128, "i4")
    program.run([out, 0], grid=1, block=128)
    assert out.tolist() == [lane ^ 64 for lane in range(128)]
    assert refusal(program, [out, 1], grid=1, block=128).code == "lds-race"
