"""Where a wave's registers are, and what the translation of one instruction knows about its code object."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field

from clcbuild_emulator.amdgcn.decoding import LITERAL, Instruction
from clcbuild_emulator.amdgcn.encodings import GENERATIONS, generation_of
from clcbuild_emulator.program import Program, lacking
from clcbuild_emulator.vocabulary import LOCAL_APERTURE, PRIVATE_APERTURE

# A scalar register's row has its number in the encodings, and its value in every lane.
VCC, FIRST_TRAP_TEMPORARY, EXEC = 106, 108, 126
SCC, MODE, ERRING, LANE, JUMP_TARGET = range(128, 133)
_FIRST_TEMPORARY, FIRST_VGPR = 133, 160
#: Accumulation registers are numbered after the others.
FIRST_AGPR = 256
#: An operand from this number on is a vector register.
VECTOR = 256

#: Where the descriptor of the scratch buffer points, and how far into that this wave's part is said to be.
SCRATCH_BASE, SCRATCH_WAVE_OFFSET = 0x2000_FFFF_C000, 0x8000

_FLOATS = dict(zip(range(240, 248), (0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0), strict=True))
#: 1 / (2 pi), which in double is one below the nearest.
_INVERSE_TURN, _INVERSE_TURN_BITS = 248, {"e": 0x3118, "f": 0x3E22F983, "d": 0x3FC45F306DC9C882}
_APERTURES = {
    235: LOCAL_APERTURE,
    236: LOCAL_APERTURE + 0xFFFFFFFF,
    237: PRIVATE_APERTURE,
    238: PRIVATE_APERTURE + 0xFFFFFFFF,
}
_SCC_OPERAND = 253

#: The rows of a value of each type of routines.py.
WORDS = {"bool": 1, "uchar": 1, "ushort": 1, "uint": 1, "half": 1, "float": 1, "ulong": 2, "double": 2}


@dataclass
class Context:
    program: Program
    processor: str
    wave_size: int
    base: int
    """Where the code object is loaded."""
    flushes: bool = False
    """Whether the code may run in a mode that flushes subnormals."""
    rounds: bool = False
    """The same for a mode that does not round to nearest."""
    labels: dict[int, int] = field(default_factory=dict)
    indirect_jump: int = -1
    """The label of the code that goes to the address in `JUMP_TARGET`."""
    indexed_operands: int = 0
    """The mask of the last `s_set_gpr_idx_on`, until `s_set_gpr_idx_off`."""
    spills: set[int] = field(default_factory=set)
    """The vector registers in whose lanes the function keeps scalar ones."""
    has_large_frames: bool = False
    """Whether a spill may need a register for its address."""
    vgprs: int = 0
    """How many the function has named so far."""

    def __post_init__(self) -> None:
        self.generation = generation_of(self.processor)
        self.major = GENERATIONS[self.generation]
        self.m0, self.null = (125, 124) if self.major >= 11 else (124, 125)

    def start(self, instruction: Instruction) -> None:
        self.instruction, self._free = instruction, _FIRST_TEMPORARY

    def lacking(self, what: str = "") -> Exception:
        return lacking(f"{self.instruction.name} {what}".strip())

    def temporary(self, words: int = 1) -> int:
        """Rows that last to the end of the instruction."""
        self._free += words
        assert self._free <= FIRST_VGPR
        return self._free - words

    def computed(self, function: str, *operands: int, scalar: bool = False) -> int:
        """A temporary with a function's result."""
        result = self.temporary(WORDS[self.program.functions[function].result])
        (self.program.first if scalar else self.program.lanes)(function, result, *operands)
        return result

    def vgpr(self, number: int, words: int = 1) -> int:
        self.vgprs = max(self.vgprs, number + words)
        return FIRST_VGPR + number

    def source(self, number: int, kind: str = "uint") -> int:
        """The row of a source operand. What a constant stands for depends on the operand's type."""
        words = WORDS[kind]
        if number >= VECTOR:
            return self.vgpr(number - VECTOR, words)
        if number < 128 and number != self.null:
            return number
        if number == _SCC_OPERAND and words == 1:
            return SCC
        return self.program.constant(self._constant(number, kind), words)

    def _constant(self, number: int, kind: str) -> int:
        code = "e" if kind == "half" else "d" if WORDS[kind] == 2 else "f"
        if number <= 208:
            return 0 if number == self.null else number - 128 if number <= 192 else 192 - number
        if number in _FLOATS:
            return int.from_bytes(struct.pack(f"<{code}", _FLOATS[number]), "little")
        if number == _INVERSE_TURN:
            return _INVERSE_TURN_BITS[code]
        if number in _APERTURES:
            return _APERTURES[number]
        if number != LITERAL:
            raise self.lacking(f"with the operand {number}")
        literal = self.instruction.literal
        if kind == "ulong" and "_i64" in self.instruction.name:
            return literal - (literal >> 31 << 32)
        return literal << 32 if kind == "double" else literal

    def scalar_result(self, number: int, words: int = 1) -> int:
        """Where to write a scalar result. Call `wrote` afterwards."""
        return self.temporary(words) if number == self.null else number

    def wrote(self, row: int, words: int = 1) -> None:
        if row <= EXEC + 1 and row + words > EXEC:
            self.program.call("take_exec", EXEC, self.program.sites.here())

    def write_mask(self, number: int, votes: int) -> None:
        """A bit for each lane, which is 0 for an inactive one."""
        if number != self.null:
            self.program.call("write_mask", number, votes)
            self.wrote(number, self.wave_size // 32)

    def label(self, address: int) -> int:
        return self.labels[address]
