"""Runs the code of a library for another system or processor. This does the work of that system's loader."""

import ctypes
import functools
import importlib
import platform
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from clcbuild import toolchain
from clcbuild.runtime import abi, printf
from clcbuild.runtime.devices import Limits
from support import bochs

BASE = 0x1000_0000
#: Offsets in the launcher's memory. The library follows the buffers, and scratch memory comes last.
BLOCK, BUFFERS = 0x100, 0x1000
_STEP = 1 << 16


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def llvm(tool, *arguments):
    command = [program(f"llvm-{tool}-{toolchain.LLVM_MAJOR}"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def _numbers(pattern, text):
    return [[int(word, 0) for word in match.groups()] for match in re.finditer(pattern, text, re.DOTALL)]


@functools.cache
def exports(path):
    """The offset of each exported name, from the table that the system's loader reads."""
    if path.suffix == ".dll":
        found = re.findall(r"Name: (\w+)\s+RVA: (\w+)", llvm("readobj", "--coff-exports", path))
        return {name: int(offset, 16) for name, offset in found}
    if path.suffix == ".dylib":
        found = re.findall(r"(0x\w+) +_(\w+)", llvm("objdump", "--macho", "--exports-trie", path))
    else:
        found = re.findall(r"(\w+) T (\w+)", llvm("nm", "--dynamic", path))
    return {name: int(offset, 16) for offset, name in found}


@functools.cache
def _layout(path):
    """Each segment's file offset, address and size; and each pointer's address with what to add to what it holds."""
    if path.suffix == ".dll":
        text = llvm("readobj", "--file-headers", "--sections", "--coff-basereloc", path)
        [[linked_at]] = _numbers(r"ImageBase: (\w+)", text)
        sections = _numbers(r" VirtualAddress: (\w+)\s+RawDataSize: (\w+)\s+PointerToRawData: (\w+)", text)
        pointers = [(at, -linked_at) for [at] in _numbers(r"DIR64\s+Address: (\w+)", text)]
        return [(offset, address, size) for address, size, offset in sections], pointers
    if path.suffix == ".dylib":
        text = llvm("objdump", "--macho", "--private-headers", "--rebase", path)
        segments = _numbers(r"vmaddr (\w+).*?fileoff (\w+)\s+filesize (\w+)", text)
        pointers = [(at, 0) for [at] in _numbers(r"(0x\w+) +pointer", text)]
        return [(offset, address, size) for address, offset, size in segments], pointers
    text = llvm("readobj", "--segments", "--relocations", path)
    segments = _numbers(r"PT_LOAD.*?Offset: (\w+)\s+VirtualAddress: (\w+).*?FileSize: (\w+)", text)
    return segments, _numbers(r"(\w+) R_\w+_RELATIVE - (\w+)", text)


@functools.cache
def _launcher(machine, convention, size):
    flags = ["-triple", f"{machine}-unknown-linux-gnu", "-O1", "-w", "-emit-obj", "-mrelocation-model", "static"]
    flags += [f"-DSIZE={size}", f"-DCONVENTION={convention}"]
    compiled = toolchain.run_clang([*flags, str(Path(__file__).with_name("foreign_launcher.c")), "-o", "-"])
    assert not compiled.returncode, compiled.stderr.decode()
    script = f"PHDRS {{ all PT_LOAD FLAGS(7); }} SECTIONS {{ . = {BASE} - 0x10000; .text : {{ *(.text) }} :all "
    script += f". = {BASE}; .bss : {{ *(.bss) }} }}"
    return toolchain.link(["ld.lld", "-T", "script", "-o", "linked"], [compiled.stdout], {"script": script.encode()})


def _assembled(text):
    """Each instruction's bytes."""
    with tempfile.NamedTemporaryFile("w") as file:
        print(text, file=file, flush=True)
        listing = llvm("mc", "-triple=x86_64", "-show-encoding", file.name)
    return [bytes(int(byte, 16) for byte in each.split(",")) for each in re.findall(r"encoding: \[(.*)\]", listing)]


@functools.cache
def _detours(path):
    return bochs.detours(llvm("objdump", "--disassemble", path), _assembled)


def _jump(source, target):
    return struct.pack("<Bi", 0xE9, target - source - 5)


def _loaded(path, function, block, buffers, groups, scratch_size, detours):
    """The launcher's memory, up to the scratch memory."""
    (segments, pointers), content = _layout(path), path.read_bytes()
    image = BUFFERS + len(buffers) + -(BUFFERS + len(buffers)) % _STEP
    memory = bytearray(image + max(address + size for _, address, size in segments) + _STEP)
    for offset, address, size in segments:
        memory[image + address : image + address + size] = content[offset : offset + size]
    for at, addend in pointers:
        (held,) = struct.unpack_from("<Q", memory, image + at)
        struct.pack_into("<Q", memory, image + at, BASE + image + held + addend)
    for at, size, code in detours:
        memory[image + at : image + at + 5] = _jump(image + at, len(memory))
        memory += code + _jump(len(memory) + len(code), image + at + size)
    memory += bytes(-len(memory) % _STEP + _STEP)
    struct.pack_into("<Q", memory, len(memory) - 8, scratch_size)
    call = BASE + image + exports(path)[function], BASE + BLOCK, BASE + len(memory), groups.start, groups.stop
    struct.pack_into("<5Q", memory, 0, *call)
    memory[BLOCK : BLOCK + len(block)] = block
    memory[BUFFERS : BUFFERS + len(buffers)] = buffers
    return memory


def run(path, machine, function, block, buffers, groups, scratch_size, folder, qemu_options=()):
    """Run a range of a kernel's groups, with `buffers` at the address BASE + BUFFERS, and return what they become.

    The machine `avx512` is emulated even on x86-64.
    """
    if sys.platform != "linux":
        pytest.skip("the launcher is a Linux program")
    detours = _detours(path) if machine == "avx512" else ()
    memory = _loaded(path, function, block, buffers, groups, scratch_size, detours)
    size = 1 << (len(memory) + scratch_size + _STEP).bit_length()
    if machine == "avx512":
        return bochs.call(memory, BASE, size)[BUFFERS : BUFFERS + len(buffers)]
    emulator = [] if machine == platform.machine() and not qemu_options else [program(f"qemu-{machine}"), *qemu_options]
    launcher = folder / "launcher"
    launcher.write_bytes(_launcher(machine, "__attribute__((ms_abi))" if path.suffix == ".dll" else "", size))
    launcher.chmod(0o700)
    result = subprocess.run([*emulator, launcher], input=memory, capture_output=True, check=False)
    if result.returncode:
        raise RuntimeError(f"the launcher ended with {result.returncode}")
    return result.stdout[BUFFERS : BUFFERS + len(buffers)]


class Launcher:
    """Takes the place of the cpu driver's, and copies the arrays to an emulator and back."""

    def __init__(self, binary, signature):
        self._path, self._signature, self._details = Path(binary.path), signature, binary.kernels[signature.name]
        self._machine = "aarch64" if "aarch64" in binary.arch else "avx512" if binary.arch == "x86-64-v4" else "x86_64"
        most, partial_axes = abi.MAX_LOCAL_SIZE, tuple(self._details.get("partial_axes", ()))
        self.limits = Limits(signature.required_local_size, most, (most,) * 3, 256, 1, partial_axes)

    def launch(self, call, work, stream):
        self.run(call, work, range(work.groups))

    def run(self, call, work, groups, qemu_options=()):
        values, buffers, offsets = list(call.values), bytearray(), []
        for place, _, array in call.arrays:
            buffers += bytes((array.address - len(buffers)) % 128)  # It keeps its alignment.
            offsets.append(len(buffers))
            values[place] = BASE + BUFFERS + len(buffers) + array.offset
            buffers += ctypes.string_at(array.address, array.size)
        printed, printed_at = printf.Buffer(), len(buffers) + -len(buffers) % 8
        if prints := self._details.get("prints"):
            buffers = buffers.ljust(printed_at, b"\0") + printed.header.ljust(printed.size, b"\0")
        record = work.record(BASE + BUFFERS + printed_at if prints else 0)
        block = self._signature.arguments_format().pack(*values) + abi.LAUNCH.pack(*record)
        name, scratch = f"clc_run_{self._signature.name}", self._details["scratch"] + call.local_bytes
        with tempfile.TemporaryDirectory() as folder:
            after = run(self._path, self._machine, name, block, buffers, groups, scratch, Path(folder), qemu_options)
        for (_, parameter, array), offset in zip(call.arrays, offsets, strict=True):
            if parameter.writable:
                ctypes.memmove(array.address, after[offset : offset + array.size], array.size)
        if prints:
            printed.show(self._signature.name, lambda offset, size: after[printed_at + offset :][:size])


def emulated(package, launcher=Launcher):
    """Have a package that was built for one CPU arch run here, whichever that is. Each launch loads it afresh."""
    device = importlib.import_module("._runtime.driver_cpu", package.__name__)._Cpu
    device.choose = lambda _, binaries: binaries[0]
    device.load = lambda _, binary, signature: launcher(binary, signature)
    return package
