"""Runs a program's `generator`, the Python function that writes its source or yields many programs."""

from __future__ import annotations

import contextlib
import glob
import importlib
import importlib.util
import inspect
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from clcbuild.errors import BuildError
from clcbuild.project import file_access
from clcbuild.project.freshness import holds_copies
from clcbuild.project.generator_imports import ownership, project_imports
from clcbuild.source import Generated


class Outcome(NamedTuple):
    """What one call of a generator gave."""

    programs: dict[str, str | Mapping[str, Any]]
    """By name, the text of each program or else its table."""
    origin: Generated
    """What it was made from."""


def generate(reference: str, root: Path, program: str, choice: Mapping[str, object], package: str) -> Outcome:
    """Call `module:function` for one variant of a program of `package`."""
    try:
        with project_imports(root, package) as access, contextlib.redirect_stdout(sys.stderr):
            function = _find(reference, root)
            result = function(**({"program": program} if _needs_the_name(function) else {}) | dict(choice))
            # A function that yields runs only now.
            result = list(result.items()) if isinstance(result, Mapping) else result
            result = list(result) if isinstance(result, Iterator) else result
    except BuildError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == package:
            error.msg = f"a generator cannot import {package}, which is what it helps to build"
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(str(root))]
        where = "".join(traceback.format_list(frames))
        raise BuildError(f"the generator {reference!r} failed:\n{where}{type(error).__name__}: {error}") from error
    programs = _programs(reference, [(program, result)] if isinstance(result, str) else result)
    return Outcome(programs, _origin(reference, root, access))


def _needs_the_name(function: Callable[..., Any]) -> bool:
    parameter = inspect.signature(function).parameters.get("program")
    return parameter is not None and parameter.default is parameter.empty


def _programs(reference: str, pairs: object) -> dict[str, str | Mapping[str, Any]]:
    if not isinstance(pairs, list):
        raise BuildError(f"the generator {reference!r} must return a str, not {type(pairs).__name__}")
    programs: dict[str, str | Mapping[str, Any]] = {}
    for pair in pairs:
        match pair:
            case (str(name), _) if name in programs:
                raise BuildError(f"the generator {reference!r} yields the program {name!r} twice")
            case (str(name), str() | Mapping() as content) if name:
                programs[name] = content
            case _:
                raise BuildError(
                    f"the generator {reference!r} must return a str, "
                    f"or yield a name with each program's text or table, not {pair!r:.80}"
                )
    return programs


def _origin(reference: str, root: Path, access: file_access.Access) -> Generated:
    counts = ownership(root)
    inputs = sorted(path for path in map(Path, access.opened) if counts(path) and not path.is_dir())
    patterns = {
        os.path.normpath(os.path.join(glob.escape(start), rest))
        for folder, rest in access.searched
        if not ((folder, "*") in access.searched and glob.escape(rest) == rest)  # The listing covers that one file.
        and counts(Path(folder, rest))
        and not _is_in_copies(root, start := os.path.relpath(folder, root))
    }
    return Generated(reference, "", tuple(inputs), tuple(sorted(patterns)))


def _is_in_copies(root: Path, folder: str) -> bool:
    below = [each for each in (Path(folder), *Path(folder).parents) if each.name not in ("", "..")]
    return any(each.name.startswith(".") or holds_copies(str(root), str(each)) for each in below)


def _find(reference: str, root: Path) -> Callable[..., Any]:
    module, _, name = reference.partition(":")
    if not (name.isidentifier() and all(part.isidentifier() for part in module.split("."))):
        raise BuildError(f'a generator is written "module:function", not {reference!r}')
    # The project's own file is run alone: importing its package may need the kernels that are being built.
    own = [
        path for base in (root, root / "src") if (path := Path(base, *module.split(".")).with_suffix(".py")).exists()
    ]
    if own:
        _stand_in_for_parents(module, own[0])
    namespace = runpy.run_path(str(own[0]), run_name=module) if own else vars(importlib.import_module(module))
    if not callable(namespace.get(name)):
        raise BuildError(f"the generator {reference!r}: {module} has no function {name!r}")
    function: Callable[..., Any] = namespace[name]
    return function


def _stand_in_for_parents(name: str, path: Path) -> None:
    """Let a module import its siblings. An `__init__.py` runs only if a name is asked of it."""
    name, folder = name.rpartition(".")[0], path.parent
    if not name or name in sys.modules or not (folder / "__init__.py").exists():
        return
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    assert spec
    sys.modules[name] = package = importlib.util.module_from_spec(spec)

    def find(attribute: str) -> Any:
        if importlib.util.find_spec(f"{name}.{attribute}"):
            raise AttributeError(attribute)
        del vars(package)["__getattr__"]
        assert spec.loader
        spec.loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = find
    _stand_in_for_parents(name, folder)
