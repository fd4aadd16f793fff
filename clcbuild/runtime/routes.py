"""Chooses among the ways that a launcher has to launch a call that has been checked."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any

from .arguments import Call
from .arrays import HOST, Found
from .devices import Launcher, PreparingLauncher, prepared
from .ranges import Range

#: `Array.on_write` for each array that the kernel may write to and that has one, after its number among the arrays.
Notices = list[tuple[int, Callable[[Any], object]]]
#: What launches every call with the same traits. It takes the packed arguments, and then this stream.
Direct = tuple[Callable[[bytes, Any], None], object]
#: In place of that stream: it takes the call's arrays.
ARRAYS = object()


class Route:
    """How one call is launched. An empty range is None."""

    __slots__ = ("_bound", "_launcher", "_notices", "_work", "is_specialised")

    def __init__(
        self, launcher: Launcher, is_specialised: bool, device: str, call: Call, work: Range | None, notices: Notices
    ) -> None:
        self._launcher, self._work, self._notices, self.is_specialised = launcher, work, notices, is_specialised
        self._bound = _bound(launcher, device, call, work, notices) if work else None

    def direct(self, call: Call, block: struct.Struct) -> Direct:
        """For the later calls with the traits of this one, which need no checks. `block` unpacks their arguments."""
        if self._bound:
            return self._bound
        again = call.repeater(block)
        return lambda packed, arrays: self.launch(again(packed, arrays), arrays), ARRAYS

    def launch(self, call: Call, arrays: Sequence[Found]) -> None:
        """The way that takes any call."""
        if self._work:
            _announce(self._notices, arrays)
            self._launcher.launch(call, self._work, call.stream)

    def prepare(self, call: Call, packed: bytes, arrays: Sequence[Found]) -> Callable[[], None]:
        if self._bound:
            bound, stream = self._bound
            return prepared(bound, packed, arrays if stream is ARRAYS else stream, call)  # type: ignore[arg-type]
        if not (self._work and isinstance(self._launcher, PreparingLauncher)):
            return functools.partial(self.launch, call, arrays)
        launch, notices = self._launcher.prepare(call, self._work, call.stream), self._notices

        def tell_and_launch() -> None:
            _announce(notices, arrays)
            launch()

        return tell_and_launch if notices else launch


def _bound(launcher: Any, device: str, call: Call, work: Range, notices: Notices) -> Direct | None:
    """The launcher's protocols are told by their methods, since `isinstance` takes longer than a launch for one."""
    if hasattr(launcher, "bind_call") and (bound := launcher.bind_call(call, work, call.stream)):
        return _telling(notices, bound, ARRAYS) if notices else bound, ARRAYS
    stream = call.arrays[0][2].stream if call.stream is None and call.arrays else call.stream
    if not (hasattr(launcher, "bind") and _needs_no_copies_or_events(call, device, stream)):
        return None
    if not (bound := launcher.bind(work, call.local_bytes)):
        return None
    if device != HOST and (unpooled := [array.size for *_, array in call.arrays if not array.pooled]):
        if not hasattr(launcher, "keep"):
            return None
        return _telling(notices, bound, stream, functools.partial(launcher.keep, stream or 0, sum(unpooled))), ARRAYS
    return (_telling(notices, bound, stream), ARRAYS) if notices else (bound, stream)


def _needs_no_copies_or_events(call: Call, device: str, stream: int | None) -> bool:
    if device == HOST:
        return stream is None
    return all(
        array.device == device
        and (array.pooled or array.owns_stream)
        and array.stream == stream
        and not call.values[place] % parameter.align
        for place, parameter, array in call.arrays
    )


def _telling(
    notices: Notices, bound: Callable[[bytes, Any], None], stream: object, keep: Callable[[object], None] | None = None
) -> Callable[[bytes, Sequence[Found]], None]:
    def launch(packed: bytes, arrays: Sequence[Found]) -> None:
        for number, notice in notices:
            notice(arrays[number][0])
        bound(packed, arrays if stream is ARRAYS else stream)
        if keep:
            keep(arrays)

    return launch


def _announce(notices: Notices, arrays: Sequence[Found]) -> None:
    for number, notice in notices:
        notice(arrays[number][0])
