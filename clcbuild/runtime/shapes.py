"""The shapes of device arrays and of their views, which are always contiguous."""

from __future__ import annotations

import math
import operator
from typing import Any

Shape = tuple[int, ...]


def has_axes(value: Any) -> bool:
    return hasattr(value, "__len__") and getattr(value, "ndim", None) != 0


def read_shape(shape: Any) -> Shape:
    try:
        return tuple(map(operator.index, shape if has_axes(shape) else [shape]))
    except TypeError:
        raise TypeError(f"a shape is an integer or a sequence of them, not {shape!r}") from None


def reshaped(shape: Shape, wanted: Shape) -> Shape:
    """`wanted`, in which one -1 stands for what is left."""
    count, known = math.prod(shape), math.prod(length for length in wanted if length != -1)
    result = wanted
    if wanted.count(-1) == 1 and known:
        result = tuple(count // known if length == -1 else length for length in wanted)
    if math.prod(result) != count or any(length < 0 for length in result):
        raise ValueError(f"an array of the shape {shape} cannot have the shape {wanted}")
    return result


def indexed(shape: Shape, index: Any) -> tuple[int, Shape]:
    """How many items precede the part that a NumPy index of integers and slices selects, and that part's shape."""
    start, axis = 0, 0
    lengths, strides = [], []
    for part in _for_every_axis(shape, index):
        if part is None:
            lengths.append(1)
            strides.append(0)
            continue
        stride, positions = math.prod(shape[axis + 1 :]), range(shape[axis])
        if isinstance(part, slice):
            chosen = positions[part]
            start += chosen.start * stride
            lengths.append(len(chosen))
            strides.append(chosen.step * stride)
        else:
            start += _position(positions, part, axis) * stride
        axis += 1
    has_gaps = any(
        length > 1 and strides[place] != math.prod(lengths[place + 1 :]) for place, length in enumerate(lengths)
    )
    if has_gaps and 0 not in lengths:
        raise ValueError(f"a view of a device array must be contiguous, and {index!r} of the shape {shape} is not")
    return start, tuple(lengths)


def _for_every_axis(shape: Shape, index: Any) -> list[Any]:
    parts = list(index) if isinstance(index, tuple) else [index]
    ellipses = [place for place, part in enumerate(parts) if part is Ellipsis]
    missing = len(shape) - sum(part is not None and part is not Ellipsis for part in parts)
    if missing < 0 or len(ellipses) > 1:
        raise IndexError(f"too many indices for an array of the shape {shape}")
    place = ellipses[0] if ellipses else len(parts)
    parts[place : place + 1] = [slice(None)] * missing
    return parts


def _position(positions: range, part: Any, axis: int) -> int:
    if isinstance(part, bool) or has_axes(part) or not hasattr(part, "__index__"):
        raise TypeError(f"a device array takes only integers and slices as indices, not {type(part).__name__}")
    try:
        return positions[operator.index(part)]
    except IndexError:
        raise IndexError(f"the index {part} is out of range for axis {axis}, which has {len(positions)}") from None
