"""Finds the size of sub-group that a kernel was written for, where it does not say.

Each sign here marks code that cannot be meant for sub-groups of one. They are sought with the kernel's helpers inlined.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from clcbuild import ir
from clcbuild.ir import BINARY, CASTS, DIVISIONS, I32, Function, Instruction, Module, Value
from clcbuild.llvm import Machine
from clcbuild.mangling import split_symbol
from clcbuild.signatures import Kernel
from clcbuild.sub_groups import own_functions, sees_sub_groups
from clcbuild_cpu.turns import MAYBE_LOCAL_SPACES

_WARP, _WAVE = 32, 64

# Built-ins, by how their names start.
_SIZES = ("get_sub_group_size", "get_max_sub_group_size")
_COUNTS = ("get_num_sub_groups", "get_enqueued_num_sub_groups")
_LANE, _SUB_GROUP = "get_sub_group_local_id", "get_sub_group_id"
_LOCAL_IDS = ("get_local_id", "get_local_linear_id")
_IDS = (*_LOCAL_IDS, "get_global_id", "get_global_linear_id")
_CLUSTERS = "sub_group_clustered_"
_NAME_A_LANE = ("sub_group_shuffle", "sub_group_broadcast", "sub_group_non_uniform_broadcast", _CLUSTERS)
#: A helper that leads to none of these need not be looked into.
_OF_INTEREST = ("sub_group_", "get_sub_group_", "get_group_id", *_SIZES, *_COUNTS, *_IDS)

_FOLDING = ("always_inliner", "sroa", "sccp", "simplify_cfg", "loop_rotate", "sccp", "simplify_cfg", "aggressive_dce")


def assumed_size(module: Module, kernel: Kernel, machine: Machine) -> int:
    """A warp's size or a wave's, or 1 if the kernel seems to take any."""
    reached = own_functions(module, kernel)
    if not any(_is_built_in(symbol, ("sub_group_", _LANE, _SUB_GROUP)) for symbol in reached):
        return 1
    folder = Machine(machine.arch, optimise=True)
    written = _with_helpers_to_inline(module, kernel, reached)
    alone = folder.transform(written, _FOLDING)
    function = alone.functions[kernel.function]
    lanes = max(_lanes_named(alone, kernel, folder), _WARP if _gathers_totals(function) else 1)
    if lanes > 1:
        return _WARP if lanes <= _WARP else _WAVE
    # Only a macro for the size leaves `id / 1` behind, or a loop that starts at the lane and steps by 1.
    if _calls(function, *_SIZES) or 1 in (*_cuts_as_written(written), *_strides(function)):
        return 1
    if widths := _fixed_widths(function):
        return min(widths)
    if _takes_a_group_for_one(function, reached):
        return _WAVE if kernel.signature.required_local_size == (_WAVE, 1, 1) else _WARP
    return 1


def _with_helpers_to_inline(module: Module, kernel: Kernel, reached: list[str]) -> Module:
    built_ins = {symbol for symbol in reached if _is_built_in(symbol, (*_OF_INTEREST, "work_group_", "async_"))}
    callers = set(module.users(symbol for symbol in built_ins if _is_built_in(symbol, _OF_INTEREST))) - built_ins
    near = module.reachable([kernel.function], through=lambda function: function.name in callers)
    alone = module.extract([name for name in near if name in callers])
    for name, function in list(alone.functions.items()):
        # LLVM would drop an internal kernel, which nothing calls.
        alone.add(function.with_linkage("") if name == kernel.function else function.inlined())
    return alone


def _is_built_in(symbol: str, starts: tuple[str, ...]) -> bool:
    name, parameters = split_symbol(symbol)
    return bool(parameters) and name.startswith(starts) and (sees_sub_groups(symbol) or "sub_group_" not in name)


def _calls(function: Function, *starts: str) -> list[Instruction]:
    symbols = [f"@{symbol}" for symbol in function.references if _is_built_in(symbol, starts)]
    return list(function.find(*symbols)) if symbols else []


def _users(function: Function, sources: Iterable[Instruction]) -> Iterator[Instruction]:
    """What takes their results, as they are or after casts."""
    for source in sources:
        for user in function.uses(source.name):
            yield from _users(function, [user]) if user.op in CASTS else [user]


def _gathers_totals(function: Function) -> bool:
    """Whether an array in local memory has an element for each sub-group, and each lane takes one of them."""

    def indexed_by(query: str) -> set[Value]:
        steps = (user for user in _users(function, _calls(function, query)) if user.op == "getelementptr")
        return {step.address for step in steps if step.type.space in MAYBE_LOCAL_SPACES}

    return not indexed_by(_SUB_GROUP).isdisjoint(indexed_by(_LANE))


def _lanes_named(alone: Module, kernel: Kernel, folder: Machine) -> int:
    """How many lanes the first one counts on, by the fixed lanes, distances and clusters whose values it uses."""
    function = alone.functions[kernel.function]
    tests_the_size = any(user.op == "icmp" for user in _users(function, _calls(function, *_SIZES)))
    if tests_the_size or not _calls(function, *_NAME_A_LANE):
        return 1
    answers = {call.callee: int(_is_built_in(call.callee, _SIZES)) for call in _calls(function, _LANE, *_SIZES)}
    if answers:  # Those that a lane would get if it were alone.
        selectors = (f"@{query}" for query in answers)
        alone.add(function.rewrite(lambda call, _: ir.constant(I32, answers[call.callee]), *selectors))
        function = folder.transform(alone, ("instruction_combine", *_FOLDING)).functions[kernel.function]
    counts = [1]
    for call in _calls(function, *_NAME_A_LANE):
        start = _fixed_start(function, call.operands[-1], set())
        if start is None or call.operands[-1].type != I32 or not any(function.uses(call.name)):
            continue
        if _is_built_in(call.callee, (_CLUSTERS,)):
            counts.append(start)
        elif len(call.operands) > 1:  # The broadcast of the first lane has only a value.
            counts.append(start + 1 if 0 <= start < _WAVE else _WARP)
    return max(counts)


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


def _cuts(function: Function) -> Iterator[int]:
    """The constants by which ids are divided, however that is spelled."""
    for user in _users(function, _calls(function, *_IDS)):
        if (constant := user.operands[-1].integer) is None:
            continue
        if user.op in DIVISIONS:
            yield constant
        elif user.op == "and":
            yield constant + 1
        elif user.op in ("lshr", "ashr"):
            yield 1 << constant % 64


def _cuts_as_written(module: Module) -> Iterator[int]:
    """Inlining would drop a division by 1."""
    return (cut for function in module.functions.values() for cut in _cuts(function))


def _fixed_widths(function: Function) -> set[int]:
    """The sizes of a GPU's by which ids are cut up or put together, or by which lanes step through a row."""
    products = (user for user in _users(function, _calls(function, _SUB_GROUP)) if user.op == "mul")
    return {_WARP, _WAVE} & {*_cuts(function), *map(_constant_of, products), *_strides(function)}


def _strides(function: Function) -> Iterator[int]:
    """For each loop such as `for (i = lane * 4; ...; i += 128)`, its step in lanes: here 32."""
    lanes = _calls(function, _LANE)
    starts = [(lanes, 1)]
    starts += [([user], _constant_of(user)) for user in _users(function, lanes) if user.op == "mul"]
    for start, scale in starts:
        counters = [user for user in _users(function, start) if user.op == "phi"]
        for counter in counters if scale else ():
            steps = (user for user in function.uses(counter.name) if user.op == "add")
            yield from (_constant_of(step) // scale for step in steps if step.result in counter.operands)


def _constant_of(instruction: Instruction) -> int:
    """Its constant operand, or 0."""
    return max(operand.integer or 0 for operand in instruction.operands)


def _takes_a_group_for_one(function: Function, reached: list[str]) -> bool:
    """Whether it never asks which sub-group it is in, though the whole group shares a loop or has one result."""
    local_uses = list(_users(function, _calls(function, *_LOCAL_IDS)))
    if not _calls(function, "sub_group_") or _calls(function, _SUB_GROUP, *_COUNTS):
        return False
    if any(user.op in DIVISIONS for user in local_uses):  # By a size that the host gives.
        return False
    if _calls(function, "sub_group_elect") or any(map(_picks_the_first, _users(function, _calls(function, _LANE)))):
        if any(_is_built_in(symbol, ("atom",)) for symbol in reached):  # Each sub-group adds its part to the result.
            return False
        if _calls(function, "get_group_id"):
            return True
    return any(user.op == "phi" or _picks_the_first(user) for user in local_uses)


def _picks_the_first(user: Instruction) -> bool:
    return user.op == "icmp" and any(operand.integer == 0 for operand in user.operands)
