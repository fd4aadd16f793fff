"""What a driver implements, and how a device is found by its name.

A driver is one module with a function `open_devices() -> Sequence[Device]`. It raises `DeviceError` when there
are none, and imports the runtime with `from clcbuild.runtime... import`, which is rewritten in a wheel.

A driver whose devices depend on what was built also has `open_devices_for(archs) -> Sequence[Device]`. A package
calls that one instead, with the names of the archs that it holds for the driver, in the order of the build.
"""

from __future__ import annotations

import functools
import importlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeGuard, TypeVar, runtime_checkable

from .abi import Signature
from .arguments import Call, refusal
from .arrays import HOST, Array, Found
from .binaries import Binary, fitting
from .errors import BinaryRefused, DeviceError, KernelError
from .ranges import Limits, Range

if TYPE_CHECKING:
    from .demand import Demand

__all__ = [
    "DEVICE_VARIABLE",
    "HOST",
    "Array",
    "Binary",
    "BinaryRefused",
    "BindingLauncher",
    "Bound",
    "Call",
    "CallBindingLauncher",
    "Device",
    "DeviceError",
    "DeviceWithGraphs",
    "DeviceWithMemory",
    "Found",
    "KeepingLauncher",
    "KernelError",
    "Launcher",
    "Limits",
    "PreparingLauncher",
    "Range",
    "SpecialisingLauncher",
    "fitting",
    "prepared",
    "refusal",
]

#: The environment variable that names the device for host arrays and for `Device()`.
DEVICE_VARIABLE = "CLCBUILD_DEVICE"

_ANY_DEVICE = '. The target "opencl" puts the source in the wheel, and runs it on any OpenCL device as "opencl:N"'
_Protocol = TypeVar("_Protocol")

Bound = Callable[[bytes, int | None], None]
"""Launches over one range, given the block up to the launch record, and the stream."""


class Launcher(Protocol):
    """One kernel, loaded on one device. It may also follow the protocols below."""

    limits: Limits

    def launch(self, call: Call, work: Range, stream: int | None) -> None:
        """Run the kernel. Each array is on this device, or on the host if the caller named the device."""


@runtime_checkable
class PreparingLauncher(Protocol):
    """A launcher that has checks or other work that `kernel.prepare` can do once."""

    def prepare(self, call: Call, work: Range, stream: int | None) -> Callable[[], None]:
        """Take what `launch` does, and return a function that launches."""


@runtime_checkable
class BindingLauncher(Protocol):
    """A launcher with a quicker way for calls that need no copies or events.

    All the arrays of such a call are on its device. Unless that is the host, they are also aligned, and pooled on the
    stream that the launch is given.
    """

    def bind(self, work: Range, local_bytes: int) -> Bound | None:
        """What launches such calls, or None to have them go through `launch`."""


@runtime_checkable
class KeepingLauncher(Protocol):
    """A `BindingLauncher` that also binds calls whose arrays are not pooled, if they own the launch's stream."""

    def keep(self, stream: int, size: int, arrays: object) -> None:
        """Follows each such launch. `arrays`, of `size` bytes, must live until what is now on the stream is done."""


class CallBindingLauncher(Protocol):
    """A launcher that needs the arrays themselves on each call, and not only their addresses."""

    def bind_call(self, call: Call, work: Range, stream: int | None) -> Callable[[bytes, Sequence[Found]], None] | None:
        """What launches every call with the traits of this one, or None. It is tried before `bind`, for any call.

        It gets the block up to the launch record, and the owner, address and traits of each pointer's or image's array.
        """


class SpecialisingLauncher(Protocol):
    """A launcher whose device compiles the kernel for each set of run-time defines."""

    def specialised(self, defines: Mapping[str, tuple[str, Any]]) -> Launcher:
        """That for these, each with its type and value. It is asked on each first check, before any `limits`."""


class Device(Protocol):
    """Where kernels run. It may also be a `DeviceWithMemory`, a `DeviceWithGraphs` or a `memory.DeviceWithArrays`."""

    name: str
    """As in `device=`: the target's `device_kind`, and then perhaps a colon and its number or a word."""
    spec: str
    """The target spec that would build for it."""

    @property
    def description(self) -> str:
        """A plain attribute will do."""

    def choose(self, binaries: Sequence[Binary]) -> Binary | None:
        """The best of its driver's binaries that it can run."""

    def load(self, binary: Binary, signature: Signature) -> Launcher:
        """Load one kernel, or raise `BinaryRefused`."""


@runtime_checkable
class DeviceWithMemory(Protocol):
    """A device that can be found by an array's address."""

    def owns(self, address: int) -> bool:
        """Whether the address is in its memory."""


@runtime_checkable
class DeviceWithGraphs(Protocol):
    """A device whose streams can be captured."""

    def is_capturing(self, stream: int) -> bool:
        """Whether a stream of any device of its kind is being captured."""


class Devices:
    """The devices of one generated package. A driver is loaded when it is first needed."""

    def __init__(
        self, kinds: Sequence[str], binaries: Callable[[], Iterable[Binary]], demand: Demand | None = None
    ) -> None:
        """`binaries` gives all that the package holds, and `demand` tells what can be compiled besides."""
        self.kinds, self._binaries, self._demand = kinds, binaries, demand
        self._requested: dict[str, Device] = {}
        self._opened: dict[str, Sequence[Device]] = {}

    def of_kind(self, kind: str) -> Sequence[Device]:
        if kind not in self._opened:
            driver = _driver(kind)
            if "open_devices_for" not in driver:
                found = driver["open_devices"]()
            elif (archs := self._archs(kind)) or not (self._compiles_for(kind) and self._can_compile()):
                found = driver["open_devices_for"](archs)
            else:
                raise DeviceError(f'its devices are used by name, as "{kind}:ARCH"')
            self._opened.setdefault(kind, found)
        return self._opened[kind]

    def _archs(self, kind: str) -> list[str]:
        built = [each.arch for each in self._binaries() if each.device_kind == kind]
        return list(dict.fromkeys([*built, *(self._demand.archs(kind) if self._demand else ())]))

    def _on_request(self, kind: str, arch: str) -> Device | None:
        """Of a driver whose devices depend on what was built, one that can be built for. It is not listed."""
        if self._demand is None or (open_for := _driver(kind).get("open_devices_for")) is None:
            return None
        if (built := self._archs(kind)) and (not arch or arch.isdecimal() or arch in built):
            return None
        found = next((device for each in self._demand.archs_named(kind, arch) for device in open_for([each])), None)
        return found and self._requested.setdefault(found.name, found)

    @functools.cached_property
    def default(self) -> str | None:
        """The name of the device that the environment chooses, if the package can use that."""
        chosen = os.environ.get(DEVICE_VARIABLE, "").strip()
        if chosen and not (self.serves(chosen.partition(":")[0]) or self._can_compile()):
            import warnings

            package = __name__.partition("._runtime")[0]
            remedy = "add its target, or install the project as editable and with clcbuild"
            warnings.warn(f"{package} has no code for {DEVICE_VARIABLE}={chosen}; {remedy}", RuntimeWarning, 2)
            return None
        try:
            return self.get(chosen).name if chosen else None
        except (DeviceError, ValueError) as error:
            raise DeviceError(f"{DEVICE_VARIABLE}={chosen}: {error}") from None

    def usual(self) -> Device | None:
        """The one for a call with host arrays and no `device`."""
        return self.get(self.default or HOST) if self.default or HOST in self.kinds else None

    def get(self, name: str) -> Device:
        """The bare kind stands for its first device."""
        kind, colon, which = name.partition(":")
        if not kind.isidentifier() or (colon and not which[:1].isalnum()):
            raise ValueError(f'device must be like "cpu", "cuda:0" or "hip:0", not {name!r}')
        if kind not in self.kinds and self._demand and self._demand.serves(kind):
            raise DeviceError(f"there is no kind of device {kind!r}; there is: {', '.join(self._demand.all_kinds())}")
        if kind not in self.kinds:
            built = sorted({binary.device_kind for binary in self._binaries()} & set(self.kinds))
            raise DeviceError(
                f"this package has no binaries for {kind!r} devices; it has them for: {', '.join(built) or 'none'}. "
                f"Name one of those in device=, or add a target in [tool.clcbuild]{_ANY_DEVICE}"
            )
        if requested := self._requested.get(name) or self._on_request(kind, which):
            return requested
        try:
            found = self.of_kind(kind)
        except DeviceError as error:
            raise DeviceError(f"cannot use {name}: {error}") from None
        number = int(which) if which.isdecimal() else None if which else 0
        for index, device in enumerate(found):
            if index == number or (number is None and device.name == name):
                return device
        raise DeviceError(f"there is no device {name!r}; there is: {', '.join(each.name for each in found)}")

    def holding(self, address: int | None) -> str:
        """The name of the GPU whose memory has this address; for None, of the first GPU."""
        reasons = []
        for kind in self.kinds:
            try:
                for device in self.of_kind(kind):
                    name = device.name
                    if _follows(device, DeviceWithMemory) and (address is None or device.owns(address)):
                        return name
            except DeviceError as error:
                reasons.append(f"; {kind}: {error}")
        raise DeviceError(f"no GPU has an array at {address or 0:#x}{''.join(reasons)}")

    def is_capturing(self, kind: str, stream: int) -> bool:
        """Whether what is put on a stream of this kind of GPU goes into a graph."""
        device = self.get(kind)
        return _follows(device, DeviceWithGraphs) and device.is_capturing(stream)

    def serves(self, kind: str) -> bool:
        """Whether the package has anything for this kind of device."""
        return self._compiles_for(kind) or any(binary.device_kind == kind for binary in self._binaries())

    def _can_compile(self) -> bool:
        return self._demand is not None and self._demand.can_compile()

    def _compiles_for(self, kind: str) -> bool:
        return self._demand is not None and self._demand.serves(kind)

    def is_usable(self, device: Device) -> bool:
        """It stops at the first binary that fits, so that it reads little of a large package."""
        kind = device.name.partition(":")[0]
        if self._compiles_for(kind):
            return True
        return any(binary.device_kind == kind and device.choose([binary]) for binary in self._binaries())

    def advice(self, device: Device) -> str:
        if self._demand and not self._can_compile():
            return "install clcbuild to have the package's on-demand programs compiled for it"
        return advice(device, self._binaries())


def _driver(kind: str) -> dict[str, Any]:
    return vars(importlib.import_module(f".driver_{kind}", __package__))


def _follows(device: Device, protocol: Callable[..., _Protocol]) -> TypeGuard[_Protocol]:
    """`isinstance` takes longer than a launch for a protocol, and `issubclass` remembers its answers."""
    return isinstance(protocol, type) and issubclass(type(device), protocol)


def advice(device: Device, binaries: Iterable[Binary]) -> str:
    """What to tell a user whose device none of `binaries` fits."""
    built = ", ".join(dict.fromkeys(binary.spec for binary in binaries))
    if not built:  # It is compiled on demand.
        return f'its targets lack "{device.spec}", or its source has no such kernel for that'
    other_way = _ANY_DEVICE * (device.name != HOST and not device.name.startswith("opencl"))
    return f'built only for {built}; add "{device.spec}" to the targets in [tool.clcbuild]{other_way}'


def prepared(launch: Bound, arguments: bytes, stream: int | None, call: Call) -> Callable[[], None]:
    """A function that launches with these arguments, and keeps the call's arrays alive."""
    function = functools.partial(launch, arguments, stream)
    vars(function)["call"] = call
    return function
