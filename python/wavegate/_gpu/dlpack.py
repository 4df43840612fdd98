"""The device that a DLPack capsule names. Source: `dlpack.h`, version 1.1."""

import ctypes

#: Values of `DLDeviceType`.
CPU = 1
ROCM = 10

#: The offset of `dl_tensor.device.device_type` in `DLManagedTensor` and in `DLManagedTensorVersioned`.
_DEVICE_TYPE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}

_get_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_get_pointer = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def set_device_type(capsule: object, device_type: int) -> None:
    """Makes `capsule` name that kind of device. One that has been consumed is left for its reader to refuse."""
    name = _get_name(capsule)
    if name in _DEVICE_TYPE_OFFSETS:
        address = _get_pointer(capsule, name) + _DEVICE_TYPE_OFFSETS[name]
        ctypes.c_int32.from_address(address).value = device_type
