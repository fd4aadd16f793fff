"""The `clcbuild` command line. It imports little, so that a build with nothing to do ends at once."""

import contextlib
import gc
import io
import os
import sys
from collections.abc import Sequence

from clcbuild.cli.last_run import LastRun
from clcbuild.errors import BuildError, UsageError
from clcbuild.execution import limits


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0, 1 for a failed build, or 2 for wrong usage."""
    owns_process = arguments is None
    if owns_process:
        gc.set_threshold(50_000)  # Most objects are made by imports, and live to the end.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()  # They may be closed.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # On Windows, a pipe has a narrow code page.
    try:
        _run(sys.argv[1:] if arguments is None else arguments, owns_process)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (BuildError, OSError) as error:
        print(f"clcbuild: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    if owns_process:
        gc.freeze()  # This spares a last collection.
    return 0


def _run(arguments: Sequence[str], owns_process: bool) -> None:
    last_run = LastRun(arguments) if arguments and arguments[0] in ("build", "compile") else None
    if last_run and last_run.replay():  # These very arguments have been accepted before.
        return
    from clcbuild.cli.arguments import parse

    request = parse(arguments)
    if request.command not in ("build", "compile"):
        from clcbuild.cli import listings

        getattr(listings, request.command.replace("-", "_"))(request)
        return
    if request.command == "compile" and not (request.output or request.emit):
        raise UsageError("compile needs -o DIR, or --emit")
    from clcbuild.workers import Workers

    if owns_process:
        limits.hear_of_children()
    request.jobs = request.jobs or limits.job_count()
    with contextlib.closing(Workers(request.jobs)) as workers:
        if not request.scheduler:
            workers.warm_up()
        from clcbuild.cli import building

        # What these print, or a build tool's look at the output's time, needs a real run each time.
        building.run(request, workers, None if request.emit or request.timings or request.depfile else last_run)
