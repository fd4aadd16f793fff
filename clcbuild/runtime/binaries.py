"""The loadable images in a generated package."""

from __future__ import annotations

import functools
import os
import sys
import zlib
from collections.abc import Iterable
from typing import Any

from .errors import DeviceError

IS_FROZEN: bool = getattr(sys, "frozen", False)
#: The zip file that the package was imported from, if any.
ARCHIVE: str | None = getattr(__spec__.loader, "archive", None)
REMEDY = (
    f"freeze the program with its files, as PyInstaller does with --collect-all {__name__.partition('._runtime')[0]}"
    if IS_FROZEN
    else "reinstall the package, or restart Python if it has just been replaced"
)


def read_file(path: str) -> bytes:
    """One of the package's own."""
    if ARCHIVE:
        return __spec__.loader.get_data(os.path.relpath(path, ARCHIVE))  # type: ignore[union-attr,no-any-return]
    with open(path, "rb") as file:
        return file.read()


def read_json(*path: str) -> Any:
    import json

    try:
        return json.loads(read_file(os.path.join(*path)))
    except (OSError, ValueError) as error:
        raise DeviceError(f"cannot read {os.path.join(*path)}: {error}; {REMEDY}") from error


def read_checked(path: str, crc32: int) -> bytes:
    try:
        content = read_file(path)
    except OSError as error:
        raise DeviceError(f"cannot read {path}: {error.strerror or 'it is missing'}; {REMEDY}") from error
    # A freezer may strip or sign a native library.
    if zlib.crc32(content) != crc32 and not (IS_FROZEN and path.endswith((".so", ".dylib", ".dll"))):
        raise DeviceError(f"{path} is damaged; {REMEDY}")
    return content


class Binary:
    """One variant of one program, built for one arch."""

    def __init__(self, folder: str, entry: dict[str, Any]) -> None:
        self.target: str = entry["target"]
        self.arch: str = entry["arch"]
        self.spec = f"{self.target}:{self.arch}"
        self.also_runs_on: list[str] = entry["also_runs_on"]
        self.device_kind: str = entry["device_kind"]
        self.kernels: dict[str, dict[str, Any]] = entry["kernels"]
        """By kernel, the details that its target recorded."""
        self.path: str = os.path.join(folder, entry["file"])
        self.crc32: int = entry["crc32"]

    @functools.cached_property
    def header(self) -> bytes:
        """Its first bytes, from which a driver tells its format."""
        return self.read()[:64]

    def read(self) -> bytes:
        """Its bytes, checked, so that a damaged file never reaches a driver."""
        return read_checked(self.path, self.crc32)


def fitting(binaries: Iterable[Binary], target: str, arch: str) -> list[Binary]:
    """A target's binaries that run on an arch: its own first, and then those that serve the fewest others."""
    built = (each for each in binaries if each.target == target and arch in ("", each.arch, *each.also_runs_on))
    return sorted(built, key=lambda binary: (binary.arch != arch, len(binary.also_runs_on))) if arch else list(built)
