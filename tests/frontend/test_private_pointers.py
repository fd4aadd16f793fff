import numpy as np
import pytest

from support.building import Builder

IN_C = """
typedef struct { private int *first, *second; int after; } Pair;
int held(int n) { private int *p = &n; *p += 1; return n; }
int in_struct(int a, int b) { Pair pair; pair.after = 5, pair.second = &b, pair.first = &a;
                              return *pair.first * 100 + *pair.second * 10 + pair.after; }
int through(int n) { private int *p, *private *where = &p; *where = &n; return *p; }
"""
INVALID = """
int chosen(int n, int c) { int own = 7; return *(c ? &n : &own) + *(c ? &own : &n) * 10; }
int same(int n) { int own; return (&n == &own) + 2 * (&own != &n); }
int read(private int *p) { return *p; }
int punned(float x) { return read((private int *)&x); }
"""
CASES = {
    "CL2.0": (IN_C, {"held(n)": 4, "in_struct(n, 4)": 345, "through(n)": 3}),
    "CL3.0": (INVALID, {"chosen(n, n)": 73, "same(n)": 2, "punned(as_float(n))": 3}),
    "CLC++2021": (
        "struct S { int v[4]; };\nint either(S a, int c) { S b{{9}}, picked = c ? a : b; return picked.v[0]; }\n"
        "int captured(int a, int b) { [&] { a += b; }(); return a; }",
        {"either(S{{n}}, n)": 3, "captured(n, 10)": 13},
    ),
}


@pytest.mark.parametrize("std", CASES)
def test_a_parameters_address_is_a_private_pointer_on_amd(tmp_path_factory, std):
    helpers, calls = CASES[std]
    body = "".join(f"out[{at}] = {call};" for at, call in enumerate(calls))
    build = Builder("emulator:gfx942", tmp_path_factory)
    program = build(f"{helpers}\nkernel void k(global int *out, int n) {{ {body} }}", std=std)
    program.k(out := np.zeros(len(calls), np.int32), 3, global_size=1)
    assert out.tolist() == list(calls.values())
