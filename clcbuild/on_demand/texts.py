"""`clcbuild.compile`, whose programs run on clcbuild's own copy of the runtime."""

from __future__ import annotations

import functools
import importlib.util
import operator
import os
import pickle
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from typing import TYPE_CHECKING, Any

from clcbuild import runtime
from clcbuild.on_demand import asking
from clcbuild.runtime.demand import Demand
from clcbuild.runtime.devices import Devices
from clcbuild.runtime.families import Family
from clcbuild.runtime.programs import Program

if TYPE_CHECKING:
    from clcbuild.runtime.device import Device

#: The keys that hold lists of strings. One string will do for them here.
_LISTS = ("sources", "targets", "include-dirs", "options", "overrides", "ignore-includes")


def compile(
    text: str | bytes, /, *, name: str = "source", files: Mapping[str, str | bytes] | None = None, **keys: Any
) -> Program:
    """A program from OpenCL C. It is checked now, built for a device at its first launch there, and cached on disk.

    `keys` are those of a program's table, with underscores, such as `defines={"N": 7}`. Messages call the text
    `NAME.cl`. Paths start at the working folder, or else among `files`, which has the content of each file by its path.
    An error in the program or the keys raises `BuildError`.
    """
    if not isinstance(text, str | bytes):
        hint = '; for a file, write compile("", sources=[path])' * isinstance(text, os.PathLike)
        raise TypeError(f"compile takes OpenCL C as a str, not {type(text).__name__}{hint}")
    if not isinstance(name, str) or not name or not name.isprintable() or {'"', "\\"} & set(name):
        raise ValueError(f"name must be a string without quotes, backslashes or line breaks, not {name!r}")
    recipe = {
        "name": name,
        "program": name,
        "table": _table(keys),
        "text": _as_bytes(text).decode(errors="surrogateescape"),
        "label": f"{name}.cl",
        "root": "" if files else _working_folder(),
        "files": {os.fspath(path): _as_bytes(content) for path, content in (files or {}).items()},
        "package": "",
    }
    program = _program(recipe, os.urandom(8))
    for variant in program._variants[:1]:
        variant.names  # noqa: B018  This is what finds its errors.
    return program


def _working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:  # It has been deleted, and most texts need nothing from it.
        return os.path.abspath(os.sep)


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode(errors="surrogateescape") if isinstance(content, str) else bytes(memoryview(content))


def _table(keys: Mapping[str, Any]) -> dict[str, Any]:
    table = _with_hyphens({key: _plain(value) for key, value in keys.items() if value is not None})
    if isinstance(own := table.get("target"), dict):
        table["target"] = {name: _with_hyphens(each) if isinstance(each, dict) else each for name, each in own.items()}
    return {key: [value] if key in _LISTS and isinstance(value, str) else value for key, value in table.items()}


def _with_hyphens(table: Mapping[str, Any]) -> dict[str, Any]:
    return {str(key).replace("_", "-"): value for key, value in table.items()}


def _plain(value: Any) -> Any:
    """As TOML would give it. What is neither that nor near it is refused with the other mistakes in a table."""
    if type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, str | os.PathLike):
        return str.__str__(os.fsdecode(value))
    if hasattr(type(value), "tolist"):  # NumPy's numbers and arrays.
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    if isinstance(value, int | float):
        return operator.index(value) if isinstance(value, int) else float(value)
    from clcbuild.errors import BuildError
    from clcbuild.runtime.dtypes import type_name

    if name := type_name(value):
        return name
    raise BuildError(f"a key of compile takes strings, numbers, dtypes, lists and dicts, not {value!r}")


def _program(recipe: dict[str, Any], identity: bytes) -> Program:
    facts = asking.ask("family", recipe)
    if "targets" not in recipe["table"]:
        facts["targets"] = None
    family = Family(facts, lambda: recipe, asking, _devices())
    finder = _find, pickle.dumps(recipe), identity
    return Program(recipe["program"], family.listed(), _devices(), finder, family)


def _find(recipe: bytes, identity: bytes, choice: Mapping[str, Any]) -> Program:
    return _unpickled(recipe, identity).variant(**choice)


@functools.lru_cache(maxsize=256)  # A process pool sends the program along with each task.
def _unpickled(recipe: bytes, identity: bytes) -> Program:
    return _program(pickle.loads(recipe), identity)


class _PluginModules:
    """Finds the drivers, which a package has among its runtime's modules, where they are installed."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        self._paths = {f"{runtime.__name__}.{name.removesuffix('.py')}": path for name, path in paths.items()}

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        return importlib.util.spec_from_file_location(name, self._paths[name]) if name in self._paths else None


_shared: dict[None, Devices] = {}


def _devices() -> Devices:
    """All programs share them, so that an array on one serves any program."""
    if not _shared:
        installation = asking.ask("installation")
        sys.meta_path.append(_PluginModules(installation["modules"]))
        _shared.setdefault(None, Devices(installation["kinds"], tuple, Demand(asking)))
    return _shared[None]


def devices() -> list[Device]:
    """Every device. A driver that has none gives one that is not `usable`, whose `description` says why."""
    return exported("Device")._all()  # type: ignore[no-any-return]


def exported(name: str) -> Any:
    """One of the names of `clcbuild`, most of which a generated package has too."""
    if name == "Device":
        from clcbuild.runtime.device import class_for

        return class_for(_devices())
    if name == "BuildError":
        return importlib.import_module("clcbuild.errors").BuildError
    return {"compile": compile, "devices": devices}.get(name) or runtime.exported_class(name)
