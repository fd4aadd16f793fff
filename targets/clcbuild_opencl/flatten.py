"""Joins a program, its headers and its macros into one text.

Conditions are left for the device's compiler, which has macros of its own, so a header is put in
wherever it is named, also in a branch that the build does not take.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from subprocess import CompletedProcess

from clcbuild import toolchain
from clcbuild.arch import arch_flags
from clcbuild.errors import BuildError
from clcbuild.source import BLOCK_COMMENT, COMMENT, LITERAL, Source, without_marks
from clcbuild.target import Arch, Embedded
from clcbuild.toolchain import LIBRARY
from clcbuild_opencl.conditions import ignores_ranges, is_settled
from clcbuild_opencl.opencl_program import GIVEN, OPTIONS_MARK, RANGES_MARK

_MAX_SIZE = 32 << 20
_NOT_CONTAINED = "the source cannot be made self-contained; name each header in its #include line, or in `defines`"

_GAP = rf"(?:[ \t]|\\\n|{BLOCK_COMMENT})*"
_HEADER = r'"[^"\n]*"|<[^>\n]*>'
#: What is replaced; and comments and literals, so that nothing in them is.
_TOKEN = re.compile(
    rf"^{_GAP}#{_GAP}(?:include\b{_GAP}(?P<include>{_HEADER}|\w+)|(?P<once>pragma{_GAP}once\b))"
    rf"|\b__has_include{_GAP}\({_GAP}(?P<test>{_HEADER}|\w+){_GAP}\)"
    rf"|\b(?P<hidden>__has_include(?:_next)?){_GAP}\("
    rf"""|{COMMENT}|{LITERAL}""",
    re.MULTILINE,
)


def flatten(variant: Source, arch: Arch) -> Embedded:
    joiner = _Joiner(variant)
    options = " ".join([f"-cl-std={variant.std}", *variant.options.switches])
    parts = [f"{OPTIONS_MARK}{options}\n", *_definitions(variant)]
    parts += [joiner.expand(path, _label(path, variant), ()) for path in variant.sources]
    if variant.generated.reference:
        text = _decode(variant.generated.text.encode(errors="surrogateescape"))
        parts.append(joiner.expand(variant.root / "<generated>", _as_bytes(variant.generated.reference), (), text))
    content = "".join(parts).encode("latin-1")
    if joiner.doubtful:
        _require_self_contained(content, variant, arch)
    if joiner.has_hidden_tests:
        _require_nothing_found(content, variant, arch, [*variant.include_dirs, *(path.parent for path in joiner.texts)])
    settled = is_settled("".join(parts), variant.runtime_defines)
    if settled or ignores_ranges("".join(parts)):
        content += RANGES_MARK.encode()
    return Embedded(content, tuple(map(str, joiner.texts)), tuple(map(str, joiner.absent)), settled)


def _macros(variant: Source) -> Iterator[tuple[str, str | None]]:
    """Each `-D` flag's name and value, and None for `-U`."""
    for flag in variant.defines:
        name, equals, value = _as_bytes(flag[2:]).partition("=")
        yield name, None if flag.startswith("-U") else value if equals else "1"


def _definitions(variant: Source) -> Iterator[str]:
    for name, value in _macros(variant):
        bare = name.partition("(")[0]
        yield f"#ifndef {GIVEN}{bare}\n#undef {bare}\n"
        if value is not None:
            yield f"#define {name} {value}\n\n"  # The empty line ends a value that ends in a backslash.
        yield "#endif\n"


def _as_bytes(text: str) -> str:
    """Text here is Latin-1, so that files of any encoding pass through unchanged."""
    return text.encode(errors="surrogateescape").decode("latin-1")


def _decode(content: bytes) -> str:
    return re.sub(r"\r\n?", "\n", without_marks(content).decode("latin-1"))


def _label(path: Path, variant: Source) -> str:
    return _as_bytes(path.relative_to(variant.root).as_posix() if path.is_relative_to(variant.root) else path.name)


def _line(number: int, label: str) -> str:
    return '#line {} "{}"\n'.format(number, re.sub(r'["\\\n]', "_", label))


class _Joiner:
    def __init__(self, variant: Source) -> None:
        self._folders = variant.include_dirs
        self._macros = dict(_macros(variant))
        self._ignored = set(map(_as_bytes, variant.ignore_includes))
        self._size = 0
        self._numbers: dict[Path, int] = {}
        self.texts: dict[Path, str] = {}
        self.doubtful = False
        """Whether some directive was left that fails if a compiler reaches it."""
        self.has_hidden_tests = False
        """Whether some `__has_include` was left whose header only the preprocessor knows."""
        self.absent: dict[Path, None] = {}

    def expand(self, path: Path, label: str, includers: tuple[Path, ...], given: str | None = None) -> str:
        """A file's text, or the `given` one in its place, with its headers put in."""
        path_itself = path.resolve()
        # A header that includes itself, through others, is stopped by its guard on the second round.
        if includers.count(path_itself) > 1:
            self.doubtful = True
            return "#error the headers include each other too deeply to be embedded\n"
        text = self._read(path) if given is None else given
        guard = f"CLCBUILD_ONCE_{self._numbers.setdefault(path_itself, len(self._numbers))}"
        guarded = False

        def replace(match: re.Match[str]) -> str:
            nonlocal guarded
            line = text.count("\n", 0, match.end()) + 1 if match["once"] or match["include"] else 0
            if match["once"]:
                guarded = True
                return f"#define {guard}\n{_line(line, label)}"
            written = match["test"] or match["include"] or match["hidden"]
            if not written:
                return match[0]
            header = (self._macros.get(written) or written).strip()
            if not match["include"]:
                self.has_hidden_tests |= not re.fullmatch(_HEADER, header)
                return "1" if self._find(header, path) else match[0]
            if header[1:-1] in self._ignored:
                return _line(line, label)
            found = self._find(header, path)
            if found is None:
                self.doubtful = True
                return match[0]
            inserted = self.expand(found, header[1:-1], (*includers, path_itself))
            if (name := match["include"]) in self._macros:
                refusal = f"#error {name} chose a header when the wheel was built, and options cannot change it"
                inserted = f"#ifdef {GIVEN}{name}\n{refusal}\n#endif\n{inserted}"
            return inserted + _line(line, label)

        body = f"{_line(1, label)}{_TOKEN.sub(replace, text)}\n\n"
        return f"#ifndef {guard}\n{body}#endif\n" if guarded else body

    def _read(self, path: Path) -> str:
        if path not in self.texts:
            self.texts[path] = _decode(path.read_bytes())
        self._size += len(self.texts[path]) + 100
        if self._size > _MAX_SIZE:
            raise BuildError(f"with its headers, the source has more than {_MAX_SIZE >> 20} MiB")
        return self.texts[path]

    def _find(self, header: str, includer: Path) -> Path | None:
        if not re.fullmatch(_HEADER, header):
            return None
        name = header[1:-1].encode("latin-1").decode(errors="surrogateescape")
        folders = (includer.parent, *self._folders) if header.startswith('"') else self._folders
        for path in (folder / name for folder in folders):
            if path.is_file():
                return path
            self.absent[path] = None
        return None


def _require_self_contained(content: bytes, variant: Source, arch: Arch) -> None:
    result = _preprocess(content, variant, arch, ())
    if result.returncode:
        raise BuildError(f"{_NOT_CONTAINED}:\n{result.stderr.decode(errors='replace').rstrip()}")


def _require_nothing_found(content: bytes, variant: Source, arch: Arch, folders: Sequence[Path]) -> None:
    """The device has none of the project's files, so it would take the other branch of a test that finds one."""
    if (
        _preprocess(content, variant, arch, [variant.root, *folders]).stdout
        != _preprocess(content, variant, arch, ()).stdout
    ):
        raise BuildError(
            f"{_NOT_CONTAINED}: a `__has_include` finds a header whose name comes from the source's macros"
        )


def _preprocess(content: bytes, variant: Source, arch: Arch, folders: Sequence[Path]) -> CompletedProcess[bytes]:
    flags = ["-x", "cl", f"-cl-std={variant.std}", "-E", "-P", "-nostdsysteminc", "-nobuiltininc", "-w"]
    flags += [*arch_flags(arch), *(f"-I{folder}" for folder in folders), "-source-date-epoch", "0"]
    return toolchain.run_clang(
        [*flags, "-include", str(LIBRARY / "include" / "prelude.h"), "-"], cwd=LIBRARY, stdin=content
    )
