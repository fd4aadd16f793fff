"""What a translator writes: a native program that runs one wave, as calls of routines and jumps between them.

A wave's registers are *rows*, numbered from 0, with 32 bits for each lane; see include/wave.h. Between jumps the
host's processor holds nothing, so a wave can stop at any label and go on later.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from clcbuild.errors import BuildError
from clcbuild.target import Arch
from clcbuild_emulator import routines
from clcbuild_emulator.emulator_launch import Kernel
from clcbuild_emulator.emulator_records import FIRST_SEGMENT, WAVE_HEADER_BYTES
from clcbuild_emulator.merging import Access
from clcbuild_emulator.sites import Sites
from clcbuild_emulator.vocabulary import FIRST_CONSTANT, Space

_ROW_BYTES = 256
_SEGMENT_SPACING = 1 << 32


@dataclass(frozen=True)
class Segment:
    """Global memory that comes with a binary."""

    address: int
    content: bytearray
    writable: bool


def lacking(instruction: str) -> BuildError:
    return BuildError(f"error: the emulator does not have the instruction '{instruction}'")


class Program:
    """One or more binaries of one instruction set, whose own routines are in `folder`."""

    def __init__(self, folder: str, host: Arch, without_checks: Sequence[str] = ()) -> None:
        self.functions = routines.functions(folder, host)
        self.kernels: dict[str, Kernel] = {}
        self.sites = Sites()
        self._host, self._without_checks = host, without_checks
        self._lines: list[str] = []
        self._declared: dict[str, tuple[Path, int]] = {}
        self._constants: list[int] = []
        self._constant_rows: dict[tuple[int, int], int] = {}
        self._segments: list[Segment] = []
        self._messages: dict[str, int] = {}
        self._label_count = 0
        self._placed: set[int] = set()

    # Values.

    def constant(self, bits: int, words: int = 1) -> int:
        """The first of some rows that hold a value in every lane. Nothing may write to them."""
        key = bits % (1 << 32 * words), words
        if key not in self._constant_rows:
            self._constant_rows[key] = FIRST_CONSTANT + len(self._constants)
            self._constants += [bits >> 32 * word & 0xFFFFFFFF for word in range(words)]
        return self._constant_rows[key]

    def segment(self, size: int, *, writable: bool) -> Segment:
        """Zeros, for the caller to fill. The address is a multiple of 2^32."""
        self._segments.append(
            Segment(FIRST_SEGMENT + _SEGMENT_SPACING * len(self._segments), bytearray(size), writable)
        )
        return self._segments[-1]

    def message(self, text: str) -> int:
        """The number for a routine's `fail(wave, lane, message)`."""
        return self._messages.setdefault(text, len(self._messages))

    # Work.

    def lanes(self, function: str, result: int, *operands: int) -> None:
        """Apply a function of one lane's values to rows, in the active lanes. Zeros fill out a narrow result."""
        assert len(operands) == len(self.functions[function].operands), function
        self._call(f"lanes_{function}", function, (result, *operands))

    def first(self, function: str, result: int, *operands: int) -> None:
        """The same for what a wave has one of. Lane 0 is read and every lane is written, active or not."""
        assert len(operands) == len(self.functions[function].operands), function
        self._call(f"first_{function}", function, (result, *operands))

    def load(self, to: int, access: Access, addresses: int, offset: int, alignment: int = 1) -> None:
        """A scalar one reads at one address and gives every lane the value, active or not."""
        routine = "load_first" if access.is_scalar else "load"
        self.call(
            routine, to, access.space, addresses, offset, access.size, alignment, self.site_of(access, writes=False)
        )

    def store(self, source: int, access: Access, addresses: int, offset: int, alignment: int = 1) -> None:
        self.call(
            "store", source, access.space, addresses, offset, access.size, alignment, self.site_of(access, writes=True)
        )

    def atomic(self, function: str, result: int, space: Space, addresses: int, offset: int, *operands: int) -> None:
        """Apply an `atomic_` function to memory, for each active lane in turn. `result` gets what was there."""
        declared = self.functions[function]
        assert len(operands) + 1 == len(declared.operands), function
        site = self.site_of(Access(space, routines.BYTES[declared.result]), writes=True)
        self._call(f"lanes_{function}", function, (result, space, addresses, offset, site, *operands))

    def site_of(self, access: Access, *, writes: bool) -> int:
        """For the routine that is called next."""
        self.synchronize()
        return self.sites.of_access(access, writes=writes)

    def synchronize(self) -> None:
        """Act on the fences and sub-group barriers that the source has before this instruction."""
        if orderings := self.sites.orderings():
            self.call("synchronize", orderings)

    def enter_call(self) -> None:
        """The callee calls `leave_call` as it returns."""
        self.synchronize()
        self.call("enter_call", self.sites.here("call"))

    def note_site(self) -> None:
        """Before a routine that may `fail`, and is not given a site."""
        if site := self.sites.here():
            self._lines.append(f"store i32 {site}, ptr %site")

    def call(self, routine: str, *numbers: int) -> None:
        """Call a function that takes the wave, and then 32-bit numbers."""
        assert len(numbers) + 1 == len(self.functions[routine].operands), routine
        self._call(routine, routine, numbers)

    def _call(self, symbol: str, function: str, numbers: tuple[int, ...]) -> None:
        self._declared[symbol] = self.functions[function].path, len(numbers)
        self._lines.append(f"call void @{symbol}(ptr %wave{''.join([f', i32 {number:d}' for number in numbers])})")

    # Control.

    def label(self) -> int:
        """A new label. They are numbered in the order that they are made, and each must be placed."""
        self._label_count += 1
        return self._label_count - 1

    def place(self, label: int) -> None:
        self._placed.add(label)
        self._lines.append(f"br label %at{label}\nat{label}:")

    def jump(self, label: int) -> None:
        if label in self._placed:  # Other waves get their turns at the ends of loops.
            self._lines.append(f"store i32 {label}, ptr %wave")
        self._end_block("br label %dispatch" if label in self._placed else f"br label %at{label}")

    def branch(self, row: int, label: int, *, if_zero: bool = False) -> None:
        """Jump if lane 0 of a row is not zero, or if it is."""
        value = self._read(row)
        at = value.removeprefix("%")
        self._lines.append(f"{value}.taken = icmp {'eq' if if_zero else 'ne'} i32 {value}, 0")
        self._lines.append(f"br i1 {value}.taken, label {value}.yes, label {value}.no\n{at}.yes:")
        self.jump(label)
        self._lines.append(f"br label {value}.no\n{at}.no:")

    def switch(self, row: int, labels: Mapping[int, int]) -> None:
        """Jump to the label for the value in lane 0 of a row, or go on if there is none."""
        value = self._read(row)
        at = value.removeprefix("%")
        cases = " ".join(f"i32 {case}, label {value}.{case}" for case in labels)
        self._lines.append(f"switch i32 {value}, label {value}.other [{cases}]")
        self._lines += [
            f"{at}.{case}: store i32 {label}, ptr %wave br label %dispatch" for case, label in labels.items()
        ]
        self._lines.append(f"{at}.other:")

    def dispatch(self) -> None:
        """Go to the label that a routine has left in `wave->place`, once the wave may run."""
        self._end_block("br label %dispatch")

    def pause(self) -> None:
        """Go on once the wave may run: after the routines `wait_at_barrier` and `yield`."""
        self._lines.append(f"store i32 {(label := self.label())}, ptr %wave")
        self.dispatch()
        self.place(label)

    def arrive_at_barrier(self) -> None:
        self.synchronize()
        self.call("approach_barrier", self.sites.here("barrier"))
        self.call("arrive_at_barrier")

    def barrier(self) -> None:
        self.arrive_at_barrier()
        self.call("wait_at_barrier")
        self.pause()

    def end(self) -> None:
        """End the wave."""
        self.call("end_wave")
        self.dispatch()

    def fail(self, text: str) -> None:
        """End the launch with a `KernelError`."""
        self.note_site()
        self.call("fail_with_message", self.message(text))
        self.dispatch()

    def _read(self, row: int) -> str:
        assert row < FIRST_CONSTANT
        value = f"%value{len(self._lines)}"
        self._lines.append(f"{value}.row = getelementptr i8, ptr %wave, i32 {WAVE_HEADER_BYTES + _ROW_BYTES * row}")
        self._lines.append(f"{value} = load i32, ptr {value}.row")
        return value

    def _end_block(self, terminator: str) -> None:
        self._lines.append(f"{terminator}\nafter{len(self._lines)}:")

    # The result.

    def files(self) -> list[Path]:
        """Those with the routines that it needs."""
        return sorted({*routines.always_needed(), *(path for path, _ in self._declared.values())})

    def __str__(self) -> str:
        """As LLVM IR."""
        return "\n".join(self._module())

    def _module(self) -> Iterator[str]:
        export = "dllexport" if "windows" in self._host.triple else ""
        places = " ".join(f"i32 {label}, label %at{label}" for label in range(self._label_count))
        yield from (f"declare hidden void @{name}(ptr{', i32' * count})" for name, (_, count) in self._declared.items())
        explanations = {"messages": list(self._messages), **self.sites.explanations()}
        for name, text in (("describe", self._description()), ("explain", json.dumps(explanations))):
            yield f'@{name}.text = private constant [{len(text) + 1} x i8] c"{_escaped(text)}\\00"'
            yield f"define {export} ptr @clc_{name}() nounwind {{ ret ptr @{name}.text }}"
        yield f"""
            declare hidden i32 @next_place(ptr)
            declare hidden i32 @schedule(ptr)
            define {export} i32 @clc_emulate(ptr %launch) nounwind {{
              %more = call i32 @schedule(ptr %launch)
              ret i32 %more
            }}
            define hidden void @run_wave(ptr %wave) nounwind {{
              %site = getelementptr i32, ptr %wave, i32 1
              br label %dispatch
            dispatch:
              %place = call i32 @next_place(ptr %wave)
              switch i32 %place, label %stop [{places}]
            stop:
              ret void
            start:"""
        yield from self._lines
        yield "unreachable }"

    def _description(self) -> str:
        """What `emulator_library.Library` reads."""
        segments = [
            (each.address, len(each.content), each.writable, each.content.rstrip(b"\0").hex())
            for each in self._segments
        ]
        parts = {"kernels": self.kernels, "constants": self._constants, "segments": segments}
        checks = {"sites": self.sites.table().hex(), "without_checks": self._without_checks}
        return json.dumps({**parts, **checks, "host": self._host.cpu})


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', "\\22")
