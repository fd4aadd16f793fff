"""Images and samplers as kernel arguments. libclc/image/image.h reads the descriptor that is built here."""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import abi
from .arrays import UNTYPED, Destination, Found
from .readers import read_any

__all__ = ["Image", "Sampler"]

#: Each order's number, and what its channels hold: x is nothing, l is r, g and b, and i is all four.
_ORDERS = {
    "R": (0x10B0, "r"),
    "A": (0x10B1, "a"),
    "RG": (0x10B2, "rg"),
    "RA": (0x10B3, "ra"),
    "RGB": (0x10B4, "rgb"),
    "RGBA": (0x10B5, "rgba"),
    "BGRA": (0x10B6, "bgra"),
    "ARGB": (0x10B7, "argb"),
    "INTENSITY": (0x10B8, "i"),
    "LUMINANCE": (0x10B9, "l"),
    "Rx": (0x10BA, "rx"),
    "RGx": (0x10BB, "rgx"),
    "RGBx": (0x10BC, "rgbx"),
    "DEPTH": (0x10BD, "r"),
    "sRGB": (0x10BF, "rgb"),
    "sRGBx": (0x10C0, "rgbx"),
    "sRGBA": (0x10C1, "rgba"),
    "sBGRA": (0x10C2, "bgra"),
    "ABGR": (0x10C3, "abgr"),
}
_NATURAL_ORDERS = {1: "R", 2: "RG", 3: "RGB", 4: "RGBA"}


class _Type(NamedTuple):
    number: int
    element: str
    fields: tuple[int, ...] = ()
    """For a packed type, the bits of each channel, the highest first."""


#: The first with an element is the natural one for it.
_TYPES = {
    "signed_int8": _Type(0x10D7, "char"),
    "signed_int16": _Type(0x10D8, "short"),
    "signed_int32": _Type(0x10D9, "int"),
    "unsigned_int8": _Type(0x10DA, "uchar"),
    "unsigned_int16": _Type(0x10DB, "ushort"),
    "unsigned_int32": _Type(0x10DC, "uint"),
    "half_float": _Type(0x10DD, "half"),
    "float": _Type(0x10DE, "float"),
    "snorm_int8": _Type(0x10D0, "char"),
    "snorm_int16": _Type(0x10D1, "short"),
    "unorm_int8": _Type(0x10D2, "uchar"),
    "unorm_int16": _Type(0x10D3, "ushort"),
    "unorm_short_565": _Type(0x10D4, "ushort", (5, 6, 5)),
    "unorm_short_555": _Type(0x10D5, "ushort", (5, 5, 5)),
    "unorm_int_101010": _Type(0x10D6, "uint", (10, 10, 10)),
    "unorm_int_101010_2": _Type(0x10E0, "uint", (10, 10, 10, 2)),
}

#: The axes of the array behind each type of image.
_AXES = {
    "image1d_t": ("width",),
    "image1d_buffer_t": ("width",),
    "image1d_array_t": ("layers", "width"),
    "image2d_t": ("height", "width"),
    "image2d_depth_t": ("height", "width"),
    "image2d_array_t": ("layers", "height", "width"),
    "image2d_array_depth_t": ("layers", "height", "width"),
    "image3d_t": ("depth", "height", "width"),
}

_SHORTCUTS = {
    ("r", "float"): 1,
    ("rgba", "float"): 2,
    ("rgba", "uchar"): 3,
    ("r", "uchar"): 4,
    ("r", "ushort"): 5,
    ("r", "int"): 6,
    ("r", "uint"): 6,
}
_SIGNED, _FLOATING, _SRGB, _OPAQUE_BORDER = (1 << bit for bit in range(16, 20))

_ADDRESSING = {"none": 0, "clamp_to_edge": 2, "clamp": 4, "repeat": 6, "mirrored_repeat": 8}
_FILTERS = {"nearest": 0x10, "linear": 0x20}


def _choice(what: str, given: Any, names: Iterable[str]) -> str:
    if not isinstance(given, str):
        raise TypeError(f"{what} must be a string, not {type(given).__name__}; the choices are: {', '.join(names)}")
    for name in names:
        if name.lower() == given.lower():
            return name
    raise ValueError(f"unknown {what} {given!r}; the choices are: {', '.join(names)}")


class Image:
    """An array with its format named, as in `Image(pixels, "BGRA", "unorm_int8")`. Nothing is copied.

    The names are OpenCL's, without `CL_`. What is left out follows from the array's shape and element type.
    """

    __slots__ = ("array", "order", "type")

    def __init__(self, array: Any, order: str | None = None, type: str | None = None) -> None:
        self.array = array
        self.order = None if order is None else _choice("channel order", order, _ORDERS)
        self.type = None if type is None else _choice("channel type", type, _TYPES)

    def __repr__(self) -> str:
        return f"Image(<{type(self.array).__name__}>, order={self.order!r}, type={self.type!r})"


class Sampler:
    """The argument for a `sampler_t`.

    `addressing` is "clamp_to_edge", "clamp", "repeat", "mirrored_repeat" or "none"; `filter` is "nearest" or "linear".
    """

    __slots__ = ("addressing", "filter", "normalized")

    def __init__(self, normalized: bool = False, addressing: str = "clamp_to_edge", filter: str = "nearest") -> None:
        if normalized not in (False, True):
            raise TypeError(f"normalized must be True or False, not {normalized!r}")
        self.normalized = bool(normalized)
        self.addressing = _choice("addressing mode", addressing, _ADDRESSING)
        self.filter = _choice("filter mode", filter, _FILTERS)
        if self.addressing.endswith("repeat") and not normalized:
            raise ValueError(f"the addressing mode {self.addressing!r} needs normalized=True")

    def __repr__(self) -> str:
        return f"Sampler(normalized={self.normalized}, addressing={self.addressing!r}, filter={self.filter!r})"


def sampler_bits(value: Any) -> int:
    # Each generated package has its own classes, and any of them will do.
    if type(value).__name__ != "Sampler" or not hasattr(value, "addressing"):
        raise TypeError(f"must be this package's Sampler(...), not {type(value).__name__}")
    return int(value.normalized | _ADDRESSING[value.addressing] | _FILTERS[value.filter])


def read_image(parameter: abi.Parameter, value: Any, destination: Destination) -> tuple[Found, tuple[int, ...]]:
    """Its array, and the descriptor's fields after the address."""
    image = value if type(value).__name__ == "Image" and hasattr(value, "order") else Image(value)
    if image.array is None:
        raise TypeError("must be an array, not NoneType")
    _, address, traits = found = read_any(image.array, destination)
    if traits.named.get("strides"):
        raise ValueError("must be C-contiguous; pass a contiguous copy")
    size, shape, element = traits.fields[:3]
    element = "uchar" if element == UNTYPED else element
    return found, _describe(
        parameter.element, parameter.pixels, image.order, image.type, element, shape, size, address % 16
    )


@functools.lru_cache(maxsize=256)
def _describe(
    kind: str,
    pixels: str,
    order: str | None,
    name: str | None,
    element: str,
    shape: tuple[int, ...],
    size: int,
    address: int,
) -> tuple[int, ...]:
    name = _channel_type(name, element, "depth_t" in kind or (order or "").startswith("s"))
    if pixels == "integer" and element in abi.FLOATS:
        raise TypeError(f"must hold integers, not {element}: the kernel uses it only as integers")
    if pixels == "float" and element in ("int", "uint") and not _TYPES[name].fields:
        raise TypeError(f"must hold floats or narrow integers, not {element}: the kernel uses it only as floats")
    sizes = _sizes(kind, shape)
    word_bytes, pixel_bytes = struct.calcsize(abi.SCALARS[element]), size // math.prod(sizes)
    if address % word_bytes:
        raise ValueError(f"must be aligned to {word_bytes} bytes")
    order = _channel_order(kind, order, name, pixel_bytes // word_bytes)
    number, channels = _ORDERS[order]
    fields = _TYPES[name].fields
    if fields:
        places = [(sum(fields[index + 1 :]), bits) for index, bits in enumerate(fields)]
    else:
        places = [(8 * word_bytes * index, 8 * word_bytes) for index in range(len(channels))]
    offsets, widths = bytearray(4), bytearray(4)
    for channel, place in zip(channels, places, strict=False):
        for component in {"x": "", "l": "rgb", "i": "rgba"}.get(channel, channel):
            offsets["rgba".index(component)], widths["rgba".index(component)] = place
    traits = pixel_bytes | word_bytes << 8
    traits |= _FLOATING if element in abi.FLOATS else 0 if element.startswith("u") else _SIGNED
    traits |= _SRGB if order.startswith("s") else 0
    traits |= 0 if widths[3] or "x" in channels else _OPAQUE_BORDER
    shortcut = 0 if traits & _SRGB or address % pixel_bytes else _SHORTCUTS.get((channels, element), 0)
    layout = (traits, int.from_bytes(offsets, "little"), int.from_bytes(widths, "little"))
    return *sizes, number << 16 | _TYPES[name].number, shortcut, *layout


def _channel_type(name: str | None, element: str, normalised: bool) -> str:
    if name is None:
        fitting = [name for name, kind in _TYPES.items() if kind.element == element and not kind.fields]
        if not fitting:
            raise TypeError(f"must hold floats, halves, or integers of 8, 16 or 32 bits, not {element}")
        return fitting[-1 if normalised else 0]
    if _TYPES[name].element != element:
        raise TypeError(f"must hold {_TYPES[name].element} for the channel type {name!r}, not {element}")
    return name


def _sizes(kind: str, shape: tuple[int, ...]) -> tuple[int, int, int]:
    """The width, the height, and the depth or number of layers."""
    if kind not in _AXES:
        raise TypeError("has a type of image that is not supported")
    axes = _AXES[kind]
    if len(shape) - len(axes) not in (0, 1):
        raise ValueError(f"must have the axes ({', '.join(axes)}), and may have channels last; its shape is {shape}")
    sizes = dict(zip(axes, shape, strict=False))
    if 0 in shape or math.prod(sizes.values()) >> 31:
        raise ValueError(f"must have from 1 to {2**31 - 1} pixels; its shape is {shape}")
    return sizes["width"], sizes.get("height", 1), sizes.get("depth") or sizes.get("layers", 1)


def _channel_order(kind: str, order: str | None, name: str, words: int) -> str:
    """`words` is how many of the array's elements make a pixel."""
    fields, is_depth = _TYPES[name].fields, "depth_t" in kind
    if order is None:
        order = "DEPTH" if is_depth else _NATURAL_ORDERS.get(len(fields) or words)
    if order is None:
        raise ValueError(f"must have 1 to 4 channels on its last axis, not {words}")
    if is_depth != (order == "DEPTH"):
        raise ValueError(
            f"cannot have the channel order {order!r}: DEPTH is the order of depth images, and only theirs"
        )
    if fields:
        fits = order in (("RGBA",) if len(fields) == 4 else ("RGB", "RGBx"))
    else:
        fits = name in ("float", "unorm_int16") if is_depth else name == "unorm_int8" or not order.startswith("s")
    if not fits:
        raise ValueError(f"cannot have the channel order {order!r} with the channel type {name!r}")
    if words != (needed := 1 if fields else len(_ORDERS[order][1])):
        raise ValueError(f"must have {needed} values in each pixel for {order} of {name}, not {words}")
    return order
