"""Arrays in a stand-in's memory, as frameworks present them."""

import contextlib
import ctypes
import functools
import struct
import weakref
from types import ModuleType, SimpleNamespace

import numpy as np

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_DEVICE_TYPES = {"cuda": 2, "hip": 10}


class DeviceArray:
    """Its memory is freed as soon as it is dropped."""

    def __init__(self, driver, content, device=0, stream=None, offset=0):
        content = np.asarray(content)
        self.driver, self.device, self.stream = driver, device, stream
        start = driver.allocate(content.nbytes + offset + 1, device)
        weakref.finalize(self, self._freeing(start)).atexit = False
        self.address = start + offset
        memory = (ctypes.c_char * content.nbytes).from_address(self.address)
        self.view = np.frombuffer(memory, content.dtype).reshape(content.shape)
        """The memory as it is now, without waiting."""
        self.view[...] = content

    def _freeing(self, start):
        return functools.partial(self.driver.release, start)

    def get(self):
        """Waits for its own stream only."""
        self.driver.stream(self.stream, self.device).finish()
        return self.view.tolist()

    def fill_later(self, value):
        view = self.view
        self.driver.stream(self.stream, self.device).add(lambda: view.fill(value))


class InterfaceArray(DeviceArray):
    @property
    def __cuda_array_interface__(self):
        return self.view.__array_interface__ | {"version": 3, "stream": self.stream}


class DLPackArray(DeviceArray):
    """NumPy makes the capsule, and then the device is written into it."""

    def __dlpack_device__(self):
        return _DEVICE_TYPES[self.driver.kind], self.device

    def __dlpack__(self, *, stream=None, max_version=None, copy=None):
        # The standard forbids 0 on CUDA, and 1 and 2 on ROCm. PyTorch refuses 2 on both.
        assert stream not in ((0, 2) if self.driver.kind == "cuda" else (1, 2))
        self._make_ready(self.driver.stream(self.stream, self.device), stream)
        capsule = self.view.__dlpack__(max_version=max_version)
        name, start = (b"dltensor_versioned", 32) if max_version else (b"dltensor", 0)
        ctypes.memmove(capsule_pointer(capsule, name) + start + 8, struct.pack("=2i", *self.__dlpack_device__()), 8)
        return capsule

    def _make_ready(self, own, stream):
        if stream != -1:
            self.driver.make_wait(self.driver.stream(None if stream == 1 else stream, self.device), own, len(own.work))


class ManagedDLPackArray(DLPackArray):
    def __dlpack_device__(self):
        return 13, 0


class JaxArray(DLPackArray):
    """JAX has the host wait for None, and takes any number for a handle."""

    __module__ = "jaxlib._jax"

    def _make_ready(self, own, stream):
        assert stream != -1
        own.finish() if stream is None else super()._make_ready(own, stream)


class NumbaManagedArray(np.ndarray):
    """As Numba's managed and mapped arrays. Its slices and copies have the class, and not the attributes."""

    @classmethod
    def of(cls, array):
        managed = array.view.view(cls)
        managed.gpu_data = array
        return managed

    @property
    def __cuda_array_interface__(self):
        return self.gpu_data.__cuda_array_interface__


class OldDLPackArray(DLPackArray):
    def __dlpack__(self, stream=None):
        return super().__dlpack__(stream=stream)


class _PooledArray(DeviceArray):
    """Its memory is used again behind the work of the stream that it was made on, and of any in `streams`."""

    def _freeing(self, start):
        driver, streams = (
            self.driver,
            self.__dict__.setdefault("streams", {self.driver.stream(self.stream, self.device)}),
        )

        def free():
            for stream in streams:
                stream.finish()
            driver.release(start)

        return free


def cupy_like(driver, major=13):
    """A module with the part of CuPy that the runtime uses. Set its `current` to change the stream of `device`."""
    module = ModuleType("cupy")
    module.current, module.device, selected = 0, 0, [0]

    class ndarray(_PooledArray):
        def __getattr__(self, name):
            data = SimpleNamespace(ptr=self.address, device_id=self.device)
            return data if name == "data" else getattr(self.view, name)

    @contextlib.contextmanager
    def select(device_id):
        selected.append(device_id)
        yield
        selected.pop()

    def get_current_stream(device_id=-1):
        return SimpleNamespace(ptr=module.current * ((selected[-1] if device_id == -1 else device_id) == module.device))

    module.ndarray = ndarray
    module.cuda = SimpleNamespace(
        runtime=SimpleNamespace(is_hip=driver.kind == "hip"),
        Device=select,
        get_current_stream=get_current_stream if major >= 13 else lambda: get_current_stream(),
    )
    return module


def torch_like(driver):
    """The same for PyTorch on a GPU, with tensors of float32."""
    module = ModuleType("torch")
    module.current = 0

    class Float32:
        itemsize, is_complex = 4, False

        def __str__(self):
            return "torch.float32"

    class Tensor(_PooledArray):
        dtype, is_cpu, is_cuda, requires_grad, offset, version = Float32(), False, True, False, 0, 0
        shape = property(lambda self: self.view.shape)
        nbytes = property(lambda self: self.view.nbytes)

        def data_ptr(self):
            return self.address + 4 * self.offset

        def storage_offset(self):
            return self.offset

        def record_stream(self, stream):
            self.streams.add(driver.stream(stream.cuda_stream, self.device))

        def get_device(self):
            return self.device

        def is_contiguous(self):
            return self.view.flags.c_contiguous

        def stride(self):
            return tuple(step // 4 for step in self.view.strides)

        def is_conj(self):
            return False

        is_neg = is_conj

    def increment_version(tensor):
        tensor.version += 1

    module.Tensor = module.ndarray = Tensor
    module.is_grad_enabled = lambda: True
    module.version = SimpleNamespace(hip="6.4" if driver.kind == "hip" else None)
    module.autograd = SimpleNamespace(graph=SimpleNamespace(increment_version=increment_version))
    module._C = SimpleNamespace(_cuda_getCurrentRawStream=lambda index: module.current)
    module.cuda = SimpleNamespace(
        current_stream=lambda index: SimpleNamespace(cuda_stream=module._C._cuda_getCurrentRawStream(index))
    )
    return module
