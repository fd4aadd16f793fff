"""Arrays in a device's memory. They are the same on every device; `Memory` is all that differs."""

from __future__ import annotations

import math
import numbers
import operator
from typing import TYPE_CHECKING, Any

from .arrays import Found, Traits, remember
from .filling import fill
from .item_types import HostData, ItemType, as_it_is, host_data, item_bytes, item_type, numpy, without_loss
from .memory import Memory, OutOfMemory
from .readers import READERS
from .shapes import Shape, has_axes, indexed, read_shape, reshaped

if TYPE_CHECKING:
    from .device import Device
    from .exporting import Export


class _NoBlock:
    """What an array without items has in place of memory."""

    address = 0


class Layout:
    """What all arrays of one shape and type in one memory share. It is made once, so that an array costs little."""

    __slots__ = ("item", "nbytes", "shape", "storage", "take", "traits")

    def __init__(self, storage: Storage, shape: Shape, item: ItemType) -> None:
        if any(length < 0 for length in shape):
            raise ValueError(f"a shape has no negative lengths, unlike {shape}")
        device, memory = storage.device, storage.memory
        self.storage, self.shape, self.item, self.nbytes = storage, shape, item, math.prod(shape) * item.size
        if self.nbytes > device.memory_bytes:
            raise self.no_room()
        self.take = memory._pool.shelf(self.nbytes).take if self.nbytes else _NoBlock
        self.traits = Traits(
            self.nbytes, shape, item.element, True, device.name, memory.stream, True, record=item.record
        )

    def no_room(self) -> OutOfMemory:
        device = self.storage.device
        return OutOfMemory(
            f"{device.name} is out of memory: an array of {self.item.key} with the shape {self.shape} needs "
            f"{self.nbytes:,} bytes, and the device has {device.memory_bytes:,} in all"
        )

    def new(self) -> DeviceArray:
        try:
            block = self.take()
        except OutOfMemory as error:
            raise self.no_room() from error
        array = DeviceArray.__new__(DeviceArray)
        array._layout, array._found = self, (block, block.address, self.traits)
        return array

    def view(self, block: object, address: int) -> DeviceArray:
        array = DeviceArray.__new__(DeviceArray)
        array._layout, array._found = self, (block, address if self.nbytes else 0, self.traits)
        return array


class Storage:
    """The layouts in one memory of a device."""

    def __init__(self, device: Device, memory: Memory) -> None:
        self.device, self.memory = device, memory
        self.asked_for: dict[tuple[Any, Any], Layout] = {}
        """By the shape and dtype as the caller wrote them."""
        self._layouts: dict[tuple[Shape, ItemType], Layout] = {}

    def layout(self, shape: Shape, item: ItemType) -> Layout:
        if (layout := self._layouts.get((shape, item))) is None:
            remember(self._layouts, (shape, item), layout := Layout(self, shape, item))
        return layout

    def ask(self, shape: Any, dtype: Any) -> Layout:
        item, axes = item_type(dtype)
        layout = self.layout(read_shape(shape) + axes, item)
        if type(shape) in (int, tuple) and not isinstance(dtype, list | dict | tuple):
            remember(self.asked_for, (shape, dtype), layout)
        return layout

    def copy_of(self, values: Any, dtype: Any) -> DeviceArray:
        if isinstance(values, DeviceArray) and values.device is self.device and dtype is None:
            return values.copy()
        source = host_data(_on_host(values), dtype)
        array = self.layout(source.shape, source.item).new()
        array._upload(source)
        return array


def _is_device_array(value: object) -> bool:
    """Each generated package has its own class."""
    return hasattr(type(value), "_clcbuild_array_1")


def _on_host(values: Any) -> Any:
    """Arrays such as PyOpenCL's tell NumPy nothing, which would take them apart item by item."""
    is_remote = hasattr(values, "get") and hasattr(values, "shape") and not hasattr(values, "__array__")
    return values.get() if is_remote or _is_device_array(values) else values


class DeviceArray:
    """A contiguous array in a device's memory, which a `Device` makes. It is storage for kernels, with no arithmetic.

    Launches and the methods here run on the device in the order of their calls. Other libraries take the array without
    a copy through DLPack or `__cuda_array_interface__`, and NumPy does so on the CPU.
    """

    __slots__ = ("__weakref__", "_found", "_layout")
    _layout: Layout
    _found: Found

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("a device makes its arrays, with its methods array, zeros and empty")

    @property
    def device(self) -> Device:
        return self._layout.storage.device

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout.shape

    @property
    def dtype(self) -> Any:
        """NumPy's."""
        return self._layout.item.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of items."""
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self._layout.item.size

    @property
    def nbytes(self) -> int:
        return self._layout.nbytes

    def __repr__(self) -> str:
        return f"<DeviceArray of {self._layout.item.key}, shape {self.shape}, on {self.device.name}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Any:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> bool:
        raise TypeError("a device array has no truth value; get() gives its content")

    def __eq__(self, other: object) -> bool:
        # `flag[0] == 0` and `result == expected` must not quietly be false.
        if self is not other and (isinstance(other, numbers.Number | list | tuple) or hasattr(other, "shape")):
            raise TypeError("a device array cannot be compared; get() gives its content")
        return self is other

    __hash__ = object.__hash__

    def __getitem__(self, index: Any) -> DeviceArray:
        """A view of a contiguous part, for an index of integers and slices."""
        start, shape = indexed(self.shape, index)
        return self._view(shape, self._layout.item, start * self.itemsize)

    def __setitem__(self, index: Any, values: Any) -> None:
        part = self[index]
        is_record = isinstance(values, tuple) and self._layout.item.record is not None
        if _is_device_array(values) or (has_axes(values) and not is_record):
            part.set(values)
        else:
            part.fill(values)

    def reshape(self, *shape: Any) -> DeviceArray:
        """A view with another shape, in which one length may be -1."""
        return self._view(reshaped(self.shape, read_shape(shape[0] if len(shape) == 1 else shape)), self._layout.item)

    def view(self, dtype: Any) -> DeviceArray:
        """A view of the same bytes as another type. If that has another size, the last axis changes to fit."""
        (item, axes), shape = item_type(dtype), self.shape
        if (size := item.size * math.prod(axes)) != self.itemsize:
            if not shape or not size or shape[-1] * self.itemsize % size:
                raise ValueError(f"the last axis of {self!r} does not hold whole items of {size} bytes")
            shape = (*shape[:-1], shape[-1] * self.itemsize // size)
        return self._view(shape + axes, item)

    def _view(self, shape: Shape, item: ItemType, offset: int = 0) -> DeviceArray:
        block, address, _ = self._found
        return self._layout.storage.layout(shape, item).view(block, address + offset)

    def get(self, out: Any = None) -> Any:
        """Wait for the device, and copy the array to a new NumPy array, or to `out`, which is returned."""
        layout = self._layout
        if out is None:
            out = numpy().empty(layout.shape, layout.item.key)
        target = as_it_is(out)
        if target is None or not (out.flags.writeable if hasattr(out, "flags") else not memoryview(out).readonly):
            raise ValueError("out must be a NumPy array or a buffer that is writable and C-contiguous")
        self._require_like("out", target.shape, target.item)
        if layout.nbytes:
            layout.storage.memory.download(target.address, self._found[1], layout.nbytes)
        return out

    def set(self, values: Any) -> None:
        """Copy in a list, or an array of the same shape and dtype from the host or any device."""
        if isinstance(values, DeviceArray) and values._layout.storage is self._layout.storage:
            self._require_like("the source", values.shape, values._layout.item)
            self._copy_from(values)
            return
        if isinstance(values, list | tuple | range | int | float | complex):
            source = without_loss(values, self._layout.item)
        else:
            source = host_data(_on_host(values))
        self._require_like("the source", source.shape, source.item)
        self._upload(source)

    def _require_like(self, what: str, shape: Shape, item: ItemType) -> None:
        if item != self._layout.item:
            raise TypeError(f"{what} must hold {self._layout.item.key}, not {item.key}")
        if shape != self.shape:
            raise ValueError(f"{what} must have the shape {self.shape}, not {shape}")

    def _upload(self, source: HostData) -> None:
        if self.nbytes:
            self._layout.storage.memory.upload(self._found[1], source.address, self.nbytes)

    def _copy_from(self, source: DeviceArray) -> None:
        distance = abs(source._found[1] - self._found[1])
        if not distance:  # Which is so for arrays without items too.
            return
        if distance < self.nbytes:
            source = source.copy()
        self._layout.storage.memory.copy(self._found[1], source._found[1], self.nbytes)

    def fill(self, value: Any) -> None:
        """Give every item this value. That of a record is a tuple."""
        self._repeat(item_bytes(value, self._layout.item))

    def _repeat(self, pattern: bytes) -> None:
        if self.nbytes:
            fill(self._layout.storage.memory, self._found[1], self.nbytes, pattern)

    def copy(self) -> DeviceArray:
        """A new array on the same device, with the same content."""
        array = self._layout.new()
        array._copy_from(self)
        return array

    def __copy__(self) -> DeviceArray:
        return self.copy()

    def __deepcopy__(self, memo: object) -> DeviceArray:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled with its content, for the device of the same name."""
        return self.device.array, (self.get(),)

    def _clcbuild_array_1(self) -> tuple[Any, ...]:
        """For another package's runtime, which may be of another release: a change to this needs a new name."""
        layout, (block, address, _) = self._layout, self._found
        item, memory, name = layout.item, layout.storage.memory, self.device.name
        if not memory.is_process_wide:
            raise TypeError(f"is another package's array on {name}; this package's Device({name!r}).array() copies it")
        stream = memory.stream and max(memory.stream, 0)  # Our numbers for contexts mean nothing there.
        return block, address, layout.nbytes, layout.shape, item.element, name, stream, item.record

    def _export(self) -> Export:
        from .exporting import Export

        block, address, _ = self._found
        memory = self._layout.storage.memory
        return Export(block, address, self.nbytes, self.shape, self.dtype, self.device.name, memory)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._export().to_numpy(dtype, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._export().dlpack_device()

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        from .exporting import ON_HOST, host_capsule

        if dl_device is None or tuple(dl_device) == self._layout.storage.memory.dlpack_device:
            return (self.copy() if copy else self)._export().to_dlpack(stream, max_version)
        if tuple(dl_device) != ON_HOST or copy is False:
            raise BufferError(f"the array is on {self.device.name}, and not on the DLPack device {tuple(dl_device)}")
        return host_capsule(self.get(), max_version)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._export().cuda_array_interface()


READERS[DeviceArray] = operator.attrgetter("_found")
