"""Translates an ALU clause. The predicate, the index AR.x, the queue, PV and PS do not outlast one."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence

from clcbuild_emulator.merging import Access
from clcbuild_emulator.program import Program, lacking
from clcbuild_emulator.r600 import decoding, registers
from clcbuild_emulator.r600.decoding import Group, Instruction, Source, UndefinedError, bits
from clcbuild_emulator.r600.opcodes import ONE
from clcbuild_emulator.r600.registers import Registers
from clcbuild_emulator.vocabulary import Space

_INLINE = (0, ONE, 1, 0xFFFF_FFFF, 0x3F00_0000)
_SIGN = 0x8000_0000
_LINE_CONSTANTS = 16


class Clause:
    def __init__(self, program: Program, file: Registers, word: int) -> None:
        """`word` is the control-flow instruction, which says what is in the constant cache."""
        self._program, self._file = program, file
        self._caches = [
            (bits(word, 22 + 4 * n, 4), bits(word, 30 + 2 * n, 2), bits(word, 34 + 8 * n, 8)) for n in (0, 1)
        ]
        self._previous: dict[int, int] = {}
        self._queue: deque[int] = deque()
        self._pushes = self._predicate = 0
        self._has_index = self._has_predicate = self._updates_mask = False

    def translate(self, groups: Sequence[Group], go_to: Callable[[Group], None]) -> None:
        """`go_to` sets the position in the source."""
        for number, group in enumerate(groups):
            go_to(group)
            following = [one for each in groups[number + 1 : number + 2] for one in each.slots.values()]
            wanted = {_forwarded_slot(source) for one in following for source in one.sources}
            self._group(group, wanted, registers.RESULTS + 5 * (number & 1))
        if self._queue:
            raise UndefinedError("a clause ends with a value from local memory still in the queue")
        self._use_predicate(0)
        if self._updates_mask:
            self._program.call("update_mask")

    def _group(self, group: Group, wanted: set[int | None], results: int) -> None:
        """All slots read before any writes. A result goes straight to its register if no later slot reads that."""
        program, popped = self._program, self._pop(group)
        work = [
            (slot, one, self._operands(slot, one, group.literals, popped))
            for slot, one in group.slots.items()
            if one.writes or slot in wanted or _acts(one)
        ]
        self._previous, late = {}, []
        for place, (slot, one, operands) in enumerate(work):
            self._use_predicate(one.predicate)
            name, result = one.opcode.name, results + slot
            if name.startswith("LDS_"):
                self._local(one, operands)
                continue
            if name == "GROUP_BARRIER":
                program.barrier()
                continue
            if name.startswith("PRED_") and (one.writes or slot in wanted):
                raise lacking(f"{name} with a result")
            target = self._file.row(one.register, one.channel) if one.writes and not one.relative else None
            if target is not None and not any(target in rows for _, _, rows in work[place + 1 :]):
                result = target
            elif one.writes or _acts(one):
                late.append((one, result))
            erring = [registers.ERRING] * one.opcode.function.startswith("approximate_")
            program.lanes(one.opcode.function, result, *operands, *map(program.constant, one.opcode.constants), *erring)
            if not one.predicate:
                self._previous[slot] = result
        for one, result in sorted(late, key=lambda each: _acts(each[0])):
            self._write(one, result)

    def _write(self, one: Instruction, result: int) -> None:
        self._use_predicate(one.predicate)
        if one.opcode.name == "MOVA_INT":
            self._program.lanes("mov_b32", registers.INDEX, result)
            self._has_index = True
        elif one.opcode.name.startswith("PRED_"):
            self._program.call("set_predicate", result, one.updates_predicate, one.updates_mask)
            self._has_predicate |= bool(one.updates_predicate)
            self._updates_mask |= bool(one.updates_mask)
            self._predicate = -1 if self._predicate else 0
        elif one.relative:
            self._indexed(result, one.register, one.channel, writes=True)
        else:
            self._program.lanes("mov_b32", self._file.row(one.register, one.channel), result)

    def _use_predicate(self, predicate: int) -> None:
        if predicate and not self._has_predicate:
            raise UndefinedError("an instruction is predicated, and its clause has set no predicate")
        if predicate != self._predicate:
            self._program.call("use_predicate", predicate)
            self._predicate = predicate

    def _indexed(self, row: int, register: int, channel: int, *, writes: bool) -> None:
        if not self._has_index:
            raise UndefinedError("a register is indexed, and its clause has set no index")
        count, action = self._file.count, "write" if writes else "read"
        message = self._program.message(f"a {action} of private memory outside the kernel's {count} registers")
        self._program.call(
            "move_indexed", row, self._file.row(0, channel), register, registers.INDEX, count, writes, message
        )

    # Sources.

    def _operands(self, slot: int, one: Instruction, literals: Sequence[int], popped: int) -> list[int]:
        program, rows = self._program, []
        for spare, source in enumerate(one.sources, registers.OPERANDS + 3 * slot):
            kept, flipped = ~(_SIGN * source.absolute), _SIGN * source.negate
            if decoding.FIRST_INLINE <= source.select <= decoding.LITERAL:
                literal = source.select == decoding.LITERAL
                value = literals[source.channel] if literal else _INLINE[source.select - decoding.FIRST_INLINE]
                rows.append(program.constant(value & kept ^ flipped))
                continue
            if source.relative and source.select < decoding.CACHED:
                self._use_predicate(one.predicate)
                self._indexed(row := spare, source.select, source.channel, writes=False)
            else:
                row = popped if source.select == decoding.QUEUE_POP else self._row(source)
            if source.absolute or source.negate:
                self._use_predicate(one.predicate)
                program.lanes("change_sign", spare, row, program.constant(kept), program.constant(flipped))
                row = spare
            rows.append(row)
        return rows

    def _row(self, source: Source) -> int:
        if source.select < decoding.CACHED:
            return self._file.row(source.select, source.channel)
        if (slot := _forwarded_slot(source)) is not None:
            if slot not in self._previous:
                raise UndefinedError("an instruction reads PV or PS from a slot that gave no result")
            return self._previous[slot]
        if source.select >= decoding.CACHED_END or source.relative:
            raise lacking(f"ALU with the source {source.select}")
        cache, index = divmod(source.select - decoding.CACHED, 2 * _LINE_CONSTANTS)
        buffer, lines, first_line = self._caches[cache]
        if buffer or lines > 2:
            raise lacking(f"ALU with the constant buffer {buffer} in the mode {lines}")
        if index >= lines * _LINE_CONSTANTS:
            raise UndefinedError("an instruction reads a constant that its clause has not cached")
        return self._file.constant(16 * (first_line * _LINE_CONSTANTS + index) + 4 * source.channel)

    # Local memory.

    def _pop(self, group: Group) -> int:
        """The row at the head of the queue, which moves on once for a whole group."""
        if not any(source.select == decoding.QUEUE_POP for one in group.slots.values() for source in one.sources):
            return registers.DISCARDED
        if not self._queue:
            raise UndefinedError("an instruction reads from local memory's queue, which is empty")
        return self._queue.popleft()

    def _local(self, one: Instruction, operands: Sequence[int]) -> None:
        name, function, (address, *values) = one.opcode.name, one.opcode.function, operands
        result = registers.DISCARDED
        if name.endswith("_RET"):
            if len(self._queue) == registers.QUEUE_LENGTH - 1:
                raise lacking(f"{name} with {len(self._queue)} results waiting")
            self._queue.append(result := registers.QUEUE + self._pushes % registers.QUEUE_LENGTH)
            self._pushes += 1
        if function.startswith("atomic_"):
            self._program.atomic(function, result, Space.LOCAL, address, 0, *values)
        else:
            size = 1 if "BYTE" in name else 2 if "SHORT" in name else 4
            move = self._program.store if values else self._program.load
            move(values[0] if values else result, Access(Space.LOCAL, size), address, 0, size)


def _acts(one: Instruction) -> bool:
    """Whether it does something other than give a result."""
    return one.opcode.name.startswith(("LDS_", "PRED_", "MOVA_", "GROUP_"))


def _forwarded_slot(source: Source) -> int | None:
    """The slot of the group before whose result this is."""
    if source.select == decoding.PREVIOUS_VECTOR:
        return source.channel
    return decoding.TRANS_SLOT if source.select == decoding.PREVIOUS_SCALAR else None
