"""Machine instructions for each math function, beside CUDA's library, ROCm's and upstream libclc.

    python benchmarks/math_size.py --rocm PREFIX [NAME ...]

Needs nvcc, ptxas and clang-22 on PATH, and libclc-22. conda-forge has ROCm's library:

    micromamba create -p PREFIX -c conda-forge --no-deps rocm-device-libs

A cell is "total/common path", less the same kernel without the call. docs/reference/benchmarks.md has the method.
"""

from __future__ import annotations

import argparse
import functools
import re
import statistics
import struct
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from clcbuild.execution.cache import Cache, digest
from math_counting import AMD_ARCH, NVIDIA_ARCH, SLOT_BYTES, Count, count_amd, count_nvidia, run

#: The functions by result and parameters, as letters: T, i for int, and P and I for pointers to those.
_SHAPES = {
    "T:T": "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp exp10 exp2 "
    "expm1 fabs floor lgamma log log10 log1p log2 logb rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma "
    "trunc",
    "T:TT": "atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr remainder",
    "T:TTT": "fma",
    "T:Ti": "ldexp pown rootn",
    "i:T": "ilogb",
    "T:TP": "fract modf sincos",
    "T:TI": "frexp lgamma_r",
    "T:TTI": "remquo",
}
_SHAPE_OF = {name: shape for shape, names in _SHAPES.items() for name in names.split()}
_NOT_IN_CUDA = "acospi asinpi atanpi atan2pi tanpi maxmag minmag powr pown rootn fract lgamma_r"
#: The first argument whose path counts as common; 0.7 unless listed. Later ones are 1.3 and 0.4, or 3.
_TYPICAL = {"acosh": 1.7, "fmod": 7.3, "remainder": 7.3, "remquo": 7.3} | dict.fromkeys(
    ("lgamma", "lgamma_r", "tgamma"), 3.7
)
_ROCM_FILES = (
    "opencl ocml ockl oclc_isa_version_1100 oclc_abi_version_500 oclc_wavefrontsize64_off oclc_daz_opt_off "
    "oclc_finite_only_off oclc_unsafe_math_off oclc_correctly_rounded_sqrt_off"
)
#: Our column and the peer's, for each comparison.
_RATIOS = (("ours sm_90", "CUDA"), ("ours gfx1100", "ROCm"), ("ours gfx1100", "libclc"))


@dataclass(frozen=True)
class Call:
    """A kernel that loads the arguments, calls a function and stores the results. With no name it calls nothing."""

    name: str
    type: str
    shape: str

    @property
    def inputs(self) -> list[bytes]:
        floats = iter([_TYPICAL.get(self.name, 0.7), 1.3, 0.4])
        return [
            struct.pack(f"<{self.type[0]}", next(floats)) if letter == "T" else struct.pack("<i", 3)
            for letter in self.shape[2:]
            if letter in "Ti"
        ]

    def source(self, *, cuda: bool = False) -> str:
        types = {"T": self.type, "P": self.type, "i": "int", "I": "int"}
        space, index = ("", "threadIdx.x") if cuda else ("__global ", "get_local_id(0)")
        result, parameters = types[self.shape[0]], self.shape[2:]

        def slot(kind: str, number: int) -> str:
            return f"*(volatile {space}{kind} *)(p + {SLOT_BYTES * number})"

        def unchanged(kind: str) -> str:
            return f"*({kind} *)&a0"

        lines, operands, stores = [f"p += 64 * {index};"], [], [f"{slot(result, 0)} = r;"]
        for n, letter in enumerate(parameters):
            kind, is_output = types[letter], letter in "PI"
            lines.append(f"{kind} a{n} = {unchanged(kind) if is_output else slot(kind, n)};")
            operands.append("&" * is_output + f"a{n}")
            stores += [f"{slot(kind, n)} = a{n};"] * is_output
        name = self.name + "f" * (cuda and self.type == "float")
        if cuda and self.name == "sincos":
            lines.append(f"{result} r; {name}(a0, &r, &a1);")
        else:
            lines.append(f"{result} r = {name + '(' + ', '.join(operands) + ')' if self.name else unchanged(result)};")
        head = 'extern "C" __global__' if cuda else "__kernel"
        return f"{head} void k({space}char *p) {{\n  " + "\n  ".join(lines + stores) + "\n}\n"


def _ours(calls: Sequence[Call], spec: str, form: str) -> dict[Call, str]:
    """One program for each call, so that none shares a routine with another."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"k{n}.cl") for n in range(len(calls))]
        for path, call in zip(paths, calls, strict=True):
            path.write_text(call.source())
        text = run(sys.executable, "-m", "clcbuild", "compile", *paths, "-t", spec, "--emit", form)
    parts = re.split(r"(?m)^(?://|;) k(\d+) for .*\n", text)
    return {calls[int(number)]: code for number, code in zip(parts[1::2], parts[2::2], strict=True)}


def _cuda(call: Call) -> str:
    with tempfile.TemporaryDirectory() as folder:
        source, ptx = Path(folder, "k.cu"), Path(folder, "k.ptx")
        source.write_text(call.source(cuda=True))
        run("nvcc", f"-arch={NVIDIA_ARCH}", "-O3", "-ptx", source, "-o", ptx)
        return ptx.read_text()


def _clang(libraries: Sequence[Path], call: Call) -> str:
    links = [word for path in libraries for word in ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", path)]
    options = ["-cl-std=CL1.2", "-O3", "-nogpulib", "-target", "amdgcn-amd-amdhsa", f"-mcpu={AMD_ARCH}"]
    ir = run("clang-22", *options, *links, "-S", "-emit-llvm", "-x", "cl", "-", "-o", "-", stdin=call.source())
    # Clang's callable twin of the kernel is not part of it.
    return re.sub(r"(?ms)^define [^\n]*@__clang_ocl_kern_imp_k\(.*?^}\n", "", ir)


def measure(calls: Sequence[Call], rocm: Path, libclc: Path) -> dict[str, dict[Call, Count]]:
    """Each column's counts. They take a while to make, so they are cached."""
    cache = Cache()
    method = digest(Path(__file__).with_name("math_counting.py").read_bytes(), run("ptxas", "--version"))
    everything = list(dict.fromkeys([*calls, *(replace(call, name="") for call in calls)]))
    rocm_files = [rocm / f"{name}.bc" for name in _ROCM_FILES.split()]

    def cached(key: object, make: Callable[[], Any]) -> Any:
        if (found := cache.get(digest("math_size", key))) is None:
            cache.put(digest("math_size", key), found := make())
        return found

    def peer(compile: Callable[[Call], str], tool: str, files: Sequence[Path] = ()) -> Callable[[Call], str]:
        version = digest(run(tool, "--version"), *(path.read_bytes() for path in files))
        return lambda call: cached((version, call.source(cuda=tool == "nvcc")), lambda: compile(call))

    columns = {
        "ours sm_90": (count_nvidia, _ours(everything, f"nvptx:{NVIDIA_ARCH}", "asm").__getitem__),
        "CUDA": (count_nvidia, peer(_cuda, "nvcc")),
        "ours gfx1100": (count_amd, _ours(everything, f"amdgcn:{AMD_ARCH}", "llvm").__getitem__),
        "ROCm": (count_amd, peer(functools.partial(_clang, rocm_files), "clang-22", rocm_files)),
        "libclc": (count_amd, peer(functools.partial(_clang, [libclc]), "clang-22", [libclc])),
    }

    def gross(column: str, call: Call) -> Count:
        count, compile = columns[column]
        code = compile(call)
        return Count(*cached((method, code, call.inputs), lambda: tuple(count(code, call.inputs))))

    def net(column: str, call: Call) -> Count:
        whole, frame = (gross(column, each) for each in (call, replace(call, name="")))
        return Count(*(max(size - frame.total, 1) for size in whole))

    return {
        column: {call: net(column, call) for call in calls if column != "CUDA" or call.name not in _NOT_IN_CUDA.split()}
        for column in columns
    }


def report(calls: Sequence[Call], counts: dict[str, dict[Call, Count]]) -> Iterator[str]:
    """Two Markdown tables: the counts, and their geometric means."""

    def row(*cells: str) -> str:
        return "| " + " | ".join(cell.ljust(16 if n == 0 else 12) for n, cell in enumerate(cells)) + " |"

    def ratio(ours: str, peer: str, call: Call, part: int = 0) -> float:
        return counts[ours][call][part] / counts[peer][call][part]

    yield row("Function", *counts, "over CUDA", "over ROCm")
    yield "|---" * (len(counts) + 3) + "|"
    for call in calls:
        cells = ["{}/{}".format(*column[call]) if call in column else "" for column in counts.values()]
        ratios = [f"{ratio(*pair, call):.2f}" if call in counts[pair[1]] else "" for pair in _RATIOS[:2]]
        yield row(f"{call.name} {call.type}", *cells, *ratios)
    yield ""
    yield row("Ours over", "Functions", "Total", "Common path", "Total above 1.25")
    yield "|---" * 5 + "|"
    for ours, peer in _RATIOS:
        if shared := list(counts[peer]):
            means = [statistics.geometric_mean(ratio(ours, peer, call, part) for call in shared) for part in (0, 1)]
            over = ", ".join(f"{call.name} {call.type}" for call in shared if ratio(ours, peer, call) > 1.25)
            yield row(peer, str(len(shared)), *(f"{mean:.2f}" for mean in means), over or "none")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="functions (default: all)")
    parser.add_argument("--rocm", type=Path, required=True, help="the conda environment named above")
    parser.add_argument("--libclc", type=Path, default=Path("/usr/lib/clc/amdgcn-amd-amdhsa.bc"))
    parser.add_argument("--type", choices=["float", "double"], help="only this type")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(_SHAPE_OF):
        parser.error(f"no such math function: {', '.join(sorted(unknown))}")
    types = [arguments.type] if arguments.type else ["float", "double"]
    calls = [Call(name, kind, _SHAPE_OF[name]) for name in arguments.names or sorted(_SHAPE_OF) for kind in types]
    print(*report(calls, measure(calls, arguments.rocm / "lib/amdgcn/bitcode", arguments.libclc)), sep="\n")


if __name__ == "__main__":
    main()
