"""Has a driver build a program from a binary or from source, and keeps the result of the latter on disk."""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import json
import os
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_void_p
from typing import Any

from clcbuild.runtime import abi
from clcbuild.runtime.devices import DeviceError

from . import opencl_cache, opencl_signatures
from .opencl_api import failure, handle_array, size_array
from .opencl_hardware import SPIRV_MAGIC
from .opencl_memory import Context
from .opencl_signatures import FACTS_PER_TYPE, PROBE, Argument

_DEVICES, _BINARY_SIZES, _BINARIES, _KERNEL_NAMES, _BUILD_LOG = 0x1163, 0x1165, 0x1166, 0x1168, 0x1183
_ARGUMENT_COUNT, _SPACE, _ACCESS, _TYPE, _QUALIFIERS, _NAME = 0x1191, 0x1196, 0x1197, 0x1198, 0x1199, 0x119A
_ENTRY_FORMAT = 1
#: How the names of the environment variables start with which drivers let users change what they compile.
_DRIVER_VARIABLES = ("AMD_OCL_", "CL_CONFIG_", "IGC_", "POCL_", "RUSTICL_")


class Program:
    """One that is built for one device."""

    def __init__(self, context: Context, handle: int, options: str = "") -> None:
        self.context, self.api = context, context.api
        self.handle = self.api.release_with(self, "Program", handle)
        self.parameters: dict[str, list[abi.Parameter]] = {}
        """By kernel, if it is built from source and the driver tells them."""
        device = context.hardware.handle
        if status := self.api.function("BuildProgram")(handle, 1, handle_array([device]), options.encode(), None, None):
            log = self.api.text("ProgramBuild", handle, device, _BUILD_LOG)
            raise DeviceError(f"{failure('BuildProgram', status)}\n{log}".strip())

    def kernel_names(self) -> list[str]:
        return [name for name in self.api.text("Program", self.handle, _KERNEL_NAMES).split(";") if name]

    def new_kernel(self, name: str, owner: object) -> int:
        return self.api.release_with(owner, "Kernel", self.api.create("Kernel", self.handle, name.encode()))

    def binary(self) -> bytes:
        """A context may have other devices too."""
        place = self.api.sizes("Program", self.handle, _DEVICES).index(self.context.hardware.handle)
        contents = [ctypes.create_string_buffer(size) for size in self.api.sizes("Program", self.handle, _BINARY_SIZES)]
        pointers = handle_array([ctypes.addressof(each) for each in contents])
        self.api.call("GetProgramInfo", self.handle, _BINARIES, ctypes.sizeof(pointers), pointers, None)
        return contents[place].raw


def once(context: Context, key: object, build: Callable[[], Program]) -> Program:
    """A program's kernels share its variables, so they must share the program."""
    with context.building:
        program: Program = context.programs.get(key) or context.programs.setdefault(key, build())
        return program


def from_binary(context: Context, content: bytes, options: str = "") -> Program:
    if content.startswith(SPIRV_MAGIC):
        return Program(context, context.api.create("ProgramWithIL", context.handle, content, len(content)), options)
    given = handle_array([context.hardware.handle]), size_array(len(content)), byref(c_char_p(content))
    return Program(context, context.api.create("ProgramWithBinary", context.handle, 1, *given, None), options)


def from_source(context: Context, text: bytes, options: Sequence[str], likely_types: Sequence[str]) -> Program:
    """`likely_types` are the program's own types that its kernels are expected to take. They save a compilation."""
    flags = " ".join([*options, "-cl-kernel-arg-info"])
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_DRIVER_VARIABLES))
    setting = json.dumps([_ENTRY_FORMAT, context.hardware.identity, variables, flags])
    key = hashlib.sha256(setting.encode() + text).hexdigest()
    if entry := opencl_cache.read(key):
        head, _, binary = entry.partition(b"\n")
        with contextlib.suppress(DeviceError):  # A driver may have changed and kept its version.
            found = json.loads(head)
            same_text = text + opencl_signatures.probe(found["probed"])
            return _described(
                from_binary(context, binary, flags) if binary else _compile(context, same_text, flags), found
            )
    program, found = _compile_and_describe(context, text, flags, likely_types)
    with contextlib.suppress(DeviceError):
        opencl_cache.write(key, json.dumps(found).encode() + b"\n" + (b"" if _has_cache(context) else program.binary()))
    return _described(program, found)


def _has_cache(context: Context) -> bool:
    """PoCL keeps its own results, and to give a binary it would generate code for every kernel, used or not."""
    is_pocl = context.hardware.platform_name == "Portable Computing Language"
    return is_pocl and os.environ.get("POCL_KERNEL_CACHE") != "0"


def _described(program: Program, found: dict[str, Any]) -> Program:
    for name, arguments in found["arguments"].items():
        program.parameters[name] = [opencl_signatures.parameter(Argument(*each), found["facts"]) for each in arguments]
    return program


def _compile(context: Context, text: bytes, flags: str) -> Program:
    source = byref(c_char_p(text)), size_array(len(text))
    return Program(context, context.api.create("ProgramWithSource", context.handle, 1, *source), flags)


def _compile_and_describe(
    context: Context, text: bytes, flags: str, probed: Sequence[str]
) -> tuple[Program, dict[str, Any]]:
    """A program that is made from a binary need not tell its parameters, so they are kept with it."""
    try:
        program = _compile(context, text + opencl_signatures.probe(probed), flags)
    except DeviceError:
        if not probed:
            raise
        program, probed = _compile(context, text, flags), ()
    facts, arguments = _run_probe(program, probed), {}
    for name in program.kernel_names():
        with contextlib.suppress(DeviceError):
            arguments[name] = _arguments(program, name)
    arguments.pop(PROBE, None)
    used = (opencl_signatures.bare_type(each.type) for kernel in arguments.values() for each in kernel)
    facts |= _find_facts(
        context, text, flags, [name for name in opencl_signatures.own_types(used) if name not in facts]
    )
    return program, {"probed": probed, "arguments": arguments, "facts": facts}


def _arguments(program: Program, name: str) -> list[Argument]:
    api = program.api
    kernel = api.create("Kernel", program.handle, name.encode())
    answers = {_SPACE: api.number, _ACCESS: api.number, _TYPE: api.text, _QUALIFIERS: api.number, _NAME: api.text}
    try:
        return [
            Argument._make(ask("KernelArg", kernel, index, question) for question, ask in answers.items())
            for index in range(api.number("Kernel", kernel, _ARGUMENT_COUNT))
        ]
    finally:
        api.release("Kernel", kernel)


def _find_facts(context: Context, text: bytes, flags: str, types: Sequence[str]) -> dict[str, Sequence[int]]:
    """Leaves out a type that has no size, such as a struct that is only declared."""
    if not types:
        return {}
    try:
        program = _compile(context, text + opencl_signatures.probe(types), flags)
    except DeviceError:
        halves = (types[::2], types[1::2]) if len(types) > 1 else ()
        return {name: facts for half in halves for name, facts in _find_facts(context, text, flags, half).items()}
    return _run_probe(program, types)


def _run_probe(program: Program, types: Sequence[str]) -> dict[str, Sequence[int]]:
    if not types:
        return {}
    api, context = program.api, program.context
    facts = (ctypes.c_uint64 * FACTS_PER_TYPE * len(types))()
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(api.release, "CommandQueue", queue := context.new_queue())
        cleanup.callback(api.release, "MemObject", buffer := context.new_buffer(ctypes.sizeof(facts)))
        kernel = program.new_kernel(PROBE, cleanup)
        api.call("SetKernelArg", kernel, 0, ctypes.sizeof(c_void_p), handle_array([buffer]))
        api.call("EnqueueNDRangeKernel", queue, kernel, 1, None, size_array(1), size_array(1), 0, None, None)
        api.call("EnqueueReadBuffer", queue, buffer, True, 0, ctypes.sizeof(facts), facts, 0, None, None)
    return dict(zip(types, map(list, facts), strict=True))
