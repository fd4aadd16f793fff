"""Gives device arrays to other libraries, without a copy."""

from __future__ import annotations

import struct
from ctypes import memmove
from typing import Any, NamedTuple

from .arrays import LEGACY_STREAM
from .interchange import NAMED_TYPES, tensor_in
from .item_types import numpy
from .memory import Memory
from .pool import Block

ON_HOST = 1, 0
_CUDA, _NO_SYNCHRONISATION = 2, -1
#: Where a DLTensor has its data, its device and its type's code.
_DATA_AT, _DEVICE_AT, _TYPE_CODE_AT = 0, 8, 20
_TYPE_CODES = {name: code for code, name in NAMED_TYPES.items()}


class _Described:
    """Has NumPy make an array of bytes at an address, which keeps their owner alive. It never reads a GPU's."""

    def __init__(self, owner: object, address: int, size: int) -> None:
        self._owner = owner
        self.__array_interface__ = {"version": 3, "shape": (size,), "typestr": "|u1", "data": (address, False)}


class Export(NamedTuple):
    """What the protocols need to know of a device array."""

    block: object
    address: int
    size: int
    shape: tuple[int, ...]
    dtype: Any
    device: str
    memory: Memory

    def _as_numpy(self) -> Any:
        if not self.size:
            return numpy().empty(self.shape, self.dtype)
        return numpy().asarray(_Described(self.block, self.address, self.size)).view(self.dtype).reshape(self.shape)

    def to_numpy(self, dtype: Any, copy: bool | None) -> Any:
        if self.memory.dlpack_device != ON_HOST:
            raise TypeError(f"NumPy cannot reach an array on {self.device}; its get() makes a copy on the host")
        view = self._as_numpy()
        return numpy().asarray(view, dtype) if copy is None else numpy().array(view, dtype, copy=copy)

    def dlpack_device(self) -> tuple[int, int]:
        if self.memory.dlpack_device is None:
            raise BufferError(f"other libraries cannot reach an array on {self.device}; its get() makes a copy")
        return self.memory.dlpack_device

    def to_dlpack(self, stream: int | None, version: Any) -> Any:
        device, capsule = self.dlpack_device(), host_capsule(self._as_numpy(), version)
        if device != ON_HOST:
            tensor, _ = tensor_in(capsule)
            memmove(tensor + _DEVICE_AT, struct.pack("=2i", *device), 8)
            memmove(tensor + _DATA_AT, struct.pack("P", self.address), 8)  # That of an array without items is null.
            self._lend()
            if stream != _NO_SYNCHRONISATION:
                self.memory.share(stream)
        return capsule

    def cuda_array_interface(self) -> dict[str, Any]:
        device, dtype = self.memory.dlpack_device, self.dtype
        if device is None or device == ON_HOST:
            raise AttributeError(f"an array on {self.device} has no __cuda_array_interface__")
        if dtype.name in _TYPE_CODES:
            raise AttributeError(f"__cuda_array_interface__ has no name for {dtype}, which DLPack has")
        self._lend()
        if is_cuda := device[0] == _CUDA:
            self.memory.share(None)
        else:  # The protocol's number for the default stream is no stream to HIP.
            self.memory.synchronize()
        interface = {"version": 3, "shape": self.shape, "typestr": dtype.str, "descr": dtype.descr, "strides": None}
        return interface | {"data": (self.address, False), "stream": LEGACY_STREAM if is_cuda else None}

    def _lend(self) -> None:
        if isinstance(self.block, Block):
            self.block.lend()


def host_capsule(array: Any, version: Any) -> Any:
    """NumPy makes every capsule, because a deleter may be called where no Python code can run."""
    code = _TYPE_CODES.get(array.dtype.name)
    array = array.view(f"u{array.itemsize}") if code else array
    try:
        capsule = array.__dlpack__(max_version=version)
    except TypeError:  # NumPy before 2.1.
        capsule = array.__dlpack__()
    if code:
        memmove(tensor_in(capsule)[0] + _TYPE_CODE_AT, bytes([code]), 1)
    return capsule
