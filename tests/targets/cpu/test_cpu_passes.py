"""Each pass of the cpu target, from IR to IR."""

import pytest

from clcbuild.errors import BuildError
from clcbuild.llvm import Machine
from clcbuild.runtime import abi
from clcbuild.signatures import Kernel
from clcbuild_cpu import (
    Cpu,
    address_spaces,
    barriers,
    denormals,
    groups,
    local_memory,
    names,
    private_memory,
    tolerance,
)
from clcbuild_cpu.scratch import Scratch
from clcbuild_cpu.workers import Worker
from support.passes import as_llvm_prints, assert_same, module


@pytest.fixture
def machine():
    return Machine(Cpu().arch("x86-64"), optimise=True)


def test_names_that_llvm_may_call_are_changed_but_not_in_strings():
    text = """
    @clc_note{0} = constant [7 x i8] c"@memcpy"
    define ptr @memcpy{0}() {{
      ret ptr @clc_note{0}
    }}"""
    assert_same(names.rename_clashes(module(text.format(""))), text.format(".own"))


def test_a_divisor_that_could_trap_is_replaced():
    unit = module("""
    define i32 @f(i32 %a, i32 %b) {
      %third = udiv i32 %a, 3
      %q = sdiv exact i32 %third, %b
      ret i32 %q
    }""")
    tolerance.tolerate_faults(unit)
    expected = """
    define i32 @f(i32 %a, i32 %b) {
      %third = udiv i32 %a, 3
      %d = freeze i32 %b
      %zero = icmp eq i32 %d, 0
      %negates = icmp eq i32 %d, -1
      %traps = or i1 %zero, %negates
      %safe = select i1 %traps, i32 1, i32 %d
      %raw = sdiv i32 %third, %safe
      %negated = sub i32 0, %raw
      %q = select i1 %negates, i32 %negated, i32 %raw
      ret i32 %q
    }"""
    assert_same(unit, expected)


def test_vector_alignment_is_not_promised():
    text = """
    define void @f(ptr addrspace(1) align {0} %p, ptr byval(<8 x float>) align 32 %own) {{
      %v = load <8 x float>, ptr addrspace(1) %p, align {0}
      store i32 0, ptr addrspace(1) %p, align 4
      call void @f(ptr addrspace(1) align {0} %p, ptr byval(<8 x float>) align 32 %own)
      ret void
    }}"""
    tolerance.tolerate_faults(unit := module(text.format(32)))
    assert_same(unit, text.format(1))


def test_local_variables_move_to_scratch_even_inside_constants(machine):
    variables = """
    @flag = internal addrspace(3) global i8 undef, align 1
    @tile = internal addrspace(3) global [64 x i32] undef, align 4"""
    unit = module(f"""{variables}
    define i64 @f(ptr %clc.scratch) {{
      store i8 1, ptr addrspace(3) @flag
      ret i64 ptrtoint (ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @tile, i64 8) to i64)
    }}""")
    found = local_memory.find_variables(unit, machine)
    assert found == {"flag": (1, 1), "tile": (256, 4)}
    unit.add(local_memory.move_to_scratch(unit.functions["f"], found, Scratch()))
    expected = f"""{variables}
    define i64 @f(ptr %clc.scratch) {{
      %base = addrspacecast ptr %clc.scratch to ptr addrspace(3)
      %flag = getelementptr inbounds i8, ptr addrspace(3) %base, i64 0
      %tile = getelementptr inbounds i8, ptr addrspace(3) %base, i64 128
      %third = getelementptr i8, ptr addrspace(3) %tile, i64 8
      %address = ptrtoint ptr addrspace(3) %third to i64
      store i8 1, ptr addrspace(3) %flag
      ret i64 %address
    }}"""
    assert_same(unit, expected)


def test_a_large_private_array_moves_to_scratch_without_its_lifetime(machine):
    unit = module("""
    define ptr @f(ptr %clc.scratch) {
      %large = alloca [9000 x i32], align 4
      call void @llvm.lifetime.start.p0(ptr %large)
      ret ptr %large
    }""")
    assert private_memory.crowded_functions(unit, machine) == ["f"]
    brief = private_memory.marked_brief(unit.functions["f"])
    unit.add(private_memory.move_to_scratch(brief, Scratch(256), unit, machine, waits=True))
    expected = """
    define ptr @f(ptr %clc.scratch) {
      %large = getelementptr inbounds i8, ptr %clc.scratch, i64 256
      ret ptr %large
    }"""
    assert_same(unit, expected)


def test_a_pointer_is_local_if_it_is_in_scratch_and_not_among_the_private_arrays():
    unit = module("""
    define i1 @f(ptr %clc.scratch, ptr addrspace(4) %p) {
      %answer = call i1 @__clc_is_local(ptr addrspace(4) noundef %p)
      ret i1 %answer
    }""")
    with pytest.raises(BuildError, match="recursive"):
        address_spaces.check_all_answered(unit)
    unit.add(address_spaces.answer_queries(unit.functions["f"], local_size=128, fixed_size=640))
    expected = """
    define i1 @f(ptr %clc.scratch, ptr addrspace(4) %p) {
      %at = ptrtoint ptr addrspace(4) %p to i64
      %start = ptrtoint ptr %clc.scratch to i64
      %offset = sub i64 %at, %start
      %in_arrays = sub i64 %offset, 128
      %private = icmp ult i64 %in_arrays, 512
      %header = sub i64 %start, 8
      %size_at = inttoptr i64 %header to ptr
      %size = load i64, ptr %size_at
      %inside = icmp ult i64 %offset, %size
      %answer = select i1 %private, i1 false, i1 %inside
      ret i1 %answer
    }"""
    assert_same(unit, expected)


def test_a_function_that_flushes_denormals_is_called_between_two_switches_of_mode():
    flushes = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'
    unit = module(f"define void @f(i64 %n) {flushes} {{\n  ret void\n}}")
    denormals.flush_where_asked(unit, Cpu().arch("aarch64"))
    expected = f"""
    define void @f(i64 %n) {flushes} {{
      %mode = call i64 @llvm.aarch64.get.fpcr()
      %flushing = or i64 %mode, 16777216
      call void @llvm.aarch64.set.fpcr(i64 %flushing)
      call void @f.flushing(i64 %n)
      call void @llvm.aarch64.set.fpcr(i64 %mode)
      ret void
    }}
    define internal void @f.flushing(i64 %n) noinline {flushes} {{
      ret void
    }}"""
    assert_same(unit, expected)


def test_a_barrier_becomes_a_return_that_saves_only_what_cannot_be_computed_again(machine):
    header = "define i32 @f(ptr %clc.saved, i64 %clc.item, i32 %clc.resume, ptr %p) {"
    unit = module(f"""
    declare void @__clc_suspend()
    {header}
    start:
      %own = getelementptr i32, ptr %p, i64 %clc.item
      %value = load i32, ptr %p
      call void @__clc_suspend()
      store i32 %value, ptr %own
      ret i32 0
    }}""")
    unit, stops = barriers.make_resumable(unit, {"f": Scratch()}, machine)
    assert stops == {"f": barriers.Stops([barriers.BARRIER], [])}
    expected = f"""
    {header}
      %own = getelementptr i32, ptr %p, i64 %clc.item
      %array = getelementptr inbounds i8, ptr %clc.saved, i64 0
      %home = getelementptr inbounds [4 x i8], ptr %array, i64 %clc.item
      switch i32 %clc.resume, label %start [i32 1, label %restore]
    start:
      %value = load i32, ptr %p
      store i32 %value, ptr %home, align 1
      ret i32 1
    after:
      store i32 %saved, ptr %own
      ret i32 0
    restore:
      %saved = load i32, ptr %home, align 1
      br label %after
    }}"""
    assert_same(machine.transform(unit, ["sroa", "dead_code_elimination", "global_dead_code_eliminate"]), expected)


@pytest.mark.parametrize(("barrier_count", "scratch_size"), [(0, 0), (2, 4 * 1024 + 128)])
def test_a_group_has_one_sweep_over_its_work_items_for_each_region(barrier_count, scratch_size):
    unit = module(
        f"define i32 @item(ptr, ptr, ptr addrspace(3), ptr, ptr, {'i32, ' * 6}i64, i32, i32) {{\n  ret i32 0\n}}"
    )
    worker = Worker("item", Scratch(), stops=barriers.Stops([barriers.BARRIER] * barrier_count))
    assert groups.add_exported(unit, Kernel(abi.Signature("k", (), ()), "", ()), [worker]) == scratch_size
    calls = module(as_llvm_prints(unit)).functions["run.item"].find("@item")
    assert [call.operands[-1].integer for call in calls] == list(range(barrier_count + 1))
