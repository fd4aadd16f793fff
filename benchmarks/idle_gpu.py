"""A CUDA driver that does nothing, and arrays like CuPy's, to time clcbuild's own part of a launch without a GPU."""

import os
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np

from clcbuild import toolchain
from clcbuild_nvptx.driver import _Cuda

_ANSWERS = {
    "cuDeviceGetCount": "(int *out) { *out = 1; return 0; }",
    "cuDeviceGetAttribute": "(int *out, int which) { *out = which == 75 ? 9 : which == 76 ? 0 : 49152; return 0; }",
    "cuFuncGetAttribute": "(int *out, int which) { *out = which ? 0 : 1024; return 0; }",
    "cuDevicePrimaryCtxRetain": "(long *out) { *out = 0x550000000000; return 0; }",
    "cuDriverGetVersion": "(int *out) { *out = 13000; return 0; }",
    "cuDeviceTotalMem_v2": "(long *out) { *out = 1L << 33; return 0; }",
    "cuMemAlloc_v2": "(long *out, long size) { static long end = 1L << 46; *out = end; end += size; return 0; }",
    "cuDevicePrimaryCtxGetState": "(int device, int *flags, int *active) { *active = 1; return 0; }",
    "cuCtxGetId": "(void *context, long *out) { *out = 1; return 0; }",
    "cuCtxGetDevice": "(int *out) { *out = 0; return 0; }",
    "cuStreamGetCtx": "(void *stream, long *out) { *out = 0x550000000000; return 0; }",
    "cuCtxGetCurrent": "(long *out) { *out = 0x550000000000; return 0; }",
}


class Array:
    __slots__ = ("data", "dtype", "flags", "nbytes", "shape")

    def __init__(self, size: int) -> None:
        self.flags = SimpleNamespace(c_contiguous=True)
        self.data = SimpleNamespace(ptr=0x7F00_0000_0000, device_id=0)
        self.dtype, self.nbytes, self.shape = np.dtype(np.float32), 4 * size, (size,)


def install(folder: Path) -> None:
    """For this process. The library is built for Linux."""
    bodies = dict.fromkeys(_Cuda.symbols.values(), "(void) { return 0; }") | _ANSWERS
    source = "".join(f"int {symbol}{body}\n" for symbol, body in bodies.items())
    flags = ["-triple", f"{os.uname().machine}-linux-gnu", "-mrelocation-model", "pic", "-O2", "-emit-obj", "-x", "c"]
    compiled = toolchain.run_clang([*flags, "-o", "-", "-"], stdin=source.encode())
    (folder / "idle.so").write_bytes(toolchain.link_shared([compiled.stdout], ["-z", "noexecstack"]))
    os.environ["CLCBUILD_CUDA_LIBRARY"] = str(folder / "idle.so")
    streams = [SimpleNamespace(ptr=0)]
    sys.modules["cupy"] = cupy = ModuleType("cupy")
    cuda = SimpleNamespace(runtime=SimpleNamespace(is_hip=False), get_current_stream=streams.__getitem__)
    vars(cupy).update(ndarray=Array, cuda=cuda)
