import platform
import sys
from pathlib import Path

import pytest

from support.building import import_package
from support.stand_ins import Cuda, Hip
from support.stand_ins.boundary import connect


@pytest.fixture(params=[Cuda, Hip], ids=["cuda", "hip"])
def driver(request):
    """A stand-in. A test may ask for a version of CUDA's as an indirect parameter."""
    return Cuda(version=request.param) if isinstance(request.param, int) else request.param()


@pytest.fixture
def plug(monkeypatch):
    """`plug(driver, package)` gives a fresh import of the package, on a machine with that stand-in driver."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("the stand-ins are libraries for Linux on x86-64")
    drivers = []
    monkeypatch.setattr(sys, "dont_write_bytecode", False)  # Each test imports the runtime anew.
    for kind in ("CUDA", "HIP"):  # A real GPU stays out of these tests.
        monkeypatch.setenv(f"CLCBUILD_{kind}_LIBRARY", "/nonexistent/library.so")

    def plug_in(driver, package):
        drivers.append(driver)
        monkeypatch.setenv(f"CLCBUILD_{driver.kind.upper()}_LIBRARY", connect(driver))
        return import_package(Path(package.__file__).parent)

    yield plug_in
    for driver in drivers:
        assert not driver.violations
        assert not getattr(driver, "last_error", 0)
