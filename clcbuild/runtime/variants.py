"""One variant of a program: its kernels' signatures, and where its binaries come from."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .abi import Parameter, Signature
from .binaries import Binary

if TYPE_CHECKING:
    from .devices import Device


def read_signature(text: str) -> Signature:
    name, parameters, required = json.loads(text)
    return Signature(name, tuple(Parameter(*fields) for fields in parameters), tuple(required))


def spell(choice: Mapping[str, Any]) -> str:
    """As it is written in a call of `variant`."""
    return ", ".join(f"{key}={value!r}" for key, value in choice.items())


class Variant:
    """One that was built with the package. `entry` is its part of the program.json in `folder`."""

    def __init__(self, folder: str, entry: Mapping[str, Any]) -> None:
        self._folder, self._entry = folder, entry
        self.choice: dict[str, Any] = entry["choice"]
        self.runtime_defines: dict[str, str] = entry["runtime_defines"]
        """The type of each."""

    @property
    def names(self) -> Mapping[str, object]:
        """Its keys are the names of the kernels."""
        return self._entry["kernels"]  # type: ignore[no-any-return]

    def signature(self, kernel: str) -> Signature:
        return read_signature(self._entry["kernels"][kernel])

    @functools.cached_property
    def binaries(self) -> list[Binary]:
        """Those that were built ahead."""
        return [Binary(self._folder, entry) for entry in self._entry["binaries"]]

    def offers(self, device: Device, kernel: str) -> Iterator[list[Binary]]:
        """Binaries with a kernel, for a device to choose from. Each further list is for when it has taken none."""
        kind = device.name.partition(":")[0]
        yield [binary for binary in self.binaries if binary.device_kind == kind and kernel in binary.kernels]

    def binaries_for(self, spec: str) -> list[Binary]:
        """Those among which the ones for a target spec are, if there can be any."""
        return self.binaries
