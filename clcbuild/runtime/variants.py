"""One variant of a program: its kernels' signatures, and where its binaries come from."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .abi import BUFFER, VARYING_LAYOUT, Parameter, Signature
from .binaries import Binary

if TYPE_CHECKING:
    from .devices import Device


def read_signature(text: str) -> Signature:
    import json

    return signature_from(json.loads(text))


def signature_from(values: Sequence[Any]) -> Signature:
    name, parameters, required = values
    return Signature(name, tuple(Parameter(*fields) for fields in parameters), tuple(required))


def common_signature(one: Signature, other: Signature) -> Signature | None:
    """What holds for two builds of a kernel, if one call can suit both."""
    one, other = _beside(one, other), _beside(other, one)
    if _without_findings(one) != _without_findings(other):
        return None
    return one._replace(parameters=tuple(map(_common_parameter, one.parameters, other.parameters)))


def _beside(signature: Signature, rival: Signature) -> Signature:
    """Where the two lay out a pointer's struct differently, it may still be memory that only kernels read."""
    parameters = list(signature.parameters)
    for place, (own, other) in enumerate(zip(parameters, rival.parameters, strict=False)):
        if own.kind == BUFFER and own.record != other.record:
            parameters[place] = own._replace(record=VARYING_LAYOUT, align=max(own.align, other.align))
    return signature._replace(parameters=tuple(parameters))


def disagreement(kernel: Signature, where: str, other: Signature, elsewhere: str) -> str:
    """The message for two builds that have no `common_signature`. The places are such as " for cpu", or empty."""
    declarations = f"  {kernel.declaration()}{where} and\n  {other.declaration()}{elsewhere}"
    start = f"the kernel {kernel.name!r} must have one signature, but has"
    return "\n".join([start, declarations, *_unseen_differences(_beside(kernel, other), _beside(other, kernel))])


def _unseen_differences(one: Signature, other: Signature) -> Iterator[str]:
    """Those that their declarations do not show."""
    for own, same in zip(_without_findings(one).arguments(), _without_findings(other).arguments(), strict=False):
        if own != same and own.declaration == same.declaration:
            yield f"the type of '{own.name}' differs between them"
    ours, theirs = ({each.name for each in signature.parameters if each.define >= 0} for signature in (one, other))
    for name in sorted(ours ^ theirs):
        yield f"only one of them reads the run-time define {name}; write `(void){name};` where both see it"


def _common_parameter(one: Parameter, other: Parameter) -> Parameter:
    if one == other:
        return one
    writable, escapes = one.writable or other.writable, one.escapes or other.escapes
    return one._replace(writable=writable, proved=False, escapes=escapes and not writable, pixels="")


def _without_findings(signature: Signature) -> Signature:
    """Without what the compiler found out from the kernel's body, which may differ between archs."""
    parameters = (
        each._replace(writable=False, proved=False, escapes=False, pixels="") for each in signature.parameters
    )
    return signature._replace(parameters=tuple(parameters))


def macro_text(value: str | float) -> str:
    """How a value of the table is written in C."""
    text = str(int(value) if isinstance(value, bool) else value)
    return text.replace("inf", "INFINITY").replace("nan", "NAN") if isinstance(value, float) else text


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
        self.revised: dict[str, Signature] = {}
        """Signatures that claim less than `signature` did, since code that was compiled later does more."""

    @property
    def names(self) -> Mapping[str, object]:
        """Its keys are the names of the kernels."""
        return self._entry["kernels"]  # type: ignore[no-any-return]

    def has(self, kernel: str) -> bool:
        return kernel in self.names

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
