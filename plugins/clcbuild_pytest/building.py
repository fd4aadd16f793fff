"""Builds kernels into a temporary package and imports it."""

from __future__ import annotations

import functools
import importlib.util
import itertools
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from clcbuild.build import Registry, Resources, build_package, read_settings
from clcbuild.runtime.devices import Device, DeviceError
from clcbuild.target import DerivedTarget, Target

_numbers = itertools.count()


@functools.cache
def installed() -> Registry:
    return Registry()


def import_package(folder: Path) -> ModuleType:
    """Import a generated package under a name of its own."""
    return _import_file(Path(folder, "__init__.py"))


def _import_file(path: Path) -> ModuleType:
    name = f"clcbuild_generated_{next(_numbers)}"
    spec = importlib.util.spec_from_file_location(name, path, submodule_search_locations=[str(path.parent)])
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def build_files(
    folder: Path, files: Mapping[str, str | bytes], registry: Registry, table: Mapping[str, Any]
) -> ModuleType:
    """Write `files` below `folder`, and build them with these keys (`include_dirs` stands for `include-dirs`)."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    keys = {"sources": ["*.cl"]} | {key.replace("_", "-"): value for key, value in table.items()}
    # A library that is loaded stays loaded, so each build needs a path of its own.
    output = folder / f"kernels_{next(_numbers)}"
    build_package(read_settings(keys), folder, output, Resources(registry))
    return import_package(output)


def devices_of(target: Target, archs: Sequence[str] = ()) -> list[Device]:
    """This machine's devices that a target's driver opens, for a package with `archs`."""
    return _open(target.driver, tuple(archs)) if target.driver else []


@functools.cache
def _open(path: Path, archs: tuple[str, ...]) -> list[Device]:
    driver = vars(_import_file(path))
    try:
        return list(driver["open_devices_for"](archs) if "open_devices_for" in driver else driver["open_devices"]())
    except DeviceError:
        return []


def available_devices() -> dict[str, str]:
    """The name of each usable device that runs code which clcbuild compiles, with the target spec for it."""
    targets = installed().targets.values()
    compiling = {target.device_kind for target in targets if target.compiles_on_device}
    ours = (target for target in targets if target.device_kind not in compiling)
    return {device.name: device.spec for target in ours for device in devices_of(target)}


def derived_devices(name: str) -> dict[str, str]:
    """The same for those that are used only on request, by a name such as `emulator:sm_80`, `opencl` or `opencl:1`."""
    target = installed().targets.get(name.partition(":")[0])
    if target and target.compiles_on_device:
        return {device.name: device.spec for device in devices_of(target) if name in (device.name, target.name)}
    if not isinstance(target, DerivedTarget):
        return {}
    archs = [spec.arch.name for spec in installed().resolve([name], {})]
    return {device.name: device.spec for device in devices_of(target, archs)}
