"""A program that another release of clcbuild has compiled, and runs on its own runtime."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import errors

_NAMES = ("KernelError", "DeviceError")


class Foreign:
    """Stands for the program, or for one of its kernels or methods, so that it raises this package's errors."""

    def __init__(self, other: Any) -> None:
        self._other, self.__doc__ = other, other.__doc__

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            return _wrapped(self._other(*arguments, **keywords))
        except RuntimeError as error:
            for kind in type(error).__mro__:
                if kind.__name__ in _NAMES:
                    raise getattr(errors, kind.__name__)(*error.args) from error
            raise

    def __getattr__(self, name: str) -> Any:
        return _wrapped(getattr(self._other, name))

    def __getitem__(self, name: str) -> Any:
        return _wrapped(self._other[name])

    def __iter__(self) -> Iterator[str]:
        yield from self._other

    def __len__(self) -> int:
        return len(self._other)

    def __dir__(self) -> list[str]:
        return dir(self._other)

    def __repr__(self) -> str:
        return repr(self._other)

    def __reduce__(self) -> tuple[Any, ...]:
        return Foreign, (self._other,)


def _wrapped(value: Any) -> Any:
    return Foreign(value) if callable(value) or hasattr(type(value), "variant") else value
