"""Compares arrays with the structs that kernels take them for, and gives those structs' NumPy dtypes.

A layout is a dict. Each has a "size" in bytes, and then one of these, or none if nothing more is known of it:

- "scalar", the name of an OpenCL C scalar;
- "of" and "count", for an array or a vector. An array that ends a struct may have the count 0;
- "fields", with each one's name, offset and layout, and "union".
"""

from __future__ import annotations

import ctypes
import importlib
import json
import math
import struct
from collections.abc import Iterator
from typing import Any

from . import abi
from .arrays import SMALL_FLOAT_DTYPES, Array, added_element, scalar_name

Layout = dict[str, Any]

_PADDING, _ANYTHING = b" ", b"?"
_BYTES = ("char", "uchar")
_VARIES = "since its type's layout differs between archs"
_SIZES = {name: struct.calcsize(f"<{code}") for name, code in abi.CODES.items()}
_SMALL_FLOAT_LETTERS = dict(zip(abi.SMALL_FLOATS, "xyz", strict=True))


def check(parameter: abi.Parameter, array: Array) -> None:
    """Raises TypeError, with a text that follows the argument's name."""
    if parameter.record == abi.VARYING_LAYOUT:
        if array.size and (array.record is not None or array.element not in _BYTES):
            raise TypeError(f"must hold bytes, {_VARIES}; pass array.view(np.uint8) if they suit the device")
        return
    whole = wanted = json.loads(parameter.record)
    while "of" in wanted:
        wanted = wanted["of"]
    is_struct = "fields" in wanted
    if is_struct and array.record is not None:
        given = _describe(array.record)
        if _matches(wanted, given):
            return
        problem = f"must hold records of {_show_record(wanted)}, not of {_show_record(given)}"
    elif not array.size or (is_struct and array.element in _BYTES):
        return
    elif not _consists_of(wanted, array):
        problem = (
            f"must hold {f'records of {_show_record(wanted)}' if is_struct else _show(wanted)}, not {array.element}"
        )
    elif not _is_open(whole) and array.size != whole["size"] and _row_size(array) % whole["size"]:
        problem = f"must hold whole items of {_show_record(whole)}, not {array.element} in the shape {array.shape}"
    else:
        return
    raise TypeError(f"{problem}; the kernel's dtype({parameter.name!r}) is the NumPy dtype for it")


def _row_size(array: Array) -> int:
    return array.size // array.shape[0] if len(array.shape) > 1 else array.size


def _is_open(layout: Layout) -> bool:
    """Whether it is empty, or goes on past its size."""
    return not layout["size"] or any(not each["size"] and "of" in each for *_, each in layout.get("fields", ())[-1:])


def _consists_of(wanted: Layout, array: Array) -> bool:
    """For an array without fields. A program may hold a type that OpenCL C lacks in anything of its size."""
    codes = {bytes([code]) for code in set(_byte_map(wanted))} - {_PADDING, _ANYTHING}
    if array.element in abi.SCALARS or not codes.isdisjoint(map(_code, abi.SMALL_FLOATS)):
        return codes <= {_code(array.element)}
    itemsize = array.size // math.prod(array.shape)
    if itemsize == wanted["size"] and "fields" in wanted:
        return True
    return codes <= {_code(scalar_name("i", itemsize) or "")}


def _matches(wanted: Layout, given: Layout) -> bool:
    if given["size"] != wanted["size"] and not (_is_open(wanted) and given["size"] > wanted["size"]):
        return False
    ours, theirs = ({name: offset for name, offset, _ in each["fields"]} for each in (wanted, given))
    if ours.keys() == theirs.keys() and ours != theirs:
        return False
    pairs = set(zip(_byte_map(wanted), _byte_map(given), strict=False))
    return all(ours in _PADDING + _ANYTHING or theirs in (ours, *_ANYTHING) for ours, theirs in pairs)


def _code(scalar: str) -> bytes:
    """A letter for a scalar. The sign of an integer does not count, since C leaves it open for an enum."""
    return (_SMALL_FLOAT_LETTERS.get(scalar) or abi.SCALARS.get(scalar, "")).lower().encode()


def _byte_map(layout: Layout) -> bytes:
    """For each byte, the code of the scalar that it is part of."""
    size: int = layout["size"]
    if "scalar" in layout:
        return _code(layout["scalar"]) * size
    if "of" in layout:
        return (_byte_map(layout["of"]) * int(layout["count"])).ljust(size, _PADDING)
    if "fields" not in layout or layout["union"]:
        return _ANYTHING * size
    codes = bytearray(_PADDING * size)
    for _, offset, field in layout["fields"]:
        part, end = _byte_map(field), offset + field["size"]
        codes[offset:end] = _ANYTHING * len(part) if codes[offset:end].strip() else part
    return bytes(codes)


def _describe(kind: Any) -> Layout:
    """The layout of a NumPy dtype or a ctypes class."""
    if isinstance(kind, type):
        return _describe_ctypes(kind)
    if kind.subdtype:
        return {"size": kind.itemsize, "of": _describe(kind.base), "count": math.prod(kind.shape)}
    if kind.names:
        fields = [(name, kind.fields[name][1], _describe(kind[name])) for name in kind.names]
        return {"size": kind.itemsize, "fields": fields, "union": False}
    if not kind.isnative:
        raise ValueError("must be in this machine's byte order")
    added = added_element(kind)
    scalar = added if added in abi.SMALL_FLOATS else scalar_name(kind.kind, kind.itemsize)
    if scalar and kind.kind == "c":
        return {"size": kind.itemsize, "of": {"size": _SIZES[scalar], "scalar": scalar}, "count": 2}
    return {"size": kind.itemsize} | ({"scalar": scalar} if scalar else {})


def _describe_ctypes(kind: Any) -> Layout:
    size = ctypes.sizeof(kind)
    if issubclass(kind, ctypes.Array):
        return {"size": size, "of": _describe(kind._type_), "count": kind._length_}
    if hasattr(kind, "_fields_"):
        return {"size": size, "fields": list(_ctypes_fields(kind)), "union": issubclass(kind, ctypes.Union)}
    code = kind._type_ if isinstance(getattr(kind, "_type_", None), str) else "P"
    scalar = scalar_name("f" if code in "fd" else "u" if code.isupper() else "i", size)
    return {"size": size} | ({"scalar": scalar} if scalar else {})


def _ctypes_fields(kind: Any) -> Iterator[tuple[str, int, Layout]]:
    for base in reversed(kind.__mro__):
        for name, field, *_ in vars(base).get("_fields_", ()):
            yield name, getattr(kind, name).offset, _describe(field)


def _show_record(layout: Layout) -> str:
    return f"{layout['size']} bytes ({_show(layout)})"


def _show(layout: Layout) -> str:
    extents = ""
    while "of" in layout:
        extents, layout = f"{extents}[{layout['count'] or ''}]", layout["of"]
    if "fields" not in layout:
        return str(layout.get("scalar", f"{layout['size']} bytes")) + extents
    fields = "; ".join(f"{_show(field)} {name} at {offset}" for name, offset, field in layout["fields"])
    return f"{{{fields}}}{extents}"


def _numpy_type(scalar: str) -> Any:
    for name, element in SMALL_FLOAT_DTYPES.items():
        if element == scalar:
            return getattr(importlib.import_module("ml_dtypes"), name)
    return abi.SCALARS[scalar]


def numpy_dtype(title: str, parameter: abi.Parameter) -> Any:
    dtype = importlib.import_module("numpy").dtype

    def convert(layout: Layout, padded: bool) -> Any:
        """A 3-wide vector keeps its fourth place only where a struct's offsets cannot leave that room."""
        if "of" in layout:
            inner, step = convert(layout["of"], True), layout["of"]["size"]
            count = layout["size"] // step if padded and step else layout["count"]
            return dtype((inner.base, (count, *inner.shape)))
        if "fields" in layout:
            fields = {name: (convert(field, False), offset) for name, offset, field in layout["fields"]}
            formats, offsets = ([each[index] for each in fields.values()] for index in (0, 1))
            return dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": layout["size"]})
        return dtype(_numpy_type(layout["scalar"]) if "scalar" in layout else f"V{layout['size']}")

    if parameter.record == abi.VARYING_LAYOUT:
        raise TypeError(f"{title}: '{parameter.declaration}' has no dtype, {_VARIES}")
    if parameter.record:
        return convert(json.loads(parameter.record), True)
    if parameter.element not in abi.CODES:
        raise TypeError(f"{title}: '{parameter.declaration}' has no dtype")
    scalar = dtype(_numpy_type(parameter.element))
    return scalar if parameter.width == 1 else dtype((scalar, (parameter.width + (parameter.width == 3),)))
