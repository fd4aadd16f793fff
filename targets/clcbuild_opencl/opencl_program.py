"""Builds a `pyopencl.Program` from a fitting binary, or else from the embedded source.

This goes into every generated package, where it is what `program.opencl` calls. The driver of `device="opencl:N"`
chooses its binaries and options with the same functions.
"""

from __future__ import annotations

import importlib
import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any

from clcbuild.runtime import abi
from clcbuild.runtime.devices import Binary, DeviceError, fitting

#: The embedded source starts with this, and then its build options.
OPTIONS_MARK = "// Build options: "
#: The source leaves a macro of the table as it finds it, if one is defined with this before the name.
GIVEN = "CLCBUILD_GIVEN_"
#: It ends with this if no device's macros can make a kernel ask more about its range than it did in the build.
RANGES_MARK = "// No kernel's use of its range depends on the device.\n"

#: The option that sets or removes a macro; and quoted text, so that nothing in it is taken for one.
_MACRO_OPTION = re.compile(r"""(?<!\S)["']?-[DU]\s*["']?(\w+)|"[^"]*"|'[^']*'""")
_ROUTES = ("auto", "binary", "source")
SOURCE, _NVIDIA, _AMD = "opencl", "nvptx-opencl", "amdgcn-opencl"


def _define_option(name: str, kind: str, value: Any) -> str:
    """The `-D` option for a run-time define. An integer is a constant that can size an array; a float is its bits."""
    if kind not in abi.FLOATS:
        suffix = "u" * kind.startswith("u") + "l" * kind.endswith("long")
        # The least number has no literal of its own type.
        number = f"{int(value)}{suffix}" if value >= 0 else f"(-{-int(value) - 1}{suffix}-1)"
        return f"-D{name}={number}" if kind.endswith(("int", "long")) else f"-D{name}=(({kind}){number})"
    content = struct.pack(f"<{abi.SCALARS[kind]}", value)
    bits = {2: "ushort", 4: "uint", 8: "ulong"}[len(content)]
    return f"-D{name}=as_{kind}(({bits}){int.from_bytes(content, 'little'):#x})"


def build(
    title: str,
    binaries: Sequence[Binary],
    context: Any,
    options: Sequence[str],
    defines: Mapping[str, tuple[str, Any]],
    route: str,
) -> Any:
    """`defines` has each run-time define's type and value. `options` win over those, and over the table."""
    cl = importlib.import_module("pyopencl")
    if not isinstance(context, cl.Context):
        raise TypeError(f"{title}.opencl takes a pyopencl.Context, not {type(context).__name__}")
    if route not in _ROUTES:
        raise ValueError(f"{title}.opencl: route must be one of {', '.join(_ROUTES)}, not {route!r}")
    problem = "a binary cannot take options or run-time defines"
    if route != "source" and not options and not defines:
        try:
            return _from_binaries(cl, binaries, context, unproven=route == "binary")
        except DeviceError as error:
            problem = str(error)
    if route == "binary":
        raise DeviceError(f"{title}: {problem}")
    source = next((binary for binary in binaries if binary.target == SOURCE), None)
    if source is None:
        built = ", ".join(binary.spec for binary in binaries)
        raise DeviceError(f'{title} was built only for {built}; add "{SOURCE}" to the targets in [tool.clcbuild]')
    text = source.read()
    return cl.Program(context, text.decode(errors="replace")).build(source_options(text, options, defines))


def source_options(text: bytes, options: Sequence[str], defines: Mapping[str, tuple[str, Any]]) -> list[str]:
    """The build options for an embedded source. Without `options`, its `-cl-std` is the first."""
    own = text[: text.index(b"\n")].decode().removeprefix(OPTIONS_MARK).split()
    if any("-cl-std=" in option for option in options):  # Drivers differ in which of two they take.
        own = [option for option in own if not option.startswith("-cl-std=")]
    given = dict.fromkeys(filter(None, _MACRO_OPTION.findall(" ".join(options))))
    own += [_define_option(name, *defines[name]) for name in defines if name not in given]
    own += [f"-D{GIVEN}{name}" for name in given]
    return [*own, *options]


def _from_binaries(cl: Any, binaries: Sequence[Binary], context: Any, unproven: bool) -> Any:
    devices = context.devices
    choices = [_for_device(binaries, device, unproven) for device in devices]
    refusals = []
    # The driver has the last word: it may be too old for a generic binary, or in another xnack mode.
    for rank in range(max(map(len, choices))):
        images = [found[min(rank, len(found) - 1)].read() for found in choices]
        try:
            return cl.Program(context, devices, images).build()
        except cl.Error as error:
            refusals.append(str(error))
    raise DeviceError(f"the driver refused the binaries: {'; '.join(refusals)}")


def _for_device(binaries: Sequence[Binary], device: Any, unproven: bool) -> list[Binary]:
    target, arch = native_spec(device.platform.vendor, device.name)
    if device.platform.vendor.startswith("NVIDIA") and unproven:
        target, arch = _NVIDIA, f"sm_{device.compute_capability_major_nv}{device.compute_capability_minor_nv}"
    if found := native_binaries(binaries, target, arch):
        return found
    if names := [name for binary in fitting(binaries, target, arch) for name in _needing_source(binary)]:
        raise DeviceError(f"the kernel {names[0]!r} needs more than a binary's plain signature can carry")
    hint = f'; add "{target}:{arch}" to the targets in [tool.clcbuild]' if target else ""
    raise DeviceError(f"no binary fits {device.name} on {device.platform.name}{hint}")


def native_spec(vendor: str, product: str) -> tuple[str, str]:
    """The target and arch whose binaries are known to be right for a platform's device; empty if there are none.

    Other platforms, such as Mesa's, run the same GPUs differently.
    """
    is_rocm = vendor.startswith("Advanced Micro Devices") and re.fullmatch(r"gfx\w+(:\S+)?", product)
    return (_AMD, product.partition(":")[0]) if is_rocm else ("", "")


def native_binaries(binaries: Sequence[Binary], target: str, arch: str) -> list[Binary]:
    """The best first. A program's kernels may share variables, so all of them take one route."""
    return [binary for binary in fitting(binaries, target, arch) if not _needing_source(binary)]


def _needing_source(binary: Binary) -> list[str]:
    return [name for name, details in binary.kernels.items() if details.get("needs_source")]
