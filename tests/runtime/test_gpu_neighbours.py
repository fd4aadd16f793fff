"""Launches beside other users of a GPU: their contexts, their captures, their allocators and their kinds of array."""

import ctypes
import gc
import sys
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

from support.stand_ins.arrays import (
    DLPackArray,
    InterfaceArray,
    JaxArray,
    ManagedDLPackArray,
    NumbaManagedArray,
    cupy_like,
    torch_like,
)

SOURCE = """
kernel void add(global float *y, global const float *x) { y[get_global_id(0)] += x[get_global_id(0)]; }
kernel void from(global const float *x, global float *y) { *y += *x; }
kernel void stage(global float *y, local float *far) { far[20000] = 5; barrier(CLK_LOCAL_MEM_FENCE); *y += far[20000]; }
kernel void paint(write_only image1d_t image) { write_imagef(image, 0, 1); }
typedef struct { int id; double mass; } Particle;
kernel void masses(global const Particle *in) {}
"""
only_cuda = pytest.mark.parametrize("driver", [13000, 11080], indirect=True, ids=["cuda13", "cuda11"])


@pytest.fixture(scope="module")
def built(build):
    return build.package(SOURCE, targets=["nvptx:sm_80", "amdgcn:gfx1100"])


@pytest.fixture
def package(plug, driver, built):
    return plug(driver, built)


@pytest.fixture
def kernels(package):
    return package.main


@pytest.fixture
def install(driver, monkeypatch):
    def install(imitate, **keywords):
        module = imitate(driver, **keywords)
        monkeypatch.setitem(sys.modules, module.__name__, module)
        return module

    return install


def floats(*values):
    return np.array(values, np.float32)


def capture(driver):
    handle = driver.new_stream()
    driver.stream(handle).graph = []
    return handle


def replay(driver, handle):
    for operation in driver.stream(handle).graph:
        operation()


def test_a_slice_of_a_tensor_without_memory_is_refused(driver, kernels, install):
    y = install(torch_like).Tensor(driver, floats(1))
    kernels.add(y, y, global_size=1)
    driver.finish()
    y.address, y.offset = 0, 4
    with pytest.raises(ValueError, match="has no memory"):
        kernels.add(y, y, global_size=1)


def test_pytorch_is_told_of_each_write_to_a_tensor(driver, kernels, install):
    torch = install(torch_like)
    y, x = (torch.Tensor(driver, floats(1)) for _ in range(2))
    launch = kernels.add.prepare(y, x, global_size=1)
    assert y.version == 0
    for _ in range(2):
        launch()
        kernels.add(y, x, global_size=1)
        kernels.add(y, x, global_size=1, stream=driver.new_stream())
        kernels.paint(y, global_size=1)
    driver.finish()
    assert (y.version, x.version) == (8, 0)


@pytest.mark.parametrize("imitate", [torch_like, cupy_like])
def test_an_array_outlives_a_kernel_on_another_stream_than_it_was_made_on(driver, kernels, install, imitate):
    framework = install(imitate)
    framework.current = driver.new_stream()
    y = framework.ndarray(driver, floats(0), stream=framework.current)
    for _ in range(3):
        kernels.add(y, framework.ndarray(driver, floats(10)), global_size=1)
    assert y.get() == [30]


def test_cupys_arrays_are_let_go_in_batches_once_their_kernels_are_done(driver, kernels, install):
    cupy = install(cupy_like)
    cupy.current = driver.new_stream()
    y, x = cupy.ndarray(driver, floats(0), stream=cupy.current), cupy.ndarray(driver, floats(10))
    kernels.add.prepare(y, x, global_size=1)()
    alive, zero = weakref.ref(x), cupy.ndarray(driver, floats(0))
    del x
    for _ in range(257):
        kernels.add(y, zero, global_size=1)
    assert alive() is not None
    assert y.get() == [10]
    kernels.add(y, zero, global_size=1)
    assert (alive(), driver.calls[f"{driver.prefix}EventRecord"]) == (None, 1)


def test_a_tensor_from_a_side_stream_outlives_a_kernel_on_the_default_stream(driver, kernels, install):
    torch = install(torch_like)
    torch.current = driver.new_stream()
    y, x = torch.Tensor(driver, floats(0)), torch.Tensor(driver, floats(5), stream=torch.current)
    kernels.add(x, x, global_size=1)
    assert x.get() == [10]
    torch.current = 0
    for _ in range(2):
        kernels.add(y, y, global_size=1)
    kernels.add(y, x, global_size=1)
    del x
    gc.collect()
    assert y.get() == [10]


@pytest.mark.parametrize("major", [12, 13])
def test_cupy_gives_the_current_stream_of_the_arrays_device(driver, kernels, install, major):
    cupy = install(cupy_like, major=major)
    cupy.current, cupy.device = driver.new_stream(1), 1
    y = cupy.ndarray(driver, floats(1), device=1, stream=cupy.current)
    kernels.add(y, y, global_size=1)
    assert y.get() == [2]


def test_an_interface_without_a_stream_is_on_the_default_stream(driver, kernels):
    y, x = InterfaceArray(driver, floats(1), stream=driver.new_stream()), InterfaceArray(driver, floats(0))
    x.fill_later(10)
    kernels.add(y, x, global_size=1)
    x.fill_later(100)
    assert (x.get(), y.get()) == ([100], [11])


def test_numbas_managed_arrays_and_their_slices_run_on_their_gpu_and_stream(driver, kernels):
    memory = InterfaceArray(driver, floats(0, 0, 0), device=1, stream=driver.new_stream(1))
    managed = NumbaManagedArray.of(memory)
    memory.fill_later(1)
    kernels.add(managed, managed, global_size=1)
    kernels.add(managed[1:][1:], managed, global_size=1)
    assert memory.get() == [2, 1, 3]
    with pytest.raises(ValueError, match="is on cpu"):
        kernels.add(managed, managed.copy(), global_size=1)


@only_cuda
def test_numbas_own_classes_behave_as_their_imitations(driver, kernels):
    classes = pytest.importorskip("numba.cuda.cudadrv.devicearray")
    memory = InterfaceArray(driver, floats(0, 0))
    for kind in (classes.ManagedNDArray, classes.MappedNDArray):
        array = np.ndarray.view(memory.view, type=kind)
        array.device_setup(SimpleNamespace(device_ctypes_pointer=ctypes.c_void_p(memory.address)))
        memory.fill_later(1)
        kernels.add(array[1:], array, global_size=1, stream=driver.new_stream())
        driver.launches[-1].stream.finish()
        assert memory.view.tolist() == [1, 2]


@only_cuda
def test_managed_memory_is_found_by_its_address(driver, kernels):
    y, x = InterfaceArray(driver, floats(1), device=1), ManagedDLPackArray(driver, floats(10), device=1)
    kernels.add(y, x, global_size=1)
    assert y.get() == [11]


def test_a_producer_with_only_dlpack_sees_the_result_on_its_own_stream(driver, kernels):
    y, x = (DLPackArray(driver, floats(1), stream=driver.new_stream()) for _ in range(2))
    kernels.add(y, x, global_size=1)
    x.fill_later(100)
    assert (x.get(), y.get()) == ([100], [2])


def test_a_call_does_not_wait_for_an_immutable_array_or_with_a_stream(driver, kernels):
    y = InterfaceArray(driver, floats(1))
    kernels.add(y, JaxArray(driver, floats(1)), global_size=1)
    kernels.add(y, DLPackArray(driver, floats(1)), global_size=1, stream=0)
    assert (y.view[0], y.get()) == (1, [3])


@pytest.mark.parametrize("named_by", ["keyword", "array"])
@pytest.mark.parametrize("kind", [JaxArray, DLPackArray])
def test_a_dlpack_producer_is_kept_out_of_a_capture(driver, kernels, kind, named_by):
    stream = capture(driver)
    y = InterfaceArray(driver, floats(1), stream=stream if named_by == "array" else None)
    x = kind(driver, floats(10), stream=driver.new_stream() if kind is JaxArray else stream)
    x.fill_later(20)
    kernels["from"](x, y, global_size=1, stream=stream if named_by == "keyword" else None)
    assert y.view[0] == 1
    replay(driver, stream)
    assert y.view[0] == 21


def test_the_streams_of_one_capture_get_edges_both_ways(driver, kernels):
    y, x = (InterfaceArray(driver, floats(1), stream=capture(driver)) for _ in range(2))
    x.fill_later(10)
    kernels.add(y, x, global_size=1)
    for stream in (y.stream, x.stream):
        y.view[0] = x.view[0] = 1
        replay(driver, stream)
        assert y.view[0] == 11


def test_records_on_a_gpu_are_compared_with_the_struct(driver, kernels, install):
    for kind in (InterfaceArray, install(cupy_like).ndarray):
        kernels.masses(kind(driver, np.zeros(2, np.dtype("i4, f8", align=True))), global_size=1)
        for wrong in ("i4, f8", "f8, i8", "f8"):
            with pytest.raises(TypeError, match="must hold records of 16 bytes"):
                kernels.masses(kind(driver, np.zeros(2, wrong)), global_size=1)


@only_cuda
def test_a_kernel_runs_in_the_threads_context_if_that_is_on_its_device(driver, package, install):
    y = install(torch_like).Tensor(driver, floats(0))
    own, elsewhere, primary = driver.new_context(), driver.new_context(1), driver.primary[0]
    for current, expected in ((own, own), (own, own), (elsewhere, primary), (None, primary), (own, own)):
        driver.thread.foreign = current
        package.main.stage(y, package.Local(80004), global_size=1)
        assert driver.launches[-1].stream is expected.default_stream
        assert driver.thread.foreign is current
        driver.finish()
    assert y.get() == [25]
    assert driver.calls["cuModuleLoadData"] == 2


@only_cuda
def test_a_kernel_runs_in_its_streams_context_and_waits_for_streams_of_others(driver, kernels):
    driver.thread.device = 0
    y = InterfaceArray(driver, floats(0), stream=driver.new_stream(context=driver.new_context()))
    x = InterfaceArray(driver, floats(0), stream=driver.new_stream())
    x.fill_later(10)
    kernels.add(y, x, global_size=1)
    x.fill_later(100)
    assert (x.get(), y.get(), driver.selected) == ([100], [10], 0)


@only_cuda
@pytest.mark.parametrize("restarted", [False, True])
def test_launches_go_on_after_the_primary_context_is_reset(driver, kernels, install, restarted):
    torch, driver.thread.device = install(torch_like), 0
    for _ in range(2):
        y, x = torch.Tensor(driver, floats(1)), InterfaceArray(driver, floats(10))
        kernels.add(y, y, global_size=1)
        kernels.add(y, x, global_size=1)
        kernels.add(y, y, global_size=1)
        assert y.get() == [24]
        driver.reset()
        if restarted:
            driver.activate()
