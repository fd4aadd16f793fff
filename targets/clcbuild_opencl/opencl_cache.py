"""Keeps what a driver has compiled on disk. It is disposable: any fault in it is a miss.

A driver runs what it is given, so entries are read only from a folder that no other user can write.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat

from clcbuild.runtime import host

SIZE_LIMIT = 512 << 20
_CHECKSUM_SIZE = hashlib.sha256().digest_size


def read(key: str) -> bytes | None:
    try:
        with open(path := os.path.join(_private_folder(), key), "rb") as file:
            checksum, content = file.read(_CHECKSUM_SIZE), file.read()
    except OSError:
        return None
    if checksum != _checksum(key, content):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # Trimming drops the entries that were used longest ago.
    return content


def write(key: str, content: bytes) -> None:
    with contextlib.suppress(OSError):
        path = os.path.join(folder := _private_folder(), key)
        partial = f"{path}.{os.urandom(8).hex()}"
        try:
            with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(_checksum(key, content) + content)
            os.replace(partial, path)
        except OSError:
            os.unlink(partial)
        _trim(folder)


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _trim(folder: str) -> None:
    with os.scandir(folder) as entries:
        newest_first = sorted(entries, key=lambda entry: -entry.stat().st_mtime)
    kept = 0
    for entry in newest_first:
        kept += entry.stat().st_size
        if kept > SIZE_LIMIT:
            os.unlink(entry.path)


def _private_folder() -> str:
    """It lies among the build cache's buckets, so that `clcbuild cache` counts and cleans it with them."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    if not os.path.isabs(root := host.cache_folder()):  # There is no home folder.
        raise FileNotFoundError(root)
    os.makedirs(root, 0o700, exist_ok=True)
    for folder in (entries := os.path.join(root, f"entries-{user}"), os.path.join(entries, "o")):
        with contextlib.suppress(FileExistsError):
            os.mkdir(folder, 0o700)
        status = os.lstat(folder)
        if os.name == "posix" and (status.st_uid != user or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)):
            raise PermissionError(folder)
    return folder
