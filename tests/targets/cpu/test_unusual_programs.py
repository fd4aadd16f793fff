"""Valid programs that stretch the cpu target's passes."""

import numpy as np
import pytest


def test_the_addresses_of_local_variables_may_be_in_constant_expressions(build):
    source = """
    kernel void k(global long *out) {
      local int t[64], u[4];
      out[0] = &t[40] - &t[8];
      out[1] = ((size_t)&t[3] ^ (size_t)&t[3]) + (size_t)&u[3] - (size_t)u;
      vstore2((long2)((long)&t[5], (long)&t[7]), 1, out);
    }"""
    out = np.zeros(4, np.int64)
    build(source).k(out, global_size=1)
    assert [out[0], out[1], out[3] - out[2]] == [32, 12, 8]


def test_a_string_may_look_like_ir(build):
    text = "addrspace(3) global i32 undef, align 4 @memcpy( = alloca [ @llvm.lifetime."
    source = (
        f'constant char text[] = "{text}"; kernel void k(global int *p) {{ p += get_global_id(0); *p = text[*p]; }}'
    )
    out = np.arange(len(text), dtype=np.int32)
    build(source).k(out, global_size=len(text))
    assert out.tolist() == list(text.encode())


def test_helpers_may_be_nested_deeper_than_python_recurses(build):
    helpers = "".join(f"int f{n + 1}(int x) {{ return f{n}(x) + 1; }}\n" for n in range(1100))
    source = (
        f"int f0(int x) {{ return x; }}\n{helpers}kernel void k(global int *p) {{ p[get_global_id(0)] = f1100(*p); }}"
    )
    out = np.int32([5])
    build(source).k(out, global_size=1)
    assert out[0] == 1105


@pytest.mark.parametrize("kind", ["double8", "float16", "long16"])
def test_both_sides_of_a_call_keep_a_wide_vector_in_whole_avx512_registers(clcbuild, tmp_path, kind):
    (tmp_path / "wide.cl").write_text(f"""
    __attribute__((noinline)) {kind} twice({kind} v) {{ return v + v; }}
    kernel void k(global {kind} *p) {{ p[0] = twice(p[0]); }}""")
    assembly = clcbuild("compile", "wide.cl", "-t", "cpu:x86-64-v4", "--emit", "asm").out
    callee, _, caller = assembly.partition("run.item.k:")
    assert "%zmm0" in callee and "%zmm0" in caller
    assert "%ymm" not in assembly
