"""`--clc-emulate`, which runs the whole session once on each emulated GPU.

Each round has a process of its own, since a test's modules and fixtures may keep a device, its arrays or its results.
"""

from __future__ import annotations

import importlib.util
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path

import pytest

from clcbuild import is_configured
from clcbuild.errors import BuildError
from clcbuild.runtime.devices import DEVICE_VARIABLE

#: Set in a round, to the name of the project's package and the folder that stands in for it.
_ROUND_VARIABLE = "CLCBUILD_PYTEST_ROUND"


def prepare(config: pytest.Config) -> Rounds | None:
    """Before any conftest.py can import the project. A round, or one of its workers, has no rounds to run."""
    if _ROUND_VARIABLE not in os.environ:
        return Rounds(config)
    _StandIn.install(os.environ[_ROUND_VARIABLE])
    return None


def keep_reports_apart(config: pytest.Config) -> None:
    """In a round, so that it does not write over the report of the one before."""
    if name := config.getoption("xmlpath", None):
        stem, suffix = os.path.splitext(name)
        config.option.xmlpath = f"{stem}-{os.environ[DEVICE_VARIABLE].partition(':')[2]}{suffix}"


class Rounds:
    def __init__(self, config: pytest.Config) -> None:
        from clcbuild.backends import Project
        from clcbuild_pytest.building import derived_devices

        self._folder, self._package = tempfile.TemporaryDirectory(prefix="clcbuild-"), ""
        config.add_cleanup(self._folder.cleanup)
        names = config.known_args_namespace.clc_device or ["emulator"]
        if strays := [name for name in names if name.partition(":")[0] != "emulator"]:
            raise pytest.UsageError(f"with --clc-emulate, --clc-device takes emulator:ARCH, not {strays[0]!r}")
        try:
            self._devices = list(dict.fromkeys(device for name in names for device in derived_devices(name)))
            # The project's own package may come from a wheel, or not be built at all.
            if is_configured(config.rootpath):
                project, folder = Project(config.rootpath), Path(self._folder.name, "kernels")
                project.build_empty(folder)
                self._package = f"{project.settings.package}:{folder}"
        except BuildError as error:
            raise pytest.UsageError(str(error)) from None
        _StandIn.install(self._package)  # This process reads conftest.py too.

    def run(self, config: pytest.Config) -> int:
        """Returns the exit status of the first that failed."""
        statuses: dict[str, int] = {}
        for device in self._devices:
            print(f"clcbuild: the tests on {device}", flush=True)
            # As with `python -m pytest`, or else as with `pytest`, which leaves the working folder out of the path.
            command = [sys.executable, *["-P"] * (os.getcwd() not in sys.path), "-m", "pytest"]
            command += map(os.fspath, config.invocation_params.args)
            environment = {**os.environ, DEVICE_VARIABLE: device, _ROUND_VARIABLE: self._package}
            statuses[device] = status = _wait_for(subprocess.Popen(command, env=environment))
            if status and (status != pytest.ExitCode.TESTS_FAILED or config.getoption("maxfail")):
                break
        outcomes = (f"{'failed' if status else 'passed'} on {device}" for device, status in statuses.items())
        print(f"clcbuild: {', '.join(outcomes)}")
        return next(filter(None, statuses.values()), 0)


def _wait_for(process: subprocess.Popen[bytes]) -> int:
    """Ctrl-C reaches it too, and it then has its summary to print."""
    try:
        return process.wait()
    except KeyboardInterrupt:
        return process.wait() or pytest.ExitCode.INTERRUPTED


class _StandIn:
    """Finds the project's package in a folder where it compiles what the tests use."""

    def __init__(self, package: str, folder: str) -> None:
        self._package, self._folder = package, folder

    @classmethod
    def install(cls, place: str) -> None:
        if place:
            sys.meta_path.insert(0, cls(*place.split(":", 1)))

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name != self._package:
            return None
        return importlib.util.spec_from_file_location(name, os.path.join(self._folder, "__init__.py"))
