import random
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import wavegate
from conftest import LLVM_23
from kernel_routes import ARCHS, ROUTES, agreed, assembly, lowered
from wavegate.kernel import Builder, f16, f32, i8, i16, i32, i64, lower, ptr, smem, vec

GEMM = runpy.run_path(str(Path(__file__).parents[2] / "examples/gemm.py"))
INSTALLED = {19: "llvm-19", 22: "llvm-22", 23: LLVM_23}
DIRECT_COPY = r"global_load_lds_|_load_dword.* lds|global_load_async_to_lds"


def gemm_problem(rows, columns, depth):
    rng = np.random.default_rng(1)
    a, b = (rng.integers(-4, 5, (extent, depth)).astype("f2") for extent in (rows, columns))
    arguments = [a, b, np.full((rows, columns), np.nan, "f4"), rows, columns, depth]
    return arguments, {"grid": GEMM["grid"](rows, columns), "block": 256}, a.astype("f4") @ b.astype("f4").T


@pytest.mark.parametrize("arch", ARCHS)
def test_the_gemm_matches_numpy_on_every_route(arch, tmp_path):
    text, (arguments, launch, expected) = GEMM["gemm"](arch), gemm_problem(70, 97, 104)
    np.testing.assert_array_equal(agreed(text, arch, tmp_path, arguments, **launch)[2], expected)
    for route in ROUTES:
        listing = assembly(lowered(text, arch, route, tmp_path), arch)
        assert bool(re.search(DIRECT_COPY, listing)) == (arch not in ("gfx1100", "gfx1201"))
        assert re.search("v_mfma|v_wmma", listing)


def test_the_gemm_takes_an_odd_depth_through_registers():
    arguments, launch, expected = gemm_problem(5, 66, 37)
    wavegate.run(GEMM["gemm"]("gfx950", k_multiple=1), arguments, target="gfx950", **launch)
    np.testing.assert_array_equal(arguments[2], expected)


@pytest.mark.parametrize("llvm", [19, 20, 21, 22, pytest.param(23, marks=pytest.mark.llvm_23)])
def test_the_ir_suits_the_chosen_llvm(llvm):
    for arch in ["gfx942", "gfx1201", *(["gfx1250"] if llvm >= 22 else [])]:
        for text in (GEMM["gemm"](arch), tile_round_trip("buffer").build()):
            ir = lower(text, arch, llvm=llvm)
            assert wavegate.check(ir, llvm=llvm) == []
            if llvm in INSTALLED:
                assert wavegate.compile(ir, toolchain=INSTALLED[llvm]).kernels


def random_kernel(seed):
    """Nested loops and branches that carry values, store, and return early."""
    rng, k = random.Random(seed), Builder(f"random{seed}", threads=64)
    out, count = k.param("out", ptr(i32)), k.param("count", i32)
    thread = k.thread_id()

    def step(values):
        a, b = rng.choice(values), rng.choice([*values, rng.randint(-9, 99)])
        return rng.choice(
            [
                lambda: a + b,
                lambda: a - b,
                lambda: a * b,
                lambda: a ^ b,
                lambda: a >> (thread & 7),
                lambda: a // (thread + 1),
                lambda: a % 7,
                lambda: k.smax(a, b),
                lambda: k.select(a < b, a, b),
                lambda: k.sext(k.trunc(a, type=i8) * 3, type=i32),
                lambda: k.bitcast(k.sitofp_f32(a) * 0.1 + 0.3, type=i32),
            ]
        )()

    def block(values, depth):
        values = list(values)
        for _ in range(rng.randint(1, 4)):
            kind, width = rng.choice("sslleiwr" if depth < 3 else "ssw"), rng.randint(0, 3)
            if kind == "l":
                upper = rng.choice([rng.randint(-1, 7), count, thread % 5])
                with k.loop(
                    rng.randint(-2, 2),
                    upper,
                    rng.randint(1, 3),
                    carry=rng.choices(values, k=width),
                    unroll=rng.random() < 0.5,
                ) as loop:
                    inner = block([*values, loop.index, *loop.carried], depth + 1)
                    k.yield_(*rng.choices([*inner[-3:], *loop.carried], k=width))
                values += loop.results
            elif kind == "e":
                with k.if_else(step(values) & 1 == 0) as branch:
                    for half in range(2):
                        yielded = rng.choices(block(values, depth + 1)[-3:], k=width)
                        if yielded:
                            k.yield_(*yielded)
                        if half == 0:
                            branch.otherwise()
                values += branch.results
            elif kind == "i":
                with k.if_(step(values) > thread):
                    block(values, depth + 1)
            elif kind == "r":
                with k.if_(step(values) % 13 == 5):
                    k.return_()
            elif kind == "w":
                out[thread] = out[thread] * 31 + values[-1]
            else:
                values.append(step(values))
        return values

    for value in block([thread, count], 0):
        out[thread] = out[thread] * 31 + value
    return k.build()


@pytest.mark.parametrize("seed", range(24))
def test_random_kernels_round_trip_and_agree(seed, tmp_path):
    text = random_kernel(seed)
    assert lower(text, to="kernel") == text
    [out] = agreed(text, ARCHS[seed % 6], tmp_path, [np.ones(64, "i4"), 3], grid=1, block=64)
    assert (out != 1).any()


@pytest.mark.parametrize(
    ("bounds", "trips"), [((0, 10, 4), 3), ((0, 12, 4), 3), ((5, 5, 1), 0), ((-3, 2, 7), 1)]
)
def test_unrolling_keeps_every_trip_and_barrier(bounds, trips):
    k = Builder("rotate", threads=128)
    out, shared, thread = k.param("out", ptr(i32)), k.smem_alloc(type=smem(i32, 128)), k.thread_id()
    with k.loop(*bounds, carry=[thread], unroll=True) as loop:
        shared[thread] = loop.carried[0]
        k.sync()
        following = shared[(thread + 65) % 128]
        k.sync()
        k.yield_(following)
    out[thread] = loop.results[0]
    ir = lower(
        k.build().replace("elide_trailing_barrier = b:false", "elide_trailing_barrier = b:true"),
        "gfx942",
        unroll=True,
    )
    assert "phi" not in ir and ir.count("call void @llvm.amdgcn.s.barrier") == 2 * trips
    result = np.zeros(128, "i4")
    wavegate.run(ir, [result], grid=1, block=128)
    np.testing.assert_array_equal(result, (np.arange(128) + 65 * trips) % 128)


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100", "gfx1250"])
@pytest.mark.parametrize(
    "ty", [i8, vec(i8, 2), f16, vec(f16, 2), vec(i16, 4), i64, vec(f32, 4), vec(i8, 16)], ids=str
)
def test_a_buffer_access_is_one_access_and_masks_its_tail(arch, ty, tmp_path):
    k, size = Builder("copy", threads=64), ty.count * int(ty.element.text[1:]) // 8
    source, result = k.param("source", ptr(i8)), k.param("result", ptr(i8))
    loaded = k.buffer_load_vN(k.buffer_rsrc(source, 48), k.thread_id() * size, 0, type=ty)
    k.buffer_store_vN(k.buffer_rsrc(result, 64), k.thread_id() * size, 0, loaded)
    assert len(re.findall(r"call .*raw\.ptr\.buffer\.(?:load|store)", lower(k.build(), arch))) == 2
    data = np.arange(1, 129, dtype="u1")
    _, copied = agreed(k.build(), arch, tmp_path, [data, np.full(128, 255, "u1")], grid=1, block=64)
    assert copied.tolist() == [*range(1, 49), *[0] * 16, *[255] * 64]


def test_a_pointer_offset_may_be_negative_and_promises_nothing(tmp_path):
    k = Builder("back", threads=64)
    data, out, back = k.param("data", ptr(i32)), k.param("out", ptr(i64)), k.param("back", i64)
    place = k.global_ptr_offset(k.global_ptr_offset(data, 1 << 33), back)
    out[0], out[1] = k.sext(place[0], type=i64), k.global_ptr_to_i64(place) - k.global_ptr_to_i64(data)
    assert "inbounds" not in lower(k.build(), "gfx942")
    _, found = agreed(
        k.build(),
        "gfx942",
        tmp_path,
        [np.arange(9, dtype="i4"), np.zeros(2, "i8"), 20 - (1 << 33)],
        grid=1,
        block=1,
    )
    assert found.tolist() == [5, 20]


@pytest.mark.parametrize("route", ROUTES)
def test_a_trap_reaches_the_code_object(route, tmp_path):
    k = Builder("stop")
    with k.if_(k.param("bad", i32) != 0):
        k.trap()
    assert "s_trap 2" in assembly(lowered(k.build(), "gfx942", route, tmp_path), "gfx942")


def tile_round_trip(form, view=(64, 128), origin=(0, 0), pinned=False, **copy):
    """Copies a ragged 61 by 100 matrix into a view of a swizzled tile, and reads the view back."""
    k = Builder("tile", threads=128)
    source, out = k.param("source", ptr(f32)), k.param("out", ptr(f32))
    tile = k.tile_alloc(type=smem(f32, 64, 128), vec=8, per_phase=1, max_phase=16, pinned=pinned)
    tile = k.tile_view(tile, origin, type=smem(f32, *view))
    k.tile_copy(
        k.buffer_rsrc(source, 61 * 400) if form == "buffer" else source, 0, 100, 61, 100, tile, **copy
    )
    k.tile_sync()
    with k.loop(k.thread_id() * 16, view[0] * view[1], 128 * 16) as loop:
        k.global_store_vN(
            out, loop.index, k.tile_read(tile, loop.index // view[1], loop.index % view[1], type=vec(f32, 16))
        )
    return k


@pytest.mark.parametrize("form", ["global", "buffer"])
@pytest.mark.parametrize(
    ("arch", "choices", "is_direct"),
    [
        ("gfx942", {}, True),
        ("gfx942", {"pinned": True}, False),
        ("gfx942", {"pinned": True, "computed": True}, True),
        ("gfx942", {"route": "registers", "vec": 4}, False),
        ("gfx950", {"vec": 4, "route": "direct"}, True),
        ("gfx950", {"view": (32, 64), "origin": (32, 64)}, True),
        ("gfx950", {"view": (16, 32), "origin": (16, 96)}, False),
        ("gfx1030", {"view": (1, 16)}, False),
        ("gfx1030", {}, True),
        ("gfx1201", {"vec": 2}, False),
        ("gfx1250", {"vec": 2, "view": (16, 32), "origin": (48, 32)}, None),
    ],
)
def test_a_tile_copy_takes_the_best_route_and_keeps_the_numbers(form, arch, choices, is_direct, tmp_path):
    text, view = tile_round_trip(form, **choices).build(), choices.get("view", (64, 128))
    assert bool(re.search(r"call void .*\.lds", lower(text, arch))) == (
        form == "global" if is_direct is None else is_direct
    )
    source = np.arange(1, 6101, dtype="f4").reshape(61, 100)
    _, out = agreed(text, arch, tmp_path, [source, np.full(view, -1, "f4")], grid=1, block=128)
    np.testing.assert_array_equal(out, np.pad(source, [(0, 3), (0, 28)])[: view[0], : view[1]])


@pytest.mark.parametrize("name", ['a b"; }\\', "float", "é*/#", "u32", "7up", "llvm_trap"])
def test_names_stay_text(name, tmp_path):
    k = Builder(name, threads=64)
    k.param(name, ptr(i32))[k.param("entry", i32)] = 7
    assert lower(k.build(), to="kernel") == k.build()
    for route in ROUTES:
        assert (
            wavegate.compile(lowered(k.build(), "gfx942", route, tmp_path), "gfx942").kernels[0].name == name
        )


def test_the_builders_lines_reach_diagnostics_of_the_llvm_ir():
    k = Builder("k", threads=64)
    out = k.param("out", ptr(i32))
    out[0] = k.permlanex16(k.thread_id())  # the line
    [line] = [
        number
        for number, text in enumerate(Path(__file__).read_text().splitlines(), 1)
        if text.endswith("# the line")
    ]
    for kernel in (k.build(), lower(k.build(), "gfx1100")):
        [found] = wavegate.check(kernel, "gfx942")
        assert (found.code, found.source.file, found.source.line) == ("unsupported-op", __file__, line)


def test_python_mistakes_are_named():
    k = Builder("k")
    with pytest.raises(TypeError, match="use `if_`"):
        bool(k.thread_id() < 3)
    with pytest.raises(ValueError, match="another builder"):
        k.add(Builder("other").thread_id(), 1)
    with pytest.raises(wavegate.IllegalKernel, match="outside the region"):
        with k.if_(k.thread_id() < 3):
            inner = k.lane_id()
        k.add(inner, 1)
    with pytest.raises(wavegate.IllegalKernel, match="is already defined"):
        k.param("a", i32), k.param("a", i32)
    assert wavegate.check(k.build(), "gfx942") == []
