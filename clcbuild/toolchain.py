"""Runs clang and lld, both of which come from the ziglang package."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, TypeVar

from clcbuild.errors import BuildError
from clcbuild.execution import distributions, limits
from clcbuild.execution.cache import Cache, digest, digest_of_files

__all__ = ["LIBRARY", "LLVM_MAJOR", "cached", "link", "link_shared", "package_folder", "run_clang"]

T = TypeVar("T")

LLVM_MAJOR = 22


def package_folder(name: str) -> Path:
    """Where an installed package is, without importing it."""
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        raise BuildError(f"clcbuild needs the package {name!r}, which is not installed")
    return Path(spec.origin).parent


#: The generic built-in library. Its headers are in `include`.
LIBRARY = package_folder("clcbuild_libclc")


@functools.cache
def _zig() -> str:
    # The binary itself: `python -m ziglang` would start an interpreter for each call.
    return str(package_folder("ziglang") / ("zig.exe" if os.name == "nt" else "zig"))


def _clang() -> tuple[str, ...]:
    chosen = os.environ.get("CLCBUILD_CLANG")
    return (_checked_clang(chosen),) if chosen else (_zig(), "clang")


@functools.cache
def _checked_clang(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise BuildError(f"CLCBUILD_CLANG names {name!r}, which is not a program")
    banner = subprocess.run([path, "--version"], capture_output=True, text=True, errors="replace").stdout
    version = re.search(r"clang version (\d+)", banner)
    if version is None or int(version[1]) != LLVM_MAJOR:
        found = f"clang {version[1]}" if version else "not clang"
        raise BuildError(f"CLCBUILD_CLANG ({path}) is {found}, but llvmlite needs clang {LLVM_MAJOR}")
    return os.path.abspath(path)


def programs() -> list[str]:
    """The executables in use."""
    return sorted({_zig(), _clang()[0]})


def versions() -> dict[str, str]:
    """Tells one toolchain from another, wherever it is installed."""
    program, *rest = _clang()
    return _package_versions() | ({} if rest else {"clang": _file_identity(program)})


@functools.cache
def _package_versions() -> dict[str, str]:
    return distributions.tool_versions()


def _file_identity(program: str) -> str:
    status = os.stat(program)
    return f"{status.st_size}-{status.st_mtime_ns}"


def cached(key_parts: Iterable[object], make: Callable[[], T]) -> T:
    """What `make` returns, kept in the build cache of the machine that asks. It must be picklable, and not None.

    It may depend only on the toolchain and on `key_parts`. Those are bytes, values whose repr is all there is to them,
    and `Path`s, which stand for the content of a file or of a folder. Pass `Path(__file__)` to cover `make` itself.
    """
    parts = [digest_of_files(part) if isinstance(part, Path) else part for part in key_parts]
    cache, key = Cache(), digest("cached", list(map(_file_identity, programs())), *parts)
    result: T | None = cache.get(key)
    if result is None:
        cache.put(key, result := make())
        cache.trim()
    return result


def start_clang(arguments: Sequence[str], cwd: Path | None, stdin: IO[bytes] | int) -> subprocess.Popen[bytes]:
    """Start `clang -cc1`, with pipes for what it prints."""
    command = [*_clang(), "-cc1", *arguments]
    process = subprocess.Popen(command, cwd=cwd, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    limits.cap_memory(process.pid)
    return process


def run_clang(
    arguments: Sequence[str], *, cwd: Path | None = None, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """Run `clang -cc1`, capturing what it prints."""
    with start_clang(arguments, cwd, subprocess.PIPE) as process:
        stdout, stderr = process.communicate(stdin)
    return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)


def link_shared(objects: Sequence[bytes], flags: Sequence[str] = ()) -> bytes:
    """Link ELF objects into a shared object that has no undefined symbol."""
    return link(["ld.lld", "-shared", "--no-undefined", "--threads=1", *flags, "-o", "linked"], objects)


def link(arguments: Sequence[str], objects: Sequence[bytes], files: Mapping[str, bytes] | None = None) -> bytes:
    """Run one of zig's linkers in a temporary folder that also holds `files`. It must write the file `linked`."""
    with tempfile.TemporaryDirectory(prefix="clcbuild-") as folder:
        inputs = {f"{index}.o": content for index, content in enumerate(objects)}
        for name, content in {**inputs, **(files or {})}.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        command = [_zig(), *arguments, *inputs]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if result.returncode:
            raise BuildError(f"linking failed:\n{result.stderr.strip()}")
        return Path(folder, "linked").read_bytes()
