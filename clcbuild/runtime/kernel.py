"""A kernel, as users call it."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .arrays import Found
from .binaries import fitting
from .compiled import Compiled, Notices
from .devices import PreparingLauncher, prepared
from .ranges import sizes

_REMEMBERED_CALLS = 1024


class KernelBase:
    """All but the call, which the stubs declare for each kernel."""

    def __init__(self, program: object, compiled: Compiled, defines: Mapping[str, Any]) -> None:
        self.signature = compiled.signature
        self.__name__, self.__doc__ = compiled.signature.name, compiled.declaration
        self._program, self._compiled, self._binaries = program, compiled, compiled.binaries
        self._defines = defines

    def __repr__(self) -> str:
        return f"<{self.__doc__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self._program, self.__name__)

    def dtype(self, parameter: str) -> Any:
        """The NumPy dtype of the parameter of this name, or of what it points to. A struct's has its padding."""
        from .records import numpy_dtype

        for each in self._compiled.parameters:
            if each.name == parameter:
                return numpy_dtype(self._compiled.title, each)
        raise KeyError(f"{self.__doc__} has no parameter {parameter!r}")

    def binary(self, spec: str) -> bytes:
        """The loadable image that holds this kernel, for a spec of the form `TARGET` or `TARGET:ARCH`."""
        title = self._compiled.title
        binaries = [each for each in self._compiled.variant.binaries_for(spec) if self.signature.name in each.kernels]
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
        device: str | None = None,
        stream: Any = None,
    ) -> None:
        """Run `global_size` work-items in groups of `local_size`, on `device` or else where the arrays live."""
        compiled = self._compiled
        packed, arrays, facts = compiled.read(arguments, self._defines, stream)
        try:
            # 4.0 equals 4 and must not find its entry, so only integers are keys as they are.
            key = (
                facts,
                global_size if type(global_size) is int else sizes("", global_size),
                local_size if local_size is None or type(local_size) is int else sizes("", local_size),
                global_offset if global_offset is None else sizes("", global_offset),
                device,
            )
            direct = compiled.checked.get(key)
        except TypeError:  # The check says what is wrong.
            direct = None
        if direct is None:
            call = compiled.call(packed, facts)
            launcher, work, direct = compiled.check(call, arrays, global_size, local_size, global_offset, device)
            if direct is None:
                if work is not None:
                    _announce(compiled.notices(arrays), arrays)
                    launcher.launch(call, work, call.stream)
                return
            if len(compiled.checked) >= _REMEMBERED_CALLS:
                compiled.checked.clear()
            compiled.checked[key] = direct
        launch, stream, notices, keep = direct
        if notices:
            _announce(notices, arrays)
        launch(packed, stream)
        if keep:
            keep(arrays)

    def prepare(
        self,
        /,
        *arguments: Any,
        global_size: Any,
        local_size: Any = None,
        global_offset: Any = None,
        device: str | None = None,
        stream: Any = None,
    ) -> Callable[[], None]:
        """Check a call once, and return a function that launches it. It keeps the arrays and the current stream."""
        packed, arrays, facts = self._compiled.read(arguments, self._defines, stream)
        call = self._compiled.call(packed, facts)
        launcher, work, direct = self._compiled.check(call, arrays, global_size, local_size, global_offset, device)
        if work is None:
            return lambda: None
        launch: Callable[[], None]
        if direct is not None:
            launch = prepared(direct[0], packed, direct[1], call)
        elif isinstance(launcher, PreparingLauncher):
            launch = launcher.prepare(call, work, call.stream)
        else:
            launch = functools.partial(launcher.launch, call, work, call.stream)
        notices, keep = self._compiled.notices(arrays), direct[3] if direct else None
        if not (notices or keep):
            return launch

        def launch_and_tell() -> None:
            _announce(notices, arrays)
            launch()
            if keep:
                keep(arrays)

        return launch_and_tell


def _announce(notices: Notices, arrays: Sequence[Found]) -> None:
    for number, notice in notices:
        notice(arrays[number][0])
