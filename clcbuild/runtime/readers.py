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

from .arrays import REMEMBERED_TRAITS, UNTYPED, Destination, Found, Traits, added_element, remember, scalar_name, traits

Reader = Callable[[Any], Found]
"""It raises TypeError or ValueError, with a text that follows the argument's name."""

_FORMAT_KINDS = dict.fromkeys("efd", "f") | dict.fromkeys("bhilqnc", "i") | dict.fromkeys("BHILQN?", "u")
_writable_traits: dict[tuple[Any, ...], Traits] = {}
_read_only_traits: dict[tuple[Any, ...], Traits] = {}

_at_start, _address_of = (ctypes.c_char * 0).from_buffer, ctypes.addressof
#: ctypes gives only a writable buffer's address. This is in Python's stable ABI, and takes only contiguous ones.
_find_read_only = ctypes.PYFUNCTYPE(ctypes.c_int)(("PyObject_AsReadBuffer", ctypes.pythonapi))
_Word, _IGNORED_SIZE = ctypes.c_size_t * 1, ctypes.byref(ctypes.c_size_t())
_WRITEABLE = 0x400  # NumPy's flag. Asking for it by name warns of a broadcast view.

_NULL: Found = None, 0, Traits(0, (), UNTYPED)
#: For each type that has been seen and needs no `Destination`.
READERS: dict[type, Reader] = {type(None): lambda _: _NULL}


def read_array(value: Any, destination: Destination) -> Found:
    """The reader for any type."""
    kind: type = type(value)
    reader = READERS.get(kind) or _choose_reader(kind)
    return reader(value) if reader else _read_buffer(value, destination)


@functools.lru_cache(maxsize=256)
def _choose_reader(kind: type) -> Reader | None:
    """A framework's own way comes first, since arrays on a GPU may have a buffer too."""
    reader: Reader | None
    if issubclass(kind, getattr(sys.modules.get("numpy"), "ndarray", ())):
        reader = _read_shared if hasattr(kind, "__cuda_array_interface__") else _read_numpy
    elif kind.__module__ in ("builtins", "array"):  # Those need no import.
        reader = _read_buffer
    else:
        from .frameworks import reader_for

        reader = reader_for(kind)
    return reader and READERS.setdefault(kind, reader)


def _read_numpy(value: Any) -> Found:
    """`_read_buffer`, remembered for arrays of one type and shape. Both ways to an address refuse what has gaps."""
    try:
        # An exception costs more than the flag, which costs a program without read-only arrays nothing.
        if _read_only_traits and not value.flags.num & _WRITEABLE:
            return value, _read_only_address(value), _read_only_traits[value.dtype, value.shape]
        return (start := _at_start(value)), _address_of(start), _writable_traits[value.dtype, value.shape]
    except (KeyError, TypeError, ValueError, BufferError):
        if element := added_element(value.dtype):
            return _read_added(value, element)
    owner, address, its_traits = found = _read_buffer(value)
    known = _writable_traits if its_traits.of(owner, address).writable else _read_only_traits
    remember(known, (value.dtype, value.shape), its_traits)
    return found


def _read_added(value: Any, element: str) -> Found:
    """An array of a dtype such as bfloat16, whose buffer has no format."""
    flags = value.flags
    if not flags.c_contiguous:
        raise ValueError("must be C-contiguous")
    return value, _read_only_address(value), traits(value.nbytes, value.shape, element, bool(flags.num & _WRITEABLE))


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
    if not view.c_contiguous:
        raise ValueError("must be C-contiguous")
    address = _read_only_address(view) if view.readonly else _address_of(_at_start(view))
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
    return _buffer_traits(layout, view.itemsize, view.shape or (), view.readonly, record)


@functools.lru_cache(maxsize=REMEMBERED_TRAITS)
def _buffer_traits(layout: str, itemsize: int, shape: tuple[int, ...], read_only: bool, record: Any) -> Traits:
    element = _element(layout, itemsize) if layout else UNTYPED
    return Traits(itemsize * math.prod(shape), shape, element, not read_only, record=record)


def _read_only_address(value: Any) -> int:
    _find_read_only(ctypes.py_object(value), answer := _Word(), _IGNORED_SIZE)
    return answer[0]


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
