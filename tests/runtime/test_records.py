"""An array must hold what its pointer points to, also where that is a struct, an array or an enum."""

import ctypes
import re

import numpy as np
import pytest

import clcbuild
from support.projects import CPU
from support.repeated_calls import warmed

SOURCE = """
typedef struct { int id; double mass; int kind; } Particle;
typedef struct { float x, y, z, w; } Point;
typedef float Row[4];
enum Colour { RED, GREEN };
typedef struct __attribute__((packed)) {
  char tag;
  struct { float3 place; ushort flags[3]; } parts[2];
  union { int whole; float real; } number;
  enum Colour colour;
  uchar last;
} Mixed;
typedef struct { int count; float values[]; } Open;

kernel void masses(global double *out, global const Particle *in) { out[get_global_id(0)] = in[get_global_id(0)].mass; }
kernel void mass(global double *out, Particle one) { *out = one.mass; }
kernel void points(global double *out, constant Point *in) { *out = in[1].y; }
kernel void rows(global double *out, global const float (*in)[4]) { *out = in[1][1]; }
kernel void named_rows(global double *out, global const Row *in) { *out = in[1][1]; }
kernel void colours(global double *out, global const enum Colour *in) { *out = in[1]; }
kernel void open(global double *out, global const Open *in) { *out = in->values[1]; }
kernel void mixed(global double *out, global const Mixed *in, Mixed one, global const float3 *triples,
                  global void *any) {
  double all[] = {sizeof(Mixed), in[1].tag, in[1].parts[1].place.z, in[1].parts[1].flags[2], in[1].number.real,
                  in[1].colour, in[1].last, one.parts[1].flags[2], triples[1].z};
  for (int i = 0; i < 9; i++) out[i] = all[i];
}
"""
FIELDS = [("id", "i4"), ("mass", "f8"), ("kind", "i4")]
PARTICLE = np.dtype(FIELDS, align=True)


class Particle(ctypes.Structure):
    _fields_ = (("id", ctypes.c_int), ("mass", ctypes.c_double), ("kind", ctypes.c_int))


class Packed(ctypes.Structure):
    _pack_, _layout_, _fields_ = 1, "ms", Particle._fields_


@pytest.fixture(scope="module")
def kernels(build):
    return build(SOURCE)


def result(kernel, given):
    out = np.zeros(1)
    kernel(out, given, global_size=1)
    return out[0]


def test_packed_records_are_refused_with_both_layouts(kernels):
    masses = warmed(kernels.masses, np.zeros(1), np.zeros(3, PARTICLE), global_size=1)
    message = (
        "main.masses: the argument '__global const Particle *in' must hold records of 24 bytes "
        "({int id at 0; double mass at 8; int kind at 16}), not of 16 bytes "
        "({int id at 0; double mass at 4; int kind at 12}); the kernel's dtype('in') is the NumPy dtype for it"
    )
    with pytest.raises(TypeError, match=f"^{re.escape(message)}$"):
        result(masses, np.zeros(3, FIELDS))


@pytest.mark.parametrize(
    "wrong",
    [
        np.zeros(1, FIELDS),
        np.zeros(1, np.dtype("f8, f8, i4", align=True)),
        np.zeros(1, np.dtype("i4, i8, i4", align=True)),
        np.zeros(1, np.dtype([("kind", "i4"), ("mass", "f8"), ("id", "i4")], align=True)),
        np.zeros(1, {"names": ["id", "mass"], "formats": ["i4", "f8"], "offsets": [0, 8], "itemsize": 24}),
        np.zeros(1, {"names": ["a", "b", "c"], "formats": ["i4", "f8", "i4"], "itemsize": 24}),
        np.zeros(1, "f8, f8, f8"),
        np.zeros(3),
        np.zeros(6, np.int32),
        memoryview(np.zeros(1, FIELDS)),
        (Packed * 1)(),
        Packed(),
    ],
)
@pytest.mark.parametrize("name", ["masses", "mass"])
def test_another_layout_is_refused_by_pointer_and_by_value(kernels, name, wrong):
    with pytest.raises(TypeError, match="must hold records of 24 bytes"):
        result(kernels[name], wrong)


@pytest.mark.parametrize("name", ["masses", "mass"])
def test_the_same_layout_may_be_spelled_in_many_ways(kernels, name):
    right = np.array([(1, 2.5, 3)], PARTICLE)
    spellings = [
        right,
        right.tobytes(),
        right.view(np.uint8),
        right.view("V24"),
        memoryview(right),
        right.view(np.recarray),
    ]
    spellings += [
        right.view("u4, i4, f8, i4, V4"),
        right.view("V8, f8, S8"),
        (Particle * 1)((1, 2.5, 3)),
        Particle(1, 2.5, 3),
    ]
    assert [result(kernels[name], each) for each in spellings] == [2.5] * len(spellings)


@pytest.mark.parametrize("name", ["points", "rows", "named_rows"])
def test_what_consists_of_one_scalar_takes_whole_rows_of_it(kernels, name):
    values = np.arange(12, dtype=np.float32)
    for right in (values, values.reshape(3, 4), values.view(np.complex64), values.view("f4, f4, f4, f4")):
        assert result(kernels[name], right) == 5
    for wrong in (values.astype(np.float64), values.astype(np.int32), values.reshape(4, 3), values[:-1]):
        with pytest.raises(TypeError, match=r"must hold .*float"):
            result(kernels[name], wrong)


def test_an_enum_is_an_int(kernels):
    assert result(kernels.colours, np.int32([0, 1])) == 1
    for wrong in (np.int64([0, 1]), np.zeros(8, np.uint8)):
        with pytest.raises(TypeError, match="must hold uint, not"):
            result(kernels.colours, wrong)


def test_records_may_go_on_where_their_struct_ends_in_an_open_array(kernels):
    assert result(kernels.open, np.array([(2, [7, 8])], "i4, (2,)f4")) == 8


def test_a_kernel_gives_the_dtype_of_each_parameter(kernels):
    assert kernels.masses.dtype("in") == kernels.mass.dtype("one") == PARTICLE
    assert (kernels.masses.dtype("out"), kernels.rows.dtype("in")) == (np.float64, np.dtype(("f4", 4)))
    records, triples = (np.zeros(2, kernels.mixed.dtype(name)) for name in ("in", "triples"))
    records["tag"][1], records["colour"][1], records["last"][1], records["number"]["real"][1] = -3, 1, True, 0.5
    records["parts"]["place"][1, 1], records["parts"]["flags"][1, 1], triples[1, 2] = (1, 2, 3), (4, 5, 60000), 9
    out = np.zeros(9)
    kernels.mixed(out, records, records[1], triples, None, global_size=1)
    assert out.tolist() == [records.itemsize, -3, 3, 60000, 0.5, 1, 1, 60000, 9]
    with pytest.raises(TypeError, match="has no dtype"):
        kernels.mixed.dtype("any")
    with pytest.raises(KeyError, match="has no parameter 'other'"):
        kernels.mixed.dtype("other")


def test_each_variant_has_its_own_layout_also_in_a_kernel_that_only_a_later_arch_has(build):
    source = """
        #ifndef __NVPTX__
        typedef struct { char a; T b; } S;
        kernel void k(global S *s) {}
        #endif
        kernel void other() {}"""
    table = {"targets": ["nvptx:sm_80", "amdgcn:gfx1100"], "programs": {"main": {"variants": {"T": ["short", "long"]}}}}
    program = build(source, **table)
    assert [program.variant(T=name).k.dtype("s").itemsize for name in ("short", "long")] == [4, 16]


# Both have 8 bytes and the same alignment, so nothing but the layout tells them apart.
SWAPPED = """
#ifdef __NVPTX__
typedef struct { int first, second; } Pair;
#else
typedef struct { int second, first; } Pair;
#endif
kernel void k(global int *out, %s) { *out = %s; }"""
BY_POINTER, BY_VALUE = SWAPPED % ("global Pair *pair", "pair->first"), SWAPPED % ("Pair pair", "pair.first")
EMULATED = "emulator:sm_80"
PAIR = np.array([(1, 2)], [("second", "i4"), ("first", "i4")])


def first_of(kernel, pair, device):
    kernel(out := np.zeros(1, np.int32), pair, global_size=1, device=device)
    return out[0]


@pytest.mark.parametrize("is_built_ahead", [True, False])
def test_a_pointer_to_a_struct_that_archs_lay_out_differently_takes_only_bytes(build, is_built_ahead):
    kernel = (build(BY_POINTER, targets=[CPU, EMULATED]) if is_built_ahead else clcbuild.compile(BY_POINTER)).k
    for wrong in (PAIR, PAIR.view(np.int32)):
        with pytest.raises(TypeError, match=r"pair' must hold bytes, since its type's layout differs between archs"):
            first_of(kernel, wrong, EMULATED)
    assert [first_of(kernel, PAIR.view(np.uint8), device) for device in ("cpu", EMULATED)] == [2, 1]


def test_such_a_struct_has_no_dtype_and_cannot_go_by_value(build):
    with pytest.raises(TypeError, match="no dtype, since its type's layout differs between archs"):
        build(BY_POINTER, targets=[CPU, EMULATED]).k.dtype("pair")
    with pytest.raises(clcbuild.BuildError, match="the type of 'pair' differs between them"):
        build(BY_VALUE, targets=[CPU, EMULATED])


def test_the_layout_on_an_arch_that_cannot_be_launched_does_not_count(build):
    source = "typedef struct { long a; size_t b, c; } S; kernel void k(global S *s) {}"
    assert build(source, targets=["r600:cypress", CPU]).k.dtype("s").itemsize == 24


def test_one_declaration_has_one_layout_on_all_archs(build, kernels):
    everywhere = build(SOURCE, targets=["cpu:aarch64", "cpu:windows-x86-64", "nvptx:sm_80", "amdgcn:gfx90a"])
    assert [everywhere[name].signature for name in kernels] == [kernels[name].signature for name in kernels]
