"""A long stretch of code without branches is scheduled in parts."""

from clcbuild_amdgcn import long_blocks
from support.passes import module


def function_with(additions):
    chain = "\n".join(f"  %x{n + 1} = add i32 %x{n}, %x{n}" for n in range(additions))
    unit = module(f"define i32 @f(i32 %x0) {{\n{chain}\n  ret i32 %x{additions}\n}}")
    long_blocks.divide(unit)
    return unit.functions["f"]


def test_it_gets_a_boundary_after_every_500_instructions():
    function = function_with(2100)
    (block,) = function.blocks.values()
    assert [at for at, each in enumerate(block) if each.callee == "llvm.amdgcn.sched.barrier"] == [
        500,
        1001,
        1502,
        2003,
    ]
    assert long_blocks.MARK in function.attributes


def test_a_shorter_one_is_scheduled_whole():
    function = function_with(1900)
    assert not function.has("call")
    assert long_blocks.MARK not in function.attributes
