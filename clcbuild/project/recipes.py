"""A recipe is one program as plain values: all that is needed to plan any of its variants later, and elsewhere.

name, program   the name of its table, and its own; they differ if a generator yields it
table           a program's keys, with the project's worked in
text, label     source that follows the table's, and its name in messages
root            where paths start, unless it has `files`
files           by path, the content of all that it needs
package         the one that its generator must not import
"""

from __future__ import annotations

import contextlib
import dataclasses
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from clcbuild.errors import BuildError
from clcbuild.project.plan import Variant, plan_program
from clcbuild.project.registry import Registry
from clcbuild.project.settings import ProgramSettings
from clcbuild.project.sources import is_installed, listed, neighbours, override_files, with_includes
from clcbuild.project.table_reader import read_table
from clcbuild.source import Generated

Recipe = dict[str, Any]

_PATH_KEYS = ("sources", "include-dirs", "overrides")
_COMPUTED_INCLUDE = re.compile(rb"(?:#\s*include\s|__has_include\s*\()\s*\w")


def recipe_of(variant: Variant, package: str) -> Recipe:
    """For the program that it is a variant of. A generator stays in it only if its text depends on the variant."""
    family = variant.family
    macros = [flag[2:].partition("=") for flag in family.defines if flag.startswith("-D")]
    generator = family.table.generator if family.table.variants else ""
    table = {
        "sources": list(map(str, variant.sources)),
        "include-dirs": list(map(str, variant.include_dirs)),
        "overrides": list(map(str, variant.overrides)),
        "targets": list(family.targets),
        "std": variant.std,
        "defines": {name: value if equals else 1 for name, equals, value in macros},
        "options": [*variant.options.words, *(flag for flag in family.defines if flag.startswith("-U"))],
        "ignore-includes": list(variant.ignore_includes),
        "runtime-defines": dict(variant.runtime_defines),
        "target": dict(family.target_tables),
        "generator": generator,
        "variants": {
            key: each if isinstance(each, dict) else list(each) for key, each in family.table.variants.items()
        },
    }
    return {
        "name": family.name if generator else variant.program,
        "program": variant.program,
        "table": {key: value for key, value in table.items() if value},
        "text": "" if generator else variant.generated.text,
        "label": "" if generator else variant.generated.reference,
        "root": str(variant.root),
        "files": {},
        "package": package,
    }


def self_contained(variants: Sequence[Variant], read: Iterable[str], package: str) -> tuple[Recipe, list[Path]]:
    """The recipe for a program with its files inside, and those files. `read` are the ones that clang has met."""
    first, recipe = variants[0], recipe_of(variants[0], package)
    paths = {*map(Path, read), *first.sources, *override_files(first.overrides)}
    for variant in variants if "generator" in recipe["table"] else ():
        paths.update(variant.generated.inputs, listed(first.root, variant.generated.patterns))
    text = "\n".join({variant.generated.text for variant in variants})
    paths = with_includes(paths, text, first.root, first.include_dirs)
    if any(map(_COMPUTED_INCLUDE.search, [text.encode(errors="replace"), *map(Path.read_bytes, paths)])):
        others = neighbours([*first.include_dirs, *(source.parent for source in first.sources)])
        paths |= with_includes(others, "", first.root, first.include_dirs)
    paths = {path for path in paths if path.name not in first.ignore_includes or path in first.sources}

    def place(path: str | Path) -> str:
        return _place(Path(os.path.normpath(path)), first.root)

    files = {f"{place(folder)}/.folder": b"" for folder in (*first.include_dirs, *first.overrides)}
    files |= {place(path): path.read_bytes() for path in sorted(paths)}
    table = {key: list(map(place, value)) if key in _PATH_KEYS else value for key, value in recipe["table"].items()}
    return recipe | {"table": table, "root": "", "files": files or {".folder": b""}}, sorted(paths)


def _place(path: Path, root: Path) -> str:
    """Its path from the root, which keeps `#include "../a.h"` working. Installed packages get a folder in there."""
    if path.drive != root.drive or (is_installed(path) and not is_installed(root)):
        start = max((at for at, part in enumerate(path.parts) if is_installed(Path(part))), default=0)
        return Path("_installed", *path.parts[start + 1 :]).as_posix()
    return Path(os.path.relpath(path, root)).as_posix()


@contextlib.contextmanager
def laid_out(recipe: Recipe) -> Iterator[Path]:
    """The root, which is a temporary folder if the recipe holds its files."""
    if not recipe["files"]:
        yield Path(recipe["root"])
        return
    paths = {Path(os.path.normpath(name)): content for name, content in recipe["files"].items()}
    if strays := [path for path in paths if path.anchor or path.name in ("", os.pardir)]:
        raise BuildError(f"files: {str(strays[0])!r} must be the relative path of a file")
    with tempfile.TemporaryDirectory(prefix="clcbuild-") as folder:
        root = Path(folder, *["_"] * max(path.parts.count(os.pardir) for path in paths))
        root.mkdir(parents=True, exist_ok=True)
        for path, content in paths.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
        yield root


def plan_recipe(recipe: Recipe, root: Path, registry: Registry) -> list[Variant]:
    """The variants that its table lists."""
    table = read_table(ProgramSettings, recipe["table"], "compile")
    if table.generator and recipe["text"]:
        raise BuildError("a program has a text or a generator, but not both")
    plan = plan_program(recipe["name"], table, recipe["package"], root, registry)
    if not table.generator:
        return [dataclasses.replace(each, generated=Generated(recipe["label"], recipe["text"])) for each in plan]
    if own := [variant for variant in plan if variant.program == recipe["program"]]:
        return own
    names = ", ".join(dict.fromkeys(variant.program for variant in plan)) or "none"
    raise BuildError(f"the generator {table.generator!r} yields no program {recipe['program']!r}; it yields: {names}")


def narrowed_to(recipe: Recipe, choice: Mapping[str, Any], targets: Sequence[str] = ()) -> Recipe:
    """With one variant, and for these targets if there are any."""
    table = {key: value for key, value in recipe["table"].items() if not key.endswith("-variants")}
    axes = table.get("variants", {})
    table["variants"] = {
        key: {value: axes[key][value]} if isinstance(axes[key], dict) else [value] for key, value in choice.items()
    }
    return recipe | {"table": table | ({"targets": list(targets)} if targets else {})}
