"""Registers and loops of the sm_90 code of examples/torch_op's kernels, beside those of their CUDA twins.

    python benchmarks/torch_op_code.py [ELEMENT...]

Both compilers' PTX goes through the ptxas of the nvcc on PATH, and nvcc runs with its defaults. The two unroll loops
by different factors, so instructions are counted both in all the loops' code and for each element of a long row.
The exit status is 1 if a kernel has more registers than its twin, or more instructions in its loops.
"""

import argparse
import io
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from math_counting import run, sass_opcodes
from workloads.torch_op import ELEMENTS, KERNELS, SOURCE, TWINS

ARCH = "sm_90"

_BRANCH, _LOAD, _BARRIER = 0x947, 0x981, 0xB1D  # The low 12 bits of these instructions.
#: For each pass over a row, the loads that an element takes. The product's element is a word of eight weights.
_LOADS = {
    "rms_norm": (1, 2),
    "rms_norm_backward": (1, 3, 3),
    "rms_norm_weight_grad": (3,),
    "softmax": (1, 1, 1),
    "softmax_backward": (2, 2),
    "matvec_4bit": (10,),
}


class Code(NamedTuple):
    registers: int
    in_loops: int
    for_each_element: float


def loops(code: bytes) -> Iterator[range]:
    """The instructions from each backward branch's target up to that branch."""
    for at, opcode in enumerate(sass_opcodes(code)):
        word = int.from_bytes(code[16 * at : 16 * at + 16], "little")
        # The distance from the next instruction is in words of 4 bytes, in bits 16 to 23 and then 34 to 81.
        distance = (word >> 16 & 0xFF) | (word >> 34 & (1 << 48) - 1) << 8
        if opcode == _BRANCH and distance >> 55 and (first := at + 1 + (distance - (1 << 56)) // 4) < at:
            yield range(first, at + 1)


def for_each_element(opcodes: list[int], found: list[range], loads: tuple[int, ...]) -> float:
    """Barriers separate the passes over a row. Each pass's loop with the most loads takes all but a long row's end."""
    passes: dict[int, list[tuple[int, int]]] = {}
    for loop in found:
        body = opcodes[loop.start : loop.stop]
        passes.setdefault(opcodes[: loop.start].count(_BARRIER), []).append((body.count(_LOAD), len(body)))
    longest = (max(each) for each in passes.values())
    return sum(length * own / count for (count, length), own in zip(longest, loads, strict=True))


def measure(ptx: str, work: Path) -> dict[str, Code]:
    (work / "all.ptx").write_text(ptx)
    log = run("nvcc", f"-arch={ARCH}", "-cubin", "-Xptxas=-v", work / "all.ptx", "-o", work / "all.cubin", log=True)
    elf, measured = ELFFile(io.BytesIO((work / "all.cubin").read_bytes())), {}
    for name, registers in re.findall(r"(?s)entry function '(\w+)'.*?Used (\d+) registers", log):
        code = elf.get_section_by_name(f".text.{name}").data()
        found = list(loops(code))
        steady = for_each_element(sass_opcodes(code), found, _LOADS[name])
        measured[name] = Code(int(registers), sum(map(len, found)), steady)
    return measured


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("elements", nargs="*", help=f"by default {', '.join(ELEMENTS)}")
    options = parser.parse_args()
    if shutil.which("nvcc") is None:
        parser.error("this needs nvcc")
    print("Each cell: clcbuild / nvcc\n")
    print("| Kernel | Type | Registers | Instructions in loops | For each element |\n|---|---|---|---|---|")
    pairs = []
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for element in options.elements or ELEMENTS:
            command = ("compile", SOURCE, f"-DELEMENT={element}", "-t", f"nvptx:{ARCH}", "--emit", "asm")
            ours = measure(run(sys.executable, "-m", "clcbuild", *command), work)
            run("nvcc", f"-arch={ARCH}", "-ptx", f"-DELEMENT={element}", TWINS, "-o", work / "twin.ptx")
            twins = measure((work / "twin.ptx").read_text(), work)
            for name in KERNELS:
                pairs.append((ours[name], twins[name]))
                cells = [f"{own:.3g} / {other:.3g}" for own, other in zip(*pairs[-1], strict=True)]
                print(f"| {name} | {element} | {' | '.join(cells)} |", flush=True)
    means = [statistics.geometric_mean(own[at] / twin[at] for own, twin in pairs) for at in range(len(Code._fields))]
    print(f"| geometric mean of the ratios | | {' | '.join(f'{mean:.2f}' for mean in means)} |")
    return int(any(own.registers > twin.registers or own.in_loops > twin.in_loops for own, twin in pairs))


if __name__ == "__main__":
    sys.exit(main())
