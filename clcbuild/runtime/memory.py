"""What a driver adds for `Device` to have arrays, queries and a timer.

The runtime does all that is common: shapes, types, views, checks, the pool and sharing with other libraries.
"""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, runtime_checkable

from .arrays import Traits, strides_unless_contiguous
from .errors import OutOfMemory
from .pool import Pool

__all__ = ["DeviceWithArrays", "Memory", "OutOfMemory", "Properties", "Rank", "Traits", "traits_of"]


class Rank(IntEnum):
    """`Device()` takes the first usable device of the highest rank."""

    EMULATED = 0
    OTHER = 1
    """Such as a CPU behind an OpenCL driver, and any device that gives no rank."""
    NATIVE_CPU = 2
    PORTABLE_GPU = 3
    """A GPU behind an interface that serves many vendors."""
    NATIVE_GPU = 4


class Properties(NamedTuple):
    """The answers to the queries of `Device` that have these names, and its rank."""

    rank: Rank
    compute_units: int
    memory_bytes: int
    local_memory_bytes: int
    max_work_group_size: int
    sub_group_size: int


class Memory(ABC):
    """A device's memory, and the queue on which the work on it runs in order. Any thread may call its methods.

    A launch with its arrays and no `stream=` goes on that queue too. An address need mean something only to the driver:
    one whose allocations are handles can number them in the high bits, and find the offset in the low ones. No size is
    0, and each range lies within one allocation. In a launch, an array without items has the address 0.
    """

    stream: int | None = None
    """The `Array.stream` of its arrays, which a `Bound` gets as its stream."""
    pool_bytes: int = 0
    """The most unused memory to keep for reuse. With 0, each array is a new allocation of exactly its size."""
    dlpack_device: tuple[int, int] | None = None
    """DLPack's type and number for the device, if other libraries can use its addresses."""
    is_process_wide: bool = False
    """Whether the copy of this driver in another generated package can use its addresses and its `stream`."""

    @abstractmethod
    def allocate(self, size: int) -> int:
        """An address that is a multiple of 128. Raises `OutOfMemory` if there is no room."""

    @abstractmethod
    def free(self, address: int) -> None:
        """What is already queued must still find the memory. The garbage collector may call this at any moment."""

    @abstractmethod
    def upload(self, address: int, host: int, size: int) -> None:
        """Returns once the host's memory may change again."""

    @abstractmethod
    def download(self, host: int, address: int, size: int) -> None:
        """Returns once the bytes have arrived."""

    @abstractmethod
    def copy(self, address: int, source: int, size: int) -> None:
        """Queue a copy between two ranges that do not overlap."""

    @abstractmethod
    def fill(self, address: int, pattern: bytes, size: int) -> None:
        """Queue the repeating of 1, 2 or 4 bytes. The address and the size are multiples of their number."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for all work on the device."""

    @abstractmethod
    def mark(self) -> Any:
        """Queue a reading of the device's clock."""

    @abstractmethod
    def seconds_between(self, first: Any, second: Any) -> float:
        """Wait for the second of two marks."""

    def share(self, stream: int | None) -> None:  # noqa: B027
        """Make another library's stream wait for what is queued. With None, that is the default stream."""

    @functools.cached_property
    def _pool(self) -> Pool:
        return Pool(self)


@runtime_checkable
class DeviceWithArrays(Protocol):
    """A device on which `Device` can make arrays. A launch gets them with the device's name and their exact size."""

    def properties(self) -> Properties:
        """It is asked once, also of devices that are then not used, so it should start nothing."""

    def memory(self) -> Memory:
        """It is asked for each new array, and gives the same object unless a reset has ended that one."""


def traits_of(array: Any, device: str, stream: int | None, pooled: bool) -> Traits:
    """For a driver that reads another library's arrays, which have a `dtype`, a `shape` and `strides` as NumPy's do."""
    from .item_types import item_type

    item, shape = item_type(array.dtype)[0], tuple(array.shape)
    strides = strides_unless_contiguous(shape, array.strides, item.size)
    return Traits(array.nbytes, shape, item.element, True, device, stream, pooled, record=item.record, strides=strides)
