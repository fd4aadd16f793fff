"""Gives each kernel the size of its sub-groups.

That is 1, which costs nothing, unless the kernel needs more. Their work-items then take turns at each exchange.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from clcbuild import ir
from clcbuild.entry import LOCAL_POINTER
from clcbuild.errors import BuildError
from clcbuild.ir import BINARY, CASTS, I32, Builder, Function, Instruction, Module, Value
from clcbuild.llvm import Machine
from clcbuild.mangling import split_symbol
from clcbuild.runtime import abi
from clcbuild.signatures import Kernel
from clcbuild.sub_groups import own_functions, required_size
from clcbuild_cpu.turns import MAYBE_LOCAL_SPACES

SIZES = (1, 2, 4, 8, 16, 32, 64)
_WARP, _WAVE = 32, 64

_SIZE, _BOARD = "__clc_sub_group_size", "__clc_lanes_board"
_BOARD_BYTES = 8 * abi.MAX_LOCAL_SIZE  # The struct in overrides/sub_group/lanes.cl.

_SUB_GROUP, _LANE = "_Z16get_sub_group_idv", "_Z22get_sub_group_local_idv"
_QUERIES = {"get_sub_group_size", "get_max_sub_group_size", "get_num_sub_groups", "get_enqueued_num_sub_groups"}
_STEPS, _CLUSTERS = ("sub_group_shuffle_xor", "sub_group_shuffle_down"), "sub_group_clustered_"


def define(module: Module, kernels: Sequence[Kernel], machine: Machine, setting: int | None) -> None:
    if _SIZE not in module.declared():
        return
    sizes = {kernel.function: _size_for(module, kernel, machine, setting) for kernel in kernels}
    module.remove(_SIZE)
    if module.remove(_BOARD):
        kind = ir.array(_BOARD_BYTES, ir.I8)
        module.add(board := ir.Variable("clc.board", kind, Value(kind, "undef"), LOCAL_POINTER.space, align=8))
        module.add(_returning(_BOARD, board.address))
    # Each size has its own copies of the functions that depend on it.
    users = {name: module.functions.pop(name) for name in list(module.users([_SIZE]))}
    for size in sorted(set(sizes.values())):
        names = {name: ir.affixed(name, f"lanes{size}.") for name in (_SIZE, *users) if name not in sizes}
        changes = {f"@{name}": f"@{copy}" for name, copy in names.items()}
        module.add(_returning(names[_SIZE], ir.constant(I32, size)))
        for name, function in users.items():
            if sizes.get(name, size) == size:
                module.add(replace(function.substituted(changes), name=names.get(name, name)))


def _returning(name: str, value: Value) -> Function:
    out = Builder()
    out.ret(value)
    return Function.define(name, value.type, (), out.blocks, "internal").inlined()


def _size_for(module: Module, kernel: Kernel, machine: Machine, setting: int | None) -> int:
    required = required_size(module, kernel)
    if required and required not in SIZES:
        raise BuildError(
            f"error: the kernel '{kernel.signature.name}' requires sub-groups of {required}, "
            f"and on the CPU their size is a power of two up to {SIZES[-1]}"
        )
    return required or setting or _assumed_size(module, kernel, machine)


def _assumed_size(module: Module, kernel: Kernel, machine: Machine) -> int:
    """Two ways to reduce are wrong with sub-groups of one, and so show that a kernel was written for a GPU."""
    reached = {symbol: split_symbol(symbol)[0] for symbol in own_functions(module, kernel)}
    gathers = any(_gathers_totals(module.functions[symbol]) for symbol in reached if symbol in module.functions)
    needed = max(_fixed_lanes(module, reached, machine), _WARP if gathers else 1)
    return 1 if needed <= 1 else _WARP if needed <= _WARP else _WAVE


def _gathers_totals(function: Function) -> bool:
    """Whether an array in local memory has an element for each sub-group, and each lane takes one of them."""

    def indexed_by(query: str) -> set[Value]:
        indices = [call.result for call in function.find(f"@{query}")]
        indices += [user.result for each in indices for user in function.uses(each.text) if user.op in CASTS]
        steps = (user for each in indices for user in function.uses(each.text) if user.op == "getelementptr")
        return {step.address for step in steps if step.type.space in MAYBE_LOCAL_SPACES}

    return _LANE in function.references and not indexed_by(_SUB_GROUP).isdisjoint(indexed_by(_LANE))


def _fixed_lanes(module: Module, reached: Mapping[str, str], machine: Machine) -> int:
    """The lanes that a kernel reduces over without asking how many there are. `reached` has each symbol's name."""
    across = {symbol for symbol, name in reached.items() if name.startswith((*_STEPS, _CLUSTERS))}
    if not across or not _QUERIES.isdisjoint(reached.values()):
        return 1
    callers = [
        symbol
        for symbol in reached
        if symbol in module.functions and symbol not in across and across & {*module.functions[symbol].references}
    ]
    # This drops what a kernel leaves out because the size's macro is 1.
    folded = Machine(machine.arch, optimise=True).transform(module.extract(callers), ["sccp", "simplify_cfg"])
    return max((count for name in callers for count in _lanes_named(folded.functions[name], across)), default=1)


def _lanes_named(function: Function, across: set[str]) -> Iterator[int]:
    """For each step of a reduction whose distance or cluster is fixed, how many lanes it takes at least."""
    for call in function.find(*(f"@{symbol}" for symbol in across)):
        start = _fixed_start(function, call.operands[-1], set())
        if start is not None and split_symbol(call.callee)[0].startswith(_CLUSTERS):
            yield start
        elif start is not None and _is_combined_with_its_input(function, call):
            yield start + 1


def _fixed_start(function: Function, value: Value, seen: set[Value]) -> int | None:
    """If it is made of constants alone: itself, or the first value of the counter that it is, or else 1."""
    if not value.is_local:
        return value.integer
    if value in seen:
        return 0
    source = function.definition(value)
    if source is None or not (source.op in BINARY or source.op in CASTS or source.op == "phi"):
        return None
    starts = [_fixed_start(function, each, seen | {value}) for each in source.operands]
    if None in starts:
        return None
    return max(start or 0 for start in starts) if source.op == "phi" or source.op in CASTS else 1


def _is_combined_with_its_input(function: Function, shuffle: Instruction) -> bool:
    return any(shuffle.operands[-2] in user.operands for user in function.uses(shuffle.name) if user != shuffle)
