"""The processes that compile for this one. They stay for a while, since a later question is then far cheaper.

A build changes the working folder for generators, imports the project's code and runs many threads, none of which
belongs in a user's process. `multiprocessing` would not do: a pool's workers may not start its processes.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from clcbuild.errors import BuildError
from clcbuild.execution import distributions, limits
from clcbuild.on_demand import READY, SECONDS_TO_TIDY
from clcbuild.runtime import host

Answer = dict[str, Any]

_MAIN = "import gc; gc.disable(); from clcbuild.on_demand.server import main; main()"
#: Each holds a copy of LLVM. One also spreads a long program over all cores.
_MOST_PROCESSES = 4
#: How the names start of the variables that its workers have from when they started.
_READ_AT_START = ("CLCBUILD_CACHE_DIR", "CLCBUILD_CLANG", "CLCBUILD_JOB")


class _Compiler:
    def __init__(self, settings: object, environment: dict[str, str]) -> None:
        """`settings` are those that it reads only as it starts."""
        self.settings = settings
        self.last_words = b""
        """What it printed as it started."""
        self._is_ready = False
        command = [sys.executable, "-P", "-c", _MAIN]
        # Ctrl-C at the terminal is for the user's process, which then ends this one if it was waiting for it.
        options: dict[str, Any] = {"process_group": 0} if os.name == "posix" else {}
        options["cwd"] = os.path.abspath(os.sep)  # The user's working folder may be deleted while this still runs.
        pipe = subprocess.PIPE
        try:
            self.process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, env=environment, **options
            )
        except OSError as error:
            raise BuildError(f"cannot start {sys.executable!r} to compile: {error}") from error

    def ask(self, request: object) -> tuple[Answer, str | None] | None:
        """The answer or else an error's message. None if the process has ended."""
        assert self.process.stdin and self.process.stdout
        while not self._is_ready and (line := self.process.stdout.readline()):
            self._is_ready = line.endswith(READY)
            self.last_words += line.removesuffix(READY)
        try:
            self.process.stdin.write(pickle.dumps(request))
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)  # type: ignore[no-any-return]
        except (EOFError, OSError, pickle.UnpicklingError):
            return None

    def close(self) -> None:
        """End it, and any clang that it runs. Its workers end when they find it gone."""
        with contextlib.suppress(OSError), self.process:
            if sys.platform == "win32":
                self.process.kill()
            elif self.process.poll() is None:
                os.killpg(self.process.pid, signal.SIGTERM)
                try:
                    self.process.wait(SECONDS_TO_TIDY)
                except subprocess.TimeoutExpired:
                    os.killpg(self.process.pid, signal.SIGKILL)


class Compilers:
    """Those of one process."""

    def __init__(self) -> None:
        self.idle: list[_Compiler] = []
        self._slots = threading.Semaphore(min(limits.job_count(), _MOST_PROCESSES))
        self._turns: weakref.WeakValueDictionary[bytes, Any] = weakref.WeakValueDictionary()
        self._lock = threading.Lock()

    def turn(self, question: bytes) -> contextlib.AbstractContextManager[object]:
        """A lock, so that of the threads with one question the first asks and the others find its answer."""
        with self._lock:
            return self._turns.setdefault(question, threading.Lock())  # type: ignore[no-any-return]

    def ask(self, topic: str, arguments: tuple[object, ...]) -> Answer:
        path = [os.path.abspath(folder) for folder in sys.path if folder]
        own = {"CLCBUILD_CACHE_DIR": host.cache_folder(), "PYTHONPATH": os.pathsep.join(path)}
        if os.path.dirname(clang := os.environ.get("CLCBUILD_CLANG", "")):
            own["CLCBUILD_CLANG"] = os.path.abspath(clang)
        environment = {**os.environ, **{name: text for name, text in own.items() if os.path.isabs(text)}}
        variables = {name: text for name, text in environment.items() if name.startswith(_READ_AT_START)}
        settings, request = (variables, distributions.stamp(tuple(sys.path))), (topic, arguments, environment, path)
        with self._slots:
            reply = self._ask_idle(settings, request) or self._ask_new(settings, environment, request)
        answer, failure = reply
        if printed := answer.pop("printed"):
            print(printed, end="", file=sys.stderr)
        if failure is not None:
            raise BuildError(failure)
        return answer

    def _ask_idle(self, settings: object, request: object) -> tuple[Answer, str | None] | None:
        with contextlib.suppress(IndexError, BuildError):  # There is none, or it has ended for want of work.
            while (compiler := self.idle.pop()).settings != settings:
                compiler.close()
            return self._ask(compiler, request)
        return None

    def _ask_new(self, settings: object, environment: dict[str, str], request: object) -> tuple[Answer, str | None]:
        # By the time that it looks for the plugins, this process has put them in the cache.
        return self._ask(_Compiler(settings, environment), request, distributions.plugins)

    def _ask(
        self, compiler: _Compiler, request: object, meanwhile: Callable[[], object] = lambda: None
    ) -> tuple[Answer, str | None]:
        try:
            meanwhile()
            reply = compiler.ask(request)
        except BaseException:
            compiler.close()
            raise
        if reply is None:
            compiler.close()
            said = compiler.last_words[-4000:].decode(errors="replace").strip()
            raise BuildError(f"the compiler's process ended:\n{said}".rstrip(":\n"))
        self.idle.append(compiler)
        return reply


#: By process id. A forked child leaves its parent's alone.
_by_process: dict[int, Compilers] = {}


def current() -> Compilers:
    return _by_process.get(os.getpid()) or _by_process.setdefault(os.getpid(), Compilers())


@atexit.register
def _close() -> None:
    for process, compilers in _by_process.items():
        for compiler in compilers.idle:
            if process == os.getpid():
                compiler.close()
            else:
                compiler.process.returncode = 0  # Otherwise subprocess warns that it still runs.
