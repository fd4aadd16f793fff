"""A variant that clcbuild compiles for a device at its first launch there."""

from __future__ import annotations

import functools
import itertools
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .abi import Signature
from .binaries import Binary
from .demand import Compiler
from .errors import DeviceError
from .variants import Variant, common_signature, disagreement, signature_from

if TYPE_CHECKING:
    from .devices import Device, Devices

_copies = itertools.count()


class _HeldBinary(Binary):
    """Its file is in the cache, which may drop it at any time."""

    def __init__(self, entry: dict[str, Any]) -> None:
        super().__init__("", entry)
        self._content: bytes = entry["content"]
        # A library that is loaded again is the same one, but each program must have variables of its own.
        loaded = vars(sys).setdefault("_clcbuild_libraries_with_variables", {})
        if entry["has_variables"] and loaded.setdefault(self.path, token := object()) is not token:
            self.path += f".{next(_copies)}"

    def read(self) -> bytes:
        return self._content


class Source:
    """A program that can be compiled, and what to build of it for a device.

    `facts` come from `clcbuild.package.manifests.family_entry`. With no "targets", it is for any device.
    """

    def __init__(
        self, facts: Mapping[str, Any], recipe: Callable[[], dict[str, Any]], compiler: Compiler, devices: Devices
    ) -> None:
        self.facts, self.recipe, self.compiler, self._devices = facts, functools.cache(recipe), compiler, devices
        self.runtime_defines: dict[str, str] = facts["runtime_defines"]
        self.is_open: bool = facts["on_demand"]
        """Whether it has more variants than those that are listed."""

    def specs(self, device: Device) -> Iterator[tuple[str, ...]]:
        """What to build for a device. Each further one is for when the device has taken none so far."""
        best = [(spec,) for spec in getattr(device, "specs", None) or [device.spec]]
        target, kind, targets = device.spec.partition(":")[0], device.name.partition(":")[0], self.facts["targets"]
        own = tuple((targets or {}).get(kind, ()))
        attempts = [*(each for each in best if each[0] in own or target in own), own]
        if targets is None or self.is_open or device.name == self._devices.default:
            attempts += [*best, (target,)]
        yield from filter(None, dict.fromkeys(attempts))

    def has_target(self, spec: str) -> bool:
        """Whether code may be built for a spec."""
        if self.facts["targets"] is None or self.is_open:
            return True
        listed = (text for texts in self.facts["targets"].values() for text in texts)
        return any(text.partition(":")[0] == spec.partition(":")[0] for text in listed)

    def usual_spec(self) -> str:
        """The one that a launch most likely needs, so that describing the program does work that the build can use."""
        device = self._devices.usual()
        return next(self.specs(device), [""])[0] if device else ""


class DemandedVariant(Variant):
    """`built` is the same variant as it was built ahead for some devices, if it was."""

    def __init__(self, family: Source, choice: dict[str, Any], built: Variant | None) -> None:
        self.choice, self.runtime_defines, self.revised = choice, family.runtime_defines, {}
        self.binaries = built.binaries if built else []
        self._family, self._built = family, built
        self._description: dict[str, Any] | None = None
        self._is_widened = built is not None
        #: By specs, and then by kernel.
        self._compiled: dict[tuple[str, ...], dict[str, list[Binary]]] = {}
        self._warned: set[str] = set()

    @property
    def names(self) -> Mapping[str, object]:
        return self._built.names if self._built else self._described()["kernels"]

    def has(self, kernel: str) -> bool:
        """It may be in a branch of `#if` for another target. Tools probe for names with an underscore."""
        if kernel not in self.names and not (self._is_widened or kernel.startswith("_")):
            self._is_widened = True
            wider = self._ask("describe", self._family.usual_spec(), True, "")["kernels"]
            self._described()["kernels"] = self._described()["kernels"] | wider
        return kernel in self.names

    def signature(self, kernel: str) -> Signature:
        if self._built:
            return self._built.signature(kernel)
        kernels = self._described()["kernels"]
        if kernels[kernel] is None:  # The first that is used is described alone, which is quickest.
            wanted = "" if any(kernels.values()) else kernel
            kernels.update(self._ask("describe", self._family.usual_spec(), False, wanted)["kernels"])
        return signature_from(kernels[kernel])

    def _described(self) -> dict[str, Any]:
        if self._description is None:
            self._description = self._ask("describe", self._family.usual_spec(), False, None)
        return self._description

    def _ask(self, topic: str, *arguments: object) -> dict[str, Any]:
        answer: dict[str, Any] = self._family.compiler.ask(topic, self._recipe(), self.choice, *arguments)
        return self._with_warnings_shown(answer)

    def _recipe(self) -> dict[str, Any]:
        """Files that have changed since the kernels were described are taken as they then were."""
        described = self._description
        if described and "snapshot" in described and self._family.compiler.has_changed(described):
            return described["snapshot"]  # type: ignore[no-any-return]
        return self._family.recipe()

    def _with_warnings_shown(self, answer: dict[str, Any]) -> dict[str, Any]:
        for warning in answer["warnings"]:
            if warning not in self._warned:
                self._warned.add(warning)
                print(warning, file=sys.stderr)
        return answer

    def offers(self, device: Device, kernel: str) -> Iterator[list[Binary]]:
        if self._built:
            yield from self._built.offers(device, kernel)
        yield from self.compiled_offers(device, kernel)

    def compiled_offers(self, device: Device, kernel: str) -> Iterator[list[Binary]]:
        for specs in self._family.specs(device):
            yield [each for each in self._build(specs, kernel) if each.device_kind == device.name.partition(":")[0]]

    def binaries_for(self, spec: str) -> list[Binary]:
        target = spec.partition(":")[0]
        if any(each.target == target for each in self.binaries) or not self._family.has_target(spec):
            return self.binaries
        return [*self.binaries, *self._build((spec,), "")]

    def _build(self, specs: tuple[str, ...], kernel: str) -> list[Binary]:
        """The first kernel that is launched is built alone, which is quickest. With a second, all are."""
        known = self._compiled.setdefault(specs, {})
        if kernel not in known and "" not in known:
            whole = self._family.compiler.recall("build", self._recipe(), self.choice, specs, "")
            wanted = "" if whole or known or len(self.names) == 1 else kernel
            answer = self._with_warnings_shown(whole) if whole else self._ask("build", specs, wanted)
            self._compare(answer["kernels"], specs)
            binaries: list[Binary] = list(map(_HeldBinary, answer["binaries"]))
            # Kernels that share variables come together, and must be loaded from the same binary by every thread.
            known.setdefault(wanted if len(answer["kernels"]) == 1 else "", binaries)
        binaries = known.get(kernel) or known.get("", [])
        return [binary for binary in binaries if not kernel or kernel in binary.kernels]

    def _compare(self, kernels: Mapping[str, Any], specs: tuple[str, ...]) -> None:
        """Calls are read by the signatures that were known first, which new code must keep to."""
        for name in kernels.keys() & self.names.keys():
            self.revise(name, signature_from(kernels[name]), ", ".join(specs))

    def revise(self, kernel: str, found: Signature, place: str) -> None:
        known = self.revised.get(kernel) or self.signature(kernel)
        common = common_signature(known, found)
        if common is None:
            raise DeviceError(disagreement(known, "", found, f" for {place}"))
        if common != known:
            self.revised[kernel] = common
