"""A launch on a CUDA or HIP device that the host waits for, because it has host arrays or prints."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

from .arguments import Call
from .gpu_context import Context, GpuContexts
from .gpu_memory import GpuMemory, LaunchMemory
from .memory import Memory
from .staging import borrowed, staged

#: Takes a call's values, and the address of the kernel's printf buffer.
Enqueue = Callable[[Sequence[Any], int], None]


def launch_and_wait(
    kernel: str, prints: bool, gpu: GpuContexts, context: Context, stream: int, call: Call, enqueue: Enqueue
) -> None:
    """Copy host arrays in, and then bring back what the kernel wrote and printed. The context must be current."""
    memory = LaunchMemory(GpuMemory.of(gpu, context), stream)
    with staged(kernel, call, memory) as values:

        def run(printf_buffer: int) -> None:
            try:
                enqueue(values, printf_buffer)
            finally:
                gpu.library.call("synchronize", stream)

        if prints:
            _run_printing(kernel, memory, run)
        else:
            run(0)


def _run_printing(kernel: str, memory: Memory, run: Callable[[int], None]) -> None:
    from .printf import Buffer

    buffer = Buffer()
    with borrowed(memory, buffer.size) as address:

        def read(offset: int, size: int) -> bytes:
            content = ctypes.create_string_buffer(size)
            if size:
                memory.download(ctypes.addressof(content), address + offset, size)
            return content.raw

        header = ctypes.create_string_buffer(buffer.header)
        memory.upload(address, ctypes.addressof(header), len(buffer.header))
        run(address)
        buffer.show(kernel, read)
