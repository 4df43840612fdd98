"""Reads the MLIR modules that FlyDSL makes, and keeps their LLVM IR in them for the simulated GPU."""

import base64
import io
import json
import zlib
from typing import Any, NamedTuple

#: The module attribute that carries the IR through FlyDSL's caches.
_KEPT = "wavegate.device_code"


class DeviceCode(NamedTuple):
    """The final LLVM IR of one GPU module."""

    ir: str
    target: str
    #: `None` where the IR says it.
    wave: int | None


class ConstantLaunch(NamedTuple):
    """What is constant of one `gpu.launch_func`."""

    kernel: str
    threads: int | None
    lds: int | None


def gpu_modules(module: Any) -> list[Any]:
    return [op.operation for op in module.body.operations if op.operation.name == "gpu.module"]


def bytecode(module: Any) -> bytes:
    buffer = io.BytesIO()
    module.operation.write_bytecode(buffer)
    return buffer.getvalue()


def constant_launches(module: Any) -> list[ConstantLaunch]:
    """The launches in the host code of a lowered module."""
    from flydsl._mlir import ir

    def constant(value: Any) -> int | None:
        if value is None or getattr(value.owner, "name", None) != "llvm.mlir.constant":
            return None
        return int(ir.IntegerAttr(value.owner.attributes["value"]).value)

    launches = []

    def visit(op: Any) -> Any:
        if op.name == "gpu.module":
            return ir.WalkResult.SKIP
        if op.name == "gpu.launch_func":
            launch = op.opview
            x, y, z = map(constant, (launch.blockSizeX, launch.blockSizeY, launch.blockSizeZ))
            threads = x * y * z if x and y and z else None
            kernel = ir.SymbolRefAttr(launch.kernel).value[-1]
            launches.append(ConstantLaunch(kernel, threads, constant(launch.dynamicSharedMemorySize)))
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit, ir.WalkOrder.PRE_ORDER)
    return launches


def keep_device_code(module: Any, codes: list[DeviceCode]) -> None:
    from flydsl._mlir import ir

    packed = base64.b64encode(zlib.compress(json.dumps(codes).encode()))
    module.operation.attributes[_KEPT] = ir.StringAttr.get(packed.decode())


def kept_device_code(module: Any) -> list[DeviceCode] | None:
    if _KEPT not in module.operation.attributes:
        return None
    packed = module.operation.attributes[_KEPT].value
    return [DeviceCode(*fields) for fields in json.loads(zlib.decompress(base64.b64decode(packed)))]


def defines(ir: str, kernel: str) -> bool:
    """Whether the LLVM IR of a GPU module holds `kernel`."""
    return f"@{kernel}(" in ir or f'@"{kernel}"(' in ir
