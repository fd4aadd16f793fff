"""A kernel, as users call it."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

from .abi import Signature
from .arrays import remember
from .binaries import Binary, fitting
from .compiled import Compiled
from .routes import ARRAYS, Direct
from .tracing import DYNAMO, Traced, is_traced

if TYPE_CHECKING:
    from .choosing import Chooser


class KernelBase:
    """All but the call, which the stubs declare for each kernel."""

    def __init__(self, program: object, compiled: Compiled | Chooser, defines: Mapping[str, Any]) -> None:
        self.__name__, self.__doc__ = compiled.name, compiled.declaration
        self._program, self._defines = program, defines
        self._compiled = compiled
        self._checked: dict[tuple[Any, ...], Direct] = {}
        """`Compiled.checked` for the devices that compile the run-time defines in."""

    @property
    def signature(self) -> Signature:
        """Its name and parameters."""
        return self._only.signature

    @property
    def _only(self) -> Compiled:
        return self._compiled.only()

    @property
    def _binaries(self) -> list[Binary]:
        return self._only.binaries

    def _with(self, compiled: Compiled | Chooser, defines: Mapping[str, Any]) -> Self:
        """The kernel of a variant that was chosen, or with other run-time defines."""
        return type(self)(self._program, compiled, defines)

    def __repr__(self) -> str:
        return f"<{self.__doc__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self._program, self.__name__)

    def dtype(self, parameter: str) -> Any:
        """The NumPy dtype of the parameter of this name, or of what it points to. A struct's has its padding."""
        from .records import numpy_dtype

        for each in self._only.parameters:
            if each.name == parameter:
                return numpy_dtype(self._compiled.title, each)
        raise KeyError(f"{self.__doc__} has no parameter {parameter!r}")

    def max_work_group_size(self, device: Any) -> int:
        """The most work-items that a group of this kernel can have on a `Device`, or on the device of this name."""
        compiled = self._only
        limits = compiled.launcher(compiled.name_of(device), self._defines)[0].limits
        return math.prod(limits.required) if limits.required else limits.items

    def torch_operator(self, /, *arguments: Any, **keywords: Any) -> tuple[Any, tuple[Any, ...]]:
        """The operator that stands for a call in PyTorch's graphs, and its arguments, as `opcheck` takes them."""
        from .torch_calls import as_operator

        return as_operator(self, arguments, keywords)

    def binary(self, spec: str) -> bytes:
        """The loadable image that holds this kernel, for a spec of the form `TARGET` or `TARGET:ARCH`."""
        title = self._compiled.title
        binaries = [each for each in self._only.variant.binaries_for(spec) if self.signature.name in each.kernels]
        target, _, arch = spec.partition(":")
        for binary in fitting(binaries, target, arch):
            if binary.kernels[self.signature.name].get("needs_source"):
                raise KeyError(f"{title} needs more than the plain signature of {spec} can carry")
            return binary.read()
        raise KeyError(f"{title} was not built for {spec}; it was for: {', '.join(each.spec for each in binaries)}")


class Kernel(KernelBase):
    """One `__kernel` function. Its `__doc__` is its OpenCL declaration."""

    def __call__(
        self,
        /,
        *arguments: Any,
        global_size: Any,
        local_size: Any = None,
        global_offset: Any = None,
        device: Any = None,
        stream: Any = None,
        **named: Any,
    ) -> None:
        """Run `global_size` work-items in groups of `local_size`, on `device` or else where the arrays live."""
        if DYNAMO in sys.modules and is_traced():
            return self._trace(arguments, named, global_size, local_size, global_offset, device, stream)
        compiled: Compiled = self._compiled  # type: ignore[assignment]
        if named or compiled.chooses:
            compiled, arguments = compiled.resolve(arguments, named)
        read = compiled.read
        try:
            packed, arrays, key = read(arguments, self._defines, stream, global_size, local_size, global_offset, device)
        except Traced:
            kernel = self._with(compiled, self._defines)
            return kernel._trace(arguments, {}, global_size, local_size, global_offset, device, stream)
        try:
            direct = compiled.checked.get(key) or self._checked.get((compiled, key))
        except TypeError:  # The check says what is wrong with the device.
            direct = None
        if direct is None:
            call = compiled.call(packed, key)
            route = compiled.check(call, arrays, self._defines, global_size, local_size, global_offset, device)
            if any(traits.is_placed_by_address for *_, traits in arrays):  # The next may be on another GPU.
                return route.launch(call, arrays)
            direct = route.direct(call, compiled.block)
            if route.is_specialised:
                remember(self._checked, (compiled, key), direct)
            else:
                remember(compiled.checked, key, direct)
        launch, stream = direct
        return launch(packed, arrays if stream is ARRAYS else stream)

    def prepare(
        self,
        /,
        *arguments: Any,
        global_size: Any,
        local_size: Any = None,
        global_offset: Any = None,
        device: Any = None,
        stream: Any = None,
        **named: Any,
    ) -> Callable[[], None]:
        """Check a call once, and return a function that launches it. It keeps the arrays and the current stream."""
        compiled, arguments = self._compiled.resolve(arguments, named)
        packed, arrays, facts = compiled.read(arguments, self._defines, stream)
        call = compiled.call(packed, facts)
        route = compiled.check(call, arrays, self._defines, global_size, local_size, global_offset, device)
        return route.prepare(call, packed, arrays)

    def jax(
        self,
        /,
        *arguments: Any,
        global_size: Any,
        local_size: Any = None,
        global_offset: Any = None,
        device: Any = None,
        **named: Any,
    ) -> Any:
        """The call as a pure function for JAX. It returns the new values of what the kernel writes: one, or a tuple.

        A pointer that the kernel writes takes an array, or a `jax.ShapeDtypeStruct` for a fresh one.
        """
        from .jax_calls import call

        compiled, arguments = self._compiled.resolve(arguments, named)
        return call(self._with(compiled, self._defines), arguments, (global_size, local_size, global_offset), device)

    def _trace(self, arguments: tuple[Any, ...], named: dict[str, Any], *keywords: Any) -> None:
        from .torch_calls import launch

        launch(self, arguments, named, keywords, {})
