"""The dtypes of device arrays, and host values as such items. Plain numbers and buffers need no NumPy."""

from __future__ import annotations

import array
import contextlib
import functools
import importlib
import struct
import sys
from typing import Any, NamedTuple

from . import abi
from .arrays import UNTYPED, Array, scalar_name
from .readers import read_array
from .scalars import scalar

_ML_PREFIXES = ("bfloat", "float8_")


class ItemType(NamedTuple):
    key: Any
    """NumPy's name for a plain number, or else the dtype."""
    size: int
    element: str
    record: Any = None
    """It and `element` are as in `Array`."""

    @property
    def dtype(self) -> Any:
        return numpy().dtype(self.key)


_PLAIN = {
    f"{name}{8 * size}": ItemType(f"{name}{8 * size}", size, element)
    for name in ("int", "uint", "float")
    for size in (1, 2, 4, 8)
    if (element := scalar_name(name[0], size))
}
_BY_ELEMENT = {item.element: item for item in _PLAIN.values()} | {UNTYPED: _PLAIN["uint8"]}


def numpy() -> Any:
    try:
        return sys.modules.get("numpy") or importlib.import_module("numpy")
    except ModuleNotFoundError as error:
        error.add_note("Without NumPy, name a dtype with a string, and give array(), set() and get() an array.array.")
        raise


def item_type(dtype: Any) -> tuple[ItemType, tuple[int, ...]]:
    """Also the axes that it adds to a shape, as that of a vector does."""
    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype in _PLAIN:
        return _PLAIN[dtype], ()
    if isinstance(dtype, str) and dtype.startswith(_ML_PREFIXES):
        importlib.import_module("ml_dtypes")  # That teaches NumPy the name.
    if dtype is None:  # NumPy would take it for float64.
        raise TypeError('dtype must be a type such as "float32", not None')
    dtype, axes = numpy().dtype(dtype), ()
    while dtype.subdtype:
        dtype, axes = dtype.base, axes + dtype.shape
    return _from_numpy(dtype), axes


@functools.lru_cache(maxsize=256)
def _from_numpy(dtype: Any) -> ItemType:
    if dtype.hasobject or not dtype.itemsize or dtype.kind in "mMSTU":
        raise TypeError(f"a device array holds numbers or records, not {dtype}")
    if not dtype.isnative:
        raise ValueError(f"the dtype {dtype} is not in this machine's byte order")
    if dtype.name in _PLAIN:
        return _PLAIN[dtype.name]
    try:
        sample = _read(numpy().zeros(1, dtype))  # So a kernel takes it exactly where it takes NumPy's array.
    except TypeError:
        return ItemType(dtype, dtype.itemsize, dtype.name)
    return ItemType(dtype, dtype.itemsize, sample.element, sample.record)


def _read(value: Any) -> Array:
    owner, address, traits = read_array(value, lambda _: (None, False))
    if traits.named.get("strides"):
        raise TypeError("must be an array, not Strided")
    return traits.of(owner, address)


class HostData(NamedTuple):
    """Contiguous items in this process's memory."""

    owner: Any
    address: int
    shape: tuple[int, ...]
    item: ItemType


def as_it_is(value: Any) -> HostData | None:
    """None for what has to be converted or made contiguous first."""
    if isinstance(value, array.array | bytes | bytearray | memoryview):
        with contextlib.suppress(ValueError, KeyError):
            found = _read(value)
            if (item := _BY_ELEMENT[found.element]).size == memoryview(value).itemsize:
                return HostData(found.owner, found.address, found.shape, item)
    elif isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ())):
        given: Any = value
        if given.flags.c_contiguous and given.dtype.isnative:
            return HostData(given, given.ctypes.data, given.shape, _from_numpy(given.dtype))
    return None


def host_data(value: Any, dtype: Any = None) -> HostData:
    """Anything that NumPy takes for an array, converted as it does if there is a `dtype`."""
    item = None if dtype is None else item_type(dtype)[0]
    found = as_it_is(value)
    if found and item in (None, found.item):
        return found
    converted = numpy().asarray(memoryview(value) if isinstance(value, bytes) else value, item and item.dtype)
    native = converted.dtype if converted.dtype.isnative else converted.dtype.newbyteorder("=")
    converted = converted.astype(native, order="C", copy=False)
    return HostData(converted, converted.ctypes.data, converted.shape, _from_numpy(converted.dtype))


def without_loss(values: Any, item: ItemType) -> HostData:
    """Python's own numbers, lists and tuples as items. Floats are rounded, and no other number may change."""
    refusal = ValueError(f"an array of {item.key} cannot hold all of these values")
    try:
        with numpy().errstate(over="raise"):
            found = host_data(values, item.key)
    except (OverflowError, FloatingPointError):
        raise refusal from None
    if item.record is None:
        given = numpy().asarray(values)
        if given.dtype.kind in "SU" or (given.dtype.hasobject and None in given):  # NumPy makes numbers of these too.
            raise refusal
        if found.owner.dtype.kind in "iub" and found.owner.tolist() != numpy().asarray(values, object).tolist():
            raise refusal
    return found


def item_bytes(value: Any, item: ItemType) -> bytes:
    """One item that has this value."""
    if isinstance(item.key, str):
        try:
            is_whole = isinstance(value, float) and value.is_integer() and item.element not in abi.FLOATS
            return struct.pack(f"<{abi.SCALARS[item.element]}", scalar(item.element, int(value) if is_whole else value))
        except (TypeError, ValueError) as error:
            raise type(error)(f"the value for an array of {item.key} {error}") from None
    if value is None or isinstance(value, str):  # NumPy would make a NaN or True of these.
        raise TypeError(f"the value for an array of {item.key} cannot be {value!r}")
    one = numpy().zeros((), item.key)  # Its padding is zero too.
    one[()] = value
    return bytes(one.tobytes())
