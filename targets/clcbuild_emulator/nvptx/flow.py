"""Cuts a function into blocks, in an order that brings diverged lanes together again.

A warp always runs the lanes that are earliest in this order (see warp.cl). A block comes after all that lead to it,
and a loop's blocks come before what follows the loop, so lanes wait for each other wherever their paths join.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from clcbuild.errors import BuildError
from clcbuild_emulator.nvptx.syntax import Statement


@dataclass(eq=False)
class Block:
    """With several successors, the last statement is `bra PREDICATE`, which takes the first, or `brx.idx INDEX`."""

    statements: list[Statement] = field(default_factory=list)
    successors: list[Block] = field(default_factory=list)


def blocks(statements: list[Statement]) -> list[Block]:
    """Those that can be reached. The first is where the function starts."""
    order = _reverse_postorder(_graph(statements))
    rank = {block: index for index, block in enumerate(order)}
    predecessors = defaultdict(list)
    for block in order:
        for successor in block.successors:
            predecessors[successor].append(block)
    loops: dict[Block, list[int]] = {block: [] for block in order}  # The ranks of their heads, from the outermost.
    for head in order:
        if not (ends := [block for block in predecessors[head] if rank[block] >= rank[head]]):
            continue
        body, pending = {head}, list(ends)
        while pending:
            if (block := pending.pop()) not in body and rank[block] > rank[head]:
                body.add(block)
                pending += predecessors[block]
        for block in body:
            loops[block].append(rank[head])
        latch = Block([], [head])  # Where lanes wait before the next trip.
        loops[latch], rank[latch] = list(loops[head]), len(order)
        for block in ends:
            block.successors = [latch if each is head else each for each in block.successors]
    return sorted(loops, key=lambda block: (*loops[block], rank[block]))


def _graph(statements: list[Statement]) -> Block:
    labelled = {each.operands[0]: Block() for each in statements if each.mnemonic == ":"}
    tables = {
        statements[index - 1].operands[0]: each.operands
        for index, each in enumerate(statements)
        if each.mnemonic == ".branchtargets"
    }

    def at(label: str) -> Block:
        if label not in labelled:
            raise BuildError(f"error: the PTX has no label '{label}'")
        return labelled[label]

    start = block = Block()
    for statement in [*statements, Statement("ret", [])]:
        mnemonic, operands, guard, line = statement
        if guard:
            guarded, after = Block(), Block()
            block.statements.append(Statement("bra", [guard], line=line))
            block.successors, block = [guarded, after], guarded
        if mnemonic == ":":
            block.successors, block = [at(operands[0])], at(operands[0])
        elif mnemonic in ("bra", "bra.uni"):
            block.successors, block = [at(operands[0])], Block()
        elif mnemonic in ("brx.idx", "brx.idx.uni"):
            block.statements.append(Statement(mnemonic, operands[:1], line=line))
            block.successors, block = [at(label) for label in tables.get(operands[1], operands[1:])], Block()
        elif mnemonic in ("ret", "ret.uni", "exit", "trap"):
            block.statements.append(statement)
            block = Block()
        elif mnemonic != ".branchtargets":
            block.statements.append(statement)
        if guard:
            block.successors, block = [after], after
    return Block([], [start])


def _reverse_postorder(start: Block) -> list[Block]:
    order, seen, path = [], {start}, [(start, _onward(start))]
    while path:
        if not path[-1][1]:
            order.append(path.pop()[0])
        elif (block := path[-1][1].pop(0)) not in seen:
            seen.add(block)
            path.append((block, _onward(block)))
    return order[::-1]


def _onward(block: Block) -> list[Block]:
    """Its successors, which from now on skip the blocks that only jump."""
    for index, successor in enumerate(block.successors):
        passed = set()
        while not successor.statements and successor not in passed:
            passed.add(successor)
            successor = successor.successors[0]
        block.successors[index] = successor
    return list(block.successors)
