"""The types that the generated stubs use."""

from collections.abc import Sequence
from typing import Any, Protocol, SupportsIndex, TypeAlias


class _Buffer(Protocol):
    def __buffer__(self, flags: int, /) -> memoryview: ...


class _DLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


class _CudaArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> Any: ...


class _NumPy(Protocol):
    @property
    def __array_interface__(self) -> Any: ...


class Shaped(Protocol):
    """A `jax.ShapeDtypeStruct`."""

    @property
    def shape(self) -> Any: ...
    @property
    def dtype(self) -> Any: ...


Array: TypeAlias = _Buffer | _DLPack | _CudaArray | _NumPy
Size: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
