"""Tells cheaply whether what is installed has changed, for the answers that come straight from the cache."""

import functools
import os
import zlib


@functools.cache
def stamp(path: tuple[str, ...]) -> int:
    """Of the names and versions of those in these folders, as this process first found them. Any may be a plugin."""
    return zlib.crc32(ascii(sorted({name for folder in path for name in _metadata_in(folder)})).encode())


def _metadata_in(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info"))]
    except OSError:
        return []
