"""Reads and writes the debug locations of IR."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Mapping
from dataclasses import replace

from clcbuild import ir
from clcbuild.ir import Instruction, Module, Node
from clcbuild.signatures import TWIN
from clcbuild.toolchain import LIBRARY
from clcbuild_emulator.notes import Frame

#: What the library's headers define is built in, like the rest of it.
_HEADERS = os.path.join(LIBRARY, "include", "")


def record(kind: str, /, **fields: object) -> str:
    """A node of debug information, written in place."""
    return str(Node(kind=kind, fields=tuple((key, str(value)) for key, value in fields.items())))


def attached(instruction: Instruction, key: str, node: str) -> Instruction:
    others = (each for each in instruction.metadata if each[0] != key)
    return replace(instruction, metadata=((key, node), *others))


def without(instruction: Instruction, key: str) -> Instruction:
    others = tuple(each for each in instruction.metadata if each[0] != key)
    return instruction if others == instruction.metadata else replace(instruction, metadata=others)


class Lines:
    """Those of one module."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self.fields = functools.cache(self._fields)
        self.frames = functools.cache(self._frames)
        self._numbers = itertools.count(int(module.new_reference()[1:]))

    def _fields(self, reference: str | None) -> Mapping[str, str]:
        node = self._module.node(reference) if reference else None
        return dict(node.fields) if node else {}

    def define(self, node: str) -> str:
        """A reference to a new node."""
        self._module.set_node(reference := f"!{next(self._numbers)}", Node.parse(node))
        return reference

    def _frames(self, location: str | None) -> tuple[Frame, ...]:
        """A line, and those of the calls that it was inlined at."""
        if not (fields := self.fields(location)):
            return ()
        own, callers = self.frame(fields["scope"], fields), self.frames(fields.get("inlinedAt"))
        # Between an entry point and the kernel's body there are calls that the source does not have.
        callers = tuple(itertools.dropwhile(lambda each: each.function == own.function, callers))
        return (own, *callers) if own.line and not own.file.startswith(_HEADERS) else callers

    def frame(self, scope: str, place: Mapping[str, str]) -> Frame:
        function = self.fields(scope)
        file = ir.unquote(self.fields(function.get("file")).get("filename", '""'))
        while "name" not in function and "scope" in function:
            function = self.fields(function["scope"])
        name = ir.unquote(function.get("name", '""')).removeprefix(TWIN)
        return Frame(os.path.normpath(file), int(place.get("line", 0)), int(place.get("column", 0)), name)

    def marked(self, instruction: Instruction, marks: int) -> Instruction | None:
        """With a number in its location, which whatever is inlined in its place or made from it gets too."""
        if not (marks and (fields := self.fields(instruction.attachment("dbg")))):
            return None
        scope = fields["scope"]
        block = record("DILexicalBlockFile", scope=scope, file=self.fields(scope)["file"], discriminator=marks)
        return attached(instruction, "dbg", record("DILocation", **{**fields, "scope": block}))

    def marks(self, instruction: Instruction) -> int:
        return int(self.fields(self.fields(instruction.attachment("dbg")).get("scope")).get("discriminator", 0))
