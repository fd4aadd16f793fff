"""The pytest plugin. Every test run in the environment loads this, so it imports clcbuild only on use."""

from __future__ import annotations

import os
from collections.abc import Callable
from types import ModuleType
from typing import Any

import pytest

_ROUNDS = pytest.StashKey[Any]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("clcbuild")
    about = "a device for clc_device, such as cpu, emulator or emulator:sm_80; the default is all real ones"
    group.addoption("--clc-device", action="append", metavar="NAME", help=about)
    about = "run all tests on emulated NVIDIA and AMD GPUs, or on the emulators that --clc-device names"
    group.addoption("--clc-emulate", action="store_true", help=about)
    group.addoption("--clc-target", action="append", metavar="SPEC", help="a target for the conformance suite")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if early_config.known_args_namespace.clc_emulate:
        from clcbuild_pytest import emulating

        early_config.stash[_ROUNDS] = emulating.prepare(early_config)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if _ROUNDS not in config.stash or config.option.help or config.option.version:
        return None
    if rounds := config.stash[_ROUNDS]:
        return int(rounds.run(config))
    from clcbuild_pytest import emulating

    emulating.keep_reports_apart(config)
    return None


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    from clcbuild import is_configured

    if is_configured(config.rootpath):
        from clcbuild.backends import packaging_warning

        if problem := packaging_warning(config.rootpath):
            terminalreporter.write_line(f"clcbuild: {problem}", yellow=True)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "clc_device" in metafunc.fixturenames:
        metafunc.parametrize("clc_device", _devices(metafunc.config), scope="session")
    if "clc_spec" in metafunc.fixturenames:
        from clcbuild_pytest.building import installed

        wanted = metafunc.config.getoption("clc_target") or installed().targets
        metafunc.parametrize("clc_spec", installed().resolve(wanted, {}), ids=str, scope="session")


def _devices(config: pytest.Config) -> dict[str, str]:
    from clcbuild.errors import BuildError, unknown
    from clcbuild_pytest.building import available_devices, derived_devices

    available, chosen = available_devices(), dict[str, str]()
    # One round of --clc-emulate has its device alone, and so has a session that the environment sends to one.
    default = os.environ.get("CLCBUILD_DEVICE", "").split()
    for name in (
        default if config.getoption("clc_emulate") else config.getoption("clc_device") or default
    ) or available:
        try:
            found = {name: available[name]} if name in available else derived_devices(name)
        except BuildError as error:
            raise pytest.UsageError(str(error)) from None
        if not found:
            raise pytest.UsageError(unknown("device", name, [*available, "emulator"]))
        chosen |= found
    return chosen


def _specs(config: pytest.Config) -> list[str]:
    """Enough to run on each device. The bare `cpu` has the fastest code that this machine can run."""
    return ["cpu" if name == "cpu" else spec for name, spec in _devices(config).items()]


@pytest.fixture(scope="session")
def clc_compile() -> Callable[..., Any]:
    """`clcbuild.compile`, which builds a program for each device that it is launched on."""
    import clcbuild

    return clcbuild.compile


@pytest.fixture(scope="session")
def clc_project(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> ModuleType:
    """The package that the root folder's `[tool.clcbuild]` describes, built afresh for the available devices."""
    from clcbuild.build import Resources, build_package, load_settings
    from clcbuild_pytest.building import import_package, installed

    output = tmp_path_factory.mktemp("clc") / "kernels"
    settings = load_settings(pytestconfig.rootpath).with_targets(tuple(_specs(pytestconfig)))
    build_package(settings, pytestconfig.rootpath, output, Resources(installed()))
    return import_package(output)


def __getattr__(name: str) -> Any:
    if name not in ("Local", "Image", "Sampler"):
        raise AttributeError(name)
    import clcbuild

    return getattr(clcbuild, name)
