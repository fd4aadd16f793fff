"""Gives a kernel the device's own images and samplers. An image is a copy of its array, made on the device."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import math
import operator
import re
import struct
from collections.abc import Iterable, Iterator
from ctypes import byref, c_uint
from typing import NamedTuple

from clcbuild.runtime import abi

from .opencl_api import size_array
from .opencl_memory import READ_WRITE, Context, Place, Queue

_KINDS = {"2d": 0x10F1, "3d": 0x10F2, "2d_array": 0x10F3, "1d": 0x10F4, "1d_array": 0x10F5, "1d_buffer": 0x10F6}
_WRITE_ONLY, _READ_ONLY = 2, 4
_RGBA, _SRGBA, _SRGB_ORDERS, _DEPTH = 0x10B5, 0x10C1, range(0x10BF, 0x10C3), 0x10BD
#: For signed and unsigned integers of 8 and 16 bits, the channel type that gives normalised floats.
_NORMALISED = {0x10D7: 0x10D0, 0x10D8: 0x10D1, 0x10DA: 0x10D2, 0x10DB: 0x10D3}
_PLAIN = {normalised: plain for plain, normalised in _NORMALISED.items()}
#: An alpha of 1, for each channel type that is not packed.
_OPAQUE = {0x10D0: b"\x7f", 0x10D1: b"\xff\x7f", 0x10D2: b"\xff", 0x10D3: b"\xff\xff"}
_OPAQUE |= {0x10D7 + place: (1).to_bytes(size, "little") for place, size in enumerate((1, 2, 4, 1, 2, 4))}
_OPAQUE |= {0x10DD: struct.pack("<e", 1), 0x10DE: struct.pack("<f", 1)}
_OPAQUE_BORDER = 1 << 19
#: cl_image_desc: the kind, width, height, depth, layers, two pitches, levels, samples, and a buffer.
_DESCRIPTION = struct.Struct("I6N2IP")
_ADDRESS_NONE, _FILTER_NEAREST, _LINEAR_BIT, _CLAMP_BITS, _ADDRESSING_MASK = 0x1130, 0x1140, 0x20, 4, 0xE


class Descriptor(NamedTuple):
    """The fields of `abi.IMAGE_DESCRIPTOR` after the address."""

    width: int
    height: int
    depth: int
    format: int
    shortcut: int
    traits: int
    offsets: int
    bits: int


def sampler(context: Context, bits: int) -> int:
    """The addressing modes have the same order in a kernel's constants, by twos, as in the host's."""
    addressing, is_linear = _ADDRESS_NONE + (bits & _ADDRESSING_MASK) // 2, bool(bits & _LINEAR_BIT)
    if bits not in context.samplers:
        handle = context.api.create("Sampler", context.handle, bits & 1, addressing, _FILTER_NEAREST + is_linear)
        context.samplers[bits] = context.api.release_with(context, "Sampler", handle)
    return context.samplers[bits]


def _sees_border(source: bytes, samplers: Iterable[int]) -> bool:
    """Whether a kernel may see the colour outside an image."""
    return _names(source, b"CLK_ADDRESS_CLAMP") or any(bits & _ADDRESSING_MASK == _CLAMP_BITS for bits in samplers)


@functools.lru_cache(maxsize=64)
def _names(source: bytes, word: bytes) -> bool:
    return bool(re.search(rb"\b%s\b" % word, source))


class Image:
    """How one array becomes an image. Raises ValueError, with a text that follows the argument's name."""

    def __init__(
        self, queue: Queue, parameter: abi.Parameter, packed: bytes, source: bytes, samplers: Iterable[int]
    ) -> None:
        self._queue, self._is_written = queue, parameter.writable
        self._descriptor = descriptor = Descriptor(*abi.IMAGE_DESCRIPTOR.unpack(packed)[1:])
        self._kind = parameter.element.removeprefix("image").removesuffix("_t").removesuffix("_depth")
        width, height, depth, *_ = descriptor
        self._region = (width, depth, 1) if self._kind == "1d_array" else (width, height, depth)
        largest = queue.hardware.largest_images[self._kind]
        if any(map(operator.gt, self._region, largest)):
            shape = self._region[: len(largest)][::-1]
            raise ValueError(f"has {shape} pixels, and {queue.hardware.product} allows at most {largest[::-1]}")
        self._access = _READ_ONLY if not parameter.writable else READ_WRITE
        self._access = _WRITE_ONLY if "write_only" in parameter.declaration else self._access
        self._order, given_type = divmod(descriptor.format, 1 << 16)
        # Elsewhere the function decides what narrow integers mean. Here the image's format does.
        self._type = {"float": _NORMALISED, "integer": _PLAIN}.get(parameter.pixels, {}).get(given_type, given_type)
        formats = _formats(queue.context, self._access, _KINDS[self._kind])
        self._is_widened = (self._order, self._type) not in formats
        if not self._is_widened:
            return
        problem = f"has a format that {queue.hardware.product} lacks for {parameter.element}"
        wide_order = _SRGBA if self._order in _SRGB_ORDERS else _RGBA
        if self._order == _DEPTH or (wide_order, self._type) not in formats or self._type not in _OPAQUE:
            raise ValueError(problem)
        border_differs = descriptor.traits & _OPAQUE_BORDER and _sees_border(source, samplers)
        if border_differs or _names(source, b"get_image_channel_order"):
            raise ValueError(f"{problem}, and the kernel could tell RGBA from it by its order or its border's alpha")
        self._order = wide_order

    @contextlib.contextmanager
    def of(self, place: Place) -> Iterator[int]:
        """The image's handle. The end of the `with` brings back what the kernel can write."""
        queue, (width, height, depth, *_) = self._queue, self._descriptor
        region = size_array(*self._region)
        with contextlib.ExitStack() as stack:
            pixels = stack.enter_context(self._widened(place)) if self._is_widened else place
            store = 0
            if self._kind == "1d_buffer":
                store = stack.enter_context(queue.temporary("MemObject", queue.context.new_buffer(pixels.size)))
            description = _DESCRIPTION.pack(_KINDS[self._kind], width, height, depth, depth, 0, 0, 0, 0, store)
            form = struct.pack("2I", self._order, self._type)
            image = queue.api.create("Image", queue.context.handle, self._access, form, description, None)
            stack.enter_context(queue.temporary("MemObject", image))
            # A kernel may write only some of the pixels, so this is for every image.
            queue.enqueue("CopyBufferToImage", pixels.buffer, image, pixels.offset, size_array(0, 0, 0), region)
            yield image
            if self._is_written:
                queue.enqueue("CopyImageToBuffer", image, pixels.buffer, size_array(0, 0, 0), region, pixels.offset)

    @contextlib.contextmanager
    def _widened(self, place: Place) -> Iterator[Place]:
        """The same pixels as RGBA, which every device has."""
        queue, descriptor, opaque = self._queue, self._descriptor, _OPAQUE[self._type]
        count, word = math.prod(descriptor[:3]), len(opaque)
        components = zip(descriptor.offsets.to_bytes(4, "little"), descriptor.bits.to_bytes(4, "little"), strict=True)
        moves = [(index * word, place.offset + at // 8) for index, (at, bits) in enumerate(components) if bits]

        def copy(to: int, to_start: int, to_step: int, source: int, source_start: int, source_step: int) -> None:
            corners = size_array(source_start, 0, 0), size_array(to_start, 0, 0), size_array(word, count, 1)
            queue.enqueue("CopyBufferRect", source, to, *corners, source_step, 0, to_step, 0)

        with queue.temporary("MemObject", queue.context.new_buffer(4 * word * count)) as wide:
            queue.enqueue("FillBuffer", wide, bytes(3 * word) + opaque, 4 * word, 0, 4 * word * count)
            for component, channel in moves:
                copy(wide, component, 4 * word, place.buffer, channel, place.size // count)
            yield Place(wide, 0, 4 * word * count)
            # Where several components come from one channel, red is what it gets, so that goes last.
            for component, channel in reversed(moves) if self._is_written else ():
                copy(place.buffer, channel, place.size // count, wide, component, 4 * word)


def _formats(context: Context, access: int, kind: int) -> set[tuple[int, ...]]:
    if (access, kind) not in context.image_formats:
        question, count = (context.handle, access, kind), c_uint()
        context.api.call("GetSupportedImageFormats", *question, 0, None, byref(count))
        formats = (ctypes.c_uint * 2 * count.value)()
        if count.value:
            context.api.call("GetSupportedImageFormats", *question, count.value, formats, None)
        context.image_formats[access, kind] = set(map(tuple, formats))
    return context.image_formats[access, kind]
