"""A Gluon kernel that copies a tile straight into a swizzled layout, and reads it back."""

import linecache
from dataclasses import dataclass

import triton_kernels
import wavegate
from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def through_lds(
    source,
    result,
    SHAPE: gl.constexpr,
    STRIDES: gl.constexpr,
    REGISTERS: gl.constexpr,
    SHARED: gl.constexpr,
    PARTS: gl.constexpr,
    FORM: gl.constexpr,
):
    tile = gl.allocate_shared_memory(source.dtype.element_ty, [SHAPE[0] * PARTS, SHAPE[1]], SHARED)
    if PARTS > 1:
        tile = tile.slice(0, SHAPE[0])
    down = gl.arange(0, SHAPE[0], gl.SliceLayout(1, REGISTERS))[:, None] * STRIDES[0]
    offsets = down + gl.arange(0, SHAPE[1], gl.SliceLayout(0, REGISTERS))[None, :] * STRIDES[1]
    if FORM == "global":
        gl.amd.cdna4.async_copy.global_load_to_shared(tile, source + offsets)
    else:
        gl.amd.cdna4.async_copy.buffer_load_to_shared(tile, source, offsets)
    gl.amd.cdna4.async_copy.commit_group()
    gl.amd.cdna4.async_copy.wait_group(0)
    gl.store(result + offsets, tile.load(REGISTERS))


def line(number):
    return linecache.getline(__file__, number)


@dataclass(frozen=True)
class Copy:
    form: str = "global"
    arch: str = "gfx950"
    bits: int = 32
    lane_bytes: int = 4
    rows: int = 64
    columns: int = 128
    vec: int = 8
    per_phase: int = 1
    max_phase: int = 16
    is_transposed: bool = False
    parts: int = 1

    def is_plausible(self):
        has_width = self.lane_bytes == 4 or self.arch == "gfx950"
        return has_width and self.lane_bytes * 8 * 256 <= self.rows * self.columns * self.bits <= 8 << 16

    def build(self):
        def ordered(row, column):
            return (column, row) if self.is_transposed else (row, column)

        load_vec, order = self.lane_bytes * 8 // self.bits, list(ordered(1, 0))
        across = min(64, self.columns // load_vec)
        waves_across = min(4, self.columns // load_vec // across)
        parts = [(1, load_vec), (64 // across, across), (4 // waves_across, waves_across)]
        return triton_kernels.build(
            through_lds,
            self.arch,
            f"*i{self.bits} *i{self.bits}",
            SHAPE=ordered(self.rows, self.columns),
            STRIDES=ordered(self.columns, 1),
            REGISTERS=gl.BlockedLayout(*(list(ordered(*part)) for part in parts), order),
            SHARED=gl.SwizzledSharedLayout(self.vec, self.per_phase, self.max_phase, order),
            PARTS=self.parts,
            FORM=self.form,
        )

    def build_guarded(self):
        with wavegate.guard():
            return self.build()
