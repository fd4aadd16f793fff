from clcbuild.llvm import Machine
from clcbuild_amdgcn import Amdgcn
from clcbuild_r600 import R600
from support.machine_code import compile_source

SOURCE = """
void put(global int *out, int at) { out[at] = at; }
kernel void k(global int *out) { put(out, *out); }
"""


def test_an_earlier_job_for_r600_does_not_have_every_call_inlined():
    def assembly(target, arch):
        (module,) = compile_source(SOURCE, [f"{target.name}:{arch}"], "llvm", options=["-cl-opt-disable"])
        machine = Machine(target.arch(arch), optimise=False)
        return target.assembly(machine.parse(module.content.decode()), machine)

    assert "MEM_RAT" in assembly(R600(), "cypress")
    assert "s_swappc_b64" in assembly(Amdgcn(), "gfx90a")
