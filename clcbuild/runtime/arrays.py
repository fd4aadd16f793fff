"""What is known of an array and its stream, whichever library it comes from."""

# Annotations are not postponed here: NamedTuple would compile each one, and every first launch waits for this module.
import ctypes
import functools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

HOST = "cpu"
"""The device of an array in this process's own memory."""

#: The device of an array that says only that it is on a GPU. A driver then finds it by its address.
SOME_GPU = "a GPU"

#: The element of `bytes` and `bytearray`, which suit a pointer to anything.
UNTYPED = "untyped"

LEGACY_STREAM, PER_THREAD_STREAM = 1, 2

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_FLOATS = {2: "half", 4: "float", 8: "double"}
#: By their names in ml_dtypes, PyTorch and JAX, whose `float8_e4m3` is not OCP's format.
SMALL_FLOAT_DTYPES = {"bfloat16": "bfloat16", "float8_e4m3fn": "float8_e4m3", "float8_e5m2": "float8_e5m2"}
#: NumPy's type numbers for those that other packages register.
_ADDED_NUMBERS = range(256, 2048)

#: How many kinds of array a table of their traits holds.
REMEMBERED_TRAITS = 1024


class Array(NamedTuple):
    """An array, as the stretch of memory that it spans. It is contiguous unless the caller gave it as `Strided`."""

    owner: Any
    """What keeps the memory alive."""
    address: int
    """That of its lowest byte."""
    size: int
    """In bytes."""
    shape: tuple[int, ...]
    element: str
    """The OpenCL C scalar that it consists of, or else words for its type."""
    writable: bool = True
    device: str = HOST
    stream: int | None = None
    """The GPU stream on which its content is ready; None if it is ready on all."""
    pooled: bool = False
    """Whether its framework reuses freed memory only behind the work that is already on that stream."""
    owns_stream: bool = False
    """Whether `owner` also keeps that stream alive."""
    follows: bool = True
    """Whether what its framework does with it later waits for that stream."""
    record: Any = None
    """The NumPy dtype or ctypes class of its items, if they have fields."""
    on_write: Callable[[Any], object] | None = None
    """Takes the owner, and tells its framework that a kernel writes to it."""
    strides: tuple[int, ...] = ()
    """In bytes, if it is not contiguous."""
    itemsize: int = 0
    """The bytes of an item, if it is `Strided` and not contiguous."""
    offset: int = 0
    """How far above `address` the kernel's pointer lies. That is 0 unless a stride is negative."""


class Traits:
    """The fields of an `Array` after its address. Calls are told apart by its identity, which is quick to hash."""

    __slots__ = ("fields", "named", "strided")

    def __init__(self, *fields: Any, **named: Any) -> None:
        self.fields, self.named = fields, named
        self.strided = self._spanning() if named.get("strides") and "itemsize" not in named else None
        """For an array that is not contiguous: its traits as `Strided`, without which a kernel refuses it."""

    @property
    def is_placed_by_address(self) -> bool:
        """Whether it says only that it is on some GPU."""
        return self.of(None, 0).device == SOME_GPU

    def of(self, owner: Any, address: int) -> Array:
        """`address` is that of its first element."""
        return Array(owner, address - self.named.get("offset", 0), *self.fields, **self.named)

    def _spanning(self) -> "Traits":
        size, shape, *rest = self.fields
        itemsize = size // math.prod(shape)
        reaches = [(length - 1) * stride for length, stride in zip(shape, self.named["strides"], strict=True)]
        offset = -sum(reach for reach in reaches if reach < 0)
        return Traits(sum(map(abs, reaches)) + itemsize, shape, *rest, **self.named, itemsize=itemsize, offset=offset)

    def require_contiguous(self) -> None:
        """Raises ValueError, with a text that follows the argument's name."""
        if self.strided:
            array = self.strided.of(None, 0)
            is_fortran = not strides_unless_contiguous(array.shape[::-1], array.strides[::-1], array.itemsize)
            advice = ", and is in Fortran order; pass its .T, which is the same memory, or" if is_fortran else "; pass"
            raise ValueError(
                f"must be C-contiguous{advice} a contiguous copy, or Strided(array) if the kernel takes its strides"
            )


#: Gives the same object for the same fields.
traits = functools.lru_cache(maxsize=REMEMBERED_TRAITS)(Traits)

#: An `Array` as it is read on each call, since plain tuples are quicker to make. A null pointer has no owner.
Found = tuple[Any, int, Traits]

#: Takes a kind of GPU. It gives what `stream=` was given, and whether the kernel is being captured in a graph.
Destination = Callable[[str], tuple[int | None, bool]]


def remember(table: dict[Any, Any], key: Any, value: Any) -> None:
    if len(table) >= REMEMBERED_TRAITS:
        table.clear()
    table[key] = value


def is_jaxs(value: object) -> bool:
    return type(value).__module__.partition(".")[0] in ("jax", "jaxlib")


def strides_unless_contiguous(shape: Sequence[int], strides: Sequence[int], itemsize: int) -> tuple[int, ...]:
    """`Array.strides`."""
    step = itemsize
    for length, stride in zip(reversed(shape), reversed(strides), strict=True):
        if length != 1 and stride != step:
            return tuple(strides) if 0 not in shape and itemsize else ()
        step *= length
    return ()


def scalar_name(kind: str, size: int) -> str | None:
    """The OpenCL C scalar for one of NumPy's kind letters. A complex number stands for two floats."""
    if kind in ("f", "c"):
        return _FLOATS.get(size if kind == "f" else size // 2)
    if kind in ("i", "u", "b") and size in _INTEGERS:
        return _INTEGERS[size] if kind == "i" else f"u{_INTEGERS[size]}"
    return None


def element_named(dtype: str) -> str:
    """`Array.element` for the name of a dtype that NumPy itself lacks."""
    if dtype == "float8_e4m3":
        return "the float8_e4m3 that has infinities; ours is the dtype float8_e4m3fn"
    return SMALL_FLOAT_DTYPES.get(dtype, dtype)


def added_element(dtype: Any) -> str | None:
    """`Array.element` for a dtype that a package such as ml_dtypes has added to NumPy. None for any other object."""
    return _added_element(dtype) if getattr(dtype, "num", 0) in _ADDED_NUMBERS else None


@functools.lru_cache(maxsize=64)  # NumPy takes microseconds to tell a name.
def _added_element(dtype: Any) -> str:
    if not dtype.isnative:
        raise ValueError("must be in this machine's byte order")
    return element_named(dtype.name)


class _QueueHandle(int):
    """That of a queue of PyOpenCL's. A driver can tell it from a plain integer, which may be anything."""


def stream_handle(stream: Any) -> int:
    """The driver's handle for what `stream=` was given. The default stream is 0."""
    if type(stream) is int:
        handle: Any = stream
    elif issubclass(type(stream), getattr(sys.modules.get("pyopencl"), "CommandQueue", ())):
        return _QueueHandle(stream.int_ptr)
    elif (protocol := getattr(stream, "__cuda_stream__", None)) is not None:
        handle = (protocol() if callable(protocol) else protocol)[1]
    else:
        # PyTorch's two kinds, CuPy, and Numba or PyCUDA; or another type of integer.
        names = (name for name in ("cuda_stream", "native_handle", "ptr", "handle") if hasattr(stream, name))
        handle = getattr(stream, next(names, ""), stream)
    if isinstance(handle, ctypes.c_void_p):
        handle = handle.value or 0
    elif type(handle).__name__ in ("CUstream", "cudaStream_t"):  # NVIDIA's own bindings.
        handle = int(handle)
    if isinstance(handle, bool) or not hasattr(handle, "__index__"):
        raise TypeError(f"stream must be a framework's stream or an integer handle, not {type(stream).__name__}")
    number = int(handle)
    if not 0 <= number < 1 << 64:
        raise ValueError(f"stream is not a handle: {number}")
    return 0 if number == LEGACY_STREAM else number
