"""Kernel text in the forms that rocKE writes, from `tests/kernels`."""

from pathlib import Path

import numpy as np
import pytest
import wavegate
from wavegate.kernel import Builder, f32, i32, lower, ptr, smem, vec

FOLDER = Path(__file__).parents[1] / "kernels"


def sample(name):
    return FOLDER / f"{name}.ckdsl"


@pytest.mark.parametrize("name", ["rocke_copy_to_address", "rocke_select_scalar", "rocke_lds_pool"])
def test_a_valid_form_compiles(name):
    assert wavegate.check(sample(name), "gfx942") == []
    assert wavegate.compile(sample(name), "gfx942", toolchain="llvm-22").kernels


def test_an_unknown_op_does_not_hide_an_error():
    text = sample("rocke_unknown_hides_error").read_text()
    found = wavegate.check(text.replace("global_atomic_add", "not_yet_invented"), "gfx942")
    assert sorted(each.severity for each in found) == ["error", "warning"]


@pytest.mark.parametrize(
    ("arch", "wait"), [("gfx1100", "vscnt"), ("gfx1201", "storecnt"), ("gfx1250", "storecnt")]
)
def test_a_wait_for_vmcnt_covers_stores(arch, wait):
    assert wait in lower(sample("rocke_waitcnt_stores").read_text(), arch)


def test_a_store_that_no_wait_covers_at_a_bare_barrier_draws_a_warning():
    with pytest.warns(wavegate.KernelWarning, match="lds-in-flight"):
        wavegate.run(sample("lds_store_unwaited"), [np.zeros(128, "i4")], grid=1, block=128, target="gfx942")


def test_a_loop_with_a_step_of_zero_is_refused():
    k = Builder("stuck", "gfx942")
    with pytest.raises(wavegate.IllegalKernel, match="step"), k.loop(0, 8, 0):
        pass


def test_an_op_whose_meaning_is_open_is_refused_by_name():
    k = Builder("open", "gfx942")
    with pytest.raises(wavegate.IllegalKernel, match="smem_store_distributed"):
        k.smem_store_distributed(k.smem_alloc(type=smem(f32, 64)), k.vector_splat(0, type=vec(f32, 4)))
        lower(k.build(), "gfx942")


#: The bytes of 1.0 in each lane's operand, and the scales, whose product is 1 if there are none.
NARROW = [
    ("mfma_f32_16x16x32_fp8_bf8", "gfx950", 4, (0x38, 8), (0x3C, 8), [], 32),
    ("wmma_gfx12_f32_16x16x16_fp8_fp8", "gfx1201", 8, (0x38, 8), (0x38, 8), [], 16),
    ("mfma_f32_16x16x128_f8f6f4_fp4e2m1_fp8e4m3", "gfx950", 4, (0x22, 16), (0x38, 32), [], 128),
    ("mfma_scale_f32_16x16x128_f8f6f4", "gfx950", 4, (0x38, 32), (0x38, 32), [128, 129], 128 * 8),
]


@pytest.mark.parametrize(("op_id", "arch", "results", "left", "right", "scales", "expected"), NARROW)
def test_a_narrow_matrix_instruction_sums_its_depth(op_id, arch, results, left, right, scales, expected):
    lanes = 64 if op_id.startswith("mfma") else 32
    k = Builder("narrow", arch, threads=lanes)
    data, out = k.param("data", ptr(i32)), k.param("out", ptr(f32))
    a = k.global_load_vN(data, 0, type=vec(i32, left[1] // 4))
    b = k.global_load_vN(data, 8, type=vec(i32, right[1] // 4))
    zeros = k.constant_vec(type=vec(f32, results), fill=0.0)
    scales = [k.constant(type=i32, value=scale) for scale in scales]
    out[k.thread_id()] = k.mma(a, b, zeros, scales, op_id=op_id)[0]
    assert wavegate.compile(k.build(), arch, toolchain="llvm-22").kernels
    sums = np.zeros(lanes, "f4")
    wavegate.run(
        k.build(), [np.repeat([left[0], right[0]], 32).astype("u1"), sums], grid=1, block=lanes, target=arch
    )
    assert (sums == expected).all()
