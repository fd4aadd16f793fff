import os
import platform
from typing import NamedTuple

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from clcbuild.cli import main
from support import building, emulating, opencl, projects, sampling
from support.building import Builder
from support.lasting_workers import LastingWorkers

settings.register_profile("clcbuild", deadline=None, max_examples=50, database=None)
settings.load_profile("clcbuild")

#: The specs whose binaries this machine runs. The last is the one that users get.
CPU_SPECS = ["cpu:aarch64"] if platform.machine() in ("aarch64", "arm64") else ["cpu:x86-64", "cpu:x86-64-v3"]


def cpu_specs(config):
    return [f"cpu:{arch}"] if (arch := config.getoption("cpu")) else CPU_SPECS


def pytest_addoption(parser):
    parser.addoption("--cpu", metavar="ARCH", help="the CPU arch to build for and run, such as macos-aarch64")
    parser.addoption(
        "--emulate",
        default="rotate",
        metavar="WHICH",
        help="the emulated GPUs for library tests: rotate (one for each module), none, all, or targets and archs "
        "such as r600,sm_90@below,gfx90a@both; ids have 'emulator', for -k",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    opencl.register_intel()
    config.option.hypothesis_seed = str(sampling.SEED)  # The number 0 would count as no seed.
    # Hypothesis also draws constants from the modules that happen to be loaded, which depends on the other tests.
    providers.is_local_module_file = lambda path: False


def pytest_report_header():
    return f"seed: {sampling.CHOSEN} (SAMPLE_SEED=N takes other samples, and SAMPLE_SEED=all every case)"


def pytest_generate_tests(metafunc):
    if "build_each" in metafunc.fixturenames:
        emulated = emulating.choose(metafunc.config.getoption("emulate"), metafunc.definition.path.name, sampling.SEED)
        metafunc.parametrize("build_each", [*cpu_specs(metafunc.config), *emulated], indirect=True, scope="session")


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(request, tmp_path_factory):
    """Keep the user's settings and cache out of the tests, which share a cache of their own."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("CLCBUILD_")]:
            patch.delenv(name)
        patch.setenv("CLCBUILD_CACHE_DIR", str(request.config.cache.mkdir("clcbuild")))
        yield


@pytest.fixture(scope="session", autouse=True)
def lasting_workers(isolated_environment):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("clcbuild_pytest.building.Resources", (workers := LastingWorkers()).resources)
        yield
    workers.end()


@pytest.fixture(scope="session")
def build(request, tmp_path_factory):
    """`build(source, **table)` gives a program that runs here. `targets=[...]` builds for others."""
    return Builder(cpu_specs(request.config)[-1], tmp_path_factory)


@pytest.fixture(scope="session")
def build_each(request, tmp_path_factory):
    """The same for each implementation of the library that can run here: the CPU's, and emulated GPUs'."""
    return Builder(request.param, tmp_path_factory)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def clcbuild(capsys, monkeypatch, tmp_path):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main.main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def make(tmp_path):
    """`make(files, **table)` builds a package that runs here, in one folder for the whole test."""
    return lambda files, **table: building.build_files(
        tmp_path, files, building.registry(), **{"targets": [projects.CPU]} | table
    )


@pytest.fixture
def own_cache(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache") / "clcbuild"
    monkeypatch.setenv("CLCBUILD_CACHE_DIR", str(folder))
    return folder
