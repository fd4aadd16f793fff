"""A device, as users see it. `devices.Device` is what a driver implements."""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING, Any, ClassVar, Self

from . import devices
from .errors import DeviceError
from .memory import DeviceWithArrays, Memory, Properties, Rank

if TYPE_CHECKING:
    from .device_arrays import DeviceArray, Storage


class Device:
    """Where kernels run and arrays live. It can be given as `device=`, and there is one object for each device.

    `Device()` is the best one that the package can use: a GPU with its vendor's own driver, or else one with an OpenCL
    driver, or else the CPU. `Device(name)` takes a name as `device=` does, such as `"cuda:0"`, `"hip"` or `"cpu"`.
    """

    _devices: ClassVar[devices.Devices]
    _known: ClassVar[dict[str | None, Any]]

    name: str
    """As in `device=`."""
    _driver: devices.Device | None
    _problem = ""
    _storage: Storage | None = None

    def __new__(cls, name: str | Device | None = None) -> Self:
        if name is not None and not isinstance(name, str):
            if type(name).__name__ != "Device" or not hasattr(name, "usable"):  # Another package's will do.
                raise TypeError(f'a device has a name such as "cuda:0", not {name!r}')
            name = name.name
        if name not in cls._known:
            cls._known.setdefault(name, cls._best() if name is None else cls._of(cls._devices.get(name)))
        return cls._known[name]  # type: ignore[no-any-return]

    @classmethod
    def _of(cls, driver: devices.Device) -> Self:
        device = object.__new__(cls)
        device.name, device._driver = driver.name, driver
        return cls._known.setdefault(driver.name, device)  # type: ignore[no-any-return]

    @classmethod
    def _of_kind(cls, kind: str) -> list[Self]:
        """A driver that has no devices gives one that says why."""
        try:
            return [cls._of(driver) for driver in cls._devices.of_kind(kind)]
        except DeviceError as error:
            missing = object.__new__(cls)
            missing.name, missing._driver, missing._problem = kind, None, str(error)
            return [missing]

    @classmethod
    def _all(cls) -> list[Device]:
        """Every device. A driver that has none gives one that is not `usable`, whose `description` says why."""
        return [device for kind in cls._devices.kinds for device in cls._of_kind(kind)]

    @classmethod
    def _best(cls) -> Self:
        if cls._devices.default:
            return cls(cls._devices.default)
        seen: list[Self] = []
        for kind in filter(cls._devices.serves, cls._devices.kinds):
            seen += cls._of_kind(kind)
            if any(device._rank == Rank.NATIVE_GPU and device.usable for device in seen):
                break  # Starting another driver takes time, and cannot do better.
        for device in sorted(seen, key=lambda device: -device._rank):
            if device.usable:
                return device
        reasons = "".join(f"\n{device.name}: {device.description}" for device in seen)
        raise DeviceError(f"this package can use no device here{reasons or ': none of its targets has a driver'}")

    @property
    def _rank(self) -> Rank:
        return self._properties.rank if isinstance(self._driver, DeviceWithArrays) else Rank.OTHER

    @functools.cached_property
    def usable(self) -> bool:
        """Whether some binary of the package fits it."""
        return self._driver is not None and self._devices.is_usable(self._driver)

    @property
    def description(self) -> str:
        """What it is, or why it cannot be used."""
        if self._driver is None:
            return self._problem
        return self._driver.description + ("" if self.usable else f": {self._devices.advice(self._driver)}")

    def __repr__(self) -> str:
        return f"Device(name={self.name!r}, usable={self.usable}, description={self.description!r})"

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled by name."""
        return _find, (self.name,)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @functools.cached_property
    def _with_arrays(self) -> DeviceWithArrays:
        if self._driver is None:
            raise DeviceError(f"cannot use {self.name}: {self._problem}")
        if not isinstance(self._driver, DeviceWithArrays):
            raise DeviceError(f"the driver of {self.name} has no arrays, queries or timer; give it host arrays")
        return self._driver

    @functools.cached_property
    def _properties(self) -> Properties:
        return self._with_arrays.properties()

    @property
    def compute_units(self) -> int:
        """How many multiprocessors or compute units a GPU has, or how many threads the CPU runs a kernel on."""
        return self._properties.compute_units

    @property
    def memory_bytes(self) -> int:
        """All of its memory, whether in use or not."""
        return self._properties.memory_bytes

    @property
    def local_memory_bytes(self) -> int:
        """The most that one work-group can have."""
        return self._properties.local_memory_bytes

    @property
    def max_work_group_size(self) -> int:
        """The most work-items in a group. A kernel's own `max_work_group_size(device)` may be lower."""
        return self._properties.max_work_group_size

    @property
    def sub_group_size(self) -> int:
        return self._properties.sub_group_size

    def empty(self, shape: Any, dtype: Any = "float32") -> DeviceArray:
        """A new array whose content is undefined. `shape` and `dtype` are as in NumPy."""
        storage = self._storage
        if storage is None or storage.memory is not self._with_arrays.memory():
            storage = self._current_storage()
        try:
            # 4.0 equals 4 and must not find its entry.
            is_plain = type(shape) is int or type(sum(shape)) is int
            layout = storage.asked_for.get((shape, dtype)) if is_plain else None
        except TypeError:
            layout = None
        return (layout or storage.ask(shape, dtype)).new()

    def zeros(self, shape: Any, dtype: Any = "float32") -> DeviceArray:
        """A new array whose bytes are all zero."""
        array = self.empty(shape, dtype)
        array._repeat(b"\0")
        return array

    def array(self, values: Any, dtype: Any = None) -> DeviceArray:
        """A new array with a copy of `values`: a device array, or whatever `numpy.asarray` takes."""
        return self._current_storage().copy_of(values, dtype)

    def _current_storage(self) -> Storage:
        memory, storage = self._with_arrays.memory(), self._storage
        if storage is None or storage.memory is not memory:
            from .device_arrays import Storage

            storage = self._storage = Storage(self, memory)
        return storage

    def synchronize(self) -> None:
        """Wait for all work on the device."""
        self._with_arrays.memory()._pool.synchronize()

    def free_unused(self) -> None:
        """Give the memory that is kept for new arrays back to the system, for other libraries to use."""
        self._with_arrays.memory()._pool.free_unused()

    def timer(self) -> Timer:
        """For a `with` statement, to time the work that its body gives the device."""
        return Timer(self._with_arrays.memory())


class Timer:
    """What `Device.timer` gives."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._marks: list[Any] = []

    def __enter__(self) -> Self:
        self._marks = [self._memory.mark()]
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            self._marks.append(self._memory.mark())

    @property
    def seconds(self) -> float:
        """From the start of the `with` statement to its end, by the device's own clock. It waits for the device."""
        if len(self._marks) < 2:
            raise RuntimeError("a timer has its seconds only after its with statement has run to the end")
        return self._memory.seconds_between(*self._marks)


@functools.cache
def class_for(package: devices.Devices) -> type[Device]:
    """`Device` for one package's drivers and binaries."""
    return type("Device", (Device,), {"_devices": package, "_known": {}, "__doc__": Device.__doc__})


def _find(name: str) -> Any:
    package, is_generated, _ = __name__.rpartition("._runtime.")
    if is_generated:
        return class_for(sys.modules[package].programs.devices)(name)
    return sys.modules[__name__.partition(".")[0]].Device(name)
