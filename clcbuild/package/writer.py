"""Writes the generated package: binaries, manifests, stubs and the runtime."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clcbuild import __version__, runtime
from clcbuild.codegen.pipeline import Binary, Built
from clcbuild.package import manifests, shipped_sources, stubs
from clcbuild.project import freshness
from clcbuild.project.plan import Variant
from clcbuild.project.registry import Registry
from clcbuild.runtime import INDEX
from clcbuild.runtime.abi import Signature
from clcbuild.target import Target

_INIT = '''\
"""Kernels compiled by clcbuild. Every build replaces this package."""

from ._runtime import export as _export

_export(globals())


def _for_freezers():
    """Never called. PyInstaller and its kin look for imports, and the runtime makes these by name."""
    import clcbuild_pyinstaller
    from ._runtime import {modules}
'''
_WATCHING_INIT = _INIT.replace(
    "from ._runtime import export",
    """\
import os as _os

# An editable install may hold only a link to this file.
__file__ = _os.path.realpath(__file__)
__path__ = [_os.path.dirname(__file__)]

from ._freshness import refresh as _refresh

_project = _refresh(__name__, __path__[0])

from ._runtime import export""",
)


class PackageWriter:
    """Fills an empty folder."""

    def __init__(self, folder: Path, registry: Registry, package: str) -> None:
        self._folder, self._registry, self._package = folder, registry, package
        self._programs: dict[str, dict[str, Any]] = {}
        self._signatures: dict[str, list[dict[str, Signature]]] = {}
        self._on_demand: dict[str, tuple[list[Variant], set[str]]] = {}  # With the files that clang read.
        self._installed = list(registry.targets.values())
        self._drivers = {each.device_kind: each for each in self._installed if each.driver and each.ships_driver_alone}
        self._spare_drivers: dict[str, Target] = {}

    def add(self, built: Built) -> None:
        variant = built.variant
        # The number keeps apart names that differ only in case or in what is replaced.
        folder = f"_binaries/{len(self._programs)}-{re.sub(r'[^A-Za-z0-9_]', '_', variant.program)[:40]}"
        program = self._programs.setdefault(variant.program, {"folder": folder, "variants": []})
        every_signatures = self._signatures.setdefault(variant.program, [])
        if variant.family.on_demand:
            variants, read = self._on_demand.setdefault(variant.program, ([], set()))
            variants.append(variant)
            read.update(path for compiled in built.compiled for path in compiled.files)
        if not variant.specs:
            return
        prefix = f"{len(program['variants'])}-" if variant.choice else ""
        every_signatures.append(signatures := manifests.signatures(built))
        program["variants"].append(
            {
                "choice": variant.choice,
                "runtime_defines": variant.runtime_defines,
                # Each is parsed only when its kernel is used.
                "kernels": {name: json.dumps(signature) for name, signature in signatures.items()},
                "binaries": [self._add_binary(program["folder"], prefix, each, signatures) for each in built.binaries],
            }
        )

    def _add_binary(self, folder: str, prefix: str, binary: Binary, merged: Mapping[str, Signature]) -> dict[str, Any]:
        target, arch = binary.spec.target, binary.spec.arch
        suffix, piece = arch.suffix or target.suffix, f".{binary.piece}" if binary.piece else ""
        name = f"{prefix}{target.name}-{re.sub(r'[^A-Za-z0-9_-]', '_', arch.name.removesuffix(suffix))}{piece}{suffix}"
        name = f"lib{name}" if suffix == ".so" else name  # PyInstaller collects no other file with that suffix.
        self._write(f"{folder}/{name}", binary.content)
        if target.driver:
            self._drivers[target.device_kind] = target
        return manifests.binary_entry(binary, name, merged)

    def finish(self, *, may_compile: bool) -> dict[str, list[str]]:
        """Returns the files whose content each program ships. One that `may_compile` needs every driver."""
        index: dict[str, Any] = {
            "clcbuild": __version__,
            "drivers": sorted(self._drivers),
            "programs": {name: program["folder"] for name, program in self._programs.items()},
        }
        for program in self._programs.values():
            self._write(f"{program['folder']}/program.json", json.dumps(program["variants"]).encode())
        shipped = {
            name: shipped_sources.ship(variants, read, index["programs"][name], self._package, self._registry)
            for name, (variants, read) in self._on_demand.items()
        }
        for name, content in {name: text for each in shipped.values() for name, text in each.files.items()}.items():
            self._write(name, content)
        if shipped or may_compile:
            driven = (each for each in self._installed if each.driver and each.device_kind not in self._drivers)
            self._spare_drivers = {each.device_kind: each for each in driven}
            index.update(
                on_demand=list(shipped),
                runtime=self._runtime_digest,
                spare_drivers=sorted(self._spare_drivers),
                source_kinds=sorted(set[str]().union(*(each.source_kinds for each in shipped.values()))),
            )
        self._write_runtime()
        self._write(INDEX, json.dumps(index, indent=1).encode())
        self._write("__init__.py", self._init(_INIT))
        self._write("__init__.pyi", stubs.render(self._signatures).encode())
        self._write("py.typed", b"")
        return {name: list(map(str, each.inputs)) for name, each in shipped.items()}

    def _write_runtime(self) -> None:
        for path in Path(runtime.__file__).parent.glob("*.py"):
            self._write(f"_runtime/{path.name}", path.read_bytes())
        for name, path in self._added_modules().items():
            # In a wheel, these sit among the runtime's own modules.
            source = re.sub(rb"\bfrom clcbuild\.runtime\.?", b"from .", path.read_bytes())
            self._write(f"_runtime/{name}", source)

    @functools.cached_property
    def _runtime_digest(self) -> str:
        return manifests.runtime_digest(self._installed)

    def watch(self, record: dict[str, Any]) -> None:
        """Make the finished package check its inputs whenever it is imported; see `clcbuild.project.freshness`."""
        self._write("__init__.py", self._init(_WATCHING_INIT))
        self._write("_freshness.py", Path(freshness.__file__).read_bytes())
        self._write(freshness.RECORD, json.dumps(record | {"runtime": self._runtime_digest}).encode())
        self._write(".gitignore", b"*\n")

    def _added_modules(self) -> dict[str, Path]:
        return manifests.added_modules(self._installed, (self._spare_drivers | self._drivers).values())

    def _init(self, template: str) -> bytes:
        names = (
            name.removesuffix(".py")
            for name in ["programs", *runtime.EXPORTING_MODULES, *sorted(self._added_modules())]
        )
        return template.format(modules=", ".join(names)).encode()

    def _write(self, name: str, content: bytes) -> None:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
