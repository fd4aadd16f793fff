"""Answers the runtime's questions from the cache, or else has a compiler process answer them.

A program that is in the cache waits for whatever this imports, so that is little. `clcbuild.on_demand.answers` has the
questions, and says what each answer holds.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import zlib
from typing import Any

from clcbuild.execution import distributions, stamps
from clcbuild.execution.cache import Cache

Answer = dict[str, Any]

#: The variables that change what a build gives.
_VARIABLES = ("CLCBUILD_CLANG", "SOURCE_DATE_EPOCH")


def ask(topic: str, *arguments: object) -> Answer:
    """The arguments are plain values. An error in the program is raised as `BuildError`."""
    question = _spell(topic, arguments)
    if answer := _recall(question):
        return answer
    from clcbuild.on_demand import compilers

    with compilers.current().turn(question):
        return _recall(question) or _keep(question, compilers.current().ask(topic, arguments))


def recall(topic: str, *arguments: object) -> Answer | None:
    """The answer, if it costs no compiling."""
    return _recall(_spell(topic, arguments))


def has_changed(answer: Answer) -> bool:
    """Whether a file that it came from is no longer as it was."""
    observed = answer.get("observed")
    if not observed or not (observed["files"] or observed["patterns"]):
        return False
    from clcbuild.project import freshness

    return bool(freshness.changes(observed["root"], observed))


def _spell(topic: str, arguments: tuple[object, ...]) -> bytes:
    surroundings = __file__, distributions.stamp(tuple(sys.path)), [os.environ.get(name) for name in _VARIABLES]
    return ascii((topic, arguments, surroundings)).encode()


def _key(question: bytes) -> str:
    """An entry holds its whole question, so two may have one key."""
    return f"{zlib.crc32(question):08x}{zlib.adler32(question):08x}"


def _recall(question: bytes) -> Answer | None:
    answer: Answer | None = Cache().get(_key(question))
    if not answer or answer["question"] != question or answer["stamp"] != _stamp(answer) or has_changed(answer):
        return None
    for binary in answer.get("binaries", ()):
        try:
            with open(binary["file"], "rb") as file:
                binary["content"] = file.read()
        except OSError:
            return None
        if zlib.crc32(binary["content"]) != binary["crc32"]:
            return None
        with contextlib.suppress(OSError):
            os.utime(binary["file"])  # Trimming drops the entries that were used longest ago.
    return answer


def _keep(question: bytes, answer: Answer) -> Answer:
    """Each binary gets a file of its own, since a native library is loaded from one."""
    cache, binaries = Cache(), answer.get("binaries", ())
    for binary in binaries:
        binary["file"] = cache.put_file(binary["file"], binary["content"]) or os.path.join(cache.folder, binary["file"])
    entry = answer | {"question": question, "stamp": _stamp(answer)}
    cache.put(_key(question), entry | {"binaries": [binary | {"content": None} for binary in binaries]})
    cache.trim()
    return answer


def _stamp(answer: Answer) -> list[int]:
    """Of the tools as this process first found them. That is when it, or its compiler, loaded their code."""
    return list(map(_stamp_of, answer["tools"]))


@functools.cache
def _stamp_of(tool: str) -> int:
    # An installer writes all of a package's files anew, so one stands for them. A network disk is slow to list.
    stand_in = os.path.join(tool, "__init__.py")
    is_installed = os.path.basename(os.path.dirname(tool)) == "site-packages" and os.path.exists(stand_in)
    return stamps.of_trees([stand_in if is_installed else tool])
