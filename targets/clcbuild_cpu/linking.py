"""Makes a native library of kernels, with the routines that LLVM calls where the processor lacks an instruction."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from clcbuild import toolchain
from clcbuild.arch import arch_flags
from clcbuild.errors import BuildError
from clcbuild.source import provided_names
from clcbuild.target import Arch
from clcbuild.toolchain import LIBRARY
from clcbuild_cpu import platforms

if TYPE_CHECKING:
    from clcbuild.llvm import Machine, NativeModule

_FOLDER = Path(__file__).with_name("support")
_FOR_DRIVER = _FOLDER / "driver.cl"
#: Each routine's file.
SUPPORT = {name: path for path in sorted(_FOLDER.glob("*.cl")) for name in provided_names(path)}

#: Stands in for zig's library folder. dyld wants every library to name libSystem; by this account of it, that
#: exports nothing, so that what is undefined on Linux is an error here too.
_EMPTY_SDK = {
    "sdk/libc/darwin/SDKSettings.json": f'{{"Version": "{platforms.MACOS_VERSION}"}}'.encode(),
    "sdk/libc/darwin/libSystem.tbd": b"""\
--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: '/usr/lib/libSystem.B.dylib'
...
""",
}


def assembly(module: NativeModule, generator: Machine) -> str:
    with _interleaving(module, generator):
        return generator.assembly(module)


def generate(module: NativeModule, arch: Arch, generator: Machine) -> bytes:
    if platforms.platform_of(arch).system == "windows":
        for function in module.functions:
            if function.name.startswith("clc_run_") and function.linkage.name == "external":
                function.storage_class = "dllexport"
    with _interleaving(module, generator):
        return generator.object(module)


@contextlib.contextmanager
def _interleaving(module: NativeModule, generator: Machine) -> Iterator[None]:
    """To save registers, LLVM would finish one part of a gang's vectors before the next, and wait on each result."""
    has_gangs = any(function.name.startswith("run.gang.") for function in module.functions)
    generator.set_option(f"-misched-regpressure={int(not has_gangs)}")
    try:
        yield
    finally:
        generator.set_option("-misched-regpressure=1")  # The worker goes on to other targets.


def link(code: Sequence[bytes], arch: Arch, *, keep_lines: bool = False) -> bytes:
    platform, objects = platforms.platform_of(arch), with_support(code, platforms.native(arch))
    if platform.system == "windows":
        return _link_dll(objects, platform.machine)
    if platform.system == "macos":
        return _link_dylib(objects, platform.machine)
    strip = [] if keep_lines else ["--strip-all"]
    return toolchain.link_shared(objects, ["-Bsymbolic", "--gc-sections", *strip, "-z", "noexecstack"])


def _link_dll(objects: Sequence[bytes], machine: str) -> bytes:
    names = (name for name, path in SUPPORT.items() if path == _FOR_DRIVER)
    exports = [f"-export:{name}" for name in names if machine == "x86_64" or "x86_64" not in name]
    flags = ["-dll", "-noentry", "-nodefaultlib", "-noimplib", "-opt:ref", "-timestamp:0", "-threads:1"]
    return toolchain.link(["lld-link", *flags, *exports, "-out:linked"], objects)


def _link_dylib(objects: Sequence[bytes], machine: str) -> bytes:
    """Zig has no lld for Mach-O. Its own linker also makes the ad-hoc signature that arm64 demands."""
    flags = ["-dynamic", "-target", f"{machine}-macos.{platforms.MACOS_VERSION}", "-j1", "-fstrip", "-dead_strip"]
    flags += ["-fno-compiler-rt", "-fno-ubsan-rt", "--name", "kernels", "-install_name", "@rpath/kernels.dylib"]
    flags += ["--zig-lib-dir", "sdk", "--cache-dir", "cache", "--global-cache-dir", "cache"]
    return toolchain.link(["build-lib", *flags, "-femit-bin=linked"], objects, _EMPTY_SDK)


def with_support(code: Sequence[bytes], arch: Arch) -> list[bytes]:
    objects, wanted = list(code), [_FOR_DRIVER]
    objects += [_compile(path, arch) for path in wanted]
    for content in objects:
        # Names end with a zero in the string table. A false match only adds code that the linker drops.
        for name, path in SUPPORT.items():
            if path not in wanted and name.encode() + b"\0" in content:
                wanted.append(path)
                objects.append(_compile(path, arch))
    return objects


@functools.cache
def _compile(path: Path, arch: Arch) -> bytes:
    return toolchain.cached(
        [Path(__file__), path, LIBRARY / "include", *arch_flags(arch)], lambda: _run_clang(path, arch)
    )


def _run_clang(path: Path, arch: Arch) -> bytes:
    flags = ["-x", "cl", "-cl-std=CL3.0", "-O2", "-emit-obj", "-fno-builtin", "-fno-ident", "-ffp-contract=off"]
    flags += ["-mrelocation-model", "pic", "-pic-level", "2", "-fvisibility=hidden", "-ffunction-sections"]
    flags += ["-I", str(LIBRARY / "include"), "-include", "prelude.h", "-DCLC_LIBRARY", *arch_flags(arch)]
    flags += ["-cl-ext=+__cl_clang_function_pointers"]
    result = toolchain.run_clang([*flags, "-", "-o", "-"], stdin=path.read_bytes())
    if result.returncode:
        raise BuildError(result.stderr.decode(errors="replace"))
    return result.stdout
