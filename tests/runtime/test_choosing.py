"""A program picks its variant by the types of a call's arguments."""

import array
import pickle

import numpy as np
import pytest

from support.building import build_files
from support.projects import CPU

FILES = {
    "typed.cl": """
        kernel void size(global int *out, global const T *x) { *out = sizeof(T) * STEP + EXTRA; }
        kernel void fill(global T *out, T value) { *out = value; }
        kernel void number(global int *out, T value) { *out = sizeof(T); }
        kernel void untyped(global int *out) {}
    """,
    "shaped.cl": """
        #if N == 0
        typedef struct { float mass; int id; } body;
        kernel void size(global int *out, int2 value) { *out = sizeof value; }
        kernel void kind(global int *out, global const body *x) { *out = N; }
        #elif N == 1
        kernel void size(global int *out, float4 value) { *out = sizeof value; }
        kernel void kind(global int *out, global const float *x) { *out = N; }
        #else
        kernel void size(global int *out, int8 value) { *out = sizeof value; }
        kernel void kind(global int *out, global const float *x, local int *room) { *out = N; }
        #endif
    """,
}
TYPES = ["float", "double", "short", "unsigned char"]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    programs = {
        "typed": {"variants": {"T": TYPES, "STEP": [1, 10]}, "runtime-defines": {"EXTRA": "int"}},
        "shaped": {"variants": {"N": [0, 1, 2]}},
    }
    return build_files(tmp_path_factory.mktemp("typed"), FILES, targets=[CPU], programs=programs)


@pytest.fixture(scope="module")
def typed(package):
    return package.typed.variant(STEP=1, EXTRA=0)


def result(kernel, *arguments, **named):
    out = np.zeros(1, np.int32)
    kernel(out, *arguments, **named, global_size=1)
    return out[0]


def test_an_arrays_type_chooses_each_time(package, typed):
    arrays = [np.zeros(2, dtype) for dtype in ("f4", "f8", "i2", "u1")]
    assert [result(typed.size, x) for x in arrays * 2] == [4, 8, 2, 1] * 2
    assert [result(typed.size, x=package.Strided(x[::-1])) for x in arrays] == [4, 8, 2, 1]
    assert [result(typed.size, array.array(code, [0])) for code in "fdh"] == [4, 8, 2]


def test_the_other_keys_and_run_time_defines_are_still_given(package):
    assert result(package.typed.variant(EXTRA=3).variant(STEP=10).size, np.zeros(1)) == 83
    assert result(package.typed.variant(STEP=10, EXTRA=4).size, np.zeros(1, "i2")) == 24


def test_a_number_follows_the_array_that_decides(typed):
    for dtype in ("f4", "f8", "i2"):
        typed.fill(out := np.zeros(1, dtype), np.int8(7), global_size=1)
        assert out[0] == 7
    typed.fill.prepare(out, value=9, global_size=1)()
    assert out[0] == 9
    with pytest.raises(TypeError, match="'short value' must be an integer"):
        typed.fill(out, 0.5, global_size=1)


def test_numbers_and_vectors_choose_where_no_array_does(package, typed):
    assert [result(typed.number, x) for x in (np.float32(1), np.float64(1), np.int16(1), np.uint8(1))] == [4, 8, 2, 1]
    vectors = [(1, 2), [0.5] * 4, (1, 2, 3, 4), np.zeros(8, int), np.zeros(2, int)]
    assert [result(package.shaped.size, x) for x in vectors] == [8, 16, 16, 32, 8]


def test_records_and_the_number_of_arguments_choose(package):
    kind, floats = package.shaped.kind, np.zeros(2, np.float32)
    assert result(kind, np.zeros(1, [("mass", "f4"), ("id", "i4")])) == 0
    assert result(kind, floats) == 1
    assert result(kind, floats, package.Local(4)) == result(kind, room=package.Local(4), x=floats) == 2


def test_no_match_lists_every_signature(typed):
    with pytest.raises(TypeError, match=r"typed.size: no variant takes .*\(int array, long array\)") as refusal:
        result(typed.size, np.zeros(1, np.int64))
    lines = str(refusal.value).splitlines()[1:]
    assert lines[0] == "  T='float', STEP=1: __kernel void size(__global int *out, __global const float *x)"
    assert len(lines) == len(TYPES)


@pytest.mark.parametrize(("name", "value", "count"), [("size", b"", 4), ("size", None, 4), ("number", 0.5, 2)])
def test_several_matches_list_those(typed, name, value, count):
    with pytest.raises(TypeError, match=r"several variants take .*choose a variant first") as refusal:
        result(typed[name], value)
    assert str(refusal.value).count("__kernel void") == count


def test_what_types_cannot_decide_needs_a_variant(package, typed):
    with pytest.raises(TypeError, match=r"(?s)several variants.*STEP=1: .*STEP=10: "):
        result(package.typed.size, np.zeros(1))
    with pytest.raises(TypeError, match="choose a variant first"):
        typed["untyped"]
    with pytest.raises(TypeError, match="choose a variant first"):
        typed.size.dtype("x")
    with pytest.raises(ValueError, match="is more than one variant"):
        package.typed.variant(T="float")
    with pytest.raises(TypeError, match="takes 2 arguments, not 1"):
        result(typed.size)


def test_a_kernel_that_chooses_is_pickled_by_name(typed):
    assert pickle.loads(pickle.dumps(typed.size)) is typed.size


@pytest.mark.parametrize("library", ["numpy", "torch", "jax.numpy"])
def test_a_dtype_names_a_variant(package, library):
    module, variant = pytest.importorskip(library), package.typed.variant
    for dtype, name in zip(("float32", "float64", "int16", "uint8"), TYPES, strict=True):
        assert variant(T=getattr(module, dtype), STEP=1) is variant(T=name, STEP=1)
    assert variant(T=module.zeros(1, dtype=module.int16).dtype, STEP=1) is variant(T="short", STEP=1)
    with pytest.raises(ValueError, match=r"T='float2', STEP=1\) was not built"):
        variant(T=module.complex64, STEP=1)
    module = pytest.importorskip("ml_dtypes") if library == "numpy" else module
    for dtype, name in (("bfloat16", "bfloat16"), ("float8_e4m3fn", "float8_e4m3")):
        with pytest.raises(ValueError, match=f"T='{name}', STEP=1"):
            variant(T=getattr(module, dtype), STEP=1)
