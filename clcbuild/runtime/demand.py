"""What a package's devices must know where code is compiled on demand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .errors import DeviceError

#: `clcbuild.on_demand.asking`, which only an installed clcbuild has.
Compiler = Any


class Demand:
    """As it stands, any device can be compiled for."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler

    def serves(self, kind: str) -> bool:
        """Whether devices of this kind are usable, with no binary for them."""
        return True

    def can_compile(self) -> bool:
        return True

    def all_kinds(self) -> list[str]:
        """Those that an installed driver is for."""
        return self._compiler.ask("installation")["kinds"]  # type: ignore[no-any-return]

    def archs(self, kind: str) -> Sequence[str]:
        """For a driver whose devices depend on what was built: those that count as built."""
        return ()

    def archs_named(self, kind: str, name: str) -> Sequence[str]:
        """For such a driver: the arch of this name, or without a name the usual ones."""
        answer = self._compiler.ask("archs", kind, name)
        if "problem" in answer:
            raise DeviceError(f"cannot use {kind}:{name}: {answer['problem']}")
        return answer["archs"]  # type: ignore[no-any-return]
