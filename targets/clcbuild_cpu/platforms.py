"""The archs: each processor, on each operating system.

Kernels are compiled and optimised for a processor's Linux triple everywhere, so they mean the same on every system.
Only code generation and linking know the real one.
"""

from __future__ import annotations

import os
import re
import sysconfig
from dataclasses import replace
from typing import NamedTuple

from clcbuild.arch import arch_macro
from clcbuild.runtime import host
from clcbuild.target import ALL_FEATURES, Arch

__all__ = ["native"]


class Platform(NamedTuple):
    system: str
    machine: str
    """LLVM's name."""
    triple: str
    suffix: str
    tag: str


MACOS_VERSION = "11.0"

# The libraries import nothing, so they meet the oldest policy that covers both machines.
_POLICY = "musllinux_1_1" if "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "") else "manylinux_2_17"
_MACOS_TAG = f"macosx_{MACOS_VERSION.replace('.', '_')}"
_PLATFORMS = (
    Platform("linux", "x86_64", "x86_64-unknown-linux-gnu", ".so", f"{_POLICY}_x86_64"),
    Platform("linux", "aarch64", "aarch64-unknown-linux-gnu", ".so", f"{_POLICY}_aarch64"),
    Platform("windows", "x86_64", "x86_64-pc-windows-msvc", ".dll", "win_amd64"),
    Platform("macos", "x86_64", f"x86_64-apple-macosx{MACOS_VERSION}", ".dylib", f"{_MACOS_TAG}_x86_64"),
    Platform("macos", "aarch64", f"arm64-apple-macosx{MACOS_VERSION}", ".dylib", f"{_MACOS_TAG}_arm64"),
)
_PROCESSORS = {"x86_64": ("x86-64", "x86-64-v3", "x86-64-v4"), "aarch64": ("aarch64",)}
#: A gang's vectors are wider than any register, so for most kernels AVX-512 costs only its code generation.
_OPTIMISED_AS = {"x86-64-v4": "linux-x86-64-v3"}
#: The macros that tell those two apart. Nothing tells the systems apart.
MACROS = (
    *(f"__AVX512{part}__" for part in ("F", "BW", "CD", "DQ", "VL")),
    *map(arch_macro, ("x86-64-v3", "x86-64-v4")),
)
_ALIASES = {"x86_64": "x86-64", "baseline": "x86-64", "avx2": "x86-64-v3", "avx512": "x86-64-v4", "arm64": "aarch64"}


def _arch(platform: Platform, processor: str) -> Arch:
    macros = ["CLCBUILD_TARGET_CPU", "CLC_VECTOR_REGISTERS", arch_macro(processor)]
    if processor != "x86-64":
        macros += ["FP_FAST_FMA", "FP_FAST_FMAF"]
    return Arch(
        name=host.arch_name(platform.system, processor),
        triple=f"{platform.machine}-unknown-linux-gnu",
        cpu="generic" if processor == "aarch64" else processor,
        features=(*ALL_FEATURES, "cl_intel_required_subgroup_size"),
        # Otherwise LLVM spells out each lane of a gather, with a branch.
        llvm_features="+fast-gather" if processor.startswith("x86-64-v") else "",
        # The address spaces stay apart in the IR, which is how local memory is found.
        clang_flags=("-ffake-address-space-map", *(f"-D{macro}" for macro in macros)),
        suffix=platform.suffix,
        optimised_as=f"linux-{processor}" if platform.system != "linux" else _OPTIMISED_AS.get(processor, ""),
        platform_tag=platform.tag,
        tuned_apart=processor in _OPTIMISED_AS,
    )


ARCHS = {_arch(each, processor): each for each in _PLATFORMS for processor in _PROCESSORS[each.machine]}


def full_name(name: str) -> str:
    """The arch that a user means by `[SYSTEM-]PROCESSOR`. Without a system, it is this one."""
    system, _, processor = name.partition("-")
    if system not in {each.system for each in _PLATFORMS}:
        system, processor = host.system(), name
    return host.arch_name(system, _ALIASES.get(processor, processor))


def default_names() -> tuple[str, ...]:
    """This machine's come last. On macOS, a wheel's extension modules and its tag follow ARCHFLAGS."""
    asked = re.findall(r"-arch\s+(x86_64|arm64)\b", os.environ.get("ARCHFLAGS", "")) if host.system() == "macos" else []
    machines = [*sorted({_ALIASES[name] for name in asked} - {host.machine()}), host.machine()]
    processors = [name for each in machines for name in _PROCESSORS.get(each.replace("-", "_"), (each,))]
    return tuple(host.arch_name(host.system(), processor) for processor in processors)


def platform_of(arch: Arch) -> Platform:
    """By its name, since settings change its flags."""
    return next(platform for each, platform in ARCHS.items() if each.name == arch.name)


def native(arch: Arch) -> Arch:
    """An arch as the code generator should see it."""
    return replace(arch, triple=platform_of(arch).triple)
