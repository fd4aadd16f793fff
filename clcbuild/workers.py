"""Worker processes. Each runs one job at a time, so a crash is put down to the job that caused it.

The standard library's pools fail every pending job when one process dies, and import `__main__` again,
which under a build back end may be somebody's setup.py.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from typing import IO, Any, Protocol, TypeVar, cast

from clcbuild.errors import BuildError, CrashError
from clcbuild.execution import limits

__all__ = ["Executor", "Workers"]

T = TypeVar("T")

_MOST_AT_ONCE = 8
_numbers = itertools.count()


class Executor(Protocol):
    """Runs jobs: module-level functions whose arguments and results can be pickled."""

    remote_slots: int
    """How many jobs it runs at once on other machines. With none, jobs share this one's cores with clang."""

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """Called from several threads. A job that fails or crashes raises `BuildError`."""

    def close(self) -> None:
        """End the running jobs, so that `run` returns, and refuse new ones."""


class _Worker:
    """Our ends of one worker's standard streams."""

    def __init__(self, requests: int, replies: int, log: IO[bytes]) -> None:
        self._requests, self._replies, self._log = open(requests, "wb"), open(replies, "rb"), log  # noqa: SIM115
        self.number = next(_numbers)

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, str | None]:
        """The result, or the message of the error that the job raised."""
        start = os.fstat(self._log.fileno()).st_size
        try:
            pickle.dump((function, arguments), self._requests)
            self._requests.flush()
            return cast("tuple[Any, str | None]", pickle.load(self._replies))
        except (EOFError, OSError, pickle.UnpicklingError):
            self._log.seek(start)
            said = self._log.read().decode(errors="replace").strip()
            self.close()
            exhausted = limits.OUT_OF_MEMORY.search(said)
            cause = limits.past_memory_limit() if exhausted else "stopped"
            gave_up = not exhausted and any(sign in said for sign in ("Assertion", "UNREACHABLE", "LLVM ERROR"))
            failure = CrashError if gave_up else BuildError
            raise failure(f"error: LLVM {cause}:\n{said[-4000:]}".rstrip(":\n")) from None

    def close(self) -> None:
        with contextlib.suppress(OSError), self._log, self._replies, self._requests:
            pass


class Supervisor(Protocol):
    def has_ended(self) -> bool: ...

    def close(self) -> None: ...


class _Supervisor:
    """A process that loads LLVM and forks workers, which is far cheaper than each loading it.

    `streams` are three descriptors for each worker. Where there is no fork, it is itself the one worker.
    """

    def __init__(self, streams: Sequence[int]) -> None:
        command = [sys.executable, "-P", "-c", "from clcbuild.execution.supervisor import main; main()"]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        options: dict[str, Any] = {"stdin": streams[0], "stdout": streams[1], "stderr": streams[2]}
        if _can_fork():
            command += map(str, streams)
            options.update(stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, pass_fds=streams, process_group=0)
        self.process = subprocess.Popen(command, env=environment, **options)

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def close(self) -> None:
        """A signal ends one that is still loading; a byte or the end of its input ends one that has workers."""
        self.process.terminate()
        self.process.communicate(b".")  # A copy of our end may be open in a process that the caller forked.


def _can_fork() -> bool:
    return hasattr(os, "fork")


class Workers:
    """The local executor. Its callers limit how many jobs run at once; `expected` is how many that will be."""

    remote_slots = 0

    def __init__(self, expected: int) -> None:
        self._unstarted = expected
        self._idle: list[_Worker] = []
        self._supervisors: list[Supervisor] = []
        self._lock = threading.Lock()
        self._closed = False

    def warm_up(self) -> None:
        """Let LLVM load while the caller does something else."""
        with self._lock:
            if not self._supervisors and not self._closed:
                self._start()

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        with self._lock:
            if self._closed:
                raise BuildError("the build was stopped")
            if not self._idle:
                self._start()
            worker = min(self._idle, key=lambda each: each.number)  # The first has loaded most of what jobs need.
            self._idle.remove(worker)
        result, failure = worker.call(function, arguments)
        with self._lock:
            self._idle.append(worker)
        if self._closed:
            self.close()
        if failure is not None:
            raise BuildError(failure)
        return cast(T, result)

    def _start(self) -> None:
        for ended in [each for each in self._supervisors if each.has_ended()]:  # Its workers crashed.
            self._supervisors.remove(ended)
            ended.close()
        while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
            pass  # A standard stream was closed, and one of our pipes would have had its number.
        os.close(descriptor)
        count = max(1, min(self._unstarted, _MOST_AT_ONCE)) if _can_fork() else 1
        self._unstarted -= count
        theirs: list[int] = []
        for _ in range(count):
            (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
            log = tempfile.TemporaryFile()  # noqa: SIM115
            theirs += [their_requests, their_replies, os.dup(log.fileno())]
            self._idle.append(_Worker(requests, replies, log))
        try:
            self._supervisors.append(self._supervise(theirs))
        finally:
            for descriptor in theirs:
                os.close(descriptor)

    def _supervise(self, streams: Sequence[int]) -> Supervisor:
        return _Supervisor(streams)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._supervisors:
                self._supervisors.pop().close()
            while self._idle:
                self._idle.pop().close()
