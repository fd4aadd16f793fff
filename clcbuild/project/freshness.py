"""Tells whether a build's inputs have changed. A package that is built in its source tree gets a copy of this.

It uses only the standard library, since clcbuild may have been installed only for the build.
"""

import contextlib
import functools
import glob
import hashlib
import os
import sys
from collections.abc import Iterable
from typing import Any

RECORD = "_inputs.json"
_MARKS = ("_clcbuild.json", "pyvenv.cfg", "conda-meta", "CMakeCache.txt")


def observe(root: str, files: Iterable[str], patterns: Iterable[str]) -> dict[str, Any]:
    """The content of each file and the matches of each pattern, with paths from `root`."""
    return {
        "files": {name: checksum(os.path.join(root, name)) for name in files},
        "patterns": {pattern: matches(root, pattern) for pattern in patterns},
    }


def changes(root: str, record: dict[str, Any]) -> list[str]:
    """The files and patterns that are no longer as `observe` recorded them."""
    now = observe(root, record["files"], record["patterns"])
    return [key for kind, states in now.items() for key in states if states[key] != record[kind][key]]


def matches(root: str, pattern: str) -> list[str]:
    """What a glob pattern finds. `**` and a last `*` pass over what builds leave behind."""
    names = sorted(glob.glob(pattern, root_dir=root, recursive=True))
    if "**" not in pattern and not pattern.endswith("*"):
        return names
    start = len(os.path.dirname(pattern.partition("*")[0]))

    @functools.cache
    def is_passed_over(path: str) -> bool:
        parent = os.path.dirname(path)
        return len(path) > start and parent != path and (is_passed_over(parent) or holds_copies(root, path))

    return [name for name in names if not is_passed_over(name)]


def holds_copies(root: str, folder: str) -> bool:
    """Whether a folder is a build tree, an environment, a generated package or Python's cache."""
    parent, name = os.path.split(folder)
    if name == "__pycache__" or (name.startswith("lib") and os.path.basename(parent) == "build"):
        return True
    path = os.path.join(root, folder)
    return os.path.isdir(path) and any(os.path.exists(os.path.join(path, mark)) for mark in _MARKS)


def table_state(root: str) -> str | None:
    """`[tool.clcbuild]` as text that comments, layout and the other tables do not change."""
    import json
    import tomllib

    try:
        with open(os.path.join(root, "pyproject.toml"), encoding="utf-8-sig") as file:
            return json.dumps(tomllib.loads(file.read())["tool"]["clcbuild"], sort_keys=True, default=str)
    except (OSError, ValueError, KeyError, TypeError):
        return None


def checksum(path: str) -> str | None:
    """None unless there is a regular file to read. A device or a pipe may never end."""
    if os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            state = hashlib.sha256()
            while block := file.read(1 << 16):  # `file_digest` clears a buffer of 256 KiB for each file.
                state.update(block)
            return state.hexdigest()
    return None


def refresh(name: str, folder: str) -> dict[str, Any] | None:
    """Bring the package `name` up to date if an input has changed, or refuse to import it.

    If its programs can be compiled as they are used, this returns the project to compile them from: its `root`, the
    `targets` that replace its own, and the programs that are `unchanged`. A later release's runtime may get that.
    """
    import json

    if getattr(sys, "frozen", False) or not os.path.isdir(folder):
        return None  # It was frozen, or put in a zip file.
    with open(os.path.join(folder, RECORD), "rb") as file:
        record = json.load(file)
    root = os.path.normpath(os.path.join(folder, record["root"]))
    if not os.path.exists(os.path.join(root, "pyproject.toml")):
        return None  # It was copied out of its project.
    changed, is_redirected = _changed(root, record), bool(os.environ.get("CLCBUILD_DEVICE", "").strip())
    if not changed and not is_redirected:
        return None
    import importlib.util

    stale = f"{name} is out of date, because {changed[0]} has changed" if changed else f"{name} is of another release"
    if importlib.util.find_spec("clcbuild") is None:
        if not changed:
            return None
        raise ImportError(
            f"{stale}. Install clcbuild to have it rebuilt on import (`uv add --dev clcbuild`), "
            f"or install {root} again (`uv sync --reinstall`)"
        )
    targets = os.environ.get("CLCBUILD_TARGETS") or record["targets"]
    project = {"root": root, "targets": targets, "unchanged": _unchanged(changed, record)}
    if getattr(importlib.import_module("clcbuild"), "_has_runtime", lambda _: False)(record["runtime"]):
        return project
    _rebuild(root, folder, targets, stale)
    return project | {"unchanged": []} if is_redirected else None


def _changed(root: str, record: dict[str, Any]) -> list[str]:
    changed = changes(root, record)
    # An installed file goes away with an isolated build's environment, which is no change.
    changed += [path for path, state in record["installed"].items() if checksum(path) not in (state, None)]
    whole, table = record["pyproject"]
    if checksum(os.path.join(root, "pyproject.toml")) != whole and (table is None or table_state(root) != table):
        changed.append("pyproject.toml")
    return changed


def _unchanged(changed: list[str], record: dict[str, Any]) -> list[str]:
    """A change to the table, or to what a pattern matches, may concern any program."""
    if "pyproject.toml" in changed or not record["files"].keys() >= set(changed):
        return []
    places = {place for place, path in enumerate(record["files"]) if path in changed}
    return [program for program, own in record["programs"].items() if places.isdisjoint(own)]


def _rebuild(root: str, folder: str, targets: str, stale: str) -> None:
    """All of it, with the runtime of the clcbuild that is installed."""
    import importlib
    import subprocess

    command = [sys.executable, "-P", "-m", "clcbuild", "build", root, "--output", folder, "--watch"]
    environment = {**os.environ, "CLCBUILD_TARGETS": targets}
    result = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise ImportError(f"{stale}, and rebuilding it failed:\n{result.stderr}")
    sys.stderr.write(result.stderr)
    importlib.invalidate_caches()
