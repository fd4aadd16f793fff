"""Compiles OpenCL C to LLVM IR text with clang, through the cache."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from clcbuild import toolchain
from clcbuild.arch import Arch, arch_flags
from clcbuild.errors import BuildError
from clcbuild.execution.cache import Cache, digest
from clcbuild.execution.timings import Timings
from clcbuild.frontend import cpp, leniency, lookups, private_pointers, small_floats
from clcbuild.frontend.clang import Clang, Output
from clcbuild.frontend.lookups import read_file
from clcbuild.identity import package_digest
from clcbuild.source import without_marks
from clcbuild.toolchain import LIBRARY

_PRELUDE = LIBRARY / "include" / "prelude.h"
_PRELUDE_FOLDER = str(_PRELUDE.parent)
EMPTY_FILE = LIBRARY / "include" / "ignored" / "empty.h"
_FLAGS = (
    *("-x", "cl", "-O3", "-disable-llvm-passes", "-discard-value-names"),
    *("-nostdsysteminc", "-nobuiltininc", "-fdeclare-opencl-builtins", "-fno-builtin", "-ferror-limit", "20"),
    "-faddress-space-map-mangling=no",  # An overload has one symbol on every target.
    "-relaxed-aliasing",  # Kernels pun types through pointers, and the vendors' compilers allow it.
    "-fbfloat16-excess-precision=none",  # Otherwise some targets would round only at the end of an expression.
    "-fno-ident",
    "-Wno-psabi",
)
_C_FLAGS = ("-fgnu89-inline",)  # A plain `inline` helper has a body, as with the vendors' compilers.
#: Clang keeps something of each input, and gets slower with their number.
_MOST_TOGETHER = 24
_REFUSED_MARK = r"(?m)^(.+?):\d+:\d+: error: .*<U\+FEFF>"
_POISONED = "error: attempt to use a poisoned identifier"


@dataclass(frozen=True)
class Compilation:
    """One run of clang."""

    sources: tuple[Path, ...]
    include_dirs: tuple[Path, ...]
    flags: tuple[str, ...]
    arch: Arch
    root: Path
    """Clang runs here, and names the files below it by relative path."""
    text: str = ""
    """Source that follows `sources`."""
    ignore_includes: tuple[str, ...] = ()
    heading: str = ""
    """Source that precedes them."""
    arch_macros: tuple[str, ...] = ()
    """Identifiers to look out for."""


@dataclass(frozen=True)
class Compiled:
    ir: str
    warnings: str
    files: tuple[str, ...]
    """The sources and every header that they included, apart from our prelude."""
    watched: tuple[str, ...]
    """Each path whose content, or absence, decided the result."""
    tests_arch: bool = False
    """Whether the preprocessor met any of `arch_macros`."""


class FrontEnd:
    """Lives for one build, during which it takes each file to stay as it first was."""

    def __init__(
        self, cache: Cache, slots: threading.Semaphore, measured: Timings, on_miss: Callable[[], None] | None = None
    ) -> None:
        self._cache, self._slots, self._timings, self._on_miss = cache, slots, measured, on_miss
        self._identity = digest(toolchain.versions(), package_digest("clcbuild"))
        self._clang = Clang()
        self.idle_cores = 1
        """How many a list of jobs may take. With many variants or archs, the others keep them busy."""
        self._states: dict[str, str | None] = {}

    def close(self) -> None:
        self._clang.close()

    def state(self, path: str) -> str | None:
        return self._states[path] if path in self._states else self._states.setdefault(path, _checksum(path))

    def compile(self, job: Compilation, program: str, stage: str) -> Compiled:
        """`program` and `stage` are what its time is put down to."""
        if known := self._recall(job):
            return known
        if self._on_miss:
            self._on_miss()
        with self._slots, self._timings.measure(program, stage):
            return self._compile(job)

    def _compile(self, job: Compilation) -> Compiled:
        """Run clang, and again for as long as its errors call for something that has not been tried."""
        attempt, errors = job, ""
        mended: dict[str, bytes] = {}  # Content that replaces that of some files.
        while True:
            try:
                with _remapping(mended) as flags:
                    output, warnings, sought = self._run(attempt, flags)
                is_broken = private_pointers.UNVERIFIED in attempt.flags
                output = output._replace(ir=private_pointers.mended(output.ir, is_broken=is_broken))
                return self._store(job, output, warnings, sought, tests_arch=attempt.arch_macros != job.arch_macros)
            except BuildError as error:
                said = str(error)
            blamed = set(re.findall(_REFUSED_MARK, said)).difference(mended)
            if attempt.arch_macros and _POISONED in said:
                attempt = replace(attempt, arch_macros=())
            elif more := {name: without_marks(old) for name in blamed if (old := read_file(job.root / name))}:
                mended |= more
            elif private_pointers.BROKEN in said and private_pointers.UNVERIFIED not in attempt.flags:
                attempt = replace(attempt, flags=(*attempt.flags, private_pointers.UNVERIFIED))
            elif declaring := small_floats.remedies(said, attempt.flags):
                attempt = replace(attempt, flags=attempt.flags + declaring)
            else:
                errors = leniency.clearer(errors, said)
                if not (remedies := leniency.remedies(said, attempt.flags)):
                    raise BuildError(leniency.advised(errors))
                attempt = replace(attempt, flags=attempt.flags + remedies)

    def _run(self, job: Compilation, flags: Sequence[str]) -> tuple[Output, str, list[str]]:
        """Clang's output and warnings, and the headers that the source tested for."""
        text = _standard_input(job)
        flags = [*flags, "-" if text else _name(job.sources[0], job.root)]
        (output,), warnings = self._clang.run([*_arguments(job), *flags], job.root, text)
        if not lookups.may_test_for_headers([text, *job.flags], _own(output.files)):
            return output, warnings, []
        flags += lookups.reporting_flags([*job.include_dirs, EMPTY_FILE.parent])
        return output, warnings, lookups.reported(self._clang.preprocess([*_arguments(job), *flags], job.root, text))

    def compile_together(self, jobs: Sequence[Compilation], program: str, stage: str) -> list[Compiled]:
        """The same for jobs that differ only in `heading` and in one source, and whose warnings nobody reads.

        One clang takes them all, because it needs longer to start than to compile most files of the library.
        """
        results = {job: known for job in jobs if (known := self._recall(job))}
        wanted = list(dict.fromkeys(job for job in jobs if job not in results))
        count = max(math.ceil(len(wanted) / _MOST_TOGETHER), min(self.idle_cores, len(wanted) // 2))

        def run(missing: list[Compilation]) -> None:
            with self._slots, self._timings.measure(program, stage), tempfile.TemporaryDirectory() as folder:
                inputs = [Path(folder, f"{index}.cl") for index in range(len(missing))]
                for path, job in zip(inputs, missing, strict=True):
                    path.write_bytes(os.fsencode(_joined(job, map(str, job.sources))))
                outputs, _ = self._clang.run([*_arguments(missing[0]), *map(str, inputs)], missing[0].root, "")
            for job, (text, files) in zip(missing, outputs, strict=True):
                own = [path for path in files if not path.startswith(folder)]
                results[job] = self._store(job, Output(private_pointers.mended(text, is_broken=False), own), "")

        if wanted:
            with ThreadPoolExecutor(self.idle_cores) as threads:
                list((threads.map if count > 1 else map)(run, (wanted[start::count] for start in range(count))))
        return [results[job] for job in jobs]

    def _key(self, job: Compilation, places: _Places) -> str:
        words = [*_arguments(job), *(_name(source, job.root) for source in job.sources), _standard_input(job)]
        contents = [self.state(str(source)) for source in job.sources]
        return digest("front end", self._identity, places.hide("\0\0".join(words)), contents)

    def _recall(self, job: Compilation) -> Compiled | None:
        places = _Places(job)
        entry: _Entry | None = self._cache.get(self._key(job, places))
        if entry is None or any(self.state(places.show(path)) != state for path, state in entry.states.items()):
            return None
        return entry.compiled(places)

    def _store(
        self, job: Compilation, output: Output, warnings: str, sought: Sequence[str] = (), *, tests_arch: bool = False
    ) -> Compiled:
        places = _Places(job)
        states = {places.hide(path): self.state(path) for path in _watched(job, output.files, sought)}
        entry = _Entry(output.ir, places.hide(warnings), list(map(places.hide, output.files)), states, tests_arch)
        # A file saved while clang ran would pair this result with other content.
        if all(_checksum(path) == self.state(path) for path in output.files):
            self._cache.put(self._key(job, places), entry)
        return entry.compiled(places)


def _watched(job: Compilation, files: list[str], sought: Sequence[str]) -> list[str]:
    """The files read, and every other place where one of their names or of `sought` would be found."""
    folders = [*map(str, job.include_dirs), *map(os.path.dirname, _own(files))]
    if job.text:
        folders.append(str(job.root))  # The text has no file, so its headers are sought where clang runs.
    return [*files, *lookups.places(files, sought, folders, map(str, job.sources))]


def _own(files: Iterable[str]) -> list[str]:
    return [path for path in files if not path.startswith(_PRELUDE_FOLDER)]


class _Entry(NamedTuple):
    """A result as the cache holds it, with placeholders in its paths."""

    ir: str
    warnings: str
    files: list[str]
    states: dict[str, str | None]
    tests_arch: bool

    def compiled(self, places: _Places) -> Compiled:
        files, watched = _own(map(places.show, self.files)), map(places.show, self.states)
        return Compiled(self.ir, places.show(self.warnings), tuple(files), tuple(watched), self.tests_arch)


class _Places:
    """Swaps folders for placeholders, so that a cache entry outlives pip's temporary folders."""

    def __init__(self, job: Compilation) -> None:
        marks = [(folder, f"\0{index}\0") for index, folder in enumerate(_outer_folders(job))]
        self._marks = sorted(marks, key=lambda pair: -len(pair[0]))

    def hide(self, text: str) -> str:
        for folder, mark in self._marks:
            text = text.replace(folder, mark)
        return text

    def show(self, text: str) -> str:
        for folder, mark in self._marks:
            text = text.replace(mark, folder)
        return text


def _outer_folders(job: Compilation) -> list[str]:
    """The root, the library, and the folders outside the root that files come from."""
    folders = [*map(str, job.include_dirs), *map(os.path.dirname, job.sources)]
    outside = [folder for folder in folders if _below(folder, job.root) is None]
    return list(dict.fromkeys([str(job.root), str(LIBRARY), *outside]))


def _below(path: str, root: Path) -> str | None:
    """The path from `root`, if it starts there. This is many times quicker than pathlib's way."""
    start = os.path.join(root, "")
    return path.removeprefix(start) if path.startswith(start) else os.curdir if path == str(root) else None


def _arguments(job: Compilation) -> Iterator[str]:
    name = functools.partial(_name, root=job.root)
    yield from _FLAGS
    yield from arch_flags(job.arch)
    yield from cpp.FLAGS if cpp.is_chosen(job.flags) else _C_FLAGS
    yield from job.flags
    if job.arch_macros:
        yield f'-D__CLC_POISON=_Pragma("GCC poison {" ".join(job.arch_macros)}")'
    yield from (f"-fmacro-prefix-map={os.path.join(folder, '')}=" for folder in _outer_folders(job))
    for folder in job.include_dirs:
        yield from ("-I", name(folder))
    if job.ignore_includes:
        # Wherever clang would find one of these, it finds an empty file; in this last folder it always does.
        folders = dict.fromkeys([*(source.parent for source in job.sources), *job.include_dirs, EMPTY_FILE.parent])
        yield from ("-I", name(EMPTY_FILE.parent))
        for path in (folder / header for folder in folders for header in job.ignore_includes):
            if path not in job.sources and (path.exists() or path.is_relative_to(EMPTY_FILE.parent)):
                yield from ("-remap-file", f"{name(path)};{EMPTY_FILE}")
    yield from ("-include", name(_PRELUDE))


@contextlib.contextmanager
def _remapping(contents: Mapping[str, bytes]) -> Iterator[list[str]]:
    """Flags that make clang see these contents in the files of these names."""
    flags = []
    with tempfile.TemporaryDirectory() if contents else contextlib.nullcontext("") as folder:
        for index, (name, content) in enumerate(contents.items()):
            (copy := Path(folder, str(index))).write_bytes(content)
            flags += ["-remap-file", f"{name};{copy}"]
        yield flags


def _standard_input(job: Compilation) -> str:
    """What joins the parts, if there are several. Each source keeps its line numbers and byte-order mark."""
    if len(job.sources) == 1 and not (job.heading or job.text):
        return ""
    return _joined(job, (_name(path, job.root) for path in job.sources))


def _joined(job: Compilation, names: Iterable[str]) -> str:
    named = zip(job.sources, names, strict=True)
    includes = "".join(f"#include <{path}>\n" if '"' in name else f'#include "{name}"\n' for path, name in named)
    return f'{job.heading}#line 1 "<built-in>"\n{includes}{job.text}'


def _name(path: Path, root: Path) -> str:
    """How clang is told of a path."""
    relative = _below(str(path), root) or str(path)
    return os.path.join(os.curdir, relative) if relative.startswith(("-", "@")) else relative


def _checksum(path: str) -> str | None:
    return None if (content := read_file(path)) is None else digest(content)
