"""Turns the Python arguments of a Triton launch into the parameters of its LLVM IR."""

import operator
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from .._launch_arguments import Address
from . import device, memory


class Arguments:
    """The values of a launch, and the storages that they point into."""

    def __init__(self, signature: Mapping[Any, Any], given: Sequence[Any], metadata: Any) -> None:
        if len(given) != len(signature):
            raise TypeError(f"`{metadata.name}` takes {len(signature)} arguments, not {len(given)}")
        self.values: list[Any] = []
        self.storages: dict[str, Any] = {}
        self._has_hardware_descriptors = bool(getattr(metadata, "tensordesc_meta", None))
        for (name, kind), value in zip(signature.items(), given, strict=True):
            self._add(str(name), kind, value)

    def _add(self, name: str, kind: Any, value: Any) -> None:
        __tracebackhide__ = True
        if isinstance(kind, tuple):
            for index, (item_kind, item) in enumerate(zip(kind, value, strict=True)):
                self._add(f"{name}[{index}]", item_kind, item)
        elif kind == "constexpr":
            pass
        elif kind.startswith("*"):
            self.add_pointer(f"`{name}`", value)
        elif kind.startswith("tensordesc"):
            self._add_descriptor(name, value)
        elif kind.startswith(("f", "bf")):
            self.values.append(float(value))
        else:
            self.values.append(operator.index(value))

    def _add_descriptor(self, name: str, descriptor: Any) -> None:
        """A descriptor is passed in parts: its base, its shape and strides twice, and flags between those."""
        if self._has_hardware_descriptors:
            device.current().lacks("tensor descriptors that the host encodes for gfx1250")
        self.add_pointer(f"`{name}`", descriptor.base)
        extents = [*map(int, descriptor.shape), *map(int, descriptor.strides)]
        flags = []
        if hasattr(descriptor, "padding"):
            flags.append(int(descriptor.padding == "nan"))
        if hasattr(descriptor, "round_f32_to_tf32"):
            flags.append(int(descriptor.round_f32_to_tf32))
        self.values += [*extents, *flags, *extents]

    def add_pointer(self, name: str, value: Any) -> None:
        """Adds `None`, an address, or whatever has a `data_ptr`."""
        __tracebackhide__ = True
        torch = sys.modules.get("torch")
        if value is None:
            address, storage = 0, None
        elif torch is not None and isinstance(value, torch.Tensor):
            from .torch_sides import address_and_storage

            address, storage = address_and_storage(value)
        else:
            address = value if isinstance(value, int) else value.data_ptr()
            storage = memory.storage_at(address)
        if storage is not None:
            self.storages[name] = storage
        elif address and not isinstance(value, int):
            # These are the words of Triton's own launcher, which tests look for.
            at = len(self.values)
            raise ValueError(f"Pointer argument (at {at}) cannot be accessed from Triton (cpu tensor?)")
        self.values.append(Address(address))
