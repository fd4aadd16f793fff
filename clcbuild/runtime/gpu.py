"""The base classes of a driver for a library that works as CUDA's and HIP's do."""

from __future__ import annotations

import ctypes
import functools
from abc import abstractmethod
from collections.abc import Sequence
from ctypes import c_size_t, c_void_p
from typing import TYPE_CHECKING, ClassVar

from .abi import Signature
from .arrays import PER_THREAD_STREAM
from .binaries import Binary
from .errors import BinaryRefused, DeviceError
from .gpu_context import Context, GpuContexts
from .gpu_launch import GpuLauncher
from .gpu_library import Library

if TYPE_CHECKING:
    from .gpu_memory import GpuMemory
    from .memory import Properties

__all__ = ["Gpu", "Library"]

_POINTER_DEVICE_ORDINAL = 9  # For both vendors.


class Gpu(GpuContexts):
    """One device. Opening it costs little: its context starts with the first kernel."""

    description: str
    spec: str
    queries: ClassVar[tuple[int, int, int]]
    """The numbers of its attributes for compute units, the most work-items in a group, and the sub-group size."""

    def __init__(self, library: Library, ordinal: int) -> None:
        super().__init__(library, ordinal)
        self.handle = library.ask("device", ordinal)
        name = ctypes.create_string_buffer(256)
        library.call("device_name", name, len(name), self.handle)
        self.product = name.value.decode(errors="replace")
        self._memory: GpuMemory | None = None

    @abstractmethod
    def choose(self, binaries: Sequence[Binary]) -> Binary | None: ...

    def explain_refusal(self, image: bytes) -> str:
        """What the driver has to say about an image that it does not load."""
        return ""

    def attribute(self, number: int) -> int:
        return self.library.ask("device_attribute", number, self.handle)

    @functools.cached_property
    def memory_bytes(self) -> int:
        return self.library.ask("total_memory", self.handle, kind=c_size_t)

    def properties(self) -> Properties:
        from .memory import Properties, Rank

        units, items, lanes = map(self.attribute, self.queries)
        return Properties(Rank.NATIVE_GPU, units, self.memory_bytes, self.local_memory, items, lanes)

    def memory(self) -> GpuMemory:
        """That of `context`, where the frameworks' arrays are too."""
        memory = self._memory
        if memory is None or self.library.forked or not memory.context.is_alive():
            from .gpu_memory import GpuMemory

            memory = self._memory = GpuMemory.of(self, self._own_context())
        return memory

    def owns(self, address: int) -> bool:
        try:
            return self.library.ask("pointer_attribute", _POINTER_DEVICE_ORDINAL, address) == self.ordinal
        except DeviceError:
            if self.library.forked:
                raise
            return False

    def fetch(self, host: int, address: int, size: int, stream: int) -> None:
        """Copy bytes to the host behind the work on another library's stream, and wait for them."""
        with self.library.current(self.context_for(stream).handle):
            try:
                self.library.call("download", host, address, size, stream)
            finally:
                self.library.call("synchronize", stream)

    def is_capturing(self, stream: int) -> bool:
        # The per-thread stream exists only in a context.
        exists = self.library.identity() is not None if stream == PER_THREAD_STREAM else stream > 0
        return exists and self.library.is_capturing(stream)

    def load(self, binary: Binary, signature: Signature) -> GpuLauncher:
        load = functools.partial(self._load_function, binary, signature.name)
        return GpuLauncher(self, load, signature, binary.kernels[signature.name])

    def _load_function(self, binary: Binary, name: str, context: Context) -> int:
        if binary.path not in context.modules:
            image = binary.read()  # Bytes end in a hidden zero, which PTX needs.
            try:
                module = self.library.ask("load_module", image, kind=c_void_p)
            except DeviceError as error:
                raise BinaryRefused(f"{error}{self.explain_refusal(image)}") from None
            # HIP reads the image for as long as the module lives.
            context.modules.setdefault(binary.path, (module, image))
        module, _ = context.modules[binary.path]
        return self.library.ask("get_function", module, name.encode(), kind=c_void_p)
