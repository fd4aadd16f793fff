"""Matches a binary's instructions with its notes, and makes the table of sites that the routines go by."""

from __future__ import annotations

import os
import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from clcbuild.elf import Elf
from clcbuild_emulator.emulator_records import LOCAL_APERTURE, PRIVATE_APERTURE, RECORD_SITE_SHIFT, SITE
from clcbuild_emulator.merging import Access, Part, attribute
from clcbuild_emulator.notes import Frame, Note, Notes, Variable
from clcbuild_emulator.vocabulary import Space, Trait

_MOST_WORDS = 16
_MOST_SITES = 1 << 32 - RECORD_SITE_SHIFT
_KINDS = {
    "local": "the local variable",
    "constant": "the constant",
    "global": "the variable",
    "private": "the private array",
}
_ARRAY_NAME = re.compile(rb"(\w+)(?:\s*\[[^\]]*\])+")


class Site(NamedTuple):
    """As in include/launch.h, with its place in the source."""

    traits: int
    doubtful: int
    subject: int
    frames: tuple[Frame, ...]
    alternatives: tuple[Frame, ...] = ()
    """Other lines that it stands for."""


class Sites:
    """A translator sets `position` to each instruction's line, and asks for its site if it can fault."""

    def __init__(self) -> None:
        self.position: Frame | None = None
        self._table: list[Site] = []
        self._numbers: dict[tuple[Site, ...], int] = {}
        self._places: dict[tuple[Frame, ...], int] = {}
        self._pieces: dict[str, Notes] = {}
        self._siblings: dict[tuple[str, int, str, int], list[Note]] = defaultdict(list)
        self._surviving: set[tuple[str, Frame]] = set()
        self._offsets: Mapping[int, int] = {}
        self._last_ordered: tuple[str, int, int] | None = None
        self._sources: dict[str, str] = {}
        self._lines: dict[str, list[bytes]] = {}
        self._add(list(_untraced(_MOST_WORDS, ())))

    def read(self, pieces: Sequence[Notes], sources: Mapping[str, str]) -> None:
        """Before each binary."""
        self._pieces = {piece.file: piece for piece in pieces}
        self._sources |= {os.path.normpath(name): text for name, text in sources.items()}
        self._siblings.clear()
        self._surviving = {(note.kind, note.frames[0]) for each in pieces for note in each.instructions if note.frames}
        for piece in pieces:
            for note in piece.instructions:
                if note.kind in ("load", "store") and (reach := note.reads or note.writes):
                    self._siblings[piece.file, note.stretch, note.kind, reach.base].append(note)

    def start_function(self, name: str) -> None:
        self._offsets = next((each.kernels[name].offsets for each in self._pieces.values() if name in each.kernels), {})
        self.position = None
        self.start_block()

    def start_block(self) -> None:
        self._last_ordered = None

    @property
    def _note(self) -> Note | None:
        if self.position and self.position.line and (piece := self._pieces.get(self.position.file)):
            return piece.instructions[self.position.line - 1]
        return None

    @property
    def is_noted(self) -> bool:
        return self._note is not None

    @property
    def _frames(self) -> tuple[Frame, ...]:
        if note := self._note:
            return note.frames
        if not (self.position and self.position.line and self.position.column):  # An entry point's have no column.
            return ()
        return (self.position._replace(file=os.path.normpath(self.position.file)),)

    def orderings(self) -> int:
        """What must be done before this instruction, and has not been since its block began."""
        if not (self.position and (note := self._note)):
            return 0
        last, self._last_ordered = self._last_ordered, (self.position.file, note.stretch, note.orderings)
        return 0 if last == self._last_ordered else note.orderings

    # Sites.

    def here(self, kind: str = "") -> int:
        """For an instruction that is no access. It is traced if its note is of this kind."""
        if not (frames := self._frames) and not self._note:
            return 0
        note = self._note
        traits = note.traits | Trait.IS_TRACED if note and note.kind == kind else 0
        place = self._places.setdefault(frames, len(self._places)) if kind in ("barrier", "call") else 0
        return self._add([Site(traits | Trait.IS_PLACED * bool(frames), 0, place, frames)])

    def of_access(self, access: Access, *, writes: bool) -> int:
        """The first of one for each word."""
        note, words = self._note, -(-access.size // 4)
        reach = note and (note.writes if writes else note.reads)
        if not (self.position and note and reach and _may_be_in(reach.space, access.space)):
            return self._add(list(_untraced(words, self._frames))) if note else 0
        if note.kind in ("load", "store") and not note.traits & (Trait.IS_ATOMIC | Trait.IS_VOLATILE):
            siblings = self._siblings[self.position.file, note.stretch, note.kind, reach.base]
        else:
            siblings = [note]
        parts = attribute(access, note, reach, siblings, self._offsets)
        narrow = Trait.IS_NARROW if note.traits & Trait.IS_ATOMIC and reach.size < access.size else 0
        return self._add([self._traced(part, narrow, access) for part in parts])

    def _traced(self, part: Part, narrow: int, access: Access) -> Site:
        note = part.note
        traits = note.traits | narrow | Trait.IS_TRACED | Trait.IS_PLACED * bool(note.frames)
        merged = tuple(each for each in note.alternatives if (note.kind, each) not in self._surviving)
        return Site(traits, part.doubtful, 0 if access.may_be_spill else part.object, note.frames, merged)

    def _add(self, sites: Sequence[Site]) -> int:
        if (key := tuple(sites)) not in self._numbers:
            if len(self._table) + len(sites) > _MOST_SITES:
                return 0
            self._numbers[key] = len(self._table)
            self._table += sites
        return self._numbers[key]

    # Kernels.

    def of_kernel(self, name: str, address: Callable[[Notes, Variable], int | None], frame: int = 0) -> dict[str, Any]:
        """The fields of its `Kernel`. `address` is asked for the variables that the notes do not place."""
        piece = next((each for each in self._pieces.values() if name in each.kernels), None)
        if piece is None:
            return {}
        kernel, variables = piece.kernels[name], []
        for each in kernel.variables:
            start = LOCAL_APERTURE if each.space == "local" else PRIVATE_APERTURE + frame
            found = start + kernel.offsets[each.number] if each.number in kernel.offsets else address(piece, each)
            if found is not None:
                writable = each.space != "constant"
                variables.append((each.number, found, each.size, writable, self._title(each), each.element_bytes))
        unwritten: tuple[()] | tuple[int, str] = ()
        if kernel.unwritten:
            unwritten = self._add([Site(Trait.IS_PLACED, 0, 0, kernel.unwritten[1:])]), kernel.unwritten[0]
        return {
            "entry_site": self._add([Site(kernel.entry.traits | Trait.IS_PLACED, 0, 0, kernel.entry.frames)]),
            "first_argument": kernel.first_argument,
            "object_count": piece.object_count,
            "variables": variables,
            "unwritten": unwritten,
        }

    def in_symbols(self, elf: Elf, start: int) -> Callable[[Notes, Variable], int | None]:
        """Finds variables in a code object that is at `start`. Several of its pieces may have one of the same name."""

        def address(piece: Notes, variable: Variable) -> int | None:
            def has_it(other: Notes) -> bool:
                return any(
                    each.symbol == variable.symbol for kernel in other.kernels.values() for each in kernel.variables
                )

            if variable.space not in ("constant", "global"):
                return None
            found = [symbol.value for symbol in elf.symbols if symbol.name == variable.symbol]
            owners = [name for name, other in self._pieces.items() if has_it(other)]
            return start + found[owners.index(piece.file)] if len(found) == len(owners) else None

        return address

    def _title(self, variable: Variable) -> str:
        name, declared = variable.name, variable.declared
        if declared:  # Clang keeps no names of private variables without full debug information.
            names = _ARRAY_NAME.findall(self._line(declared)[max(declared.column - 1, 0) :])
            if variable.rank >= len(names):
                return f"the private variable from line {declared.line}"
            name = names[variable.rank].decode(errors="replace")
        return f"{_KINDS[variable.space]} '{name}'" if name else f"a {variable.space} variable"

    def _line(self, frame: Frame) -> bytes:
        if frame.file not in self._lines:
            self._lines[frame.file] = self._sources.get(frame.file, "").encode(errors="surrogateescape").splitlines()
        return b"".join(self._lines[frame.file][frame.line - 1 : frame.line])

    # The result.

    def table(self) -> bytes:
        return b"".join(struct.pack(SITE, *site[:3]) for site in self._table)

    def explanations(self) -> dict[str, Any]:
        """What emulator_reports.py reads."""
        quoted = dict.fromkeys(frame for site in self._table for frame in (*site.frames, *site.alternatives))
        numbers = {frame: number for number, frame in enumerate(quoted)}
        texts: dict[str, dict[int, str]] = defaultdict(dict)
        for frame in quoted:
            texts[frame.file][frame.line] = self._line(frame).decode(errors="surrogateescape")
        return {
            "frames": list(quoted),
            "texts": texts,
            "chains": [[numbers[frame] for frame in site.frames] for site in self._table],
            "alternatives": [[numbers[frame] for frame in site.alternatives] for site in self._table],
        }


def _may_be_in(declared: Space, used: Space) -> bool:
    """AMD's code generator may keep a private array in local memory."""
    return Space.FLAT in (declared, used) or declared == used or (declared, used) == (Space.PRIVATE, Space.LOCAL)


def _untraced(words: int, frames: tuple[Frame, ...]) -> Iterator[Site]:
    """Only the first byte of a load is surely wanted."""
    return (Site(Trait.IS_PLACED * bool(frames), 0b1111 if word else 0b1110, 0, frames) for word in range(words))
