"""A slice gives the same result wherever it starts, though a sub-buffer can start only every 128 bytes."""

import numpy as np
import pytest


@pytest.fixture(params=["shared memory", "OpenCL 1.2"])
def any_version(request, device, monkeypatch):
    if request.param == "OpenCL 1.2":
        monkeypatch.setattr(device._driver.hardware, "has_shared_memory", False)
    return request.param


@pytest.mark.parametrize("size", [64, 1 << 18])
def test_slices_start_anywhere(kernels, device, size):
    expected, values = np.zeros(size + 40, np.float32), np.arange(size + 40, dtype=np.float32)
    y, x = device.array(expected), device.array(values)
    for to, source in [(0, 0), (32, 32), (1, 0), (32, 3), (33, 5), (0, 32)]:
        kernels.main.add(y[to : to + size], x[source : source + size], 2, global_size=size)
        expected[to : to + size] += 2 * values[source : source + size]
    assert (y.get() == expected).all()


@pytest.mark.parametrize("size", [64, 1 << 18])
def test_a_slice_must_be_aligned_for_its_pointer_as_on_a_gpu(kernels, device, size):
    y, host = device.zeros(size + 4), np.zeros(size + 1, np.float32)
    kernels.main.wide(y[4:], global_size=size // 4)
    kernels.main.wide(host[1:], global_size=size // 4, device=device)
    with pytest.raises(ValueError, match=rf"wide: the argument '__global float4 \*y' .* to 16 bytes on {device}"):
        kernels.main.wide(y[1:-3], global_size=size // 4)
    assert y.get().sum() == host.sum() == size


def test_more_slices_than_there_are_sub_buffers(kernels, device):
    rows, one = device.zeros((300, 64)), device.array(np.ones(64, np.float32))
    for row in [*range(300), 0]:
        kernels.main.add(rows[row], one, row + 1, global_size=64)
    assert rows.get()[:, 63].tolist() == [2, *range(2, 301)]


def test_overlapping_slices_are_one_memory(kernels, device, any_version):
    expected = [value for at in range(0, 8, 2) for value in (10 * (at + 4), at + 4)]
    on_device, on_host = device.array(np.arange(12, dtype=np.int32)), np.arange(12, dtype=np.int32)
    for x in (on_device, on_host):
        kernels.main.relay(x[3:], x[4:], global_size=4, device=device)
    assert on_device.get().tolist() == on_host.tolist() == [0, 1, 2, *expected, 11]


def test_a_kernel_with_local_variables_takes_them_or_says_that_it_cannot(kernels, device, driver, any_version):
    x = device.array(np.arange(6, dtype=np.int32))
    if (driver, any_version) == ("pocl", "OpenCL 1.2"):
        with pytest.raises(ValueError, match=r"mirror: the argument '__global int \*to' overlaps .* of 128 bytes"):
            kernels.main.mirror(x[1:], x, global_size=4)
    else:
        kernels.main.mirror(x[1:], x, global_size=4)
        assert x.get().tolist() == [0, 3, 2, 1, 0, 5]


def test_a_view_may_run_backwards(kernels, device, any_version):
    view, out = np.arange(100, dtype=np.float32)[::-3], np.zeros(4, np.float32)
    kernels.main.gather(out, kernels.Strided(view), -3, global_size=4, device=device)
    assert out.tolist() == [99, 96, 93, 90]


def test_a_write_that_the_build_cannot_see_through_a_const_pointer_comes_back(kernels, device):
    on_device, on_host = device.zeros(4, np.int32), np.zeros(4, np.int32)
    for values in (on_device, on_host):
        kernels.main.hidden(values[1:], 4, global_size=1, device=device)
    assert on_device.get().tolist() == on_host.tolist() == [0, 0, 7, 0]
