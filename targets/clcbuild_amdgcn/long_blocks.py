"""Keeps the time to generate code in proportion to a kernel's length.

LLVM's first scheduler takes the square of a stretch of code without branches. Its second takes the cube from gfx11 on,
where an assertion searches the block for each pair of instructions that might issue together.
"""

from clcbuild.ir import I32, Instruction, Module, constant

#: The attribute of a function that has a long block. Its module is generated without the second scheduler.
MARK = '"clc-long-blocks"'

_LONG, _STRETCH = 2000, 500
"""In instructions of IR. A stretch is long enough to hide any latency."""
_BOUNDARY = Instruction("call", (constant(I32, 0),), callee="llvm.amdgcn.sched.barrier")


def divide(module: Module) -> None:
    """Put boundaries, which the scheduler moves nothing across, into the long blocks of optimised IR."""
    for function in [each for each in module.functions.values() if each.size > _LONG]:
        blocks = function.blocks_reading()
        if long := [block for block in blocks.values() if len(block) > _LONG]:
            for block in long:
                start = sum(each.op == "phi" for each in block) + _STRETCH
                for index in reversed(range(start, len(block), _STRETCH)):
                    block.insert(index, _BOUNDARY)
            module.add(function.with_blocks(blocks).with_attributes(MARK))
