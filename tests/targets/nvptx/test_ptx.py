import importlib.metadata
import re

import numpy as np
import pytest

from clcbuild.errors import BuildError
from support.building import Builder, registry
from support.machine_code import assembly, compile_source, kernels_of

SPEC = "nvptx:sm_80"


@pytest.fixture
def cubin():
    """The settings that put PTX through ptxas."""
    try:
        registry().resolve([SPEC], {"nvptx": {"cubin": ["sm_80"]}})
    except BuildError as error:
        pytest.skip(str(error))
    return {"cubin": ["sm_80"]}


@pytest.fixture(scope="module", params=["above", "below"])
def emulated(request, tmp_path_factory):
    return Builder(f"emulator:sm_80@{request.param}", tmp_path_factory)


def test_loads_are_read_only_and_wide_where_the_types_allow():
    source = """
    kernel void plain(global float *out, global const float *in) { out[0] = in[0], out[1] = in[9]; }
    kernel void restricted(global float *out, global const float *restrict in) { out[0] = in[0], out[1] = in[9]; }
    kernel void constants(global float *out, constant float *in) { out[0] = in[0], out[1] = in[9]; }
    kernel void wide(global float8 *out, global const float8 *restrict in) { *out = *in; }"""
    kernels = kernels_of(assembly(source, SPEC))
    assert {name: set(re.findall(r"ld\.global[\w.]+", code)) for name, code in kernels.items()} == {
        "plain": {"ld.global.b32"},
        "restricted": {"ld.global.nc.b32"},
        "constants": {"ld.global.nc.b32"},
        "wide": {"ld.global.nc.v4.b32"},
    }


def test_launch_bounds_come_from_the_kernel_or_else_the_settings():
    source = "kernel __attribute__((reqd_work_group_size(8, 4, 1))) void fixed() {} kernel void any() {}"
    kernels = kernels_of(assembly(source, SPEC, {"max-work-group-size": 128, "max-registers": 40}))
    assert {name: set(re.findall(r"^\.(?:req|max).*", code, re.MULTILINE)) for name, code in kernels.items()} == {
        "fixed": {".reqntid 8, 4, 1", ".maxnreg 40"},
        "any": {".maxntid 128", ".maxnreg 40"},
    }


INDEXING = """kernel void k(global float4 *v, global long *l, global char *c, long shift) {
  int i = get_global_id(0) + shift;
  v += 8, l += 8, c += 8;
  v[i] = (float4)(1, 2, 3, 4) / v[i], l[i] = i, c[i] = 1;
}"""


def test_an_int_id_indexes_with_a_widening_multiply():
    code = assembly(INDEXING, SPEC)
    assert "mul.wide.s32" in code
    assert "shr.s64" not in code


def test_rewritten_indices_keep_their_sign_and_divisions_their_lanes(emulated):
    vectors, longs, chars = np.full((16, 4), 8, np.float32), np.zeros(16, np.int64), np.zeros(16, np.int8)
    emulated(INDEXING).k(vectors, longs, chars, 2**40 - 8, global_size=16)
    np.testing.assert_allclose(vectors, np.tile([0.125, 0.25, 0.375, 0.5], (16, 1)), rtol=2.5 * 2**-23)
    assert (longs.tolist(), chars.tolist()) == (list(range(-8, 8)), [1] * 16)


LOOPS = """
kernel void window(global int *out, global const int *in, int first, int last, int left, int right) {
  int sum = 0;
  _Pragma("nounroll") for (int k = first; k < last; k++) sum = sum * 3 + in[left + k - right + 2];
  *out = sum;
}
kernel void wrapping(global int *out, global const int *in, uint first, uint count) {
  for (uint k = 0; k < count; k++) out[k] = in[(int)(first + k) & 7];
}
kernel void strided(global int *out, global const int *in) {
  for (int i = get_local_id(0); i < 5000; i += get_local_size(0)) out[i] = in[i];
}"""


def loop_of(code):
    return re.search(r"(?ms)^(\$L\w+):[^$]*bra\s+\1;", code)[0]


def test_a_loop_steps_a_pointer_unless_its_stride_is_a_variable():
    kernels = kernels_of(assembly(LOOPS, SPEC))
    assert not re.search(r"cvt|mul\.wide", loop_of(kernels["window"]))
    assert re.search(r"add\.s64\s+(%rd\d+), \1, 4;", loop_of(kernels["window"]))
    assert not re.search(r"add\.s64\s+(%rd\d+), \1,", loop_of(kernels["strided"]))


def test_an_index_is_right_where_its_terms_would_overflow_in_another_order(emulated):
    program, values, out = emulated(LOOPS), np.arange(10, 5010, dtype=np.int32), np.zeros(5000, np.int32)
    program.window(out, values, -(2**31), 3 - 2**31, 2**31 - 1, -1, global_size=1)
    assert out[0] == 9 * 12 + 3 * 13 + 14
    program.wrapping(out, values, 2**31 - 2, 4, global_size=1)
    assert out[:4].tolist() == [16, 17, 10, 11]
    program.strided(out, values, global_size=48, local_size=48)
    np.testing.assert_array_equal(out, values)


def test_a_reciprocal_is_right_over_the_whole_range(emulated):
    x = np.random.default_rng(0).integers(0, 2**32, 8192, np.uint32).view(np.float32)
    x = np.concatenate([np.float32([0, -0.0, np.inf, -np.inf]), x[np.abs(x) > 2.0**-127]])[:4096]
    got = x.copy()
    emulated("kernel void k(global float2 *p) { p += get_global_id(0); *p = 1 / *p; }").k(got, global_size=2048)
    assert got[:4].tobytes() == np.float32([np.inf, -np.inf, 0, -0.0]).tobytes()
    exact = 1 / x[4:].astype(float)
    assert (np.abs(got[4:] - exact) <= np.spacing(np.abs(exact).astype(np.float32))).all()


def test_square_roots_are_rounded_before_sm_52():
    source = "kernel void k(global float *p) { p[0] = sqrt(p[1]) + hypot(p[2], p[3]); }"
    roots = [set(re.findall(r"\bsqrt\.\w+", assembly(source, f"nvptx:sm_{number}"))) for number in (50, 52)]
    assert roots == [{"sqrt.rn"}, {"sqrt.approx"}]


def test_inline_assembly_and_built_ins_assemble(cubin):
    source = """kernel void k(global uint *p) {
      asm("bfind.u32 %0, %1;" : "=r"(p[0]) : "r"(p[1]));
      p[2] = __nvvm_read_ptx_sreg_smid();
    }"""
    ptx, _ = compile_source(source, [SPEC], settings=cubin)
    assert re.search(rb"bfind\.u32 %r\d+, %r\d+;.*%smid", ptx.content, re.DOTALL)


def test_ptx_has_the_lowest_version_unless_a_later_one_is_asked_for():
    assert ".version 6.0" in assembly("kernel void k(global int *p) { *p = 1; }", "nvptx:sm_60")
    assert ".version 6.2" in assembly("kernel void k(global int *p) { *p = __nvvm_activemask(); }", "nvptx:sm_60")
    source = "kernel void k(int n) { __nvvm_nanosleep(n); }"
    with pytest.raises(BuildError, match="needs target feature"):
        assembly(source, "nvptx:sm_70")
    assert ".version 6.3" in assembly(source, "nvptx:sm_70", {"ptx-version": "6.3"})
    assert ".version 7.0" in assembly(source, SPEC, {"ptx-version": "6.3"})
    with pytest.raises(BuildError, match="PTX version"):
        assembly(source, SPEC, {"ptx-version": "6.9"})


@pytest.mark.parametrize("attribute", ["", "__attribute__((reqd_work_group_size(256, 1, 1)))"])
def test_a_reduction_of_a_work_group_has_five_shuffles_and_one_barrier(attribute):
    code = assembly(
        f"{attribute} kernel void k(global float *p) {{ *p = work_group_reduce_add(*p); }}", SPEC, std="CL2.0"
    )
    assert (code.count("shfl.sync"), code.count("bar.sync")) == (5, 1)
    assert ("%ntid" in code) == (not attribute)


def test_a_shuffle_names_the_whole_warp_unless_lanes_may_have_parted():
    source = """kernel void k(global float *p, int n) {
      if (get_global_id(0) >= n) return;
      _Pragma("nounroll") for (int j = 0; j < n; j++) {
        float x = 0;
        for (int i = get_local_id(0); i < n; i += 32) x += p[i];
        p[j] = sub_group_shuffle_xor(x, 1);
        if (x > 0) p[n] = sub_group_shuffle_xor(x, 2);
      }
    }"""
    code = assembly(source, SPEC, std="CL2.0")
    (ballot,) = re.findall(r"vote\.sync\.ballot\.b32\s+(%r\d+), %p\d+, -1;", code)
    assert dict(re.findall(r"shfl.*, (\d), 31, (.*);", code)) == {"1": "-1", "2": ballot}
    assert "activemask" not in code


def test_the_lanes_are_worked_out_after_a_condition_in_two_steps_and_after_a_loop_with_two_ends():
    source = """kernel void k(global int *p, int n) {
      int i = get_local_id(0);
      if (i > n || p[i]) p[i] = sub_group_ballot(1).x;
      do {
        if (p[i] == 3) { p[0] = 1; return; }
      } while (p[i += 32]);
      p[i] = sub_group_shuffle_xor(i, 1);
    }"""
    assert "activemask" not in assembly(source, SPEC, std="CL2.0")


def test_a_jump_into_a_loop_that_has_a_shuffle_builds():
    source = """kernel void k(global int *p) {
      int i = get_local_id(0);
      if (p[i]) goto middle;
      do {
        p[i] = sub_group_shuffle_xor(p[i], 1);
      middle:
        p[i + 1] = sub_group_shuffle_xor(p[i], 2);
      } while (p[i += 32]);
    }"""
    assert assembly(source, SPEC, std="CL2.0").count("shfl.sync.bfly") == 2


@pytest.mark.parametrize("spec", ["nvptx:sm_50", "nvptx:sm_60", "nvptx-opencl:sm_61"])
def test_lanes_cross_with_sync_even_on_archs_whose_own_gpus_need_none(spec):
    source = """kernel void k(global int *p) {
      p[0] = sub_group_scan_inclusive_add(p[1]) + work_group_reduce_max(p[2]) + sub_group_any(p[3]);
      sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    }"""
    code = assembly(source, spec, std="CL2.0")
    assert set(re.findall(r"\b(?:shfl|vote|bar\.warp)\.\w+", code)) == {"shfl.sync", "vote.sync", "bar.warp.sync"}


def test_variables_and_functions_may_have_names_that_ptx_reserves(cubin):
    source = """
    constant int WARP_SZ[] = {1, 2, 5}, größe[] = {3, 4, 9}, A7[] = {4, 1, 1};
    __attribute__((noinline)) int _(int i) { return WARP_SZ[i] + größe[i] + A7[i]; }
    __attribute__((noinline)) int function_name(int i) { return _(i) * i; }
    kernel void add(global int *p) { *p = function_name(*p); }"""
    binary = compile_source(source, [SPEC], settings=cubin)[1]
    assert list(binary.spec.target.resources(binary.content)) == ["add"]


def test_a_kernel_may_not():
    with pytest.raises(BuildError, match="PTX reserves the name 'WARP_SZ'"):
        assembly("kernel void WARP_SZ() {}", SPEC)


@pytest.mark.parametrize(("count", "space"), [(16384, "const"), (16385, "global")])
def test_tables_past_the_constant_bank_move_to_global_memory(cubin, count, space):
    source = f"constant int table[{count}] = {{1, 2}}; kernel void k(global int *p) {{ *p = table[*p]; }}"
    ptx, _ = compile_source(source, [SPEC], settings=cubin)
    assert re.search(rf"^\.{space} .* table\[", ptx.content.decode(), re.MULTILINE)


def test_a_cubin_comes_beside_the_ptx(build, cubin):
    source = """kernel void k(global int *p) {
      local int shared[25];
      volatile int own[16];
      shared[*p] = own[p[1]];
      barrier(CLK_LOCAL_MEM_FENCE);
      *p = shared[3] / 1.5f;
    }"""
    kernel = build(source, targets=["nvptx:sm_60"], target={"nvptx": cubin | {"line-info": True}}).k
    assert b".target sm_60" in kernel.binary("nvptx:sm_60")
    image = kernel.binary("nvptx:sm_80.cubin")
    assert image.startswith(b"\x7fELF")
    assert b".debug_line" in image
    report = registry().targets["nvptx"].resources(image)["k"]
    assert (report["local_bytes"], report["private_bytes"]) == (100, 64)
    assert 4 <= report["registers"] <= 32
    assert report["spills"] == 0


def test_a_cubin_tells_which_kernels_spill(cubin):
    source = """kernel void modest(global float *p) { volatile float own[16]; own[(int)*p] = 1; *p = own[1]; }
    kernel void hungry(volatile global float *p) {
      float values[80];
      _Pragma("unroll") for (int i = 0; i < 80; i++) values[i] = p[i + get_local_id(0)];
      _Pragma("unroll") for (int i = 0; i < 80; i++) p[i] = values[79 - i];
    }"""
    _, binary = compile_source(source, [SPEC], settings=cubin | {"max-registers": 48})
    report = binary.spec.target.resources(binary.content)
    assert (report["modest"]["spills"], report["modest"]["private_bytes"]) == (0, 64)
    assert 4 * (80 - 48) <= report["hungry"]["spills"] <= report["hungry"]["private_bytes"]


def test_what_ptxas_refuses_is_a_build_error(cubin):
    with pytest.raises(BuildError, match=r"ptxas .* failed:\n.*\n.*add.u32"):
        compile_source('kernel void k() { asm("add.u32;"); }', [SPEC], settings=cubin)


def test_the_version_of_ptxas_is_part_of_the_arch_and_so_of_the_cache_key(monkeypatch):
    def resolve(version):
        monkeypatch.setattr(importlib.metadata, "version", lambda name: version)
        return repr(registry().resolve([SPEC], {"nvptx": {"cubin": ["sm_80"]}})[1].arch)

    assert resolve("12.9.1") == resolve("12.9.1") != resolve("12.9.2")


def test_a_missing_ptxas_names_the_extra(monkeypatch):
    def missing(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "version", missing)
    with pytest.raises(BuildError, match=r"clcbuild\[cubin\]"):
        registry().resolve([SPEC], {"nvptx": {"cubin": ["sm_80"]}})
