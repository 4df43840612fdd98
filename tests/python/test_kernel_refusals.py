"""Each refusal, at every entry point, with its exact text."""

import json
import subprocess
import sys

import numpy as np
import pytest
import wavegate
from kernel_routes import ROUTES
from wavegate.kernel import Builder, f16, f32, i1, i32, lower, ptr, smem, vec

PARAMS = {"p": ptr(f32), "n": i32, "c": i1, "v": vec(i32, 4)}
DESCRIPTOR = "%d : vec<i32x4> = tile.buffer_rsrc ( %p, %n )\n"
LOOP = '%r : vec<i32x4> = scf.for ( %n, %n, %n, {} ) {{ iter_args = l:[ {{ name = s:"%x", type = s:"vec<i32x4>" }} ], iv = s:"%i", iv_type = s:"i32" }}\nregion @body {{\n{}\n}}'
BRANCH = "%r : vec<i32x4> = scf.if_else ( %c )\nregion @then {{\nscf.yield ( {} )\n}}\nregion @else {{\nscf.yield ( {} )\n}}"
TILE = (
    "%t : smem<f32, [64x128]> = wavegate.tile_alloc (  ) { max_phase = i:16, per_phase = i:1, vec = i:8 }\n"
)
FORCED = 'wavegate.tile_copy ( {}, %n, %n, %n, %n, {} ) {{ route = s:"direct" }}'
IN_LOOP = "is a buffer descriptor, which cannot be carried; build it before the loop and advance the offset, or rebuild it in the body"
IN_BRANCH = "is a buffer descriptor, which cannot be carried; build it before the branch and advance the offset, or rebuild it in the branch"
CHUNK = "wavegate.tile_copy: a direct copy cannot write a 64x128 tile with vec 8, perPhase 1, maxPhase 16"


def loop(k, n, first, following):
    with k.loop(n, n, n, carry=[first]):
        k.yield_(following)


def branch(k, c, first, second):
    with k.if_else(c) as halves:
        k.yield_(first)
        halves.otherwise()
        k.yield_(second)


def forced(k, n, source, view=None):
    tile = k.tile_alloc(type=smem(f32, 64, 128), vec=8, per_phase=1, max_phase=16)
    k.tile_copy(source, n, n, n, n, k.tile_view(tile, [n, n], type=view) if view else tile, route="direct")


REFUSALS = [
    (
        DESCRIPTOR + LOOP.format("%d", "%l : f32 = tile.buffer_load ( %x, %n, %n )\nscf.yield ( %x )"),
        lambda k, p, n, c, v: loop(k, n, k.buffer_rsrc(p, n), v),
        f"scf.for: initial value 0 of the loop {IN_LOOP}",
    ),
    (
        DESCRIPTOR + LOOP.format("%v", "scf.yield ( %d )"),
        lambda k, p, n, c, v: loop(k, n, v, k.buffer_rsrc(p, n)),
        f"scf.for: yielded value 0 of the loop {IN_LOOP}",
    ),
    (
        DESCRIPTOR + BRANCH.format("%d", "%v"),
        lambda k, p, n, c, v: branch(k, c, k.buffer_rsrc(p, n), v),
        f"scf.if_else: result 0 of the `then` branch {IN_BRANCH}",
    ),
    (
        DESCRIPTOR + BRANCH.format("%v", "%d"),
        lambda k, p, n, c, v: branch(k, c, v, k.buffer_rsrc(p, n)),
        f"scf.if_else: result 0 of the `else` branch {IN_BRANCH}",
    ),
    (
        BRANCH.format("%v", "%n"),
        lambda k, p, n, c, v: branch(k, c, v, n),
        "scf.if_else: region `else` must yield vec<i32x4> as value 0, not i32",
    ),
    (
        DESCRIPTOR + "%l : vec<f16x6> = tile.buffer_load_vN ( %d, %n, %n )",
        lambda k, p, n, c, v: k.buffer_load_vN(k.buffer_rsrc(p, n), n, n, type=vec(f16, 6)),
        "tile.buffer_load_vN: one access moves 1, 2, 4, 8 or 16 bytes, and vec<f16x6> has 12",
    ),
    (
        DESCRIPTOR + "%l : vec<f16x4294967297> = tile.buffer_load_vN ( %d, %n, %n )",
        lambda k, p, n, c, v: k.buffer_load_vN(k.buffer_rsrc(p, n), n, n, type=vec(f16, 2**32 + 1)),
        "tile.buffer_load_vN: a vector has 1 to 1024 elements, not 4294967297",
    ),
    (
        "%l : f32 = tile.buffer_load ( %v, %n, %n )",
        lambda k, p, n, c, v: k.buffer_load(v, n, n, type=f32),
        "tile.buffer_load: `rsrc` must be a descriptor from tile.buffer_rsrc, not vec<i32x4>",
    ),
    (
        "%q : ptr<f32,global> = tile.global_ptr_offset ( %p, %n )",
        lambda k, p, n, c, v: k.global_ptr_offset(p, n),
        "tile.global_ptr_offset: `offset` must be i64, not i32",
    ),
    ("tile.trap ( %n )", lambda k, p, n, c, v: k.op("tile.trap", [n]), "tile.trap: takes 0 operands, not 1"),
    ("%r : i32 = tile.trap (  )", None, "tile.trap: has 0 results, not 1"),
    ("tile.trap (  )\nregion @body {\n}", None, "tile.trap: takes 0 regions, not 1"),
    (
        "scf.for ( %n )\nregion @body {\n}",
        lambda k, p, n, c, v: k.op("scf.for", [n]),
        "scf.for: takes at least 3 operands, not 1",
    ),
    ("scf.if_else ( %c )\nregion @then {\n}", None, "scf.if_else: takes 2 regions, not 1"),
    (TILE + FORCED.format("%p", "%t"), lambda k, p, n, c, v: forced(k, n, p), CHUNK),
    (
        TILE + DESCRIPTOR + FORCED.format("%d", "%t"),
        lambda k, p, n, c, v: forced(k, n, k.buffer_rsrc(p, n)),
        CHUNK,
    ),
    (
        TILE + "%w : smem<f32, [8x64]> = wavegate.tile_view ( %t, %n, %n )\n" + FORCED.format("%p", "%w"),
        lambda k, p, n, c, v: forced(k, n, p, smem(f32, 8, 64)),
        CHUNK,
    ),
]


def document(body):
    params = "".join(f"%{name} : {ty}\n" for name, ty in PARAMS.items())
    return f"ckdsl.ir v1\nkernel @k {{\nparams {{\n{params}}}\nregion @entry {{\n{body}\n}}\n}}\n"


def raised(call):
    with pytest.raises(wavegate.IllegalKernel) as caught:
        call()
    return [found.message for found in caught.value.diagnostics]


def command(text, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "wavegate", *arguments, "-", "-t", "gfx950", "--format", "json"],
        input=text,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1, done.stderr
    return [found["message"] for found in json.loads(done.stdout)["diagnostics"]]


@pytest.mark.parametrize(("body", "build", "message"), REFUSALS, ids=range(len(REFUSALS)))
def test_every_entry_point_says_the_same(body, build, message):
    text, k = document(body), Builder("k", "gfx950")
    values = [k.param(name, ty) for name, ty in PARAMS.items()]
    said = [
        [found.message for found in wavegate.check(text, "gfx950")],
        raised(lambda: wavegate.compile(text, "gfx950")),
        raised(lambda: wavegate.run(text, target="gfx950", grid=1, block=64)),
        *(raised(lambda choice=choice: lower(text, "gfx950", **choice)) for choice in ROUTES.values()),
        command(text, "check"),
        command(text, "lower", "--to", "hip"),
    ]
    if build:
        said.append(raised(lambda: build(k, *values)))
    assert said == [[message]] * len(said)


def test_both_ways_around_a_carried_descriptor_work():
    k = Builder("sums", "gfx1100", threads=64)
    data, out = k.param("data", ptr(i32)), k.param("out", ptr(i32))
    before = k.buffer_rsrc(data, 40)
    with k.loop(0, 40, 4, carry=[0, 0]) as each:
        rebuilt = k.buffer_rsrc(k.global_ptr_add(data, each.index), 4)
        parts = [k.buffer_load(before, each.index, 0, type=i32), k.buffer_load(rebuilt, 0, 0, type=i32)]
        k.yield_(*(total + part for total, part in zip(each.carried, parts, strict=True)))
    out[0], out[1] = each.results
    sums = np.zeros(2, "i4")
    wavegate.run(k.build(), [np.arange(10, dtype="i4"), sums], target="gfx1100", grid=1, block=1)
    assert sums.tolist() == [45, 45]


def test_an_unknown_op_is_kept_and_refused_by_name():
    text = lower(
        document(
            '%r : i32 = tile.frobnicate ( %n ) { a = l:[  ], b = { }, c = f:1e-05, d = s:"\\"\\n" } @loc "x"'
        ),
        to="kernel",
    )
    assert (
        '    %r : i32 = tile.frobnicate ( %n ) { a = l:[  ], b = { }, c = f:1e-05, d = s:"\\"\\n" } @loc "x"\n'
        in text
    )
    assert [found.severity for found in wavegate.check(text, "gfx942")] == ["warning"]
    assert raised(lambda: lower(text, "gfx942")) == ["tile.frobnicate: wavegate does not know this op"]
