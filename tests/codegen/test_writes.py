"""Which pointers take a read-only array, whether they are declared `const` or not."""

import numpy as np
import pytest

from clcbuild_opencl.conditions import is_settled

HELPERS = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { global int *at; int step; } View;
typedef struct { int values[9]; } Row;
global int *global kept;
__attribute__((noinline)) global int *next(global int *p) { return p + 1; }
__attribute__((noinline)) int first(int *p) { return *p; }
__attribute__((noinline)) void move(global int *to, global int *from) { *to = *from; }
void clear(View *view) { view->at[view->step] = 0; }
"""
READS = {
    "unused": "",
    "indexed": "out[n] = p[n] + *p;",
    "walked": "for (global int *q = p; q != p + n; q++) *out += *q;",
    "chosen": "*out = *(n ? p : out);",
    "tested": "if (p && !((size_t)p & 15)) *out = p[p < out];",
    "returned": "*out = *next(next(p));",
    "in_any_space": "*out = first(p);",
    "second": "move(out, p);",
    "copied": "((global Row *)out)[n] = ((global Row *)p)[n];",
    "vectors": "vstore4(vload4(n, p), 0, out); *out += vload_half(n, (global half *)p);",
    "fetched": "local int t[8]; event_t e = async_work_group_copy(t, p, 8, 0); wait_group_events(1, &e); *out = t[n];",
}
WRITES = {
    "stored": "if (n == 77) p[n] = 1;",
    "either": "*(n ? p : out) = 1;",
    "looped": "global int *q = out; for (int i = 0; i < n; i++) { *q = 1; q = p; }",
    "through_a_result": "*next(next(p)) = 1;",
    "swapped": "move(out, p); move(p, out);",
    "through_an_integer": "*(global int *)((size_t)p + 4 & -4) = 1;",
    "by_distance": "out[p - out] = 1;",
    "in_a_struct": "View view = {p, n}; clear(&view);",
    "in_a_table": "global int *table[] = {out, p}; *table[n] = 1;",
    "in_a_variable": "kept = p;",
    "handed_out": "*(global ulong *)out = (ulong)p;",
    "assigned": "((global Row *)p)[n] = ((global Row *)out)[n];",
    "atomically": "*out = atomic_add(p, 0);",
    "exchanged": "atomic_cmpxchg(p, n, 1);",
    "as_vectors": "vstore4(n, 0, p);",
    "as_halves": "vstore_half(1.0f, 0, (global half *)p);",
    "as_a_second_result": "*out = frexp((float)n, p);",
    "sent": "local int t[8]; event_t e = async_work_group_copy(p, t, 8, 0); wait_group_events(1, &e);",
    "by_a_kernel": "stored(out, p, n);",
}
IN_ASSEMBLY = {"assembly": '__asm__ volatile("" :: "r"((uint)(size_t)p));'}


def source(bodies):
    header = "kernel void {}(global int *out, global int *p, int n)"
    return HELPERS + "".join(f"{header.format(name)} {{\n{body}\n}}\n" for name, body in bodies.items())


def read_only(program):
    return {name for name in program if not program[name].signature.parameters[1].writable}


@pytest.fixture(scope="module")
def program(build):
    return build(source(READS | WRITES | IN_ASSEMBLY), std="CL2.0", options=["-w"])


def test_only_pointers_that_are_just_read_are_proved(program):
    assert read_only(program) == set(READS)


def test_the_proof_holds_with_the_gpus_built_ins_and_with_a_devices_own(build):
    targets = ["nvptx:sm_80", "amdgcn:gfx1100", "opencl"]
    assert read_only(build(source(READS | WRITES), std="CL2.0", targets=targets, options=["-w"])) == set(READS)


def test_a_proved_pointer_takes_a_read_only_array_and_another_does_not(program):
    out, frozen = np.zeros(2, np.int32), np.array([3, 4], np.int32).tobytes()
    program.indexed(out, frozen, 1, global_size=1)
    assert list(out) == [0, 7]
    with pytest.raises(ValueError, match=r"'__global int \*p' must be writable"):
        program.stored(out, frozen, 1, global_size=1)


@pytest.mark.parametrize("targets", [["nvptx:sm_80", "amdgcn:gfx1100"], ["opencl"]], ids=["GPUs", "source"])
def test_a_const_pointer_is_writable_if_it_is_seen_to_be_written(build, targets):
    seen = ("stored", "either", "looped", "through_a_result", "swapped", "assigned", "atomically", "as_vectors")
    bodies = READS | {name: WRITES[name] for name in (*seen, "handed_out")}
    bodies["on_one_target"] = "#ifndef __NVPTX__\n*p = 1;\n#endif"
    text = source(bodies).replace("int *p, int n) {", "const int *given, int n) { global int *p = (global int *)given;")
    program = build(text, std="CL2.0", targets=targets, options=["-w"])
    assert read_only(program) == {*READS, "handed_out"}
    assert {name for name in program if program[name].signature.parameters[1].escapes} == {"handed_out"}


def test_a_write_on_one_arch_or_in_one_variant_counts_for_that_variant(build):
    bodies = {
        "on_one_arch": "#if __CUDA_ARCH__ == 900\n*p = 1;\n#endif",
        "in_one_variant": "if (WRITES) *p = 1;",
    }
    variants = {"main": {"variants": {"WRITES": [0, 1]}}}
    program = build(source(bodies), std="CL2.0", targets=["nvptx:sm_80", "nvptx:sm_90"], programs=variants)
    assert read_only(program.variant(WRITES=0)) == {"in_one_variant"}
    assert read_only(program.variant(WRITES=1)) == set()


def test_source_in_which_the_device_decides_proves_nothing(build):
    text = source({"kernel_": "#ifdef SOME_VENDOR\n*p = 1;\n#endif"})
    assert read_only(build(text, std="CL2.0", targets=["opencl"])) == set()


@pytest.mark.parametrize(
    ("text", "settled"),
    [
        ("__kernel void k(__global int *p) {} // #ifdef __AMDGCN__", True),
        ("#ifndef __MY_H__\n#define __MY_H__\nint x;\n#endif", True),
        ("#define N 4\n#define TWICE(x) (2 * x)\n#if TWICE(N) > 4 && defined(N)\nint x;\n#endif", True),
        ("#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#else\n#error no\n#endif", True),
        ("#ifdef cl_khr_fp64\nint x;\n#endif", False),
        ("#if 0\n#elif VENDOR\nint x;\n#endif", False),
        ("#define MINE VENDOR\n# /* a */ i\\\nf MINE\nint x;\n#endif", False),
        ("#ifndef FP_FAST_FMA\n#define FP_FAST_FMA 0\n#endif", False),
        ("if (__OPENCL_VERSION__ < 200) *p = 1;", False),
        ("if (sizeof(size_t) == 4) *p = 1;", False),
        ("if (GIVEN_AT_RUN_TIME) *p = 1;", False),
    ],
)
def test_what_a_device_could_read_differently(text, settled):
    assert is_settled(text, ["GIVEN_AT_RUN_TIME"]) == settled
