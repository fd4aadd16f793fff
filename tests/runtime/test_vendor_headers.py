"""The drivers are checked against the stand-ins, and here the stand-ins against the vendors' own files."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from clcbuild import toolchain
from support.nvidia import nvidia_file
from support.projects import python
from support.stand_ins import Cuda, Hip, cuda, hip
from support.stand_ins.boundary import exports


def rocm_file(*patterns):
    roots = [Path(each) for each in (os.environ.get("ROCM_PATH"), "/opt/rocm", "/usr") if each]
    found = [path for root in roots for pattern in patterns for path in root.glob(pattern)]
    return found[0] if found else pytest.skip("needs HIP, as in Debian's libamdhip64-dev")


def assertions(kind, constants, header):
    """C that compiles if each constant has its value, and each function its parameters' sizes."""
    checks = [(f"({name}) == {value}", name) for name, value in constants.items()]
    for symbol, (_, types) in exports(kind).items():
        declared = re.search(rf"(?m)^\w[\w *]*[ *]{symbol.removesuffix('_v2')}\(([^;]*)\);", header)[1]
        parameters = re.sub(r"__dparm\([^)]*\)|= *\w+", "", declared).split(",") if declared not in ("", "void") else []
        for parameter, ours in zip(parameters, types, strict=True):
            checks.append((f"sizeof({re.sub(r'[A-Za-z_]+$', '', parameter.strip())}) == sizeof({ours})", symbol))
    return "".join(f'_Static_assert({test}, "{name}");\n' for test, name in checks)


def test_the_cuda_stand_in_agrees_with_nvidias_header():
    text = nvidia_file("*/include/cuda.h").read_text()
    for symbol in exports(Cuda).keys() - {"cuEventElapsedTime"}:  # Drivers keep the one from before CUDA 12.8.
        plain = symbol.removesuffix("_v2")
        assert bool(re.search(rf"#define {plain} .*{plain}_v2", text)) == (symbol != plain)
    assert re.findall(r"#define CU_STREAM_(LEGACY|PER_THREAD) +\(\(CUstream\)0x(\d)\)", text) == [
        ("LEGACY", "1"),
        ("PER_THREAD", "2"),
    ]
    basics = "typedef unsigned long size_t, uint64_t; typedef unsigned uint32_t; typedef unsigned char uint8_t;\n"
    source = basics + re.sub(r"#include <.*>", "", text) + assertions(Cuda, cuda.CONSTANTS, text)
    flags = ["-triple", "x86_64-unknown-linux-gnu", "-fsyntax-only", "-x", "c", "-"]
    result = toolchain.run_clang(flags, stdin=source.encode())
    assert result.returncode == 0, result.stderr.decode()


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_hip_stand_in_agrees_with_amds_header():
    header = rocm_file("include/hip/hip_runtime_api.h")
    source = f'#include "{header}"\n' + assertions(Hip, hip.CONSTANTS, header.read_text())
    command = ["cc", "-D__HIP_PLATFORM_AMD__", f"-I{header.parents[1]}", "-fsyntax-only", "-x", "c", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_amds_library_has_every_call_and_starts_or_says_why_not():
    library = rocm_file("lib/libamdhip64.so*", "lib/*/libamdhip64.so*")
    script = f"""if True:
        import ctypes
        from clcbuild_amdgcn import driver
        library = ctypes.CDLL({str(library)!r})
        print([symbol for symbol in {list(exports(Hip))} if not hasattr(library, symbol)])
        try:
            print(*(each.description for each in driver.open_devices()))
        except driver.DeviceError as error:
            print(error)"""
    assert re.search(r"(?m)^\[\]\n.*(gfx\w+.*, HIP \d|failed with hipError(No|Invalid)Device)", python("-c", script))
