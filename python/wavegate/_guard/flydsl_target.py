"""Lets FlyDSL trace a kernel for the target that it was written for, while it is ported to the real one."""

from collections.abc import Callable
from contextlib import ExitStack

from flydsl.runtime import device

from .. import _native
from .._hosts.patching import around, share_replacement
from . import choices


def written_for() -> str | None:
    """The processor to trace for, if kernels are being ported."""
    chosen = choices.current
    if not chosen.fix or chosen.from_target is None:
        return None
    return _native.gpu(chosen.from_target)["processor"]


def real_target() -> str:
    """The processor that FlyDSL would compile for by itself."""
    from flydsl.utils import env

    return str(env.compile.arch or device.get_rocm_arch.__wrapped__())


def attach(undo: ExitStack) -> None:
    if not hasattr(device, "get_rocm_arch"):
        return

    @around(undo, device, "get_rocm_arch")
    def traced_target(original: Callable[[], str]) -> str:
        return written_for() or original()

    share_replacement(undo, device, "get_rocm_arch")
