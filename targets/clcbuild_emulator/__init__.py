"""Runs the binaries of the GPU targets on the CPU, instruction by instruction."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from clcbuild.errors import BuildError, unknown
from clcbuild.target import Arch, DerivedTarget, Origin, Target, hookimpl
from clcbuild_amdgcn import Amdgcn
from clcbuild_cpu import Cpu
from clcbuild_nvptx import Nvptx
from clcbuild_r600 import R600

__all__ = ["Emulator"]

#: The amdgcn processors whose instruction encodings it lacks.
_OTHER_ENCODINGS = ("gfx6", "gfx7", "gfx8", "gfx125")


@functools.cache
def _origin(name: str) -> tuple[Target, Arch] | None:
    found = ((target, target.arch(name)) for target in (Nvptx(), Amdgcn(), R600()))
    return next(((target, arch) for target, arch in found if arch), None)


@dataclass(frozen=True)
class Emulator(DerivedTarget):
    name = "emulator"
    description = "The GPU targets' binaries, translated to run on the CPU"
    suffix = ".so"
    driver = Path(__file__).with_name("driver.py")
    driver_modules = tuple(sorted(driver.parent.glob("emulator_*.py")))
    device_kind = "emulator"

    host: str | None = None
    """The arch of the cpu target that runs the emulator. By default this system's, with AVX2 on x86-64."""
    without_checks: tuple[str, ...] = ()
    """The checks to leave out, of: `bounds`, `alignment`, `read-only`, `images`, `races`, `unwritten`, `barriers`,
    `shuffles` and `hangs`."""

    def __post_init__(self) -> None:
        if self.without_checks:
            from clcbuild_emulator.emulator_records import CHECKS

            for name in set(self.without_checks) - CHECKS.keys():
                raise BuildError(unknown("emulator check", name, CHECKS))

    def archs(self) -> Sequence[Arch]:
        archs = (arch for target in (Nvptx(), Amdgcn(), R600()) for arch in target.archs())
        return [self._hosted(arch) for arch in archs if not arch.name.startswith(_OTHER_ENCODINGS)]

    def default_archs(self) -> Sequence[str]:
        return "sm_80", "gfx90a", "gfx11-generic"

    def arch(self, name: str) -> Arch | None:
        if (origin := _origin(name)) is None:
            return None
        if origin[1].name.startswith(_OTHER_ENCODINGS):
            raise BuildError(f"the emulator runs amdgcn's code from gfx900 to gfx1201, and not {origin[1].name}'s")
        return self._hosted(origin[1])

    def origin(self, arch: Arch) -> str:
        found = _origin(arch.name)
        assert found is not None
        return f"{found[0].name}:{arch.name}"

    def adapt_origin(self, target: Target) -> Target:
        from clcbuild_emulator.tracing import traced

        return traced(target)

    def derive(self, binaries: Sequence[Origin], arch: Arch) -> bytes:
        from clcbuild_emulator.translation import translate

        return translate(self.origin(arch).partition(":")[0], arch.name, binaries, self._host, self.without_checks)

    def _hosted(self, arch: Arch) -> Arch:
        return replace(arch, suffix=self._host.suffix, platform_tag=self._host.platform_tag, also_runs_on=())

    @property
    def _host(self) -> Arch:
        cpu = Cpu()
        name = self.host or [each for each in cpu.default_archs() if not each.endswith("v4")][-1]
        if (arch := cpu.arch(name)) is None:
            raise BuildError(unknown("emulator host", name, (each.name for each in cpu.archs())))
        return arch


@hookimpl
def clcbuild_targets() -> list[Target]:
    return [Emulator()]
