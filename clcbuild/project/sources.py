"""Finds the files and folders that the settings name."""

import glob
import importlib.util
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from clcbuild.errors import BuildError
from clcbuild.options import CPP_SUFFIX
from clcbuild.project import freshness
from clcbuild.source import COMMENT, LITERAL

HEADER_SUFFIXES = (".h", ".hpp", ".clh", ".inc", ".inl")
_INCLUDED_SUFFIXES = (*HEADER_SUFFIXES, ".cl", CPP_SUFFIX)

_PACKAGE_PATH = re.compile(r"([A-Za-z_][\w.]+):(.*)")  # Two letters at least, so that C:\ is a path.
_INCLUDE = re.compile(rb'(?:#\s*include|__has_include\s*\()\s*["<]([^">\n]+)')


def is_installed(path: Path) -> bool:
    """Whether a file comes from an installed package, which may be one in a temporary build environment."""
    return "site-packages" in path.parts or "dist-packages" in path.parts


def is_plain_header(path: Path) -> bool:
    """Whether a file is named as a header and defines no kernel. It may not compile on its own."""
    if path.suffix not in HEADER_SUFFIXES:
        return False
    code = re.sub(rf"{COMMENT}|{LITERAL}|#\s*include[^\r\n]*".encode(), b" ", path.read_bytes())
    return not re.search(rb"(?i)\b_*kernel\b", code)


def locate(root: Path, text: str) -> tuple[Path, str]:
    """The folder that a path starts from, and the rest of it. `package:path` starts in an installed package."""
    match = _PACKAGE_PATH.fullmatch(text)
    if match is None or (root / text).exists():
        return root, text if (root / text).exists() else text.replace("\\", "/")
    # Only the top package is looked up, since finding a subpackage would import its parent.
    top, *subpackages = match[1].split(".")
    found = importlib.util.find_spec(top)
    if found is None or not found.submodule_search_locations:
        raise BuildError(f"{text!r}: the package {top!r} is not installed; add it to build-system.requires")
    return Path(found.submodule_search_locations[0], *subpackages), match[2].replace("\\", "/")


def files(root: Path, texts: Iterable[str]) -> list[Path]:
    """In order. A pattern's match is not repeated; a file that is named twice is, as a template may be."""
    found: list[Path] = []
    matched: set[Path] = set()
    for text in texts:
        base, pattern = locate(root, text)
        if not (base / pattern).is_file():
            present = set(found)
            new = [path for path in _matches(base, pattern, text) if path not in present]
            found += new
            matched.update(new)
        elif base / pattern not in matched:
            found.append(base / pattern)
    return found


def _matches(base: Path, pattern: str, text: str) -> list[Path]:
    paths = [base / name for name in freshness.matches(str(base), pattern)]
    for path in paths:
        if not path.exists():
            raise BuildError(f"the source {path} is a link to {path.readlink()}, which does not exist")
    if found := [path for path in paths if path.is_file()]:
        return found
    hint = f"; for the files in that folder, write {Path(text, '*.cl').as_posix()!r}" * (base / pattern).is_dir()
    raise BuildError(f"the source {text!r} matches no file in {base}{hint}")


def with_includes(paths: Iterable[Path], text: str, root: Path, include_dirs: Iterable[Path]) -> set[Path]:
    """The files, and every header that they or a generator's `text` might include under any macros."""

    def included(content: bytes, folder: Path) -> list[Path]:
        return [each / os.fsdecode(name) for name in _INCLUDE.findall(content) for each in (folder, *include_dirs)]

    found: set[Path] = set()
    pending = [*paths, *included(text.encode(errors="surrogateescape"), root)]
    while pending:
        path = Path(os.path.normpath(pending.pop()))
        if path not in found and path.is_file():
            found.add(path)
            pending += included(path.read_bytes(), path.parent)
    return found


def neighbours(folders: Iterable[Path]) -> list[Path]:
    """The files in these that might be headers. They cover an #include whose name comes from a macro."""
    return [path for folder in folders for path in folder.iterdir() if path.suffix in _INCLUDED_SUFFIXES]


def override_files(folders: Iterable[Path]) -> set[Path]:
    """Even one that is not compiled decides the result, since its `Provides` line may come to name another built-in."""
    return {path for folder in set(folders) for path in folder.rglob("*") if path.suffix in (".cl", CPP_SUFFIX)}


def listed(root: Path, patterns: Sequence[str]) -> list[Path]:
    """What a generator listed, unless that is the whole project, with files that are not meant to be published."""
    if any(set(pattern) <= set("*/\\") for pattern in patterns):
        return []
    patterns = [each for each in patterns if not each.startswith("..") or glob.escape(each) != each]
    names = [Path(name) for pattern in patterns for name in freshness.matches(str(root), pattern)]
    return [root / name for name in names if not any(part.startswith(".") and part != ".." for part in name.parts)]


def folders(root: Path, texts: Iterable[str], purpose: str) -> tuple[Path, ...]:
    found = []
    for text in texts:
        folder = Path(*locate(root, text))
        if not folder.is_dir():
            raise BuildError(f"the {purpose} folder {text!r} does not exist (looked for {folder})")
        found.append(folder)
    return tuple(dict.fromkeys(found))
