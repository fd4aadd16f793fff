"""Chooses how each type of array is read, and reads those that have the buffer protocol."""

from __future__ import annotations

import ctypes
import functools
import math
import numbers
import re
import struct
import sys
from collections.abc import Callable
from typing import Any

from .arrays import (
    REMEMBERED_TRAITS,
    UNTYPED,
    Destination,
    Found,
    Traits,
    added_element,
    remember,
    scalar_name,
    strides_unless_contiguous,
)

Reader = Callable[[Any], Found | None]
"""It gives None if it needs a `Destination`, and raises TypeError or ValueError with a text that follows the argument's
name. It takes any strides, and leaves them to `Traits.require_contiguous`."""

_FORMAT_KINDS = dict.fromkeys("efd", "f") | dict.fromkeys("bhilqnc", "i") | dict.fromkeys("BHILQN?", "u")
_numpy_traits: dict[tuple[Any, ...], Traits] = {}

#: In NumPy's ABI, an array's address is its first field after the header of every object. This is indexed by `id` in
#: words. It takes a fifth of the time of a buffer, whose format NumPy works out anew each time.
_FIRST_FIELDS = ctypes.cast(object.__basicsize__, ctypes.POINTER(ctypes.c_size_t))
_WORD_BYTES = ctypes.sizeof(ctypes.c_size_t)
_WRITEABLE = 0x400  # NumPy's flag. Asking for it by name warns of a broadcast view.

_at_start, _address_of = (ctypes.c_char * 0).from_buffer, ctypes.addressof
#: ctypes gives the address only of a buffer that is writable and contiguous. These are in Python's stable ABI.
_get_buffer = ctypes.PYFUNCTYPE(ctypes.c_int)(("PyObject_GetBuffer", ctypes.pythonapi))
_release_buffer = ctypes.PYFUNCTYPE(None)(("PyBuffer_Release", ctypes.pythonapi))
_Buffer, _WITH_STRIDES = ctypes.c_size_t * 11, 0x18  # A Py_buffer starts with the address.

_NULL: Found = None, 0, Traits(0, (), UNTYPED)
#: For each type that has been seen, if it has one.
READERS: dict[type, Reader] = {type(None): lambda _: _NULL}


def read_array(value: Any, destination: Destination) -> Found:
    """Reads any type of array that is contiguous or `Strided`."""
    found = read_any(value, destination)
    found[2].require_contiguous()
    return found


def read_any(value: Any, destination: Destination) -> Found:
    """The same for any strides."""
    kind: type = type(value)
    if (reader := READERS.get(kind) or _choose_reader(kind)) and (found := reader(value)):
        return found
    if reader is not _read_strided:
        return _read_buffer(value, destination)
    owner, address, its_traits = read_any(value.array, destination)
    return owner, address, its_traits.strided or its_traits


@functools.lru_cache(maxsize=256)
def _choose_reader(kind: type) -> Reader | None:
    """A framework's own way comes first, since arrays on a GPU may have a buffer too."""
    reader: Reader | None
    if issubclass(kind, getattr(sys.modules.get("numpy"), "ndarray", ())):
        reader = _read_shared if hasattr(kind, "__cuda_array_interface__") else _read_numpy
    elif kind.__module__ in ("builtins", "array"):  # Those need no import.
        reader = _read_buffer
    elif kind.__name__ == "Strided" and hasattr(kind, "array"):  # Each generated package has its own.
        reader = _read_strided
    else:
        from .frameworks import reader_for

        reader = reader_for(kind)
    return reader and READERS.setdefault(kind, reader)


def _read_strided(value: Any) -> Found | None:
    if not ((reader := READERS.get(type(value.array))) and (found := reader(value.array))):
        return None
    return (found[0], found[1], found[2].strided) if found[2].strided else found


def _read_numpy(value: Any) -> Found:
    key = value.dtype, value.shape, value.flags.num
    return value, _FIRST_FIELDS[id(value) // _WORD_BYTES], _numpy_traits.get(key) or _describe_numpy(value, key)


def _describe_numpy(value: Any, key: tuple[Any, ...]) -> Traits:
    """The flags in `key` tell whether it is contiguous. If not, it is remembered with its strides."""
    strides = () if value.flags.c_contiguous else value.strides
    if (its_traits := _numpy_traits.get(key + strides)) is None:
        if element := added_element(value.dtype):  # Such as bfloat16, which has no buffer.
            writable = bool(value.flags.num & _WRITEABLE)
            its_traits = Traits(value.nbytes, value.shape, element, writable, strides=strides)
        else:
            its_traits = _read_buffer(value)[2]
        remember(_numpy_traits, key + strides, its_traits)
    return its_traits


def _read_shared(value: Any) -> Found:
    """A NumPy array that a GPU may reach, as Numba's managed and mapped ones."""
    from . import interchange

    owner, address, its_traits = found = _read_numpy(value)
    # A slice has the class without the interface, and so has a copy in ordinary memory.
    while value is not None and not hasattr(value, "__cuda_array_interface__"):
        value = getattr(value, "base", None)
    if value is None:
        return found
    return interchange.read_part(value, address - value.ctypes.data, its_traits.of(owner, address))


def _read_buffer(value: Any, destination: Destination = lambda _: (None, False)) -> Found:
    try:
        view, record = _view(value)
    except (TypeError, ValueError, BufferError):
        from . import interchange

        return interchange.read(value, destination)
    if not view.ndim and isinstance(value, numbers.Number):  # NumPy's scalars have a buffer.
        raise TypeError(f"must be an array, not {type(value).__name__}")
    address = _address_of(_at_start(view)) if view.c_contiguous and not view.readonly else _first_address(view)
    return view, address, _traits_of(value, view, record)


def read_struct(check: Callable[[Traits], None], size: int, value: Any) -> bytes:
    try:
        view, record = _view(value)
    except (TypeError, BufferError):
        raise TypeError(f"must be bytes or a NumPy record, not {type(value).__name__}") from None
    if view.nbytes != size and record is None:
        raise ValueError(f"must have {size} bytes, not {view.nbytes}")
    check(_traits_of(value, view, record))
    if view.nbytes != size:
        raise ValueError(f"must be one record of {size} bytes, not {view.nbytes} bytes")
    return view.tobytes()


def _view(value: Any) -> tuple[memoryview, Any]:
    """Its buffer, and `Array.record`. A buffer's own format loses padding, and cannot tell of a union."""
    try:
        view = memoryview(value)
    except ValueError:
        if not getattr(getattr(value, "dtype", None), "names", None):
            raise
        return memoryview(value[...].view(f"V{value.itemsize}")), value.dtype
    if view.format != "B" and view.format[0] != "T":
        return view, None
    kind: Any = type(view.obj)
    while issubclass(kind, ctypes.Array):
        kind = kind._type_
    if hasattr(kind, "_fields_"):  # ctypes gives the format of a byte to what is packed.
        return view, kind if view.itemsize == ctypes.sizeof(kind) else None
    return view, getattr(view.obj, "dtype", None) if view.format[0] == "T" else None


def _traits_of(value: Any, view: memoryview, record: Any) -> Traits:
    layout = "" if isinstance(value, (bytes, bytearray)) else view.format
    shape, itemsize = view.shape or (), view.itemsize
    strides = () if view.c_contiguous else strides_unless_contiguous(shape, view.strides or (), itemsize)
    return _buffer_traits(layout, itemsize, shape, strides, view.readonly, record)


@functools.lru_cache(maxsize=REMEMBERED_TRAITS)
def _buffer_traits(
    layout: str, itemsize: int, shape: tuple[int, ...], strides: tuple[int, ...], read_only: bool, record: Any
) -> Traits:
    element = _element(layout, itemsize) if layout else UNTYPED
    return Traits(itemsize * math.prod(shape), shape, element, not read_only, record=record, strides=strides)


def _first_address(view: memoryview) -> int:
    if view.suboffsets:
        raise ValueError("must be one block of memory")
    _get_buffer(ctypes.py_object(view), buffer := _Buffer(), _WITH_STRIDES)
    address: int = buffer[0]
    _release_buffer(buffer)
    return address


@functools.lru_cache(maxsize=256)
def _element(layout: str, itemsize: int) -> str:
    """The OpenCL C scalar that a buffer's format consists of; for any other, the format itself."""
    if layout in _FORMAT_KINDS:
        return scalar_name(_FORMAT_KINDS[layout], itemsize) or f"format {layout!r}"
    bare = re.sub(r":[^:]*:", "", layout)
    if re.search(r"[>!]", bare) and itemsize > 1:
        raise ValueError("must be in this machine's byte order")
    if "O" in bare:
        raise TypeError("must not hold Python objects")
    # Complex numbers and records of one scalar type stand for vectors.
    fields = re.findall(r"(?:\((\d+)\)|(\d+))?(Z?)([^\d\s@=<>!^(){}T])", bare)
    codes = {code for *_, code in fields}
    count = sum(int(shape or repeat or 1) * (2 if paired else 1) for shape, repeat, paired, _ in fields)
    code = codes.pop() if len(codes) == 1 else ""
    # Padding at the end is not in the format. Only `long` has two sizes.
    sizes = {struct.calcsize(code), 4 if code in ("l", "L") else 0} if code in _FORMAT_KINDS else ()
    size = next((size for size in sizes if size * count == itemsize), 0)
    return scalar_name(_FORMAT_KINDS.get(code, ""), size) or f"format {layout!r}"
