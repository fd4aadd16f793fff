"""What a call accepts, and what it refuses before anything runs."""

import array
import ctypes
import math
import pydoc
import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clcbuild.runtime.ranges import Limits, make_range
from support.repeated_calls import fresh, warmed

SOURCE = """
typedef struct { int a; float b; } pair;
kernel void add(global float *y, global const float *x, float a, uchar n) {
  y[get_global_id(0)] += a * x[get_global_id(0)] + n;
}
kernel void others(global float *y, int3 v, pair p, local int *room) { *y = v.z + p.b; }
kernel void wide(global float8 *y, global const float3 *x) { *y += x[1].x; }
kernel void any(global float *y, global const void *x, global const uchar *flags) {
  *y = *(global const int *)x + *flags;
}
kernel __attribute__((reqd_work_group_size(2, 2, 1))) void tiled(global int *out) { *out = get_local_size(1); }
"""


@pytest.fixture(scope="module")
def package(build):
    return build.package(SOURCE)


@pytest.fixture(scope="module")
def kernels(package):
    return package.main


def ones(count=4, dtype=np.float32):
    return np.ones(count, dtype)


def read_only(values):
    values.flags.writeable = False
    return values


@pytest.fixture(params=["first call", "a later call"])
def add(request, kernels):
    """A kernel remembers the calls that it has checked, and must still refuse the same."""
    if request.param == "first call":
        return fresh(kernels.add)
    return warmed(kernels.add, ones(), ones(), 1.0, 1, global_size=4)


@pytest.mark.parametrize(
    ("name", "value", "error", "message"),
    [
        ("x", ones(4, np.float64), TypeError, "must hold float, not double"),
        ("x", ones(4, np.int32), TypeError, "must hold float, not int"),
        ("x", ones(4, ">f4"), ValueError, "must be in this machine's byte order"),
        ("x", ones(4, object), TypeError, "must not hold Python objects"),
        ("x", ones(4, "f4, i4"), TypeError, "must hold float, not format"),
        ("x", ones(4, {"names": ["a"], "formats": ["f2"], "itemsize": 4}), TypeError, "must hold float, not format"),
        ("x", ones(4, "M8[s]"), TypeError, ""),
        ("x", ones(8)[::2], ValueError, "must be C-contiguous"),
        ("x", ones()[::-1], ValueError, "must be C-contiguous"),
        ("x", ones().reshape(2, 2).T, ValueError, "must be C-contiguous"),
        ("x", np.broadcast_to(ones(1), 4), ValueError, "must be C-contiguous"),
        ("x", [1.0] * 4, TypeError, "must be an array, not list"),
        ("x", 4096, TypeError, "must be an array, not int"),
        ("x", np.float32(1), TypeError, "must be an array, not float32"),
        ("y", read_only(ones()), ValueError, "must be writable"),
        ("y", np.broadcast_arrays(ones(), np.ones((1, 4)))[0], ValueError, "must be writable"),
        ("y", bytes(16), ValueError, "must be writable"),
        ("a", "1.0", TypeError, "must be a number, not str"),
        ("a", None, TypeError, "must be a number, not NoneType"),
        ("a", np.complex64(1), TypeError, "must be a real number"),
        ("a", np.array(1j), TypeError, "must be a real number"),
        ("a", np.array("2"), TypeError, "must be a real number"),
        ("x", Fraction(1), TypeError, "must be an array, not fractions.Fraction"),
        ("a", ones(1), TypeError, "must be a real number"),
        ("a", 1e39, ValueError, "is too large for a float"),
        ("a", 10**400, ValueError, "is too large for a float"),
        ("n", 256, ValueError, "must be from 0 to 255, not 256"),
        ("n", np.int8(-1), ValueError, "must be from 0 to 255, not -1"),
        ("n", -(10**30), ValueError, "must be from 0 to 255"),
        ("n", 1.0, TypeError, "must be an integer, not float"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_a_wrong_argument_is_named(add, name, value, error, message):
    y = ones()
    arguments = {"y": y, "x": ones(), "a": 1.0, "n": 1} | {name: value}
    with pytest.raises(error, match=rf"^main\.add: the argument '[^']*\b{name}' {re.escape(message)}"):
        add(*arguments.values(), global_size=4)
    assert (y == 1).all()


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"global_size": -4}, ValueError, "global_size must not be negative"),
        ({"global_size": 4.0}, TypeError, "global_size must be an integer"),
        ({"global_size": (4.0,)}, TypeError, "global_size must be an integer"),
        ({"global_size": "4"}, TypeError, "global_size must be an integer"),
        ({"global_size": None}, TypeError, "global_size must be an integer"),
        ({"global_size": ()}, ValueError, "1 to 3 dimensions"),
        ({"global_size": (1, 1, 1, 4)}, ValueError, "1 to 3 dimensions"),
        ({"global_size": 2**64}, ValueError, "the range is too large"),
        ({"local_size": 3}, ValueError, r"local_size \(3,\) does not divide global_size \(4,\)"),
        ({"local_size": 0}, ValueError, "does not divide"),
        ({"local_size": -2}, ValueError, "local_size must not be negative"),
        ({"local_size": (2, 1)}, ValueError, "as many dimensions"),
        ({"global_size": 2048, "local_size": 2048}, ValueError, "is too large: the limit is 1024"),
        ({"global_offset": -1}, ValueError, "global_offset must not be negative"),
        ({"global_offset": 2**64 - 2}, ValueError, "the range is too large"),
        ({"device": 0}, TypeError, "device must be a string"),
        ({"device": "cuda:"}, ValueError, "device must be like"),
        ({"stream": 16}, ValueError, "has no streams"),
    ],
)
def test_wrong_keywords_are_refused(add, keywords, error, message):
    y = ones()
    with pytest.raises(error, match=message):
        add(y, ones(), 1.0, 1, **{"global_size": 4} | keywords)
    assert (y == 1).all()


@pytest.mark.parametrize("count", [3, 5])
def test_a_wrong_count_shows_the_parameters(add, count):
    with pytest.raises(TypeError, match=rf"main\.add\(__global float \*y, .*\) takes 4 arguments, not {count}"):
        add(*[ones(), ones(), 1.0, 1, 1][:count], global_size=4)


def test_an_empty_range_does_nothing(add):
    y = ones()
    for size in (0, (4, 0)):
        add(y, y, 1.0, 1, global_size=size)
        add.prepare(y, y, 1.0, 1, global_size=size)()
    add(ones(0), ones(0), 1.0, 1, global_size=0, local_size=64)
    assert (y == 1).all()


def test_any_buffer_and_any_real_number_will_do(add):
    sources = [ones(), read_only(ones()), ones().tobytes(), bytearray(ones()), array.array("f", [1] * 4)]
    sources += [(ctypes.c_float * 4)(1, 1, 1, 1), memoryview(ones()), ones().view(np.complex64), ones().view("f4, f4")]
    y = np.zeros((2, 2), np.float32)
    for x in sources:
        add(y, x, 2.0, 0, global_size=4)
    for a, n in ((2, True), (2, np.True_), (np.float64(2), np.int64(1)), (Fraction(2), np.array(1))):
        add(y, ones(), a, n, global_size=np.array([4]), local_size=np.int32(2), global_offset=[0], device="cpu:0")
    assert (y == 2 * len(sources) + 12).all()


def test_a_prepared_call_is_checked_once_and_keeps_its_arrays(kernels):
    y = ones()
    launch = kernels.add.prepare(y, ones() * 10, 1, 0, global_size=4)
    assert (y == 1).all()
    launch()
    launch()
    assert (y == 21).all()
    with pytest.raises(TypeError, match="must hold float"):
        kernels.add.prepare(y, ones(4, int), 1, 0, global_size=4)


@pytest.mark.parametrize(
    ("name", "value", "error", "message"),
    [
        ("v", 1, TypeError, "must be a sequence of 3 numbers"),
        ("v", "123", TypeError, "must be a sequence of 3 numbers"),
        ("v", {1, 2, 3}, TypeError, "must be a sequence of 3 numbers"),
        ("v", np.array(1), TypeError, "must be a sequence of 3 numbers"),
        ("v", (1, 2), ValueError, "must have 3 components, not 2"),
        ("v", (1, 2, 2**31), ValueError, "must be from"),
        ("v", (1, 2, 0.5), TypeError, "must be an integer"),
        ("p", (1, 2.0), TypeError, "must be bytes or a NumPy record"),
        ("p", bytes(7), ValueError, "must have 8 bytes, not 7"),
        ("p", np.zeros((), ">i4, >f4"), ValueError, "must be in this machine's byte order"),
        ("room", 16, TypeError, "must be Local"),
    ],
)
def test_wrong_vectors_structs_and_local_memory_are_named(package, name, value, error, message):
    arguments = {"y": ones(), "v": (1, 2, 3), "p": bytes(8), "room": package.Local(4)} | {name: value}
    good = ones(), (1, 2, 3), bytes(8), package.Local(4)
    for kernel in (fresh(package.main.others), warmed(package.main.others, *good, global_size=1)):
        with pytest.raises(error, match=rf"^main\.others: the argument '[^']*\b{name}' {message}"):
            kernel(*arguments.values(), global_size=1)


def test_local_memory_has_bounds(package):
    with pytest.raises(ValueError, match="not negative"):
        package.Local(-1)
    for size in (1 << 30, 1 << 40):
        with pytest.raises(ValueError, match=r"others.*local memory"):
            package.main.others(ones(), (1, 2, 3), bytes(8), package.Local(size), global_size=1)


def test_pyopencls_vectors_and_ctypes_structs_are_accepted(package):
    class Pair(ctypes.Structure):
        _fields_ = (("a", ctypes.c_int), ("b", ctypes.c_float))

    vector, y = pytest.importorskip("pyopencl.cltypes").make_int3(1, 2, 3), ones()
    package.main.others(y, vector, Pair(1, 0.5), package.Local(0), global_size=1)
    assert y[0] == 3.5


def test_vector_pointers_need_no_alignment_on_the_cpu(kernels):
    x = np.arange(8, dtype=np.float32).reshape(2, 4)
    for start in range(8):
        y = ones(16)[start : start + 8]
        kernels.wide(y, x, global_size=1)
        assert (y == 5).all()


@pytest.mark.parametrize("x", [np.zeros((4, 3), np.float32), np.zeros(4, "f4, f4, f4")])
def test_unpadded_triples_are_not_taken_for_three_wide_vectors(kernels, x):
    with pytest.raises(ValueError, match="must have 4 numbers for each vector"):
        kernels.wide(ones(8), x, global_size=1)


def test_void_takes_any_element_and_uchar_takes_booleans(kernels):
    y = ones()
    kernels.any(y, np.array([40], np.int32), np.array([True]), global_size=1)
    assert y[0] == 41


@pytest.mark.parametrize("pointer", [ctypes.c_void_p(4096), ctypes.pointer(ctypes.c_int(1)), ctypes.c_char_p(b"x")])
def test_a_raw_pointer_is_not_taken_for_an_array_that_holds_it(kernels, pointer):
    with pytest.raises(TypeError, match="must be an array, not the pointer"):
        kernels.any(ones(), pointer, bytes(1), global_size=1)


def test_the_required_work_group_size_is_used_and_enforced(kernels):
    out = np.zeros(1, np.int32)
    kernels.tiled(out, global_size=(4, 6))
    assert out == 2
    with pytest.raises(ValueError, match="must be the kernel's reqd_work_group_size"):
        kernels.tiled(out, global_size=(4, 6), local_size=(4, 1))
    with pytest.raises(ValueError, match="does not divide"):
        kernels.tiled(out, global_size=(4, 3))


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=3), st.integers(1, 1024), st.integers(1, 64))
def test_a_chosen_work_group_divides_the_range_and_fits(total, items, min_groups):
    work = make_range(tuple(total), None, None, Limits((), items, (1024, 1024, 64), 256, min_groups))
    assert [count * size for count, size in zip(work.group_count, work.local_size, strict=True)] == [*total, 1, 1][:3]
    assert math.prod(work.local_size) <= min(items, 256)
    assert work.local_size[2] <= 64


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=3).filter(lambda total: math.prod(total) > 10**4))
def test_a_kernel_that_cannot_see_its_groups_fills_its_warps_in_any_range(total):
    work = make_range(tuple(total), None, None, Limits((), 1024, (1024, 1024, 64), 256, partial_axes=(0, 1, 2)))
    assert all(count * size >= end for count, size, end in zip(work.group_count, work.local_size, total, strict=False))
    assert work.group_size <= 256
    assert math.prod(total) > work.groups * math.ceil(work.group_size / 32) * 32 / 2


def test_help_shows_the_declaration(kernels):
    declaration = "__kernel void add(__global float *y, __global const float *x, float a, uchar n)"
    assert declaration in pydoc.render_doc(kernels.add)
