"""What the source says of a binary's instructions. tracing/ writes these, and they travel with it to the translator.

The binary's line table ties the two together: the instructions that come of note N have line N + 1 of `Notes.file`.
"""

from __future__ import annotations

import pickle
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from clcbuild_emulator.vocabulary import Space

_MAGIC = b"\0notes\0"

Kind = Literal["load", "store", "atomic", "copy", "barrier", "call", "shuffle", "other"]


class Frame(NamedTuple):
    file: str
    line: int
    column: int = 0
    function: str = ""


class Reach(NamedTuple):
    """What an access means to reach."""

    space: Space
    object: int
    """The number of an argument or a variable, or 0 if that is not certain."""
    size: int
    """0 if it is not a constant."""
    base: int
    """Accesses with the same number are a constant apart, which `offset` and their variables' places tell."""
    offset: int
    is_doubtful: bool = False
    """Whether the optimiser may have moved it out of a condition."""


class Note(NamedTuple):
    """One instruction of the optimised program."""

    kind: Kind
    frames: tuple[Frame, ...]
    """Its line, and then those of the calls that it was inlined at."""
    traits: int = 0
    reads: Reach | None = None
    writes: Reach | None = None
    elements: Mapping[int, tuple[Frame, ...]] = {}
    """For a vector that was made of several accesses: the frames of each, by its offset."""
    alternatives: tuple[Frame, ...] = ()
    """Those of like accesses in other branches, which the optimiser may have made one with this."""
    stretch: int = 0
    """Instructions with the same number are in one block, and nothing between them orders memory."""
    orderings: int = 0
    """What may have come just before that stretch."""

    def at(self, byte: int) -> Note:
        """With the frames of what asked for that byte."""
        offset = max((each for each in self.elements if each <= byte), default=None)
        return self if offset is None else self._replace(frames=self.elements[offset])


class Variable(NamedTuple):
    number: int
    symbol: str
    """Its name in the IR, and for a private one its function's."""
    name: str
    """In the source. A private one has none, and `declared` instead."""
    space: Literal["local", "private", "constant", "global"]
    size: int
    element_bytes: int
    """0 unless it is an array of numbers or vectors."""
    declared: Frame | None = None
    rank: int = 0
    """How many arrays the same statement declares before it."""


class KernelNotes(NamedTuple):
    entry: Note
    first_argument: int
    variables: Sequence[Variable]
    offsets: Mapping[int, int]
    """By number, where code generation has put local and private variables, as far as the binary does not say."""
    unwritten: tuple[str, Frame] | None = None
    """The name of a local variable that is never written, and where it is read."""


class Notes(NamedTuple):
    """Those of one piece of a program."""

    file: str
    instructions: Sequence[Note]
    kernels: Mapping[str, KernelNotes]
    object_count: int


def pack(code: bytes, pieces: Sequence[Notes]) -> bytes:
    return _MAGIC + pickle.dumps((code, list(pieces)))


def unpack(content: bytes) -> tuple[bytes, list[Notes]]:
    """Another compiler's binary has no notes."""
    if not content.startswith(_MAGIC):
        return content, []
    code, pieces = pickle.loads(content[len(_MAGIC) :])
    return code, pieces
