"""Translates a kernel's control-flow program, which starts the clauses and moves the masks on and off the stack."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence

from clcbuild_emulator.emulator_records import PARAMETERS, hardware
from clcbuild_emulator.line_tables import LineTable
from clcbuild_emulator.merging import Access
from clcbuild_emulator.program import Program, lacking
from clcbuild_emulator.r600 import decoding, memory, opcodes, registers, rules
from clcbuild_emulator.r600.alu import Clause
from clcbuild_emulator.r600.decoding import UndefinedError, bits
from clcbuild_emulator.r600.registers import Registers
from clcbuild_emulator.vocabulary import Identity, Space

_NOP, _TEXTURE_CLAUSE, _VERTEX_CLAUSE, _PUSH, _POP, _END, _RAT, _RAT_CACHELESS = 0, 1, 2, 11, 14, 32, 0x56, 0x57
_ALU, _ALU_PUSH_BEFORE, _ALU_POP_AFTER = 8, 9, 10
#: The routines of flow.cl, which take a count of entries to pop and say whether to jump.
_JUMPS = {5: "loop_end", 6: "loop_start", 8: "loop_continue", 9: "loop_break", 10: "jump_if_none", 13: "otherwise"}
#: The stack's size is declared in fours of elements. A branch takes one, and each has 32 bytes of a row here.
_ELEMENTS, _ELEMENTS_IN_ROW = 4, 8


class Translator:
    def __init__(
        self,
        program: Program,
        chip: str,
        words: Sequence[int],
        start: int,
        buffers: Mapping[int, int],
        lines: LineTable,
    ) -> None:
        """`words` have 64 bits each, and the kernel's are those from `start` on."""
        self._program, self._chip, self._words, self._buffers = program, chip, words[start:], buffers
        self._first_word, self._lines = start, lines
        self._cayman, self._opcodes = chip == "cayman", opcodes.for_chip(chip)

    def translate(self, register_count: int, stack_size: int) -> tuple[int, int]:
        """Returns the label where a wave starts, and how many rows it has."""
        program, file = self._program, Registers(register_count)
        code = self._control_flow()
        labels: dict[int, int] = defaultdict(program.label)
        targets = {0, *(bits(word, 0, 24) for word in code if bits(word, 54, 8) in _JUMPS)}
        if max(targets) >= len(code):
            raise lacking("a jump past the end of the program")
        for address, word in enumerate(code):
            if address in targets:
                program.place(labels[address])
                program.sites.start_block()
            self._go_to(address)
            try:
                self._instruction(word, file, labels)
            except UndefinedError as error:
                program.fail(f"undefined machine code at {address}: {error}")
        program.end()
        program.sites.position = None
        # Only now is it known which constants are read.
        program.place(entry := program.label())
        self._start(file, stack_size)
        program.jump(labels[0])
        return entry, file.end + -(-stack_size * _ELEMENTS // _ELEMENTS_IN_ROW)

    def _go_to(self, word: int) -> None:
        self._program.sites.position = self._lines.at(8 * (self._first_word + word))

    def _control_flow(self) -> Sequence[int]:
        def is_last(word: int) -> bool:
            return bits(word, 54, 8) == _END if self._cayman else not bits(word, 61) and bool(bits(word, 53))

        return self._words[: 1 + sum(1 for _ in itertools.takewhile(lambda word: not is_last(word), self._words))]

    def _start(self, file: Registers, stack_size: int) -> None:
        program = self._program
        program.call("identify", registers.ERRING, Identity.ERRING, 0)
        for register, identity in enumerate((Identity.LOCAL_ID, Identity.GROUP_ID)[: file.count]):
            for axis in range(3):
                program.call("identify", file.row(register, axis), identity, axis)
        for offset, row in file.constants.items():
            program.load(row, Access(Space.GLOBAL, 4, is_scalar=True), program.constant(PARAMETERS, 2), offset, 4)
        # A loop takes a whole line of the stack, which has more elements where waves are narrower.
        loop_elements = 256 // hardware(self._chip).wave_size
        message = program.message(f"control flow overflows the stack, whose declared size is {stack_size}")
        program.call("start_flow", file.end, stack_size * _ELEMENTS, loop_elements, self._cayman, message)

    def _instruction(self, word: int, file: Registers, labels: Mapping[int, int]) -> None:
        program, kind, address, pops = self._program, bits(word, 54, 8), bits(word, 0, 24), bits(word, 32, 3)
        if bits(word, 61):
            self._alu(word, file)
        elif kind in (_RAT, _RAT_CACHELESS):
            memory.change(program, file, word, self._cayman)
        elif bits(word, 40, 2):
            raise lacking(f"CF {word:#018x}, which has a condition")
        elif kind in (_TEXTURE_CLAUSE, _VERTEX_CLAUSE):
            for at in range(address, address + 2 * (bits(word, 42, 6) + 1), 2):
                self._go_to(at)
                memory.fetch(program, file, self._buffers, *self._words[at : at + 2])
        elif kind in _JUMPS:
            program.call(_JUMPS[kind], pops)
            program.branch(registers.JUMPS, labels[address])
        elif kind == _PUSH:
            program.call("push")
        elif kind == _POP:
            program.call("pop", pops)
        elif kind not in (_NOP, _END):
            raise lacking(f"CF {word:#018x}")

    def _alu(self, word: int, file: Registers) -> None:
        kind, address = bits(word, 58, 4), bits(word, 0, 22)
        if kind not in (_ALU, _ALU_PUSH_BEFORE, _ALU_POP_AFTER):
            raise lacking(f"CF {word:#018x}")
        words = self._words[address : address + bits(word, 50, 7) + 1]
        groups = list(decoding.groups(words, self._opcodes, has_trans=not self._cayman))
        for group in groups:
            rules.check_ports(group)
            if self._cayman:
                rules.check_repetition(group)
        if kind == _ALU_PUSH_BEFORE:
            self._program.call("push")
        Clause(self._program, file, word).translate(groups, lambda group: self._go_to(address + group.start))
        if kind == _ALU_POP_AFTER:
            self._program.call("pop", 1)
