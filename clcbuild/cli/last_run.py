"""Answers a repeated command without planning or loading plugins, if nothing that it read or wrote has changed."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from clcbuild.execution import stamps
from clcbuild.execution.cache import Cache, digest
from clcbuild.project import freshness

if TYPE_CHECKING:
    from clcbuild.build import Result


class LastRun:
    """What one command line left behind in one folder."""

    def __init__(self, arguments: Iterable[str]) -> None:
        environment = sorted(
            item for item in os.environ.items() if item[0].startswith(("CLCBUILD_", "SOURCE_DATE_EPOCH"))
        )
        self._key = digest("last run", list(arguments), os.getcwd(), sys.path, environment, os.environ.get("PATH"))
        self._cache = Cache()

    def replay(self) -> bool:
        """Whether the output is up to date. If so, the build's warnings are shown again."""
        record: dict[str, Any] | None = self._cache.get(self._key)
        if record is None or record["stamps"] != _stamps(record["trees"]):
            return False
        inputs = record["inputs"]
        if freshness.changes(inputs["root"], inputs):
            return False
        sys.stderr.writelines(f"{warning}\n" for warning in record["warnings"])
        return True

    def record(self, result: Result, written: Iterable[str]) -> None:
        if result.repeatable:
            trees = [*result.tools, *written]
            record = {"trees": trees, "stamps": _stamps(trees), "inputs": result.observed, "warnings": result.warnings}
            self._cache.put(self._key, record)


def _stamps(trees: Iterable[str]) -> str:
    """Changes when a package is installed or removed, or a file in `trees` is written."""
    installed = [folder for folder in sys.path if folder and folder != os.getcwd()]
    names = [sorted(os.listdir(folder)) for folder in installed if os.path.isdir(folder)]
    return digest(names, stamps.of_trees(trees))
