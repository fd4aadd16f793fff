"""A function's body stays as its text, and only the instructions that a pass asks for are read."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence

from clcbuild.ir import syntax
from clcbuild.ir.instructions import TAILS, Instruction
from clcbuild.ir.reader import read_instruction
from clcbuild.ir.syntax import NAME

#: Gives a line, or all those of a `switch`, with its label, or with its result's name and its opcode.
_LINE = re.compile(
    rf"((?:({NAME}):| *+(?:(%{NAME}) = )?(?:{' |'.join(TAILS)} )?([#\w]++)(?:(?<=switch)[^\]]*)?)?.*+)\n"
)
_NUMBERED = re.compile(r"\n(?:  %|(?=\d))(\d+)[ :]")
_LOCAL = re.compile(rf"%{NAME}")
_LONGEST_SHARED = 8192


class Body(str):
    """What is found out about it outlasts changes to the function's header."""

    @staticmethod
    def of(text: str) -> Body:
        """Short ones are shared, since the same built-ins come up in job after job."""
        return _shared(text) if len(text) < _LONGEST_SHARED else Body(text)

    @functools.cached_property
    def references(self) -> tuple[str, ...]:
        return syntax.symbols(self)

    @functools.cached_property
    def numbers(self) -> list[int]:
        """Those of its unnamed values and blocks, in order."""
        return [*map(int, _NUMBERED.findall(f"\n{self}"))]

    @functools.cached_property
    def lines(self) -> list[tuple[str, str, str, str]]:
        return _LINE.findall(self)

    @functools.cached_property
    def definitions(self) -> dict[str, str]:
        return {name: line for line, _, name, _ in self.lines}

    @functools.cached_property
    def mentions(self) -> dict[str, list[str]]:
        """By local name, the lines that have it other than as their result."""
        found: dict[str, list[str]] = {}
        for line, _, result, op in self.lines:
            for name in _LOCAL.findall(line)[bool(result) :] if op else ():
                found.setdefault(name, []).append(line)
        return found

    @functools.cached_property
    def _places(self) -> dict[str, list[int]]:
        """The numbers of the lines that have each opcode."""
        places: dict[str, list[int]] = {}
        for index, (_, _, _, op) in enumerate(self.lines):
            if op:
                places.setdefault(op, []).append(index)
        return places

    def select(self, selectors: Sequence[str]) -> list[int]:
        """The numbers of the lines that they pick; see `Function`."""
        return sorted({index for each in selectors or self._places for index in self._picked_by(each)})

    def _picked_by(self, selector: str) -> Sequence[int]:
        op, _, word = selector.rpartition(" ")
        start = word[:-1] if word[-1] == "*" else f"{word}(" if word[0] == "@" else word
        if start not in self:  # This spares most bodies from being cut into lines.
            return ()
        if word[0] == "@":
            return [at for at, call in self._having("call", start) if f"@{call.callee}(".startswith(start)]
        if op:
            return [at for at, each in self._having(op, word) if _is_marked(each, word)]
        return self._places.get(word, ())

    def _having(self, op: str, text: str) -> Iterator[tuple[int, Instruction]]:
        return ((at, self.instruction(at)) for at in self._places.get(op, ()) if text in self.lines[at][0])

    def instruction(self, index: int) -> Instruction:
        return read_instruction(self.lines[index][0])


_shared = functools.lru_cache(maxsize=512)(Body)


def _is_marked(instruction: Instruction, word: str) -> bool:
    if word == "asm":
        return instruction.asm is not None
    return word in instruction.flags or any(each.type.scalar == word for each in instruction.operands)
