"""Takes a call that has been read to a device: checks it, chooses where it runs, and loads the kernel there."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .abi import BUFFER, IMAGE, Signature
from .arguments import Call, add_arrays, refusal
from .arrays import HOST, SOME_GPU, Found
from .devices import BindingLauncher, Bound, Devices, KeepingLauncher, Launcher, advice
from .errors import BinaryRefused, DeviceError
from .ranges import Range, make_range, sizes
from .reading import reader
from .variants import Variant

#: `Array.on_write` for each array that the kernel may write to and that has one, after its number among the arrays.
Notices = list[tuple[int, Callable[[Any], object]]]
#: What launches a call that needs no copies or events, on which stream, its notices, and what then takes its arrays.
Direct = tuple[Bound, int | None, Notices, Callable[[object], None] | None]


class Compiled:
    """What a kernel has whatever the values of its run-time defines. `title` names it in errors."""

    def __init__(self, title: str, signature: Signature, variant: Variant, devices: Devices) -> None:
        self.title, self.signature, self.variant, self._devices = title, signature, variant, devices
        self.binaries = [binary for binary in variant.binaries if signature.name in binary.kernels]
        self.declaration, self.parameters = signature.declaration(), signature.arguments()
        self.read = reader(title, signature, devices.is_capturing)
        self._unpack = signature.arguments_format().unpack
        self.checked: dict[tuple[Any, ...], Direct] = {}
        """The calls that `check` has passed and found a direct launch for, by all that it depended on."""
        self._loaded: dict[str, tuple[Launcher, BindingLauncher | None]] = {}

    def call(self, packed: bytes, facts: tuple[Any, ...]) -> Call:
        """For what `read` gave."""
        return Call(list(self._unpack(packed)), *facts[:2])

    def check(
        self, call: Call, arrays: Sequence[Found], total: Any, local: Any, offset: Any, device: Any
    ) -> tuple[Launcher, Range | None, Direct | None]:
        """Add the arrays to `call`, and find how to launch it. An empty range is None."""
        add_arrays(self.title, self.parameters, arrays, call)
        name = self._place(call, device)
        launcher, binding = self._loaded.get(name) or self._load(name)
        try:
            work = make_range(
                sizes("global_size", total),
                None if local is None else sizes("local_size", local),
                None if offset is None else sizes("global_offset", offset),
                launcher.limits,
            )
        except (TypeError, ValueError) as error:
            raise type(error)(f"{self.title}: {error}") from None
        stream = call.arrays[0][2].stream if call.stream is None and call.arrays else call.stream
        if not (
            work and binding and _is_direct(call, name, stream) and (bound := binding.bind(work, call.local_bytes))
        ):
            return launcher, work, None
        keep = None
        if name != HOST and (unpooled := [array.size for *_, array in call.arrays if not array.pooled]):
            if not isinstance(binding, KeepingLauncher):
                return launcher, work, None
            keep = functools.partial(binding.keep, stream or 0, sum(unpooled))
        return launcher, work, (bound, stream, self.notices(arrays), keep)

    def notices(self, arrays: Sequence[Found]) -> Notices:
        pointers = (each for each in self.parameters if each.kind in (BUFFER, IMAGE))
        found = (
            each.writable and traits.named.get("on_write") for each, (*_, traits) in zip(pointers, arrays, strict=True)
        )
        return [(number, notice) for number, notice in enumerate(found) if notice]

    def _load(self, name: str) -> tuple[Launcher, BindingLauncher | None]:
        device = self._devices.get(name)
        refused = ""
        for candidates in self.variant.offers(device, self.signature.name):
            while (binary := device.choose(candidates)) is not None:
                try:
                    launcher = device.load(binary, self.signature)
                except BinaryRefused as error:
                    refused += f"\n{binary.spec} was refused: {error}"
                    candidates.remove(binary)
                else:
                    binding = launcher if isinstance(launcher, BindingLauncher) else None
                    return self._loaded.setdefault(name, (launcher, binding))
        raise DeviceError(
            f"{self.title} has no binary for {device.name} ({device.description}): "
            f"{advice(device, self.binaries)}{refused}"
        )

    def _place(self, call: Call, device: Any) -> str:
        """The name of the device to run on. Host arrays go to another only when `device` asks, as copies are slow."""
        if device is not None and not isinstance(device, str):
            raise TypeError(f'{self.title}: device must be a string such as "cuda:0", not {device!r}')
        name, first = None if device is None else self._devices.get(device).name, None
        for index, (place, parameter, array) in enumerate(call.arrays):
            if array.device == SOME_GPU:
                if not array.size:  # It has no address to tell by.
                    continue
                array = array._replace(device=self._devices.holding(array.address))
                call.arrays[index] = place, parameter, array
            if name is None:
                name, first = array.device, parameter
            elif array.device != name and (device is None or array.device != HOST):
                reason = f"'{first.name}' is on {name}" if first else f"device={device!r}"
                hint = "; name the GPU in device= to have host arrays copied" * (HOST in (name, array.device))
                raise refusal(self.title, parameter, ValueError(f"is on {array.device}, but {reason}{hint}"))
        return name or (self._devices.holding(None) if call.arrays else HOST)


def _is_direct(call: Call, device: str, stream: int | None) -> bool:
    """Whether a call is one that `BindingLauncher.bind` is for."""
    if device == HOST:
        return stream is None
    return all(
        array.device == device
        and (array.pooled or array.owns_stream)
        and array.stream == stream
        and not array.address % parameter.align
        for _, parameter, array in call.arrays
    )
