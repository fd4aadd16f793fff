"""Reads arrays through DLPack and `__cuda_array_interface__`."""

from __future__ import annotations

import ctypes
import math
import struct
import sys
from collections.abc import Sequence
from typing import Any

from .arrays import (
    HOST,
    LEGACY_STREAM,
    PER_THREAD_STREAM,
    SOME_GPU,
    Array,
    Destination,
    Found,
    added_element,
    element_named,
    is_jaxs,
    scalar_name,
    stream_handle,
    strides_unless_contiguous,
    traits,
)

#: DLTensor: data, device type and id, dimensions, type code, bits and lanes, shape, strides, byte offset.
_TENSOR = struct.Struct("=QiiiBBHQQQ")
#: What precedes it in DLManagedTensorVersioned: major and minor version, context, deleter, flags.
_VERSIONED = struct.Struct("=IIQQQ")
_READ_ONLY, _COPIED = 1, 2
_TYPE_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
#: DLPack's other codes, by the names of their dtypes.
NAMED_TYPES = {4: "bfloat16", 8: "float8_e4m3", 10: "float8_e4m3fn", 11: "float8_e4m3fnuz", 12: "float8_e5m2"}
#: By DLDeviceType. Pinned memory is the host's, and managed memory the GPU's.
_DEVICE_KINDS = {1: HOST, 2: "cuda", 3: HOST, 10: "hip", 11: HOST, 13: "cuda"}
_MANAGED = 13  # Its device id is always 0.
_NO_SYNCHRONISATION = -1
_FIRST_PAGE = 4096

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def read(value: Any, destination: Destination) -> Found:
    """An array that has no buffer."""
    try:
        if hasattr(value, "__dlpack__") and hasattr(value, "__dlpack_device__"):
            return _from_dlpack(value, destination)
        interface = getattr(value, "__cuda_array_interface__", None)
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"cannot be shared: {error}") from None
    if interface is None:
        kind = type(value)
        if kind.__name__.endswith("Tracer") and is_jaxs(value):
            raise TypeError("is being traced by JAX; call the kernel's jax(...)")
        raise TypeError(f"must be an array, not {kind.__module__}.{kind.__name__}".replace("builtins.", ""))
    return _from_interface(value, interface)


def read_part(whole: Any, offset: int, part: Array) -> Found:
    """A host array that lies `offset` bytes into one with `__cuda_array_interface__`."""
    interface = whole.__cuda_array_interface__
    fields = part.size, part.shape, part.element, part.writable, SOME_GPU, _stream_of(interface)
    its_traits = traits(*fields, record=part.record, strides=part.strides)
    return (part.owner, whole), (interface["data"][0] or 0) + offset, its_traits


def _from_dlpack(value: Any, destination: Destination) -> Found:
    device_type, index = value.__dlpack_device__()
    kind = _DEVICE_KINDS.get(device_type)
    if kind is None:
        raise TypeError(f"must be on the CPU or on a CUDA or HIP device, not on DLPack device type {int(device_type)}")
    # Unlike DLPack, this tells the producer's own stream, on which its later work then follows the kernel.
    if kind != HOST and (interface := _interface_with_stream(value)):
        return _from_interface(value, interface)
    is_jax = is_jaxs(value)
    ready_on, wanted = (None, {}) if kind == HOST else _request(kind, is_jax, *destination(kind))
    try:
        capsule = value.__dlpack__(**wanted, max_version=(1, 0), copy=False)
    except TypeError:
        capsule = value.__dlpack__(**wanted)
    address, flags = tensor_in(capsule)  # The capsule stays unconsumed, so it releases the array when it is dropped.
    data, _, _, rank, code, bits, lanes, shape_at, strides_at, offset = _TENSOR.unpack(
        ctypes.string_at(address, _TENSOR.size)
    )
    shape = _integers(shape_at, rank)
    steps = strides_unless_contiguous(shape, _integers(strides_at, rank), 1) if strides_at else ()
    strides = tuple(step * bits * lanes // 8 for step in steps) if steps else ()
    if steps and bits * lanes % 8:
        raise ValueError("must be C-contiguous, since its items are parts of bytes")
    element = scalar_name(_TYPE_KINDS.get(code, ""), bits // 8) if bits % 8 == 0 else None
    element = element or element_named(NAMED_TYPES.get(code, f"DLPack type {code} of {bits} bits"))
    # JAX's arrays are immutable, and its capsules do not say so.
    writable = not flags & (_READ_ONLY | _COPIED) and not is_jax
    size = math.prod(shape) * bits * lanes // 8
    if size and data < _FIRST_PAGE:  # PyTorch adds a slice's offset to a null pointer.
        raise ValueError("has no memory")
    device = HOST if kind == HOST else SOME_GPU if device_type == _MANAGED else f"{kind}:{index}"
    # DLPack cannot make a producer's own streams wait.
    its_traits = traits(size, shape, element, writable, device, ready_on, follows=is_jax, strides=strides)
    return (value, capsule), data + offset, its_traits


def tensor_in(capsule: Any) -> tuple[int, int]:
    """The address of its DLTensor, and its flags."""
    name = _capsule_name(capsule)
    if name not in (b"dltensor", b"dltensor_versioned"):
        raise TypeError(f"gave the capsule {name!r}, which is not DLPack's")
    address = _capsule_pointer(capsule, name)
    if name == b"dltensor":
        return address, 0
    major, *_, flags = _VERSIONED.unpack(ctypes.string_at(address, _VERSIONED.size))
    if major != 1:
        raise TypeError(f"must use DLPack 1, not {major}")
    return address + _VERSIONED.size, flags


def _request(kind: str, is_jax: bool, stream: int | None, captured: bool) -> tuple[int | None, dict[str, Any]]:
    """The stream that an array will be ready on, and the keywords that ask its producer for that."""
    # JAX takes -1 for a handle, and for None it makes the host wait. A graph cannot wait for work outside it.
    if captured:
        return None, {"stream": None if is_jax else _NO_SYNCHRONISATION}
    ready_on = 0 if stream in (None, PER_THREAD_STREAM) else stream  # PyTorch refuses the per-thread stream.
    return ready_on, {"stream": ready_on or (LEGACY_STREAM if kind == "cuda" else None)}


def _interface_with_stream(value: Any) -> dict[str, Any] | None:
    try:
        interface: dict[str, Any] = value.__cuda_array_interface__
    except (AttributeError, RuntimeError, TypeError):
        return None
    return None if interface.get("stream") is None else interface


def _integers(address: int, count: int) -> tuple[int, ...]:
    return struct.unpack(f"={count}q", ctypes.string_at(address, 8 * count)) if count else ()


def _from_interface(value: Any, interface: dict[str, Any]) -> Found:
    if interface.get("mask") is not None:
        raise ValueError("must not have a mask")
    shape, (address, read_only) = tuple(interface["shape"]), interface["data"]
    element, itemsize = read_typestr(interface["typestr"], interface.get("descr") or ())
    element = added_element(getattr(value, "dtype", None)) or element  # Its type string tells only the size.
    strides = strides_unless_contiguous(shape, interface["strides"], itemsize) if interface.get("strides") else ()
    fields = math.prod(shape) * itemsize, shape, element, not read_only, SOME_GPU, _stream_of(interface)
    return value, address or 0, traits(*fields, record=_record(value, interface), strides=strides)


def _stream_of(interface: dict[str, Any]) -> int:
    """None should mean that the array is ready, but Numba gives it for its default stream."""
    return stream_handle(interface.get("stream") or 0)


def _record(value: Any, interface: dict[str, Any]) -> Any:
    if interface["typestr"][1] != "V":
        return None
    dtype, numpy = getattr(value, "dtype", None), sys.modules.get("numpy")
    if not hasattr(dtype, "names") and numpy and any(name for name, *_ in interface.get("descr") or ()):
        dtype = numpy.lib.format.descr_to_dtype(interface["descr"])
    return dtype if getattr(dtype, "names", None) else None


def read_typestr(typestr: str, fields: Sequence[Any]) -> tuple[str, int]:
    """The element and item size of one of NumPy's type strings. Records of one scalar type stand for vectors."""
    order, kind, size = typestr[0], typestr[1], int(typestr[2:].partition("[")[0] or 0)
    if order == ">" and size > 1:
        raise ValueError("must be in this machine's byte order")
    if kind == "V":
        members = {read_typestr(field[1], ())[0] if isinstance(field[1], str) else "" for field in fields}
        if len(members) == 1 and "" not in members:
            return members.pop(), size
    return scalar_name(kind, size) or f"type {typestr!r}", size
