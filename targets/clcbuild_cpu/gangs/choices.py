"""Turns a branch around a little arithmetic into a `select`, through which a stride can be followed."""

from __future__ import annotations

from collections import Counter

from clcbuild.ir import DIVISIONS, Instruction
from clcbuild_cpu.gangs.steps import CLAMPS, Code, Step

_CHEAP = {
    *("add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor", "icmp", "trunc", "sext", "zext", *CLAMPS),
    *("fadd", "fsub", "fmul", "fneg", "fcmp", "bitcast", "select", "llvm.fabs", "llvm.copysign", "llvm.fmuladd"),
}
_MOST_STEPS = 10


def is_cheap(step: Step) -> bool:
    op = step.model.callee if step.op == "call" else step.op
    return op in _CHEAP or (step.op in DIVISIONS and (step.operands[1].integer or 0) > 0)


def without_short_branches(code: Code) -> Code:
    code, entries = dict(code), Counter(target for block in code.values() for target in block[-1].labels)

    def is_short(label: str) -> bool:
        *steps, end = code[label]
        is_brief = len(steps) <= _MOST_STEPS and all(map(is_cheap, steps))
        return is_brief and entries[label] == len(end.labels) == 1

    for label in list(code):
        if label not in code or len(set((branch := code[label][-1]).labels)) != 2:
            continue
        # Each way comes to the join from a short block, or straight from this one.
        lasts = [target if is_short(target) else label for target in branch.labels]
        joins = {
            target if last == label else code[last][-1].labels[0]
            for target, last in zip(branch.labels, lasts, strict=True)
        }
        if len(joins) > 1 or entries[join := joins.pop()] != 2:
            continue
        moved = [step for last in lasts if last != label for step in code.pop(last)[:-1]]
        for phi in (each for each in code[join] if each.op == "phi"):
            operands = (branch.operands[0], *(phi.operands[phi.labels.index(last)] for last in lasts))
            moved.append(Step.of(Instruction("select", operands, *phi.results[0])))
        code[label] = [*code[label][:-1], *moved, Step.of(Instruction("br", labels=(join,)))]
        code[join], entries[join] = [each for each in code[join] if each.op != "phi"], 1
    return code
