"""The operating system and processor that this interpreter loads native code for."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from .binaries import Binary
from .errors import DeviceError

if TYPE_CHECKING:
    import ctypes

__all__ = ["arch_name", "cache_folder", "load_library", "machine", "system"]


_SYSTEMS = {"win32": "windows", "darwin": "macos"}
_MACHINES = {"x86_64": "x86-64", "amd64": "x86-64", "arm64": "aarch64"}


def system() -> str:
    """`linux`, `windows` or `macos`, or else `sys.platform`."""
    return _SYSTEMS.get(sys.platform, sys.platform)


def machine() -> str:
    """`x86-64` or `aarch64`, or else the system's own word."""
    import platform

    # Windows on Arm reports the hardware even to an emulated x86-64 interpreter.
    name = "amd64" if "(AMD64)" in sys.version else platform.machine().lower()
    return _MACHINES.get(name, name) + ("" if sys.maxsize > 1 << 32 else "-32bit")


def arch_name(system: str, processor: str) -> str:
    """The name under which a library is built. Those for Linux have no prefix."""
    return processor if system == "linux" else f"{system}-{processor}"


def cache_folder() -> str:
    """`CLCBUILD_CACHE_DIR`, or else clcbuild's among the user's caches. It is relative if the user has no home."""
    if chosen := os.environ.get("CLCBUILD_CACHE_DIR"):
        return os.path.abspath(os.path.expanduser(chosen))
    if sys.platform == "win32":
        return os.path.join(os.environ.get("LOCALAPPDATA", ""), "clcbuild", "clcbuild", "Cache")
    usual = os.path.expanduser("~/Library/Caches" if sys.platform == "darwin" else "~/.cache")
    return os.path.join(os.environ.get("XDG_CACHE_HOME", "").strip() or usual, "clcbuild")


def load_library(binary: Binary) -> ctypes.CDLL:
    """Load a binary that is a native library for this machine."""
    import ctypes

    content = binary.read()
    try:
        return ctypes.CDLL(_unused_spelling(binary) if os.path.isfile(binary.path) else _extracted(binary, content))
    except OSError as error:
        raise DeviceError(f"cannot load {binary.path}: {error}") from error


def _extracted(binary: Binary, content: bytes) -> str:
    """A copy that only this user can change, for one that is in a zip file or only in memory."""
    name = os.path.basename(binary.path)
    if hasattr(os, "memfd_create") and os.path.isdir("/proc/self/fd"):
        path = f"/proc/self/fd/{os.memfd_create(name)}"  # It stays open, so that no other library gets this path.
    else:
        import atexit
        import shutil
        import tempfile

        path = os.path.join(folder := tempfile.mkdtemp(prefix="clcbuild-"), name)
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with open(path, "wb") as file:
        file.write(content)
    return path


def _unused_spelling(binary: Binary) -> str:
    """A path for each build that this process sees: the loader answers a path that it knows with the old library."""
    # Kept on `sys`, since the package's own modules are new after it is imported again.
    builds: list[int] = vars(sys).setdefault("_clcbuild_libraries", {}).setdefault(binary.path, [])
    if binary.crc32 not in builds:
        builds.append(binary.crc32)
    folder, name = os.path.split(binary.path)
    return os.path.join(folder, *[os.curdir] * builds.index(binary.crc32), name)
