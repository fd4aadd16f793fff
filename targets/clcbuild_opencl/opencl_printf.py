"""Brings what a kernel prints to `sys.stdout`. A driver writes it to the process's own output."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
import tempfile
import threading
from collections.abc import Iterator

from clcbuild.runtime.printf import show

_STDOUT = 1


@contextlib.contextmanager
def redirected() -> Iterator[None]:
    """Launch and wait inside the `with`."""
    flush_c = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush
    with vars(sys).setdefault("_clcbuild_stdout", threading.RLock()), tempfile.TemporaryFile() as file:
        print(end="", flush=True)
        flush_c(None)
        try:
            saved = os.dup(_STDOUT)
        except OSError:  # A program with windows and no console has none.
            yield
            return
        os.dup2(file.fileno(), _STDOUT)
        try:
            yield
        finally:
            flush_c(None)
            os.dup2(saved, _STDOUT)
            os.close(saved)
            file.seek(0)
            show(file.read().decode(errors="replace").replace(os.linesep, "\n"))
