"""The little that a build needs to know of what is installed.

`importlib.metadata` tells the same, but importing and asking it takes a tenth of the time from a text to its result.
"""

import functools
import os
import sys
import zlib
from collections.abc import Iterator


def installed() -> dict[str, str]:
    """Each one's folder of metadata, by its normalised name. The first on the path hides the others."""
    found: dict[str, str] = {}
    for folder in sys.path:
        for entry in _metadata_in(folder or os.curdir):
            name = entry.rpartition(".")[0].partition("-")[0].lower().replace(".", "_")
            found.setdefault(name, os.path.join(folder, entry))
    return found


def _metadata_in(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info"))]
    except OSError:
        return []


def version(name: str) -> str:
    return os.path.splitext(os.path.basename(installed()[name]))[0].partition("-")[2].partition("-")[0]


def entry_points(group: str) -> Iterator[tuple[str, str]]:
    """The name and the value of each."""
    for folder in installed().values():
        try:
            with open(os.path.join(folder, "entry_points.txt"), encoding="utf-8") as file:
                text = file.read()
        except OSError:
            continue
        section = ""
        for line in map(str.strip, text.splitlines() if group in text else ()):
            if line.startswith("["):
                section = line.strip("[]")
            elif section == group and "=" in line and not line.startswith("#"):
                name, _, value = line.partition("=")
                yield name.strip(), value.partition("[")[0].strip()  # Extras may follow.


@functools.cache
def stamp(path: tuple[str, ...]) -> int:
    """Of the names and versions of those in these folders, as this process first found them. Any may be a plugin."""
    return zlib.crc32(ascii(sorted({name for folder in path for name in _metadata_in(folder)})).encode())
