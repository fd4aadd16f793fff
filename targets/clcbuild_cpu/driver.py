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
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from clcbuild.runtime import abi, host
from clcbuild.runtime.devices import Binary, Bound, Call, Device, Limits, Range

if TYPE_CHECKING:
    from clcbuild.runtime.memory import Memory, Properties

#: It takes the block, scratch memory, and its first and end group. Declaring their types would double a call's cost.
_RUN = ctypes.CFUNCTYPE(None)
#: It takes the block, scratch memory, a `_WORK` and any `_Progress`; see support/driver.cl.
_TIMED_RUN = ctypes.CFUNCTYPE(ctypes.c_int64)
_WORK = struct.Struct("=Q5q")
_FIRST_GROUP, _SECOND_GROUP = map(ctypes.c_int64.from_param, (0, 1))
_ITEMS_BETWEEN_CLOCKS = 1024
_WINDOWS_AVX512 = 41  # PF_AVX512F_INSTRUCTIONS_AVAILABLE
_MAX_LOCAL_BYTES = 64 << 20
_MARGIN = 128  # Around scratch memory. It keeps any type aligned, and a gang's idle lanes may reach into it.
_SHARING_SECONDS = 100e-6  # Waking other threads costs more than it saves on less work than this.
_TURN_SECONDS = 20e-3  # Between turns in native code, Python notices Ctrl-C.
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
        from _queue import SimpleQueue  # The rest of `queue` would take half of a first launch to load.

        self._tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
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
_latest = ctypes.c_int64()
_helpers = functools.cache(_Helpers)
if os.name == "posix":
    os.register_at_fork(after_in_child=_helpers.cache_clear)
    os.register_at_fork(after_in_child=_threads.cache_clear)


class _Progress(ctypes.Structure):
    _names = "taken", "finished", "is_stopped", "busy_nanoseconds", "step", "number", "latest"
    _fields_ = [(name, ctypes.c_int64) for name in _names]


class _SharedLaunch:
    """Threads take spans of work-groups until none is left. In Python they would queue for the GIL to do so."""

    def __init__(self, take_turn: Callable[[object, bool], object], first: int, end: int) -> None:
        """`take_turn` takes the address of the progress, and whether the thread is a helper."""
        self._take_turn, self._end = take_turn, end
        self._progress = _Progress(first, first, number=_latest.value + 1, latest=ctypes.addressof(_latest))
        self._working: list[threading.Lock] = []

    def complete(self) -> float:
        """Returns the seconds of work, of all the threads together."""
        try:
            _helpers().offer(self._help, min(_threads(), self._end - self._progress.taken) - 1)
            self._work(is_helper=False)
        finally:
            self._progress.is_stopped = True
            if self._progress.finished < self._end:
                self._wait()
        return 1e-9 * int(self._progress.busy_nanoseconds)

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
            self._work(is_helper=True)

    def _work(self, *, is_helper: bool) -> None:
        progress = self._progress
        while progress.taken < self._end and not progress.is_stopped:
            self._take_turn(ctypes.byref(progress), is_helper)


class _Launcher:
    def __init__(self, library: ctypes.CDLL, signature: abi.Signature, details: dict[str, Any]) -> None:
        self._name = signature.name
        self._run = _RUN((f"clc_run_{signature.name}", library))
        self._timed_run = _TIMED_RUN(("clc_timed_run", library))
        self._pack = signature.arguments_format().pack
        self._scratch_size = details["scratch"]
        self._prints = details.get("prints", False)
        self._along = details["along"] if "partial_axes" in details else 0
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
        work = work.regrouped(self._along) if self._along else work
        run, timed_run, record = self._run, self._timed_run, abi.LAUNCH.pack(*work.record(printf_buffer))
        groups, group_size, size = work.groups, work.group_size, self._scratch_size + local_bytes
        unused = None if size else _NO_SCRATCH
        address, short = ctypes.cast(run, ctypes.c_void_p).value, _SHARING_SECONDS / (groups * group_size)
        # Even a small launch looks at the clock early.
        step = max(1, min(_ITEMS_BETWEEN_CLOCKS // group_size, groups // (4 * _threads())))
        alone = _WORK.pack(address, groups, step, 1, int(2e6 * _SHARING_SECONDS), False)
        shared = [_WORK.pack(address, groups, step, _threads(), int(1e6 * _TURN_SECONDS), each) for each in (0, 1)]

        def launch_one_group(arguments: bytes, _: object) -> None:
            run(arguments + record, unused or _scratch.at_least(size), _FIRST_GROUP, _SECOND_GROUP)

        def launch(arguments: bytes, _: object) -> None:
            # The last launch is only a guess at this one's cost, which may depend on what the arrays hold.
            if self._seconds_per_item >= short:
                share(arguments + record, 0)
            elif (done := timed_run(arguments + record, unused or _scratch.at_least(size), alone, None)) < groups:
                share(arguments + record, done)

        def share(block: bytes, done: int) -> None:
            def take_turn(progress: object, is_helper: bool) -> None:
                timed_run(block, _scratch.at_least(size), shared[is_helper], progress)

            self._seconds_per_item = _SharedLaunch(take_turn, done, groups).complete() / ((groups - done) * group_size)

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
