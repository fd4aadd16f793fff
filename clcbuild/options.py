"""Reads build options as `clBuildProgram` takes them."""

import re
import shlex
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from clcbuild.errors import BuildError, unknown

__all__ = ["Options", "Standard", "parse_options"]

Standard = typing.Literal["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CLC++2021"]
#: C++ for OpenCL, and the ending of the files that have it by default.
CPP_STANDARD, CPP_SUFFIX = "CLC++2021", ".clcpp"

_FLUSH = "-fdenormal-fp-math-f32=preserve-sign,preserve-sign"
_EXACT_DIVIDE = "-cl-fp32-correctly-rounded-divide-sqrt"

#: Each switch: the clang flags for the user's code, then those for the library. The library never gets
#: fast-math flags, which would undo its compensated arithmetic; macros pick other routines instead.
_SWITCHES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "-cl-fast-relaxed-math": (
        ("-cl-fast-relaxed-math", "-ffp-contract=fast-honor-pragmas"),
        ("-DCLC_RELAXED_MATH", "-DCLC_FINITE_MATH"),
    ),
    "-cl-unsafe-math-optimizations": (("-cl-unsafe-math-optimizations",), ("-DCLC_RELAXED_MATH",)),
    "-cl-finite-math-only": (("-cl-finite-math-only",), ("-DCLC_FINITE_MATH",)),
    "-cl-mad-enable": (("-cl-mad-enable", "-ffp-contract=fast-honor-pragmas"), ()),
    "-cl-no-signed-zeros": (("-cl-no-signed-zeros",), ()),
    "-cl-single-precision-constant": (("-cl-single-precision-constant",), ()),
    "-cl-denorms-are-zero": ((_FLUSH,), (_FLUSH, "-DCLC_FLUSH_DENORMALS")),
    _EXACT_DIVIDE: ((_EXACT_DIVIDE,), (_EXACT_DIVIDE, "-DCLC_EXACT_DIVIDE_SQRT")),
    "-cl-opt-disable": ((), ()),
    "-w": (("-w",), ()),
    # What these ask for always holds, or is only a hint.
    "-cl-kernel-arg-info": ((), ()),
    "-cl-uniform-work-group-size": ((), ()),
    "-cl-no-subgroup-ifp": ((), ()),
    "-cl-strict-aliasing": ((), ()),
    **dict.fromkeys(("-g", "-O1", "-O2", "-O3"), ((), ())),
}
_SYNONYMS = {"-O0": "-cl-opt-disable", "-cl-no-signed-zeroes": "-cl-no-signed-zeros"}
#: Vendors' options that take a number, and those that steer only a vendor's own compiler and change no result.
_VENDOR_NUMBERS = ("-cl-nv-maxrregcount", "-cl-nv-opt-level")
_VENDOR_HINTS = re.compile(
    r"-cl-nv-verbose|-O[45]|-f(no-)?bin-\w+|-save-temps(=.*)?"
    r"|-cl-intel-(greater-than-[24]GB-buffer-required|\d+-GRF-per-thread|no-prera-scheduling)"
)


@dataclass(frozen=True)
class Options:
    """Build options, sorted by the stage that needs them."""

    defines: tuple[str, ...] = ()
    """`-D` and `-U` flags, in order."""
    include_dirs: tuple[str, ...] = ()
    std: str | None = None
    program_flags: tuple[str, ...] = ()
    library_flags: tuple[str, ...] = ()
    optimise: bool = True
    switches: tuple[str, ...] = ()
    """The `-cl-` switches as they were given, for a device's own compiler."""
    vendor_numbers: Mapping[str, int] = field(default_factory=dict, hash=False)
    """The values of options such as `-cl-nv-maxrregcount=N`; see `Target.settings_from`."""
    words: tuple[str, ...] = ()
    """All of them again, apart from the macros, the include folders and the version."""


def parse_options(texts: Iterable[str]) -> Options:
    """Each text may hold several options, and `-D NAME` may be split over two texts."""
    words = iter([_SYNONYMS.get(word, word) for text in texts for word in _split(text)])
    defines: list[str] = []
    include_dirs: list[str] = []
    program: list[str] = []
    library: list[str] = []
    switches: list[str] = []
    kept: list[str] = []
    numbers: dict[str, int] = {}
    std, optimise = None, True
    for word in words:
        if word[:2] in ("-D", "-U", "-I"):
            value = word[2:] or next(words, "")
            if not value:
                raise BuildError(f"the option {word} needs a value")
            if word[:2] == "-I":
                include_dirs.append(value)
            else:
                defines.append(word[:2] + value)
        elif word.startswith("-cl-std="):
            std = word.partition("=")[2].upper()
            if std not in typing.get_args(Standard):
                raise BuildError(unknown("OpenCL C version", std, typing.get_args(Standard)))
        elif word.startswith("-W"):
            program.append(word)
            kept.append(word)
        elif word in _SWITCHES:
            kept.append(word)
            program += _SWITCHES[word][0]
            library += _SWITCHES[word][1]
            switches += [word] * word.startswith("-cl-")
            optimise &= word != "-cl-opt-disable"
        elif (name := word.partition("=")[0]) in _VENDOR_NUMBERS:
            value = word.partition("=")[2] or next(words, "")
            if not value.isdecimal():
                raise BuildError(f"the option {name} needs a number")
            numbers[name] = int(value)
        elif _VENDOR_HINTS.fullmatch(word):
            pass
        elif not word.startswith("-") and not any(name.endswith(word) for name in _SWITCHES):
            raise BuildError(f"{word!r} is not an option; quote a value that has spaces, as in -D 'NAME=1 + 2'")
        else:
            raise BuildError(unknown("option", word, [*_SWITCHES, *_VENDOR_NUMBERS, "-D", "-I", "-Werror", "-cl-std="]))
    for_library = tuple(sorted(set(library)))
    return Options(
        tuple(defines),
        tuple(include_dirs),
        std,
        tuple(program),
        for_library,
        optimise,
        tuple(switches),
        numbers,
        (*kept, *(f"{name}={value}" for name, value in numbers.items())),
    )


def _split(text: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if not re.search(r'="?\\"', text):  # Except as in -DNAME=\"text\", a backslash is part of a Windows path.
        lexer.escape = ""
    try:
        return list(lexer)
    except ValueError as error:
        raise BuildError(f"cannot read the options {text!r}: {error}") from error
