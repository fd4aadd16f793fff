"""Reads PyTorch's and CuPy's arrays directly: the protocols cost more, and do not tell the current stream."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from .arrays import PER_THREAD_STREAM, Found, Traits, added_element, remember, traits
from .dtypes import torch_element
from .interchange import read_typestr
from .tracing import STAND_INS, Traced

NEEDS_GRADIENT = "requires a gradient, which a kernel does not record; pass tensor.detach()"
_NO_FORWARD_MODE = SimpleNamespace(_current_level=-1)


def reader_for(kind: type) -> Callable[[Any], Found] | None:
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if issubclass(kind, getattr(torch, "Tensor", ())):
        return _read_stand_in if kind.__name__ in STAND_INS else _Torch(torch).read
    if issubclass(kind, getattr(cupy, "ndarray", ())):
        return _CuPy(cupy).read
    if issubclass(kind, getattr(sys.modules.get("pyopencl.array"), "Array", ())):
        return _pyopencl_reader()
    return _read_another_packages if hasattr(kind, "_clcbuild_array_1") else None


def _read_stand_in(tensor: Any) -> Found:
    raise Traced


def _pyopencl_reader() -> Callable[[Any], Found]:
    try:
        return importlib.import_module(".driver_opencl", __package__).read_pyopencl  # type: ignore[no-any-return]
    except ModuleNotFoundError:
        raise TypeError("""is PyOpenCL's; add "opencl" to the targets in [tool.clcbuild]""") from None


def _read_another_packages(array: Any) -> Found:
    """A `DeviceArray` of another copy of this runtime."""
    owner, address, size, shape, element, device, stream, record = array._clcbuild_array_1()
    return owner, address, traits(size, shape, element, True, device, stream, True, record=record)


class _Torch:
    def __init__(self, torch: Any) -> None:
        self._torch, self._records_gradients = torch, torch.is_grad_enabled
        self._stream: Callable[[int], int] = getattr(torch._C, "_cuda_getCurrentRawStream", None) or (
            lambda index: torch.cuda.current_stream(index).cuda_stream
        )
        self._known: dict[tuple[Any, ...], tuple[Traits, int, bool, Any]] = {}
        self._has_other_streams = False
        # These are private, and cost a fraction of the public ways to ask. Without one, its check is left out.
        self._count_modes = getattr(torch._C, "_len_torch_dispatch_stack", int)
        self._is_jit_tracing = getattr(torch._C, "_is_tracing", bool)
        forward_mode: Any = getattr(torch.autograd, "forward_ad", None)
        self._forward_mode = forward_mode if hasattr(forward_mode, "_current_level") else _NO_FORWARD_MODE

    def read(self, tensor: Any) -> Found:
        if tensor.requires_grad and self._records_gradients():
            raise ValueError(NEEDS_GRADIENT)
        if self._count_modes() or self._forward_mode._current_level >= 0:
            self._check_watchers(tensor)
        if tensor.is_cpu:
            index = stream = None
        elif tensor.is_cuda:
            stream = self._stream(index := tensor.get_device())
        else:
            raise TypeError(f"must be on the CPU or on a CUDA or HIP device, not on {tensor.device}")
        try:
            address = tensor.data_ptr()
            key = tensor.dtype, tensor.shape, index, stream, tensor.is_contiguous() or tensor.stride()
        except RuntimeError as error:
            raise TypeError(f"must be a dense tensor: {error}") from None
        its_traits, itemsize, is_complex, current = self._known.get(key) or self._describe(tensor, key)
        if tensor.is_neg() or (is_complex and tensor.is_conj()):
            raise ValueError("has a pending conjugation or negation; pass tensor.resolve_conj().resolve_neg()")
        # A subclass that wraps other tensors has none, nor has a tensor whose storage was freed.
        if address == tensor.storage_offset() * itemsize and tensor.nbytes:
            raise ValueError("has no memory")
        if current is not None and self._has_other_streams:
            tensor.record_stream(current)  # The allocator knows only the stream that it was made on.
        return tensor, address, its_traits

    def _check_watchers(self, tensor: Any) -> None:
        """These follow the operations on real tensors, and would miss a launch without a word."""
        if self._torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
            raise ValueError(NEEDS_GRADIENT)
        proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
        if proxies and proxies.get_proxy_mode():  # That of make_fx.
            raise Traced

    def _describe(self, tensor: Any, key: tuple[Any, ...]) -> tuple[Traits, int, bool, Any]:
        if self._is_jit_tracing():  # Its shapes are made of new tensors, so none is ever known.
            raise TypeError("is being traced by torch.jit.trace, which cannot record a kernel; use torch.export")
        torch, (dtype, shape, index, stream, _) = self._torch, key
        place = () if index is None else (f"{'hip' if torch.version.hip else 'cuda'}:{index}", stream, True)
        notice = torch.autograd.graph.increment_version
        strides = () if tensor.is_contiguous() else tuple(step * dtype.itemsize for step in tensor.stride())
        fields = tensor.nbytes, tuple(shape), torch_element(dtype), True, *place
        its_traits = Traits(*fields, on_write=notice, strides=strides)
        self._has_other_streams |= bool(stream)
        known = (
            its_traits,
            dtype.itemsize,
            dtype.is_complex,
            None if index is None else torch.cuda.current_stream(index),
        )
        remember(self._known, key, known)
        return known


class _CuPy:
    def __init__(self, cupy: Any) -> None:
        self._gpu = "hip" if cupy.cuda.runtime.is_hip else "cuda"
        self._cuda, self._stream = cupy.cuda, cupy.cuda.get_current_stream
        try:
            self._stream(-1)
        except TypeError:
            self._stream = self._stream_before_13
        self._known: dict[tuple[Any, ...], Traits] = {}

    def _stream_before_13(self, index: int) -> Any:
        with self._cuda.Device(index):
            return self._cuda.get_current_stream()

    def read(self, array: Any) -> Found:
        data, strides = array.data, () if array.flags.c_contiguous else array.strides
        stream = self._stream(data.device_id)
        key = array.dtype, array.shape, data.device_id, stream.ptr, type(stream), strides
        return (array, stream), data.ptr, self._known.get(key) or self._describe(array, key)

    def _describe(self, array: Any, key: tuple[Any, ...]) -> Traits:
        dtype, shape, index, stream, kind, strides = key
        element = added_element(dtype) or read_typestr(dtype.str, dtype.descr)[0]
        record = dtype if dtype.names else None
        # The pool knows only the stream that an array was made on, and cannot be told of another.
        pooled = stream in (0, PER_THREAD_STREAM)
        fields = array.nbytes, shape, element, True, f"{self._gpu}:{index}", stream, pooled
        its_traits = traits(*fields, owns_stream=kind.__name__ != "ExternalStream", record=record, strides=strides)
        remember(self._known, key, its_traits)
        return its_traits
