"""Keeps a hook's whole result, so that building an unchanged project again needs no plan and loads no plugin.

The project, and the tools of an isolated build, are in new folders each time, so only content and names count.
"""

from __future__ import annotations

import functools
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from clcbuild.execution import distributions, stamps
from clcbuild.execution.cache import Cache, digest, digest_of_files
from clcbuild.project import freshness
from clcbuild.project.settings import Settings

#: A larger package would push much else out of the cache.
_MOST_BYTES = 32 << 20
_VARIABLES = ("CLCBUILD_CLANG", "CLCBUILD_TARGETS", "SOURCE_DATE_EPOCH", "ARCHFLAGS")


class Inputs(NamedTuple):
    """Where a program's files are."""

    sources: Sequence[Path]
    include_dirs: Sequence[Path]
    overrides: Sequence[Path]


class Kept(NamedTuple):
    files: Mapping[str, bytes]
    result: Mapping[str, Any]
    """The fields of its `clcbuild.build.Result`."""
    platform_tag: str
    inputs: Sequence[Inputs]


class KeptBuilds:
    """Those of a project's settings. `place` is where the package is in the source tree, or empty for a wheel's."""

    def __init__(self, settings: Settings, root: Path, place: str) -> None:
        self._root, self._cache = root, Cache()
        environment = [os.environ.get(name) for name in _VARIABLES]
        machine = sysconfig.get_platform(), sysconfig.get_config_var("HOST_GNU_TYPE")
        self._key = digest("hook result", settings, place, environment, machine, distributions.stamp(tuple(sys.path)))

    def find(self) -> Kept | None:
        entry = self._cache.get(self._key)
        if entry is None or freshness.changes(str(self._root), entry["kept"].result["observed"]):
            return None
        if not all(_is_as_it_was(tool, *known) for tool, known in entry["tools"].items()):
            return None
        kept: Kept = entry["kept"]
        inputs = [Inputs(*([self._root / path for path in paths] for paths in each)) for each in kept.inputs]
        observed = kept.result["observed"] | {"root": str(self._root)}
        files = tuple(os.path.join(self._root, path) for path in kept.result["inputs"])
        return kept._replace(inputs=inputs, result={**kept.result, "observed": observed, "inputs": files})

    def keep(self, kept: Kept) -> None:
        if sum(map(len, kept.files.values())) > _MOST_BYTES:
            return
        observed, within = kept.result["observed"], os.path.join(self._root, "")

        def relative(path: object) -> str:
            return str(path).removeprefix(within) if path != self._root else os.curdir

        observed = observed | {"files": {relative(path): state for path, state in observed["files"].items()}}
        result = {**kept.result, "observed": observed, "inputs": list(map(relative, kept.result["inputs"]))}
        inputs = [Inputs(*([Path(relative(path)) for path in paths] for paths in each)) for each in kept.inputs]
        tools = {tool: (_place_of(tool), *_state_of(tool)) for tool in _named(kept.result["tools"])}
        self._cache.put(self._key, {"kept": kept._replace(result=result, inputs=inputs), "tools": tools})
        self._cache.trim()


def _named(tools: Iterable[str]) -> Iterator[str]:
    """Each by its package's name if it is one, or else by its path. Zig's version is among the distributions'."""
    plugins = (module.partition(".")[0] for _, _, module, _ in distributions.plugins())
    packages = {_place_of(name): name for name in ("clcbuild", "clcbuild_libclc", *plugins)}
    return (packages.get(tool, tool) for tool in tools if os.path.dirname(tool) != _place_of("ziglang"))


def _place_of(tool: str) -> str:
    spec = importlib.util.find_spec(tool) if tool.isidentifier() else None
    return os.path.dirname(spec.origin) if spec and spec.origin else tool


def _is_as_it_was(tool: str, place: str, stamp: int, content: object) -> bool:
    """Files that are still in their place, and have not been written, need not be read."""
    return (_place_of(tool) == place and stamps.of_trees([place]) == stamp) or _content_of(tool) == content


@functools.cache
def _state_of(tool: str) -> tuple[int, object]:
    """The stamp comes first, so that it is never newer than the content."""
    return stamps.of_trees([_place_of(tool)]), _content_of(tool)


def _content_of(tool: str) -> object:
    place = _place_of(tool)
    if os.path.isdir(place):
        return digest_of_files(Path(place))
    return os.path.exists(place) and (os.path.getsize(place), os.path.getmtime(place))
