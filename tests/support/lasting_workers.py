"""One set of workers for many builds, since starting them is most of the time that a small build takes."""

import os

from clcbuild.build import Resources
from clcbuild.execution.limits import job_count
from clcbuild.workers import Workers
from clcbuild_pytest.building import installed


class LastingWorkers(Workers):
    def __init__(self):
        super().__init__(job_count())
        self._settings, self._process = _settings(), os.getpid()

    def resources(self, registry):
        """A test that has plugins or settings of its own gets new workers, which see them."""
        is_usual = registry is installed() and (_settings(), os.getpid()) == (self._settings, self._process)
        return Resources(registry, workers=self if is_usual else None)

    def close(self):
        """Each build calls this."""

    def end(self):
        super().close()


def _settings():
    return {name: value for name, value in os.environ.items() if name.startswith("CLCBUILD_") or name == "PATH"}
