"""What a package holds of an `on-demand` program, for `clcbuild.runtime.package_demand`."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clcbuild.codegen.pipeline import Binary
from clcbuild.errors import BuildError
from clcbuild.execution.cache import digest
from clcbuild.package import manifests
from clcbuild.project import recipes
from clcbuild.project.plan import Variant
from clcbuild.project.registry import Registry
from clcbuild.runtime import ON_DEMAND, SOURCES


class Shipped(NamedTuple):
    files: dict[str, bytes]
    """By their paths in the package. Programs share those of the same content."""
    inputs: list[Path]
    source_kinds: set[str]
    """The kinds of device whose drivers can compile it."""


def ship(variants: Sequence[Variant], read: Iterable[str], folder: str, package: str, registry: Registry) -> Shipped:
    """For the variants of the program in `folder`, and the files that clang read for them."""
    recipe, inputs = recipes.self_contained(variants, read, package)
    files, places, sources = {}, {}, []
    for name, content in recipe["files"].items():
        places[name] = digest(content)[:16], zlib.crc32(content)
        files[f"{SOURCES}/{places[name][0]}"] = content
    for binary in _for_drivers(variants[0], registry) if "generator" not in recipe["table"] else ():
        name = f"on-demand-{binary.spec.target.name}{binary.spec.target.suffix}"
        files[f"{folder}/{name}"] = binary.content
        sources.append(manifests.binary_entry(binary, name, {}))
    facts = manifests.family_entry(variants, registry) | {"recipe": recipe | {"files": places}, "sources": sources}
    del facts["choices"]  # They are in program.json.
    files[f"{folder}/{ON_DEMAND}"] = json.dumps(facts).encode()
    return Shipped(files, inputs, {entry["device_kind"] for entry in sources})


def _for_drivers(variant: Variant, registry: Registry) -> Iterator[Binary]:
    """The source without the variant's macros, for each driver that compiles."""
    blank = dataclasses.replace(variant, choice={}, defines=variant.family.defines)
    for target in registry.targets.values():
        if target.compiles_on_device and target.driver:
            spec = registry.resolve([target.name], variant.family.target_tables)[0]
            with contextlib.suppress(BuildError):  # Only clcbuild can follow an #include that a variant chooses.
                if embedded := spec.target.embed(blank, spec.arch):
                    yield Binary(spec, 0, embedded.content, (), {}, {})
