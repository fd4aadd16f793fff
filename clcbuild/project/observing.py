"""Notes the state of a build's inputs, for `clcbuild.project.freshness` to compare later."""

import os
import time
from collections.abc import Iterable

from clcbuild.project import freshness
from clcbuild.toolchain import LIBRARY

#: A state that no file has.
UNSETTLED = "saved during the build"


def file_states(paths: Iterable[str], started: int) -> dict[str, str | None]:
    """Of those that are not the library's, for a build that `started` at this `time.time_ns()`."""
    own = sorted(path for path in paths if not path.startswith(str(LIBRARY)))
    states: dict[str, str | None] = freshness.observe("", own, ())["files"]
    for path, state in states.items():
        if state and started <= _last_change(os.stat(path)) <= time.time_ns():
            states[path] = UNSETTLED
    return states


def _last_change(status: os.stat_result) -> int:
    return status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns  # Windows has the time of creation there.
