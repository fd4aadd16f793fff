"""What a job's result depends on besides its arguments: the toolchain, and the code of the host and the plugin."""

import functools
import sys
from pathlib import Path

from clcbuild import toolchain
from clcbuild.execution.cache import digest_of_files
from clcbuild.target import Target

__all__ = ["job_identity"]


def job_identity(target: Target) -> dict[str, str]:
    """The same on two machines exactly when both would give the same bytes."""
    return {**toolchain.versions(), **{name: package_digest(name) for name in packages_of(target)}}


def packages_of(target: Target) -> list[str]:
    """Those whose code its jobs run."""
    classes = [kind for kind in type(target).__mro__ if issubclass(kind, Target)]
    return sorted({kind.__module__.partition(".")[0] for kind in classes})


@functools.cache
def package_digest(name: str) -> str:
    """Changes with any file that a job may run or read. Overrides reach jobs as IR, and are left out."""
    location = Path(sys.modules[name].__file__ or "")
    return digest_of_files(location.parent if location.name == "__init__.py" else location, without=["overrides"])
