"""Takes kernel text down each route, into the simulator and through a real compiler."""

import wavegate
from wavegate.kernel import lower

ARCHS = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"]
ROUTES = {"looped": {}, "unrolled": {"unroll": True}, "hip": {"to": "hip"}}


def lowered(text, arch, route, folder):
    """LLVM IR as text, or the path of HIP source."""
    result = lower(text, arch, **ROUTES[route])
    if route != "hip":
        return result
    path = folder / "kernel.hip"
    path.write_text(result)
    return path


def assembly(kernel, arch):
    return bytes(wavegate.compile(kernel, arch, toolchain="llvm-22", emit="asm")).decode()


def results(text, arch, folder, arguments, **launch):
    """For each route, the arrays after a run on copies of `arguments`. Each route must also compile."""
    found = []
    for route in ROUTES:
        kernel = lowered(text, arch, route, folder)
        assert bytes(wavegate.compile(kernel, arch, toolchain="llvm-22"))[:4] == b"\x7fELF"
        copies = [each.copy() if hasattr(each, "copy") else each for each in arguments]
        wavegate.run(kernel, copies, target=arch, **launch)
        found.append([each for each in copies if hasattr(each, "copy")])
    return found


def agreed(text, arch, folder, arguments, **launch):
    """The arrays on whose bytes all routes agree."""
    first, *others = results(text, arch, folder, arguments, **launch)
    for route, other in zip(list(ROUTES)[1:], others, strict=True):
        assert [each.tobytes() for each in other] == [each.tobytes() for each in first], route
    return first
