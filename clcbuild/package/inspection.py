"""`clcbuild inspect`: what the generated packages in a wheel or a folder hold."""

from __future__ import annotations

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from clcbuild import is_configured
from clcbuild.errors import BuildError
from clcbuild.execution.columns import table
from clcbuild.project.hooks import packaging_warning
from clcbuild.runtime import INDEX
from clcbuild.runtime.variants import read_signature
from clcbuild.target import Target

_RESOURCES = {"registers": "registers", "local_bytes": "local", "private_bytes": "private", "spills": "spilled"}


def describe(path: Path, targets: Mapping[str, Target]) -> dict[str, Any]:
    """The report, as JSON values."""
    folders: list[Path | zipfile.Path]
    if path.is_dir():
        folders = [index.parent for index in sorted(path.rglob(INDEX))]
        names = [".".join(Path(str(folder)).relative_to(path).parts) or path.resolve().name for folder in folders]
    elif zipfile.is_zipfile(path):
        wheel = zipfile.ZipFile(path)
        found = [name.removesuffix(INDEX) for name in wheel.namelist() if name.endswith(f"/{INDEX}")]
        folders = [zipfile.Path(wheel, name) for name in found]
        names = [name.strip("/").replace("/", ".") for name in found]
    else:
        raise BuildError(f"{path} is neither a wheel nor a folder")
    if not folders:
        problem = packaging_warning(Path()) if is_configured() else None
        raise BuildError("\n".join(filter(None, [f"{path} holds no package that clcbuild generated", problem])))
    try:
        return {"packages": [_package(name, folder, targets) for name, folder in zip(names, folders, strict=True)]}
    except (ValueError, KeyError, TypeError, AttributeError, zipfile.BadZipFile) as error:
        raise BuildError(f"{path} is damaged, or was built by another version of clcbuild: {error!r}") from error


def _package(name: str, folder: Path | zipfile.Path, targets: Mapping[str, Target]) -> dict[str, Any]:
    index = json.loads((folder / INDEX).read_bytes())
    programs = [
        {
            "name": program,
            "variant": variant["choice"],
            "runtime_defines": variant["runtime_defines"],
            "kernels": {name: read_signature(text).declaration() for name, text in variant["kernels"].items()},
            "binaries": [_binary(entry, folder / place, targets) for entry in variant["binaries"]],
        }
        for program, place in index["programs"].items()
        for variant in json.loads((folder / place / "program.json").read_bytes())
    ]
    on_demand = index.get("on_demand", [])
    return {"name": name, "clcbuild": index["clcbuild"], "programs": programs, "on_demand": on_demand}


def _binary(entry: dict[str, Any], folder: Path | zipfile.Path, targets: Mapping[str, Target]) -> dict[str, Any]:
    content = (folder / entry["file"]).read_bytes()
    if zlib.crc32(content) != entry["crc32"]:
        raise BuildError(f"{folder / entry['file']} is damaged")
    target = targets.get(entry["target"])
    measured = target.resources(content) if target else {}
    kernels = {
        name: {key: value for key, value in {**details, **measured.get(name, {})}.items() if key in _RESOURCES}
        for name, details in entry["kernels"].items()
    }
    spec = f"{entry['target']}:{entry['arch']}"
    return {"spec": spec, "file": entry["file"], "size": len(content), "kernels": kernels}


def render(report: Mapping[str, Any]) -> Iterator[str]:
    """The report as tables. A dash is a figure that only the GPU's driver will know, or that does not apply."""
    for package in report["packages"]:
        if package["on_demand"]:
            yield f"{package['name']} holds the sources of: {', '.join(package['on_demand'])}\n"
        for program in package["programs"]:
            choice = ", ".join(f"{key}={value!r}" for key, value in program["variant"].items())
            yield f"{package['name']}.{program['name']}" + (f" ({choice})" if choice else "")
            if program["runtime_defines"]:
                yield f"  run-time defines: {', '.join(program['runtime_defines'])}"
            for name, declaration in program["kernels"].items():
                yield f"  {declaration}"
                rows = [
                    [binary["spec"], *(used.get(key, "-") for key in _RESOURCES), binary["size"]]
                    for binary in program["binaries"]
                    if (used := binary["kernels"].get(name)) is not None
                ]
                yield from (f"    {line}" for line in table([["arch", *_RESOURCES.values(), "file size"], *rows]))
            yield ""
