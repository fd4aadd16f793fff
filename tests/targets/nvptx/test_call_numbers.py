from clcbuild.llvm import Machine
from clcbuild_nvptx import Nvptx
from support.machine_code import compile_source

SOURCE = """
__attribute__((noinline)) void put(global int *out, int at) { out[at] = at; }
kernel void k(global int *out) { put(out, *out); }
"""


def test_the_ptx_of_a_call_does_not_depend_on_earlier_jobs():
    (module,) = compile_source(SOURCE, ["nvptx:sm_80"], "llvm")
    machines = (Machine(Nvptx().arch("sm_80"), optimise=True) for _ in range(2))
    first, second = (Nvptx().assembly(machine.parse(module.content.decode()), machine) for machine in machines)
    assert "call.uni" in first and first == second
