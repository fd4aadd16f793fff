"""The limits on a build. They are far above real use, and turn a runaway into a message."""

import contextlib
import os
import re
import sys

from clcbuild.errors import BuildError

MAX_VARIANTS = 4096
MAX_SOURCE_BYTES = 32 << 20
"""Of one translation unit, after preprocessing."""

#: How LLVM, C++ and Python say that an allocation failed.
OUT_OF_MEMORY = re.compile("out of memory|bad_alloc|MemoryError")


def positive_setting(name: str, default: int) -> int:
    """An environment variable that holds a count."""
    text = os.environ.get(name, "").strip()
    if text and not (text.isdecimal() and int(text) > 0):
        raise BuildError(f"{name} must be a positive integer, not {text!r}")
    return int(text or default)


def job_count() -> int:
    """`CLCBUILD_JOBS`, or else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return positive_setting("CLCBUILD_JOBS", cores or 1)


def job_seconds() -> int:
    return min(positive_setting("CLCBUILD_JOB_SECONDS", 600), 1_000_000)


def job_megabytes() -> int:
    return positive_setting("CLCBUILD_JOB_MEGABYTES", 4096)


def past_time_limit() -> str:
    return f"ran past the limit of {job_seconds()} seconds, which CLCBUILD_JOB_SECONDS sets"


def past_memory_limit() -> str:
    return f"ran out of memory; the limit is {job_megabytes()} MB, which CLCBUILD_JOB_MEGABYTES sets"


def hear_of_children() -> None:
    """A process that ignores SIGCHLD passes that on, and every clang or worker would then seem to have succeeded."""
    if sys.platform != "win32":
        import signal

        signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def cap_memory(process: int) -> None:
    """Make a process fail, rather than the machine, when it asks for too much. Only Linux can."""
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(OSError, ValueError, OverflowError):  # It has ended, or has a lower limit.
            resource.prlimit(process, resource.RLIMIT_DATA, (job_megabytes() << 20,) * 2)
            resource.prlimit(process, resource.RLIMIT_CORE, (0, 0))
