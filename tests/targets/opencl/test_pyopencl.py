"""PyOpenCL's arrays are taken as they are: in their context, on their queue, and in the order of their events."""

import time
import weakref
from pathlib import Path

import numpy as np
import pytest

from support.building import import_package
from support.opencl import pyopencl_queue
from support.projects import CPU

cl = pytest.importorskip("pyopencl")
arrays = pytest.importorskip("pyopencl.array")
tools = pytest.importorskip("pyopencl.tools")
VALUES = np.arange(128, dtype=np.float32)


@pytest.fixture
def queue(driver):
    return pyopencl_queue(driver)


def on(queue, values=VALUES, **keywords):
    return arrays.to_device(queue, values, **keywords)


@pytest.mark.parametrize("allocator", ["none", "pool", "shared"])
def test_arrays_and_their_slices(kernels, queue, allocator):
    made = {
        "none": lambda: None,
        "pool": lambda: tools.MemoryPool(tools.ImmediateAllocator(queue)),
        "shared": lambda: tools.SVMAllocator(queue.context, queue=queue),
    }[allocator]()
    y, expected = on(queue, allocator=made), VALUES.copy()
    for round, (to, source) in enumerate([(0, 0), (0, 0), (32, 0), (3, 32), (0, 5), (0, 0)]):
        x = on(queue, VALUES + round, allocator=made)
        kernels.main.add(y[to : to + 64], x[source : source + 64], 2, global_size=64)
        expected[to : to + 64] += 2 * (VALUES + round)[source : source + 64]
        del x  # The next one may get its handle.
    assert (y.get() == expected).all()


def test_a_device_copies_them_through_the_host(device, queue):
    copy = device.array(on(queue))
    copy[:2].set(on(queue)[5:7])
    assert copy.get().tolist() == [5, 6, *VALUES[2:]]


def test_an_array_in_a_sub_buffer_and_a_view_with_gaps(kernels, queue):
    part = arrays.Array(queue, 96, np.float32, data=on(queue).data.get_sub_region(128, 384))
    out = on(queue)
    kernels.main.gather(out, kernels.Strided(part[32::2]), 2, global_size=4)
    assert out.get()[:4].tolist() == [64, 66, 68, 70]
    cells = on(queue, np.zeros((4, 3), np.int32))
    kernels.main.count(kernels.Strided(cells[:, 1]), 3, global_size=(1, 4))
    assert cells.get().tolist() == [[0, 1, 0]] * 4
    with pytest.raises(ValueError, match=r"the argument '.*view' must be C-contiguous"):
        kernels.main.gather(out, part[::2], 2, global_size=4)


@pytest.mark.parametrize("way", ["same queue", "other queue", "out of order"])
def test_a_launch_waits_for_events_and_leaves_its_own(kernels, queue, way):
    properties = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE * (way == "out of order")
    own, third = cl.CommandQueue(queue.context, properties=properties), cl.CommandQueue(queue.context)
    y, x = on(own), on(queue if way == "other queue" else own)
    gate = cl.UserEvent(queue.context)
    try:
        x.add_event(cl.enqueue_fill_buffer(third, x.data, np.float32(5), 0, x.nbytes, wait_for=[gate]))
        kernels.main.add(y, x, 1, global_size=64)
        own.flush(), third.flush()
        time.sleep(0.05)  # Time for the kernel to run too early.
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert y.events
    assert (y.get(cl.CommandQueue(queue.context))[:64] == VALUES[:64] + 5).all()


def test_stream_names_a_queue_and_device_has_host_arrays_copied(kernels, device, queue):
    y = on(queue).with_queue(None)
    with pytest.raises(ValueError, match=r"add: the argument '.*y' has no queue"):
        kernels.main.add(y, y, 1, global_size=64)
    kernels.main.add(y, VALUES, 1, global_size=64, stream=queue, device=device)
    assert (y.get(queue)[:64] == 2 * VALUES[:64]).all()
    for wrong in (12345, queue.context):
        with pytest.raises(TypeError, match=r"add: .*stream must be"):
            kernels.main.add(y, y, 1, global_size=64, stream=wrong)


def test_an_array_is_not_kept_alive_and_may_get_another_buffer(kernels, queue):
    y, other, x = on(queue), on(queue, -VALUES), on(queue)
    kernels.main.add(y, x, 1, global_size=64)
    y.base_data, other.base_data = other.base_data, y.base_data
    kernels.main.add(y, x, 1, global_size=64)
    assert (y.get()[1], other.get()[1]) == (0, 2)
    alive = weakref.ref(x)
    del x
    assert alive() is None


def test_a_sub_device_becomes_a_device(kernels):
    whole = pyopencl_queue("intel").device  # PoCL's queues name the whole device.
    (part, *_) = whole.create_sub_devices([cl.device_partition_property.EQUALLY, 1])
    package, context = import_package(Path(kernels.__file__).parent), cl.Context([part])
    before, y = len(package.devices()), on(cl.CommandQueue(context))
    package.main.add(y, y, 1, global_size=64)
    assert (y.get()[1], len(package.devices())) == (2, before + 1)


def test_arrays_of_two_contexts_are_refused(kernels, device, queue):
    with pytest.raises(ValueError, match=r"add: the argument '.*x' is in another OpenCL context"):
        kernels.main.add(on(queue), device.zeros(64), 1, global_size=64)


def test_a_package_without_the_target_says_what_to_add(build):
    y = on(pyopencl_queue("pocl"))
    with pytest.raises(TypeError, match='add "opencl" to the targets'):
        build("kernel void k(global float *y) {}", targets=[CPU]).k(y, global_size=1)
