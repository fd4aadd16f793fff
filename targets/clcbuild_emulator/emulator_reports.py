"""Puts a fault into words, in the form of a compiler's error."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from . import emulator_records as records
from .emulator_launch import Launch, Object
from .emulator_records import LOCAL_APERTURE, Fault, Trait, Use

#: An address is taken for an offset from an array, or from null, when it is as near as this.
_NEAR = 1 << 32
_WRITING = 1  # In a `Record`.
_USES = {
    Use.STORING: "is stored here",
    Use.ADDRESSING: "is used here as an address",
    Use.BRANCHING: "decides a branch here",
}


class Report:
    def __init__(self, name: str, launch: Launch, explanations: Mapping[str, Any]) -> None:
        """`explanations` has what `Sites.explanations` gave, the table of sites, and the translator's messages."""
        self.name, self.launch, self.explanations = name, launch, explanations
        self.kernel, self.grid, self.finding = launch.kernel, launch.grid, launch.record.finding
        self.objects = launch.places()

    def __str__(self) -> str:
        cause, noticed, use = self.finding.cause, self.finding.noticed, self.finding.use
        if not cause.fault:
            site, variable = self.kernel.unwritten
            text = (
                f"use of uninitialised memory: nothing ever writes the local variable '{variable}', for any work-item"
            )
            return "\n".join(self._quoted([site], "error", f"{self.name}: {text}"))
        text, *notes = getattr(self, f"_{Fault(cause.fault).name.lower()}")()
        site = noticed.site if cause.fault == Fault.DIVERGENT_BARRIER else cause.site
        callers = noticed.callers[: noticed.depth][::-1]
        # A value may be used in another function than the one that read it.
        lines = [*self._quoted([site, *callers * (use == Use.ACCESSING)], "error", f"{self.name}: {text}"), *notes]
        if use != Use.ACCESSING:
            lines += self._quoted([noticed.site, *callers], "note", f"the value {_USES[use]}")
        ids = f"the local id {self._local_id(cause.item)} in the group {tuple(self.finding.group)}"
        return "\n".join([*lines, f"note: the work-item {self._item(cause.item)} has {ids}"])

    # Each kind of fault gives its first line, and then any notes.

    def _reported(self) -> Iterator[str]:
        yield f"{self.explanations['messages'][self.finding.cause.address]}, {self._who}"

    def _out_of_bounds(self) -> Iterator[str]:
        address, meant = self.finding.cause.address, self._meant()
        if not self._nearest() and abs(_signed(address, self.kernel.address_bits)) < _NEAR:
            pointer = f"the null pointer {meant.name}" if meant and not meant.address else "a null pointer"
            yield f"{self._action} through {pointer}, at byte {_signed(address, self.kernel.address_bits)}, {self._who}"
        else:
            yield f"out-of-bounds {self._action} {self._where}, {self._who}"
            yield from self._element(outside=True)

    def _misaligned(self) -> Iterator[str]:
        yield f"misaligned {self._action} {self._where}, {self._who}"
        yield "note: an address must be a multiple of the size of its type; vloadn and vstoren need only an element's"

    def _read_only(self) -> Iterator[str]:
        yield f"write to read-only memory {self._where}, {self._who}"

    def _outside_image(self) -> Iterator[str]:
        *coordinates, address = (_signed(each, 32) for each in self.finding.values)
        image = next(each for each in self.objects if each.extent and each.address >> 24 == address)
        axes = max(2, *(axis + 1 for axis in range(3) if image.extent[axis] > 1 or coordinates[axis]))
        size = " x ".join(map(str, image.extent[:axes]))
        where = f"at {tuple(coordinates[:axes])}, outside the image {image.name}, which has {size} pixels"
        yield f"out-of-bounds write {where}, {self._who}"

    def _race(self) -> Iterator[str]:
        cause = self.finding.cause
        time, rest = divmod(cause.other, 1 << 32)
        site, rest = divmod(rest, 1 << records.RECORD_SITE_SHIFT)
        item = rest >> records.RECORD_ITEM_SHIFT
        group = _coordinates(self.launch.group_at(time), self.grid.group_count)
        other = f"{self._kind(site, cause.other & _WRITING)} in the work-item {self._item(item, group)}"
        yield f"data race {self._where}: this {self._action} {self._who} is not ordered with the {other}"
        in_group = group == tuple(self.finding.group)
        which_group = "" if in_group else f", in the group {group}"
        yield from self._quoted([site], "note", f"the {other} is here{which_group}")
        yield from self._element()
        if not in_group:
            yield (
                "note: barriers do not order different groups; that takes atomic operations on one flag or lock, with "
                "mem_fence or memory orders"
            )
        elif time < self.finding.last_barrier:
            flag = "LOCAL" if cause.address >= LOCAL_APERTURE else "GLOBAL"
            yield f"note: there is a barrier between the two, but it lacks CLK_{flag}_MEM_FENCE"

    def _unwritten(self) -> Iterator[str]:
        yield f"use of uninitialised memory: nothing has written what is read {self._where}, {self._who}"
        yield from self._element()

    def _divergent_barrier(self) -> Iterator[str]:
        cause = self.finding.cause
        arrived, absent = self._item(self.finding.noticed.item), self._item(cause.item)
        yield f"divergent barrier: the work-item {absent} does not reach it, though {arrived} in its group does"
        chains = self.explanations["chains"]
        if cause.site and chains[cause.site] != chains[self.finding.noticed.site]:
            yield from self._quoted([cause.site], "note", f"the work-item {absent} waits at this barrier instead")

    def _inactive_lane(self) -> Iterator[str]:
        lane = self.finding.cause.address
        yield f"shuffle from an inactive lane: lane {lane} of the sub-group takes no part in this call, {self._who}"

    def _endless(self) -> Iterator[str]:
        item = self._item(self.finding.cause.item)
        yield f"deadlock: every work-item of the group waits for ever or has ended, and the work-item {item} waits here"
        if (count := math.prod(self.grid.group_count)) > records.MOST_RESIDENT:
            yield (
                f"note: later groups have not started: the launch has {count}, and a GPU may not hold more than "
                f"{records.MOST_RESIDENT} side by side"
            )

    # Work-items.

    @property
    def _who(self) -> str:
        return f"in the work-item {self._item(self.finding.cause.item)}"

    def _local_id(self, item: int) -> tuple[int, ...]:
        return _coordinates(item, self.grid.local_size)

    def _item(self, item: int, group: Sequence[int] = ()) -> tuple[int, ...]:
        """Its global id."""
        sizes, own = self.grid.local_size, self._local_id(item)
        steps = zip(self.grid.offset, group or self.finding.group, sizes, own, strict=True)
        return tuple(start + number * size + index for start, number, size, index in steps)

    # Memory.

    @property
    def _action(self) -> str:
        return self._kind(self.finding.cause.site, self.finding.cause.writes)

    def _kind(self, site: int, writes: int) -> str:
        is_atomic = self.explanations["sites"][site][0] & (Trait.IS_ATOMIC | Trait.IS_VOLATILE) == Trait.IS_ATOMIC
        return ("atomic " if is_atomic else "") + ("write" if writes else "read")

    def _meant(self) -> Object | None:
        *_, number = self.explanations["sites"][self.finding.cause.site]
        return next((each for each in self.objects if number and each.number == number), None)

    def _offset_in(self, place: Object) -> int:
        """Addresses in local and private memory have 32 bits, and wrap round."""
        offset = self.finding.cause.address - place.address
        is_same_aperture = place.address >= LOCAL_APERTURE and self.finding.cause.address >> 32 == place.address >> 32
        return _signed(offset, 32 if is_same_aperture else 64)

    def _nearest(self) -> Object | None:
        """What the access was meant for, if that is known, and else what it is in or next to."""

        def distance(place: Object) -> int:
            return max(0, -self._offset_in(place), self._offset_in(place) + 1 - place.size)

        if (meant := self._meant()) and meant.address and distance(meant) < 1 << 40:
            return meant
        near = min((each for each in self.objects if each.address), key=distance)
        limit = _NEAR if self.kernel.address_bits == 64 else 1 << 23
        return near if distance(near) < limit else None

    @property
    def _where(self) -> str:
        if (place := self._nearest()) is None:
            return f"at the address {self.finding.cause.address:#x}, where there is no memory"
        return f"at byte {self._offset_in(place)} of {place.name}, which has {place.size} byte{'s' * (place.size != 1)}"

    def _element(self, *, outside: bool = False) -> Iterator[str]:
        if (place := self._nearest()) and (size := place.element_bytes):
            count = place.size // size
            among = f", outside the {count} that it has" if outside else f" of {count}"
            yield f"note: that is element {self._offset_in(place) // size}{among}"

    # The source.

    def _quoted(self, sites: Sequence[int], level: str, text: str) -> Iterator[str]:
        """`sites` are an instruction's, and those of the calls that it is in."""
        chains = [self.explanations["chains"][site] for site in sites]
        # A site in a built-in function has been replaced by the call, which is then there twice.
        numbers = [number for chain, _ in itertools.groupby(filter(None, chains)) for number in chain]
        numbers = numbers or self.explanations["chains"][self.kernel.entry_site]
        if not numbers:
            yield text if level == "error" else f"{level}: {text}"
        for index, number in enumerate(numbers):
            yield from self._line(number, level, text)
            for other in self.explanations["alternatives"][sites[0]] if index == 0 else ():
                yield from self._line(other, "note", "or here; the compiler has made one instruction of the two")
            function = self.explanations["frames"][number][-1]
            level, text = "note", f"'{function}' is called here" if function else "in this call"

    def _line(self, frame: int, level: str, text: str) -> Iterator[str]:
        file, line, column, _ = self.explanations["frames"][frame]
        yield f"{file}:{line}:{f'{column}:' if column else ''} {level}: {text}"
        if source := self.explanations["texts"][file][str(line)].encode(errors="surrogateescape"):
            yield f"{line:5} | {_shown(source)}"
            if column:
                yield f"      | {' ' * len(_shown(source[: column - 1]))}^"


def _shown(source: bytes) -> str:
    return source.decode("utf-8-sig", errors="replace").expandtabs()


def _signed(number: int, bits: int) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _coordinates(number: int, sizes: Sequence[int]) -> tuple[int, ...]:
    return number % sizes[0], number // sizes[0] % sizes[1], number // (sizes[0] * sizes[1])
