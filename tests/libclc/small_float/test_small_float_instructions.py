import pytest

from support.assembly import compile_statements, instructions
from support.sampling import sample

STATEMENTS = (
    "bfloat16: r = a * b + c",
    "float: r = as_float(convert_bfloat16x2((float2)(a, b)))",
    "float: r = convert_float(convert_float8_e4m3_sat(a))",
)
#: For each of them, the instruction; empty where the arch has none for our formats.
EXPECTED = {
    "nvptx:sm_80": ("fma.rn.bf16", "cvt.rn.bf16x2.f32", ""),
    "nvptx:sm_89": ("fma.rn.bf16", "cvt.rn.bf16x2.f32", "cvt.rn.satfinite.e4m3x2.f32"),
    "amdgcn:gfx942": ("", "", ""),
    "amdgcn:gfx950": ("v_cvt_pk_bf16_f32", "v_cvt_pk_bf16_f32", "v_cvt_pk_fp8_f32"),
    "amdgcn:gfx12-generic": ("", "", "v_cvt_pk_fp8_f32"),
}


@pytest.mark.parametrize("spec", sample(EXPECTED, 2, "small floats"))
def test_an_arch_uses_its_instructions_though_its_relatives_lack_them(tmp_path, spec):
    code = compile_statements(tmp_path, spec, STATEMENTS)
    for statement, expected in zip(STATEMENTS, EXPECTED[spec], strict=True):
        used = instructions(code[statement])
        special = [each for each in used if any(word in each for word in ("bf16", "fp8", "e4m3"))]
        assert expected in special if expected else not special, used
