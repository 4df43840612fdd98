"""Matrix instructions against NumPy, in the layouts that AMD's Matrix Instruction Calculator prints."""

import warnings

import numpy as np
import pytest
import wavegate

LANE = np.arange(64)[:, None]
TYPES = {"f2": "half", "f4": "float", "f8": "double", "i4": "i32", "u4": "i32"}


def small(*shape, seed):
    return np.random.default_rng(seed).integers(-3, 4, shape)


def multiply(name, operands, rest, target, wave=64):
    """D of `name`, whose first operands are arrays with a row for each lane. The third one is C."""
    arrays = [np.ascontiguousarray(each) for each in operands]
    types = [TYPES[each.dtype.str[1:]] for each in arrays]
    types = [
        f"<{each.shape[1]} x {ty}>" if each.shape[1] > 1 else ty
        for each, ty in zip(arrays, types, strict=True)
    ]
    loads = "".join(
        f"%at{n} = getelementptr [{each[0].nbytes} x i8], ptr %p{n}, i32 %id\n%v{n} = load {ty}, ptr %at{n}, align 2\n"
        for n, (ty, each) in enumerate(zip(types, arrays, strict=True))
    )
    values = [f"{ty} %v{n}" for n, ty in enumerate(types)]
    arguments = rest.format(*values) if "{" in rest else ", ".join(values) + rest
    module = f"""define amdgpu_kernel void @k({", ".join(f"ptr %p{n}" for n in range(len(arrays)))}) {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      {loads}
      %d = call {types[2]} @llvm.amdgcn.{name}({arguments})
      store {types[2]} %d, ptr %at2, align 2
      ret void
    }}"""
    wavegate.run(module, arrays, grid=1, block=wave, target=target, wave=wave)
    return arrays[2]


@pytest.mark.parametrize("target", ["gfx1100", "gfx1201"])
def test_wmma_in_wave64(target):
    a, b, c = small(3, 16, 16, seed=1)
    column, group, index = LANE % 16, LANE // 16, np.arange(4)
    if target == "gfx1100":
        depth, row = np.arange(16), 4 * index + group
    else:
        depth, row = 4 * group + index, 8 * (group % 2) + 4 * (group // 2) + index
    operands = [a[column, depth].astype("f2"), b[depth, column].astype("f2"), c[row, column].astype("f4")]
    found = multiply("wmma.f32.16x16x16.f16", operands, "", target)
    np.testing.assert_array_equal(found, (a @ b + c)[row, column])


def test_gfx11_operands_whose_halves_differ_are_reported():
    ones = np.ones((32, 16), "f2")
    lower_only = ones * (LANE[:32] < 16)
    with pytest.warns(wavegate.KernelWarning, match="wmma-halves"):
        multiply("wmma.f32.16x16x16.f16", [lower_only, ones, np.zeros((32, 8), "f4")], "", "gfx1100", 32)


@pytest.mark.parametrize("cbsz, abid, blgp", [(0, 0, 0), (2, 1, 0), (1, 1, 1)])
def test_four_blocks_with_broadcasts(cbsz, abid, blgp):
    a, b, c = small(4, 16, 4, seed=1), small(4, 4, 16, seed=2), small(4, 16, 16, seed=3)
    column, group, index = LANE % 16, LANE // 16, np.arange(16)
    place = index // 4, 4 * group + index % 4, column
    operands = [
        a[group, column, index[:4]].astype("f2"),
        b[group, index[:4], column].astype("f2"),
        c[place].astype("f4"),
    ]
    found = multiply("mfma.f32.16x16x4f16", operands, f", i32 {cbsz}, i32 {abid}, i32 {blgp}", "gfx942")
    block = np.arange(4)
    expected = a[(block >> cbsz << cbsz) + abid] @ b[block % 2 if blgp else block] + c
    np.testing.assert_array_equal(found, expected[place])


def test_sixteen_blocks_of_four():
    a, b, c = small(16, 4, 1, seed=1), small(16, 1, 4, seed=2), small(16, 4, 4, seed=3)
    block, column = LANE // 4, LANE % 4
    place = block, np.arange(4), column
    operands = [each.astype("f4") for each in (a[block, column, 0], b[block, 0, column], c[place])]
    found = multiply("mfma.f32.4x4x1f32", operands, ", i32 0, i32 0, i32 0", "gfx90a")
    np.testing.assert_array_equal(found, (a @ b + c)[place])


@pytest.mark.parametrize("chosen_set", [0, 2])
def test_a_sparse_mfma_places_its_elements_by_their_indices(chosen_set):
    stored, b, c = small(16, 16, seed=1), small(32, 16, seed=2), small(16, 16, seed=3)
    places = np.sort(np.random.default_rng(4).random((16, 8, 4)).argsort()[..., :2]).reshape(16, 16)
    a = np.zeros((16, 32))
    a[np.arange(16)[:, None], np.arange(16) // 2 * 4 + places] = stored
    column, group, index = LANE % 16, LANE // 16, np.arange(4)
    indices = (places[column, 4 * group + index] << 2 * index).sum(axis=1, keepdims=True) << 8 * chosen_set
    operands = [
        stored[column, 4 * group + index].astype("f2"),
        b[8 * group + np.arange(8), column].astype("f2"),
        c[4 * group + index, column].astype("f4"),
        indices.astype("u4"),
    ]
    found = multiply("smfmac.f32.16x16x32.f16", operands, f", i32 0, i32 {chosen_set}", "gfx942")
    np.testing.assert_array_equal(found, (a @ b + c)[4 * group + index, column])


def test_six_bit_floats_with_scales():
    codes = np.random.default_rng(1).integers(0, 64, (2, 16, 128))
    exponents = np.random.default_rng(2).integers(125, 130, (2, 16, 4))

    def values(code, fraction_bits):
        exponent, fraction = (code & 31) >> fraction_bits, code % (1 << fraction_bits) / (1 << fraction_bits)
        bias = (1 << 4 - fraction_bits) - 1
        return (
            np.where(code & 32, -1, 1) * (fraction + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - bias)
        )

    a, b = (values(codes[n], 3 - n) * 2.0 ** (exponents[n].repeat(32, axis=1) - 127) for n in (0, 1))
    column, group = LANE % 16, LANE // 16
    bits = codes[:, column, 32 * group + np.arange(32)][..., None] >> np.arange(6) & 1
    packed = np.packbits(bits.reshape(2, 64, 192), axis=2, bitorder="little").view("u4")
    operands = [*packed, np.zeros((64, 4), "f4"), *(exponents[:, column, group] << 8).astype("u4")]
    arguments = "{0}, {1}, {2}, i32 2, i32 3, i32 1, {3}, i32 1, {4}"
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = multiply("mfma.scale.f32.16x16x128.f8f6f4.v6i32.v6i32", operands, arguments, "gfx950")
    np.testing.assert_array_equal(found, (a @ b.T)[4 * group + np.arange(4), column].astype("f4"))
