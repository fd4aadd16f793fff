"""Keeps the time to generate code in proportion to a kernel's length.

LLVM's first scheduler takes the square of a stretch of code without branches. Its second takes the cube from gfx11 on,
where an assertion searches the block for each pair of instructions that might issue together.
"""

from clcbuild import stretches
from clcbuild.ir import I32, Instruction, Module, constant
from clcbuild_amdgcn.workarounds.hiding import hidden

#: The attribute of a function that has a long block. Its module is generated without the second scheduler.
MARK = '"clc-long-blocks"'

_BOUNDARY = Instruction("call", (constant(I32, 0),), callee="llvm.amdgcn.sched.barrier")


def divide(module: Module) -> None:
    """Put boundaries, which the scheduler moves nothing across, into the long blocks of optimised IR."""
    for name in stretches.cut(module, hidden, [_BOUNDARY]):
        module.add(module.functions[name].with_attributes(MARK))
