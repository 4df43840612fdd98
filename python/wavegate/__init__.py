"""Tells whether an AMD GPU kernel is legal for a target and compiler, before LLVM aborts on it."""

from . import kernel, swizzle
from ._api import CodeObject, Fixed, KernelResources, check, compile, fix
from ._diagnostic import Diagnostic, IllegalKernel, KernelWarning, Location
from ._gpu import Simulation, simulate
from ._guard import Guard, guard
from ._inspect import Inspection, inspect
from ._native import VERSION as __version__
from ._requirements import require, requires, supports
from ._simulate import Program, load, run

__all__ = [
    "CodeObject",
    "Diagnostic",
    "Fixed",
    "Guard",
    "IllegalKernel",
    "Inspection",
    "KernelResources",
    "KernelWarning",
    "Location",
    "Program",
    "Simulation",
    "__version__",
    "check",
    "compile",
    "fix",
    "guard",
    "inspect",
    "kernel",
    "load",
    "require",
    "requires",
    "run",
    "simulate",
    "supports",
    "swizzle",
]
