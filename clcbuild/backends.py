"""A project with a `[tool.clcbuild]` table, as the hook of a build back end sees it."""

from __future__ import annotations

import functools
import io
import os
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from clcbuild.errors import BuildError
from clcbuild.package import editable_finder
from clcbuild.package.kept_builds import Inputs, Kept, KeptBuilds
from clcbuild.package.output import check_name_is_free, replacing
from clcbuild.package.results import Result
from clcbuild.project.hooks import back_end, packaging_warning
from clcbuild.project.settings import load_settings, package_folder, read_pyproject
from clcbuild.project.sources import is_installed, listed, neighbours, with_includes
from clcbuild.runtime import INDEX
from clcbuild.source import Generated

# Planning and building are imported on use, since a project that has not changed needs neither.
if TYPE_CHECKING:
    from clcbuild.project.plan import Variant
    from clcbuild.project.registry import Registry

__all__ = ["INDEX", "Project", "back_end", "packaging_warning", "read_pyproject"]


class Project:
    """`locate` gives the folder of a package in the source tree, if the back end knows better than we do."""

    builds: ClassVar[int] = 0
    """How many packages this process has built, which tells a wrapper whether a hook has run."""

    def __init__(self, root: Path, locate: Callable[[str], str] | None = None) -> None:
        self.root = root.absolute()
        self.settings = load_settings(self.root)
        self.package_path = Path(*self.settings.package.split("."))
        usual = package_folder(self.root, self.settings)
        self.folder = self.root / (locate(self.settings.package) if locate else usual)
        self._found: Kept | None = None

    @functools.cached_property
    def _registry(self) -> Registry:
        from clcbuild.project.registry import Registry

        return Registry()

    @functools.cached_property
    def _earlier(self) -> Kept | None:
        """The last build for a wheel, if nothing has changed since."""
        return KeptBuilds(self.settings, self.root, "").find()

    @functools.cached_property
    def _plan(self) -> list[Variant]:
        from clcbuild.project.plan import make_plan

        return make_plan(self.settings, self.root, self._registry)

    def platform_tag(self) -> str:
        """The platform that its wheel needs, which is `any` without CPU code."""
        if kept := self._found or self._earlier:
            return kept.platform_tag
        tags = {spec.arch.platform_tag for variant in self._plan for spec in variant.specs}
        return ".".join(sorted(tags - {""})) or "any"

    def build(self, output: Path) -> Result:
        """Build the package for a wheel."""
        return self._build(output, watch=False)

    def build_in_place(self) -> Result:
        """Build the package in the source tree, where it notices edits when it is imported."""
        return self._build(self.folder, watch=True)

    def build_empty(self, output: Path) -> None:
        """Write a package with no binaries, which compiles each of the project's programs as that is used."""
        from clcbuild.build import write_empty_package

        write_empty_package(self.settings, self.root, output, self._registry)

    def _build(self, output: Path, *, watch: bool) -> Result:
        check_name_is_free(self.folder)
        Project.builds += 1
        builds = KeptBuilds(self.settings, self.root, os.path.relpath(output, self.root) if watch else "")
        self._found = kept = builds.find()
        if kept:
            with replacing(output) as folder:
                _fill(folder, kept.files)
            sys.stderr.writelines(f"{warning}\n" for warning in kept.result["warnings"])
            return Result(**kept.result)
        from clcbuild.build import Resources, build_package

        result = build_package(self.settings, self.root, output, Resources(self._registry), watch=watch)
        if result.repeatable:
            inputs = [each for each, _ in self._inputs()]
            builds.keep(Kept(dict(_contents(output)), vars(result), self.platform_tag(), inputs))
        return result

    def _inputs(self) -> list[tuple[Inputs, Generated]]:
        if kept := self._earlier:
            return [(each, Generated()) for each in kept.inputs]
        found = ((Inputs(each.sources, each.include_dirs, each.overrides), each.generated) for each in self._plan)
        return list(dict.fromkeys(found))

    def build_editable(self) -> dict[str, bytes]:
        """Build in place, and return the files that the top of an editable wheel needs.

        They find the package wherever the back end's own do not, and put it back if it has been deleted.
        """
        self.build_in_place()
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
            for name, content in _contents(self.folder):
                archive.writestr(zipfile.ZipInfo(name), content)
        # Python reads a .pth file in the locale's encoding.
        module = "_clcbuild_" + "".join(each if each.isascii() else f"{ord(each):x}" for each in self.settings.package)
        module, arguments = module.replace(".", "__"), (self.settings.package, str(self.root), str(self.folder))
        return {
            f"{module}.pth": f"import {module}; {module}.install{arguments!a}\n".encode(),
            f"{module}.py": Path(editable_finder.__file__).read_bytes(),
            f"{module}.zip": copy.getvalue(),
        }

    def add_to_wheel(self, wheel: Path, *, editable: bool) -> Path:
        """Build the package and add it to a finished wheel. The result replaces that, and may have another name."""
        if editable:
            return self.add_files(wheel, self.build_editable())
        with tempfile.TemporaryDirectory(prefix="clcbuild-") as folder:
            self.build(output := Path(folder, "package"))
            files = dict(_contents(output))
        return self.add_files(wheel, files, self.package_path.as_posix())

    def add_files(self, wheel: Path, files: Mapping[str, bytes], folder: str = "") -> Path:
        """The same for files that are already built. They replace whatever is in `folder`."""
        from clcbuild.package import archives

        return archives.add_to_wheel(wheel, files, self.platform_tag(), folder)

    def add_to_sdist(self, sdist: Path) -> None:
        """Add the source files to a finished sdist, and take the generated package out of it."""
        from clcbuild.package import archives

        files = {name: self.root / name for name in self.source_files(complete=True)}
        archives.add_to_sdist(sdist, files, Path(os.path.relpath(self.folder, self.root)).as_posix())

    def source_files(self, *, complete: bool) -> list[str]:
        """What an sdist needs, from the root: the sources, and the headers that any target might include.

        With `complete`, a source outside the project is an error.
        """
        files: set[Path] = set()
        for variant, generated in self._inputs():
            folders = [*variant.include_dirs, *(source.parent for source in variant.sources)]
            searched = listed(self.root, generated.patterns)
            roots = [*variant.sources, *generated.inputs, *searched]
            roots += [path for folder in variant.overrides for path in folder.rglob("*") if path.is_file()]
            roots += neighbours(folders)
            files |= with_includes(filter(self._is_own, roots), generated.text, self.root, variant.include_dirs)
            # From an sdist, a generator would find nothing in a folder outside, and might not complain.
            for source in [*variant.sources, *filter(Path.is_file, searched)]:
                if complete and not self._is_own(source) and not is_installed(source):
                    raise BuildError(f"{source} is outside the project, so an sdist cannot hold it")
        return sorted(path.relative_to(self.root).as_posix() for path in files if self._is_own(path))

    def _is_own(self, path: Path) -> bool:
        return Path(os.path.normpath(path)).is_relative_to(self.root) and not is_installed(path) and path.is_file()


def _fill(folder: Path, files: Mapping[str, bytes]) -> None:
    for parent in dict.fromkeys(map(os.path.dirname, files)):
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def _contents(folder: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and "__pycache__" not in path.relative_to(folder).parts:
            yield path.relative_to(folder).as_posix(), path.read_bytes()
