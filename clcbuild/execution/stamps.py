"""Tells cheaply, without reading them, that tools or outputs are still the files that they were."""

import os
from collections.abc import Iterable, Iterator


def of_trees(trees: Iterable[str]) -> int:
    """Changes when a file in one of these folders, or one of these files, is written, added, renamed or removed."""
    # The change time moves even when an edit keeps the size and restores the modification time.
    statuses = (status for tree in trees for status in _statuses(tree))
    return hash(frozenset((each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in statuses))


def _statuses(path: str) -> Iterator[os.stat_result]:
    try:
        if not os.path.isdir(path):
            yield os.stat(path)
            return
        with os.scandir(path) as entries:
            for entry in entries:
                if not entry.is_dir():
                    yield entry.stat()
                elif entry.name != "__pycache__":
                    yield from _statuses(entry.path)
    except OSError:
        return  # What is missing changes the stamp by that.
