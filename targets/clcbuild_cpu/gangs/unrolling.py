"""Takes four turns at once of a loop in which each work-item walks along a row of its own.

A lane's four elements are then one load, and the gang's a transposition, where each was a load and a shuffle.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from clcbuild.ir import I1, Instruction, Value, affixed, constant
from clcbuild_cpu.gangs.accesses import Accesses, Shape
from clcbuild_cpu.gangs.choices import is_cheap
from clcbuild_cpu.gangs.steps import MOST_COMPONENTS, Code, Step, is_reading_loop, made_from, renamed, without_repeats

_MOST_STEPS = 60
"""Of a loop, which is written five times."""


def unroll_walks(code: Code, headers: Iterable[str], accesses: Accesses) -> Code:
    """Only loops of one block that write nothing, and that the lanes leave together."""
    for label in headers:
        block = (straight := _straightened(code, label))[label]
        is_uniform = not any(map(accesses.strides.varies, block[-1].operands))
        if is_reading_loop(label, block) and is_uniform and len(block) <= _MOST_STEPS:
            walks = any(_walks(each, block, label, accesses) for each in accesses.code[label] if each.op == "load")
            if walks and all(each.op == "phi" or is_cheap(each) for each in _deciding(block)):
                code = without_repeats(_unrolled(straight, label))
    return code


def _straightened(code: Code, label: str) -> Code:
    """With the blocks that only this one jumps to as part of it. Short branches that became selects leave those."""
    while len(targets := code[label][-1].labels) == 1 and code[targets[0]][0].op != "phi":
        (merged,) = targets
        if sum(merged in block[-1].labels for block in code.values()) > 1:
            break
        code = code | {label: [*code[label][:-1], *code[merged]]}
        code = {
            own: [each.changed({}, {merged: label}) if each.op == "phi" else each for each in block]
            for own, block in code.items()
            if own != merged
        }
    return code


def _walks(load: Step, block: list[Step], label: str, accesses: Accesses) -> bool:
    if accesses.strides.is_shared(load) or len(load.results) > 1:
        return False
    (access,) = accesses.of(load)
    if access.shape not in (Shape.SPACED, Shape.PITCHED) or access.address.is_private:
        return False
    following = {each.results[0]: each.operands[each.labels.index(label)] for each in block if each.op == "phi"}
    return any(
        accesses.addresses.parts(term._replace(value=following[term.value]))
        == [term, term._replace(value=constant(term.value.type, 1))]
        for term in access.address.shared
        if term.value in following and term.scale == access.size
    )


def _deciding(block: list[Step]) -> list[Step]:
    """The steps that the loop's end depends on, in any turn."""
    sources = {value: each for each in block for value in each.results}
    found = made_from(block[-1].operands, sources)
    return [each for each in block if not found.isdisjoint(each.results)]


def _turns(steps: list[Step], label: str, prefix: str, count: int) -> tuple[list[Step], list[dict[Value, Value]]]:
    """Copies of some of the loop's steps, and for each turn what its values are called."""
    copies, turns = list[Step](), list[dict[Value, Value]]()
    for turn in range(count):
        names = {value: renamed(value, f"{prefix}{turn}.") for each in steps for value in each.results}
        for phi in (each for each in steps if each.op == "phi"):
            value = phi.operands[phi.labels.index(label)]
            names[phi.results[0]] = turns[-1].get(value, value) if turns else renamed(phi.results[0], "clc.at.")
        copies += [each.changed(names) for each in steps if each.op != "phi"]
        turns.append(names)
    return copies, turns


def _unrolled(code: Code, label: str) -> Code:
    """Its first block looks ahead, and goes to four turns or to one. Its values get their old names in the last."""
    *steps, branch = block = code[label]
    many, one, last = (affixed(label, f"clc.{name}.") for name in ("many", "one", "last"))
    phis = [each.changed({}, {label: last}) for each in steps if each.op == "phi"]
    header = [replace(each, results=(renamed(each.results[0], "clc.at."),)) for each in phis]
    ahead, turns = _turns(_deciding(block), label, "clc.ahead.", MOST_COMPONENTS - 1)
    # A turn that is never taken may give poison, so the tests are joined by selects.
    stays = branch.labels[0] == label
    verdict, *tests = (names.get(branch.operands[0], branch.operands[0]) for names in turns)
    for test in tests:
        choices = (test, constant(I1, False)) if stays else (constant(I1, True), test)
        name = affixed(label, f"clc.test.{len(ahead)}.")
        ahead.append(Step.of(Instruction("select", (verdict, *choices), I1, f"%{name}")))
        verdict = ahead[-1].results[0]
    blocks = {label: [*header, *ahead, replace(branch, operands=(verdict,), labels=(many, one)[:: 1 if stays else -1])]}
    ends = []
    for way, count in ((many, MOST_COMPONENTS), (one, 1)):
        copies, turns = _turns(steps, label, f"clc.of.{count}.", count)
        blocks[way] = [*copies, replace(branch, operands=(), labels=(last,))]
        ends.append(turns[-1])
    results = [value for each in steps for value in each.results]
    joins = [
        replace(phis[0], results=(each,), operands=tuple(end[each] for end in ends), labels=(many, one))
        for each in results
    ]
    (after,) = set(branch.labels) - {label}
    exits = [each.changed({}, {label: last}) if each.op == "phi" else each for each in code[after]]
    return code | blocks | {last: [*joins, branch], after: exits}
