"""Compiling for a generated package: its `on-demand` programs, and any program once its project has been edited."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import ON_DEMAND, SOURCES
from .binaries import IS_FROZEN, Binary, read_checked, read_json
from .demand import Demand
from .demanded import DemandedVariant
from .devices import DEVICE_VARIABLE
from .errors import DeviceError
from .families import Family
from .variants import Variant, macro_text, spell

if TYPE_CHECKING:
    from .abi import Signature
    from .devices import Device, Devices


class _Installed:
    """The clcbuild that may be installed. It is imported only when something must be compiled."""

    def __init__(self, index: Mapping[str, Any]) -> None:
        self.version, self._runtime = index["clcbuild"], index["runtime"]

    def is_there(self) -> bool:
        """A frozen program has no interpreter to compile in. A mere folder of that name has no origin."""
        spec = None if IS_FROZEN else importlib.util.find_spec("clcbuild")
        return bool(spec and spec.origin)

    def fits(self) -> bool:
        """Whether its code suits this runtime. Of another release, only the public API may be used."""
        return self.is_there() and self._is_same

    @functools.cached_property
    def _is_same(self) -> bool:
        return getattr(importlib.import_module("clcbuild"), "_has_runtime", lambda _: False)(self._runtime)

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("clcbuild.on_demand.asking"), name)


class PackageDemand(Demand):
    """`project` is what `_freshness.refresh` returned, if the package is in a project that it must compile from."""

    def __init__(self, folder: str, index: Mapping[str, Any], project: Mapping[str, Any] | None) -> None:
        super().__init__(_Installed(index))
        self._folder, self._index = folder, index
        self._is_wholly_open = set(index["on_demand"]) == set(index["programs"])
        self._planned: dict[str, Any] = {}
        self._unchanged = index["programs"] if project is None else project["unchanged"]
        if project:
            with _importing():
                self._planned = self._compiler.ask("project", project["root"], project["targets"])["programs"]
            self._is_wholly_open = all(each["on_demand"] for each in self._planned.values())

    def names(self) -> list[str]:
        return list(self._planned or self._index["programs"])

    def is_built(self, program: str) -> bool:
        """Whether the package's own binaries of it are up to date."""
        return program in self._unchanged

    def kinds(self) -> list[str]:
        """Those of the package's drivers that some program may need."""
        if self._index["on_demand"] or any(each["on_demand"] for each in self._planned.values()):
            return sorted(self._index["drivers"] + self._index["spare_drivers"])
        return sorted([*self._index["drivers"], *filter(self.serves, self._index["spare_drivers"])])

    def variants(self, program: str, built: list[Variant], devices: Devices) -> tuple[list[Variant], Family | None]:
        """A program's, given those that were built with the package and are up to date."""
        if facts := self._planned.get(program):
            family = Family(facts, lambda: facts["recipe"], self._compiler, devices)
            if self.is_built(program):
                return family.listed(built), family
            if len(variants := family.listed()) == 1:
                with _importing():
                    variants[0].names  # noqa: B018  This is what finds its errors.
            return variants, family
        if program not in self._index["on_demand"]:
            return built, None
        family = _ShippedFamily(self._folder, self._index["programs"][program], self._compiler, devices)
        return family.listed(built), family

    def can_compile(self) -> bool:
        return bool(self._compiler.is_there())

    def serves(self, kind: str) -> bool:
        if self._planned and kind == os.environ.get(DEVICE_VARIABLE, "").strip().partition(":")[0]:
            return True
        if self._is_wholly_open and (self.can_compile() or kind in self._index["source_kinds"]):
            return True
        return any(kind in each["targets"] for each in self._planned.values())

    def archs(self, kind: str) -> Sequence[str]:
        return [arch for each in self._planned.values() for arch in each["archs"].get(kind, ())]

    def archs_named(self, kind: str, name: str) -> Sequence[str]:
        return super().archs_named(kind, name) if self.can_compile() else ()


@contextlib.contextmanager
def _importing() -> Iterator[None]:
    """To its user, a program that is out of date is a module that fails to be imported."""
    try:
        yield
    except importlib.import_module("clcbuild.errors").BuildError as error:
        raise ImportError(f"compiling {__name__.partition('._runtime')[0]} from its project failed:\n{error}") from None


class _ShippedFamily(Family):
    """One whose sources are in the package."""

    def __init__(self, package: str, folder: str, compiler: _Installed, devices: Devices) -> None:
        self._package, self.folder = package, os.path.join(package, folder)
        super().__init__(read_json(self.folder, ON_DEMAND), self._read_recipe, compiler, devices)
        self.title = self.facts["recipe"]["program"]

    def _read_recipe(self) -> dict[str, Any]:
        recipe: dict[str, Any] = self.facts["recipe"]
        files = recipe["files"].items()
        read = {name: read_checked(os.path.join(self._package, SOURCES, file), crc32) for name, (file, crc32) in files}
        return recipe | {"files": read}

    @property
    def axes(self) -> dict[str, Any]:
        return self.facts["recipe"]["table"].get("variants", {})  # type: ignore[no-any-return]

    def new_variant(self, choice: dict[str, Any], built: Variant | None) -> Variant:
        variant = _ShippedVariant(self, choice, built)
        if built is None and not self.compiler.fits():
            variant.compile_on_device(None)
        return variant

    def elsewhere(self, choice: Mapping[str, Any]) -> Any:
        if self.compiler.fits() or not self.compiler.is_there():
            return None
        if not hasattr(other := importlib.import_module("clcbuild"), "compile"):
            return None
        from .foreign import Foreign

        recipe = self.recipe()
        keys = recipe["table"] | {"on-demand": True, "variants": self.axes | self._listing(choice)}
        # A generator must be run once, and the first value that each key lists will do.
        keys["only-variants"] = [{key: next(iter(listed)) for key, listed in keys["variants"].items() if listed}]
        program = Foreign(other.compile)(recipe["text"], name=recipe["program"], files=recipe["files"], **keys)
        return program.variant(**choice)

    def _listing(self, choice: Mapping[str, Any]) -> dict[str, Any]:
        """Each of these keys with that value alone."""
        checked = self.checked(self.title, choice).items()
        return {
            key: {each: self.axes[key][each]} if isinstance(self.axes[key], dict) else [each] for key, each in checked
        }

    def macros(self, choice: Mapping[str, Any]) -> dict[str, str]:
        """What follows `-DNAME=` for each macro of a variant."""
        values: dict[str, Any] = {}
        for key, value in choice.items():
            values |= self.axes[key][value] if isinstance(self.axes[key], dict) else {key: value}
        return {name: macro_text(value) for name, value in values.items()}


class _ShippedVariant(DemandedVariant):
    """Without a clcbuild that fits, a driver that compiles source may do the work."""

    _family: _ShippedFamily

    def __init__(self, family: _ShippedFamily, choice: dict[str, Any], built: Variant | None) -> None:
        super().__init__(family, choice, built)
        self._from_source: dict[str, Signature] = {}
        self._source: Binary | None = None

    @property
    def names(self) -> Mapping[str, object]:
        return super().names if self._built or not self._source else self._from_source

    def has(self, kernel: str) -> bool:
        return kernel in self.names if self._source else super().has(kernel)

    def signature(self, kernel: str) -> Signature:
        return super().signature(kernel) if self._built or not self._source else self._from_source[kernel]

    def offers(self, device: Device, kernel: str) -> Iterator[list[Binary]]:
        if self._built:
            yield from self._built.offers(device, kernel)
        if self._family.compiler.fits():
            yield from self.compiled_offers(device, kernel)
            return
        source = self.compile_on_device(device)
        if self._built:  # Whatever the build proved, the device's compiler may read the source another way.
            self.revise(kernel, self.signature(kernel).as_declared(), device.name)
        yield [source]

    def binaries_for(self, spec: str) -> list[Binary]:
        if self._family.compiler.fits():
            return super().binaries_for(spec)
        return [*self.binaries, *filter(None, [self._source])]

    def compile_on_device(self, device: Device | None) -> Binary:
        """On this one, or else on the first that can. What it gives serves every device of its kind."""
        family, problem = self._family, ""
        for entry in family.facts["sources"]:
            if device and device.name.partition(":")[0] != entry["device_kind"]:
                problem = f", or launch it on an {entry['device_kind']} device"
            elif self._source:
                return self._source
            else:
                driver = importlib.import_module(f".driver_{entry['device_kind']}", __package__)
                try:
                    driver.open_devices()
                except DeviceError as error:
                    problem = f", or an {entry['device_kind']} driver ({error})"
                    continue
                given = family.folder, entry, family.macros(self.choice), device and device.name
                self._from_source, source = driver.compile_variant(*given, runtime_defines=self.runtime_defines)
                self._source = source
                return source  # type: ignore[no-any-return]
        title = f"{family.title}.variant({spell(self.choice)})" if self.choice else family.title
        wanted = f"clcbuild=={family.compiler.version}" if family.compiler.is_there() else "clcbuild"
        remedy = "a frozen program cannot use clcbuild; build it ahead" if IS_FROZEN else f"install {wanted}"
        raise DeviceError(
            f"{title} was not built{f' for {device.name}' if device else ''}. To have it compiled, {remedy}{problem}"
        )
