"""Takes a call that has been read to a device: checks it, chooses where it runs, and loads the kernel there."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .abi import BUFFER, IMAGE, Signature
from .arguments import Call, add_arrays, refusal
from .arrays import HOST, SOME_GPU, Found
from .devices import Devices, Launcher, advice
from .errors import BinaryRefused, DeviceError
from .ranges import Limits, Range, make_range, sizes
from .reading import reader
from .routes import Direct, Notices, Route
from .variants import Variant


class Compiled:
    """What a kernel has whatever the values of its run-time defines. `title` names it in errors."""

    def __init__(self, title: str, signature: Signature, variant: Variant, devices: Devices) -> None:
        self.title, self.signature, self.variant, self.devices = title, signature, variant, devices
        self.chooses = False  # Every call asks, and an attribute of the class is slower to find.
        self.binaries = [binary for binary in variant.binaries if signature.name in binary.kernels]
        self.name, self.declaration, self.parameters = signature.name, signature.declaration(), signature.arguments()
        self.read = reader(title, signature, devices.is_capturing)
        self.block = signature.arguments_format()
        self.checked: dict[tuple[Any, ...], Direct] = {}
        """The launches for the calls that `check` has passed, by all that it depended on."""
        self._loaded: dict[str, Launcher] = {}
        self._rests: dict[tuple[int, int], Callable[[Mapping[str, Any]], tuple[Any, ...]]] = {}

    def call(self, packed: bytes, facts: tuple[Any, ...]) -> Call:
        """For what `read` gave."""
        ends, stream = facts[:2]
        return Call(list(self.block.unpack(packed)), ends[-1] if ends else 0, stream, ends)

    def only(self) -> Compiled:
        """A `Chooser`, which may stand in for this, raises an error here."""
        return self

    def resolve(self, arguments: tuple[Any, ...], named: Mapping[str, Any]) -> tuple[Compiled, tuple[Any, ...]]:
        """Itself, and all of a call's arguments by position."""
        try:
            rest = self._rests[len(arguments), len(named)](named)
        except KeyError:
            rest = self._rest(len(arguments), named) if named else ()
        return self, arguments + rest

    def _rest(self, count: int, named: Mapping[str, Any]) -> tuple[Any, ...]:
        """The arguments after those by position. Any call with as many, and with these names, is right."""
        from .names import order

        places = order(self.title, self.parameters, count, given := list(named))
        names = [given[place - count] for place in places[count:]]
        # For one name, an itemgetter gives no tuple.
        pick = operator.itemgetter(*names) if len(names) > 1 else lambda values: tuple([values[name] for name in names])
        self._rests[count, len(named)] = pick
        return pick(named)

    def check(
        self,
        call: Call,
        arrays: Sequence[Found],
        defines: Mapping[str, Any],
        total: Any,
        local: Any,
        offset: Any,
        device: Any,
    ) -> Route:
        """Add the arrays to `call`, and find how to launch it."""
        add_arrays(self.title, self.parameters, arrays, call)
        name, parameters = self._place(call, device), self.parameters
        launcher, is_specialised = self.launcher(name, defines)
        if self.parameters is not parameters:  # What has just been compiled writes to more of them.
            call.arrays.clear()
            return self.check(call, arrays, defines, total, local, offset, device)
        work = self.range_for(total, local, offset, launcher.limits)
        return Route(launcher, is_specialised, name, call, work, self._notices(arrays))

    def range_for(self, total: Any, local: Any, offset: Any, limits: Limits) -> Range | None:
        try:
            return make_range(
                sizes("global_size", total),
                None if local is None else sizes("local_size", local),
                None if offset is None else sizes("global_offset", offset),
                limits,
            )
        except (TypeError, ValueError) as error:
            raise type(error)(f"{self.title}: {error}") from None

    def name_of(self, device: Any) -> str:
        """The full name for what `device=` was given. Each generated package has its own class Device."""
        name = getattr(device, "name", None) if type(device).__name__ == "Device" else device
        if not isinstance(name, str):
            raise TypeError(f'{self.title}: device must be a string such as "cuda:0" or a Device, not {device!r}')
        return self.devices.get(name).name

    def launcher(self, name: str, defines: Mapping[str, Any]) -> tuple[Launcher, bool]:
        """That for the device of this name, and whether it is only for these values of the run-time defines."""
        launcher, types = self._loaded.get(name) or self._load(name), self.variant.runtime_defines
        if types and hasattr(launcher, "specialised"):
            # One that this kernel does not read may still be named elsewhere in the source.
            return launcher.specialised({key: (kind, defines.get(key, 0)) for key, kind in types.items()}), True
        return launcher, False

    def _notices(self, arrays: Sequence[Found]) -> Notices:
        pointers = (each for each in self.parameters if each.kind in (BUFFER, IMAGE))
        found = (
            each.writable and traits.named.get("on_write") for each, (*_, traits) in zip(pointers, arrays, strict=True)
        )
        return [(number, notice) for number, notice in enumerate(found) if notice]

    def _load(self, name: str) -> Launcher:
        device = self.devices.get(name)
        refused = ""
        for candidates in self.variant.offers(device, self.signature.name):
            if revised := self.variant.revised.get(self.name):
                self.signature, self.parameters = revised, revised.arguments()
            while (binary := device.choose(candidates)) is not None:
                try:
                    launcher = device.load(binary, self.signature)
                except BinaryRefused as error:
                    refused += f"\n{binary.spec} was refused: {error}"
                    candidates.remove(binary)
                else:
                    return self._loaded.setdefault(name, launcher)
        raise DeviceError(
            f"{self.title} has no binary for {device.name} ({device.description}): "
            f"{advice(device, self.binaries)}{refused}"
        )

    def _place(self, call: Call, device: Any) -> str:
        """The name of the device to run on. Host arrays go to another only when `device` asks, as copies are slow."""
        if device is None and (default := self.devices.default):
            device = default if all(array.device in (HOST, default) for *_, array in call.arrays) else None
        name, first = None if device is None else self.name_of(device), None
        for index, (place, parameter, array) in enumerate(call.arrays):
            if array.device == SOME_GPU:
                if not array.size:  # It has no address to tell by.
                    continue
                array = array._replace(device=self.devices.holding(array.address))
                call.arrays[index] = place, parameter, array
            if name is None:
                name, first = array.device, parameter
            elif array.device != name and (device is None or array.device != HOST):
                reason = f"'{first.name}' is on {name}" if first else f"device={getattr(device, 'name', device)!r}"
                would_copy = first is not None and HOST in (name, array.device)
                hint = "; name the GPU in device= to have host arrays copied" * would_copy
                raise refusal(self.title, parameter, ValueError(f"is on {array.device}, but {reason}{hint}"))
        return name or (self.devices.holding(None) if call.arrays else HOST)
