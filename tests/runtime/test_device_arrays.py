"""Device arrays behave alike on every kind of device. NumPy is the reference."""

import array
import copy
import gc
import pickle
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from clcbuild.runtime.shapes import indexed
from support.building import import_package
from support.opencl import PLATFORMS, opencl_device
from support.projects import CPU
from support.sampling import sample
from support.stand_ins import Cuda, Hip
from support.stand_ins.boundary import connect

SOURCE = """
kernel void add(global float *y, global const float *x) { y[get_global_id(0)] += x[get_global_id(0)]; }
kernel void wide(global float4 *y) { *y += 1; }
typedef struct { char id; float mass; int age; } Particle;
kernel void grow(global Particle *each) { each[get_global_id(0)].mass += each[get_global_id(0)].id; }
kernel void flip(write_only image2d_t out, read_only image2d_t in) {
  int x = get_global_id(0), y = get_global_id(1);
  write_imagef(out, (int2)(y, x), read_imagef(in, (int2)(x, y)));
}
kernel __attribute__((reqd_work_group_size(4, 2, 1))) void fixed(void) {}
"""
STAND_INS = {"cuda:1": Cuda, "hip:1": Hip}
DEVICES = ["cpu", "emulator:sm_80", *sample(list(STAND_INS), 1, "stand-in"), *sample(list(PLATFORMS), 1, "opencl")]
PADDED = np.dtype("i1, f4, i4", align=True)


@pytest.fixture(scope="module")
def built(build):
    return build.package(SOURCE, targets=[CPU, "nvptx:sm_80", "amdgcn:gfx1100", "opencl", "emulator:sm_80"])


@pytest.fixture(scope="module", params=DEVICES)
def placed(request, built):
    if request.param in PLATFORMS:
        yield built, opencl_device(built, request.param)
        return
    if request.param not in STAND_INS:
        yield built, built.Device(request.param)
        return
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("the stand-ins are libraries for Linux on x86-64")
    driver = STAND_INS[request.param]()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(f"CLCBUILD_{driver.kind.upper()}_LIBRARY", connect(driver))
        package = import_package(Path(built.__file__).parent)
        yield package, package.Device(request.param)
    assert not driver.violations


@pytest.fixture
def package(placed):
    return placed[0]


@pytest.fixture
def device(placed):
    return placed[1]


def counting(*shape, dtype=np.float32):
    return np.arange(np.prod(shape)).astype(dtype).reshape(shape)


def assert_holds(on_device, expected):
    np.testing.assert_array_equal(on_device.get(), expected, strict=True)


def test_an_array_is_a_copy_that_kernels_work_on(package, device):
    host = counting(2, 3)
    x, y = device.array(host), device.zeros((2, 3), "float32")
    host[:] = -1
    add = package.main.add
    add(y, x, global_size=6)
    add(y, x, global_size=6)
    add(y, x, global_size=6, device=device)
    add.prepare(y, x, global_size=6, device=device.name)()
    assert_holds(y, 4 * counting(2, 3))
    assert (y.shape, y.dtype, y.ndim, y.size, y.itemsize, y.nbytes, len(y)) == ((2, 3), np.float32, 2, 6, 4, 24, 2)
    assert y.device is device and isinstance(y, package.DeviceArray)
    assert repr(y) == f"<DeviceArray of float32, shape (2, 3), on {device.name}>"


def test_host_arrays_go_beside_a_devices_own_when_it_is_named(package, device):
    host = counting(4)
    package.main.add(host, device.array([1, 1, 1, 1], "float32"), global_size=4, device=device)
    assert host.tolist() == [1, 2, 3, 4]


def test_an_array_can_be_made_of_whatever_numpy_takes(device):
    strided, swapped, read_only = counting(4, 4).T[::2], counting(3).astype(">f4"), np.broadcast_to(np.int8(1), (2, 2))
    for values in (strided, read_only, [[1, 2], [3, 4]], 2.5, [True], array.array("h", [1]), memoryview(strided)):
        assert_holds(device.array(values), np.asarray(values))
    assert_holds(device.array(swapped), counting(3))
    assert_holds(device.array(b"ab"), np.array([97, 98], np.uint8))
    assert_holds(device.array(device.array(counting(3)), np.int16), counting(3, dtype=np.int16))


def test_views_share_memory_and_keep_it_alive(package, device):
    x, expected = device.array(counting(4, 6)), counting(4, 6)
    package.main.add(x[1], x.reshape(-1)[18:], global_size=6)
    expected[1] += expected[3]
    for each in (x, expected):
        each[2, 1:3] = [7, 8]
        each.reshape(2, 2, 6)[1, 1].fill(-1)
        each[0, -1] = 9
        each.view("uint8")[0, :4] = 255 // 5
    rows = list(x[1:])
    assert_holds(x, expected)
    del x
    device.zeros((4, 6))
    assert [row.get().tolist() for row in rows] == expected[1:].tolist()


@given(st.data())
def test_an_index_selects_what_it_does_in_numpy_or_is_refused_for_its_gaps(data):
    whole = counting(*data.draw(arrays.array_shapes(min_side=0, max_side=4)), dtype=int)
    index = data.draw(arrays.basic_indices(whole.shape, allow_newaxis=True))
    part = np.asarray(whole[index])
    if not part.flags.c_contiguous:
        with pytest.raises(ValueError, match="must be contiguous"):
            indexed(whole.shape, index)
        return
    start, shape = indexed(whole.shape, index)
    assert shape == part.shape and part.ravel().tolist() == list(range(start, start + part.size))


def test_copies_are_right_where_they_overlap_and_share_nothing(device):
    x, expected = device.array(counting(9)), counting(9)
    copies = [x.copy(), copy.copy(x), copy.deepcopy(x), device.array(x), pickle.loads(pickle.dumps(x))]
    for each in (x, expected):
        each[1:8] = each[:7]
        each[:5] = each[2:7]
        each[:] = each
    assert_holds(x, expected)
    for each in copies:
        assert each.device is device
        assert_holds(each, counting(9))


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        *[("uint8", 200), ("int16", -2), ("float16", 1.5), ("float32", -0.0), ("int32", 0x01020102), ("bool", True)],
        *[("float64", 0.1), ("uint64", 2**64 - 2), ("complex128", 1 - 2j), (PADDED, (1, 2.5, 3)), ("u1, u1, u1", 7)],
        ("u1, u1", (1, 2)),
    ],
    ids=str,
)
def test_fill_changes_its_view_and_nothing_else(device, dtype, value):
    x, expected = device.zeros(15, dtype), np.zeros(15, dtype)
    x[1:-1].fill(value)
    expected[1:-1] = value
    assert x.dtype == expected.dtype and x.get().tobytes() == expected.tobytes()


def test_records_and_vectors_take_the_kernels_dtype(package, device):
    particles = device.zeros(3, package.main.grow.dtype("each"))
    particles.fill((2, 0.5, 7))
    particles[0] = (1, 1.0, 1)
    package.main.grow(particles, global_size=3)
    assert particles.get().tolist() == [(1, 2.0, 1), (2, 2.5, 7), (2, 2.5, 7)]
    vectors = device.zeros(2, package.main.wide.dtype("y"))
    package.main.wide(vectors[1], global_size=1)
    assert vectors.get().tolist() == [[0] * 4, [1] * 4]
    with pytest.raises(TypeError, match=r"main\.grow: .* must hold records of 12 bytes"):
        package.main.grow(device.zeros(3, "f4, f4, f4"), global_size=3)


def test_the_types_of_ml_dtypes_are_stored(device):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    for name in ("bfloat16", "float8_e4m3fn", "float8_e5m2"):
        x = device.array(counting(4, dtype=getattr(ml_dtypes, name)))
        x[:2].fill(1.5)
        assert x.get().astype(float).tolist() == [1.5, 1.5, 2, 3]
        assert x.dtype == device.empty(1, name).dtype == getattr(ml_dtypes, name)


def test_arrays_are_images(package, device):
    out, pixels = device.empty((3, 2)), device.array(counting(2, 3))
    package.main.flip(out, package.Image(pixels, "R"), global_size=(3, 2))
    assert_holds(out, counting(2, 3).T)


def test_arrays_may_have_no_items_or_no_axes(package, device):
    for nothing in (device.zeros((0, 3)), device.array(counting(0, 3)), device.empty((2, 3))[2:]):
        nothing.fill(1)
        nothing.set(nothing.copy())
        package.main.add(nothing, nothing, global_size=0)
        assert_holds(nothing.reshape(3, 0), counting(3, 0))
    one = device.zeros((), "int32")
    one.set(5)
    assert one.get()[()] == 5 and one.shape == ()


def test_get_can_fill_an_array_of_the_callers(device):
    x = device.array(counting(3))
    for out in (np.zeros(3, np.float32), array.array("f", [0] * 3)):
        assert x.get(out) is out and list(out) == [0, 1, 2]


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        ("device.empty(-1)", ValueError, "negative"),
        ("device.empty(4), device.empty(4.0)", TypeError, "a shape is an integer"),
        ("device.empty((2, 2)), device.empty((2, 2.0))", TypeError, "a shape is an integer"),
        ("device.empty(1, 'real')", TypeError, "real"),
        ("device.empty(1, object)", TypeError, "numbers or records"),
        ("device.empty(1, '>f4')", ValueError, "byte order"),
        ("device.array([None])", TypeError, "numbers or records"),
        ("device.empty(2**70)", MemoryError, "is out of memory: an array of float32"),
        ("x.set(np.zeros((2, 3)))", TypeError, "must hold int8, not float64"),
        ("x.set(np.zeros(6, np.int8))", ValueError, r"must have the shape \(2, 3\), not \(6,\)"),
        ("x.set(x[0])", ValueError, "must have the shape"),
        ("x[0].set([1, 2, 2.5])", ValueError, "cannot hold"),
        ("x[0].set([1, 2, 300])", ValueError, "cannot hold"),
        ("device.empty(1).set([1e60])", ValueError, "cannot hold"),
        ("device.empty(1).set([None])", ValueError, "cannot hold"),
        ("device.array('text')", TypeError, "numbers or records"),
        ("x[0, 0] != 0", TypeError, "cannot be compared"),
        ("x == np.zeros((2, 3))", TypeError, "cannot be compared"),
        ("x[0] == x[1]", TypeError, "cannot be compared"),
        ("x.fill(128)", ValueError, "from -128 to 127"),
        ("x.fill(0.5)", TypeError, "must be an integer"),
        ("x.get(np.zeros((3, 2), np.int8).T)", ValueError, "C-contiguous"),
        ("x.reshape(6).view('u1').get(bytes(6))", ValueError, "writable"),
        ("x.get(np.zeros(5, np.int8))", ValueError, "must have the shape"),
        ("x[:, 1]", ValueError, "must be contiguous"),
        ("x[2]", IndexError, "out of range for axis 0"),
        ("x[0, 0, 0]", IndexError, "too many"),
        ("x[[0, 1]]", TypeError, "only integers and slices"),
        ("x.reshape(4, -1)", ValueError, "cannot have the shape"),
        ("x.reshape(-2, -3)", ValueError, "cannot have the shape"),
        ("x.view('int16')", ValueError, "whole items"),
        ("bool(x[0, 0])", TypeError, "no truth value"),
        ("x + 1", TypeError, "unsupported"),
        ("package.main.add(x, x, global_size=1)", TypeError, r"main\.add: .*\*y' must hold float, not char"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(package, device, mistake, error, message):
    x = device.array(counting(2, 3, dtype=np.int8))
    with pytest.raises(error, match=message):
        eval(mistake, {"x": x, "device": device, "np": np, "package": package})
    assert_holds(x, counting(2, 3, dtype=np.int8))


def test_memory_that_is_reused_is_not_taken_from_under_a_kernel(package, device):
    total = device.zeros(4)
    for number in range(1, 5):
        package.main.add(total, device.array([number] * 4, "float32"), global_size=4)
        device.zeros(4)
    device.free_unused()
    assert total.get().tolist() == [10] * 4


def test_threads_never_get_the_same_memory(device):
    def work(number):
        kept = []
        for _ in range(10):
            (fresh := device.empty(8, "int32")).fill(number)
            kept = [*kept[-2:], fresh]
        return {value for each in kept for value in each.get().tolist()}

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, range(4))) == [{0}, {1}, {2}, {3}]


def test_a_device_is_one_object_that_answers_queries(package, device):
    assert device is package.Device(device.name) is package.Device(device) is pickle.loads(pickle.dumps(device))
    assert device.usable and str(device) == device.name and isinstance(device, package.Device)
    assert device.compute_units >= 1 and device.memory_bytes > device.local_memory_bytes >= 32 << 10
    assert 1 <= device.sub_group_size <= package.main.add.max_work_group_size(device) <= device.max_work_group_size
    assert package.main.fixed.max_work_group_size(device.name) == 8


def test_a_timer_has_its_seconds_once_it_has_ended(package, device):
    x = device.zeros(4)
    with device.timer() as timer:
        package.main.add(x, x, global_size=4)
        with pytest.raises(RuntimeError, match="only after its with statement"):
            _ = timer.seconds
    device.synchronize()
    assert timer.seconds == timer.seconds > 0


def test_numpy_shares_the_memory_of_the_cpus_arrays_and_keeps_it_alive(built):
    cpu = built.Device("cpu")
    x = cpu.zeros((2, 3))
    views = [np.asarray(x[1]), np.from_dlpack(x[1])]
    x.fill(5)
    own = np.array(x)
    views[0][0] = 1
    del x
    gc.collect()
    cpu.zeros((2, 3))
    assert [each.tolist() for each in (*views, own[1])] == [[1, 5, 5], [1, 5, 5], [5, 5, 5]]
    assert np.asarray(cpu.zeros(2, PADDED)).dtype == PADDED and np.from_dlpack(cpu.zeros((0, 2))).shape == (0, 2)
    assert not hasattr(cpu.zeros(1), "__cuda_array_interface__")


def test_pytorch_takes_arrays_without_a_copy(built):
    torch, _ = pytest.importorskip("torch"), pytest.importorskip("ml_dtypes")
    for dtype in (torch.float32, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2):
        x = built.Device("cpu").zeros((2, 2), dtype)
        tensor = torch.from_dlpack(x[1:])
        x.fill(1.5)
        assert (tensor.dtype, tensor.float().tolist()) == (dtype, [[1.5, 1.5]])


def test_another_packages_kernels_take_a_device_and_its_arrays(built, device):
    other = import_package(Path(built.__file__).parent)
    particles = device.array(np.array([(2, 1, 0)], PADDED))
    if device.name.startswith("emulator"):  # Each package's knows which of its own bytes have been written.
        with pytest.raises(TypeError, match="is another package's array"):
            other.main.grow(particles, global_size=1)
        particles = other.Device(device).array(particles)
    other.main.grow(particles, global_size=1, device=device)
    assert other.Device(device).array(particles).get().tolist() == [(2, 3, 0)]
