"""Gives each kernel the size of its sub-groups.

That is 1, which costs nothing, unless the kernel needs more. Their work-items then take turns at each exchange.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from clcbuild import ir
from clcbuild.entry import LOCAL_POINTER
from clcbuild.errors import BuildError
from clcbuild.ir import I32, Builder, Function, Module, Value
from clcbuild.llvm import Machine
from clcbuild.runtime import abi
from clcbuild.signatures import Kernel
from clcbuild.sub_groups import required_size
from clcbuild_cpu.assumed_lanes import assumed_size

SIZES = (1, 2, 4, 8, 16, 32, 64)

_SIZE, _BOARD = "__clc_sub_group_size", "__clc_lanes_board"
_BOARD_BYTES = 8 * abi.MAX_LOCAL_SIZE  # The struct in overrides/sub_group/lanes.cl.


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
    return required or setting or assumed_size(module, kernel, machine)
