import numpy as np
import pytest

from clcbuild.errors import BuildError
from support.building import Builder

SOURCE = """
global int counter = 5;
global int *global pointer = &counter;
int table[3] = {10, 20, 30};

// The digits are what each conversion reads, or 0 for NULL, and then whether the fence is the local one.
__attribute__((noinline)) int classify(int *p) {
  global int *g = to_global(p);
  local int *l = to_local(p);
  private int *v = to_private(p);
  return (g ? *g : 0) * 1000 + (l ? *l : 0) * 100 + (v ? *v : 0) * 10 + (get_fence(p) == CLK_LOCAL_MEM_FENCE);
}

#define SPACES(name, between)                                                   \\
  kernel void name(global int *out, global int *choice, local int *argument) {  \\
    local int declared[2];                                                      \\
    int own[2] = {4, 4};                                                        \\
    declared[1] = 2, argument[99] = 3;                                          \\
    int *all[] = {choice + 6, declared + 1, argument + 99, own + choice[1], table + 1, NULL}; \\
    between;                                                                    \\
    for (int i = 0; i < 6; i++) out[i] = classify(all[choice[i]]);              \\
  }
SPACES(plain, )
SPACES(with_barrier, barrier(CLK_LOCAL_MEM_FENCE))

kernel void bare(global int *out) { out[0] = classify(out); }

kernel void advance(global int *out) {
  static int calls;
  out[0] = ++*pointer, out[1] = calls++;
}
kernel void look(global int *out) { out[0] = counter; }
"""


@pytest.fixture(scope="module")
def package(build_each):
    if "__opencl_c_generic_address_space" not in build_each.features:
        pytest.skip("the arch has no generic address space")
    return build_each.package(SOURCE, std="CL2.0")


def check_conversions(package, name):
    out = np.zeros(6, np.int32)
    package.main[name](out, np.array([0, 1, 2, 3, 4, 5, 1], np.int32), package.Local(400), global_size=1)
    assert out.tolist() == [1000, 201, 301, 40, 20000, 0]


@pytest.mark.parametrize("name", ["plain", "with_barrier"])
def test_a_generic_pointer_converts_only_to_its_own_space(package, name):
    check_conversions(package, name)


@pytest.mark.parametrize("arch", ["linux-aarch64", "windows-x86-64-v3"])
def test_a_variable_is_private_also_where_it_lies_above_the_frame_pointer(tmp_path_factory, arch):
    check_conversions(Builder(f"cpu:{arch}", tmp_path_factory).package(SOURCE, std="CL2.0"), "plain")


def test_conversions_work_in_a_kernel_with_no_local_memory(package):
    out = np.array([7], np.int32)
    package.main.bare(out, global_size=1)
    assert out[0] == 7000


def test_program_scope_variables_last_between_launches_and_kernels(package, build_each):
    if build_each.is_foreign:
        pytest.skip("each launch loads the library afresh")
    out = np.zeros(2, np.int32)
    for expected in ([6, 0], [7, 1]):
        package.main.advance(out, global_size=1)
        assert out.tolist() == expected
    package.main.look(out, global_size=1)
    assert out[0] == 7


def test_the_cpu_refuses_a_conversion_in_a_recursive_function(build):
    source = """
    int depth(int *p, int n) { return n < 2 ? to_local(p) != NULL : depth(p, n - 1) ^ depth(p + 1, n - 2); }
    kernel void k(global int *p) { *p = depth(p, *p); }"""
    with pytest.raises(BuildError, match="recursive function cannot use to_global"):
        build(source, std="CL2.0")
