"""The other side of `clcbuild.workers`: a supervisor that forks workers, and their main loop."""

import contextlib
import gc
import importlib
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from typing import NoReturn

from clcbuild.errors import BuildError
from clcbuild.execution import limits

#: What nearly every job imports.
_PASSES = ("aliasing", "bfloat", "context", "grouping", "printf", "subscripts", "unset_values", "writes")
_PRELOADED = ("llvm", "gpu", "stretches", *(f"codegen.{name}" for name in ("jobs", *_PASSES)))


def main() -> NoReturn:
    """The arguments are three descriptors for each worker. Without any, this process is the worker."""
    limits.hear_of_children()
    descriptors = list(map(int, sys.argv[1:]))
    if not descriptors:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
        _serve(_Timer().alarm)
    supervise(descriptors)


def supervise(descriptors: Sequence[int], prepare: Callable[[], object] = lambda: None) -> NoReturn:
    """`prepare` loads more of what the workers will need."""
    gc.disable()
    with contextlib.suppress(Exception):  # A job will meet the same error, and report it.
        for name in _PRELOADED:
            importlib.import_module(f"clcbuild.{name}")
        prepare()
    gc.freeze()
    gc.set_threshold(50_000)  # Passes make many small objects, and hardly any cycles.
    gc.enable()
    # From here on SIGTERM is for the workers, and waits for one that has only just been forked. This process stays
    # to collect them. It has no handler, since a handler misses signals around a fork.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    workers: dict[int, Sequence[int]] = {}
    for start in range(0, len(descriptors), 3):
        streams = descriptors[start : start + 3]
        workers[os.fork() or _become_worker(streams, descriptors)] = streams
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    while workers:
        process, status = os.wait()
        requests, replies, log = workers.pop(process)
        with contextlib.suppress(OSError):
            os.write(log, f"\n({_cause(os.waitstatus_to_exitcode(status))})".encode())
        for descriptor in (requests, replies, log):  # Only now does the parent see the end of the replies.
            os.close(descriptor)
    os._exit(0)


def _become_worker(streams: Sequence[int], inherited: Sequence[int]) -> NoReturn:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    for standard, descriptor in enumerate(streams):
        os.dup2(descriptor, standard)
    for descriptor in inherited:
        os.close(descriptor)
    limits.cap_memory(os.getpid())
    _serve(signal.alarm)


def _stop_with_parent() -> None:
    """End the workers, and any linker that they started, when the parent says so or is gone."""
    os.read(0, 1)
    os.killpg(0, signal.SIGTERM)


def _cause(code: int) -> str:
    if code == -signal.SIGALRM:
        return f"the job {limits.past_time_limit()}"
    return f"the worker ended with {signal.Signals(-code).name if code < 0 else f'status {code}'}"


class _Timer:
    """Stands in for `signal.alarm` and the supervisor. LLVM cannot be interrupted, but it lets other threads run."""

    _pending: threading.Timer | None = None

    def alarm(self, seconds: int) -> None:
        if self._pending:
            self._pending.cancel()
        if seconds:
            self._pending = threading.Timer(seconds, self._expire)
            self._pending.start()

    def _expire(self) -> NoReturn:
        os.write(2, f"\n(the job {limits.past_time_limit()})".encode())
        os._exit(1)


def _serve(alarm: Callable[[int], object]) -> NoReturn:
    """Answer pickled calls from standard input until the parent closes it."""
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a plugin or LLVM prints must not reach the replies.
    reply: tuple[object, str | None]
    while requests.peek(1):
        try:
            alarm(limits.job_seconds())
            function, arguments = pickle.load(requests)
            reply = function(*arguments), None
        except BuildError as error:
            reply = None, str(error)
        except Exception:
            import traceback

            reply = None, f"error: code generation failed:\n{traceback.format_exc().rstrip()}"
        alarm(0)
        pickle.dump(reply, replies)
        replies.flush()
    os._exit(0)
