"""Numbers the arguments and variables of an optimised module, and finds which of them each pointer is into."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import Literal

from clcbuild import ir
from clcbuild.ir import Function, Instruction, Module, Type, Value
from clcbuild.llvm import Machine
from clcbuild_emulator.notes import Reach, Variable
from clcbuild_emulator.tracing.addresses import Sums, definition, stride_of
from clcbuild_emulator.tracing.lines import Lines
from clcbuild_emulator.tracing.marks import LOCALS
from clcbuild_emulator.vocabulary import Space

_DYNAMIC_LOCAL = "__clc_dynamic_local"
_SPACES = {0: Space.FLAT, 3: Space.LOCAL, 5: Space.PRIVATE}
#: These give the address that they are given, or one within the same object.
_PASSING_ON = ("getelementptr", "addrspacecast", "bitcast", "freeze")


def _element_bytes(kind: Type) -> int:
    return _element_bytes(kind.element) or stride_of(kind.element) if kind.kind == "array" else 0


class Objects:
    def __init__(self, module: Module, machine: Machine, lines: Lines) -> None:
        self.module = module
        self.kernels = [function for function in module.functions.values() if LOCALS in function.attachments]
        numbers = itertools.count(1)
        self._found: dict[tuple[str, str], set[int]] = {}  # By function and value. A variable has no function.
        self._locals: dict[str, set[str]] = {}
        self.first_arguments: dict[str, int] = {}
        for kernel in self.kernels:
            own = {(kernel.name, each.name): next(numbers) for each in kernel.parameters}
            self._found |= {key: {number} for key, number in own.items()}
            self.first_arguments[kernel.name] = min(own.values(), default=0)
            listed = module.node(kernel.attachments[LOCALS]) or ir.Node()
            self._locals[kernel.name] = {kernel.parameters[each.integer or 0].name for each in listed.items}

        defined = [each for each in module.variables.values() if each.initialiser]
        private = [(kernel, each) for kernel in self.kernels for each in kernel.find("alloca") if not each.operands]
        types = [*(each.type for each in defined), *(each.element for _, each in private)]
        sizes = iter(machine.sizes(module, types) if not all(map(stride_of, types)) else map(stride_of, types))
        self.variables: dict[tuple[str, str], Variable] = {}
        for each in defined:
            self.variables["", f"@{each.name}"] = _variable(each, next(numbers), next(sizes))
        for kernel, alloca in private:
            variable = Variable(next(numbers), kernel.name, "", "private", next(sizes), _element_bytes(alloca.element))
            self.variables[kernel.name, alloca.name] = _with_declaration(variable, alloca, kernel, lines)
        self._found |= {key: {variable.number} for key, variable in self.variables.items()}
        self.count, self.has_private = next(numbers), bool(private)
        self._bases: dict[object, int] = {}
        self._sums = Sums()

    def of_kernel(self, name: str) -> list[Variable]:
        reached = {f"@{each}" for each in self.module.reachable([name])}
        return [each for (owner, value), each in self.variables.items() if owner == name or value in reached]

    def reach(self, function: Function, pointer: Value, size: int) -> Reach:
        found = self._objects(function, pointer)
        terms, offset = self._sums.of(function, pointer)
        # The translator knows where each local variable is, so it can compare addresses in two of them.
        moving = frozenset(term for term in terms.items() if not self._is_local_variable(term[0]))
        base = self._bases.setdefault((function.name, moving), len(self._bases))
        space = _SPACES.get(pointer.type.space, Space.GLOBAL)
        return Reach(space, min(found) if len(found) == 1 else 0, size, base, offset)

    def is_constant(self, function: Function, pointer: Value) -> bool:
        """Whether an address is a constant way into a variable."""
        return all(term.startswith("@") for term in self._sums.of(function, pointer).terms)

    def _is_local_variable(self, value: str) -> bool:
        return (variable := self.variables.get(("", value))) is not None and variable.space == "local"

    def _objects(self, function: Function, pointer: Value) -> set[int]:
        """All that it may be into, with 0 for one that is not known."""
        found, waiting, seen = set(), [(function, pointer)], set()
        while waiting:
            owner, value = waiting.pop()
            if (key := (owner.name if value.is_local else "", value.text)) in seen or value.is_undefined:
                continue
            seen.add(key)
            if key in self._found:
                found |= self._found[key]
            elif isinstance(sources := self._sources(owner, value), int):
                found.add(sources)
            else:
                waiting += sources
        self._found[function.name if pointer.is_local else "", pointer.text] = found
        return found

    def _sources(self, function: Function, pointer: Value) -> int | list[tuple[Function, Value]]:
        """The pointers that it is made from, or else its object."""
        made = definition(function, pointer)
        if made and made.op == "getelementptr" and _DYNAMIC_LOCAL in made.address.text:
            starts = self._locals.get(function.name, set()).intersection(self._sums.of(function, pointer).terms)
            return min(self._found[function.name, starts.pop()]) if len(starts) == 1 else 0
        if made and made.op in (*_PASSING_ON, "phi", "select"):
            operands = {"phi": made.operands, "select": made.operands[1:]}.get(made.op, made.operands[:1])
            return [(function, each) for each in operands]
        if made or not pointer.is_local:
            return 0
        index = [each.name for each in function.parameters].index(pointer.text)
        calls = [
            (caller, call) for caller in self.module.functions.values() for call in caller.find(f"@{function.name}")
        ]
        is_copy = any(call.arguments[index].by_value for _, call in calls)
        return 0 if is_copy else [(caller, call.operands[index]) for caller, call in calls]


def as_symbol(name: str) -> str:
    """A name of the IR's as a binary has it."""
    return ir.unquote(name) if name.startswith('"') else name


def _variable(variable: ir.Variable, number: int, size: int) -> Variable:
    space: Literal["local", "constant", "global"] = "global"
    if variable.space == 3 or variable.is_constant:
        space = "local" if variable.space == 3 else "constant"
    return Variable(number, variable.name, source_name(variable.name), space, size, _element_bytes(variable.type))


def source_name(symbol: str) -> str:
    """Clang calls a variable that is within a function FUNCTION.NAME, and LLVM may add a number. Its own have none."""
    parts = [part for part in as_symbol(symbol).split(".") if part.isidentifier()]
    return "" if not parts or symbol.startswith((".", "switch.table", "clc.", "constinit")) else _unmangled(parts[-1])


def _unmangled(name: str) -> str:
    """C++ ends the symbol with the variable's own name, after its length."""
    lengths = re.finditer(r"(?=([1-9]\d*)([^\W\d]\w*))", name) if name.startswith("_Z") else ()
    own = (each[2][: int(each[1])] for each in lengths if re.fullmatch(rf"\w{{{each[1]}}}(E|_\d+)?", each[2]))
    return next(own, name)


def _with_declaration(variable: Variable, alloca: Instruction, kernel: Function, lines: Lines) -> Variable:
    starts: Sequence[Instruction] = list(kernel.find("@llvm.lifetime.start.*"))
    for index, start in enumerate(starts):
        if start.operands[-1].text == alloca.name and (frames := lines.frames(start.attachment("dbg"))):
            rank = sum(lines.frames(each.attachment("dbg")) == frames for each in starts[:index])
            return variable._replace(declared=frames[0], rank=rank)
    return variable
