"""The other side of `clcbuild.on_demand.compilers`: it answers pickled questions from standard input."""

import contextlib
import functools
import gc
import hashlib  # noqa: F401  Both this process and its workers need it.
import io
import os
import pickle
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import IO, Any, NoReturn

from clcbuild.codegen import jobs
from clcbuild.errors import BuildError
from clcbuild.execution import limits, supervisor
from clcbuild.on_demand import READY, SECONDS_TO_TIDY
from clcbuild.project.registry import Registry
from clcbuild.workers import Supervisor, Workers

#: How long it waits for another question before it gives its memory back.
_IDLE_SECONDS = 120


class _ForkedSupervisor:
    """A copy of this process, which spares a new interpreter and half of its imports."""

    def __init__(self, streams: Sequence[int], prepare: Callable[[], object]) -> None:
        theirs, self._lifeline = os.pipe()
        self._process = os.fork()
        if not self._process:
            try:
                os.setpgid(0, 0)
                os.dup2(theirs, 0)
                for stream in (1, 2):
                    os.dup2(streams[2], stream)
                os.close(self._lifeline)  # It ends, with its workers, when no process has that open.
                supervisor.supervise(streams, prepare)
            finally:
                os._exit(1)
        os.close(theirs)

    def has_ended(self) -> bool:
        return os.waitpid(self._process, os.WNOHANG)[0] != 0

    def close(self) -> None:
        os.close(self._lifeline)


class _KeptWorkers(Workers):
    """They serve one build after another."""

    def _supervise(self, streams: Sequence[int]) -> Supervisor:
        can_fork = hasattr(os, "fork") and threading.active_count() == 1
        return _ForkedSupervisor(streams, _rehearse) if can_fork else super()._supervise(streams)

    def close(self) -> None:
        pass

    def abandon(self) -> NoReturn:
        """End the running jobs and the answer that waits for them, which then removes its temporary files."""
        super().close()
        raise KeyboardInterrupt


@functools.cache
def _registry() -> Registry:
    return Registry(extra_archs=False)  # Those may need tools that only the wheel's builder had.


def _rehearse() -> None:
    """Most first launches are on the CPU."""
    for target in _registry().targets.values():
        if target.device_kind == "cpu":
            jobs.rehearse(target, target.archs()[0])


def main() -> NoReturn:
    """The garbage collector is off when this is imported, since what imports make lives to the end."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Nobody reads what is printed, and a generator must not find our questions on its input.
    _silence(0, 1)
    limits.hear_of_children()
    with contextlib.suppress(BuildError):  # A question will meet the same error.
        _registry()
    workers = _KeptWorkers(limits.job_count() + 1)  # One may be busy with a head start.
    workers.warm_up()  # They load LLVM while this process loads the rest.
    from clcbuild.on_demand.answers import Answers

    answers = Answers(workers, _registry)
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    _silence(2)
    signal.signal(signal.SIGTERM, lambda *_: workers.abandon())
    questions: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, questions), daemon=True).start()
    try:
        reply = READY
        while True:
            replies.write(reply)
            replies.flush()
            reply = pickle.dumps(_answer(answers, *questions.get(timeout=_IDLE_SECONDS)))
    finally:
        os._exit(0)  # No thread is worth waiting for.


def _listen(requests: IO[bytes], questions: "queue.SimpleQueue[Any]") -> NoReturn:
    """On a thread of its own, so that no work goes on for a process that has been killed."""
    try:
        while True:
            questions.put(pickle.load(requests))
    finally:
        if sys.platform != "win32":
            os.killpg(0, signal.SIGTERM)
            time.sleep(SECONDS_TO_TIDY)
        os._exit(0)


def _silence(*streams: int) -> None:
    for stream in streams:
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)


def _answer(
    answers: object, topic: str, arguments: tuple[Any, ...], environment: dict[str, str], path: list[str]
) -> tuple[dict[str, Any], str | None]:
    """With the asking process's variables and path, as they now are."""
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:] = path
    answer, failure = {}, None
    with contextlib.redirect_stderr(io.StringIO()) as printed:
        try:
            answer = getattr(answers, topic)(*arguments)
        except (BuildError, OSError) as error:
            failure = str(error)
        except Exception:
            import traceback

            failure = f"error: compiling failed:\n{traceback.format_exc().rstrip()}"
    return answer | {"printed": printed.getvalue()}, failure
