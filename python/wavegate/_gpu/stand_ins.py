"""What a host wants of ROCm to finish a binary, on a machine that has none.

The simulator runs LLVM IR, so nothing loads that binary, and the cache keys of a simulated GPU are its own.
"""

import importlib.util
import os
import shutil
import tempfile
import weakref
from contextlib import ExitStack
from pathlib import Path

_LINKER = """#!/bin/sh
# Stands in for ld.lld, and hands the one object back as it is.
while [ $# -gt 0 ]; do
    case "$1" in
        -o) shift; output="$1" ;;
        -flavor) shift ;;
        --version) echo "no linker"; exit ;;
        -*) ;;
        *) input="$1" ;;
    esac
    shift
done
exec /bin/cp "$input" "$output"
"""

_DEVICE_LIBRARIES = ["ocml.bc", "ockl.bc", "hip.bc", "opencl.bc"]


def rocm(undo: ExitStack) -> Path:
    """A new folder with `llvm/bin/ld.lld` and `amdgcn/bitcode`.

    The device libraries are Triton's, where it is installed. Otherwise they are empty, and the simulator
    supplies the functions.
    """
    root = Path(tempfile.mkdtemp(prefix="wavegate-rocm-"))
    owner = os.getpid()

    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(root, ignore_errors=True)

    undo.callback(weakref.finalize(undo, remove))
    linker = root / "llvm/bin/ld.lld"
    linker.parent.mkdir(parents=True)
    linker.write_text(_LINKER)
    linker.chmod(0o755)
    bitcode = root / "amdgcn/bitcode"
    bitcode.mkdir(parents=True)
    triton = importlib.util.find_spec("triton")
    for name in _DEVICE_LIBRARIES:
        real = Path(triton.origin).parent / "backends/amd/lib" / name if triton and triton.origin else None
        if real is not None and real.is_file():
            (bitcode / name).symlink_to(real)
        else:
            (bitcode / name).touch()
    return root
