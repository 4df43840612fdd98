"""C = A x B for f16 matrices of any size, written once for every target that has matrix instructions.

`python examples/gemm.py gfx950` prints the kernel's text. A is M by K and B is stored transposed, N by K,
so that both have K contiguous. K must be a multiple of `k_multiple`; with 1, the tiles go through registers.
"""

import sys

from wavegate.kernel import Builder, f16, f32, i32, ptr, smem

TILE = 64  # a workgroup computes TILE by TILE results
DEPTH = 32  # and takes this much of K at a time
THREADS = 256


def gemm(target: str, k_multiple: int = 8) -> str:
    k = Builder("gemm", target, threads=THREADS)
    a = k.param("a", ptr(f16), readonly=True)
    b = k.param("b", ptr(f16), readonly=True)
    c = k.param("c", ptr(f32))
    rows, columns, depth = (k.param(name, i32) for name in "MNK")

    # The builder knows the target's instruction, its wave size and which lane holds what.
    mma = k.matrix(f16)
    lane, wave = k.lane_id(), k.thread_id() // k.wave
    first_row, first_column = k.block_id(axis="y") * TILE, k.block_id(axis="x") * TILE

    # The waves form two columns, and each computes a block of fragments.
    wave_rows, wave_columns = TILE // (THREADS // k.wave // 2), TILE // 2
    wave_row, wave_column = wave // 2 * wave_rows, wave % 2 * wave_columns
    fragments = [(i, j) for i in range(0, wave_rows, mma.m) for j in range(0, wave_columns, mma.n)]

    # Two buffers for each operand: one is read while the other is filled.
    a_tiles, b_tiles = (
        k.tile_alloc(type=smem(f16, 2, TILE, DEPTH), vec=8, per_phase=2, max_phase=4) for _ in "ab"
    )

    def buffers(number):
        return [
            k.tile_view(tiles, [number, 0, 0], type=smem(f16, TILE, DEPTH)) for tiles in (a_tiles, b_tiles)
        ]

    def start_copies(number, start):
        """Beyond the matrix's edges, the tile is filled with zeros."""
        operands = [(a, first_row, rows), (b, first_column, columns)]
        for (source, first, extent), tile in zip(operands, buffers(number), strict=True):
            k.tile_copy(
                source, first * depth + start, depth, extent - first, depth - start, tile, vec=k_multiple
            )

    across, along = mma.operand_position(lane)

    def fragment(tile, first, step):
        return k.tile_read(tile, first + across, along + step, type=mma.operand_type)

    start_copies(0, 0)
    with k.loop(0, depth, DEPTH, carry=[mma.zero() for _ in fragments]) as loop:
        current = loop.index // DEPTH % 2
        k.tile_sync()
        with k.if_(loop.index + DEPTH < depth):
            start_copies(1 - current, loop.index + DEPTH)
        a_tile, b_tile = buffers(current)
        sums = loop.carried
        for step in range(0, DEPTH, mma.k):
            sums = [
                mma(fragment(a_tile, wave_row + i, step), fragment(b_tile, wave_column + j, step), so_far)
                for (i, j), so_far in zip(fragments, sums, strict=True)
            ]
        k.yield_(*sums)

    for index in range(mma.result_type.count):
        own_row, own_column = mma.result_position(lane, index)
        for (i, j), total in zip(fragments, loop.results, strict=True):
            row = first_row + wave_row + i + own_row
            column = first_column + wave_column + j + own_column
            with k.if_((row < rows) & (column < columns)):
                c[row * columns + column] = total[index]
    return k.build()


def grid(rows: int, columns: int) -> tuple[int, int]:
    return -(-columns // TILE), -(-rows // TILE)


if __name__ == "__main__":
    print(gemm(sys.argv[1]), end="")
