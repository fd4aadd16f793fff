"""Functions, and how their instructions are found and rewritten."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from clcbuild.ir import syntax
from clcbuild.ir.bodies import Body
from clcbuild.ir.builder import FRESH, BlockWriter
from clcbuild.ir.instructions import Instruction
from clcbuild.ir.reader import read_instruction, unread_instruction
from clcbuild.ir.syntax import NAME
from clcbuild.ir.types import VOID, Type
from clcbuild.ir.values import Parameter, Value

Blocks = Mapping[str, Sequence[Instruction]]


class Builder(BlockWriter):
    """Writes the blocks of a new function, or instructions for `function` under names that it does not have."""

    def __init__(self, function: Function | None = None) -> None:
        super().__init__(function._unused_numbers() if function else itertools.count(1))
        self._function = function

    @property
    def function(self) -> Function:
        """The one being rewritten, as it was before."""
        assert self._function is not None
        return self._function


Visitor = Callable[[Instruction, Builder], Instruction | Value | None]
"""Writes any new instructions, and says what becomes of the old one.

With None it stays, after the new ones. An instruction takes its place. A value takes over its uses, and it goes;
so it does with `REMOVE`. To write after it, `add` it first and return its `result`.
"""

REMOVE = Value(VOID, "")

_FRESH = re.compile(rf"{re.escape(FRESH)}(\d+)")
_ALIGNMENT = re.compile(r" align (\d+)")
_LABEL = re.compile(rf"^{NAME}(?=:)", re.MULTILINE)


@dataclass(frozen=True)
class Function:
    """A definition, or with no body a declaration. `Function.define` makes a new one.

    A *selector* picks instructions without reading the others: an opcode, an opcode and a flag such as
    `load volatile`, an opcode and an operand's scalar type such as `store half`,
    `call asm` for inline assembly, `@name` for the calls of a function, or `@start*` for the calls of
    all whose names start so. With no selectors, all are picked.
    """

    name: str
    """Without its `@`."""
    parameters: tuple[Parameter, ...]
    attributes: tuple[str, ...]
    _prefix: str
    """The linkage, calling convention and result, as they are printed."""
    _metadata: str
    _body: Body

    @classmethod
    def define(
        cls,
        name: str,
        result: Type,
        parameters: Iterable[Parameter | Value],
        blocks: Blocks,
        linkage: str = "",
        attributes: Iterable[str] = (),
    ) -> Function:
        """`linkage` is all that comes before the result's type, such as `protected amdgpu_kernel`."""
        listed = tuple(each if isinstance(each, Parameter) else Parameter(*each) for each in parameters)
        return cls(name, listed, tuple(attributes), f"{linkage} {result} ".lstrip(), "", Body(_print(blocks)))

    @classmethod
    def parse(cls, header: str, body: str, groups: Mapping[str, tuple[str, ...]]) -> Function:
        """`header` follows the word `define` or `declare`. `groups` has the attributes behind each `#1`."""
        prefix, _, rest = header.partition("@")
        name, signature = syntax.split_call(rest)
        parameters, words, metadata = _read_signature(signature)
        attributes = tuple(each for word in words for each in groups.get(word, (word,)))
        return cls(name, parameters, attributes, prefix, metadata, Body.of(body))

    def __str__(self) -> str:
        header = f"{self._prefix}@{self.name}({', '.join(map(str, self.parameters))}) {' '.join(self.attributes)}"
        if not self._body:
            return f"declare {header}\n"
        # Numbers may be skipped but must rise, so values that have changed places get names.
        numbers, moved = self._body.numbers, {}
        if numbers != sorted(numbers):
            moved = {str(number): f"{FRESH}{at}" for number, at in zip(numbers, self._unused_numbers(), strict=False)}
        return f"define {header}{self._metadata} {{\n{self._with_names(moved)._body}}}\n"

    def _with(self, **changes: object) -> Function:
        """`replace`, in a fifth of the time. Every function of a module goes through this several times."""
        changed = object.__new__(Function)
        vars(changed).update(vars(self), **changes)
        return changed

    def declaration(self) -> Function:
        return self.with_linkage("")._with(attributes=(), _metadata="", _body=Body())

    @property
    def result(self) -> Type:
        return Type(syntax.words(self._prefix)[-1])

    @property
    def is_declaration(self) -> bool:
        return not self._body

    @property
    def is_internal(self) -> bool:
        return self._prefix.startswith(("internal ", "private "))

    @property
    def is_shared(self) -> bool:
        """Whether other modules may have the same definition, as of a template's instance."""
        return self._prefix.startswith(("linkonce", "weak_odr ", "available_externally "))

    @property
    def is_variadic(self) -> bool:
        return any(each.type == "..." for each in self.parameters)

    @property
    def variadic_signature(self) -> Type:
        """The `element` of its calls."""
        return Type(f"({', '.join(each.type for each in self.parameters)})") if self.is_variadic else VOID

    @property
    def attachments(self) -> dict[str, str]:
        """Its metadata by kind, such as `{"dbg": "!7"}`."""
        words = syntax.words(self._metadata)
        return {key[1:]: node for key, node in zip(words[::2], words[1::2], strict=True)}

    def with_attachments(self, attachments: Mapping[str, str]) -> Function:
        return self._with(_metadata="".join(f" !{key} {node}" for key, node in attachments.items()))

    def keeping_attachments(self, *keys: str) -> Function:
        return self.with_attachments({key: node for key, node in self.attachments.items() if key in keys})

    def with_linkage(self, linkage: str) -> Function:
        kept = (word for word in self._prefix.split(" ") if not word.startswith(syntax.LINKAGES))
        return self._with(_prefix=" ".join((linkage, *kept)).lstrip())

    def with_result(self, result: Type, linkage: str = "") -> Function:
        """The calling convention and the result's attributes go, unless they are in `linkage`."""
        return self._with(_prefix=f"{linkage} {result} ".lstrip())

    def with_attributes(self, *added: str, without: tuple[str, ...] = ()) -> Function:
        """Drop the attributes that start with any of `without`, then add others."""
        return self._with(attributes=_edited(self.attributes, added, without))

    def inlined(self) -> Function:
        """The same, to be inlined into every caller."""
        return self.with_attributes("alwaysinline", without=("noinline", "optnone"))

    @property
    def size(self) -> int:
        """The lines of its body."""
        return self._body.count("\n")

    @property
    def largest_alignment(self) -> int:
        """No instruction in its body states a larger one."""
        return max(map(int, set(_ALIGNMENT.findall(self._body))), default=1)

    @property
    def references(self) -> tuple[str, ...]:
        """The functions and variables that its body names."""
        return self._body.references

    def find(self, *selectors: str) -> Iterator[Instruction]:
        return map(self._body.instruction, self._body.select(selectors))

    def has(self, *selectors: str) -> bool:
        return bool(self._body.select(selectors))

    def may_have(self, scalar: str) -> bool:
        """False if no instruction has a value of a type such as `half`, or a vector of it. This reads none."""
        return f" {scalar}" in self._body or f"({scalar}" in self._body

    def uses(self, name: str) -> Iterator[Instruction]:
        """The instructions that have the local value of that name as an operand."""
        near = map(read_instruction, dict.fromkeys(self._body.mentions.get(name, ())))
        return (each for each in near if any(operand.text == name for operand in each.operands))

    def mentions(self, name: str) -> Iterator[Instruction]:
        """`uses`, and also the instructions that have the name and that the reader does not know."""
        return map(read_instruction, self._body.mentions.get(name, ()))

    def definition(self, value: Value) -> Instruction | None:
        """The instruction that gives a value; None for a parameter or a constant."""
        line = self._body.definitions.get(value.text)
        return read_instruction(line) if line else None

    @property
    def blocks(self) -> dict[str, list[Instruction]]:
        """The instructions by label, in new lists. A first block with no label has the number that LLVM gives it."""
        return self._blocks(lambda line, _: read_instruction(line))

    def blocks_reading(self, *ops: str) -> dict[str, list[Instruction]]:
        """`blocks` in which the instructions with other opcodes have only their `op`, and can be moved and printed."""
        return self._blocks(lambda line, op: read_instruction(line) if op in ops else unread_instruction(line, op))

    def _blocks(self, read: Callable[[str, str], Instruction]) -> dict[str, list[Instruction]]:
        numbered = (int(each.name[1:]) for each in self.parameters if each.name[1:].isdigit())
        current: list[Instruction] = []
        blocks = {(entry := str(max(numbered, default=-1) + 1)): current}
        for line, label, _, op in self._body.lines:
            if label:
                current = blocks[label] = []
            elif op:
                current.append(read(line, op))
        return {label: block for label, block in blocks.items() if block or label != entry}

    def with_blocks(self, blocks: Blocks) -> Function:
        """Instructions and blocks may be in any new order, even if they are numbered."""
        return self._with(_body=Body(_print(blocks)))

    def with_body_of(self, other: Function) -> Function:
        return self._with(_body=other._body)

    def _unused_numbers(self) -> Iterator[int]:
        yield from itertools.count(1 + max(map(int, _FRESH.findall(self._body)), default=0))

    def rewrite(self, visit: Visitor, *selectors: str) -> Function:
        """Show `visit` each selected instruction in turn. It may start blocks; the last takes the old one's rest."""
        if not (selected := self._body.select(selectors)):
            return self
        builder = Builder(self)
        written: dict[int, str] = {}
        aliases: dict[str, str] = {}
        for index in selected:
            old = self._body.instruction(index)
            builder.blocks, builder.label, builder.location = {"": []}, "", old.attachment("dbg")
            new = visit(old, builder) or old
            if new is old and builder.blocks == {"": []}:
                continue
            if isinstance(new, Instruction):
                new = builder.add(new)
            written[index] = _print(builder.blocks)
            if old.name and new.text and new.text != old.name:
                if any(each.name == old.name for block in builder.blocks.values() for each in block):
                    written[index] = syntax.substituted(written[index], {old.name: f"%{builder.fresh()}"})
                aliases[old.name] = new.text
        if not written:
            return self
        for name in aliases:
            while aliases[name] in aliases:
                aliases[name] = aliases[aliases[name]]
        body = "".join(written.get(index, f"{line[0]}\n") for index, line in enumerate(self._body.lines))
        changed = self._with(_body=Body.of(syntax.substituted(body, aliases)))
        return _mend_phis(changed, set(self.blocks)) if any(map(_LABEL.search, written.values())) else changed

    def substituted(self, changes: Mapping[str, str]) -> Function:
        """With other text wherever its body has one of these names, such as `%x` or `@f`."""
        return self._with(_body=Body(syntax.substituted(self._body, changes)))

    def renumbered(self, prefix: str) -> Function:
        """With its blocks and then its results named `prefix` and a number, in order. Parameters keep their names."""
        blocks = self.blocks
        names = [*blocks, *(each.name[1:] for block in blocks.values() for each in block if each.name)]
        return self.with_blocks(blocks)._with_names({name: f"{prefix}{at}" for at, name in enumerate(names)})

    def _with_names(self, names: Mapping[str, str]) -> Function:
        if not names:
            return self
        body = syntax.substituted(self._body, {f"%{old}": f"%{new}" for old, new in names.items()})
        return self._with(_body=Body(_LABEL.sub(lambda label: names.get(label[0], label[0]), body)))


@functools.lru_cache(maxsize=4096)  # Overloads and their copies in other files have few between them.
def _read_signature(text: str) -> tuple[tuple[Parameter, ...], tuple[str, ...], str]:
    listed, *words = syntax.words(text)
    end = next((at for at, word in enumerate(words) if word[0] == "!"), len(words))
    parameters = tuple(map(Parameter.read, syntax.inside(listed)))
    return parameters, syntax.attribute_list(words[:end]), "".join(f" {word}" for word in words[end:])


@functools.lru_cache(maxsize=1024)  # A module has many functions and few sets of attributes.
def _edited(attributes: tuple[str, ...], added: tuple[str, ...], without: tuple[str, ...]) -> tuple[str, ...]:
    kept = [word for word in attributes if not word.startswith(without) and word not in added]
    # These two belong before the attributes proper, and `align` after them.
    leading = [word for word in kept if word.endswith("unnamed_addr")]
    return (*leading, *added, *(word for word in kept if word not in leading))


def _print(blocks: Blocks) -> str:
    lines = []
    for label, block in blocks.items():
        if label:
            lines.append(f"{label}:\n")
        lines += [f"  {each}\n" for each in block]
    return "".join(lines)


def _mend_phis(function: Function, old_labels: set[str]) -> Function:
    """A block that was cut up is now left from its last piece."""
    blocks = function.blocks
    last, origin = {}, ""
    for label in blocks:
        origin = label if label in old_labels else origin
        last[origin] = label
    for label in old_labels:
        blocks[label] = [
            replace(each, labels=tuple(last.get(old, old) for old in each.labels)) if each.op == "phi" else each
            for each in blocks[label]
        ]
    return function.with_blocks(blocks)
