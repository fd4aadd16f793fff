"""Reads the line table of an ELF file, as version 4 of DWARF has it.

pyelftools would take longer over this than the whole translation does.
"""

from __future__ import annotations

import bisect
import struct
from collections.abc import Iterator

from clcbuild.elf import Elf
from clcbuild_emulator.notes import Frame

_COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE, _SET_COLUMN, _CONST_ADD_PC, _FIXED_ADVANCE_PC = 1, 2, 3, 4, 5, 8, 9
_END_SEQUENCE, _SET_ADDRESS = 1, 2


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content, self.at = content, 0

    def fields(self, layout: str) -> tuple[int, ...]:
        self.at += struct.calcsize(layout)
        return struct.unpack_from(layout, self.content, self.at - struct.calcsize(layout))

    def byte(self) -> int:
        self.at += 1
        return self.content[self.at - 1]

    def number(self, *, signed: bool = False) -> int:
        """LEB128."""
        value = shift = 0
        while True:
            byte = self.byte()
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value - (1 << shift if signed and byte & 0x40 else 0)

    def string(self) -> str:
        start, self.at = self.at, self.content.index(0, self.at) + 1
        return self.content[start : self.at - 1].decode(errors="replace")


class LineTable:
    def __init__(self, elf: Elf) -> None:
        section = elf.section(".debug_line")
        reader, rows = _Reader(_relocated(elf) if section else b""), {}
        while reader.at < len(reader.content):
            for address, frame in _unit(reader):
                if frame or address not in rows:  # One sequence may end where another starts.
                    rows[address] = frame
        self._addresses = sorted(rows)
        self._frames = [None, *(rows[address] for address in self._addresses)]

    def at(self, address: int) -> Frame | None:
        return self._frames[bisect.bisect_right(self._addresses, address)]


def _relocated(elf: Elf) -> bytes:
    """An object that is not linked has each function's address in a relocation."""
    index = [each.name for each in elf.sections].index(".debug_line")
    content = bytearray(elf.sections[index].content)
    for each in elf.relocations():
        if each.section == index and each.symbol:
            (held,) = struct.unpack_from("<I", content, each.offset)
            struct.pack_into("<I", content, each.offset, each.symbol.value + (each.addend or held))
    return bytes(content)


def _unit(reader: _Reader) -> Iterator[tuple[int, Frame | None]]:
    end = reader.at + 4 + reader.fields("<I")[0]
    version, _, step, _, _, line_base, line_range, first_special = reader.fields("<HIBBBbBB")
    assert version == 4
    operand_counts = reader.fields(f"{first_special - 1}B")
    folders = ["", *iter(reader.string, "")]
    files = [""]
    for name in iter(reader.string, ""):
        folder, _, _ = folders[reader.number()], reader.number(), reader.number()
        files.append(f"{folder}/{name}" if folder else name)

    address, file, line, column = 0, 1, 1, 0
    while reader.at < end:
        opcode = reader.byte()
        if opcode >= first_special:
            operations, lines = divmod(opcode - first_special, line_range)
            address, line = address + step * operations, line + line_base + lines
        if opcode >= first_special or opcode == _COPY:
            yield address, Frame(files[file], line, column)
        elif opcode == 0:
            extended = bytes(reader.fields(f"{reader.number()}B"))
            if extended[0] == _SET_ADDRESS:
                address = int.from_bytes(extended[1:], "little")
            elif extended[0] == _END_SEQUENCE:
                yield address, None
                address, file, line, column = 0, 1, 1, 0
        elif opcode == _ADVANCE_PC:
            address += step * reader.number()
        elif opcode == _ADVANCE_LINE:
            line += reader.number(signed=True)
        elif opcode == _SET_FILE:
            file = reader.number()
        elif opcode == _SET_COLUMN:
            column = reader.number()
        elif opcode == _CONST_ADD_PC:
            address += step * ((255 - first_special) // line_range)
        elif opcode == _FIXED_ADVANCE_PC:
            address += reader.fields("<H")[0]
        else:
            for _ in range(operand_counts[opcode - 1]):
                reader.number()
