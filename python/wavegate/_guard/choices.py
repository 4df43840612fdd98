"""What the guards that are on were asked to do."""

import dataclasses
from collections.abc import Sequence

from .. import _native


@dataclasses.dataclass(frozen=True)
class Choices:
    fix: bool = False
    from_target: str | None = None
    fp8: str = "keep"
    #: The processor that the simulated GPU stands for, if that is what the kernels are compiled for.
    simulated: str | None = None


current = Choices()
#: Joins each host's cache keys, so that nothing compiled under other choices, or with no guard, is served.
cache_key = ""


def settle(live: Sequence[Choices]) -> None:
    """Of each kind of choice, the newest guard that made one decides."""
    global current, cache_key
    fixing = next((each for each in reversed(live) if each.fix or each.from_target), Choices())
    simulated = next((each.simulated for each in reversed(live) if each.simulated), None)
    current = dataclasses.replace(fixing, simulated=simulated)
    parts = ["wavegate", _native.VERSION]
    if current.fix:
        parts += ["fix", str(current.from_target), current.fp8]
    if simulated:
        parts += ["simulated", simulated]
    cache_key = "-".join(parts)
