"""Works out which accesses of the source a machine instruction does, since code generators merge and widen them.

The line table names only one. The others are among its *siblings*, whose addresses are a constant away.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clcbuild_emulator.notes import Note, Reach
from clcbuild_emulator.vocabulary import Space

_ALL_BYTES = 0b1111


class Access(NamedTuple):
    """What a machine instruction does to memory."""

    space: Space
    size: int
    offsets: Sequence[int] = (0,)
    """Its constant offset. One that moves two values has two."""
    side: int = 0
    """Which of those this is."""
    is_scalar: bool = False
    """Whether it is for a whole wave, and so may have been widened downwards to a word."""
    may_be_spill: bool = False


class Part(NamedTuple):
    """One word of it."""

    note: Note
    object: int
    doubtful: int
    """A bit for each byte that the source may not ask for."""


def attribute(
    access: Access, note: Note, own: Reach, siblings: Sequence[Note], places: Mapping[int, int]
) -> list[Part]:
    """`own` is the note's. `places` has the address of each local variable, by its number."""
    words, lowest = range(0, access.size, 4), min(access.offsets)
    if not own.size or max(access.offsets) + access.size - lowest <= own.size:
        is_whole = access.size * len(access.offsets) == own.size
        notes = [note.at(access.offsets[access.side] - lowest + word) if is_whole else note for word in words]
        if own.is_doubtful:
            return [Part(each, own.object, _ALL_BYTES) for each in notes]
        if own.size % 3 == 0 and own.size and not is_whole:  # A vector of three may be widened and then split.
            return [Part(note, own.object, _ALL_BYTES - (word == 0)) for word in words]
        return [Part(each, own.object, 0) for each in notes]
    if access.is_scalar and own.size < 4:
        return [Part(note, own.object, _ALL_BYTES) for _ in words]

    # By address, from wherever the part that is not constant may point: the note and the reach of each byte.
    known: dict[int, tuple[Note, Reach]] = {}
    for each, reach in [*((each, each.reads or each.writes) for each in siblings), (note, own)]:
        if reach and (reach.object == own.object or (reach.object in places and own.object in places)):
            start = reach.offset + places.get(reach.object, 0)
            known |= {start + byte: (each.at(byte), reach) for byte in range(reach.size)}
    start, step = own.offset + places.get(own.object, 0), min(own.size, access.size)
    bases = {
        start + within_own - within_access - offset
        for offset in access.offsets
        for within_own in range(0, own.size, step)
        for within_access in range(0, access.size, step)
    }

    def fit(base: int) -> tuple[int, bool, bool]:
        """How much it explains. Then: whether the offsets are all of the constant, and whether it starts a run."""
        covered = sum(base + offset + byte in known for offset in access.offsets for byte in range(access.size))
        first = base + lowest
        return covered, len(access.offsets) > 1 and not base, first in known and not (first - min(known)) % access.size

    fits = {base: fit(base) for base in sorted(bases, reverse=True)}
    best = [base + access.offsets[access.side] for base, each in fits.items() if each == max(fits.values())]
    parts = []
    for word in words:
        found = [known.get(best[0] + word + byte) for byte in range(min(access.size, 4))]
        doubtful = sum(1 << byte for byte, each in enumerate(found) if each is None or each[1].is_doubtful)
        # The two halves of a pair may be in different variables. Of a half that no sibling explains, nothing is known.
        unexplained = own._replace(object=own.object if len(access.offsets) == 1 else 0)
        objects = {
            known.get(at + word + byte, (note, unexplained))[1].object for at in best for byte in range(len(found))
        }
        parts.append(Part(found[0][0] if found[0] else note, objects.pop() if len(objects) == 1 else 0, doubtful))
    return parts
