"""Sorts a work-item's instructions by how a gang has to run them, and refuses those that it cannot."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from clcbuild.entry import LOCAL_POINTER
from clcbuild.ir import (
    BINARY,
    CASTS,
    COMPARISONS,
    FAST_MATH,
    I1,
    Function,
    Instruction,
    Type,
    Value,
    affixed,
    constant,
    struct,
)
from clcbuild_cpu import graphs
from clcbuild_cpu.turns import synchronises


class Unsupported(Exception):
    """The kernel does something that gangs cannot, so its work-items run one at a time."""


#: The kinds of opaque step. The first has no effect, the second runs for each work-item, the third once for a gang.
OPAQUE = PURE, EACH, ONCE = "pure", "each", "once"


@dataclass(frozen=True)
class Step:
    """An instruction that may have several results, since vectors get split into their components."""

    op: str
    """The opcode, or one of OPAQUE."""
    results: tuple[Value, ...]
    operands: tuple[Value, ...]
    code: tuple[Instruction, ...]
    """An opaque step runs these as they are. Any other has one, which gives all but its results and operands."""
    labels: tuple[str, ...] = ()
    """A branch's targets, or where a phi's operands come from."""

    @classmethod
    def of(cls, instruction: Instruction) -> Step:
        results = (instruction.result,) if instruction.name else ()
        return cls(instruction.op, results, instruction.operands, (instruction,), instruction.labels)

    @classmethod
    def opaque(cls, op: str, *code: Instruction) -> Step:
        results = tuple(each.result for each in code if each.name)
        used = (operand for each in code for operand in each.operands if operand.is_local and operand not in results)
        return cls(op, results, tuple(dict.fromkeys(used)), code)

    def resolved(self, aliases: Mapping[Value, Value]) -> Step:
        """With what each operand stands for."""

        def source(value: Value) -> Value:
            while value in aliases:
                value = aliases[value]
            return value

        if (operands := tuple(map(source, self.operands))) == self.operands:
            return self
        code = tuple(each.map_operands(source) for each in self.code) if self.op in OPAQUE else self.code
        return replace(self, operands=operands, code=code)

    def changed(self, values: Mapping[Value, Value], labels: Mapping[str, str] | None = None) -> Step:
        """A copy with other names, of one that is not opaque."""
        results, operands = (tuple(values.get(each, each) for each in some) for some in (self.results, self.operands))
        targets = tuple((labels or {}).get(each, each) for each in self.labels)
        return replace(self, results=results, operands=operands, labels=targets)

    @property
    def model(self) -> Instruction:
        return self.code[0]

    @property
    def callees(self) -> list[str]:
        return [each.callee for each in self.code if each.callee]


Code = dict[str, list[Step]]
_Known = dict[object, tuple[Value, ...]]

MOST_COMPONENTS = 4
"""Of one load or store."""

#: Intrinsics that work lane by lane. The last operand of the first few is a constant that stays scalar.
WITH_IMMEDIATE = frozenset(f"llvm.{name}" for name in ("abs", "ctlz", "cttz", "is.fpclass"))
CLAMPS = frozenset(f"llvm.{name}" for name in ("smin", "smax", "umin", "umax"))
_OTHERS = (
    *("fabs", "fma", "fmuladd", "sqrt", "floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven"),
    *("copysign", "canonicalize", "minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"),
    *("sadd.sat", "uadd.sat", "ssub.sat", "usub.sat", "fptosi.sat", "fptoui.sat", "scmp", "ucmp"),
    *("ctpop", "bswap", "bitreverse", "fshl", "fshr", "arithmetic.fence"),
)
_LANE_WISE = WITH_IMMEDIATE | CLAMPS | {f"llvm.{name}" for name in _OTHERS}
_HINTS = ("llvm.lifetime", "llvm.assume", "llvm.experimental.noalias", "llvm.prefetch")
_PLAIN = {
    *(*BINARY, *COMPARISONS, *CASTS, "fneg", "freeze", "select", "phi", "br", "load", "store", "getelementptr"),
    *("insertelement", "extractelement", "shufflevector", "insertvalue", "extractvalue"),
}


def bits(scalar: Type) -> int:
    return 64 if scalar.kind == "pointer" else scalar.bits


def renamed(value: Value, prefix: str) -> Value:
    return Value(value.type, f"%{affixed(value.text[1:], prefix)}")


def is_reading_loop(label: str, block: list[Step]) -> bool:
    """Whether the block is a whole loop, with one way in and one way out, that writes nothing."""
    is_loop = label in block[-1].labels and len(set(block[-1].labels)) == len(block[0].labels) == 2
    return is_loop and not any(each.op == "store" or each.op in OPAQUE for each in block)


def made_from(values: Iterable[Value], sources: Mapping[Value, Step]) -> set[Value]:
    """Those of `sources` that are among the values, or that they depend on."""
    found, pending = set[Value](), list(values)
    while pending:
        if (value := pending.pop()) in sources and value not in found:
            found.add(value)
            pending += sources[value].operands
    return found


def read(function: Function, kind_of_call: Callable[[str], str]) -> Code:
    """`kind_of_call` gives one of OPAQUE for a callee."""
    return {
        label: list(_join_updates([_step(each, kind_of_call) for each in block if not each.callee.startswith(_HINTS)]))
        for label, block in function.blocks.items()
    }


def _step(instruction: Instruction, kind_of_call: Callable[[str], str]) -> Step:
    if instruction.metadata or instruction.attributes:  # All but its location may be numbered as in another module.
        location = tuple(each for each in instruction.metadata if each[0] == "dbg")
        instruction = replace(instruction, metadata=location, attributes=())
    op = instruction.op
    if op in ("ret", "unreachable"):
        return Step.of(Instruction("ret"))
    if op == "fence" or synchronises(instruction):
        step = Step.opaque(ONCE if op == "fence" else EACH, instruction)
    elif instruction.callee and instruction.element == "void":
        step = _call(instruction, kind_of_call)
    elif op in _PLAIN or (op == "alloca" and not instruction.operands):
        step = Step.of(instruction)
    else:
        raise Unsupported(f"it has the instruction {instruction}")
    for kind, _ in (*step.results, *step.operands):
        if not _is_supported(kind) or (op == "getelementptr" and kind.lanes):
            raise Unsupported(f"it has a value of type {kind}")
    return step


def _call(call: Instruction, kind_of_call: Callable[[str], str]) -> Step:
    if call.callee.startswith("llvm.expect."):
        return Step.of(Instruction("or", (call.operands[0],) * 2, call.type, call.name))
    if call.callee.startswith("llvm.is.constant."):  # Had it been one, this would have been folded.
        return Step.of(Instruction("or", (constant(I1, False),) * 2, call.type, call.name))
    family = call.callee
    while family and family not in _LANE_WISE:  # Its name ends with the types that it is for.
        family = family.rpartition(".")[0]
    if not family:
        return Step.opaque(kind_of_call(call.callee), call)
    flags = tuple(word for word in call.flags if word in FAST_MATH)
    return Step.of(
        Instruction("call", call.operands, call.type, call.name, flags, callee=family, metadata=call.metadata)
    )


@functools.cache
def _is_supported(kind: Type) -> bool:
    if kind.members:
        return kind == struct(*kind.members) and all(0 < bits(each) <= 64 for each in kind.members)
    return kind.lanes <= 16 and 0 < bits(kind.scalar) <= 64


def _join_updates(block: Sequence[Step]) -> Iterator[Step]:
    """An atomic operation on local memory is an atomic load and store, which no other lane may come between."""
    steps = iter(block)
    for step in steps:
        first = step.model
        if not (first.op == "load" and first.orderings and first.address.type == LOCAL_POINTER):
            yield step
            continue
        update = [first]
        while not (update[-1].op == "store" and update[-1].orderings and update[-1].address == first.address):
            if (following := next(steps, None)) is None or following.op == ONCE:
                raise Unsupported("it has an atomic operation in several blocks")
            update.append(following.model)
        yield Step.opaque(EACH, *update)


def without_repeats(code: Code) -> Code:
    """Drop the steps that only do again what has just been done, and the stores that their block overwrites at once.

    Unrolling leaves many. So does `if (p[i] > most) most = p[i]`, and `p[i].x = a, p[i].y = b`, where each assignment
    loads and stores the whole vector.
    """
    aliases: dict[Value, Value] = {}
    known: dict[str, tuple[_Known, _Known]] = {}
    parents = _only_parents(code)

    def first_times(label: str, block: list[Step]) -> list[Step]:
        kept: list[Step] = []
        computed, loaded = map(dict, known.get(parents.get(label, ""), ({}, {})))
        unread: tuple[object, int] | None = None
        for step in (each.resolved(aliases) for each in block):
            values = step.operands[:-1] if step.op == "store" else step.results
            place = step.operands[-1:], tuple(each.type for each in values)
            if step.op in OPAQUE:
                loaded, unread = {}, None
            elif step.op == "store":
                if unread and unread[0] == place:
                    del kept[unread[1]]
                loaded, unread = {place: values}, (place, len(kept))
            elif values and step.op not in ("phi", "alloca"):
                model = step.model
                key = step.op, step.operands, place, model.flags, model.predicate, model.element, model.callee
                earlier = loaded.setdefault(place, values) if step.op == "load" else computed.setdefault(key, values)
                if earlier is not values:
                    aliases.update(zip(values, earlier, strict=True))
                    continue
                unread = None if step.op == "load" else unread
            kept.append(step)
        known[label] = computed, loaded
        return kept

    code = {label: first_times(label, block) for label, block in code.items()}
    return {label: [each.resolved(aliases) for each in block] for label, block in code.items()}


def _only_parents(code: Code) -> dict[str, str]:
    """For each block that has one way in, where that comes from. A value may leave its loop only through a phi."""
    successors = {label: block[-1].labels for label, block in code.items()}
    loops = graphs.loops(successors, graphs.reverse_postorder(successors)).values()
    entries = Counter(target for targets in successors.values() for target in targets)
    ways = ((label, target) for label, targets in successors.items() for target in targets if entries[target] == 1)
    return {target: label for label, target in ways if all(target in loop for loop in loops if label in loop)}


def without_unused(code: Code) -> Code:
    """Drop the steps, and the results of opaque ones, that nothing needs."""
    everything = [each for block in code.values() for each in block]
    sources = {value: each for each in everything for value in each.results}
    pending = [each for each in everything if each.op == EACH or not each.results]
    used: set[Value] = set()
    while pending:
        for operand in pending.pop().operands:
            if operand in sources and operand not in used:
                used.add(operand)
                pending.append(sources[operand])

    def prune(block: list[Step]) -> Iterator[Step]:
        for each in block:
            results = tuple(value for value in each.results if value in used)
            if len(results) == len(each.results) or (results and each.op == "load"):
                yield each
            elif results or each.op == EACH:
                yield replace(each, results=results)

    return {label: list(prune(block)) for label, block in code.items()}
