"""Loads and calls CUDA's or HIP's library: they have the same calls under different names."""

from __future__ import annotations

import ctypes
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from ctypes import byref, c_char_p, c_int, c_size_t, c_ubyte, c_uint, c_uint64, c_ushort, c_void_p
from typing import Any, ClassVar

from .errors import DeviceError, OutOfMemory

#: The parameters of each shared call. All return a status, which is 0 for success.
_PARAMETERS: dict[str, tuple[Any, ...]] = {
    "init": (c_uint,),
    "version": (c_void_p,),
    "device_count": (c_void_p,),
    "device": (c_void_p, c_int),
    "device_name": (c_void_p, c_int, c_int),
    "device_attribute": (c_void_p, c_int, c_int),
    "total_memory": (c_void_p, c_int),
    "pointer_attribute": (c_void_p, c_int, c_void_p),
    "load_module": (c_void_p, c_char_p),
    "get_function": (c_void_p, c_void_p, c_char_p),
    "function_attribute": (c_void_p, c_int, c_void_p),
    "allocate": (c_void_p, c_size_t),
    "free": (c_void_p,),
    "upload": (c_void_p, c_void_p, c_size_t, c_void_p),
    "download": (c_void_p, c_void_p, c_size_t, c_void_p),
    "copy": (c_void_p, c_void_p, c_size_t, c_void_p),
    "fill_8": (c_void_p, c_ubyte, c_size_t, c_void_p),
    "fill_16": (c_void_p, c_ushort, c_size_t, c_void_p),
    "fill_32": (c_void_p, c_uint, c_size_t, c_void_p),
    "synchronize": (c_void_p,),
    "synchronize_all": (),
    "capture_status": (c_void_p, c_void_p),
    "exchange_capture_mode": (c_void_p,),
    "create_event": (c_void_p, c_uint),
    "record_event": (c_void_p, c_void_p),
    "wait_for_event": (c_void_p, c_void_p, c_uint),
    "query_event": (c_void_p,),
    "synchronize_event": (c_void_p,),
    "elapsed_time": (c_void_p, c_void_p, c_void_p),
}

_OUT_OF_MEMORY, _NOT_INITIALIZED, _CAPTURE_MODE_RELAXED = 2, 3, 2  # For both vendors.
_NO_CHANGE = nullcontext()
_FORK_ADVICE = 'start processes with the "spawn" or "forkserver" method'


class Library(ABC):
    """A vendor's driver library, loaded and initialised."""

    kind: ClassVar[str]
    symbols: ClassVar[Mapping[str, str]]
    """Its names for `_PARAMETERS`, and for `launch`, `get_current` and `set_current`, which take ctypes values."""
    current_type: ClassVar[type[c_void_p] | type[c_int]]
    """What stands for a thread's current device."""
    dlpack_type: ClassVar[int] = 0
    """DLPack's number for its kind of device, if there is one."""

    def __init__(self, paths: Iterable[str], advice: str) -> None:
        chosen = os.environ.get(f"CLCBUILD_{self.kind.upper()}_LIBRARY")
        self.handle = _open_first([chosen] if chosen else paths, advice)
        self._functions: dict[str, Any] = {}
        self.forked = False
        if status := self.function("init")(0):
            hint = f"; if this process was forked from one that used the GPU, {_FORK_ADVICE}"
            raise DeviceError(f"{self.error('init', status)}{hint * (status == _NOT_INITIALIZED)}")
        self.version = self.ask("version")
        self.device_count = self.ask("device_count")
        if not self.device_count:
            raise DeviceError("the driver finds no GPU")
        self.identify = self.identifier()
        if os.name == "posix":
            os.register_at_fork(after_in_child=lambda: setattr(self, "forked", True))

    @abstractmethod
    def error_name(self, status: int) -> bytes | None: ...

    def forget_error(self) -> None:  # noqa: B027
        """Keep a status that we have dealt with from reaching the framework's next check."""

    def identifier(self) -> Callable[[Any], int]:
        """A call that writes a number for the thread's context through its parameter, which points to 8 zero bytes.

        No other context has had that number, even with the same handle. Each launch makes this call.
        """
        return self.quick("get_current")

    def identity(self) -> int | None:
        """That number, or None without a usable context."""
        answer = c_uint64()
        return None if self.identify(byref(answer)) else answer.value

    def watcher(self, context: int, identity: int) -> Callable[[], bool]:
        """What tells whether a context, current or not, still has this number. Each new array calls it."""

        def is_alive() -> bool:
            with self.current(context):
                return self.identity() == identity

        return is_alive

    def quick(self, name: str) -> Callable[..., int]:
        """`function`, for one that never blocks, and so can keep the GIL."""
        return ctypes.cast(self.function(name), ctypes.PYFUNCTYPE(c_int))

    def current(self, context: int) -> AbstractContextManager[None]:
        """Make this the thread's context, and then put back the framework's."""
        previous = self.ask("get_current", kind=self.current_type)
        if previous == context:
            return _NO_CHANGE
        return _Between(self, "set_current", self.current_type(context), self.current_type(previous))

    def despite_capture(self) -> AbstractContextManager[None]:
        """Allow calls that would otherwise spoil a graph that any thread is capturing."""
        mode = byref(c_int(_CAPTURE_MODE_RELAXED))
        return _Between(self, "exchange_capture_mode", mode, mode)

    def is_capturing(self, stream: int) -> bool:
        status = c_int()
        self.call("capture_status", stream, byref(status))
        return bool(status.value)

    def function(self, name: str) -> Any:
        """A shared call by our name, or any other by its symbol."""
        if name not in self._functions:
            try:
                function = self.handle[self.symbols.get(name, name)]
            except AttributeError as error:
                raise DeviceError(f"the {self.kind} driver is too old: {error}") from None
            if name in _PARAMETERS:
                function.argtypes = _PARAMETERS[name]
            self._functions[name] = function
        return self._functions[name]

    def error(self, name: str, status: int) -> DeviceError:
        self.forget_error()
        text = (self.error_name(status) or b"an unknown error").decode()
        kind = OutOfMemory if status == _OUT_OF_MEMORY else DeviceError
        return kind(f"{self.symbols.get(name, name)} failed with {text} ({status})")

    def call(self, name: str, *arguments: Any) -> None:
        if self.forked:
            raise self.fork_error()
        if status := (self._functions.get(name) or self.function(name))(*arguments):
            raise self.error(name, status)

    def fork_error(self) -> DeviceError:
        return DeviceError(
            f"{self.kind} was started before this process was forked, and cannot be used in the child; {_FORK_ADVICE}"
        )

    def ask(self, name: str, *arguments: Any, kind: Any = c_int) -> int:
        """Make a call that answers through its first parameter."""
        answer = kind()
        self.call(name, byref(answer), *arguments)
        return answer.value or 0


class _Between:
    """Makes a call before the body of a `with`, and again after it. A generator would cost more than the calls."""

    __slots__ = ("_after", "_before", "_library", "_name")

    def __init__(self, library: Library, name: str, before: object, after: object) -> None:
        self._library, self._name, self._before, self._after = library, name, before, after

    def __enter__(self) -> None:
        self._library.call(self._name, self._before)

    def __exit__(self, *_: object) -> None:
        self._library.call(self._name, self._after)


def _open_first(paths: Iterable[str], advice: str) -> ctypes.CDLL:
    errors = []
    for path in paths:
        try:
            return ctypes.CDLL(path)
        except OSError as error:
            errors.append((not os.path.exists(path), str(error)))
    # A library that is there and does not load says more than one that is missing.
    raise DeviceError(f"{advice} ({min(errors, key=lambda error: error[0])[1]})")
