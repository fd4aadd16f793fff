"""Writes the generated package: binaries, manifests, stubs and the runtime."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from clcbuild import __version__, runtime
from clcbuild.codegen.pipeline import Binary, Built
from clcbuild.errors import BuildError
from clcbuild.frontend import layouts
from clcbuild.package import stubs
from clcbuild.project import freshness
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

_refresh(__name__, __path__[0])

from ._runtime import export""",
)


class PackageWriter:
    """Fills an empty folder."""

    def __init__(self, folder: Path, targets: Collection[Target]) -> None:
        """`targets` are the installed ones."""
        self._folder = folder
        self._programs: dict[str, dict[str, Any]] = {}
        self._signatures: dict[str, list[dict[str, Signature]]] = {}
        self._modules = {path.name: path for each in targets for path in each.wheel_modules}
        self._drivers = {each.device_kind: each for each in targets if each.driver and each.ships_driver_alone}

    def add(self, built: Built) -> None:
        variant = built.variant
        # The number keeps apart names that differ only in case or in what is replaced.
        folder = f"_binaries/{len(self._programs)}-{re.sub(r'[^A-Za-z0-9_]', '_', variant.program)[:40]}"
        program = self._programs.setdefault(variant.program, {"folder": folder, "variants": []})
        prefix = f"{len(program['variants'])}-" if variant.choice else ""
        signatures = _merge_signatures(built)
        self._signatures.setdefault(variant.program, []).append(signatures)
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
        return {
            "target": target.name,
            "arch": arch.name,
            "also_runs_on": arch.also_runs_on,
            "device_kind": target.device_kind,
            "file": name,
            "crc32": zlib.crc32(binary.content),
            "kernels": {each.name: _details(binary, each, merged[each.name]) for each in binary.signatures},
        }

    def finish(self) -> None:
        for program in self._programs.values():
            self._write(f"{program['folder']}/program.json", json.dumps(program["variants"]).encode())
        for path in Path(runtime.__file__).parent.glob("*.py"):
            self._write(f"_runtime/{path.name}", path.read_bytes())
        for name, path in self._added_modules().items():
            # In a wheel, these sit among the runtime's own modules.
            source = re.sub(rb"\bfrom clcbuild\.runtime\.?", b"from .", path.read_bytes())
            self._write(f"_runtime/{name}", source)
        index = {
            "clcbuild": __version__,
            "drivers": sorted(self._drivers),
            "programs": {name: program["folder"] for name, program in self._programs.items()},
        }
        self._write(INDEX, json.dumps(index, indent=1).encode())
        self._write("__init__.py", self._init(_INIT))
        self._write("__init__.pyi", stubs.render(self._signatures).encode())
        self._write("py.typed", b"")

    def watch(self, record: dict[str, Any]) -> None:
        """Make the finished package check its inputs whenever it is imported; see `clcbuild.project.freshness`."""
        self._write("__init__.py", self._init(_WATCHING_INIT))
        self._write("_freshness.py", Path(freshness.__file__).read_bytes())
        self._write(freshness.RECORD, json.dumps(record).encode())
        self._write(".gitignore", b"*\n")

    def _added_modules(self) -> dict[str, Path]:
        drivers = {f"driver_{kind}.py": each.driver for kind, each in self._drivers.items() if each.driver}
        parts = {path.name: path for each in self._drivers.values() for path in each.driver_modules}
        return self._modules | drivers | parts

    def _init(self, template: str) -> bytes:
        names = (name.removesuffix(".py") for name in ["programs", *sorted(self._added_modules())])
        return template.format(modules=", ".join(names)).encode()

    def _write(self, name: str, content: bytes) -> None:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _merge_signatures(built: Built) -> dict[str, Signature]:
    """Every kernel that any arch has. One call must suit all the binaries that can be launched."""
    merged: dict[str, tuple[Signature, Binary]] = {}
    for binary in sorted(built.binaries, key=lambda binary: not _must_agree(binary.spec.target)):
        for signature in binary.signatures:
            first, owner = merged.setdefault(signature.name, (signature, binary))
            if first == signature:
                continue
            if _without_findings(first) == _without_findings(signature):
                merged[signature.name] = _common_findings(first, signature), owner
            elif not _must_agree(binary.spec.target):
                merged[signature.name] = first.as_declared(), owner
            else:
                raise BuildError(
                    f"{built.variant}: the kernel {signature.name!r} must have one signature, but has\n"
                    f"  {first.declaration()} for {owner.spec} and\n"
                    f"  {signature.declaration()} for {binary.spec}"
                )
    return {name: _with_records(signature, built.records.get(name, ())) for name, (signature, _) in merged.items()}


def _must_agree(target: Target) -> bool:
    """A device that compiles the source itself has a signature of its own, which only its driver can check."""
    return target.driver is not None and not target.compiles_on_device


def _details(binary: Binary, signature: Signature, merged: Signature) -> Mapping[str, Any]:
    """A binary that need not agree says if its kernel has other parameters than those that calls are read with."""
    details = binary.details.get(signature.name, {})
    if _must_agree(binary.spec.target):
        return details
    differs = _without_findings(signature) != _without_findings(_with_records(merged, [""] * len(merged.parameters)))
    return {**details, "differs": True} if differs else details


def _without_findings(signature: Signature) -> Signature:
    """Without what the compiler found out from the kernel's body, which may differ between archs."""
    parameters = signature.as_declared().parameters
    return signature._replace(parameters=tuple(each._replace(pixels="") for each in parameters))


def _common_findings(one: Signature, other: Signature) -> Signature:
    columns = zip(one.parameters, other.parameters, _without_findings(one).parameters, strict=True)
    return one._replace(parameters=tuple(first if first == second else bare for first, second, bare in columns))


def _with_records(signature: Signature, records: Sequence[str]) -> Signature:
    pairs = zip(signature.parameters, records, strict=False)  # Run-time defines come last, and have none.
    own = tuple(each._replace(record=record) if layouts.is_wanted(each) else each for each, record in pairs)
    return signature._replace(parameters=own + signature.parameters[len(own) :])
