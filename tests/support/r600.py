"""Writes r600's machine code, for which there is no assembler, and runs it on the emulator."""

import ctypes
import struct
import tempfile

import numpy as np

from clcbuild.elf import Elf
from clcbuild.runtime import abi
from clcbuild.target import Origin
from clcbuild_cpu import Cpu
from clcbuild_emulator.driver import Grid, Library, Memory
from clcbuild_emulator.translation import translate

X, Y, Z, W = range(4)
ZERO, ONE_INT, LITERAL, PV, PS, QUEUE = (248, X), (250, X), (253, X), 254, (255, X), (221, X)
MOV, ADD_INT, LSHL, SETGT_INT, PRED_SETGT_INT, PRED_SETE_INT, AND_INT = 0x19, 0x34, 0x17, 0x3B, 0x43, 0x42, 0x30
LOOP_END, LOOP_START, CONTINUE, BREAK, JUMP, ELSE, POP = 5, 6, 8, 9, 10, 13, 14
ALU, ALU_PUSH_BEFORE, ALU_POP_AFTER = 8, 9, 10
GARBAGE = 0xDEADBEEF

#: Where the array is.
_ADDRESS = 1 << 20


def instruction(number, to, *sources, write=True, negate=0, absolute=0, indexed=0, predicate=0, updates=0, swizzle=0):
    """`negate` and `absolute` have a bit for each source, and `indexed` has 1 for the first and 2 for the result."""
    fields = [select | channel << 10 | (negate >> at & 1) << 12 for at, (select, channel) in enumerate(sources)]
    word = sum(field << start for field, start in zip(fields, (0, 13, 32), strict=False))
    word |= (indexed & 1) << 9 | predicate << 29 | swizzle << 50 | to[0] << 53 | (indexed >> 1) << 60 | to[1] << 61
    if len(sources) == 3:
        return word | number << 45
    return word | absolute << 32 | updates << 34 | write << 36 | number << 39


def local(number, *sources):
    return instruction(0x11, (number, X), *sources, *[(0, X)] * (3 - len(sources)))


def group(*instructions, literal=None):
    return [*instructions[:-1], instructions[-1] | 1 << 31, *[literal] * (literal is not None)]


def single(*arguments, literal=None, **options):
    return group(instruction(*arguments, **options), literal=literal)


def clause(*groups, kind=ALU):
    words = [word for each in groups for word in each]
    return (len(words) - 1) << 50 | kind << 58, words


def flow(kind, address=0, pops=0):
    """`address` counts from the first of the instructions that `run` is given."""
    return kind << 54 | pops << 32 | address + len(_START), []


def store(register, index=1):
    """Four words, at the word that is in another register's X."""
    return "store", register, index


# T1.X is the place of a work-item's four words, and T2 has them.
_FETCH = [0x40 | 1 << 8 | 2 << 16 | (2 | 0o3210 << 9 | 0x22 << 22 | 1 << 28) << 32, 0]
_START = (
    clause(
        single(LSHL, (1, X), (0, X), LITERAL, literal=2),
        single(ADD_INT, (1, X), (1, X), LITERAL, literal=_ADDRESS // 4),
        single(LSHL, (2, X), (1, X), LITERAL, literal=2),
    ),
    (2 << 54, _FETCH),
)


class Assembled:
    """Runs control-flow instructions for each row of an array of four words."""

    def __init__(self, build, folder):
        self._frame = build("kernel void k(void) {}", targets=["r600:cypress"]).k.binary("r600")
        self._folder = folder

    def __call__(self, program, rows, chip="cypress", registers=8, stack=4, items=None):
        cayman = chip == "cayman"
        heads, tails = [], []
        program = [*_START, *program, (32 << 54 if cayman else 1 << 53, [])]
        for head, *rest in program:
            if head == "store":
                heads.append(
                    (20 if cayman else 2) << 4 | 1 << 13 | rest[0] << 15 | rest[1] << 23 | 15 << 44 | 0x57 << 54
                )
            else:
                heads.append(head | (len(program) + len(tails) if rest[0] else 0))
                tails += rest[0]
        image = Elf(self._frame).with_section(".text", struct.pack(f"<{len(heads) + len(tails)}Q", *heads, *tails))
        image = Elf(image).with_section(".AMDGPU.config", struct.pack("<6I", 0, stack << 8 | registers, 0, 0, 0, 256))
        host = Cpu().arch([each for each in Cpu().default_archs() if not each.endswith("v4")][-1])
        with tempfile.NamedTemporaryFile(dir=self._folder, suffix=host.suffix, delete=False) as file:
            file.write(translate("r600", chip, [Origin(image, (abi.Signature("k", (), ()),))], host))
        array = np.array(rows, np.uint32)
        memory = Memory(_ADDRESS, array.nbytes, array.ctypes.data, True, "the array")
        Library(ctypes.CDLL(file.name)).run("k", Grid((1, 1, 1), (items or len(array), 1, 1)), [], [memory])
        return array
