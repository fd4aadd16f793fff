"""Calls on `opencl:N`, with host arrays and with `Device`'s, on real drivers."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from support.building import import_package
from support.projects import CPU


def test_arguments_of_every_kind_arrive(kernels, device):
    kernel, out = kernels.main.kinds, np.zeros(12)
    items = np.array([(0, 0, 0), (0, 1.5, 0), (-2, 2.5, 2**40)], kernel.dtype("items"))
    numbers = -3, 60000, -(2**50), (0, 0, 4.5), 0.1, (0, 7)
    kernel(out, items, items[2], *numbers, np.float16([0, 0.25]), None, global_size=1, device=device)
    assert out.tolist() == [1.5, -2, 2.5, 2**40, -3, 60000, -(2**50), 4.5, 0.1, 7, 0.25, 1]


def test_work_items_know_where_they_are(kernels, device):
    out = np.zeros((4, 6), np.int32)
    kernels.main.ids(out, global_size=(6, 4), local_size=(3, 2), global_offset=(10, 20), device=device.name)
    y, x = np.indices(out.shape)
    assert (out == 10 + x + 100 * (20 + y) + 10000 * (x % 3) + 100000 * (y // 2) + 2000000).all()


@pytest.mark.parametrize("size", [(1009, 1), (1000, 1), (17, 257), (331, 3)])
def test_any_range_runs_each_work_item_once(kernels, device, size):
    (width, height), cells = size, device.zeros((size[1] + 2, size[0] + 3), "int32")
    kernels.main.count(cells, width + 3, global_size=size, global_offset=(2, 1))
    assert (cells.get() == np.pad(np.ones((height, width)), ((1, 1), (2, 1)))).all()


def test_only_a_kernel_that_cannot_tell_runs_in_parts(kernels, device):
    def axes(kernel):
        return kernel._compiled.launcher(device.name, {})[0].limits.partial_axes

    assert [axes(kernels.main[name]) for name in ("count", "ids", "extent", "mirror")] == [(0, 1), (), (), ()]


def test_each_local_argument_has_its_own_memory(kernels, device):
    out, local = device.zeros(4, "int32"), kernels.Local
    kernels.main.two_locals(out, local(4), local(64), global_size=4, local_size=4)
    assert out.get().tolist() == [303, 202, 101, 0]
    with pytest.raises(ValueError, match=rf"two_locals: needs \d+ bytes of local memory; {device.name} has"):
        kernels.main.two_locals(out, local(device.local_memory_bytes), local(64), global_size=4, local_size=4)


def test_repeated_calls_follow_their_arguments(kernels, device):
    x, ys = device.array(np.ones(64, np.float32)), [device.zeros(64), device.zeros(64)]
    for which, a in [(0, 1), (0, 1), (1, 1), (1, 10), (0, 100)]:
        kernels.main.add(ys[which], x, a, global_size=64)
    kernels.main.add.prepare(ys[1], x, 1000, global_size=64)()
    assert [set(y.get()) for y in ys] == [{102}, {1011}]


def test_a_new_buffer_in_the_place_of_a_freed_one_is_another_argument(kernels, device):
    x = device.array(np.ones(64, np.float32))
    for round in range(5):
        y = device.array(np.full(64, round, np.float32))
        kernels.main.add(y, x, 1, global_size=64)
        assert set(y.get()) == {round + 1}
        del y
        device._driver.memory()._pool.free_unused()


def test_threads_share_a_kernel(kernels, device):
    x = device.array(np.ones(64, np.float32))

    def total(a):
        y = device.zeros(64)
        for _ in range(100):
            kernels.main.add(y, x, a, global_size=64)
        return set(y.get())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(4))) == [{0}, {100}, {200}, {300}]


def test_another_package_takes_the_arrays(kernels, device):
    other, y = import_package(Path(kernels.__file__).parent), device.zeros(64)
    other.main.add(y, other.Device(device.name).array(np.ones(64, np.float32)), 3, global_size=64)
    assert set(y.get()) == {3}


def test_printf_reaches_pythons_output(kernels, device, capsys):
    kernels.main.say(7, global_size=2, device=device)
    assert capsys.readouterr().out == "n=7 0.5\n" * 2


def test_wrong_calls_raise_as_on_other_devices(kernels, device):
    x = device.zeros(8, "int32")
    with pytest.raises(ValueError, match=r"main\.mirror: local_size \(2,\) must be the kernel's reqd_work_group_size"):
        kernels.main.mirror(x, x, global_size=8, local_size=2)
    with pytest.raises(ValueError, match=r"main\.relay: local_size \(65536,\) is too large"):
        kernels.main.relay(x, x, global_size=65536, local_size=65536)
    with pytest.raises(TypeError, match=r"main\.add: the argument '__global real \*y' must hold float, not int"):
        kernels.main.add(x, x, 1, global_size=8)
    with pytest.raises(kernels.DeviceError, match="there is no device 'opencl:99'; there is: opencl:0"):
        kernels.main.say(1, global_size=1, device="opencl:99")


def test_a_cpu_behind_opencl_comes_after_our_own_code_also_in_a_forked_child(kernels, device):
    package = import_package(Path(kernels.__file__).parent)
    package.Device(device)
    if not (child := os.fork()):
        try:
            os._exit(package.Device().name != "cpu")
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert package.Device().name == "cpu"


def test_a_forked_child_is_told_to_spawn(kernels, device):
    y = device.zeros(64)
    kernels.main.add(y, y, 1, global_size=64)
    if not (child := os.fork()):
        try:
            kernels.main.add(y, y, 1, global_size=64)
        except kernels.DeviceError as error:
            os._exit("spawn" not in str(error))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_the_error_for_a_missing_binary_points_to_the_target(build):
    with pytest.raises(RuntimeError, match=r'no binaries for .opencl.*target "opencl" puts the source in the wheel'):
        build("kernel void k(global float *y) {}", targets=[CPU]).k(None, global_size=1, device="opencl:0")


def test_a_machine_without_a_loader_says_so(kernels, monkeypatch, tmp_path):
    monkeypatch.setenv("CLCBUILD_OPENCL_LIBRARY", str(tmp_path / "absent.so"))
    package = import_package(Path(kernels.__file__).parent)
    with pytest.raises(package.DeviceError, match="cannot use opencl:0: no OpenCL loader is installed"):
        package.main.say(1, global_size=1, device="opencl:0")
    assert package.Device().name == "cpu"
