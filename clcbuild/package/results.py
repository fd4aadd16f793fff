"""What a build tells its caller."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Result:
    inputs: tuple[str, ...]
    """The user's sources, and the headers that they included."""
    warnings: tuple[str, ...]
    observed: dict[str, Any]
    """The state of each file and pattern that decided the result; see `clcbuild.project.freshness`."""
    tools: tuple[str, ...]
    """The files and folders of the toolchain, the library and the plugins."""
    repeatable: bool
    """False if a generator ran, since it may depend on anything."""
