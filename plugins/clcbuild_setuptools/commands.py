"""The build step, and what setuptools' own commands must do differently for it."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from setuptools import Command, Distribution
from setuptools.discovery import FlatLayoutModuleFinder, FlatLayoutPackageFinder
from setuptools.errors import SetupError

from clcbuild.backends import INDEX, Project, packaging_warning, read_pyproject
from clcbuild.errors import BuildError

_STEP = "build_clc"


@contextlib.contextmanager
def _reported() -> Iterator[None]:
    """Setuptools prints its own errors without a traceback."""
    try:
        yield
    except BuildError as error:
        raise SetupError(f"clcbuild: {error}") from None


class BuildKernels(Command):
    """A build sub-command, by the protocol of `setuptools.command.build.SubCommand`."""

    description = "compile the kernels in [tool.clcbuild]"
    command_name = _STEP
    editable_mode = False

    def initialize_options(self) -> None:
        self.build_lib: Any = None
        self.editable_files: dict[str, bytes] = {}

    def finalize_options(self) -> None:
        self.set_undefined_options("build_py", ("build_lib", "build_lib"))

    @functools.cached_property
    def project(self) -> Project:
        with _reported():
            build_py: Any = self.get_finalized_command("build_py")
            return Project(Path(), build_py.get_package_dir)

    @property
    def _output(self) -> Path:
        return Path(self.build_lib, self.project.package_path)

    def run(self) -> None:
        with _reported():
            if self.editable_mode:
                self.editable_files = self.project.build_editable()
                return
            if problem := packaging_warning(Path()):  # This build has our hook, but one in isolation may not.
                print(problem, file=sys.stderr)
            # Whatever is in build/lib ships, including a package that has since been renamed.
            for stale in [self._output, *(index.parent for index in Path(self.build_lib).rglob(INDEX))]:
                shutil.rmtree(stale, ignore_errors=True)
            self.project.build(self._output)

    def get_source_files(self) -> list[str]:
        # Every wheel build asks too, and only an sdist needs all the files to be inside the project.
        with _reported():
            return self.project.source_files(complete="sdist" in self.distribution.commands)

    def get_outputs(self) -> list[str]:
        return list(self.get_output_mapping()) or [str(path) for path in self._output.rglob("*") if path.is_file()]

    def get_output_mapping(self) -> dict[str, str]:
        if not self.editable_mode:
            return {}
        # This one module finds the rest of the package in the source tree.
        return {str(self._output / name): str(self.project.folder / name) for name in ("__init__.py", "__init__.pyi")}


def _project(command: Any) -> Project:
    step: BuildKernels = command.get_finalized_command(_STEP)
    return step.project


class _Build:
    def get_sub_commands(self) -> list[str]:
        return [*super().get_sub_commands(), _STEP]  # type: ignore[misc]


class _BuildPy:
    def find_package_modules(self, package: str, package_dir: str) -> Any:
        """A package that was built in place is not a source."""
        if Path(package_dir).absolute().is_relative_to(_project(self).folder):
            return []
        return super().find_package_modules(package, package_dir)  # type: ignore[misc]


class _Sdist:
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        folder = _project(self).folder
        sources = [name for name in files if not Path(name).absolute().is_relative_to(folder)]
        super().make_release_tree(base_dir, sources)  # type: ignore[misc]


class _Wheel:
    root_is_pure: bool
    plat_name_supplied: bool

    def get_tag(self) -> tuple[str, str, str]:
        tag: tuple[str, str, str] = super().get_tag()  # type: ignore[misc]
        # An extension module, or the author's own choice, has already narrowed the tag.
        if tag[2] != "any" or self.plat_name_supplied:
            return tag
        with _reported():
            return "py3", "none", _project(self).platform_tag()

    def write_wheelfile(self, *arguments: Any, **keywords: Any) -> None:
        # Native libraries belong in platlib. Saying so any earlier would move the Python files into .data/.
        tag, pure = self.get_tag(), self.root_is_pure
        self.__dict__.update(root_is_pure=tag[2] == "any", get_tag=lambda: tag)
        super().write_wheelfile(*arguments, **keywords)  # type: ignore[misc]
        self.root_is_pure = pure


class _EditableWheel:
    def run(self: Any) -> None:
        super().run()  # type: ignore[misc]
        wheel = max(Path(self.dist_dir).glob("*editable*.whl"), key=os.path.getmtime)
        _project(self).add_files(wheel, self.get_finalized_command(_STEP).editable_files)


_MIXINS = {
    "build": _Build,
    "build_py": _BuildPy,
    "sdist": _Sdist,
    "bdist_wheel": _Wheel,
    "editable_wheel": _EditableWheel,
}


def install_hooks(distribution: Distribution) -> None:
    """Wrap the lookup of commands: a project's `cmdclass` would replace any class that we registered."""
    lookup = distribution.get_command_class

    def get_command_class(command: str) -> Any:
        if command == _STEP:
            return BuildKernels
        found: Any = lookup(command)
        return _extend(found, _MIXINS[command], command) if command in _MIXINS else found

    # Without a pure module of the project's own, setuptools would not install the generated ones.
    vars(distribution).update(get_command_class=get_command_class, has_pure_modules=lambda: True)
    _discover_flat_layout(distribution)


@functools.cache
def _extend(base: type, mixin: type, command: str) -> type:
    return base if issubclass(base, mixin) else type(base.__name__, (mixin, base), {"command_name": command})


def _discover_flat_layout(distribution: Distribution) -> None:
    """Setuptools takes a top-level folder of .cl files for a second package, and refuses to choose."""
    table = read_pyproject(Path()).get("tool", {}).get("setuptools", {})
    chosen = distribution.packages, distribution.py_modules, distribution.package_dir
    if any(chosen) or table.keys() & {"packages", "py-modules", "package-dir"} or Path("src").is_dir():
        return
    if Path("setup.cfg").exists() and b"[options" in Path("setup.cfg").read_bytes():  # Every sdist has one.
        return
    found = FlatLayoutPackageFinder.find()
    tops = [top for top in found if "." not in top and not Path(top, INDEX).exists() and any(Path(top).rglob("*.py"))]
    # A folder of kernels may hold their generators.
    tops = [top for top in tops if Path(top, "__init__.py").exists() or not any(Path(top).glob("*.cl*"))] or tops
    if len(tops) == 1:
        distribution.packages = [name for name in found if name.partition(".")[0] in tops]
    elif not tops and len(modules := FlatLayoutModuleFinder.find()) <= 1:
        distribution.packages, distribution.py_modules = [], modules
