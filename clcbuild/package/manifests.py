"""What the runtime is told of a built variant, and of a program that it may have compiled."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from clcbuild import runtime
from clcbuild.codegen.pipeline import Binary, Built
from clcbuild.errors import BuildError
from clcbuild.execution.cache import digest, digest_of_files
from clcbuild.frontend import layouts
from clcbuild.project import freshness
from clcbuild.project.plan import Variant
from clcbuild.project.registry import Registry
from clcbuild.runtime.abi import Signature
from clcbuild.runtime.variants import common_signature, disagreement
from clcbuild.target import Target


def binary_entry(binary: Binary, file: str, merged: Mapping[str, Signature]) -> dict[str, Any]:
    """What `clcbuild.runtime.binaries.Binary` takes. `merged` are the variant's `signatures`."""
    target, arch = binary.spec.target, binary.spec.arch
    return {
        "target": target.name,
        "arch": arch.name,
        "also_runs_on": arch.also_runs_on,
        "device_kind": target.device_kind,
        "file": file,
        "crc32": zlib.crc32(binary.content),
        "kernels": {each.name: _details(binary, each, merged[each.name]) for each in binary.signatures},
    }


def signatures(built: Built) -> dict[str, Signature]:
    """Every kernel that any arch has. One call must suit all the binaries that can be launched."""
    merged: dict[str, tuple[Signature, Binary]] = {}
    for binary in sorted(built.binaries, key=lambda binary: not _must_agree(binary.spec.target)):
        for signature in binary.signatures:
            first, owner = merged.setdefault(signature.name, (signature, binary))
            if common := _common(first, signature, binary.spec.target):
                merged[signature.name] = common, owner
            elif not _must_agree(binary.spec.target):
                merged[signature.name] = first.as_declared(), owner
            else:
                problem = disagreement(first, f" for {owner.spec}", signature, f" for {binary.spec}")
                raise BuildError(f"{built.variant}: {problem}")
    return {name: signature for name, (signature, _) in merged.items()}


def _common(merged: Signature, signature: Signature, target: Target) -> Signature | None:
    """The structs of a target that need not agree have no say in what calls may pass."""
    if not _must_agree(target):
        signature = layouts.recorded(signature, (each.record for each in merged.parameters))
    return common_signature(merged, signature)


def _must_agree(target: Target) -> bool:
    """A device that compiles the source itself has a signature of its own, which only its driver can check."""
    return target.driver is not None and not target.compiles_on_device


def _details(binary: Binary, signature: Signature, merged: Signature) -> Mapping[str, Any]:
    """A binary that need not agree says if its kernel has other parameters than those that calls are read with."""
    details = binary.details.get(signature.name, {})
    if _must_agree(binary.spec.target) or _common(merged, signature, binary.spec.target):
        return details
    return {**details, "differs": True}


def family_entry(variants: Sequence[Variant], registry: Registry) -> dict[str, Any]:
    """What `clcbuild.runtime.families.Family` takes, apart from the recipe."""
    first = variants[0]
    targets: dict[str, list[str]] = {}
    archs: dict[str, list[str]] = {}
    for text in first.family.targets:
        for spec in registry.resolve([text], first.family.target_tables):
            kind, name = spec.target.device_kind, spec.target.name
            targets.setdefault(kind, []).append(name if name == text.strip() else str(spec))
            archs.setdefault(kind, []).append(spec.arch.name)
    return {
        "choices": [dict(variant.choice) for variant in variants if variant.specs],
        "runtime_defines": dict(first.runtime_defines),
        "on_demand": first.family.on_demand,
        "targets": {kind: list(dict.fromkeys(specs)) for kind, specs in targets.items()},
        "archs": archs,
    }


def added_modules(installed: Iterable[Target], driven: Iterable[Target]) -> dict[str, Path]:
    """By file name, what goes beside the runtime's own modules in a package with the drivers of `driven`."""
    modules = {path.name: path for target in installed for path in target.wheel_modules}
    for target in driven:
        if target.driver:
            modules[f"driver_{target.device_kind}.py"] = target.driver
            modules |= {path.name: path for path in target.driver_modules}
    return modules


def runtime_digest(installed: Sequence[Target]) -> str:
    """Code that is compiled later suits a package only if the compiler would have given it the same runtime."""
    own = added_modules(installed, installed).values()
    return digest(*map(digest_of_files, [Path(runtime.__file__).parent, Path(freshness.__file__), *own]))
