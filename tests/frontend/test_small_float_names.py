import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn

from clcbuild.errors import BuildError
from support import projects
from support.sampling import sample


@pytest.mark.parametrize("std", ["CLC++2021", *sample(["CL1.0", "CL1.1", "CL2.0", "CL3.0"], 1, "std")])
def test_the_types_are_in_every_std_beside_the_standard_overloads(build, std, capfd):
    source = """
    #define VECTOR(T) T##2
    constant bfloat16 table[] = {1.5f, -2.0f};
    kernel void k(global float *out, global const bfloat16 *x, global const int *n) {
      VECTOR(bfloat16) pair = vload2(0, x) * vload2(0, table);
      float8_e4m3x2 small = convert_float8_e4m32(pair);
      vstore2(convert_float2(small) + convert_float2(vload2(0, n)), 0, out);
      out[2] = as_uchar2(small).y + convert_int_rtp(as_float8_e4m3((uchar)0x39));
      out[3] = exp2(x[1]) + fmax(x[0], 2.5f) + dot(pair, pair) + min(x[0], x[1]);
      out[3] += maxmag(x[0], x[1]) - sub_group_non_uniform_reduce_max(x[1]);
#ifndef __cplusplus
      out[3] += min(n[0], 0u);
#endif
      printf("%g", (float)x[1]);
    }"""
    out, x, n = np.zeros(4, np.float32), np.array([2, 3], bfloat16), np.array([10, 20], np.int32)
    build(source, std=std, options=["-Werror", "-cl-fast-relaxed-math"]).k(out, x, n, global_size=1)
    assert out.tolist() == [13, 14, int(np.array(-6, float8_e4m3fn).view(np.uint8)) + 2, 8 + 2.5 + 45 + 2]
    assert capfd.readouterr().out == "3"


def test_a_programs_own_type_or_vector_of_such_a_name_wins(build):
    source = """
    typedef ushort bfloat16;
    typedef struct { float8_e4m3 low, high; } float8_e4m3x2;
    float convert_bfloat16(int x) { return x + 1; }
    kernel void k(global int *out) {
      float8_e4m3x2 pair = {convert_float8_e4m3(2), convert_float8_e4m3(3)};
      out[0] = (bfloat16)1001 + convert_bfloat16(9) + convert_float(pair.high);
    }"""
    assert projects.filled(build(source).k) == 1014


@pytest.mark.parametrize(
    ("statement", "target", "message"),
    [
        ("bfloat16 x = 1;\nmissing(x);", "cpu", r"^(?!.*bfloat16').*main.cl:2:.*'missing'"),
        ("float8_e5m2 x = {0}; float y = x;", "cpu", "incompatible type.*note: float8 only holds a number"),
        ("bfloat16 x = convert_bfloat16_sat(1);", "cpu", "note: as with `float`, .* has no `_sat`"),
        ("bfloat16 x;", "r600:cedar", "this arch does not support bfloat16"),
        ("float8_e4m3 x;", "opencl", "an OpenCL device's compiler has no bfloat16 or float8"),
    ],
)
def test_an_error_names_its_real_cause(build, statement, target, message):
    with pytest.raises(BuildError, match=f"(?s){message}"):
        build(f"kernel void k() {{ {statement} }}", targets=[projects.CPU if target == "cpu" else target])
