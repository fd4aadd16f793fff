"""Tells whether every device's compiler finds the same code in a source as the build's check did.

A device has macros of its own, which a condition may test. So may an `if`, whose dead branch leaves no trace in IR.
Clang reports no tests of macros that are not defined, so this reads the source's words, and errs towards "no".
"""

import re
from collections.abc import Collection

from clcbuild.source import COMMENT, LITERAL
from clcbuild_opencl.opencl_program import GIVEN

_WORD = re.compile(r"\b[A-Za-z_]\w*")
_CONDITION = re.compile(r"^\s*#\s*(?:el)?if(?:n?def)?\b(.*)", re.MULTILINE)
_DEFINITION = re.compile(r"^\s*#\s*(?:define|undef)\s+(\w+)(\([^)]*\))?(.*)", re.MULTILINE)
#: Directives that leave no code, and then conditions that hold nothing else.
_WITHOUT_CODE = re.compile(r"^\s*#\s*(?:pragma|error|warning|line)\b.*", re.MULTILINE)
_EMPTY_CONDITION = re.compile(r"^\s*#\s*if.*(?:\s*#\s*el.*)*\s*#\s*endif\b", re.MULTILINE)

#: Names whose meaning is the device's: those that C reserves, the specification's own, and PoCL's.
_OF_THE_DEVICE = re.compile(r"(?:_[_A-Z]|cl_|cles_|CL_|FP_|POCL_)\w*|sizeof|alignof")
#: Those of them that are the same everywhere: the language's keywords, and a header's guard.
_OF_THE_LANGUAGE = re.compile(
    r"__(?:kernel|global|local|constant|private|generic|read_only|write_only|read_write|restrict|inline|attribute)_*"
    r"|cl_mem_fence_flags|\w+_(?:H|CL|CLH)_*"
)

#: Parts of the names that tell of groups or of a range's extent, and the ways to any other name.
_OF_THE_RANGE = re.compile(r"local|barrier|group|get_global_(?!id\b)|##|asm|__builtin|__spirv|__nvvm|__ockl|\bamd_")


def is_settled(source: str, runtime_defines: Collection[str]) -> bool:
    """Run-time defines count as the device's, since they are macros by the time that it compiles."""
    if _has_other_spellings(source):
        return False
    code = _EMPTY_CONDITION.sub("", _WITHOUT_CODE.sub("", _code(source)))
    for word in set(_WORD.findall(code)):
        if word in runtime_defines or (_OF_THE_DEVICE.fullmatch(word) and not _OF_THE_LANGUAGE.fullmatch(word)):
            return False
    return _tests_only_its_own_macros(code)


def ignores_ranges(source: str) -> bool:
    """Whether no branch of it can ask more of a range than `get_global_id` and `get_work_dim`."""
    return not (_has_other_spellings(source) or _OF_THE_RANGE.search(_code(source)))


def _has_other_spellings(source: str) -> bool:
    """Trigraphs and digraphs can spell a directive."""
    return "??" in source or "%:" in source


def _code(source: str) -> str:
    return re.sub(f"{COMMENT}|{LITERAL}", " ", re.sub(r"\\[ \t]*\n", "", source))


def _tests_only_its_own_macros(code: str) -> bool:
    """A name that the source never defines may be one that some device does."""
    leads_to: dict[str, set[str]] = {"defined": set()}
    for name, parameters, body in _DEFINITION.findall(code):
        leads_to.setdefault(name, set()).update(set(_WORD.findall(body)) - set(_WORD.findall(parameters)))
    tested = [word for condition in _CONDITION.findall(code) for word in _WORD.findall(condition)]
    for word in tested:
        if word not in leads_to and not word.startswith(GIVEN):
            return False
        tested += leads_to.get(word, set()).difference(tested)
    return True
