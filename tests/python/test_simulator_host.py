"""Random kernels in the simulator against the same IR compiled for the host.

`WAVEGATE_RANDOM_KERNELS` sets how many.
"""

import ctypes
import os
import subprocess

import numpy as np
import wavegate
from random_functions import WORDS, Body, function, inputs, kernel

COUNT = int(os.environ.get("WAVEGATE_RANDOM_KERNELS", 60))
LANES = 96


def on_host(bodies, folder):
    module = ""
    for seed, body in enumerate(bodies):
        module += function(f"f{seed}", body.replace(", addrspace(5)", "").replace(" addrspace(5)", ""))
        module += f"""define void @lane{seed}(ptr %own) {{
          %words = load {WORDS}, ptr %own, align 4
          %result = call {WORDS} @f{seed}({WORDS} %words)
          store {WORDS} %result, ptr %own, align 4
          ret void
        }}
        """
    (folder / "host.ll").write_text(module)
    command = "clang-22 -O0 -w -shared -fPIC host.ll -o host.so -lm".split()
    subprocess.run(command, cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "host.so"))


def test_random_kernels_agree_with_the_host(tmp_path):
    bodies = [Body(seed).text for seed in range(COUNT)]
    library = on_host(bodies, tmp_path)
    differing = []
    for seed, body in enumerate(bodies):
        found, expected = inputs(seed, LANES), inputs(seed, LANES)
        for lane in expected:
            library[f"lane{seed}"](ctypes.c_void_p(lane.ctypes.data))
        target = ["gfx942", "gfx1100"][seed % 2]
        wavegate.run(kernel("@f", function("f", body)), [found], grid=1, block=LANES, target=target)
        if not np.array_equal(found, expected):
            differing.append(seed)
    assert differing == []
