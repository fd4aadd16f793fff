import pytest

from clcbuild.build import Resources, compile_plan
from clcbuild.project.plan import make_plan
from clcbuild.project.settings import Settings
from support.building import registry
from support.projects import write
from support.sampling import sample

#: A test of the preprocessor, and the archs for which it holds.
TESTS = {
    "defined CLCBUILD_TARGET_NVPTX": "nvptx:sm_80 nvptx:sm_89 nvptx:sm_90a",
    "defined CLCBUILD_TARGET_AMDGCN": "amdgcn:gfx908 amdgcn:gfx1030 amdgcn:gfx12-generic",
    "defined CLCBUILD_TARGET_CPU": "cpu:linux-x86-64-v3 cpu:macos-aarch64",
    "defined CLCBUILD_TARGET_R600": "r600:cedar",
    "defined CLCBUILD_ARCH_SM_90A || defined CLCBUILD_ARCH_GFX12_GENERIC": "nvptx:sm_90a amdgcn:gfx12-generic",
    "defined CLCBUILD_ARCH_AARCH64 || defined CLCBUILD_ARCH_CEDAR": "cpu:macos-aarch64 r600:cedar",
    "CLCBUILD_SM >= 89 || CLCBUILD_GFX == 10": "nvptx:sm_89 nvptx:sm_90a amdgcn:gfx1030",
    "CLCBUILD_SUB_GROUP_SIZE == 64": "amdgcn:gfx908",
    "CLCBUILD_SUB_GROUP_SIZE == 1": "cpu:linux-x86-64-v3 cpu:macos-aarch64 r600:cedar",
}
SPECS = tuple(spec for specs in list(TESTS.values())[:4] for spec in specs.split())


def with_kernel(tmp_path, test, specs):
    """The specs for which the test holds. Archs that share their work are built together."""
    write(tmp_path, {"a.cl": f"kernel void always() {{}}\n#if {test}\nkernel void chosen() {{}}\n#endif"})
    resources = Resources(registry())
    plan = make_plan(Settings(sources=("a.cl",), targets=specs), tmp_path, resources.registry)
    (built,) = compile_plan(plan, resources, "llvm")
    found = zip(specs, built.binaries, strict=True)
    return [spec for spec, binary in found if "chosen" in {each.name for each in binary.signatures}]


@pytest.mark.parametrize("test", sample(list(TESTS)[4:], 2, "macros"))
def test_a_macro_tells_apart_archs_that_otherwise_share_their_work(tmp_path, test):
    assert with_kernel(tmp_path, test, SPECS) == TESTS[test].split()


def test_each_target_has_its_macro_and_a_devices_own_compiler_has_none(tmp_path):
    specs = (*(specs.split()[0] for specs in list(TESTS.values())[:4]), "opencl")
    names = ("TARGET_NVPTX", "TARGET_AMDGCN", "TARGET_CPU", "TARGET_R600", "SUB_GROUP_SIZE")
    count = " + ".join(f"defined CLCBUILD_{name}" for name in names)
    assert with_kernel(tmp_path, f"{count} == 2", specs) == list(specs[:4])
    assert with_kernel(tmp_path, f"{count} == 0", specs[4:]) == ["opencl"]
