"""Runs kernels on PoCL, an independent implementation of OpenCL, with the arguments that clcbuild takes."""

import functools
import warnings

import numpy as np
import pytest

from support.opencl import pyopencl_queue


def pocl_queue():
    return pyopencl_queue("pocl")


class Pocl:
    """A program. `Pocl(source).name(...)` launches a kernel and updates its arrays; scalars must be NumPy's."""

    def __init__(self, source, options=()):
        self._queue = pocl_queue()
        self._cl = cl = pytest.importorskip("pyopencl")
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            self._program = cl.Program(self._queue.context, source).build(list(options), cache_dir=False)

    def __getattr__(self, name):
        return functools.partial(self._launch, self._cl.Kernel(self._program, name))

    def _launch(self, kernel, *arguments, global_size, local_size=None, global_offset=None):
        cl = self._cl
        converted = [self._convert(argument) for argument in arguments]
        sizes = [None if size is None else tuple(np.atleast_1d(size).tolist()) for size in (global_size, local_size)]
        kernel(self._queue, *sizes, *converted, global_offset=global_offset)
        for argument, memory in zip(arguments, converted, strict=True):
            if isinstance(memory, cl.Image):
                region = (memory.width, max(memory.height, 1), max(memory.depth, 1))
                cl.enqueue_copy(self._queue, argument.array, memory, origin=(0, 0, 0), region=region)
            elif isinstance(memory, cl.Buffer):
                cl.enqueue_copy(self._queue, argument, memory)

    def _convert(self, argument):
        cl, context = self._cl, self._queue.context
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        match type(argument).__name__:
            case "ndarray":
                return cl.Buffer(context, flags, hostbuf=argument)
            case "Local":
                return cl.LocalMemory(argument.size)
            case "Sampler":
                addressing = getattr(cl.addressing_mode, argument.addressing.upper())
                return cl.Sampler(
                    context, argument.normalized, addressing, getattr(cl.filter_mode, argument.filter.upper())
                )
            case "Image":  # A 2D or 3D one, with its format named, and a last axis for the channels.
                order = getattr(cl.channel_order, argument.order)
                form = cl.ImageFormat(order, getattr(cl.channel_type, argument.type.upper()))
                return cl.create_image(context, flags, form, argument.array.shape[-2::-1], hostbuf=argument.array)
        return argument
