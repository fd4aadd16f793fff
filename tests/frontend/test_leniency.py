"""Forms that published programs have and clang refuses."""

import re

import numpy as np
import pytest

from clcbuild.errors import BuildError
from clcbuild.options import parse_options
from support.projects import CPU, FILL, PTX, filled

GPUS = [PTX, "amdgcn:gfx1030"]


def value_of(make, source, **table):
    return filled(make({"a.cl": f"{source}\n{FILL}"}, **table).a.fill)


def test_a_pointer_converts_to_one_of_another_type_with_a_warning(make, capsys):
    source = "int second(uint word) { uchar *bytes = &word; return bytes[1]; }\n#define VALUE second(0x44332211)"
    assert value_of(make, source) == 0x22
    assert "warning: incompatible pointer types" in capsys.readouterr().err
    with pytest.raises(BuildError, match="incompatible pointer types"):
        value_of(make, source, options=["-Werror"])


ARRAY = "void put(ulong h[4]) { h[0] = __OPENCL_C_VERSION__; }\nvoid pass(ulong *h) { put(h); }\n"


@pytest.mark.parametrize(("std", "version"), [("CL2.0", 200), ("CL3.0", 300)])
def test_a_pointer_with_no_address_space_passes_for_an_array(make, std, version):
    source = ARRAY + "int get(void) { ulong h[4]; pass(h); return h[0]; }\n#define VALUE get()"
    assert value_of(make, source, std=std, targets=[CPU, *GPUS]) == version


def test_scalars_of_several_types_meet_as_they_would_in_a_sum(make):
    source = """kernel void k(global long *o, uint n, int minus, float x) {
        int calls = 0;
        *o++ = min(n, 512);
        *o++ = max(n, 512);
        *o++ = min(minus, 1L << 40);
        *o++ = min(get_global_size(0), min(n, 2));
        *o++ = min(calls++, n) + calls;
        *o++ = 100 * clamp(x, 0, 1);
        *o++ = 100 * fmax(x, 0.5);
        *o++ = sizeof(min((char)1, (char)2));
        *o++ = 100 * max((float2)(x, 0), 0.5).y;
        *o++ = mul24(get_global_size(0), get_local_size(0) + 2);
        *o++ = mul24(minus, get_global_size(0));
        *o++ = (int)mad24(minus, n, 1);
        *o++ = mul24((int2)minus, (int2)2).x;
    }"""
    out = np.zeros(13, np.int64)
    make({"a.cl": source}, targets=[CPU, *GPUS]).a.k(out, 600, -3, 0.25, global_size=1)
    assert out.tolist() == [512, 600, -3, 1, 1, 25, 50, 1, 50, 3, -3, -1799, -6]


def test_a_struct_may_have_bit_fields(make):
    source = (
        "int f(int x) { union { struct { uint low : 3, high : 5; } s; int all; } u = {.all = x}; return u.s.high; }"
    )
    assert value_of(make, source + "\n#define VALUE f(*out + 0xAD)", targets=[CPU, *GPUS]) == 0xAD >> 3


def test_a_sampler_at_program_scope_needs_no_const(make):
    source = """sampler_t s = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_NORMALIZED_COORDS_FALSE;
        const sampler_t t = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP | CLK_NORMALIZED_COORDS_FALSE;
        kernel void k(global float *o, read_only image2d_t m, sampler_t given) {
          o[0] = read_imagef(m, s, (int2)(5, 0)).x; o[1] = read_imagef(m, t, (int2)(5, 0)).x; }"""
    package, out = make({"a.cl": source}), np.ones(2, np.float32)
    package.a.k(out, package.Image(np.array([[3, 4]], np.float32)), package.Sampler(), global_size=1)
    assert out.tolist() == [4, 0]


def test_a_kernel_takes_size_t_alone_or_in_a_struct(make):
    source = """typedef struct { size_t n; } S;
        kernel void k(global long *o, S s, ptrdiff_t d) { *o = s.n + d; }"""
    out = np.zeros(1, np.int64)
    make({"a.cl": source}, targets=[CPU, *GPUS]).a.k(out, np.array((1 << 40,), [("n", "u8")]), -1, global_size=1)
    assert out[0] == (1 << 40) - 1


def test_sub_group_functions_are_there_under_the_default_std(make):
    source = "kernel void k(global float *o) { size_t i = get_global_id(0); o[i] = sub_group_reduce_max(o[i]); }"
    out = np.arange(64, dtype=np.float32)
    kernel = make({"a.cl": source}, targets=["emulator:sm_80", "amdgcn:gfx90a"]).a.k
    kernel(out, global_size=64, local_size=64, device="emulator")
    assert out.tolist() == [31] * 32 + [63] * 32


def test_the_sub_group_extensions_are_there_too_and_may_be_enabled(make):
    source = """#pragma OPENCL EXTENSION cl_khr_subgroup_ballot : enable
    kernel void k(global uint *o) { *o = sub_group_ballot(1).x; }"""
    make({"a.cl": source}, options=["-Werror"]).a.k(out := np.zeros(1, np.uint32), global_size=1)
    assert out[0] == 1


def test_a_program_that_has_its_own_keeps_them(make):
    assert value_of(make, "int get_sub_group_size(void) { return 9; }\n#define VALUE get_sub_group_size()") == 9


@pytest.mark.parametrize(
    ("source", "std", "advice"),
    [
        ("int f(int v) { local int s[8]; return s[v]; }", "CL1.2", "declare the `local` variable in the kernel"),
        ("kernel void k(int n) { if (n) { local int s; } }", "CL1.2", "outermost block"),
        ("float f(int n) { return sqrt(n); }", "CL1.2", "cast the arguments"),
        (ARRAY + "kernel void k(global ulong *p) { pass(p); }", "CL2.0", "write it as `T *name`"),
        ("void f(int *p); kernel void k(global int *p) { f(p); }", "CL1.2", "give the pointer the address space"),
        ('void f(void) { asm("exit;"); }', "CL1.2", "#ifdef __NVPTX__"),
        ("kernel void k(bool b) {}", "CL1.2", "pass `int` or `uchar`"),
        ("struct S { global int *p; }; kernel void k(struct S s) {}", "CL1.2", "a parameter of its own"),
        ("const int table[2] = {1, 2};", "CL1.2", "declare it `constant`"),
        ("void f(void) { static const int one = 1; }", "CL1.2", "write `const` for `static`"),
        ("void f(void) { half h; }", "CL1.2", "cl_khr_fp16 : enable"),
        ("int f(int x) { return work_group_reduce_add(x); }", "CL1.2", 'std = "CL2.0"'),
    ],
)
def test_the_rest_get_one_line_that_says_what_to_change(make, source, std, advice):
    with pytest.raises(BuildError) as failure:
        make({"a.cl": source}, std=std)
    (note,) = re.findall("^note: .*", str(failure.value), re.MULTILINE)
    assert advice in note and "a.cl:" in str(failure.value)


def test_an_accepted_form_is_not_reported_beside_a_real_mistake(make):
    with pytest.raises(BuildError, match="nope") as failure:
        make({"a.cl": "int f(uint n) { return min(n, 1); }\nint g(void) { return nope; }"})
    assert "ambiguous" not in str(failure.value)


@pytest.mark.parametrize(
    ("options", "table", "limit"),
    [
        ("-cl-nv-verbose -cl-nv-maxrregcount=40", {}, ["40"]),
        ("-cl-nv-maxrregcount 16 -cl-nv-opt-level=3", {}, ["24"]),
        ("-cl-nv-maxrregcount=0", {}, []),
        ("-cl-nv-maxrregcount=40", {"max-registers": 64}, ["64"]),
    ],
)
def test_nvidias_register_limit_reaches_the_ptx(make, options, table, limit):
    files = {"a.cl": FILL.replace("VALUE", "1")}
    kernel = make(files, options=[options], targets=[CPU, PTX], target={"nvptx": table}).a.fill
    assert re.findall(r"\.maxnreg (\d+)", kernel.binary(PTX).decode()) == limit


def test_one_vendors_options_do_not_reach_anothers_compiler():
    given = "-cl-nv-verbose -cl-nv-maxrregcount=40 -cl-intel-greater-than-4GB-buffer-required -fno-bin-llvmir"
    assert parse_options([given, "-cl-mad-enable"]).switches == ("-cl-mad-enable",)
    with pytest.raises(BuildError, match="needs a number"):
        parse_options(["-cl-nv-maxrregcount=many"])
