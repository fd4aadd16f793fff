"""Arrays that are not contiguous."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.repeated_calls import is_quick, warmed
from support.stand_ins import Cuda
from support.stand_ins.arrays import DLPackArray, InterfaceArray, cupy_like, torch_like

SOURCE = """
kernel void add(global float *y, global const float *x, long2 y_steps, long2 x_steps) {
  long row = get_global_id(1), column = get_global_id(0);
  y[row * y_steps.x + column * y_steps.y] += x[row * x_steps.x + column * x_steps.y];
}
kernel void first(global float4 *y) { *y += 1; }
kernel void pixel(global float *out, read_only image2d_t image) { *out = read_imagef(image, (int2)0).x; }
"""
VIEWS = {
    "columns": lambda whole: whole[:, 1:4],
    "steps": lambda whole: whole[::2, 1::3],
    "reversed": lambda whole: whole[::-1, ::-1],
    "mixed": lambda whole: whole[4:0:-2, 2:],
    "fortran": lambda whole: whole.T,
    "contiguous": lambda whole: whole[1:3],
}


@pytest.fixture(scope="module")
def package(build):
    return build.package(SOURCE, targets=["cpu", "nvptx:sm_80", "emulator:sm_80"])


def grid():
    return np.arange(48, dtype=np.float32).reshape(6, 8)


def steps(view):
    return tuple(stride // 4 for stride in view.strides)


def add(package, y, x, like=None, **keywords):
    y_view, x_view = like or (y, x)
    arguments = package.Strided(y), package.Strided(x), steps(y_view), steps(x_view)
    package.main.add(*arguments, global_size=y_view.shape[::-1], **keywords)


@pytest.mark.parametrize("device", ["cpu", "cuda:0", "emulator:sm_80"])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_kernel_gets_the_first_element_and_reaches_all_the_others(package, plug, view, device):
    package = plug(Cuda(), package) if device == "cuda:0" else package
    whole, expected, x = grid(), grid(), view(100 * grid())[::-1]
    view(expected)[...] += x
    add(package, view(whole), x, device=device)
    assert_array_equal(whole, expected)


def test_a_broadcast_input_and_a_buffer_with_gaps_are_taken(package):
    y, row = grid(), np.float32([7, 0] * 8)
    add(package, y, np.broadcast_to(np.float32(1), y.shape))
    assert_array_equal(y, grid() + 1)
    package.main.add(y, package.Strided(memoryview(row)[-2::-2]), (0, 1), (0, -2), global_size=8)
    assert_array_equal(y[0], grid()[0] + 8)


def test_other_strides_of_one_shape_are_another_call(package):
    y, x = np.zeros((2, 2), np.float32), grid()
    kernel = warmed(package.main.add, y.copy(), package.Strided(x[:2, :2]), (2, 1), (8, 1), global_size=(2, 2))
    assert is_quick(kernel, y, package.Strided(x[1:3, :2]), (2, 1), (8, 1), global_size=(2, 2))
    assert not is_quick(kernel, y, package.Strided(x[:2, :4:2]), (2, 1), (8, 2), global_size=(2, 2))
    assert_array_equal(y, x[1:3, :2] + x[:2, :4:2])
    with pytest.raises(ValueError, match="must be C-contiguous"):
        kernel(y, x[:2, :2], (2, 1), (8, 1), global_size=(2, 2))


def test_the_emulator_knows_where_a_view_ends(package):
    view = grid()[2:4, ::-1]
    for wrong in ((-8, -1), (9, -1)):
        with pytest.raises(package.KernelError, match="'y'"):
            package.main.add(package.Strided(view), grid(), wrong, (0, 0), global_size=(8, 2), device="emulator:sm_80")


@pytest.mark.parametrize("columns", [slice(0, 4), slice(0, 8, 2)])
def test_what_lies_in_the_gaps_is_not_copied_back_from_a_gpu(package, plug, columns):
    driver, whole, gaps = Cuda(), grid(), np.ones((6, 8), bool)
    package, gaps[:, columns] = plug(driver, package), False
    launcher = package.main.add._only.launcher("cuda:0", {})[0]
    enqueue = launcher._enqueue

    def enqueue_while_another_thread_writes(*arguments):
        whole[gaps] = -1
        enqueue(*arguments)

    launcher._enqueue = enqueue_while_another_thread_writes
    add(package, whole[:, columns], np.ones((6, 4), np.float32), device="cuda:0")
    assert_array_equal(whole, np.where(gaps, -1, grid() + 1))


def test_the_copy_of_a_reversed_view_is_aligned_at_its_first_element(package, plug):
    package, whole = plug(Cuda(), package), np.zeros((2, 5), np.float32)
    package.main.first(package.Strided(whole[::-1, :4]), global_size=1, device="cuda:0")
    assert whole.tolist() == [[0] * 5, [1, 1, 1, 1, 0]]


@pytest.mark.parametrize("library", ["interface", "dlpack", "cupy", "torch"])
def test_each_librarys_gpu_arrays_may_be_strided(package, plug, monkeypatch, library):
    driver, kind = Cuda(), {"interface": InterfaceArray, "dlpack": DLPackArray}.get(library)
    package = plug(driver, package)
    if kind is None:
        monkeypatch.setitem(sys.modules, library, (cupy_like if library == "cupy" else torch_like)(driver))
        kind = sys.modules[library].ndarray
    y, x = kind(driver, np.zeros((6, 4), np.float32)), kind(driver, grid())
    x.view = x.view[:, ::2]
    add(package, y, x, (y.view, x.view))
    driver.finish()
    assert y.get() == grid()[:, ::2].tolist()


def test_pytorchs_views_are_taken_and_count_as_written(package):
    torch = pytest.importorskip("torch")
    whole, x = torch.zeros(4, 6), torch.arange(12.0).reshape(3, 4).T
    y = whole[:, 2:5]
    package.main.add(package.Strided(y), package.Strided(x), y.stride(), x.stride(), global_size=(3, 4))
    assert torch.equal(whole, torch.nn.functional.pad(x, (2, 1)))
    assert whole._version == 1


def test_the_error_for_gaps_says_what_to_pass(package):
    with pytest.raises(ValueError, match=r"\*y' must be C-contiguous; pass a contiguous copy, or Strided\(array\)"):
        package.main.first(grid()[:, :4], global_size=1)
    with pytest.raises(ValueError, match=r"is in Fortran order; pass its \.T, .* or Strided\(array\)"):
        package.main.first(np.asfortranarray(grid()), global_size=1)


def test_the_other_checks_still_hold(package):
    frozen = grid()[:, :4]
    frozen.flags.writeable = False
    for wrong, error, problem in (
        (frozen, ValueError, "must be writable"),
        (np.zeros((4, 8))[:, :4], TypeError, "must hold float, not double"),
        ([1.0], TypeError, "must be an array, not list"),
    ):
        with pytest.raises(error, match=problem):
            package.main.first(package.Strided(wrong), global_size=1)
    with pytest.raises(ValueError, match=r"image' must be C-contiguous; pass a contiguous copy$"):
        package.main.pixel(grid(), package.Strided(grid()[:, :4]), global_size=1)
