"""Runs kernels on this machine's cores."""

from __future__ import annotations

import ctypes
import functools
import math
import mmap
import os
import struct
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from clcbuild.runtime import abi, host
from clcbuild.runtime.devices import Binary, Bound, Call, Device, Limits, Range

if TYPE_CHECKING:
    from clcbuild.runtime.memory import Memory, Properties

#: It takes the block, scratch memory, and its first and end group. Declaring their types would double a call's cost.
_RUN = ctypes.CFUNCTYPE(None)
#: It takes the block, scratch memory and a `_SPAN`; see support/driver.cl.
_TIMED_RUN = ctypes.CFUNCTYPE(ctypes.c_int64)
_SPAN = struct.Struct("=Q4q")
_FIRST_GROUP, _SECOND_GROUP = map(ctypes.c_int64.from_param, (0, 1))
_ITEMS_BETWEEN_CLOCKS = 1024
_WINDOWS_AVX512 = 41  # PF_AVX512F_INSTRUCTIONS_AVAILABLE
_MAX_LOCAL_BYTES = 64 << 20
_MARGIN = 128  # Around scratch memory. It keeps any type aligned, and a gang's idle lanes may reach into it.
_SHARING_SECONDS = 100e-6  # Waking other threads costs more than it saves on less work than this.
_SPAN_SECONDS = 10e-3  # Between spans, Python notices Ctrl-C.
_POOL_BYTES = 256 << 20


@functools.cache
def _threads() -> int:
    """It is read again after a fork, so that the workers of a pool can set their own cap."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if own := os.environ.get("CLCBUILD_THREADS", "").strip():
        if not own.isdecimal() or not int(own):
            raise ValueError(f"CLCBUILD_THREADS must be a positive integer, not {own!r}")
        return min(cores, int(own))
    # OpenMP has a number for each level of nesting. A wrong value is for its own programs to refuse.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(outermost) or cores) if outermost.isdecimal() else cores


class _Scratch(threading.local):
    """Each thread's memory for the work-group that it is running."""

    size = -1
    address: object = None

    def at_least(self, size: int) -> object:
        """Its address, as a kernel takes it."""
        if size > self.size:
            self.memory = mmap.mmap(-1, size + 2 * _MARGIN, access=mmap.ACCESS_COPY)  # Not shared with a forked child.
            ctypes.c_uint64.from_buffer(self.memory, _MARGIN - 8).value = size  # `to_local` and its kin read this.
            self.size, self.address = size, ctypes.byref(ctypes.c_char.from_buffer(self.memory), _MARGIN)
        return self.address


class _Helpers:
    """The threads that join a launch. They start on first use, and again after a fork."""

    def __init__(self) -> None:
        import queue

        self._tasks: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._unstarted = iter(range(_threads() - 1))

    def offer(self, task: Callable[[], None], count: int) -> None:
        for _ in range(count):
            self._tasks.put(task)
            if next(self._unstarted, None) is not None:
                threading.Thread(target=self._serve, name="clcbuild", daemon=True).start()

    def _serve(self) -> None:
        while True:
            self._tasks.get()()


_scratch = _Scratch()
_NO_SCRATCH = _Scratch().at_least(0)
_helpers = functools.cache(_Helpers)
if os.name == "posix":
    os.register_at_fork(after_in_child=_helpers.cache_clear)
    os.register_at_fork(after_in_child=_threads.cache_clear)


class _SharedLaunch:
    """Threads take spans of work-groups until none is left. What takes much longer than expected is handed back."""

    def __init__(self, run: Callable[[int, int], int], first: int, end: int, span: int) -> None:
        """`run` takes the first and end group of a span, and returns the first that it did not get to."""
        import queue

        self._run, self._groups, self._first_span = run, end - first, span
        self._untaken, self._unfinished, self._stopped = [(first, end)], end - first, False
        self._lock = threading.Lock()
        self._working: list[threading.Lock] = []
        self._news: queue.SimpleQueue[None] = queue.SimpleQueue()

    def complete(self) -> float:
        """Returns the seconds that a group took."""
        try:
            _helpers().offer(self._help, min(_threads(), self._groups) - 1)
            seconds_each = self._work()
            while self._unfinished:
                self._news.get()
                seconds_each = max(seconds_each, self._work())
            return seconds_each
        finally:
            with self._lock:
                self._stopped = True
            self._wait()

    def _wait(self) -> None:
        """Even a second Ctrl-C must not free the arrays while a helper is writing to them."""
        try:
            for working in self._working:
                with working:
                    pass
        except BaseException:
            self._wait()
            raise

    def _help(self) -> None:
        with (working := threading.Lock()):
            self._working.append(working)
            self._work(helping=True)

    def _work(self, helping: bool = False) -> float:
        """Returns the seconds that a group took in the widest span, where the cost of a call counts least."""
        span, widest = self._first_span, (0, 0.0)
        while taken := self._take(span):
            (first, end), start = taken, time.perf_counter()
            reached = first
            try:
                reached = self._run(first, end)
            finally:
                with self._lock:
                    self._unfinished -= reached - first
                    self._untaken += [(reached, end)] * (reached < end)
                if helping and (reached < end or not self._unfinished):
                    self._news.put(None)
            if reached < end:
                _helpers().offer(self._help, min(_threads(), end - reached) - 1)
            seconds_each = (time.perf_counter() - start) / (reached - first)
            span, widest = min(8 * span, _span_for(seconds_each)), max(widest, (reached - first, seconds_each))
        return widest[1]

    def _take(self, span: int) -> tuple[int, int] | None:
        with self._lock:
            if self._stopped or not self._untaken:
                return None
            first, last = self._untaken.pop()
            # Spans shrink towards the end, so that the threads finish together.
            share = max((last - first) // (2 * _threads()), self._groups // (16 * _threads()), 1)
            end = min(first + min(span, share), last)
            self._untaken += [(end, last)] * (end < last)
            return first, end


def _span_for(seconds_each: float) -> int:
    return max(1, int(_SPAN_SECONDS / max(seconds_each, 1e-9)))


class _Launcher:
    def __init__(self, library: ctypes.CDLL, signature: abi.Signature, details: dict[str, Any]) -> None:
        self._name = signature.name
        self._run = _RUN((f"clc_run_{signature.name}", library))
        self._timed_run = _TIMED_RUN(("clc_timed_run", library))
        self._pack = signature.arguments_format().pack
        self._scratch_size = details["scratch"]
        self._prints = details.get("prints", False)
        self._seconds_per_item = math.inf
        self._bound = functools.lru_cache(maxsize=256)(self._bind)
        # Work-items that cannot see each other lose nothing by being spread over more groups.
        independent = not (details["barriers"] or details["local_bytes"])
        most, least_groups = abi.MAX_LOCAL_SIZE, _threads() if independent else 1
        partial_axes = tuple(details.get("partial_axes", ()))
        self.limits = Limits(signature.required_local_size, most, (most,) * 3, 256, least_groups, partial_axes)

    def launch(self, call: Call, work: Range, stream: int | None) -> None:
        self.prepare(call, work, stream)()

    def prepare(self, call: Call, work: Range, stream: int | None) -> Callable[[], None]:
        """Only a kernel that prints gets this far, since `bind` serves the others."""
        from clcbuild.runtime.printf import run_on_host

        if stream is not None:
            raise ValueError(f"{self._name}: the cpu device has no streams")
        return lambda: run_on_host(
            self._name, lambda address: self._bind(work, call.local_bytes, address)(self._pack(*call.values), None)
        )

    def bind(self, work: Range, local_bytes: int) -> Bound | None:
        return None if self._prints else self._bound(work, local_bytes)

    def _bind(self, work: Range, local_bytes: int, printf_buffer: int = 0) -> Bound:
        if local_bytes > _MAX_LOCAL_BYTES:
            raise ValueError(f"{self._name}: {local_bytes} bytes of local memory; the limit is {_MAX_LOCAL_BYTES}")
        run, timed_run, record = self._run, self._timed_run, abi.LAUNCH.pack(*work.record(printf_buffer))
        groups, group_size, size = work.groups, work.group_size, self._scratch_size + local_bytes
        unused = None if size else _NO_SCRATCH
        address, step = ctypes.cast(run, ctypes.c_void_p).value, max(1, _ITEMS_BETWEEN_CLOCKS // group_size)
        short = _SHARING_SECONDS / (groups * group_size)

        def span(first: int, end: int, seconds: float) -> bytes:
            """It is cut off after twice the time that it should take. Even a small one looks at the clock early."""
            return _SPAN.pack(
                address, first, end, min(step, max(1, (end - first) // (4 * _threads()))), int(2e6 * seconds)
            )

        whole = span(0, groups, _SHARING_SECONDS)

        def launch_one_group(arguments: bytes, _: object) -> None:
            run(arguments + record, unused or _scratch.at_least(size), _FIRST_GROUP, _SECOND_GROUP)

        def launch(arguments: bytes, _: object) -> None:
            # The last launch is only a guess at this one's cost, which may depend on what the arrays hold.
            if self._seconds_per_item >= short:
                share(arguments + record, 0, _span_for(self._seconds_per_item * group_size))
            elif (done := timed_run(arguments + record, unused or _scratch.at_least(size), whole)) < groups:
                self._seconds_per_item = math.inf
                share(arguments + record, done, 1)

        def share(block: bytes, done: int, first_span: int) -> None:
            def run_span(first: int, end: int) -> int:
                return int(timed_run(block, _scratch.at_least(size), span(first, end, _SPAN_SECONDS)))

            if seconds_each := _SharedLaunch(run_span, done, groups, first_span).complete():
                self._seconds_per_item = seconds_each / group_size

        return launch if groups > 1 else launch_one_group


class _Cpu:
    name = "cpu"

    def __init__(self) -> None:
        self._system, self._baseline = host.system(), host.machine()
        self.spec = f"cpu:{host.arch_name(self._system, self._baseline)}"
        self._libraries: dict[str, ctypes.CDLL] = {}

    @functools.cached_property
    def specs(self) -> list[str]:
        """The best first. `choose` has the last word on what this processor runs."""
        levels = ["x86-64-v4"] * _may_have_avx512() + ["x86-64-v3"] if self._baseline == "x86-64" else []
        return [*(f"cpu:{host.arch_name(self._system, level)}" for level in levels), self.spec]

    @property
    def description(self) -> str:
        return f"{self._baseline}, {_threads()} thread{'s' * (_threads() > 1)}"

    def properties(self) -> Properties:
        from clcbuild.runtime.host_memory import installed_bytes
        from clcbuild.runtime.memory import Properties, Rank

        return Properties(Rank.NATIVE_CPU, _threads(), installed_bytes(), _MAX_LOCAL_BYTES, abi.MAX_LOCAL_SIZE, 1)

    def memory(self) -> Memory:
        return self._memory

    @functools.cached_property
    def _memory(self) -> Memory:
        from clcbuild.runtime.host_memory import HostMemory

        memory = HostMemory()
        memory.pool_bytes, memory.dlpack_device, memory.is_process_wide = _POOL_BYTES, (1, 0), True
        return memory

    def choose(self, binaries: Sequence[Binary]) -> Binary | None:
        built = {binary.arch: binary for binary in binaries}
        # Loading runs none of a library's code, and its level probe is safe on any x86-64.
        for level in ("v4", "v3") if self._baseline == "x86-64" else ():
            fast = built.get(host.arch_name(self._system, f"x86-64-{level}"))
            if fast and self._open(fast)[f"clc_has_x86_64_{level}"]():
                return fast
        return built.get(host.arch_name(self._system, self._baseline))

    def load(self, binary: Binary, signature: abi.Signature) -> _Launcher:
        return _Launcher(self._open(binary), signature, binary.kernels[signature.name])

    def _open(self, binary: Binary) -> ctypes.CDLL:
        if binary.path not in self._libraries:
            self._libraries[binary.path] = host.load_library(binary)
        return self._libraries[binary.path]


def _may_have_avx512() -> bool:
    """By the system's word, since the probe is in a library that has yet to be built."""
    if sys.platform == "win32":
        return bool(ctypes.windll.kernel32.IsProcessorFeaturePresent(_WINDOWS_AVX512))
    try:
        with open("/proc/cpuinfo", "rb") as file:
            return b" avx512vl" in next((line for line in file if line.startswith(b"flags")), b"")
    except OSError:
        return False


def open_devices() -> list[Device]:
    return [_Cpu()]
