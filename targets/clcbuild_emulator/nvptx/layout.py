"""Where variables are, and which functions can call which."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from clcbuild.errors import BuildError
from clcbuild_emulator.nvptx.syntax import BITS, NAME, Function, Module, Statement, Variable, members, number
from clcbuild_emulator.program import Program

#: `0xFF00(generic(name)+4)` is the second byte of an address.
_POINTER = re.compile(r"(?:(0[xX]\w+)\()?(generic\()?([%$A-Za-z_][\w$]*)\)?\+?(-?\d+)?\)?")
_FIRST_FUNCTION = 0x7C000000


class Symbol(NamedTuple):
    """An address within a state space."""

    space: str
    offset: int
    base: int | None = None
    """The rows of a value to add to it."""


class Call(NamedTuple):
    callee: str
    """A function or a register."""
    parameters: list[str]
    """Its results come first."""


def call_in(operands: list[str]) -> Call:
    lists = [name for operand in operands if operand[0] == "(" for name in members(operand)]
    return Call(operands[operands[0][0] == "("], lists)


def rounded_up(size: int, alignment: int) -> int:
    return size + -size % alignment


def pack(variables: Iterable[Variable], start: int = 0) -> tuple[dict[str, int], int]:
    """The offset of each, and the end of the last."""
    offsets = {}
    for variable in variables:
        offsets[variable.name] = rounded_up(start, variable.alignment)
        start = offsets[variable.name] + variable.size
    return offsets, start


class Layout:
    """What a module's functions have in common."""

    def __init__(self, module: Module, program: Program) -> None:
        self.module = module
        self.symbols = {name: Symbol("code", _FIRST_FUNCTION + 16 * at) for at, name in enumerate(module.functions)}
        self.constant_bank = 0
        """The generic address of `.const` memory."""
        self.addresses: dict[str, int] = {}
        """The generic address of each `.const` and `.global` variable."""
        self.mentions = {name: self._mentioned(function.statements) for name, function in module.functions.items()}
        """The names that each function uses, other than to call them."""
        self._place_variables(program)
        initial = (name for each in module.variables.values() for name in NAME.findall(" ".join(each.values)))
        self.pointed_to = sorted(module.functions.keys() & {*initial}.union(*self.mentions.values()))
        """What a call through a register may call."""
        self.callees = {name: self._callees(function) for name, function in module.functions.items()}
        self.reached = {name: self._reached(name) for name in module.functions}
        """What each may call, directly or not."""

    def targets(self, call: Call, caller: Function) -> list[str]:
        if call.callee in caller.registers:
            return self.pointed_to
        if call.callee not in self.module.functions:
            raise BuildError(f"error: the emulator does not have the function '{call.callee}'")
        return [call.callee]

    def _callees(self, function: Function) -> set[str]:
        calls = [call_in(each.operands) for each in function.statements if each.mnemonic.startswith("call")]
        return {name for call in calls for name in self.targets(call, function)}

    def _reached(self, name: str) -> list[str]:
        reached = sorted(self.callees[name])
        for each in reached:
            reached += sorted(self.callees[each].difference(reached))
        return reached

    @staticmethod
    def _mentioned(statements: list[Statement]) -> set[str]:
        operands = (" ".join(each.operands) for each in statements if not each.mnemonic.startswith("call"))
        return set(NAME.findall(" ".join(operands)))

    def _place_variables(self, program: Program) -> None:
        placed = []
        for space in ("const", "global"):
            if variables := [each for each in self.module.variables.values() if each.space == space]:
                offsets, size = pack(variables)
                segment = program.segment(size, writable=space == "global")
                if space == "const":
                    self.constant_bank = segment.address
                start = segment.address if space == "global" else 0
                self.symbols |= {name: Symbol(space, start + offset) for name, offset in offsets.items()}
                self.addresses |= {name: segment.address + offset for name, offset in offsets.items()}
                placed += [(each, segment.content, offsets[each.name]) for each in variables]
        for variable, content, offset in placed:
            width = BITS[variable.type] // 8
            values = (self._value(text, variable.type) % (1 << 8 * width) for text in variable.values)
            initial = b"".join(value.to_bytes(width, "little") for value in values)
            content[offset : offset + len(initial)] = initial

    def _value(self, text: str, kind: str) -> int:
        if text.isdigit() or not (pointer := _POINTER.fullmatch(text)):
            return number(text, kind)
        mask, generic, name, offset = pointer.groups()
        if name not in self.symbols:
            raise BuildError(f"error: the emulator does not have the address of '{name}'")
        symbol = self.symbols[name]
        address = symbol.offset + int(offset or 0) + (self.constant_bank if generic and symbol.space == "const" else 0)
        return address >> int(mask, 16).bit_length() - 8 if mask else address
