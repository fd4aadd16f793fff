"""Built-ins that a GPU has an instruction for become that instruction, by an override or by LLVM's choice."""

import functools

import pytest

from support.assembly import compile_statements, instructions
from support.machine_code import assembly

SPECS = ("nvptx:sm_80", "amdgcn:gfx1100", "r600:cypress")

#: For each of SPECS, the instruction; empty where there is none that is faster.
EXPECTED = {
    "int: r = popcount(a)": ("popc.b32", "v_bcnt_u32_b32", "BCNT_INT"),
    "int: r = clz(a)": ("clz.b32", "v_clz_i32_u32", "FFBH_UINT"),
    "int: r = ctz(a)": ("popc.b32", "v_ctz_i32_b32", "FFBL_INT"),
    "int: r = bit_reverse(a)": ("brev.b32", "v_bfrev_b32", ""),
    "int: r = rotate(a, b)": ("shf.l.wrap.b32", "v_alignbit_b32", "BIT_ALIGN_INT"),
    "int: r = bitselect(a, b, c)": ("", "v_bfi_b32", "BFI_INT"),
    "int: r = mul_hi(a, b)": ("mul.hi.s32", "v_mul_hi_i32", "MULHI_INT"),
    "long: r = mul_hi(a, b)": ("mul.hi.s64", "", ""),
    "int: r = mul24(a, b)": ("mul.lo.s32", "v_mul_i32_i24", ""),
    "uint: r = mad24(a, b, c)": ("mad.lo.s32", "v_mad_u32_u24", "MULADD_UINT24"),
    "uint: r = mul24(a, b)": ("mul.lo.s32", "v_mul_u32_u24", "MUL_UINT24"),
    "int: r = clamp(a, -3, 9)": ("", "v_med3_i32", ""),
    "uint: r = bitfield_extract_unsigned(a, 3, 5)": ("bfe.u32", "v_bfe_u32", "BFE_UINT"),
    "int: r = bitfield_extract_signed(a, b, c)": ("", "v_bfe_i32", ""),
    "uint: r = bitfield_insert(a, b, c, 5)": ("", "v_bfi_b32", "BFI_INT"),
    "uint: r = amd_sad(a, b, c)": ("", "v_sad_u8", ""),
    "uint: r = amd_sadhi(a, b, c)": ("", "v_sad_hi_u8", ""),
    "uint: r = amd_sadw(a, b, c)": ("", "v_sad_u16", ""),
    "uint: r = amd_sadd(a, b, c)": ("", "v_sad_u32", ""),
    "uint: r = amd_msad(a, b, c)": ("", "v_msad_u8", ""),
    "ulong: r = amd_qsad(a, (uint)b, c)": ("", "v_qsad_pk_u16_u8", ""),
    "ulong: r = amd_mqsad(a, (uint)b, c)": ("", "v_mqsad_pk_u16_u8", ""),
    "uint: r = amd_lerp(a, b, c)": ("", "v_lerp_u8", ""),
    "uint: r = amd_bitalign(a, b, c)": ("shf.r.wrap.b32", "v_alignbit_b32", "BIT_ALIGN_INT"),
    "uint: r = amd_bytealign(a, b, c)": ("prmt.b32.f4e", "v_alignbyte_b32", "BIT_ALIGN_INT"),
    "uint: r = amd_bfe(a, b, c)": ("", "v_bfe_u32", ""),
    "int: r = amd_median3(a, b, c)": ("", "v_med3_i32", ""),
    "int: r = amd_min3(a, b, c)": ("", "v_min3_i32", ""),
    "float: r = amd_unpack2(as_uint(a))": ("", "v_cvt_f32_ubyte2", ""),
    "float: r = fma(a, b, c)": ("fma.rn.f32", "v_fmac_f32", "FMA"),
    "float: r = floor(a)": ("cvt.rmi.f32.f32", "v_floor_f32", "FLOOR"),
    "float: r = rint(a)": ("cvt.rni.f32.f32", "v_rndne_f32", "RNDNE"),
    "float: r = fmax(a, b)": ("max.f32", "v_max_f32", "MAX_DX10"),
    "float: r = clamp(a, b, c)": ("", "v_med3_f32", ""),
    "float: r = isnormal(a)": ("", "v_cmp_class_f32", ""),
    "float: r = fract(a, &b)": ("", "v_fract_f32", ""),
    "float: r = ldexp(a, as_int(b))": ("", "v_ldexp_f32", ""),
    "float: int n; r = frexp(a, &n)": ("", "v_frexp_mant_f32", ""),
    "double: int n; r = frexp(a, &n) + n": ("", "v_frexp_exp_i32_f64", ""),
    "float: r = sqrt(a)": ("sqrt.approx.f32", "v_sqrt_f32", "RECIPSQRT_IEEE"),
    "float: r = rsqrt(a)": ("rsqrt.approx.ftz.f32", "v_rsq_f32", "RECIPSQRT_IEEE"),
    "double: r = rsqrt(a)": ("rsqrt.approx.ftz.f64", "v_rsq_f64", ""),
    "float: r = native_sqrt(a)": ("sqrt.approx.ftz.f32", "v_sqrt_f32", "RECIPSQRT_IEEE"),
    "float: r = native_rsqrt(a)": ("rsqrt.approx.ftz.f32", "v_rsq_f32", "RECIPSQRT_IEEE"),
    "float: r = native_divide(a, b)": ("rcp.approx.ftz.f32", "v_rcp_f32", "RECIP_IEEE"),
    "float: r = 1 / a": ("rcp.approx.ftz.f32", "v_rcp_f32", "RECIP_IEEE"),
    "float: r = exp(a)": ("ex2.approx.ftz.f32", "v_exp_f32", ""),
    "float: r = exp2(a)": ("ex2.approx.f32", "v_exp_f32", ""),
    "float: r = log2(a)": ("lg2.approx.ftz.f32", "v_log_f32", ""),
    "float: r = native_exp2(a)": ("ex2.approx.ftz.f32", "v_exp_f32", "EXP_IEEE"),
    "float: r = native_log2(a)": ("lg2.approx.ftz.f32", "v_log_f32", "LOG_IEEE"),
    "float: r = native_sin(a)": ("sin.approx.ftz.f32", "v_sin_f32", "SIN"),
    "float: r = native_cos(a)": ("cos.approx.ftz.f32", "v_cos_f32", "COS"),
    "int: r = sub_group_reduce_add(a)": ("redux.sync.add.s32", "v_add_nc_u32_dpp", ""),
    "int: r = sub_group_scan_inclusive_add(a)": ("shfl.sync.up.b32", "v_add_nc_u32_dpp", ""),
    "int: r = sub_group_broadcast(a, 3)": ("shfl.sync.idx.b32", "v_readlane_b32", ""),
    "int: r = sub_group_any(a)": ("vote.sync.any.pred", "", ""),
    "float: r = sub_group_reduce_max(a)": ("shfl.sync.idx.b32", "v_readlane_b32", ""),
    "int: r = sub_group_shuffle(a, b)": ("shfl.sync.idx.b32", "ds_bpermute_b32", ""),
    "float: r = a + sub_group_shuffle_xor(a, 2)": ("shfl.sync.bfly.b32", "v_add_f32_dpp", ""),
    "int: r = sub_group_broadcast_first(a)": ("", "v_readfirstlane_b32", ""),
    "int: r = sub_group_ballot(a).x": ("vote.sync.ballot.b32", "", ""),
    "int: r = sub_group_non_uniform_reduce_or(a)": ("redux.sync.or.b32", "", ""),
    "uint: r = dot_4x8packed_uu_uint(a, b)": ("dp4a.u32.u32", "v_dot4_u32_u8", ""),
    "int: r = dot(as_char4(a), as_uchar4(b))": ("dp4a.s32.u32", "v_dot4_i32_iu8", ""),
    "half2: r = fma(a, b, c)": ("fma.rn.f16x2", "v_pk_fma_f16", ""),
    "half2: r = fmin(a, b)": ("min.f16x2", "v_pk_min_f16", ""),
}
FOLDED = "float: r = a * (sqrt(2.0f) * rsqrt(3.0f) * native_recip(7.0f) / 5)"
CASES = [(spec, statement, each[n]) for n, spec in enumerate(SPECS) for statement, each in EXPECTED.items() if each[n]]


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    @functools.cache
    def for_spec(spec):
        statements = [statement for each, statement, _ in CASES if each == spec]
        return compile_statements(tmp_path_factory.mktemp("code"), spec, [*statements, FOLDED])

    return lambda spec, statement: instructions(for_spec(spec)[statement])


@pytest.mark.parametrize(("spec", "statement", "instruction"), CASES)
def test_the_instruction_is_used(code, spec, statement, instruction):
    assert instruction in code(spec, statement)


@pytest.mark.parametrize("spec", SPECS)
def test_roots_and_quotients_of_constants_are_folded(code, spec):
    used = " ".join(code(spec, FOLDED)).lower()
    assert "mul" in used
    assert [word for word in ("sqrt", "rsq", "rcp", "recip", "div") if word in used] == []


def test_half_fma_is_not_rounded_through_float_before_gfx8(tmp_path):
    [text] = compile_statements(tmp_path, "amdgcn:gfx700", ["half: r = fma(a, b, c)"]).values()
    assert "v_fma_f64" in instructions(text)


def test_only_cayman_has_a_signed_24_bit_multiplication(tmp_path):
    statements = ["int: r = mul24(a, b)", "int: r = mul24(3, -5)"]
    variable, constant = compile_statements(tmp_path, "r600:cayman", statements).values()
    assert "MUL_INT24" in variable
    assert "MUL" not in constant


def test_amdgcn_reduces_a_huge_angle_without_a_table():
    code = assembly("kernel void k(global double *p) { *p = sin(*p); }", "amdgcn:gfx1100")
    assert "v_trig_preop_f64" in code
    assert "INVERSE_PI" not in code
