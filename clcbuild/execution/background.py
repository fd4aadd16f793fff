"""Starts work whose result will probably be wanted, and that nobody waits for."""

import contextlib
import threading
from collections.abc import Callable

from clcbuild.errors import BuildError


def start(work: Callable[[], object]) -> None:
    def run() -> None:
        with contextlib.suppress(BuildError):  # Whoever does want it will meet the same error, and report it.
            work()

    threading.Thread(target=run, daemon=True).start()
