"""What differs between Triton's releases, and what a compiled kernel says of itself."""

from typing import Any, NamedTuple

#: The built-in table that is nearest to each tested release's snapshot of LLVM.
_NEAREST_LLVM = {(3, 4): "21", (3, 5): "21", (3, 6): "22", (3, 7): "22", (3, 8): "23", (3, 9): "trunk"}

OLDEST = min(_NEAREST_LLVM)
NEWEST = max(_NEAREST_LLVM)


def series(version: str) -> tuple[int, int]:
    major, minor = version.split(".")[:2]
    return int(major), int(minor)


def nearest_llvm(version: str) -> str:
    """The table by which the IR of Triton `version` is read."""
    return _NEAREST_LLVM[min(max(series(version), OLDEST), NEWEST)]


def processor(arch: str) -> str:
    return arch.removesuffix("-strict")


class Description(NamedTuple):
    """What a launch of a compiled kernel needs."""

    ir: str
    target: str
    wave: int
    llvm: str
    #: The threads of a workgroup.
    block: int
    #: Dynamic LDS, in bytes.
    lds: int
    #: How many pointers the launcher adds to the arguments: global scratch, then profile scratch.
    scratch_pointers: int


def describe(kernel: Any) -> Description:
    """Reads a `triton.compiler.CompiledKernel`."""
    metadata = kernel.metadata
    if "llir" not in kernel.asm:
        raise ValueError(f"Triton kept no LLVM IR of `{metadata.name}`; unset TRITON_STORE_BINARY_ONLY")
    return Description(
        ir=kernel.asm["llir"],
        target=processor(metadata.arch),
        wave=metadata.warp_size,
        llvm=nearest_llvm(metadata.triton_version),
        block=metadata.num_warps * metadata.warp_size,
        lds=metadata.shared,
        scratch_pointers=2 if hasattr(metadata, "profile_scratch_size") else 1,
    )
