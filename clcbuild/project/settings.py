"""The one definition of `[tool.clcbuild]`."""

import dataclasses
import keyword
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from clcbuild.errors import BuildError
from clcbuild.options import Standard
from clcbuild.project.table_reader import read_table

ScalarType = Literal["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"]
Value = str | int | float | bool

DEFAULT_STANDARD: Standard = "CL1.2"

_PACKAGE_LISTS = (
    "setuptools.package-dir",
    "scikit-build.wheel.packages",
    "hatch.build.targets.wheel.packages",
    "hatch.build.packages",
)
_SOURCE_FOLDERS = ("uv.build-backend.module-root", "maturin.python-source", "pdm.build.package-dir")


@dataclass(frozen=True)
class CommonSettings:
    """The keys that both the project and one program may set."""

    sources: tuple[str, ...] = ()
    """Files or glob patterns. For the project, one program per file, named by its stem, apart from headers
    with no kernel; for a program, the parts of one translation unit, in order."""
    targets: tuple[str, ...] | None = None
    """Target specs, each `name` or `name:arch`. The default is the targets that `clcbuild targets` shows
    as built by default."""
    std: Standard | None = None
    """The language and its version. The default is `CL1.2`. A program with a `.clcpp` file is in `CLC++2021`, unless
    its own table says otherwise."""
    include_dirs: tuple[str, ...] = ()
    """Folders that `#include` searches. A program's come before the project's."""
    defines: dict[str, Value] = field(default_factory=dict)
    """Macros. `true` and `false` become 1 and 0. A program's replace the project's of the same name."""
    options: tuple[str, ...] = ()
    """Options as `clBuildProgram` takes them. A program's come after the project's."""
    overrides: tuple[str, ...] = ()
    """Folders of .cl files with `overloadable` definitions that replace single built-ins."""
    ignore_includes: tuple[str, ...] = ()
    """Header names whose `#include` lines have no effect, whether or not the files exist."""
    runtime_defines: dict[str, ScalarType] = field(default_factory=dict)
    """Macros whose values arrive at launch, through `program.variant(NAME=value)`, with their types."""
    on_demand: bool | None = None
    """Whether the package holds the sources too, and compiles a variant, or code for a device, that it lacks. The
    default is `false`."""
    target: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By target, the settings that its plugin declares."""


@dataclass(frozen=True)
class ProgramSettings(CommonSettings):
    """`[tool.clcbuild.programs.NAME]`."""

    generator: str = ""
    """`module:function`. It is called for each variant, with the choice as keyword arguments, and returns
    OpenCL C that follows `sources`. It may instead yield many programs, each as a name with a text or a table."""
    variants: dict[str, tuple[Value, ...] | dict[str, dict[str, Value]]] = field(default_factory=dict)
    """One build per combination. A list gives the values of the macro of that name; a table gives
    named groups of macros. With `on-demand` a list may be empty."""
    exclude_variants: tuple[dict[str, Value | tuple[Value, ...]], ...] = ()
    """Combinations to leave out. Each table gives a value, or a list of them, for some keys of `variants`."""
    only_variants: tuple[dict[str, Value | tuple[Value, ...]], ...] | None = None
    """The combinations to build, in tables like those of `exclude-variants`. The default is all. With `on-demand` the
    list may be empty."""


@dataclass(frozen=True)
class Settings(CommonSettings):
    """`[tool.clcbuild]`."""

    package: str = ""
    """The subpackage to generate, such as `mypkg.kernels`. Required."""
    backend: str = ""
    """The build back end that `clcbuild_backend` wraps, such as `uv_build` or `flit_core.buildapi`."""
    programs: dict[str, ProgramSettings] = field(default_factory=dict)
    """Programs with several sources or settings of their own, by name."""

    def with_targets(self, targets: tuple[str, ...]) -> "Settings":
        """The same, built for these. A program with `targets` of its own takes those of them that it lists."""
        return dataclasses.replace(Retargeted(**vars(self)), targets=targets)


class Retargeted(Settings):
    """Settings whose `targets` were chosen from outside the table; see `clcbuild.project.narrowing`."""


def read_pyproject(project: Path) -> dict[str, Any]:
    """The whole of a project's pyproject.toml."""
    import tomllib  # A program that is compiled from text has no use for it.

    path = project / "pyproject.toml"
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise BuildError(f"cannot read {path.absolute()}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BuildError(f"{path} is not UTF-8, as TOML must be: {error}") from error
    except tomllib.TOMLDecodeError as error:
        # Its repr shows what an editor does not, such as a no-break space.
        lines = [text.split("\n")[int(number) - 1] for number in re.findall(r"\(at line (\d+)", str(error))]
        raise BuildError(": ".join([f"{path} is not valid TOML: {error}", *map(repr, lines)])) from error


def lookup(table: Any, keys: str) -> Any:
    """What a dotted key holds, or None."""
    for key in keys.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    return table


def read_settings(table: Mapping[str, Any]) -> Settings:
    """The settings that a `[tool.clcbuild]` table holds."""
    return read_table(Settings, table, "tool.clcbuild")


def load_settings(project: Path) -> Settings:
    """A project's settings, after `CLCBUILD_TARGETS`."""
    table = lookup(read_pyproject(project), "tool.clcbuild")
    if table is None:
        raise BuildError(f"{project / 'pyproject.toml'} has no [tool.clcbuild] table")
    if lookup(table, "variants") is not None:
        raise BuildError("tool.clcbuild.variants belongs to one program, in [tool.clcbuild.programs.NAME]")
    settings = read_settings(table)
    parts = settings.package.split(".")
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
        given = f"not {settings.package!r}" if "package" in table else "and is missing"
        raise BuildError(f'tool.clcbuild.package must be an importable name such as "mypkg.kernels", {given}')
    if parts[0] in sys.stdlib_module_names:
        raise BuildError(f"tool.clcbuild.package must be an importable name, but {parts[0]!r} is one of Python's own")
    targets = environment_targets()
    return settings.with_targets(targets) if targets else settings


def package_folder(project: Path, settings: Settings) -> Path:
    """Where the generated package belongs in the source tree, from the project's folder."""
    top, *below = settings.package.split(".")
    folder = _top_folder(project, top)
    for name in below:
        if (module := project / f"{folder}.py").is_file() and not (project / folder / "__init__.py").exists():
            raise BuildError(f"{module} is a module, so it cannot hold {settings.package}; choose another `package`")
        folder /= name
    return folder


def _top_folder(project: Path, top: str) -> Path:
    """Where the back end's table puts a top-level package, or else where it is found."""
    tools = read_pyproject(project).get("tool")
    for key in _PACKAGE_LISTS:
        listed = lookup(tools, key)
        by_name = {Path(str(each)).name: each for each in listed} if isinstance(listed, list) else listed
        if isinstance(by_name, dict) and (top in by_name or "" in by_name):
            return Path(str(by_name[top])) if top in by_name else Path(str(by_name[""]), top)
    poetry = lookup(tools, "poetry.packages")
    starts = (
        [lookup(each, "from") for each in poetry if lookup(each, "include") == top] if isinstance(poetry, list) else []
    )
    for start in [*starts, *(lookup(tools, key) for key in _SOURCE_FOLDERS)]:
        if isinstance(start, str):
            return Path(start, top)
    for usual in (Path("src", top), Path(top)):
        if (project / usual).is_dir():
            return usual
    found = [path.parent for path in project.glob(f"[!.]*/{top}/__init__.py") if "test" not in path.parts[-3]]
    if len(found) == 1:
        return found[0].relative_to(project)
    return Path("src" if (project / "src").is_dir() else "", top)


def environment_targets() -> tuple[str, ...] | None:
    """The specs in `CLCBUILD_TARGETS`, if it names any."""
    return split_specs(os.environ.get("CLCBUILD_TARGETS", ""))


def split_specs(text: str) -> tuple[str, ...] | None:
    return tuple(text.replace(",", " ").split()) or None
