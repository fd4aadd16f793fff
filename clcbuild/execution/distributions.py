"""What is installed, and cheap tests of whether that has changed."""

import functools
import os
import sys
import zlib
from collections.abc import Iterator
from typing import Any

from clcbuild.execution import stamps
from clcbuild.execution.cache import Cache

_TOOLS = ("ziglang", "llvmlite")


@functools.cache
def stamp(path: tuple[str, ...]) -> int:
    """Of the names and versions of those in these folders, as this process first found them. Any may be a plugin."""
    return zlib.crc32(ascii(sorted({name for folder in path for name in _metadata_in(folder)})).encode())


def plugins() -> list[tuple[str, str, str, str | None]]:
    """The `name`, `value`, `module` and `attr` of each entry point in our group, in order."""
    return _findings()["plugins"]  # type: ignore[no-any-return]


def tool_versions() -> dict[str, str]:
    return _findings()["versions"]  # type: ignore[no-any-return]


def _findings() -> dict[str, Any]:
    """Those of `importlib.metadata`, which takes a tenth of a small build to load and to ask. So they are cached."""
    if sum(hasattr(finder, "find_distributions") for finder in sys.meta_path) > 1:
        return _find()  # That finder may look anywhere.
    files = list(_deciding_files())
    cache, state = Cache(), (files, stamps.of_trees(files))
    key = f"{zlib.crc32(ascii(state).encode()):08x}-installed"
    known_state, found = cache.get(key) or (None, {})
    if known_state != state:
        cache.put(key, (state, found := _find()))
    return found


def _deciding_files() -> Iterator[str]:
    for place in (str(each) or os.curdir for each in sys.path):
        if os.path.isfile(place):  # A zip file.
            yield place
        yield from (os.path.join(place, name, "entry_points.txt") for name in _metadata_in(place))


def _find() -> dict[str, Any]:
    from importlib import metadata

    entries = sorted(metadata.entry_points(group="clcbuild"), key=lambda entry: (entry.name, entry.value))
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _TOOLS}
    return {
        "plugins": [(entry.name, entry.value, entry.module, entry.attr) for entry in entries],
        "versions": {name: distribution.version for name, distribution in found.items() if distribution},
    }


def _metadata_in(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info", "EGG-INFO"))]
    except OSError:
        return []
