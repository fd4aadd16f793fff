"""Lets a generator import the project's modules, as they are now, however often it has run in this process."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType

from clcbuild.project import file_access
from clcbuild.project.sources import is_installed


def ownership(root: Path) -> Callable[[Path], bool]:
    """Gives a test for the project and the rest of its repository. Libraries read files all over the disk."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)

    def is_own(path: Path) -> bool:
        if not path.is_relative_to(top) or path == root or is_installed(path) or "__pycache__" in path.parts:
            return False
        return path.is_relative_to(root) or not any(part.startswith(".") for part in path.relative_to(top).parts)

    return is_own


@contextlib.contextmanager
def project_imports(root: Path, package: str) -> Iterator[file_access.Access]:
    """Make the project importable and current, and note the files that are looked at or imported meanwhile."""
    path, modules, is_own = sys.path[:], set(sys.modules), ownership(root)
    sys.path[:0] = [str(root), str(root / "src")]
    sys.meta_path.insert(0, finder := _SourceFinder(is_own))
    # Importing a stale copy of the package would start another build, and so on without end.
    barred = [] if package in modules else [package]
    sys.modules.update(dict.fromkeys(barred))  # type: ignore[arg-type]
    with contextlib.chdir(root), file_access.noting() as access:
        try:
            yield access
        finally:
            sys.path[:] = path
            sys.meta_path.remove(finder)
            for name in barred:
                del sys.modules[name]
            for name in set(sys.modules) - modules:
                file = getattr(sys.modules[name], "__file__", None) or ""
                if file and not is_installed(Path(file)):
                    access.opened.add(file)
                    if is_own(Path(file)):
                        del sys.modules[name]


class _SourceFinder:
    """Python would trust a `.pyc` file after an edit that kept the size and fell in the same second."""

    def __init__(self, is_own: Callable[[Path], bool]) -> None:
        self._is_own = is_own

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path) for each in others)), None)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and self._is_own(Path(spec.origin)):
            spec.loader = _SourceLoader(name, spec.origin)
        return spec


class _SourceLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)
